"""How sure an average over held-out rows is. The rows of one case count as one observation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from probing_gym.arrays import Array, Floats, Mask

TAIL = 0.025
"""The chance that the truth lies beyond one end of an interval."""
SETTLED = 75
"""With this many cases, a policy varies about its stand-ins as much as their mean cost does."""
HEAVIEST = 0.8
"""The largest tail index that is believed. At 1, the mean would be infinite."""


@dataclass(frozen=True)
class ConfidenceInterval:
    """A mean, and its 95% confidence interval."""

    mean: float
    low: float
    high: float


def interval(
    values: Floats, cases: Array, least: float, most: float, by_stand_ins: bool = False
) -> ConfidenceInterval:
    """Gaffke's interval for the mean of `values`, which could have been from `least` to `most`.

    Rows that show too few dear mistakes by luck also show too little spread, which fools
    Student's interval. So each end allows for one more case, at that end's extreme.

    A policy differs from the stand-ins that are scored in its place. That adds a variance which
    falls with the square of the number of cases, and so matters only in small tables.
    """
    groups, mean = np.unique(cases, return_inverse=True)[1], float(values.mean())
    gaps = np.bincount(groups, values - mean) * (groups.max() + 1) / len(values)
    gaps *= math.sqrt(1 + by_stand_ins * min(SETTLED / len(gaps), 1))
    below = _upper_end(np.append(-gaps, mean - least))
    above = _upper_end(np.append(gaps, most - mean))
    return ConfidenceInterval(
        mean, min(max(mean - below, least), mean), max(min(mean + above, most), mean)
    )


def _upper_end(values: Floats) -> float:
    """Of their mean under uniformly random weights, by the gamma with its first three moments."""
    count, centred = len(values), values - values.mean()
    spread = float(centred.std())
    if spread == 0:
        return max(float(values.mean()), 0.0)
    skew = 2 * float(((centred / spread) ** 3).mean()) * math.sqrt(count + 1) / (count + 2)
    shape = 4 / max(skew**2, 1e-8)
    gamma = special.gammaincinv(shape, 1 - TAIL if skew > 0 else TAIL)
    reach = abs(gamma - shape) / math.sqrt(shape) * spread / math.sqrt(count + 1)
    return float(np.clip(values.mean() + reach, 0, max(values.max(), 0)))


def share_interval(hits: Mask, cases: Array) -> ConfidenceInterval:
    """Clopper and Pearson's interval for the share of rows that are `hits`."""
    sizes, share = np.unique(cases, return_counts=True)[1], float(hits.mean())
    count = len(hits) ** 2 / float(sizes @ sizes)  # Cases of unequal sizes are worth fewer.
    found, missed = count * share, count * (1 - share)
    low = special.betaincinv(found, missed + 1, TAIL) if found else 0.0
    high = special.betaincinv(found + 1, missed, 1 - TAIL) if missed else 1.0
    return ConfidenceInterval(share, float(low), float(high))


def beyond(values: Floats) -> float:
    """What to expect of a value above all of these, by Hill's estimate of the tail's index."""
    top = np.sort(values[values > 0])[-max(5, math.isqrt(len(values))) :]
    if len(top) < 2:
        return float(top.sum())
    index = float(np.log(top[1:] / top[0]).mean())
    return float(top[-1]) / (1 - min(index, HEAVIEST))
