"""One player's environment, with all that it has shown them."""

from typing import Any

import gymnasium as gym

from probing_gym.play.bill import Bill
from probing_gym.scoring import Ledger


class Seat(gym.Wrapper[Any, Any, Any, Any]):
    """A student or an agent plays through it, so that the debrief reads both in one way."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.game = env.get_wrapper_attr("game")
        self.reset()

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        obs, info = self.env.reset()
        self.seen: list[Any] = [self.game.decode(obs)]
        """Every observation so far."""
        self.moves: list[dict[str, Any]] = []
        """A student's moves. Move i led from observation i to the next."""
        self._episode = self.env.get_wrapper_attr("episode")
        self.ledger: Ledger = self._episode.ledger
        return obs, info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.seen.append(self.game.decode(result[0]))
        return result

    @property
    def finished(self) -> bool:
        return bool(self._episode.over)

    def bill(self, settled: bool) -> Bill:
        """Until it is `settled`, the bill holds only the mistakes that the rewards have shown."""
        ledger = self.ledger
        mistakes = ledger.loss if settled or self.finished else self._episode.loss_paid
        return Bill(ledger.feature_cost, ledger.label_cost, mistakes)
