"""Boosted trees (Friedman, 2001) for partly bought rows. An unbought value is NaN."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Floats

BINS = 96
RATE = 0.15
PENALTY = 2.0
"""The ridge penalty on a leaf's value."""
ROWS_A_TREE, COLUMNS_A_TREE = 3_000, 12


@dataclass(frozen=True, eq=False)
class Trees:
    """Complete binary trees, one to a row. Node n has the children 2n + 1 and 2n + 2."""

    columns: Array
    cuts: Floats
    """A value above its node's cut goes right."""
    unbought_right: Array
    leaves: Floats
    """Trees by leaves by outputs."""

    @classmethod
    def joined(cls, parts: list["Trees"]) -> "Trees":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def outputs(self, values: Array) -> Floats:
        """Rows by outputs: the sum over the trees."""
        count, inner = self.columns.shape
        rows, trees = np.arange(len(values))[:, None], np.arange(count)
        nodes = np.zeros((len(values), count), np.intp)
        for _ in range(inner.bit_length()):
            at = trees * inner + nodes
            seen = values[rows, self.columns.take(at)]
            right = np.where(
                np.isnan(seen), self.unbought_right.take(at), seen > self.cuts.take(at)
            )
            nodes = 2 * nodes + 1 + right
        return np.asarray(self.leaves[trees, nodes - inner].sum(axis=1))


class TreeGrower:
    """Grows trees on these rows, level by level, from histograms of their gradients."""

    def __init__(self, values: Array, weights: Floats, depth: int, rng: Generator) -> None:
        """`weights` says how much each row counts in the quantiles at which a tree may cut."""
        self._depth, self._rng = depth, rng
        self._cuts = np.full((values.shape[1], BINS), np.finfo(np.float32).max, np.float64)
        self._bins = np.full(values.shape, BINS, np.uint8)  # The last bin is for the unbought.
        self._usage = np.zeros(values.shape[1])
        for column, own in enumerate(values.T):
            bought = np.flatnonzero(~np.isnan(own))
            if len(bought):
                cuts = _cuts(own[bought].astype(np.float64), weights[bought])
                self._cuts[column, : len(cuts)] = cuts
                self._bins[bought, column] = cuts.searchsorted(own[bought])
                self._usage[column] = len(bought)

    def sample(self, rows: Array) -> Array:
        """Those of `rows` that the next tree is grown on."""
        return self._rng.choice(rows, min(ROWS_A_TREE, (len(rows) + 1) // 2), replace=False)

    def grow(self, rows: Array, slopes: Floats, curvatures: Floats) -> Trees:
        """A tree that takes a Newton step, given each row's slope for each output."""
        # A column's chance of being offered grows with how often it is bought.
        priority = self._rng.exponential(size=len(self._usage)) / (np.sqrt(self._usage) + 1e-9)
        offered = priority.argsort()[
            : min(COLUMNS_A_TREE, -(-3 * np.count_nonzero(self._usage) // 4))
        ]
        bins = self._bins[rows][:, offered]
        slots = bins + (BINS + 1) * np.arange(len(offered))
        amounts = np.vstack([slopes.T, curvatures])
        spread = amounts.repeat(len(offered), axis=1)
        nodes, levels, size = np.zeros(len(rows), np.intp), [], len(offered) * (BINS + 1)
        for level in range(self._depth):
            places = (slots + size * nodes[:, None]).ravel()
            sums = np.array(
                [np.bincount(places, amount, size << level) for amount in spread], np.float32
            )
            right, column, cut = _best_splits(sums.reshape(len(sums), 1 << level, -1, BINS + 1))
            levels.append((offered[column], self._cuts[offered[column], cut], right))
            own = bins[np.arange(len(rows)), column[nodes]]
            nodes = 2 * nodes + np.where(own == BINS, right[nodes], own > cut[nodes])
        totals = np.array([np.bincount(nodes, amount, 1 << self._depth) for amount in amounts])
        leaves = -RATE * totals[:-1] / (totals[-1] + PENALTY)
        columns, cuts, unbought_right = (np.concatenate(part) for part in zip(*levels, strict=True))
        return Trees(columns[None], cuts[None], unbought_right[None], leaves.T[None])


def _cuts(values: Floats, weights: Floats) -> Floats:
    """Points halfway between neighbouring values, at up to `BINS` - 1 weighted quantiles."""
    distinct, places = np.unique(values, return_inverse=True)
    shares = np.bincount(places, weights).cumsum() / weights.sum()
    below = np.unique(shares.searchsorted(np.arange(1, BINS) / BINS))
    below = below[below < len(distinct) - 1]
    return np.asarray((distinct[below] + distinct[below + 1]) / 2)


def _best_splits(sums: Array) -> tuple[Array, Array, Array]:
    """For each node: whether the unbought go right, the column, and the last bin that goes left.

    `sums` is the slopes and then the curvature, by nodes by columns by bins.
    """
    up_to = sums[..., :BINS].cumsum(axis=-1)
    left = np.concatenate([up_to + sums[..., BINS:], up_to], axis=-1)  # The unbought go left first.
    gains: Array = np.zeros(left.shape[1:], np.float32)
    for side in (left, left[..., BINS - 1 : BINS] - left):
        gains += np.einsum("k...,k...->...", side[:-1], side[:-1]) / (side[-1] + PENALTY)
    best: Array = gains.reshape(len(gains), -1).argmax(axis=1)
    column, right, cut = np.unravel_index(best, (gains.shape[1], 2, BINS))
    return right.astype(bool), column, cut
