"""A game's prices and labels, as a person reads them."""

from typing import Any

import numpy as np

from probing_gym.game import ProbingGame
from probing_gym.text import cut_short, money, number, printable


def shorten(text: str, longest: int) -> str:
    """Users' text on one line, in at most `longest` characters."""
    return cut_short(" ".join(printable(text[: 2 * longest]).splitlines()), longest)


def label_text(game: ProbingGame, label: Any) -> str:
    """A label or a prediction: a class's name, a number, or the loss of each class."""
    if np.ndim(label):
        pairs = zip(game.classes, label, strict=True)
        return "losses " + ", ".join(f"{name} {loss:.3g}" for name, loss in pairs)
    return game.classes[int(label)] if game.classes else number(float(label))


def price_text(game: ProbingGame, index: int) -> str:
    """A feature's own price, with a plus sign if a group's fee comes on top."""
    if game.features.context[index]:
        return "free"
    grouped = any(index in group.features for group in game.features.groups)
    return money(float(game.prices[index]), game.currency) + " +" * grouped
