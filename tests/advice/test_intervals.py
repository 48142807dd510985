"""Intervals, against textbook values and against means that are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from probing_gym.advice.advise import advise
from probing_gym.advice.intervals import interval, share_interval
from probing_gym.advice.outcome import Outcome
from probing_gym.tasks.losses import Absolute, CostMatrix, Squared

STAKES = CostMatrix(["well", "ill"], [[0, 100], [5_000, 0]])


def outcome(decisions, labels, loss=STAKES, spent=1.0, cases=None):
    cases = np.arange(len(labels)) if cases is None else cases
    return Outcome(np.full(len(labels), spent), decisions, labels, cases, loss, 1.0)


def screened(rng, rows=1_000, ill=0.01, missed=0.15, alarms=0.02):
    labels = rng.random(rows) < ill
    return (labels ^ (rng.random(rows) < np.where(labels, missed, alarms))) * 1, labels * 1


def guessed(errors, loss=Squared):
    return outcome(np.zeros(len(errors)), errors, loss((0, 1)))


def holds(intervals, truth):
    return np.mean([each.low <= truth <= each.high for each in intervals])


@pytest.mark.parametrize(("hits", "rows"), [(0, 200), (1, 200), (6, 200), (20, 40), (39, 40)])
def test_a_count_gets_clopper_and_pearsons_interval(hits, rows):
    values, exact = np.arange(rows) < hits, stats.binomtest(hits, rows).proportion_ci()
    share, mean = (
        share_interval(values, np.arange(rows)),
        interval(values * 1.0, np.arange(rows), 0, 1),
    )
    assert (share.low, share.high) == pytest.approx(exact)
    assert (mean.low, mean.high) == pytest.approx(exact, abs=0.02 * (exact.high - exact.low))


def test_many_normal_values_get_students_interval():
    values = np.random.default_rng(0).normal(size=20_000)
    found = interval(values, np.arange(len(values)), values.min(), values.max())
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), abs=3e-4
    )


def test_copies_of_a_case_add_no_certainty():
    decisions, labels = screened(np.random.default_rng(0), 200, ill=0.2)
    once = outcome(decisions, labels)
    often = outcome(decisions.repeat(5), labels.repeat(5), cases=np.arange(200).repeat(5))
    for one, other in [(once.cost, often.cost), (once.recall[1], often.recall[1])]:
        assert vars(other) == pytest.approx(vars(one))


@given(st.lists(st.floats(0, 1), min_size=10, max_size=30))
def test_an_interval_holds_its_mean_and_keeps_to_what_is_possible(values):
    found = interval(np.array(values), np.arange(len(values)), 0, 1)
    assert 0 <= found.low <= found.mean <= found.high <= 1 + 1e-12


def test_the_cost_and_the_saving_hold_where_a_dear_class_is_rare():
    rng = np.random.default_rng(0)
    tables = [screened(rng) for _ in range(200)]
    truth = 1 + 0.01 * 0.15 * 5_000 + 0.99 * 0.02 * 100
    assert holds([outcome(*table).cost for table in tables], truth) >= 0.95
    savings = [outcome(d, y).saving_over(outcome(0 * d, y, spent=0.0)) for d, y in tables]
    assert holds(savings, 0.01 * 5_000 - truth) >= 0.95


@pytest.mark.parametrize(("loss", "power"), [(Absolute, 1), (Squared, 2)])
@pytest.mark.parametrize("errors", [stats.lognorm(1), stats.lognorm(1.3), stats.pareto(3)])
def test_the_cost_holds_where_errors_have_a_heavy_tail(errors, loss, power):
    tables = errors.rvs((200, 500), random_state=0)
    assert holds([guessed(own, loss).cost for own in tables], 1 + errors.moment(power)) >= 0.92


@pytest.mark.parametrize(("rows", "factor"), [(75, 2**0.5), (7_500, 1.005)])
def test_stand_ins_widen_the_intervals_of_small_tables_only(rows, factor):
    own = outcome(*screened(np.random.default_rng(0), rows, 0.5, 0.4, 0.4), CostMatrix("ab"))
    plain, wider = own.cost, replace(own, by_stand_ins=True).cost
    assert (wider.high - wider.low) / (plain.high - plain.low) == pytest.approx(factor, rel=0.03)


def test_a_policy_saves_exactly_nothing_over_itself():
    same = outcome(*screened(np.random.default_rng(0)))
    assert vars(same.saving_over(same)) == {"mean": 0, "low": 0, "high": 0}


def test_mistakes_are_counted_by_class():
    found = outcome(np.array([0, 0, 1, 1, 1]), np.array([0, 1, 1, 1, 0]), CostMatrix("abc"))
    assert found.confusion.tolist() == [[1, 1, 0], [1, 2, 0], [0, 0, 0]]
    assert [each and each.mean for each in found.recall] == [1 / 2, 2 / 3, None]


def test_few_cases_of_a_dear_class_are_too_thin_and_of_a_cheap_one_are_not():
    labels = (np.arange(1_000) < 10) * 1
    decisions = (np.arange(1_000) < 200) * 1
    assert "'ill' has only 10 of the 1,000 cases" in outcome(decisions, labels).too_thin
    assert outcome(decisions, labels, CostMatrix(STAKES.classes)).too_thin is None


def test_a_few_cases_that_carry_the_cost_are_too_thin():
    errors = np.append(np.ones(997), [30, 30, 30])  # The dearest 20 make 2,717 of 3,697.
    assert "73% of the cost of mistakes comes from just 20 cases" in guessed(errors).too_thin


@pytest.mark.parametrize("rows", [100, 1_000])
def test_ordinary_tables_are_not_too_thin(rows):
    rng = np.random.default_rng(0)
    for _ in range(30):
        assert outcome(*screened(rng, rows, ill=0.5)).too_thin is None
        assert guessed(rng.normal(size=rows)).too_thin is None


def test_it_holds_the_cost_of_a_panel_whose_stand_ins_miss_a_product(pose):
    def stripes(rows, rng):
        values = rng.uniform(-1, 1, (rows, 5))
        scores = 4 * np.sin(5 * (values[:, 0] + values[:, 1])) + 2 * values[:, 2]
        return dict(zip("abcde", values.T, strict=True)), scores + rng.logistic(size=rows) > 0

    rng = np.random.default_rng(37)
    columns, truth = stripes(1_200, rng)
    problem = pose(columns | {"y": truth * 1}, 100, dict.fromkeys(columns, 2))
    advice = advise(problem, seed=37, policy="panel")
    fresh, truth = stripes(20_000, rng)
    applied = advice.policy().apply(pd.DataFrame(fresh))
    true_cost = (applied["spent"] + 100 * ((applied["decision"] == "1") != truth)).mean()
    cost = advice.outcomes["panel"].cost
    assert cost.low < true_cost < 0.9 * cost.mean
