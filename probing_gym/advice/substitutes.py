"""What each last step of a panel or a tree would buy in place of tests that are unavailable."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from probing_gym.advice.candidates import Candidate
from probing_gym.advice.selection import Selection
from probing_gym.advice.steps import Node, Substitution
from probing_gym.arrays import Array
from probing_gym.tasks.features import Subset

MOST_SHORTAGES = 60
"""After each single test, larger sets of missing tests are planned for, up to this many in all."""
SHORTLIST = 2
"""This many tests that tell most are tried, and as many that tell most for their price."""


def with_substitutes(candidate: Candidate, selection: Selection) -> Candidate:
    """The same candidate, ready to replace a test on request. A plan always is."""
    if not isinstance(candidate, Node):
        return candidate
    last_steps = sum(step.rule is None for step in candidate.walk())
    rows = np.arange(len(selection.predictor.labels))
    return Replacer(selection, MOST_SHORTAGES // last_steps).step(candidate, rows, frozenset())


class Replacer:
    """A substitute must fit the budget, and lower the cross-validated cost of the step's rows."""

    def __init__(self, selection: Selection, shortages: int) -> None:
        self.selection, self.problem, self.shortages = selection, selection.problem, shortages
        self.risks = cache(lambda tests: selection.risk.by_row(tests).astype(np.float32))

    def step(self, step: Node, rows: Array, certain: Subset) -> Node:
        """`step`, which `rows` reach. It cannot be reached without the results of `certain`."""
        if step.rule is None:
            options = self._substitutions(step.tests, rows, certain) if len(rows) else ()
            return replace(step, substitutions=tuple(options))
        results = self.selection.predictor.filled[rows]
        taken = dict(step.route(results, np.ones(results.shape, bool)))
        read = certain if step.rule.test is None else certain | {step.rule.test}
        branches = [
            self.step(branch, rows[taken.get(branch, slice(0))], read) for branch in step.branches
        ]
        otherwise = step.otherwise and self.step(step.otherwise, rows, certain)
        return replace(step, branches=tuple(branches), otherwise=otherwise, substitutions=())

    def _substitutions(self, tests: Subset, rows: Array, certain: Subset) -> Iterator[Substitution]:
        """For each single test, and then for the next tests that could fail a case."""
        waiting = deque(frozenset([test]) for test in sorted(tests - certain))
        met = set(waiting)
        while waiting:
            missing = waiting.popleft()
            kept = held = tests - missing
            for _ in tests & missing:
                held = self._with_one_more(held, missing, rows)
            model = None if held == kept else self.selection.model(held)
            yield Substitution(missing, held - kept, model)
            for test in [*sorted(held - kept), *sorted(kept - certain)]:
                if (larger := missing | {test}) not in met and len(met) < self.shortages:
                    met.add(larger)
                    waiting.append(larger)

    def _with_one_more(self, held: Subset, missing: Subset, rows: Array) -> Subset:
        """`held` and the best further test, if one is worth its price."""
        significance, price = self.selection.significance, self.problem.price
        larger = [held | {test} for test in sorted(self.selection.predictor.tests - held - missing)]
        left = significance.unexplained(held)
        gains = {
            s: left - significance.unexplained(s) for s in filter(self.problem.affordable, larger)
        }
        rates = {
            tests: gain / (price(tests) - price(held) + 1e-12) for tests, gain in gains.items()
        }
        tried = [s for by in (gains, rates) for s in sorted(by, key=by.__getitem__)[-SHORTLIST:]]
        sound = [tests for tests in tried if tests - held <= significance.supported(tests)]
        if not sound:
            return held
        return min([held, *sound], key=lambda s: price(s) + float(self.risks(s)[rows].mean()))
