"""A class's result lines, gathered by game."""

import statistics
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from probing_gym.errors import InputError
from probing_gym.play.bill import Bill
from probing_gym.play.lines import Entry, read_lines

LARGEST_FILE = 16 * 2**20


class Pool(NamedTuple):
    """The entries of everyone who played one game."""

    finished: list[Entry]
    """The cheapest first."""
    unfinished: list[Entry]

    @property
    def first(self) -> Entry:
        return [*self.finished, *self.unfinished][0]

    @property
    def mean(self) -> Bill | None:
        """The finished games' mean bill."""
        parts = zip(*(entry.bill for entry in self.finished), strict=True)
        return Bill(*map(statistics.fmean, parts)) if self.finished else None

    @property
    def baseline(self) -> float | None:
        totals = [entry.baseline for entry in self.finished if entry.baseline is not None]
        return min(totals, default=None)


def pool(files: Iterable[BinaryIO]) -> tuple[list[Pool], list[str]]:
    """The games in `files`, the most played first, and the start of each damaged line."""
    entries, damaged = read_lines("\n".join(map(_read, files)))
    if not entries:
        found = f"Every result line is damaged, as in {damaged[0]!r}." if damaged else ""
        raise InputError(
            f"{found or 'No result line was found.'} Paste into a text file each whole line that "
            "starts with probing-gym/1, from the end of a game."
        )
    # A named line that was pasted twice counts once. Equal unnamed lines may be two students.
    named = dict.fromkeys(entry for entry in entries if entry.name)
    games: dict[str, Pool] = {}
    for entry in sorted([*named, *(e for e in entries if not e.name)], key=lambda e: e.bill.total):
        game = games.setdefault(entry.game, Pool([], []))
        (game.finished if entry.rounds == entry.horizon else game.unfinished).append(entry)
    return sorted(games.values(), key=lambda game: -len(game.finished)), damaged


def _read(file: BinaryIO) -> str:
    content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise InputError(f"{file.name} is larger than 16 MiB. Give a text file of result lines.")
    # A result line is ASCII, so this reads it from UTF-8, UTF-16 and Windows code pages alike.
    return content.replace(b"\0", b"").decode("ascii", "replace").replace("\ufffd", " ")
