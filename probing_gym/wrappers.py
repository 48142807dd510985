"""Wrappers for reinforcement learning. They need no extra."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from probing_gym.arrays import Mask, Values
from probing_gym.envs.base import full_info
from probing_gym.envs.episode import Step
from probing_gym.envs.purchase_rules import PurchaseRules, rules_for, started, with_finals
from probing_gym.errors import InputError

__all__ = ["FullInfo", "PurchaseOnly"]


class PurchaseOnly(gym.Wrapper[Values, Any, Values, Any], RecordConstructorArgs):
    """The agent only buys, and a predictor makes every prediction.

    In a two-step game, one step is a whole round, and its action has a bit for each feature. In a
    sequential game, an action is a feature or "stop". Where labels cost, the action also says
    whether to buy the label. The predictor sees only what the observations show.

    Args:
        env: an environment, a Gymnasium vector environment or a Stable-Baselines3 VecEnv. The
            wrapper is of the same kind.
        predictor: a `Predictor` or a scikit-learn estimator. The default is a linear learner.
        learn: False uses a fitted predictor as it is, and is the default if one is given. True
            fits a copy on the labels that arrive, until a seeded reset. With "episode", each
            environment learns for itself, and forgets when its episode ends.
        action_format: "native", "box" or "discrete". The default is the environment's.
        show_prediction: whether each observation ends with what the predictor makes of it.
    """

    def __new__(cls, env: Any = None, *args: Any, **options: Any) -> Any:
        if isinstance(env, VectorEnv):
            return VectorPurchaseOnly(env, *args, **options)
        if hasattr(env, "step_async"):
            from probing_gym.sb3 import VecPurchaseOnly

            return VecPurchaseOnly(env, *args, **options)
        return super().__new__(cls)

    def __init__(
        self,
        env: Any,
        predictor: Any = None,
        *,
        learn: bool | str | None = None,
        action_format: str | None = None,
        show_prediction: bool = False,
    ) -> None:
        options: dict[str, Any] = {"predictor": predictor, "learn": learn}
        options |= {"action_format": action_format, "show_prediction": show_prediction}
        has_game = isinstance(env, gym.Env) and env.has_wrapper_attr("game")
        game = env.get_wrapper_attr("game") if has_game else None
        self._rules: PurchaseRules = rules_for(env, game, 1, **options)
        self.game = self._rules.game
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **options)
        gym.Wrapper.__init__(self, env)
        self.action_space = self._rules.codec.space()
        self.observation_space = self._rules.observation_space()
        self._obs: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._obs = obs[None]
        self._rules.start(np.ones(1, dtype=bool), seeded=seed is not None)
        return self._rules.show(self._obs)[0], self._with_mask(info)

    def step(self, action: Any) -> Step:
        actions, total, goes_on = self._rules.check_one(action), 0.0, True
        while goes_on:
            move = self._rules.translate(started(self._obs), actions)[0]
            obs, reward, terminated, truncated, info = self.env.step(move)
            self._obs, total, ended = obs[None], total + float(reward), terminated or truncated
            goes_on = not ended and self._rules.predicts_next(self._obs)
        shown, _ = self._rules.take_in(self._obs, np.array([ended]), {})
        return shown[0], total, terminated, truncated, self._with_mask(info)

    @property
    def predictor(self) -> Any:
        """The predictor as it now is. One that learns is None until its first fit."""
        return self._rules.predictor

    def action_masks(self) -> Mask:
        """Which purchases make a difference, in the flat form of MaskablePPO."""
        return self._rules.masks(started(self._obs)[0])

    def _with_mask(self, info: dict[str, Any]) -> dict[str, Any]:
        return full_info(info, self.action_masks()) if "action_mask" in info else info


class VectorPurchaseOnly(VectorWrapper):
    """`PurchaseOnly` around a Gymnasium vector environment."""

    def __init__(self, env: Any, predictor: Any = None, **options: Any) -> None:
        inner = env.unwrapped
        game = getattr(inner, "game", None)
        if game is None and hasattr(inner, "call") and inner.call("has_wrapper_attr", "game")[0]:
            game = inner.get_attr("game")[0]
        self._rules = rules_for(env, game, env.num_envs, predictor=predictor, **options)
        self.game = self._rules.game
        super().__init__(env)
        self.single_action_space = self._rules.codec.space()
        self.single_observation_space = self._rules.observation_space()
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._obs: Any = None

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        which = np.asarray((options or {}).get("reset_mask", [True] * self.num_envs))
        if not (self.game.one_at_a_time or which.all()):
            raise InputError("Two-step rounds are played in lockstep. Reset all sub-environments.")
        self._obs, info = self.env.reset(seed=seed, options=options)
        self._rules.start(which, seeded=any(each is not None for each in np.ravel(seed)))
        return self._rules.show(self._obs), self._with_masks(info, self._obs)

    def step(self, actions: Any) -> Any:
        actions, totals, goes_on = self._rules.codec.check_batch(actions, self.num_envs), 0.0, True
        while goes_on:
            moves = self._rules.translate(started(self._obs), actions)
            self._obs, rewards, terminated, truncated, info = self.env.step(moves)
            totals, ended = totals + rewards, terminated | truncated
            goes_on = not ended.any() and self._rules.predicts_next(self._obs)
        finals = {i: last for i, last in enumerate(info.get("final_obs", ())) if last is not None}
        if finals:
            latest = with_finals(self._obs, finals)
            info["final_info"] = self._with_masks(info["final_info"], latest)
        shown, finals = self._rules.take_in(self._obs, ended, finals)
        for index, last in finals.items():
            info["final_obs"][index] = last
        return shown, totals, terminated, truncated, self._with_masks(info, self._obs)

    @property
    def predictor(self) -> Any:
        return self._rules.predictor

    def action_masks(self) -> Mask:
        return self._rules.masks(started(self._obs))

    def _with_masks(self, info: dict[str, Any], obs: Values) -> dict[str, Any]:
        if "action_mask" not in info:
            return info
        masks = self._rules.masks(obs) & info["_action_mask"][:, None]
        return info | {"action_mask": masks.view(np.int8)}


class FullInfo(gym.Wrapper[Values, Any, Values, Any], RecordConstructorArgs):
    """Gives every info, that of `reset` included, the same keys, as Minari needs.

    They are `action_mask`, an int8 array, and the totals `loss`, `feature_cost` and `label_cost`,
    which are 0 until the last step.
    """

    def __init__(self, env: gym.Env[Values, Any]) -> None:
        if not (isinstance(env, gym.Env) and env.has_wrapper_attr("action_masks")):
            raise InputError(
                f"FullInfo wraps a single environment of probing-gym, not {env!r:.80}."
            )
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        return obs, full_info(info, self.action_masks())

    def step(self, action: Any) -> Any:
        *result, info = self.env.step(action)
        return *result, full_info(info, self.action_masks())

    def action_masks(self) -> Mask:
        return self.env.get_wrapper_attr("action_masks")()  # type: ignore[no-any-return]
