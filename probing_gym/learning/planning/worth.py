"""Learning what each purchase is worth, given what has been seen."""

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Mask, Values
from probing_gym.learning.networks.ensemble import Ensemble
from probing_gym.learning.networks.masks import MaskSource
from probing_gym.learning.networks.outcomes import OutcomeModel
from probing_gym.learning.networks.perceptron import AdamW, Perceptrons
from probing_gym.learning.networks.training_set import FOLDS, States, TrainingSet

HIDDEN = (64, 64)
BATCH = 192
RATE = 5e-3
STATES, STATES_A_ROW = 12_000, 24
PASSES = 2
TRIED, FAVOURITES = 16, 6
"""Each state tries this many purchases: its favourites so far, and others at random."""
LARGEST_GAIN = 20.0


def with_forecast(outcome: OutcomeModel, states: States, forecast: Array) -> Values:
    """The inputs of a network that chooses purchases: the state, and the forecast in it."""
    parts = [states.inputs, outcome.summary(forecast)]
    return np.concatenate(parts, axis=1, dtype=states.inputs.dtype)


class WorthLearner:
    """Trains networks that give the share of the uncertainty that each purchase would remove.

    A purchase is tried out of fold. Its gain is the mean of two estimates: the drop in the score,
    which is unbiased, and the shift in the forecast, which is far less noisy.
    """

    def __init__(self, cases: TrainingSet, rng: Generator, start: Perceptrons | None = None):
        self._cases, self._rng = cases, rng
        sizes = (len(cases.inputs) + cases.outcome.width + 1, *HIDDEN, cases.game.n_features)
        self.networks = start or Perceptrons.random(sizes, FOLDS, rng)
        self._trainers = [AdamW(self.networks, member, rng) for member in range(FOLDS)]

    def keeping(self, cases: TrainingSet, inputs: Mask) -> "WorthLearner":
        """A learner that goes on from here with `cases`, which has only some of the `inputs`."""
        with_summary = np.pad(inputs, (0, cases.outcome.width + 1), constant_values=True)
        return WorthLearner(cases, self._rng, self.networks.keeping(with_summary))

    def learn(self, ensemble: Ensemble, masks: MaskSource) -> None:
        """Go on training, on states whose masks come from `masks`."""
        cases, outcome = self._cases, self._cases.outcome
        rows, counts = cases.draw(min(STATES, STATES_A_ROW * len(cases)), self._rng)
        states = cases.states(rows, masks(rows, self._rng))
        before = ensemble.forecast(states)
        inputs = with_forecast(outcome, states, before)
        tried = self._choose_trials(inputs, states)
        after = ensemble.forecast_purchases(cases, rows, states.mask, tried)

        state = tried.nonzero()[0]
        labels, uncertainty = cases.labels[rows], outcome.uncertainty(before)
        drop = outcome.score(before, labels)[state] - outcome.score(after, labels[state])
        gain = (drop + outcome.shift(before[state], after)) / 2
        targets = np.zeros(tried.shape, np.float32)
        largest = LARGEST_GAIN / counts[state]  # A rare row's great gain is no fluke.
        targets[tried] = (gain / uncertainty[state]).clip(-largest, largest)
        emphasis = counts * np.sqrt(uncertainty)
        weights = (tried * (emphasis / emphasis.mean())[:, None]).astype(np.float32)

        self._mean_worth = (weights * targets).sum(axis=0) / (weights.sum(axis=0) + 1)

        for member, trainer in enumerate(self._trainers):
            own = np.flatnonzero(cases.folds[rows] != member)
            for rate in np.linspace(RATE, RATE / 3, PASSES).tolist():
                self._rng.shuffle(own)
                trainer.regress(inputs[own], targets[own], weights[own], BATCH, rate)

    def most_promising(self, count: int) -> Mask:
        """The features whose trials in the last `learn` gained most for their price."""
        best = self._for_price(self._mean_worth).argsort()[-count:]
        return np.asarray(self._cases.game.features.mask(best) & (self._mean_worth > 0))

    def _for_price(self, worth: Array) -> Array:
        prices = self._cases.game.prices
        return np.asarray(worth / (prices + prices.mean() / 10 + 1e-9))

    def _choose_trials(self, inputs: Values, states: States) -> Mask:
        open_features: Mask = ~states.mask & (self._cases.inputs.widths > 0)
        if open_features.shape[1] <= TRIED:
            return open_features
        worth = self._for_price(self.networks.outputs(inputs, states.folds)[0])
        favourite = _largest(np.where(open_features, worth, -np.inf), FAVOURITES)
        priority = self._rng.random(worth.shape) + favourite
        return np.asarray(open_features & _largest(priority * open_features, TRIED))


def _largest(scores: Array, count: int) -> Mask:
    """Which are the `count` largest in each row."""
    largest: Mask = scores >= np.partition(scores, -count, axis=1)[:, [-count]]
    return largest
