"""The rounds of one environment, as a buyer's policy plays them."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from probing_baselines.rl.buyer.view import BuyerView
from probing_baselines.rl.statistics import FeatureStatistics
from probing_gym.arrays import Mask, Values
from probing_gym.envs.episode import Step
from probing_gym.learning.online import OnlineLearner
from probing_gym.wrappers import PurchaseOnly

REAL_SHARE = 0.2
"""Online, a loss that is shown at once has this share of the reward. The risk has the rest."""


class BuyerEnv(gym.Env[Values, Any]):
    """`env` under `PurchaseOnly`, with the policy's observations and actions.

    An action is a feature or "stop". In the two-step game, the features so named are bought
    together at the stop. Labels are bought by `buy-all`'s rule, and not by the policy.

    Args:
        learn: whether `predictor` is an `OnlineLearner` that learns from the labels.
        bits: whether an action is instead a whole purchase, with a bit for each feature.
    """

    def __init__(
        self, env: gym.Env[Any, Any], predictor: Any, view: BuyerView, *, learn: bool, bits: bool
    ) -> None:
        self.game = game = view.game
        self._inner, self._view, self._learns, self._bits = env, view, learn, bits
        self._use(predictor)
        self._obs: Values = np.zeros(self._env.observation_space.shape or (), np.float32)
        count = game.n_features
        self.action_space = spaces.MultiBinary(count) if bits else spaces.Discrete(count + 1)
        self.observation_space = spaces.Box(-np.inf, np.inf, self.observe().shape, np.float32)
        self.spent = {"steps": 0, "rounds": 0, "cost": 0.0}
        self.price_share: Callable[[], float] = lambda: 1.0
        """The share of a round's bill that counts in the reward."""
        self.over = False
        """Whether the episode of `env` has ended."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        """No seed reaches the episode inside."""
        self._obs, self._round, self.over = self._env.reset()[0], 0, False
        return self.observe(), {}

    def step(self, action: Any) -> Step:
        now, cost = self._round, self.move(action)
        if self._round > now:
            cost -= (1 - self.price_share()) * self.game.cost(self._bought)
        return self.observe(), -cost / self._view.unit, self.over, False, {}

    def move(self, action: Any) -> float:
        """Play `action`. Returns what it cost, without the price of a label."""
        game = self.game
        if self._bits:
            return self._close(game.limits.keep(action > 0) | game.features.context)
        if action < game.n_features and self.action_masks()[action]:
            return self._add(int(action))
        return self._close(self.held)

    def observe(self) -> Values:
        observation: Values = self._view(self._obs[None])[0]
        return observation

    def action_masks(self) -> Mask:
        return np.append(self.game.addable(self._obs), True)

    @property
    def held(self) -> Mask:
        return self._obs[self.game.layout.mask] > 0

    def _use(self, predictor: Any) -> None:
        self.predictor = predictor
        shows = self.game.one_at_a_time
        self._env = PurchaseOnly(
            self._inner,
            predictor,
            learn=self._learns,
            action_format="native",
            show_prediction=shows,
        )

    def _add(self, feature: int) -> float:
        game, before = self.game, self.held
        if game.one_at_a_time:
            return self._send(feature)
        self._obs[game.layout.mask.start + feature] = 1
        return game.cost(self.held) - game.cost(before)

    def _close(self, mask: Mask) -> float:
        """End the round with the features in `mask`. Returns what `_add` has not yet charged."""
        game, charged, self._bought = self.game, 0.0, mask
        label = self._learns and game.labels_cost and self.predictor.label_pays(self._round, mask)
        if label:
            self.predictor.bought_label(self._round)
        if game.one_at_a_time:
            action: Any = game.n_features + label
        else:
            action = np.append(mask, label)[: game.n_features + game.labels_cost].astype(np.int64)
            charged = 0.0 if self._bits else game.cost(mask)
        self._round += 1
        self.spent["rounds"] += 1
        return self._send(action) - charged - label * game.label_price

    def _send(self, action: Any) -> float:
        self._obs, reward, self.over, _, _ = self._env.step(action)
        self.spent["steps"] += 1 if self.game.one_at_a_time else 2
        self.spent["cost"] -= float(reward)
        return -float(reward)


class MetaBuyerEnv(BuyerEnv):
    """Each episode is another task, which a new predictor learns from nothing.

    The policy also sees the time and, with `statistics`, the episode's `FeatureStatistics`.
    """

    def __init__(
        self, env: gym.Env[Any, Any], view: BuyerView, *, bits: bool, statistics: bool
    ) -> None:
        self._statistics = FeatureStatistics(view.game, 1) if statistics else None
        super().__init__(env, OnlineLearner(view.game), view, learn=True, bits=bits)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        self._use(OnlineLearner(self.game))
        if self._statistics:
            self._statistics.forget(np.ones(1, dtype=bool))
        return super().reset()

    def observe(self) -> Values:
        summary = self._statistics.read(self._obs[None])[0] if self._statistics else ()
        parts = [super().observe(), [self._obs[self.game.layout.elapsed]], summary]
        return np.concatenate(parts, dtype=np.float32)

    def _send(self, action: Any) -> float:
        cost = super()._send(action)
        if self._statistics:
            self._statistics.update(self._obs[None])
        return cost


class OnlineBuyerEnv(BuyerEnv):
    """One long episode of `env`, shown to a learner as many episodes of one round each.

    A purchase earns the drop in the predictor's risk, minus its price. That reward needs no label,
    so it also serves where labels are late or costly, and it is far less noisy than a loss.
    """

    def __init__(
        self, env: gym.Env[Any, Any], learner: OnlineLearner, view: BuyerView, *, bits: bool
    ) -> None:
        super().__init__(env, learner, view, learn=True, bits=bits)
        super().reset()
        self.changed = False
        """Whether the predictor has found that the world has changed, since `warm_up`."""

    def warm_up(self, labels: int, rng: np.random.Generator) -> None:
        """Buy all that fits, until the predictor has this many labels or will get no more."""
        while not self.over and self.predictor.count < labels and self._labels_are_coming():
            while (addable := self.action_masks()[:-1]).any():
                self._add(int(rng.choice(np.flatnonzero(addable))))
            self._close(self.held)
        self.changed = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        return self.observe(), {}

    def step(self, action: Any) -> Step:
        game, now, before = self.game, self._round, self._risk(self.held)
        cost = self.move(action)
        closed = self._round > now
        if not closed:
            cost += self._risk(self.held)
        else:
            price = game.cost(self._bought) if self._bits else 0.0
            expected = price + (self._risk(self._bought) if self._bits else before)
            shown = not game.delay and self._obs[game.layout.arrived]
            cost = expected + REAL_SHARE * float(shown) * (cost - expected)
        return self.observe(), (before - cost) / self._view.unit, closed, False, {}

    def _close(self, mask: Mask) -> float:
        known = self.predictor.count
        cost = super()._close(mask)
        self.changed |= self.predictor.count < known
        return cost

    def _labels_are_coming(self) -> bool:
        game, learner = self.game, self.predictor
        if not game.labels_cost:
            return self._round + game.delay < game.horizon
        first_may_come = not learner.count and self._round <= game.delay < game.horizon
        return first_may_come or bool(learner.label_pays(self._round, np.ones_like(self.held)))

    def _risk(self, mask: Mask) -> float:
        if self.game.one_at_a_time and self.game.classes:
            return float(self._view.risk(self._obs))
        return self.predictor.model.risk(mask) if self.predictor.model else 0.0
