"""Which tests clearly add something, by least squares on the predictor's design matrix."""

from functools import cache

import numpy as np

from probing_gym.learning.additive.predictor import AdditivePredictor
from probing_gym.learning.additive.robust import FOR_RANKING, tempered
from probing_gym.learning.additive.terms import FALSE_ALARMS, LeastSquares
from probing_gym.tasks.features import Subset


class Significance:
    """Fits any set of tests in microseconds, and puts each of its tests to an F test."""

    def __init__(self, predictor: AdditivePredictor) -> None:
        self.tests, self.columns = predictor.tests, predictor.columns
        self.evidence, self._needs = predictor.evidence, predictor.needs
        self._on_sale = predictor.game.n_features - len(predictor.context)
        matrix = predictor.matrix
        ridge = (1.0 if predictor.game.classes else 0.01) * np.eye(len(matrix))
        self.gram, self.cross = matrix @ matrix.T + ridge, matrix @ self.evidence.targets.T
        self.unexplained, self.p_values = cache(self._unexplained), cache(self._p_values)
        self._telling = self._telling_alone(predictor)
        self._many_weak = False
        self._many_weak = self._dropped_tests_matter()

    def _unexplained(self, tests: Subset) -> float:
        """The sum of squares that a least-squares fit on `tests` leaves."""
        known = self.columns(tests)
        weights = np.linalg.solve(self.gram[known][:, known], self.cross[known])
        return self.evidence.total - float((weights * self.cross[known]).sum())

    def losses(self, tests: Subset) -> dict[int, tuple[float, int]]:
        """For each test, what dropping it would leave unexplained, and how many columns it has."""
        known = self.columns(tests)
        inverse = np.linalg.inv(self.gram[known][:, known])
        weights = inverse @ self.cross[known]
        losses = {}
        for test in sorted(tests):
            its = np.flatnonzero(self._needs[test, known])
            if len(its) == 1:
                scaled = weights[its] / inverse[its[0], its[0]]
            else:
                scaled = np.linalg.solve(inverse[its][:, its], weights[its])
            losses[test] = float(np.vdot(weights[its], scaled)), len(its)
        return losses

    def _p_values(self, tests: Subset) -> dict[int, float]:
        losses = self.losses(tests)
        gains, widths = np.array(list(losses.values())).T
        left, width = self.unexplained(tests), len(self.columns(tests))
        return dict(zip(losses, self.evidence.p_value(gains, widths, left, width), strict=True))

    def supported(self, tests: Subset) -> Subset:
        """`tests`, less those whose contribution could well be chance.

        Among many cheap tests of no use, one always looks useful. So a test must be telling on
        its own, or else beside the others: the bar is highest for a first purchase, and falls as
        more tests prove useful.
        """
        tests &= self.tests
        while doubtful := tests - self._telling:
            p_values = self.p_values(tests)
            level = min(0.05, FALSE_ALARMS * len(tests) ** 3 / self._on_sale)
            weakest = max(doubtful, key=p_values.__getitem__)
            if p_values[weakest] <= (0.16 if self._many_weak else level):
                break
            tests -= {weakest}
        return tests

    def _telling_alone(self, predictor: AdditivePredictor) -> Subset:
        """By Benjamini and Hochberg's rule at 1%, made stricter while only a few tests pass."""
        alone = {test: self.p_values(frozenset([test]))[test] for test in self.tests}
        if predictor.for_median:  # Extremes that only another test explains would hide the rest.
            free = predictor.matrix[self.columns(frozenset())]
            fit = LeastSquares(
                self.evidence.about(tempered(free, predictor.labels, FOR_RANKING)), [free]
            )
            for test in self.tests:
                own = predictor.matrix[self.columns(frozenset([test]))]
                alone[test] = min(alone[test], fit.p_value(own, robust=False))
        ranked = sorted(alone, key=alone.__getitem__)
        passing = [
            rank
            for rank, test in enumerate(ranked, 1)
            if alone[test] <= min(0.01, FALSE_ALARMS * rank) * rank / self._on_sale
        ]
        return frozenset(ranked[: max(passing, default=0)])

    def _dropped_tests_matter(self) -> bool:
        """Whether the tests that are each too weak to pass are, together, clearly of use."""
        strong = self.supported(self.tests)
        added = len(self.gram) - len(self.columns(strong))
        left = self.unexplained(self.tests)
        gain = np.array(self.unexplained(strong) - left)
        width = len(self.gram)
        p_value = self.evidence.p_value(gain, np.array(max(added, 1)), left, width)
        return bool(p_value < FALSE_ALARMS)
