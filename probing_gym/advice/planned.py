"""Making the planner's candidate from some of a problem's rows."""

import math
from dataclasses import replace

import numpy as np

from probing_gym.advice.candidates import Candidate, play
from probing_gym.advice.plan import FARTHEST, PlannedOrder, encode_results, plan_game
from probing_gym.advice.problem import Problem
from probing_gym.advice.steps import Node
from probing_gym.arrays import Array, Floats
from probing_gym.game import ProbingGame
from probing_gym.learning.additive.model import AdditiveModel, Basis
from probing_gym.learning.planning import make_plan
from probing_gym.learning.planning.plans import EnsemblePlan, LinearPlan
from probing_gym.tasks.encoding import encode
from probing_gym.tasks.features import Features, subset_of

TRIAL_ROWS = 5_000
"""A new plan is played on this many of its rows, to see which tests it buys."""
COMPANION_SHARE = 0.05
"""A test's companions were bought by more than this share of the cases that had its result."""


def fit_plan(
    problem: Problem, rows: Array, seed: int, game: ProbingGame | None = None
) -> Candidate:
    """The planner's candidate. It reads only `rows`, whose blanks are filled from among them.

    Args:
        game: the problem's game at other stakes, for which the plan then buys.
    """
    stakes, rng = game or problem.game, np.random.default_rng([seed, 2])
    required = problem.required
    columns = [replace(column, values=column.values[rows]) for column in problem.columns]
    values, encoded = encode(columns, problem.table.reading.use_blanks)
    left = None if math.isinf(problem.budget) else problem.budget - problem.price(required)
    own = plan_game(encoded, stakes.features, required, left, stakes.loss, stakes.error_cost)
    plan = make_plan(own, values, problem.labels[rows], problem.cases[rows], rng=rng)
    if isinstance(plan, LinearPlan):
        tests = (subset_of(plan.panel) | required) - problem.context
        return Node(tests, _as_additive(plan, values.astype(np.float64)))
    assert isinstance(plan, EnsemblePlan)
    everything = np.ones((own.n_features, own.n_features), bool)
    typical = values.mean(axis=0, dtype=np.float64)
    planned = PlannedOrder(plan, required, problem.for_sale, everything, typical)
    trial = problem.results[rng.permutation(rows)[:TRIAL_ROWS]]
    for _ in range(1 + np.isnan(trial).any()):  # What follows a blank depends on the companions.
        bought = play(planned, trial, problem.context).bought
        together = (bought & ~np.isnan(trial)).T @ bought.astype(np.float32)
        companions = together > COMPANION_SHARE * together.diagonal()[:, None]
        in_use = subset_of(bought.any(axis=0)) | required
        planned = replace(planned, tests_in_use=in_use, companions=companions)
    return planned


def _as_additive(plan: LinearPlan, values: Floats) -> AdditiveModel:
    """The same model as look-up tables, which also know how to go without a result."""
    features = plan.game.features
    read = np.flatnonzero(plan.panel | features.context).tolist()
    columns = [column for index in read for column in features[index].columns]
    mean = values.mean(axis=0)
    centred = (values - mean)[:, columns]
    weights = plan.weights[columns]
    bias = plan.intercept + (mean * features.columns(plan.panel)) @ plan.weights
    base = np.atleast_1d(plan.predict(values, np.tile(plan.panel, (len(values), 1))).mean(axis=0))
    terms = [(_basis(features, index),) for index in read]
    covariance = centred.T @ centred / len(values)
    return AdditiveModel(terms, mean[columns], covariance, weights, bias, base)


def _basis(features: Features, index: int) -> Basis:
    feature = features[index]

    def table(results: Floats) -> Floats:
        rows = np.zeros((len(results), len(features)))
        rows[:, index] = results
        return encode_results(features, rows)[:, feature.columns]

    blank = None if feature.blank is None else table(np.array([np.nan]))[0]
    if feature.categories:
        return Basis(index, table(np.arange(len(feature.categories), dtype=float)), None, blank)
    knots = feature.centre + feature.scale * np.array([-FARTHEST, -1, 1, FARTHEST])
    return Basis(index, table(knots), knots, blank)
