"""A model as a sum that a person can work out: points for a class, or a formula for a number.

The sum has a part for each of the model's terms, in the tests' own units. Its amounts are fitted
to the model's answers on made-up cases, so a step at which a result is blank needs no more code.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from probing_gym.arrays import Floats
from probing_gym.learning.additive.model import Term
from probing_gym.reports.rules.region import Region

MOST_AMOUNTS = 120
"""A sum with more numbers than this, over all classes, is too large to print."""
SLACK = 5
"""A curve may be off by this much in the last digit of its amounts."""
Answers = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Part:
    """One line of a sum: an amount, a multiple of some results, or a curve of one result."""

    when: tuple[tuple[int, float], ...]
    """The category that each of some tests must show."""
    knots: dict[int, Floats]
    """For each number, the ends beyond which it counts as that end, or the knots of its curve."""
    is_curve: bool
    amounts: tuple[float, ...] = ()
    """The multiple, or the curve's height at each knot after the first, where it is 0."""

    @property
    def width(self) -> int:
        """How many amounts it has."""
        return math.prod(len(knots) - 1 for knots in self.knots.values())

    def columns(self, rows: Floats) -> Floats:
        """What each amount is multiplied by, as amounts by rows."""
        columns = np.ones((1, len(rows)))
        for test, category in self.when:
            columns = columns * (rows[:, test] == category)
        for test, knots in self.knots.items():
            heights = np.eye(len(knots))[1:] if self.is_curve else knots[None]
            columns = columns * [np.interp(rows[:, test], knots, each) for each in heights]
        return columns


@dataclass(frozen=True, eq=False)
class Sum:
    start: float
    parts: list[Part]

    def __call__(self, rows: Floats) -> Floats:
        """The sum of the parts, without the start."""
        return sum((part.amounts @ part.columns(rows) for part in self.parts), np.zeros(len(rows)))

    def words(self, region: Region) -> list[str]:
        return [_words(part, region) for part in self.parts]


def fit_sums(
    region: Region, terms: Sequence[Term], answers: Answers, decimals: int, finer: int
) -> list[Sum] | None:
    """A sum for each column of the `answers`, with amounts to so many `decimals`.

    The knots of its curves get `finer` more decimals than usual. It is None if the terms are too
    many, or if they multiply a curve by another number.
    """
    shapes: dict[tuple[int, ...], dict[int, list[Floats]]] = {}
    for term in terms:
        if not any(np.isnan(region.levels[basis.feature]).any() for basis in term):
            tests = tuple(region.varying(basis.feature for basis in term))
            for basis in (basis for basis in term if basis.feature in tests):
                knots = shapes.setdefault(tests, {}).setdefault(basis.feature, [])
                knots += [] if basis.knots is None else [basis.knots]
    parts = [part for shape in shapes.values() for part in _parts(region, shape, finer)]
    width = sum(part.width for part in parts)
    if width > 4 * MOST_AMOUNTS or any(part.is_curve and len(part.knots) > 1 for part in parts):
        return None
    rows = _made_up(region, parts, 200 + 20 * width)
    targets = answers(rows).reshape(len(rows), -1)
    rows, targets = (each[np.isfinite(targets).all(axis=1)] for each in (rows, targets))
    if len(rows) <= 5 * width:
        return None
    heights = _amounts(parts, rows, targets)
    slack = SLACK / 10**decimals
    parts = [_thinned(part, own, slack, region) for part, own in zip(parts, heights, strict=True)]
    if sum(part.width for part in parts) * targets.shape[1] > MOST_AMOUNTS:
        return None
    fitted, sums = _amounts(parts, rows, targets), []
    for place, target in enumerate(targets.T):
        filled = []
        for part, amounts in zip(parts, fitted, strict=True):
            digits = decimals + math.ceil(math.log10(np.abs(part.columns(rows)).max() or 1))
            if any(rounded := tuple(round(float(each), digits) for each in amounts[:, place])):
                filled.append(replace(part, amounts=rounded))
        sums.append(Sum(float(np.mean(target - Sum(0, filled)(rows))), filled))
    return sums


