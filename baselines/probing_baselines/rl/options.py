"""An RL agent's options, checked before anything is trained."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from probing_gym.errors import InputError, amount, one_of, whole_number

ALGORITHMS = {
    **dict.fromkeys(["A2C", "PPO", "RecurrentPPO", "TRPO"], "native"),
    **dict.fromkeys(["ARS", "CrossQ", "DDPG", "SAC", "TD3", "TQC"], "box"),
    **dict.fromkeys(["DQN", "QRDQN"], "discrete"),
    "MaskablePPO": "multi-discrete",
}
"""The algorithms of Stable-Baselines3 and sb3-contrib, with the kind of actions that each gets."""

_COUNTS = ("n_steps", "batch_size", "n_epochs", "buffer_size")
_AMOUNTS = {"learning_rate": 1e3, "gamma": 1, "gae_lambda": 1, "clip_range": 1e3}
_OURS = ("policy", "env", "seed", "_init_setup_model")


@dataclass(frozen=True)
class Options:
    """The options of `SB3Agent`. None stands for the preset's value."""

    algorithm: str | type
    actions: str
    explore: float | None
    train_steps: int | None
    n_envs: int | None
    statistics: bool
    price_ramp: bool
    checkpoints: int
    hyperparameters: dict[str, Any]
    buys_only: bool

    @property
    def name(self) -> str:
        """The name of the algorithm's class, or of the buyer that is built on it."""
        return _name(self.algorithm) + "Buyer" * self.buys_only

    def check(self, settings: list[str]) -> None:
        """Raise for a bad option. Only hyperparameters and a user's class cost torch's import."""
        if self.explore is not None:
            amount("explore", self.explore, high=1e12)
        if self.algorithm in ALGORITHMS and not self.hyperparameters:
            return
        taken = inspect.signature(self.find_algorithm()).parameters
        for name, value in self.hyperparameters.items():
            one_of(f"{self.name} option", name, settings + [n for n in taken if n not in _OURS])
            if name in _COUNTS:
                self.hyperparameters[name] = whole_number(name, value, low=1)
            elif name in _AMOUNTS and not callable(value):
                amount(name, value, high=_AMOUNTS[name])
            elif name == "policy_kwargs" and not isinstance(value, Mapping):
                raise InputError(f'policy_kwargs is {value!r}. Give a dict: {{"net_arch": [32]}}.')

    def find_algorithm(self) -> type:
        import stable_baselines3
        from stable_baselines3.common.base_class import BaseAlgorithm

        found: Any = self.algorithm
        if found in ALGORITHMS:
            found = getattr(stable_baselines3, found, f"sb3_contrib:{found}")
        try:
            found = pkgutil.resolve_name(found) if isinstance(found, str) else found
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"Cannot load algorithm {found!r}: {error}. Give module:Class, for a module that "
                "imports."
            ) from error
        if not (isinstance(found, type) and issubclass(found, BaseAlgorithm)):
            raise InputError(
                f"{self.algorithm!r} is no Stable-Baselines3 class. Give one, or 'A2C'."
            )
        return found


def default_actions(algorithm: object) -> str:
    """The kind of actions for an algorithm's name or class: that of its nearest known parent."""
    if isinstance(algorithm, type):
        names = [parent.__name__ for parent in algorithm.__mro__]
    elif isinstance(algorithm, str) and ":" in algorithm:
        names = [_name(algorithm)]
    else:
        names = [one_of("algorithm", algorithm, ALGORITHMS)]
    return next((ALGORITHMS[name] for name in names if name in ALGORITHMS), "box")


def _name(algorithm: str | type) -> str:
    return algorithm.rpartition(":")[2] if isinstance(algorithm, str) else algorithm.__name__
