"""Taking a user's own predictor, or a scikit-learn estimator, as a checked `Predictor`."""

import inspect
from typing import Any, Self

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.learning.predictor import Predictor

TOLERANCE = 1e-3
"""By how much a row of chances may miss a sum of 1."""


def as_predictor(predictor: object, game: ProbingGame) -> "CheckedPredictor":
    """`predictor` for `game`, behind checks. It may be fitted already, and it is not copied.

    It is a `Predictor`, or a scikit-learn estimator with ``fit(X, y)``.
    """
    if isinstance(predictor, CheckedPredictor):
        predictor = predictor.inner
    if isinstance(predictor, type):
        raise InputError(f"predictor is the class {predictor.__name__}. Give an instance of it.")
    if not all(callable(getattr(predictor, method, None)) for method in ("fit", "predict")):
        raise InputError(
            f"predictor is {predictor!r:.80}. Give a scikit-learn estimator, or an object with "
            "fit(values, mask, labels) and predict(values, mask)."
        )
    if _takes_no_mask(predictor):
        predictor = EstimatorPredictor(predictor, game)
    return CheckedPredictor(predictor, game)  # type: ignore[arg-type]


def check_made_for(game: ProbingGame, predictor: object) -> None:
    """Refuse a predictor that has a `game` of its own, with other features or classes."""
    other = getattr(predictor, "game", None)
    if not isinstance(other, ProbingGame):
        return
    for what, theirs, ours in [
        ("features", other.feature_names, game.feature_names),
        ("columns of features", other.features.owner.tolist(), game.features.owner.tolist()),
        ("classes", other.classes, game.classes),
    ]:
        if theirs != ours:
            raise InputError(
                f"The predictor was made for other features or classes: its game has the {what} "
                f"{theirs!r:.100}, and this one has {ours!r:.100}. Fit one for this task."
            )


def _takes_no_mask(predictor: Any) -> bool:
    """Whether it is called as ``predict(X)``. An estimator may also be a `Predictor` itself."""
    parameters = inspect.signature(predictor.predict).parameters.values()
    needed = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return len(needed) == 1


class CheckedPredictor:
    """Shows a predictor zeros in place of unbought values, and checks what it returns."""

    def __init__(self, inner: Predictor, game: ProbingGame) -> None:
        check_made_for(game, inner)
        self.inner, self.game = inner, game

    def fit(self, values: Floats, mask: Mask, labels: Array) -> Self:
        self.inner.fit(*self._bought(values, mask), np.array(labels))
        return self

    def predict(self, values: Floats, mask: Mask) -> Floats:
        returned, classes = self.inner.predict(*self._bought(values, mask)), len(self.game.classes)
        shape = (len(values), classes) if classes else (len(values),)
        wanted = "each class's chance, as rows by classes" if classes else "a number for each row"
        try:
            predicted = np.array(returned, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"The predictor returned {returned!r:.80}. Return {wanted}.") from None
        if predicted.shape != shape:
            raise InputError(
                f"The predictor returned shape {predicted.shape} for {len(values):,} rows. "
                f"Return {wanted}: shape {shape}."
            )
        if not np.isfinite(predicted).all():
            raise InputError(
                "The predictor returned NaN or infinity. Return finite numbers for every mask, "
                "the empty one included."
            )
        if classes:
            wrong = (predicted < 0).any(axis=1) | (np.abs(predicted.sum(axis=1) - 1) > TOLERANCE)
            if wrong.any():
                raise InputError(
                    f"The predictor returned {predicted[wrong][0].round(4).tolist()!s:.80} as a "
                    "row's chances. Return chances that are not negative and that sum to 1."
                )
        return predicted

    def _bought(self, values: Floats, mask: Mask) -> tuple[Floats, Mask]:
        features = self.game.features
        shown = np.where(features.columns(mask), values, 0.0).astype(np.float64, copy=False)
        return shown, mask | features.context


class EstimatorPredictor:
    """A scikit-learn estimator whose X is a row's values, followed by its mask."""

    def __init__(self, estimator: Any, game: ProbingGame) -> None:
        self.estimator, self.game = estimator, game
        name, has_chances = type(estimator).__name__, hasattr(estimator, "predict_proba")
        if game.classes and not has_chances:
            raise InputError(
                f"This task has classes, and {name} gives no chances. Give a classifier that has "
                "predict_proba, or wrap this one in CalibratedClassifierCV."
            )
        if has_chances and not game.classes:
            raise InputError(f"This task has a number, and {name} has classes. Give a regressor.")

    def fit(self, values: Floats, mask: Mask, labels: Array) -> Self:
        labels = labels.astype(np.int64) if self.game.classes else labels
        self.estimator.fit(np.hstack([values, mask]), labels)
        return self

    def predict(self, values: Floats, mask: Mask) -> Floats:
        table, count = np.hstack([values, mask]), len(self.game.classes)
        fitted_on = getattr(self.estimator, "n_features_in_", table.shape[1])
        if fitted_on != table.shape[1]:
            raise InputError(
                f"The estimator was fitted on {fitted_on} columns, and is given {table.shape[1]}: "
                "the values, with 0 where unbought, and then the mask. Fit it on those."
            )
        if not count:
            return np.asarray(self.estimator.predict(table))
        given = np.asarray(self.estimator.predict_proba(table))
        met = np.asarray(getattr(self.estimator, "classes_", range(count)))
        if not np.isin(met, np.arange(count)).all():
            raise InputError(
                f"The estimator knows the classes {met.tolist()!s:.80}. Fit it on their indices, "
                f"from 0 to {count - 1}."
            )
        if given.shape != (len(table), len(met)):
            return given  # The checks will name its shape.
        chances = np.zeros((len(table), count))
        chances[:, met.astype(np.int64)] = given
        return chances
