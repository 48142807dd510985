"""A table with its prices: what `Task.from_table` and `advise` both start from."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probing_gym.errors import InputError, one_of, unknown
from probing_gym.tasks.arrays import Array
from probing_gym.tasks.encoding import Column, table_task
from probing_gym.tasks.losses import Absolute, CostMatrix, Loss, Squared
from probing_gym.tasks.tables import cells
from probing_gym.tasks.tables.mistakes import mistake_costs
from probing_gym.tasks.tables.options import Reading, listed
from probing_gym.tasks.tables.prices import PriceList, is_turney, read_prices
from probing_gym.tasks.tables.table import Table, read_table
from probing_gym.tasks.tables.together import rows_together
from probing_gym.tasks.task import Task

TASK_OPTIONS = ("groups", "context", "error_cost", "label_price", "loss", "order")


@dataclass(frozen=True, eq=False)
class Priced:
    table: Table
    target: Column
    prices: dict[str, float]
    groups: dict[str, dict[str, Any]]
    context: list[str]
    currency: str = ""


def read_priced(
    source: Any,
    target: object,
    prices: Any,
    reading: Reading,
    groups: Any = None,
    context: Any = (),
) -> Priced:
    """Read a table and its price list, and match the one to the other."""
    listing = read_prices(prices, groups) if is_turney(prices) else None
    table = read_table(source, target, reading, list(listing.prices) if listing else ())
    listing = listing or read_prices(prices, groups, reading.decimal, table.names)
    return with_prices(table, listing, listed(context))


def with_prices(table: Table, listing: PriceList, context: Sequence[str]) -> Priced:
    if table.target is None:
        raise InputError("The table has no target. Name the column to predict with --target.")
    names, goal = table.names, table.target.name
    free = cells.find_all("context feature", context, names)
    everything = [*names, *table.left_out, goal]
    notes, prices = list(listing.notes), dict[str, float]()

    def column_of(name: object) -> str:
        found = cells.match(name, everything)
        if found is None:
            raise InputError(
                f"{listing.source} has a price for a column that {table.source} does not have. "
                f"{unknown('column', name, names)}"
            )
        return found

    for given, price in listing.prices.items():
        name = column_of(given)
        if prices.setdefault(name, price) != price:
            raise InputError(f"{listing.source} has two different prices for {name!r}. Keep one.")
        if name not in names:
            reason = table.left_out.get(name, "it is the target")
            if "--drop" not in reason:
                notes.append(f"The price of {name!r} is not used: it is no feature ({reason}).")
    if listing.each is not None:
        prices = dict.fromkeys(names, listing.each)
    if unpriced := [name for name in names if name not in prices and name not in free]:
        raise InputError(
            f"{listing.source} has no price for {', '.join(map(repr, unpriced[:10]))}"
            f"{', ...' if len(unpriced) > 10 else ''}. Add a price, name what is known for free "
            "with --context, or leave a column out with --drop."
        )
    groups = {}
    for title, group in listing.groups.items():
        members = [name for name in map(column_of, listed(group["features"])) if name in names]
        if members:
            groups[title] = {"fee": group["fee"], "features": list(dict.fromkeys(members))}
    return Priced(
        replace(table, notes=[*table.notes, *notes]),
        table.target,
        {name: 0.0 if name in free else prices[name] for name in names},
        groups,
        free,
        listing.currency,
    )


def task_from_table(source: Any, *, target: Any, prices: Any, **options: Any) -> Task:
    """`Task.from_table`. What the reader dropped or guessed is said in one warning."""
    task, notes = task_and_notes(source, target, prices, options)
    if notes:
        warnings.warn(" ".join(notes), stacklevel=3)
    return task


def task_and_notes(
    source: Any, target: Any, prices: Any, options: Mapping[str, Any]
) -> tuple[Task, list[str]]:
    own = {name: value for name, value in options.items() if name in TASK_OPTIONS}
    rest = {name: value for name, value in options.items() if name not in TASK_OPTIONS}
    reading = Reading.from_options(rest, also=TASK_OPTIONS)
    priced = read_priced(source, target, prices, reading, own.get("groups"), own.get("context", ()))
    table = priced.table
    loss, error_cost = _loss(priced.target, own.get("loss"), own.get("error_cost", 1.0))
    task = table_task(
        table.source if table.format["type"] != "data frame" else "table",
        [_blank_as_category(column) if reading.use_blanks else column for column in table.columns],
        priced.target,
        prices=priced.prices,
        groups=priced.groups,
        context=priced.context,
        loss=loss,
        error_cost=error_cost,
        label_price=own.get("label_price"),
        order=own.get("order", "shuffled"),
        cases=rows_together(table.columns, table.owners),
        currency=priced.currency,
    )
    left_out = [f"Left out {name!r} ({reason})." for name, reason in table.left_out.items()]
    return task, [*table.notes, *(note for note in left_out if "--drop" not in note)]


def _loss(target: Column, loss: Any, error_cost: Any) -> tuple[Loss, float]:
    if not target.categories:
        kinds = {"squared": Squared, "absolute": Absolute}
        kind = kinds[one_of("loss for a number", "squared" if loss is None else loss, kinds)]
        span = float(target.values.min()), float(target.values.max())
        return kind(span), float(mistake_costs(error_cost, ()))
    if loss is not None and not isinstance(loss, str):
        return CostMatrix(target.categories, loss), error_cost
    one_of("loss for classes", loss or "zero_one", ["zero_one"])
    costs: Array = mistake_costs(error_cost, target.categories)
    dearest = float(costs.max())
    if np.array_equal(costs, dearest * (1 - np.eye(len(costs)))):
        return CostMatrix(target.categories), dearest
    return CostMatrix(target.categories, costs / dearest), dearest


def _blank_as_category(column: Column) -> Column:
    """A blank becomes a result of its own: a category, or a number below all the others."""
    blank = np.isnan(column.values)
    if not blank.any() or blank.all():
        return column
    if column.categories:
        values = np.where(blank, len(column.categories), column.values)
        return Column(column.name, values, (*column.categories, "(blank)"))
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    below = low - ((high - low) / 2 or 1.0)
    return replace(column, values=np.where(blank, below, column.values))
