"""Which features deserve another look: those that pay at their upper confidence bound."""

import numpy as np

from probing_baselines.thrifty import appraisal as ap
from probing_baselines.thrifty.search import Search
from probing_gym.game import ProbingGame
from probing_gym.tasks.arrays import Floats, Mask

OPTIMISM = 1.0
"""A bound lies z standard errors up, with z² = OPTIMISM · log(rounds left / looks so far)."""
FIRST_LOOKS = 1.0
"""No feature is judged on fewer than FIRST_LOOKS · log(rounds left) looks."""


def contenders(search: Search, best: Mask, left: float) -> Mask:
    """The features outside `best` that may yet prove worth buying, with `left` rounds to go."""
    appraisal, limits = search.appraisal, search.limits
    to_beat = appraisal.cost(best)
    unjudged = limits.addable(search.given) & ~best
    found = unjudged & (_looks(search, search.given) < FIRST_LOOKS * np.log(max(left, 1)))
    # A feature that does not fit beside the best must win a place from one or all of them.
    for base in [best, *search.less_one(best), search.given]:
        if not (trying := unjudged & limits.addable(base)).any():
            continue
        unjudged &= ~trying
        looks = _looks(search, base)[:, None]
        hoped = _hope(
            search, base, appraisal.flipped(base), appraisal.chance_gain[:, None], looks, left
        )
        found |= trying & (search.flip_bills(base) + appraisal.risk(hoped) < to_beat)
    for bundle in search.bundles(best):
        if (new := bundle & ~best).any() and limits.fits(bundle):
            base, chance = bundle & best, appraisal.chance_gain[new].sum()
            looks = _looks(search, base)[new].min()
            hoped = _hope(search, base, appraisal.information(bundle), chance, looks, left)
            if search.features.cost(bundle) + appraisal.risk(hoped) < to_beat:
                found |= new
    return found


def _looks(search: Search, base: Mask) -> Floats:
    """How often each feature was seen together with all of `base`."""
    masks = search.appraisal.model.cases.masks
    looks: Floats = masks[masks[:, base].all(axis=1)].sum(axis=0)
    return looks


def _hope(
    search: Search, base: Mask, larger: Floats, chance: Floats, looks: Floats, left: float
) -> Floats:
    """An upper bound on the information of a `larger` subset than `base`.

    The root of a gain in information has a standard error of about 1/√looks.
    """
    appraisal = search.appraisal
    before, looks = appraisal.information(base), np.maximum(looks, 1)
    gain = np.maximum(larger - before + (ap.DOUBT - UNB) * chance, 0)
    repeats = max(len(appraisal.model.outputs) - 1, 1)  # Each further class is further evidence.
    error = np.sqrt(OPTIMISM * np.log(np.maximum(left / looks, 1)) / (looks * repeats))
    hoped: Floats = before + (np.sqrt(gain) + error) ** 2 - PEN * chance
    return hoped


UNB = 1.0
PEN = 0.0


def baskets(game: ProbingGame, given: Mask, best: list[int], wanted: list[int]) -> list[Mask]:
    """Purchases that fit the limits, and between them show every `wanted` feature.

    Each takes one that is not shown yet, then what fits of `best`, then of the other wanted.
    """
    whole = given | game.features.mask(best + wanted)
    if game.limits.fits(whole):
        return [whole]
    made = []
    while wanted:
        basket = given.copy()
        addable = game.limits.addable(basket)
        for feature in [wanted[0], *best, *wanted[1:]]:
            if addable[feature]:
                basket[feature] = True
                addable = game.limits.addable(basket)
        wanted = [feature for feature in wanted[1:] if not basket[feature]]
        made.append(basket)
    return made
