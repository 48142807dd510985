"""Tables that were built to have one right answer."""

import math

import numpy as np
import pandas as pd
import pytest

from probing_gym.advice.advise import advise
from probing_gym.advice.problem import Problem
from probing_gym.tables.options import Reading
from probing_gym.tables.priced import read_priced

ROWS = 1_200


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def noise(rng, count=9, rows=ROWS):
    """With nine of these there are too many sets to try them all, so the search is tested."""
    return {f"noise {index}": rng.normal(size=rows) for index in range(count)}


def bought(advice):
    return advice.problem.names(advice.buy)


@pytest.mark.parametrize("count", [2, 3])
def test_coins_that_matter_only_by_their_parity_are_bought_together(count, rng, pose):
    coins = dict(zip("abc", rng.integers(0, 2, (count, ROWS)), strict=False))
    advice = advise(pose(coins | noise(rng) | {"y": sum(coins.values()) % 2}, 100))
    assert bought(advice) == list(coins)
    assert advice.outcomes["panel"].cost.mean == count


def test_parity_is_learnt_where_every_row_has_many_equals(rng, pose):
    a, b, c = rng.integers(0, 2, (3, 400))
    advice = advise(pose({"a": a, "b": b, "c": c, "y": a ^ b}, 100))
    assert (bought(advice), advice.outcomes["panel"].cost.mean) == (["a", "b"], 2)


def test_a_signal_and_the_drift_that_hides_it_are_bought_together(rng, pose):
    drift, signal = rng.normal(size=(2, ROWS))
    columns = {"a": 30 * drift + signal, "b": 30 * drift, "y": signal}
    assert bought(advise(pose(columns | noise(rng), 20))) == ["a", "b"]


def test_a_cheap_pair_is_found_behind_a_dear_test_that_says_it_all(rng, pose):
    a, b = rng.normal(size=(2, ROWS))
    columns = {"a": a, "b": b, "dear": (a * b > 0) * 1, "y": a * b > 0}
    assert bought(advise(pose(columns | noise(rng), 100, {"dear": 30}))) == ["a", "b"]


def test_a_faint_product_of_strong_tests_is_found_though_a_dear_test_explains_it(rng, pose):
    a, b, c, d, error = rng.normal(size=(5, ROWS))
    y = 10 * (a + b + c + d) + a * b + error
    columns = {"a": a, "b": b, "c": c, "d": d, "dear": a * b, "y": y} | noise(rng, 5)
    advice = advise(pose(columns, 1, {"dear": 30}), policy="panel")
    assert bought(advice) == ["a", "b", "c", "d"]
    # The four cost 4 and the error 1. Missing the product would cost 1 more.
    assert advice.outcomes["panel"].cost.mean == pytest.approx(5, abs=0.2)


def test_a_test_that_is_bad_at_both_extremes_is_bought(rng, pose):
    a = rng.normal(size=ROWS)
    assert bought(advise(pose({"a": a, "y": abs(a) > 0.7} | noise(rng), 100))) == ["a"]


def test_a_cheap_proxy_serves_until_mistakes_are_dear(rng, pose):
    # The proxy has the wrong sign in arctan(0.2) / pi = 6.3% of cases.
    dear = rng.normal(size=ROWS)
    columns = {"dear": dear, "cheap": dear + rng.normal(0, 0.2, ROWS), "y": dear > 0} | noise(rng)
    advice = advise(pose(columns, 100, {"dear": 30}))
    assert bought(advice) == ["cheap"]
    cost = advice.outcomes["panel"].cost
    assert cost.low < 1 + 100 * math.atan(0.2) / math.pi < cost.high
    advice = advise(pose(columns, 1_000, {"dear": 30}))
    assert "dear" in bought(advice)
    assert advice.tree_saves  # The dear test is needed only where the proxy is near 0.
    assert advice.outcomes["tree"].spent.mean() < 15


def test_tests_are_worth_a_fee_only_when_they_share_it(rng, pose):
    # Each removes an error worth 10, for its own 1. The fee is 20.
    columns = dict(zip("abc", rng.normal(size=(3, ROWS)), strict=True))
    columns |= {"y": sum(columns.values())} | noise(rng)
    shared = {"lab": {"fee": 20, "features": ["a", "b", "c"]}}
    assert bought(advise(pose(columns, 10, groups=shared))) == ["a", "b", "c"]
    apart = {name: {"fee": 20, "features": [name]} for name in "abc"}
    assert bought(advise(pose(columns, 10, groups=apart))) == []


@pytest.mark.parametrize("kind", ["coin", "rare", "number"])
def test_pure_noise_is_not_bought_even_when_it_is_nearly_free(kind, rng, pose):
    y = {"coin": rng.random(ROWS) < 0.5, "rare": rng.random(ROWS) < 0.1, "number": rng.random(ROWS)}
    columns = noise(rng, 15) | {"ward": rng.choice(list("abcdef"), ROWS), "y": y[kind]}
    advice = advise(pose(columns, 100_000))
    assert bought(advice) == []
    assert set(advice.flip_prices.values()) == {None}


def test_a_flip_price_is_what_the_test_is_worth(rng, pose):
    # A weight w on a unit normal is worth w squared times the error cost.
    a, b = rng.normal(size=(2, 4_000))
    advice = advise(pose({"a": a, "b": b, "y": a + 0.5 * b}, 10, {"a": 3, "b": 4}))
    assert bought(advice) == ["a"]
    assert list(advice.flip_prices.values()) == pytest.approx([10, 2.5], rel=0.08)


