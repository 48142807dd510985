"""The errors that bad input raises, and the checks that every layer shares."""

import difflib
import importlib.util
import math
import numbers
import sys
from collections.abc import Iterable

import numpy as np

MEMORY_LIMIT = 2 * 2**30
"""The most bytes that one request (a ledger, a batch, a class of predictors) may need."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class MissingExtraError(ImportError):
    """An optional part of the package is not installed. The message says how to get it."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    names = list(valid)
    by_lower_case = {known.lower(): known for known in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:30]) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
    choices = f"Choose from: {listed}." if names else "There are none to choose from."
    return InputError(f"Unknown {kind} {name!r}.{hint} {choices}")


def one_of(kind: str, name: object, valid: Iterable[str]) -> str:
    """`name`, if it is among `valid`."""
    names = list(valid)
    if not isinstance(name, str) or name not in names:
        raise unknown(kind, name, names)
    return name


def whole_number(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    number = _real(value)
    if not (number.is_integer() and low <= number <= high):
        span = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"{name} is {_plain(value)}. Give a whole number {span}.")
    return int(value) if isinstance(value, numbers.Integral) else int(number)


def amount(name: str, value: object, high: float = math.inf) -> float:
    """`value` as a float, if it is finite and from 0 to `high`."""
    number = _real(value)
    if not (math.isfinite(number) and 0 <= number <= high):
        span = "that is not negative" if high == math.inf else f"from 0 to {high:g}"
        shown = "NaN" if isinstance(value, numbers.Real) and value != value else _plain(value)
        raise InputError(f"{name} is {shown}. Give a finite number {span}.")
    return number


def switch(name: str, value: object) -> bool:
    """`value`, if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}. Give true or false.")
    return bool(value)


def check_memory(what: str, size: float, remedy: str) -> None:
    """Refuse a request for `size` bytes that is past the limit, before it allocates."""
    if size > MEMORY_LIMIT:
        raise InputError(
            f"{what} would need {size / 2**30:,.1f} GiB of memory, and the limit is "
            f"{MEMORY_LIMIT / 2**30:g} GiB. {remedy}"
        )


def cause_of(error: Exception) -> str:
    """Why stored data could not be read, as a clause. A `KeyError` says only which key."""
    return f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")[:200]


def require(extra: str, what: str, *modules: str) -> None:
    """Raise unless the top-level `modules`, which `extra` installs, can be imported."""
    if any(importlib.util.find_spec(module) is None for module in modules):
        # Given the name of a package that is installed, pip keeps it and adds only the extra.
        install = f"{sys.executable} -m pip install"
        raise MissingExtraError(
            f"{what} needs the {extra!r} extra. In your clone of probing-gym, run: "
            f'{install} -c constraints.txt ".[{extra}]" (or, if it was installed from a wheel, a '
            f'zip or a git URL: {install} "probing-gym[{extra}]")'
        )


def _real(value: object) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _plain(value: object) -> str:
    return str(value) if isinstance(value, numbers.Real) else repr(value)
