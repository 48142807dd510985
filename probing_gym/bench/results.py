"""What a benchmark finds: a `Run` for each seed, and a `Result` for each agent and setting."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probing_gym.arrays import Floats
from probing_gym.bench.statistics import Interval, interval
from probing_gym.errors import InputError, one_of
from probing_gym.scoring import Ledger
from probing_gym.text import counted

POINTS = 100
"""A run keeps its curves at this many evenly spaced rounds."""
PARTS = ("loss", "feature_cost", "label_cost")
TRAINING = ("steps", "cost", "seconds")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The problem that was played. Results are compared only where their `id` is the same."""

    id: str
    suite: str
    name: str
    question: str
    env_id: str
    track: str
    task: str
    options: Mapping[str, Any]
    horizon: int
    episodes: int
    seed: int
    features: tuple[str, ...]
    currency: str
    rows_repeat: bool
    revision: int
    """That of the rules. It is 0 in a version 1 file, which knew the rules by their source text."""

    @property
    def title(self) -> str:
        return self.name or with_options(self.task, self.options)

    @property
    def suite_name(self) -> str:
        """`suite`, without marks such as ", validation"."""
        return self.suite.partition(",")[0]

    @property
    def is_v2(self) -> bool:
        """Whether it is a scenario of `full-v2`, on its test or validation rows, or shortened."""
        return self.suite_name == "full-v2"


@dataclass(frozen=True, kw_only=True)
class AgentRecord:
    """Who played. `id` is a digest of the rest, with the options' full values."""

    id: str
    name: str
    options: Mapping[str, Any]
    code: str
    file: str = ""
    """The folder and file that define it, as in ``ann/agent.py``. It is no part of `id`."""

    @property
    def label(self) -> str:
        return with_options(self.name, self.options)


@dataclass(frozen=True, kw_only=True)
class Curves:
    """An episode's course, in stretches that end at `rounds`."""

    rounds: Floats
    regret: Floats
    """The running total."""
    bought: Floats
    """Stretches by features: the share of rounds in which each was bought."""
    labels: Floats
    """The share of rounds in which a label was bought, or a query spent."""

    @property
    def labels_bought(self) -> float:
        return float(np.diff(self.rounds, prepend=0) @ self.labels)

    @classmethod
    def of(cls, ledger: Ledger) -> "Curves":
        points = min(POINTS, ledger.rounds)
        ends = np.arange(1, points + 1) * ledger.rounds // points

        def shares(flags: Any) -> Floats:
            return np.array([stretch.mean(axis=0) for stretch in np.split(flags, ends[:-1])])

        return cls(
            rounds=ends.astype(np.float64),
            regret=ledger.curve("regret")[ends - 1],
            bought=shares(ledger.purchases),
            labels=shares(ledger.labels_bought),
        )


