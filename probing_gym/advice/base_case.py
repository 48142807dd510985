"""What the cases of a saved policy and of a live learner share: their results and their bill."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from probing_gym.advice.reading import Test
from probing_gym.errors import InputError
from probing_gym.tables import cells
from probing_gym.tasks.features import Features, Subset

Read = dict[int, tuple[float, str]]
"""For some tests, what `Test.read` made of the result."""


class PricedTests:
    """Tests by name, with their prices."""

    def __init__(self, features: Iterable[Test], prices: Features) -> None:
        self._features, self._prices = tuple(features), prices
        self._names = [feature.name for feature in self._features]
        self._places = {name: index for index, name in enumerate(self._names)}

    def _named(self, tests: Iterable[int]) -> list[str]:
        return [self._names[test] for test in sorted(set(tests))]

    def _index(self, name: object) -> int:
        is_exact = isinstance(name, str) and name in self._places
        return self._places[str(name) if is_exact else cells.find("test", name, self._names)]


class BaseCase:
    """A case that awaits some tests, or is decided."""

    def __init__(self, menu: PricedTests) -> None:
        self._menu = menu
        self._values = np.full(len(menu._features), np.nan)
        self._told: list[int] = []
        self._unusable: set[int] = set()
        self._blank: set[str] = set()
        self._awaited: Subset = frozenset()
        self._notes: list[str] = []

    @property
    def next_tests(self) -> list[str]:
        """The tests to order now, all at once. There are none when the case is decided."""
        self._settle()
        return self._menu._named(self._awaited)

    @property
    def done(self) -> bool:
        return not self.next_tests

    @property
    def notes(self) -> list[str]:
        self._settle()
        return self._notes

    @property
    def bought(self) -> list[str]:
        """The tests paid for so far, in order."""
        menu = self._menu
        return [menu._names[test] for test in self._told if not menu._prices.context[test]]

    @property
    def spent(self) -> float:
        """The bill so far, with each shared fee once."""
        return self._menu._prices.bill(self._told)

    @property
    def decision(self) -> str | float:
        raise NotImplementedError

    def _state(self) -> str:
        return f"decided {self.decision!r}" if self.done else f"awaiting {self.next_tests}"

    def _settle(self) -> None:
        """Bring `_awaited` up to date, in a case that puts that off."""

    def _read(self, results: Mapping[str, Any]) -> Read:
        """Raw results of awaited tests. Nothing changes."""
        if not hasattr(results, "items"):
            raise InputError(f"results is {results!r}. Give a dict of test names and results.")
        self._settle()
        read = {}
        for name, result in results.items():
            test = self._menu._index(name)
            if test not in self._awaited:
                waiting = f"Give the results of {self.next_tests}." if not self.done else ""
                raise InputError(f"{name!r} was not asked for. {waiting or 'The case is decided.'}")
            read[test] = self._menu._features[test].read(result)
        return read

    def _take(self, read: Read) -> None:
        for test, (value, remark) in read.items():
            self._told.append(test)
            self._values[test] = value
            if remark:
                self._notes.append(remark)
            if remark and np.isnan(value):
                self._unusable.add(test)
            elif np.isnan(value):
                self._blank.add(self._menu._names[test])
                self._notes.append(f"{self._menu._names[test]} has no result.")
        self._awaited -= set(read)

    def _check_done(self) -> None:
        if not self.done:
            raise InputError(f"The case is not decided yet. Tell the results of {self.next_tests}.")
