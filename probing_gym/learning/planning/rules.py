"""Choosing a policy's rule by what it costs out of fold: when to stop, and where greed fails."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from probing_gym.arrays import Array, Floats
from probing_gym.learning.networks.training_set import TrainingSet
from probing_gym.learning.planning.stepwise import BuyingRule, Paths, StepwisePolicy

RISK_WEIGHTS = (0.0, 0.3, 0.6, 0.9)
THRESHOLDS = 60
BLUR = 0.2
"""A threshold is judged as if it were off by about this much, as it will be on new rows. That keeps
it clear of the edge past which every case stops at once."""
MOST_ROWS, MOST_PURCHASES = 6_000, 80_000
"""A rule is tried on as many rows as stay within both of these."""
SCREEN_ROWS, FINALISTS = 200, 3
MOST_CANDIDATES = 300
"""Among more features, the next opening is looked for only once most have been dropped."""
MARGIN = 2.0
"""A change to a rule must save this many standard errors."""


class Effort(NamedTuple):
    """On how many rows a rule is tried, and for how many purchases at most."""

    rows: int = 1_500
    depth: int = 32
    slack: float = 1.0
    """How far past its threshold a path is followed, so that a lower one can be judged."""

    @classmethod
    def after(cls, stops: Array) -> "Effort":
        """The effort that suits a policy which made these numbers of purchases."""
        rows = min(MOST_ROWS, int(MOST_PURCHASES / (stops.mean() + 1)))
        return cls(max(rows, cls().rows), max(cls().depth, 3 * int(np.quantile(stops, 0.98))))


class RuleTrial(NamedTuple):
    """A rule, the paths that it took through the first rows, and what each row cost."""

    rule: BuyingRule
    paths: Paths
    costs: Floats


def choose_rule(
    policy: StepwisePolicy, cases: TrainingSet, effort: Effort, look_ahead: bool
) -> RuleTrial:
    """The policy's rule with new stopping constants, and with a change if one clearly saves.

    It tries a shorter opening, and a longer one if `look_ahead`, or else the `variations`.
    """
    trial = try_rule(policy, cases, policy.rule, effort)
    policy = policy.with_rule(trial.rule)
    others = openings(policy, cases) if look_ahead else variations(policy, trial.paths)
    if policy.rule.opening:
        others.append(replace(policy.rule, opening=policy.rule.opening[:-1]))
    brief = effort._replace(rows=min(effort.rows, 1_500), slack=0.3)
    best = own = try_rule(policy, cases, policy.rule, brief)
    for rule in others:
        other = try_rule(policy, cases, rule, brief)
        if clearly_less(other.costs, own.costs, MARGIN) and other.costs.mean() < best.costs.mean():
            best = other
    return trial if best is own else try_rule(policy, cases, best.rule, effort)


def try_rule(
    policy: StepwisePolicy, cases: TrainingSet, rule: BuyingRule, effort: Effort
) -> RuleTrial:
    """`rule`, with the stopping constants that cost least on the first rows."""
    first = np.arange(min(effort.rows, len(cases)))
    paths = policy.with_rule(rule).follow(cases, first, effort.slack, effort.depth)
    fitted = [_best_threshold(paths, replace(rule, risk_weight=w)) for w in RISK_WEIGHTS]
    rule = min(fitted, key=lambda pair: pair[0])[1]
    return RuleTrial(rule, paths, paths.cost(rule))


def _best_threshold(paths: Paths, rule: BuyingRule) -> tuple[float, BuyingRule]:
    # A row stops where its urge first falls to the threshold, so only its lowest so far matters.
    lowest = np.minimum.accumulate(rule.urge(paths.log_risk, paths.log_return))[:-1]
    finite = lowest[np.isfinite(lowest)]
    if not len(finite):
        return float(paths.cost(rule).mean()), rule
    thresholds = np.linspace(np.quantile(finite, 0.02) - 0.3, finite.max() + 0.3, THRESHOLDS)
    passed = thresholds.searchsorted(lowest.ravel())
    changes = np.bincount(passed, np.diff(paths.costs, axis=0).ravel(), THRESHOLDS + 1)
    costs = paths.costs[0].mean() + changes[::-1].cumsum()[::-1][1:] / paths.costs.shape[1]
    smooth = gaussian_filter1d(costs, BLUR / (thresholds[1] - thresholds[0]), mode="nearest")
    return float(smooth.min()), replace(rule, threshold=float(thresholds[smooth.argmin()]))


def clearly_less(costs: Floats, others: Floats, margin: float) -> bool:
    """Whether the same rows cost less than `others`, by `margin` standard errors."""
    savings = others - costs
    return bool(savings.mean() > margin * savings.std() / np.sqrt(len(savings)))


def openings(policy: StepwisePolicy, cases: TrainingSet) -> list[BuyingRule]:
    """The policy's rule with one more feature in its opening, for the most promising features.

    A feature's promise is what it and the best purchase after it gain together, for their price.
    """
    rule, game, outcome = policy.rule, policy.game, cases.outcome
    rows, held = np.arange(min(len(cases), SCREEN_ROWS)), game.features.mask(rule.opening)
    start = cases.states(rows, np.tile(held, (len(rows), 1)))
    before = policy.ensemble.forecast(start)
    greedy = policy.choose(start, before)
    promise, candidates = {}, np.flatnonzero(game.limits.addable(held) & (cases.inputs.widths > 0))
    for feature in candidates.tolist() if len(candidates) <= MOST_CANDIDATES else ():
        states = cases.states(rows, start.mask | game.features.mask([feature]))
        following = policy.choose(states, policy.ensemble.forecast(states))
        states.mask[rows, following.feature] |= following.log_return > -np.inf
        after = policy.ensemble.forecast(cases.states(rows, states.mask))
        extra = game.features.cost(states.mask).mean() - game.cost(held)
        promise[feature] = outcome.shift(before, after).mean() / (extra + 1e-9)
    if greedy.wanted(rule).all() and not np.ptp(greedy.feature):
        promise.pop(int(greedy.feature[0]), None)  # Every case buys it next in any event.
    best = sorted(promise, key=promise.__getitem__, reverse=True)[:FINALISTS]
    return [replace(rule, opening=(*rule.opening, feature)) for feature in best]


def variations(policy: StepwisePolicy, paths: Paths) -> list[BuyingRule]:
    """Small changes to the policy's rule, which took these `paths`."""
    rule, game = policy.rule, policy.game
    rules = [replace(rule, overhead=overhead) for overhead in (0.0, 1.0, 20.0)]
    if game.features.groups:
        rules += [replace(rule, fee_share=share) for share in (1.0, 0.4)]
    usage = (paths.bought_at < paths.stops(rule)[:, None]).mean(axis=0)
    for feature in np.argsort(-usage * game.prices)[:3].tolist():
        if usage[feature] > 0.1 and feature not in rule.opening:
            rules.append(replace(rule, shunned=(*rule.shunned, feature)))
    return [other for other in dict.fromkeys(rules) if other != rule]
