"""One case as a round of the game, and the two ways to put a round to an agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from probing_gym.agent import ProbingAgent
from probing_gym.arrays import Floats, Mask, Values
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame, Seen


class Round:
    """What an agent may know of a case."""

    def __init__(self, game: ProbingGame) -> None:
        self.game = game
        self.number = -1
        """Its place among the rounds, from the agent's first look at it."""
        self.values: Values = game.features.constant.astype(np.float32)
        self.held, self.paid, self.closed, self.requested = np.zeros((4, game.n_features), bool)
        """What gave a result, was told, was told or is unavailable, and the agent asked for."""
        self.buying = True
        self.driver: Driver | None = None
        """Who plays it, until it is decided."""
        self.prediction: Any = None

    def seen(self, phase: str) -> Seen:
        budget = self.game.limits.budget
        left = np.inf if budget is None else max(budget - self.game.features.cost(self.paid), 0.0)
        return Seen(
            self.values.astype(np.float64), self.held.copy(), phase, self.number, left, None
        )


class Label(NamedTuple):
    """An outcome, on its way to the agent."""

    round: Round
    shown: Values
    """The end of an observation in which it arrives."""
    loss: float


class Answer(NamedTuple):
    prediction: Any
    wants_label: bool
    chances: Floats | None = None


class Driver(ABC):
    """An agent, which plays one round at a time."""

    def __init__(self, game: ProbingGame) -> None:
        self.game = game
        self.labels: list[Label] = []
        """Those that the agent is yet to see."""

    @abstractmethod
    def ask(self, round: Round, first: bool) -> Mask:
        """What the agent wants next. If that is nothing new, the buying ends."""

    @abstractmethod
    def choose(self, round: Round, with_chances: bool) -> Answer:
        """End the round."""

    @abstractmethod
    def rest(self) -> None:
        """No round is being played."""

    def _read(self, action: Any) -> Answer:
        codec = self.game.codec
        return Answer(codec.choice(action), not self.game.labels_cost or bool(codec.flag(action)))


class VerbDriver(Driver):
    """Calls a `ProbingAgent`'s own verbs, so it asks for several tests at once."""

    def __init__(self, game: ProbingGame, agent: ProbingAgent) -> None:
        super().__init__(game)
        self.agent = agent

    def ask(self, round: Round, first: bool) -> Mask:
        agent, features = self.agent, self.game.features
        agent._lacking = (round.closed | round.requested) & ~round.held
        if first:
            wanted = features.mask(agent.probe(round.seen("probe")))
            if (wanted & ~features.context).any() or not self.game.one_at_a_time:
                return wanted
        return features.mask(agent.probe_more(round.seen("probe")))

    def choose(self, round: Round, with_chances: bool) -> Answer:
        agent, game, seen = self.agent, self.game, round.seen("predict")
        prediction = agent.predict(seen)
        if prediction is None:
            raise InputError(f"{type(agent).__name__}.predict returned None. Return a prediction.")
        buy_label = game.labels_cost and not agent.frozen and agent.wants_label(seen)
        choice = self._read(game.encode(prediction=prediction, buy_label=buy_label))
        has_chances = with_chances and game.classes
        return choice._replace(chances=agent.class_chances(seen)) if has_chances else choice

    def rest(self) -> None:
        game = self.game
        while self.labels:
            label = self.labels.pop(0)
            obs = np.concatenate([np.zeros(game.layout.arrived, np.float32), label.shown])
            feedback = game.decode(obs).feedback
            assert feedback is not None
            if not self.agent.frozen:
                self.agent.learn(feedback._replace(round=label.round.number))


class ActionDriver(Driver):
    """Shows observations and rewards to any `act`. A round brings at most one label, the latest."""

    def __init__(self, game: ProbingGame, act: Callable[[Values, float], Any]) -> None:
        super().__init__(game)
        self.act = act
        self._reward = self._billed = 0.0
        self._last_action: Any = None

    def ask(self, round: Round, first: bool) -> Mask:
        game, obs = self.game, self._observe(round)
        if first and self.labels:
            _, obs[game.layout.arrived :], loss = self.labels.pop()
            self._reward -= loss
        action = self._step(obs)
        if not game.one_at_a_time:
            return game.codec.wanted(action)
        if (feature := game.codec.next_feature(action)) is None:
            self._last_action = action
        elif game.limits.addable(round.paid)[feature]:
            return game.features.mask([feature])
        return game.features.mask([])

    def choose(self, round: Round, with_chances: bool) -> Answer:
        if self._last_action is None:
            obs = self._observe(round)
            obs[self.game.layout.phase] = 1.0
            self._last_action = self._step(obs)
        choice, self._last_action = self._read(self._last_action), None
        self._reward, self._billed = -self.game.label_price * choice.wants_label, 0.0
        return choice

    def rest(self) -> None:
        """Its labels wait for the next round's first observation."""

    def _observe(self, round: Round) -> Values:
        game, at, bill = self.game, self.game.layout, float(self.game.features.cost(round.paid))
        self._reward, self._billed = self._reward - (bill - self._billed), bill
        obs = np.zeros(at.size, dtype=np.float32)
        obs[at.values], obs[at.mask] = round.values, round.held
        obs[at.elapsed], obs[at.budget] = round.number / game.horizon, game.limits.share_left(bill)
        return obs

    def _step(self, obs: Values) -> Any:
        reward, self._reward = self._reward, 0.0
        return self.game.codec.check(self.act(obs, reward))
