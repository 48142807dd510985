"""The learner's file keeps every call that returned, and tells damage from a torn write."""

import json
import os
import shutil
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import pytest

from probing_gym import InputError, LiveLearner
from probing_gym.live.journal import Journal

SAMPLE = Path(__file__).parent / "version-1.live.jsonl"
SMALL = {"tests": {"x": (0, 1)}, "prices": 1, "classes": ["no", "yes"], "error_cost": 100}


def entries(path):
    journal = Journal(path)
    with journal.transaction(writes=False):
        return journal.entries


def numbers(path):
    return [entry["n"] for entry in entries(path)]


def add(path, number):
    journal = Journal(path)
    with journal.transaction(writes=True):
        journal.commit({"n": number})


@pytest.fixture
def path(tmp_path):
    Journal(tmp_path / "state").create({"n": 0})
    add(tmp_path / "state", 1)
    add(tmp_path / "state", 2)
    return tmp_path / "state"


@pytest.mark.parametrize("counted", [b"2", b"3"])
def test_a_last_write_that_is_cut_at_any_byte_loses_only_itself(path, counted):
    whole = path.read_bytes().replace(b'03"}\n', b'0%s"}\n' % counted, 1)
    for size in range(whole.index(b'\n{"n": 2'), len(whole) + 1):
        path.write_bytes(whole[:size])
        kept = [0, 1, 2] if size >= len(whole) - 1 else [0, 1]
        with warnings.catch_warnings(record=True, action="always") as said:
            add(path, 9)
        assert len(said) == (len(kept) < int(counted))
        assert numbers(path) == [*kept, 9]


def test_a_file_that_lost_more_of_its_end_is_damaged(path):
    whole = path.read_bytes()
    for size in range(whole.index(b'\n{"n": 2')):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"):
            entries(path)


def test_any_changed_byte_of_an_entry_is_damage_and_the_file_stays(path):
    whole = path.read_bytes()
    for place in range(whole.index(b"\n"), len(whole)):
        broken = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        path.write_bytes(broken)
        with pytest.raises(InputError, match=r"damaged: line \d"):
            LiveLearner.open(path)
        assert path.read_bytes() == broken


@pytest.mark.parametrize("order", [[0, 1, 3], [0, 1, 3, 2], [0, 1, 2, 2, 3]])
def test_lines_that_are_lost_moved_or_doubled_are_damage(path, order):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[index] for index in order))
    with pytest.raises(InputError, match="damaged"):
        entries(path)


def test_the_sound_lines_of_a_damaged_file_open_as_the_manual_says(path):
    header, first, *_ = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(header.replace(b"03", b"00") + first)
    assert numbers(path) == [0]


