"""More training for a plan that predicts a number, on nearly all of its rows.

Each network has left out a quarter of the rows, on which the plan's constants were chosen. That
done, it can learn from most of them too. Classes gain nothing by it, since they overfit sooner.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array
from probing_gym.learning.networks.ensemble import (
    BLOCK,
    CHECK_STATES,
    NetworkEnsemble,
    NetworkLearner,
)
from probing_gym.learning.networks.masks import MasksMet, MaskSource
from probing_gym.learning.networks.perceptron import Perceptrons
from probing_gym.learning.networks.training_set import TrainingSet
from probing_gym.learning.planning import planner, rules
from probing_gym.learning.planning.plans import EnsemblePlan
from probing_gym.learning.planning.stepwise import StepwisePolicy
from probing_gym.tasks import splits

RATE = 3e-3
SPELL = 0.75
"""A spell has this share of the steps of the plan's last pass."""
BLOCKS_A_CHECK = 4
WATCHED = 4
"""One case in this many stays out of its fold's network, to show when to stop."""
OVERFITTED = 1.15
"""Training ends once the watched rows score this many times worse than at their best."""


def finish(
    plan: EnsemblePlan,
    cases: TrainingSet,
    groups: Array,
    spells: int,
    progress: planner.Progress,
    rng: Generator,
) -> EnsemblePlan:
    """`plan` with networks that are better on new rows, and no longer out of fold on its own.

    `cases` must have the folds on which it was trained.
    """
    policy, ensemble, inputs = plan.policy, plan.ensemble, plan.inputs
    assert isinstance(policy, StepwisePolicy)
    assert isinstance(ensemble, NetworkEnsemble)
    cases = cases.keeping(inputs.widths > 0)
    effort = rules.Effort(rules.MOST_ROWS)
    paths = policy.follow(cases, np.arange(len(cases))[: effort.rows], effort.slack, effort.depth)
    met = MasksMet(paths.bought_at, paths.stops(policy.rule), np.flatnonzero(inputs.widths), 0.6)
    watched = splits.folds(splits.case_ranks(groups, rng), WATCHED) == 0
    cases = replace(cases, folds=np.where(watched, cases.folds, -1))
    start = Perceptrons(ensemble.networks.sizes, ensemble.networks.weights.copy())
    learner = _Finisher(cases, rng, start)
    learner.finish(met, spells * SPELL * planner.stretched(planner.STEPS[-1], cases), progress)
    ensemble = learner.ensemble
    return replace(plan, ensemble=ensemble, policy=replace(policy, ensemble=ensemble))


class _Finisher(NetworkLearner):
    """Every network learns from the rows of fold -1."""

    def finish(self, masks: MaskSource, steps: float, progress: planner.Progress) -> None:
        cases, weights = self._cases, self.ensemble.networks.weights
        rows = np.resize(np.flatnonzero(cases.folds >= 0), CHECK_STATES)
        states = cases.states(rows, masks(rows, self._rng))

        def check() -> float:
            forecast = self.ensemble.forecast(states)
            return float(cases.outcome.score(forecast, cases.labels[rows]).mean())

        best, kept = check(), weights.copy()
        for done in range(0, math.ceil(steps), BLOCKS_A_CHECK * BLOCK):
            progress(done / steps)
            for _ in range(BLOCKS_A_CHECK):
                self._train_block(masks, RATE * min(1, 2 * (1 - done / steps)))
            if (latest := check()) < best:
                best, kept = latest, weights.copy()
            elif latest > OVERFITTED * best:
                break
        weights[:] = kept
