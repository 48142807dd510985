"""A policy applied to each row of a sheet of cases."""

import copy
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probing_gym.advice.candidates import BLOCK
from probing_gym.advice.case import Case, Procedure, settle
from probing_gym.advice.reading import Test
from probing_gym.errors import InputError
from probing_gym.tables import cells
from probing_gym.tables.columns import RawColumn, flag_notes, missing_words, shown_conventions
from probing_gym.tables.files import read_sheet
from probing_gym.tables.grid import Sheet
from probing_gym.tables.options import Reading

ADDED = ("decision", "chance", "status", "next_tests", "bought", "spent", "notes")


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
