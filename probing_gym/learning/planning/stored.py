"""A plan as JSON data. Damaged data raises a `KeyError`, a `TypeError` or a `ValueError`."""

import math

import numpy as np

from probing_gym.arrays import Mask
from probing_gym.errors import amount, one_of
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.ensemble import NetworkEnsemble
from probing_gym.learning.networks.inputs import Inputs
from probing_gym.learning.networks.stored import (
    Data,
    networks_from_data,
    networks_to_data,
    pack,
    perceptrons_from_data,
    perceptrons_to_data,
    unpack,
    unpack_indices,
)
from probing_gym.learning.planning.boosting import SecondOpinion
from probing_gym.learning.planning.panels import PanelPolicy
from probing_gym.learning.planning.plans import EnsemblePlan, LinearPlan, PurchasePlan
from probing_gym.learning.planning.stepwise import BuyingRule, StepwisePolicy
from probing_gym.learning.planning.trees import Trees

MOST_OUTPUTS = 20_000
"""Of all trees together. A stored plan with more would eat memory in play."""


def plan_to_data(plan: PurchasePlan) -> Data:
    """A plan that predicts with our own models, and not with a user's."""
    if isinstance(plan, LinearPlan):
        return {
            "kind": "linear",
            "panel": _indices(plan.panel),
            "weights": pack(plan.weights),
            "intercept": pack(plan.intercept),
        }
    assert isinstance(plan, EnsemblePlan)
    assert isinstance(plan.ensemble, NetworkEnsemble)
    return {
        **_policy_to_data(plan.policy),
        "ensemble": networks_to_data(plan.inputs, plan.ensemble),
        "trees": plan.opinion and _opinion_to_data(plan.opinion),
    }


def plan_from_data(game: ProbingGame, data: Data) -> PurchasePlan:
    """What `plan_to_data` stored, if it has the shape of `game`."""
    outputs = len(game.classes) or 1
    if one_of("kind of plan", data["kind"], ["linear", "stepwise", "panels"]) == "linear":
        weights = unpack(data["weights"], np.float64, game.n_columns, outputs)
        intercept = unpack(data["intercept"], np.float64, outputs)
        return LinearPlan(game, game.features.mask(data["panel"]), weights, intercept)
    inputs, ensemble = networks_from_data(game, data["ensemble"])
    opinion = None if data["trees"] is None else _opinion_from_data(game, data["trees"], outputs)
    policy = _policy_from_data(game, data, inputs, ensemble)
    return EnsemblePlan(game, inputs, ensemble, policy, opinion)


def _policy_to_data(policy: StepwisePolicy | PanelPolicy) -> Data:
    if isinstance(policy, PanelPolicy):
        return {
            "kind": "panels",
            "panels": [_indices(panel) for panel in policy.panels],
            "chooser": policy.chooser and perceptrons_to_data(policy.chooser),
        }
    rule = policy.rule
    return {
        "kind": "stepwise",
        "worth": perceptrons_to_data(policy.worth),
        "opening": rule.opening,
        "shunned": rule.shunned,
        "overhead": rule.overhead,
        "fee_share": rule.fee_share,
        "risk_weight": rule.risk_weight,
        "threshold": rule.threshold if math.isfinite(rule.threshold) else None,
    }


def _policy_from_data(
    game: ProbingGame, data: Data, inputs: Inputs, ensemble: NetworkEnsemble
) -> StepwisePolicy | PanelPolicy:
    n_inputs = len(inputs) + ensemble.outcome.width + 1
    if data["kind"] == "panels":
        panels = np.stack([game.features.mask(panel) for panel in data["panels"]])
        if data["chooser"] is None:
            return PanelPolicy(panels)
        return PanelPolicy(panels, perceptrons_from_data(data["chooser"], n_inputs, len(panels)))
    rule = BuyingRule(
        opening=tuple(map(game.features.index, data["opening"])),
        shunned=tuple(map(game.features.index, data["shunned"])),
        overhead=amount("overhead", data["overhead"]),
        fee_share=amount("fee_share", data["fee_share"], high=1),
        risk_weight=amount("risk_weight", data["risk_weight"], high=1),
        threshold=-math.inf if data["threshold"] is None else float(data["threshold"]),
    )
    worth = perceptrons_from_data(data["worth"], n_inputs, game.n_features)
    return StepwisePolicy(game, inputs, ensemble, worth, rule)


def _opinion_to_data(opinion: SecondOpinion) -> Data:
    trees = opinion.trees
    return {
        "count": len(trees.columns),
        "columns": pack(trees.columns.astype(np.int64)),
        "cuts": pack(trees.cuts),
        "unbought_right": pack(trees.unbought_right),
        "leaves": pack(trees.leaves),
        "start": pack(opinion.start),
        "share": opinion.share,
    }


def _opinion_from_data(game: ProbingGame, data: Data, outputs: int) -> SecondOpinion:
    columns = unpack_indices(data["columns"], game.n_columns, data["count"], -1)
    count, inner = columns.shape
    if (inner + 1).bit_count() != 1:
        raise ValueError("the trees are not complete")
    if count * outputs > MOST_OUTPUTS:
        raise ValueError("there are too many trees")
    trees = Trees(
        columns,
        unpack(data["cuts"], np.float64, count, inner),
        unpack(data["unbought_right"], np.bool_, count, inner),
        unpack(data["leaves"], np.float64, count, inner + 1, outputs),
    )
    start = unpack(data["start"], np.float64, outputs)
    return SecondOpinion(trees, start, amount("share", data["share"], high=1))


def _indices(mask: Mask) -> list[int]:
    indices: list[int] = np.flatnonzero(mask).tolist()
    return indices
