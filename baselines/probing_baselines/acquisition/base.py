"""What the published methods share: the predictor, the stages of training, and play."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np

from probing_baselines.acquisition.episodes import Episodes
from probing_baselines.acquisition.simulator import Simulator
from probing_gym.agent import ProbingAgent, Training
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import InputError
from probing_gym.game import Game, ProbingGame, Seen
from probing_gym.learning.networks.masks import OVERRUN
from probing_gym.learning.networks.training_set import States, unfit_for_networks
from probing_gym.learning.planning import planner

STAGES = len(planner.STEPS)
VALIDATION_ROWS, VALIDATION_STATES = 6_000, 30_000
"""A policy is validated on as many rows as stay within both of these."""
FIRST_DEPTH = 24
"""The most purchases in a training episode, until it is known when the policy stops."""
LEAST_SAVING = 0.1
"""A policy that saves under this share against buying nothing may only lack a trained predictor.
Turning the predictor to its few purchases would make that last, so the masks stay as they were."""


class AcquisitionAgent(ProbingAgent):
    """A method that learns from complete rows. It defines `choose`, `improve` and `settle`.

    Training has stages. In each the predictor trains, on random masks at first and later on those
    that the policy meets, and then the method improves its policy against that predictor.
    """

    follows: tuple[str, ...] = ("budget", "max_features", "price_scale")
    plays_two_step = False
    at_stop = 0.4
    """The share of the predictor's training masks that are taken where the policy stops."""
    threshold = 0.0
    """Buying goes on while the urge that `choose` gives is above this."""
    simulator: Simulator
    depth: int
    """The most purchases in a training episode."""
    length: float
    """The mean number of states in the latest training episodes."""

    @classmethod
    def check(cls, game: Game) -> str | None:
        if reason := super().check(game):
            return reason
        assert isinstance(game, ProbingGame)
        if not (game.one_at_a_time or cls.plays_two_step):
            return "it sees each value before it buys the next. Use SequentialProbing-v0."
        return unfit_for_networks(game)

    def improve(self, stage: int) -> None:
        """Train the policy against the predictor as it now stands."""

    def choose(self, states: States, forecast: Array) -> tuple[Array, Floats]:
        """The best purchase in each state, and the urge to make it. With none, that is -inf."""
        raise NotImplementedError

    def settle(self) -> None:
        """Fit what depends on the game's prices and limits, and needs no training."""

    def keep_inputs(self, inputs: Mask) -> None:
        """Take note that the predictor now has only these of its inputs."""

    def train(self, training: Training) -> None:
        if training.track != "deploy":
            raise self._only_deploy()
        self.simulator = Simulator(self.game, training.rows(), self.rng)
        self.depth = min(self.game.n_features, FIRST_DEPTH)
        self.length = self.depth + 1.0
        for stage in range(STAGES):
            if stage:
                self._focus()
            self.simulator.train_predictor(stage)
            self.improve(stage)
            self.settle()

    def play(self, env: gym.Env[Any, Any]) -> None:
        # At other prices or limits a copy plays, so that no game leaves a trace on the next.
        game, player = env.get_wrapper_attr("game"), self
        if hasattr(self, "simulator") and _terms(game) != _terms(self.game):
            player = copy.copy(self)
            player.game, player.simulator = game, self.simulator.under(game)
            player.settle()
        ProbingAgent.play(player, env)

    def validate(self, overrun: int = OVERRUN) -> Episodes:
        """Play the first training rows, each with networks that never trained on it."""
        count = min(len(self.simulator.cases), VALIDATION_ROWS, VALIDATION_STATES / self.length)
        return self.run(np.arange(int(count)), overrun=overrun)

    def run(self, rows: Array, *, overrun: int = 0, explore: float = 0.0) -> Episodes:
        """Play these training rows, and note how long an episode is and may need to be."""
        episodes = self.simulator.run(
            self.choose, self.threshold, rows, depth=self.depth, overrun=overrun, explore=explore
        )
        self.length = len(episodes.step) / len(rows)
        if np.isfinite(self.threshold):
            longest = int(np.quantile(episodes.stops(self.threshold), 0.98))
            self.depth = min(self.game.n_features, max(FIRST_DEPTH, 3 * longest // 2))
        return episodes

    def addable(self, mask: Mask) -> Mask:
        """The features that may be bought next."""
        return self.game.limits.addable(mask) & self.simulator.offered

    def prices(self, mask: Mask) -> Floats:
        """Rows by features: what each would add to the bill, with any fee that is still unpaid."""
        return self.game.prices + self.game.features.unpaid_fees(mask)

    def probe(self, seen: Seen) -> list[int]:
        feature, urge = self.choose(*self._look(seen))
        return [int(feature[0])] if urge[0] > self.threshold else []

    def probe_more(self, seen: Seen) -> list[int]:
        return self.probe(seen)

    def predict(self, seen: Seen) -> float:
        _, forecast = self._look(seen)
        decision: float = self.simulator.outcome.decide(forecast).item()
        return decision

    def _focus(self) -> None:
        episodes = self.validate()
        if episodes.mean_cost(self.threshold) < (1 - LEAST_SAVING) * episodes.mean_cost(np.inf):
            self.keep_inputs(self.simulator.focus(episodes, self.threshold, self.at_stop))
        else:
            self.threshold = type(self).threshold

    def _look(self, seen: Seen) -> tuple[States, Array]:
        if not (self.frozen and hasattr(self, "simulator")):
            raise self._only_deploy()
        inputs = self.simulator.cases.inputs
        states = States.of(self.game.features, inputs, seen.values[None], seen.mask[None], None)
        return states, self.simulator.ensemble.forecast(states)

    def _only_deploy(self) -> InputError:
        return InputError(
            f"{type(self).__name__} learns beforehand from complete rows, and then plays frozen. "
            "Use the deploy track."
        )


def _terms(game: ProbingGame) -> tuple[object, ...]:
    limits = game.limits
    subsets = None if limits.allowed_subsets is None else limits.allowed_subsets.tolist()
    costs = game.prices.tolist(), game.features.groups, game.error_cost
    return *costs, limits.budget, limits.max_features, subsets


def best_of(scores: Array, addable: Mask) -> tuple[Array, Floats]:
    """For each row, the addable feature with the highest score, and that score."""
    scores = np.where(addable, scores, -np.inf)
    return scores.argmax(axis=1), scores.max(axis=1)
