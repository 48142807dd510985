"""What to make of a number's extreme values, which may drive the label or be mere slips.

Only the labels can tell which. So a feature's line is the one of a few that predicts best, and
its ends may get a step or a bend of their own.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import special

from probing_gym.arrays import Floats
from probing_gym.learning.additive.model import Basis
from probing_gym.learning.additive.robust import tempered

TAIL = 0.05
"""The share of the rows at each end that is not the bulk."""
REACH = 4
"""A line that holds in the tail goes on this many times as far from the median as any past row."""
RATES = (0.5, 1, 1.5)
POWERS = (0.5, 1.5, 2)
GAP = 3
"""Values this many times as far from the median as the next may be of another kind."""


def has_extremes(values: Floats) -> bool:
    return bool(_extreme_sides(values[~np.isnan(values)]))


def possible_lines(feature: int, values: Floats, labels: Floats | None) -> list[Basis]:
    """Rising curves that might stand for `values`, blanks aside. Without extremes there is one.

    The first is straight in the bulk and flat beyond it, and the second follows the values'
    ranks. Where the `labels` are numbers, others stay straight through part of a tail or all of
    it, and where those have extremes too, yet others grow as powers or exponentials do.
    """
    known = ~np.isnan(values)
    values, labels = values[known], None if labels is None else labels[known]
    grows = labels is not None and has_extremes(labels) and len(np.unique(values)) > 2
    if not has_extremes(values):
        low, high = _bulk(values, 0.01)
        line = _straight(feature, values, low - (high - low) / 2, high + (high - low) / 2)
        if labels is None or not grows:
            return [line]
        return [line, *_exponentials(line, values, labels)]
    middle, (low, high) = float(np.median(values)), _fences(values)
    lows = [middle - end for end in _ends(middle - values, middle - low)]
    highs = [middle + end for end in _ends(values - middle, high - middle)]
    fenced, *longer = (_straight(feature, values, *ends) for ends in product(lows, highs))
    lines = [fenced, _ranked(feature, values), *(longer if labels is not None else [])]
    return lines + (_powers(longer[-1], values) if grows and values.min() >= 0 else [])


def best_line(
    lines: Sequence[Basis], values: Floats, views: Sequence[Floats], wild: float
) -> Basis:
    """The line that best predicts rows left out, in all `views` of the targets."""
    if len(lines) == 1:
        return lines[0]
    columns = np.vstack([line(values) for line in lines])
    squares = (columns**2).sum(axis=1, keepdims=True)
    leverages = np.minimum(columns**2 / squares + 1 / len(values), 1 - 1e-9)
    errors = np.zeros(len(lines))
    for view in views:
        targets = view if len(view) > 1 else tempered(columns, view[0], wild)[None]
        targets = targets - targets.mean(axis=1, keepdims=True)
        slopes = columns @ targets.T / squares
        left_out = (targets - slopes[:, :, None] * columns[:, None]) / (1 - leverages[:, None])
        errors += np.log((left_out**2).sum(axis=(1, 2)) + 1e-300)
    return lines[int(errors.argmin())]


def likeliest_ends(line: Basis, values: Floats, residuals: Floats) -> list[Basis]:
    """For each end of `line`, the step or bend among its last rows that explains the most."""
    assert line.knots is not None
    known = np.flatnonzero(~np.isnan(values))
    order = known[values[known].argsort()]
    found = []
    for sign, rows in [(1, order[::-1]), (-1, order)]:
        rows = rows[: int(TAIL * len(rows)) + 1]
        own, heights = values[rows], sign * line(values[rows])[0]
        # Entry k is for a cut after the first k + 1 rows. A step needs 3 of them, and a bend 5.
        counts, cuts = np.arange(1, len(rows)), heights[1:]
        sums, moments = (np.cumsum(residuals[:, rows] * by, axis=1)[:, :-1] for by in (1, heights))
        firsts, seconds = (np.cumsum(heights**power)[:-1] for power in (1, 2))
        sizes = seconds - 2 * cuts * firsts + counts * cuts**2
        steps = (sums**2).sum(axis=0) / counts * (counts >= 3)
        bends = ((moments - cuts * sums) ** 2).sum(axis=0) / np.maximum(sizes, 1e-6) * (counts >= 5)
        gains = np.array([steps, bends * (sizes > 1e-6)]) * (own[:-1] != own[1:])
        if not gains.any():
            continue
        is_bend, cut = np.unravel_index(gains.argmax(), gains.shape)
        knots = np.sort(own[cut : cut + 2])
        shape = np.array([0.0, 1.0])[::sign]
        if is_bend:
            knots = np.unique([*line.knots, own[cut + 1]])
            shape = np.maximum(sign * line(knots)[0] - cuts[cut], 0)
        blank = None if line.blank is None else np.zeros(1)
        found.append(_standard(line.feature, values[known], knots, shape, blank))
    return found


def _extreme_sides(values: Floats) -> list[int]:
    """1 if some values are extremely high, and -1 if some are extremely low."""
    if np.ptp(values) == 0:
        return []
    low, high = _fences(values)
    return [1] * bool(values.max() > high) + [-1] * bool(values.min() < low)


def _fences(values: Floats) -> tuple[float, float]:
    """The bulk, and its width again on each side: five deviations of normal values."""
    low, high = _bulk(values, TAIL)
    return low - (high - low), high + (high - low)


def _bulk(values: Floats, tail: float) -> tuple[float, float]:
    """The range without a `tail` at each end, or with less cut off where that leaves none."""
    ranges = np.quantile(values, [[tail, 1 - tail], [0.01, 0.99], [0, 1]], method="nearest")
    return next((low, high) for low, high in ranges if low < high)


def _ends(distances: Floats, fence: float) -> list[float]:
    """How far from the median a line might stay straight, on the side of positive `distances`."""
    far = np.sort(distances[distances > fence])
    if not far.size:
        return [fence]
    return [fence, *far[:-1][far[1:] > GAP * far[:-1]][-2:], REACH * far[-1]]


def _straight(feature: int, values: Floats, low: float, high: float) -> Basis:
    ends = np.array([low, high])
    return _standard(feature, values, ends, ends)


def _exponentials(line: Basis, values: Floats, labels: Floats) -> list[Basis]:
    """Those whose steep end leads to the labels' extremes. Others would only distort a curve."""
    assert line.knots is not None
    trend = 1 if line(values)[0] @ (labels - np.median(labels)) >= 0 else -1
    rates = [side * trend * rate for side in _extreme_sides(labels) for rate in RATES]
    knots = np.linspace(line.knots[0], line.knots[-1], 25)
    shapes = (np.exp(rate * line(knots)[0].clip(-5, 5)) / rate for rate in rates)
    return [_standard(line.feature, values, knots, shape) for shape in shapes]


def _powers(line: Basis, values: Floats) -> list[Basis]:
    assert line.knots is not None
    shares = np.append(0, np.geomspace(np.median(values[values > 0]) / line.knots[-1] / 4, 1, 20))
    knots = shares * line.knots[-1]
    return [_standard(line.feature, values, knots, shares**power) for power in POWERS]


def _ranked(feature: int, values: Floats) -> Basis:
    """Normal scores, which for a lognormal feature are its logarithm."""
    knots = np.unique(np.quantile(values, special.ndtr(np.arange(-6, 7) / 2), method="nearest"))
    knots = knots if len(knots) > 1 else np.array([values.min(), values.max()])
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
    return _standard(feature, values, knots, special.ndtri(ranks / 2 / len(values)))


def _standard(
    feature: int, values: Floats, knots: Floats, heights: Floats, blank: Floats | None = None
) -> Basis:
    """The curve through these points, with a mean of 0 and a variance of 1 on `values`."""
    column = np.interp(values, knots, heights)
    return Basis(feature, ((heights - column.mean()) / column.std())[:, None], knots, blank)
