"""From a column as it is written, once its type is known, to numbers, dates or categories."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from probing_gym.arrays import Array
from probing_gym.tables import cells
from probing_gym.tables.column import Column
from probing_gym.tables.columns import CONVENTIONS, RawColumn, shown_conventions
from probing_gym.tables.grid import flag, quoted
from probing_gym.tables.missing import entries_for
from probing_gym.text import counted


def read_columns(raw: Sequence[RawColumn]) -> list[Column]:
    """Each column as its type. One column's "2,5" settles what another's "1,250" means."""
    shown = shown_conventions(raw)
    return [
        _as_values(each, shown[each.type]) if each.type in shown else _as_categories(each)
        for each in raw
    ]


def _as_values(raw: RawColumn, elsewhere: set[str]) -> Column:
    """The column as numbers or dates. `elsewhere` has the conventions of the whole file."""
    kind = raw.type
    readings, stray = raw.readings(kind), raw.strays(kind)
    if stray.any():
        word = cells.text(raw.distinct[int(stray.argmax())])
        in_unit = f" in {raw.unit}" if raw.unit and kind == "number" else ""
        remedy = (
            f"Correct it, pass {flag('--missing', raw.name, word)} to read it as a blank, or "
            f"pass {flag('--type', raw.name, 'category')} to read the column as categories."
        )
        if word.startswith(tuple("<>≤≥")):  # As a blank, it would lose what it says.
            remedy = "Write it with its limit, as in <0.01."
        raise raw.error(stray, f"is not a {kind}{in_unit}. {remedy}")
    convention = raw.convention(kind, elsewhere)
    values = readings[:, int(convention == CONVENTIONS[kind][1])]
    unread = np.isnan(values) & ~np.isnan(readings).all(axis=1)
    if unread.any():
        way = f"{convention!r} as the decimal mark" if kind == "number" else convention
        raise raw.error(unread, f"cannot be read with {way}. Write the whole column one way.")
    unit = raw.unit if kind == "number" else ""
    if limits := [index for index in raw.limits if not raw.blank[index]]:
        raw.notes.append(
            f"In {raw.name!r}, {counted(int(raw.counts[limits].sum()), 'result')} beyond a "
            f"limit, such as {quoted(cells.text(raw.distinct[limits[0]]))}, counted as that "
            "limit."
        )
    if unit == cells.HOURS and ":" in raw.example(~np.isnan(values)):
        raw.notes.append(f"In {raw.name!r}, times of day were read as hours since midnight.")
    ends = tuple(values[limits].tolist())
    return Column(raw.name, values[raw.codes], (), unit, kind == "date", convention, ends)


def category_codes(raw: RawColumn) -> tuple[Array, list[str], list[list[str]]]:
    """Each row's category (-1 for a blank), their sorted names, and each one's spellings."""
    present = np.flatnonzero(~raw.blank).tolist()
    texts = [cells.text(raw.distinct[index]) for index in present]
    is_exact = raw.sheet.is_typed and raw.name in raw.sheet.types
    keys: list[Any] = texts
    if not raw.reading.case_sensitive:
        keys = [(cells.key(words), words * is_exact) for words in texts]
    # Where all are numbers, they sort by size and 1.0 is 1. A code such as 007 stays text.
    sizes = raw.sizes(raw.numbers)[present]
    is_code = raw.units or raw.limits or any(map(cells.is_padded, texts))
    would_merge = is_exact and len(set(sizes.tolist())) < len(set(texts))
    is_text = is_code or would_merge or raw.reading.case_sensitive
    if (np.abs(sizes) < 2**53).all() and not is_text:
        keys = sizes.tolist()
    spellings: dict[Any, Counter[str]] = {label: Counter() for label in sorted(set(keys))}
    for index, label, words in zip(present, keys, texts, strict=True):
        spellings[label][words] += int(raw.counts[index])
    order = {label: place for place, label in enumerate(spellings)}
    codes = np.full(len(raw.distinct), -1)
    codes[present] = [order[label] for label in keys]
    names = [
        cells.text(label) if isinstance(label, float) else seen.most_common(1)[0][0]
        for label, seen in spellings.items()
    ]
    return codes[raw.codes], names, [list(seen) for seen in spellings.values()]


def _as_categories(raw: RawColumn) -> Column:
    codes, names, spellings = category_codes(raw)
    if merged := next((own for own in spellings if len(own) > 1), None):
        raw.notes.append(
            f"In {raw.name!r}, {' and '.join(map(quoted, merged[:3]))} were read as one "
            "category. --case-sensitive keeps such spellings apart."
        )
    asked = entries_for(raw.reading.missing, raw.name, raw.sheet.columns)
    for index in np.flatnonzero(raw.blank).tolist():
        if raw.words.get(index) in {"na", "unknown"} - set(map(cells.key, asked.values())):
            word = cells.text(raw.distinct[index])
            raw.notes.append(
                f"In {raw.name!r}, {word!r} was read as a blank. If it is a category, pass "
                f"{flag('--not-missing', raw.name, word)} to keep it."
            )
    return Column(raw.name, np.where(codes < 0, np.nan, codes), tuple(names))
