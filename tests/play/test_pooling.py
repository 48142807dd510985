import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from probing_gym.cli import main
from probing_gym.play.lines import Entry, read_lines, write_line


def line(name, features, mistakes, rounds=15, game="abc123"):
    return write_line(Entry(name, "clinic", 0, game, rounds, 15, features, 0, mistakes, 975))


CHAT = "\n".join(
    [
        f"10:02 Zoë: here’s mine {line('Zoë', 975, 500)} :)".replace("975", "97\r\n5"),
        line("Bo Li", 100, 1000),
        line("Bo Li", 100, 1000),
        line("Cy", 65, 0, rounds=1),
        line("Di", 0, 0, game="other1"),
        line("Ed", 975, 500).replace(",500", ",0"),
        line("Flo", 975, 500)[:-12],
    ]
)


def pool(tmp_path, content, *flags):
    (tmp_path / "class.txt").write_bytes(content)
    return CliRunner().invoke(main, ["play", "--pool", str(tmp_path / "class.txt"), *flags])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_pasted_chat_is_ranked_by_game(encoding, tmp_path):
    result = pool(tmp_path, CHAT.encode(encoding), "--json")
    document = json.loads(result.stdout)
    first, other = document["games"]
    totals = [(player["name"], player["bill"]["total"]) for player in first["players"]]
    assert totals == [("Bo Li", 1100), ("Zoë", 1475), ("Cy", 65)]
    assert first["mean"] == {"features": 537.5, "labels": 0, "mistakes": 750, "total": 1287.5}
    assert first["baseline"] == 975
    assert [player["name"] for player in other["players"]] == ["Di"]
    assert len(document["damaged"]) == 2
    assert "name=Ed" in result.stderr


def test_the_table_shares_a_rank_between_ties_and_keeps_names_as_text(tmp_path):
    lines = [line("", 5, 0), line("", 5, 0), line("[red]\x1b[2J", 9, 0), line("Cy", 1, 0, rounds=2)]
    rows = [row.split() for row in pool(tmp_path, "\n".join(lines).encode()).stdout.splitlines()]
    assert [row[:2] for row in rows[3:9]] == [
        ["1", "(no"],
        ["1", "(no"],
        ["3", r"[red]\x1b[2J"],
        ["class", "mean"],
        ["best", "baseline"],
        ["Cy,", "stopped"],
    ]


def test_a_second_try_is_pointed_out(tmp_path):
    result = pool(tmp_path, f"{line('Al', 5, 500)} {line('Al', 0, 0)}".encode())
    assert "Al has 2 different results" in result.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"hello", "No result line"),
        (line("Al", 1, 1)[:-1].encode(), "damaged"),
        (line("Al", 1, 1).replace("gym/1", "gym/2").encode(), "Upgrade probing-gym"),
        (bytes(16 * 2**20 + 1), "larger than 16 MiB"),
    ],
    ids=["none", "damaged", "newer", "huge"],
)
def test_a_file_without_a_readable_line_is_refused(content, message, tmp_path):
    result = pool(tmp_path, content)
    assert result.exit_code == 2
    assert message in result.stderr


@given(st.text(max_size=60), st.floats(0, 1e30), st.none() | st.floats(0, 1e30))
def test_a_line_is_plain_ascii_and_reads_back(name, amount, baseline):
    entry = Entry(name, "my table.csv", 7, "abc123", 3, 15, amount, 0, 2.5, baseline)
    written = write_line(entry)
    assert written.isascii()
    assert written.isprintable()
    assert not set(written) & set("\"'<>")
    (read,), damaged = read_lines(f"mine: {written}.")
    assert (read[:6], damaged) == (entry[:6], [])
    assert read[6:9] == pytest.approx(entry[6:9], rel=1e-8)
    assert read.baseline == (baseline and pytest.approx(baseline, rel=1e-8))


def test_no_line_is_lost_without_a_word():
    lines = [
        line("Al", 1, 1)[3:],
        line("Bo", 1, 1).replace("probing", "Probing"),
        line("Cy", 1, 1).replace("probing-", "probing-\n"),
        line("Di", 1, 1)[20:],
    ]
    entries, damaged = read_lines("\n".join(lines))
    assert [entry.name for entry in entries] == ["Bo", "Cy"]
    assert damaged == ["... name=Al", "... check="]


def test_a_name_in_two_words_is_told_to_be_quoted():
    done = CliRunner().invoke(main, ["play", "--name", "Ada", "Lovelace"])
    assert (done.exit_code, "in quotes" in done.stderr) == (2, True)


def test_a_line_of_format_version_1_is_still_read():
    kept = (
        "probing-gym/1 name=Bo+Li task=clinic seed=7 game=a1c7a9 rounds=15/15"
        " bill=975,0,500 baseline=975 check=e2e1"
    )
    assert read_lines(kept) == (
        [Entry("Bo Li", "clinic", 7, "a1c7a9", 15, 15, 975, 0, 500, 975)],
        [],
    )
