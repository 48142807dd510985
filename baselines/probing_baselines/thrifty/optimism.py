"""Which features deserve another look: those that pay at their upper confidence bound."""

import numpy as np

from probing_baselines.thrifty.appraisal import AppraisedSearch, flip_bills
from probing_gym.arrays import Floats, Mask
from probing_gym.game import ProbingGame

OPTIMISM = 2.0
"""A bound lies z standard errors up, with z² = OPTIMISM · log(rounds left / (PAYBACK · looks))."""
PAYBACK = 2.5
"""Optimism ends when the rounds left are this many times the looks so far: by the time that more
looks had changed the verdict, too few rounds would be left to repay them."""
SHORT_GAME = 6_000
"""In a game of T rounds, each feature starts as if SHORT_GAME / T looks had found it useless."""


def affordable(game: ProbingGame, given: Mask, stake: float) -> Mask:
    """The features that could repay their price at all, while errors cost about `stake`.

    A short game cannot repay long shots, so it starts as if some looks had found nothing: at most
    two for each other feature, since one of few features is likelier to matter than one of many.
    """
    looks = max(min(SHORT_GAME / game.horizon, 2 * (game.n_features - 1)), 1)
    hope = np.log(max(game.horizon / looks, 1)) / looks
    bills = flip_bills(game.features, given) - game.features.cost(given)
    worth: Mask = bills <= stake * -np.expm1(-hope)
    return worth & game.limits.addable(given)


def contenders(search: AppraisedSearch, best: Mask, left: float) -> Mask:
    """The features outside `best` that may yet prove worth buying, with `left` rounds to go."""
    appraisal, limits = search.appraisal, search.limits
    to_beat = appraisal.cost(best)
    stake = appraisal.risk(appraisal.information(search.given))
    possible = affordable(appraisal.model.game, search.given, stake)
    unjudged = possible & ~best
    found = np.zeros_like(best)
    # A feature that does not fit beside the best must win a place from one or all of them.
    for base in [best, *search.less_one(best), search.given]:
        if not (trying := unjudged & limits.addable(base)).any():
            continue
        unjudged &= ~trying
        looks = _looks(search, base)[:, None]
        risks = _hoped_risk(search, base, appraisal.flipped(base), looks, left)
        found |= trying & (flip_bills(search.features, base) + risks < to_beat)
    for bundle in search.bundles(best):
        if (new := bundle & ~best).any() and limits.fits(bundle):
            base = bundle & best
            looks = _looks(search, base)[new].min()
            risk = _hoped_risk(search, base, appraisal.information(bundle), looks, left)
            if search.features.cost(bundle) + risk < to_beat:
                found |= new
    return found & possible


def _looks(search: AppraisedSearch, base: Mask) -> Floats:
    """How often each feature was seen together with all of `base`."""
    masks = search.appraisal.model.cases.masks
    looks: Floats = masks[masks[:, base].all(axis=1)].sum(axis=0)
    return looks


def _hoped_risk(
    search: AppraisedSearch, base: Mask, larger: Floats, looks: Floats, left: float
) -> Floats:
    """A lower bound on the cost of errors, if the information of `base` grows to `larger`.

    The root of a gain in information has a standard error of about 1/√looks.
    """
    appraisal = search.appraisal
    before = appraisal.information(base)
    gain = np.maximum(larger - before, 0)
    looks = np.maximum(looks, 1e-3)
    repeats = max(len(appraisal.model.outputs) - 1, 1)  # Each further class is further evidence.
    error = np.sqrt(OPTIMISM * np.log(np.maximum(left / looks / PAYBACK, 1)) / (looks * repeats))
    further = (np.sqrt(gain) + error) ** 2 - gain
    # Hoped-for information cuts the risk as it would a squared error. By the classes' own curve,
    # a rare class makes the first bits seem worthless, though they add up.
    risk: Floats = appraisal.risk(before + gain) * np.exp(-further.mean(axis=-1))
    return risk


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
