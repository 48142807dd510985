"""A column as it is written: its blanks, its type, and its decimal mark or order of dates."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from probing_gym.arrays import Floats, Mask
from probing_gym.errors import InputError
from probing_gym.tables import cells
from probing_gym.tables.cells import Cell, Readings
from probing_gym.tables.column import Column
from probing_gym.tables.grid import Sheet, flag, quoted
from probing_gym.tables.missing import entries_for
from probing_gym.tables.options import TYPES, Reading
from probing_gym.text import counted

_PLAIN = re.compile(
    r" *-?((?P<thousands>[1-9][0-9]{0,2}[.,][0-9]{3})|[0-9]{1,15}(?P<fraction>[.,][0-9]+)?) *"
)
CONVENTIONS = {"number": (".", ","), "date": ("dmy", "mdy")}


def type_of(column: Column) -> str:
    return "category" if column.categories else "date" if column.is_date else "number"


class RawColumn:
    """The cells of one column. Each distinct cell is read once.

    Attributes:
        codes: for each row, its cell's index in `distinct`. The other arrays follow `distinct`.
        type: number, date or category: as it was asked for, declared or guessed.
        notes: what the reader should be told, if the column is used.
        changed: for each flag such as ("--missing", "99"), how many cells it changed.
    """

    def __init__(self, sheet: Sheet, name: str, reading: Reading, asked: str | None = None) -> None:
        self.sheet, self.name, self.reading = sheet, name, reading
        self.notes: list[str] = []
        column = sheet.columns[name].tolist()
        self.distinct: list[Cell] = list(dict.fromkeys(column))
        numbering = {cell: index for index, cell in enumerate(self.distinct)}
        self.codes = np.fromiter(map(numbering.__getitem__, column), np.int32, len(column))
        self.counts = np.bincount(self.codes)
        # Both readings of each number, with NaN for none. Most cells take the short way.
        self.numbers = np.array([*map(_plain_number, self.distinct)], dtype=float)
        self.units: dict[int, str] = {}
        self.words: dict[int, str] = {}
        self.limits: list[int] = []
        for index in np.flatnonzero(np.isnan(self.numbers).all(axis=1)).tolist():
            if number := cells.read_result(self.distinct[index]):
                self.numbers[index] = number[:2]
                if number.unit:
                    self.units[index] = number.unit
                if number.is_limit:
                    self.limits.append(index)
            else:
                self.words[index] = cells.key(self.distinct[index])
        self._find_blanks(cells.BLANKS - {"-"} if "+" in self.words.values() else cells.BLANKS)
        declared = sheet.types.get(name)
        self.type = asked or (declared if declared in TYPES else self._guess_type())
        if self.type == "category" and sheet.is_typed and declared in ("category", "text"):
            self._find_blanks(frozenset([""]))

    def _find_blanks(self, usual: frozenset[str]) -> None:
        self.blank = np.zeros(len(self.distinct), dtype=bool)
        self.blank[[index for index, word in self.words.items() if word in usual]] = True
        self.changed: dict[tuple[str, str], int] = {}
        flags = {"--not-missing": self.reading.not_missing, "--missing": self.reading.missing}
        for name, given in flags.items():
            for entry, word in entries_for(given, self.name, self.sheet.columns).items():
                flipped = self._holding(word) & (self.blank != (name == "--missing"))
                self.blank ^= flipped
                self.changed[name, entry] = int(self.counts[flipped].sum())

    def _holding(self, word: str) -> Mask:
        """The cells that say `word`. For a number or a date, that is in any spelling."""
        same, key = np.zeros(len(self.distinct), dtype=bool), cells.key(word)
        if (number := cells.read_number(word)) and not number.unit:
            same = self.sizes(self.numbers) == self.sizes(np.array([number[:2]], dtype=float))
            same[self.limits] = False
        elif (date := cells.read_date(word)) and date.first == date.second:
            same = (self.dates == date.first).any(axis=1)
        for index in (*self.words, *self.units, *self.limits):
            same[index] |= bool(key) and cells.key(self.distinct[index]) == key
        return same

    def sizes(self, numbers: Floats) -> Floats:
        """Each number under the decimal mark that this column seems to have, or else the other."""
        shows_comma = (np.isnan(self.numbers[:, 0]) & ~np.isnan(self.numbers[:, 1])).any()
        is_comma = self.reading.decimal == "," or (not self.reading.decimal and shows_comma)
        usual, other = numbers.T[:: -1 if is_comma else 1]
        sizes: Floats = np.where(np.isnan(usual), other, usual)
        return sizes

    @cached_property
    def dates(self) -> Floats:
        """Both readings of each date."""
        dates = np.full((len(self.distinct), 2), np.nan)
        for index in self.words:
            dates[index] = (cells.read_date(self.distinct[index]) or Readings(None, None))[:2]
        return dates

    def readings(self, kind: str) -> Floats:
        return np.where(self.blank[:, None], np.nan, self.dates if kind == "date" else self.numbers)

    def strays(self, kind: str) -> Mask:
        """The cells that are neither blank nor of this `kind`."""
        stray: Mask = np.isnan(self.readings(kind)).all(axis=1) & ~self.blank
        stray[[index for index, word in self.words.items() if word in cells.NO_NUMBER]] = False
        if kind == "number" and self.units:
            # A currency sign may come and go. Any other unit must be on every exact number.
            units = np.array([self.units.get(i, "") for i in range(len(stray))], dtype=object)
            numeric = ~np.isnan(self.readings(kind)).all(axis=1)
            bare = (units == "") & cells.is_currency(self.unit)
            bare[self.limits] |= units[self.limits] == ""
            stray |= numeric & (units != self.unit) & ~bare
        return stray

    @cached_property
    def unit(self) -> str:
        if not self.units:
            return ""
        rows = Counter[str]()
        for index in np.flatnonzero(~np.isnan(self.readings("number")).all(axis=1)).tolist():
            rows[self.units.get(index, "")] += int(self.counts[index])
        rows[""] -= sum(int(self.counts[i]) for i in self.limits if i not in self.units)
        currencies = [unit for unit, _ in rows.most_common() if cells.is_currency(unit)]
        return currencies[0] if currencies else max(rows, key=rows.__getitem__, default="")

    def _guess_type(self) -> str:
        """A column of values with a few stray words is one of values, and is then refused."""
        if all(isinstance(cell, float) for cell in compress(self.distinct, ~self.blank)):
            return "number"
        for kind in ("number", "date"):
            stray = self.strays(kind)
            fits = ~np.isnan(self.readings(kind)).all(axis=1) & ~stray
            good, bad = self.counts[fits].sum(), self.counts[stray].sum()
            few_strays = bad == 0 or (bad <= 0.02 * good and fits.sum() > 1)
            if good and (few_strays or (self.is_measured(kind) and stray.sum() < fits.sum())):
                if kind == "date" or not (sign := self._sign_of_codes(fits)):
                    return kind
                self.notes.append(
                    f"{self.name!r} was read as categories, because {sign}. If it holds amounts, "
                    f"pass {flag('--type', self.name, 'number')} to say so."
                )
                break
        return "category"

    def is_measured(self, kind: str = "number") -> bool:
        """Whether the exact values are many, or have fractions."""
        exact = ~np.isnan(self.readings(kind)).all(axis=1) & ~self.strays(kind)
        exact[self.limits] = False
        is_clock = kind == "number" and self.unit == cells.HOURS and ":" in self.example(exact)
        return not is_clock and bool(exact.sum() > 10 or (self.readings(kind)[exact] % 1 > 0).any())

    def _sign_of_codes(self, fits: Mask) -> str:
        """What shows that the numbers in the cells that `fits` marks are labels, if anything."""
        sizes, exact = self.sizes(self.numbers), fits.copy()
        exact[self.limits] = False
        limits, is_whole = fits & ~exact, not (sizes[fits] % 1).any()
        is_scale = is_whole and np.ptp(sizes[fits]) < 5  # As 1, 2, 3 and >3 are.
        if not exact.any() or (is_scale and np.isin(sizes[limits], sizes[exact]).any()):
            return f"{self.example(limits)} seems to name a range"
        texts = [own.strip() for own in compress(self.distinct, fits) if isinstance(own, str)]
        if texts and all(re.fullmatch("1:[0-9]+", cell) for cell in texts):
            return f"{self.example(fits)} seems to be a titre"
        if any(cell.isdigit() and int(cell) > 2**53 for cell in texts if len(cell) > 15):
            return "it has more digits than an amount can keep"
        if longest := max(filter(cells.is_padded, texts), key=len, default=""):
            padded = fits & [cells.is_padded(str(cell)) for cell in self.distinct]
            is_habit = self.counts[padded].sum() > 1 or len(set(map(len, texts))) == 1
            would_merge = np.isin(sizes[exact], sizes[padded]).sum() > padded.sum()
            if is_habit and (would_merge or longest[2:3].isdigit()):
                return f"{quoted(longest)} starts with a zero"
        is_bare = is_whole and not (self.units or self.limits)
        return "the file stores it as text" * (is_bare and self.name in self.sheet.types)

    def example(self, which: Mask) -> str:
        """The first of the cells that `which` marks, for a message."""
        return quoted(cells.text(self.distinct[int(which.argmax())]))

    def evidence(self, kind: str) -> set[str]:
        """The conventions that alone can read some cell of this column."""
        unread = np.isnan(self.readings(kind))
        alone = (~unread & unread[:, ::-1]).sum(axis=0)
        return {name for name, shown in zip(CONVENTIONS[kind], alone, strict=True) if shown}

    def convention(self, kind: str, elsewhere: set[str]) -> str:
        """The decimal mark or the date order: as given, as shown here, or as shown `elsewhere`."""
        readings = self.readings(kind)
        given = self.reading.decimal if kind == "number" else self.reading.date_order
        unclear = np.abs(readings[:, 0] - readings[:, 1]) > 0
        if given:
            name = "--decimal" if kind == "number" else "--date-order"
            if unclear.any():
                self.changed[name, given] = int(self.counts[unclear].sum())
            return given
        if self.evidence(kind):
            return CONVENTIONS[kind][int((self.counts @ ~np.isnan(readings)).argmax())]
        if len(elsewhere) == 1:
            return next(iter(elsewhere))
        if not unclear.any():
            return ""
        if kind == "date":
            raise self.error(
                unclear, "could be day first or month first. Pass --date-order dmy or mdy."
            )
        example = cells.text(self.distinct[int(unclear.argmax())])
        has_whole_numbers = (readings[:, 0] == readings[:, 1]).any()  # As in 980 and 1.250.
        continental = "," in example or self.sheet.format.get("separator") == "semicolon"
        if has_whole_numbers or continental or elsewhere:
            raise self.error(
                unclear,
                "could have a decimal mark or a thousands separator. Take out any thousands "
                "separators, or name the decimal mark of all your files with --decimal . or "
                "--decimal ,",
            )
        self.notes.append(
            f"In {self.name!r}, {example!r} was read with a decimal point. If the point "
            "separates thousands, pass --decimal ,"
        )
        return "."

    def error(self, which: Mask, problem: str) -> InputError:
        """The error for the first row that holds one of the cells marked in `which`."""
        rows = np.flatnonzero(which[self.codes])
        cell = quoted(cells.text(self.distinct[self.codes[rows[0]]]))
        more = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
        return InputError(
            f"{self.sheet.source}, {self.sheet.where(int(rows[0]))}, column {self.name!r}: "
            f"{cell}{more} {problem}"
        )


def shown_conventions(columns: Iterable[RawColumn]) -> dict[str, set[str]]:
    """For numbers and for dates, the conventions that some cell of these `columns` needs."""
    shown: dict[str, set[str]] = {kind: set() for kind in CONVENTIONS}
    for column in columns:
        if column.type in shown:
            shown[column.type] |= column.evidence(column.type)
    return shown


def flag_notes(columns: Iterable[RawColumn], reading: Reading) -> list[str]:
    """What each flag that changes cells has changed."""
    changed: dict[tuple[str, str], list[str]] = {("--missing", e): [] for e in reading.missing}
    changed |= {("--not-missing", entry): [] for entry in reading.not_missing}
    for column in columns:
        for given, count in column.changed.items():
            if count:
                places = changed.setdefault(given, [])
                places.append(f"{counted(count, 'cell')} in {column.name!r}")
    verbs = {"--missing": "blanked", "--not-missing": "kept"}
    return [
        f"{flag(*given)} {verbs.get(given[0], 'settled')} {', '.join(places[:10]) or 'no cell'}"
        f"{f', and more in {len(places) - 10:,} other columns' * (len(places) > 10)}."
        for given, places in changed.items()
    ]


def missing_words(given: Sequence[str], column: str, names: Collection[str]) -> list[str]:
    return list(entries_for(given, column, names).values())


def _plain_number(cell: Cell) -> tuple[float, float]:
    """`cells.read_number` for a cell with only digits and one mark, and NaN for any other."""
    if not isinstance(cell, str):
        return (cell, cell) if type(cell) is float else (np.nan, np.nan)
    if not (found := _PLAIN.fullmatch(cell)):
        return np.nan, np.nan
    decimal = float(cell.replace(",", "."))
    is_whole = found["thousands"] or not found["fraction"]
    whole = float(cell.replace(".", "").replace(",", "")) if is_whole else np.nan
    return (whole, decimal) if "," in cell else (decimal, whole)
