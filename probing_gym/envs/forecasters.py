"""What predicts for an agent that only buys: a fitted predictor, or one that learns as it goes."""

import copy
from typing import Any

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError
from probing_gym.game import Feedback, ProbingGame
from probing_gym.learning.adapters import EstimatorPredictor, as_predictor, check_made_for
from probing_gym.learning.cases import Cases
from probing_gym.learning.online import GROWTH, OnlineLearner, most_cases, too_wide
from probing_gym.learning.predictor import Predictor, blind_forecast, decide, risk
from probing_gym.tasks.losses import RowLosses

FIRST_FIT = 10
"""A user's predictor is first fitted on this many labels, and on no fewer than two classes."""


class Forecaster:
    """A predictor that stays as it is. Rows are as in `Predictor.predict`."""

    def __init__(self, game: ProbingGame, predictor: Predictor | None) -> None:
        self.game, self.predictor = game, predictor

    def learn(self, feedback: Feedback) -> None:
        """Take in a label."""

    def current(self) -> Any:
        """The predictor as its user knows it, without our adapters: None before the first fit."""
        inner = getattr(self.predictor, "inner", self.predictor)
        return inner.estimator if isinstance(inner, EstimatorPredictor) else inner

    def forecast(self, values: Floats, mask: Mask) -> Floats:
        """Each row's number or chances. With nothing to go by, all labels are alike."""
        if self.predictor is None:
            return blind_forecast(self.game.loss, len(values))
        return self.predictor.predict(values, mask)

    def decide(self, values: Floats, mask: Mask) -> Array:
        """Each row's prediction with the least expected loss."""
        return decide(self.game.loss, self.forecast(values, mask))

    def with_risk(self, values: Floats, mask: Mask) -> tuple[Floats, Floats]:
        """The forecasts, and the loss expected of each. Of a number, few predictors know it."""
        if self.game.classes:
            chances = self.forecast(values, mask)
            return chances, risk(self.game.loss, chances)
        own = getattr(self.current(), "predict_with_risk", None)
        return own(values, mask) if own else (self.forecast(values, mask), np.zeros(len(values)))

    def for_rows(self, rows: Array) -> "Forecaster":
        """What predicts these rows of the task's table, in this order."""
        return self


class OutOfFoldForecaster(Forecaster):
    """For training on the table that a `NetworkPredictor` was fitted on.

    Each row is predicted by the network that never saw it, so the buyer meets honest mistakes.
    """

    def __init__(self, networks: Any, folds: Array | None = None) -> None:
        super().__init__(networks.game, None)
        self.networks, self._folds = networks, folds

    def for_rows(self, rows: Array) -> Forecaster:
        return OutOfFoldForecaster(self.networks, self.networks.folds[rows])

    def forecast(self, values: Floats, mask: Mask) -> Floats:
        return self.with_risk(values, mask)[0]

    def with_risk(self, values: Floats, mask: Mask) -> tuple[Floats, Floats]:
        return self.networks.predict_with_risk(values, mask, self._folds)  # type: ignore[no-any-return]


class RefittingForecaster(Forecaster):
    """Fits a copy of a user's predictor anew whenever the labels have grown by a share."""

    def __init__(self, game: ProbingGame, predictor: Any) -> None:
        super().__init__(game, None)
        self._unfitted = as_predictor(copy.deepcopy(predictor), game)
        self._rounds: list[Feedback] = []
        self._fresh = 0

    def learn(self, feedback: Feedback) -> None:
        self._rounds.append(feedback)
        self._fresh += 1
        if self._fresh < GROWTH * len(self._rounds) or len(self._rounds) < FIRST_FIT:
            return
        del self._rounds[: -max(FIRST_FIT, most_cases(self.game))]
        cases, self._fresh = Cases.of(self._rounds), 0
        if not self.game.classes or (cases.labels != cases.labels[0]).any():
            self._unfitted.fit(*cases)
            self.predictor = self._unfitted


class OnlineForecaster(Forecaster):
    """Teaches the learner of `buy-all`, which also notices when the world changes.

    Unless `blended`, only its linear part predicts. The other part costs a kernel fit for each
    usual purchase, and a batch of exploring buyers makes a great many of those.
    """

    def __init__(self, learner: OnlineLearner, blended: bool) -> None:
        super().__init__(learner.game, learner.model)
        self.learner, self._blended = learner, blended

    def learn(self, feedback: Feedback) -> None:
        self.learner.learn(feedback)
        self.predictor = self.learner.model

    def forecast(self, values: Floats, mask: Mask) -> Floats:
        return (self.learner.forecast if self._blended else super().forecast)(values, mask)

    def decide(self, values: Floats, mask: Mask) -> Array:
        forecasts, model = self.forecast(values, mask), self.learner.model
        if model and isinstance(self.game.loss, RowLosses):  # It has learned what mistakes cost.
            return np.array([model.decide(chances) for chances in forecasts])
        return decide(self.game.loss, forecasts)


def make_forecaster(game: ProbingGame, predictor: Any, learns: bool) -> Forecaster:
    """The forecaster for the `predictor` that a user gave, once that is seen to fit `game`."""
    if predictor is None:
        if reason := too_wide(game.n_columns):
            raise InputError(f"The default predictor cannot serve: {reason} Or give a predictor.")
        return OnlineForecaster(OnlineLearner(game), blended=False)
    check_made_for(game, predictor)
    if isinstance(predictor, Forecaster):
        return predictor
    if isinstance(predictor, OnlineLearner):  # An agent's own, which it goes on using.
        return OnlineForecaster(predictor, blended=True)
    if learns:
        return RefittingForecaster(game, predictor)
    checked = as_predictor(predictor, game)
    mask = np.array([game.features.context, np.ones(game.n_features, dtype=bool)])
    try:
        checked.predict(np.tile(game.features.constant.astype(np.float64), (2, 1)), mask)
    except Exception as error:
        raise InputError(
            f"The predictor fails on a row of this game, which has {game.n_features} features in "
            f"{game.n_columns} columns: {type(error).__name__}: {str(error).rstrip('.')}. Fit it "
            "on this task's rows first, or let it learn: PurchaseOnly(env, predictor, learn=True)."
        ) from error
    return Forecaster(game, checked)
