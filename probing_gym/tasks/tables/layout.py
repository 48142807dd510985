"""Which rows of a file are its header and its cases, and which are titles, units or totals.

Every row that is passed over is named in a note.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from probing_gym.errors import InputError
from probing_gym.tasks.tables import cells
from probing_gym.tasks.tables.cells import Cell
from probing_gym.tasks.tables.grid import Grid, Sheet, count, name_lines, quoted
from probing_gym.tasks.tables.options import Reading, check_size

SAMPLE_ROWS = 120
TOTALS = re.compile(r"(grand |sub ?)?(totals?|totale|totaal|sum|summe|gesamt|mean|average|avg):?")
BLANK, VALUE, WORD = range(3)


def find_table(grid: Grid, reading: Reading, expected: Sequence[str], keep_empty: bool) -> Sheet:
    """The sheet of cases in `grid`."""
    if not grid.rows:
        raise InputError(f"{grid.source} is empty. Check that it was saved in full.")
    shape = _Shape(grid.rows[:SAMPLE_ROWS], expected)
    header, first = _find_header(grid, shape, reading)
    start = first if header is None else header
    if start:
        grid.notes.append(
            f"Skipped {name_lines(grid.lines[:start])} above the table "
            f"({_glimpse(grid.rows[0])}). --header names the line of the column names."
        )
    kept = list(range(first, len(grid.rows)))
    names = None if header is None else [cells.text(cell) for cell in grid.rows[header]]
    if not reading.keep_rows:
        kept = _without_asides(grid, kept, names, shape)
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
    given = [names[index] if names else "" for index in used]
    final, nameless = column_names(grid.source, given, reading)
    columns = {name: table[:, index] for name, index in zip(final, used, strict=True)}
    lines = np.array(grid.lines)[kept]
    form = grid.format | {"header": "none" if header is None else f"line {grid.lines[header]}"}
    has_header = header is not None or bool(reading.names)
    return Sheet(grid.source, columns, lines, form, grid.notes, has_header, nameless)


def column_names(
    source: str, given: Sequence[str], reading: Reading
) -> tuple[list[str], tuple[str, ...]]:
    """Each column's name, and those that had none and are named by position."""
    if reading.names:
        listed = reading.names[0].split(",") if len(reading.names) == 1 else reading.names
        if len(listed) != len(given):
            raise InputError(
                f"--names gives {count(len(listed), 'name')}, and {source} has "
                f"{count(len(given), 'column')}. Name every column, the target too."
            )
        given = [cells.text(name) for name in listed]
    names = [name or str(position) for position, name in enumerate(given)]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{source} has {times} columns named {quoted(name)}. Rename them, give all the names "
            "with --names, or pass --header none if the first row is a case."
        )
    nameless = [name for name, own in zip(names, given, strict=True) if not own]
    return names, tuple(nameless) if any(given) else ()


