"""The agent base classes, and look-up by name."""

import importlib.metadata
import operator
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from probing_gym.arrays import Array, Floats, Mask, Values
from probing_gym.errors import InputError, unknown
from probing_gym.game import Feedback, Game, ProbingGame, QueryFeedback, QueryGame, QuerySeen, Seen
from probing_gym.game.finite import check_finite
from probing_gym.tasks.features import FeatureRef

ENTRY_POINTS = "probing_gym.agents"

Purchase = Iterable[FeatureRef] | Mask
"""Feature indices or names, or a mask."""


class TrainingRows(NamedTuple):
    """Complete rows, with an entry for each in all three arrays."""

    values: Values
    """A column for each of the game's columns, scaled as in an observation."""
    labels: Array
    """As in `Feedback`: numbers in the label's units, class indices, or each class's loss."""
    groups: Array
    """Rows with the same number are duplicates or belong to one case. Keep them in one fold."""


class Training(Protocol):
    """What an agent may learn from before it is scored, in the meta and the deploy track.

    Its environments lead to no task and no ledger, draw streams that scoring never uses
    (whatever seed they are reset with), and count what they cost.
    """

    track: str
    """"meta": each reset draws another task of the family. "deploy": the training rows."""

    def make_env(self, *, reward: str = "sealed", **options: Any) -> gym.Env[Any, Any]:
        """A training environment, for any number of episodes.

        `options` replace the game's limits, prices and timing: ``budget=None`` lifts a budget.
        """

    def make_vec_env(self, n_envs: int, *, reward: str = "sealed", **options: Any) -> Any:
        """The same, as a Stable-Baselines3 VecEnv."""

    def rows(self, count: int | None = None) -> TrainingRows:
        """In the deploy track, the complete training rows at once, billed as buying everything.

        A table gives all of them, or a sample of at most `count`. A made-up task draws `count`.
        """

    def hold_out(self, share: float = 0.2) -> None:
        """Set this share of a table's training rows aside for `validate`, before any is used."""

    def validate(
        self, checkpoint: "Agent | Callable[[Values], Any]", steps: int | None = None
    ) -> float:
        """The cost per round of an agent or a ``policy(obs)`` on the validation rows.

        It becomes a point of the run's learning curve: at `steps`, or at the steps billed so far.
        """


class Agent:
    """Anything that plays. Override `act`, or `play` to own the loop.

    Options follow `seed`, as keyword arguments. All randomness must come from `self.rng`.
    """

    action_format: str | None = None
    """The action format that this agent needs, if it needs one."""
    frozen = False
    adapts = False
    """Whether, in the meta track, it goes on learning within each task after it has trained."""
    follows: tuple[str, ...] = ()
    """Those of ``budget``, ``max_features`` and ``price_scale`` that it can `play` at other values
    than it trained at. A curve over one of them then takes one training."""
    run_index: int | None = None
    """In a benchmark, which run this is. It is set before `__init__` is called."""
    run_folder: Path | None = None
    """In a benchmark, a folder of this run's own, which the agent makes if it needs it."""

    def __init__(self, game: Game, seed: int | None = None) -> None:
        if reason := self.check(game):
            raise InputError(f"{type(self).__name__} cannot play this game: {reason}")
        self.game = game
        self.rng = np.random.default_rng(seed)

    @classmethod
    def check(cls, game: Game) -> str | None:
        """Why this agent cannot play `game`, and what to do about it. None if it can."""
        return None

    def act(self, obs: Values, reward: float) -> Any:
        """The action for `obs`. `reward` came with `obs`, and is 0 at the start."""
        raise NotImplementedError(f"{type(self).__name__} must define act or play.")

    def finish(self, obs: Values, reward: float) -> None:
        """Take in the last observation and reward of an episode."""

    def play(self, env: gym.Env[Any, Any]) -> None:
        """Reset `env`, and play one episode to its end."""
        self.game = env.get_wrapper_attr("game")
        obs, _ = env.reset()
        reward: Any = 0.0
        done = False
        while not done:
            obs, reward, done, _, _ = env.step(self.act(obs, reward))
        self.finish(obs, reward)

    def train(self, training: Training) -> None:
        """Learn before scoring. By default: one episode in the deploy track, none in meta."""
        if training.track == "deploy":
            self.play(training.make_env())

    def freeze(self) -> None:
        """Stop learning, and with it exploring and buying labels."""
        self.frozen = True

    def regret_bound(self) -> float | None:
        """A proved bound on expected regret in this game, if the agent has one."""
        return None

    def overlapping(self) -> "ProbingAgent | None":
        """The agent of which each live case may have a shallow copy, if there is one.

        Its rounds assign their own state and change in place what later rounds need. Any other
        agent is copied whole when rounds overlap.
        """
        return None


class _LearnsFromFeedback(Agent):
    """An agent whose `learn` is given each feedback as it arrives."""

    learn: Any

    def finish(self, obs: Values, reward: float) -> None:
        self._read(obs)

    def _read(self, obs: Values) -> Any:
        seen = self.game.decode(obs)
        if seen.feedback is not None and not self.frozen:
            check_finite(seen.feedback)
            self.learn(seen.feedback)
        return seen


