"""Which agent plays: whether it can, and how a file may name it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from probing_gym.agent import Agent, ProbingAgent, agent_names, find_agent
from probing_gym.bench.agents import AgentSpec, agent_spec
from probing_gym.errors import InputError
from probing_gym.live.player import LivePlayer
from probing_gym.live.terms import Terms


def online_agent(agent: Any, options: Mapping[str, Any] | None) -> AgentSpec:
    """The spec of an agent's name or class."""
    spec = agent_spec(agent, options)
    kind = spec.agent_class
    if kind.play is Agent.play and (
        kind.act is Agent.act
        or (kind.act is ProbingAgent.act and getattr(kind, "probe", None) is ProbingAgent.probe)
    ):
        raise InputError(f"{spec.name} cannot play. Define probe and predict, or act, or play.")
    if spec.wants_fitted_class:
        raise InputError(
            "predictors='fitted' is for benchmarks. Give predictors of your own, or leave it out."
        )
    return spec


def check_needs_no_training(terms: Terms, spec: AgentSpec) -> None:
    """If the agent has a training of its own, a spare one must show that it can start without."""
    if spec.agent_class.train is Agent.train:
        return
    player, features = LivePlayer(terms, spec, 0, terms.expected_cases), terms.features
    try:
        player.play_row(features.constant.astype(np.float32), np.ones(len(features), dtype=bool))
    except InputError as error:
        raise InputError(
            f"{spec.name} does not learn case by case. Use thrifty, or advise if you have a table "
            f"of complete cases. It said: {error}"
        ) from error


def agent_data(spec: AgentSpec) -> dict[str, Any]:
    """Its name, and its options unless they could name code or a file."""
    return {"name": spec.name, "options": spec.options if _is_harmless(spec.options) else None}


def reopened_agent(stored: Mapping[str, Any], agent: Any, options: Any) -> AgentSpec:
    """The `agent` and `options` that the user gave, or else what a file may say of them."""
    name = stored["name"]
    if agent is None and name in agent_names():
        agent = name
    if agent is not None:
        given = find_agent(agent) if isinstance(agent, str) else agent
        own = find_agent(name) if name in agent_names() else None
        if options is not None or (given is not own and getattr(given, "__name__", "") != name):
            return online_agent(agent, options)
        if stored["options"] is not None and _is_harmless(stored["options"]):
            return online_agent(agent, stored["options"])
    raise InputError(
        f"This learner's agent is {name!r}, and a file never brings code with it. Give the "
        "agent again, with its options: LiveLearner.open(path, agent=..., agent_options=...)."
    )


def _is_harmless(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and _is_harmless(own) for key, own in value.items())
    if isinstance(value, str):
        return value in agent_names()
    return value is None or (isinstance(value, int | float) and abs(value) < np.inf)
