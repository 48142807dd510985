"""The surcharge on missing one class, at which its past cases vouch for a floor on its recall.

It is an order statistic, as in Neyman-Pearson classification (Tong, Feng and Li, 2018).
"""

import math
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from probing_gym.arrays import Floats

DOUBT = 0.05
"""The chance that a threshold, set on a sample of a class, falls short on the whole class."""


class Sample(NamedTuple):
    """The chances that a policy gave the rows of one class."""

    truth: int
    chances: Floats
    cases: int
    """The number of cases for which the margin is set."""
    floor: float
    fitted_rules: int

    def need(self, costs: Floats, slack: float) -> float:
        """The surcharge above which enough of the rows are found. Below 0, none is needed."""
        expected = self.chances @ costs
        gaps = expected[:, self.truth] - np.delete(expected, self.truth, axis=1).min(axis=1)
        needs = np.sort(gaps / np.maximum(self.chances[:, self.truth], 1e-30))[::-1]
        spare = spare_misses(self.cases, self.floor)
        rank = max(spare - self.fitted_rules, 0) + 1
        share = rank / (self.cases + 1) + slack  # What it would miss of fresh cases.
        missed = max(round(share * (len(needs) + 1)) - 1, 0)
        if missed >= len(needs):
            return -math.inf
        if spare >= 0 or slack:
            return float(needs[missed])
        # Too few cases: go on past the hardest one, as far as an exponential tail would.
        stake = costs[self.truth].max() + 1e-9
        hardest = np.log(np.maximum(stake + needs[:6], 1e-9 * stake))
        scale = (hardest[:-1] - hardest[-1]).sum() / max(len(hardest) - 1, 1)
        beyond = (1 - DOUBT ** (1 / self.cases)) * (1 + self.fitted_rules)
        reach = max(beyond / max(1 - self.floor, 0.001), 1)
        return float(max(np.exp(min(hardest[0] + scale * np.log(reach), 70)) - stake, needs[0]))


@lru_cache(maxsize=1_000)
def spare_misses(cases: int, floor: float) -> int:
    """How many of `cases` may be missed while they still vouch for `floor`. -1: they cannot."""
    return bisect_left(range(cases), True, key=lambda k: bdtr(k, cases, 1 - floor) > DOUBT) - 1
