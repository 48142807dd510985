"""The rounds of a guarded episode, and the game as the base agent meets it.

The base sees its own rounds as if there were no others. Its clock counts only those, and its last
label and reward wait for the next observation that it gets.
"""

from collections.abc import Generator
from typing import Any

import gymnasium as gym
import numpy as np

from probing_gym.agent import Agent
from probing_gym.arrays import Mask, Values
from probing_gym.game import Feedback, ProbingGame

Turn = tuple[Values, float, bool]
"""What the base is shown: an observation, a reward, and whether the episode is over."""
Turns = Generator[Turn, Any, None]
"""Yields each turn of the base, and is sent its action."""


class BaseView(gym.Env[Values, Any]):
    """An environment over `turns`, so that an agent that owns its loop can be guarded.

    The episode starts once: every reset shows the latest observation again.
    """

    def __init__(self, game: ProbingGame, turns: Turns) -> None:
        self.game, self._turns = game, turns
        self.action_space, self.observation_space = game.action_space, game.observation_space
        self._obs, _, self.over = next(turns)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        return self._obs.copy(), {}

    def step(self, action: Any) -> tuple[Values, float, bool, bool, dict[str, Any]]:
        if self.over:
            raise gym.error.ResetNeeded("The guarded episode has ended, and there is no other.")
        self._obs, reward, self.over = self._turns.send(self.game.codec.check(action))
        return self._obs.copy(), reward, self.over, False, {}

    def action_masks(self) -> Mask:
        return self.game.masks(self._obs)


class GuardedRounds:
    """One episode of `env`, with the three ways to play a round of it."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._env = env
        self._game: ProbingGame = env.get_wrapper_attr("game")
        self._obs: Values = env.reset()[0]
        self.over = False
        self._base_rounds = 0
        self._held_reward, self._held_feedback = 0.0, self._obs[self._game.layout.arrived :].copy()

    def follow(self, agent: Agent) -> None:
        """`agent` plays a round, which the base never sees."""
        now = self._now()
        while self._now() == now:
            self._step(agent.act(self._obs, 0.0))

    def follow_base(self) -> Generator[Turn, Any, float]:
        """The base plays a round. Returns what its rewards charged."""
        now = self._now()
        total = reward = self._step((yield self.next_for_base()))
        while self._now() == now:
            reward = self._step((yield self._on_base_clock(self._obs), reward, False))
            total += reward
        self._hold(reward, self._obs)
        return -total

    def audit_base(self) -> Generator[Turn, Any, float]:
        """The base plays a round in which everything is bought. Returns what it would have paid.

        It is shown and charged only what it asks for, so it cannot tell an audit from a round.
        """
        game, codec, at = self._game, self._game.codec, self._game.layout
        action = yield self.next_for_base()
        for_sale = ~game.features.context
        for purchase in np.flatnonzero(for_sale).tolist() if game.one_at_a_time else [for_sale]:
            self._step(game.encode(buy=purchase))

        asked, bill, predicting = np.zeros_like(for_sale), 0.0, False
        while not predicting:
            if not game.one_at_a_time:
                asked, predicting = codec.wanted(action) & for_sale, True
            elif (feature := codec.next_feature(action)) is None:
                break
            else:  # Asking for a feature that is held ends the buying.
                predicting = asked[feature] or not for_sale[feature]
                asked[feature] = for_sale[feature]
            paid, bill = bill, game.cost(asked)
            obs = self._on_base_clock(self._obs)
            self._narrow(obs[at.held], asked)
            obs[at.phase] = predicting
            obs[at.budget] = game.limits.share_left(bill)
            action = yield obs, paid - bill, False

        reward = self._step(game.encode(prediction=codec.choice(action), buy_label=True))
        wants_label, obs = bool(codec.flag(action)), self._obs.copy()
        self._narrow(obs[at.past], asked)
        self._hold(reward * wants_label, obs if wants_label else np.zeros_like(obs))
        return bill - reward - (0.0 if wants_label else game.label_price)

    def next_for_base(self) -> Turn:
        """The first turn of the base's next round, or the end of the episode."""
        obs = self._on_base_clock(self._obs)
        obs[self._game.layout.arrived :] = self._held_feedback
        return obs, self._held_reward, self.over

    def feedback(self) -> Feedback | None:
        """The label of the round that just ended. A live case's may never come."""
        return self._game.decode(self._obs).feedback

    def _now(self) -> float:
        return float(self._obs[self._game.layout.elapsed])

    def _step(self, action: Any) -> float:
        self._obs, reward, self.over, _, _ = self._env.step(action)
        return float(reward)

    def _hold(self, reward: float, obs: Values) -> None:
        self._base_rounds += 1
        self._held_reward, self._held_feedback = reward, obs[self._game.layout.arrived :].copy()

    def _on_base_clock(self, obs: Values) -> Values:
        obs = obs.copy()
        obs[self._game.layout.elapsed] = self._base_rounds / self._game.horizon
        return obs

    def _narrow(self, held: Values, asked: Mask) -> None:
        """Hide, in a round's values and mask, every feature that was not `asked` for."""
        features, at = self._game.features, self._game.layout
        held[at.values][~features.columns(asked)] = 0.0
        held[at.mask] = asked | features.context
