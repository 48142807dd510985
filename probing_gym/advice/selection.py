"""The set of tests with the lowest price plus risk, as one set of training rows shows it."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, pairwise

import numpy as np

from probing_gym.advice.floors import Rehearsal
from probing_gym.advice.problem import Problem
from probing_gym.advice.rehearsal import CrossFit
from probing_gym.advice.risk import Risk
from probing_gym.advice.significance import Significance
from probing_gym.advice.steps import Node
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.additive.model import AdditiveModel
from probing_gym.learning.additive.predictor import AdditivePredictor
from probing_gym.learning.predictor import decide
from probing_gym.learning.search import SubsetSearch
from probing_gym.tasks.features import Group, Subset, subset_of
from probing_gym.tasks.losses import Loss
from probing_gym.tasks.splits import case_ranks, folds

NOTHING: Subset = frozenset()
MOST_ROWS = 40_000
"""Beyond this, a random sample of the training rows is used."""
TRY_ALL_UP_TO = 8
FLIPS_SCORED = 4
"""Of the flips that least squares favours, this many are cross-validated."""
NO_HELP = 0.16
"""A test that is bought in any event is left out of the model above this p-value, as by AIC."""


class Selection:
    """It is made from the training `rows`, and reads no others.

    `pool` has the risk of every set that was tried and that the evidence supports. Each holds
    the required tests. Its risk is that of deciding so as to meet the floors on recall.
    """

    def __init__(self, problem: Problem, rows: Array, seed: int) -> None:
        self.problem = problem
        self.price: Callable[[Subset], float] = problem.price
        rng = np.random.default_rng([seed, 1])
        if len(rows) > MOST_ROWS:
            rows = np.sort(rng.choice(rows, MOST_ROWS, replace=False))
        ranks = case_ranks(problem.cases[rows], rng, problem.labels[rows])
        rows = rows[ranks.argsort()]  # So that each fold is a slice.
        sizes = np.bincount(folds(ranks, 10 if len(rows) < 1_000 else 5))
        slices = [slice(*ends) for ends in pairwise([0, *sizes.cumsum()])]
        self.predictor = predictor = AdditivePredictor(problem.game, seed).fit_results(
            problem.results[rows], problem.labels[rows], problem.cases[rows]
        )
        self.significance = Significance(predictor)
        self.risk = Risk(predictor, self.significance, slices)
        together = [frozenset(basis.feature for basis in term) for term in predictor.terms]
        together += [frozenset(group.features) for group in problem.game.features.groups]
        self.bundles = list(dict.fromkeys(tests & predictor.tests for tests in together))
        """What may be bought or dropped in one move: a test, a product's tests, or a group."""
        self.pool: dict[Subset, float] = {}
        self._slacks: dict[Subset, float] = {}
        self._open = predictor.tests - problem.required
        self._exhaustive = len(self._open) <= TRY_ALL_UP_TO
        self._cross_fit = CrossFit(problem, rows, seed)
        self.floored = False
        """Whether the pool's risks are those under the floors."""
        self._fill_pool()
        self._without_floors = self.pool
        if problem.floors:
            self._meet_floors()

    def _fill_pool(self) -> None:
        self._try([NOTHING])
        if self._exhaustive:
            for size in range(1, len(self._open) + 1):
                self._try(map(frozenset, combinations(sorted(self._open), size)))
            return
        for by_price in (True, False):
            self._try(self._forward(by_price))
            self._try(self._backward(by_price))
        self._improve(lambda tests: self.price(tests) / 5)  # The frontier on either side.
        self._improve(lambda tests: self.price(tests) * 5)
        self._improve(self._bill, thorough=True)

    def _meet_floors(self) -> None:
        """Score the pool again under the floors, and search on if they change its best."""
        best, self.floored, self.pool = self.best(), True, {}
        self.pool = {tests: self._risk(tests) for tests in self._without_floors}
        if not self._exhaustive and self.pool[best] > self._without_floors[best]:
            self._improve(self._bill, thorough=True)

    def at(self, factor: float) -> "Selection":
        """The same pool, if mistakes weighed `factor` times as much against the prices."""
        other = copy.copy(self)
        other.price, other.pool = lambda tests: self.price(tests) / factor, dict(self.pool)
        return other

    def under(self, game: ProbingGame, sets: Iterable[Subset] | None = None) -> "Selection":
        """The pool, or these `sets`, scored at the stakes of `game` and with no floors."""
        other = copy.copy(self)
        other.floored, other._slacks, other.pool = False, {}, dict(self._without_floors)
        if game is not self.problem.game:
            other.risk = self.risk.under(game)
            other.pool = {tests: other.risk(tests) for tests in sets or self.pool}
        return other

    def search_at(self, factor: float) -> None:
        """Add to the pool what a search meets if mistakes cost `factor` times as much."""
        if not self._exhaustive:
            self._improve(lambda tests: self._bill(tests) / factor)

    def model(self, tests: Subset) -> AdditiveModel:
        """The model of `tests`, less those that are of no help and were not chosen."""
        return self.predictor.model(self._helping(tests))

    def rehearse(self, root: Node) -> Rehearsal:
        return self._cross_fit.rehearse(root, self._helping)

    def deciding(self, root: Node) -> Loss:
        """The loss by which a panel or a tree must decide, in order to meet the floors."""
        floors = self.problem.floors
        return floors.threshold(self.rehearse(root)).loss if floors else self.problem.game.loss

    def _helping(self, tests: Subset) -> Subset:
        is_today = tests == self.problem.current and tests not in self.pool
        imposed, tests = tests if is_today else self.problem.required, tests & self.predictor.tests
        while doubtful := tests & imposed:
            p_values = self.significance.p_values(tests)
            weakest = max(sorted(doubtful), key=p_values.__getitem__)
            if p_values[weakest] <= NO_HELP:
                break
            tests -= {weakest}
        return tests

    def cost(self, tests: Subset) -> float:
        return self._bill(tests) + self.pool[tests]

    def best(self) -> Subset:
        return min(self.pool, key=lambda tests: (self.cost(tests), len(tests)))

    def rivals(self) -> list[Subset]:
        """The affordable sets that come as near to the floors as the best one does."""
        least = self._slacks.get(self.best(), 0.0)
        return [
            tests
            for tests in self.pool
            if self.problem.affordable(tests) and self._slacks.get(tests, 0.0) <= least
        ]

    def best_under(self, cap: float) -> Subset:
        """The most accurate set that costs at most `cap`, or no more than the required tests."""
        cap = max(cap, self.price(self.problem.required))
        return min(
            (tests for tests in self.pool if self.price(tests) <= cap), key=self.pool.__getitem__
        )

    def frontier(self, most: int) -> list[Subset]:
        """Up to `most` sets, by price, that no cheaper set matches: those that gain the most."""
        front: list[Subset] = []
        for tests in sorted(self.pool, key=lambda tests: (self.price(tests), self.pool[tests])):
            if not front or self.pool[tests] < self.pool[front[-1]]:
                front.append(tests)
        while len(front) > most:
            # What a set gains over the one before it, weighed by the range of budgets it serves.
            areas = [
                (self.pool[a] - self.pool[b]) * math.sqrt(self.price(c) - self.price(b))
                for a, b, c in zip(front, front[1:], front[2:], strict=False)
            ]
            del front[1 + areas.index(min(areas))]
        return front

    def flip_prices(self) -> dict[int | Group, float | None]:
        """For each test and each shared fee, the price below which it is paid, if there is one.

        What is required, or what conflicting floors cannot do without, is paid at any price and
        is left out.
        """
        features = self.problem.game.features
        items: dict[int | Group, tuple[Subset, float]] = {
            test: (frozenset([test]), features[test].price)
            for test in sorted(self.problem.for_sale)
        }
        for group in features.groups:
            if members := self.problem.for_sale.intersection(group.features):
                items[group] = members, group.fee
        if not self._exhaustive:
            for members, price in items.values():
                if not members & self.problem.required:
                    self._explore_flip(members & self.predictor.tests, price)
        rivals = self.rivals()
        return {
            item: self._flip(members, price)
            for item, (members, price) in items.items()
            if not all(members & tests for tests in rivals)
        }

    def _flip(self, members: Subset, price: float) -> float | None:
        without = min(self.cost(tests) for tests in self.pool if not members & tests)
        margins = [
            min(without - risk, self.problem.budget) - (self.price(tests) - price)
            for tests, risk in self.pool.items()
            if members & tests
        ]
        flip = max(margins, default=0.0)
        return flip if flip > 1e-9 * (without + price) else None  # Anything less is rounding.

    def _explore_flip(self, members: Subset, price: float) -> None:
        """Look for the best set that does the opposite of the best one about `members`."""

        def without(tests: Subset) -> float:
            return math.inf if members & tests else self._bill(tests)

        def for_free(tests: Subset) -> float:
            rest = self.price(tests) - price
            return rest if members & tests and rest <= self.problem.budget else math.inf

        best = self.best()
        if members & best:
            self._try([best - members])
            self._improve(without)
        elif members:
            swaps = sorted(
                (best - {test} | members for test in best), key=self.significance.unexplained
            )
            starts = [best | bundle for bundle in self.bundles if members & bundle]
            self._try([members, *starts, *swaps[:3]])
            self._improve(for_free)

    def _bill(self, tests: Subset) -> float:
        return self.price(tests) if self.problem.affordable(tests) else math.inf

    def _try(self, sets: Iterable[Subset]) -> None:
        for tests in map(self._supported, sets):
            self.pool[tests] = self._risk(tests)

    def _supported(self, tests: Subset) -> Subset:
        return self.significance.supported(tests | self.problem.required) | self.problem.required

    def _risk(self, tests: Subset) -> float:
        if tests in self.pool or not self.floored:
            return self.pool[tests] if tests in self.pool else self.risk(tests)
        risk, game, labels = self.risk, self.problem.game, self.predictor.labels
        both = risk.chances(tests), risk.fitted_chances(tests)
        threshold = self.problem.floors.threshold(
            Rehearsal(np.zeros(1), *both, labels, self._cross_fit.cases)
        )
        self._slacks[tests] = threshold.slack
        if not threshold.surcharges.any() and not threshold.slack:
            return risk(tests)
        costs = [risk.of_decisions(decide(threshold.loss, chances)) for chances in both]
        # No saving makes up for a floor that is missed.
        dearest = self.problem.price(self.problem.for_sale) + game.error_cost * game.loss.bound
        return max(risk(tests), *costs) + 1_000 * dearest * threshold.slack

    def _forward(self, by_price: bool) -> Iterator[Subset]:
        """Forward selection: from nothing, add what explains most, or most for its price."""
        significance, held = self.significance, self.problem.required & self.predictor.tests
        floor = 1e-3 * self.price(significance.tests) / len(significance.tests) + 1e-12
        while held != significance.tests:
            left, width = significance.unexplained(held), len(significance.columns(held))
            by_chance = 3 * left * significance.evidence.clustering / len(self.predictor.labels)
            worth = {}
            for larger in {held | bundle for bundle in self.bundles} - {held}:
                added = len(significance.columns(larger)) - width
                gain = left - significance.unexplained(larger) - by_chance * added
                extra = self.price(larger) - self.price(held) + floor
                worth[larger] = gain / (extra if by_price else len(larger - held))
            held = max(worth, key=worth.__getitem__)
            if worth[held] <= 0:
                return
            yield held

    def _backward(self, by_price: bool) -> Iterator[Subset]:
        """Backward elimination, which keeps the tests that are useful only together."""
        significance, held = self.significance, self.significance.supported(self.significance.tests)
        while held:
            yield held
            left = significance.unexplained(held)
            losses = {held - {test}: loss for test, (loss, _) in significance.losses(held).items()}
            if by_price:
                for smaller in {held - bundle for bundle in self.bundles} - {held}:
                    loss = losses.get(smaller) or significance.unexplained(smaller) - left
                    losses[smaller] = loss / (self.price(held) - self.price(smaller) + 1e-12)
            held = significance.supported(min(losses, key=losses.__getitem__))

    def _improve(self, bill: Callable[[Subset], float], thorough: bool = False) -> None:
        """Search on from the pool's best under `bill`. Every set that is scored joins the pool."""
        significance = self.significance

        def cost(mask: Mask) -> float:
            tests = self._supported(subset_of(mask))
            self.pool[tests] = self._risk(tests)
            return bill(tests) + self.pool[tests]

        def flip_costs(mask: Mask, allowed: Mask) -> Floats:
            held = subset_of(mask) - self.problem.context
            risk = self._risk(self._supported(held))
            rate = risk / (significance.unexplained(held) + 1e-12)
            promise = {
                test: bill(held ^ {test}) + rate * significance.unexplained(held ^ {test})
                for test in sorted(subset_of(allowed) & self.predictor.tests)
            }
            costs = np.full(len(mask), np.inf)
            for test in sorted(promise, key=promise.__getitem__)[:FLIPS_SCORED]:
                costs[test] = cost(mask ^ (np.arange(len(mask)) == test))
            return costs

        given = self.problem.game.features.mask(self.problem.context | self.problem.required)
        search = SubsetSearch(self.problem.game, cost, given, flip_costs)
        start = search.features.mask(min(self.pool, key=lambda t: bill(t) + self.pool[t]))
        if thorough:
            search.best([start])
        search.descend(start)
