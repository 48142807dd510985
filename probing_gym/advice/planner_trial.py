"""Trying the planner on the same held-out rows as the panel and the tree."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from probing_gym.advice.floors import Rehearsal
from probing_gym.advice.held_out import Contender, HeldOut
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.planned import FittedPlan, fit_plan, more_eager
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.learning.planning import cannot_plan
from probing_gym.learning.predictor import decide

LEAST_CASES = 500
"""On fewer training cases, networks seldom win, and a win could not be told from luck."""
FOLDS, FEWER_FOLDS, MANY_CELLS = 5, 3, 400_000
"""A table with this many cells has fewer folds, to bound the time."""
PROMISE = 1.0
"""The folds are trained only if the plan's rehearsal saves this many standard errors."""

Progress = Callable[[float, str], object]


class PlannerTrial:
    """It raises at once if the planner is `asked` for and cannot be had.

    Attributes:
        fits: the most plans that `run` trains, if the floors on recall do not call for one more.
        note: why the planner has no outcome, if it has none.
    """

    def __init__(self, held_out: HeldOut, seed: int, asked: str) -> None:
        self._held_out, self._problem, self._seed = held_out, held_out.problem, seed
        self._forced = asked == "planner"
        self.note = self._obstacle(asked)
        count = FEWER_FOLDS if self._problem.results.size > MANY_CELLS else FOLDS
        self._folds = held_out.folds(count) if held_out.in_turn else []
        self.fits = 0 if self.note else 1 + len(self._folds)

    def _obstacle(self, asked: str) -> str | None:
        problem = self._problem
        if asked not in ("best", "planner"):
            return f"The planner was not tried, since the {asked} was asked for."
        reason = cannot_plan(problem.game)
        if not any(
            problem.affordable(problem.required | {test})
            for test in problem.for_sale - problem.required
        ):
            reason = "no test is left for it to choose."
        if reason and self._forced:
            raise InputError(f"--policy planner cannot be had: {reason} Or drop that flag.")
        if (
            not self._forced
            and len(np.unique(problem.cases[self._held_out.training])) < LEAST_CASES
        ):
            reason = f"it needs {LEAST_CASES} cases to learn from."
        return reason and f"The planner was not tried: {reason}"

    def run(
        self, rivals: Sequence[Outcome], guide: Rehearsal | None, progress: Progress
    ) -> tuple[Contender, Outcome] | None:
        """The plan and its outcome, unless it has no hope against `rivals`.

        `guide` is the panel's rehearsal, under floors.
        `progress` is told how many of the `fits` are done.
        """
        if self.note:
            return None
        held_out, problem = self._held_out, self._problem
        fitted = self._final(guide, lambda share: progress(share, "Training the planner"))
        final = self._contender(fitted)
        if not held_out.in_turn:
            return final, held_out.outcome(final)
        if not self._forced and not all(self._promises(fitted, rival) for rival in rivals):
            self.note = "The planner was tried, and a first check showed no clear saving from it."
            return None
        decisions = np.zeros(len(problem.labels))
        for done, rows in enumerate(self._folds, 1):

            def report(share: float, done: int = done) -> None:
                progress(done + share, "Checking the planner")

            fold = fit_plan(problem, held_out.without(rows), self._seed, fitted.stakes, report)
            plan = held_out.spending_as(final.candidate, partial(more_eager, fold.candidate), rows)
            decisions[rows] = held_out.decisions(
                self._contender(fold)._replace(candidate=plan), rows
            )
        return final, held_out.outcome(final, decisions)

    def _final(self, guide: Rehearsal | None, progress: Callable[[float], object]) -> FittedPlan:
        """The plan to save. If a floor on recall binds, it is trained again at raised stakes."""
        problem, made = self._problem, list[FittedPlan]()
        tries = 2 if problem.floors else 1

        def make(stakes: ProbingGame) -> tuple[FittedPlan, Rehearsal]:
            def report(share: float) -> None:
                progress((len(made) + share) / tries)

            made.append(fit_plan(problem, self._held_out.training, self._seed, stakes, report))
            return made[-1], made[-1].rehearsal

        return (
            problem.floors.cheapest(make, tries, guide) if problem.floors else make(problem.game)
        )[0]

    def _contender(self, fitted: FittedPlan) -> Contender:
        floors = self._problem.floors
        deciding = floors.threshold(fitted.rehearsal).loss if floors else self._problem.game.loss
        return Contender(fitted.candidate, deciding)

    def _promises(self, fitted: FittedPlan, rival: Outcome) -> bool:
        """Whether the rehearsal beats `rival`. It tuned the plan, so it is never reported."""
        game, rehearsal = self._problem.game, fitted.rehearsal
        decisions = decide(self._contender(fitted).deciding, rehearsal.unseen)
        own = rehearsal.spent + game.error_cost * game.loss(decisions, rehearsal.labels)
        places = self._held_out.rows.argsort()[fitted.rows]
        savings = (rival.spent + rival.mistakes)[places] - own

        return bool(savings.mean() > PROMISE * savings.std() / np.sqrt(len(savings)))
