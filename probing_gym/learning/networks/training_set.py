"""Training rows in folds, and the partly bought states that are made of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Floats, Mask, Values
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.inputs import Inputs
from probing_gym.learning.networks.outcomes import POWERS, OutcomeModel, outcome_of
from probing_gym.tasks import splits
from probing_gym.tasks.features import Features
from probing_gym.tasks.losses import CostMatrix

FOLDS = 4
MOST_FEATURES, MOST_COLUMNS, MOST_CLASSES = 1_000, 4_000, 100


def unfit_for_networks(game: ProbingGame) -> str | None:
    """Why networks cannot learn `game`, and what to do about it. None if they can."""
    if not (isinstance(game.loss, CostMatrix) or game.loss.name in POWERS):
        return (
            "it learns the squared loss, the absolute loss or a cost for each mistake, and this "
            f"task has a {game.loss.name} loss. Give the task one of those, or use thrifty."
        )
    for count, most, things, remedy in [
        (game.n_features, MOST_FEATURES, "features", "Leave some out."),
        (game.n_columns, MOST_COLUMNS, "columns", "Leave out the widest features."),
        (len(game.classes), MOST_CLASSES, "classes", "Merge some."),
    ]:
        if count > most:
            return f"it takes at most {most:,} {things}, and this task has {count:,}. {remedy}"
    return None


class States(NamedTuple):
    """Partly bought rows. Nothing in them depends on an unbought value."""

    values: Array
    mask: Mask
    """It includes the context."""
    inputs: Values
    folds: Array | None
    """For training rows, the member of an ensemble that never saw each. New rows have None."""

    @classmethod
    def of(
        cls, features: Features, inputs: Inputs, values: Array, mask: Mask, folds: Array | None
    ) -> "States":
        mask = mask | features.context
        values = np.where(features.columns(mask), values, 0.0)
        return cls(values, mask, inputs.hide(inputs.encode(values), mask), folds)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that an ensemble learns from. Member k never trains on fold k."""

    game: ProbingGame
    values: Array
    known: Mask
    """The features that each row has."""
    labels: Array
    folds: Array
    inputs: Inputs
    encoded: Values
    outcome: OutcomeModel

    @classmethod
    def of(
        cls,
        game: ProbingGame,
        values: Array,
        known: Mask,
        labels: Array,
        groups: Array | None,
        rng: Generator,
    ) -> "TrainingSet":
        """Rows with the same entry in `groups` (by default, equal rows) share a fold."""
        known = known | game.features.context
        values = np.where(game.features.columns(known), values, 0).astype(np.float32)
        labels = np.asarray(labels, np.int64 if game.classes else np.float64)
        groups = splits.case_numbers(values) if groups is None else groups
        if len(labels) < FOLDS:
            raise InputError(
                f"Networks need {FOLDS} training rows, and there are {len(labels)}. Give more."
            )
        if len(np.unique(groups)) < FOLDS:  # There are too few kinds of row to keep them apart.
            groups = np.arange(len(labels))
        folds = splits.folds(splits.case_ranks(groups, rng, labels), FOLDS)
        outcome = outcome_of(game, float(labels.mean()), float(labels.std()) or 1.0)
        inputs = Inputs.fit(game.features, values, known, outcome.balance(labels))
        return cls(game, values, known, labels, folds, inputs, inputs.encode(values), outcome)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def unusual(self) -> int:
        """How many rows lie outside the commonest class. With a numeric label, all do."""
        return len(self) - int(np.bincount(self.labels).max() if self.game.classes else 0)

    def draw(self, count: int, rng: Generator) -> tuple[Array, Values]:
        """Rows, among which rare labels are commoner, and the weights that make up for that.

        Each row is drawn as nearly its due number of times as can be.
        """
        ends = self._chances.cumsum()
        rows = rng.permutation(ends[:-1].searchsorted((np.arange(count) + rng.random()) / count))
        return rows, (1 / (len(self) * self._chances[rows])).astype(np.float32)

    def keeping(self, features: Mask) -> "TrainingSet":
        """The same rows, with only these features."""
        encoded = self.encoded.compress(features.repeat(self.inputs.widths), axis=1)
        inputs = self.inputs.keeping(features)
        return replace(self, known=self.known & features, inputs=inputs, encoded=encoded)

    def shown(self, rows: Array, mask: Mask) -> Values:
        """The networks' inputs for `rows`, when `mask` is bought."""
        return self.inputs.hide(self.encoded[rows], self._held(rows, mask))

    def states(self, rows: Array, mask: Mask) -> States:
        """`rows`, when `mask` is bought."""
        mask = self._held(rows, mask)
        values = np.where(self.game.features.columns(mask), self.values[rows], np.float32(0))
        return States(values, mask, self.shown(rows, mask), self.folds[rows])

    @cached_property
    def _chances(self) -> Floats:
        rarity = self.outcome.rarity(self.labels)
        return np.asarray(rarity / rarity.sum())

    def _held(self, rows: Array, mask: Mask) -> Mask:
        return np.asarray((mask | self.game.features.context) & self.known[rows])
