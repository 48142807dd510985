"""Playing a plan: what is already stored, and where the rest is played."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from probing_gym.bench import cluster
from probing_gym.bench.fingerprint import digest, files_digest, is_importable
from probing_gym.bench.plan import Order, Plan
from probing_gym.bench.referee import Refusal, play_run
from probing_gym.bench.results import Result, Run
from probing_gym.bench.sources import rules_digest
from probing_gym.bench.store import Record, Store, gather
from probing_gym.bench.workers import Failure, check_timeout, count_workers, run_jobs
from probing_gym.errors import InputError, one_of

BACKENDS = ("local", "ray")
DEFAULT_TIMEOUT = 900.0


@dataclass(frozen=True)
class Crew:
    """Where runs are played."""

    workers: int | None = None
    timeout: float | None = DEFAULT_TIMEOUT
    backend: str = "local"
    address: str | None = None

    def __post_init__(self) -> None:
        count_workers(self.workers)
        check_timeout(self.timeout)
        if one_of("backend", self.backend, BACKENDS) != "ray" and self.address is not None:
            raise InputError("An address is that of a Ray cluster. Choose the backend 'ray' too.")

    @contextmanager
    def play(self, orders: list[Order]) -> Iterator[Iterator[tuple[int, Any]]]:
        """Each order's place and outcome, as they end. Leaving stops whatever still runs."""
        with ExitStack() as stack:
            launch: Any = run_jobs
            if self.backend == "ray":
                stack.enter_context(cluster.connected(self.address))
                launch = cluster.run_on_cluster
            play = _play if (self.workers, self.backend) == (0, "local") else _check_and_play
            outcomes = launch(play, orders, workers=self.workers, timeout=self.timeout)
            yield stack.enter_context(closing(outcomes))


def execute(
    plan: Plan,
    store: Store | None,
    crew: Crew,
    on_run: Callable[[Order, Run | Failure | None, bool], None] = lambda *_: None,
    watcher: AbstractContextManager[Any] | None = None,
) -> list[Result]:
    """Play what `store` lacks.

    `on_run` hears of each outcome, and whether it was stored before. `watcher`, such as a progress
    bar, is entered once everything has been checked.
    """
    if not plan.orders:
        raise plan.nothing_to_play()
    records: dict[int, Record] = {}
    for place, order in enumerate(plan.orders):
        if run := order.stored_in(store):
            records[place] = order.record(run)
            on_run(order, run, True)
    waiting = [place for place in range(len(plan.orders)) if place not in records]
    orders = [plan.orders[place] for place in waiting]
    with crew.play(orders) as outcomes, ExitStack() as stack:
        if store:
            store.open()
        if watcher:
            stack.enter_context(watcher)
        for number, outcome in outcomes:
            order = orders[number]
            if isinstance(outcome, Refusal):
                plan.leave_out(order.job.entrant.name, order.job.stage.setting.title, str(outcome))
                on_run(order, None, False)
                continue
            records[waiting[number]] = record = order.record(outcome)
            if store:
                store.add(record)
            on_run(order, outcome, False)
    if not records:
        raise plan.nothing_to_play()
    return gather(records[place] for place in sorted(records))


def _play(order: Order) -> Run | Refusal:
    try:
        return play_run(order.job)
    except Refusal as refusal:
        return refusal


def _check_and_play(order: Order) -> Run | Refusal:
    """A worker loads everything afresh, so it may find other code than was planned for."""
    entrant = order.job.entrant
    same = order.rules == rules_digest()
    if isinstance(entrant.player, type) and is_importable(entrant.player):
        found = digest([_loaded_code(entrant.player), files_digest(entrant.options)])
        same &= found == order.agent.code
    if not same:
        raise RuntimeError(
            "The worker found other code or files than this sweep began with. Run it again; on "
            "a cluster, give every node the same."
        )
    return _play(order)


@functools.cache
def _loaded_code(agent: type) -> str:
    return digest(agent)
