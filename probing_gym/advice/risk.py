"""What mistakes would cost with a given set of tests, by cross-validation in the training rows.

Each row is scored by a least-squares fit to the other folds, which is quick enough for thousands
of sets. For classes, those scores are then calibrated into chances.
"""

import copy
import math
from functools import lru_cache

import numpy as np

from probing_gym.advice.significance import Significance
from probing_gym.arrays import Array, Floats
from probing_gym.game import ProbingGame
from probing_gym.learning.additive.logistic import calibrate
from probing_gym.learning.additive.predictor import AdditivePredictor
from probing_gym.learning.additive.robust import FOR_MEDIAN, tempered
from probing_gym.learning.predictor import decide
from probing_gym.tasks.features import Subset
from probing_gym.tasks.losses import CostMatrix

TRUST = 1_000
"""With this many rows, the mistakes that were counted weigh as much as those expected."""
CAUTION = 0.5
"""Doing without tests must pay by this many standard errors of the mistakes that it adds."""
KEPT_CHANCES = 5_000_000


class Risk:
    """A count of mistakes is unbiased but noisy, and a search would chase its noise.

    So decisions are also judged by the chances that all the useful tests together give.
    """

    def __init__(
        self, predictor: AdditivePredictor, significance: Significance, folds: list[slice]
    ) -> None:
        self._predictor, self._game, self._folds = predictor, predictor.game, folds
        matrix, targets = predictor.matrix, predictor.evidence.targets
        self._grams = np.array([significance.gram - matrix[:, f] @ matrix[:, f].T for f in folds])
        self._crosses = np.array(
            [significance.cross - matrix[:, fold] @ targets[:, fold].T for fold in folds]
        )
        self._rows = len(predictor.labels) / predictor.evidence.clustering
        self._significance = significance
        self._known: dict[Subset, float] = {}
        self.chances = lru_cache(KEPT_CHANCES // max(predictor.evidence.is_class.size, 1))(
            self._chances
        )
        if self._game.classes:
            self._best_chances = self.chances(significance.supported(predictor.tests))
            self._fullest = self._by_row(significance.supported(predictor.tests))[1]

    def under(self, game: ProbingGame) -> "Risk":
        """The same chances of classes, at the stakes of `game`."""
        other = copy.copy(self)
        other._game, other._known = game, {}
        other._fullest = other._by_row(self._significance.supported(self._predictor.tests))[1]
        return other

    def __call__(self, tests: Subset) -> float:
        """The cost of mistakes per case."""
        if tests not in self._known:
            self._known[tests] = self._cautious(*self._by_row(tests))
        return self._known[tests]

    def of_decisions(self, decisions: Array) -> float:
        """The cost of mistakes per case, if the rows are given these classes."""
        return self._cautious(*self._judged(decisions))

    def by_row(self, tests: Subset) -> Floats:
        return self._by_row(tests)[0]

    def fitted_chances(self, tests: Subset) -> Floats:
        """As `chances`, but from one fit to all the rows."""
        known, gram = self._predictor.columns(tests), self._significance.gram
        weights = np.linalg.solve(gram[known][:, known], self._significance.cross[known])
        scores = weights.T @ self._predictor.matrix[known]
        return calibrate(scores, self._predictor.evidence.is_class).T

    def _cautious(self, costs: Floats, counted: Floats) -> float:
        standard_error = 0.0
        if self._game.classes:
            standard_error = float((counted - self._fullest).std()) / math.sqrt(self._rows)
        return float(costs.mean()) + CAUTION * standard_error

    def _chances(self, tests: Subset) -> Floats:
        """Rows by classes."""
        return calibrate(self._scores(tests), self._predictor.evidence.is_class).T

    def _by_row(self, tests: Subset) -> tuple[Floats, Floats]:
        """Each row's cost of mistakes: as best estimated, and as it happened."""
        loss, error_cost = self._game.loss, self._game.error_cost
        if not isinstance(loss, CostMatrix):
            scores = self._medians(tests) if self._predictor.for_median else self._scores(tests)
            counted = error_cost * loss(scores, self._predictor.evidence.targets)[0]
            return counted, counted
        return self._judged(decide(loss, self.chances(tests)))

    def _judged(self, decisions: Array) -> tuple[Floats, Floats]:
        loss, error_cost = self._game.loss, self._game.error_cost
        assert isinstance(loss, CostMatrix)
        counted = error_cost * loss(decisions, self._predictor.labels)
        expected = error_cost * (self._best_chances * loss.matrix.T[decisions]).sum(axis=1)
        weight = self._rows / (self._rows + TRUST)
        return weight * counted + (1 - weight) * expected, counted

    def _medians(self, tests: Subset) -> Floats:
        """Scores that the extremes which `tests` cannot explain do not drag about."""
        matrix = self._predictor.matrix[self._predictor.columns(tests)]
        targets = tempered(matrix, self._predictor.evidence.targets[0], FOR_MEDIAN)
        centred = targets - targets.mean()
        crosses = [self._predictor.matrix[:, fold] @ centred[fold, None] for fold in self._folds]
        scores = self._scores(tests, sum(crosses) - np.array(crosses))
        return np.asarray(scores + np.median(targets - scores))

    def _scores(self, tests: Subset, crosses: Floats | None = None) -> Floats:
        matrix, known = self._predictor.matrix, self._predictor.columns(tests)
        crosses = self._crosses if crosses is None else crosses
        weights = np.linalg.solve(self._grams[:, known][:, :, known], crosses[:, known])
        folds = zip(weights, self._folds, strict=True)
        return np.hstack([fitted.T @ matrix[known, fold] for fitted, fold in folds])
