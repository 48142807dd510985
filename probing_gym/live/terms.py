"""What the user declared: the tests, their prices and the stakes, and the game that they make."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from probing_gym.advice.plan import encode_results
from probing_gym.advice.reading import Test
from probing_gym.arrays import Floats, Values
from probing_gym.errors import unknown
from probing_gym.game.limits import Limits
from probing_gym.game.observations import Layout
from probing_gym.game.probing import ProbingGame, SequentialGame, TwoStepGame
from probing_gym.tables.column import Column
from probing_gym.tasks.encoding import encode
from probing_gym.tasks.features import Features
from probing_gym.tasks.losses import Absolute, CostMatrix, Loss, Squared
from probing_gym.tasks.user_arrays import price
from probing_gym.text import quantity

FARTHEST = 2.0
"""A range is rough, so a result is held back only this many half ranges from its middle."""
NUMBER_LOSSES = {"squared": Squared, "absolute": Absolute}


@dataclass(frozen=True, kw_only=True)
class Terms:
    """All that is fixed when a learner is made. The fields are stored under their names."""

    tests: Sequence[Test]
    target: Test
    prices: dict[str, float]
    groups: dict[str, dict[str, Any]]
    context: Sequence[str]
    currency: str
    loss: Any
    """For a number "squared" or "absolute", and for classes ``loss[truth][decision]``."""
    error_cost: float
    label_price: float
    budget: float | None
    expected_cases: int
    sequential: bool

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Terms":
        def fixed(value: Any) -> Any:
            return tuple(value) if isinstance(value, list) else value

        *tests, target = (
            Test(**{key: fixed(value) for key, value in test.items()})
            for test in [*data["tests"], data["target"]]
        )
        return cls(**{**data, "tests": tests, "target": target})

    @cached_property
    def features(self) -> Features:
        """As a table's, if each number's results were the two ends of its range."""
        _, features = encode([column_of(test) for test in self.tests])
        return price(features.with_context(self.context), self.prices).grouped(self.groups)

    @cached_property
    def scorer(self) -> Loss:
        if not self.target.categories:
            low, high = self.target.seen
            return NUMBER_LOSSES[self.loss]((low, high))
        is_plain = np.array_equal(self.loss, 1 - np.eye(len(self.loss)))
        return CostMatrix(self.target.categories, None if is_plain else self.loss)

    def game(self, horizon: int, action_format: str) -> ProbingGame:
        return (SequentialGame if self.sequential else TwoStepGame)(
            horizon=horizon,
            delay=0,
            action_format=action_format,
            features=self.features,
            limits=Limits(self.features, budget=self.budget),
            loss=self.scorer,
            error_cost=self.error_cost,
            labels_cost=self.label_price > 0,
            label_price=self.label_price,
            predictors=None,
            layout=Layout(self.features, self.scorer),
            target=self.target.name,
            currency=self.currency,
        )

    def columns(self, test: int, results: Floats) -> Values:
        """One test's results as rows of its columns in an observation. A blank is all 0."""
        values = encode_results(self._alone[test], results[:, None])[:, :-1]
        return np.where(np.isnan(values), 0, values.clip(-FARTHEST, FARTHEST)).astype(np.float32)

    def encoded(self, test: int, fact: str | float | None) -> Values:
        """`columns`, for one stored result."""
        return self.columns(test, np.array([to_number(self.tests[test], fact)])).ravel()

    @cached_property
    def _alone(self) -> list[Features]:
        return [encode([column_of(test)])[1] for test in self.tests]

    def mistake(self, decision: str | float, outcome: str | float | None) -> float:
        """What a decision turned out to cost."""
        pair = [to_number(self.target, each) for each in (decision, outcome)]
        return self.error_cost * float(self.scorer(*pair))


def to_fact(test: Test, value: float) -> str | float | None:
    """A result as it is stored: a number, a category's name, or None for none."""
    if math.isnan(value):
        return None
    return test.categories[int(value)] if test.categories else float(value)


def to_number(test: Test, fact: Any) -> float:
    """The reverse of `to_fact`."""
    if fact is None:
        return math.nan
    return test.categories.index(fact) if test.categories else float(fact)


def read_outcome(target: Test, outcome: Any) -> tuple[str | float | None, str]:
    """A raw outcome as it is stored, and anything worth saying about it."""
    value, remark = target.read(outcome)
    if remark and math.isnan(value):
        raise unknown("outcome", outcome, target.categories)
    return to_fact(target, value), beyond_range(target, value, 1.0) or remark


def beyond_range(test: Test, value: float, reach: float = FARTHEST) -> str:
    """A note, if the agent is shown a number nearer to the declared range than `value`."""
    if test.type != "number":
        return ""
    low, high = test.seen
    margin = (reach - 1) * (high - low) / 2
    if not (value < low - margin or value > high + margin):
        return ""
    numbers = value, low, high, min(max(value, low - margin), high + margin)
    words = "{} is {}, outside its range of {} to {}, and was taken for {}."
    return words.format(test.name, *(quantity(number, 6) for number in numbers))


def column_of(test: Test) -> Column:
    """A column whose results are the ends of the test's range."""
    ends = np.array(test.seen or (0.0, 1.0))
    return Column(test.name, ends, test.categories, test.unit, is_date=test.type == "date")
