"""A sheet with a policy's answers added: as a data frame, as CSV text or as a workbook."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from probing_gym.advice.case import Procedure
from probing_gym.advice.sheet import ADDED, Filled, fill_sheet
from probing_gym.errors import InputError, require
from probing_gym.tables import cells
from probing_gym.tables.cells import Cell
from probing_gym.tables.options import Reading
from probing_gym.text import spreadsheet_text

CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def _added_names(own: Collection[str]) -> list[str]:
    """The answers' headings. They take no column of the user's, but those of an earlier run."""
    added = list(ADDED)
    while not set(own) >= set(added) and any(cells.match(name, own) for name in added):
        added = [f"policy_{name}" for name in added]
    return added


def fill_frame(policy: Procedure, frame: Any, unavailable: Sequence[str], substitute: bool) -> Any:
    """A copy of a data frame with the answers, whose numbers are not rounded."""
    if not (hasattr(frame, "columns") and hasattr(frame, "iloc")):
        raise InputError(
            f"frame is a {type(frame).__name__}. Give a pandas data frame. For one case use "
            "policy.start(), and for a file probing-gym apply."
        )
    policy._check_substitute(substitute)
    answers = []
    if len(frame):
        known = _known_columns(policy, frame)
        answers = fill_sheet(policy, known, Reading(), unavailable, substitute).answers
    added = _added_names([name for name in frame.columns if isinstance(name, str)])
    filled = frame.loc[:, [name not in added for name in frame.columns]].copy()
    for heading, name in zip(added, ADDED, strict=True):
        values = [entry[name] for entry in answers]
        if name in ("chance", "spent") or (name == "decision" and not policy.classes):
            filled[heading] = np.array(values, float)
        else:
            filled[heading] = np.array([_shown(policy, name, value) for value in values], object)
    return filled


def _known_columns(policy: Procedure, frame: Any) -> Any:
    """The frame's columns and index levels that the policy knows. The rest may hold anything."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    whole = frame.reset_index(levels).reset_index(drop=True)
    names = [cells.text(cells.to_cell(name)) or str(i) for i, name in enumerate(whole.columns)]
    keys = set(map(cells.name_key, policy._names))
    known = whole.set_axis(names, axis=1).loc[:, [cells.name_key(name) in keys for name in names]]
    if known.columns.has_duplicates:
        twice = known.columns[known.columns.duplicated()][0]
        raise InputError(f"The data frame has several columns named {twice!r}. Keep one.")
    if known.shape[1]:
        return known
    if needed := [*policy.context, *policy.tests]:
        raise InputError(
            f"The data frame has none of the policy's columns, such as {needed[0]!r}. Rename them."
        )
    return known.assign(row=range(len(known)))


def _rows(filled: Filled) -> list[list[Cell]]:
    """The sheet's own columns and the answers, which replace those of an earlier run."""
    own = dict(filled.sheet.columns)
    added = _added_names(own)
    for name in added:
        own.pop(name, None)
    rows: list[list[Cell]] = [[*(filled.sheet.headings.get(name, name) for name in own), *added]]
    for row, entry in enumerate(filled.answers):
        shown = [_shown(filled.policy, name, entry[name]) for name in ADDED]
        rows.append([*(column[row] for column in own.values()), *shown])
    return rows


def rounded(policy: Procedure, decision: float, digits: int) -> float:
    """A predicted number to `digits` digits, or to more where that would add to its error."""
    stakes = policy._stakes
    loss = policy.cost_per_case["mean"] / (stakes.error_cost or 1)
    error = loss**0.5 if stakes.loss.name == "squared" else loss
    needed = 3 + len(str(int(abs(decision) / error))) if error > 0 else 15
    return float(f"{decision:.{min(max(digits, needed), 15)}g}")


def _shown(policy: Procedure, name: str, value: Any) -> Cell:
    if isinstance(value, list):
        return (" " if name == "notes" else ", ").join(value)
    if name == "decision" and isinstance(value, float):
        return rounded(policy, value, 7)
    return round(value, 3) if name == "chance" and value is not None else cells.to_cell(value)


def _as_it_was(cell: str) -> str:
    """Text with its padding and line breaks, but no character that commands a terminal."""
    return "" if cell == cells.UNCOMPUTED else CONTROLS.sub("", cell)


def as_csv(filled: Filled) -> str:
    """With the sheet's own separator and decimal mark. No text can run as a formula."""
    marks = {"semicolon": ";", "tab": "\t"}
    separator = marks.get(filled.sheet.format.get("separator", ""), ",")
    lines: list[str] = []
    # Only a writer that ends its lines with CR LF quotes a cell that holds a lone CR.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator)

    def safe(cell: Cell) -> str:
        words = cells.text(cell)
        if not isinstance(cell, str):
            return words.replace(".", filled.decimal) if isinstance(cell, float) else words
        number = cells.read_number(words) if words.startswith(("-", "+")) else None
        is_harmless = words in ("-", "+") or (number and number.unit in ("", "%"))
        return "'" * (not is_harmless and spreadsheet_text(words) != words) + _as_it_was(cell)

    writer.writerows(map(safe, row) for row in _rows(filled))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def as_xlsx(filled: Filled) -> bytes:
    require("data", "Writing an xlsx file", "openpyxl")
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("cases")

    def stored(cell: Cell) -> Any:
        if isinstance(cell, cells.Percent):
            made = WriteOnlyCell(page, cell.fraction)
            made.number_format = "0%" if cell.is_integer() else "0.0###%"
            return made
        if isinstance(cell, cells.Shown):
            made = WriteOnlyCell(page, cell.stored)
            made.number_format = cell.number_format or made.number_format
            return made
        if not isinstance(cell, str) or not cell:
            return cell if cell != "" else None
        number = cells.read_number(cell) if filled.sheet.format["type"] == "text" else None
        value = number and number[filled.decimal == ","]
        if isinstance(value, float) and cells.text(value) == cell.replace(filled.decimal, "."):
            return value
        made = WriteOnlyCell(page, _as_it_was(cell))
        made.data_type = "s"  # Never a formula.
        return made

    for row in _rows(filled):
        page.append([stored(cell) for cell in row])
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()
