import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import probing_gym
from bench.sample_agents import Fixed
from probing_gym import InputError, Task, evaluate
from probing_gym.bench.agents import agent_spec
from probing_gym.bench.fingerprint import digest
from probing_gym.bench.lineup import line_up
from probing_gym.bench.runner import WorkerPool, execute
from probing_gym.bench.scenario import REVISIONS, Scenario, prepare
from probing_gym.bench.sources import source_digests
from probing_gym.bench.store import Store

SWEEP = "bench --task sparse-linear --agent mine:Logged --horizon 20 --seeds 4 --workers 1 --json"


class FromFile(Fixed):
    def __init__(self, game, seed=None, load=None, save=None):
        super().__init__(game, seed, guess=float(Path(load).read_text()))
        if save:
            Path(save).write_text(str(time.time_ns()))


def stored(folder):
    return {path.name: path.read_bytes() for path in Path(folder, "runs").iterdir()}


def wait_until(condition):
    for _ in range(2_400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


def test_running_again_plays_only_what_is_missing(tmp_path):
    first = evaluate(Fixed, horizon=9, seeds=2, out=tmp_path)
    before = stored(tmp_path)
    more = evaluate(Fixed, horizon=9, seeds=3, out=tmp_path)
    assert [run.seconds for run in more.runs[:2]] == [run.seconds for run in first.runs]
    assert before.items() < stored(tmp_path).items()
    (read,) = Store(tmp_path).results()
    assert (read.setting, read.regret, read.bought) == (more.setting, more.regret, more.bought)
    assert read.runs[0].versions["numpy"] == np.__version__


def test_other_settings_and_other_data_are_kept_apart(tmp_path):
    tasks = [Task.from_arrays([[1.0], [last]], [0.0, 1.0], prices=1) for last in (2.0, 3.0)]
    settings = [{}, {"seed": 1}, {"delay": 1}, {"track": "deploy"}, *({"task": t} for t in tasks)]
    for setting in settings * 2:
        evaluate(Fixed, horizon=2, seeds=1, out=tmp_path, **setting)
    assert len(stored(tmp_path)) == len(Store(tmp_path).results()) == len(settings)


def test_a_changed_input_file_makes_a_new_result_and_an_output_file_does_not(tmp_path):
    policy = tmp_path / "policy.txt"
    options = {"load": str(policy), "save": str(tmp_path / "saved.txt")}
    costs = []
    for guess in ("0", "0", "1"):
        policy.write_text(guess)
        result = evaluate(FromFile, horizon=9, seeds=1, agent_options=options, out=tmp_path)
        costs.append(result.cost_per_round.mean)
    assert costs[0] == costs[1] != costs[2]
    assert len({result.agent for result in Store(tmp_path).results()}) == len(stored(tmp_path)) == 2


def test_an_agents_code_includes_what_it_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "crew").mkdir()
    files = {
        "captain.py": "import numpy\ndef later():\n    from crew import mate",
        "crew/__init__.py": "",
        "crew/mate.py": "from .cook import RATE",
        "crew/cook.py": "RATE = 1",
        "stranger.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = source_digests("captain")
    assert before.keys() == {"captain", "crew", "crew.mate", "crew.cook", "numpy"}
    (tmp_path / "crew/cook.py").write_text("RATE = 2")
    assert source_digests("captain") != before


def test_an_edit_to_learning_is_noticed_and_a_comment_in_the_rules_orphans_nothing(tmp_path):
    home = tmp_path / "probing_gym"
    shutil.copytree(Path(probing_gym.__file__).parent, home, ignore=shutil.ignore_patterns("*.pyc"))
    (home / "learning/rates.py").write_text("RATE = 1")
    (home / "learning/model.py").write_text("from .rates import RATE")
    (tmp_path / "learner.py").write_text(
        "import probing_gym.learning.model\nclass A(probing_gym.ProbingAgent):\n"
        " probe = lambda *_: []\n predict = lambda *_: 0"
    )
    code = "import probing_gym; probing_gym.evaluate('learner:A', horizon=2, seeds=1, out='.')"

    def runs_after_editing(*names):
        for name in names:
            with (home / name).open("a", encoding="utf-8") as file:
                file.write("\n# Edited.")
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
        return len(stored(tmp_path))

    assert runs_after_editing() == 1
    assert runs_after_editing("envs/base.py", "tasks/sources.py", "bench/referee.py") == 1
    assert runs_after_editing("learning/rates.py") == 2


@pytest.mark.parametrize(
    "source",
    ["from probing_gym import load_policy", "import probing_gym as pg\npg.load_policy"],
)
def test_a_public_name_counts_as_the_module_that_defines_it(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "borrower.py").write_text(source)
    assert probing_gym.load_policy.__module__ in source_digests("borrower")


def test_a_setting_is_known_by_its_data_prices_and_revision(monkeypatch):
    def identity(X=((1.0,), (2.0,)), **changes):
        task = Task.from_arrays(X, [0, 1], **{"prices": 1, "loss": [[0, 1], [2, 0]], **changes})
        return prepare(Scenario("FreeLabelProbing-v0", {"task": task}), 0).setting.id

    assert identity() == identity(prices=[1.0])
    changes = [
        {},
        {"X": [[1.0], [3.0]]},
        {"prices": 2},
        {"loss": [[0, 1], [3, 0]]},
        {"error_cost": 2},
        {"order": "given"},
        {"groups": {"blood": {"fee": 1, "features": [0]}}},
    ]
    found = {identity(**change) for change in changes}
    monkeypatch.setitem(REVISIONS, "FreeLabelProbing-v0", 1_000)
    assert len(found | {identity()}) == len(changes) + 1


def test_runs_of_version_one_are_reported_beside_new_ones(invoke, tmp_path):
    shutil.copytree(Path(__file__).with_name("stored-v1"), tmp_path / "results")
    task = Task.from_arrays(np.eye(4, 2), np.arange(4.0), prices=1)
    evaluate(Fixed, task=task, seeds=2, out="results")
    said = invoke("report --format markdown").stdout
    old = said.partition("## arrays (revision=0)")[2].partition("\n## ")[0]
    assert "0.875 ± 0.000" in old
    assert "An earlier probing-gym stored these runs" in old
    assert "## arrays (revision=1)" in said


def test_code_without_a_file_counts_by_what_it_does():
    def cell(rate, body="RATE"):
        names = {"__name__": "__main__", "Fixed": Fixed, "RATE": rate}
        exec(
            f"class A(Fixed):\n def predict(self, seen): return {body} + super().predict(seen)",
            names,
        )
        return digest(names["A"])

    assert cell(1) == cell(1)
    assert len({cell(1), cell(2), cell(1, "-RATE")}) == 3


PLAIN = st.recursive(
    st.none() | st.integers(0, 2) | st.text("ab,", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab", max_size=1), inner),
    max_leaves=4,
)


@given(PLAIN, PLAIN)
def test_values_share_a_digest_only_if_they_are_equal(one, other):
    assert (digest(one) == digest(other)) == (one == other)


def test_what_cannot_be_read_is_never_taken_to_be_the_same():
    lock = threading.Lock()
    assert digest(lock) != digest(lock)


def test_what_a_killed_writer_left_is_cleared_away(tmp_path):
    (tmp_path / "runs").mkdir()
    partial = tmp_path / "runs" / f".{'a' * 32}.partial"
    partial.write_text('{"format": "prob')
    os.utime(partial, (0, 0))
    evaluate(Fixed, horizon=2, seeds=1, out=tmp_path)
    assert [Path(name).suffix for name in stored(tmp_path)] == [".json"]


def test_a_worker_that_finds_other_code_fails_the_run(mine, monkeypatch):
    monkeypatch.syspath_prepend(mine.parent)
    edited = mine.rename(mine.with_name("edited.py"))
    plan = line_up(
        [Scenario("FreeLabelProbing-v0")], [agent_spec("edited:Fixed")], {}, seeds=1, seed=0
    )
    edited.write_text(edited.read_text().replace("guess=0", "guess=0.5"))
    (result,) = execute(plan, None, WorkerPool(workers=1))
    assert "other code" in result.failures[0]


def test_version_one_of_the_format_still_opens():
    (result,) = Store(Path(__file__).with_name("stored-v1")).results()
    # Four rounds with a squared label of 2.5 in all, at 0.25 a round, against 0.125 a round.
    assert result.agent == "Fixed (buy=[1])"
    assert result.cost_per_round == (0.875, 0.875, 0.875)
    assert result.regret.mean == pytest.approx(3.0)
    assert list(result.bought.values()) == [0, 1]


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    evaluate(Fixed, horizon=2, seeds=1, out=tmp_path)
    (path,) = (tmp_path / "runs").iterdir()
    path.write_text(json.dumps({"format": "probing-gym run", "version": 3}))
    with pytest.raises(InputError, match="version 3 of the format"):
        evaluate(Fixed, horizon=2, seeds=1, out=tmp_path)
    assert json.loads(path.read_text())["version"] == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: text.replace('"loss": ', '"loss": NaN, "was": '),
        lambda text: text.replace('"track": "online"', '"track": "other"'),
        lambda text: text.replace('"options": {}', '"options": 3'),
        lambda text: text.replace('"steps": 0', '"strides": 0'),
    ],
)
def test_a_damaged_file_is_named_and_its_run_is_played_again(invoke, tmp_path, damage):
    line = "run --agent random --horizon 5 --seeds 2 --json"
    whole = json.loads(invoke(line).stdout)
    path = min((tmp_path / "results/runs").iterdir())
    path.write_text(damage(path.read_text()))
    assert path.name in invoke("report --format csv").stderr
    again = invoke(line)
    assert "Played 1 run " in again.stderr
    assert json.loads(again.stdout) == whole


