"""The baselines that a player is compared with, on the player's own rounds."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from probing_gym.agent import find_agent
from probing_gym.game import QueryGame
from probing_gym.play.asking import say
from probing_gym.play.bill import Bill
from probing_gym.play.match import Match

Env = gym.Env[Any, Any]


def baseline_bills(match: Match, rounds: int) -> dict[str, Bill]:
    """The bill, over the first `rounds` rounds, of each baseline that can play this game."""
    bills: dict[str, Bill] = {}
    if not rounds:
        return bills
    try:
        say("\nNow the baselines play...")
        for name in baseline_names(match):
            if (env := played_by(name, match)) is not None:
                bills[name] = Bill.of(env.get_wrapper_attr("ledger"), rounds)
    except KeyboardInterrupt:
        say("\nStopped before every baseline had played.")
    return bills


def baseline_names(match: Match) -> list[str]:
    if not isinstance(match.game, QueryGame):
        return ["buy-nothing", "buy-all", "thrifty"]
    if match.game.label_efficient:
        return ["random", "label-efficient-query"]
    if match.game.feedback in ("kept", "signals"):
        return ["random", "feed-query", "apple-query"]
    return ["random", "hedge", "hedge-query" if match.game.feedback == "full" else "graph-query"]


def played_by(name: str, match: Match, wrap: Callable[[Env], Env] = lambda env: env) -> Env | None:
    """The player's rounds in `wrap`, after this agent has played them. None if it cannot."""
    kind = find_agent(name)
    scored = wrap(match.scored_env(kind.action_format))
    first = match.training_env(kind.action_format) if match.training_rounds else scored
    game = first.get_wrapper_attr("game")
    if kind.check(game):
        return None
    agent = kind(game, match.seed)
    if match.training_rounds:
        agent.play(first)
        agent.freeze()
    agent.play(scored)
    return scored
