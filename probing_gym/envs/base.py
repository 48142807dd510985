"""What every environment shares with Gymnasium: options, spaces, reset and rendering."""

import inspect
import string
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from probing_gym.arrays import Mask, Values
from probing_gym.envs.episode import TOTALS, Episode, Step
from probing_gym.envs.rendering import RENDER_MODES, View, render
from probing_gym.errors import InputError, check_memory, one_of, unknown, whole_number
from probing_gym.game import Game
from probing_gym.scoring.ledger import Ledger, check_ledger_size
from probing_gym.tasks.sources import Stream

__all__ = ["PricedEnv", "Step"]

MAX_HORIZON = 2**24
"""Up to here, the float32 share of time elapsed tells every round from the next."""

ENDING = """\
## Episode End

After `horizon` rounds the episode ends with `terminated=True`. Only that step's info has
entries: the totals `loss`, `feature_cost` and `label_cost`, in money.

## Version History

v0 is the first version.

## Arguments

| option | default | meaning |
|---|---|---|
| `task` | `"$default_task"` | A task's name, or a task object. |
| `task_options` | none | A dict of options for a named task. |
| `horizon` | the task's: 1,000 for most | The rounds in an episode, up to 16,777,216. |
| `delay` | 0 | Round t's feedback arrives at the end of round t + `delay`. |
| `reward` | `"sealed"` | A loss is paid when its feedback arrives, or with `"dense"` at once. |
| `action_format` | `"native"` | The kind of action space: `"native"`, `"box"` or `"discrete"`. |
| `render_mode` | none | `"ansi"` gives text, and `"rgb_array"` a picture. |"""
"""How every environment's page ends. A page adds its own options to the table."""


class UnknownOptionError(InputError, TypeError):
    """It is also Python's own error for an unknown keyword, on which TorchRL tries without."""

    def __init__(self, message: str) -> None:
        # gym.make raises a TypeError anew, with every option spelt out after the message.
        super().__init__(message.partition(" was raised from the environment creator")[0])


@dataclass(kw_only=True, eq=False, repr=False)
class PricedEnv(gym.Env[Values, Any], ABC):
    """Episodes of a game in which information has a price.

    An environment's options are its fields, and its rules are its `step`. Its docstring is its
    page of the manual, in which ``$name`` stands for one of its `sections`, and
    ``$default_task`` for the default of `task`.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
    }
    sections: ClassVar[dict[str, str]] = {}

    task: Any
    task_options: Mapping[str, Any] | None = None
    horizon: int | None = None
    delay: int = 0
    reward: str = "sealed"
    action_format: str = "native"
    render_mode: str | None = None
    game: Game = field(init=False)

    def __init_subclass__(cls) -> None:
        page = string.Template(inspect.cleandoc(cls.__doc__ or "")).safe_substitute(cls.sections)
        cls.__doc__ = string.Template(page).safe_substitute(default_task=getattr(cls, "task", ""))

    def __new__(cls, *args: Any, **options: Any) -> Self:
        """Refuse a misspelt option, and name the nearest one."""
        taken = inspect.getfullargspec(cls.__init__)
        for name in () if taken.varkw else options:
            if name not in (valid := taken.args[1:] + taken.kwonlyargs):
                raise UnknownOptionError(
                    f"{unknown('option', name, valid)} "
                    f"({cls.__name__} got an unexpected keyword argument {name!r}.)"
                )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        one_of("reward", self.reward, ("sealed", "dense"))
        if self.render_mode is not None:
            one_of("render_mode", self.render_mode, RENDER_MODES)
        if self.horizon is not None:
            self.horizon = whole_number("horizon", self.horizon, 1, MAX_HORIZON)
        self.delay = whole_number("delay", self.delay)
        self.game = game = self.make_game()
        self.action_space, self.observation_space = game.action_space, game.observation_space
        check_ledger_size(game.horizon, game.n_features)
        check_delay_size(game, bytes_a_round=4 * game.layout.size + 400)
        self.episode: Any = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dataclass_fields__ and name != "render_mode" and "episode" in vars(self):
            raise settled(name)
        super().__setattr__(name, value)

    @abstractmethod
    def make_game(self) -> Game:
        """Check the options, load the task into `task`, and describe the game."""

    @abstractmethod
    def make_episode(self, stream: Stream) -> Episode: ...

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        refuse_reset_options(options)
        super().reset(seed=None if seed is None else whole_number("seed", seed))
        stream = Stream(self.task.source, draw_key(self.np_random), self.game.horizon)
        self.episode = self.make_episode(stream)
        return self.episode.observe(), {}

    def open_episode(self) -> Any:
        """The episode that a step goes on with."""
        if self.episode is None or self.episode.over:
            raise episode_over(self._started("step()").game.horizon)
        return self.episode

    @property
    def ledger(self) -> Ledger:
        """The referee's book of the current episode."""
        return self._started("reading the ledger").ledger

    def action_masks(self) -> Mask:
        """Which actions make a difference on this step, in the flat form of MaskablePPO.

        For a Box it says which entries are read.
        """
        return self.game.masks(self._started("action_masks()").observe())

    def render(self) -> Any:
        """The game as the agent may see it: text for "ansi", a picture for "rgb_array"."""
        if self.render_mode is None:
            gym.logger.warn("Nothing was rendered. Give gym.make a render_mode, such as 'ansi'.")
            return None
        episode = self._started("render()")
        seen = self.game.decode(episode.observe())
        last = episode.last_round() if episode.round else None
        bill = (episode.ledger.feature_cost, episode.ledger.label_cost, episode.loss_paid)
        return render(View(self.game, seen, last, *bill), self.render_mode)

    def _started(self, what: str) -> Episode:
        if self.episode is None:
            raise gym.error.ResetNeeded(f"Call reset() before {what}.")
        return self.episode  # type: ignore[no-any-return]


def full_info(info: dict[str, Any], mask: Mask) -> dict[str, Any]:
    """`info` with the keys of every step: the totals, 0 until they are known, and the mask."""
    totals = {name: np.float64(info.get(name, 0)) for name in TOTALS}  # TorchRL reads a dtype.
    return info | totals | {"action_mask": mask.astype(np.int8)}


def draw_key(generator: np.random.Generator) -> int:
    """The key of an episode's stream."""
    return int(generator.bit_generator.random_raw())


def check_delay_size(game: Game, bytes_a_round: int) -> None:
    """Refuse a delay whose undelivered feedback would not fit in memory."""
    in_transit = max(0, min(game.delay, game.horizon - game.delay))
    size = in_transit * bytes_a_round
    check_memory(f"A delay of {game.delay:,} rounds", size, "Give a shorter delay.")


def refuse_step_limit(max_episode_steps: int | None) -> None:
    if max_episode_steps is not None:
        raise InputError("max_episode_steps counts steps, not rounds. Give a horizon instead.")


def refuse_reset_options(options: Mapping[str, Any] | None) -> None:
    if options:
        raise InputError(f"reset takes no options, and got {list(options)}. Give them to gym.make.")


def settled(name: str) -> InputError:
    return InputError(
        f"{name} is settled when the environment is made, and cannot be set. Make another with "
        "the options that you want."
    )


def episode_over(horizon: int) -> Exception:
    return gym.error.ResetNeeded(
        f"The episode ended after {horizon:,} rounds. Call reset() before the next step()."
    )
