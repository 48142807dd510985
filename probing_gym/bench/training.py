"""What an agent may learn from before it is scored, and the bill for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium as gym
import numpy as np

from probing_gym.agent import Agent, TrainingRows
from probing_gym.arrays import Values
from probing_gym.bench.scenario import EnvFactory, Use
from probing_gym.bench.sealed import SealedEnv, TrainingEpisodes, TrainingSpend
from probing_gym.envs.base import PricedEnv
from probing_gym.errors import InputError, amount, check_memory, one_of, whole_number
from probing_gym.game import ProbingGame
from probing_gym.tasks.sources import Rows, Stream

DEFAULT_ROWS = 10_000
"""How many rows are drawn from a task that is no table."""
OPTIONS = (
    *("budget", "max_features", "allowed_subsets", "max_queries"),
    *("prices", "price_scale", "error_cost", "label_price", "query_price"),
    *("horizon", "delay", "action_format"),
)
"""What training may change. None of them chooses the rounds, so none reaches a scored row."""

Checkpoint = Agent | Callable[[Values], Any]


@dataclass
class TrainingState:
    """What lies behind a `SealedTraining`."""

    factory: EnvFactory
    validation: EnvFactory | None
    """None for a table, until some of its rows are held out."""
    seed: Callable[[Use, int], int]
    score: Callable[[Checkpoint, EnvFactory], tuple[float, int]]
    """A checkpoint's total cost in a validation environment, and the rounds that it played."""
    spend: TrainingSpend = field(default_factory=TrainingSpend)
    curve: list[tuple[int, float]] = field(default_factory=list)
    """For each checkpoint, the training steps so far and its cost per round."""
    seeds_used: int = 0

    def next_seed(self) -> int:
        self.seeds_used += 1
        return self.seed(Use.TRAINING, self.seeds_used - 1)

    def factory_with(self, reward: str, options: dict[str, Any]) -> EnvFactory:
        for name in options:
            one_of("training option", name, OPTIONS)
        return self.factory.but(reward=reward, **options)


_BEHIND: "WeakKeyDictionary[SealedTraining, TrainingState]" = WeakKeyDictionary()


class SealedTraining:
    """The `Training` that an agent gets in the meta and deploy tracks."""

    def __init__(self, track: str, state: TrainingState) -> None:
        self.track = track
        _BEHIND[self] = state

    def __deepcopy__(self, memo: object) -> "SealedTraining":
        return self

    def make_env(self, *, reward: str = "sealed", **options: Any) -> gym.Env[Any, Any]:
        state = _BEHIND[self]
        env = state.factory_with(reward, options).make()
        return SealedEnv(TrainingEpisodes(env, state.next_seed(), state.spend), state.next_seed())

    def make_vec_env(self, n_envs: int, *, reward: str = "sealed", **options: Any) -> Any:
        from probing_gym.bench.sealed_vector import SealedVecEnv

        state = _BEHIND[self]
        factory = state.factory_with(reward, options)
        return SealedVecEnv(factory, n_envs, state.next_seed(), state.spend)

    def rows(self, count: int | None = None) -> TrainingRows:
        state = _BEHIND[self]
        if self.track != "deploy":
            raise InputError(
                f"rows() is for the deploy track, and this is the {self.track} track, in which "
                "each task has rows of its own. Use make_env()."
            )
        env = state.factory.make()
        game, source = env.game, env.task.source
        if not isinstance(game, ProbingGame):
            raise InputError("rows() sells features, and this game has none. Use make_env().")
        count = None if count is None else whole_number("count", count, low=1)
        if isinstance(source, Rows):
            rows = _table_rows(source, count or len(source), state.next_seed())
        else:
            rows = _drawn_rows(env, count or DEFAULT_ROWS, state.next_seed)
        state.spend.steps += len(rows.labels)
        state.spend.cost += len(rows.labels) * game.row_price
        return rows

    def hold_out(self, share: float = 0.2) -> None:
        state = _BEHIND[self]
        if amount("share", share, high=1) in (0, 1):
            raise InputError(f"share is {share}. Give a number between 0 and 1, such as 0.2.")
        if state.seeds_used:
            raise InputError("Call hold_out() once, before make_env(), make_vec_env() or rows().")
        if state.factory.options["task"].rows:
            state.factory, state.validation = state.factory.split(share, state.next_seed())

    def validate(self, checkpoint: Checkpoint, steps: int | None = None) -> float:
        state = _BEHIND[self]
        steps = state.spend.steps if steps is None else whole_number("steps", steps)
        if state.validation is None:
            raise InputError("There are no validation rows. Call hold_out() before you train.")
        if isinstance(checkpoint, type) or not (
            isinstance(checkpoint, Agent) or callable(checkpoint)
        ):
            raise InputError(f"Cannot validate {checkpoint!r}. Give an agent, or policy(obs).")
        cost, rounds = state.score(checkpoint, state.validation)
        state.spend.cost += cost
        state.curve.append((steps, cost / rounds))
        return cost / rounds


def _table_rows(table: Rows, count: int, seed: int) -> TrainingRows:
    """A sample of at most `count` rows, in the table's order."""
    assert table.cases is not None  # A split has numbered them.
    kept = np.sort(np.random.default_rng(seed).permutation(len(table))[:count])
    groups = np.unique(table.cases[kept], return_inverse=True)[1]
    return TrainingRows(table.values[kept], table.labels[kept], groups)


def _drawn_rows(env: PricedEnv, count: int, next_seed: Callable[[], int]) -> TrainingRows:
    """Rows of as many training episodes as it takes. Each is a case of its own."""
    horizon, source = env.game.horizon, env.task.source
    size = 8 * count * env.game.observation_space.shape[0]
    check_memory(f"{count:,} rows", size, "Give a smaller count.")
    blocks = [
        Stream(source, next_seed(), horizon).take(count - first)
        for first in range(0, count, horizon)
    ]
    values, labels = map(np.concatenate, zip(*blocks, strict=True))
    return TrainingRows(values, labels, np.arange(count))
