"""The learner's file: a header, and then a line of JSON for each entry. Entries are only added."""

import contextlib
import hashlib
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from probing_gym.errors import InputError
from probing_gym.files import cannot_write, strict_json

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

VERSION = 1
OPENING = b'{"format": "probing-gym live learner", "version": '
EMPTY = OPENING + b'%d, "entries": "000000000000"}' % VERSION
HEADER = re.compile(re.escape(OPENING) + rb'(\d+)(?:, "entries": "(\d{12})"\})?')
CHECK = b', "check": "%s"}'
"""How each entry ends: with a checksum of itself and of all before it."""
ENDING = re.compile(CHECK % rb"\w{16}")

Entry = dict[str, Any]


class Journal:
    """A last line that was cut short is a call that never returned. Any other fault is damage.

    The header counts the entries, so that a file which has lost its end is known as damaged too.

    Attributes:
        entries: all that were in the file at the last transaction.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path is {path!r}. Give the path of the learner's file.")
        self.path = Path(path).absolute()
        self.entries: list[Entry] = []
        self._ending = b""  # Of the last entry.
        self._end = 0  # Where that is followed by its line break.

    def check_is_new(self) -> None:
        """Refuse a file that holds more than a creation that was cut short."""
        if self.path.is_file():
            with self._locked("rb"):
                self._check_is_blank()
        elif self.path.exists():
            raise InputError(f"{self.path} is not a file. Give a new file's name.")

    def create(self, first: Entry) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
        except OSError as error:
            raise cannot_write(self.path, error) from error
        with self._locked("r+b"):
            self._check_is_blank()
            self._count_at = EMPTY.index(b"0" * 12)
            self.commit(first, header=EMPTY)

    @contextlib.contextmanager
    def transaction(self, writes: bool) -> Iterator[None]:
        """Hold the file against other threads and processes, and bring `entries` up to date."""
        if not self.path.is_file():
            raise InputError(f"There is no file {self.path}. Check the path.")
        with self._locked("r+b" if writes else "rb"):
            self._read_on()
            yield

    def commit(self, entry: Entry, header: bytes = b"") -> None:
        """In a transaction, add `entry`. It is on the disk when this returns."""
        file, body = self._file, strict_json(entry, indent=None).encode()[:-1]
        ending = self._ending_of(body)
        added = header + b"\n" + body + ending + b"\n"
        try:
            file.truncate(file.seek(self._end))
            rest = memoryview(added)
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
            file.seek(self._count_at)
            file.write(b"%012d" % (len(self.entries) + 1))
        except OSError as error:
            with contextlib.suppress(OSError):
                file.truncate(self._end)
            raise cannot_write(self.path, error) from error
        self._accept(body + ending, ending, self._end + len(added) - 1)

    def damaged(self, how: str) -> InputError:
        return InputError(
            f"{self.path} is damaged: {how}. It was left as it is. Restore a copy, or see the "
            "manual's page on live cases for how to keep what is sound."
        )

    @contextlib.contextmanager
    def _locked(self, mode: str) -> Iterator[None]:
        try:
            file = self.path.open(mode, buffering=0)
        except OSError as error:
            raise InputError(f"Cannot open {self.path}: {error.strerror}.") from error
        with file:
            _lock(file, True)
            try:
                self._file: IO[bytes] = file
                yield
            finally:
                _lock(file, False)

    def _check_is_blank(self) -> None:
        start = self._file.read(len(EMPTY))
        if not EMPTY.startswith(start) or ENDING.search(self._file.read()):
            raise InputError(
                f"{self.path} exists already. To go on with a learner, use "
                "LiveLearner.open(path). For a new one, choose another name."
            )

    def _read_header(self) -> int:
        """How many entries were written."""
        found = HEADER.search(self._file.read(len(EMPTY) + 20))
        if found and int(found[1]) > VERSION:
            raise InputError(
                f"{self.path} has version {int(found[1])}, and this probing-gym reads version "
                f"{VERSION}. Upgrade probing-gym."
            )
        if not (found and found[2] and int(found[1])):
            raise InputError(
                f"{self.path} is not a live learner's file, or its first line is damaged. It was "
                "left as it is. Check the path, or restore a copy."
            )
        self._count_at, self._end = found.start(2), self._end or found.end()
        return int(found[2])

    def _read_on(self) -> None:
        count = self._read_header()
        self._file.seek(self._end - len(self._ending))
        if self._file.read(len(self._ending)) != self._ending:
            raise InputError(f"{self.path} was replaced while it was in use. Open it again.")
        lines, place = self._file.read().split(b"\n"), self._end
        for index, line in enumerate(lines):
            if text := line.rstrip():
                ending = self._ending_of(text[: -len(self._ending_of(b""))])
                if text.endswith(ending):
                    self._accept(text, ending, place + len(text))
                elif not _is_torn(text, lines[index + 1 :], len(self.entries) < count):
                    raise self.damaged(f"line {len(self.entries) + 2:,} is not as it was written")
            place += len(line) + 1
        if len(self.entries) < max(count - 1, 1):
            raise self.damaged(f"it had {max(count, 1):,} entries, and has {len(self.entries):,}")
        if len(self.entries) < count:
            warnings.warn(
                f"The last entry of {self.path} was cut off. Give it again.", stacklevel=5
            )

    def _ending_of(self, body: bytes) -> bytes:
        return CHECK % hashlib.sha256(self._ending + body).hexdigest()[:16].encode()

    def _accept(self, text: bytes, ending: bytes, end: int) -> None:
        self.entries.append(json.loads(text))
        self._ending, self._end = ending, end


def _is_torn(line: bytes, later: list[bytes], was_counted: bool) -> bool:
    """Whether a line that is not sound may be a write that was cut short."""
    if not was_counted:  # After a power cut, it can hold anything.
        return not any(map(bytes.strip, later))
    return not later and not ENDING.search(line)


def _lock(file: IO[bytes], held: bool) -> None:
    if sys.platform == "win32":
        file.seek(0)
        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if held else msvcrt.LK_UNLCK, 1)
    else:
        fcntl.flock(file, fcntl.LOCK_EX if held else fcntl.LOCK_UN)
