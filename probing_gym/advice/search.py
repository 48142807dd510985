"""The search for the set of tests with the lowest price plus risk."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations

from probing_gym.advice.design import Design
from probing_gym.advice.problem import Fee, Tests
from probing_gym.advice.risk import Risk

NOTHING: Tests = frozenset()
TRY_ALL_UP_TO = 8
MOVES_SCORED = 12
SWAPS = 12


class Search:
    """`pool` has the risk of every set that was tried and that the evidence supports."""

    def __init__(self, design: Design) -> None:
        self.design, self.risk = design, Risk(design)
        self.price, self.budget = cache(design.problem.tariff), design.problem.budget
        self.pool: dict[Tests, float] = {}
        together = [frozenset(block.feature for block in term) for term in design.terms]
        together += [fee.tests for fee in design.problem.tariff.fees]
        self.bundles = list(dict.fromkeys(tests & design.tests for tests in together))
        """What may be bought or dropped in one move: a test, a product's tests, or a group."""
        self._exhaustive = len(design.tests) <= TRY_ALL_UP_TO
        self._try([NOTHING])
        if self._exhaustive:
            for size in range(1, len(design.tests) + 1):
                self._try(map(frozenset, combinations(sorted(design.tests), size)))
            return
        for thrifty in (True, False):
            self._try(self._adding(thrifty))
            self._try(self._dropping(thrifty))
        for weight in (0.2, 5.0):  # The frontier on either side of the answer.
            self._descend(self.price, weight)
        self._descend(self._affordable)

    def cost(self, tests: Tests) -> float:
        return self._affordable(tests) + self.pool[tests]

    def best(self) -> Tests:
        return min(self.pool, key=lambda tests: (self.cost(tests), len(tests)))

    def best_under(self, cap: float) -> Tests:
        """The most accurate set that costs at most `cap`."""
        return min(
            (tests for tests in self.pool if self.price(tests) <= cap), key=self.pool.__getitem__
        )

    def frontier(self, most: int) -> list[Tests]:
        """Up to `most` sets, by price, that no cheaper set matches: those that gain the most."""
        front: list[Tests] = []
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

    def flip_prices(self) -> dict[int | Fee, float | None]:
        """For each test and each shared fee, the price below which it is paid, if there is one."""
        problem = self.design.problem
        items: dict[int | Fee, tuple[Tests, float]] = {
            test: (frozenset([test]), problem.tariff.prices[test])
            for test in sorted(problem.for_sale)
        }
        items |= {fee: (fee.tests, fee.amount) for fee in problem.tariff.fees}
        if not self._exhaustive:
            for members, price in items.values():
                self._explore_flip(members & self.design.tests, price)
        return {item: self._flip(*own) for item, own in items.items()}

    def _flip(self, members: Tests, price: float) -> float | None:
        without = min(self.cost(tests) for tests in self.pool if not members & tests)
        margins = [
            min(without - risk, self.budget) - (self.price(tests) - price)
            for tests, risk in self.pool.items()
            if members & tests
        ]
        flip = max(margins, default=0.0)
        return flip if flip > 1e-9 * (without + price) else None  # Anything less is rounding.

    def _explore_flip(self, members: Tests, price: float) -> None:
        """Look for the best set that does the opposite of the best one about `members`."""

        def without(tests: Tests) -> float:
            return math.inf if members & tests else self._affordable(tests)

        def for_free(tests: Tests) -> float:
            rest = self.price(tests) - price
            return rest if members & tests and rest <= self.budget else math.inf

        best = self.best()
        if members & best:
            self._try([best - members])
            self._descend(without, moves=MOVES_SCORED // 2)
        elif members:
            swaps = sorted((best - {test} | members for test in best), key=self.design.unexplained)
            starts = [best | bundle for bundle in self.bundles if members & bundle]
            self._try([members, *starts, *swaps[:3]])
            self._descend(for_free, moves=MOVES_SCORED // 3, rounds=2)

    def _affordable(self, tests: Tests) -> float:
        return self.price(tests) if self.price(tests) <= self.budget else math.inf

    def _try(self, sets: Iterable[Tests]) -> None:
        for tests in map(self.design.supported, sets):
            self.pool[tests] = self.risk(tests)

    def _adding(self, thrifty: bool) -> Iterator[Tests]:
        """From nothing upwards, adding what explains most, or most for its price."""
        design, held = self.design, NOTHING
        floor = 1e-3 * self.price(design.tests) / len(design.tests) + 1e-12
        while held != design.tests:
            left, width = design.unexplained(held), len(design.columns(held))
            luck = 3 * left * design.evidence.clustering / len(design.truth)
            worth = {}
            for larger in {held | bundle for bundle in self.bundles} - {held}:
                added = len(design.columns(larger)) - width
                gain = left - design.unexplained(larger) - luck * added
                extra = self.price(larger) - self.price(held) + floor
                worth[larger] = gain / (extra if thrifty else len(larger - held))
            held = max(worth, key=worth.__getitem__)
            if worth[held] <= 0:
                return
            yield held

    def _dropping(self, thrifty: bool) -> Iterator[Tests]:
        """From everything downwards, which keeps the tests that are useful only together."""
        design, held = self.design, self.design.supported(self.design.tests)
        while held:
            yield held
            losses = {held - {test}: loss for test, (loss, _) in design.losses(held).items()}
            if thrifty:
                for smaller in {held - bundle for bundle in self.bundles} - {held, *losses}:
                    losses[smaller] = design.unexplained(smaller) - design.unexplained(held)
                for smaller in losses:
                    losses[smaller] /= self.price(held) - self.price(smaller) + 1e-12
            held = design.supported(min(losses, key=losses.__getitem__))

    def _descend(
        self,
        bill: Callable[[Tests], float],
        weight: float = 1.0,
        moves: int = MOVES_SCORED,
        rounds: int = 8,
    ) -> None:
        """Improve the pool's best under `bill`, scoring the moves that least squares favours."""
        design, held = self.design, None
        for _ in range(rounds):
            best = min(self.pool, key=lambda tests: weight * bill(tests) + self.pool[tests])
            if best == held or bill(best) == math.inf:
                return
            held = best
            rate = self.pool[held] / max(design.unexplained(held), 1e-12)

            def promise(tests: Tests, rate: float = rate) -> float:
                return weight * bill(tests) + rate * design.unexplained(tests)

            near = [tests for tests in self._neighbours(held, promise) if bill(tests) < math.inf]
            new: set[Tests] = set()
            for tests in sorted(near, key=promise)[: 4 * moves]:
                if design.supported(tests) not in self.pool and len(new) < moves:
                    new.add(design.supported(tests))
            self._try(new)

    def _neighbours(self, held: Tests, promise: Callable[[Tests], float]) -> set[Tests]:
        """One bundle more, one fewer, or a telling one in place of a weak one."""
        larger = {held | bundle for bundle in self.bundles} - {held}
        smaller = {held - bundle for bundle in self.bundles} - {held}
        telling = sorted(larger, key=self.design.unexplained)[: SWAPS // 2]
        telling += sorted(larger, key=promise)[: SWAPS // 2]
        weak = sorted(smaller, key=promise)[: SWAPS // 2]
        return larger | smaller | {less | (more - held) for less in weak for more in telling}
