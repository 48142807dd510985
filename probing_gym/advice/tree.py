"""Growing a small tree that orders tests one at a time.

Every candidate set of tests has a cross-validated cost on every training row. A split is worth
making if its branches, each with the set that suits it, clearly cost less than one set for all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from probing_gym.advice.floors import Rehearsal
from probing_gym.advice.selection import NOTHING, Selection
from probing_gym.advice.steps import Node, Rule, gauge
from probing_gym.arrays import Array, Floats
from probing_gym.game import ProbingGame
from probing_gym.tasks.features import Subset

DEPTH = 2
MOST_TESTS = 10
TRIES = 4
LEAST_GAIN = 0.01
"""The share of the cost per case that each further branch must save."""


@dataclass(frozen=True)
class Split:
    held: Subset
    rule: Rule
    taken: Array
    choices: list[Subset]
    total: float


class Grower:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.problem, self.fit = selection, selection.problem, selection.model
        self.best = selection.best()
        self.frontier = selection.frontier(6)
        self.rows = len(selection.predictor.labels)
        self.least_rows = max(15, self.rows // 50)
        self.branch_penalty = LEAST_GAIN * selection.cost(self.best) * self.rows
        self.costs = lru_cache(maxsize=300)(self._costs)
        # A test is a candidate if it serves a set that is good at some cost of mistakes.
        ranked = sorted(selection.pool, key=selection.cost)
        sets = [self.best, *self.frontier, *ranked[:20]]
        sets = [tests & selection.predictor.tests for tests in sets]
        strongest = [
            sorted(s, key=selection.significance.p_values(s).__getitem__) for s in sets if s
        ]
        self.tests = list(dict.fromkeys(test for tests in strongest for test in tests))[:MOST_TESTS]

    def grow(self) -> Node:
        if self.selection.floored:
            return self._meeting_floors()
        return self._step(np.arange(self.rows), self.problem.required, self.best, [])

    def _meeting_floors(self) -> Node:
        """The cheapest of a few trees that are grown at raised stakes, and of the panel."""
        selection, panel = self.selection, Node(self.best, self.fit(self.best))

        def make(game: ProbingGame) -> tuple[Node, Rehearsal]:
            root = Grower(selection.under(game)).grow()
            return root, selection.rehearse(root)

        floors, plain = self.problem.floors, selection.rehearse(panel)
        root = floors.cheapest(make, TRIES, guide=plain)[0]
        grown = selection.rehearse(root)
        unchanged = not floors.threshold(grown).surcharges.any()
        return (
            root if root.rule and (unchanged or floors.rank(grown) < floors.rank(plain)) else panel
        )

    def _step(self, rows: Array, held: Subset, choice: Subset, above: list[Rule]) -> Node:
        """The step for `rows`, which hold `held` and would otherwise end with `choice`."""
        read = {rule.test for rule in above}
        splits = self._splits(rows, held, choice, read) if len(above) < DEPTH else iter(())
        split = min(splits, key=lambda each: each.total, default=None)
        if split is None or not self._is_clear(split, rows, choice):
            return Node(choice, self.fit(choice))
        branches = tuple(
            self._step(rows[split.taken == number], split.held, option, [*above, split.rule])
            for number, option in enumerate(split.choices)
        )
        if split.rule.test is None:
            return Node(split.held, self.fit(split.held), split.rule, branches)
        # Chosen on all of these rows, so that it learns nothing from which of them are blank.
        known = frozenset([split.rule.test]) - self.problem.context
        blind = [tests - known for tests in self._options(split.held, choice)]
        fallback = min(blind, key=lambda tests: self.costs(tests)[rows].sum()) | split.held
        otherwise = Node(fallback, self.fit(fallback))
        return Node(split.held, None, split.rule, branches, otherwise)

    def _costs(self, tests: Subset) -> Array:
        return (self.selection.risk.by_row(tests) + self.selection.price(tests)).astype(np.float32)

    def _options(self, held: Subset, choice: Subset) -> list[Subset]:
        """The affordable sets with which a case that holds `held` might end."""
        extras = [NOTHING, choice, *self.frontier, *(frozenset([test]) for test in self.tests)]
        extras += [choice - {test} for test in self.tests[:6]]
        extras += [bundle for bundle in self.selection.bundles if len(bundle) > 1][:4]
        supported = self.selection.significance.supported
        options = dict.fromkeys(supported(held | extra) | held for extra in extras)
        return [tests for tests in options if self.problem.affordable(tests)]

    def _splits(
        self, rows: Array, held: Subset, choice: Subset, read: set[int | None]
    ) -> Iterator[Split]:
        if len(rows) < 2 * self.least_rows:
            return
        context = self.problem.context
        for test in (test for test in [*self.tests, *sorted(context)] if test not in read):
            results = self.selection.predictor.filled[rows, test]
            yield from self._split(rows, (held | {test}) - context, choice, test, results)
        if self.problem.game.classes:
            for tests in dict.fromkeys(held | tests for tests in [*self.frontier[:-1], self.best]):
                if len(tests | context) > 1:
                    results = gauge(self.selection.risk.chances(tests))[rows]
                    yield from self._split(rows, tests, choice, None, results)

    def _split(
        self, rows: Array, held: Subset, choice: Subset, test: int | None, results: Floats
    ) -> Iterator[Split]:
        """The best rule on these `results`, if there is any."""
        options = self._options(held, choice)
        if len(options) < 2:
            return
        categories = 0 if test is None else len(self.problem.columns[test].categories)
        cuts = np.zeros(0) if categories else _round_cuts(results, is_chance=test is None)
        bins = results.astype(int) if categories else np.searchsorted(cuts, results)
        size = categories or len(cuts) + 1
        sums: Array = np.array(
            [np.bincount(bins, self.costs(option)[rows], size) for option in options]
        ).T
        counts = np.bincount(bins, minlength=size)
        total, best = math.inf, None
        for routes in _groupings(sums, counts) if categories else self._intervals(sums, counts):
            sizes = np.bincount(routes, counts)
            parts = [sums[routes == number].sum(axis=0) for number in range(len(sizes))]
            cost = sum(part.min() for part in parts) + self.branch_penalty * (len(parts) - 1)
            if len(sizes) > 1 and sizes.min() >= self.least_rows and cost < total:
                total, best = cost, (routes, [options[part.argmin()] for part in parts])
        if best is not None:
            routes, choices = best
            rule = Rule(test, routes=tuple(routes.tolist()))
            if not categories:
                rule = Rule(test, cuts=tuple(cuts[np.diff(routes) > 0].tolist()))
            # A rule on one test is easier to follow than one on an estimate, so it wins ties.
            yield Split(
                held, rule, routes[bins], choices, total + (test is None) * self.branch_penalty / 4
            )

    def _intervals(self, sums: Floats, counts: Array) -> Iterator[Array]:
        """The best way to cut the bins in two, and the best way to cut them in three."""
        edges, sizes = np.vstack([0 * sums[:1], sums.cumsum(axis=0)]), np.append(0, counts.cumsum())
        spans = (edges - edges[:, None]).min(axis=2)
        spans[sizes - sizes[:, None] < self.least_rows] = np.inf
        bins = np.arange(len(sums))
        yield (bins >= (spans[0] + spans[:, -1]).argmin()).astype(int)
        triples = spans[0][:, None] + spans + spans[:, -1]
        first, second = np.unravel_index(triples.argmin(), triples.shape)
        yield (bins >= first).astype(int) + (bins >= second)

    def _is_clear(self, split: Split, rows: Array, choice: Subset) -> bool:
        """Whether the saving is beyond the penalty, and beyond two standard errors."""
        before = self.costs(choice)[rows].astype(np.float64)
        after = np.array([self.costs(option)[rows] for option in split.choices])
        savings = before - after[split.taken, np.arange(len(rows))]
        error = savings.std() * math.sqrt(len(rows) * self.selection.predictor.evidence.clustering)
        varies = len(set(split.choices)) > 1
        return bool(varies and split.total < before.sum() and savings.sum() > 2 * error)


def _round_cuts(results: Floats, is_chance: bool) -> Floats:
    """Quantiles, rounded to numbers that a person would write."""
    count = int(np.clip(len(results) // 25, 4, 40))
    cuts = np.quantile(results, np.arange(1, count) / count, method="lower")
    spread = float(np.ptp(cuts)) or float(np.ptp(results)) or 1.0
    digits = 2 if is_chance else 2 - math.floor(math.log10(spread * 3))
    cuts = np.unique(cuts.round(digits) + 0.0)
    return np.asarray(cuts[(cuts > 0) & (cuts < 1)] if is_chance else cuts)


def _groupings(sums: Floats, counts: Array) -> Iterator[Array]:
    """Ways to send each category to the better of two or three options that some prefer."""
    favourites = np.unique(sums[np.argsort(-counts, kind="stable")[:8]].argmin(axis=1))
    for size in (2, 3):
        for options in combinations(favourites, size):
            routes = sums[:, options].argmin(axis=1)
            routes[counts == 0] = routes[counts.argmax()]
            _, first, routes = np.unique(routes, return_index=True, return_inverse=True)
            yield first.argsort().argsort()[routes]
