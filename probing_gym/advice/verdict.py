"""Which kind of policy is saved: the simplest, unless another clearly costs less."""

from collections.abc import Mapping

import numpy as np
from scipy.special import stdtrit

from probing_gym.advice.floors import Floors
from probing_gym.advice.outcome import Outcome
from probing_gym.errors import InputError

KINDS = ("panel", "tree", "planner")
"""From the easiest to read to the hardest."""
CONFIDENCE, SMALL_CONFIDENCE, SMALL = 0.95, 0.99, 1_000
"""On a small table, the luck of training adds much to that of the rows, and the test misses it."""
WORTH_READING = 0.02
"""A rule that can be read is kept unless the planner saves this share of its cost."""


def verdict(outcomes: Mapping[str, Outcome], floors: Floors, asked: str) -> tuple[str, str]:
    """The kind to save, and the readable kind that is saved if the planner's is not."""
    kinds = [kind for kind in KINDS if kind in outcomes]
    readable = _simplest(outcomes, readable_kinds(outcomes, floors) or ["panel"])
    allowed = kinds if asked == "best" else [asked]
    if floors:
        allowed = floors.reaching({kind: outcomes[kind].recall for kind in allowed})
    return _simplest(outcomes, allowed), readable


def readable_kinds(outcomes: Mapping[str, Outcome], floors: Floors) -> list[str]:
    """The panel and the tree, less those that fall short of the floors."""
    if not floors:
        return list(KINDS[:2])
    try:
        return floors.reaching({kind: outcomes[kind].recall for kind in KINDS[:2]})
    except InputError:
        return []


def _simplest(outcomes: Mapping[str, Outcome], kinds: list[str]) -> str:
    """A kind must be the cheapest so far, and clearly cheaper than the one that it replaces."""
    best = kinds[0]
    for place, kind in enumerate(kinds[1:], 1):
        own, rival = outcomes[kind], outcomes[best]
        cheapest = all(own.cost.mean < outcomes[simpler].cost.mean for simpler in kinds[:place])
        if cheapest and (planner_saves if kind == "planner" else tree_saves)(own, rival):
            best = kind
    return best


def tree_saves(tree: Outcome, panel: Outcome) -> bool:
    return tree.saving_over(panel).low > 0


def planner_saves(plan: Outcome, readable: Outcome) -> bool:
    worthwhile = plan.cost.mean < (1 - WORTH_READING) * readable.cost.mean
    return worthwhile and least_saving(plan, readable) > 0


def least_saving(own: Outcome, rival: Outcome) -> float:
    """What `own` saves at the least, by a one-sided paired t test in which a case counts once."""
    savings = (rival.spent + rival.mistakes) - (own.spent + own.mistakes)
    gaps = np.bincount(np.unique(own.cases, return_inverse=True)[1], savings - savings.mean())
    error = gaps.std(ddof=1) * np.sqrt(len(gaps)) / len(savings)
    confidence = SMALL_CONFIDENCE if len(gaps) < SMALL else CONFIDENCE
    return float(savings.mean() - stdtrit(len(gaps) - 1, confidence) * error)
