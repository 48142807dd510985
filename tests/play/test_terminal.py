"""The game as a student meets it: in a terminal, through a pipe, and in a notebook's kernel."""

import json
import os
import re
import signal
import subprocess
import sys

import gymnasium as gym
import pytest
from click.testing import CliRunner

from probing_gym.cli import main

BUY = "Enter to diagnose: "


def heed_ctrl_c():
    """A background job ignores it, and so would a game that the tests start from one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*arguments):
    pexpect = pytest.importorskip("pexpect")
    return pexpect.spawn(
        sys.executable,
        ["-m", "probing_gym", "play", *arguments],
        encoding="utf-8",
        timeout=300,
        preexec_fn=heed_ctrl_c,
    )


def amounts(text):
    return [float(amount.replace(",", "")) for amount in re.findall(r"\$([\d,]+\.\d\d)", text)]


def test_in_a_whole_game_through_a_terminal_the_bill_equals_the_ledger():
    referee = gym.make("SequentialProbing-v0", task="clinic", horizon=15, label_price=30).unwrapped
    referee.reset(seed=7)
    terminal = start("--seed", "7", "--name", "Ada", "--set", "label_price=30")

    def answer(prompt, typed, **move):
        terminal.expect_exact(prompt)
        terminal.sendline(typed)
        if move:
            referee.step(referee.game.encode(**move))

    def order(typed, test):
        answer(BUY, typed, buy=test)
        terminal.expect(rf"> {test}: (.*?)\r\n")
        return terminal.match[1]

    for patient in range(15):
        answer(BUY, "x-ray")
        diagnosis = "well"
        if patient % 3:  # Every third patient is a guess, so that there are mistakes.
            test = "troponin" if order("1", "examination") == "chest pain" else "ultrasound"
            diagnosis = "ill" if order(test[:4], test) in ("raised", "abnormal") else "well"
        answer(BUY, "")
        answer("(well / ill): ", diagnosis)
        answer("(y/n): ", "yn"[patient % 2], prediction=diagnosis, buy_label=patient % 2 == 0)
    ending = terminal.read()
    terminal.close()

    ledger = referee.ledger
    parts = [ledger.feature_cost, ledger.label_cost, ledger.loss]
    assert parts[:2] == [10 * 65, 8 * 30]
    assert ledger.loss > 0
    assert amounts(re.search("Bill so far.*", ending)[0]) == [ledger.total_cost]
    assert amounts(re.search("  you .*", ending)[0])[:4] == [*parts, ledger.total_cost]
    assert amounts(re.search("  buy-all .*", ending)[0])[0] == 15 * 154
    assert "  thrifty " in ending
    assert terminal.exitstatus == 0
    pooled = CliRunner().invoke(main, ["play", "--pool", "-", "--json"], input=ending)
    (player,) = json.loads(pooled.stdout)["games"][0]["players"]
    assert (player["name"], player["bill"]["total"]) == ("Ada", ledger.total_cost)


@pytest.mark.parametrize("key", ["c", "d"])
def test_ctrl_c_and_ctrl_d_show_the_score_so_far(key):
    terminal = start("--task", "heart")
    terminal.expect_exact(BUY)
    terminal.sendline("healthy")
    terminal.expect_exact("Patient 2 of 15")
    terminal.expect_exact(BUY)
    terminal.sendcontrol(key)
    ending = terminal.read()
    terminal.close()
    assert "Your score after 1 patient " in ending
    assert "Traceback" not in ending
    assert terminal.exitstatus == 0


def test_a_windows_1252_terminal_plays_a_table_with_letters_that_it_lacks(tmp_path):
    rows = [f"{row % 7},{row % 5},{'病健'[row % 2]}" for row in range(60)]
    (tmp_path / "ward.csv").write_text("\n".join(["Größe,血圧,state", *rows]), encoding="utf-8")
    arguments = [
        "play",
        "--task",
        "ward.csv",
        "--target",
        "state",
        "--prices",
        "2",
        "--rounds",
        "1",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "probing_gym", *arguments],
        input=b"\x81\n" + "größe\n1\n0\n".encode("cp1252"),
        env={**os.environ, "PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"},
        capture_output=True,
        cwd=tmp_path,
        check=True,
    )
    printed = done.stdout.decode("cp1252")
    assert "> Größe: " in printed
    assert "> ??: " in printed
    assert "rounds=1/1 bill=4,0," in printed


def test_json_goes_to_standard_output_and_the_game_to_standard_error():
    result = CliRunner().invoke(main, ["play", "--rounds", "2", "--json"], input="1 5\nill\nwell\n")
    document = json.loads(result.stdout)
    assert (document["rounds"], document["bill"]["features"]) == (2, 65)
    assert list(document["baselines"]) == ["buy-nothing", "buy-all", "thrifty"]
    assert document["line"] in result.stderr


@pytest.mark.parametrize(
    "arguments", ["--pool", "--set rounds=3", "--set seed=1", "--env Free", "--task bernoulli", "-"]
)
def test_bad_arguments_get_one_message(arguments):
    result = CliRunner().invoke(main, ["play", *arguments.split()])
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_the_game_plays_in_a_notebook_kernel():
    from jupyter_client.manager import run_kernel

    answers, printed = ["oops", "cp", "healthy", "disease"], []

    def collect(message):
        printed.append(message["content"].get("text", ""))

    with run_kernel(startup_timeout=300) as kernel:

        def run(code):
            reply = kernel.execute_interactive(
                code,
                allow_stdin=True,
                stdin_hook=lambda request: kernel.input(answers.pop(0)),
                output_hook=collect,
                timeout=300,
            )
            assert reply["content"]["status"] == "ok"

        run("from probing_gym.play import play\nscore = play(task='heart', rounds=2, name='Ada')")
        run("print('spent', score.bill.features)")
    text = "".join(printed)
    assert "Unknown test 'oops'" in text
    assert "probing-gym/1 name=Ada task=heart" in text
    assert "spent 1.0" in text
