"""Floors on recall: the least share of a class's cases that a policy must find.

A floor is met by a surcharge on missing the class, which is its Lagrange multiplier. A policy
buys and decides as if that were part of the stakes, and is scored without it.
"""

import copy
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from probing_gym.advice.intervals import ConfidenceInterval
from probing_gym.advice.surcharge import DOUBT, Sample, spare_misses
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.learning.predictor import decide
from probing_gym.tables import cells
from probing_gym.tables.options import listed
from probing_gym.tasks.losses import CostMatrix, Loss

SWEEPS = 10
"""Floors conflict if their surcharges still rise after this many rounds for each floor."""
NEARLY_ALL = 2 / 3
"""A policy that gives a class to this share of the other classes' cases tells little apart."""
T = TypeVar("T")
Recalls = Sequence[ConfidenceInterval | None] | Mapping[int, ConfidenceInterval]
"""By class, on held-out rows."""


class Rehearsal(NamedTuple):
    """What a policy does with its own training rows."""

    spent: Floats
    unseen: Floats
    """Each row's chances, from models that did not learn from it."""
    seen: Floats
    """The same from the policy's own models. Only these show which rows it cannot tell apart."""
    labels: Array
    cases: Array
    fitted_rules: int = 0
    """How many of a tree's rules were fitted to these very rows. Each uses up a spare miss."""


class Threshold(NamedTuple):
    """How a policy decides under the floors."""

    surcharges: Floats
    """For each class, in units of the loss."""
    loss: CostMatrix
    """The loss with the surcharges, for `decide`."""
    slack: float = 0.0
    """By how much the floors and their margins had to be lowered, because they conflict."""


class Floors:
    """The floors in `given`, as {class: share} or as entries such as "ill=95%"."""

    def __init__(self, given: Any, game: ProbingGame) -> None:
        self.game, self.shares = game, _read(given, game)
        self._part = 1.0

    def __bool__(self) -> bool:
        return bool(self.shares)

    def for_fold(self, part: float) -> "Floors":
        """The floors of a stand-in that learns from this `part` of a policy's rows.

        It keeps the policy's margin. A wider one, for its fewer cases, would overstate the cost.
        """
        other = copy.copy(self)
        other._part = part
        return other

    def threshold(self, rehearsal: Rehearsal) -> Threshold:
        """The least surcharges at which the rehearsal vouches for every floor, or comes nearest."""
        own = {truth: np.flatnonzero(rehearsal.labels == truth) for truth in self.shares}
        cases = {c: round(len(np.unique(rehearsal.cases[own[c]])) / self._part) for c in own}
        samples = [
            Sample(truth, chances[rows], cases[truth], self.shares[truth], rehearsal.fitted_rules)
            for truth, rows in own.items()
            for chances in (rehearsal.unseen, rehearsal.seen)
            if len(rows)
        ]
        slack, surcharges = 0.0, self._settle(samples, 0.0)
        if surcharges is None:
            slacks = np.linspace(0, 1, 201)
            slack = slacks[
                bisect_left(slacks, True, key=lambda s: self._settle(samples, s) is not None)
            ]
            surcharges = self._settle(samples, slack)
        assert surcharges is not None
        return Threshold(surcharges, CostMatrix(self.game.classes, self._costs(surcharges)), slack)

    def cheapest(
        self,
        make: Callable[[ProbingGame], tuple[T, Rehearsal]],
        tries: int = 2,
        guide: Rehearsal | None = None,
    ) -> tuple[T, Loss]:
        """The cheapest policy that meets the floors, and the loss by which it decides.

        `make` is called at the true stakes, and then at the stakes that the floors call for. A
        policy that buys too little calls for too much, so the panel's rehearsal is a `guide`.
        """
        stakes, made = np.zeros(len(self.game.classes)), []
        for _ in range(tries):
            policy, rehearsal = make(self.raised(stakes))
            needed, loss, slack = self.threshold(rehearsal)
            made.append((self.rank(rehearsal), policy, loss))
            if slack:  # Floors that conflict are eased only by buying more.
                stakes = 5 * (1 + np.maximum(stakes, needed)) - 1
            elif np.allclose(needed, stakes, rtol=0.1, atol=0):
                break
            elif stakes.any():
                stakes = np.sqrt((1 + stakes) * (1 + needed)) - 1
            else:
                guess = needed if guide is None else self.threshold(guide).surcharges
                stakes = np.where(guess > 0, np.minimum(guess, needed), np.sqrt(1 + needed) - 1)
        return min(made, key=lambda each: each[0])[1:]

    def raised(self, surcharges: Floats) -> ProbingGame:
        """The game whose stakes include the `surcharges`."""
        if not surcharges.any():
            return self.game
        costs = self.game.error_cost * self._costs(surcharges)
        loss, error_cost = CostMatrix.in_money(self.game.classes, costs)
        return replace(self.game, loss=loss, error_cost=error_cost)

    def rank(self, rehearsal: Rehearsal) -> tuple[float, float]:
        """How far a policy is from the floors, and then its cost per case at the true stakes."""
        _, loss, slack = self.threshold(rehearsal)
        losses = [
            self.game.loss(decide(loss, chances), rehearsal.labels).mean()
            for chances in (rehearsal.unseen, rehearsal.seen)
        ]
        return slack, float(rehearsal.spent.mean() + self.game.error_cost * max(losses))

    def reaching(self, recalls: Mapping[str, Recalls]) -> list[str]:
        """The kinds of policy that are not seen to fall short. It raises if there is none."""
        found = {
            kind: {truth: recall for truth in self.shares if (recall := each[truth])}
            for kind, each in recalls.items()
        }

        def gaps(kind: str) -> list[float]:
            return [recall.mean - self.shares[truth] for truth, recall in found[kind].items()]

        def reaches(kind: str) -> bool:
            # Where floors conflict, all fall short together. Chance seldom does that.
            in_conflict = len(gaps(kind)) > 1 and sum(gaps(kind)) < -1e-9
            possible = (recall.high >= self.shares[truth] for truth, recall in found[kind].items())
            return all(possible) and not in_conflict

        if kinds := list(filter(reaches, found)):
            return kinds
        nearest = found[max(found, key=lambda kind: min(gaps(kind)))]
        asked = self._listed(self.shares)
        reached = self._listed({t: math.floor(1e3 * r.mean) / 1e3 for t, r in nearest.items()})
        if len(self.shares) > 1:
            raise InputError(
                f"No policy finds {asked}: finding more of one class means finding fewer of "
                f"another. The nearest finds {reached}. Lower a floor of --min-recall or drop "
                "one, raise --budget if you gave one, or add a test that tells the classes apart."
            )
        raise InputError(
            f"No policy finds {asked}, short of calling every case that. The nearest finds "
            f"{reached}. Lower --min-recall, or add more past cases of that class."
        )

    def notes(self, decisions: Array, labels: Array, cases: Array) -> list[str]:
        """Warnings about the floors, given a policy's decisions on the rows that were held out."""
        notes: list[str] = []
        for truth, floor in self.shares.items():
            name, own, called = repr(self.game.classes[truth]), labels == truth, decisions == truth
            if not called.all():
                notes += _doubts(name, floor, called[own], len(np.unique(cases[own])))
            if not own.all() and called[~own].mean() >= NEARLY_ALL:
                notes.append(
                    f"The floor for {name} is met only by calling {called.mean():.0%} of all "
                    f"cases {name}, so the policy tells few cases apart. Consider a lower floor."
                )
        return notes

    def _listed(self, shares: Mapping[int, float]) -> str:
        classes = self.game.classes
        return " and ".join(f"{_percent(x)} of the {classes[c]!r} cases" for c, x in shares.items())

    def _costs(self, surcharges: Floats) -> Floats:
        assert isinstance(self.game.loss, CostMatrix)
        missed = 1 - np.eye(len(surcharges))
        return np.asarray(self.game.loss.matrix + surcharges[:, None] * missed)

    def _settle(self, samples: list[Sample], slack: float) -> Floats | None:
        """Raise each surcharge in turn to what its class needs, until none needs more."""
        surcharges = np.zeros(len(self.game.classes))
        for _ in range(SWEEPS * len(self.shares)):
            before = surcharges.copy()
            for sample in samples:
                others = surcharges * (np.arange(len(surcharges)) != sample.truth)
                if (need := sample.need(self._costs(others), slack)) >= surcharges[sample.truth]:
                    surcharges[sample.truth] = 1.001 * need + 1e-9  # So that ties are found.
            if surcharges.max() > 1e100:
                return None
            if np.array_equal(before, surcharges):
                return surcharges
        return None