@dataclass(frozen=True, kw_only=True)
class Run:
    """One seed's totals, in money. In the meta track they are means over its unseen tasks."""

    index: int
    rounds: int
    loss: float
    feature_cost: float
    label_cost: float
    comparator_cost: float
    constant_cost: float | None = None
    """That of the best constant decision in hindsight. A version 1 file has none."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Over all its rounds: `features_bought`, and `rmse` or `accuracy`, `f1`, `recall.CLASS` and
    `f1.CLASS`. A query game has none, and nor has a version 1 file."""
    comparator: str
    approximate: bool
    regret_bound: float | None
    """The agent's own claim, which is against its own class of predictors."""
    training: Mapping[str, float]
    """The steps, cost and seconds that were spent before scoring."""
    validation: Sequence[tuple[int, float]] = field(default=(), repr=False)
    """The learning curve: each checkpoint's training steps, and its validation cost per round."""
    seconds: float
    """The processor time of the whole run."""
    versions: Mapping[str, str] = field(repr=False)
    curves: Curves = field(repr=False)

    @property
    def total_cost(self) -> float:
        return self.loss + self.feature_cost + self.label_cost

    @property
    def cost_per_round(self) -> float:
        return self.total_cost / self.rounds

    @property
    def regret(self) -> float:
        return self.total_cost - self.comparator_cost

    @property
    def saving(self) -> float:
        """The percentage of the best constant decision's cost that was saved, if there is any."""
        return 100 * (1 - self.total_cost / self.constant_cost) if self.constant_cost else np.nan


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """One agent's runs in one setting. Each figure is a mean over runs, with a 95% interval."""

    agent: str
    """Its name, with its options."""
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    code: str
    """A digest of its code."""
    setting: Setting
    runs: tuple[Run, ...]
    failures: Mapping[int, str] = field(default_factory=dict)
    """Why each failed run failed, by index. Failed runs are in none of the figures."""

    def __repr__(self) -> str:
        runs = counted(len(self.runs), "run")
        notes = "".join(f"; {note}" for note in self.notes)
        return (
            f"{self.agent} on {self.setting.title} ({self.setting.track}, {runs}): "
            f"cost per round {self.cost_per_round}, regret {self.regret}{notes}"
        )

    @property
    def cost_per_round(self) -> Interval:
        return interval(run.cost_per_round for run in self.runs)

    @property
    def regret(self) -> Interval:
        return interval(run.regret for run in self.runs)

    @property
    def metrics(self) -> dict[str, Interval]:
        """Each of the runs' metrics, over the runs that hold it."""
        names = dict.fromkeys(name for run in self.runs for name in run.metrics)
        return {
            name: interval(run.metrics[name] for run in self.runs if name in run.metrics)
            for name in names
        }

    def metric(self, name: str) -> Interval:
        """One of `metrics`, or `cost_per_round` or `regret`."""
        known = {"cost_per_round": self.cost_per_round, "regret": self.regret, **self.metrics}
        return known[one_of("metric", name, list(known))]

    @property
    def saving(self) -> Interval:
        """The percentage of the best constant decision's cost that the agent saves."""
        return interval(run.saving for run in self.runs)

    @property
    def score(self) -> float:
        """In `full-v2`, the mean saving. Elsewhere, 100 × the comparator's cost / the agent's."""
        if self.setting.is_v2:
            return self.saving.mean
        paid = sum(run.total_cost for run in self.runs)
        return 100 * sum(run.comparator_cost for run in self.runs) / paid if paid > 0 else np.nan

    @property
    def spending(self) -> dict[str, float]:
        """The cost per round, split into `loss`, `feature_cost` and `label_cost`."""
        return {
            part: _mean([getattr(run, part) / run.rounds for run in self.runs]) for part in PARTS
        }

    @property
    def bought(self) -> dict[str, float]:
        """For each feature, the share of the last tenth of the rounds in which it was bought."""
        if not self.runs:
            return {}
        shares = []
        for curves in (run.curves for run in self.runs):
            last = curves.rounds > 0.9 * curves.rounds[-1]
            lengths = np.diff(curves.rounds, prepend=0)[last]
            shares.append(lengths @ curves.bought[last] / lengths.sum())
        return dict(zip(self.setting.features, np.mean(shares, axis=0).tolist(), strict=True))

    @property
    def training(self) -> dict[str, float]:
        """The `steps`, `cost` and `seconds` that a run spent before it was scored."""
        return {part: _mean([run.training[part] for run in self.runs]) for part in TRAINING}

    @property
    def notes(self) -> list[str]:
        """What a reader must know before quoting these figures."""
        failed = f"{len(self.failures)} of {len(self.failures) + len(self.runs)} runs failed"
        marks = {
            failed: bool(self.failures),
            "rows repeat": self.setting.rows_repeat,
            "approximate comparator": any(run.approximate for run in self.runs),
        }
        return [note for note, holds in marks.items() if holds]

    def difference(self, other: "Result") -> Interval:
        """This agent's cost per round less the other's, paired on the streams that both played."""
        if other.setting.id != self.setting.id:
            raise InputError(
                "These results differ in their track, task, options or seed, so they cannot be "
                "paired. Evaluate both agents with the same arguments."
            )
        theirs = {run.index: run.cost_per_round for run in other.runs}
        shared = [run for run in self.runs if run.index in theirs]
        return interval(run.cost_per_round - theirs[run.index] for run in shared)


def with_options(name: str, options: Mapping[str, Any]) -> str:
    """A name followed by its options, as in ``ppo (gamma=0.5)``."""
    listed = ", ".join(f"{option}={shown(value)}" for option, value in options.items())
    return f"{name} ({listed})" if options else name


def shown(value: Any) -> str:
    """An option's value as it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else np.nan
