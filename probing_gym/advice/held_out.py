"""Scoring one policy on rows that played no part in making it.

With one split, the policy never saw the held-out rows, and is simply played on them. With folds,
it saw every row. Its spending is still its own, since playing it reads no label. Its mistakes are
those of a stand-in for each fold, which is made without that fold and spends as the policy does.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from probing_gym.advice.candidates import Candidate, Played, play
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.problem import Problem
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError
from probing_gym.tasks.losses import CostMatrix, Loss
from probing_gym.tasks.splits import case_ranks, folds, hold_out

LEAST_CASES = 20
LARGE, LARGE_CLASS = 5_000, 300
"""With this many cases, and this many in each class, one held-out share is precise enough."""
HELD_OUT = 0.3
HEAVY = 400_000
"""A table of this `size` has fewer folds, to bound the time."""
CLOSE, TRIES = 0.02, 5
"""A stand-in is adjusted until its spending is off by this share of the cost, or this often."""
SPENDING_ROWS = 2_000
"""Their spending is compared on at most this many rows."""
C = TypeVar("C", bound=Candidate)


class Contender(NamedTuple):
    """A way of buying, and the loss by which it decides."""

    candidate: Candidate
    deciding: Loss


class HeldOut:
    """Which rows are held out: a `share` of them, or with 0 every row in turn.

    By default that depends on the table's size.
    """

    def __init__(self, problem: Problem, share: float | None, seed: int) -> None:
        self.problem, self.cases, labels = problem, int(problem.cases.max()) + 1, problem.labels
        if self.cases < LEAST_CASES:
            raise InputError(
                f"{problem.table.source} has {self.cases} separate cases, counting copies of a row "
                f"and rows that --split-by keeps together as one. Advice needs {LEAST_CASES} or "
                "more."
            )
        if share is None:
            rarest = np.bincount(labels).min() if problem.game.classes else self.cases
            share = HELD_OUT if self.cases >= LARGE and rarest >= LARGE_CLASS else 0.0
        if share != 0 and not min(share, 1 - share) * self.cases >= LEAST_CASES / 2:
            raise InputError(
                f"--holdout {share:g} must leave {LEAST_CASES // 2} of the {self.cases:,} cases on "
                "each side. Give a share such as 0.3, or 0 to hold out every row in turn."
            )
        self._ranks = case_ranks(problem.cases, np.random.default_rng([seed, 0]), labels)
        self.in_turn = share == 0
        self.size = problem.results.size * max(len(problem.game.classes) / 2, 1)
        """The table's cells, which take longer to learn from the more classes there are."""
        if self.in_turn:
            self.splits = self.folds(3 if self.size >= HEAVY else 10 if len(labels) <= 1_000 else 5)
        else:
            self.splits = [np.flatnonzero(hold_out(self._ranks, share))]
        self.rows = np.concatenate(self.splits)
        """All the held-out rows, in the order of every `Outcome`."""
        self.training = np.arange(len(labels)) if self.in_turn else self.without(self.rows)
        """The rows from which the advice itself is made."""
        self._replays: dict[Candidate, Played] = {}

    def folds(self, count: int) -> list[Array]:
        return [np.flatnonzero(folds(self._ranks, count) == fold) for fold in range(count)]

    def without(self, rows: Array) -> Array:
        return np.setdiff1d(np.arange(len(self.problem.labels)), rows)

    def play(self, candidate: Candidate, rows: Array) -> Played:
        return play(candidate, self.problem.results[rows], self.problem.context)

    def replay(self, candidate: Candidate) -> Played:
        """What `candidate` does with all the held-out rows."""
        if candidate not in self._replays:
            self._replays[candidate] = self.play(candidate, self.rows)
        return self._replays[candidate]

    def decisions(self, stand_in: Contender, final: Contender, rows: Array) -> Array:
        """What `stand_in` decides in the place of `final`, which saw these `rows`.

        A floor's threshold rests on a few hard cases, so each fold's raises far more or fewer
        false alarms than `final` does. It still shows how well such a threshold finds the class.
        But the other classes are scored at a threshold that is as wary as that of `final`.
        """
        played = self.play(stand_in.candidate, rows)
        decisions, floored = played.decisions(stand_in.deciding), list(self.problem.floors.shares)
        if not 0 < len(floored) < len(self.problem.game.classes):
            return decisions
        alarms = np.isin(self.play(final.candidate, rows).decisions(final.deciding), floored)
        alike = _with_as_many(alarms, floored, played.estimates, final.deciding)
        return np.where(np.isin(self.problem.labels[rows], floored), decisions, alike)

    def outcome(self, final: Contender, by_stand_ins: Array | None = None) -> Outcome:
        """What `final` spends and gets wrong, given its stand-ins' decision on each row."""
        problem, rows, game = self.problem, self.rows, self.problem.game
        played = self.replay(final.candidate)
        decisions = played.decisions(final.deciding)
        # One class for everyone is not fitted to any row, whereas folds may each choose another.
        stood_in = by_stand_ins is not None and not (game.classes and np.ptp(decisions) == 0)
        if by_stand_ins is not None and stood_in:
            decisions = by_stand_ins[rows].astype(decisions.dtype)
        truth = problem.labels[rows], problem.cases[rows]
        stakes = game.loss, game.error_cost
        return Outcome(played.spent(game.features), decisions, *truth, *stakes, stood_in)

    def spending_as(
        self, final: Candidate, make: Callable[[float], C], rows: Array, cost: float
    ) -> C:
        """The stand-in that spends most nearly what `final` does on `rows`. No label is read.

        `make(0)` is the fold's own choice, and it buys more as its argument rises. `cost` is
        roughly what a case costs, mistakes included.
        """

        def spend(candidate: Candidate) -> float:
            played = self.play(candidate, rows[:: math.ceil(len(rows) / SPENDING_ROWS)])
            return float(played.spent(self.problem.game.features).mean())

        target, tried = spend(final), list[tuple[float, C]]()
        low, eagerness, high = -math.inf, 0.0, math.inf
        for _ in range(TRIES):
            candidate = make(eagerness)
            excess = spend(candidate) - target
            tried.append((abs(excess), candidate))
            if abs(excess) <= CLOSE * cost:
                break
            low, high = (low, eagerness) if excess > 0 else (eagerness, high)
            step = math.copysign(abs(eagerness) + 0.4, -excess)
            eagerness = (low + high) / 2 if math.isfinite(high - low) else eagerness + step
        return min(tried, key=lambda each: each[0])[1]


def _with_as_many(alarms: Mask, floored: list[int], chances: Floats, loss: Loss) -> Array:
    """Decisions that name a `floored` class for as many rows as `alarms` has: the likeliest."""
    assert isinstance(loss, CostMatrix)
    expected, has_floor = chances @ loss.matrix, np.isin(range(len(loss.classes)), floored)
    alarm, calm = np.where(has_floor, expected, np.inf), np.where(has_floor, np.inf, expected)
    ranked = np.lexsort([~alarms, np.arctan2(alarm.min(axis=1), calm.min(axis=1))])
    likeliest = ranked.argsort() < alarms.sum()
    return np.asarray(np.where(likeliest, alarm.argmin(axis=1), calm.argmin(axis=1)))
