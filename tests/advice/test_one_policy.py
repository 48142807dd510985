"""Every figure belongs to one policy, although the folds would each have chosen otherwise."""

import numpy as np
import pandas as pd
import pytest

from probing_gym.advice.advise import advise
from probing_gym.advice.held_out import HeldOut
from probing_gym.advice.steps import Node
from probing_gym.learning.additive.predictor import AdditivePredictor


def test_each_panel_spends_its_price_where_the_folds_disagree(pose):
    # Each test removes an error worth 1, and costs about that.
    rng = np.random.default_rng(0)
    columns = dict(zip("abcd", rng.normal(size=(4, 120)), strict=True))
    prices = {"a": 0.5, "b": 0.9, "c": 1.0, "d": 1.1}
    advice = advise(pose(columns | {"y": sum(columns.values())}, 1, prices, current=["b", "d"]))
    assert len(set(advice.chosen)) > 1
    sets = {"panel": advice.buy, "all": range(4), "nothing": (), "current": (1, 3)}
    named = [(tests, advice.outcomes[name]) for name, tests in sets.items()]
    for tests, outcome in [*named, *advice.frontier]:
        assert outcome.spent == pytest.approx(sum(prices["abcd"[test]] for test in tests))
    assert dict(advice.frontier)[advice.buy].cost == advice.outcomes["panel"].cost


def test_buying_nothing_gives_everyone_one_class(pose):
    # Without some of its rows, either class may be the commoner.
    columns = {"a": np.random.default_rng(0).normal(size=103), "y": ["up"] * 52 + ["down"] * 51}
    advice = advise(pose(columns, 100, {"a": 50}))
    outcome = advice.outcomes["panel"]
    assert advice.policy().start().decision == "up"
    assert outcome.cost.mean == pytest.approx(100 * 51 / 103)
    assert sorted(recall.mean for recall in outcome.recall) == [0, 1]


def test_a_tree_spends_what_its_saved_policy_does(pose):
    dear, blur = np.random.default_rng(0).normal(size=(2, 600))
    columns = {"dear": dear, "cheap": dear + 0.2 * blur, "y": dear > 0}
    advice = advise(pose(columns, 1_000, {"dear": 30}))
    assert advice.kind == "tree"
    spent = advice.policy().apply(pd.DataFrame(columns))["spent"].to_numpy()
    assert set(spent) == {1, 31}
    np.testing.assert_array_equal(advice.outcomes["tree"].spent, spent[advice.rows.rows])


@pytest.mark.parametrize("wanted", [1, 3, 4, 7])
def test_a_stand_in_is_made_to_spend_what_the_policy_does(wanted, pose):
    values = np.random.default_rng(0).normal(size=(40, 8))
    problem = pose(dict(zip("abcdefgy", values.T, strict=True)), 1)
    predictor = AdditivePredictor(problem.game, 0).fit_results(
        problem.results, problem.labels, problem.cases
    )

    def panel(count):
        tests = frozenset(range(int(np.clip(round(count), 0, 7))))
        return Node(tests, predictor.model(tests))

    held_out, rows = HeldOut(problem, 0, seed=0), np.arange(40)
    found = held_out.spending_as(panel(wanted), lambda more: panel(4 + 3 * more), rows, cost=10)
    assert len(found.tests) == wanted


def test_under_a_floor_the_false_alarms_are_those_of_the_saved_threshold(pose):
    # One ill patient looks well. The threshold must go past it, but not that of its own fold.
    marker = np.r_[np.linspace(-2, 2, 170), 0.0, np.linspace(1, 4, 29)]
    columns = {"marker": marker, "y": ["well"] * 170 + ["ill"] * 30}
    advice = advise(pose(columns, 100, min_recall={"ill": 0.9}), policy="panel")
    decided = advice.policy().apply(pd.DataFrame(columns))["decision"]
    alarms = (decided[:170] == "ill").sum()
    assert alarms == pytest.approx(170 / 2, abs=25)
    (found, missed), (false_alarms, _) = advice.outcomes["panel"].confusion
    assert (found, missed) == (29, 1)
    assert false_alarms == pytest.approx(alarms, abs=1)
