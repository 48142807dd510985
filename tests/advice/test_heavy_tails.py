"""Extreme values that drive the label are used, and those that are slips do no harm."""

import numpy as np
import pandas as pd
import pytest

from probing_gym.advice.advise import advise
from probing_gym.advice.problem import Problem
from probing_gym.advice.selection import Selection
from probing_gym.tables.options import Reading
from probing_gym.tables.priced import read_priced

ROWS = 3_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spiky(rng, count=15, signs=(1,), scale=1):
    """Uniform on [0, 1], but for the first `count` values, whose sizes are from 50 to 100."""
    spikes = scale * rng.uniform(50, 100, count) * np.resize(signs, count)
    return np.append(spikes, rng.random(ROWS - count))


def useless(rng, count=12):
    draws = [lambda: rng.lognormal(0, 1.5, ROWS), lambda: rng.permutation(spiky(rng))]
    return {f"noise {index}": draws[index % 2]() for index in range(count)}


def problem_of(columns, price, error_cost=1, loss=None):
    return Problem.of(read_priced(pd.DataFrame(columns), "y", price, Reading()), error_cost, loss)


def chosen(columns, *stakes, **loss):
    """The tests to buy, and a function from the first few tests' results to the estimate."""
    problem = problem_of(columns, *stakes, **loss)
    selection = Selection(problem, np.arange(ROWS), 0)

    def estimate(*results):
        row = np.zeros((1, len(problem.columns)))
        row[0, : len(results)] = results
        return selection.predictor.model(selection.best())(row, np.ones(row.shape, bool))[0]

    return problem.names(selection.best()), estimate


def test_fifteen_large_values_make_a_test_worth_its_price(rng):
    a = spiky(rng)
    advice = advise(problem_of({"a": a, "y": a + rng.normal(size=ROWS)}, 5), policy="panel")
    cost = advice.outcomes["panel"].cost
    assert advice.buy == {0}
    assert 5.8 < cost.low < 6 < cost.high < 6.2
    assert advice.outcomes["panel"].too_thin is None
    assert advice.outcomes["panel"].saving_over(advice.outcomes["nothing"]).low > 0


@pytest.mark.parametrize(
    "kind", [{"signs": (-1,)}, {"signs": (1, -1)}, {"count": 4}, {"count": 60}, {"scale": 1_000}]
)
def test_extremes_of_any_sign_number_and_size_are_found_among_useless_ones(kind, rng):
    a, b = spiky(rng, **kind), rng.normal(size=ROWS)
    y = 4 * b - a + rng.normal(size=ROWS)
    bought, estimate = chosen({"a": a, "b": b, "y": y} | useless(rng), 3)
    assert bought == ["a", "b"]
    assert [estimate(0.5, 1), estimate(a[0], 0)] == pytest.approx([3.5, -a[0]], rel=0.03)


@pytest.mark.parametrize("curve", [lambda a: 3 * a, np.square, lambda a: 9 * np.log(a)])
@pytest.mark.parametrize("family", ["lognormal", "pareto"])
def test_a_skewed_feature_is_followed_into_its_tail(family, curve, rng):
    a = rng.lognormal(size=ROWS) if family == "lognormal" else 1 + rng.pareto(2, ROWS)
    _, estimate = chosen({"a": a, "y": curve(a) + rng.normal(size=ROWS)}, 1)
    far = np.sort(a)[-3]
    assert estimate(far) == pytest.approx(curve(far), rel=0.08)


@pytest.mark.parametrize("end", [1, -1])
@pytest.mark.parametrize("sign", [1, -1])
def test_labels_that_grow_exponentially_are_followed_at_either_end(end, sign, rng):
    a, noise = rng.normal(size=(2, ROWS))
    _, estimate = chosen({"a": end * a, "y": sign * (np.exp(1.5 * a) + noise)}, 5)
    assert estimate(3 * end) == pytest.approx(sign * np.exp(4.5), rel=0.1)


