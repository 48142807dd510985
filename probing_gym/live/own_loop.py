"""An agent that owns its loop, turned into an `act`: its `play` runs in a thread, in turns."""

import threading
import weakref
from queue import SimpleQueue
from typing import Any

import gymnasium as gym

from probing_gym.agent import Agent
from probing_gym.arrays import Mask, Values
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame


class OwnLoop:
    """Call it as `Agent.act`. The thread runs only during a call, and ends with this object."""

    def __init__(self, game: ProbingGame, agent: Agent) -> None:
        self._env = _Relay(game)
        threading.Thread(target=self._env.serve, args=[agent], daemon=True).start()
        weakref.finalize(self, self._env.turns.put, None).atexit = False

    def __call__(self, obs: Values, reward: float) -> Any:
        self._env.turns.put((obs, reward))
        action = self._env.actions.get()
        if isinstance(action, BaseException):
            raise action
        return action


class _Relay(gym.Env[Values, Any]):
    """An episode that never ends. A reset shows the latest observation again."""

    def __init__(self, game: ProbingGame) -> None:
        self.game = game
        self.action_space, self.observation_space = game.action_space, game.observation_space
        self.turns: SimpleQueue[tuple[Values, float] | None] = SimpleQueue()
        self.actions: SimpleQueue[Any] = SimpleQueue()

    def serve(self, agent: Agent) -> None:
        try:
            self._wait()
            agent.play(self)
            raise InputError(f"{type(agent).__name__}.play stopped early. It must go on stepping.")
        except BaseException as error:
            self.actions.put(error)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        return self._obs.copy(), {}

    def step(self, action: Any) -> tuple[Values, float, bool, bool, dict[str, Any]]:
        self.actions.put(action)
        reward = self._wait()
        return self._obs.copy(), reward, False, False, {}

    def action_masks(self) -> Mask:
        return self.game.masks(self._obs)

    def _wait(self) -> float:
        if (turn := self.turns.get()) is None:
            raise SystemExit
        self._obs, reward = turn
        return reward
