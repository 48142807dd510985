"""Digests of settings, data, code and files, so that a stored result is never taken for another."""

import functools
import hashlib
import inspect
import math
import numbers
import os
import sys
import types
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from probing_gym.bench.sources import source_digests

LONGEST_SHOWN = 100


def digest(value: Any) -> str:
    """A digest of what `value` holds, which is the same in every process.

    What cannot be read through gets a new digest each time, so it is never taken to be the same.
    """
    try:
        return _digest(value, {}).hex()[:20]
    except Exception:  # Reading a user's object runs the user's code.
        return uuid.uuid4().hex[:20]


def _digest(value: Any, met: dict[int, tuple[Any, bytes]]) -> bytes:
    """`met` holds each compound value so far, and keeps it alive so that its id stays its own."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or isinstance(value, str | bytes | numbers.Number):
        return hashlib.sha256(ascii(value).encode()).digest()
    if id(value) not in met:
        met[id(value)] = value, b"cycle"
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            parts = [f"array {value.dtype}{value.shape}".encode(), value.tobytes()]
        else:
            kind, contents = _contents(value)
            parts = [f"<{kind}>".encode(), *(_digest(entry, met) for entry in contents)]
        met[id(value)] = value, hashlib.sha256(b"".join(parts)).digest()
    return met[id(value)][1]


def _contents(value: Any) -> tuple[str, list[Any]]:
    """The kind of a compound value, and what it is made of."""
    if isinstance(value, Mapping):
        return "map", sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, list | tuple):
        return "list", list(value)
    if isinstance(value, set | frozenset):
        return "set", sorted(map(digest, value))
    if isinstance(value, types.ModuleType):
        return "module", [value.__name__]
    if isinstance(value, types.CodeType):
        return "code", [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, type | types.FunctionType):
        return value.__qualname__, _definition(value)
    if isinstance(value, staticmethod | classmethod):
        return "method", [value.__func__]
    if isinstance(value, types.MethodType):
        return "method", [value.__func__, value.__self__]
    if isinstance(value, property | functools.cached_property):
        return "property", [value.fget if isinstance(value, property) else value.func]
    if type(value).__module__ == "torch" and hasattr(value, "detach"):
        return "tensor", [value.detach().cpu().numpy()]
    # Anything else counts by what pickle would keep of it.
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return "global", [reduced]
    return "object", [*reduced[:3], *(list(entries or ()) for entries in reduced[3:5])]


def _definition(value: Any) -> list[Any]:
    """A class or a function: by its file's code where it has one, and else by what it does."""
    if is_importable(value):
        return [value.__module__, source_digests(value.__module__)]
    if isinstance(value, type):
        own = {
            name: member
            for name, member in vars(value).items()
            if name not in ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__")
            and not name.startswith(("_abc_", "__dataclass_"))
        }
        return [value.__bases__, own]
    used = {name: value.__globals__.get(name) for name in _names(value.__code__)}
    closed = inspect.getclosurevars(value).nonlocals
    return [value.__code__, value.__defaults__, value.__kwdefaults__, used, closed]


def _names(code: types.CodeType) -> set[str]:
    inner = (
        _names(constant) for constant in code.co_consts if isinstance(constant, types.CodeType)
    )
    return set(code.co_names).union(*inner)


def is_importable(definition: Any) -> bool:
    """Whether another process finds this class or function by its name."""
    found: Any = sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition and definition.__module__ != "__main__"


def files_digest(options: Mapping[str, Any]) -> str:
    """A digest of the files that an agent's options name. `save` names an output, not an input."""
    inputs = [value for name, value in sorted(options.items()) if name != "save"]
    found = []
    for path in _files(inputs):
        with path.open("rb") as stream:
            found.append((path.name, hashlib.file_digest(stream, "sha256").hexdigest()))
    return digest(found)


def _files(value: Any) -> Iterator[Path]:
    if isinstance(value, Mapping | list | tuple):
        for entry in value.values() if isinstance(value, Mapping) else value:
            yield from _files(entry)
    elif isinstance(value, str | os.PathLike) and (name := os.fspath(value)):
        inside = sorted(Path(name).iterdir()) if os.path.isdir(name) else []
        # Stable-Baselines3 adds ".zip" to the name that it is given.
        yield from (Path(path) for path in (name, f"{name}.zip", *inside) if os.path.isfile(path))


def plain(value: Any) -> Any:
    """`value` in JSON's terms, for people to read. What is long or opaque becomes a short tag."""
    if isinstance(value, np.ndarray | np.generic) and value.size <= LONGEST_SHOWN:
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(name): plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple) and len(value) <= LONGEST_SHOWN:
        return [plain(entry) for entry in value]
    return getattr(value, "__name__", None) or f"{type(value).__name__} {digest(value)[:6]}"
