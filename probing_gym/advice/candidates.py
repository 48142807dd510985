"""What a panel, a tree and a plan have in common, and how any of them is played on past cases."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.learning.predictor import decide, rows_by_mask
from probing_gym.tasks.features import Features, Subset
from probing_gym.tasks.losses import Loss

BLOCK = 2_048
"""Cases are played this many at a time."""


@dataclass(frozen=True, eq=False)
class Findings:
    """How far some cases have come. Each array is cases by features."""

    results: Floats
    """NaN for a blank, and for whatever was not bought."""
    told: Mask
    """What was paid for, and the context. A blank is told too."""
    usable: Mask
    """What was told, less any category that was never seen before."""
    passed: Mask
    """What was asked for and proved unavailable."""
    lacking: Mask
    """What is known to be unavailable, whether or not it was asked for."""
    substitute: bool = False

    def __getitem__(self, rows: Array) -> "Findings":
        masks = self.told, self.usable, self.passed, self.lacking
        told, usable, passed, lacking = (mask[rows] for mask in masks)
        return Findings(self.results[rows], told, usable, passed, lacking, self.substitute)

    @property
    def asked(self) -> Mask:
        return self.told | self.passed


class Order(NamedTuple):
    """Cases by features. A case that orders nothing is ready for its decision."""

    tests: Mask
    substitutes: Mask
    """Those of `tests` that stand in for unavailable ones."""


class Candidate(Protocol):
    """A way of buying tests and of reading them. It sees only what `Findings` holds."""

    @property
    def first_tests(self) -> Subset:
        """Tests that every case orders as soon as its context is known."""

    @property
    def tests_in_use(self) -> Subset:
        """Every test that it may order, substitutes aside."""

    @property
    def spare_tests(self) -> Subset | None:
        """The tests that it may order as substitutes. None if it was made without any search."""

    @property
    def features_read(self) -> Subset:
        """Every feature whose result may matter, the context included."""

    def order(self, findings: Findings) -> Order:
        """The tests that each case orders next, among those that it has not asked for yet."""

    def estimate(self, findings: Findings) -> Floats:
        """Each class's chance, or the number, for cases that order nothing more."""


class Played(NamedTuple):
    """What a candidate did with each row."""

    bought_at: Array
    """Rows by features: the step at which each was bought, or -1."""
    estimates: Floats

    @property
    def bought(self) -> Mask:
        return np.asarray(self.bought_at >= 0)

    def paths(self) -> list[tuple[int, ...]]:
        """Each row's tests, in the order in which it bought them."""
        ranked = self.bought_at.argsort(axis=1, kind="stable").tolist()
        unbought = (~self.bought).sum(axis=1)
        return [tuple(row[skip:]) for row, skip in zip(ranked, unbought, strict=True)]

    def spent(self, features: Features) -> Floats:
        bills = np.zeros(len(self.estimates))
        for bought, rows in rows_by_mask(self.bought):
            bills[rows] = features.bill(bought)
        return bills

    def decisions(self, loss: Loss) -> Array:
        return decide(loss, self.estimates)


def play(candidate: Candidate, results: Floats, context: Subset) -> Played:
    """Play rows of raw `results`. A test is paid for even if its result is blank (NaN)."""
    starts = range(0, max(len(results), 1), BLOCK)
    blocks = [_play(candidate, results[first : first + BLOCK], context) for first in starts]
    return Played(*map(np.concatenate, zip(*blocks, strict=True)))


def _play(candidate: Candidate, results: Floats, context: Subset) -> Played:
    told, nothing = np.zeros((2, *results.shape), bool)
    told[:, sorted(context)] = True
    bought_at, active = np.full(results.shape, -1, np.int16), np.arange(len(results))

    def findings(rows: Array) -> Findings:
        held, none = told[rows], nothing[rows]
        return Findings(np.where(held, results[rows], np.nan), held, held, none, none)

    step = 0
    while len(active):
        ordered = candidate.order(findings(active)).tests
        told[active] |= ordered
        bought_at[active] = np.where(ordered, step, bought_at[active])
        active, step = active[ordered.any(axis=1)], step + 1
    return Played(bought_at, candidate.estimate(findings(np.arange(len(results)))))
