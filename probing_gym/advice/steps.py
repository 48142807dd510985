"""A policy's tree: order some tests, then decide or take a branch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probing_gym.advice.candidates import Findings, Order
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.learning.additive.model import AdditiveModel
from probing_gym.learning.predictor import rows_by_mask
from probing_gym.tasks.features import Subset, subset_of


@dataclass(frozen=True)
class Rule:
    """Which branch a case takes."""

    test: int | None
    """The test whose result is read. None reads the step's estimate (see `gauge`)."""
    cuts: tuple[float, ...] = ()
    """A number takes the first branch whose cut it does not exceed, or else the last."""
    routes: tuple[int, ...] = ()
    """The branch of each category."""

    def __call__(self, results: Floats) -> Array:
        """Each result's branch, and -1 for a blank."""
        filled = np.nan_to_num(results)
        if self.routes:
            branches = np.array(self.routes)[filled.astype(int)]
        else:
            branches = np.searchsorted(self.cuts, filled)
        return np.where(np.isnan(results), -1, branches)


class Substitution(NamedTuple):
    """What a last step does, on request, when some tests are `missing`."""

    missing: Subset
    added: Subset
    """It is empty if no other test is worth its price."""
    model: AdditiveModel | None


@dataclass(frozen=True, eq=False)
class Node:
    """A step and all that follow it, which make a `Candidate`. A panel is a single step."""

    tests: Subset
    """Every test held once this step's are in: its own, and those of the steps above."""
    model: AdditiveModel | None = None
    rule: Rule | None = None
    branches: tuple["Node", ...] = ()
    otherwise: "Node | None" = None
    """Taken when the rule's test has no result."""
    substitutions: tuple[Substitution, ...] | None = None

    @property
    def first_tests(self) -> Subset:
        return self.tests

    @property
    def tests_in_use(self) -> Subset:
        return frozenset(test for step in self.walk() for test in step.tests)

    @property
    def spare_tests(self) -> Subset | None:
        if self.substitutions is None:
            return None
        options = [option for step in self.walk() for option in step.substitutions or ()]
        return frozenset(test for option in options for test in option.added)

    @property
    def features_read(self) -> Subset:
        ruled = {step.rule.test for step in self.walk() if step.rule}
        modelled = {b.feature for model in self.models() for term in model.terms for b in term}
        return frozenset(modelled | {test for test in ruled if test is not None})

    def order(self, findings: Findings) -> Order:
        tests, substitutes = np.zeros((2, *findings.told.shape), bool)
        for step, rows, option in self._reached(findings, np.arange(len(tests))):
            tests[rows[:, None], sorted(step.tests | option.added)] = True
            substitutes[rows[:, None], sorted(option.added)] = True
            for above in self.walk() if findings.substitute else ():
                if above.rule and above.otherwise is step:  # Its own tests are substitutes too.
                    own = step.tests.difference(*(b.tests_in_use for b in above.branches))
                    unread = rows[findings.passed[rows, above.rule.test]]
                    substitutes[unread[:, None], sorted(own)] = True
        return Order(tests & ~findings.asked, substitutes & ~findings.asked)

    def estimate(self, findings: Findings) -> Floats:
        width = len(next(self.models()).base)
        estimates = np.zeros((len(findings.told), width) if width > 1 else len(findings.told))
        for step, rows, option in self._reached(findings, np.arange(len(estimates))):
            model = option.model or step.model
            assert model is not None
            estimates[rows] = model(findings.results[rows], findings.usable[rows])
        return estimates

    def route(self, values: Floats, held: Mask) -> Iterator[tuple["Node", Mask]]:
        """Each following step, with the rows that go there."""
        assert self.rule is not None
        if self.rule.test is None:
            assert self.model is not None
            results = gauge(self.model(values, held))
        else:
            results = np.where(held[:, self.rule.test], values[:, self.rule.test], np.nan)
        taken = self.rule(results)
        for number, step in enumerate([self.otherwise, *self.branches], -1):
            if step is not None and (taken == number).any():
                yield step, taken == number

    def walk(self) -> Iterator["Node"]:
        yield self
        for step in filter(None, [*self.branches, self.otherwise]):
            yield from step.walk()

    def models(self) -> Iterator[AdditiveModel]:
        for step in self.walk():
            spare = (option.model for option in step.substitutions or ())
            yield from filter(None, [step.model, *spare])

    def _reached(
        self, findings: Findings, rows: Array
    ) -> Iterator[tuple["Node", Array, Substitution]]:
        """The steps at which `rows` now stand: those that await a test, and the last ones."""
        if self.rule is not None:
            ready = findings.asked[rows[:, None], sorted(self.tests)].all(axis=1)
            if not ready.all():
                yield self, rows[~ready], NO_SUBSTITUTION
            rows = rows[ready]
            for step, taken in self.route(findings.results[rows], findings.usable[rows]):
                yield from step._reached(findings, rows[taken])
        elif findings.substitute:
            for both, alike in rows_by_mask(np.hstack([findings.lacking, findings.told])[rows]):
                yield self, rows[alike], self._substitution(*map(subset_of, np.split(both, 2)))
        else:
            yield self, rows, NO_SUBSTITUTION

    def _substitution(self, lacking: Subset, told: Subset) -> Substitution:
        """The one that allows for most of what is `lacking`, and uses any substitute paid for."""
        options = self.substitutions or ()
        paid = {test for option in options for test in option.added & told}
        fitting = (o for o in options if o.missing <= lacking and paid <= o.added)
        return max(
            fitting,
            key=lambda o: (o.added.isdisjoint(lacking), len(o.missing), len(o.added)),
            default=NO_SUBSTITUTION,
        )


NO_SUBSTITUTION = Substitution(frozenset(), frozenset(), None)


def gauge(chances: Floats) -> Floats:
    """The chance of the second of two classes, or of the likeliest among more."""
    return chances[:, 1] if chances.shape[1] == 2 else np.asarray(chances.max(axis=1))
