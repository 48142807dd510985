"""What a policy consists of, and one live case's way through it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from probing_gym.advice.base_case import BaseCase, PricedTests
from probing_gym.advice.candidates import Candidate, Findings
from probing_gym.advice.reading import Test
from probing_gym.arrays import Mask
from probing_gym.errors import InputError
from probing_gym.learning.predictor import decide
from probing_gym.tables.options import listed
from probing_gym.tasks.features import Features, Subset, subset_of
from probing_gym.tasks.losses import Loss


class Stakes(NamedTuple):
    """What is decided, and what being wrong costs."""

    target: str
    unit: str
    loss: Loss
    error_cost: float
    currency: str
    deciding: Loss | None = None
    """The loss that decisions go by, where a floor on recall makes it differ from the true one."""


class Procedure(PricedTests):
    """A candidate, with the names, prices and stakes that it takes to use it on new cases."""

    def __init__(
        self,
        features: Iterable[Test],
        prices: Features,
        stakes: Stakes,
        candidate: Candidate,
        cost_per_case: Mapping[str, float],
    ) -> None:
        super().__init__(features, prices)
        self._stakes, self._candidate = stakes, candidate
        self._context = subset_of(prices.context) & candidate.features_read
        self._opening = self._context | candidate.first_tests
        self._spare_tests = candidate.spare_tests
        self.tests = self._named(candidate.tests_in_use)
        self.substitutes = self._named(self._spare_tests or ())
        self.context = self._named(self._context)
        self.target, self.classes = stakes.target, stakes.loss.classes
        self.cost_per_case = dict(cost_per_case)

    def _check_substitute(self, substitute: object) -> None:
        if not isinstance(substitute, bool | np.bool_):
            raise InputError(f"substitute is {substitute!r}. Give True or False.")
        if substitute and self._spare_tests is None:
            raise InputError(
                "This policy holds no substitutes, as no file of version 1 does. Save it again "
                "with probing-gym advise --save, or go on without asking for substitutes."
            )


class Case(BaseCase):
    """One case. While there are `next_tests`, `tell` their results. Then read the `decision`.

    Attributes:
        notes: what was unavailable, substituted, blank, new or far out of range.
    """

    def __init__(
        self, policy: Procedure, unavailable: Iterable[str] | str = (), substitute: bool = False
    ) -> None:
        policy._check_substitute(substitute)
        super().__init__(policy)
        self._policy, self._substitute = policy, bool(substitute)
        self._lacking = {policy._index(name) for name in listed(unavailable)}
        self._passed: set[int] = set()
        self._estimate: Any = None
        self._is_settled = False

    def __repr__(self) -> str:
        return f"<Case, {self._state()}>"

    @property
    def decision(self) -> str | float:
        """The class with the lowest expected cost, or the predicted number."""
        stakes = self._policy._stakes
        choice = decide(stakes.deciding or stakes.loss, self._decided())[0]
        return self._policy.classes[choice] if self._policy.classes else float(choice)

    @property
    def chances(self) -> dict[str, float]:
        """The estimated chance of each class, once the case is decided."""
        return dict(zip(self._policy.classes, self._decided().ravel().tolist(), strict=False))

    def tell(self, results: Mapping[str, Any]) -> None:
        """Give raw results of some or all of `next_tests`. None is a test that gave no result.

        If any is refused, the case stays as it was.
        """
        self._take(self._read(results))
        self._is_settled = bool(self._awaited) or self._estimate is not None

    def skip(self, *tests: str) -> None:
        """Say that tests cannot be had. The case goes on without them, and they cost nothing."""
        lacking = {self._policy._index(name) for name in tests} - set(self._told)
        if not self.done:
            self._lacking |= lacking
            self._is_settled = False

    def _settle(self) -> None:
        settle([self])

    def _ask(self, tests: Subset, substitutes: Subset = frozenset()) -> None:
        """Wait for those of `tests` that can be had."""
        policy = self._policy
        unavailable = policy._named(self._lacking & (tests | policy._opening))
        self._passed |= self._lacking & tests
        self._awaited = tests - self._lacking
        notes = [f"{name} was unavailable." for name in unavailable]
        for name in policy._named(substitutes - self._lacking):
            replaced = " and ".join(policy._named(self._passed - policy._context))
            notes.append(f"{name} is a substitute for {replaced}.")
        self._notes += [note for note in notes if note not in self._notes]
        self._is_settled = bool(self._awaited)

    def _decided(self) -> Any:
        self._check_done()
        return self._estimate


def settle(cases: Sequence[Case]) -> None:
    """Take cases that were started alike on, together, until each awaits a test or is decided."""
    for case in cases:
        if not case._is_settled:
            case._ask(case._policy._context.difference(case._told))
    while moving := [case for case in cases if not case._is_settled]:
        candidate, findings = moving[0]._policy._candidate, _findings(moving)
        order = candidate.order(findings)
        for case, tests, substitutes in zip(moving, *order, strict=True):
            case._ask(subset_of(tests), subset_of(substitutes))
        if len(ended := np.flatnonzero(~order.tests.any(axis=1))):
            for row, estimate in zip(ended, candidate.estimate(findings[ended]), strict=True):
                moving[row]._estimate, moving[row]._is_settled = estimate[None], True


def _findings(cases: Sequence[Case]) -> Findings:
    results = np.array([case._values for case in cases])
    width = results.shape[1]

    def marked(subsets: Iterable[Iterable[int]]) -> Mask:
        mask = np.zeros(results.shape, bool)
        mask.put([row * width + i for row, own in enumerate(subsets) for i in own], True)
        return mask

    told = marked(case._told for case in cases)
    usable = told & ~marked(case._unusable for case in cases)
    passed, lacking = marked(c._passed for c in cases), marked(c._lacking for c in cases)
    return Findings(results, told, usable, passed, lacking, cases[0]._substitute)
