"""The planner is saved where it clearly beats the readable rule, and nowhere else."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from probing_gym.advice import planner_trial
from probing_gym.advice.advise import advise
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.verdict import least_saving, verdict
from probing_gym.errors import InputError
from probing_gym.learning.planning import planner

TRIES_THE_PLANNER = True


@pytest.fixture
def fits(monkeypatch):
    """The rows of each plan that is trained. To save time, it trains briefly, in two folds."""
    trained, fit_plan = [], planner_trial.fit_plan

    def recorded(problem, rows, *rest):
        trained.append(rows)
        return fit_plan(problem, rows, *rest)

    monkeypatch.setattr(planner_trial, "fit_plan", recorded)
    monkeypatch.setattr(planner_trial, "FOLDS", {0: 2})
    monkeypatch.setattr(planner, "STEPS", (100, 300))
    return trained


def line(rows):
    a, b, noise = np.random.default_rng(0).normal(size=(3, rows))
    return {"a": a, "b": b, "y": a + noise}


def test_it_is_saved_where_no_sum_of_curves_fits(pose, fits):
    def ridges(rows, seed):
        a, b, noise = np.random.default_rng(seed).uniform(-1, 1, (3, rows))
        return {"a": a, "b": b, "y": np.sin(7 * (a + b)) + 0.3 * noise}

    steps = []
    advice = advise(pose(ridges(700, 0), 100), progress=lambda share, _: steps.append(share))
    assert (advice.kind, advice.planner_note) == ("planner", None)
    assert [len(rows) for rows in fits] == [700, 350, 350]
    assert not set(fits[1]) & set(fits[2])
    fresh = pd.DataFrame(ridges(1_000, 1))
    applied = advice.policy().apply(fresh)
    cost = (applied["spent"] + 100 * (applied["decision"] - fresh["y"]) ** 2).mean()
    # The tests cost 2 and the noise 3. Stand-ins with half of the rows do worse than the plan.
    assert 4.5 < cost < advice.outcomes["planner"].cost.high
    assert advice.outcomes["planner"].cost.high < advice.outcomes[advice.readable].cost.low
    assert (steps[0], steps[-1]) == (0, 1)
    assert 0 <= np.diff(steps).min() <= np.diff(steps).max() < 0.15


def test_stand_ins_that_train_at_once_decide_as_they_do_in_turn(pose, fits, monkeypatch):
    def decisions():
        problem = pose(line(200), 10)
        return advise(problem, policy="planner").outcomes["planner"].decisions.tolist()

    at_once = decisions()
    monkeypatch.setattr(planner_trial, "THREADS", 1)
    assert decisions() == at_once


def test_one_plan_shows_that_it_cannot_beat_a_line(pose, fits):
    advice = advise(pose(line(500), 10))
    assert (advice.kind, advice.buy, len(fits)) == ("panel", {0}, 1)
    assert "planner" not in advice.outcomes
    assert "would not save" in advice.planner_note


def test_it_can_be_forced_and_never_sees_the_held_out_share(pose, fits):
    advice = advise(pose(line(60), 10), holdout=0.3, policy="planner")
    assert (advice.kind, advice.readable) == ("planner", "panel")
    assert sorted([*fits[0], *advice.held_out[0]]) == list(range(60))


@pytest.mark.parametrize(
    ("columns", "options", "policy", "why"),
    [
        (line(499), {}, "best", "500 cases"),
        (line(500) | {"y": np.arange(500) < 49}, {}, "best", "50 cases outside"),
        (line(500), {"budget": 0.5}, "best", "none to choose"),
        (line(500), {}, "panel", "the panel was asked for"),
    ],
)
def test_a_note_says_why_it_was_not_tried(columns, options, policy, why, pose, fits):
    advice = advise(pose(columns, 10, **options), holdout=0, policy=policy)
    assert why in advice.planner_note
    assert not fits


@pytest.mark.parametrize(("policy", "why"), [("planner", "none to choose"), ("forest", "one of")])
def test_a_policy_that_cannot_be_had_is_refused_before_any_work(policy, why, pose):
    with pytest.raises(InputError, match=why):
        advise(pose(line(50), 10, require=["a", "b"]), policy=policy, progress=pytest.fail)


@pytest.fixture(scope="module")
def costing(pose):
    """An outcome that makes no mistake, and spends these amounts."""
    problem = pose(line(30), 1)

    def costing(spent, cases=None):
        cases = np.arange(len(spent)) if cases is None else cases
        return Outcome(spent, 0 * spent, 0 * spent, cases, problem.game.loss, 1.0)

    costing.floors = problem.floors
    return costing


@pytest.mark.parametrize(("cases", "confidence"), [(999, 0.99), (1_000, 0.95)])
def test_the_least_saving_is_a_paired_t_tests_and_a_case_counts_once(cases, confidence, costing):
    own, rival = np.random.default_rng(0).uniform(size=(2, cases))
    expected = ttest_rel(rival, own, alternative="greater").confidence_interval(confidence).low
    assert least_saving(costing(own), costing(rival)) == pytest.approx(expected)
    thrice = [costing(spent.repeat(3), np.arange(cases).repeat(3)) for spent in (own, rival)]
    assert least_saving(*thrice) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("tree", "plan", "sway", "kinds"),
    [
        (100, 90, 1, ("planner", "panel")),
        (100, 90, 80, ("panel", "panel")),  # It could be chance.
        (100, 99, 1, ("panel", "panel")),  # It is too little.
        (80, 90, 1, ("tree", "tree")),
        (80, 70, 1, ("planner", "tree")),
    ],
)
def test_the_simplest_kind_is_saved_unless_another_clearly_saves(tree, plan, sway, kinds, costing):
    flat, swaying = np.ones(100), sway * (-1.0) ** np.arange(100)
    spent = {"panel": 100 * flat, "tree": tree * flat, "planner": plan + swaying}
    outcomes = {kind: costing(own) for kind, own in spent.items()}
    assert verdict(outcomes, costing.floors, "best") == kinds
    assert verdict(outcomes, costing.floors, "tree")[0] == "tree"


def test_the_race_applies_the_saved_policy_to_the_test_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks import advise_race

    # The label is x on the training rows, and x + 1 on the test rows: x costs 2, and the miss 30.
    x, is_test = np.random.default_rng(0).uniform(0, 3, 90), np.arange(90) >= 60
    table = {"x": x, "target": x + is_test, "split": np.where(is_test, "test", "train")}
    (tmp_path / "tables").mkdir()
    pd.DataFrame(table).to_csv(tmp_path / "tables" / "line.csv", index=False)
    (tmp_path / "prices.csv").write_text("table,feature,dear\nline,x,2\n")
    results = "table,level,error_cost,advise_released\nline,dear,30,64\n"
    (tmp_path / "results.csv").write_text(results)
    monkeypatch.setattr(sys, "argv", ["advise_race", str(tmp_path)])
    assert advise_race.main()
    share = capsys.readouterr().out.splitlines()[-1].split("|")[6]
    assert float(share) == pytest.approx(0.5, abs=0.01)
