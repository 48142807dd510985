"""What a forecast means, for classes and for numbers.

A *forecast* has a row for each case. For classes the row holds each class's chance. For a number
it holds the prediction, and the loss that the prediction is expected to suffer.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from probing_gym.arrays import Array, Floats
from probing_gym.game import ProbingGame
from probing_gym.tasks.losses import CostMatrix

LOG_LOSS_RANGE = (-9.0, 6.0)
"""Where the log of a number's expected loss is kept, in units of the labels' spread."""
STEEPEST = 20.0


class OutcomeModel(ABC):
    """The label of a game: how to decide on a forecast of it, and how to score one."""

    width: int
    """The length of a forecast's row."""

    @abstractmethod
    def forecast(self, outputs: Array) -> Array:
        """The forecast that a network's outputs stand for."""

    @abstractmethod
    def slope(self, outputs: Array, labels: Array, weights: Array | float = 1.0) -> Array:
        """The slope of the training loss at a network's outputs, times each row's weight."""

    @abstractmethod
    def rarity(self, labels: Array) -> Floats:
        """How unusual each label is: 1 at the least, and a few times that for a rare one."""

    @abstractmethod
    def start(self, labels: Array) -> Floats:
        """The outputs from which boosting starts."""

    @abstractmethod
    def newton(self, outputs: Floats, labels: Array) -> tuple[Floats, Floats]:
        """The slopes of boosting's loss at its outputs, and each row's curvature."""

    @abstractmethod
    def blend(self, forecast: Array, outputs: Floats, share: float) -> Array:
        """`forecast`, moved a `share` of the way to what boosting's outputs stand for."""

    def balance(self, labels: Array) -> Floats:
        """A weight for each row, under which every class counts alike."""
        return np.ones(len(labels))

    @abstractmethod
    def prediction(self, forecast: Array) -> Floats:
        """The forecast as a `Predictor` gives it."""

    @abstractmethod
    def decide(self, forecast: Array) -> Array:
        """The class or the number with the least expected loss."""

    @abstractmethod
    def risk(self, forecast: Array) -> Array:
        """The loss that the decision is expected to suffer."""

    @abstractmethod
    def loss(self, forecast: Array, labels: Array) -> Array:
        """The decision's loss, made less noisy where that is possible."""

    @abstractmethod
    def score(self, forecast: Array, labels: Array) -> Array:
        """A smooth loss of the whole forecast, which a true forecast minimises."""

    @abstractmethod
    def uncertainty(self, forecast: Array) -> Array:
        """The `score` that the forecast expects. It is above zero."""

    @abstractmethod
    def shift(self, before: Array, after: Array) -> Array:
        """By how much `after` expects to score better than `before`."""

    @abstractmethod
    def summary(self, forecast: Array) -> Array:
        """The forecast as inputs of another network: `width` + 1 numbers of moderate size."""


class ClassOutcome(OutcomeModel):
    """Classes. The score is the log loss, with each class weighted by the cost of missing it."""

    def __init__(self, matrix: Floats) -> None:
        self.width, self._matrix = len(matrix), matrix
        stakes = (matrix - matrix.min(axis=1, keepdims=True)).sum(axis=1)
        stakes = stakes / (stakes.max() or 1.0) + 1e-6
        self._weights = (stakes / stakes.min() ** 0.5).astype(np.float32)

    def forecast(self, outputs: Array) -> Array:
        odds = np.exp(np.maximum(outputs - outputs.max(axis=-1, keepdims=True), -30))
        chances: Array = odds / odds.sum(axis=-1, keepdims=True)
        return chances

    def slope(self, outputs: Array, labels: Array, weights: Array | float = 1.0) -> Array:
        chances = self.forecast(outputs)
        chances[np.arange(len(labels)), labels] -= 1
        return np.asarray((chances.T * weights).T)

    def rarity(self, labels: Array) -> Floats:
        return np.asarray(np.sqrt(len(labels) * self.balance(labels)))

    def start(self, labels: Array) -> Floats:
        return np.asarray(np.log((np.bincount(labels, minlength=self.width) + 0.5) / len(labels)))

    def newton(self, outputs: Floats, labels: Array) -> tuple[Floats, Floats]:
        # One curvature serves all classes. It is exact for two.
        impurity = 1 - np.square(self.forecast(outputs)).sum(axis=1)
        return self.slope(outputs, labels), impurity * math.sqrt(2 / self.width)

    def blend(self, forecast: Array, outputs: Floats, share: float) -> Array:
        return np.asarray(forecast + share * (self.forecast(outputs) - forecast))

    def balance(self, labels: Array) -> Floats:
        return np.asarray(1 / np.bincount(labels)[labels])

    def prediction(self, forecast: Array) -> Floats:
        chances: Floats = forecast / forecast.sum(axis=1, keepdims=True, dtype=np.float64)
        return chances

    def decide(self, forecast: Array) -> Array:
        return np.asarray((forecast @ self._matrix).argmin(axis=1))

    def risk(self, forecast: Array) -> Array:
        return np.asarray((forecast @ self._matrix).min(axis=1))

    def loss(self, forecast: Array, labels: Array) -> Array:
        return np.asarray(self._matrix[labels, self.decide(forecast)] + self.risk(forecast)) / 2

    def score(self, forecast: Array, labels: Array) -> Array:
        logs = self._log_shares(forecast)[np.arange(len(labels)), labels]
        return np.asarray(-self._weights[labels] * logs)

    def uncertainty(self, forecast: Array) -> Array:
        return np.asarray((forecast * (0.01 - self._log_shares(forecast))) @ self._weights)

    def shift(self, before: Array, after: Array) -> Array:
        gain = self._log_shares(after) - self._log_shares(before)
        return np.asarray((after * gain) @ self._weights)

    def summary(self, forecast: Array) -> Array:
        level = np.log(self.uncertainty(forecast)) / 2
        return np.concatenate([self._shares(forecast), level[:, None]], axis=1)

    def _shares(self, forecast: Array) -> Array:
        return np.asarray(forecast * self._weights / (forecast @ self._weights)[:, None])

    def _log_shares(self, forecast: Array) -> Array:
        return np.asarray(np.log(self._shares(forecast) + 1e-6))