def _doubts(name: str, floor: float, found: Mask, cases: int) -> Iterator[str]:
    if floor == 1:
        yield f"No past cases can prove that every future {name} case is found."
    elif spare_misses(cases, floor) < 0:
        yield (
            f"The floor of {_percent(floor)} for {name} is not assured. It was checked on "
            f"{cases:,} such {'case' if cases == 1 else 'cases'}, and it takes "
            f"{math.ceil(math.log(DOUBT) / math.log(floor)):,} to be sure of it."
        )
    elif found.mean() < floor:
        yield (
            f"The policy found {found.sum():,} of {len(found):,} {name} cases, which is below the "
            f"floor of {_percent(floor)}, though by no more than chance."
        )


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def _read(given: Any, game: ProbingGame) -> dict[int, float]:
    if hasattr(given, "items"):
        pairs = list(given.items())
    else:
        # A comma parts two floors if it follows a share and is not inside one.
        between = r"(?<=[0-9%]),(?![0-9]+%?(?:,|$))(?=.*=)"
        entries = [part for entry in listed(given or ()) for part in re.split(between, entry)]
        pairs = [entry.rpartition("=")[::2] for entry in entries]
    if pairs and not game.classes:
        raise InputError(
            f"--min-recall is for classes, and {game.target!r} is a number. Drop it, or pass "
            "--kind classification."
        )
    shares: dict[int, float] = {}
    for name, share in pairs:
        if name == "":
            raise InputError(
                f"--min-recall {share} names no class. Give CLASS=SHARE, such as "
                f"'{game.classes[-1]}=0.95'."
            )
        truth = game.classes.index(cells.find("class", name, game.classes))
        if shares.setdefault(truth, _share(name, share)) != _share(name, share):
            raise InputError(f"--min-recall gives {name!r} two different floors. Keep one.")
    return dict(sorted(shares.items()))


def _share(name: object, given: object) -> float:
    words = str(given).strip().replace(",", ".")
    try:
        share = round(float(words.removesuffix("%")) / (100 if words.endswith("%") else 1), 12)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise InputError(
            f"--min-recall asks for {given!r} of the class {name!r}. Give a share above 0 and at "
            "most 1, such as 0.95 or 95%."
        )
    return share
