"""`probing_gym.advise`, which the command of that name also runs, and the report that it gives."""

import dataclasses
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from probing_gym.advice.advise import POLICIES
from probing_gym.advice.advise import advise as make_advice
from probing_gym.advice.policy import Policy
from probing_gym.advice.policy_file import MARK
from probing_gym.advice.problem import Problem
from probing_gym.errors import InputError, amount, one_of, whole_number
from probing_gym.files import check_output, strict_json, write_whole
from probing_gym.reports.advice import Document, advice_document
from probing_gym.reports.advice_text import advice_text, shown_progress
from probing_gym.reports.advice_words import Words
from probing_gym.tables.mistakes import parse_mistakes
from probing_gym.tables.options import Reading, listed
from probing_gym.tables.priced import read_priced
from probing_gym.tables.prices import read_money
from probing_gym.tasks.catalog import PROBING_TASKS

MAKER = "probing-gym advise"
# What --out writes, and what shows that an existing file of that name is an earlier one of ours.
REPORTS = {"advice.html": "worth their price", "advice.json": "probing_gym", "frontier.png": MAKER}
PRICING = ("prices", "groups", "context")
KEYWORDS = ["target", *PRICING, "error_cost", "budget", "loss", "holdout", "min_recall", "require"]
KEYWORDS += ["current", "policy", "seed", "save", "out", "progress"]
FLAG = re.compile(r"""(?<![\w'"-])--([a-z]+(?:-[a-z]+)*)\b""")
FLAG_WITH_VALUE = re.compile(
    r"""(?<=[Pp]ass )--([a-z-]+) ((?:'[^']*'|"'"|[^\s'"\\])+?)(?=[.,]?(?:\s|$))"""
)

FilePath = str | os.PathLike[str]


class AdviceReport:
    """What `advise` found. It prints as the report, and shows itself in a notebook.

    Attributes:
        policy: the advised `Policy`, ready for new cases.
        document: the figures, as the command's ``--json`` prints them.
    """

    policy: Policy
    document: Document

    def __init__(self, policy: Policy, document: Document) -> None:
        self.policy, self.document = policy, document

    def __repr__(self) -> str:
        return advice_text(Words(self.document, reword=as_keywords))

    def _repr_html_(self) -> str:
        from probing_gym.reports.advice_page import advice_view

        return advice_view(Words(self.document, full=True, reword=as_keywords))

    def save(self, path: FilePath) -> None:
        """Write the policy, for `load_policy`. It replaces only an earlier policy."""
        self.policy.save(path)
        self.document["policy"]["file"] = os.fspath(path)

    def write(self, folder: FilePath) -> None:
        """Write advice.html, advice.json and frontier.png. They replace only earlier reports."""
        from probing_gym.reports.advice_page import advice_page, frontier_figure
        from probing_gym.reports.figures import png

        for name, mark in REPORTS.items():
            check_output("The report", Path(folder, name), (), mark)
        figure = frontier_figure(self.document)
        write_whole(Path(folder, "advice.html"), advice_page(self.document, figure))
        write_whole(Path(folder, "advice.json"), strict_json(self.document) + "\n")
        write_whole(Path(folder, "frontier.png"), png(figure, metadata={"Software": MAKER}))


def advise(
    source: Any,
    *,
    target: Any = None,
    prices: Any = None,
    error_cost: Any = None,
    budget: float | None = None,
    min_recall: Mapping[Any, float] | Iterable[str] = (),
    require: Iterable[str] = (),
    current: Iterable[str] | None = None,
    policy: str = "best",
    loss: str | None = None,
    holdout: float | None = None,
    seed: int = 0,
    save: FilePath | None = None,
    out: FilePath | None = None,
    progress: bool = True,
    **options: Any,
) -> AdviceReport:
    """Say which tests are worth their price, as the command ``probing-gym advise`` does.

    Args:
        source: past cases as a data frame or a file, or the name of a task such as "heart".
        target: the column to predict.
        prices: a dict by column, a price list, or one price for every test.
        error_cost: what a mistake costs, or a dict of what it costs to miss each class.
        budget: the most that tests may cost in any one case.
        min_recall: the least share of a class to find, such as ``{"ill": 0.95}``.
        require: the tests that every case must get.
        current: the tests of today's practice, which the saving is measured against.
        policy: "panel", "tree" or "planner", in place of the best of them.
        loss: for a numeric target, "squared" or "absolute".
        holdout: the share of rows to set aside, or 0 for each in turn.
        seed: the same seed gives the same advice.
        save: a file for the policy.
        out: a folder for the report's page, JSON and picture.
        progress: whether to show the progress on standard error.
        options: how to read the table, as for `Task.from_table`.
    """
    table = {"target": target, "prices": prices, **options}
    table = {name: value for name, value in table.items() if value is not None}
    with _speaking_of_keywords():
        check_outputs(source, table, save, out)
        demands = {"min_recall": min_recall, "require": require, "current": current}
        report = make_report(
            source, table, error_cost, loss, budget, demands, policy, holdout, seed, progress
        )
        store(report, save, out)
    return report


