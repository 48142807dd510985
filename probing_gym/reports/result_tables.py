"""Results as tables of text, which the terminal, the page and the exports all print."""

import math
from collections import defaultdict
from collections.abc import Sequence

from probing_gym.bench.ranking import Leaderboard, OptionSweep, Standing, scored_rounds, sweeps
from probing_gym.bench.results import Result, shown, with_options
from probing_gym.bench.scenario import revision_of
from probing_gym.bench.statistics import Interval
from probing_gym.bench.suites import FULL_VERSION
from probing_gym.reports.text_table import Note, TextTable
from probing_gym.text import counted, number

BEHIND, TRAINING = "behind the best", "training, a run"
BUYING, REGRET = "ends up buying", "regret"
METRICS = {"accuracy": "accuracy", "f1": "F1", "rmse": "RMSE", "features_bought": "features"}
"""The heading of each metric that stands beside cost."""
MOST_NAMED = 6
OFTEN, NEARLY_ALWAYS = 0.25, 0.9
METHOD = (
    "Figures are means over runs, ± their 95% interval. All agents meet the same streams. A tie, "
    "marked =, means that the runs do not show an agent to be dearer than any other of its rank."
)
SCALE = (
    "The cost of the best fixed predictor in hindsight, as a percentage of the agent's cost. "
    "Higher is better, and past 100 the agent is the cheaper. * marks the first rank."
)


def board_table(board: Leaderboard) -> TextTable:
    """One setting's standings."""
    results = [standing.result for standing in board.standings]
    columns = {
        "rank": [_rank(standing) for standing in board.standings],
        "agent": [result.agent for result in results],
        "cost per round": [_figure(result, result.cost_per_round) for result in results],
    }
    if board.setting.is_v2:
        columns["score"] = [_figure(result, result.saving, most=2) for result in results]
    metrics = _metrics(board)
    for name in (name for name in METRICS if any(name in each for each in metrics)):
        columns[METRICS[name]] = [_metric(name, each.get(name)) for each in metrics]
    columns[REGRET] = [_figure(result, result.regret) for result in results]
    if len(results) > 1:
        columns[BEHIND] = [plus_minus(s.behind) if s.behind else "" for s in board.standings]
    if len({len(result.runs) + len(result.failures) for result in results}) > 1:
        columns["runs"] = [str(len(result.runs)) for result in results]
    numeric = [0, *range(2, len(columns))]
    if any(result.training["steps"] > 0 for result in results):
        columns[TRAINING] = [_training(result) for result in results]
    heading = BUYING if board.setting.features else "queries"
    columns[heading] = [_buying(result) for result in results]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return TextTable(list(columns), rows, numeric, board.title, _about(board), _notes(board))


def recall_table(board: Leaderboard) -> TextTable | None:
    """Where there are classes, the accuracy and each class's recall, with their intervals."""
    metrics = _metrics(board)
    names = sorted({name for each in metrics for name in each if name.startswith("recall.")})
    if not names:
        return None

    def cell(figure: Interval | None) -> str:
        return plus_minus(Interval(*(100 * end for end in figure)), most=1) if figure else ""

    rows = [
        [standing.result.agent, *(cell(each.get(name)) for name in ["accuracy", *names])]
        for standing, each in zip(board.standings, metrics, strict=True)
        if each
    ]
    headers = ["agent", "accuracy", *(name.partition(".")[2] for name in names)]
    about = "The percentage of all cases, and of each class's cases, that were classed rightly."
    return TextTable(headers, rows, range(1, len(headers)), f"{board.title}: recall", about)


def scorecards(boards: Sequence[Leaderboard]) -> list[TextTable]:
    """For each track with several settings, every score on one scale.

    Sweeps have their own tables, and so has `full-v2`.
    """
    tables = []
    swept = {board.setting.id for sweep in sweeps(boards) for board in sweep.boards}
    boards = [b for b in boards if not (b.setting.id in swept or b.setting.rows_repeat)]
    boards = [board for board in boards if not board.setting.is_v2]
    for track in dict.fromkeys(board.setting.track for board in boards):
        fair = [board for board in boards if board.setting.track == track]
        if len(fair) < 2 and not any(board.setting.suite for board in fair):
            continue
        cells = [{s.result.agent: _score(s) for s in board.standings} for board in fair]
        agents = best_first(fair)
        rows = [[agent, *(column.get(agent, "") for column in cells)] for agent in agents]
        headers = ["agent", *(board.title for board in fair)]
        title = f"Scorecard: {track} track"
        tables.append(TextTable(headers, rows, range(1, len(headers)), title, SCALE))
    return tables


def best_first(boards: Sequence[Leaderboard]) -> list[str]:
    """The agents of these boards, by the sum of their scores that are above 0."""
    totals: dict[str, float] = defaultdict(float)
    for result in (standing.result for board in boards for standing in board.standings):
        totals[result.agent] += result.score if result.score > 0 else 0
    return sorted(totals, key=totals.__getitem__, reverse=True)


def sweep_table(sweep: OptionSweep) -> TextTable:
    """Agents against the values of one option."""
    cells = [
        {
            s.result.agent: _figure(s.result, s.result.cost_per_round) + " *" * (s.rank == 1)
            for s in board.standings
        }
        for board in sweep.boards
    ]
    agents = dict.fromkeys(agent for column in cells for agent in column)
    headers = ["agent", *map(shown, sweep.values)]
    rows = [[agent, *(column.get(agent, "") for column in cells)] for agent in agents]
    about = "Rows repeat, so no agent is ranked." * sweep.boards[0].setting.rows_repeat
    about = about or "* marks the first rank."
    if sweep.boards[0].setting.track == "deploy":
        about = f"Each run is scored on {_held_out(sweep.boards)}. {about}"
    return TextTable(headers, rows, range(1, len(headers)), sweep.title, about)


