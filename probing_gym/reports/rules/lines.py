"""Each step of a panel or a tree: what it orders, and how it then branches or decides."""

import math
import string
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from probing_gym.advice.problem import Problem
from probing_gym.advice.steps import Node
from probing_gym.arrays import Array, Floats
from probing_gym.learning.additive.model import AdditiveModel
from probing_gym.learning.predictor import decide
from probing_gym.reports.rules.cutoffs import FEW_LEVELS, decision_list
from probing_gym.reports.rules.points import Sum, fit_sums, plain
from probing_gym.reports.rules.region import Region, span
from probing_gym.tasks.features import Subset
from probing_gym.tasks.losses import CostMatrix, Loss
from probing_gym.text import together

FEW_CONDITIONS = 8
"""A list with more gives way to a score that is shorter."""
POINTS = (100, 1_000, 10_000)
"""Points for a unit of log odds. The first is used at which whole points decide as the model."""


class RuleWriter:
    """Writes out the steps from `root`, whose decisions have the least expected `loss`.

    Attributes:
        steps: the first step, which holds the others.
        sums: the lines of each score and formula that the steps name.
        exact: whether every step could be written out.
    """

    def __init__(self, problem: Problem, root: Node, loss: Loss) -> None:
        self._problem, self._loss, self._classes = problem, loss, problem.game.classes
        self.sums: dict[str, list[str]] = {}
        self.exact = True
        self.steps = self._step(root, frozenset(), Region.of(problem.columns, problem.results))

    def _step(self, step: Node, above: Subset, region: Region) -> dict[str, Any]:
        problem = self._problem
        entry = {
            "order": problem.names(step.tests - above),
            "share": len(region.rows) / len(problem.labels),
        }
        if step.rule is None:
            assert step.model is not None
            seen = np.unique(self._decisions(step.model, region.rows))
            always = self._classes[seen[0]] if self._classes and len(seen) == 1 else None
            write = self._decision if self._classes else self._formula
            clauses = write(step.model, region)
            if clauses and (blank := self._for_blanks(step.model, region)):
                clauses = (
                    [blank, *clauses] if len(clauses) > 1 else [blank, f"otherwise {clauses[0]}"]
                )
            return entry | {"always": always, "decide": clauses}
        branches = [
            {"if": words, **self._step(branch, step.tests, inner)}
            for words, branch, inner in self._branches(step, region)
        ]
        return entry | {"branches": branches}

    def _branches(self, step: Node, region: Region) -> Iterator[tuple[str, Node, Region]]:
        rule = step.rule
        assert rule is not None
        if (test := rule.test) is None:
            assert step.model is not None
            arrivals = dict(step.route(region.rows, np.ones(region.rows.shape, dtype=bool)))
            nobody = np.zeros(len(region.rows), dtype=bool)
            conditions = self._by_chance(step.model, region, rule.cuts)
            for words, branch in zip(conditions, step.branches, strict=True):
                yield words, branch, region.narrowed(arrivals.get(branch, nobody), {})
            return
        name, taken = region.columns[test].name, rule(region.rows[:, test])
        sides = [
            region.levels[test][rule(region.levels[test]) == n] for n in range(len(step.branches))
        ]
        ends = [-math.inf, *rule.cuts, math.inf]
        for number, (side, branch) in enumerate(zip(sides, step.branches, strict=True)):
            if not rule.routes:
                words = region.between(test, ends[number], ends[number + 1])
            elif side is max(sides, key=len) and len(side) > FEW_LEVELS:
                others = [region.result(test, v) for s in sides if s is not side for v in s]
                words = f"{name} is anything but {together(others, 'or')}"
            else:
                words = region.one_of(test, side)
            yield words, branch, region.narrowed(taken == number, {test: side} if len(side) else {})
        if step.otherwise is not None and (taken < 0).any():
            blank = region.narrowed(taken < 0, {test: np.array([np.nan])})
            yield f"{name} has no result", step.otherwise, blank

    def _by_chance(self, model: AdditiveModel, region: Region, cuts: Sequence[float]) -> list[str]:
        subject = "the chance of the likeliest class"
        if len(self._classes) == 2:
            subject = f"the chance of {self._classes[1]!r}"
            if spans := self._score(model, region, np.log([cut / (1 - cut) for cut in cuts])):
                return spans
        self.exact = False
        return _spans(subject, [f"{cut:.0%}" for cut in cuts])

    def _decision(self, model: AdditiveModel, region: Region) -> list[str]:
        """The clauses that follow the word "decide". There are none if they would be too many."""
        entries = decision_list(region, _tests(model), partial(self._decisions, model)) or []
        listed = [
            f"{self._classes[label]!r} if {' and '.join(conditions)}"
            if conditions
            else "otherwise " * (len(entries) > 1) + repr(self._classes[label])
            for conditions, label in entries
        ]
        size = sum(len(conditions) for conditions, _ in entries) if entries else math.inf
        if size <= FEW_CONDITIONS:
            return listed
        seen = np.unique(self._decisions(model, region.rows))
        if not listed and len(seen) == 1 and len(region.rows) < len(self._problem.labels):
            return [repr(self._classes[seen[0]])]
        clauses = self._by_points(model, region, size) or listed
        self.exact &= bool(clauses)
        return clauses

    def _for_blanks(self, model: AdditiveModel, region: Region) -> str | None:
        """A first clause, where a blank counts as a result and may well decide the case."""
        bases = [basis for term in model.terms for basis in term if basis.blank is not None]
        tests = {b.feature for b in bases if np.isnan(region.rows[:, b.feature]).any()}
        if not tests:
            return None
        answer = "what the saved file works out"
        if self._classes and len(_tests(model)) == 1:
            answer = repr(self._classes[self._decisions(model, np.nan * region.typical(1))[0]])
        else:
            self.exact = False
        return f"{answer} if {together(self._problem.names(tests), 'or')} has no result"

    def _by_points(self, model: AdditiveModel, region: Region, most: float) -> list[str]:
        """The same by scores, if they need fewer than `most` numbers."""
        # With two classes, or one cost for each, the best has the highest chance times that cost.
        assert isinstance(self._loss, CostMatrix)
        classes, matrix = self._classes, self._loss.matrix
        stakes = np.log((matrix.max(axis=1) - matrix.diagonal()).clip(1e-300))
        if len(classes) > 2:
            names = self._scores(model, region, stakes) if most == math.inf else []
            scores = [f"{label!r} has {name}" for label, name in zip(classes, names, strict=False)]
            return [f"the class with the most points, where {together(scores)}"] * bool(names)
        if not (spans := self._score(model, region, stakes[:1] - stakes[1:], most)):
            return []
        sought = self._sought()
        return [f"{classes[sought]!r} if {spans[sought]}", f"otherwise {classes[1 - sought]!r}"]

    def _sought(self) -> int:
        """Which of two classes points count towards: the dearer to miss, or else the rarer."""
        assert isinstance(self._loss, CostMatrix)
        costs, labels = self._loss.matrix.max(axis=1), self._problem.labels
        return max((1, 0), key=lambda label: (costs[label], (labels != label).sum()))

    def _score(
        self, model: AdditiveModel, region: Region, log_odds: Floats, most: float = math.inf
    ) -> list[str]:
        """Conditions on a score, for each stretch that these `log_odds` of the second class cut."""
        rows, sign = region.complete(_tests(model)), 2 * self._sought() - 1
        log_odds = sign * log_odds[::sign]
        wanted = np.searchsorted(log_odds, _log_odds(model, rows, sign)[:, 0])
        for scale, (points,) in _in_points(model, region, sign):
            cuts = np.round(scale * log_odds - points.start, 1)
            is_short = sum(len(part.amounts) for part in points.parts) < most
            if is_short and (np.searchsorted(cuts, points(rows)) == wanted).all():
                name = self._named("score", points.words(region))
                return _spans(name, [*map(plain, cuts)])[::sign]
        return []

    def _scores(self, model: AdditiveModel, region: Region, stakes: Floats) -> list[str]:
        """For each class, what it scores."""
        rows = region.complete(_tests(model))
        for scale, sums in _in_points(model, region):
            starts = np.round([s.start for s in sums] + scale * (stakes[1:] - stakes[0]))
            totals = [start + points(rows) for start, points in zip(starts, sums, strict=True)]
            best = np.argmax([np.zeros(len(rows)), *totals], axis=0)
            if (best == self._decisions(model, rows)).all():
                lines = [[plain(a), *s.words(region)] for a, s in zip(starts, sums, strict=True)]
                return ["0", *(self._named("score", each) for each in lines)]
        return []

    def _formula(self, model: AdditiveModel, region: Region) -> list[str]:
        """A sum that is within a hundredth of the target's spread on every past case."""
        spread = float(np.ptp(np.quantile(self._problem.labels, [0.25, 0.75])))
        spread = spread or float(self._problem.labels.std()) or 1.0
        decimals, rows = 3 - math.floor(math.log10(spread)), region.complete(_tests(model))
        for finer in range(3):
            answers = partial(_estimates, model)
            fitted = fit_sums(region, model.terms, answers, decimals + finer, finer)
            if fitted is None:
                break
            (formula,) = fitted
            start = round(formula.start, decimals + finer)
            if (abs(start + formula(rows) - _estimates(model, rows)) <= spread / 100).all():
                lines = [plain(start), *formula.words(region)]
                if len(lines) > 5 or any(p.when or p.is_curve for p in formula.parts):
                    return [self._named("sum", lines)]
                return [" + ".join(lines).replace(" + -", " - ")]
        self.exact = False
        return []

    def _named(self, kind: str, lines: list[str]) -> str:
        """The name of a sum. Steps that add up the same lines share it."""
        for name, known in self.sums.items():
            if known == lines:
                return name
        rounds, place = divmod(len(self.sums), len(string.ascii_uppercase))
        name = f"{kind} {string.ascii_uppercase[place] * (rounds + 1)}"
        self.sums[name] = lines
        return name

    def _decisions(self, model: AdditiveModel, rows: Floats) -> Array:
        return decide(self._loss, _estimates(model, rows))


def _spans(subject: str, cuts: Sequence[str]) -> list[str]:
    return [span(subject, low, high) for low, high in pairwise([None, *cuts, None])]


def _tests(model: AdditiveModel) -> list[int]:
    return sorted({basis.feature for term in model.terms for basis in term})


def _estimates(model: AdditiveModel, rows: Floats) -> Floats:
    return model(rows, np.ones(rows.shape, dtype=bool))


def _log_odds(model: AdditiveModel, rows: Floats, scale: int = 1) -> Floats:
    """Of each later class against the first. They are not finite where a chance is too small."""
    chances = _estimates(model, rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.where(chances < 1e-300, 0, chances))
        return np.asarray(scale * (logs[:, 1:] - logs[:, :1]))


def _in_points(
    model: AdditiveModel, region: Region, sign: int = 1
) -> Iterator[tuple[int, list[Sum]]]:
    for finer, scale in enumerate(POINTS):
        sums = fit_sums(
            region, model.terms, partial(_log_odds, model, scale=sign * scale), 0, finer
        )
        if sums is None:
            return
        yield scale, sums
