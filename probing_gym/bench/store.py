"""A folder of results: one JSON file for each run, written whole as the run ends."""

import contextlib
import itertools
import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from probing_gym.bench.fingerprint import digest
from probing_gym.bench.results import AgentRecord, Result, Run, Setting
from probing_gym.bench.run_file import Record, read_record
from probing_gym.bench.workers import Failure
from probing_gym.errors import InputError, cause_of
from probing_gym.files import write_whole

UNREADABLE = (
    *(OSError, ValueError, LookupError, TypeError),
    *(AttributeError, OverflowError, RecursionError),
)
ABANDONED_AFTER = 5
"""The seconds after which a half-written file cannot belong to a sweep that is still running."""


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._runs = self.folder / "runs"
        self.damaged: dict[Path, str] = {}
        """The files met so far that could not be read, and why."""

    def open(self) -> None:
        """Make sure that results can be kept, before any time goes into them."""
        try:
            self._runs.mkdir(parents=True, exist_ok=True)
            if not os.access(self._runs, os.W_OK):
                raise PermissionError("it is read-only")
        except OSError as error:
            raise InputError(
                f"Cannot keep results in {self.folder}: {error}. Give another folder."
            ) from error
        self._remove_partial_files()

    def _remove_partial_files(self) -> None:
        """Remove what a killed process was writing. A live one gets time to finish."""
        pattern = f".{'[0-9a-f]' * 32}.partial"
        for partial in [*self._runs.glob(pattern), *self.folder.glob(pattern)]:
            with contextlib.suppress(OSError):
                age = max(0, time.time() - partial.stat().st_mtime)
                time.sleep(max(0, ABANDONED_AFTER - age))
                partial.unlink()

    def finished(self, setting: Setting, agent: AgentRecord, index: int) -> Run | None:
        """The stored run, unless it is missing, damaged, or failed."""
        record = self.record(setting, agent, index)
        return record.outcome if record and isinstance(record.outcome, Run) else None

    def record(self, setting: Setting, agent: AgentRecord, index: int) -> Record | None:
        """The stored run or failure, unless it is missing or damaged."""
        path = self._path(setting, agent, index)
        record = self._read(path) if os.path.exists(path) else None
        if record and (record.setting.id, record.agent.id) != (setting.id, agent.id):
            self.damaged[path], record = "it holds some other run", None
        return record

    def add(self, record: Record) -> None:
        if self.finished(record.setting, record.agent, record.index):
            return  # Another sweep into this folder got there first.
        path = self._path(record.setting, record.agent, record.index)
        write_whole(path, record.text())

    def results(self) -> list[Result]:
        """Everything that is stored."""
        found: dict[tuple[str, str, int], tuple[Path, Record]] = {}
        features: dict[str, tuple[str, ...]] = {}
        # The shortest names first, since a copy's name is the longer.
        for path in sorted(self._runs.glob("*.json"), key=lambda path: (len(path.name), path)):
            if record := self._read(path):
                setting = record.setting
                key = setting.id, record.agent.id, record.index
                if key in found:
                    self.damaged[path] = f"it repeats run {record.index} of {found[key][0].name}"
                elif features.setdefault(setting.id, setting.features) != setting.features:
                    self.damaged[path] = "its features are not those of its setting's other runs"
                else:
                    found[key] = path, record
        if not found:
            damaged = itertools.islice(self.damaged.items(), 3)
            causes = "".join(f" {path} cannot be read ({cause})." for path, cause in damaged)
            raise InputError(
                f"There are no results in {self.folder}.{causes} Give the folder that `run` or "
                "`bench` wrote to."
            )
        records = sorted(
            (record for _, record in found.values()),
            key=lambda each: (each.setting.id, each.agent.label, each.agent.id, each.index),
        )
        return gather(records)

    def agent_folder(self, setting: Setting, agent: AgentRecord, index: int) -> Path:
        """Where the agent of this run may write. It has the name of the run's file."""
        return self.folder.absolute() / "agents" / self._path(setting, agent, index).stem

    def _path(self, setting: Setting, agent: AgentRecord, index: int) -> Path:
        return self._runs / f"{digest([setting.id, agent.id])}-{index}.json"

    def _read(self, path: Path) -> Record | None:
        try:
            if not path.is_file():
                raise ValueError("it is not a file")
            return read_record(json.loads(path.read_text(encoding="utf-8")), path)
        except InputError:
            raise
        except UNREADABLE as error:
            self.damaged[path] = cause_of(error)
            return None


def gather(records: Iterable[Record]) -> list[Result]:
    """A result for each setting and agent."""
    groups: dict[tuple[str, str], dict[int, Record]] = defaultdict(dict)
    for record in records:
        groups[record.setting.id, record.agent.id][record.index] = record
    firsts = [next(iter(group.values())) for group in groups.values()]
    labels = _labels(firsts)
    results = []
    for first, group in zip(firsts, groups.values(), strict=True):
        outcomes = {index: group[index].outcome for index in sorted(group)}
        results.append(
            Result(
                agent=labels[first.agent.id],
                name=first.agent.name,
                options=first.agent.options,
                code=first.agent.code,
                setting=first.setting,
                runs=tuple(run for run in outcomes.values() if isinstance(run, Run)),
                failures={i: o.reason for i, o in outcomes.items() if isinstance(o, Failure)},
            )
        )
    return results


def _labels(records: Iterable[Record]) -> dict[str, str]:
    """A label for each agent's id. Namesakes are told apart by their files, or else their ids."""
    namesakes: dict[tuple[str, bool], dict[str, AgentRecord]] = defaultdict(dict)
    for record in records:  # Runs of version 1 share no table with later ones.
        namesakes[record.agent.label, record.setting.revision == 0][record.agent.id] = record.agent
    labels = {}
    for agents in (group.values() for group in namesakes.values()):
        paths = {agent.file for agent in agents}
        files = {path: path.rpartition("/")[2] for path in paths}
        if len(set(files.values())) < len(paths):
            files = {path: path for path in paths}
        versions = Counter(agent.file for agent in agents)
        for agent in agents:
            file = f"{files[agent.file]}:" if agent.file and len(paths) > 1 else ""
            version = f" #{agent.id[:6]}" if versions[agent.file] > 1 else ""
            labels[agent.id] = file + agent.label + version
    return labels
