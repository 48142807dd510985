"""Making a plan: the predictor and the policy are trained in turn, each on what the other does."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.learning.adapters import as_predictor
from probing_gym.learning.networks.ensemble import NetworkLearner
from probing_gym.learning.networks.masks import MasksMet, MaskSource, RandomMasks
from probing_gym.learning.networks.training_set import TrainingSet, unfit_for_networks
from probing_gym.learning.planning import panels, rules
from probing_gym.learning.planning.boosting import second_opinion
from probing_gym.learning.planning.copies import CopyEnsemble
from probing_gym.learning.planning.fallback import linear_plan
from probing_gym.learning.planning.plans import EnsemblePlan, PurchasePlan
from probing_gym.learning.planning.selectors import find_selector
from probing_gym.learning.planning.stepwise import BuyingRule, StepwisePolicy
from probing_gym.learning.planning.worth import WorthLearner
from probing_gym.learning.predictor import decide
from probing_gym.tasks.losses import CostMatrix

STEPS = (300, 600, 1_200)
"""The most training steps of the predictor in each pass."""
PANEL_STEPS = 560
LONG_TABLE, MOST_STRETCH = 10_000, 2.5
"""On a longer table, the last pass takes more steps in proportion, up to this many times."""
MOST_ROWS, MOST_CELLS = 100_000, 20_000_000
"""Of a larger table, a sample of the rows is taken. The networks would not get through more."""
SMALL_TABLE, TINY_TABLE = 1_500, 500
"""A linear plan is tried on a small table. On a tiny one, the networks must beat it by a wide
margin, since their own cost was measured on the rows that chose their constants."""
FEW_UNUSUAL = 50
"""A table is also tiny if fewer rows than this lie outside its commonest class."""
LINEAR_FEATURES = 100
"""On a wider table the search for a linear plan would take longer than the networks do."""
UNUSED_SHARE, FEWEST_KEPT = 0.02, 12
"""After a pass, the features that make up the last share of all purchases are dropped."""

Learner = NetworkLearner | CopyEnsemble
Progress = Callable[[float], object]


def _ignore(share: float) -> None:
    """Take no notice of progress."""


def cannot_plan(game: ProbingGame) -> str | None:
    """Why no plan can be made for `game`, and what to do about it. None if one can."""
    if game.takes_weights:
        return "it does not commit to weights before it sees values. Use FreeLabelProbing-v0."
    return unfit_for_networks(game)


class TrainedPlan(NamedTuple):
    """A plan, and what it does with some of its training rows when they are out of fold."""

    plan: EnsemblePlan
    rows: Array
    """Indices of the rows that were given. Of a long table, they are a random sample."""
    bought: Mask
    predicted: Floats


def make_plan(
    game: ProbingGame,
    values: Array,
    labels: Array,
    groups: Array | None = None,
    *,
    predictor: object = None,
    rng: Generator,
) -> PurchasePlan:
    """A plan for `game`, from complete training rows. On few rows it may be a linear one.

    Args:
        groups: a number for each row. Rows that share one (by default, equal rows) share a fold.
        predictor: a user's predictor or estimator, whose copies take the place of our models.
    """
    _check(game)
    cases, _ = shuffled_cases(game, values, labels, groups, rng)
    if predictor is not None:
        copies = CopyEnsemble(as_predictor(predictor, game), cases, rng)
        return _train(copies, cases, rng).plan
    plan, rows, bought, predicted = _train(NetworkLearner(cases, rng), cases, rng)
    is_tiny = len(cases) < TINY_TABLE or cases.unusual < FEW_UNUSUAL
    if len(cases) > (len(rows) if is_tiny else SMALL_TABLE) or game.n_features > LINEAR_FEATURES:
        return plan
    losses = game.loss(decide(game.loss, predicted), cases.labels[rows])
    costs = game.features.cost(bought) + game.error_cost * losses
    if cases.unusual < FEW_UNUSUAL and isinstance(game.loss, CostMatrix):
        # Networks can be lucky with so few rare rows, so they are charged one more dear mistake.
        costs += game.error_cost * game.loss.matrix.max() / len(costs)
    return linear_plan(cases, costs, margin=2.5 if is_tiny else -0.5) or plan


def train_plan(
    game: ProbingGame,
    values: Array,
    labels: Array,
    groups: Array | None = None,
    *,
    progress: Progress = _ignore,
    rng: Generator,
) -> TrainedPlan:
    """As `make_plan`, but always with networks. `progress` is told the share that is done."""
    _check(game)
    cases, order = shuffled_cases(game, values, labels, groups, rng)
    trained = _train(NetworkLearner(cases, rng), cases, rng, progress)
    return trained._replace(rows=order[trained.rows])


def shuffled_cases(
    game: ProbingGame, values: Array, labels: Array, groups: Array | None, rng: Generator
) -> tuple[TrainingSet, Array]:
    """Complete rows in a random order, so that the first are a fair sample. And that order."""
    order = rng.permutation(len(labels))[: min(MOST_ROWS, MOST_CELLS // game.n_columns)]
    groups = None if groups is None else groups[order]
    complete = np.ones((len(order), game.n_features), bool)
    return TrainingSet.of(game, values[order], complete, labels[order], groups, rng), order


def _check(game: ProbingGame) -> None:
    if reason := cannot_plan(game):
        raise InputError(f"The planner cannot play this game: {reason}")


def _train(
    learner: Learner, cases: TrainingSet, rng: Generator, progress: Progress = _ignore
) -> TrainedPlan:
    train = _train_stepwise if cases.game.one_at_a_time else _train_panels
    cases, plan, bought = train(learner, cases, rng, lambda share: progress(0.85 * share))
    rows = np.arange(len(bought))
    forecast = plan.ensemble.forecast(cases.states(rows, bought))
    if isinstance(learner, NetworkLearner) and len(cases) >= TINY_TABLE:
        opinion, forecast = second_opinion(cases, bought, forecast, rng)
        plan = replace(plan, opinion=opinion)
    progress(1.0)
    return TrainedPlan(plan, rows, bought, cases.outcome.prediction(forecast))


def _train_stepwise(
    learner: Learner, cases: TrainingSet, rng: Generator, progress: Progress
) -> tuple[TrainingSet, EnsemblePlan, Mask]:
    """The rows as the plan reads them, the plan, and what it buys for the first rows."""
    game, worth, selector = cases.game, WorthLearner(cases, rng), find_selector(cases, rng)
    rule = BuyingRule(opening=() if selector is None else (selector,))
    masks: MaskSource = RandomMasks(game.n_features, usual=rule.opening)
    states: MaskSource = RandomMasks(game.n_features, sparse=True, usual=rule.opening)
    effort = rules.Effort()
    for done, steps in enumerate(STEPS, start=1):
        is_last = done == len(STEPS)
        learner.learn(masks, stretched(steps, cases) if is_last else steps)
        progress((done - 0.5) / len(STEPS))
        worth.learn(learner.ensemble, states)
        policy = StepwisePolicy(game, cases.inputs, learner.ensemble, worth.networks, rule)
        trial = rules.choose_rule(policy, cases, effort, look_ahead=not is_last)
        rule, stops, bought_at = trial.rule, trial.paths.stops(trial.rule), trial.paths.bought_at
        progress(done / len(STEPS))
        if is_last:
            break
        if isinstance(learner, NetworkLearner) and stops.mean() < effort.depth / 2:
            kept = _features_in_use(cases, bought_at < stops[:, None] + 2)
            kept |= worth.most_promising(2 * FEWEST_KEPT // done)
            inputs, cases = kept.repeat(cases.inputs.widths), cases.keeping(kept)
            learner, worth = learner.keeping(cases, inputs), worth.keeping(cases, inputs)
        effort = rules.Effort.after(stops)
        masks = MasksMet(bought_at, stops, np.flatnonzero(cases.inputs.widths), at_stop=0.4)
        states = replace(masks, at_stop=0.1)
    plan = EnsemblePlan(game, cases.inputs, learner.ensemble, policy.with_rule(rule), None)
    return cases, plan, bought_at < stops[:, None]


def stretched(steps: int, cases: TrainingSet) -> int:
    """The steps of a last pass, which are more on a long table."""
    return int(steps * np.clip(len(cases) / LONG_TABLE, 1, MOST_STRETCH))


def _features_in_use(cases: TrainingSet, bought: Mask) -> Mask:
    """The features that the next pass keeps. With fewer inputs it is quicker, and overfits less."""
    usage = bought.sum(axis=0)
    rarest = usage.argsort(kind="stable")[:-FEWEST_KEPT]
    kept: Mask = cases.inputs.widths > 0
    kept[rarest[usage[rarest].cumsum() <= UNUSED_SHARE * usage.sum()]] = False
    return np.asarray(kept | cases.game.features.context)


def _train_panels(
    learner: Learner, cases: TrainingSet, rng: Generator, progress: Progress
) -> tuple[TrainingSet, EnsemblePlan, Mask]:
    """The same as `_train_stepwise`, for the two-step game."""
    game, ensemble = cases.game, learner.ensemble
    learner.learn(RandomMasks(game.n_features), PANEL_STEPS)
    found = game.features.context[None]
    for done, steps in enumerate((PANEL_STEPS, stretched(PANEL_STEPS, cases)), start=1):
        progress(done / 3)
        found = panels.search_panels(ensemble, cases, found[0])
        learner.learn(panels.masks_near(found, np.arange(game.n_features)), steps)
    policy = panels.choose_by_context(ensemble, cases, found, rng)
    rows = np.arange(min(len(cases), rules.MOST_ROWS))
    bought = policy.purchase(
        ensemble, cases.states(rows, np.zeros((len(rows), game.n_features), bool))
    )
    return cases, EnsemblePlan(game, cases.inputs, ensemble, policy, None), bought
