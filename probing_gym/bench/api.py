"""Scoring agents from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from probing_gym.bench.agents import AgentLike, agent_spec
from probing_gym.bench.curves import along, curve_option
from probing_gym.bench.lineup import line_up, suite_scenarios
from probing_gym.bench.plan import DEFAULT_SEEDS, Plan, over_grid
from probing_gym.bench.results import Result
from probing_gym.bench.rows import run_rows
from probing_gym.bench.runner import DEFAULT_TIMEOUT, WorkerPool, execute
from probing_gym.bench.scenario import Scenario
from probing_gym.bench.store import Store
from probing_gym.bench.suites import FREE
from probing_gym.errors import InputError, require, switch

Entrants = Iterable[AgentLike | tuple[AgentLike, Mapping[str, Any]]]


def evaluate(
    agent: AgentLike,
    env_id: str = FREE,
    *,
    seeds: int = DEFAULT_SEEDS,
    seed: int = 0,
    track: str = "online",
    episodes: int | None = None,
    suite: str | None = None,
    scenario: str | None = None,
    validation: bool = False,
    agent_options: Mapping[str, Any] | None = None,
    workers: int | None = 0,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Score one agent. Agents that are given the same arguments meet the same streams.

    Args:
        agent: an agent class, a name, ``"module:Class"``, a function ``policy(obs)``, or
            what `load_policy` returns.
        seeds: how many independent runs to make.
        seed: the root that all their seeds come from.
        track: "online", "meta" or "deploy".
        episodes: in the meta track, the unseen tasks of each run. By default, 6,000 rounds' worth.
        suite, scenario: a scenario of a suite, which fixes the environment, track and options.
            ``horizon`` may still shorten it, for a trial.
        validation: whether to score that scenario's validation rows, for tuning.
        agent_options: keyword arguments for the agent's class.
        workers: how many processes; None is one for each core. With 0 the agent runs in this
            process, and its errors are raised as they are.
        out: a folder that keeps the runs, for resuming and for ``probing-gym report``.
        options: those of `gym.make`, such as ``task`` and ``horizon``.
    """
    asked, at_most = Scenario(env_id, options, track, episodes), None
    if suite is not None or scenario is not None or validation:
        asked, at_most = _of_suite(asked, suite, scenario, validation), options.get("horizon")
    agents = [agent_spec(agent, agent_options)]
    plan = line_up([asked], agents, {}, seeds=seeds, seed=seed, at_most=at_most)
    store = None if out is None else Store(out)
    (result,) = execute(plan, store, None if workers == 0 else WorkerPool(workers, timeout=None))
    for index, reason in result.failures.items():
        raise RuntimeError(f"Run {index} of {result.agent} failed. {reason}")
    return result


def _of_suite(asked: Scenario, suite: str | None, name: str | None, validation: bool) -> Scenario:
    if suite is None or name is None:
        raise InputError(
            "Name a suite and one of its scenarios, as in suite='full-v2', scenario='thyroid'."
        )
    (found,) = suite_scenarios(suite, [name], None, validation)
    changes = asked.env_id not in (FREE, found.env_id) or asked.track not in ("online", found.track)
    if changes or asked.options.keys() - {"horizon"} or asked.episodes is not None:
        raise InputError(
            "A suite fixes its scenarios. Leave out the environment, the track and their options."
        )
    return found


def sweep(
    agents: Entrants,
    env_id: str = FREE,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: int = DEFAULT_SEEDS,
    seed: int = 0,
    track: str = "online",
    episodes: int | None = None,
    workers: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    backend: str = "local",
    address: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Any:
    """Score every agent at every point of `grid`, and return a data frame with a row for each run.

    It needs the `data` extra. A failed run warns, and has its reason in the column ``error``.
    Arguments that are not listed here are those of `evaluate`.

    Args:
        agents: each as for `evaluate`, or paired with a dict of its options.
        grid: the values of each environment option to sweep, as in ``{"price_scale": [1, 2]}``.
        timeout: the seconds after which a run in a worker fails.
        backend: "local", or "ray" for the running cluster at `address`.
    """
    require("data", "probing_gym.sweep", "pandas")
    import pandas as pd

    plan = _grid_plan(agents, Scenario(env_id, options, track, episodes), grid, seeds, seed)
    return pd.DataFrame(run_rows(_play(plan, out, WorkerPool(workers, timeout, backend, address))))


def curve(
    agents: Entrants,
    env_id: str = FREE,
    *,
    grid: Mapping[str, Iterable[float]],
    retrain: bool = False,
    seeds: int = DEFAULT_SEEDS,
    seed: int = 0,
    track: str = "online",
    episodes: int | None = None,
    workers: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    backend: str = "local",
    address: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> list[Result]:
    """A result for each agent at each value of a limit or of the prices, for `plots.curve`.

    Arguments that are not listed here are those of `sweep`.

    Args:
        grid: the values of one of ``budget``, ``max_features`` and ``price_scale``.
        retrain: whether to train at each point even an agent that `follows` that option. If not,
            in the deploy track it trains once a run, at the largest limit or the lowest prices.
    """
    option, retrain = curve_option(grid), switch("retrain", retrain)
    plan = _grid_plan(agents, Scenario(env_id, options, track, episodes), grid, seeds, seed)
    pool = WorkerPool(workers, timeout, backend, address)
    return _play(along(plan, option, retrain=retrain), out, pool)


def _grid_plan(
    agents: Any, scenario: Scenario, grid: Mapping[str, Iterable[Any]] | None, seeds: int, seed: int
) -> Plan:
    listed = [agents] if isinstance(agents, str) or callable(agents) else agents
    specs = [agent_spec(*one) if isinstance(one, tuple) else agent_spec(one) for one in listed]
    return line_up(over_grid(scenario, grid) if specs else [], specs, {}, seeds=seeds, seed=seed)


def _play(plan: Plan, out: str | os.PathLike[str] | None, pool: WorkerPool) -> list[Result]:
    """Play `plan`, and warn of whoever was left out or failed."""
    results = execute(plan, None if out is None else Store(out), pool)
    for note in plan.notes:
        warnings.warn(note, stacklevel=3)
    for result in (result for result in results if result.failures):
        reason = next(iter(result.failures.values()))
        warnings.warn(f"{result.agent} failed on {result.setting.title}: {reason}", stacklevel=3)
    return results