def plus_minus(figure: Interval, most: int = 20) -> str:
    """A mean ± its interval's reach, to the same decimals: enough to show both, up to `most`."""
    reach = figure.high - figure.mean
    if not math.isfinite(reach):
        return number(figure.mean)
    size = max(abs(figure.mean), reach)
    if size < 1e-12:
        return "0 ± 0"
    decimals = 2 - math.floor(math.log10(size))
    if reach > 1e-5 * size:
        decimals = max(decimals, -math.floor(math.log10(reach)))
    decimals = min(max(decimals, 0), most)
    return f"{figure.mean:z,.{decimals}f} ± {reach:,.{decimals}f}"


def _rank(standing: Standing) -> str:
    return "-" if standing.rank is None else f"{'=' * standing.tied}{standing.rank}"


def _figure(result: Result, figure: Interval, most: int = 20) -> str:
    return "failed" if result.failures else plus_minus(figure, most)


def _metrics(board: Leaderboard) -> list[dict[str, Interval]]:
    """Those of each standing. The report of `full-v1` was published without them."""
    hidden = board.setting.suite.startswith(FULL_VERSION)
    return [{} if hidden or s.result.failures else s.result.metrics for s in board.standings]


def _metric(name: str, figure: Interval | None) -> str:
    if figure is None:
        return ""
    if name == "rmse":
        return number(figure.mean)
    return f"{figure.mean:,.1f}" if name == "features_bought" else f"{figure.mean:.1%}"


def _score(standing: Standing) -> str:
    if standing.result.failures:
        return "failed"
    score = standing.result.score
    return ("n/a" if math.isnan(score) else f"{score:.0f}") + " *" * (standing.rank == 1)


def _training(result: Result) -> str:
    spent = result.training
    if not spent["steps"] > 0:
        return "none" if result.runs else ""
    seconds = f", {number(spent['seconds'], 2)} s" if spent["seconds"] else ""
    return f"{spent['steps']:,.0f} steps, cost {number(spent['cost'])}{seconds}"


def _buying(result: Result) -> str:
    if not result.runs:
        return ""
    labels = sum(run.curves.labels_bought for run in result.runs) / len(result.runs)
    if not result.setting.features:
        return f"{labels:,.0f}"
    shares = result.bought
    often = {name: share for name, share in shares.items() if share >= OFTEN}
    if len(shares) > 1 and min(shares.values()) >= NEARLY_ALWAYS:
        text = "everything"
    elif len(often) > MOST_NAMED or (not often and sum(shares.values()) >= OFTEN):
        text = f"{sum(shares.values()):.1f} of {len(shares)} features a round"
    else:
        named = (n if s >= NEARLY_ALWAYS else f"{n} {s:.0%}" for n, s in often.items())
        text = ", ".join(named) or "nothing"
    return f"{text}; {labels:,.0f} labels in all" if result.spending["label_cost"] else text


def _about(board: Leaderboard) -> str:
    setting = board.setting
    runs = max(len(s.result.runs) + len(s.result.failures) for s in board.standings)
    rounds = counted(setting.horizon, "round")
    if setting.track == "meta":
        rounds = f"{counted(setting.episodes, 'unseen task')} of {rounds}"
    elif setting.track == "deploy":
        rounds = _held_out([board])
    task = f" on {with_options(setting.task, setting.options)}" if setting.name else ""
    money = f", costs in {setting.currency}" if setting.currency else ""
    facts = f"{setting.env_id}{task}, {setting.track} track, {counted(runs, 'run')} of {rounds}"
    tuning = " These are validation results, for tuning." * ("validation" in setting.suite)
    return f"{setting.question} {facts}{money}.{tuning}".strip()


def _held_out(boards: Sequence[Leaderboard]) -> str:
    rounds = scored_rounds(standing.result for board in boards for standing in board.standings)
    return f"{rounds} held-out round{'s' * (rounds != '1')}".strip()


def _notes(board: Leaderboard) -> list[Note]:
    notes = []
    results = [standing.result for standing in board.standings]
    if board.setting.rows_repeat:
        notes.append(Note("Rows repeat, so memorising them pays. These runs enter no ranking."))
    elif any(len(result.runs) == 1 and not result.failures for result in results):
        notes.append(Note("One run gives no interval and no rank.", "Give more --seeds."))
    if board.setting.revision < revision_of(board.setting.env_id):
        again = "To rank these agents beside new ones, play them again."
        notes.append(Note("An earlier probing-gym stored these runs.", again))
    if any(run.approximate for result in results for run in result.runs):
        notes.append(Note("Regret is approximate: its comparator was found by a search."))
    for result in results:
        if reasons := list(dict.fromkeys(result.failures.values())):
            total = counted(len(result.failures) + len(result.runs), "run")
            causes = " Also: ".join(reason[:400] for reason in reasons[:3])
            notes.append(Note(f"{result.agent} failed {len(result.failures)} of {total}.", causes))
    for reason in dict.fromkeys(board.absent.values()):
        agents = ", ".join(agent for agent, why in board.absent.items() if why == reason)
        notes.append(Note(f"Left out {agents}: {reason}"))
    return notes
