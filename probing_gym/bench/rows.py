"""Results as flat rows, one for each run: the data frame of `sweep`, and the CSV export."""

from collections.abc import Mapping, Sequence
from typing import Any

from probing_gym.bench.results import PARTS, TRAINING, Result, Run, Setting, shown

FIGURES = ("rounds", "cost_per_round", "regret", *PARTS, "comparator_cost", "approximate")


def flat_options(setting: Setting) -> dict[str, Any]:
    """A setting's options, with those of its task under names such as ``task_options.order``."""
    flat = dict(setting.options)
    inner: Mapping[str, Any] = flat.pop("task_options", {})
    flat |= {f"task_options.{name}": value for name, value in inner.items()}
    return {name: shown(v) if isinstance(v, list | dict) else v for name, v in flat.items()}


def run_rows(results: Sequence[Result]) -> list[dict[str, Any]]:
    """Every row has the same keys. What does not apply is None."""
    names = sorted({name for result in results for name in flat_options(result.setting)})
    rows = []
    for result in results:
        setting = result.setting
        shared = {
            "agent": result.agent,
            "env": setting.env_id,
            "track": setting.track,
            "task": setting.task,
            "horizon": setting.horizon,
            **dict.fromkeys(names),
            **flat_options(setting),
            "seed": setting.seed,
        }
        identity = {
            "rows_repeat": setting.rows_repeat,
            "scenario": setting.name or None,
            "setting_id": setting.id,
            "agent_code": result.code,
        }
        runs = {run.index: run for run in result.runs}
        for index in sorted([*runs, *result.failures]):
            outcome = {**_figures(runs.get(index)), "error": result.failures.get(index)}
            rows.append({**shared, "run": index, **outcome, **identity})
    return rows


def _figures(run: Run | None) -> dict[str, Any]:
    figures = {name: getattr(run, name, None) for name in FIGURES}
    figures |= {f"training_{part}": run.training[part] if run else None for part in TRAINING}
    return {**figures, "seconds": run.seconds if run else None}
