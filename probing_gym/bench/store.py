"""A folder of results: one JSON file for each run, written whole as the run ends."""

import contextlib
import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_origin

import numpy as np

from probing_gym.bench.fingerprint import digest
from probing_gym.bench.results import TRAINING, Curves, Result, Run, Setting, with_options
from probing_gym.bench.scenario import TRACKS
from probing_gym.bench.workers import Failure
from probing_gym.errors import InputError
from probing_gym.files import write_whole

FORMAT, VERSION = "probing-gym run", 1
JSON_TYPES: dict[Any, Any] = {str: str, int: int, float: int | float, Mapping: dict, tuple: list}
ABANDONED_AFTER = 5
"""The seconds after which a half-written file cannot belong to a sweep that is still running."""

Stored = TypeVar("Stored")


@dataclass(frozen=True, kw_only=True)
class AgentRecord:
    """Who played. `id` is a digest of the rest, with the options' full values."""

    id: str
    name: str
    options: Mapping[str, Any]
    code: str

    @property
    def label(self) -> str:
        return with_options(self.name, self.options)


@dataclass(frozen=True)
class Record:
    setting: Setting
    agent: AgentRecord
    index: int
    outcome: Run | Failure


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
        self._sweep_up()

    def _sweep_up(self) -> None:
        """Remove what a killed process was writing. A live one gets time to finish."""
        pattern = f".{'[0-9a-f]' * 32}.partial"
        for partial in [*self._runs.glob(pattern), *self.folder.glob(pattern)]:
            with contextlib.suppress(OSError):
                age = max(0, time.time() - partial.stat().st_mtime)
                time.sleep(max(0, ABANDONED_AFTER - age))
                partial.unlink()

    def finished(self, setting: Setting, agent: AgentRecord, index: int) -> Run | None:
        """The stored run, unless it is missing, damaged, or failed."""
        path = self._path(setting, agent, index)
        record = self._read(path) if os.path.exists(path) else None
        return record.outcome if record and isinstance(record.outcome, Run) else None

    def add(self, record: Record) -> None:
        if self.finished(record.setting, record.agent, record.index):
            return  # Another sweep into this folder got there first.
        kind = "run" if isinstance(record.outcome, Run) else "failure"
        document = {
            "format": FORMAT,
            "version": VERSION,
            "setting": asdict(record.setting),
            "agent": asdict(record.agent),
            "index": record.index,
            kind: asdict(record.outcome),
        }
        text = json.dumps(document, default=lambda array: array.tolist(), allow_nan=False)
        write_whole(self._path(record.setting, record.agent, record.index), text + "\n")

    def results(self) -> list[Result]:
        """Everything that is stored."""
        records = [record for path in self._runs.glob("*.json") if (record := self._read(path))]
        if not records:
            raise InputError(
                f"There are no results in {self.folder}. Give the folder that `run` or `bench` "
                "wrote to."
            )
        records.sort(
            key=lambda each: (each.setting.id, each.agent.label, each.agent.id, each.index)
        )
        return gather(records)

    def _path(self, setting: Setting, agent: AgentRecord, index: int) -> Path:
        return self._runs / f"{digest([setting.id, agent.id])}-{index}.json"

    def _read(self, path: Path) -> Record | None:
        try:
            return _record(json.loads(path.read_text(encoding="utf-8")), path)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            self.damaged[path] = cause.rstrip(".")[:200]
            return None


def _record(document: Any, path: Path) -> Record:
    if document["format"] != FORMAT:
        raise ValueError("This is some other file.")
    if document["version"] > VERSION:
        raise InputError(
            f"{path} is in version {document['version']} of the format, and this probing-gym "
            f"reads up to version {VERSION}. Upgrade it, or use another folder."
        )
    setting = _typed(Setting, document["setting"])
    setting = replace(setting, features=tuple(map(str, setting.features)))
    if setting.track not in TRACKS:
        raise ValueError("There is no such track.")
    outcome: Run | Failure
    if "failure" in document:
        outcome = _typed(Failure, document["failure"])
    else:
        outcome = _run(document["run"], len(setting.features))
    return Record(setting, _typed(AgentRecord, document["agent"]), int(document["index"]), outcome)


def _run(stored: dict[str, Any], features: int) -> Run:
    arrays = {name: np.array(values, np.float64) for name, values in stored["curves"].items()}
    run = _typed(Run, {**stored, "curves": Curves(**arrays)})
    points = len(run.curves.rounds)
    shapes = (run.curves.regret.shape, run.curves.labels.shape, run.curves.bought.shape)
    sound = shapes == ((points,), (points,), (points, features)) and run.rounds > 0
    if not (sound and np.isfinite([run.regret, *(run.training[part] for part in TRAINING)]).all()):
        raise ValueError("The run does not hold together.")
    return run


def _typed(kind: type[Stored], stored: dict[str, Any]) -> Stored:
    """The dataclass `kind`, if its fields hold what they should."""
    made = kind(**stored)
    for name, hint in kind.__annotations__.items():
        expected = JSON_TYPES.get(get_origin(hint) or hint, object)
        if not isinstance(getattr(made, name), expected):
            raise TypeError(f"{name} is not a {hint}.")
    return made


def gather(records: Iterable[Record]) -> list[Result]:
    """A result for each setting and agent. Agents of one name get the start of their id added."""
    groups: dict[tuple[str, str], dict[int, Record]] = defaultdict(dict)
    for record in records:
        groups[record.setting.id, record.agent.id][record.index] = record
    firsts = [next(iter(group.values())) for group in groups.values()]
    versions = Counter(label for label, _ in {(one.agent.label, one.agent.id) for one in firsts})
    results = []
    for first, group in zip(firsts, groups.values(), strict=True):
        outcomes = {index: group[index].outcome for index in sorted(group)}
        label = first.agent.label
        results.append(
            Result(
                agent=f"{label} #{first.agent.id[:6]}" if versions[label] > 1 else label,
                code=first.agent.code,
                setting=first.setting,
                runs=tuple(run for run in outcomes.values() if isinstance(run, Run)),
                failures={i: o.reason for i, o in outcomes.items() if isinstance(o, Failure)},
            )
        )
    return results
