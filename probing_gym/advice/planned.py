"""Making the planner's candidate from some of a problem's rows."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probing_gym.advice.candidates import play
from probing_gym.advice.floors import Rehearsal
from probing_gym.advice.plan import PlannedOrder, plan_game
from probing_gym.advice.problem import Problem
from probing_gym.arrays import Array
from probing_gym.game import ProbingGame
from probing_gym.learning.planning import train_plan
from probing_gym.learning.planning.finishing import finish
from probing_gym.learning.planning.planner import TrainedPlan, shuffled_cases
from probing_gym.learning.planning.stepwise import StepwisePolicy
from probing_gym.tasks.encoding import encode
from probing_gym.tasks.features import subset_of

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
    progress: Callable[[float], object] = lambda share: None,
) -> FittedPlan:
    """It reads only `rows`, whose blanks are filled from among them.

    Args:
        stakes: the problem's game at other stakes, for which the plan then buys.
    """
    stakes, rng = stakes or problem.game, np.random.default_rng([seed, 2])
    required, features = problem.required, problem.game.features
    columns = [replace(column, values=column.values[rows]) for column in problem.columns]
    values, encoded = encode(columns, problem.table.reading.use_blanks)
    left = None if math.isinf(problem.budget) else problem.budget - problem.price(required)
    own = plan_game(encoded, features, required, left, stakes.loss, stakes.error_cost)
    truth = problem.labels[rows], problem.cases[rows]
    trained = _train(own, values, *truth, progress, rng)
    everything = np.ones((own.n_features, own.n_features), bool)
    typical = values.mean(axis=0, dtype=np.float64)
    planned = PlannedOrder(trained.plan, required, problem.for_sale, everything, typical)
    rehearsed = rows[trained.rows]
    trial = problem.results[rehearsed]
    for _ in range(1 + np.isnan(trial).any()):  # What follows a blank depends on the companions.
        played = play(planned, trial, problem.context)
        together = (played.bought & ~np.isnan(trial)).T @ played.bought.astype(np.float32)
        companions = together > COMPANION_SHARE * together.diagonal()[:, None]
        in_use = subset_of(np.asarray(played.bought.any(axis=0))) | required
        planned = replace(planned, tests_in_use=in_use, companions=companions)
    spent = features.cost(trained.bought | features.mask(required))
    truth = problem.labels[rehearsed], problem.cases[rehearsed]
    rehearsal = Rehearsal(spent, trained.predicted, played.estimates, *truth)
    return FittedPlan(planned, stakes, rehearsed, rehearsal)


def _train(
    game: ProbingGame,
    values: Array,
    labels: Array,
    groups: Array,
    progress: Callable[[float], object],
    rng: np.random.Generator,
) -> TrainedPlan:
    """A plan for a number is also finished. What it did out of fold dates from before that."""
    if game.classes:
        return train_plan(game, values, labels, groups, progress=progress, rng=rng)
    cases, order = shuffled_cases(game, values, labels, groups, copy.deepcopy(rng))  # Its folds.
    trained = train_plan(
        game, values, labels, groups, progress=lambda share: progress(0.75 * share), rng=rng
    )
    plan = finish(trained.plan, cases, groups[order], rng)
    progress(1.0)
    return trained._replace(plan=plan)


def more_eager(planned: PlannedOrder, by: float) -> PlannedOrder:
    """The same plan, with its threshold for buying on lowered `by` this much."""
    policy = planned.plan.policy
    assert isinstance(policy, StepwisePolicy)
    rule = replace(policy.rule, threshold=policy.rule.threshold - by)
    return replace(planned, plan=replace(planned.plan, policy=policy.with_rule(rule)))
