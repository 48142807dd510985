"""Many runs: who can play what, what is already stored, and where the rest is played."""

import functools
import itertools
import math
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from probing_gym.bench.entrants import Entrant
from probing_gym.bench.fingerprint import digest, files_digest, is_importable, plain
from probing_gym.bench.referee import Job, Refusal, play_run
from probing_gym.bench.results import Result, Run
from probing_gym.bench.scenario import Stage
from probing_gym.bench.store import AgentRecord, Record, Store, gather
from probing_gym.bench.workers import Failure, check_timeout, count_workers, run_jobs
from probing_gym.errors import InputError, MissingExtraError, one_of, whole_number

BACKENDS = ("local", "ray")
DEFAULT_SEEDS = 5
DEFAULT_TIMEOUT = 900.0
MAX_RUNS = 100_000


@dataclass(frozen=True)
class Order:
    """A job, with the identity under which its result will be kept."""

    job: Job
    agent: AgentRecord

    def record(self, outcome: Run | Failure) -> Record:
        return Record(self.job.stage.setting, self.agent, self.job.index, outcome)


@dataclass
class Plan:
    """The runs to make, and what is left out."""

    orders: list[Order] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """For each reason, what it keeps out."""
    _agents: dict[int, tuple[Entrant, AgentRecord]] = field(default_factory=dict)
    _pairs: set[tuple[str, str]] = field(default_factory=set)

    def add(self, stage: Stage, entrant: Entrant, seeds: int) -> None:
        """Enter `seeds` runs, or note why the agent cannot play."""
        seeds = whole_number("seeds", seeds, low=1)
        check_size(len(self.orders) + seeds)
        if reason := objection(stage, entrant):
            self.leave_out(f"{entrant.name} on {stage.setting.title}", reason)
            return
        if id(entrant) not in self._agents:
            self._agents[id(entrant)] = entrant, identify(entrant)
        agent = self._agents[id(entrant)][1]
        if (stage.setting.id, agent.id) not in self._pairs:
            self._pairs.add((stage.setting.id, agent.id))
            self.orders += [Order(Job(stage, entrant, index), agent) for index in range(seeds)]

    def leave_out(self, what: str, reason: str) -> None:
        if what not in self.left_out.setdefault(reason, []):
            self.left_out[reason].append(what)

    @property
    def notes(self) -> list[str]:
        return [f"Left out {', '.join(what)}: {why}" for why, what in self.left_out.items()]

    def nothing_to_play(self) -> InputError:
        reasons = [f"Cannot play {', '.join(what)}: {why}" for why, what in self.left_out.items()]
        return InputError("\n".join(reasons) or "There is nothing to play. Name an agent.")


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(
            f"That makes at least {runs:,} runs, and the limit is {MAX_RUNS:,}. Give fewer seeds, "
            "agents or values."
        )


def objection(stage: Stage, entrant: Entrant) -> str | None:
    """Why this agent cannot play on this stage, if it cannot."""
    agent = entrant.agent_class
    try:
        game = stage.recipes(0, agent.action_format)[0].make().game
        # `check` answers for the default options. With others, the constructor decides.
        return None if entrant.options else agent.check(game)
    except (InputError, MissingExtraError) as error:
        return str(error)
    except Exception:
        return None  # The agent is at fault, so its runs will fail and say why.


def identify(entrant: Entrant) -> AgentRecord:
    code, options = entrant.code(), dict(sorted(entrant.options.items()))
    identity = digest([entrant.name, options, code])
    return AgentRecord(id=identity, name=entrant.name, options=plain(options), code=code)


def grid_options(
    options: Mapping[str, Any], grid: Mapping[str, Iterable[Any]] | None
) -> list[dict[str, Any]]:
    """`options` at each point of `grid`. A name such as ``task_options.order`` sets one entry."""
    axes = {}
    for name, values in (grid or {}).items():
        if options.get(name) is not None:
            raise InputError(f"{name} is both set and swept. Give it once.")
        axes[name] = (
            [] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]
        )
        if not axes[name]:
            raise InputError(f"The grid has {values!r} for {name}. Give a list of values.")
    check_size(math.prod(map(len, axes.values())))
    points = (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))
    return [_nested({**options, **point}) for point in points]


