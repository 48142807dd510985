"""What one way of buying did on held-out rows, and how far that can be trusted."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probing_gym.advice.intervals import ConfidenceInterval, beyond, interval, share_interval
from probing_gym.arrays import Array, Floats
from probing_gym.tasks.losses import CostMatrix, Loss
from probing_gym.text import counted

FEW_OF_A_CLASS = 30
CLASS_DOUBT, TAIL_DOUBT = 0.25, 0.5
"""Having few cases matters if it could hide this share of the cost per case."""
DEAREST, THEIR_SHARE = 0.02, 1 / 3
"""Mistakes have a heavy tail if so few cases carry so much. Of normal errors they carry 14%."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """The arrays have an entry for each held-out row. Rows with one number in `cases` are alike."""

    spent: Floats
    decisions: Array
    labels: Array
    cases: Array
    loss: Loss
    error_cost: float
    by_stand_ins: bool = False
    """Whether the decisions are those of policies that were made without each fold."""
    own: "Outcome | None" = None
    """What the policy itself does with these rows. Its stand-ins may have missed a curve or a
    product that it found, so each interval reaches down to this."""

    @cached_property
    def mistakes(self) -> Floats:
        """In money."""
        return np.asarray(self.error_cost * self.loss(self.decisions, self.labels))

    @property
    def errors(self) -> Floats:
        """1 for a wrong class, or the loss of a number."""
        if self.loss.classes:
            return np.asarray(self.decisions != self.labels, dtype=np.float64)
        return self.mistakes / self.error_cost

    @cached_property
    def cost(self) -> ConfidenceInterval:
        least, most = self.spent.min(), self.spent.max() + self._worst
        return self._interval(lambda way: way.spent + way.mistakes, float(least), float(most))

    @property
    def cost_of_mistakes(self) -> ConfidenceInterval:
        return self._interval(lambda way: way.mistakes, 0.0, self._worst)

    @property
    def error(self) -> ConfidenceInterval:
        most = 1.0 if self.loss.classes else self._worst / self.error_cost
        return self._interval(lambda way: way.errors, 0.0, most)

    def saving_over(self, other: "Outcome") -> ConfidenceInterval:
        """How much less than `other` this costs on the same rows."""
        on_tests, on_mistakes = other.spent - self.spent, other.mistakes - self.mistakes
        least, most = -beyond(-on_mistakes), beyond(on_mistakes)
        if self.loss.classes and (on_tests.any() or on_mistakes.any()):
            changes = other._costs[:, :, None] - self._costs[:, None, :]
            least, most = min(changes.min(), 0), max(changes.max(), 0)
        ends = float(on_tests.min() + least), float(on_tests.max() + most)
        return interval(
            on_tests + on_mistakes, self.cases, *ends, self.by_stand_ins or other.by_stand_ins
        )

    @property
    def confusion(self) -> Array:
        """``counts[truth][decision]``, of rows."""
        size = len(self.loss.classes)
        return np.bincount(self.labels * size + self.decisions, minlength=size**2).reshape(size, -1)

    @property
    def recall(self) -> list[ConfidenceInterval | None]:
        """The share of each class's rows that were found, or None where it has no rows."""
        found = self.decisions == self.labels
        classes = (self.labels == index for index in range(len(self.loss.classes)))
        return [share_interval(found[r], self.cases[r]) if r.any() else None for r in classes]

    @property
    def too_thin(self) -> str | None:
        """Why the rows are too few to say what this costs, if they are."""
        reason = self._few_of_a_class() if self.loss.classes else self._few_dear_cases()
        return reason and f"The data is too thin to be sure of the cost: {reason}"

    def _interval(
        self, of: Callable[["Outcome"], Floats], least: float, most: float
    ) -> ConfidenceInterval:
        found = interval(of(self), self.cases, least, most, self.by_stand_ins)
        return replace(found, low=min(found.low, float(of(self.own).mean()))) if self.own else found

    def _few_of_a_class(self) -> str | None:
        doubts = {}
        for index, worst in enumerate(self._costs.max(axis=1)):
            its = self.labels == index
            if (count := len(np.unique(self.cases[its]))) < FEW_OF_A_CLASS:
                cost = interval(self.mistakes * its, self.cases, 0.0, float(worst))
                doubts[self.loss.classes[index], count] = cost.high - cost.mean
        if max(doubts.values(), default=0.0) <= CLASS_DOUBT * self.cost.mean:
            return None
        name, count = max(doubts, key=doubts.__getitem__)
        return (
            f"{name!r} has only {count} of the {len(np.unique(self.cases)):,} cases that it was "
            "tried on, and a few more mistakes on that class would change it a lot. "
            f"Gather more cases of {name!r}."
        )

    def _few_dear_cases(self) -> str | None:
        by_case = np.bincount(np.unique(self.cases, return_inverse=True)[1], self.mistakes)
        count = math.ceil(DEAREST * len(by_case))
        share = np.sort(by_case)[-count:].sum() / (by_case.sum() or 1.0)
        if share < THEIR_SHARE or self.cost.high <= (1 + TAIL_DOUBT) * self.cost.mean:
            return None
        return (
            f"{share:.0%} of the cost of mistakes comes from just {counted(count, 'case')} of the "
            f"{len(by_case):,} that it was tried on. New cases may bring larger mistakes still, "
            "and cost more than the range given."
        )

    @cached_property
    def _costs(self) -> Floats:
        """In money, for each true class, the cost of each decision that is ever made."""
        assert isinstance(self.loss, CostMatrix)
        return np.asarray(self.error_cost * self.loss.matrix[:, np.unique(self.decisions)])

    @property
    def _worst(self) -> float:
        """The cost of a mistake that these rows may have been lucky to escape."""
        return float(self._costs.max()) if self.loss.classes else beyond(self.mistakes)
