"""A decision as a short list: 'ill' if FTI is at most 64, otherwise 'well'.

The decisions are tabled over every mix of categories and every stretch of at most one number.
The table is then covered with as few boxes as a greedy search finds.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.reports.rules.region import Region

Decide = Callable[[Floats], Array]
FEW_LEVELS = 8
"""A number with so few values is listed as categories are."""
MOST_MIXES = 1_000
MOST_BOXES = 8
GRID = 200


def decision_list(
    region: Region, tests: Sequence[int], decide: Decide
) -> list[tuple[list[str], int]] | None:
    """Conditions, each with its class, or None if no short list is right on every past case.

    An entry without conditions comes last, and takes the remaining cases.
    """
    rows = region.complete(tests)
    decisions = decide(rows)
    tests = [test for test in region.varying(tests) if _matters(region, test, rows, decide)]
    listed = [test for test in tests if _is_listed(region, test)]
    numbers = [test for test in tests if test not in listed]
    sizes = [len(region.levels[test]) for test in listed]
    if len(numbers) > 1 or math.prod(sizes) > MOST_MIXES:
        return None
    mixes = region.typical(math.prod(sizes))
    mixes[:, listed] = list(product(*(region.levels[test] for test in listed)))
    places = [np.searchsorted(region.levels[test], rows[:, test]) for test in listed]
    cuts = np.zeros(0)
    if numbers:
        (number,) = numbers
        cuts, inside = _stretches(region, number, mixes, decide)
        mixes = _crossed(mixes, number, inside)
        sizes.append(len(inside))
        places.append(np.searchsorted(cuts, rows[:, number]))
    table = decide(mixes).reshape(sizes)
    if (table[tuple(places)] != decisions).any():
        return None

    def conditions(box: list[Mask]) -> list[str]:
        sides = [(t, side) for t, side in zip(listed, box, strict=False) if not side.all()]
        words = [region.one_of(test, region.levels[test][side]) for test, side in sides]
        if numbers and not box[-1].all():
            ends, taken = [-math.inf, *cuts, math.inf], np.flatnonzero(box[-1])
            words.append(region.between(numbers[0], ends[taken[0]], ends[taken[-1] + 1]))
        return words

    boxes = {int(label): _boxes(table == label, bool(numbers)) for label in np.unique(table)}
    *named, rest = sorted(boxes, key=lambda label: (len(boxes[label]), (decisions == label).sum()))
    if not numbers and len(listed) == 1 and (table == rest).sum() <= FEW_LEVELS:
        return [(conditions(boxes[label][0]), label) for label in [*named, rest]]
    entries = [(conditions(box), label) for label in named for box in boxes[label]]
    return [*entries, ([], rest)] if len(entries) <= MOST_BOXES else None


def _is_listed(region: Region, test: int) -> bool:
    recorded = region.columns[test].values
    few = len(np.unique(recorded[~np.isnan(recorded)])) <= FEW_LEVELS
    return few or bool(region.columns[test].categories)


def _crossed(rows: Floats, test: int, values: Floats) -> Floats:
    """Each row with each of the `values` as its result of `test`."""
    crossed = rows.repeat(len(values), axis=0)
    crossed[:, test] = np.tile(values, len(rows))
    return crossed


def _spaced(values: Floats, most: int) -> Floats:
    places = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    return np.asarray(values[places])


def _matters(region: Region, test: int, rows: Floats, decide: Decide) -> bool:
    """Whether another result of `test` would change the decision of a past case."""
    most = 2 * FEW_LEVELS if not region.columns[test].categories else MOST_MIXES
    values = _spaced(region.levels[test], most)
    rows = _spaced(rows, 20_000 // len(values)) if len(rows) else region.typical(1)
    decisions = decide(_crossed(rows, test, values)).reshape(len(rows), -1)
    return bool((decisions != decisions[:, :1]).any())


def _stretches(region: Region, test: int, mixes: Floats, decide: Decide) -> tuple[Floats, Floats]:
    """The cut-offs at which some mix's decision changes, and a result within each stretch."""
    levels = region.levels[test]
    grid = _spaced(levels, min(GRID, 20_000 // len(mixes)))
    decisions = decide(_crossed(mixes, test, grid)).reshape(len(mixes), -1)
    mix, place = np.nonzero(decisions[:, 1:] != decisions[:, :-1])
    rows, low, high = mixes[mix], grid[place], grid[place + 1]
    for _ in range(40):
        rows[:, test] = (low + high) / 2
        same = decide(rows) == decisions[mix, place]
        low, high = np.where(same, rows[:, test], low), np.where(same, high, rows[:, test])
    decimals = region.decimals(test)
    cuts = np.unique([_rounded_down(cut, levels, decimals) for cut in low])
    return cuts, np.append(cuts, levels[-1])


def _rounded_down(cut: float, levels: Floats, decimals: int) -> float:
    """`cut` in as few more `decimals` as keep every past result on its side."""
    below = levels[levels <= cut].max()
    options = (round(math.floor(cut * 10**n) / 10**n, n) for n in range(decimals, decimals + 8))
    return next((option for option in options if option >= below), float(below))


def _boxes(wanted: Mask, last_is_number: bool) -> list[list[Mask]]:
    """Boxes that together hold just the `wanted` cells. A side that is a number has no gap."""
    boxes: list[list[Mask]] = []
    left = np.array(wanted)
    while left.any() and len(boxes) <= MOST_BOXES:
        corner = np.unravel_index(left.argmax(), left.shape)
        axes = list(range(wanted.ndim))
        orders = [axes[first:] + axes[:first] for first in axes] or [[]]
        grown = [_grown(wanted, corner, order, last_is_number) for order in orders]
        boxes.append(max(grown, key=lambda box: left[np.ix_(*box)].sum()))
        left[np.ix_(*boxes[-1])] = False
    return boxes


def _grown(
    wanted: Mask, corner: Sequence[np.intp], order: list[int], last_is_number: bool
) -> list[Mask]:
    box = [np.arange(size) == place for size, place in zip(wanted.shape, corner, strict=True)]
    for axis in order:
        box[axis] = np.ones_like(box[axis])
        side = np.moveaxis(wanted[np.ix_(*box)], axis, 0).reshape(len(box[axis]), -1).all(axis=1)
        if last_is_number and axis == wanted.ndim - 1:
            runs = np.cumsum(~side)
            side &= runs == runs[corner[axis]]
        box[axis] = side
    return box
