"""The leaderboard of `full-v2`, as a page of the manual."""

from collections.abc import Iterable, Sequence

from probing_gym.bench.overall import overalls
from probing_gym.bench.ranking import Leaderboard
from probing_gym.bench.suites import FULL_V2, V2
from probing_gym.reports.overall_tables import (
    OVERALL,
    SCORE,
    chance_table,
    losses_table,
    overall_table,
    score_tables,
    scored,
)
from probing_gym.reports.result_tables import METHOD, board_table
from probing_gym.reports.results import made_with
from probing_gym.reports.text_table import TextTable, markdown_text

COLUMNS = (
    "F1 is the mean over classes, and features is the number bought in a round. Regret is the "
    "total cost less that of the scenario's comparator, which is chosen in hindsight. What an "
    "agent ends up buying is taken from the last tenth of the rounds."
)


def leaderboard_page(boards: Sequence[Leaderboard]) -> str:
    """Overall scores, where we lose, and then more and more detail."""
    groups = overalls(boards)
    whole = scored(groups)
    blocks = [
        "# Leaderboard",
        f"The results of the suite `{V2}`, in which agents pay for the information that they use. "
        "The [agents](agents.md) and the [tracks](benchmark.md#tracks) have their own pages, and "
        "[your own agent](paper.md) can join these tables.",
        markdown_text(SCORE),
        *_missing(boards),
        "## Overall scores",
        markdown_text(OVERALL) + " [The method](paper.md#overall-scores) has its limits.",
        *_under(map(overall_table, whole)),
        losses_table(boards).markdown(),
        "## Scores in each scenario",
        "An empty cell means that the agent is not entered. The scenario's own table says why one "
        "was left out.",
        *_under(table for group in groups for table in score_tables(group)),
        "## The chance that one agent beats another",
        *_under(chance_table(group) for group in whole if len(group.scores) > 1),
        "## Each scenario in full",
        markdown_text(f"{METHOD} {COLUMNS}"),
        *_under(map(board_table, boards)),
        "## How this page was made",
        _commands(boards),
        markdown_text(made_with(boards)),
    ]
    return "\n\n".join(blocks) + "\n"


def seed_flags(boards: Sequence[Leaderboard], usual_seeds: int | None) -> str:
    """The flags with which `bench` plays these boards' runs, where they are not the defaults."""
    seeds = max(len(standing.result.runs) for board in boards for standing in board.standings)
    seed = boards[0].setting.seed
    return f" --seeds {seeds}" * (seeds != usual_seeds) + f" --seed {seed}" * (seed != 0)


def _under(tables: Iterable[TextTable]) -> list[str]:
    return [table.markdown(level=3) for table in tables]


def _missing(boards: Sequence[Leaderboard]) -> list[str]:
    runs = {b.setting.name: max(len(s.result.runs) for s in b.standings) for b in boards}
    unplayed = [one.name for one in FULL_V2 if one.name not in runs]
    short = [one.name for one in FULL_V2 if 0 < runs.get(one.name, 0) < (one.seeds or 0)]
    said = {
        "have not been played": unplayed,
        "have fewer runs than the suite asks for, so their figures are provisional": short,
    }
    return [f"These scenarios {what}: {', '.join(names)}." for what, names in said.items() if names]


def _commands(boards: Sequence[Leaderboard]) -> str:
    flags = seed_flags(boards, FULL_V2[0].seeds)
    return (
        f"Run `probing-gym bench --suite {V2}{flags} --out results/v2`, and then "
        "`probing-gym report results/v2 --format markdown --output docs/leaderboard.md`. "
        "That report's HTML page adds the figures and each class's recall."
    )
