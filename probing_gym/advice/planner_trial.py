"""Trying the planner on the same held-out rows as the panel and the tree."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

import numpy as np
from joblib import Parallel, delayed  # type: ignore[import-untyped]

from probing_gym.advice.floors import Floors, Rehearsal
from probing_gym.advice.held_out import HEAVY, Contender, HeldOut
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.planned import FittedPlan, finish_plan, fit_plan, more_eager
from probing_gym.advice.verdict import WORTH_READING
from probing_gym.arrays import Array, Floats
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.learning.planning import cannot_plan
from probing_gym.learning.planning.planner import FEW_UNUSUAL, TINY_TABLE, Progress
from probing_gym.learning.predictor import decide

LEAST_CASES = TINY_TABLE
"""On fewer training cases, networks seldom win, and a win could not be told from luck."""
FOLDS = {0: 5, 100_000: 4, HEAVY: 3, 1_500_000: 2}
"""By the table's size. A large table has fewer, to bound the time."""
THREADS = 2
"""This many stand-ins train at once. More would take memory, and mostly wait for each other."""
SPELLS, STAND_IN_SPELLS = 3, 1
"""How long a plan for a number is finished. Its stand-ins get less, to bound the time."""


class PlannerTrial:
    """It raises at once if the planner is `asked` for and cannot be had.

    Attributes:
        fits: how many plans `run` trains at most, counting the final one once.
        note: why the planner has no outcome, if it has none.
    """

    def __init__(self, held_out: HeldOut, seed: int, asked: str) -> None:
        self._held_out, self._problem, self._seed = held_out, held_out.problem, seed
        self._forced, self.note = asked == "planner", None
        if asked not in ("best", "planner"):
            self.note = f"The planner was not tried, since the {asked} was asked for."
        elif reason := self._obstacle():
            if self._forced:
                raise InputError(f"--policy planner cannot be had here: {reason}")
            self.note = f"The planner was not tried: {reason}"
        count = min(count for size, count in FOLDS.items() if held_out.size >= size)
        self._folds = held_out.folds(count) if held_out.in_turn else []
        self.fits = 0 if self.note else 1 + len(self._folds)

    def _obstacle(self) -> str | None:
        problem, rows, required = self._problem, self._held_out.training, self._problem.required
        if not any(problem.affordable(required | {test}) for test in problem.for_sale - required):
            return "every test is free, required or past the budget, so it has none to choose."
        labels = problem.labels[rows][np.unique(problem.cases[rows], return_index=True)[1]]
        if not self._forced and len(labels) < LEAST_CASES:
            return f"it needs {LEAST_CASES:,} cases to learn from."
        unusual = len(labels) - np.bincount(labels).max() if problem.game.classes else len(labels)
        if not self._forced and unusual < FEW_UNUSUAL:
            return f"it needs {FEW_UNUSUAL} cases outside the commonest class to learn from."
        return cannot_plan(problem.game)

    def run(
        self,
        rivals: Sequence[Outcome],
        guide: Rehearsal | None,
        progress: Callable[[float, str], object],
    ) -> tuple[Contender, Outcome] | None:
        """The plan and its outcome, unless it has no hope against `rivals`.

        `guide` is the panel's rehearsal, under floors. `progress` is told how many of the `fits`
        are done.
        """
        if self.note:
            return None
        held_out, problem = self._held_out, self._problem
        fitting, finishing = self._stages(lambda share: progress(share, "Training the planner"))
        fitted = self._final(guide, fitting)
        final = _contender(fitted, problem.floors)
        # The plan was tuned on its rehearsal. So that can rule it out, but is never reported.
        game, rehearsal = problem.game, fitted.rehearsal
        losses = game.loss(decide(final.deciding, rehearsal.unseen), rehearsal.labels)
        cost = float((rehearsal.spent + game.error_cost * losses).mean())
        if held_out.in_turn and not self._forced:
            places = held_out.rows.argsort()[fitted.rows]
            to_beat = [(rival.spent + rival.mistakes)[places].mean() for rival in rivals]
            if cost >= (1 - WORTH_READING) * min(to_beat, default=np.inf):
                self.note = (
                    "The planner was tried, and a first check showed that it would not save."
                )
                return None
        plan = finish_plan(problem, held_out.training, self._seed, fitted, SPELLS, finishing)
        final = Contender(plan, final.deciding)
        if not held_out.in_turn:
            return final, held_out.outcome(final)
        checked = self._check(
            final, fitted.stakes, cost, lambda fits: progress(1 + fits, "Checking the planner")
        )
        return final, held_out.outcome(final, checked)

    def _stages(self, progress: Progress) -> tuple[Progress, Progress]:
        """One plan's `progress`, while it is fitted and while it is finished."""
        first = 1.0 if self._problem.game.classes else 0.5
        return lambda s: progress(first * s), lambda s: progress(first + (1 - first) * s)

    def _check(
        self, final: Contender, stakes: ProbingGame, cost: float, progress: Progress
    ) -> Floats:
        """Each row's decision by the stand-in of its fold."""
        decisions = np.zeros(len(self._problem.labels))
        shares, lock = np.zeros(len(self._folds)), Lock()

        def check(fold: int, rows: Array) -> None:
            def report(share: float) -> None:
                with lock:
                    shares[fold] = share
                    progress(float(shares.sum()))

            stand_in = self._stand_in(final, stakes, rows, cost, report)
            decisions[rows] = self._held_out.decisions(stand_in, final, rows)

        jobs = (delayed(check)(fold, rows) for fold, rows in enumerate(self._folds))
        Parallel(THREADS, require="sharedmem")(jobs)
        return decisions

    def _final(self, guide: Rehearsal | None, progress: Progress) -> FittedPlan:
        """The plan to save. If a floor on recall binds, it is trained again at raised stakes."""
        problem, made = self._problem, list[FittedPlan]()
        tries = 2 if problem.floors else 1

        def make(stakes: ProbingGame) -> tuple[FittedPlan, Rehearsal]:
            def report(share: float) -> None:
                progress((len(made) + share) / tries)

            made.append(fit_plan(problem, self._held_out.training, self._seed, stakes, report))
            return made[-1], made[-1].rehearsal

        if problem.floors:
            return problem.floors.cheapest(make, tries, guide)[0]
        return make(problem.game)[0]

    def _stand_in(
        self, final: Contender, stakes: ProbingGame, rows: Array, cost: float, progress: Progress
    ) -> Contender:
        """A plan that never saw `rows`, and spends on them what `final` does."""
        held_out, problem = self._held_out, self._problem.for_fold(rows)
        own, (fitting, finishing) = held_out.without(rows), self._stages(progress)
        fold = fit_plan(problem, own, self._seed, stakes, fitting)
        if problem.floors:  # Its cut-off vouches for the floors only if it buys as it rehearsed.
            return _contender(fold, problem.floors)
        plan = finish_plan(problem, own, self._seed, fold, STAND_IN_SPELLS, finishing)
        eager = partial(more_eager, plan)
        return Contender(
            held_out.spending_as(final.candidate, eager, rows, cost), problem.game.loss
        )


def _contender(fitted: FittedPlan, floors: Floors) -> Contender:
    deciding = floors.threshold(fitted.rehearsal).loss if floors else floors.game.loss
    return Contender(fitted.candidate, deciding)
