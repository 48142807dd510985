"""A table of past cases: its target, its features, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from probing_gym.arrays import Array, Mask
from probing_gym.errors import InputError
from probing_gym.tables import cells
from probing_gym.tables.column import Column
from probing_gym.tables.columns import RawColumn, flag_notes
from probing_gym.tables.conversion import category_codes, read_columns
from probing_gym.tables.files import read_sheet
from probing_gym.tables.grid import COMPUTE, Sheet, flag, name_lines, quoted
from probing_gym.tables.ids import why_an_id
from probing_gym.tables.options import MAX_CATEGORIES, Reading
from probing_gym.tables.target import as_target, kind_hint, target_type
from probing_gym.text import counted


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    columns: Sequence[Column]
    target: Column | None
    lines: Array
    """Where each row is in the source."""
    format: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each column that is not a feature."""
    dropped_lines: Sequence[int] = ()
    """The rows that have no target."""
    owners: Array | None = None
    """For each row, a number for its value in the column of `Reading.split_by`."""
    reading: Reading = field(default_factory=Reading)
    outcomes: Column | None = None
    """The target's column before any classes were made of it."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def read_table(
    source: Any, target: object, reading: Reading, listed_names: Sequence[str] = ()
) -> Table:
    """Read a file or a data frame. Without a `target`, every column is a feature.

    The features of a file without a header take the `listed_names`, if there are as many.
    """
    sheet = read_sheet(source, reading, [] if target is None else [str(target)])
    if len(sheet.columns) < 2:
        raise InputError(
            f"{sheet.source} has only one column, {quoted(next(iter(sheet.columns)))}. It needs "
            "a target and a feature. If it has more, name their separator with --separator."
        )
    goal = None if target is None else _find_target(sheet, target)
    if not sheet.has_header and goal and len(listed_names) == len(sheet.columns) - 1:
        sheet = _named(sheet, goal, listed_names)
    names = list(sheet.columns)
    asked = {cells.find("column", name, names): kind for name, kind in reading.types.items()}
    whole, dropped, seen = sheet, [], {}
    if goal is not None:
        seen[goal] = RawColumn(sheet, goal, reading, asked.get(goal))
        if (without := _rows_without_target(seen[goal])).any():
            sheet, dropped = sheet.only(~without), sheet.lines[without].tolist()

    left_out = dict.fromkeys(cells.find_all("column", reading.drop, names), "dropped by --drop")
    owners = None
    if reading.split_by is not None:
        owner = cells.find("column", reading.split_by, names)
        seen[owner] = RawColumn(sheet, owner, reading, "category")
        owners = category_codes(seen[owner])[0]
        owners = np.where(owners < 0, -1 - np.arange(len(owners)), owners)
        left_out[owner] = "it says which rows stay together"
    if goal in left_out:
        raise InputError(f"{goal!r} is the target, so it cannot be dropped or split by.")

    kept = []
    for name in [name for name in names if name not in left_out]:
        kind = target_type(seen[name], asked.get(name)) if name == goal else asked.get(name)
        column = RawColumn(sheet, name, reading, kind)
        seen.setdefault(name, column)
        if column.blank.all():
            left_out[name] = _why_empty(column, whole)
        elif kind is None and (reason := why_an_id(column)):
            left_out[name] = reason
        else:
            kept.append(column)
    read = {column.name: column for column in read_columns(kept)}
    notes = [*sheet.notes, *(note for column in kept for note in column.notes)]
    notes += flag_notes(seen.values(), reading)
    outcomes = label = None
    if goal is not None:
        outcomes = read.pop(goal)
        label = as_target(outcomes, reading, asked.get(goal))
        notes += seen[goal].notes if outcomes.categories else []
        notes += [] if goal in asked else kind_hint(label, reading)
    for name, feature in read.items():
        if (count := len(feature.categories)) > MAX_CATEGORIES:
            raise InputError(
                f"Column {name!r} has {count:,} categories, and the limit is {MAX_CATEGORIES:,}. "
                f"Group them, or pass {flag('--drop', name)} to leave it out."
            )
    if not read:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in left_out.items())
        raise InputError(f"{sheet.source} has no features left ({reasons}). --type keeps one.")
    columns = list(read.values())
    return Table(
        sheet.source, columns, label, sheet.lines, sheet.format, notes, left_out, dropped,
        owners, reading, outcomes,
    )  # fmt: skip


def _find_target(sheet: Sheet, target: object) -> str:
    if not sheet.has_header and cells.match(target, sheet.columns) is None:
        raise InputError(
            f"{sheet.source} has no header, so its columns are named 0 to "
            f"{len(sheet.columns) - 1}, and there is no {target!r}. Give the target's position, "
            "name the columns with --names, or give the header's line with --header."
        )
    try:
        return cells.find("target column", target, sheet.columns)
    except InputError as error:  # A wrong encoding, header or sheet may be the cause.
        raise InputError(" ".join([str(error), *sheet.notes])) from None


def _named(sheet: Sheet, goal: str, names: Sequence[str]) -> Sheet:
    supply = iter(names)
    columns = {name if name == goal else next(supply): own for name, own in sheet.columns.items()}
    sheet.notes.append(
        f"The file has no header, so its features took the price list's names in order, from "
        f"{names[0]!r} to {names[-1]!r}. --names gives others."
    )
    return replace(sheet, columns=columns)


def _rows_without_target(column: RawColumn) -> Mask:
    blank = column.blank
    if column.type == "number":
        blank = np.isnan(column.readings("number")).all(axis=1) & ~column.strays("number")
    without: Mask = blank[column.codes]
    if without.all():
        remedy = COMPUTE if cells.UNCOMPUTED in column.distinct else "Choose another column."
        raise InputError(f"The target {column.name!r} is blank in every row. {remedy}")
    if lines := column.sheet.lines[without].tolist():
        column.sheet.notes.append(
            f"Dropped {counted(len(lines), 'row')} without a target: "
            f"{name_lines(lines, column.sheet.line_word)}."
        )
    return without


def _why_empty(column: RawColumn, whole: Sheet) -> str:
    """Why a column is blank in every case. The `whole` sheet still has the dropped rows."""
    if cells.UNCOMPUTED in column.distinct:
        return "its formulas were never computed"
    if any(column.changed.values()):
        return "--missing blanks all its values"
    if not RawColumn(whole, column.name, column.reading).blank.all():
        return "its values stand only on the rows that were dropped for having no target"
    return "it has no values"