def test_windows_line_ends_and_a_byte_order_mark_do_no_harm(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    add(path, 3)
    assert numbers(path) == [0, 1, 2, 3]


def test_a_creation_that_is_cut_at_any_byte_can_be_made_again(tmp_path):
    Journal(tmp_path / "state").create({"n": 0})
    whole = (tmp_path / "state").read_bytes().replace(b'01"}', b'00"}', 1)
    for size in range(len(whole) - 1):
        (tmp_path / "state").write_bytes(whole[:size])
        Journal(tmp_path / "state").create({"n": 5})
        assert numbers(tmp_path / "state") == [5]


def test_no_file_is_overwritten_and_none_is_made_by_mistake(tmp_path, path):
    (own := tmp_path / "cases.csv").write_text("x,outcome\n1,yes\n")
    for existing in (own, path):
        before = existing.read_bytes()
        with pytest.raises(InputError, match="exists already"):
            LiveLearner(existing, **SMALL)
        assert existing.read_bytes() == before
    with pytest.raises(InputError, match="not a live learner's file"):
        LiveLearner.open(own)
    with pytest.raises(InputError, match="damaged: 'terms' is missing"):
        LiveLearner.open(path)
    with pytest.raises(InputError, match="There is no file"):
        LiveLearner.open(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


def test_a_newer_version_is_refused(path):
    path.write_bytes(b'{"format": "probing-gym live learner", "version": 2, "other": 1}\n')
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        LiveLearner.open(path)


def test_a_file_that_is_replaced_under_a_learner_is_not_written(tmp_path):
    learner = LiveLearner(tmp_path / "state", **SMALL)
    earlier = (tmp_path / "state").read_bytes()
    learner.start()
    (tmp_path / "state").write_bytes(earlier)
    with pytest.raises(InputError, match="replaced"):
        learner.start()
    assert (tmp_path / "state").read_bytes() == earlier


def test_a_write_that_fails_changes_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    learner = LiveLearner(tmp_path / "state", **SMALL)
    case = learner.start()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="Free some space"):
            case.tell({"x": 0.5})
    assert case.next_tests == LiveLearner.open(tmp_path / "state").case(case.id).next_tests == ["x"]
    case.tell({"x": 0.5})
    assert (case.done, case.spent) == (True, 1)


def test_learners_that_share_a_file_see_each_others_calls(tmp_path):
    def work(learner):
        for _ in range(15):
            case = learner.start()
            case.tell({"x": 0.5})
            learner.learn(case.id, "yes")

    one = LiveLearner(tmp_path / "state", **SMALL, agent="buy-all")
    other = LiveLearner.open(tmp_path / "state")
    threads = [threading.Thread(target=work, args=[each]) for each in (one, one, other)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert one.totals == other.totals
    assert one.totals["outcomes"] == one.totals["spent_on_tests"] == 45
    with pytest.raises(InputError, match="outcome already"):
        other.learn("case-45", "no")


KILLED = """
import os, random, signal, sys, time
from probing_gym import LiveLearner

def work(name, report):
    learner = LiveLearner.open(sys.argv[1])
    for number in range(10**4):
        case = learner.start(id=f"{name}.{number}")
        os.write(report, f"{case.id} started\\n".encode())
        case.tell({"x": random.random()})
        os.write(report, f"{case.id} results\\n".encode())
        learner.learn(case.id, "yes")
        os.write(report, f"{case.id} outcome\\n".encode())
    os._exit(1)

LiveLearner.open(sys.argv[1])
for turn in range(int(sys.argv[2])):
    heard, report = os.pipe()
    children = [os.fork() or work(f"{name}{turn}", report) for name in "ab"]
    os.close(report)
    said = os.read(heard, 1)
    for child in children:
        time.sleep(random.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
    assert [os.waitpid(child, 0)[1] for child in children] == [signal.SIGKILL] * 2
    sys.stdout.buffer.write(said + open(heard, "rb").read())
    sys.stdout.flush()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It forks.")
def test_two_processes_that_are_killed_at_random_lose_no_call_that_returned(tmp_path):
    path, turns = tmp_path / "state", 5
    LiveLearner(path, **SMALL, agent="buy-all")
    said = subprocess.check_output([sys.executable, "-c", KILLED, path, str(turns)], text=True)
    stored = {f"{entry.get('case')} {key}" for entry in entries(path) for key in entry}
    assert len(said.splitlines()) >= turns
    assert set(said.splitlines()) <= stored
    learner = LiveLearner.open(path)
    for case in learner.open_cases:
        case.tell({"x": 0.5})
    assert learner.totals["decided"] == learner.totals["cases"]


@pytest.mark.parametrize("agent", [None, "random", "elp", "buy-nothing"])
def test_the_sample_of_version_1_opens_whole_whatever_the_agent_does_now(tmp_path, agent):
    learner = LiveLearner.open(shutil.copy(SAMPLE, tmp_path), agent=agent)
    one, two, three, four = map(learner.case, ["P-1", 2, "case-3", "case-4"])
    assert (one.decision, one.bought, one.outcome) == ("ill", ["marker", "scan"], "ill")
    assert one.notes == ["scan is 'smudged', a category not seen before, and was not used."]
    assert (two.bought, two.notes, two.outcome) == (["marker"], ["scan was unavailable."], None)
    assert (learner.awaiting_outcomes, learner.open_cases) == ([two], [three, four])
    assert (three.next_tests, four.next_tests) == (["scan"], ["age"])
    assert learner.totals["spent_on_tests"] == (5 + 20 + 3) + 2 * (5 + 3)
    three.tell({"scan": "clear"})
    learner.learn(2, "well")
    assert (three.done, three.spent, learner.totals["outcomes"]) == (True, 28, 2)


@pytest.mark.parametrize(
    "agent",
    [
        {"name": "planted:Agent", "options": {}},
        {"name": "guarded", "options": {"base": "planted:Agent"}},
        {"name": "guarded", "options": {"base": "guarded", "base_options": {"base": "planted:A"}}},
    ],
)
def test_a_file_cannot_have_code_imported(tmp_path, monkeypatch, agent):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    first = json.loads(SAMPLE.read_text().splitlines()[1])
    del first["check"]
    Journal(tmp_path / "state").create(first | {"agent": agent})
    with pytest.raises(InputError, match="Give the agent again"):
        LiveLearner.open(tmp_path / "state")
    assert "planted" not in sys.modules
