"""What a request for features buys, costs and shows."""

from typing import NamedTuple

import numpy as np

from probing_gym.game import ProbingGame
from probing_gym.tasks.arrays import Array, Mask, Values

CACHE_BYTES = 2**20


class Purchase(NamedTuple):
    """A set of features that fits the limits."""

    mask: Mask
    cost: float
    template: Values
    """Its observation, but for the values and the time."""
    visible: Mask
    """Which entries of the observation take the round's values."""
    addable: Mask
    packed: bytes


class Shop:
    """Turns requests into purchases, and remembers the latest."""

    def __init__(self, game: ProbingGame) -> None:
        self._game = game
        self._known: dict[bytes, Purchase] = {}
        self._capacity = max(16, CACHE_BYTES // (6 * game.layout.size + 600))
        self.nothing = self._make(np.zeros(game.n_features, dtype=bool), predicting=False)

    def buy(self, wanted: Mask) -> Purchase:
        key = wanted.tobytes()
        purchase = self._known.get(key)
        if purchase is None:
            if len(self._known) >= self._capacity:
                self._known.clear()
            purchase = self._make(wanted, predicting=self._game.protocol == "two-step")
            self._known[key] = purchase
        return purchase

    def _make(self, wanted: Mask, predicting: bool) -> Purchase:
        game = self._game
        kept, cost, template = settle(game, wanted, predicting)
        visible = np.zeros(game.layout.size, dtype=bool)
        visible[game.layout.values] = game.features.columns(kept)
        addable = np.zeros_like(kept) if predicting else game.limits.addable(kept)
        return Purchase(kept, float(cost), template, visible, addable, np.packbits(kept).tobytes())


def settle(game: ProbingGame, wanted: Mask, predicting: bool) -> tuple[Mask, Array, Values]:
    """What is kept of one request or of a stack, its bill, and its observation's template."""
    at, budget = game.layout, game.limits.budget
    kept = game.limits.keep(wanted)
    cost = game.features.cost(kept)
    template = np.zeros((*wanted.shape[:-1], at.size), dtype=np.float32)
    template[..., at.values] = game.features.constant
    template[..., at.mask] = kept | game.features.context
    template[..., at.phase] = predicting
    template[..., at.budget] = np.maximum(1 - cost / budget, 0) if budget else 1.0
    return kept, cost, template
