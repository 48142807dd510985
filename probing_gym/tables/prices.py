"""Price lists: one number, a dict, a table, or Turney's .expense and .group files."""

import numbers
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from probing_gym.errors import InputError, amount, unknown
from probing_gym.tables import cells, delimited
from probing_gym.tables.columns import RawColumn
from probing_gym.tables.conversion import category_codes, read_columns
from probing_gym.tables.files import read_bytes, read_sheet
from probing_gym.tables.grid import COMPUTE, Sheet, quoted
from probing_gym.tables.options import Reading

HEADINGS = {
    "feature": ("feature", "test", "column", "name", "variable", "attribute", "item"),
    "price": ("price", "cost", "own price", "unit price", "unit cost"),
    "group": ("group", "panel"),
    "group fee": ("group fee", "fee", "group cost", "group price", "shared fee", "panel fee"),
}


@dataclass
class PriceList:
    source: str = "The price list"
    prices: dict[str, float] = field(default_factory=dict)
    each: float | None = None
    """The one price of every feature, in place of `prices`."""
    groups: dict[str, dict[str, Any]] = field(default_factory=dict)
    """As `Features.grouped` takes them."""
    currency: str = ""
    notes: list[str] = field(default_factory=list)


def read_prices(
    prices: Any, groups: Any = None, decimal: str | None = None, columns: Sequence[str] = ()
) -> PriceList:
    """Read `prices` in any of its forms. `groups` is a dict, or the path of a .group file."""
    group_file = Path(groups) if isinstance(groups, str | os.PathLike) else None
    if is_turney(prices):
        found = _read_turney(Path(prices), group_file)
    elif group_file is not None:
        raise InputError("A .group file goes with a .expense file. Give that as the prices.")
    elif isinstance(prices, numbers.Real):
        found = PriceList(each=amount("The price", prices))
    elif isinstance(prices, str) and _is_money(prices) and not os.path.exists(prices):
        value, currency = read_money("--prices", prices, decimal)
        found = PriceList(each=value, currency=currency)
    elif isinstance(prices, str | os.PathLike) or hasattr(prices, "columns"):
        found = _read_price_table(prices, decimal, columns)
    elif hasattr(prices, "items"):
        own = {str(name): amount(f"The price of {name!r}", x) for name, x in prices.items()}
        found = PriceList(prices=own)
    else:
        raise InputError(
            f"prices is {prices!r}. Give one number for all, a dict by column, or a price list."
        )
    if groups is not None and group_file is None:
        if not isinstance(groups, Mapping) or not all(
            isinstance(group, Mapping) and set(group) == {"fee", "features"}
            for group in groups.values()
        ):
            raise InputError(
                f"groups is {groups!r}. Give groups such as "
                "{'blood': {'fee': 2.1, 'features': ['chol', 'fbs']}}."
            )
        found.groups |= {name: dict(group) for name, group in groups.items()}
    return found


def is_turney(prices: Any) -> bool:
    is_path = isinstance(prices, str | os.PathLike)
    return is_path and Path(prices).suffix.lower() in (".expense", ".group")


def read_money(what: str, words: str, decimal: str | None = None) -> tuple[float, str]:
    """An amount that was typed, such as "$1,000" or "2,50", and its currency sign."""
    number = cells.read_number(words)
    if number is None or not _is_money(words):
        raise InputError(f"{what} is {quoted(words)}. Give an amount, such as 250 or 12.5.")
    ordered = number[1::-1] if decimal == "," else number[:2]
    return amount(what, next(value for value in ordered if value is not None)), number.unit


def _is_money(words: str) -> bool:
    number = cells.read_number(words)
    return number is not None and (not number.unit or cells.is_currency(number.unit))


def _read_price_table(source: Any, decimal: str | None, columns: Sequence[str]) -> PriceList:
    reading = Reading(decimal=decimal)
    try:
        sheet = read_sheet(source, reading, HEADINGS["price"])
    except InputError as error:
        # The flags that such a message offers belong to the table of cases.
        problem = re.split(r"(?<=\.) (?=[^.]*--)", str(error))[0]
        raise InputError(f"{problem} A price list has the columns feature and price.") from None
    roles = _roles(sheet, columns)
    names = [cells.text(cell) for cell in sheet.columns[roles["feature"]]]
    money = [
        RawColumn(sheet, roles[role], reading, "number")
        for role in ("price", "group fee")
        if role in roles
    ]
    for name in roles.values():
        if cells.UNCOMPUTED in sheet.columns[name].tolist():
            raise InputError(
                f"{sheet.source}: the formulas in column {name!r} were never computed. {COMPUTE}"
            )
    for column in money:
        stray = column.strays("number")
        stray[column.limits] = True
        if stray.any():
            raise column.error(stray, "is not an amount in the list's currency. Correct it.")
    price, *fee = read_columns(money)
    said = [*sheet.notes, *(note for column in money for note in column.notes)]
    notes = [f"{sheet.source}: {re.sub(r' --[a-z].*', '', note)}" for note in said]
    found = PriceList(sheet.source, notes=notes)
    signs = [price.unit, *re.findall(r"[(\[](.+?)[)\]]", roles["price"])]
    found.currency = next(filter(cells.is_currency, signs), "")
    codes, group_names = np.full(len(names), -1), list[str]()
    if "group" in roles:
        titles = RawColumn(sheet, roles["group"], Reading(missing=["none"]))
        codes, group_names, _ = category_codes(titles)
    for row, name in enumerate(names):
        where, own = f"{sheet.source}, {sheet.where(row)}", float(price.values[row])
        if not name:
            raise InputError(f"{where}: the price names no feature. Add the column's name.")
        if np.isnan(own):
            raise InputError(f"{where}: {name!r} has no price. Give one; 0 is allowed.")
        if found.prices.setdefault(name, amount(f"{where}: the price of {name!r}", own)) != own:
            raise InputError(f"{where}: {name!r} has a second, different price. Keep one.")
        shared = float(fee[0].values[row]) if fee else np.nan
        if codes[row] >= 0:
            _join(found, group_names[codes[row]], name, shared, where)
        elif shared > 0:
            raise InputError(f"{where}: {name!r} has a group fee but no group. Name its group.")
    for title, group in found.groups.items():
        if group["fee"] is None and fee:
            raise InputError(f"{sheet.source}: group {title!r} has no fee. Give one; 0 is allowed.")
    if found.groups and not fee:
        found.groups = {}
        found.notes.append(f"{sheet.source} has no column 'group fee', so its groups share none.")
    return found