def test_the_advice_flips_at_the_price_that_it_names(rng, pose):
    columns = noise(rng, 12)
    columns["y"] = sum(0.7**n * own for n, own in enumerate(columns.values())) + rng.normal(
        size=ROWS
    )
    flips = advise(pose(columns, 12), holdout=0.3).flip_prices
    for test in (0, 2, 4):
        for factor in (0.97, 1.03):
            again = advise(pose(columns, 12, {f"noise {test}": factor * flips[test]}), holdout=0.3)
            assert (test in again.buy) == (factor < 1)


def test_a_budget_caps_every_case_and_context_is_free(rng, pose):
    columns = dict(zip("abcd", rng.normal(size=(4, ROWS)), strict=True))
    columns["y"] = 3 * columns["a"] + 2 * columns["b"] + 1.5 * columns["c"] + columns["d"] > 0
    prices = {"a": 9, "b": 4, "c": 3, "d": 2}
    advice = advise(pose(columns | noise(rng), 1_000, prices, context=["a"], budget=7))
    assert bought(advice) == ["b", "c"]
    assert max(advice.outcomes[kind].spent.max() for kind in ("panel", "tree")) <= 7


def test_the_dearer_mistake_is_the_one_avoided(rng, pose):
    # 30% are ill. Calling everyone ill costs 0.7 * 10, and calling everyone well 0.3 * 500.
    y = np.where(np.arange(ROWS) % 10 < 3, "ill", "well")
    advice = advise(pose(noise(rng, 2) | {"y": y}, {"ill": 500, "well": 10}))
    assert advice.outcomes["panel"].cost.mean == pytest.approx(7)


def test_a_cheap_test_that_tells_which_dear_one_matters_heads_the_tree(ward):
    *_, document = ward
    tree = document["sequential"]["tree"]
    assert document["buy"] == ["pain", "swab", "scan"]
    assert document["sequential"]["saves_more"]
    assert tree["order"] == ["pain"]
    orders = {branch["if"]: branch["order"] for branch in tree["branches"]}
    assert (orders["pain is belly"], orders["pain is chest"]) == (["scan"], ["swab"])


def test_blanks_earn_nothing_unless_asked(rng, pose):
    ill = rng.random(ROWS) < 0.3
    columns = {"skipped": np.where(ill, np.nan, rng.normal(size=ROWS)), "y": ill} | noise(rng, 1)
    advice = advise(pose(columns, 100))
    assert (bought(advice), advice.flip_prices[0]) == ([], None)
    assert advice.outcomes["all"].mistakes.mean() > 25
    advice = advise(pose(columns, 100, use_blanks=True))
    assert (bought(advice), advice.outcomes["panel"].cost.mean) == (["skipped"], 1)


def test_alp_earns_nothing_from_its_18_blank_rows_being_ill(samples):
    frame = pd.read_csv(samples / "hcvdat0.csv")
    frame["y"] = frame["Category"].str[0] != "0"
    # With its known values shuffled, its blanks are all that ALP has to offer.
    known = frame["ALP"].notna()
    frame.loc[known, "ALP"] = np.random.default_rng(0).permutation(frame.loc[known, "ALP"])
    for use_blanks, buy in [(False, []), (True, ["ALP"])]:
        priced = read_priced(frame[["ALP", "y"]], "y", 0.1, Reading(use_blanks=use_blanks))
        assert bought(advise(Problem.of(priced, 1_000))) == buy


@pytest.mark.parametrize(("error_cost", "best"), [(100, 26), (1_000, 237), (10_000, 1_748)])
def test_heart_is_within_15_percent_of_the_best_subset(error_cost, best):
    advice = advise(Problem.named("heart", error_cost=error_cost))
    assert advice.outcomes["panel"].cost.mean <= 1.15 * best
    assert advice.outcomes["nothing"].cost.mean == pytest.approx(error_cost * 137 / 297)
    assert advice.outcomes["all"].spent.mean() == pytest.approx(323.97)


def test_a_numeric_code_is_fitted_at_each_of_its_values(rng, pose):
    """Most rows share one code, so the quartiles alone would leave the others on a line."""
    which = rng.choice(4, ROWS, p=[0.1, 0.1, 0.7, 0.1])
    codes, levels = np.array([10_115, 20_095, 50_667, 80_331]), np.array([0.0, 9, -4, 3])
    columns = {"zip": codes[which], "y": levels[which] + rng.normal(size=ROWS)}
    assert advise(pose(columns, 1)).outcomes["panel"].errors.mean() == pytest.approx(1, abs=0.15)


def test_no_point_of_the_frontier_spends_more_than_its_price():
    advice = advise(Problem.named("heart", error_cost=3_000))
    assert len(set(advice.chosen)) > 1
    assert all(own.spent.max() <= advice.problem.price(tests) for tests, own in advice.frontier)


def test_a_target_far_from_zero_costs_what_it_does_near_zero(rng, pose):
    a, b = rng.normal(size=(2, ROWS))
    near, far = (advise(pose({"a": a, "y": offset + 2 * a + b}, 1)) for offset in (0, 1.7e9))
    assert far.outcomes["panel"].cost.mean == pytest.approx(near.outcomes["panel"].cost.mean, 0.01)
