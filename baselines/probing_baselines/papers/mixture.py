"""What the probing algorithms share: their options, their class of predictors, and the wrappers.

An algorithm's own file has its round, in `probe` and `learn`, written for one run with a known
horizon and no delay. `wrap_probe` and `wrap_learn` put delay, doubling and freezing around them.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from probing_baselines.papers.covers import check_size, cover
from probing_baselines.papers.experts import Experts
from probing_baselines.papers.weights import Rates, Weights, chosen_rates
from probing_baselines.papers.wrappers import Doubling, OnlineToBatch, Rotation
from probing_gym.agent import ProbingAgent
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError, check_memory, switch
from probing_gym.game import Feedback, Game, ProbingGame, Seen
from probing_gym.game.finite import check_finite
from probing_gym.tasks.predictors import Linear, Predictors, PredictorSpec, finite_class


class MixtureAgent(ProbingAgent, ABC):
    """Exponential weights over a finite class of predictors.

    Args:
        predictors: your own class: a matrix of weights, or (features, function or fitted model)
            pairs. The default is the task's own class, or else a cover.
        ball: "l1" (the default) or "l2": the ball of linear predictors to cover.
        radius: the ball's radius (1 by default), with columns and labels scaled to [-1, 1].
        resolution: the cover's steps from the ball's centre to its edge.
        doubling: ignore the horizon, and start afresh after 1, 2, 4, ... rounds.
        learning_rate, exploration, label_rate: η, γ and δ, in place of the agent's own.
    """

    tuned: ClassVar[bool] = False
    """A tuned agent has no bound, takes late labels as they come, and freezes to its leader."""
    buys_labels: ClassVar[bool] = False
    played: int
    """The place in `predictors` of this round's predictor, or of the one kept by `freeze`."""
    _run: Weights
    """The weights and the rates that `probe` and `learn` work on."""
    _q: Array
    """The chances by which `learn` divides, as `probe` left them."""
    _labelled = True
    """Whether this round's label is wanted."""

    def __init__(
        self,
        game: Game,
        seed: int | None = None,
        *,
        predictors: PredictorSpec | None = None,
        ball: str | None = None,
        radius: float | None = None,
        resolution: int | None = None,
        doubling: bool = False,
        learning_rate: float | None = None,
        exploration: float | None = None,
        label_rate: float | None = None,
    ) -> None:
        game = with_class(game, predictors, ball=ball, radius=radius, resolution=resolution)
        super().__init__(game, seed)
        if label_rate is not None and not self.buys_labels:
            raise InputError(f"{type(self).__name__} sees every label. Leave label_rate out.")
        self._doubling = switch("doubling", doubling)
        self._chosen_rates = chosen_rates(
            learning_rate=learning_rate, exploration=exploration, label_rate=label_rate
        )
        self._experts = Experts(self.game, self.game.predictors or cover(self.game))
        self._prepare()
        self._start()

    @classmethod
    def check(cls, game: Game) -> str | None:
        """Why the agent cannot play `game` with its default class of predictors."""
        if not isinstance(game, ProbingGame):
            return super().check(game)
        if game.label_price and not cls.buys_labels:
            return "it needs every label, and here labels cost. Use revealing or cost-aware."
        if game.predictors is not None:
            return _cannot_commit(game, game.predictors) if game.takes_weights else None
        if len(game.classes) > 2:
            return (
                f"a linear cover tells two classes apart, and there are {len(game.classes)}. "
                "Give your own predictors, or use thrifty."
            )
        try:
            check_size(game, resolution=1, power=1)
        except InputError as error:
            return str(error)
        return None

    @property
    def predictors(self) -> Predictors:
        """The agent's class, which its bound is against. It serves as a game's `comparator`."""
        return self._experts.predictors

    def probabilities(self) -> Floats:
        """π over `predictors`, before any exploration is mixed in."""
        return self._runs.run(self._batch.rounds).probabilities()

    def regret_bound(self) -> float | None:
        """The bound on expected regret against the best of `predictors`, in the first episode.

        It is None once the agent is frozen, or has begun an episode with what another taught it.
        """
        if self.tuned or self._chosen_rates or self.frozen or self._reused:
            return None
        if not self._experts.costs_are_as_assumed():
            return None
        return self._runs.bound(self._bound) if self._experts.size > 1 else 0.0

    def predict(self, seen: Seen) -> float:
        predictors = self._experts.predictors
        if isinstance(predictors, Linear) and not self.game.classes:
            # Quicker than the class's own method. The game keeps it inside the label range.
            return float(predictors.weights[self.played].dot(seen.values)) + predictors.offset
        only = slice(self.played, self.played + 1)
        prediction: float = predictors.predict(seen.values[None], only).item()
        return prediction

    def weights(self, seen: Seen) -> Any:
        assert isinstance(self.predictors, Linear)
        return self.predictors.weights[self.played]

    def wants_label(self, seen: Seen) -> bool:
        return self._labelled

    def overlapping(self) -> ProbingAgent:
        return self

    def freeze(self) -> None:
        """Online-to-batch: keep the predictor of a uniformly drawn round (tuned: the leader)."""
        super().freeze()
        self.played = self._runs.leader(self._batch.rounds) if self.tuned else self._batch.kept

    @abstractmethod
    def _bound(self, horizon: int) -> float:
        """The bound on one run of `horizon` rounds without delay."""

    def _prepare(self) -> None:
        """Work out whatever else depends only on the class."""

    def _rates(self, horizon: int) -> Rates:
        """The parameters for a run of `horizon` rounds. An algorithm defines this or `_new_run`."""
        raise NotImplementedError

    def _new_run(self, horizon: int) -> Weights:
        return Weights(self._experts.size, self._rates(horizon)._replace(**self._chosen_rates))

    def _start(self) -> None:
        game, size = self.game, self._experts.size
        self._timing = (game.horizon, game.delay)
        in_transit = min(game.delay + 1, game.horizon)
        copies = 1 if self.tuned else in_transit
        check_memory(
            f"A delay of {game.delay:,} rounds with {size:,} predictors",
            8 * copies * size + in_transit * (8 * self._experts.n_supports + 600),
            "Give a shorter delay or a lower resolution, or use the tuned agent.",
        )
        wrapper = Doubling if self._doubling else Rotation
        self._runs = wrapper(self._new_run, copies, math.ceil(game.horizon / copies))
        self._batch = OnlineToBatch(first=int(self.rng.integers(size)))
        self._waiting: dict[int, tuple[Weights, int, Array]] = {}
        self.played = 0
        self._reused = False


