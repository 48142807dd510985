"""What a rendering may know."""

from typing import NamedTuple

from probing_gym.game import Game, QuerySeen, Seen


class LastRound(NamedTuple):
    """The agent's own move in the round that ended last."""

    seen: Seen | None
    """What it held when it predicted. None in a query game."""
    choice: float | None
    """Its prediction, or the action that it chose. None after a query."""
    flag: bool
    """Whether it bought the label, or spent a query."""


class View(NamedTuple):
    """The current observation, the last move, and the bill that the rewards have shown."""

    game: Game
    seen: Seen | QuerySeen
    last: LastRound | None
    feature_cost: float
    label_cost: float
    loss_paid: float