class NumberOutcome(OutcomeModel):
    """A number, whose loss is the error's size to a `power` of 1 or 2. The score is that loss."""

    width = 2

    def __init__(self, power: int, centre: float, spread: float) -> None:
        self.power, self.centre, self.spread = power, centre, spread
        self._unit = spread**power

    def forecast(self, outputs: Array) -> Array:
        forecast = outputs.astype(np.float64)
        forecast[..., 0] = self.centre + self.spread * forecast[..., 0]
        forecast[..., 1] = self._unit * np.exp(forecast[..., 1].clip(*LOG_LOSS_RANGE))
        return forecast

    def slope(self, outputs: Array, labels: Array, weights: Array | float = 1.0) -> Array:
        error = outputs[:, 0] - (labels - self.centre) / self.spread
        expected = np.exp(outputs[:, 1].clip(*LOG_LOSS_RANGE))
        slopes = np.empty_like(outputs)
        # Errors count against what was expected, so that well-informed rows are not drowned out.
        slopes[:, 0] = weights * (error / np.sqrt(expected) if self.power == 2 else np.sign(error))
        slopes[:, 1] = 0.1 * loss_slope(np.abs(error) ** self.power, expected, weights)
        return slopes

    def rarity(self, labels: Array) -> Floats:
        scores = np.abs(labels - self.centre) / self.spread
        return np.asarray(np.maximum(scores**self.power / 4, 1))

    def start(self, labels: Array) -> Floats:
        return np.zeros(1)

    def newton(self, outputs: Floats, labels: Array) -> tuple[Floats, Floats]:
        errors = outputs - (labels[:, None] - self.centre) / self.spread
        if self.power == 2:
            return errors, np.ones(len(labels))
        curvatures = 1 / np.hypot(errors[:, 0], 0.1)  # Reweighting turns means into medians.
        return errors * curvatures[:, None], curvatures

    def blend(self, forecast: Array, outputs: Floats, share: float) -> Array:
        blended = forecast.copy()
        blended[:, 0] += share * (self.centre + self.spread * outputs[:, 0] - forecast[:, 0])
        return blended

    def prediction(self, forecast: Array) -> Floats:
        return forecast[:, 0]

    def decide(self, forecast: Array) -> Array:
        return forecast[:, 0]

    def risk(self, forecast: Array) -> Array:
        return forecast[:, 1]

    def loss(self, forecast: Array, labels: Array) -> Array:
        return np.asarray(np.abs(forecast[:, 0] - labels) ** self.power)

    def score(self, forecast: Array, labels: Array) -> Array:
        return self.loss(forecast, labels) / self._unit

    def uncertainty(self, forecast: Array) -> Array:
        return forecast[:, 1] / self._unit

    def shift(self, before: Array, after: Array) -> Array:
        gain = self.loss(before, after[:, 0])
        if self.power == 1:  # This is the gain if the errors that remain are Laplace.
            gain += after[:, 1] * np.expm1(-gain / after[:, 1])
        return gain / self._unit

    def summary(self, forecast: Array) -> Array:
        score, left = (forecast[:, 0] - self.centre) / self.spread, self.uncertainty(forecast)
        return np.array([np.arcsinh(score), np.arcsinh(left), np.log(left) / 2]).T


def loss_slope(losses: Array, expected: Array, weights: Array | float) -> Array:
    """The slope at the log of an `expected` loss, which is level on average where that is right.

    The bound comes after the weights. So it spares a rare row, which is drawn often and counts for
    little each time, and the expected loss still includes a heavy tail.
    """
    return np.asarray(np.maximum(weights * (1 - losses / expected), -STEEPEST))


POWERS = {"absolute": 1, "squared": 2}


def outcome_of(game: ProbingGame, centre: float = 0.0, spread: float = 1.0) -> OutcomeModel:
    """The outcome of `game`. A number's labels have this `centre` and `spread`."""
    if isinstance(game.loss, CostMatrix):
        return ClassOutcome(game.loss.matrix)
    return NumberOutcome(POWERS[game.loss.name], centre, spread)
