"""The planner's plan as a candidate: it reads raw results, and gets round missing ones."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probing_gym.advice.candidates import Findings, Order
from probing_gym.arrays import Floats, Mask
from probing_gym.game.limits import Limits
from probing_gym.game.observations import Layout
from probing_gym.game.probing import SequentialGame
from probing_gym.learning.planning.plans import EnsemblePlan
from probing_gym.learning.planning.stepwise import Detour, StepwisePolicy
from probing_gym.tasks.features import Feature, Features, Subset, subset_of
from probing_gym.tasks.losses import Loss

FARTHEST = 1e6
"""An encoded number is kept within this many times the past results' reach."""


@dataclass(frozen=True, eq=False)
class PlannedOrder:
    """Orders the required tests, and then one test at a time as the `plan` says.

    The plan's own game takes the required tests for context. Past a blank, a test that is no
    companion of the blank one must be worth its price. Past an unavailable test it is a
    substitute, and is bought only on request.
    """

    plan: EnsemblePlan
    first_tests: Subset
    tests_in_use: Subset
    companions: Mask
    """Features by features: whether past cases that had the first often bought the second."""
    typical: Floats
    """Each column's mean, which stands for context that has no result."""

    @cached_property
    def spare_tests(self) -> Subset:
        policy, game = self.plan.policy, self.plan.game
        assert isinstance(policy, StepwisePolicy)
        for_sale = game.limits.addable(game.features.context) & (self.plan.inputs.widths > 0)
        return subset_of(for_sale) - set(policy.rule.shunned)

    @property
    def features_read(self) -> Subset:
        return subset_of(self.plan.inputs.widths > 0)

    def order(self, findings: Findings) -> Order:
        features, (values, seen) = self.plan.game.features, self._shown(findings)
        blank, passed = (
            part & ~features.context for part in (findings.told & ~seen, findings.passed)
        )
        unusual = self._strangers(passed)
        substitutes = unusual & findings.substitute
        barred = findings.asked | ((unusual | ~self._in_use) & ~substitutes)
        detour = Detour(findings.told, barred, doubtful=self._strangers(blank) | unusual)
        tests = self._exact.purchase(values, seen, detour)
        first = features.mask(self.first_tests) & ~findings.asked
        begun = ~first.any(axis=1, keepdims=True)
        return Order(np.where(begun, tests, first), begun & tests & substitutes)

    def estimate(self, findings: Findings) -> Floats:
        return self._exact.predict(*self._shown(findings))

    @cached_property
    def _in_use(self) -> Mask:
        return self.plan.game.features.mask(self.tests_in_use)

    @cached_property
    def _exact(self) -> EnsemblePlan:
        """In single precision, a case's answer would depend on how many are played with it."""
        return replace(self.plan, precision=np.float64)

    def _strangers(self, missed: Mask) -> Mask:
        """For each case that `missed` some tests, what is a companion of none of them."""
        return np.asarray(missed.any(axis=1, keepdims=True) & ~(missed @ self.companions))

    def _shown(self, findings: Findings) -> tuple[Floats, Mask]:
        """The cases' columns, and which features have a result."""
        features = self.plan.game.features
        blanks_count = np.array([feature.blank is not None for feature in features])
        seen = findings.usable & (blanks_count | ~np.isnan(findings.results))
        values = encode_results(features, findings.results)
        return np.where(seen[:, features.owner] | features.constant, values, self.typical), seen


def encode_results(features: Features, results: Floats) -> Floats:
    """Raw results, rows by features, as the columns of `features`. It undoes `decode`.

    A blank becomes NaN, unless it counts as a result.
    """
    values = np.ones((len(results), len(features.owner)))
    for feature, own in zip(features, results.T, strict=True):
        values[:, feature.columns] = _columns(feature, own[:, None])
    return values


def _columns(feature: Feature, results: Floats) -> Floats:
    if feature.blank is not None:
        results = np.where(np.isnan(results), feature.blank, results)
    if len(feature.columns) > 1:
        return np.where(np.isnan(results), np.nan, results == np.arange(len(feature.columns)))
    if feature.categories:
        return 2 * results - 1
    reach = FARTHEST * feature.scale
    return np.asarray((results - feature.centre).clip(-reach, reach) / feature.scale)


def plan_game(
    encoded: Iterable[Feature],
    prices: Features,
    required: Subset,
    budget_left: float | None,
    loss: Loss,
    error_cost: float,
) -> SequentialGame:
    """The game that is left once the `required` tests are paid for."""
    items = [
        replace(feature, price=priced.price, context=priced.context or index in required)
        for index, (feature, priced) in enumerate(zip(encoded, prices, strict=True))
    ]
    groups = [group for group in prices.groups if required.isdisjoint(group.features)]
    width = sum(len(item.columns) for item in items) + 1
    features = Features(items, -np.ones(width), np.ones(width), groups)
    return SequentialGame(
        horizon=1,
        delay=0,
        action_format="native",
        features=features,
        limits=Limits(features, budget=budget_left),
        loss=loss,
        error_cost=error_cost,
        labels_cost=False,
        label_price=0.0,
        predictors=None,
        layout=Layout(features, loss),
        target="",
    )
