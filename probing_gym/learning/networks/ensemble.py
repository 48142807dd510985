"""The masked network ensemble: perceptrons that predict from any subset of the features."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Mask, Values
from probing_gym.learning.networks.inputs import FEW_ROWS
from probing_gym.learning.networks.masks import MaskSource
from probing_gym.learning.networks.outcomes import ClassOutcome, OutcomeModel
from probing_gym.learning.networks.perceptron import AdamW, Perceptrons
from probing_gym.learning.networks.training_set import FOLDS, States, TrainingSet

HIDDEN = (128, 128)
BATCH = 192
RATE = 4e-3
DROPOUT, HEAVY_DROPOUT = 0.1, 0.4
"""Only classes get dropout. On a table of few rows it is heavy, and the rate is halved."""
BLOCK = 12
"""Masks are drawn for this many steps at a time."""
FULL_WEIGHTS = 40_000
"""A network with more weights than this takes fewer steps, since each is slower."""
CHECK_STATES = 3_000
PATIENCE = {True: 2, False: 40}
"""How many checks in a row may fail, with and without classes.
Numbers gain late, as the rate falls."""
PATIENT_ROWS = 4_000
"""A longer table is overfitted later, so the patience is granted once for each this many rows."""
TEMPERATURES = (0.8, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0)


class Ensemble(Protocol):
    """Predictors, of which member k has never seen the training rows of fold k."""

    outcome: OutcomeModel

    def forecast(self, states: States) -> Array:
        """A forecast for each state. That of a training row comes from out of its fold."""

    def forecast_purchases(self, cases: TrainingSet, rows: Array, mask: Mask, tried: Mask) -> Array:
        """For each purchase in `tried`, row by row, the forecast once it is added to `mask`."""


@dataclass(eq=False)
class NetworkEnsemble:
    """A network for each fold. A new row gets their mean forecast."""

    outcome: OutcomeModel
    networks: Perceptrons
    temperature: float = 1.0

    def forecast(self, states: States) -> Array:
        forecasts = self._read(self.networks.outputs(states.inputs, states.folds))
        return np.asarray(forecasts.sum(axis=0) / len(forecasts))

    def forecast_purchases(self, cases: TrainingSet, rows: Array, mask: Mask, tried: Mask) -> Array:
        after = np.zeros((np.count_nonzero(tried), self.outcome.width))
        order = tried.cumsum().reshape(tried.shape) - 1
        for member in range(FOLDS):
            own = np.flatnonzero(cases.folds[rows] == member)
            sums = self.networks.begin(cases.shown(rows[own], mask[own]), member)
            matrix = self.networks.layers[0][0][member]
            for feature in np.flatnonzero(tried[own].any(axis=0)):
                places, block = np.flatnonzero(tried[own, feature]), cases.inputs.blocks[feature]
                added = cases.encoded[rows[own[places]], block] @ matrix[block]
                outputs = self.networks.finish(sums[places] + added, member)
                after[order[own[places], feature]] = self._read(outputs)
        return after

    def _read(self, outputs: Values) -> Array:
        return self.outcome.forecast(outputs / np.float32(self.temperature))


class NetworkLearner:
    """Trains a `NetworkEnsemble`. Each call of `learn` goes on from the last."""

    def __init__(self, cases: TrainingSet, rng: Generator, start: Perceptrons | None = None):
        self._cases, self._rng = cases, rng
        sizes = (len(cases.inputs), *HIDDEN, cases.outcome.width)
        networks = start or Perceptrons.random(sizes, FOLDS, rng)
        self.ensemble = NetworkEnsemble(cases.outcome, networks)
        self._has_classes = isinstance(cases.outcome, ClassOutcome)
        dropout, self._rate = DROPOUT if self._has_classes else 0.0, RATE
        if self._has_classes and len(cases) <= FEW_ROWS:
            dropout, self._rate = HEAVY_DROPOUT, RATE / 2
        self._trainers = [AdamW(self.ensemble.networks, k, rng, dropout) for k in range(FOLDS)]

    def keeping(self, cases: TrainingSet, inputs: Mask) -> "NetworkLearner":
        """A learner that goes on from here with `cases`, which has only some of the `inputs`."""
        return NetworkLearner(cases, self._rng, self.ensemble.networks.keeping(inputs))

    def learn(self, masks: MaskSource, steps: int) -> None:
        """Train for up to `steps` steps, and keep the weights that did best out of fold."""
        cases, networks = self._cases, self.ensemble.networks
        rows, counts = cases.draw(CHECK_STATES, self._rng)
        inputs, folds = cases.shown(rows, masks(rows, self._rng)), cases.folds[rows]

        def check() -> tuple[float, float]:
            """The out-of-fold score at the best temperature, and that temperature."""
            outputs = networks.outputs(inputs, folds)[0]
            return min(
                (float(counts @ self._scores(outputs / np.float32(temperature), rows)), temperature)
                for temperature in (TEMPERATURES if self._has_classes else (1.0,))
            )

        steps = int(steps * min(1, FULL_WEIGHTS / networks.weights.shape[1]) ** 0.75)
        blocks = int(np.clip(len(cases) // 400, 1, 8))  # A small table is soon overfitted.
        best, weights, failures = check(), networks.weights.copy(), 0
        for done in range(0, steps, blocks * BLOCK):
            for _ in range(blocks):
                self._train_block(masks, self._rate * min(1, 2 * (1 - done / steps)))
            failures += 1
            if (latest := check()) < best:
                best, weights, failures = latest, networks.weights.copy(), 0
            if failures == PATIENCE[self._has_classes] * max(1, len(cases) // PATIENT_ROWS):
                break
        for trainer, own in zip(self._trainers, weights, strict=True):
            trainer.rewind(own)
        self.ensemble.temperature = best[1]

    def _scores(self, outputs: Values, rows: Array) -> Array:
        outcome = self._cases.outcome
        return outcome.score(outcome.forecast(outputs), self._cases.labels[rows])

    def _train_block(self, masks: MaskSource, rate: float) -> None:
        cases = self._cases
        rows, weights = cases.draw(BLOCK * BATCH * FOLDS // (FOLDS - 1), self._rng)
        inputs = cases.shown(rows, masks(rows, self._rng))
        for member, trainer in enumerate(self._trainers):
            own = np.flatnonzero(cases.folds[rows] != member)
            self._train_member(trainer, inputs[own], cases.labels[rows[own]], weights[own], rate)

    def _train_member(
        self, trainer: AdamW, inputs: Values, labels: Array, weights: Values, rate: float
    ) -> None:
        slope = self._cases.outcome.slope
        trainer.train(
            inputs, lambda outputs, at: slope(outputs, labels[at], weights[at]), BATCH, rate
        )
