"""A finite class for the papers' agents, fitted on complete rows: one predictor for each subset.

It leaves to the agent the question of which subset is worth its price.
"""

import numpy as np

from probing_gym.arrays import Array, Floats, Mask, finite_array
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.tasks.losses import CostMatrix
from probing_gym.tasks.predictors import EVERY, Linear, Predictors

RIDGE = 3.0
"""Each column's variance is raised as if this many rows held nothing but noise."""
RUNNERS_UP = 2
MOST_BOUGHT = 16


class Discriminants(Predictors):
    """Linear discriminants. Each predicts the class whose expected loss is least."""

    def __init__(self, supports: Mask, weights: Floats, biases: Floats, losses: Array) -> None:
        self.supports, self._weights, self._biases, self._losses = supports, weights, biases, losses

    def predict(self, values: Array, which: Array | slice = EVERY) -> Array:
        scores = (values @ self._weights[which]).swapaxes(0, 1) + self._biases[which]
        odds = np.exp(scores - scores.max(axis=2, keepdims=True))
        decisions: Array = (odds @ self._losses).argmin(axis=2)
        return decisions


def fitted_class(game: ProbingGame, values: Array, labels: Array) -> Predictors:
    """A class to give as `predictors`, fitted on rows that the agent will never play.

    Its subsets are those of a forward selection within the game's limits, up to 16 features,
    with the two runners-up of each step. A feature is chosen for what it explains for its price.
    Each subset gets a ridge regression, or for classes a linear discriminant.

    Args:
        values: rows by the game's columns, scaled as in an observation.
        labels: numbers in the label's units, or class indices.
    """
    values = finite_array("values", values, np.float64)
    labels = finite_array("labels", labels, np.float64)
    if values.shape[1:] != (game.n_columns,) or labels.shape != (len(values),) or len(values) < 2:
        raise InputError(
            f"values has shape {values.shape}, and labels {labels.shape}. Give at least two rows "
            f"of {game.n_columns} columns, and one label for each."
        )
    if not game.classes:
        return _regressions(game, values, labels)
    if not (isinstance(game.loss, CostMatrix) and np.isin(labels, range(len(game.classes))).all()):
        raise InputError("A fitted class needs each label to be the index of a class.")
    return _discriminants(game, values, np.eye(len(game.classes))[labels.astype(int)], game.loss)


def _regressions(game: ProbingGame, values: Floats, labels: Floats) -> Linear:
    constant = game.features.constant
    centre, level = (values.mean(axis=0), labels.mean()) if constant.any() else (0 * constant, 0.0)
    inputs, targets = values - centre, labels[:, None] - level
    spread, cross = _spread(inputs, inputs), inputs.T @ targets
    subsets = _subsets(game, spread, cross)
    weights = np.array([_solve(game, subset, spread, cross)[:, 0] for subset in subsets])
    weights += np.outer(level - weights @ centre, constant)
    return Linear(weights, game.features, game.loss)


def _discriminants(
    game: ProbingGame, values: Floats, members: Floats, loss: CostMatrix
) -> Discriminants:
    centre, counts = values.mean(axis=0), members.sum(axis=0)
    inputs = values - centre
    cross = inputs.T @ members
    means = cross / np.maximum(counts, 1)
    subsets = _subsets(game, _spread(inputs, inputs), cross / np.sqrt(np.maximum(counts, 1)))
    within = _spread(inputs - members @ means.T, inputs) / len(values)
    weights = np.array([_solve(game, subset, within, means) for subset in subsets])
    biases = np.log(counts + 0.5) - (weights * (centre[:, None] + means / 2)).sum(axis=1)
    return Discriminants(np.array(subsets), weights, biases, loss.matrix)


def _spread(rows: Floats, inputs: Floats) -> Floats:
    """The scatter of `rows`, with a ridge on the scale of each of the `inputs`."""
    ridge = RIDGE * (inputs**2).mean(axis=0) + 1e-9
    scatter: Floats = rows.T @ rows + np.diag(ridge)
    return scatter


def _solve(game: ProbingGame, subset: Mask, spread: Floats, cross: Floats) -> Floats:
    """Weights for every column, which are 0 outside the subset and the context."""
    seen, weights = game.features.columns(subset), np.zeros(cross.shape)
    weights[seen] = np.linalg.solve(spread[np.ix_(seen, seen)], cross[seen])
    return weights


def _subsets(game: ProbingGame, spread: Floats, cross: Floats) -> list[Mask]:
    def explained(subset: Mask) -> float:
        return float((_solve(game, subset, spread, cross) * cross).sum())

    held = np.zeros(game.n_features, dtype=bool)
    found = [held]
    for _ in range(MOST_BOUGHT):
        addable = game.limits.addable(held)
        larger = [held | row for row in np.eye(game.n_features, dtype=bool)[addable]]
        if not larger:
            break
        gains = np.array([explained(subset) for subset in larger]) - explained(held)
        extra = np.array([game.cost(subset) for subset in larger]) - game.cost(held)
        best_first = np.argsort(-gains / (extra + 1e-9), kind="stable")
        found += [larger[place] for place in best_first[: 1 + RUNNERS_UP]]
        held = larger[best_first[0]]
    return found