def _roles(sheet: Sheet, columns: Sequence[str]) -> dict[str, str]:
    """Which column is the feature, the price, the group and the fee."""
    names = list(sheet.columns)
    roles: dict[str, str] = {}
    plain = {name: cells.name_key(re.sub(r"[(\[].*|[-$€£]", " ", name)) for name in names}
    for role, headings in HEADINGS.items():
        if fitting := [name for heading in headings for name in names if plain[name] == heading]:
            roles[role] = fitting[0]
    if "price" not in roles and "group" not in roles and "group fee" in roles:
        roles["price"] = roles.pop("group fee")
    listing = {
        name: sum(cells.match(cell, columns) is not None for cell in sheet.columns[name][:50])
        for name in names
    }
    best = max(listing, key=listing.__getitem__)
    if sheet.has_header and not listing.get(roles.get("feature", "")) and listing[best]:
        roles["feature"] = best
    if not sheet.has_header and len(names) in (2, 4):
        return dict(zip(HEADINGS, names, strict=False))
    if len(names) == 2 and "feature" in roles:
        roles["price"] = next(name for name in names if name != roles["feature"])
    unused = [name for name in names if name not in roles.values()]
    if "feature" not in roles or "price" not in roles or roles["feature"] == roles["price"]:
        raise InputError(
            f"{sheet.source} has the columns {', '.join(map(quoted, names[:8]))}. A price list "
            "needs the columns feature and price, and may have group and group fee."
        )
    if unused:
        sheet.notes.append(
            f"Did not use {', '.join(map(quoted, unused))}: a price list's columns are feature, "
            "price, group and group fee."
        )
    return roles


def _join(found: PriceList, title: str, name: str, fee: float, where: str) -> None:
    """Put a feature in a group, whose fee may stand on one of its rows or on all."""
    group = found.groups.setdefault(title, {"fee": None, "features": []})
    group["features"].append(name)
    if not np.isnan(fee):
        fee = amount(f"{where}: the fee of group {title!r}", fee)
        if group["fee"] not in (None, fee):
            raise InputError(
                f"{where}: group {title!r} has the fee {fee:g} here and {group['fee']:g} above. "
                "A group has one fee."
            )
        group["fee"] = fee


def _read_turney(path: Path, group_file: Path | None) -> PriceList:
    """Each test has a full price, and a discounted one once its group's fee is paid."""
    if path.suffix.lower() == ".group":
        path, group_file = path.with_suffix(".expense"), path
    beside = [path.with_suffix(suffix) for suffix in (".group", ".GROUP")]
    group_file = group_file or next(filter(Path.exists, beside), None)
    members = {} if group_file is None else _entries(group_file)
    found = PriceList(path.name)
    entries = _entries(path)
    for name, (where, _) in members.items():
        if cells.match(name, entries) is None:
            raise InputError(f"{where}: {unknown('test', name, entries)}")
    for name, (where, entry) in entries.items():
        parts = entry.split(",")
        if len(parts) > 2:
            raise InputError(f"{where}: expected a test's full price and its discounted price.")
        full, own = (read_money(f"{where}: the price", parts[end])[0] for end in (0, -1))
        found.prices[name] = own
        if member := cells.match(name, members):
            _join(found, members[member][1], name, round(full - own, 9), where)
        elif full != own:
            raise InputError(
                f"{where}: {name!r} has a discount but no group. Put it in "
                f"{(group_file or beside[0]).name}, or name that file with --groups."
            )
    return found


def _entries(path: Path) -> dict[str, tuple[str, str]]:
    """For each line "name: entry.", where it is and its entry."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(delimited.decode(path.name, read_bytes(path), None)[0], 1):
        name, colon, entry = cells.text(line.partition("|")[0]).rpartition(":")
        where, name = f"{path.name}, line {number}", name.strip()
        if colon and name in entries:
            raise InputError(f"{where}: {name!r} is listed twice. Keep one.")
        if colon:
            entries[name] = where, entry.strip().removesuffix(".")
        elif entry and entries and entry != "```":  # The first line may list the groups.
            raise InputError(f"{where}: {quoted(entry)} is not of the form 'name: value'.")
    if not entries:
        raise InputError(f"{path.name} has no line of the form 'name: value'. Check the file.")
    return entries
