"""Results side by side: a board for each setting, and sweeps across boards."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from probing_gym.bench.results import Result, Setting, with_options
from probing_gym.bench.rows import flat_options
from probing_gym.bench.scenario import TRACKS
from probing_gym.bench.statistics import Interval
from probing_gym.bench.suites import FULL, FULL_V2

ROUNDING = 1e-9
"""Costs that differ by less than this share are equal: a sum depends on the order of its terms."""
LeftOut = Mapping[str, Mapping[str, Sequence[str]]]
"""For each reason, and each setting's title, the agents that it keeps out."""


@dataclass(frozen=True)
class Standing:
    result: Result
    rank: int | None = None
    """None if it is not ranked."""
    tied: bool = False
    behind: Interval | None = None
    """Its cost per round less that of the cheapest agent, paired."""


@dataclass(frozen=True)
class Leaderboard:
    """Every agent's result in one setting, cheapest first."""

    title: str
    setting: Setting
    standings: tuple[Standing, ...]
    absent: Mapping[str, str] = field(default_factory=dict)
    """In `full-v2`, why each agent that was entered did not play."""

    def standing(self, agent: str) -> Standing | None:
        return next((one for one in self.standings if one.result.agent == agent), None)


@dataclass(frozen=True, eq=False)
class OptionSweep:
    """Boards that differ in one option alone."""

    title: str
    option: str
    values: tuple[Any, ...]
    boards: tuple[Leaderboard, ...]


def boards(results: Iterable[Result], left_out: LeftOut | None = None) -> list[Leaderboard]:
    """A board for each setting, track by track. No ranking reaches across settings."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[result.setting.id].append(result)
    settings = [group[0].setting for group in groups.values()]
    settings.sort(key=lambda setting: TRACKS.index(setting.track))
    titles = _titles([groups[one.id] for one in settings])
    return [
        Leaderboard(titles[one.id], one, rank(groups[one.id]), _absent(groups[one.id], left_out))
        for one in settings
    ]


def _absent(results: Sequence[Result], left_out: LeftOut | None) -> dict[str, str]:
    setting, present = results[0].setting, {result.agent for result in results}
    return {
        agent: reason
        for reason, agents in (left_out or {}).items()
        for agent in agents.get(setting.title, ())
        if setting.is_v2 and agent not in present
    }


def rank(results: Sequence[Result]) -> tuple[Standing, ...]:
    """Cheapest first. An agent joins the rank above, unless it is clearly dearer than one in it.

    Each pair is compared on the runs that those two share, so no third agent can reverse or hide
    a clear difference. An agent that failed a run is not ranked, since its other runs may be its
    lucky ones. Nor is one with a single run, nor any where rows repeat.
    """
    whole = [result for result in results if not result.failures]
    whole.sort(key=lambda result: sum(result.spending.values()))
    waiting = [one for one in whole if len(one.runs) > 1 and not one.setting.rows_repeat]
    beaten_by = {one: {other for other in waiting if dearer(one, other)} for one in waiting}
    ranks: dict[Result, int] = {}
    current = 1
    while waiting:
        # With fewer runs, an agent can have the lower mean and yet be the dearer on equal streams.
        one = next((one for one in waiting if beaten_by[one] <= ranks.keys()), waiting[0])
        waiting.remove(one)
        if any(ranks.get(other) == current for other in beaten_by[one]):
            current = len(ranks) + 1
        ranks[one] = current
    holders = Counter(ranks.values())
    order = [*ranks, *(one for one in whole if one not in ranks)]
    standings = [
        Standing(
            one,
            ranks.get(one),
            tied=one in ranks and holders[ranks[one]] > 1,
            behind=None if one is order[0] else one.difference(order[0]),
        )
        for one in order
    ]
    return (*standings, *(Standing(result) for result in results if result.failures))


def dearer(one: Result, other: Result) -> bool:
    """Whether their paired interval lies above zero."""
    return one is not other and one.difference(other).low > ROUNDING * sum(one.spending.values())


def scored_rounds(results: Iterable[Result]) -> str:
    """The rounds of a run, or their range. In the deploy track they are not the horizon."""
    counts = sorted({run.rounds for result in results for run in result.runs})
    return " to ".join(f"{count:,}" for count in counts[:1] + counts[1:][-1:])


def sweeps(all_boards: Sequence[Leaderboard]) -> list[OptionSweep]:
    """The sweeps among these boards: one for each swept option and each value of the others."""
    groups: dict[tuple[Any, ...], list[tuple[Any, Leaderboard]]] = defaultdict(list)
    for board in all_boards:
        setting = board.setting
        axes = {**flat_options(setting), "horizon": setting.horizon}
        same = (setting.env_id, setting.track, setting.task, setting.seed, setting.revision)
        for option, value in () if setting.suite else axes.items():
            others = tuple((name, axes[name]) for name in sorted(axes) if name != option)
            groups[option, others, same].append((value, board))
    found = []
    for (option, others, (_, track, task, *_)), cells in groups.items():
        if 1 < len(cells) == len({value for value, _ in cells}):
            cells.sort(key=lambda cell: _natural(cell[0]))
            values, members = zip(*cells, strict=True)
            fixed = {name: v for name, v in others if (name, track) != ("horizon", "deploy")}
            title = f"{with_options(task, fixed)}, {track}: cost per round by {option}"
            found.append(OptionSweep(title, option, values, members))
    return found


def in_order(results: Iterable[Result]) -> list[Result]:
    """Stored results in an order for reading: the suite's, and then by task and options."""
    places = {(one.suite, one.name): place for place, one in enumerate([*FULL, *FULL_V2])}

    def key(result: Result) -> tuple[Any, ...]:
        setting = result.setting
        options = [(name, _natural(value)) for name, value in flat_options(setting).items()]
        place = places.get((setting.suite_name, setting.name), len(places))
        return place, setting.env_id, setting.task, options, setting.horizon, setting.seed

    return sorted(results, key=key)


def _natural(value: Any) -> tuple[bool, Any]:
    """Numbers in order, and then text."""
    return (False, value) if isinstance(value, int | float) else (True, str(value))


def _titles(groups: Sequence[Sequence[Result]]) -> dict[str, str]:
    """Each setting's title by its id, with what tells it from others of that title and track."""
    facts = [_facts(results) for results in groups]
    marks: list[dict[str, Any]] = [{} for _ in groups]
    # Settings are twins while their paths are equal. Each fact in turn may part them.
    paths: list[Any] = [(group[0].setting.title, group[0].setting.track) for group in groups]
    for name in facts[0] if facts else ():
        longer = [(*path, known[name]) for path, known in zip(paths, facts, strict=True)]
        branches = Counter(path[:-1] for path in set(longer))
        for mark, path in zip(marks, longer, strict=True):
            if branches[path[:-1]] > 1:
                mark[name] = path[-1]
        paths = longer
    settings = (group[0].setting for group in groups)
    return {one.id: with_options(one.title, m) for one, m in zip(settings, marks, strict=True)}


def _facts(results: Sequence[Result]) -> dict[str, Any]:
    setting = results[0].setting
    is_deploy = setting.track == "deploy"
    return {
        "suite": setting.suite,
        "env_id": setting.env_id,
        "horizon": None if is_deploy else setting.horizon,
        "episodes": setting.episodes,
        "seed": setting.seed,
        "revision": setting.revision,
        "rounds": scored_rounds(results) if is_deploy else None,
        "id": setting.id[:6],
    }
