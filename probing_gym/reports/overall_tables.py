"""The tables that sum up `full-v2`: overall scores, scorecards, chances, and where we lose."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from probing_gym.bench.aggregates import chance_of_beating
from probing_gym.bench.overall import (
    FAILED,
    LEFT_OUT,
    PARTITION,
    UNENTERED,
    UNPLAYED,
    UNSCORED,
    Gap,
    Overall,
    gap_in,
)
from probing_gym.bench.ranking import Leaderboard, dearer
from probing_gym.bench.statistics import Interval
from probing_gym.reports.result_tables import best_first
from probing_gym.reports.text_table import Note, TextTable
from probing_gym.text import counted

SCORE = (
    "A score is the percentage of the best constant decision's cost that an agent saves, with its "
    "purchases counted. 0 is no better than always giving the same answer and buying nothing, 100 "
    "costs nothing, and a score below 0 costs more than the constant."
)
OVERALL = (
    "An overall score is the interquartile mean of an agent's runs in a group of scenarios: the "
    "mean of their middle half. Its 95% interval, in brackets, is from a stratified bootstrap. "
    "Only an agent that finished every scenario of a group has one."
)
OURS = {"online": "thrifty", "meta": "thrifty", "deploy": "planner"}
"""This project's own agent for each track."""
MOST_COLUMNS = 9
LONGEST_REASON = 160
VERBS = {
    FAILED: "failed",
    LEFT_OUT: "left out of",
    UNPLAYED: "did not play",
    UNENTERED: "not entered in",
    UNSCORED: "no score in",
}
BLANK = (UNPLAYED, UNENTERED)


def scored(overalls: Sequence[Overall]) -> list[Overall]:
    """Those worth a table: groups of several scenarios, all of which someone has played."""
    return [
        one
        for one in overalls
        if len({board.setting.name for board in one.boards}) == len(one.group.scenarios) > 1
    ]


def overall_table(overall: Overall) -> TextTable:
    """Each agent's overall score, best first, and why the others have none."""
    names = overall.group.scenarios
    headers = ["agent", "overall score", "95% interval", "first rank in", "lowest score"]
    rows = []
    for agent, mean in overall.means.items():
        standings = [s for board in overall.boards if (s := board.standing(agent))]
        lowest = min(standings, key=lambda standing: standing.result.score).result
        firsts = f"{sum(standing.rank == 1 for standing in standings)} of {len(names)}"
        worst = f"{percent(lowest.score)} in {lowest.setting.name}"
        rows.append([agent, percent(mean.mean), _ends(mean), firsts, worst])
    counts = [scores.shape[1] for scores in overall.scores.values()]
    runs = f", with {counted(counts[0], 'run')} of each" if len(set(counts)) == 1 else ""
    if len(set(counts)) > 1:
        headers.append("runs of each")
        rows = [[*row, str(count)] for row, count in zip(rows, counts, strict=True)]
    about = f"{overall.group.about} It has {len(names)} scenarios{runs}"
    about += "." if overall.group in PARTITION else f": {', '.join(names)}."
    title = f"Overall: {overall.title}"
    return TextTable(headers, rows, (1, 2, 3, 5), title, about, _gap_notes(overall))


def score_tables(overall: Overall) -> list[TextTable]:
    """Agents against scenarios, in as many parts as it takes. Only `PARTITION` has them."""
    if overall.group not in PARTITION:
        return []
    count = math.ceil(len(overall.boards) / MOST_COLUMNS)
    tables = []
    for part, places in enumerate(np.array_split(range(len(overall.boards)), count), start=1):
        boards = [overall.boards[index] for index in places]
        headers = ["agent", *(board.title for board in boards)]
        shown = best_first(boards)
        if count == 1:
            shown = list(dict.fromkeys([*overall.scores, *shown]))
        rows = [[agent, *(_cell(board, agent) for board in boards)] for agent in shown]
        about = "The percentage of the best constant decision's cost that is saved. "
        about += "* marks the first rank."
        notes = []
        if not scored([overall]) and len(overall.group.scenarios) > 1:
            notes = [Note(f"An overall score needs all {len(overall.group.scenarios)} scenarios.")]
        elif overall.scores and count == 1 < len(boards):
            headers.append("overall")
            about += " Overall is the interquartile mean, with its 95% bootstrap interval."
            for row in rows:
                mean = overall.means.get(row[0])
                row.append(f"{percent(mean.mean)} {_ends(mean)}".strip() if mean else "")
        title = f"Scores: {overall.title}" + f", part {part}" * (count > 1)
        tables.append(TextTable(headers, rows, range(1, len(headers)), title, about, notes))
    return tables


