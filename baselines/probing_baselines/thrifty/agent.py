"""The one name under which thrifty plays its games."""

from typing import Any

from probing_baselines.thrifty.capped import CappedProber, tightly_capped
from probing_baselines.thrifty.probing import ThriftyProber
from probing_baselines.thrifty.querying import ThriftyQuerier
from probing_gym.agent import Agent, ProbingAgent
from probing_gym.arrays import Values
from probing_gym.game import Game, MonitoringGame, ProbingGame
from probing_gym.learning.online import too_wide


class Thrifty(Agent):
    """Buys a feature, a label or a query only while it may pay for itself.

    It takes time polynomial in the number of features and has no options. It assumes that rounds
    are independent draws between rare changes, so it has no bound against an adversary.
    """

    def __init__(self, game: Game, seed: int | None = None) -> None:
        super().__init__(game, seed)
        player: type[Agent] = ThriftyQuerier
        if isinstance(game, ProbingGame):
            player = CappedProber if tightly_capped(game) else ThriftyProber
        self._player: Agent = player(game, int(self.rng.integers(2**63)))

    @classmethod
    def check(cls, game: Game) -> str | None:
        if isinstance(game, MonitoringGame):
            return "it learns from losses, and this game shows only signals. Use feed-query."
        return too_wide(game.n_columns) if isinstance(game, ProbingGame) else None

    def act(self, obs: Values, reward: float) -> Any:
        self._player.game = self.game  # `play` may have moved on to another episode's game.
        return self._player.act(obs, reward)

    def finish(self, obs: Values, reward: float) -> None:
        self._player.finish(obs, reward)

    def overlapping(self) -> ProbingAgent | None:
        return self._player if isinstance(self._player, ProbingAgent) else None

    def freeze(self) -> None:
        self._player.freeze()
        super().freeze()
