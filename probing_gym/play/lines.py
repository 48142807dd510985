"""The result line that a student hands in, and reading such lines back out of any text."""

import re
import zlib
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_plus

from probing_gym.errors import InputError
from probing_gym.play.bill import Bill

VERSION = 1
LONGEST_NAME = 60

MARK = re.compile(r"probing-gym/(\d{1,9})(?=name=)", re.IGNORECASE)
END = re.compile(r"check=[0-9a-f]{4}")
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]\d{1,3})?"
FIELDS = re.compile(
    r"probing-gym/1name=([^=]*)task=([^=]*)seed=(\d+)game=(\w+)rounds=([1-9]\d*)/(\d+)"
    rf"bill=({_NUMBER}),({_NUMBER}),({_NUMBER})baseline=({_NUMBER}|none)check=([0-9a-f]{{4}})"
)


class Entry(NamedTuple):
    """What a result line holds."""

    name: str
    task: str
    seed: int
    game: str
    rounds: int
    horizon: int
    features: float
    labels: float
    mistakes: float
    baseline: float | None
    """The lowest total among the baselines."""

    @property
    def bill(self) -> Bill:
        return Bill(self.features, self.labels, self.mistakes)


def check_name(name: object) -> None:
    if not isinstance(name, str) or len(name) > LONGEST_NAME:
        raise InputError(f"The name must be text of at most {LONGEST_NAME} characters.")


def write_line(entry: Entry) -> str:
    """One line of ASCII without quotation marks, which chat and mail programs leave alone."""
    name, task = (quote_plus(text, errors="replace") for text in (entry.name, entry.task[:60]))
    baseline = "none" if entry.baseline is None else f"{entry.baseline:.9g}"
    body = (
        f"probing-gym/{VERSION} name={name} task={task} seed={entry.seed} game={entry.game} "
        f"rounds={entry.rounds}/{entry.horizon} "
        f"bill={entry.features:.9g},{entry.labels:.9g},{entry.mistakes:.9g} baseline={baseline}"
    )
    return f"{body} check={_check(body)}"


def read_lines(text: str) -> tuple[list[Entry], list[str]]:
    """The result lines anywhere in `text`, and the start of each that was damaged."""
    entries, damaged = [], []
    # A terminal or a mail program may have wrapped a line anywhere, so spaces do not count.
    before, *parts = MARK.split("".join(text.split()))
    damaged += _headless(before, headed=0)
    for version, rest in zip(parts[::2], parts[1::2], strict=True):
        if int(version) > VERSION:
            raise InputError(
                f"A result line has version {version}, and this probing-gym reads version "
                f"{VERSION}. Upgrade probing-gym."
            )
        damaged += _headless(rest, headed=1)
        found = FIELDS.match(f"probing-gym/{version}{rest[:2_000]}")
        if found is None or _check(found[0].rpartition("check=")[0]) != found[11]:
            damaged.append(f"probing-gym/{version} {rest[:66].partition('task=')[0]}")
            continue
        name, task, seed, game, rounds, horizon, *bill, baseline, _ = found.groups()
        features, labels, mistakes = map(float, bill)
        best = None if baseline == "none" else float(baseline)
        who = (unquote_plus(name), unquote_plus(task), int(seed), game, int(rounds), int(horizon))
        entries.append(Entry(*who, features, labels, mistakes, best))
    return entries, damaged


def _headless(text: str, headed: int) -> list[str]:
    """What names each line in `text` that has lost its start. The first `headed` ends have one."""
    pieces = END.split(text)[headed:-1]
    names = [re.search(r"(name=[^=]{0,66})task=", piece[-2_000:]) for piece in pieces]
    return [f"... {found[1] if found else 'check='}" for found in names]


def _check(body: str) -> str:
    """It catches a slip in copying. It is no defence against cheating."""
    packed = body.replace(" ", "").encode("utf-8", "replace")
    return f"{zlib.crc32(packed) & 0xFFFF:04x}"
