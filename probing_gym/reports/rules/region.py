"""The cases that reach one step of a rule, and how their results are written."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from probing_gym.arrays import Floats, Mask
from probing_gym.tables import cells
from probing_gym.tables.column import Column
from probing_gym.text import EPOCH, together


@dataclass(frozen=True, eq=False)
class Region:
    columns: Sequence[Column]
    rows: Floats
    """The past cases that come here."""
    levels: Mapping[int, Floats]
    """For each test, its past results that the steps above allow, in order. NaN is a blank."""

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Floats) -> "Region":
        levels = [np.unique(column[~np.isnan(column)]) for column in rows.T]
        return cls(columns, rows, dict(enumerate(levels)))

    def narrowed(self, rows: Mask, levels: Mapping[int, Floats]) -> "Region":
        return replace(self, rows=self.rows[rows], levels={**self.levels, **levels})

    def varying(self, tests: Iterable[int]) -> list[int]:
        return [test for test in sorted(tests) if len(self.levels[test]) > 1]

    def complete(self, tests: Iterable[int]) -> Floats:
        """The past cases that have a result for each of the `tests` that can have one here."""
        known = [test for test in tests if not np.isnan(self.levels[test]).any()]
        return np.asarray(self.rows[~np.isnan(self.rows[:, known]).any(axis=1)])

    def typical(self, count: int) -> Floats:
        """`count` copies of a made-up case, with the middle level of each test."""
        middle = [levels[len(levels) // 2] for levels in self.levels.values()]
        return np.tile(middle, (count, 1))

    def decimals(self, test: int) -> int:
        """The decimals in which a test is recorded, but only four digits of its spread."""
        levels = self.levels[test]
        spread = np.ptp(np.quantile(levels, [0.25, 0.75])) or 1.0
        most = max(3 - math.floor(math.log10(spread)), 0)
        return next((n for n in range(most) if (levels.round(n) == levels).all()), most)

    def result(self, test: int, value: float) -> str:
        column = self.columns[test]
        if column.categories:
            return column.categories[int(value)]
        if column.is_date:
            return cells.text(EPOCH + dt.timedelta(seconds=round(value * 86_400)))
        return f"{np.format_float_positional(value + 0.0, trim='-')} {column.unit}".strip()

    def one_of(self, test: int, values: Iterable[float]) -> str:
        results = [self.result(test, value) for value in values]
        return f"{self.columns[test].name} is {together(results, 'or')}"

    def between(self, test: int, low: float, high: float) -> str:
        ends = [self.result(test, end) if math.isfinite(end) else None for end in (low, high)]
        return span(self.columns[test].name, *ends)


def span(subject: str, above: str | None, at_most: str | None) -> str:
    ends = [above and f"above {above}", at_most and f"at most {at_most}"]
    return f"{subject} is {' and '.join(filter(None, ends))}"
