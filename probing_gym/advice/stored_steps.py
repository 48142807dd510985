"""A panel or a tree as JSON data. Damaged data raises an error from `DAMAGE`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from probing_gym.advice.reading import Test
from probing_gym.advice.steps import Node, Rule, Substitution
from probing_gym.arrays import Floats
from probing_gym.learning.additive.model import AdditiveModel, Basis
from probing_gym.tasks.features import Subset

Data = dict[str, Any]
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
MOST_LEVELS, MOST_FACTORS = 20, 10

# The file's keys, in the order of the fields that they fill.
BASIS_KEYS = ("feature", "table", "knots", "blank")
RULE_KEYS = ("test", "cuts", "routes")
MODEL_KEYS = ("mean", "covariance", "weights", "bias", "base")


def steps_to_data(root: Node) -> Data:
    """The file's `blocks` and `root`."""
    bases = list(dict.fromkeys(b for model in root.models() for term in model.terms for b in term))

    def model_data(model: AdditiveModel) -> Data:
        terms = [[bases.index(basis) for basis in term] for term in model.terms]
        return {"terms": terms} | pick(model, MODEL_KEYS)

    def step_data(step: Node) -> Data:
        data: Data = {"tests": sorted(step.tests)}
        if step.rule is not None:
            data["rule"] = pick(step.rule, RULE_KEYS)
            data["branches"] = [step_data(branch) for branch in step.branches]
        if step.otherwise is not None:
            data["otherwise"] = step_data(step.otherwise)
        if step.model is not None:
            data["model"] = model_data(step.model)
        if step.substitutions is not None:
            data["substitutions"] = [
                {"missing": sorted(lost), "added": sorted(new), "model": own and model_data(own)}
                for lost, new, own in step.substitutions
            ]
        return data

    return {"blocks": [pick(basis, BASIS_KEYS) for basis in bases], "root": step_data(root)}


class StepReader:
    """Reads steps, and checks that each part fits the `tests` and the number of `classes`."""

    def __init__(self, tests: Sequence[Test], classes: int, blocks: list[Data]) -> None:
        self._tests, self._classes = tests, classes
        self._bases = [self._basis(block) for block in blocks]

    def step(self, data: Data, level: int = 0) -> Node:
        check(level < MOST_LEVELS)
        branches = tuple(self.step(branch, level + 1) for branch in data.get("branches", ()))
        rule = self._rule(data["rule"], len(branches)) if "rule" in data else None
        check(bool(rule) == bool(branches))
        model = otherwise = options = None
        if rule is not None and rule.test is not None:
            otherwise = self.step(data["otherwise"], level + 1)
        else:
            model = self._model(data["model"])
        if "substitutions" in data:
            options = tuple(self._substitution(option) for option in data["substitutions"])
        return Node(subset(data["tests"], self._tests), model, rule, branches, otherwise, options)

    def _rule(self, data: Data, branches: int) -> Rule:
        test = None if data["test"] is None else place(data["test"], len(self._tests))
        check(test is not None or self._classes > 0)
        cuts = numbers(data["cuts"], -1)
        routes = tuple(place(route, branches) for route in data["routes"])
        if routes:
            check(test is not None and len(routes) >= len(self._tests[test].categories) > 0)
        else:
            check(len(cuts) + 1 == branches and (np.diff(cuts) >= 0).all())
        return Rule(test, tuple(cuts.tolist()), routes)

    def _substitution(self, data: Data) -> Substitution:
        missing, added = subset(data["missing"], self._tests), subset(data["added"], self._tests)
        return Substitution(missing, added, self._model(data["model"]) if added else None)

    def _basis(self, data: Data) -> Basis:
        feature, table = place(data["feature"], len(self._tests)), numbers(data["table"], -1, -1)
        check(table.size > 0)
        knots = None if data["knots"] is None else numbers(data["knots"], len(table))
        check(knots is not None or len(table) >= len(self._tests[feature].categories) > 0)
        blank = None if data["blank"] is None else numbers(data["blank"], table.shape[1])
        return Basis(feature, table, knots, blank)

    def _model(self, data: Data) -> AdditiveModel:
        bases, outputs = self._bases, self._classes or 1
        terms = [tuple(bases[place(index, len(bases))] for index in term) for term in data["terms"]]
        check(all(0 < len(term) <= MOST_FACTORS for term in terms))
        width = sum(math.prod(basis.table.shape[1] for basis in term) for term in terms)
        shapes = (width,), (width, width), (width, outputs), (outputs,), (outputs,)
        parts = [numbers(data[key], *shape) for key, shape in zip(MODEL_KEYS, shapes, strict=True)]
        model = AdditiveModel(terms, *parts)
        check(np.allclose(model.covariance, model.covariance.T))
        np.linalg.cholesky(model.covariance + 1e-3 * np.eye(width))  # As the model will invert it.
        return model


def check(holds: object) -> None:
    if not holds:
        raise ValueError("the parts of the file do not fit together")


def place(index: object, count: int) -> int:
    """An index into `count` things. Other tools may have written 3 as 3.0."""
    check(isinstance(index, int | float) and 0 <= index < count and index == int(index))
    return int(index)  # type: ignore[call-overload, no-any-return]


def subset(indices: list[Any], among: Sequence[object]) -> Subset:
    check(isinstance(indices, list))
    return frozenset(place(index, len(among)) for index in indices)


def numbers(given: Any, *shape: int) -> Floats:
    """Finite numbers in this `shape`, in which -1 is any length."""
    array = np.array(given)
    check(array.dtype.kind in "if" or all(isinstance(entry, int | float) for entry in array.flat))
    array = array.astype(np.float64).reshape(shape if 0 in shape else array.shape)
    check(np.isfinite(array).all() and array.ndim == len(shape))
    check(all(wanted in (-1, found) for wanted, found in zip(shape, array.shape, strict=True)))
    return array


def pick(part: object, keys: tuple[str, ...]) -> Data:
    return {key: getattr(part, key) for key in keys}
