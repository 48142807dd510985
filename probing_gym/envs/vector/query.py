"""The query rules, for many sub-environments at once."""

from typing import Any

import numpy as np

from probing_gym.arrays import Array, Mask, Values
from probing_gym.envs.monitoring import PartialMonitoringQueryEnv
from probing_gym.envs.query import BestActionQueryEnv, LabelEfficientQueryEnv
from probing_gym.envs.query_episode import Oracle
from probing_gym.envs.rendering import LastRound
from probing_gym.envs.vector.base import Steps
from probing_gym.envs.vector.frames import Frame
from probing_gym.envs.vector.lockstep import LockstepEnv
from probing_gym.game import MonitoringGame, QueryGame
from probing_gym.game.query import keeps


class QueryVectorEnv(LockstepEnv):
    game: QueryGame
    _may_query: Mask
    _misses: Array

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        super().__init__(num_envs, **options)
        self._frame = Frame(self.game.layout, self.num_envs)
        self._each_env = np.arange(self.num_envs)
        self._each_arm = np.arange(self.game.n_actions)[:, None]
        self._count = np.array(self.num_envs)
        self._shows_itself = self.game.graph.diagonal().copy()

    def _step(self, actions: Array) -> Steps:
        game, losses = self.game, self._losses[self._row]
        arms = self._codec.choice(actions)
        queried = self._codec.flag(actions) & self._may_query
        price = None
        if any_queried := np.count_nonzero(queried):
            answers = losses.argmin(axis=0)
            if game.oracle_error:
                answers = (answers + self._misses[self._row]) % game.n_actions
            arms = np.where(queried, answers, arms)
            self._queries_left -= queried
            self._may_query = self._queries_left > 0
            self._frame.queries[...] = self._queries_left / game.max_queries
            price = game.query_price * queried if game.query_price else None
        if self.render_mode is not None:
            self._last_move = (arms.copy(), queried)
        shown = queried if game.label_efficient else self._shows_loss(arms)
        feedback: Any = None
        if any_queried or not game.label_efficient:
            feedback = (arms, queried, losses, self._values[self._row])
            if game.delay or self._row + 1 == self._block:
                feedback = tuple(part.copy() for part in feedback)
        played = losses.take(arms * self._count + self._each_env)
        return self._close_round(played.astype(np.float64), price, shown, feedback)

    def _shows_loss(self, arms: Array) -> Any:
        """Whether the open round's feedback would show the loss of playing `arms`."""
        if self.game.feedback == "kept":
            return keeps(self._values[self._row, arms, self._each_env])
        return self._shows_itself[arms] if self.game.feedback == "graph" else True

    def _begin(self) -> None:
        game = self.game
        self._queries_left = np.full(self.num_envs, game.max_queries)
        self._may_query = self._queries_left > 0
        self._frame.queries[...] = game.max_queries > 0
        self._oracles = [Oracle(game, stream) for stream in self._streams if game.oracle_error]

    def _load(self, values: Values, labels: Array) -> None:
        self._values, self._losses = values, labels
        self._misses = np.array([oracle.misses(len(labels)) for oracle in self._oracles]).T

    def _open_round(self, feedback: Any) -> None:
        game, frame = self.game, self._frame
        frame.elapsed.fill(self._round / self._horizon)
        if game.has_advice:
            frame.advice[...] = (
                self._values[self._row, game.layout.advice] if self._running else 0.0
            )
        if feedback is None:
            frame.bits.feedback.fill(0)
            return
        arms, queried, losses, values = feedback
        frame.arrived.fill(1.0)
        frame.queried[...] = queried
        frame.arm[...] = arms == self._each_arm
        self._show(arms, losses, values)
        if game.label_efficient:
            frame.bits.feedback *= queried.astype(np.int32)

    def _show(self, arms: Array, losses: Values, values: Values) -> None:
        """Write the part of a round that playing `arms` shows."""
        game, frame = self.game, self._frame
        frame.losses[...] = losses
        if game.has_advice:
            frame.past_advice[...] = values[game.layout.advice]
        if game.feedback == "full":
            frame.mask.fill(1.0)
            return
        kept = game.feedback == "kept"
        visible = keeps(values[arms, self._each_env]) if kept else game.graph[arms].T
        frame.mask[...] = visible
        frame.bits.losses *= visible

    def _observe(self) -> Values:
        return self._frame.show()

    def _last_round(self, index: int) -> LastRound:
        arm, queried = (part[index].item() for part in self._last_move)
        return LastRound(None, None if queried else arm, queried)


class BestActionVectorEnv(QueryVectorEnv):
    single = BestActionQueryEnv


class LabelEfficientVectorEnv(QueryVectorEnv):
    single = LabelEfficientQueryEnv


class PartialMonitoringVectorEnv(QueryVectorEnv):
    single = PartialMonitoringQueryEnv
    game: MonitoringGame

    def _shows_loss(self, arms: Array) -> bool:
        return False

    def _show(self, arms: Array, losses: Values, values: Values) -> None:
        signals = self.game.signal_matrix[arms, values[-1].astype(np.int64)]
        self._frame.signal.fill(0.0)
        self._frame.signal[signals, self._each_env] = 1.0
