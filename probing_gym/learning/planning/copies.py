"""A user's predictor as an ensemble: a copy of it for each fold."""

import copy

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Floats, Mask, Values
from probing_gym.learning.networks.masks import MaskSource, RandomMasks
from probing_gym.learning.networks.outcomes import LOG_LOSS_RANGE, loss_slope
from probing_gym.learning.networks.perceptron import AdamW, Perceptrons
from probing_gym.learning.networks.training_set import FOLDS, States, TrainingSet
from probing_gym.learning.predictor import Predictor

STATES = 12_000
"""A small table is repeated, under other masks, until it has about this many rows."""
MOST_REPEATS = 8
TRIAL_ROWS = 200
LEAST_CHANCE = 1e-4


class CopyEnsemble:
    """Copies of a predictor, each fitted without one fold. A new row gets their mean.

    A predictor of numbers does not say how sure it is, so a small network learns that from its
    errors out of fold.
    """

    def __init__(self, predictor: Predictor, cases: TrainingSet, rng: Generator) -> None:
        self.outcome, self._cases, self._rng = cases.outcome, cases, rng
        self._predictor, self._copies = predictor, list[Predictor]()
        self._losses = Perceptrons.random((len(cases.inputs), 32, 1), 1, rng)
        self._try_out()

    @property
    def ensemble(self) -> "CopyEnsemble":
        """It is its own learner."""
        return self

    def learn(self, masks: MaskSource, steps: int) -> None:
        """Fit new copies, on masks from `masks`. A predictor takes as many steps as it likes."""
        cases = self._cases
        repeats = int(np.clip(STATES // len(cases), 1, MOST_REPEATS))
        rows = self._rng.permutation(np.arange(len(cases)).repeat(repeats))
        states, labels = cases.states(rows, masks(rows, self._rng)), cases.labels[rows]
        self._copies = [copy.deepcopy(self._predictor) for _ in range(FOLDS)]
        for fold, predictor in enumerate(self._copies):
            own = states.folds != fold
            predictor.fit(states.values[own], states.mask[own], labels[own])
        if not cases.game.classes:
            self._learn_losses(masks)

    def forecast(self, states: States) -> Array:
        """A forecast for each state. That of a training row comes from out of its fold."""
        predicted = self._predict(states)
        if predicted.ndim == 2:
            return np.asarray((predicted + LEAST_CHANCE) / (1 + LEAST_CHANCE * predicted.shape[1]))
        forecast = self.outcome.forecast(self._losses.outputs(states.inputs)[0].repeat(2, axis=1))
        forecast[:, 0] = predicted
        return forecast

    def forecast_purchases(self, cases: TrainingSet, rows: Array, mask: Mask, tried: Mask) -> Array:
        """A forecast for each purchase in `tried`, row by row."""
        places, features = tried.nonzero()
        after = np.zeros((len(places), self.outcome.width))
        for feature in np.unique(features).tolist():
            own = places[features == feature]
            larger = mask[own] | cases.game.features.mask([feature])
            after[features == feature] = self.forecast(cases.states(rows[own], larger))
        return after

    def _predict(self, states: States) -> Floats:
        if states.folds is None:
            each = [predictor.predict(states.values, states.mask) for predictor in self._copies]
            return np.asarray(np.mean(each, axis=0))
        classes = len(self._cases.game.classes)
        predicted = np.zeros((len(states.mask), classes) if classes else len(states.mask))
        for fold in np.unique(states.folds):
            own = states.folds == fold
            predicted[own] = self._copies[fold].predict(states.values[own], states.mask[own])
        return predicted

    def _learn_losses(self, masks: MaskSource) -> None:
        cases = self._cases
        rows, weights = cases.draw(min(STATES, MOST_REPEATS * len(cases)), self._rng)
        states, labels = cases.states(rows, masks(rows, self._rng)), cases.labels[rows]
        scores = self.outcome.score(self.forecast(states), labels)[:, None]

        def slope(outputs: Values, batch: slice) -> Array:
            expected = np.exp(outputs.clip(*LOG_LOSS_RANGE))
            return loss_slope(scores[batch], expected, weights[batch, None])

        trainer, batch_size = AdamW(self._losses, 0, self._rng), min(len(labels), 128)
        for _ in range(1 + 400 * batch_size // len(labels)):
            trainer.train(states.inputs, slope, batch_size, 5e-3)

    def _try_out(self) -> None:
        """Fit a copy on a few rows and predict them, so that a faulty predictor fails at once."""
        cases = self._cases
        rows = np.resize(self._rng.permutation(len(cases)), TRIAL_ROWS)
        if cases.game.classes:  # Some estimators need several rows of each class.
            rows = np.concatenate([rows, np.unique(cases.labels, return_index=True)[1].repeat(10)])
        mask = RandomMasks(cases.game.n_features)(rows, self._rng)
        mask[0], mask[1] = False, True
        states, trial = cases.states(rows, mask), copy.deepcopy(self._predictor)
        trial.fit(states.values, states.mask, cases.labels[rows])
        trial.predict(states.values, states.mask)