def _nested(options: Mapping[str, Any]) -> dict[str, Any]:
    nested = {name: value for name, value in options.items() if "." not in name}
    for name in sorted(options.keys() - nested.keys()):
        outer, _, inner = name.partition(".")
        if not isinstance(nested.get(outer), Mapping | None):
            raise InputError(f"{outer} is {nested[outer]!r}, so {name} cannot be set. Give a dict.")
        nested[outer] = {**(nested.get(outer) or {}), inner: options[name]}
    return nested


def execute(
    plan: Plan,
    store: Store | None,
    *,
    workers: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    backend: str = "local",
    address: str | None = None,
    on_start: Callable[[], object] = lambda: None,
    on_run: Callable[[Order, Run | Failure | None, bool], None] = lambda *_: None,
) -> list[Result]:
    """Play what `store` lacks. `on_run` hears of each outcome, and whether it was stored before."""
    if not plan.orders:
        raise plan.nothing_to_play()
    launch = _launcher(backend, address, workers)
    check_timeout(timeout)
    if store:
        store.open()
    records: dict[int, Record] = {}
    for place, order in enumerate(plan.orders):
        job = order.job
        if store and (run := store.finished(job.stage.setting, order.agent, job.index)):
            records[place] = order.record(run)
            on_run(order, run, True)
    waiting = [place for place in range(len(plan.orders)) if place not in records]
    orders = [plan.orders[place] for place in waiting]
    play = _play if (workers, backend) == (0, "local") else _check_and_play
    on_start()
    with closing(launch(play, orders, timeout=timeout)) as outcomes:
        for number, outcome in outcomes:
            order = orders[number]
            if isinstance(outcome, Refusal):
                what = f"{order.job.entrant.name} on {order.job.stage.setting.title}"
                plan.leave_out(what, str(outcome))
                on_run(order, None, False)
                continue
            records[waiting[number]] = record = order.record(outcome)
            if store:
                store.add(record)
            on_run(order, outcome, False)
    if not records:
        raise plan.nothing_to_play()
    return gather(records[place] for place in sorted(records))


def _launcher(
    backend: str, address: str | None, workers: int | None
) -> Callable[..., Generator[tuple[int, Any], None, None]]:
    count_workers(workers)
    if one_of("backend", backend, BACKENDS) == "ray":
        from probing_gym.bench.cluster import run_on_cluster

        return functools.partial(run_on_cluster, address=address, workers=workers)
    if address is not None:
        raise InputError("An address is that of a Ray cluster. Choose the backend 'ray' too.")
    return functools.partial(run_jobs, workers=workers)


def _play(order: Order) -> Run | Refusal:
    try:
        return play_run(order.job)
    except Refusal as refusal:
        return refusal


def _check_and_play(order: Order) -> Run | Refusal:
    """A worker loads the agent afresh, so it may find other code than the sweep was planned on."""
    entrant = order.job.entrant
    if isinstance(entrant.player, type) and is_importable(entrant.player):
        found = digest([_loaded_code(entrant.player), files_digest(entrant.options)])
        if found != order.agent.code:
            raise RuntimeError(
                "The agent's code, or a file that its options name, is not what it was when this "
                "sweep began. Run it again; on a cluster, give every node the same files."
            )
    return _play(order)


@functools.cache
def _loaded_code(agent: type) -> str:
    return digest(agent)


def pair_all(stages: Sequence[Stage], entrants: Sequence[Entrant], seeds: int) -> Plan:
    """Every agent on every stage."""
    plan = Plan()
    for stage, entrant in itertools.product(stages, entrants):
        plan.add(stage, entrant, seeds)
    return plan
