"""Results as CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import html
import io
import re
from collections.abc import Sequence

from probing_gym.bench.plan import DEFAULT_SEEDS
from probing_gym.bench.ranking import Board, sweeps
from probing_gym.bench.rows import run_rows
from probing_gym.bench.suites import FULL, FULL_VERSION
from probing_gym.reports.result_tables import METHOD, Table, board_table, scorecards, sweep_table
from probing_gym.reports.results import made_with
from probing_gym.text import printable, spreadsheet_text

LONGEST_UNWRAPPED = 20
LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


def as_csv(boards: Sequence[Board]) -> str:
    """A row for each run."""
    rows = run_rows([standing.result for board in boards for standing in board.standings])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in [list(rows[0]), *(row.values() for row in rows)]:
        writer.writerow(spreadsheet_text(printable(c)) if isinstance(c, str) else c for c in row)
    return text.getvalue()


def as_markdown(boards: Sequence[Board]) -> str:
    """Every table. The results of the whole suite make the leaderboard page."""
    blocks = [*_opening(boards), _markdown(METHOD), _markdown(made_with(boards))]
    for table in _tables(boards):
        rule = ["---:" if index in table.numeric else "---" for index in range(len(table.headers))]
        lines = [map(_markdown, table.headers), rule, *(map(_markdown, row) for row in table.rows)]
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        blocks += [f"## {_markdown(table.title)}", _markdown(table.about), grid]
        blocks += map(_markdown, table.notes)
    return "\n\n".join(blocks) + "\n"


def as_latex(boards: Sequence[Board]) -> str:
    """A `table` environment for each table. They need no package."""
    blocks = [f"% {printable(METHOD).replace('±', '+/-')}"]
    for table in _tables(boards):
        columns = "".join(_latex_column(table, index) for index in range(len(table.headers)))
        header, *rows = (
            " & ".join(map(_latex, row)) + r" \\" for row in [table.headers, *table.rows]
        )
        caption = _latex(" ".join([f"{table.title}.", table.about, *table.notes]))
        lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows]
        blocks.append("\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}"]))
    return "\n\n".join(blocks) + "\n"


EXPORTS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}


def _tables(boards: Sequence[Board]) -> list[Table]:
    return [*scorecards(boards), *map(sweep_table, sweeps(boards)), *map(board_table, boards)]


def _opening(boards: Sequence[Board]) -> list[str]:
    played = sorted((board.setting.suite, board.setting.name) for board in boards)
    if played != sorted((FULL_VERSION, scenario.name) for scenario in FULL):
        return ["# Benchmark results"]
    seeds = max(len(standing.result.runs) for board in boards for standing in board.standings)
    flags = f" --seeds {seeds}" * (seeds != DEFAULT_SEEDS)
    flags += f" --seed {boards[0].setting.seed}" * (boards[0].setting.seed != 0)
    return [
        "# Leaderboard",
        f"The results of the suite `{FULL_VERSION}`. To make this page, run "
        f"`probing-gym bench --suite full{flags} --out results/full`, and then "
        "`probing-gym report results/full --format markdown --output docs/leaderboard.md`.",
        "Tracks never share a ranking. An agent that is missing from a table is not entered in "
        "that game, or cannot play it.",
    ]


def _markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|#])", r"\\\1", printable(text))
    return html.escape(escaped, quote=False).replace("$", "&#36;")


def _latex_column(table: Table, index: int) -> str:
    if index in table.numeric:
        return "r"
    return "l" if all(len(row[index]) <= LONGEST_UNWRAPPED for row in table.rows) else "p{3cm}"


def _latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in printable(text))
