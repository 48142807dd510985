"""Which curves and products the training rows give evidence for.

Products are what lets the search see tests that are useful only together. A term is looked for
alone, beside the strongest features and beside all of them, since a dear test may hide what cheap
ones could tell.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np
from scipy import special

from probing_gym.arrays import Array, Floats
from probing_gym.learning.additive.logistic import calibrate
from probing_gym.learning.additive.model import Basis, Term, expand
from probing_gym.learning.additive.tails import has_extremes, likeliest_ends

FALSE_ALARMS = 0.001
"""The chance that pure noise passes for a useful test, and the same for a curve or a product."""
MOST_FEATURES = 100
MOST_MAIN_COLUMNS = 600
MOST_PRODUCT_COLUMNS = 150
CANDIDATES = 12
STRONGEST = 4
"""Products among this many features are also sought without the rest, for a small panel's sake."""
ENDS_TRIED = 10
"""The search for a step or a bend at a line's two ends is worth about this many tests."""


class Evidence:
    """F tests of how much better some columns explain the centred `targets`."""

    def __init__(self, targets: Floats, is_class: Floats, cases: Array) -> None:
        self.targets, self.is_class, self._cases = targets, is_class, cases
        spread = targets @ targets.T
        self.total = float(np.trace(spread))
        # Box's correction: how many independent targets several correlated ones are worth.
        self.dimensions = 1 / float(((spread / self.total) ** 2).sum()) if self.total else 1.0
        sums = sum(float((np.bincount(cases, target) ** 2).sum()) for target in targets)
        self.clustering = max(1.0, sums / (self.total or 1.0))
        """How many rows are worth one independent row, where the rows of a case are alike."""

    def about(self, numbers: Floats) -> "Evidence":
        """That of the same rows about other labels."""
        return Evidence((numbers - numbers.mean())[None], self.is_class, self._cases)

    def p_value(self, gain: Floats, added: Floats, left: float, width: int) -> Floats:
        """For `added` columns that explain `gain`, in a fit of `width` that leaves `left`."""
        spare = max(self.targets.shape[1] - width - 1, 1)
        ratio = np.maximum(gain, 0) / added / (max(left, 1e-7 * self.total, 1e-300) / spare)
        freedom = added * self.dimensions, spare * self.dimensions / self.clustering
        return np.asarray(special.fdtrc(*freedom, ratio / self.clustering))


class LeastSquares:
    """A least-squares fit that grows by orthogonal columns."""

    def __init__(self, evidence: Evidence, parts: Sequence[Floats] = ()) -> None:
        self.evidence = evidence
        self.basis = np.zeros((0, evidence.targets.shape[1]))
        self.residuals, self.chances = evidence.targets, np.zeros_like(evidence.is_class)
        if parts:
            self.add(np.vstack(parts))

    def add(self, columns: Floats) -> None:
        new = self._new(columns)
        self.basis = np.vstack([self.basis, new])
        self.residuals = self.residuals - (self.residuals @ new.T) @ new

    def levelled(self) -> "LeastSquares":
        """This fit, and the way its chances level off at 0 and 1, which is no new finding."""
        levelled = copy.copy(self)
        if len(self.evidence.is_class) and len(self.basis):
            levelled.chances = calibrate(
                self.evidence.targets - self.residuals, self.evidence.is_class
            )
            levelled.add(levelled.chances)
        return levelled

    def gain(self, columns: Floats) -> float:
        """How much more of the sum of squares `columns` would explain."""
        return float(((self.residuals @ self._new(columns).T) ** 2).sum())

    def p_value(self, columns: Floats, robust: bool = True) -> float:
        """The larger of an F test's and a robust score test's, as skew fools each alone."""
        new = self._new(columns)
        if not len(new):
            return 1.0
        scores = self.residuals @ new.T
        gain = np.array((scores**2).sum())
        left = float((self.residuals**2).sum() - gain)
        width = len(self.basis) + len(new)
        plain = float(self.evidence.p_value(gain, np.array(len(new)), left, width))
        if not robust or plain > 0.01:
            return plain
        strongest = int((scores**2).sum(axis=1).argmax())
        weighted = new * self.residuals[strongest]
        inverse = np.linalg.pinv(weighted @ weighted.T, hermitian=True)
        statistic = scores[strongest] @ inverse @ scores[strongest] / self.evidence.clustering
        by_score = float(special.chdtrc(len(new), statistic))
        by_fit = _left_out_p_value(new, self.residuals[strongest], self.evidence.clustering)
        return max(plain, min(by_score, by_fit) * len(scores))

    def end_p_value(self, column: Floats) -> float:
        """For a column that marks a few rows. With classes, their counts there can be tested."""
        rows, is_class = column[0] > 0, self.evidence.is_class
        if not len(is_class):
            return self.p_value(column)
        expected = np.maximum(self.chances[:, rows].mean(axis=1), is_class.mean(axis=1))
        found, others = (
            own[:, rows].sum(axis=1) / self.evidence.clustering for own in (is_class, 1 - is_class)
        )
        binomial = special.betainc(
            found[found > 0], others[found > 0] + 1, expected[found > 0].clip(0, 1)
        )
        return float(binomial.min(initial=1)) * len(is_class)

    def _new(self, columns: Floats) -> Floats:
        """An orthonormal basis of what `columns` add."""
        new = columns - columns.mean(axis=1, keepdims=True)
        new -= (new @ self.basis.T) @ self.basis
        sizes, directions = np.linalg.eigh(new @ new.T)
        real = sizes > 1e-7 * new.shape[1]
        return np.asarray((directions[:, real] / np.sqrt(sizes[real])).T @ new)


