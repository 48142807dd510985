"""From the arguments of a new learner to its tests, its target and its price list."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from probing_gym.advice.reading import Test
from probing_gym.errors import InputError, amount
from probing_gym.live.terms import column_of
from probing_gym.tables import cells
from probing_gym.tables.column import Column
from probing_gym.tables.ids import why_left_out
from probing_gym.tables.options import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS, Reading, listed
from probing_gym.tables.priced import Priced, read_priced, with_prices
from probing_gym.tables.prices import read_prices
from probing_gym.tables.table import Table, read_table
from probing_gym.tasks.from_table import read_loss
from probing_gym.tasks.losses import CostMatrix


def declare(
    tests: Any,
    target: Any,
    classes: Any,
    label_range: Any,
    prices: Any,
    groups: Any,
    context: Any,
    past: Any,
    reading: Reading,
) -> tuple[list[Test], Test, Priced]:
    """The tests, the target and the prices. What is not declared is as `past` shows it."""
    name, outcome = cells.text(cells.to_cell(target)), None
    if (classes is None) == (label_range is None) and (past is None or classes is not None):
        raise InputError(
            "Say what an outcome can be, with either classes=['well', 'ill'] or, for a number, "
            "label_range=(0, 100)."
        )
    if classes is not None:
        outcome = _category_test(name, classes, MAX_CLASSES)
    elif label_range is not None:
        outcome = _number_test(name, label_range)
    if tests is None and past is not None:
        priced = read_priced(past, name, prices, reading, groups, context)
        for left_out, reason in priced.table.left_out.items():
            if "--drop" not in reason:
                priced.table.notes.append(f"Left out {why_left_out(left_out, reason)}")
        shown = [_test_of(column) for column in priced.table.columns]
        return shown, outcome or _test_of(priced.target), priced
    declared = _declared_tests(tests)
    if outcome is None:
        column = read_table(past, name, reading).target
        assert column is not None
        outcome = _test_of(column)
    return declared, outcome, _read_price_list(declared, outcome, prices, groups, context)


def _test_of(column: Column) -> Test:
    """The test that a column of past results declares."""
    if column.categories:
        return Test(column.name, "category", column.categories)
    seen = float(np.nanmin(column.values)), float(np.nanmax(column.values))
    kind = "date" if column.is_date else "number"
    return Test(column.name, kind, (), column.unit, seen, column.convention)


def _read_price_list(
    tests: Sequence[Test], target: Test, prices: Any, groups: Any, context: Any
) -> Priced:
    """The price list, in any form that `Task.from_table` takes, matched to declared tests."""
    table = Table("`tests`", [column_of(test) for test in tests], column_of(target), np.arange(2))
    if len({*table.names, target.name}) <= len(tests) or not all(table.names):
        raise InputError(
            f"The tests are {table.names}, and the target is {target.name!r}. Give each a name of "
            "its own."
        )
    return with_prices(table, read_prices(prices, groups, None, table.names), listed(context))


def read_stakes(target: Test, loss: Any, error_cost: Any) -> tuple[Any, float]:
    """The fields `loss` and `error_cost`, from the options of those names."""
    scorer, unit = read_loss(column_of(target), loss, error_cost)
    stored = scorer.matrix.tolist() if isinstance(scorer, CostMatrix) else scorer.name
    return stored, amount("error_cost", unit)


def _declared_tests(tests: Any) -> list[Test]:
    if not isinstance(tests, Mapping) or not 0 < len(tests) <= MAX_COLUMNS:
        raise InputError(
            f"tests is {tests!r:.80}. Give a dict of up to {MAX_COLUMNS:,} tests, each with its "
            "range or its categories, such as {'age': (20, 90), 'scan': ['clear', 'abnormal']}."
        )
    return [
        (_number_test if _is_range(kind) else _category_test)(cells.text(cells.to_cell(name)), kind)
        for name, kind in tests.items()
    ]


def _number_test(name: str, span: Any) -> Test:
    """From ``(low, high)`` or ``(low, high, unit)``."""
    with np.errstate(over="ignore"):
        ends = np.array(list(span)[:2] if _is_range(span) else [], dtype=np.float32)
    if not (len(ends) and np.isfinite(ends).all() and ends[0] < ends[1]):
        raise InputError(
            f"The range of {name!r} is {span!r}. Give its rough lowest and highest value, in "
            "that order, such as (20, 90)."
        )
    low, high, *unit = span
    return Test(name, "number", unit="".join(unit).strip(), seen=(float(low), float(high)))


def _category_test(name: str, categories: Any, most: int = MAX_CATEGORIES) -> Test:
    several = hasattr(categories, "__len__") and not isinstance(categories, str)
    words = [cells.text(cells.to_cell(each)) for each in categories] if several else []
    if not (2 <= len(set(words)) == len(words) <= most and all(words)):
        raise InputError(
            f"{name!r} is declared as {categories!r:.80}. Give from 2 to {most:,} "
            "different categories, none of them blank, or a number's rough range and perhaps its "
            "unit, such as (80, 320, 'mg/dL')."
        )
    # A set has no order of its own.
    return Test(name, "category", tuple(sorted(words) if isinstance(categories, set) else words))


def _is_range(kind: Any) -> bool:
    if not isinstance(kind, tuple | list | np.ndarray) or len(kind) not in (2, 3):
        return False
    has_ends = all(isinstance(end, Real) and not isinstance(end, bool) for end in kind[:2])
    return has_ends and all(isinstance(unit, str) for unit in kind[2:])