def chance_table(overall: Overall) -> TextTable:
    """For each pair of agents, the chance that one beats the other."""
    rows = [
        [f"{place}. {agent}"]
        + [
            "" if other == agent else f"{100 * float(chance_of_beating(scores, theirs)):.0f}"
            for other, theirs in overall.scores.items()
        ]
        for place, (agent, scores) in enumerate(overall.scores.items(), start=1)
    ]
    headers = ["agent", *(f"vs {place + 1}" for place in range(len(rows)))]
    about = (
        "The chance, in percent, that a run of the row's agent scores higher than a run of the "
        "column's, on a scenario drawn at random. A tie counts half."
    )
    return TextTable(headers, rows, range(1, len(headers)), f"Chances: {overall.title}", about)


def losses_table(boards: Sequence[Leaderboard]) -> TextTable:
    """Each scenario in which this project's own agent is not the cheapest."""
    rows = []
    for board in boards:
        agent, best = OURS[board.setting.track], board.standings[0].result
        ours, gap = board.standing(agent), gap_in(board, agent)
        if best.failures or best.agent == agent:
            continue
        score, verdict = "", gap.kind if gap else ""
        if ours and not gap:
            score = percent(ours.result.score)
            verdict = "clearly behind" if dearer(ours.result, best) else "too close to call"
        rows.append([board.title, agent, score, best.agent, percent(best.score), verdict])
    about = (
        f"This project's main agents are {OURS['deploy']}, in the deploy track, and "
        f"{OURS['online']}, in the others. Another agent is the cheapest in {len(rows)} of the "
        f"{len(boards)} scenarios. Ours is clearly behind where the 95% interval of the run-by-run "
        "difference in cost lies above zero."
    )
    headers = ["scenario", "our agent", "its score", "the cheapest", "its score", "verdict"]
    return TextTable(headers, rows, (2, 4), "Where we lose", about)


def percent(score: float) -> str:
    return "n/a" if math.isnan(score) else f"{score:z,.{int(abs(score) < 100)}f}"


def _ends(interval: Interval) -> str:
    low, high = percent(interval.low), percent(interval.high)
    return "" if math.isnan(interval.low) else f"[{low}, {high}]"


def _cell(board: Leaderboard, agent: str) -> str:
    standing, gap = board.standing(agent), gap_in(board, agent)
    if standing and not gap:
        return percent(standing.result.score) + " *" * (standing.rank == 1)
    return gap.kind if gap and gap.kind not in BLANK else ""


def _gap_notes(overall: Overall) -> list[Note]:
    """A note for the agents that lack the same scenarios, and one for all that played few."""
    total, few = len(overall.group.scenarios), []
    agents: dict[str, list[str]] = defaultdict(list)
    for agent, gaps in sorted(overall.gaps.items(), key=lambda entry: len(entry[1])):
        kinds = [gap.kind for gap in gaps]
        if 2 * sum(kind in BLANK for kind in kinds) > total and FAILED not in kinds:
            few.append(agent)
        else:
            agents[_in_words(gaps)].append(agent)
    if few:
        agents["did not play most of these scenarios"] = few
    return [Note(f"No overall score for {', '.join(who)}: {why}.") for why, who in agents.items()]


def _in_words(gaps: Sequence[Gap]) -> str:
    """Where and why, with only the first sentence of a reason. A scenario's table has the rest."""
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for gap in gaps:
        reason = gap.reason if gap.kind == UNSCORED else gap.reason.partition(". ")[0].rstrip(".")
        cut = reason if len(reason) <= LONGEST_REASON else f"{reason[:LONGEST_REASON]}..."
        places[gap.kind, cut].append(gap.scenario)
    return "; ".join(
        f"{VERBS[kind]} {', '.join(names)}" + f" ({reason})" * bool(reason)
        for (kind, reason), names in places.items()
    )
