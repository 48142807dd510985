"""Best-action queries under partial monitoring, which Russo et al. (2024) leave open."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probing_gym.arrays import frozen
from probing_gym.envs.query import QueryEnv
from probing_gym.envs.query_episode import MonitoringEpisode
from probing_gym.errors import InputError
from probing_gym.game.monitoring import MonitoringGame, SignalLayout, signal_graph
from probing_gym.tasks.monitoring import MonitoringTask
from probing_gym.tasks.sources import Stream


@dataclass(kw_only=True, eq=False, repr=False)
class PartialMonitoringQueryEnv(QueryEnv):
    """Pick an action, or spend a query and get the best one. Only a signal is then shown.

    ## Description

    The agent knows two matrices of actions by outcomes, `game.loss_matrix` in [0, 1] and
    `game.signal_matrix`. Each round hides an outcome j. Action i costs entry (i, j) of the first,
    and shows entry (i, j) of the second. A query plays the round's best action, or the first of
    several, and shows that action and its signal. Regret is against the best fixed action.

    ```python
    import gymnasium as gym
    import probing_gym

    losses, signals = [[0, 1], [1, 0]], [["fine", "rotten"], ["unknown", "unknown"]]
    task = probing_gym.MonitoringTask.from_matrices(losses, signals, outcomes=[1, 0])
    env = gym.make("PartialMonitoringQuery-v0", task=task)
    game = env.unwrapped.game
    env.reset(seed=0)
    obs, reward, *_ = env.step(game.encode(arm=0))
    assert (game.signals[game.decode(obs).feedback.signal], reward) == ("rotten", 0)
    obs, reward, *_ = env.step(game.encode(arm=1))
    assert (game.signals[game.decode(obs).feedback.signal], reward) == ("unknown", -2)
    ```

    The named tasks are `apple-tasting`, `pricing` and `label-efficient`.

    $actions

    ## Observation Space

    A float32 Box in [0, 1]. The entries below are those of the default task, which has two actions
    and three signals. `game.decode(obs)` reads any, and adds the losses that the signal implies.

    | entries | part | meaning |
    |---|---|---|
    | 0 | elapsed | The share of the rounds that have ended. |
    | 1 | queries | The share of the queries that is left. |
    | 2 | arrived | 1 if feedback came with this step. If none did, the entries below are 0. |
    | 3 | queried | 1 if that round was queried. |
    | 4-5 | arm | The action that was played in it, one-hot. |
    | 6-8 | signal | The signal that it showed, one-hot. |

    ## Rewards

    Each step pays for its query. The last step pays every loss, even one that a signal implied.

    $ending
    """

    task: Any = "apple-tasting"
    game: MonitoringGame = field(init=False)

    def make_game(self) -> MonitoringGame:
        rules = self.load_task(label_efficient=False)
        if not isinstance(task := self.task, MonitoringTask):
            raise InputError(
                f"Task {task.name!r} has no signals. Use BestActionQuery-v0, or give "
                "'apple-tasting', 'pricing', 'label-efficient' or a MonitoringTask."
            )
        loss_matrix = frozen(task.loss_matrix.astype(np.float64))
        return MonitoringGame(
            **rules,
            has_advice=False,
            feedback="signals",
            graph=signal_graph(loss_matrix, task.signal_matrix),
            layout=SignalLayout(len(task.actions), len(task.signals)),
            loss_matrix=loss_matrix,
            signal_matrix=task.signal_matrix,
            signals=task.signals,
        )

    def make_episode(self, stream: Stream) -> MonitoringEpisode:
        return MonitoringEpisode(self.game, stream, self.reward)
