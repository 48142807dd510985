"""The analyst's question: a task, and its past cases as they were written down."""

import copy
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from probing_gym.advice.floors import Floors
from probing_gym.arrays import Array
from probing_gym.errors import InputError, amount
from probing_gym.game import ProbingGame
from probing_gym.tables import cells
from probing_gym.tables.column import Column
from probing_gym.tables.options import listed
from probing_gym.tables.priced import Priced, with_prices
from probing_gym.tables.prices import read_prices
from probing_gym.tables.table import Table
from probing_gym.tables.together import rows_together
from probing_gym.tasks.catalog import make_task
from probing_gym.tasks.encoding import decode
from probing_gym.tasks.features import Subset, subset_of
from probing_gym.tasks.from_table import priced_task, read_loss
from probing_gym.tasks.sources import Rows, Stream
from probing_gym.tasks.task import Task

DRAWN_ROWS = 4_000


class Problem:
    """The prices and the loss are those of the task's `game`. The rows are `table`'s.

    Args:
        min_recall: the least share of a class that must be found, as `Floors` takes it.
        require: the names of the tests that every case buys.
        current: the names of the tests that are bought today, or "nothing", or "all".
    """

    def __init__(
        self,
        task: Task,
        table: Table,
        budget: float | None = None,
        min_recall: Any = None,
        require: Any = None,
        current: Any = None,
    ) -> None:
        assert table.target is not None
        if not task.error_cost:
            raise InputError(
                "Mistakes cost nothing, so no test can pay. Give --error-cost above 0."
            )
        self.game: ProbingGame = gym.make("SequentialProbing-v0", task=task).get_wrapper_attr(
            "game"
        )
        self.table, self.columns, self.target = table, table.columns, table.target
        self.budget = math.inf if budget is None else amount("--budget", budget)
        self.results = np.column_stack([column.values for column in table.columns])
        """Rows by features, with NaN for a blank."""
        self.labels: Array = table.target.values.astype(int if task.loss.classes else float)
        self.cases = rows_together(table.columns, table.owners)
        self.context = subset_of(task.features.context)
        self.for_sale = subset_of(~task.features.context)
        self.price = cache(task.features.bill)
        self.floors = Floors(min_recall, self.game)
        self.required = self._tests("--require", () if require is None else require)
        self.current = None if current is None else self._tests("--current", current)
        if not self.affordable(self.required):
            raise InputError(self._past_budget())

    @classmethod
    def of(
        cls,
        priced: Priced,
        error_cost: Any,
        loss: str | None = None,
        budget: float | None = None,
        **demands: Any,
    ) -> "Problem":
        """The problem of a user's table."""
        _check_loss(priced.target, loss)
        task = priced_task(priced, loss=loss, error_cost=error_cost)
        return cls(task, priced.table, budget, **demands)

    @classmethod
    def named(
        cls,
        name: str,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
        error_cost: Any = None,
        loss: str | None = None,
        budget: float | None = None,
        **demands: Any,
    ) -> "Problem":
        """A named task, as it is or with the prices, groups and context among the `options`."""
        task, options = make_task(Task, name, None, {"horizon": DRAWN_ROWS}), options or {}
        table = _table_of(task, seed)
        assert table.target is not None
        _check_loss(table.target, loss)
        if error_cost is not None or loss is not None:
            stakes = task.error_cost if error_cost is None else error_cost
            new_loss, new_cost = read_loss(table.target, loss, stakes)
            task = replace(task, loss=new_loss, error_cost=new_cost)
        return cls(_repriced(task, table, options), table, budget, **demands)

    def for_fold(self, held_out: Array) -> "Problem":
        """The problem of a stand-in that does without the rows `held_out`."""
        other = copy.copy(self)
        other.floors = self.floors.for_fold(1 - len(held_out) / len(self.labels))
        return other

    def affordable(self, tests: Subset) -> bool:
        return self.price(tests) <= self.budget

    def names(self, tests: Iterable[int]) -> list[str]:
        return [self.game.feature_names[test] for test in sorted(tests)]

    def _tests(self, flag: str, given: Any) -> Subset:
        """The tests for sale that `given` names. What is free is held in any event."""
        features = self.game.feature_names
        unusable = {**self.table.left_out, self.target.name: "it is the target"}
        words = {"nothing": frozenset[int](), "none": frozenset[int](), "all": self.for_sale}
        entries = listed(given)
        word = cells.match(entries[0], words) if len(entries) == 1 else None
        if word and not cells.match(word, features):
            return words[word]
        try:
            found = cells.find_all("test", entries, features)
        except InputError as error:
            for entry in [*entries, *",".join(entries).split(",")]:
                if name := cells.match(entry, unusable):
                    raise InputError(
                        f"{flag} names {name!r}, which is no feature ({unusable[name]}). Leave it "
                        "out."
                    ) from None
            raise InputError(f"{flag}: {error}") from None
        return self.for_sale.intersection(map(features.index, found))

    def _past_budget(self) -> str:
        price = self.price(self.required)
        fees = price - self.game.prices[sorted(self.required)].sum()
        return (
            f"The required tests ({', '.join(self.names(self.required))}) cost {price:,.10g}"
            f"{f', with {fees:,.10g} in shared fees' if fees > 1e-9 * price else ''}, and --budget "
            f"is {self.budget:,.10g}. Raise the budget to {price:,.10g}, or require fewer tests."
        )


def _check_loss(target: Column, loss: str | None) -> None:
    if loss is not None and target.categories:
        raise InputError(
            f"--loss is for a number, and {target.name!r} holds classes. Drop it, or pass "
            "--kind regression."
        )


def _table_of(task: Task, seed: int) -> Table:
    """A task's rows in their own units. A synthetic task's rows are drawn."""
    notes = []
    if isinstance(task.source, Rows):
        values, labels = task.source.values, task.source.labels
    else:
        values, labels = Stream(task.source, seed, DRAWN_ROWS).take(DRAWN_ROWS)
        notes = [f"{task.name} is synthetic: these are {DRAWN_ROWS:,} rows drawn with seed {seed}."]
    if labels.ndim > 1:
        raise InputError(f"Task {task.name!r} is not a table of cases. Try clinic or heart.")
    columns = [
        Column(feature.name, results, feature.categories, feature.unit)
        for feature, results in zip(task.features, decode(task.features, values).T, strict=True)
    ]
    target = Column(task.target, labels.astype(np.float64), task.loss.classes)
    return Table(task.name, columns, target, np.arange(len(labels)), {"type": "task"}, notes)


def _repriced(task: Task, table: Table, options: Mapping[str, Any]) -> Task:
    features = task.features
    free = [*(feature.name for feature in features if feature.context), *options.get("context", ())]
    listing = read_prices(options.get("prices", 0), options.get("groups"), columns=table.names)
    priced = with_prices(table, listing, free)
    if "prices" in options:
        features = features.repriced(priced.prices).grouped(priced.groups)
    currency = priced.currency or task.currency
    return replace(task, features=features.with_context(priced.context), currency=currency)
