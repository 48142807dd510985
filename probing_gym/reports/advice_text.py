"""Advice for the terminal, and the progress of the work that leads to it."""

import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from probing_gym.reports.advice_sections import sections
from probing_gym.reports.advice_words import Line, Words
from probing_gym.reports.terminal import PIPE_WIDTH, console, grid
from probing_gym.text import printable

STYLES = {"headline": "bold", "warning": "yellow"}
QUIET_SECONDS = 5


def print_advice(words: Words, to: Console) -> None:
    for place, section in enumerate(sections(words)):
        if place:
            to.print(f"\n{section.title}", style="bold")
        for number, block in enumerate(section.blocks):
            if isinstance(block, Line):
                text = "Warning: " * (block.style == "warning") + printable(block.text)
                indent, style = (
                    2 * (block.style == "step") + 4 * block.depth,
                    STYLES.get(block.style),
                )
                if to.is_terminal:  # It would break a long line within a word.
                    to.print(Padding.indent(text, indent), style=style)
                else:
                    to.print(" " * indent + text, soft_wrap=True)
            else:
                to.line(int(number > 0))
                to.print(grid(block))


def advice_text(words: Words) -> str:
    """What `print_advice` prints, without colours."""
    file = io.StringIO()
    plain = Console(
        file=file,
        width=PIPE_WIDTH,
        markup=False,
        emoji=False,
        force_jupyter=False,
        force_terminal=False,
    )
    print_advice(words, plain)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


@contextmanager
def shown_progress() -> Iterator[Callable[[float, str], None]]:
    """Gives a function of the share done and a few words, which shows them on standard error.

    A terminal gets a bar. A log or a notebook gets a line at once, and then every few seconds.
    """
    if sys.stderr.isatty():
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        bars = Progress(*columns, TimeElapsedColumn(), console=console(stderr=True), transient=True)
        with bars:
            bar = bars.add_task("Reading the table", total=1)
            yield lambda share, words: bars.update(bar, completed=share, description=words)
        return
    due = 0.0

    def report(share: float, words: str) -> None:
        nonlocal due
        if share < 1 and time.monotonic() >= due:
            due = time.monotonic() + QUIET_SECONDS
            print(f"{share:4.0%} {words}", file=sys.stderr, flush=True)

    yield report
