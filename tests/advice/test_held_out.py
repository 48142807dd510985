"""The estimate is made on rows that the choice never saw."""

import numpy as np
import pytest

from probing_gym.advice.advise import advise
from probing_gym.errors import InputError


def table(rows=400):
    rng = np.random.default_rng(0)
    columns = dict(zip("abcd", rng.normal(size=(4, rows)), strict=True))
    columns["y"] = columns["a"] + columns["b"] * columns["c"] + rng.normal(size=rows) > 0
    columns["a"][rng.random(rows) < 0.1] = np.nan
    return columns


def test_changing_held_out_rows_changes_nothing_that_was_chosen(pose):
    columns = table()
    before = advise(pose(columns, 100), holdout=0.3)
    (rows,) = before.held_out
    for name in "abc":
        columns[name][rows] = 50 * np.random.default_rng(1).normal(size=len(rows))
    columns["d"][rows] += 100 * columns["y"][rows]
    after = advise(pose(columns, 100), holdout=0.3)
    assert (after.buy, after.flip_prices) == (before.buy, before.flip_prices)
    assert [step.rule for step in after.tree.walk()] == [step.rule for step in before.tree.walk()]
    np.testing.assert_array_equal(after.panel.model.weights, before.panel.model.weights)
    assert after.outcomes["panel"].cost.mean > before.outcomes["panel"].cost.high


def test_a_test_that_tells_only_within_one_fold_earns_nothing_there(pose):
    rng = np.random.default_rng(0)
    columns = {"a": rng.normal(size=1_500), "y": rng.random(1_500) < 0.5}
    rows = advise(pose(columns, 1_000)).held_out[0]
    columns["a"][rows] += 10 * columns["y"][rows]
    advice = advise(pose(columns, 1_000))
    assert advice.chosen == [set(), {0}, {0}, {0}, {0}]
    assert advice.buy == {0}
    assert advice.outcomes["panel"].errors[: len(rows)].mean() == pytest.approx(0.5, abs=0.06)
    assert sorted(np.concatenate(advice.held_out)) == list(range(1_500))


@pytest.mark.parametrize("split_by", ["who", None])
def test_memorising_patients_does_not_pay(split_by, pose):
    # Each patient has a random outcome and eight visits: alike, or exact copies.
    rng = np.random.default_rng(0)
    who = np.arange(60).repeat(8)
    columns = {f"x{n}": rng.normal(size=60)[who] for n in range(10)}
    if split_by:
        columns = {name: own + rng.normal(0, 0.01, 480) for name, own in columns.items()}
        columns["who"] = who
    advice = advise(pose(columns | {"y": (np.arange(60) % 2)[who]}, 1_000, split_by=split_by))
    assert sum(len(set(who[rows])) for rows in advice.held_out) == 60
    assert advice.buy == set()
    everything = advice.outcomes["all"].error
    assert everything.low < 0.5 < everything.high
    assert everything.high - everything.low > 0.2  # As wide as 60 cases make it, and not 480.


def test_the_order_of_the_columns_and_the_case_of_their_names_do_not_matter(pose):
    columns = table()
    first = advise(pose(columns, 100))
    turned = {name if name == "y" else name.upper(): columns[name] for name in reversed(columns)}
    second = advise(pose(turned, 100))
    assert {3 - test for test in second.buy} == first.buy
    assert second.outcomes["panel"].cost.mean == pytest.approx(first.outcomes["panel"].cost.mean)


@pytest.mark.parametrize(("rows", "holdout"), [(19, None), (100, 0.01), (100, 1), (100, np.nan)])
def test_too_few_rows_on_a_side_are_refused(rows, holdout, pose):
    with pytest.raises(InputError, match="cases"):
        advise(pose(table(rows), 100), holdout=holdout)


@pytest.mark.parametrize(
    "oddity", ["constant", "lone class", "wide", "twins", "outlier", "all free", "sparse", "tiny y"]
)
def test_odd_tables_get_finite_advice_without_a_warning(oddity, pose, recwarn):
    rng, rows = np.random.default_rng(0), 30
    a = rng.normal(size=rows)
    columns = {"a": a, "y": np.where(a > 0, "up", "down")} | {
        "constant": {"a": np.ones(rows)},
        "lone class": {"y": ["odd", *["even"] * (rows - 1)]},
        "wide": {f"x{n}": rng.normal(size=rows) for n in range(120)},
        "twins": {"b": a, "c": 2 * a},
        "outlier": {"b": [1e25, *rng.normal(size=rows - 1)]},
        "all free": {},
        "sparse": {"b": [1.0, *[np.nan] * (rows - 1)], "c": ["x", *[None] * (rows - 1)]},
        "tiny y": {"y": 1e-9 * a},
    }[oddity]
    advice = advise(pose(columns, 100, context=["a"] * (oddity == "all free")))
    assert all(np.isfinite(list(vars(own.cost).values())).all() for own in advice.outcomes.values())
    assert not recwarn.list
