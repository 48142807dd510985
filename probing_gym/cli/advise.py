"""probing-gym advise"""

from pathlib import Path
from typing import Any

import click

from probing_gym.advice.advise import POLICIES
from probing_gym.cli.common import json_option, print_json, seed_option
from probing_gym.cli.table_options import is_file, refuse_flags, table_options, target_and_prices
from probing_gym.errors import InputError
from probing_gym.reports.advice_report import (
    PRICING,
    REPORTS,
    check_outputs,
    make_report,
    store,
)
from probing_gym.reports.advice_text import print_advice
from probing_gym.reports.advice_words import Words
from probing_gym.reports.terminal import console, say

A_PATH = click.Path(path_type=Path)


@click.command("advise")
@click.argument("file", required=False)
@click.option("--task", metavar="NAME", help="A named task such as heart, in place of FILE.")
@click.option(
    "--error-cost",
    multiple=True,
    metavar="[TRUTH[:DECISION]=]AMOUNT",
    help="What a mistake costs: 500, or ill=5000 and well=200.",
)
@click.option("--budget", metavar="AMOUNT", help="The most that tests may cost in any one case.")
@click.option(
    "--min-recall",
    multiple=True,
    metavar="CLASS=SHARE",
    help="The least share of a class's cases to find: ill=0.95.",
)
@click.option("--require", multiple=True, metavar="TESTS", help="Tests that every case must get.")
@click.option(
    "--current",
    multiple=True,
    metavar="TESTS",
    help="Today's tests, or all or nothing. The saving is measured against them.",
)
@click.option("--loss", metavar="LOSS", help="For a numeric target: squared (default) or absolute.")
@click.option("--holdout", type=float, metavar="SHARE", help="Rows to set aside; 0: each in turn.")
@click.option("--save", type=A_PATH, metavar="FILE", help="Write the policy, for apply.")
@click.option(
    "--policy",
    type=click.Choice(POLICIES),
    default="best",
    help="What to advise and save. The best is the simplest that nothing clearly beats.",
)
@click.option("--out", type=A_PATH, metavar="DIR", help="Write an HTML report, JSON and the plot.")
@seed_option
@json_option
@table_options
def command(
    file: str | None,
    task: str | None,
    error_cost: tuple[str, ...],
    budget: str | None,
    min_recall: tuple[str, ...],
    require: tuple[str, ...],
    current: tuple[str, ...],
    loss: str | None,
    holdout: float | None,
    save: Path | None,
    policy: str,
    out: Path | None,
    seed: int,
    as_json: bool,
    table: dict[str, Any],
) -> None:
    """Say which tests are worth their price.

    FILE is a table of past cases, which needs --target, --prices and --error-cost. A task's
    name, such as heart or clinic, needs none of them.
    """
    source = file or task
    if not source or (file and task):
        raise InputError("Give one table of past cases, or one task's name: advise clinic.")
    if is_file(source, table):
        target_and_prices(source, table)
    else:
        refuse_flags(source, {name: table[name] for name in table if name not in PRICING})
    check_outputs(source, table, save, out)
    demands = {"min_recall": min_recall, "require": require, "current": current or None}
    report = make_report(source, table, error_cost, loss, budget, demands, policy, holdout, seed)
    words = Words(report.document)
    try:
        store(report, save, out)
    finally:  # A disk that has filled meanwhile does not take the answer with it.
        if as_json:
            print_json(report.document)
        else:
            print_advice(words, console())
            say()
    if save is not None and not as_json:
        say(words.saved())
    if out is not None:
        say(f"Wrote {', '.join(str(out / name) for name in REPORTS)}.", stderr=as_json)
    elif not as_json and save is None:
        say(
            "Add --out DIR for a fuller report as a page, and --save FILE to use this on new cases."
        )
