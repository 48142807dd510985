"""The whole procedure, and its cost on rows that played no part in it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from probing_gym.advice.outcome import Outcome
from probing_gym.advice.policy import Policy, Stakes
from probing_gym.advice.problem import Problem
from probing_gym.advice.reading import Test
from probing_gym.advice.selection import MOST_ROWS, NOTHING, Selection
from probing_gym.advice.steps import Node, play
from probing_gym.advice.tree import Grower
from probing_gym.arrays import Array, Floats
from probing_gym.errors import InputError
from probing_gym.learning.additive.predictor import AdditivePredictor
from probing_gym.tables.columns import missing_words, type_of
from probing_gym.tasks.features import Group, Subset
from probing_gym.tasks.splits import case_ranks, folds, hold_out

LEAST_CASES = 20
LARGE = 5_000
"""From this many cases on, with 300 in each class, one held-out share is precise enough."""
HELD_OUT = 0.3
FRONTIER_POINTS = 7


@dataclass(frozen=True, eq=False)
class Advice:
    problem: Problem
    seed: int
    buy: Subset
    flip_prices: dict[int | Group, float | None]
    panel: Node
    tree: Node
    outcomes: dict[str, Outcome]
    """Of "panel", "tree", "all" and "nothing"."""
    frontier: list[tuple[Subset, Outcome]]
    held_out: list[Array]
    """The rows of each split. With one split, `panel` and `tree` never saw them."""
    chosen: list[Subset]
    """What was bought without each split's rows."""
    notes: list[str]

    @property
    def tree_saves(self) -> bool:
        saving = self.outcomes["tree"].saving_over(self.outcomes["panel"])
        return self.tree.rule is not None and saving.low > 0

    def kind(self, asked: str = "best") -> str:
        """Which policy is meant: the best is the tree only if it clearly saves more."""
        return asked if asked != "best" else "tree" if self.tree_saves else "panel"

    def policy(self, asked: str = "best") -> Policy:
        game, kind = self.problem.game, self.kind(asked)
        return Policy(
            describe_features(self.problem),
            game.features,
            Stakes(
                game.target, self.problem.target.unit, game.loss, game.error_cost, game.currency
            ),
            self.tree if kind == "tree" else self.panel,
            asdict(self.outcomes[kind].cost),
        )


def advise(
    problem: Problem,
    seed: int = 0,
    holdout: float | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Advice:
    """Choose tests, and score the choosing on held-out rows.

    `holdout` is the share of rows set aside, or 0 to hold out every row in turn. By default
    that depends on the table's size.
    """
    splits = _splits(problem, holdout, seed)
    total = len(splits) + (len(splits) > 1)
    progress(0, total)
    with threadpool_limits(1):  # The matrices are small, and threads only get in each other's way.
        final = Selection(problem, _training(problem, splits[0] if total == 1 else []), seed)
        flips, buy, price = final.flip_prices(), final.best(), problem.price
        frontier = sorted({buy, *final.frontier(FRONTIER_POINTS)}, key=price)
        frontier = [tests for tests in frontier if tests == buy or price(tests) != price(buy)]
        panel, tree = _panel(final, buy), Grower(final).grow()
        played, chosen = [], []
        for done, rows in enumerate(splits, total - len(splits)):
            progress(done, total)
            fold = final if total == 1 else Selection(problem, _training(problem, rows), seed)
            chosen.append(fold.best())
            sets = [chosen[-1], problem.for_sale, NOTHING]
            sets += [fold.best_under(price(tests)) for tests in frontier]
            roots = [tree if total == 1 else Grower(fold).grow(), *(_panel(fold, s) for s in sets)]
            played.append([play(root, problem.results[rows], problem.game) for root in roots])
    progress(total, total)
    outcomes = [_outcome(problem, splits, plays) for plays in zip(*played, strict=True)]
    named = dict(zip(("tree", "panel", "all", "nothing"), outcomes, strict=False))
    points = list(zip(frontier, outcomes[len(named) :], strict=True))
    notes = _notes(problem, final.predictor)
    return Advice(problem, seed, buy, flips, panel, tree, named, points, splits, chosen, notes)


def _training(problem: Problem, held_out: ArrayLike) -> Array:
    return np.setdiff1d(np.arange(len(problem.labels)), held_out)


def _panel(selection: Selection, tests: Subset) -> Node:
    return Node(tests, selection.predictor.model(tests))


def _splits(problem: Problem, holdout: float | None, seed: int) -> list[Array]:
    """The held-out rows of each split."""
    cases, labels = int(problem.cases.max()) + 1, problem.labels
    if cases < LEAST_CASES:
        raise InputError(
            f"{problem.table.source} has {cases} separate cases, counting copies of a row "
            f"and rows that --split-by keeps together as one. Advice needs {LEAST_CASES} or more."
        )
    ranks = case_ranks(problem.cases, np.random.default_rng([seed, 0]), labels)
    if holdout is None:
        rarest = np.bincount(labels).min() if problem.game.classes else cases
        holdout = HELD_OUT if cases >= LARGE and rarest >= 300 else 0.0
    if holdout == 0:
        count = 10 if len(labels) <= 1_000 else 5
        return [np.flatnonzero(folds(ranks, count) == fold) for fold in range(count)]
    if not (0 < holdout < 1 and min(holdout, 1 - holdout) * cases >= LEAST_CASES / 2):
        raise InputError(
            f"--holdout {holdout:g} must leave {LEAST_CASES // 2} of the {cases:,} cases on each "
            "side. Give a share such as 0.3, or 0 to hold out every row in turn."
        )
    return [np.flatnonzero(hold_out(ranks, holdout))]


def _outcome(
    problem: Problem, splits: list[Array], plays: Sequence[tuple[Floats, Array]]
) -> Outcome:
    rows, game = np.concatenate(splits), problem.game
    spent, decisions = (np.concatenate(part) for part in zip(*plays, strict=True))
    truth = problem.labels[rows], problem.cases[rows]
    return Outcome(spent, decisions, *truth, game.loss, game.error_cost)


def _notes(problem: Problem, predictor: AdditivePredictor) -> list[str]:
    notes = []
    if (cases := int(problem.cases.max()) + 1) < (rows := len(problem.cases)):
        owner = problem.table.reading.split_by
        why = f"rows with one {owner!r}, or copies of a row," if owner else "copies of a row"
        notes.append(f"The {rows:,} rows are {cases:,} cases: {why} were never split up.")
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


def describe_features(problem: Problem) -> list[Test]:
    table = problem.table
    names = [*table.names, *table.left_out, problem.target.name]
    return [
        Test(
            column.name,
            type_of(column),
            column.categories,
            column.unit,
            () if column.categories else (np.nanmin(column.values), np.nanmax(column.values)),
            column.convention,
            tuple(missing_words(table.reading.missing, column.name, names)),
        )
        for column in problem.columns
    ]