class ProbingAgent(_LearnsFromFeedback):
    """An agent of the probing games, in the paper's verbs: `probe`, `predict` and `learn`."""

    game: ProbingGame
    _planned: list[int] | None = None  # What is left to buy in an open sequential round.
    _lacking: Mask | bool = False  # In a live case of `overlapping`, the results it cannot have.

    @classmethod
    def check(cls, game: Game) -> str | None:
        if not isinstance(game, ProbingGame):
            return "it buys features, and this game has none. Use FreeLabelProbing-v0."
        if game.takes_weights and cls.weights is ProbingAgent.weights:
            return "it does not commit to weights before it sees values. Use FreeLabelProbing-v0."
        return None

    def probe(self, seen: Seen) -> Purchase:
        """The features to buy this round. `seen` holds only the context so far."""
        raise NotImplementedError(f"{type(self).__name__} must define probe.")

    def probe_more(self, seen: Seen) -> Purchase:
        """In the sequential game, more to buy once those asked for are seen. Nothing: predict."""
        return ()

    def predict(self, seen: Seen) -> float | str:
        """A number in the label's units, or a class."""
        raise NotImplementedError(f"{type(self).__name__} must define predict.")

    def weights(self, seen: Seen) -> Any:
        """In the linear game, in place of `predict`: a weight for each column."""
        raise NotImplementedError(f"{type(self).__name__} must define weights.")

    def wants_label(self, seen: Seen) -> bool:
        """Whether to buy this round's label. It is asked after `predict`, where labels cost."""
        return True

    def class_chances(self, seen: Seen) -> Floats | None:
        """Each class's chance, if the agent estimates it. A live case asks after `predict`."""
        return None

    def learn(self, feedback: Feedback) -> None:
        """Take in a label. Under delay, it belongs to an earlier round."""

    def act(self, obs: Values, reward: float) -> Any:
        game = self.game
        seen = self._read(obs)
        if game.takes_weights:
            return game.encode(buy=self.probe(seen), weights=self.weights(seen))
        if seen.phase == "probe" and not game.one_at_a_time:
            return game.encode(buy=self.probe(seen))
        if seen.phase == "probe" and (feature := self._next_feature(seen)) is not None:
            return game.encode(buy=feature)
        self._planned = None
        prediction = self.predict(seen)
        if prediction is None:
            raise InputError(f"{type(self).__name__}.predict returned None. Return a prediction.")
        buy_label = game.labels_cost and not self.frozen and self.wants_label(seen)
        return game.encode(prediction=prediction, buy_label=buy_label)

    def _next_feature(self, seen: Seen) -> int | None:
        addable = self.game.limits.addable(seen.mask)

        def still_open(wanted: Purchase) -> list[int]:
            indices: list[int] = np.flatnonzero(self.game.features.mask(wanted) & addable).tolist()
            return indices

        planned = still_open(self.probe(seen) if self._planned is None else self._planned)
        self._planned = planned or still_open(self.probe_more(seen))
        return self._planned.pop(0) if self._planned else None


class QueryAgent(_LearnsFromFeedback):
    """An agent of the query games: `wants_query`, `choose` and `learn`."""

    game: QueryGame

    @classmethod
    def check(cls, game: Game) -> str | None:
        if not isinstance(game, QueryGame):
            return "it picks actions and spends queries. Use BestActionQuery-v0."
        return None

    def wants_query(self, seen: QuerySeen) -> bool:
        """Whether to spend a query on this round. It is asked while any is left."""
        return False

    def choose(self, seen: QuerySeen) -> int | str:
        """The action to play in a round without a query."""
        raise NotImplementedError(f"{type(self).__name__} must define choose.")

    def learn(self, feedback: QueryFeedback) -> None:
        """Take in a round's losses. Under delay, they belong to an earlier round."""

    def act(self, obs: Values, reward: float) -> Any:
        seen = self._read(obs)
        if seen.queries_left and self.wants_query(seen):
            return self.game.encode(query=True)
        return self.game.encode(arm=self.choose(seen))


def agent_names() -> list[str]:
    """The names of the installed agents, ours and any other package's."""
    return sorted(importlib.metadata.entry_points(group=ENTRY_POINTS).names)


def find_agent(name: str) -> type[Agent]:
    """The agent class with an entry point of this name, or at ``module:Class``."""
    target = name
    if ":" not in name:
        if name not in agent_names():
            raise InputError(
                f"{unknown('agent', name, agent_names())} `probing-gym list agents` describes "
                "them all. Name your own as module:Class or, in a command, as file.py:Class."
            )
        target = importlib.metadata.entry_points(group=ENTRY_POINTS)[name].value
    module, _, inside = target.partition(":")
    try:
        found = operator.attrgetter(inside)(importlib.import_module(module))
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot load agent {name!r}: {error}. Give module:Class, for a module that imports."
        ) from error
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"{name!r} is not an agent class. Derive it from probing_gym.Agent.")
    return found
