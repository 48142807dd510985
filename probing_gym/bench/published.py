"""The leaderboard's runs, which ship in one file, so that a new agent can be ranked beside them.

A published agent is known by the text of those of our modules that it uses. That holds on every
machine, and is checked without importing them. The versions of other packages are only recorded.
"""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from probing_gym.bench.agents import AgentSpec
from probing_gym.bench.lineup import line_up
from probing_gym.bench.plan import Plan
from probing_gym.bench.results import Result, Setting
from probing_gym.bench.run_file import Record, read_record
from probing_gym.bench.sources import source_digests, text_digest
from probing_gym.bench.store import UNREADABLE, Store, gather
from probing_gym.bench.suites import FULL_V2, V2
from probing_gym.bench.workers import Failure
from probing_gym.errors import InputError, cause_of
from probing_gym.files import strict_json

FORMAT, VERSION = "probing-gym published runs", 1
PATH = Path(__file__).with_name(f"{V2}.json.gz")
MOST_BYTES = 5_000_000
OUR_PACKAGES = ("probing_gym", "probing_baselines")


@dataclass(frozen=True)
class PublishedRuns:
    records: Sequence[Record] = ()
    sources: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each agent's id, the digest of each of our modules that it used."""

    @classmethod
    def for_settings(cls, settings: Iterable[Setting]) -> "PublishedRuns":
        """The published runs of those scenarios of the suite that are among `settings`."""
        names = {setting.name for setting in settings if setting.suite == V2}
        if not (names and PATH.exists()):
            return cls()
        try:
            document = json.loads(gzip.decompress(PATH.read_bytes()))
            if (document["format"], document["version"]) != (FORMAT, VERSION):
                raise ValueError(f"it is not version {VERSION} of the format")
            runs = (run for run in document["runs"] if run["setting"]["name"] in names)
            records = [read_record(run, PATH) for run in runs]
            ids = {record.agent.id for record in records}
            return cls(records, {key: dict(document["sources"][key]) for key in ids})
        except (*UNREADABLE, EOFError, zlib.error) as error:
            raise InputError(
                f"The published runs in {PATH} are damaged ({cause_of(error)}). Install "
                "probing-gym again, or delete that file to go on without them."
            ) from error

    def beside(self, results: Sequence[Result], plan: Plan) -> tuple[list[Result], list[str]]:
        """`results` with the published ones that met the same streams, and a note that names those.

        An agent that is among `results` is not shown twice. `plan` is told what is left out.
        """
        played: dict[str, list[Result]] = defaultdict(list)
        for result in results:
            if result.setting.suite == V2:
                played[result.setting.name].append(result)
        current = {key: _unchanged(sources) for key, sources in self.sources.items()}
        kept = []
        for record in self.records:
            setting, agent = record.setting, record.agent
            rivals = [one for one in played[setting.name] if one.setting.id == setting.id]
            if not rivals and played[setting.name]:
                reason = _why_unpaired(setting, played[setting.name][0].setting)
                plan.leave_out("the published runs", setting.name, reason)
            elif any(one.agent == agent.label for one in rivals):
                continue
            elif rivals and not current[agent.id]:
                reason = "the published runs were made with other code. Play them with --agent."
                plan.leave_out(agent.label, setting.name, reason)
            elif any(record.index in _indices(one) for one in rivals):
                kept.append(record)
        added = gather(kept)
        agents = sorted({result.agent for result in added})
        notes = [f"The runs of {', '.join(agents)} are the published ones."] * bool(agents)
        places = {result.setting.id: None for result in results}
        merged = sorted([*results, *added], key=lambda one: list(places).index(one.setting.id))
        return merged, notes


def _unchanged(sources: Mapping[str, str]) -> bool:
    return bool(sources) and all(text_digest(name) == known for name, known in sources.items())


def _indices(result: Result) -> set[int]:
    return {*(run.index for run in result.runs), *result.failures}


def _why_unpaired(published: Setting, played: Setting) -> str:
    if published.seed != played.seed:
        return f"they met the streams of --seed {published.seed}."
    return "the scenario's data or rules are no longer those that they met."


def pack(store: Store, seeds: int | None = None) -> tuple[bytes, list[str]]:
    """The file of the suite's runs in `store` that match today's code, and notes on the rest."""
    plan = line_up(FULL_V2, [], {}, seeds=seeds, seed=0, built_in=True)
    jobs = defaultdict(list)
    for job in plan.jobs:
        jobs[job.setting.id, job.agent.record.id].append(job)
    runs: list[Any] = []
    sources, missing = {}, Plan()
    for group in jobs.values():
        setting, agent = group[0].setting, group[0].agent
        stored = (store.record(setting, agent.record, job.index) for job in group)
        records = list(takewhile(bool, stored))
        if not records:
            reason = "runs are missing, or were made with other code."
            missing.leave_out(agent.record.label, setting.name, reason)
            continue
        if len(records) < len(group):
            reason = f"the runs after the first {len(records)}, of which the next is missing."
            missing.leave_out(agent.record.label, setting.name, reason)
        sources[agent.record.id] = _our_sources(agent)
        runs += [json.loads(_without_traceback(record).text()) for record in records if record]
    if not runs:
        raise InputError(
            f"{store.folder} holds no run of {V2} that matches this code. Play "
            f"`probing-gym bench --suite {V2} --out {store.folder}`."
        )
    document = {"format": FORMAT, "version": VERSION, "sources": sources, "runs": runs}
    packed = gzip.compress(strict_json(document, indent=None).encode(), mtime=0)
    if len(packed) > MOST_BYTES:
        raise InputError(
            f"The runs take {len(packed):,} bytes, and the limit is {MOST_BYTES:,}. Give fewer "
            "seeds."
        )
    return packed, missing.notes


def _our_sources(agent: AgentSpec) -> dict[str, str]:
    return {
        name: known
        for definition in (agent.definition, *agent.helpers())
        for name, known in sorted(source_digests(definition.__module__).items())
        if name.partition(".")[0] in OUR_PACKAGES
    }


def _without_traceback(record: Record) -> Record:
    """A traceback names the folders of the machine that it came from."""
    if isinstance(record.outcome, Failure):
        return replace(record, outcome=Failure(reason=record.outcome.reason, details=""))
    return record