def _amounts(parts: list[Part], rows: Floats, targets: Floats) -> list[Floats]:
    """Each part's amounts by targets, as least squares fits them beside a constant."""
    design = np.vstack([np.ones((1, len(rows))), *(part.columns(rows) for part in parts)])
    sizes = np.abs(design).max(axis=1, keepdims=True).clip(1e-300)
    fitted = np.linalg.lstsq((design / sizes).T, targets, rcond=None)[0] / sizes
    return np.split(fitted, np.cumsum([1, *(part.width for part in parts)]))[1:-1]


def _thinned(part: Part, amounts: Floats, slack: float, region: Region) -> Part:
    """A curve with just the knots that keep it within `slack` (Ramer, Douglas and Peucker)."""
    if not part.is_curve:
        return part
    ((test, knots),) = part.knots.items()
    heights, kept = np.vstack([0 * amounts[:1], amounts]).T, [0, len(knots) - 1]
    while True:
        gaps = np.max([abs(np.interp(knots, knots[kept], h[kept]) - h) for h in heights], axis=0)
        if gaps.max() <= slack:
            # A line under a condition would need an amount of its own to start from.
            is_curve = len(kept) > 2 or bool(part.when) or region.columns[test].is_date
            return Part(part.when, {test: knots[kept]}, is_curve)
        kept = sorted([*kept, int(gaps.argmax())])


def _parts(region: Region, shape: dict[int, list[Floats]], finer: int) -> Iterator[Part]:
    """The parts for one set of tests. Each test's first category is the one that counts 0."""
    knots, is_curve = {}, False
    for test, own in shape.items():
        if own:
            every, levels = np.unique(np.concatenate(own)), region.levels[test]
            inside = every.clip(levels[0], levels[-1])
            knots[test] = np.unique(inside.round(region.decimals(test) + finer))
            is_curve |= len(knots[test]) > 2 or (region.columns[test].is_date and len(shape) == 1)
    if all(len(each) > 1 for each in knots.values()):
        listed = [test for test in shape if test not in knots]
        for mix in product(*(region.levels[test][1:] for test in listed)):
            yield Part(tuple(zip(listed, mix, strict=True)), knots, is_curve)


def _made_up(region: Region, parts: list[Part], count: int) -> Floats:
    """Cases with each category, and with numbers at and between the knots, about equally often."""
    rng, rows = np.random.default_rng(0), region.typical(count)
    for test in region.varying(region.levels):
        knots = np.unique([k for part in parts for k in part.knots.get(test, ())])
        rows[:, test] = rng.choice(region.levels[test], count)
        if len(knots):
            places = rng.uniform(0, len(knots) - 1, count)
            rows[:, test] = np.interp(places, np.arange(len(knots)), knots)
    return rows


def plain(amount: float) -> str:
    """A rounded amount, with neither an exponent nor idle zeros."""
    return np.format_float_positional(amount + 0.0, trim="-")


def _words(part: Part, region: Region) -> str:
    names = [region.columns[test].name for test in part.knots]
    words, limits = " × ".join([plain(part.amounts[0]), *names]), []
    for name, (test, knots) in zip(names, part.knots.items(), strict=True):
        shown = [region.result(test, knot) for knot in knots]
        if part.is_curve:
            heights = zip([0.0, *part.amounts], shown, strict=True)
            words = f"by {name}: " + ", ".join(f"{plain(h)} at {knot}" for h, knot in heights)
            continue
        first, last = region.levels[test][[0, -1]]
        last_digit = 10.0 ** -region.decimals(test)
        limits += [f"{name} below {shown[0]} counts as {shown[0]}"] * bool(
            knots[0] > first + last_digit
        )
        limits += [f"{name} above {shown[-1]} counts as {shown[-1]}"] * bool(
            knots[-1] < last - last_digit
        )
        unit = "days since 1970" if region.columns[test].is_date else region.columns[test].unit
        limits += [f"{name} in {unit}"] * bool(unit)
    if part.when:
        words += " if " + " and ".join(region.one_of(test, [value]) for test, value in part.when)
    return words + (f" ({'; '.join(limits)})" if limits else "")
