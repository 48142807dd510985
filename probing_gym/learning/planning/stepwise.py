"""A policy that buys one feature at a time, and the paths that it takes through training rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.ensemble import Ensemble
from probing_gym.learning.networks.inputs import Inputs
from probing_gym.learning.networks.masks import NEVER
from probing_gym.learning.networks.perceptron import Perceptrons
from probing_gym.learning.networks.training_set import States, TrainingSet
from probing_gym.learning.planning.worth import with_forecast

LEAST_WORTH = 1e-3
"""Smaller estimates are noise. They count as this, so that the price decides among them."""
TINY = 1e-300
DEAREST = 1.5
"""No purchase can save more than the risk, so none is made that costs this many times as much."""


@dataclass(frozen=True)
class BuyingRule:
    """The few constants that turn the worth of purchases into choices."""

    opening: tuple[int, ...] = ()
    """Features that every case buys first, whatever they seem to be worth alone."""
    shunned: tuple[int, ...] = ()
    """Features that are never bought."""
    overhead: float = 0.0
    """Added to each price, in typical prices, when purchases are ranked. It favours strong ones."""
    fee_share: float = 1.0
    """The share of an unpaid fee that counts when purchases are ranked."""
    risk_weight: float = 0.5
    threshold: float = -np.inf
    """Buying goes on while the `urge` is above this."""

    def urge(self, log_risk: Array, log_return: Array) -> Array:
        """A weighted mean of the logs of the risk and of the best purchase's return."""
        return self.risk_weight * log_risk + (1 - self.risk_weight) * log_return


class Detour(NamedTuple):
    """How cases have left the beaten path, since a result was blank or could not be had."""

    paid: Mask
    """What counts in the bill, which may be more than what is seen."""
    barred: Mask
    doubtful: Mask
    """What is bought only if it alone is expected to save more than its price."""


class Choice(NamedTuple):
    """Each state's best purchase, and the signs of whether it should be made."""

    feature: Array
    price: Floats
    log_risk: Floats
    log_return: Floats
    """Infinite if the purchase must be made, and minus infinity if there is none to make."""

    def wanted(self, rule: BuyingRule, slack: float = 0.0) -> Mask:
        """Whether each purchase is made, if the threshold is lowered by `slack`."""
        return rule.urge(self.log_risk, self.log_return) > rule.threshold - slack


class Paths(NamedTuple):
    """What a policy did with each row. All but `bought_at` are purchases so far by rows."""

    bought_at: Array
    costs: Floats
    """The bill and the loss, had it stopped there."""
    log_risk: Floats
    log_return: Floats

    def stops(self, rule: BuyingRule) -> Array:
        """How many purchases each row makes under `rule`."""
        return np.asarray((rule.urge(self.log_risk, self.log_return) <= rule.threshold).argmax(0))

    def cost(self, rule: BuyingRule) -> Floats:
        """What each row costs under `rule`."""
        return self.costs[self.stops(rule), np.arange(self.costs.shape[1])]


@dataclass(frozen=True, eq=False)
class StepwisePolicy:
    """Buys the feature that is worth most for its price, until its rule says to stop."""

    game: ProbingGame
    inputs: Inputs
    ensemble: Ensemble
    worth: Perceptrons
    rule: BuyingRule = BuyingRule()

    def with_rule(self, rule: BuyingRule) -> "StepwisePolicy":
        return replace(self, rule=rule)

    def purchase(self, states: States, detour: Detour | None = None) -> Mask:
        """For each state, the one feature to buy next, or none."""
        choice = self.choose(states, self.ensemble.forecast(states), detour)
        chosen = choice.feature[:, None] == np.arange(self.game.n_features)
        return np.asarray(chosen & choice.wanted(self.rule)[:, None])

    def choose(self, states: States, forecast: Array, detour: Detour | None = None) -> Choice:
        """The best purchase in each state."""
        rule, outcome, each = self.rule, self.ensemble.outcome, np.arange(len(forecast))
        estimates = self.worth.outputs(with_forecast(outcome, states, forecast), states.folds)
        worth = np.maximum(estimates.sum(axis=0) / len(estimates), LEAST_WORTH)
        risk = self.game.error_cost * outcome.risk(forecast)
        paid = states.mask if detour is None else detour.paid
        fees = self.game.features.unpaid_fees(paid)
        prices = self.game.prices + fees
        addable = self.game.limits.addable(paid)
        if detour is not None:
            addable &= ~detour.barred & (~detour.doubtful | (risk[:, None] * worth > prices))
        sensible = addable & (prices < DEAREST * risk[:, None])
        sensible &= self.inputs.widths > 0
        sensible[:, list(rule.shunned)] = False
        # A trace of a price keeps a free feature's return finite.
        counted = self.game.prices + rule.fee_share * fees + 1e-6 * self._typical_price
        feature = np.where(
            sensible, worth / (counted + rule.overhead * self._typical_price), -1
        ).argmax(axis=1)
        gain = (
            self.game.error_cost * outcome.uncertainty(forecast) * (worth / counted)[each, feature]
        )
        log_return = np.where(sensible[each, feature], np.log(gain + TINY), -np.inf)
        for forced in reversed(rule.opening):
            feature[addable[:, forced]], log_return[addable[:, forced]] = forced, np.inf
        # Both signs are ratios of money, so a rule keeps its sense when all prices are scaled.
        log_risk = np.log(risk / self._typical_price + TINY)
        return Choice(feature, prices[each, feature], log_risk, log_return)

    def follow(self, cases: TrainingSet, rows: Array, slack: float, depth: int) -> Paths:
        """Play `rows` out of fold, until the urge is `slack` below the threshold."""
        bought_at = np.full((len(rows), self.game.n_features), NEVER, np.int16)
        bills, active, steps = np.zeros(len(rows)), np.arange(len(rows)), list[Floats]()
        while len(active):
            states = cases.states(rows[active], bought_at[active] < NEVER)
            forecast = self.ensemble.forecast(states)
            choice = self.choose(states, forecast)
            loss = cases.outcome.loss(forecast, cases.labels[rows[active]])
            going = choice.wanted(self.rule, slack) & (len(steps) < depth)
            step = np.zeros((3, len(rows)))
            step[2] = -np.inf
            step[0, active] = bills[active] + self.game.error_cost * loss
            step[1, active] = choice.log_risk
            active = active[going]
            step[2, active] = choice.log_return[going]
            bought_at[active, choice.feature[going]] = len(steps)
            bills[active] += choice.price[going]
            steps.append(step)
        return Paths(bought_at, *np.stack(steps, axis=1))

    @cached_property
    def _typical_price(self) -> float:
        return self.game.cost(range(self.game.n_features)) / self.game.n_features or 1.0
