"""Vector environments in the form that Stable-Baselines3 takes. They need the `rl` extra."""

import importlib
import time
from typing import Any

import gymnasium as gym
import numpy as np

from probing_gym.envs.base import PricedEnv, settled
from probing_gym.envs.purchase_rules import rules_for, started, with_finals
from probing_gym.errors import InputError, require, whole_number

require("rl", "probing_gym.sb3", "stable_baselines3")

from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import (  # noqa: E402
    VecEnvIndices,
    VecEnvStepReturn,
)

__all__ = ["make_vec_env"]


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **options: Any) -> VecEnv:
    """`n_envs` copies of an environment as a monitored VecEnv, with masks for MaskablePPO.

    `options` are those of `gym.make`. As in Stable-Baselines3, copy i is seeded ``seed + i``.
    """
    count = whole_number("n_envs", n_envs, low=1)
    module, _, name = env_id.rpartition(":")
    importlib.import_module(module or "probing_gym")  # As gym.make does, and gym.spec does not.
    if str(gym.spec(name).vector_entry_point).startswith("probing_gym."):
        options["autoreset_mode"] = "SameStep"
        envs: VecEnv = Adapter(gym.make_vec(env_id, count, **options))
    else:
        envs = OneByOne([lambda: Monitor(gym.make(env_id, **options))] * count)
    envs.metadata = {"render_fps": PricedEnv.metadata["render_fps"], **envs.metadata}
    if seed is not None:
        envs.seed(seed)
    return envs


def _refuse_change(env: PricedEnv, name: str) -> None:
    """Setting an option or a fact of the game would read back as set, and change nothing."""
    if name in env.__dataclass_fields__ or hasattr(env.game, name):
        raise settled(name)


class OneByOne(DummyVecEnv):
    """For an id without a native form. An attribute is set where it lives, under any wrappers."""

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for env in self._get_target_envs(indices):
            if isinstance(env.unwrapped, PricedEnv):
                _refuse_change(env.unwrapped, attr_name)
            env.set_wrapper_attr(attr_name, value)


class Adapter(VecEnv):
    """A native vector environment that resets in the same step, as a VecEnv.

    It reports episodes itself, as `Monitor` does. `EvalCallback` walks the wrappers of two VecEnvs
    side by side, and would stumble on a `VecMonitor` that Stable-Baselines3's own do not have.
    """

    def __init__(self, envs: Any) -> None:
        self._envs, self._began = envs, time.time()
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        seeds = [None if seed is None else int(seed) for seed in self._seeds]
        each = self._options
        self._reset_options()
        options = {name: [one.get(name) for one in each] for name in set().union(*each)}
        obs, info = self._envs.reset(seed=seeds, options=options)
        self._reset_seeds()
        self.reset_infos = self._split(info)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, dtype=int)
        return np.ascontiguousarray(obs)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, _, info = self._envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos = self._split(info)
        if "final_obs" in info:
            ended, seconds = np.flatnonzero(dones), round(time.time() - self._began, 6)
            episodes = zip(
                self._returns[ended].tolist(), self._lengths[ended].tolist(), strict=True
            )
            lasts = zip(
                ended.tolist(), self._split(info["final_info"], ended), episodes, strict=True
            )
            for index, last, (total, length) in lasts:
                last["episode"] = {"r": total, "l": length, "t": seconds}
                last["terminal_observation"] = info["final_obs"][index]
                last["TimeLimit.truncated"] = False
                self.reset_infos[index], infos[index] = infos[index], last
            self._returns[ended] = self._lengths[ended] = 0
        return np.ascontiguousarray(obs), rewards.astype(np.float32), dones, infos

    def _split(self, info: dict[str, Any], rows: Any = None) -> list[dict[str, Any]]:
        """A dict for each sub-environment, or for each of `rows`."""
        infos: list[dict[str, Any]] = [{} for _ in (range(self.num_envs) if rows is None else rows)]
        for name, column in info.items():
            if not name.startswith(("_", "final_")):
                column = column if rows is None else column[rows]
                entries = column.tolist() if column.ndim == 1 else column
                for one, entry in zip(infos, entries, strict=True):
                    one[name] = entry
        return infos

    def close(self) -> None:
        self._envs.close()

    def get_images(self) -> list[Any]:
        return list(self._envs.render() or [None] * self.num_envs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        is_space = attr_name in ("action_space", "observation_space")
        shared = getattr(self._envs, f"single_{attr_name}" if is_space else attr_name)
        return [shared for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        _refuse_change(self._envs.one, attr_name)
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError("These sub-environments share their attributes. Set it for them all.")
        setattr(self._envs, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        method = getattr(self._envs, method_name)
        if method_name not in ("action_masks", "render"):
            raise InputError(
                f"These sub-environments run in lockstep, so {method_name!r} cannot be called "
                "on each. Call action_masks or render, or the VecEnv's own methods."
            )
        each = method(*args, **kwargs)
        return [None if each is None else each[index] for index in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


class VecPurchaseOnly(VecEnvWrapper):
    """`probing_gym.wrappers.PurchaseOnly` around a VecEnv."""

    def __init__(self, venv: VecEnv, predictor: Any = None, **options: Any) -> None:
        game = venv.get_attr("game", 0)[0] if venv.has_attr("game") else None
        self._rules = rules_for(venv, game, venv.num_envs, predictor=predictor, **options)
        super().__init__(venv, self._rules.observation_space(), self._rules.codec.space())
        self._obs: Any = None
        self._seeded = False

    def seed(self, seed: int | None = None) -> Any:
        self._seeded = True
        return self.venv.seed(seed)

    def reset(self) -> Any:
        self._obs = self.venv.reset()
        self._rules.start(np.ones(self.num_envs, dtype=bool), self._seeded)
        self._seeded = False
        return self._rules.show(self._obs)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self._rules.codec.check_batch(actions, self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        totals, goes_on = np.zeros(self.num_envs, dtype=np.float32), True
        while goes_on:
            moves = self._rules.translate(started(self._obs), self._actions)
            self._obs, rewards, dones, infos = self.venv.step(moves)
            totals += rewards
            goes_on = not dones.any() and self._rules.predicts_next(self._obs)
        finals = {int(i): infos[i]["terminal_observation"] for i in np.flatnonzero(dones)}
        if "action_mask" in infos[0]:
            masks = self._rules.masks(with_finals(self._obs, finals)).view(np.int8)
            for info, mask in zip(infos, masks, strict=True):
                info["action_mask"] = mask
        shown, finals = self._rules.take_in(self._obs, dones, finals)
        for index, last in finals.items():
            infos[index]["terminal_observation"] = last
        return shown, totals, dones, infos

    @property
    def predictor(self) -> Any:
        return self._rules.predictor

    def action_masks(self) -> Any:
        return self._rules.masks(started(self._obs))

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or self.venv.has_attr(attr_name)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks()[list(self._get_indices(indices))])
        return self.venv.env_method(method_name, *args, indices=indices, **kwargs)
