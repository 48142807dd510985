"""A policy applied to a sheet of cases, and that sheet written out with its answers."""

import copy
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from probing_gym.advice.candidates import BLOCK
from probing_gym.advice.case import Case, Procedure, settle
from probing_gym.advice.reading import Test
from probing_gym.errors import InputError, require
from probing_gym.tables import cells
from probing_gym.tables.cells import Cell
from probing_gym.tables.columns import RawColumn, flag_notes, missing_words, shown_conventions
from probing_gym.tables.files import read_sheet
from probing_gym.tables.grid import Sheet
from probing_gym.tables.options import Reading
from probing_gym.text import spreadsheet_text

ADDED = ("decision", "chance", "status", "next_tests", "bought", "spent", "notes")
CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def answer(case: Case, wanted: Sequence[str] = ()) -> dict[str, Any]:
    """A decided case. It is provisional if it went without results that it `wanted`."""
    decision = case.decision
    chance = case.chances[decision] if isinstance(decision, str) else None
    status = "provisional" if wanted else "decided"
    entries = decision, chance, status, list(wanted), case.bought, case.spent, case.notes
    return dict(zip(ADDED, entries, strict=True))


@dataclass(frozen=True)
class Filled:
    sheet: Sheet
    answers: list[dict[str, Any]]
    notes: list[str]
    cost_per_case: float | None
    """Tests and mistakes together, if the sheet has the target."""
    decimal: str
    policy: Procedure


def fill_sheet(
    policy: Procedure,
    source: Any,
    reading: Reading,
    unavailable: Sequence[str],
    substitute: bool = False,
) -> Filled:
    """Take each row of a file or a frame through the policy, which reads only what it asks for."""
    policy._check_substitute(substitute)
    sheet = read_sheet(source, reading, [*policy._names, policy.target], keep_empty=True)
    found = {name: cells.match(name, sheet.columns) for name in policy._names}
    columns = {name: own for name, own in found.items() if own is not None}
    _check_columns(policy, sheet, columns)
    wanted = dict.fromkeys([*policy.context, *policy.tests, *policy.substitutes * substitute])
    absent = [name for name in wanted if name not in columns]
    lacking = [*absent, *cells.find_all("test", unavailable, policy._names)]
    types = {test.name: test.type for test in policy._features}
    raw = {name: RawColumn(sheet, own, reading, types[name]) for name, own in columns.items()}
    policy, used = copy.copy(policy), wanted.keys() - lacking
    policy._features, decimal = as_written_in(policy._features, raw, reading, used)
    answers = []
    for first in range(0, len(sheet.lines), BLOCK):
        rows = range(first, min(first + BLOCK, len(sheet.lines)))
        answers += _answers({row: Case(policy, lacking, substitute) for row in rows}, raw, sheet)
    notes = [*sheet.notes, *(f"The sheet has no column {name!r}." for name in absent)]
    notes += flag_notes(raw.values(), reading)
    tally = Counter(note for entry in answers for note in entry["notes"])
    notes += [
        f"In {rows:,} of {len(answers):,} cases, {note}" for note, rows in tally.most_common(10)
    ]
    if len(tally) > 10:
        notes.append("The sheet's notes column has more.")
    return Filled(sheet, answers, notes, _cost(policy, sheet, answers), decimal, policy)


def _answers(
    cases: dict[int, Case], raw: dict[str, RawColumn], sheet: Sheet
) -> list[dict[str, Any]]:
    """The cases go step by step together, since a plan is far quicker on many than on one."""
    going, wanted, refusal = cases, dict[int, list[str]](), ""
    while going:
        settle(list(going.values()))
        asking, going = going, {}
        for row, case in asking.items():
            if tests := case.next_tests:
                try:
                    case.tell({test: sheet.columns[raw[test].name][row] for test in tests})
                except InputError as error:
                    refusal = f"{sheet.source}, {sheet.where(row)}: {error}"
                    break  # The rows above go on, so that the first bad row is the one named.
                wanted[row] = wanted.get(row) or [test for test in tests if test in case._blank]
                going[row] = case
    if refusal:
        raise InputError(refusal)
    return [answer(case, wanted.get(row, ())) for row, case in cases.items()]


def _check_columns(policy: Procedure, sheet: Sheet, columns: dict[str, str]) -> None:
    needed = [*policy.context, *policy.tests]
    if needed and not columns:
        remedy = "Rename them" if sheet.has_header else "It has no header: add one"
        raise InputError(
            f"{sheet.source} has none of the policy's columns, such as {needed[0]!r}. "
            f"{remedy}, or give --names."
        )
    places = [int(name) for name in policy._names if name.isdecimal()]
    if not sheet.has_header and places and len(sheet.columns) <= max(places):
        raise InputError(
            f"{sheet.source} has no header and fewer columns than the table of past cases, so "
            "their positions may differ. Keep every column in its place, or give --names."
        )


def as_written_in(
    tests: Sequence[Test], raw: dict[str, RawColumn], reading: Reading, used: Collection[str]
) -> tuple[tuple[Test, ...], str]:
    """`tests`, with those `used` set to a sheet's way of writing, and that sheet's decimal mark."""
    shown, features = shown_conventions(raw.values()), []
    for test in tests:
        if test.name in used:
            column = raw[test.name]
            more = missing_words(reading.missing, column.name, column.sheet.columns)
            test = replace(test, missing=(*test.missing, *more))
            if test.type in shown:
                test = replace(test, convention=column.convention(test.type, shown[test.type]))
                column.sheet.notes.extend(column.notes)
        features.append(test)
    return tuple(features), reading.decimal or ("," if shown["number"] == {","} else ".")


def _cost(policy: Procedure, sheet: Sheet, answers: list[dict[str, Any]]) -> float | None:
    """None unless every row's target is one of the policy's classes, or a number."""
    column = cells.match(policy.target, sheet.columns)
    if column is None:
        return None
    truth: Any
    decisions = [entry["decision"] for entry in answers]
    if policy.classes:
        target = Test(policy.target, "category", policy.classes)
        truth = [target.read(cell)[0] for cell in sheet.columns[column]]
        decisions = [policy.classes.index(decision) for decision in decisions]
    else:
        raw = RawColumn(sheet, column, Reading())
        truth = raw.readings("number")[raw.codes, int(raw.evidence("number") == {","})]
        if not policy._stakes.unit:  # Then the past targets were fractions.
            truth /= [100 if isinstance(c, cells.Percent) else 1 for c in sheet.columns[column]]
    if np.isnan(truth).any():
        return None
    stakes, labels = policy._stakes, np.array(truth, dtype=int if policy.classes else float)
    mistakes = stakes.error_cost * stakes.loss(np.array(decisions), labels)
    return float(mistakes.mean() + np.mean([entry["spent"] for entry in answers]))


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
