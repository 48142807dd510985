"""An agent that follows a journal's entries, with any number of rounds open at once.

The facts always win. If the agent now asks for other tests than an entry says, it is shown the
results that the entry has, and the rest count as unavailable.
"""

import contextlib
import copy
import functools
from collections.abc import Iterator

import numpy as np

from probing_gym.agent import Agent, ProbingAgent
from probing_gym.arrays import Mask, Values
from probing_gym.bench.agents import AgentSpec
from probing_gym.errors import InputError
from probing_gym.live.journal import Entry
from probing_gym.live.own_loop import OwnLoop
from probing_gym.live.rounds import ActionDriver, Answer, Driver, Label, Round, VerbDriver
from probing_gym.live.terms import Terms, to_fact, to_number


class LivePlayer:
    """One agent, and its rounds."""

    def __init__(self, terms: Terms, spec: AgentSpec, seed: int, horizon: int) -> None:
        self._terms, self._name, kind = terms, spec.name, spec.agent_class
        self.game = game = terms.game(horizon, kind.action_format or "native")
        self._agent = agent = spec.make(game, seed)
        self._shared = _overlapping(agent)
        self._is_serial = kind.play is not Agent.play
        """Whether it cannot be copied in a round, and so needs each label before the next."""
        self._driver: Driver
        if self._is_serial:
            self._driver = ActionDriver(game, OwnLoop(game, agent))
        elif self._shared is not None:
            self._driver = VerbDriver(game, self._shared)
        elif isinstance(agent, ProbingAgent) and kind.act is ProbingAgent.act:
            self._driver = VerbDriver(game, agent)
        else:
            self._driver = ActionDriver(game, agent.act)
        self.is_sound = True
        self.position = 0
        """How many entries it has followed."""
        self._rounds: dict[str, Round] = {}
        self._encoded = functools.lru_cache(10_000)(terms.encoded)
        self._begun = 0
        self._in_play: Round | None = None  # The round that the agent itself is playing.
        self._busy_with: str | None = None

    def follow(self, entry: Entry) -> None:
        """Take in an entry that is in the journal already."""
        with self.changing():
            if "past" in entry:
                self._play_past(entry["past"])
            if "case" not in entry:
                return
            key = str(entry["case"])
            self.hear(entry)
            if "asked" in entry or "decision" in entry:
                self._request(self._rounds[key])
            if "decision" in entry:
                self._choose(self._rounds[key])
                self._close(key, entry)

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Take in one entry. If that fails halfway, the player is no longer sound."""
        self.is_sound = False
        yield
        self.is_sound = True
        self.position += 1

    def check_is_free(self) -> None:
        """Refuse a new case if the agent cannot take one."""
        if self._busy_with is not None:
            raise InputError(
                f"{self._name} plays in a loop of its own, so it takes one case at a time, and "
                f"needs each outcome that it wants before the next. Finish case {self._busy_with!r}"
                ", and give its outcome, or None if there will be none. thrifty has no such limit."
            )

    def hear(self, entry: Entry) -> None:
        """Take in what the user said in an entry."""
        key, terms, features = str(entry["case"]), self._terms, self.game.features
        if "started" in entry:
            self.check_is_free()
            self._busy_with = key if self._is_serial else None
            self._rounds[key] = Round(self.game)
        round = self._rounds[key]
        for name in entry.get("unavailable", ()):
            round.closed[features.index(name)] = True
        for name, fact in entry.get("results", {}).items():
            test = features.index(name)
            round.paid[test], round.closed[test], round.held[test] = True, True, fact is not None
            round.values[list(features[test].columns)] = self._encoded(test, fact)
        if "outcome" in entry and self._busy_with == key:
            self._busy_with = None
        if entry.get("outcome") is not None:
            self._teach(self._rounds.pop(key), to_number(terms.target, entry["outcome"]))

    def move(self, key: str) -> Entry:
        """What the agent does next in a case that has all it asked for, as part of an entry."""
        round = self._rounds[key]
        if (wanted := self._request(round)).any():
            return {"asked": [self.game.feature_names[test] for test in np.flatnonzero(wanted)]}
        prediction, wants_label, chances = self._choose(round, with_chances=True)
        move = {"decision": to_fact(self._terms.target, prediction), "wants_outcome": wants_label}
        self._close(key, move)
        if chances is None:
            return move
        return move | {"chances": dict(zip(self.game.classes, map(float, chances), strict=True))}

    def play_row(self, values: Values, known: Mask) -> Round:
        """Play a round in which the `known` results are there for the asking."""
        round, features = Round(self.game), self.game.features
        round.closed, bought = ~known, features.context & known
        while True:
            round.paid = round.held = round.held | bought
            round.values = np.where(features.columns(round.held), values, np.float32(0))
            if not (bought := self._request(round)).any():
                round.prediction = self._choose(round).prediction
                return round

    def _play_past(self, past: Entry) -> None:
        """Each row is a round, whose label comes with all of the row's results."""
        columns = [*self._terms.tests, self._terms.target]
        table = np.array([[to_number(own, fact) for fact in past[own.name]] for own in columns]).T
        results, labels = table[:, :-1], table[:, -1]
        encoded = [self._terms.columns(test, own) for test, own in enumerate(results.T)]
        rows = np.column_stack([*encoded, np.ones(len(table), dtype=np.float32)])
        for values, known, label in zip(rows, ~np.isnan(results), labels, strict=True):
            round = self.play_row(values, known)
            round.values, round.held = values, known
            self._teach(round, label)

    def _request(self, round: Round) -> Mask:
        """The next tests that the agent wants, and that can be had within the budget."""
        game, limits, first = self.game, self.game.limits, round.number < 0
        if first:
            self._begin(round)
        assert round.driver is not None
        while round.buying:
            wanted: Mask = round.driver.ask(round, first) & ~game.features.context
            wanted &= ~round.requested
            round.requested |= wanted
            round.buying, first = game.one_at_a_time and bool(wanted.any()), False
            wanted &= ~round.closed
            if not game.one_at_a_time:
                wanted = limits.keep(wanted)
            elif limits.budget is not None and not limits.fits(round.paid | wanted):
                held = round.paid.copy()
                for test in np.flatnonzero(wanted):
                    held[test] = wanted[test] = limits.addable(held)[test]
            if wanted.any():
                return wanted
        return np.zeros(game.n_features, dtype=bool)

    def _begin(self, round: Round) -> None:
        if self._shared is not None:
            round.driver = VerbDriver(self.game, copy.copy(self._shared))
        else:
            if self._in_play is not None:
                self._hand_over(self._in_play)
            self._in_play, round.driver = round, self._driver
        round.number = self._begun
        self._begun += 1

    def _hand_over(self, round: Round) -> None:
        """A copy goes on with `round`. The agent itself ends it on what it has, unheeded."""
        rng = self._agent.rng
        try:
            round.driver = copy.deepcopy(self._driver, {id(rng): rng, id(self._driver.labels): []})
        except TypeError as error:
            raise InputError(
                f"{self._name} cannot be copied ({error}), so it takes one case at a time. Finish "
                "the open case first, or give the agent a __deepcopy__."
            ) from error
        self._driver.choose(round, with_chances=False)
        self._driver.rest()

    def _choose(self, round: Round, with_chances: bool = False) -> Answer:
        assert round.driver is not None
        choice, round.driver = round.driver.choose(round, with_chances), None
        if round is self._in_play:
            self._in_play = None
            self._driver.rest()
        return choice

    def _close(self, key: str, move: Entry) -> None:
        self._rounds[key].prediction = to_number(self._terms.target, move["decision"])
        if not move["wants_outcome"]:
            self._busy_with = None

    def _teach(self, round: Round, label: float) -> None:
        if self._is_serial and round.number != self._begun - 1:
            return
        game = self.game
        truth = np.array([label], dtype=np.int64 if game.classes else np.float32)
        truth = truth if game.classes else truth.clip(*game.label_range)
        parts = [[1], game.layout.show(truth)[0], round.values, round.held]
        loss = game.error_cost * float(game.loss(round.prediction, truth.item()))
        self._driver.labels.append(Label(round, np.concatenate(parts, dtype=np.float32), loss))
        if self._in_play is None:
            self._driver.rest()


def _overlapping(agent: Agent) -> ProbingAgent | None:
    """An agent's word is not taken for a subclass from elsewhere, which may keep more state."""
    modules = type(agent).__module__, type(agent).overlapping.__module__
    return agent.overlapping() if len({name.split(".")[0] for name in modules}) == 1 else None
