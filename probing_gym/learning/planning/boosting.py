"""A second opinion from boosted trees, on rows as they stand when buying stops."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.outcomes import OutcomeModel
from probing_gym.learning.networks.training_set import FOLDS, TrainingSet
from probing_gym.learning.planning.trees import TreeGrower, Trees

MOST_TREES, TRIAL_TREES = 120, 40
"""For each fold. Trees that have not helped by the end of the trial are given up."""
BURST = 10
"""The trees are judged, out of fold, each time that this many have been added."""
SHARES = (0.2, 0.35, 0.5, 0.65, 0.85)
LEAST_GAIN = 0.002
MOST_CLASSES = 10
SHALLOW, DEEP, DEEP_ROWS = 3, 5, 500
"""Trees are deep only if this many rows lie outside the commonest class."""
FEWEST_ROWS = 20
"""With fewer such rows, nothing would show whether trees help."""


@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """The trees of all folds, whose forecast gets a `share` beside that of the networks."""

    trees: Trees
    start: Floats
    """The outputs before the first tree."""
    share: float

    def blend(
        self, game: ProbingGame, outcome: OutcomeModel, values: Array, mask: Mask, forecast: Array
    ) -> Array:
        """The networks' `forecast` for these rows, moved towards that of the trees."""
        outputs = self.start + self.trees.outputs(_as_seen(game, values, mask))
        return outcome.blend(forecast, outputs, self.share)


def second_opinion(
    cases: TrainingSet, bought: Mask, forecast: Array, rng: Generator
) -> tuple[SecondOpinion | None, Array]:
    """Trees for the first rows, of which a policy `bought` so much, or None if they do not help.

    `forecast` is what the networks make of those rows out of fold. It is returned too, as the trees
    amend it.
    """
    game, outcome, count = cases.game, cases.outcome, len(bought)
    if outcome.width > MOST_CLASSES or cases.unusual < FEWEST_ROWS:
        return None, forecast
    # Each row also appears with what another row bought, since a new row's path may differ.
    rows = np.concatenate([np.arange(count), np.resize(rng.permutation(len(cases)), 2 * count)])
    others = bought[rng.integers(count, size=2 * count)]
    others |= (rng.random((2 * count, 1)) < 0.5) & bought[rows[count:] % count]
    values = _as_seen(game, cases.values[rows], np.vstack([bought, others]))
    if np.isnan(values).all():
        return None, forecast
    labels, folds = cases.labels[rows], cases.folds[rows]
    depth = SHALLOW if cases.unusual < DEEP_ROWS else DEEP
    grower = TreeGrower(values, outcome.balance(labels) ** 0.5, depth, rng)
    start = outcome.start(labels)
    outputs = np.tile(start, (FOLDS, len(rows), 1))
    trees: list[Trees] = []
    without = outcome.score(forecast, labels[:count]).mean()
    best, amended, alone, failures = (without, 0, 0.0), forecast, np.inf, 0
    while len(trees) < MOST_TREES * FOLDS and failures < 2:
        for fold, own in enumerate(outputs):
            training = np.flatnonzero(folds != fold)
            for _ in range(BURST):
                sample = grower.sample(training)
                trees.append(grower.grow(sample, *outcome.newton(own[sample], labels[sample])))
                own += trees[-1].outputs(values)
        held_out = outputs[folds[:count], np.arange(count)]
        for share in SHARES:
            blended = outcome.blend(forecast, held_out, share)
            if (score := outcome.score(blended, labels[:count]).mean()) < best[0]:
                best, amended = (score, len(trees), share), blended
        score = outcome.score(outcome.blend(forecast, held_out, 1.0), labels[:count]).mean()
        alone, failures = min(alone, score), 0 if score < alone else failures + 1
        if len(trees) >= TRIAL_TREES * FOLDS and best[0] > (1 - LEAST_GAIN) * without:
            break
    _, kept, share = best
    if not share:
        return None, forecast
    joined = Trees.joined(trees[:kept])
    return SecondOpinion(replace(joined, leaves=joined.leaves / FOLDS), start, share), amended


def _as_seen(game: ProbingGame, values: Array, mask: Mask) -> Array:
    shown = game.features.columns(mask) & ~game.features.constant
    return np.where(shown, values, np.nan).astype(np.float32)