def _left_out_p_value(new: Floats, residuals: Floats, clustering: float) -> float:
    """A robust test of orthonormal columns, for an effect that only a few rows can show.

    A score test takes the effect itself for noise, so ten rows can never pass it. Here a row's
    noise is what a fit to the other rows leaves of it, and never less than the usual noise.
    """
    scores, leverages = new @ residuals, np.minimum((new**2).sum(axis=0), 1 - 1e-9)
    left = (residuals - scores @ new) / (1 - leverages)
    inverse = np.linalg.pinv((new * (left**2 + np.mean(left**2))) @ new.T, hermitian=True)
    rows = len(new) / float(leverages @ leverages) / clustering
    ratio = scores @ inverse @ scores / len(new) / clustering
    return float(special.fdtrc(len(new), max(rows - 1, 1e-3), ratio))


def shortlist(
    bases: Sequence[Sequence[Basis]], values: Floats, evidence: Evidence, context: frozenset[int]
) -> list[Sequence[Basis]]:
    """The features that fit in the search: all, or else the most telling on their own."""
    room = min(MOST_MAIN_COLUMNS, max(len(values) // 2, 3))
    if len(bases) <= MOST_FEATURES and sum(curves[0].table.shape[1] for curves in bases) <= room:
        return list(bases)

    def rank(curves: Sequence[Basis]) -> tuple[bool, float]:
        columns = np.vstack([basis(values[:, basis.feature]) for basis in curves])
        return curves[0].feature not in context, LeastSquares(evidence).p_value(
            columns, robust=False
        )

    kept = []
    for curves in sorted(bases, key=rank)[:MOST_FEATURES]:
        if curves[0].table.shape[1] <= room:
            room -= curves[0].table.shape[1]
            kept.append(curves)
    return kept


class TermSearch:
    """`terms` has every feature's main basis, and the curves, ends and products that pass a test.

    `values` is rows by features. `columns` has those of every basis that was tried.
    """

    def __init__(
        self, bases: Sequence[Sequence[Basis]], values: Floats, evidence: Evidence
    ) -> None:
        self._values, self._evidence = values, evidence
        self._bases = [basis for curves in bases for basis in curves]
        self._main = {curves[0].feature: curves[0] for curves in bases}
        self.columns = {basis: basis(values[:, basis.feature]) for basis in self._bases}
        self.terms: list[Term] = []
        self._room = min(MOST_PRODUCT_COLUMNS, max(len(values) // 10, 4))
        """How many more columns the products may take."""
        self._full = self._beside = LeastSquares(evidence)
        self._add([(basis,) for basis in self._main.values()])
        lines = [b for b in self._main.values() if b.knots is not None and len(b.knots) > 1]
        level = FALSE_ALARMS / (ENDS_TRIED * len(lines) or 1)
        # A curve would smear what extreme values do over the bulk, so their ends come first.
        self._add_ends([line for line in lines if has_extremes(values[:, line.feature])], level)
        bends = [(curve,) for curves in bases for curve in curves[1:]]
        self._add([term for term in bends if self._p_value(term) < FALSE_ALARMS / len(bends)])
        self._add_ends(lines, level)
        self._add_products()

    def _add(self, new: list[Term]) -> None:
        if new:
            self.terms += new
            self._full.add(np.vstack([expand(term, self.columns) for term in new]))
            self._beside = self._full.levelled()

    def _p_value(self, term: Term, *other_fits: LeastSquares) -> float:
        features = {basis.feature for basis in term}
        lower = [t for t in self.terms if all(basis.feature in features for basis in t)]
        alone = LeastSquares(self._evidence, [expand(other, self.columns) for other in lower])
        added = expand(term, self.columns)
        return min(fit.p_value(added) for fit in (alone.levelled(), self._beside, *other_fits))

    def _add_ends(self, lines: list[Basis], level: float) -> None:
        for line in lines:
            own = self._values[:, line.feature]
            for _ in range(2):  # One end may need both a step and a bend.
                before = len(self.terms)
                for end in likeliest_ends(line, own, self._beside.residuals):
                    if self._beside.end_p_value(column := end(own)) < level:
                        self.columns[end] = column
                        self._add([(end,)])
                if len(self.terms) == before:
                    break

    def _add_products(self) -> None:
        targets, columns = self._evidence.targets, {b: self.columns[b] for b in self._bases}
        if len(self._main) > STRONGEST:
            strongest, fit = self._strongest()
            few = {basis: own for basis, own in columns.items() if basis.feature in strongest}
            self._admit(_screen(few, self._main, fit.residuals), fit)
        for round_number in range(3):
            before = len(self.terms)
            unexplained = [self._beside.residuals] + [targets] * (round_number == 0)
            self._admit(hit for left in unexplained for hit in _screen(columns, self._main, left))
            if len(self.terms) == before:
                break

    def _strongest(self) -> tuple[set[int], LeastSquares]:
        """The first features of a forward selection, and their fit."""
        fit, own = LeastSquares(self._evidence), defaultdict(list)
        for (basis,) in self.terms:
            own[basis.feature].append(self.columns[basis])
        for _ in range(STRONGEST):
            best = max(own, key=lambda feature: fit.gain(np.vstack(own[feature])))
            fit.add(np.vstack(own.pop(best)))
        return self._main.keys() - own.keys(), fit.levelled()

    def _admit(self, found: Iterable[tuple[float, Term, float]], *other_fits: LeastSquares) -> None:
        """Add those of the screened products that pass their test, while there is room."""
        for _, term, level in sorted(found, key=lambda hit: hit[0]):
            # A product comes with its simpler relatives, so that it can bend where it needs to.
            relatives = product(*(dict.fromkeys([self._main[b.feature], b]) for b in term))
            new = [t for t in [*((b,) for b in term), *relatives] if t not in self.terms]
            width = sum(int(np.prod([len(self.columns[basis]) for basis in t])) for t in new)
            if term in new and width <= self._room and self._p_value(term, *other_fits) < level:
                self._room -= width
                self._add(new)


def _screen(
    columns: dict[Basis, Floats], main: dict[int, Basis], residuals: Floats
) -> Iterator[tuple[float, Term, float]]:
    """The likeliest products, each with a rank and the level that it must then pass."""
    bases = sorted(columns, key=lambda basis: basis.feature)
    if len(main) < 2:
        return
    directions = np.linalg.eigh(residuals @ residuals.T)[1][:, -min(3, len(residuals)) :]
    residuals = directions.T @ residuals
    residuals = (residuals / (np.abs(residuals).max() or 1.0)).astype(np.float32)
    stacked = np.vstack([columns[basis] for basis in bases], dtype=np.float32)
    widths = np.array([len(columns[basis]) for basis in bases])
    starts = widths.cumsum() - widths
    squares = np.sum([_squared_scores(stacked, residual) for residual in residuals], axis=0)
    sums = np.add.reduceat(np.add.reduceat(squares, starts, axis=0), starts, axis=1)
    strength = _strength(sums, np.outer(widths, widths) * len(residuals))
    owners = np.array([basis.feature for basis in bases])
    first, second = np.nonzero(owners[:, None] < owners)
    straight = np.array([basis is main[basis.feature] for basis in bases])
    for plain in (True, False):
        pairs = np.flatnonzero((straight[first] & straight[second]) == plain)
        for pair in pairs[np.argsort(-strength[first[pairs], second[pairs]])[:CANDIDATES]]:
            i, j = first[pair], second[pair]
            if strength[i, j] > 2.5:
                yield -strength[i, j], (bases[i], bases[j]), FALSE_ALARMS / len(pairs)

    narrow = [basis for basis in bases if basis is main[basis.feature] and len(columns[basis]) == 1]
    if 3 <= len(narrow) <= 40:
        lines = np.vstack([columns[basis] for basis in narrow], dtype=np.float32)
        cube = np.array([_squared_scores(lines, line * residuals[-1]) for line in lines])
        triples = np.array(list(combinations(range(len(narrow)), 3)))
        strength = _strength(cube[tuple(triples.T)], np.ones(1))
        for best in np.argsort(-strength)[:3]:
            term = tuple(narrow[index] for index in triples[best])
            yield -strength[best], term, FALSE_ALARMS / len(triples)


def _squared_scores(columns: Array, residual: Array) -> Floats:
    """For each pair of columns, the squared z score of their product against `residual`."""
    weighted = columns * residual
    variances = (weighted**2) @ (columns**2).T
    return np.asarray((weighted @ columns.T) ** 2 / (variances + 1e-20), dtype=np.float64)


def _strength(chi_square: Floats, freedom: Floats) -> Floats:
    """A chi-square as a z score (Wilson and Hilferty), which unlike a p-value cannot underflow."""
    spread = 2 / (9 * freedom)
    return np.asarray((np.cbrt(chi_square / freedom) - 1 + spread) / np.sqrt(spread))