class _Shape:
    """What the first rows suggest: which columns are in use, and which hold numbers or dates."""

    def __init__(self, rows: Sequence[Sequence[Cell]], expected: Sequence[str]) -> None:
        self.rows = rows
        self.expected = {cells.name_key(name) for name in expected if not name.isdigit()}
        body = [[_sort(cell) for cell in row] for row in rows[len(rows) // 2 :][-40:]]
        seen = Counter((index, sort) for row in body for index, sort in enumerate(row))
        columns = range(max(map(len, body)))
        self.numeric = [index for index in columns if seen[index, VALUE] > seen[index, WORD]]
        self.typical = float(np.median([len(row) - row.count(BLANK) for row in body]))

    def tally(self, row: Sequence[Cell]) -> tuple[int, int]:
        """How many values, and how many words, `row` has where values belong."""
        sorts = [_sort(row[index]) for index in self.numeric if index < len(row)]
        return sorts.count(VALUE), sorts.count(WORD)

    def names_expected(self, row: Sequence[Cell]) -> bool:
        return any(cells.name_key(cell) in self.expected for cell in row)

    def is_case(self, row: Sequence[Cell]) -> bool:
        values, words = self.tally(row)
        return values > words and len(_filled(row)) > self.typical / 2

    def stands_out(self, index: int) -> bool:
        """Whether a row that could be a case is rather a header: of years, say, or over words."""
        row, others = self.rows[index], self.rows[index + 1 :]
        texts = [cells.key(cell) for cell in row]
        if len(_filled(row)) > 2 and _filled(row) == [str(n) for n in range(len(_filled(row)))]:
            return True  # As pandas writes columns that have no names.
        if len(set(_filled(row))) < len(_filled(row)):
            return False
        return not self.numeric and not any(
            own and own == cells.key(cell)
            for other in others
            for own, cell in zip(texts, other, strict=False)
        )


def _find_header(grid: Grid, shape: _Shape, reading: Reading) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row below it."""
    if reading.header == 0:
        return None, 0
    if reading.header is not None:
        if reading.header not in grid.lines:
            raise InputError(
                f"--header is {reading.header}, but no row of {grid.source} starts on that line. "
                "Count lines from 1, or pass --header none."
            )
        return (header := grid.lines.index(reading.header)), header + 1
    top = grid.rows[:50]
    wide = [len(_filled(row)) > min(1, shape.typical - 1) for row in top]
    named = [
        index
        for index, row in enumerate(top)
        if wide[index] and len(_filled(row)) > shape.typical / 2 and shape.names_expected(row)
    ]
    cases = [index for index, row in enumerate(top) if shape.is_case(row)]
    first_case = cases[0] if cases else len(top)
    wordy = [
        index
        for index, row in enumerate(top[:first_case])
        if wide[index] and shape.tally(row)[1] >= max(1, len(shape.numeric) / 2)
    ]
    # An expected name can also be a value: a class called "result" in the column "result".
    named = [i for i in named if i in wordy or not wordy or i > first_case][:5]
    named = [i for i in named if not wordy or not shape.is_case(top[i])]
    if candidates := named or wordy:
        header = max(candidates, key=lambda index: len(set(_filled(top[index]))))
        return header, header + 1
    # Without a header, only a line with no value in it can be a title.
    first = 0
    while first < len(top) - 1 and not wide[first] and not shape.tally(top[first])[0]:
        first += 1
    if len(grid.rows) > 1 and shape.stands_out(first):
        return first, first + 1
    return None, first


def _without_asides(
    grid: Grid, kept: list[int], names: Sequence[str] | None, shape: _Shape
) -> list[int]:
    """`kept` without units, repeated headers, their titles, comments, totals and footnotes."""
    asides: dict[int, str] = {}
    rows, narrow = grid.rows, shape.typical < 2

    def is_title(row: int) -> bool:
        filled = _filled(rows[row])
        return not narrow and len(filled) == 1 and _sort(filled[0]) == WORD

    def is_units(row: int) -> bool:
        values, words = shape.tally(rows[row])
        ruled = all(re.fullmatch(r"[-=:+]{3,}", cell) for cell in _filled(rows[row]))
        return ruled or (not values and words >= max(2, len(shape.numeric) / 3))

    heading = [cells.name_key(name) for name in _filled(names or [])]
    for row in kept:
        start = next((cell for cell in rows[row] if cell != ""), "")
        if not isinstance(start, str):
            continue
        if start.startswith("#") and len(_filled(rows[row])) == 1 and not narrow:
            asides[row] = "a comment"
        elif heading and start.strip().lower()[:1] == heading[0][:1]:
            is_alike = cells.name_key(start) == heading[0]
            if is_alike and [cells.name_key(cell) for cell in _filled(rows[row])] == heading:
                asides[row] = "the header again"
                while (row := row - 1) >= kept[0] and is_title(row):
                    asides[row] = "a title"
    if names is not None and len(kept) > 1 and is_units(kept[0]):
        asides[kept[0]] = "units"
    for row in reversed(kept[1:][-8:]):
        label = _filled(rows[row])[:1]
        if TOTALS.fullmatch(cells.key("".join(label))) and _is_alone(grid, row, shape):
            asides[row] = "totals"
        elif is_title(row) and len(label[0].split()) > 2:
            asides[row] = "a footnote"
        elif row not in asides:
            break
    for what in dict.fromkeys(asides.values()):
        found = sorted(row for row, own in asides.items() if own == what)
        grid.notes.append(
            f"Skipped {name_lines([grid.lines[row] for row in found])} as {what} "
            f"({_glimpse(rows[found[0]])}). --keep-rows keeps every row."
        )
    return [row for row in kept if row not in asides]


def _is_alone(grid: Grid, row: int, shape: _Shape) -> bool:
    """Whether a label such as "Average" is neither a test's name nor a category in use."""
    column, label = next((i, cell) for i, cell in enumerate(grid.rows[row]) if cells.text(cell))
    above = (other[column] for other in grid.rows[:row] if len(other) > column)
    return label not in above and cells.name_key(label) not in shape.expected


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
    if not any(_filled(row[len(names) :]) for row in rows):
        return usual, names + [""] * (usual - len(names))
    labels = [cells.text(row[0]) for row in rows]
    counted = labels == [str(number + 1) for number in range(len(rows))]
    if usual == len(names) + 1 and counted and len(rows) == len(kept) > 1:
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
        if len(ragged) > len(kept) / 3:
            remedy = (
                "Check --separator and --header, and that numbers with commas in them are quoted."
            )
        raise InputError(
            f"{grid.source}, line {grid.lines[ragged[0]]}: the row has "
            f"{count(len(grid.rows[ragged[0]]), 'cell')}, and the table has "
            f"{count(width, 'column')}.{others} {remedy}"
        )
    grid.notes.append(f"Dropped {count(len(ragged), 'row')} of the wrong length: {lines}.")
    return [row for row in kept if len(grid.rows[row]) == width]


def _sort(cell: Cell) -> int:
    folded = cells.key(cell)
    if folded in cells.BLANKS or folded in cells.NO_NUMBER:
        return BLANK
    return VALUE if cells.read_number(cell) or cells.read_date(cell) else WORD


def _filled(row: Sequence[Cell]) -> list[str]:
    return [words for words in map(cells.text, row) if words]


def _glimpse(row: Sequence[Cell]) -> str:
    return quoted(", ".join(_filled(row)))
