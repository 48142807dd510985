"""The learner: each call becomes an entry of its journal, which the cases and the agent follow."""

import contextlib
import datetime as dt
import itertools
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Self

from probing_gym.advice.base_case import PricedTests
from probing_gym.agent import Agent
from probing_gym.bench.agents import AgentSpec
from probing_gym.errors import InputError, amount, cause_of, switch, whole_number
from probing_gym.live.agents import (
    agent_data,
    check_needs_no_training,
    online_agent,
    reopened_agent,
)
from probing_gym.live.case import LiveCase
from probing_gym.live.declaration import declare, read_stakes
from probing_gym.live.journal import Entry, Journal
from probing_gym.live.past import read_past
from probing_gym.live.player import LivePlayer
from probing_gym.live.terms import Terms, read_outcome
from probing_gym.tables.options import Reading, listed

MAX_EXPECTED = 10**6
OVERRUN = 10
"""Once passed, the expected cases grow by this factor. Doubling would keep the game short, and an
agent that always thinks the end is near never tries the dear tests."""


class LiveLearner:
    """An online agent on real cases. It names the tests, decides, and learns from the outcomes.

    Every call is in the file at `path` when it returns. `open` goes on from there.

    Args:
        path: a file that does not exist yet.
        prices: a dict by test, one number for all, or a price list, as in `Task.from_table`.
        tests: for each name, its categories, or a number's rough ``(low, high)`` or
            ``(low, high, unit)``. The default is the columns of `past`.
        classes: the possible outcomes. For a number, give `label_range` in its place.
        label_range: the outcome's ``(low, high)`` or ``(low, high, unit)``.
        target: the outcome's name, and its column in `past`.
        error_cost: what a mistake costs: one amount, or a dict by true class. For a number, it
            is the cost of being off by 1.
        loss: for a number, "squared" (the default) or "absolute".
        groups: shared fees, as ``{"blood": {"fee": 8, "features": ["troponin", "glucose"]}}``.
        context: the tests that are free, and are asked for first.
        label_price: what it costs to find out an outcome.
        budget: the most that tests may cost in one case.
        expected_cases: about how many cases are to come. It grows tenfold if it is passed.
        sequential: whether results may lead to further tests. If not, all are ordered at once.
        past: a data frame or a file of past cases with their outcomes. It may have blanks.
        agent: an agent's name or class. `agent_options` are its keyword arguments.
        seed: the seed of the agent's random choices.
        reading: how to read `past`, as in `Task.from_table`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        prices: Any,
        error_cost: Any,
        tests: Mapping[str, Sequence[Any]] | None = None,
        classes: Sequence[Any] | None = None,
        label_range: Sequence[Any] | None = None,
        target: str = "outcome",
        loss: Any = None,
        groups: Any = None,
        context: Iterable[str] | str = (),
        label_price: float = 0.0,
        budget: float | None = None,
        expected_cases: int = 1_000,
        sequential: bool = True,
        past: Any = None,
        agent: str | type[Agent] = "thrifty",
        agent_options: Mapping[str, Any] | None = None,
        seed: int = 0,
        **reading: Any,
    ) -> None:
        journal = Journal(path)
        journal.check_is_new()
        how = _reading(reading, past)
        spec, seed = online_agent(agent, agent_options), whole_number("seed", seed)
        declared, outcome, priced = declare(
            tests, target, classes, label_range, prices, groups, context, past, how
        )
        loss, error_cost = read_stakes(outcome, loss, error_cost)
        first: Entry = {"agent": agent_data(spec), "seed": seed}
        notes = priced.table.notes
        if past is not None:
            declared, first["past"], more = read_past(past, declared, outcome, how, seed)
            notes = [*notes, *more]
        terms = Terms(
            tests=declared,
            target=outcome,
            prices=priced.prices,
            groups=priced.groups,
            context=priced.context,
            currency=priced.currency,
            loss=loss,
            error_cost=error_cost,
            label_price=amount("label_price", 0.0 if label_price is None else label_price),
            budget=None if budget is None else amount("budget", budget),
            expected_cases=whole_number("expected_cases", expected_cases, 1, MAX_EXPECTED),
            sequential=switch("sequential", sequential),
        )
        self._set_up(journal, terms, first, spec)
        check_needs_no_training(terms, spec)
        self._player.follow(first)
        journal.create({"terms": terms} | first)
        if notes:
            warnings.warn(" ".join(dict.fromkeys(notes)), stacklevel=2)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        agent: str | type[Agent] | None = None,
        agent_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """Go on with the learner in a file. Nothing in the file is run.

        An agent of your own, or one whose options are more than numbers and agents' names, must
        be given again. An `agent` that is given learns from all the cases so far.
        """
        learner, journal = cls.__new__(cls), Journal(path)
        with journal.transaction(writes=False):
            first = journal.entries[0]
        with _as_written(journal):
            terms, stored = Terms.from_data(first["terms"]), first["agent"]
        learner._set_up(journal, terms, first, reopened_agent(stored, agent, agent_options))
        learner._update()
        return learner

    def __repr__(self) -> str:
        return f"<LiveLearner of {self._terms.target.name!r} in {self._journal.path}>"

    def start(self, unavailable: Iterable[str] | str = (), *, id: Any = None) -> LiveCase:
        """A new case, under your own `id` or the learner's. `unavailable` tests are not ordered."""
        entry: Entry = {}

        def make() -> Entry:
            names = (f"case-{number}" for number in itertools.count(len(self._cases) + 1))
            own = next(name for name in names if name not in self._cases) if id is None else _id(id)
            if str(own) in self._cases:
                raise InputError(f"Case {own!r} exists already. Get it with learner.case({own!r}).")
            entry.update(case=own, started=dt.datetime.now(dt.UTC).isoformat(timespec="seconds"))
            try:
                lacking = self._menu._named(map(self._menu._index, listed(unavailable)))
            except InputError as error:
                raise InputError(f"{error} To name the case, use start(id=...).") from None
            return entry | ({"unavailable": lacking} if lacking else {})

        self._write(make)
        return self._cases[str(entry["case"])]

    def case(self, id: Any) -> LiveCase:
        """The case with this `id`, as it is now."""
        self._refresh()
        return self._find(id)

    def learn(self, id: Any, outcome: Any) -> None:
        """Give a decided case's outcome, at any time, whether or not it was wanted.

        None says not to wait for it. It may still be given later.
        """

        def make() -> Entry | None:
            case = self._find(id)
            entry = case._outcome_entry(*read_outcome(self._terms.target, outcome))
            return entry if entry["outcome"] is not None or str(case.id) in self._awaiting else None

        self._write(make)

    @property
    def open_cases(self) -> list[LiveCase]:
        """The cases that await results, oldest first."""
        self._refresh()
        return list(self._open.values())

    @property
    def awaiting_outcomes(self) -> list[LiveCase]:
        """The decided cases whose outcome is wanted and has not come, oldest decision first."""
        self._refresh()
        return list(self._awaiting.values())

    @property
    def totals(self) -> dict[str, float]:
        """How many `cases`, `decided` cases and `outcomes` there are, and what they cost.

        The costs are `spent_on_tests`, `spent_on_outcomes` (those that were wanted and came) and
        `cost_of_mistakes` (in the cases whose outcome is known). Past cases do not count.
        """
        self._refresh()
        terms, cases = self._terms, list(self._cases.values())
        known = [case for case in cases if case.outcome is not None]
        mistakes = sum(terms.mistake(case.decision, case.outcome) for case in known)
        bills = Counter(frozenset(case._told) for case in cases)
        return {
            "cases": len(cases),
            "decided": len(cases) - len(self._open),
            "outcomes": len(known),
            "spent_on_tests": float(sum(terms.features.bill(b) * n for b, n in bills.items())),
            "spent_on_outcomes": terms.label_price * sum(case.wants_outcome for case in known),
            "cost_of_mistakes": float(mistakes),
        }

    def _set_up(self, journal: Journal, terms: Terms, first: Entry, spec: AgentSpec) -> None:
        self._journal, self._terms, self._spec, self._seed = journal, terms, spec, first["seed"]
        self._menu = PricedTests(terms.tests, terms.features)
        self._past = len(first["past"][terms.target.name]) if "past" in first else 0
        self._cases: dict[str, LiveCase] = {}
        self._open: dict[str, LiveCase] = {}
        self._awaiting: dict[str, LiveCase] = {}
        self._applied = 1
        self._player = LivePlayer(terms, spec, self._seed, self._horizon(0))

    def _find(self, id: Any) -> LiveCase:
        key = str(_id(id.id if isinstance(id, LiveCase) else id))
        if key not in self._cases:
            raise InputError(
                f"There is no case {id!r}. See learner.open_cases and learner.awaiting_outcomes "
                "for the ids."
            )
        return self._cases[key]

    def _refresh(self) -> None:
        with self._journal.transaction(writes=False):
            self._update()

    def _write(self, make: Callable[[], Entry | None]) -> None:
        """Store the entry that `make` gives, with the agent's move if one is due."""
        with self._journal.transaction(writes=True):
            self._update()
            if (entry := make()) is None:
                return
            starts = "started" in entry
            player = self._ready_player(len(self._cases) + starts)
            if starts:
                player.check_is_free()
            case = self._new_case(entry) if starts else self._cases[str(entry["case"])]
            with player.changing():
                player.hear(entry)
                if case._needs_move(entry):
                    entry |= player.move(str(case.id))
                self._journal.commit(entry)
            self._update()

    def _update(self) -> None:
        """Bring the cases up to date with the entries."""
        with _as_written(self._journal):
            for entry in self._journal.entries[self._applied :]:
                key = str(entry["case"])
                if "started" in entry:
                    self._cases[key] = self._open[key] = self._new_case(entry)
                self._cases[key]._apply(entry)
                if "decision" in entry:
                    case = self._open.pop(key)
                    if entry["wants_outcome"]:
                        self._awaiting[key] = case
                if "outcome" in entry:
                    self._awaiting.pop(key, None)
                self._applied += 1

    def _new_case(self, entry: Entry) -> LiveCase:
        return LiveCase(self._menu, entry["case"], self._write)

    def _ready_player(self, cases: int) -> LivePlayer:
        """The agent, up to date. It starts afresh from the facts if it cannot just go on."""
        horizon = self._horizon(cases)
        if not self._player.is_sound or self._player.game.horizon != horizon:
            self._player = LivePlayer(self._terms, self._spec, self._seed, horizon)
        for entry in self._journal.entries[self._player.position :]:
            self._player.follow(entry)
        return self._player

    def _horizon(self, cases: int) -> int:
        expected = self._terms.expected_cases
        while expected < cases:
            expected *= OVERRUN
        return self._past + expected


def _id(given: Any) -> str | int:
    """Text or a whole number. 17, 17.0 and "17" name one case."""
    if isinstance(given, Real) and not isinstance(given, bool) and given % 1 == 0:
        return int(given)  # type: ignore[call-overload,no-any-return]
    if not (isinstance(given, str) and given.strip()):
        raise InputError(f"The case's id is {given!r}. Give text or a whole number.")
    return given.strip()


def _reading(options: Mapping[str, Any], past: Any) -> Reading:
    own = [*LiveLearner.__init__.__annotations__]
    reading = Reading.from_options(options, also=own[1:-2])
    for name in options:
        if past is None or name in ("positive", "use_blanks", "split_by"):
            why = "is for reading past" if past is None else "is not for a live learner"
            raise InputError(f"The option {name} {why}. Leave it out.")
    return reading


@contextlib.contextmanager
def _as_written(journal: Journal) -> Iterator[None]:
    """Entries with the right checksums can still be another program's."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise journal.damaged(cause_of(error)) from error
