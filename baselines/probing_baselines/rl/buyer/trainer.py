"""A buyer's policy and its predictor, and how the two are trained on each track."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from probing_baselines.rl.buyer import presets, stored
from probing_baselines.rl.buyer.q_network import BuyerDQNPolicy
from probing_baselines.rl.buyer.rounds import BuyerEnv, MetaBuyerEnv, OnlineBuyerEnv
from probing_baselines.rl.buyer.rows import RowsEnv
from probing_baselines.rl.buyer.view import BuyerView
from probing_baselines.rl.options import Options
from probing_baselines.rl.presets import Preset
from probing_baselines.rl.saved import SavedPolicy
from probing_baselines.rl.trainer import Checkpoint, Trainer, at_intervals, isolated
from probing_gym.agent import Training
from probing_gym.arrays import Array, Mask, Values
from probing_gym.game import ProbingGame
from probing_gym.learning.networks import NetworkPredictor
from probing_gym.learning.networks.training_set import unfit_for_networks
from probing_gym.learning.online import OnlineLearner


class BuyerTrainer(Trainer):
    def __init__(self, options: Options, game: ProbingGame, track: str, logs: Path | None) -> None:
        self._game = game
        # Where networks cannot learn the loss, the training rows are played once, as if online.
        self._recipe = "online" if track == "deploy" and unfit_for_networks(game) else track
        self._bits = options.algorithm == "PPO" and not game.one_at_a_time
        self._bits &= self._recipe != "deploy"
        self.predictor: Any = OnlineLearner(game)
        self.view = BuyerView.from_bounds(game)
        super().__init__(options, game, track, logs)
        self._policy = BuyerDQNPolicy if self._class is DQN else "MlpPolicy"
        self._network = {"activation_fn": torch.nn.ReLU}

    def learn_online(self, env: gym.Env[Any, Any], seed: int) -> None:
        """Warm the predictor up, learn, and exploit; and start over whenever the world changes."""
        game, rng = env.get_wrapper_attr("game"), np.random.default_rng(seed)
        explore = self.options.explore
        explore = presets.default_explore(game) if explore is None else explore
        rounds = OnlineBuyerEnv(env, self.predictor, self.view, bits=self._bits)

        def goes_on(until: float = math.inf) -> bool:
            return not (rounds.over or rounds.changed) and rounds.spent["rounds"] < until

        with self._session():
            while not rounds.over:
                if rounds.changed:
                    self.model = None
                rounds.warm_up(presets.warm_up_labels(game), rng)
                self._attach(DummyVecEnv([lambda: Monitor(rounds)]), int(rng.integers(2**31)))
                end = rounds.spent["rounds"] + explore
                if goes_on(end):
                    most = math.ceil(explore) * (game.n_features + 1)
                    self.model.learn(most, lambda *_, end=end: goes_on(end))
                self._exploit(rounds, goes_on)
        self.predictor = stored.refitted(self.predictor)
        self._add_spending(rounds.spent)

    def train(self, training: Training, seed: int, checkpoint: Checkpoint) -> None:
        if self._recipe == "online":
            self.learn_online(training.make_env(), seed)
        elif self._recipe == "meta":
            self._train_on_tasks(training, seed, checkpoint)
        else:
            self._train_on_rows(training, seed, checkpoint)

    def _train_on_tasks(self, training: Training, seed: int, checkpoint: Checkpoint) -> None:
        tasks = [self._rounds(training.make_env(reward="dense")) for _ in range(self._n_envs)]
        for task in tasks:
            task.price_share = self._price_share
        with self._session():
            self._attach(DummyVecEnv([functools.partial(Monitor, task) for task in tasks]), seed)
            self._learn(checkpoint)
        for task in tasks:
            self._add_spending(task.spent)

    def _train_on_rows(self, training: Training, seed: int, checkpoint: Checkpoint) -> None:
        """The networks learn on random masks first, and later on those that the policy meets."""
        game, rows = self._game, training.rows()
        count, (first_fit, *later_fits) = len(rows.labels), presets.FIT_STEPS
        self._add_spending({"steps": count, "rounds": count, "cost": count * game.row_price})

        values, complete = rows.values.astype(np.float64), np.ones((count, game.n_features), bool)
        networks = NetworkPredictor(game, seed, steps=first_fit)
        self.predictor = networks.fit(values, complete, rows.labels, rows.groups)
        blind = game.error_cost * networks.predict_with_risk(values, ~complete)[1].mean()
        self.view = BuyerView.from_rows(game, rows.values, presets.UNIT * float(blind) or 1.0)

        def advance_share() -> float:
            return presets.advance_share(self.model.num_timesteps / self._steps)

        envs = RowsEnv(rows, networks, self.view, self._n_envs, self._price_share, advance_share)

        def refit() -> None:
            paths = envs.masks_met(
                functools.partial(self._choose, deterministic=self._class is DQN)
            )
            networks.refine(paths, later_fits.pop(0))

        with self._session():
            self._attach(envs, seed)
            self._learn(checkpoint, at_intervals(self._steps, len(presets.FIT_STEPS), refit))

    def play(self, env: gym.Env[Any, Any], seed: int, policy: SavedPolicy | None = None) -> None:
        if policy is not None and self.model is None:
            self.view, self.predictor = stored.from_data(self._game, policy.predictor)
        rounds = self._rounds(env)
        with isolated():
            if self.model is None:
                self._attach(DummyVecEnv([lambda: rounds]), seed)
                if policy is not None:
                    self._restore(policy.weights)
            rounds.reset()
            self._exploit(rounds, lambda: not rounds.over)

    def predictor_data(self) -> dict[str, Any]:
        return stored.to_data(self.view, self.predictor)

    def _price_share(self) -> float:
        done = self.model.num_timesteps / self._steps
        return presets.price_share(done) if self.options.price_ramp else 1.0

    def _rounds(self, env: gym.Env[Any, Any]) -> BuyerEnv:
        if self.track == "meta":
            return MetaBuyerEnv(env, self.view, bits=self._bits, statistics=self.options.statistics)
        return BuyerEnv(env, self.predictor, self.view, learn=False, bits=self._bits)

    def _exploit(self, rounds: BuyerEnv, goes_on: Callable[[], bool]) -> None:
        @functools.lru_cache(maxsize=1_024)  # Without context, every two-step round looks alike.
        def best(seen: bytes) -> Array:
            return self._choose(inputs, rounds.action_masks())

        while goes_on():
            inputs = rounds.observe()
            rounds.move(best(inputs.tobytes()))

    def _choose(self, inputs: Values, masks: Mask, deterministic: bool = True) -> Array:
        options = {"action_masks": masks} if self._masked else {}
        actions: Array = self.model.predict(inputs, deterministic=deterministic, **options)[0]
        return actions

    def _find_algorithm(self) -> Any:
        return DQN if self.options.algorithm == "DQN" else PPO if self._bits else MaskablePPO

    def _choose_preset(self, game: Any) -> Preset:
        return (presets.dqn if self._class is DQN else presets.ppo)(game, self._recipe)
