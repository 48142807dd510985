"""probing-gym advise"""

from pathlib import Path
from typing import Any

import click

from probing_gym.advice.advise import advise
from probing_gym.advice.policy_file import FORMAT, policy_text
from probing_gym.advice.problem import Problem
from probing_gym.cli.common import json_option, print_json, seed_option
from probing_gym.cli.table_options import is_file, refuse_flags, table_options, target_and_prices
from probing_gym.errors import InputError
from probing_gym.files import check_output, strict_json, write_whole
from probing_gym.reports.advice import Document, advice_document
from probing_gym.reports.advice_words import print_advice
from probing_gym.reports.terminal import progress, say
from probing_gym.tables.mistakes import parse_mistakes
from probing_gym.tables.options import Reading
from probing_gym.tables.priced import read_priced
from probing_gym.tables.prices import read_money

MAKER = "probing-gym advise"
# What --out writes, and what shows that an existing file of that name is an earlier one of ours.
REPORTS = {"advice.html": "worth their price", "advice.json": "probing_gym", "frontier.png": MAKER}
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
@click.option("--loss", metavar="LOSS", help="For a numeric target: squared (default) or absolute.")
@click.option("--holdout", type=float, metavar="SHARE", help="Rows to set aside; 0: each in turn.")
@click.option("--save", type=A_PATH, metavar="FILE", help="Write the policy, for apply.")
@click.option(
    "--policy",
    type=click.Choice(["best", "panel", "tree", "planner"]),
    default="best",
    help="What to save. The default is the tree only if it clearly saves more.",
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
    inputs = [source, table.get("prices"), table.get("groups")]
    reports = {out / name: mark for name, mark in REPORTS.items()} if out else {}
    for path, mark in reports.items():
        check_output("--out", path, inputs, mark)
    if save is not None:
        check_output("--save", save, inputs, f'"format": "{FORMAT}"')
        if save.resolve() in [path.resolve() for path in reports]:
            raise InputError(f"--out also writes {save}. Give --save another name.")

    cap = None if budget is None else read_money("--budget", budget)[0]
    problem = _problem(source, table, parse_mistakes(error_cost), loss, cap, seed)
    with progress() as bars:
        bar = bars.add_task("Choosing tests", total=100)
        advice = advise(
            problem,
            seed,
            holdout,
            lambda share, words: bars.update(bar, completed=100 * share, description=words),
            policy,
        )
    document = advice_document(advice, None if save is None else str(save))
    if save is not None:
        write_whole(save, policy_text(advice.policy()))
    if out is not None:
        _write_reports(document, out)
    (print_json if as_json else print_advice)(document)
    if out is not None:
        say(f"Wrote {', '.join(map(str, reports))}.", stderr=as_json)
    elif not as_json and save is None:
        say("\nAdd --out DIR for a report with a plot, and --save FILE to use this on new cases.")


def _problem(
    source: str,
    table: dict[str, Any],
    costs: dict[str, float],
    loss: str | None,
    budget: float | None,
    seed: int,
) -> Problem:
    if not is_file(source, table):
        refuse_flags(source, dict.fromkeys(table.keys() - {"prices", "groups", "context"}))
        return Problem.named(source, seed, table, costs or None, loss, budget)
    target, prices, options = target_and_prices(source, table)
    groups, context = options.pop("groups", None), options.pop("context", ())
    priced = read_priced(source, target, prices, Reading.from_options(options), groups, context)
    if not costs:
        mistake = "one wrong decision" if priced.target.categories else "being off by 1"
        raise InputError(f"Give --error-cost: what {mistake} costs, in the money of the prices.")
    return Problem.of(priced, costs, loss, budget)


def _write_reports(document: Document, out: Path) -> None:
    from probing_gym.reports.advice_page import advice_page, frontier_figure
    from probing_gym.reports.figures import png

    figure = frontier_figure(document)
    write_whole(out / "advice.html", advice_page(document, figure))
    write_whole(out / "advice.json", strict_json(document) + "\n")
    write_whole(out / "frontier.png", png(figure, metadata={"Software": MAKER}))