@pytest.mark.parametrize("scored_before", [False, True])
def test_code_edited_after_its_import_is_not_stored_as_the_new_code(
    scored_before, mine, monkeypatch, tmp_path
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", scored_before)
    name = f"edited_{scored_before}"
    file = mine.rename(tmp_path / f"{name}.py")
    module = importlib.import_module(name)
    if scored_before:
        agent_spec(module.Fixed).code()
    file.write_text(file.read_text() + "\nEDITED = True\n")
    with pytest.warns(UserWarning, match="has changed since it was imported"):
        stale = agent_spec(module.Fixed).code()
    importlib.reload(module)
    assert stale != agent_spec(module.Fixed).code() == agent_spec(module.Fixed).code()


def test_report_names_a_files_fault_and_refuses_an_unknown_format(invoke, tmp_path):
    invoke("run --agent random --horizon 5 --seeds 2")
    path = min((tmp_path / "results/runs").iterdir())
    path.write_text(path.read_text().replace('"setting"', '"settings"'))
    assert "'setting' is missing" in " ".join(invoke("report").stderr.split())
    assert "names no format" in invoke("report --output table.xlsx").stderr
    assert not (tmp_path / "table.xlsx").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals.")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes(how, mine, tmp_path, command):
    started = tmp_path / "started.txt"
    (tmp_path / "hold").touch()
    # A test run in the background inherits a deaf ear for Ctrl-C.
    code = "import signal as s; s.signal(s.SIGINT, s.default_int_handler)"
    code += "; from probing_gym.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", code, *SWEEP.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
    ) as sweep:
        try:
            wait_until(lambda: started.exists() and len(started.read_text().split()) == 3)
            wait_until(lambda: len(list(tmp_path.glob("results/runs/*.json"))) == 2)
            worker = psutil.Process(int(started.read_text().split()[-1]))
        finally:
            sweep.send_signal(getattr(signal, how))
        # The worker shares this pipe, so it ends only once the worker has gone too.
        said = sweep.communicate(timeout=60)[1]
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert "Traceback" not in said
    assert ("resumes" in said) == (how == "SIGINT")
    before = stored(tmp_path / "results")
    (result,) = json.loads(command(*SWEEP.split()).stdout)["results"]
    assert len(started.read_text().split()) == 3 + 2
    assert before.items() < stored(tmp_path / "results").items()
    unbroken = evaluate("bench.sample_agents:Noisy", horizon=20, seeds=4)
    assert result["regret"] == unbroken.regret._asdict()
