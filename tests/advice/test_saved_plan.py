"""The planner's plan as a candidate, and as a saved policy."""

import numpy as np
import pytest

from advice.markers import ERROR_COST, PLAN, PRICES, cost, decide, markers, policy_of, problem_of
from games import FREE, SEQUENTIAL
from probing_gym import InputError, Task, evaluate, load_policy
from probing_gym.advice.candidates import Played, play
from probing_gym.advice.plan import encode_results
from probing_gym.advice.planned import fit_plan
from probing_gym.learning.planning import planner
from probing_gym.tasks.encoding import encode
from probing_gym.tasks.losses import CostMatrix

TRAINING, HELD_OUT = np.arange(600), np.arange(600, 800)


@pytest.fixture(scope="module")
def fitted():
    """A briefly trained plan for a number. It must buy `noise`, and may spend 18."""
    frame = markers(800, seed=0, blanks=0.1)
    frame["y"] = frame["twin"] + frame["second"] + (frame["ward"] == "east")
    groups = {"lab": {"fee": 2, "features": ["marker", "noise"]}}
    problem = problem_of(frame, 40, groups, require=["noise"], budget=18)
    # If anything read the rows that are held out, these would spoil it.
    problem.labels[HELD_OUT] = np.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planner, "STEPS", (60, 120))
        candidate = fit_plan(problem, TRAINING, seed=0).candidate
    return frame, problem, candidate


def test_a_replay_of_the_file_buys_and_says_what_the_candidate_did(fitted, run, tmp_path):
    frame, problem, candidate = fitted
    played, rows = play(candidate, problem.results[HELD_OUT], problem.context), frame.loc[HELD_OUT]
    paths = [[problem.game.feature_names[test] for test in path] for path in played.paths()]
    policy_of(problem, candidate).save(tmp_path / "plan.json")
    policy = load_policy(tmp_path / "plan.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    sheet = run("apply", tmp_path / "plan.json", tmp_path / "rows.csv", "--json")["cases"]
    assert [row["bought"] for row in sheet] == paths
    assert [row["spent"] for row in sheet] == played.spent(problem.game.features).tolist()
    assert [row["decision"] for row in sheet] == pytest.approx(played.estimates, abs=1e-12)
    cases = [decide(policy, row) for row in rows[:40].to_dict("records")]
    assert [case.bought for case in cases] == paths[:40]
    assert [case.decision for case in cases] == pytest.approx(played.estimates[:40], abs=1e-12)
    assert np.mean((played.estimates - rows["y"]) ** 2) < rows["y"].var() / 3


def test_every_case_buys_the_required_test_first_and_keeps_to_the_budget(fitted):
    frame, problem, candidate = fitted
    policy = policy_of(problem, candidate)
    for unavailable in ([], ["marker"], ["second"]):
        filled = policy.apply(frame.loc[HELD_OUT], unavailable, substitute=True)
        bought = filled["bought"].str.split(", ")
        assert {tests[0] for tests in bought} == {"noise"}
        assert filled["spent"].tolist() == [2 + sum(map(PRICES.get, tests)) for tests in bought]
        assert 3 < filled["spent"].max() <= 18


def test_a_plan_pays_for_a_blank_and_learns_nothing_from_it():
    results = dict.fromkeys(PRICES) | {"age": 51}
    case = decide(load_policy(PLAN), results)
    assert case.bought[0] == "marker"
    assert case.spent == sum(PRICES[test] for test in case.bought)
    assert case.chances["ill"] == pytest.approx(0.3, abs=0.12)


def test_a_plan_reads_no_result_that_it_does_not_buy():
    policy, rows = load_policy(PLAN), markers(300, seed=1)
    filled = policy.apply(rows)
    for test in set(PRICES) - {"age"}:
        rows[test] = rows[test].astype(object).where(filled["bought"].str.contains(test), "unread")
    assert policy.apply(rows).iloc[:, -7:].equals(filled.iloc[:, -7:])


def test_a_wild_result_is_reported_and_still_decided():
    case = decide(load_policy(PLAN), dict.fromkeys(PRICES, 9e15) | {"age": 50, "ward": "west"})
    assert sum(case.chances.values()) == pytest.approx(1)
    assert "far outside" in case.notes[0]


def test_evaluate_plays_a_plan_at_the_cost_of_its_replay():
    policy, rows = load_policy(PLAN), markers(80, seed=1, blanks=0)
    task = Task.from_table(rows, target="y", prices=PRICES, context=["age"], error_cost=ERROR_COST)
    result = evaluate(policy, SEQUENTIAL, task=task, seeds=1)
    assert result.cost_per_round.mean == pytest.approx(cost(policy.apply(rows)))
    (limited,) = evaluate(policy, SEQUENTIAL, task=task, budget=3, horizon=20, seeds=1).runs
    assert limited.feature_cost == 20 * 3
    with pytest.raises(InputError, match="one at a time"):
        evaluate(policy, FREE, task=task)


def test_a_floors_stakes_decide_while_the_true_ones_count(run, tmp_path):
    """A miss that counts 19 times as much moves the cut-off from one half to one in twenty."""
    problem, rows = problem_of(markers(100, seed=0)), markers(300, seed=1)
    deciding = CostMatrix(("ill", "well"), [[0, 19], [1, 0]])
    policy_of(problem, load_policy(PLAN)._candidate, deciding).save(tmp_path / "floor.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    filled = load_policy(tmp_path / "floor.json").apply(rows)
    is_ill = filled["decision"] == "ill"
    assert is_ill.equals(filled["chance"].where(is_ill, 1 - filled["chance"]) > 0.05)
    assert filled["chance"].min() < 0.2
    document = run("apply", tmp_path / "floor.json", tmp_path / "rows.csv", "--json")
    assert document["cost_per_case"] == pytest.approx(cost(filled))


@pytest.mark.parametrize("use_blanks", [False, True])
def test_raw_results_are_encoded_as_the_training_rows_were(use_blanks):
    problem = problem_of(markers(200, seed=0, blanks=0.2), use_blanks=use_blanks)
    values, features = encode(problem.columns, use_blanks)
    encoded = encode_results(features, problem.results)
    assert np.isnan(encoded).any() != use_blanks
    assert np.where(np.isnan(encoded), values, encoded) == pytest.approx(values, abs=1e-6)


def test_paths_list_tests_by_step_and_then_by_position():
    played = Played(np.array([[1, -1, 0, 1], [-1, -1, -1, -1]]), np.zeros(2))
    assert played.paths() == [(2, 0, 3), ()]
