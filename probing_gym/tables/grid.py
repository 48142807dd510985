"""A file's cells, before and after it is known which of its rows are the table."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from probing_gym.arrays import Array
from probing_gym.tables.cells import Cell
from probing_gym.text import cut_short

COMPUTE = "Open the workbook in a spreadsheet program and save it, which stores their results."


@dataclass
class Grid:
    """Every row that is not empty, with the line of the file on which it starts."""

    source: str
    rows: list[list[Cell]]
    lines: list[int]
    format: dict[str, str]
    """How the file was saved: its type, and its separator, encoding or sheet."""
    notes: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    """Each column's type, where the file declares them."""

    def append(self, line: int, row: list[Cell]) -> None:
        self.lines.append(line)
        self.rows.append(row)


@dataclass(frozen=True)
class Sheet:
    """The cases: an array of cells for each column."""

    source: str
    columns: dict[str, Array]
    lines: Array
    """Each row's line in the file, or its position from 0 in a data frame or a Parquet file."""
    format: dict[str, str]
    notes: list[str]
    has_header: bool = True
    nameless: tuple[str, ...] = ()
    types: dict[str, str] = field(default_factory=dict)
    """What the source declares: number, date, category or text."""
    headings: dict[str, Cell] = field(default_factory=dict)
    """The columns' names as they were written."""

    @property
    def is_typed(self) -> bool:
        """Whether the format has its own mark for a blank, so that text means what it says."""
        return self.format["type"] in ("arff", "parquet")

    @property
    def line_word(self) -> str:
        return "row" if self.format["type"] in ("xlsx", "parquet", "data frame") else "line"

    def where(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def only(self, rows: Array) -> "Sheet":
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])


def name_lines(lines: Sequence[int], word: str = "line") -> str:
    """Such as "line 7", or "lines 7, 9 and 12"."""
    shown = [str(line) for line in lines[:10]]
    if len(lines) == 1:
        return f"{word} {shown[0]}"
    last = f"{len(lines) - 10:,} more" if len(lines) > 10 else shown.pop()
    return f"{word}s {', '.join(shown)} and {last}"


def quoted(words: str) -> str:
    """A user's text for a message, cut short if it is long."""
    return repr(cut_short(words, 60))


def flag(name: str, column: str, value: str | None = None) -> str:
    """A flag for one column, ready to paste into a shell. No full stop may follow it."""
    return f"{name} {shlex.quote(column if value is None else f'{column}={value}')}"
