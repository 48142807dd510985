"""What can be bought, and what it costs."""

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from probing_gym.arrays import Array, Floats, Mask, frozen
from probing_gym.errors import InputError, amount, unknown
from probing_gym.text import quantity, show_date

FeatureRef = int | str
"""A feature's index or its name."""
Subset = frozenset[int]
"""Some features, by index."""
Prices = float | Sequence[float] | Array | Mapping[str, float]


@dataclass(frozen=True)
class Feature:
    """What one price buys: one column, or the several columns of a category."""

    name: str
    columns: tuple[int, ...]
    price: float = 0.0
    context: bool = False
    """Free, and shown before the purchase."""
    alias: str = field(default="", kw_only=True)
    """Another name that it answers to."""
    categories: tuple[str, ...] = ()
    """Two categories share one column, as -1 and 1. More have a 0/1 column each."""
    centre: float = 0.0
    scale: float = 1.0
    """A number's value in its own `unit` is ``centre + scale * column``."""
    unit: str = ""
    is_date: bool = False
    """Whether the number counts days since 1970."""
    blank: float | None = None
    """The result that stands for a blank, where a blank counts as a result."""

    def results(self, values: Array) -> Floats:
        """Its columns in their own unit, or its category's index, from all columns' values."""
        columns = values[..., list(self.columns)].astype(np.float64)
        if len(self.categories) > 2:
            return np.asarray(columns.argmax(axis=-1, keepdims=True), dtype=np.float64)
        if self.categories:
            return (columns[..., -1:] > 0).astype(np.float64)
        results = self.centre + self.scale * columns
        # Rounding hides the float32 noise that centring leaves on a 0.
        digits = 5 - int(np.floor(np.log10(self.scale)))
        return results.round(digits) + 0.0 if self.centre and not self.is_date else results

    def column(self, results: Array) -> Array:
        """The inverse of `results`, for a number or two categories. It is kept within [-1, 1]."""
        if self.categories:
            return 2.0 * results - 1
        return ((results - self.centre) / self.scale).clip(-1, 1)

    def describe(self, values: Array) -> str:
        """This feature's result as a person reads it, given the values of all columns."""
        results = self.results(values).tolist()
        if self.categories:
            return self.categories[int(results[0])]
        if self.is_date:  # Ten minutes keep float32 noise from turning midnight into the eve.
            return show_date(results[0] + 1 / 144)
        return " ".join([*map(quantity, results), self.unit]).strip()


@dataclass(frozen=True)
class Group:
    """Features that share a fee, paid once in a round in which any of them is bought."""

    name: str
    fee: float
    features: tuple[int, ...]