Mixture = TypeVar("Mixture", bound=MixtureAgent)


def wrap_probe(probe: Callable[[Mixture, Seen], Mask]) -> Callable[[Mixture, Seen], Mask]:
    """Give `probe` the run whose turn it is, and keep what it drew until the label comes."""

    @functools.wraps(probe)
    def wrapped(agent: Mixture, seen: Seen) -> Mask:
        if agent.frozen:
            return agent._experts.support(agent.played)
        if seen.round == 0:
            agent._waiting.clear()
            if agent._timing != (agent.game.horizon, agent.game.delay):
                agent._start()
            agent._reused = agent._batch.rounds > 0
        agent._run = agent._runs.run(agent._batch.rounds)
        purchase = probe(agent, seen)
        if agent._labelled:
            agent._waiting[seen.round] = agent._run, agent.played, agent._q
        agent._batch.offer(agent.played, agent.rng)
        return purchase

    return wrapped


def wrap_learn(learn: Callable[[Mixture, Feedback], None]) -> Callable[[Mixture, Feedback], None]:
    """Show `learn` the run and the draw of the round that the label belongs to."""

    @functools.wraps(learn)
    def wrapped(agent: Mixture, feedback: Feedback) -> None:
        check_finite(feedback)
        if feedback.round in agent._waiting:
            latest = agent.played
            agent._run, agent.played, agent._q = agent._waiting.pop(feedback.round)
            learn(agent, feedback)
            agent.played = latest

    return wrapped


def with_class(game: Game, spec: PredictorSpec | None, **shape: Any) -> Game:
    """`game` with the user's own predictors, or with a cover of this `shape`, if one is given."""
    shape = {name: value for name, value in shape.items() if value is not None}
    if not isinstance(game, ProbingGame) or (spec is None and not shape):
        return game
    if spec is not None and shape:
        raise InputError(f"{', '.join(shape)} would shape a cover. Give that or predictors.")
    if spec is not None:
        return replace(game, predictors=finite_class(spec, game.features, game.loss))
    return replace(game, predictors=cover(game, **shape))


def _cannot_commit(game: ProbingGame, predictors: Predictors) -> str | None:
    if not isinstance(predictors, Linear) or predictors.offset:
        return "the linear game takes weights. Give a matrix of them, or use FreeLabelProbing-v0."
    try:
        game.encode(weights=predictors.weights.min(axis=0))
        game.encode(weights=predictors.weights.max(axis=0))
    except InputError as error:
        return f"its weights are too large for the linear game. {error}"
    return None
