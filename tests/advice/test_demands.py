"""Required tests, today's practice, and the error costs at which the advice changes."""

import math
from itertools import pairwise

import numpy as np
import pytest

from probing_gym.advice.ladder import ladders
from probing_gym.advice.selection import Selection
from probing_gym.advice.tree import Grower
from probing_gym.errors import InputError

BLOOD = {"blood": {"fee": 5, "features": ["a", "noise"]}}


def table(rows=2_000, spare=0):
    """Buying a removes 9 of the squared error, b removes 4, and the rest nothing."""
    a, b, noise, error, *others = np.random.default_rng(0).normal(size=(4 + spare, rows))
    extra = {f"x{index}": other for index, other in enumerate(others)}
    return {"a": a, "b": b, "noise": noise, **extra, "y": 3 * a + 2 * b + error}


def select(problem):
    return Selection(problem, np.arange(len(problem.labels)), 0)


@pytest.mark.parametrize("spare", [0, 8])
def test_a_required_test_is_in_every_set_and_pays_its_fee_for_the_others(pose, spare):
    prices = {"a": 6, "b": 10}
    assert not select(pose(table(spare=spare), 1, prices, BLOOD)).best()  # 6 + 5 is above 9.
    problem = pose(table(spare=spare), 1, prices, BLOOD, require="noise")
    selection = select(problem)
    assert problem.names(selection.best()) == ["a", "noise"]
    steps = [step.tests for step in Grower(selection).grow().walk()]
    assert all(problem.required <= tests for tests in [*selection.pool, *steps])
    assert selection.best_under(0) == problem.required
    flips = selection.flip_prices()
    assert [flips[0], flips[1]] == pytest.approx([9, 4], rel=0.1)
    assert set(flips) == problem.for_sale - problem.required


def test_a_model_reads_the_imposed_tests_that_help(pose):
    def read(selection, tests):
        return selection.problem.names({term[0].feature for term in selection.model(tests).terms})

    selection = select(pose(table(), 1, {"a": 20, "b": 20}, require=["b,noise"]))
    assert read(selection, selection.best()) == ["b"]
    selection = select(pose(table(), 1, budget=1, current=["a", "noise"]))
    assert read(selection, selection.problem.current) == ["a"]


@pytest.mark.parametrize(
    ("given", "names"),
    [("nothing", []), ([], []), ("all", ["a", "noise"]), ("A, b", ["a"]), (None, None)],
)
def test_ways_to_name_todays_practice(pose, given, names):
    problem = pose(table(50), 1, context=["b"], current=given)
    assert (None if problem.current is None else problem.names(problem.current)) == names


@pytest.mark.parametrize(
    ("demands", "message"),
    [
        ({"require": "a,noise", "budget": 6}, "cost 7, with 5 in shared fees.*budget to 7"),
        ({"require": "nose"}, "--require.*Did you mean 'noise'"),
        ({"current": "nose"}, "--current.*Did you mean 'noise'"),
        ({"require": "y"}, "it is the target"),
    ],
)
def test_bad_demands_are_refused(pose, demands, message):
    with pytest.raises(InputError, match=message):
        pose(table(50), 1, groups=BLOOD, **demands)


def test_the_target_is_not_offered_as_a_test(pose):
    with pytest.raises(InputError, match=r"Choose from: a, b\.$"):
        pose(
            {"a": [1.5, 2.5, 4.0] * 10, "b": [0.5, 1.5] * 15, "y": [0, 0, 1] * 10},
            1,
            require="nope",
        )


@pytest.mark.parametrize("spare", [0, 8])
def test_a_test_takes_over_at_its_price_for_the_error_that_it_removes(pose, spare):
    problem = pose(table(spare=spare), 3, {"a": 18, "b": 20})
    [ladder] = ladders(select(problem))
    assert [problem.names(rung.tests) for rung in ladder.rungs] == [[], ["a"], ["a", "b"]]
    assert [rung.start for rung in ladder.rungs] == pytest.approx([0, 18 / 9, 20 / 4], rel=0.1)
    assert (ladder.truth, ladder.cost, ladder.rungs[-1].end) == (None, 3, math.inf)


def test_no_rung_is_past_the_budget(pose):
    problem = pose(table(), 3, {"a": 18, "b": 20}, budget=30)
    assert problem.names(ladders(select(problem))[0].rungs[-1].tests) == ["a"]


def test_the_ladders_agree_with_choosing_again_at_those_costs(pose):
    rng = np.random.default_rng(1)
    ill = rng.random(1_000) < 0.3
    columns = {"a": rng.normal(ill), "b": rng.normal(2 * ill), "y": np.where(ill, "ill", "well")}
    costs, prices = {"ill": 300, "well": 100}, {"a": 4, "b": 25}
    selection = select(pose(columns, costs, prices))
    found, classes = ladders(selection), selection.problem.game.classes
    assert [ladder.truth for ladder in found] == [None, 0, 1]
    for truth, cost, rungs in found:
        assert len(rungs) > 2
        assert all(a.end == b.start for a, b in pairwise(rungs))
        assert [r.tests for r in rungs if r.start <= cost < r.end] == [selection.best()]
        for tests, start, end in rungs:
            middle = math.sqrt((start or end / 2) * (end if end < math.inf else 2 * start))
            moved = {
                name: own * (middle / cost if truth in (None, classes.index(name)) else 1)
                for name, own in costs.items()
            }
            assert select(pose(columns, moved, prices)).best() == tests
