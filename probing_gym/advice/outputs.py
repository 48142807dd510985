"""Checks, made before any work, that writing a result will destroy nothing."""

import os
from collections.abc import Iterable
from pathlib import Path

from probing_gym.errors import InputError


def check_output(flag: str, path: Path, inputs: Iterable[object], mark: str | None) -> None:
    """Refuse a `path` that cannot be written, or that is among the `inputs` under any name.

    An existing file is replaced only if `mark` is near its start, as in one that we wrote.
    """
    path = path.resolve()  # "new/../cases.csv" exists as soon as the folder "new" is made.
    if path.is_dir():
        raise InputError(f"{flag} names the folder {path}. Give a file's name.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{flag} cannot write in {folder}. Choose another place.")
    if not path.exists():
        return
    for source in inputs:
        if isinstance(source, str) and os.path.exists(source) and path.samefile(source):
            raise InputError(f"{flag} would overwrite your file {source}. Choose another name.")
    if path.is_file():
        with path.open("rb") as stream:
            if mark is not None and mark.encode() in stream.read(1_000):
                return
    raise InputError(f"{flag} would overwrite {path}. Choose another name, or delete that file.")
