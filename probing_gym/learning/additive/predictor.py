"""The training rows as one design matrix, from which any subset of the features is fitted."""

from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.additive.bases import make_bases
from probing_gym.learning.additive.logistic import logistic_regression
from probing_gym.learning.additive.model import AdditiveModel, Basis, expand
from probing_gym.learning.additive.robust import FOR_MEAN, FOR_MEDIAN, FOR_RANKING, ridge, tempered
from probing_gym.learning.additive.tails import best_line, possible_lines
from probing_gym.learning.additive.terms import Evidence, TermSearch, shortlist
from probing_gym.learning.predictor import rows_by_mask
from probing_gym.tasks.encoding import decode, fill_blanks
from probing_gym.tasks.features import Subset, subset_of
from probing_gym.tasks.losses import CostMatrix, Squared

NEVER = -30.0
"""The log odds of a class that no training row has."""


class AdditivePredictor:
    """Ridge or logistic regression on the curves and products for which the rows give evidence.

    It learns from complete rows: a value that was not bought is filled as a blank is.
    """

    def __init__(self, game: ProbingGame, seed: int = 0) -> None:
        self.game, self._seed = game, seed
        self.context = subset_of(game.features.context)
        self.for_median = not game.classes and not isinstance(game.loss, Squared)
        self._wild = FOR_RANKING if self.for_median else FOR_MEAN

    def fit(self, values: Floats, mask: Mask, labels: Array) -> Self:
        held = mask | self.game.features.context
        results = np.where(held, decode(self.game.features, values), np.nan)
        results = np.where(held, results, self._fill(results))
        return self.fit_results(results, labels, np.arange(len(labels)))

    def predict(self, values: Floats, mask: Mask) -> Floats:
        results, classes = decode(self.game.features, values), len(self.game.classes)
        predicted = np.zeros((len(values), classes) if classes else len(values))
        held = mask | self.game.features.context
        for subset, rows in rows_by_mask(held):
            predicted[rows] = self.model(subset_of(subset))(results[rows], held[rows])
        return predicted

    def fit_results(self, results: Floats, labels: Array, cases: Array) -> Self:
        """`fit`, on rows as `decode` gives them. Rows with one number in `cases` may be alike."""
        self.labels, self.filled = labels, self._fill(results)
        blanks_count = [feature.blank is not None for feature in self.game.features]
        results = np.where(blanks_count, results, self.filled)
        is_class = (labels == np.arange(len(self.game.classes))[:, None]) * 1.0
        self.evidence = Evidence(self._targets(is_class), is_class, cases)
        bases = self._bases(results)
        if not self.game.classes:
            columns = [basis(results[:, basis.feature]) for own in bases for basis in own]
            self._temper(np.vstack([results.T[:0], *columns]))
        self._make_matrix(bases, results)
        # Labels that seemed wild may be the work of a term that was just found.
        if not self.game.classes and self._temper(self.matrix) > 0.1:
            self._make_matrix(bases, results)
            self._temper(self.matrix)
        self.columns, self.model = cache(self._columns), cache(self._model)
        return self

    def _fill(self, results: Floats) -> Floats:
        return np.column_stack([fill_blanks(column, self._seed) for column in results.T])

    def _targets(self, is_class: Floats) -> Floats:
        """A centred row for a number or for two classes, or else one for each class."""
        targets, loss = self.labels[None], self.game.loss
        if isinstance(loss, CostMatrix) and len(is_class) > 2:
            stakes = np.sqrt(loss.matrix.mean(axis=1) / loss.matrix.mean() + 0.1)
            targets = is_class * stakes[:, None]
        return np.asarray(targets - targets.mean(axis=1, keepdims=True))

    def _bases(self, results: Floats) -> list[Sequence[Basis]]:
        """Those of each feature that the search has room for."""
        features, targets = self.game.features, self.evidence.targets
        if not self.game.classes:  # Taking away a wild mean would round the other labels off.
            targets = self.labels[None] - np.median(self.labels)
        lines = {
            index: possible_lines(index, values, None if self.game.classes else self.labels)
            for index, values in enumerate(results.T)
            if not features[index].categories and len(np.unique(values[~np.isnan(values)])) > 1
        }

        def make(index: int, *views: Floats) -> list[Basis]:
            own, values = lines.get(index), results[:, index]
            line = best_line(own, values, views, self._wild) if own else None
            return make_bases(index, values, len(features[index].categories), line)

        every = [bases for index in range(len(features)) if (bases := make(index, targets))]
        kept = shortlist(every, results, self.evidence, self.context)
        self.passed_over = len(every) - len(kept)
        self.tests = frozenset(bases[0].feature for bases in kept) - self.context
        """The features for sale that it can make use of."""
        unsure = [n for n, bases in enumerate(kept) if len(lines.get(bases[0].feature, [])) > 1]
        if unsure and len(kept) > 1:  # A stronger feature may have hidden what the extremes do.
            mains = [bases[0](results[:, bases[0].feature]) for bases in kept]
            matrix, starts = np.vstack(mains), np.cumsum([0, *map(len, mains)])
            steady = self.evidence
            if not self.game.classes:
                steady = steady.about(tempered(matrix, self.labels, self._wild))
            weights = ridge(matrix, steady.targets)
            residuals = targets - weights.T @ matrix
            for n in unsure:
                beside = residuals + weights[starts[n], :, None] * mains[n][0]
                kept[n] = make(kept[n][0].feature, targets, beside)
        return kept

    def _temper(self, matrix: Floats) -> float:
        """Take out of the evidence any wildness that `matrix` cannot explain.

        It gives the size of the change, as a share of the evidence's sum of squares.
        """
        before, steady = self.evidence, tempered(matrix, self.labels, self._wild)
        self.evidence = before.about(steady)
        self._blind = np.median(self.labels) if self.for_median else steady.mean()
        return float(((self.evidence.targets - before.targets) ** 2).sum()) / (before.total or 1.0)

    def _make_matrix(self, bases: list[Sequence[Basis]], results: Floats) -> None:
        search = TermSearch(bases, results, self.evidence)
        self.terms = search.terms
        parts = [expand(term, search.columns) for term in self.terms]
        self.matrix = np.vstack([np.zeros((0, len(results))), *parts])
        """The terms' centred columns, by rows."""
        self._mean = self.matrix.mean(axis=1)
        self.matrix -= self._mean[:, None]
        self._term_of = np.arange(len(parts)).repeat([len(part) for part in parts])
        self.needs = np.zeros((self.game.n_features, len(self.matrix)), dtype=bool)
        """Which features each column is computed from."""
        for column, term in enumerate(self._term_of):
            self.needs[[basis.feature for basis in self.terms[term]], column] = True

    def _columns(self, tests: Subset) -> Array:
        """The columns that `tests` and the context make known."""
        return np.flatnonzero(~self.needs[sorted(self.tests - tests)].any(axis=0))

    def _model(self, tests: Subset) -> AdditiveModel:
        """The model of `tests` and the context."""
        known = self.columns(tests)
        matrix = self.matrix[known]
        terms = [self.terms[term] for term in np.unique(self._term_of[known])]
        fitted = self._logistic(matrix) if self.game.classes else self._ridge(matrix)
        return AdditiveModel(terms, self._mean[known], matrix @ matrix.T / matrix.shape[1], *fitted)

    def _ridge(self, matrix: Floats) -> tuple[Floats, Floats, Floats]:
        """Weights, bias and blind answer. A first fit's weights set the second fit's penalty."""
        labels = tempered(matrix, self.labels, FOR_MEDIAN if self.for_median else FOR_MEAN)
        targets = (labels - labels.mean())[None]
        weights = ridge(matrix, targets)
        if weights.any():
            spare_rows = max(matrix.shape[1] - len(matrix) - 1, 1)
            noise = float(((targets - weights.T @ matrix) ** 2).sum()) / spare_rows
            penalty = noise / float((weights**2).mean())  # Hoerl, Kennard and Baldwin's choice.
            weights = ridge(matrix, targets, penalty + 1e-6)
        centre = np.median if self.for_median else np.mean
        bias = centre(labels - weights[:, 0] @ matrix)
        return weights, np.array([bias]), np.array([self._blind])

    def _logistic(self, matrix: Floats) -> tuple[Floats, Floats, Floats]:
        """Weights, biases and blind answer."""
        shares = self.evidence.is_class.mean(axis=1)
        fitted = np.zeros((len(shares), len(matrix) + 1))
        fitted[:, -1] = NEVER
        fitted[shares > 0] = logistic_regression(matrix, self.evidence.is_class[shares > 0])
        return fitted[:, :-1].T, fitted[:, -1], shares