class Features:
    """A task's features, with their prices and the bounds of their columns.

    A column that belongs to no feature is the free constant 1. A *mask* has one truth value
    for each feature, along its last axis.
    """

    def __init__(
        self, items: Iterable[Feature], low: Array, high: Array, groups: Iterable[Group] = ()
    ) -> None:
        self._items = tuple(replace(item, price=0.0) if item.context else item for item in items)
        self.groups = tuple(groups)
        self.low = frozen(np.array(low, dtype=np.float32))
        self.high = frozen(np.array(high, dtype=np.float32))
        self.names = tuple(item.name for item in self._items)
        self.prices = frozen(np.array([item.price for item in self._items], dtype=np.float64))
        self.context = frozen(np.array([item.context for item in self._items], dtype=bool))
        self._indices = {name: index for index, name in enumerate(self.names)}
        if len(self._indices) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"Two features are named {twice!r}. Give each its own name.")
        aliases = {item.alias: index for index, item in enumerate(self._items) if item.alias}
        self._indices = aliases | self._indices
        owner = np.full(len(self.low), -1)
        for index, item in enumerate(self._items):
            owner[list(item.columns)] = index
        self.owner = frozen(owner)
        """The feature of each column, or -1 for the constant."""
        self.constant = frozen(owner < 0)
        """Which column is the constant, if any is."""
        self.magnitude = frozen(_magnitude(self.low, self.high))
        """Dividing a column by this puts it in [-1, 1]."""

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Feature]:
        return iter(self._items)

    def __getitem__(self, feature: FeatureRef) -> Feature:
        return self._items[self.index(feature)]

    def __repr__(self) -> str:
        return f"Features({dict(zip(self.names, self.prices.tolist(), strict=True))})"

    def index(self, feature: FeatureRef) -> int:
        """The index of a feature that is given by index or by name."""
        if isinstance(feature, str):
            if feature not in self._indices:
                raise unknown("feature", feature, self.names)
            return self._indices[feature]
        is_index = isinstance(feature, int | np.integer) and not isinstance(feature, bool)
        if not (is_index and 0 <= feature < len(self._items)):
            raise InputError(
                f"There is no feature {feature!r}. Give a name, or an index from 0 to "
                f"{len(self) - 1}."
            )
        return int(feature)

    def mask(self, features: Iterable[FeatureRef] | Mask) -> Mask:
        """A new mask of the given indices or names. A mask of truth values is copied."""
        if isinstance(features, list | tuple) and _are_truth_values(features):
            features = np.array(features)
        if isinstance(features, np.ndarray) and features.dtype == bool:
            if features.shape != (len(self),):
                raise InputError(
                    f"The mask has shape {features.shape}. Give {len(self)} truth values."
                )
            return features.copy()
        if isinstance(features, str) or not hasattr(features, "__iter__"):
            raise InputError(f"Expected a list of features, such as [{features!r}].")
        mask = np.zeros(len(self._items), dtype=bool)
        indices = [self.index(feature) for feature in features]
        if len(indices) == len(mask) > len(set(indices)) and max(indices) <= 1:
            raise InputError(
                f"{indices} looks like a mask, but numbers are indices. Give True and False, or "
                "name each feature once."
            )
        for index in indices:
            mask[index] = True
        return mask

    def columns(self, mask: Mask) -> Mask:
        """The columns seen on buying `mask`: its own, the context's and the constant."""
        seen: Mask = (mask | self.context).take(self.owner, axis=-1) | self.constant
        return seen

    def reading(self, columns: Mask) -> Mask:
        """The features that must be bought to see `columns` (a truth value for each)."""
        touched = [columns[..., list(item.columns)].any(axis=-1) for item in self._items]
        needed: Mask = np.stack(touched, axis=-1) & ~self.context
        return needed

    def running_cost(self, mask: Mask) -> Floats:
        """The bill for `mask` up to and including each feature, group fees included."""
        bought = mask & ~self.context
        charges = bought * self.prices
        for group in self.groups:
            members = sorted(group.features)
            inside = bought[..., members]
            charges[..., members] += group.fee * (inside & (inside.cumsum(axis=-1) == 1))
        # A running sum adds in one order, so one mask and a batch agree to the last bit.
        bills: Floats = charges.cumsum(axis=-1)
        return bills

    def cost(self, mask: Mask) -> Any:
        """The bill for `mask`: a number, or one for each row of a stack of masks."""
        return self.running_cost(mask)[..., -1][()]

    def unpaid_fees(self, held: Mask) -> Floats:
        """For each feature, the group fees that buying it after `held` would add to its price."""
        fees, bought = np.zeros(held.shape), held & ~self.context
        for group in self.groups:
            members = list(group.features)
            fees[..., members] += group.fee * ~bought[..., members].any(axis=-1, keepdims=True)
        return fees

    def bill(self, subset: Iterable[int]) -> float:
        """The cost of `subset` without the noise of a sum, so that 0.1 and 0.2 come to 0.3."""
        return float(f"{self.cost(self.mask(subset)):.14g}")

    def repriced(self, prices: Prices | None = None, scale: float = 1.0) -> "Features":
        """The same features at other `prices`, with prices and fees multiplied by `scale`.

        `prices` is one number for all, one for each feature, or a dict of those that change.
        """
        own = self.prices.tolist() if prices is None else self._read_prices(prices)
        items = [
            replace(item, price=amount(f"The price of {item.name!r}", price * scale))
            for item, price in zip(self._items, own, strict=True)
        ]
        groups = [replace(group, fee=group.fee * scale) for group in self.groups]
        return Features(items, self.low, self.high, groups)

    def grouped(self, groups: Mapping[str, Mapping[str, Any]]) -> "Features":
        """The same features in `groups`: ``{"blood": {"fee": 2.1, "features": [4, 5]}}``."""
        form = "Give groups such as {'blood': {'fee': 2.1, 'features': [0, 1]}}."
        if not isinstance(groups, Mapping):
            raise InputError(f"groups is {groups!r}. {form}")
        made = []
        for name, group in groups.items():
            if not isinstance(group, Mapping) or set(group) != {"fee", "features"}:
                raise InputError(f"Group {name!r} is {group!r}. {form}")
            members = tuple(np.flatnonzero(self.mask(group["features"])).tolist())
            made.append(Group(str(name), amount(f"The fee of {name!r}", group["fee"]), members))
        return Features(self._items, self.low, self.high, made)

    def with_context(self, context: Iterable[FeatureRef]) -> "Features":
        """The same features, with those in `context` free and shown before the purchase."""
        free = self.mask(context) | self.context
        items = [replace(item, context=bool(flag)) for item, flag in zip(self, free, strict=True)]
        return Features(items, self.low, self.high, self.groups)

    def _read_prices(self, prices: Any) -> list[float]:
        given: list[Any]
        if hasattr(prices, "items"):  # A dict, or a pandas Series.
            given = self.prices.tolist()
            for feature, price in prices.items():
                given[self.index(feature)] = price
        elif isinstance(prices, numbers.Real | str) or not hasattr(prices, "__len__"):
            given = [prices] * len(self)
        else:
            given = np.atleast_1d(prices).tolist() if isinstance(prices, np.ndarray) else [*prices]
        if len(given) != len(self):
            raise InputError(
                f"prices has length {len(given)}, but there are {len(self)} features. "
                "Give one price for each feature, one number for all, or a dict by name."
            )
        return [
            amount(f"The price of {name!r}", price)
            for name, price in zip(self.names, given, strict=True)
        ]


def subset_of(mask: Mask) -> Subset:
    return frozenset(np.flatnonzero(mask).tolist())


def _magnitude(low: Array, high: Array) -> Floats:
    largest = np.maximum(np.abs(low), np.abs(high)).astype(np.float64)
    return np.where(largest > 0, largest, 1.0)


def _are_truth_values(entries: Sequence[object]) -> bool:
    return bool(entries) and all(isinstance(entry, bool | np.bool_) for entry in entries)
