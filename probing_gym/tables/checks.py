"""What an analyst should know about a table before trusting advice from it."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probing_gym.arrays import Mask
from probing_gym.tables import cells
from probing_gym.tables.column import Column
from probing_gym.tables.grid import flag
from probing_gym.tables.ids import sign_of_id
from probing_gym.tables.outliers import far_repeats
from probing_gym.tables.table import Table
from probing_gym.text import EPOCH, counted, quantity

LEAK = 0.03
"""A column gives the target away if, alone, it leaves this share of the error of guessing."""


@dataclass(frozen=True)
class Diagnostic:
    column: str
    kind: str
    message: str


def check_table(table: Table, seed: int = 0) -> list[Diagnostic]:
    findings = []
    for column in table.columns:
        for kind, message in _check_column(column, table.target, table.reading.use_blanks, seed):
            findings.append(Diagnostic(column.name, kind, f"{column.name!r} {message}"))
    target = table.target
    if table.outcomes is not None:
        for kind, message in _codes_for_blanks(table.outcomes):
            findings.append(
                Diagnostic(table.outcomes.name, kind, f"{table.outcomes.name!r} {message}")
            )
    if target is not None and target.categories:
        counts = np.bincount(target.values.astype(int), minlength=len(target.categories))
        rare = [
            f"{name!r} ({n})" for name, n in zip(target.categories, counts, strict=True) if n < 10
        ]
        if rare:
            message = (
                f"{target.name!r} has classes with under 10 rows, too few to learn from: "
                f"{', '.join(rare[:8])}. Check their spelling, or merge classes with --positive."
            )
            findings.append(Diagnostic(target.name, "rare class", message))
    return findings


def _check_column(
    column: Column, target: Column | None, use_blanks: bool, seed: int
) -> Iterator[tuple[str, str]]:
    blank = np.isnan(column.values)
    known = column.values[~blank]
    distinct = np.unique(known)
    if len(distinct) == 1:
        value = (
            column.categories[int(known[0])] if column.categories else cells.text(known[0].item())
        )
        yield "constant", f"is constant (always {value!r}), so it can tell nothing."
    elif target is not None and _error_left(column, target, seed) <= LEAK:
        yield (
            "gives the target away",
            "gives the target away: alone, it predicts nearly every row. If it is only known "
            f"afterwards, pass {flag('--drop', column.name)} to leave it out.",
        )
    if target is not None and blank.any() and _blanks_predict(blank, target):
        effect = (
            "With --use-blanks that earns credit, which may vanish on live cases."
            if use_blanks
            else "They earn no credit, since a live case will not come with that hint."
        )
        yield (
            "blanks predict the target",
            f"has blanks that predict the target: {_contrast(blank, target)}. {effect}",
        )
    yield from _codes_for_blanks(column)
    if words := [name for name in column.categories if cells.key(name) in cells.NO_NUMBER]:
        yield (
            "code for a blank",
            f"has the category {words[0]!r}. If that stands for a blank, pass "
            f"{flag('--missing', column.name, words[0])} to say so.",
        )
    numbers = [name for name in column.categories if cells.read_result(name)]
    if len(column.categories) / 2 < len(numbers) < len(column.categories):
        word = next(name for name in column.categories if name not in numbers)
        yield (
            "numbers and words",
            f"was read as categories because of {word!r}. If the rest are amounts, correct it "
            f"or pass {flag('--missing', column.name, word)} to read it as a blank.",
        )
    if sign := sign_of_id(column, target, seed):
        yield (
            "may be an id",
            f"may be an id: {sign}. If so, pass {flag('--split-by', column.name)} to leave it "
            "out and keep its rows together.",
        )


def _codes_for_blanks(column: Column) -> Iterator[tuple[str, str]]:
    exact = column.values[~np.isin(column.values, column.limits)]
    if column.categories or not (codes := far_repeats(exact)):
        return
    words = [_spelling(code, column) for code in codes]
    rows = counted(int(np.isin(column.values, codes).sum()), "row")
    flags = " ".join(flag("--missing", column.name, word) for word in words)
    yield (
        "code for a blank",
        f"holds {' and '.join(words)} in {rows}, far from its other values. If that stands "
        f"for a blank, pass {flags} to say so.",
    )


def _spelling(value: float, column: Column) -> str:
    if column.is_date:
        return cells.text(EPOCH + dt.timedelta(value))
    return cells.text(value).replace(".", column.convention or ".")


def _error_left(column: Column, target: Column, seed: int) -> float:
    """The error of predicting each row by the nearest other in this column, over guessing's."""
    known = ~np.isnan(column.values)
    if known.sum() < max(20, len(known) / 2):
        return 1.0
    # Shuffled first, so that a file sorted by its target makes no ties look alike.
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(known))
    rows = rows[np.argsort(column.values[rows], kind="stable")]
    truth, values = target.values[rows], column.values[rows]
    if not target.categories:  # Explaining a few extreme rows is not predicting nearly every row.
        low, high = np.quantile(truth, [0.05, 0.95])
        usual = (low <= truth) & (truth <= high) | (low == high)
        truth, values = truth[usual], values[usual]
    below, above = np.diff(values, prepend=-np.inf), np.diff(values, append=np.inf)
    nearest = np.where(below <= above, np.roll(truth, 1), np.roll(truth, -1))
    if target.categories:
        chance = 1 - float(((np.bincount(truth.astype(int)) / len(truth)) ** 2).sum())
        return float((nearest != truth).mean()) / chance if chance else 1.0
    # Errors are not squared, so that a merely good sensor is not accused.
    if not (np.ptp(truth) and np.ptp(values)):
        return 1.0
    by_neighbour = np.abs(nearest - truth).mean() / np.abs(truth - truth.mean()).mean() / 2**0.5
    by_line = np.sqrt(max(1 - np.corrcoef(values, truth)[0, 1] ** 2, 0))
    return float(min(by_neighbour, by_line))


def _blanks_predict(blank: Mask, target: Column) -> bool:
    from scipy import stats

    if not target.categories:
        test = stats.mannwhitneyu(target.values[blank], target.values[~blank])
        return bool(test.pvalue < 0.001)
    totals = np.bincount(target.values.astype(int))
    blanks = np.bincount(target.values[blank].astype(int), minlength=len(totals))
    tails = stats.hypergeom.sf(blanks - 1, len(blank), totals, blank.sum())
    return bool(tails.min() * len(totals) < 0.001)


def _contrast(blank: Mask, target: Column) -> str:
    inside, outside = target.values[blank], target.values[~blank]
    if not target.categories:
        return (
            f"its mean is {quantity(inside.mean(), 4)} in the {len(inside):,} blank rows and "
            f"{quantity(outside.mean(), 4)} in the rest"
        )
    labels = range(len(target.categories))
    label = max(labels, key=lambda k: (inside == k).mean() - (outside == k).mean())
    return (
        f"{(inside == label).mean():.0%} of its {len(inside):,} blank rows are "
        f"{target.categories[label]!r}, against {(outside == label).mean():.0%} of the rest"
    )
