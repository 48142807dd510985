"""Limits on a round's purchase: a cap on features, allowed subsets, and a budget."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from probing_gym.arrays import Mask, frozen
from probing_gym.errors import InputError, amount, whole_number
from probing_gym.tasks.features import FeatureRef, Features

ROUNDING = 1e-9
"""A bill may pass the budget by this share, so that 0.1 + 0.2 fits a budget of 0.3."""


class Limits:
    """Which sets of features may be bought. Context features never count.

    Methods take one mask, or a stack of masks with the features along the last axis.
    """

    def __init__(
        self,
        features: Features,
        max_features: int | None = None,
        allowed_subsets: Iterable[Iterable[FeatureRef]] | None = None,
        budget: float | None = None,
    ) -> None:
        self._features = features
        self.max_features = None
        self.allowed_subsets = None
        self.budget = None
        if max_features is not None:
            self.max_features = whole_number("max_features", max_features)
        if allowed_subsets is not None:
            self.allowed_subsets = _read_subsets(features, allowed_subsets)
        if budget is not None:
            self.budget = amount("budget", budget)

    def keep(self, wanted: Mask) -> Mask:
        """What a request for `wanted` buys: its features in index order, while the set fits."""
        kept: Mask = wanted & ~self._features.context
        if self.max_features is not None:
            kept &= kept.cumsum(axis=-1) <= self.max_features
        if self.budget is not None:
            kept &= self._features.running_cost(kept) <= self.budget * (1 + ROUNDING)
        if self.allowed_subsets is not None:
            fitting = np.zeros_like(kept)
            for allowed in self.allowed_subsets:
                fitting |= ~np.logical_or.accumulate(kept & ~allowed, axis=-1)
            kept &= fitting
        return kept

    def fits(self, mask: Mask) -> Mask:
        """Whether all of `mask` may be bought in one round."""
        whole: Mask = (self.keep(mask) == (mask & ~self._features.context)).all(axis=-1)
        return whole

    def addable(self, held: Mask) -> Mask:
        """The features that may be added to `held`, which fits."""
        features = self._features
        held = held & ~features.context
        addable: Mask = ~held & ~features.context
        if self.max_features is not None:
            addable &= held.sum(axis=-1, keepdims=True) < self.max_features
        if self.budget is not None:
            extra = features.prices + features.unpaid_fees(held)
            addable &= features.cost(held)[..., None] + extra <= self.budget * (1 + ROUNDING)
        if self.allowed_subsets is not None:
            holding = ~(held @ ~self.allowed_subsets.T)
            addable &= holding @ self.allowed_subsets
        return addable

    def share_left(self, cost: Any) -> Any:
        """The share of the budget that is left after `cost`, as an observation shows it."""
        return np.maximum(1 - cost / self.budget, 0) if self.budget else 1.0

    def subsets(self, most: int) -> Mask | None:
        """Every set that fits, or None if there are more than `most`.

        They come in binary order: without limits or context, bit i of the index is feature i.
        """
        sets = np.zeros((1, len(self._features)), dtype=bool)
        for feature in np.flatnonzero(self.addable(sets[0])):
            larger = sets.copy()
            larger[:, feature] = True
            sets = np.concatenate([sets, larger[self.fits(larger)]])
            if len(sets) > most:
                return None
        return frozen(sets)


def _read_subsets(features: Features, subsets: Iterable[Iterable[FeatureRef]]) -> Mask:
    listed = list(subsets) if hasattr(subsets, "__iter__") else []
    if not listed or any(isinstance(s, str) or not hasattr(s, "__iter__") for s in listed):
        raise InputError(
            f"allowed_subsets is {subsets!r}. Give a list of lists of features, such as "
            "[[0, 1], [2]]."
        )
    return frozen(np.array([features.mask(subset) for subset in listed]))
