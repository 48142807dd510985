"""Numbers as people read them, and users' text kept as text."""

import datetime as dt
import math
import unicodedata
from collections.abc import Sequence

EPOCH = dt.datetime(1970, 1, 1)
"""A date is kept as a number of days since this."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def printable(text: str, keep: str = "") -> str:
    """`text` with its control characters, but for those in `keep`, spelled out."""
    return "".join(
        character.encode("unicode_escape").decode("ascii")
        if unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in keep
        else character
        for character in text
    )


def cut_short(text: str, longest: int) -> str:
    """`text` in at most `longest` characters, which end with dots if some are left out."""
    return text if len(text) <= longest else text[: longest - 3] + "..."


def spreadsheet_text(text: str) -> str:
    """`text` for a CSV cell, marked so that a spreadsheet does not run it as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant digits, or to the unit if it has more before the point."""
    if not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{value:.{digits - 1}e}" if decimals > 8 else f"{value:,.{max(decimals, 0)}f}"


def quantity(value: float, digits: int = 5) -> str:
    """A measurement to at most `digits` digits, but written out in full where it is large."""
    return f"{value:.{digits}g}" if abs(value) < 10**digits - 1 else f"{value:,.0f}"


def show_date(days: float) -> str:
    return (EPOCH + dt.timedelta(days)).date().isoformat()


def money(value: float, currency: str = "") -> str:
    """An amount in cents, or to three digits where cents would be too coarse."""
    size = round(abs(value), 12)  # What a sum's rounding leaves over is no amount.
    in_cents = size >= 1 or math.isclose(size, round(size, 2), rel_tol=1e-6)
    digits = f"{size:,.2f}" if in_cents and math.isfinite(size) else number(size)
    sign = "-" if value < 0 < size else ""
    return f"{sign}{currency}{' ' * currency[-1:].isalpha()}{digits}"


def counted(count: int, noun: str) -> str:
    """Such as "1 row", or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def together(names: Sequence[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some_of(names: Sequence[str], most: int, word: str = "and") -> str:
    """The same for about `most` of the names, such as "a, b and 7 more"."""
    cut = [*names[:most], f"{len(names) - most:,} more"]
    return together(names if len(names) <= most + 1 else cut, word)
