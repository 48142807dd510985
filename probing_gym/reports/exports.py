"""Results as CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from probing_gym.bench.overall import is_leaderboard
from probing_gym.bench.plan import DEFAULT_SEEDS
from probing_gym.bench.ranking import Leaderboard
from probing_gym.bench.rows import run_rows
from probing_gym.bench.suites import FULL, FULL_VERSION
from probing_gym.reports.leaderboard import leaderboard_page, seed_flags
from probing_gym.reports.results import made_with, method
from probing_gym.reports.sections import for_print, sections
from probing_gym.reports.text_table import PACKAGES, markdown_text
from probing_gym.text import printable, spreadsheet_text

OUR_FILE = re.compile(
    r'\A(<!doctype html>.*href="data:,">\n<title>Benchmark results</title>'
    r"|agent,env,track,task,horizon,[^\n]*,run,rounds,"
    r"|(% |# Benchmark results\n\n)Figures are means over runs"
    r"|# Leaderboard\n\nThe results of the suite)",
    re.DOTALL,
)
"""How the page and each export start. No other file is ever overwritten."""
MOST_FLOATS = 18
"""LaTeX stops if many more tables than this are waiting for a place."""


def as_csv(boards: Sequence[Leaderboard]) -> str:
    """A row for each run."""
    rows = run_rows([standing.result for board in boards for standing in board.standings])
    return csv_text([rows[0], *(row.values() for row in rows)])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        writer.writerow(spreadsheet_text(printable(c)) if isinstance(c, str) else c for c in row)
    return text.getvalue()


def as_markdown(boards: Sequence[Leaderboard]) -> str:
    """Every table. The results of the whole suite make the leaderboard page."""
    if is_leaderboard(boards):
        return leaderboard_page(boards)
    blocks = [*_opening(boards), *map(markdown_text, [*method(boards), made_with(boards)])]
    blocks += [table.markdown() for table, _ in sections(boards)]
    return "\n\n".join(blocks) + "\n"


def as_latex(boards: Sequence[Leaderboard]) -> str:
    """A `table` environment for each table. Only those of `full-v2` need packages."""
    has_v2 = any(board.setting.is_v2 for board in boards)
    remarks = [*method(boards), *[f"It needs {PACKAGES}."] * has_v2]
    blocks = ["\n".join(f"% {remark.replace('±', '+/-')}" for remark in remarks)]
    for place, (table, _) in enumerate(sections(boards)):
        blocks += [r"\clearpage"] * (place > 0 == place % MOST_FLOATS)
        blocks.append(for_print(table).booktabs() if has_v2 else table.latex())
    return "\n\n".join(blocks) + "\n"


EXPORTS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}


def _opening(boards: Sequence[Leaderboard]) -> list[str]:
    played = sorted((board.setting.suite, board.setting.name) for board in boards)
    if played != sorted((FULL_VERSION, scenario.name) for scenario in FULL):
        return ["# Benchmark results"]
    flags = seed_flags(boards, DEFAULT_SEEDS)
    return [
        "# Leaderboard",
        f"The results of the suite `{FULL_VERSION}`. To make this page, run "
        f"`probing-gym bench --suite full{flags} --out results/full`, and then "
        "`probing-gym report results/full --format markdown --output docs/leaderboard.md`.",
        "Tracks never share a ranking. An agent that is missing from a table is not entered in "
        "that game, or cannot play it.",
    ]
