"""Dealing the cases of `FeatureAcquisition-v0`: in passes over the task, or one row by number."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from probing_gym.arrays import Array, Values
from probing_gym.envs.base import draw_key
from probing_gym.errors import InputError, one_of, whole_number
from probing_gym.tasks.sources import Rows, Stream
from probing_gym.tasks.task import Task


class Deal(NamedTuple):
    """Some cases. If they come from a table, `rows` are their numbers in it."""

    values: Values
    labels: Array
    rows: Array


class Passes:
    """One pass after another over a task's cases. A pass is a sequential episode's stream."""

    def __init__(self, task: Task, length: int) -> None:
        self._task, self.length, self._left = task, length, 0
        self._source = table = task.source
        if isinstance(table, Rows):  # The stream then deals the rows' numbers as their labels.
            self._source = Rows(table.values, np.arange(len(table)), table.order)

    def restart(self) -> None:
        self._left = 0

    def take(self, count: int, generator: np.random.Generator) -> Deal:
        """The next `count` cases, or as many as are left of the pass."""
        if not self._left:
            self._stream = Stream(self._source, draw_key(generator), self.length)
            self._left = self.length
        values, labels = self._stream.take(count)
        self._left -= len(labels)
        if isinstance(table := self._task.source, Rows):
            return Deal(values, table.labels[labels], labels)
        return Deal(values, labels, np.zeros(len(labels), dtype=np.int64))

    def row(self, row: Any) -> Deal:
        """One row of the table, outside any pass."""
        if not isinstance(table := self._task.source, Rows):
            raise InputError(
                f"Task {self._task.name!r} is not a table, so it has no row {row!r}. To play a "
                "case again, reset with the same seed."
            )
        rows = np.array([whole_number("row", row, high=len(table) - 1)])
        return Deal(table.values[rows], table.labels[rows], rows)


def read_row(options: Mapping[str, Any] | None) -> Any:
    """The option "row" of `reset`, or None."""
    for name in options or ():
        one_of("option of reset", name, ["row"])
    return (options or {}).get("row")
