"""An episode of a query game: what the oracle answers, and what each round shows."""

from typing import Any

import numpy as np

from probing_gym.arrays import Array, Values
from probing_gym.envs.episode import Episode
from probing_gym.envs.rendering import LastRound
from probing_gym.game import MonitoringGame, QueryGame
from probing_gym.game.query import keeps
from probing_gym.scoring.comparators import FixedActions
from probing_gym.tasks.sources import Stream


class Oracle:
    """When a query is answered wrongly. A right answer is the first of the round's best actions.

    It draws for every round, queried or not, so that the agent's choices change no stream.
    """

    def __init__(self, game: QueryGame, stream: Stream) -> None:
        self._error, self._others = game.oracle_error, game.n_actions - 1
        self._generator = stream.spare_generator() if self._error else None

    def misses(self, rounds: int) -> Array:
        """For each of the next rounds, how many places past the best action the answer lies."""
        if self._generator is None:
            return np.zeros(rounds, dtype=np.int64)
        errs, which = self._generator.random((rounds, 2)).T
        return np.where(errs < self._error, 1 + (which * self._others).astype(np.int64), 0)


class QueryEpisode(Episode):
    """An episode of a query game."""

    game: QueryGame

    def __init__(self, game: QueryGame, stream: Stream, reward: str) -> None:
        self.queries_left = game.max_queries
        self.last_move: tuple[int | None, bool] = (None, False)
        self._oracle = Oracle(game, stream)
        super().__init__(game, stream, FixedActions(game), reward)

    def load(self, values: Values, labels: Array) -> None:
        self.advice, self.losses = values[:, self.game.layout.advice], labels
        self.misses = self._oracle.misses(len(labels)).tolist()
        self.reports = self.write_reports(values, labels)

    def write_reports(self, values: Values, labels: Array) -> Any:
        """Each round's feedback in full. `show` takes out what the action played does not show."""
        at = self.game.layout
        reports = np.zeros((len(labels), at.size), dtype=np.float32)
        reports[:, at.arrived] = reports[:, at.mask] = 1.0
        reports[:, at.losses], reports[:, at.past_advice] = labels, self.advice
        return reports

    def shows_loss(self, arm: int) -> bool:
        """Whether the open round's feedback would show the loss of playing `arm`."""
        if self.game.feedback == "kept":
            return bool(keeps(self.advice[self.row, arm]))
        return self.game.graph.item(arm, arm)

    def show(self, report: Any, arm: int) -> Values:
        """A new observation, with the part of `report` that playing `arm` shows."""
        game, at = self.game, self.game.layout
        obs: Values = report.copy()
        if game.feedback != "full":
            shown = keeps(obs[at.past_advice][arm]) if game.feedback == "kept" else game.graph[arm]
            obs[at.mask] = shown
            obs[at.losses][~shown] = 0.0
        return obs

    def observe(self) -> Values:
        game, at = self.game, self.game.layout
        if self.feedback is None:
            obs = np.zeros(at.size, dtype=np.float32)
        else:
            report, arm, queried = self.feedback
            obs = self.show(report, arm)
            obs[at.arm.start + arm] = 1.0
            if queried:
                obs[at.queried] = 1.0
        if game.has_advice and not self.over:
            obs[at.advice] = self.advice[self.row]
        obs[at.elapsed] = self.round / game.horizon
        obs[at.queries] = self.queries_left / (game.max_queries or 1)
        return obs

    def last_round(self) -> LastRound:
        return LastRound(None, *self.last_move)


class MonitoringEpisode(QueryEpisode):
    """A round's report is its outcome, of which `observe` shows only the signal."""

    game: MonitoringGame

    def write_reports(self, values: Values, labels: Array) -> Any:
        return values[:, -1].astype(np.int64).tolist()

    def shows_loss(self, arm: int) -> bool:
        return False

    def show(self, report: Any, arm: int) -> Values:
        at = self.game.layout
        obs = np.zeros(at.size, dtype=np.float32)
        obs[at.arrived] = obs[at.signal.start + self.game.signal_matrix.item(arm, report)] = 1.0
        return obs
