"""The whole procedure: make each kind of policy, score it on held-out rows, and pick one."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from probing_gym.advice.advice import Advice
from probing_gym.advice.held_out import HeldOut
from probing_gym.advice.planner_trial import PlannerTrial
from probing_gym.advice.problem import Problem
from probing_gym.advice.readable import Readable
from probing_gym.advice.selection import MOST_ROWS, Selection
from probing_gym.advice.verdict import KINDS, readable_kinds, verdict
from probing_gym.errors import InputError
from probing_gym.learning.additive.predictor import AdditivePredictor

__all__ = ["POLICIES", "Advice", "advise"]

POLICIES = ("best", *KINDS)
PLAN_WORK = 6
"""Training a plan takes about as long as this many selections."""


def advise(
    problem: Problem,
    seed: int = 0,
    holdout: float | None = None,
    progress: Callable[[float, str], object] = lambda share, words: None,
    policy: str = "best",
) -> Advice:
    """Choose tests, and score the choosing on held-out rows.

    Args:
        holdout: the share of rows set aside, or 0 to hold out every row in turn. By default that
            depends on the table's size.
        progress: is told the share of the work that is done, and what is being done.
        policy: the kind to save. For "panel" and "tree", the planner is not trained.
    """
    if policy not in POLICIES:
        raise InputError(f"--policy is {policy!r}. Give one of {', '.join(POLICIES)}.")
    held_out = HeldOut(problem, holdout, seed)
    trial = PlannerTrial(held_out, seed, policy)
    folds = held_out.splits if held_out.in_turn else []
    selections = 1 + len(folds)
    work = selections + PLAN_WORK * trial.fits
    with threadpool_limits(1):  # The matrices are small, and threads only get in each other's way.
        progress(0.0, "Choosing tests")
        selection = Selection(problem, held_out.training, seed)
        readable, chosen = Readable(selection, held_out), []
        for done, rows in enumerate(folds, 1):
            progress(done / work, "Checking the choice")
            fold = Selection(problem.for_fold(rows), held_out.without(rows), seed)
            chosen.append(fold.best())
            readable.stand_in(fold, rows)
        outcomes, frontier = readable.outcomes()
        contenders = {"panel": readable.panel, "tree": readable.tree}
        rivals = [outcomes[kind] for kind in readable_kinds(outcomes, problem.floors)]
        planned = trial.run(
            rivals,
            readable.rehearsal,
            lambda fits, words: progress((selections + PLAN_WORK * fits) / work, words),
        )
    if planned is not None:
        contenders["planner"], outcomes["planner"] = planned
    kind, simpler = verdict(outcomes, problem.floors, policy)
    progress(1.0, "Done")
    return Advice(
        problem=problem,
        seed=seed,
        selection=selection,
        rows=held_out,
        contenders=contenders,
        outcomes=outcomes,
        kind=kind,
        readable=simpler,
        flip_prices=readable.flip_prices,
        ladders=readable.ladders,
        frontier=frontier,
        chosen=chosen or [readable.buy],
        planner_note=trial.note,
        notes=_notes(problem, selection.predictor),
    )


def _notes(problem: Problem, predictor: AdditivePredictor) -> list[str]:
    notes = []
    if (cases := int(problem.cases.max()) + 1) < (rows := len(problem.cases)):
        owner = problem.table.reading.split_by
        why = f"rows with one {owner!r}, or copies of a row," if owner else "copies of a row"
        notes.append(f"The {rows:,} rows are {cases:,} cases: {why} were always kept together.")
    if len(predictor.labels) == MOST_ROWS:
        notes.append(f"The choice was made on a random {MOST_ROWS:,} of the training rows.")
    if predictor.passed_over:
        notes.append(
            f"The table is too wide for its rows or for the search, which passed over the "
            f"{predictor.passed_over:,} features that tell least on their own."
        )
    gappy = [c.name for c in problem.columns if np.isnan(c.values).mean() > 0.2]
    if gappy and not problem.table.reading.use_blanks:
        notes.append(
            f"Over a fifth of the cells are blank in {', '.join(map(repr, gappy[:8]))}. A blank "
            "is paid for and tells nothing, so these may be worth more than they seem here."
        )
    return notes
