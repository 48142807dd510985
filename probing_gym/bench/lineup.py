"""From what a command asks for to a plan, with the defaults filled in."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from probing_gym.agent import agent_names
from probing_gym.bench import suites
from probing_gym.bench.agents import AgentSpec, agent_spec
from probing_gym.bench.plan import DEFAULT_SEEDS, Plan, over_grid, why_unplayable
from probing_gym.bench.results import Result, with_options
from probing_gym.bench.scenario import PreparedScenario, Scenario, prepare
from probing_gym.errors import InputError, MissingExtraError, one_of, switch, whole_number


def default_scenarios(
    track: str, episodes: int | None, options: Mapping[str, Any], grid: Mapping[str, Any]
) -> list[Scenario]:
    """The default tasks of `track`. A horizon in `options` is cut to a table's rows."""
    scenarios = []
    for default in suites.DEFAULT_TASKS[track]:
        kept = {name: value for name, value in default.items() if name not in grid}
        scenarios += over_grid(Scenario(suites.FREE, {**kept, **options}, track, episodes), grid)
    return scenarios


def suite_scenarios(
    suite: str, names: Sequence[str], track: str | None, validation: bool = False
) -> list[Scenario]:
    """A suite's scenarios: all, or those of these names and this track."""
    scenarios = suites.SUITES[one_of("suite", suite, suites.SUITES)]
    if switch("validation", validation) and scenarios is suites.FULL:
        raise InputError(f"{suites.FULL_VERSION} has no validation rows. Use {suites.V2}.")
    tracks = {one.name: one.track for one in scenarios}
    for name in names:
        if track not in (None, tracks[one_of("scenario", name, tracks)]):
            raise InputError(f"The scenario {name} is in the {tracks[name]} track, not {track}.")
    chosen = names or [name for name in tracks if track in (None, tracks[name])]
    return [replace(one, validation=validation) for one in scenarios if one.name in chosen]


def line_up(
    scenarios: Sequence[Scenario],
    named: Sequence[AgentSpec],
    agent_options: Mapping[str, Mapping[str, Any]],
    *,
    seeds: int | None,
    seed: int,
    built_in: bool = False,
    at_most: int | None = None,
) -> Plan:
    """The `named` agents in every scenario; without any, each environment's usual agents.

    Args:
        agent_options: for the usual agents, by name.
        seeds: the runs of each agent. None is each scenario's own number.
        built_in: whether the scenarios are ours, so that one which needs a missing extra is
            only left out, and a horizon is cut to a table's rows.
        at_most: a cap on a suite's horizons, for a quick trial.
    """
    plan, installed = Plan(), agent_names()
    usual: dict[str, AgentSpec] = {}
    for scenario in scenarios:
        try:
            prepared = _prepare(scenario, seed, built_in, at_most)
        except MissingExtraError as error:
            if not built_in:
                raise
            plan.leave_out("", scenario.name or scenario.options["task"], str(error))
            continue
        agents = [*named]
        for name, preset in () if named else _entrants(scenario, prepared.setting.env_id):
            if name not in installed:
                plan.leave_out(name, prepared.setting.title, "it is not installed.")
                continue
            label = with_options(name, preset)
            options = {**preset, **agent_options.get(name, {})}
            usual[label] = usual.get(label) or agent_spec(name, options)
            agents.append(usual[label])
        for agent in agents:
            plan.add(prepared, agent, (scenario.seeds or DEFAULT_SEEDS) if seeds is None else seeds)
    for name in () if named else agent_options:
        one_of("agent", name, sorted({agent.name for agent in usual.values()}))
    return plan


def explain_absences(results: Sequence[Result], plan: Plan) -> None:
    """Tell `plan` which of a suite's entrants cannot play the scenarios of `results`, and why."""
    played = defaultdict(set)
    for result in results:
        played[result.setting.suite_name, result.setting.name].add(result.agent)
    installed = set(agent_names())
    for (suite, title), present in played.items():
        for scenario in (one for one in suites.SUITES.get(suite, ()) if one.name == title):
            entered = [name for name, preset in scenario.entrants if not preset]
            if absent := [name for name in entered if name in installed - present]:
                with contextlib.suppress(MissingExtraError):
                    prepared = prepare(scenario, 0)
                    for name in absent:
                        if reason := why_unplayable(prepared, agent_spec(name)):
                            plan.leave_out(name, title, reason)


def _entrants(scenario: Scenario, env_id: str) -> Sequence[tuple[str, Mapping[str, Any]]]:
    names = suites.AGENTS.get(env_id, suites.AGENTS[suites.FREE])
    if not scenario.suite:
        names += suites.OUTSIDE_SUITES.get(env_id, ())
    return scenario.entrants or [(name, {}) for name in names]


def _prepare(
    scenario: Scenario, seed: int, built_in: bool, at_most: int | None
) -> PreparedScenario:
    horizon = scenario.options.get("horizon")
    if built_in and horizon is not None and not scenario.test_share:
        task = prepare(_lasting(scenario, None), seed).factory.options["task"]
        horizon = whole_number("horizon", horizon, low=1)
        scenario = _lasting(scenario, min(horizon, task.source.max_horizon or horizon))
    prepared = prepare(scenario, seed)
    if at_most is None:
        return prepared
    whole_number("horizon", at_most, low=1)
    shorter = _lasting(scenario, min(at_most, prepared.setting.horizon))
    episodes = max(1, at_most // shorter.options["horizon"]) if scenario.track == "meta" else None
    return prepare(replace(shorter, suite=f"{scenario.suite}, shortened", episodes=episodes), seed)


def _lasting(scenario: Scenario, horizon: int | None) -> Scenario:
    return replace(scenario, options={**scenario.options, "horizon": horizon})
