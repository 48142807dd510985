"""probing-gym apply"""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from probing_gym.advice import Case, Policy, load_policy
from probing_gym.advice.filled import as_csv, as_xlsx, rounded
from probing_gym.advice.sheet import Filled, answer, fill_sheet
from probing_gym.cli.common import json_option, print_json, seed_option
from probing_gym.cli.table_options import FILE_FLAGS, FLAGS, table_flags
from probing_gym.errors import InputError
from probing_gym.files import check_output, write_whole
from probing_gym.reports.terminal import say
from probing_gym.tables import cells
from probing_gym.tables.options import Reading
from probing_gym.text import counted, money, printable, together

VERSION = 1


@click.command("apply")
@click.argument("policy_file", metavar="POLICY")
@click.argument("sheet", required=False)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new .csv or .xlsx file for the filled sheet. Without it, CSV is printed.",
)
@click.option("--unavailable", multiple=True, metavar="TESTS", help="Tests that cannot be had.")
@click.option(
    "--substitute",
    is_flag=True,
    help="Replace an unavailable test with the next best, if that is worth its price.",
)
@seed_option
@json_option
@table_flags(*(name for name in FILE_FLAGS if name != "not_missing"))
def command(
    policy_file: str,
    sheet: str | None,
    out: Path | None,
    unavailable: tuple[str, ...],
    substitute: bool,
    seed: int,
    as_json: bool,
    table: dict[str, Any],
) -> None:
    """Use a saved policy on new cases.

    POLICY is a file from advise --save. With a SHEET of cases, each row gets a decision.
    Without one, a single case is taken at a prompt. Nothing here is random.
    """
    policy = load_policy(policy_file)
    if sheet is None:
        if out is not None or table:
            flag = "--out" if out else FLAGS[next(iter(table))][0]
            raise InputError(f"{flag} goes with a sheet: apply POLICY SHEET.")
        case = policy.start(
            cells.find_all("test", unavailable, policy._names), substitute=substitute
        )
        _ask(policy, case, to_stderr=as_json)
        if as_json:
            print_json({"version": VERSION, **answer(case), "chances": case.chances})
        else:
            _print_decision(policy, case)
        return
    if out is not None:
        check_output("--out", out, [policy_file, sheet], mark=None)
        if out.suffix.lower() not in (".csv", ".xlsx"):
            raise InputError(f"--out is {out}. Give a name that ends in .csv or .xlsx.")
    filled = fill_sheet(policy, sheet, Reading.from_options(table), unavailable, substitute)
    if out is not None:
        # The byte-order mark tells Excel that a CSV file is UTF-8.
        is_workbook = out.suffix.lower() == ".xlsx"
        write_whole(out, as_xlsx(filled) if is_workbook else "\ufeff" + as_csv(filled))
    _report(policy, filled, out, as_json)


def _ask(policy: Policy, case: Case, to_stderr: bool) -> None:
    if not case.done:
        say("Type each result. Press Enter alone if a test is unavailable.", stderr=to_stderr)
    while tests := case.next_tests:
        verb = "Already known:" if tests[0] in policy.context else "Order"
        say(f"{verb} {together(tests)}.", "bold", stderr=to_stderr)
        for name in tests:
            test = policy._features[policy._index(name)]
            listed = " / ".join(test.categories[:12]) + " / ..." * (len(test.categories) > 12)
            hint = listed or ("YYYY-MM-DD" if test.type == "date" else test.unit or "a number")
            while name in case.next_tests:
                click.echo(printable(f"  {name} ({hint}): "), nl=False, err=to_stderr)
                line = sys.stdin.readline()
                if not sys.stdin.isatty():
                    click.echo(printable(line.strip()), err=to_stderr)
                if not line:
                    raise InputError(f"The input ended before {name!r}. Give one result a line.")
                try:
                    case.tell({name: line}) if line.strip() else case.skip(name)
                except InputError as error:
                    say(f"  {error}", "yellow", stderr=to_stderr)


def _print_decision(policy: Policy, case: Case) -> None:
    decision = case.decision
    if isinstance(decision, str):
        chance = case.chances[decision]
        say(f"Decision: {policy.target} is {decision} (chance {chance:.0%}).", "bold")
        if chance < max(case.chances.values()):
            say("Another class is likelier, but this decision has the lowest expected cost.")
    else:
        shown = f"{rounded(policy, decision, 5):,.15g} {policy._stakes.unit}".strip()
        say(f"Decision: {policy.target} is {shown}", "bold")
    spent = money(case.spent, policy._stakes.currency)
    say(f"Spent {spent} on {together(case.bought) or 'no tests'}.")
    for note in case.notes:
        say(f"Note: {note}", "yellow")


def _report(policy: Policy, filled: Filled, out: Path | None, as_json: bool) -> None:
    cases = filled.answers
    spent = sum(case["spent"] for case in cases) / len(cases)
    if as_json:
        lines = filled.sheet.lines.tolist()
        summary = {"spent_per_case": spent, "cost_per_case": filled.cost_per_case}
        listed = [{"line": line, **case} for line, case in zip(lines, cases, strict=True)]
        print_json({"version": VERSION, **summary, "notes": filled.notes, "cases": listed})
        return
    if out is None:
        click.echo(as_csv(filled), nl=False)
    words = (
        f"{counted(len(cases), 'case')}, at {money(spent, policy._stakes.currency)} each in tests"
    )
    if filled.cost_per_case is not None:
        words += f" and {money(filled.cost_per_case, policy._stakes.currency)} with mistakes"
    remarks = [f"{words}.", *(f"Note: {note}" for note in filled.notes)]
    if waiting := Counter(case["status"] for case in cases)["provisional"]:
        remarks.append(f"Provisional: {counted(waiting, 'case')}. next_tests says what to order.")
    for remark in [*remarks, *([f"Wrote {out}."] if out else [])]:
        say(remark, stderr=out is None)
