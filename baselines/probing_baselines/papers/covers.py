"""Finite covers of a ball of linear predictors.

The cover is the lattice ``(radius / m) * z`` for whole vectors z of norm at most m, over columns
and labels scaled to [-1, 1]. Rounding towards zero reaches it from any point of the ball without
adding a feature, which the cover in Lemma 2.1 of Zolghadr et al. does not promise.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from probing_gym.arrays import Array, Floats
from probing_gym.errors import MEMORY_LIMIT, InputError, amount, one_of, whole_number
from probing_gym.game import ProbingGame
from probing_gym.tasks.predictors import Linear

POWERS = {"l1": 1, "l2": 2}
FINEST = {"l1": 100_000, "l2": 100}
DEFAULT_RESOLUTION = 5
DEFAULT_POINTS = 20_000
MOST_POINTS = 2_000_000
COUNTLESS = 10**18
"""Counting stops here."""


def cover(
    game: ProbingGame, ball: str = "l1", radius: float = 1.0, resolution: int | None = None
) -> Linear:
    """The lattice's points that the game's limits allow.

    The default `resolution` is the largest m up to 5 that gives at most 20,000 of them.
    """
    power = POWERS[one_of("ball", ball, POWERS)]
    check_radius(radius)
    if resolution is None:
        finest_first = range(DEFAULT_RESOLUTION, 1, -1)
        small = (m for m in finest_first if _size(game, m, power, DEFAULT_POINTS) <= DEFAULT_POINTS)
        resolution = next(small, 1)
    resolution = whole_number("resolution", resolution, low=1, high=FINEST[ball])
    check_size(game, resolution, power)
    centre, reach = label_scale(game)
    weights = _lattice(game, resolution, power) * (radius * reach / resolution)
    weights /= game.features.magnitude
    weights += centre * game.features.constant
    return Linear(weights, game.features, game.loss)


def label_scale(game: ProbingGame) -> tuple[float, float]:
    """A centre, and how far a label can be from it. Only a constant column can move it off 0."""
    low, high = game.label_range
    if game.classes:
        return 0.0, 1.0
    centre = (low + high) / 2 if game.features.constant.any() else 0.0
    return centre, max(high - centre, centre - low)


def check_radius(radius: float) -> None:
    if not amount("radius", radius, high=1e6):
        raise InputError("radius is 0. Give a number above 0.")


def check_size(game: ProbingGame, resolution: int, power: int) -> None:
    """Refuse a cover that is too big to hold, before any of it is built."""
    # An agent holds up to four arrays of the size of the weights at once.
    most = min(MOST_POINTS, MEMORY_LIMIT // (4 * 8 * game.n_columns))
    size = _size(game, resolution, power, most)
    if size > most:
        exact = size < COUNTLESS and not _limited(game)
        raise InputError(
            f"A cover at resolution {resolution} over {game.n_columns:,} columns has "
            f"{'' if exact else 'at least '}{min(size, COUNTLESS):,} predictors, and at most "
            f"{most:,} can be held. Lower resolution, limit the game with max_features or "
            "allowed_subsets, or give your own predictors."
        )


def _limited(game: ProbingGame) -> bool:
    return not game.fits(np.ones(game.n_features, dtype=bool))


def _size(game: ProbingGame, resolution: int, power: int, most: int) -> int:
    """The number of points. Under limits on purchases, counting stops once it passes `most`."""
    size = 0
    patterns = itertools.islice(_pattern_counts(resolution, power), game.n_columns + 1)
    if _limited(game):
        counts = list(patterns)
        for columns in _column_sets(game, len(counts) - 1):
            size += counts[len(columns)]
            if size > most:
                break
        return size
    return sum(math.comb(game.n_columns, used) * count for used, count in enumerate(patterns))


def _pattern_counts(resolution: int, power: int) -> Iterator[int]:
    """For 0, 1, 2, ... columns: the ways to give each a weight that is not 0."""
    ways = np.zeros(resolution**power + 1)  # By the sum of the weights' powers.
    ways[0] = 1
    while count := int(ways.sum()):
        yield count
        if count > COUNTLESS:
            return
        before, ways = ways, np.zeros_like(ways)
        if power == 1:
            ways[1:] = 2 * before[:-1].cumsum()
        else:
            for step in range(1, resolution + 1):
                ways[step**2 :] += 2 * before[: -(step**2)]


def _column_sets(game: ProbingGame, largest: int) -> Iterator[tuple[int, ...]]:
    """Every set of up to `largest` columns that one purchase can show, the smallest first."""
    features = game.features
    sets: list[tuple[int, ...]] = [()]
    yield ()
    for _ in range(largest):
        smaller, sets = sets, []
        for columns in smaller:
            owners = features.owner[list(columns)]
            held = features.mask(np.unique(owners[owners >= 0]))
            within_reach = features.columns(held | game.limits.addable(held))
            within_reach[: columns[-1] + 1 if columns else 0] = False
            for column in np.flatnonzero(within_reach).tolist():
                sets.append((*columns, column))
                yield sets[-1]


def _lattice(game: ProbingGame, resolution: int, power: int) -> Floats:
    steps = np.array([step for size in range(1, resolution + 1) for step in (size, -size)])
    patterns: Array = np.zeros((1, 0), dtype=np.int64)
    blocks = []
    sets = _column_sets(game, min(resolution**power, game.n_columns))
    for used, same_size in itertools.groupby(sets, key=len):
        if used:
            room = resolution**power - (np.abs(patterns) ** power).sum(axis=1)
            pattern, step = np.nonzero(np.abs(steps) ** power <= room[:, None])
            patterns = np.column_stack([patterns[pattern], steps[step]])
        for columns in same_size:
            block = np.zeros((len(patterns), game.n_columns))
            block[:, list(columns)] = patterns
            blocks.append(block)
    return np.concatenate(blocks)
