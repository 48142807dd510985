"""Terminal output. Text is never read as markup, and a terminal need not be UTF-8."""

import sys

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from probing_gym.reports.text_table import TextTable
from probing_gym.text import printable

PIPE_WIDTH = 120


def console(stderr: bool = False) -> Console:
    """A console that prints strings as they are."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else PIPE_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: str = "", style: str | None = None, stderr: bool = False) -> None:
    """Print a line or a paragraph. A path in it is never broken across lines."""
    console(stderr).print(printable(text, keep="\n"), style=style, soft_wrap=True)


def show(table: TextTable) -> None:
    """Print a table, between its title and its notes."""
    if table.title:
        say(table.title, style="bold")
        say(table.about)
    console().print(grid(table))
    for note in table.notes:
        say(str(note), style="yellow")


def grid(table: TextTable) -> Table:
    """A table's headers and rows, for a console to print."""
    cells = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(table.headers):
        cells.add_column(
            printable(header),
            justify="right" if index in table.numeric else "left",
            overflow="fold",
        )
    for row in table.rows:
        cells.add_row(*map(printable, row))
    return cells


def progress() -> Progress:
    """Progress bars on standard error."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console(stderr=True),
        redirect_stdout=False,
    )
