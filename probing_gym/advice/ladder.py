"""The error costs at which the advice changes, and the panel that takes over at each."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from probing_gym.advice.selection import Selection
from probing_gym.tasks.features import Subset
from probing_gym.tasks.losses import CostMatrix

MOST_CLASSES = 4
"""With more, the error costs are only scaled together."""
STEP, STEPS, HALVINGS = 1.5, 17, 6
"""One class's cost is moved by these steps to about 1,000 times more, and less."""
SHORTLIST = 20
NEIGHBOURS = 3
"""The search goes on at this many changes on either side of the advice."""


class Rung(NamedTuple):
    """A panel, and the error costs between which it is the best."""

    tests: Subset
    start: float
    end: float


class Ladder(NamedTuple):
    truth: int | None
    """The class whose mistakes change in cost. None: all mistakes do, in proportion."""
    cost: float
    """What the dearest of those mistakes costs now."""
    rungs: list[Rung]
    """From an error cost of 0 to infinity."""


def ladders(selection: Selection) -> list[Ladder]:
    """The ladder of all error costs, and where classes differ in cost and have no floor, each's."""
    selection, game = selection.at(1), selection.problem.game
    dearest = game.error_cost * (game.loss.bound if game.classes else 1)
    advised, steps = selection.best(), _together(selection)
    found = [_ladder(None, dearest, steps)]
    if not isinstance(game.loss, CostMatrix) or selection.floored:
        return found
    # The panels that are likeliest to be best at other costs of one class.
    rivals = sorted(_rivals(selection, advised), key=selection.cost)
    frontier = [tests for tests in selection.frontier(SHORTLIST) if tests in rivals]
    sets = [advised, *(tests for _, tests in steps), *frontier, *rivals[:SHORTLIST]]
    costs = game.error_cost * game.loss.matrix.max(axis=1)
    if np.ptp(costs) and len(costs) <= MOST_CLASSES:
        for truth in np.flatnonzero(costs).tolist():
            found.append(_ladder(truth, float(costs[truth]), _alone(selection, truth, sets)))
    return found


def _ladder(truth: int | None, cost: float, starts: list[tuple[float, Subset]]) -> Ladder:
    """`starts` has each panel with the multiple of `cost` at which it takes over."""
    spans = pairwise([*starts, (math.inf, frozenset[int]())])
    return Ladder(truth, cost, [Rung(tests, cost * a, cost * b) for (a, tests), (b, _) in spans])


def _together(selection: Selection) -> list[tuple[float, Subset]]:
    """Scaling all costs changes no decision. So a panel's cost is a line, and the lowest wins."""
    advised = selection.best()

    def lowest() -> list[tuple[float, Subset]]:
        sets = _rivals(selection, advised)
        return list(_envelope({t: (selection.price(t), selection.pool[t]) for t in sets}))

    searched: set[float] = set()
    while True:
        changes = [factor for factor, _ in lowest()[1:]]
        below, above = [f for f in changes if f <= 1], [f for f in changes if f > 1]
        near = {*below[-NEIGHBOURS:], *above[:NEIGHBOURS], 1_000.0} - searched
        if not near:
            return lowest()
        selection.search_at(min(near))
        searched.add(min(near))


def _rivals(selection: Selection, advised: Subset) -> list[Subset]:
    """A further search may meet a set that beats the advice, which stays as it was given."""
    return [t for t in selection.rivals() if selection.cost(t) >= selection.cost(advised)]


def _envelope(lines: dict[Subset, tuple[float, float]]) -> Iterator[tuple[float, Subset]]:
    """From 0 upwards, where each line of a price and a risk becomes the lowest."""
    start, held = 0.0, min(lines, key=lambda tests: (*lines[tests], len(tests)))
    while True:
        price, risk = lines[held]
        crossings = {
            tests: (dearer - price) / (risk - less)
            for tests, (dearer, less) in lines.items()
            if less < risk * (1 - 1e-9)
        }
        yield start, held
        if not crossings:
            return
        held = min(crossings, key=lambda tests: (crossings[tests], lines[tests][1], len(tests)))
        start = crossings[held]


def _alone(selection: Selection, truth: int, sets: list[Subset]) -> list[tuple[float, Subset]]:
    """One class's cost moves the decisions too, so `sets`, the advised first, are scored anew."""
    game, advised = selection.problem.game, sets[0]
    assert isinstance(game.loss, CostMatrix)
    costs, is_truth = game.error_cost * game.loss.matrix, np.eye(len(game.classes))[truth]

    def best_at(factor: float) -> Subset:
        loss, error_cost = CostMatrix.in_money(game.classes, costs * factor ** is_truth[:, None])
        return selection.under(replace(game, loss=loss, error_cost=error_cost), sets).best()

    below, above = (list(_changes(best_at, advised, step)) for step in (1 / STEP, STEP))
    panels = [*(tests for _, tests in reversed(below)), advised, *(tests for _, tests in above)]
    factors = [0.0, *(factor for factor, _ in [*reversed(below), *above])]
    return list(zip(factors, panels, strict=True))


def _changes(
    best_at: Callable[[float], Subset], held: Subset, step: float
) -> Iterator[tuple[float, Subset]]:
    """Going out from 1 by `step`, each factor at which another panel is best, by bisection."""
    for count in range(STEPS):
        near, far = step**count, step ** (count + 1)
        if (following := best_at(far)) != held:
            for _ in range(HALVINGS):
                middle = math.sqrt(near * far)
                near, far = (middle, far) if best_at(middle) == held else (near, middle)
            yield math.sqrt(near * far), following
            held = following
