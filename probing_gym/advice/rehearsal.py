"""What a panel or a tree does with its training rows, when its models have not seen them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from probing_gym.advice.candidates import play
from probing_gym.advice.floors import Rehearsal
from probing_gym.advice.problem import Problem
from probing_gym.advice.steps import Node
from probing_gym.arrays import Array, Mask
from probing_gym.learning.additive.predictor import AdditivePredictor
from probing_gym.tasks.features import Subset
from probing_gym.tasks.splits import case_ranks, folds

FOLDS = 5


class CrossFit:
    """A predictor for each fold of `rows`, which is fitted to the other folds when first needed."""

    def __init__(self, problem: Problem, rows: Array, seed: int) -> None:
        self._problem, self._rows, self._seed = problem, rows, seed
        self.cases = problem.cases[rows]
        self._known: dict[object, Rehearsal] = {}

    def rehearse(self, root: Node, read: Callable[[Subset], Subset]) -> Rehearsal:
        """`read` gives the tests that a step's model reads, of those that the step holds."""
        shape = tuple((step.tests, step.rule) for step in root.walk())
        if shape not in self._known:
            self._known[shape] = self._rehearse(root, read)
        return self._known[shape]

    def _rehearse(self, root: Node, read: Callable[[Subset], Subset]) -> Rehearsal:
        problem = self._problem
        results, labels = problem.results[self._rows], problem.labels[self._rows]
        seen = play(root, results, problem.context)
        unseen = np.empty_like(seen.estimates)
        for fold, predictor in self._predictors:
            refitted = _refitted(root, predictor, read)
            unseen[fold] = play(refitted, results[fold], problem.context).estimates
        spent = seen.spent(problem.game.features)
        rules = sum(step.rule is not None for step in root.walk())
        return Rehearsal(spent, unseen, seen.estimates, labels, self.cases, rules)

    @cached_property
    def _predictors(self) -> list[tuple[Mask, AdditivePredictor]]:
        problem, rng = self._problem, np.random.default_rng([self._seed, 2])
        fold_of = folds(case_ranks(self.cases, rng, problem.labels[self._rows]), FOLDS)
        fitted = []
        for fold in np.unique(fold_of):
            rest = self._rows[fold_of != fold]
            predictor = AdditivePredictor(problem.game, self._seed).fit_results(
                problem.results[rest], problem.labels[rest], problem.cases[rest]
            )
            fitted.append((fold_of == fold, predictor))
        return fitted


def _refitted(step: Node, predictor: AdditivePredictor, read: Callable[[Subset], Subset]) -> Node:
    return replace(
        step,
        model=step.model and predictor.model(read(step.tests)),
        branches=tuple(_refitted(branch, predictor, read) for branch in step.branches),
        otherwise=step.otherwise and _refitted(step.otherwise, predictor, read),
    )
