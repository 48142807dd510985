"""Making the planner's candidate from some of a problem's rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probing_gym.advice.candidates import Played, play
from probing_gym.advice.floors import Rehearsal
from probing_gym.advice.plan import PlannedOrder, plan_game
from probing_gym.advice.problem import Problem
from probing_gym.arrays import Array, Floats
from probing_gym.game import ProbingGame
from probing_gym.learning.planning import train_plan
from probing_gym.learning.planning.finishing import finish
from probing_gym.learning.planning.planner import Progress, shuffled_cases
from probing_gym.learning.planning.plans import EnsemblePlan
from probing_gym.learning.planning.stepwise import StepwisePolicy
from probing_gym.tasks.encoding import encode
from probing_gym.tasks.features import Features, subset_of

COMPANION_SHARE = 0.05
"""A test's companions were bought by more than this share of the cases that had its result."""


class FittedPlan(NamedTuple):
    """The planner's candidate, and its rehearsal on `rows`: all of its own, or a sample."""

    candidate: PlannedOrder
    stakes: ProbingGame
    rows: Array
    rehearsal: Rehearsal


def fit_plan(
    problem: Problem,
    rows: Array,
    seed: int,
    stakes: ProbingGame | None = None,
    progress: Progress = lambda share: None,
) -> FittedPlan:
    """It reads only `rows`, whose blanks are filled from among them.

    Args:
        stakes: the problem's game at other stakes, for which the plan then buys.
    """
    stakes, required, features = stakes or problem.game, problem.required, problem.game.features
    values, encoded = _encode(problem, rows)
    left = None if math.isinf(problem.budget) else problem.budget - problem.price(required)
    own = plan_game(encoded, features, required, left, stakes.loss, stakes.error_cost)
    truth = problem.labels[rows], problem.cases[rows]
    trained = train_plan(own, values, *truth, progress=progress, rng=_rng(seed))
    rehearsed, typical = rows[trained.rows], values.mean(axis=0, dtype=np.float64)
    planned, played = _candidate(trained.plan, typical, problem, rehearsed)
    spent = features.cost(trained.bought | features.mask(required))
    truth = problem.labels[rehearsed], problem.cases[rehearsed]
    rehearsal = Rehearsal(spent, trained.predicted, played.estimates, *truth)
    return FittedPlan(planned, stakes, rehearsed, rehearsal)


def finish_plan(
    problem: Problem, rows: Array, seed: int, fitted: FittedPlan, spells: int, progress: Progress
) -> PlannedOrder:
    """The candidate that `fit_plan` made from the same three, trained on if it gives a number."""
    planned, groups, rng = fitted.candidate, problem.cases[rows], _rng(seed)
    if problem.game.classes:
        return planned
    values, _ = _encode(problem, rows)
    # The seed deals the same folds again.
    cases, order = shuffled_cases(planned.plan.game, values, problem.labels[rows], groups, rng)
    plan = finish(planned.plan, cases, groups[order], spells, progress, rng)
    return _candidate(plan, planned.typical, problem, fitted.rows)[0]


def more_eager(planned: PlannedOrder, by: float) -> PlannedOrder:
    """The same plan, with its threshold for buying on lowered `by` this much."""
    policy = planned.plan.policy
    assert isinstance(policy, StepwisePolicy)
    rule = replace(policy.rule, threshold=policy.rule.threshold - by)
    return replace(planned, plan=replace(planned.plan, policy=policy.with_rule(rule)))


def _rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 2])


def _encode(problem: Problem, rows: Array) -> tuple[Array, Features]:
    columns = [replace(column, values=column.values[rows]) for column in problem.columns]
    return encode(columns, problem.table.reading.use_blanks)


def _candidate(
    plan: EnsemblePlan, typical: Floats, problem: Problem, rows: Array
) -> tuple[PlannedOrder, Played]:
    """`plan`, with the tests and the companions that it buys for `rows`. And its play on them."""
    everything, trial = np.ones((plan.game.n_features,) * 2, bool), problem.results[rows]
    planned = PlannedOrder(plan, problem.required, problem.for_sale, everything, typical)
    for _ in range(1 + np.isnan(trial).any()):  # What follows a blank depends on the companions.
        played = play(planned, trial, problem.context)
        together = (played.bought & ~np.isnan(trial)).T @ played.bought.astype(np.float32)
        companions = together > COMPANION_SHARE * together.diagonal()[:, None]
        in_use = subset_of(np.asarray(played.bought.any(axis=0))) | problem.required
        planned = replace(planned, tests_in_use=in_use, companions=companions)
    return planned, played