def check_outputs(
    source: object, table: Mapping[str, Any], save: FilePath | None, out: FilePath | None
) -> None:
    """Refuse, before the long work, a place that could not be written after it."""
    for name, place in [("--save", save), ("--out", out)]:
        if not isinstance(place, str | os.PathLike | None):
            raise InputError(f"{name} is {place!r}. Give a path.")
    given = [source, table.get("prices"), table.get("groups")]
    inputs = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    reports = {} if out is None else {Path(out, name): mark for name, mark in REPORTS.items()}
    for path, mark in reports.items():
        check_output("--out", path, inputs, mark)
    if save is not None:
        check_output("--save", Path(save), inputs, MARK)
        if any(Path(save).resolve() in (p.resolve(), *p.resolve().parents) for p in reports):
            raise InputError(f"--out also writes {save}. Give --save another name.")


def store(report: AdviceReport, save: FilePath | None, out: FilePath | None) -> None:
    if save is not None:
        report.save(save)
    if out is not None:
        report.write(out)


def make_report(
    source: Any,
    table: Mapping[str, Any],
    error_cost: Any,
    loss: str | None,
    budget: float | str | None,
    demands: Mapping[str, Any],
    policy: str,
    holdout: float | None,
    seed: int,
    progress: bool = True,
) -> AdviceReport:
    """`table` has the target, the prices and the options of reading that were given."""
    one_of("policy", policy, POLICIES)
    seed = whole_number("--seed", seed)
    holdout = None if holdout is None else amount("--holdout", holdout, 1)
    cap = read_money("--budget", budget)[0] if isinstance(budget, str) else budget
    if isinstance(error_cost, str | list | tuple):
        error_cost = parse_mistakes(listed(error_cost)) or None
    with shown_progress() if progress else nullcontext(lambda share, words: None) as show:
        problem = _problem(source, dict(table), error_cost, loss, cap, demands, seed)
        advice = make_advice(problem, seed, holdout, show, policy)
        show(1.0, "Writing the report")
        return AdviceReport(advice.policy(), advice_document(advice))


def _problem(
    source: Any,
    table: dict[str, Any],
    costs: Any,
    loss: str | None,
    budget: float | None,
    demands: Mapping[str, Any],
    seed: int,
) -> Problem:
    pricing = {name: table.pop(name) for name in PRICING if name in table}
    target = table.pop("target", None)
    reading = Reading.from_options(table, also=KEYWORDS)
    is_name = isinstance(source, str) and not (os.path.isfile(source) or set(source) & set("./\\"))
    if target is None and (is_name or (isinstance(source, str) and source in PROBING_TASKS)):
        if table:
            raise InputError(f"{next(iter(table))} goes with a table, and {source!r} is a task.")
        pricing |= {"context": listed(pricing.get("context", ()))}
        return Problem.named(source, seed, pricing, costs, loss, budget, **demands)
    if target is None:
        raise InputError("Name the column to predict with --target.")
    if "prices" not in pricing:
        raise InputError("Give --prices: a price list, or one price for every test.")
    priced = read_priced(source, target, reading=reading, **pricing)
    if costs is None:
        mistake = "one wrong decision" if priced.target.categories else "being off by 1"
        raise InputError(f"Give --error-cost: what {mistake} costs, in the money of the prices.")
    return Problem.of(priced, costs, loss, budget, **demands)


def as_keywords(words: str) -> str:
    """A message that names flags, as it reads for a caller in Python."""
    defaults = dict.fromkeys(KEYWORDS) | dataclasses.asdict(Reading())

    def reworded(found: re.Match[str]) -> str:
        name = "types" if found[1] == "type" else found[1].replace("-", "_")
        if name not in defaults:
            return found[0]
        if found.re is FLAG:
            return f"`{name}`"
        if defaults[name] is False:
            return f"{name}=True {found[2]}"
        (value,) = shlex.split(found[2])
        key, _, entry = value.rpartition("=")
        if key and name in ("types", "min_recall", "error_cost"):
            return f"{name}={{{key!r}: {repr(entry) if name == 'types' else entry}}}"
        return f"{name}={value!r}"

    return FLAG.sub(reworded, FLAG_WITH_VALUE.sub(reworded, words))


@contextmanager
def _speaking_of_keywords() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(as_keywords(str(error))) from None
