"""Least squares that a few wild labels cannot drag about. Arrays have a column for each case."""

import numpy as np

from probing_gym.arrays import Floats

MOST_STEPS = 30
FOR_MEAN, FOR_RANKING, FOR_MEDIAN = 0.01, 0.1, 0.5
"""Shares of the labels that may be wild: where the loss is squared, and where it is absolute,
first for weighing evidence and then for the fit itself."""


def ridge(matrix: Floats, targets: Floats, penalty: float = 0.01) -> Floats:
    """Weights, as columns by centred targets. The usual penalty only breaks ties."""
    gram = matrix @ matrix.T + penalty * np.eye(len(matrix))
    return np.asarray(np.linalg.solve(gram, matrix @ targets.T))


def tempered(matrix: Floats, labels: Floats, wild: float = FOR_MEAN) -> Floats:
    """`labels`, with those that stay far from a fit on the centred `matrix` drawn in towards it.

    Far is twice as far as all but the `wild` share, and least squares on the result is Huber's
    fit. An extreme label that the columns explain is near the fit, and stays. A mean must also
    count extremes that are likelier in some rows than in others, and those too common to be slips.
    """
    inputs = np.vstack([matrix, np.ones(len(labels))])
    gram = inputs @ inputs.T + np.diag([0.01] * len(matrix) + [0])
    middle = np.median(labels)
    centred, weights = labels - middle, np.ones(len(labels))
    before, rank = np.inf, max(int((1 - wild) * len(labels)) - 2, 0)
    for _ in range(MOST_STEPS):
        far = inputs[:, weights < 1]
        lighter = gram - (far * (1 - weights[weights < 1])) @ far.T
        fitted = np.linalg.solve(lighter, inputs @ (weights * centred)) @ inputs
        residuals = centred - fitted
        reach = 2 * float(np.partition(abs(residuals), rank)[rank]) or 1e-300
        weights = reach / np.maximum(abs(residuals), reach)
        if weights.min() == 1 or np.abs(fitted - before).max() <= 0.02 * reach:
            break
        before = fitted
    drawn_in = np.where(weights < 1, middle + fitted + residuals.clip(-reach, reach), labels)
    excess = labels - drawn_in
    if wild > FOR_MEAN or not excess.any():
        return drawn_in
    if _is_foreseen(excess, matrix, gram[:-1, :-1]):
        return labels
    are_common = excess.sum() ** 2 > 5 * (excess @ excess)  # Worth more than five equal ones.
    return drawn_in + float(are_common * excess.mean())


def _is_foreseen(excess: Floats, matrix: Floats, gram: Floats) -> bool:
    """Whether the columns clearly predict each row's `excess` from that of the other rows."""
    parts = matrix[:, excess != 0] * excess[excess != 0]
    products = parts.T @ np.linalg.solve(gram, parts)
    shared = (products.sum() - np.trace(products)) / np.mean(excess**2)
    return bool(shared > 10 + 3 * np.sqrt(2 * len(matrix)))
