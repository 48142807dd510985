"""What it is to predict from partly bought rows, and to decide on a prediction."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.tasks.losses import CostMatrix, Loss


class Predictor(Protocol):
    """Learns the label from rows in which only some features were bought.

    `values` is rows by columns, and `mask` is rows by features, as in `Seen`. A value whose
    feature is not in its row's mask is never read.
    """

    def fit(self, values: Floats, mask: Mask, labels: Array) -> Any:
        """Learn from these rows alone, in place of any earlier ones."""

    def predict(self, values: Floats, mask: Mask) -> Floats:
        """A number for each row, or each class's chance as rows by classes."""


def blind_forecast(loss: Loss, rows: int) -> Floats:
    """What is predicted before any label: even chances, or the middle of the label range."""
    if count := len(loss.classes):
        return np.full((rows, count), 1 / count)
    return np.full(rows, sum(loss.label_range) / 2)


def decide(loss: Loss, predicted: Floats) -> Array:
    """For each row that was predicted, the class with the least expected loss, or the number."""
    return _expected_losses(loss, predicted).argmin(axis=-1) if loss.classes else predicted


def risk(loss: Loss, chances: Floats) -> Floats:
    """For each row of chances, the expected loss of the class that `decide` names."""
    least: Floats = _expected_losses(loss, chances).min(axis=-1)
    return least


def _expected_losses(loss: Loss, chances: Floats) -> Floats:
    # Where each round brings its own losses, all mistakes are taken to be alike.
    return chances @ loss.matrix if isinstance(loss, CostMatrix) else loss.bound * (1 - chances)


def rows_by_mask(mask: Mask) -> Iterator[tuple[Mask, list[int]]]:
    """Each distinct row of `mask`, with the places of the rows that equal it."""
    places: dict[bytes, list[int]] = {}
    for place, row in enumerate(mask):
        places.setdefault(row.tobytes(), []).append(place)
    return ((mask[same[0]], same) for same in places.values())
