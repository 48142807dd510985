"""The plan for a table that is too small for networks: one panel, and a linear model."""

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.linear import LinearDiscriminant, LinearPredictor, linear_predictor
from probing_gym.learning.networks.training_set import FOLDS, TrainingSet
from probing_gym.learning.planning.panels import FEW_FEATURES
from probing_gym.learning.planning.plans import LinearPlan
from probing_gym.learning.planning.rules import clearly_less
from probing_gym.learning.predictor import decide, risk
from probing_gym.learning.search import SubsetSearch

NO_CHANCE = -30.0
"""The log odds of a class that no training row has."""


def linear_plan(cases: TrainingSet, rival: Floats, margin: float) -> LinearPlan | None:
    """The cheapest panel under a linear model, unless a `rival` plan's costs are clearly less.

    A row's cost is that of a panel and a model that were both chosen without scoring its fold.
    """
    game, everything = cases.game, np.ones(len(cases), bool)
    held_out = [cases.folds == fold for fold in range(FOLDS)]
    models = [_fit(cases, ~rows) for rows in held_out]
    known: dict[bytes, tuple[Floats, Floats]] = {}

    def costs(panel: Mask) -> tuple[Floats, Floats]:
        """Each row's cost out of fold, and a less noisy form of it."""
        if panel.tobytes() not in known:
            parts = np.zeros((2, len(cases)))
            for model, rows in zip(models, held_out, strict=True):
                predicted = _freeze(game, model, panel).predict_bought(cases.values[rows])
                parts[:, rows] = game.loss(decide(game.loss, predicted), cases.labels[rows])
                if game.classes:
                    parts[1, rows] = (parts[0, rows] + risk(game.loss, predicted)) / 2
            real, smooth = game.cost(panel) + game.error_cost * parts
            known[panel.tobytes()] = real, smooth
        return known[panel.tobytes()]

    def search(rows: Mask) -> Mask:
        nothing = game.features.context
        starts = [nothing, np.ones_like(nothing)] if len(nothing) <= FEW_FEATURES else [nothing]
        return SubsetSearch(game, lambda panel: float(costs(panel)[1][rows].mean())).best(starts)

    best = search(everything)
    paid = costs(best)[0].copy()
    if clearly_less(rival, paid, margin):  # This is too kind to the panel, but it is quick.
        return None
    for rows in held_out:
        paid[rows] = costs(search(~rows))[0][rows]
    if clearly_less(rival, paid, margin):
        return None
    return _freeze(game, _fit(cases, everything), best)


def _fit(cases: TrainingSet, rows: Mask) -> LinearPredictor:
    values: Array = cases.values[rows].astype(np.float64)
    return linear_predictor(cases.game).fit(values, cases.known[rows], cases.labels[rows])


def _freeze(game: ProbingGame, model: LinearPredictor, panel: Mask) -> LinearPlan:
    """The model's coefficients for `panel`, without the rows that it was fitted on."""
    fit = model.coefficients(panel)
    if not isinstance(model, LinearDiscriminant):
        return LinearPlan(game, panel, fit.weights, fit.intercept)
    count, met = len(game.classes), len(model.classes)
    weights, intercept = np.zeros((game.n_columns, count)), np.full(count, NO_CHANCE)
    weights[:, model.classes], intercept[model.classes] = fit.weights[:, :met], fit.intercept[:met]
    return LinearPlan(game, panel, weights, intercept)
