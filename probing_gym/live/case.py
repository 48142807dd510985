"""One case of a live learner. It changes only by entries that are in the journal."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from probing_gym.advice.base_case import BaseCase, PricedTests
from probing_gym.errors import InputError
from probing_gym.live.journal import Entry
from probing_gym.live.terms import beyond_range, to_fact, to_number
from probing_gym.tasks.features import subset_of

Write = Callable[[Callable[[], Entry | None]], None]
"""Stores and applies the entry that a function makes, once the cases are up to date."""


class LiveCase(BaseCase):
    """While there are `next_tests`, `tell` their results. Then read the `decision`.

    Attributes:
        id: your own id for it, or the learner's.
        outcome: what `LiveLearner.learn` was given, or None until then.
    """

    def __init__(self, menu: PricedTests, id: str | int, write: Write) -> None:
        super().__init__(menu)
        self.id = id
        self.outcome: str | float | None = None
        self._write = write
        self._awaited = subset_of(menu._prices.context)
        self._lacking: set[int] = set()
        self._decided: Entry = {}

    def __repr__(self) -> str:
        return f"<LiveCase {self.id!r}, {self._state()}>"

    @property
    def decision(self) -> str | float:
        """The agent's class, or its predicted number."""
        self._check_done()
        decision: str | float = self._decided["decision"]
        return decision

    @property
    def chances(self) -> dict[str, float]:
        """Each class's chance, once the case is decided. It is empty if the agent has none."""
        self._check_done()
        return dict(self._decided.get("chances", {}))

    @property
    def wants_outcome(self) -> bool:
        """Whether the outcome is worth its price, once the case is decided. A free one is."""
        self._check_done()
        return bool(self._decided["wants_outcome"])

    def tell(self, results: Mapping[str, Any]) -> None:
        """Give raw results of some or all of `next_tests`. None is a test that gave no result.

        If any is refused, the case stays as it was.
        """
        self._write(lambda: self._results_entry(results))

    def skip(self, *tests: str) -> None:
        """Say that tests cannot be had. The case goes on without them, and they cost nothing."""
        self._write(lambda: self._unavailable_entry(tests))

    def _results_entry(self, results: Mapping[str, Any]) -> Entry | None:
        facts, remarks = {}, {}
        for index, (value, remark) in self._read(results).items():
            test = self._menu._features[index]
            facts[test.name] = to_fact(test, value)
            if remark := beyond_range(test, value) or remark:
                remarks[test.name] = remark
        entry = {"case": self.id, "results": facts} | ({"remarks": remarks} if remarks else {})
        return entry if facts else None

    def _unavailable_entry(self, tests: Iterable[str]) -> Entry | None:
        lacking = {self._menu._index(name) for name in tests} - self._lacking - set(self._told)
        if not lacking or self._decided:
            return None
        return {"case": self.id, "unavailable": self._menu._named(lacking)}

    def _outcome_entry(self, outcome: str | float | None, remark: str) -> Entry:
        if self.outcome is not None:
            raise InputError(
                f"Case {self.id!r} has its outcome already: {self.outcome!r}. Give each once."
            )
        if not self.done:
            raise InputError(
                f"Case {self.id!r} is not decided yet. Tell or skip {self.next_tests}, and then "
                "give its outcome."
            )
        return {"case": self.id, "outcome": outcome} | ({"remark": remark} if remark else {})

    def _needs_move(self, entry: Entry) -> bool:
        """Whether `entry` leaves it undecided, with nothing to wait for."""
        settled = {*entry.get("results", ()), *entry.get("unavailable", ())}
        return not self._decided and settled.issuperset(self.next_tests)

    def _apply(self, entry: Entry) -> None:
        menu, remarks = self._menu, entry.get("remarks", {})
        for name in entry.get("unavailable", ()):
            self._lacking.add(menu._places[name])
            self._notes.append(f"{name} was unavailable.")
        for name, fact in entry.get("results", {}).items():
            test = menu._places[name]
            self._take({test: (to_number(menu._features[test], fact), remarks.get(name, ""))})
        asked = {menu._places[name] for name in entry.get("asked", ())}
        self._awaited = (self._awaited - self._lacking) | asked
        if "decision" in entry:
            self._decided = entry
        if "remark" in entry:
            self._notes.append(entry["remark"])
        self.outcome = entry.get("outcome")
