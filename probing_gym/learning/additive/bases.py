"""The columns that stand for one feature: a line and a curve, or contrasts of categories."""

from dataclasses import replace

import numpy as np

from probing_gym.arrays import Floats
from probing_gym.learning.additive.model import Basis

MOST_CATEGORIES = 30
"""A feature's rarer categories are treated as its average one."""
FEW_LEVELS = 8
"""A number with so few values may be a code, so its curve may bend at each of them."""


def make_bases(feature: int, values: Floats, categories: int, line: Basis | None) -> list[Basis]:
    """A feature's main basis, which for a number is its `line`, and then any curve.

    A constant has neither. Blanks that are still among the `values` become a result of their own.
    """
    blank = np.isnan(values)
    known = values[~blank]
    bases = [] if line is None else _bends(line, known)
    if categories and known.size and np.ptp(known) > 0:
        bases = _contrasts(feature, known, categories)
    if not blank.any() or blank.all():
        return bases
    nothing = Basis(feature, np.zeros((categories or 1, 0)), None if categories else np.zeros(1))
    main, *curves = bases or [nothing]
    table = np.column_stack([main.table, np.full(len(main.table), -2 * blank.mean())])
    row = np.append(np.zeros(main.table.shape[1]), 2 - 2 * blank.mean())
    rest = [replace(curve, blank=np.zeros(curve.table.shape[1])) for curve in curves]
    return [replace(main, table=table, blank=row), *rest]


def _contrasts(feature: int, values: Floats, categories: int) -> list[Basis]:
    counts = np.bincount(values.astype(int), minlength=categories)
    common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    common = common[counts[common] > 0]
    # Orthonormal contrasts treat all categories alike under a ridge penalty.
    contrasts = np.sqrt(2) * np.linalg.svd(np.ones((1, len(common))))[2][1:].T
    table = np.zeros((categories, len(common) - 1))
    table[common] = contrasts - np.average(contrasts, axis=0, weights=counts[common])
    return [Basis(feature, table)]


def _bends(line: Basis, values: Floats) -> list[Basis]:
    assert line.knots is not None
    feature, inside = line.feature, values.clip(*line.knots[[0, -1]])
    bends = np.unique(values)
    if len(bends) > FEW_LEVELS:
        shares = [0.25, 0.5, 0.75] if len(values) < 1_000 else [0.1, 0.3, 0.5, 0.7, 0.9]
        bends = np.unique(np.quantile(values, shares, method="nearest"))
    bends = bends[(bends > inside.min()) & (bends < inside.max())]
    if not bends.size:
        return [line]
    # Hinges at the bends, made orthonormal to the constant, the line and one another.
    knots = np.union1d(line.knots, bends)
    hinges = np.maximum(line(knots).T - line(np.append(knots[0], bends)), 0)
    table = np.column_stack([np.ones(len(knots)), hinges])
    triangle = np.linalg.qr(Basis(feature, table, knots)(values).T).R
    if np.abs(triangle.diagonal()).min() < 1e-4 * np.sqrt(len(values)):
        return [line]
    whitened = np.sqrt(len(values)) * table @ np.linalg.inv(triangle)
    return [line, Basis(feature, whitened[:, 2:], knots)]
