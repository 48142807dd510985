"""Which rows of a file are its header and its cases, and which are titles, units or totals.

Every row that is passed over is named in a note.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from probing_gym.errors import InputError
from probing_gym.tables import cells
from probing_gym.tables.grid import Grid, Sheet, name_lines
from probing_gym.tables.header import column_names, find_header, join_header
from probing_gym.tables.options import Reading, check_size
from probing_gym.tables.profile import Profile, filled_cells, preview
from probing_gym.tables.skipped_rows import only_cases
from probing_gym.text import counted

SAMPLE_ROWS = 120


def find_table(grid: Grid, reading: Reading, expected: Sequence[str], keep_empty: bool) -> Sheet:
    """The sheet of cases in `grid`."""
    if not grid.rows:
        raise InputError(f"{grid.source} is empty. Check that it was saved in full.")
    profile = Profile(grid.rows[:SAMPLE_ROWS], expected)
    header, first = find_header(grid, profile, reading)
    names, start = None, first
    if header is not None:
        names, rows = join_header(grid, profile, header, look_below=reading.header is None)
        start, first = rows.start, rows.stop
    if start:
        grid.notes.append(
            f"Skipped {name_lines(grid.lines[:start])} above the table "
            f"({preview(grid.rows[0])}). --header names the line of the column names."
        )
    kept = list(range(first, len(grid.rows)))
    if not reading.keep_rows:
        kept = only_cases(grid, kept, [] if header is None else grid.rows[header], profile)
    if not kept:
        raise InputError(f"{grid.source} has column names but no rows. Check the export.")
    width, names = _width(grid, kept, names)
    kept = _without_ragged(grid, kept, width, reading)
    check_size(grid.source, len(kept), width)

    table = np.empty((len(kept), width), dtype=object)
    for position, row in enumerate(kept):
        table[position] = grid.rows[row]
    keep_empty = (keep_empty and names is None) or len(reading.names) == width
    used = [
        index
        for index in range(width)
        if keep_empty or (names and names[index]) or any(map(cells.text, table[:, index]))
    ]
    if names is None and used != list(range(len(used))):
        grid.notes.append("The file has no header, and its empty columns were not numbered.")
    given = [names[index] if names else "" for index in used]
    final, nameless = column_names(grid.source, given, reading)
    columns = {name: table[:, index] for name, index in zip(final, used, strict=True)}
    lines = np.array(grid.lines)[kept]
    form = grid.format | {"header": "none" if header is None else f"line {grid.lines[header]}"}
    has_header = header is not None or bool(reading.names)
    types = dict(zip(final, grid.types, strict=False))
    written = {cells.text(cell): cell for cell in ([] if header is None else grid.rows[header])}
    return Sheet(
        grid.source, columns, lines, form, grid.notes, has_header, nameless, types, written
    )


def _width(
    grid: Grid, kept: Sequence[int], names: list[str] | None
) -> tuple[int, list[str] | None]:
    """How many cells a row must have, and the header at that length."""
    widths = Counter(len(grid.rows[row]) for row in kept)
    usual = widths.most_common(1)[0][0]
    if names is None or widths[len(names)] == widths[usual]:
        return (usual, None) if names is None else (len(names), names)
    rows = [grid.rows[row] for row in kept if len(grid.rows[row]) == usual]
    if usual < len(names):
        return (len(names), names) if any(names[usual:]) else (usual, names[:usual])
    if not any(filled_cells(row[len(names) :]) for row in rows):
        return usual, names + [""] * (usual - len(names))
    labels = [cells.text(row[0]) for row in rows]
    numbered = labels == [str(number + 1) for number in range(len(rows))]
    if usual == len(names) + 1 and numbered and len(rows) == len(kept) > 1:
        return usual, ["", *names]  # As R writes row numbers.
    return len(names), names


def _without_ragged(grid: Grid, kept: list[int], width: int, reading: Reading) -> list[int]:
    ragged = [row for row in kept if len(grid.rows[row]) != width]
    if not ragged:
        return kept
    lines = name_lines([grid.lines[row] for row in ragged])
    if not reading.skip_bad_rows or len(ragged) == len(kept):
        others = f" So it is on {lines}." if len(ragged) > 1 else ""
        remedy = "Mend it, or leave such rows out with --skip-bad-rows."
        if len(ragged) > len(kept) / 3 or ragged[:10] == kept[:10]:
            remedy = (
                "Check --separator and --header, and that numbers with commas in them are quoted."
            )
        raise InputError(
            f"{grid.source}, line {grid.lines[ragged[0]]}: the row has "
            f"{counted(len(grid.rows[ragged[0]]), 'cell')}, and the table has "
            f"{counted(width, 'column')}.{others} {remedy}"
        )
    grid.notes.append(f"Dropped {counted(len(ragged), 'row')} of the wrong length: {lines}.")
    return [row for row in kept if len(grid.rows[row]) == width]
