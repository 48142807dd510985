"""Past cases: their rows, as part of the first entry of the journal."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from probing_gym.advice.reading import Test
from probing_gym.advice.sheet import as_written_in
from probing_gym.errors import InputError, unknown
from probing_gym.learning.online import MEMORY
from probing_gym.live.terms import beyond_range, read_outcome, to_fact
from probing_gym.tables import cells
from probing_gym.tables.columns import RawColumn
from probing_gym.tables.files import read_sheet
from probing_gym.tables.options import Reading
from probing_gym.text import counted


def read_past(
    source: Any, tests: Sequence[Test], target: Test, reading: Reading, seed: int
) -> tuple[list[Test], dict[str, list[Any]], list[str]]:
    """The tests as the source writes them, its results and outcomes by name, and some notes.

    The rows are shuffled, since a file that is sorted by outcome would look like a changing world.
    """
    declared = [*tests, target]
    sheet = read_sheet(source, reading, [test.name for test in declared])
    raw = {
        test.name: RawColumn(sheet, column, reading, test.type)
        for test in declared
        if (column := cells.match(test.name, sheet.columns)) is not None
    }
    if target.name not in raw:
        problem = unknown("column", target.name, sheet.columns)
        raise InputError(f"{sheet.source} needs the outcomes. {problem} Name it with target.")
    if len(raw) == 1:
        raise InputError(
            f"{sheet.source} has no column for any test, such as {tests[0].name!r}. Rename them."
        )
    (*tests, target), _ = as_written_in(declared, raw, reading, raw)
    past: dict[str, list[Any]] = {test.name: [] for test in declared}
    remarks: Counter[str] = Counter()
    kept = 0
    for row in np.random.default_rng(seed).permutation(len(sheet.lines)):
        if kept == MEMORY:
            sheet.notes.append(f"Only {MEMORY:,} of the past cases, drawn at random, are used.")
            break
        cell = {name: sheet.columns[column.name][row] for name, column in raw.items()}
        try:
            outcome, _ = read_outcome(target, cell[target.name])
            read = [test.read(cell.get(test.name)) for test in tests if outcome is not None]
        except InputError as error:
            raise InputError(f"{sheet.source}, {sheet.where(row)}: {error}") from None
        if outcome is None:
            remarks[f"{target.name} is blank, so the case was left out."] += 1
            continue
        kept += 1
        past[target.name].append(outcome)
        for test, (value, remark) in zip(tests, read, strict=True):
            past[test.name].append(to_fact(test, value))
            if remark := beyond_range(test, value) or remark:
                remarks[remark] += 1
    if not kept:
        raise InputError(f"No case in {sheet.source} has an outcome. Leave past out.")
    notes = [f"{sheet.source} has no column {own.name!r}." for own in tests if own.name not in raw]
    notes += [f"In {counted(rows, 'past case')}, {note}" for note, rows in remarks.most_common(10)]
    return list(tests), past, [*sheet.notes, *notes]
