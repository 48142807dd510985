"""Active feature acquisition: the sequential rules, with one case an episode."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np

from probing_gym.arrays import Array, Mask, Values, finite_array
from probing_gym.envs.base import full_info
from probing_gym.envs.episode import ProbingEpisode, Step
from probing_gym.envs.passes import Deal, Passes, read_row
from probing_gym.envs.purchase_rules import PurchaseRules
from probing_gym.envs.sequential import SequentialProbingEnv
from probing_gym.errors import InputError, whole_number
from probing_gym.game import ProbingGame
from probing_gym.tasks.sources import Rows, Stream
from probing_gym.tasks.task import Task

CASES_DRAWN = 64
"""A single environment draws this many cases at a time."""


def options_for(game: ProbingGame, values: Values, labels: Array) -> dict[str, Any]:
    """The options with which a probing id plays these rows, at `game`'s prices and limits."""
    limits, allowed = game.limits, game.limits.allowed_subsets
    task = Task(
        name="rows",
        source=Rows(finite_array("values", values), np.array(labels), "shuffled"),
        features=game.features,
        loss=game.loss,
        error_cost=game.error_cost,
        label_price=game.label_price,
        max_features=limits.max_features,
    )
    subsets = None if allowed is None else [np.flatnonzero(mask).tolist() for mask in allowed]
    return {"task": task, "budget": limits.budget, "allowed_subsets": subsets}


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureAcquisitionEnv(SequentialProbingEnv):
    """One case an episode: buy its features one at a time, and then predict.

    ## Description

    This is the usual form of active feature acquisition. An episode is one round of
    `SequentialProbing-v0`, and each `reset` deals the next case. A *pass* over a table deals each
    row once, in the task's order: shuffled, unless you chose another. A seed starts a new pass.
    `reset(options={"row": i})` deals row i of a table, and leaves the pass where it was. In a
    family of tasks, each pass has a new hidden task.

    ```python
    import gymnasium as gym

    env = gym.make("probing_gym:FeatureAcquisition-v0")
    obs, info = env.reset(seed=0)
    terminated = False
    while not terminated:
        obs, reward, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
    print(info["feature_cost"], info["loss"])
    ```

    ## Action Space

    It is Discrete. The actions below are those of the default task, `clinic`.

    | actions | part |
    |---|---|
    | 0-6 | Buy this feature. |
    | 7-8 | Predict this class. For regression, there are 41 points of the label range. |

    A feature that is held or unaffordable is masked. Asking for one anyway costs nothing and
    forces the next step to predict. If that step names a feature, it predicts class 0.

    With a `predictor`, the agent only buys. One last action, "stop", then takes the place of the
    predictions, and asking for a masked feature also stops. The predictor's cheapest decision is
    played, as under [`PurchaseOnly`](purchase-only.md).

    ## Observation Space

    It is the float32 Box of `SequentialProbing-v0`, which `game.decode(obs)` reads.

    | entries | part | meaning |
    |---|---|---|
    | 0-7 | values | One for each column, as the task gives it. It is 0 where nothing was bought. |
    | 8-14 | mask | 1 for each feature that is held. |
    | 15 | phase | 1 if this step can only predict. |
    | 16 | elapsed | 1 once the episode has ended. |
    | 17 | budget | The share of the budget that is left. It is 1 without a budget. |
    | 18 | arrived | 1 once the episode has ended. Until then, the entries below are 0. |
    | 19-20 | label | The true class, one-hot. A number is scaled to [-1, 1]. |
    | 21-35 | past | The values and the mask from which the prediction was made. |

    ## Rewards

    A purchase pays what it adds to the case's bill, and the prediction pays its loss.

    ## Episode End

    The prediction ends the episode with `terminated=True`. Every info, that of `reset` included,
    has the same keys: `action_mask`, an int8 array with 1 for each open action, and the totals
    `loss`, `feature_cost` and `label_cost`, which are 0 until the last step.

    ## Version History

    v0 is the first version.

    ## Arguments

    | option | default | meaning |
    |---|---|---|
    | `task` | `"clinic"` | A task's name, or a task object. |
    | `task_options` | none | A dict of options for a named task. |
    | `horizon` | a table's rows; else the task's | The cases in a pass. `game.horizon` is 1. |
    | `action_format` | `"native"` | `"box"` gives the Box of `SequentialProbing-v0`. |
    | `render_mode` | none | `"ansi"` gives text, and `"rgb_array"` a picture. |
    $price_options
    | `predictor` | none | A fitted `Predictor`, which then makes every prediction. |
    | `show_prediction` | False | Whether each observation ends with the predictor's forecast. |
    """

    task: Any = "clinic"
    delay: int = field(default=0, init=False)
    reward: str = field(default="sealed", init=False)
    label_price: float = field(default=0.0, init=False)
    predictor: Any = None
    show_prediction: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rules = None
        if self.predictor is not None:
            self.rules = PurchaseRules(self.game, self.predictor, False, None, self.show_prediction)
            self.action_space = self.rules.codec.space()
            self.observation_space = self.rules.observation_space()
        elif self.show_prediction:
            raise InputError("There is no prediction to show. Give a predictor.")
        self._cases: deque[Deal] = deque()

    def make_game(self) -> ProbingGame:
        game = super().make_game()
        self.passes = Passes(self.task, self.horizon or self.task.rows or game.horizon)
        is_box = game.action_format == "box"
        return replace(game, horizon=1, action_format="box" if is_box else "discrete")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        asked = None if (row := read_row(options)) is None else self.passes.row(row)
        gym.Env.reset(self, seed=None if seed is None else whole_number("seed", seed))
        if seed is not None:
            self.passes.restart()
            self._cases.clear()
        if asked is None and not self._cases:
            dealt = self.passes.take(CASES_DRAWN, self.np_random)
            self._cases.extend(map(Deal, *(part[:, None] for part in dealt)))
        values, labels, self._rows = asked or self._cases.popleft()
        self.episode = self.make_episode(Stream(Rows(values, labels, "given"), key=0, horizon=1))
        return self._show(self.episode.observe()), full_info({}, self.action_masks())

    def step(self, action: Any) -> Step:
        if self.rules is None:
            obs, reward, terminated, _, info = super().step(action)
        else:
            obs, reward, terminated, _, info = self._buy_or_stop(self.rules, action)
        info = full_info(info, (self.rules or self.game).masks(obs))
        return self._show(obs), reward, terminated, False, info

    def action_masks(self) -> Mask:
        return (self.rules or self.game).masks(self._started("action_masks()").observe())

    def _buy_or_stop(self, rules: PurchaseRules, action: Any) -> Step:
        episode: ProbingEpisode = self.open_episode()
        actions = rules.check_one(action)
        wanted, buying, predictions = rules.moves(episode.held[None], actions, self._rows)
        if buying[0]:
            return super().step(self.game.codec.encode(wanted[0], None, False))
        prediction = predictions.item()  # It is played as it is, and not rounded to an action.
        return episode.result(episode.predict(prediction, episode.loss_of(prediction), False))

    def _show(self, obs: Values) -> Values:
        if self.rules is None:
            return obs
        return self.rules.show(obs[None], table_rows=self._rows)[0].copy()  # type: ignore[no-any-return]
