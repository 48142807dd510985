"""Which features deserve another look: those that pay at their upper confidence bound."""

import numpy as np

from probing_baselines.thrifty import appraisal as ap
from probing_baselines.thrifty.search import Search
from probing_gym.game import ProbingGame
from probing_gym.tasks.arrays import Floats, Mask

SLACK = 2.5
OPTIMISM = 2.0
"""A bound lies z standard errors up, with z² = OPTIMISM · log(rounds left / looks so far)."""
FIRST_LOOKS = 1.0
"""No feature is judged on fewer than FIRST_LOOKS · log(rounds left) looks."""


SHORT = 6000
UNB = 2.0
PEN = 0.0
PRIOR = 2.0


def prior_looks(game: ProbingGame, left: float) -> float:
    """In a short game long shots cannot repay, so each feature starts as if seen to be useless."""
    return max(min(PRIOR * (game.n_features - 1), SHORT / max(left, 1)), 1)


def first_contenders(game: ProbingGame, given: Mask, stake: float, left: float) -> Mask:
    """The features worth a look while the labels say nothing, and errors cost about `stake`."""
    looks = prior_looks(game, left)
    hope = np.log(max(left / looks, 1)) / looks
    bills = game.features.cost(given | np.eye(len(given), dtype=bool)) - game.features.cost(given)
    return game.limits.addable(given) & (bills <= stake * -np.expm1(-hope))


def contenders(search: Search, best: Mask, left: float) -> Mask:
    """The features outside `best` that may yet prove worth buying, with `left` rounds to go."""
    appraisal, limits = search.appraisal, search.limits
    to_beat = appraisal.cost(best)
    stake = appraisal.risk(appraisal.information(search.given))
    stake *= appraisal.model.count / (appraisal.model.count + 3)
    affordable = first_contenders(appraisal.model.game, search.given, stake, left)
    unjudged = affordable & ~best
    found = np.zeros_like(best)
    # A feature that does not fit beside the best must win a place from one or all of them.
    for base in [best, *search.less_one(best), search.given]:
        if not (trying := unjudged & limits.addable(base)).any():
            continue
        unjudged &= ~trying
        looks = _looks(search, base)[:, None]
        risks = _hoped_risk(
            search, base, appraisal.flipped(base), appraisal.chance_gain[:, None], looks, left
        )
        found |= trying & (search.flip_bills(base) + risks < to_beat)
    for bundle in search.bundles(best):
        if (new := bundle & ~best).any() and limits.fits(bundle):
            base, chance = bundle & best, appraisal.chance_gain[new].sum()
            looks = _looks(search, base)[new].min()
            risk = _hoped_risk(search, base, appraisal.information(bundle), chance, looks, left)
            if search.features.cost(bundle) + risk < to_beat:
                found |= new
    return found & affordable


def _looks(search: Search, base: Mask) -> Floats:
    """How often each feature was seen together with all of `base`."""
    masks = search.appraisal.model.cases.masks
    looks: Floats = masks[masks[:, base].all(axis=1)].sum(axis=0)
    return looks


def _hoped_risk(
    search: Search, base: Mask, larger: Floats, chance: Floats, looks: Floats, left: float
) -> Floats:
    """A lower bound on the cost of errors, if the information of `base` grows to `larger`.

    The root of a gain in information has a standard error of about 1/√looks.
    """
    appraisal = search.appraisal
    before = appraisal.information(base)
    weight = np.maximum(looks, 1e-3)
    gain = np.maximum(larger - before + (ap.DOUBT - UNB) * chance, 0) * (looks / weight) ** SH
    repeats = max(len(appraisal.model.outputs) - 1, 1)  # Each further class is further evidence.
    error = np.sqrt(OPTIMISM * np.log(np.maximum(left / weight / SLACK, 1)) / (weight * repeats))
    hoped = np.maximum((np.sqrt(gain) + error) ** 2 - PEN / (weight * repeats), gain)
    # A rare class makes the first bits of information seem worthless, though they add up.
    steady = appraisal.risk(before + gain) * np.exp(-GAM * (hoped - gain).mean(axis=-1))
    risk: Floats = np.minimum(appraisal.risk(before + hoped), steady)
    if ONLY:
        return steady
    return risk


SH = 0
GAM = 1
ONLY = 1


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
