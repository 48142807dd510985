"""Talking to a person through `print` and `input`, which terminals and notebooks both have."""

import math
import re
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from probing_gym.envs.rendering.words import shorten
from probing_gym.errors import InputError, unknown
from probing_gym.text import printable, quantity

WIDTH = 79
LONGEST_CELL = 32
MOST_REPEATED = 20
"""A longer list of features or actions is shown once, and then on request."""

Answer = TypeVar("Answer")


class Stop(Exception):
    """The player has quit, or the input has ended."""


def say(text: str = "") -> None:
    print(_showable(text), flush=True)


def say_paragraph(text: str, indent: str = "") -> None:
    say(textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent))


def say_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Print rows in columns, with those in `right` set to the right."""
    table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    used = [place for place, column in enumerate(zip(*rows, strict=True)) if any(column)]
    for place in used:
        table.add_column(justify="right" if place in right else "left")
    for row in rows:
        table.add_row(*(Text(shorten(row[place], LONGEST_CELL)) for place in used))
    for line in Console(width=1_000).render_lines(table, pad=False):
        say("".join(segment.text for segment in line).rstrip())


def ask(prompt: str, read: Callable[[str], Answer], explain: Callable[[], None]) -> Answer:
    """Ask until `read` takes the answer. It raises InputError for a slip."""
    while True:
        try:
            typed = input(_showable(f"{prompt}: ")).strip()
        except (EOFError, RuntimeError):  # The second: no input at all, or no notebook keyboard.
            raise Stop from None
        if typed.lower() in ("quit", "exit"):
            raise Stop
        if typed.lower() in ("?", "help"):
            explain()
            continue
        try:
            return read(typed)
        except InputError as slip:
            say_paragraph(f"{shorten(str(slip), 400)} (? for help, quit to stop)", indent="  ")


class Menu:
    """Things to choose by name, by the start of a name, or by number from 0."""

    def __init__(
        self,
        kind: str,
        names: Sequence[str],
        numbered: bool = True,
        glossary: Mapping[str, str] | None = None,
    ) -> None:
        self.kind, self.names = kind, list(names)
        # Where names are numbers, a second numbering would make an answer ambiguous.
        self.numbered = numbered and not any(name.isdecimal() for name in names)
        self._folded = [name.casefold() for name in names]
        # What a short name stands for may be typed too, from any of its words on.
        self._meanings = [f" {(glossary or {}).get(name, '')}".casefold() for name in names]

    def number(self, index: int) -> str:
        return str(index) if self.numbered else ""

    def has(self, typed: str) -> bool:
        """Whether `typed` is a whole name."""
        return typed.casefold() in self._folded

    def one(self, typed: str) -> int:
        if not typed:
            raise InputError(f"Type the {self.kind}.")
        if typed in self.names:
            return self.names.index(typed)
        if self.numbered and re.fullmatch(r"[0-9]{1,9}", typed):
            if int(typed) >= len(self.names):
                raise InputError(f"There is no {self.kind} {typed}.")
            return int(typed)
        folded = typed.casefold()
        found = [index for index, name in enumerate(self._folded) if name == folded]
        if not found and not typed.isdecimal():
            found = self.starting(typed)
        if not found:
            raise unknown(self.kind, shorten(typed, 40), self.names)
        if len(found) > 1:
            either = " or ".join(self.names[index] for index in found[:5])
            raise InputError(f"{typed!r} could be {either}. Type more of the name.")
        return found[0]

    def several(self, typed: str) -> list[int]:
        """The choices in a list that is separated by commas or spaces."""
        chosen, words = [], typed.replace(",", " , ").split()
        if self.has(typed):
            return [self.one(typed)]
        while words:
            # A name may have spaces, so the longest run of words that starts a name goes first.
            length = 1
            while length < len(words) and self.starting(" ".join(words[: length + 1])):
                length += 1
            if words[0] != ",":
                chosen.append(self.one(" ".join(words[:length])))
            words = words[length:]
        return list(dict.fromkeys(chosen))

    def starting(self, typed: str) -> list[int]:
        """The choices that `typed` could be the start of."""
        folded = typed.casefold()
        found = [index for index, name in enumerate(self._folded) if name.startswith(folded)]
        return found or [i for i, meaning in enumerate(self._meanings) if f" {folded}" in meaning]


def read_number(typed: str) -> float:
    try:
        value = float(typed)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{shorten(typed, 40)!r} is not a number. Type one such as 0.25 or 1200.")
    return value


def in_range(typed: object, label_range: tuple[float, float]) -> float:
    """A number that a player gave, if it lies in the range, whose ends were shown rounded."""
    low, high = label_range
    slack = 1e-5 * max(abs(low), abs(high))
    if not (isinstance(typed, int | float) and low - slack <= typed <= high + slack):
        raise InputError(f"Type a number from {quantity(low, 6)} to {quantity(high, 6)}.")
    return min(max(float(typed), low), high)


def read_yes(typed: str) -> bool:
    if typed.lower() not in ("y", "yes", "n", "no"):
        raise InputError("Type y or n.")
    return typed.lower().startswith("y")


def _showable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text, keep="\n").encode(encoding, "replace").decode(encoding)