def test_extreme_labels_are_traced_to_an_ordinary_feature(rng):
    a, noise = rng.normal(size=(2, ROWS))
    bought, estimate = chosen({"a": a, "y": noise - 75 * (a > 2.5)} | useless(rng, 4), 5)
    assert bought == ["a"]
    assert [estimate(2), estimate(3)] == pytest.approx([0, -75], abs=2)


def test_extremes_that_are_only_likelier_in_some_rows_count_towards_their_mean(rng):
    flag = np.arange(ROWS) < 60
    y = 100 * (np.arange(ROWS) < 15) + rng.normal(size=ROWS)
    assert chosen({"flag": flag * 1.0, "y": y}, 3)[1](1) == pytest.approx(25, rel=0.05)


@pytest.mark.parametrize(("signs", "usual"), [((1,), 0.2), ((1, -1), 0.05)])
def test_extremes_that_mark_a_class_are_found(signs, usual, rng):
    a = spiky(rng, 16, signs)
    y = (abs(a) > 1) | (rng.random(ROWS) < usual)
    bought, chances = chosen({"a": a, "y": y} | useless(rng, 6), 1, 1_000)
    assert bought == ["a"]
    assert min(chances(75 * sign)[1] for sign in signs) > 0.8
    assert chances(0.5)[1] == pytest.approx(usual, abs=0.03)


def test_under_absolute_loss_a_cheap_test_is_not_hidden_by_a_dear_ones_extremes(rng):
    # Knowing a saves 15 / 3000 * 7500 = 37 a case, and knowing b saves 0.8 * (4.1 - 1) = 2.5.
    a, b = spiky(rng, scale=100), rng.normal(size=ROWS)
    columns = {"a": a, "b": b, "y": a + 4 * b + rng.normal(size=ROWS)}
    assert chosen(columns, {"a": 25, "b": 1}, loss="absolute")[0] == ["a", "b"]
    bought, estimate = chosen(columns, {"a": 50, "b": 1}, loss="absolute")
    assert (bought, estimate(0, 1)) == (["b"], pytest.approx(4.5, abs=0.15))


def test_a_line_that_held_goes_on_past_the_range_but_not_for_ever(rng):
    a = spiky(rng)
    _, estimate = chosen({"a": a, "y": a + rng.normal(size=ROWS)}, 5)
    assert estimate(250) == pytest.approx(250, rel=0.02)
    assert -5 < estimate(-1e9) < estimate(1e9) < 400


@pytest.mark.parametrize("slips", [[1e6], [1e3, 2e3, -5e3, 1e25], [-999] * 60])
def test_slips_in_a_feature_wreck_neither_the_model_nor_a_prediction(slips, rng):
    a = rng.normal(0, 4, ROWS)
    y = a + rng.normal(size=ROWS)
    a[: len(slips)] = slips
    _, estimate = chosen({"a": a, "y": y}, 5)
    assert [estimate(-4), estimate(4)] == pytest.approx([-4, 4], abs=0.5)
    assert max(abs(estimate(wild)) for wild in [*slips, 1e9]) < 25


@pytest.mark.parametrize(
    ("column", "slips", "loss"),
    [("a", [1e6, -999], None), ("y", [1e25, 1e5], None), ("y", [1e4] * 90, "absolute")],
)
def test_slips_are_told_from_true_extremes_in_one_table(column, slips, loss, rng):
    a = spiky(rng)
    columns = {"a": a, "y": a + rng.normal(size=ROWS)}
    columns[column][-len(slips) :] = slips
    _, estimate = chosen(columns, 0.1, loss=loss)
    assert estimate(0.5) == pytest.approx(0.5, abs=0.2)
    assert estimate(75) == pytest.approx(75, rel=0.15)


@pytest.mark.parametrize("kind", ["lognormal", "pareto", "rare class"])
def test_extremes_that_meet_by_chance_are_not_bought(kind, rng):
    y = {
        "lognormal": rng.lognormal(0, 1.5, ROWS),
        "pareto": rng.pareto(2.5, ROWS),
        "rare class": rng.random(ROWS) < 0.05,
    }[kind]
    assert chosen(useless(rng) | {"y": y}, 1, 10_000)[0] == []
