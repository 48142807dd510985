"""Which kind of policy is saved: the simplest, unless another clearly costs less."""

from collections.abc import Mapping

from probing_gym.advice.floors import Floors
from probing_gym.advice.outcome import Outcome
from probing_gym.errors import InputError

KINDS = ("panel", "tree", "planner")
"""From the easiest to read to the hardest."""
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
    """A kind must be the cheapest so far, and its saving's interval must be above 0."""
    best = kinds[0]
    for place, kind in enumerate(kinds[1:], 1):
        saving, cost = outcomes[kind].saving_over(outcomes[best]), outcomes[kind].cost.mean
        least = WORTH_READING * outcomes[best].cost.mean * (kind == "planner")
        cheapest = all(cost < outcomes[simpler].cost.mean for simpler in kinds[:place])
        if cheapest and saving.low > 0 and saving.mean > least:
            best = kind
    return best
