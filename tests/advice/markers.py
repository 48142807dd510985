"""A made-up table whose best substitutes are known, and the helpers to make policies from it."""

from pathlib import Path

import numpy as np
import pandas as pd

from probing_gym.advice.advice import describe_features
from probing_gym.advice.policy import Policy, Stakes
from probing_gym.advice.problem import Problem
from probing_gym.tables.options import Reading
from probing_gym.tables.priced import read_priced

PRICES = {"age": 0, "marker": 3, "twin": 12, "second": 8, "dear": 200, "ward": 1, "noise": 1}
ERROR_COST = 300
PLAN = Path(__file__).with_name("version-2-plan.policy.json")
PANEL = Path(__file__).with_name("version-2-panel.policy.json")
"""Both were saved from `markers(3_000, seed=0)`. The plan's networks are narrow, to be small."""


def markers(rows, seed, blanks=0.03):
    """`twin` and `dear` are near copies of `marker`, and `second` tells something else.

    Deciding blind costs 0.3 * 300 = 90, so `dear` is never worth its price.
    """
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.3
    marker = rng.normal(2.5 * ill, 1)
    frame = pd.DataFrame(
        {
            "age": rng.normal(50 + 4 * ill, 10).round(),
            "marker": marker,
            "twin": rng.normal(marker, 0.3),
            "second": rng.normal(1.5 * ill, 1),
            "dear": rng.normal(marker, 0.1),
            "ward": rng.choice(["north", "south", "east"], rows),
            "noise": rng.normal(size=rows),
            "y": np.where(ill, "ill", "well"),
        }
    ).round(2)
    for name in ("age", "marker", "ward"):
        frame.loc[rng.random(rows) < blanks, name] = None
    return frame


def problem_of(frame, error_cost=ERROR_COST, groups=None, use_blanks=False, **demands):
    priced = read_priced(frame, "y", PRICES, Reading(use_blanks=use_blanks), groups, ["age"])
    return Problem.of(priced, error_cost, **demands)


def policy_of(problem, candidate, deciding=None):
    game = problem.game
    stakes = Stakes("y", "", game.loss, game.error_cost, "", deciding)
    estimate = {"mean": 25.0, "low": 22.0, "high": 28.0}
    return Policy(describe_features(problem), game.features, stakes, candidate, estimate)


def decide(policy, results, **options):
    case = policy.start(**options)
    while tests := case.next_tests:
        case.tell({name: results[name] for name in tests})
    return case


def cost(filled):
    return (filled["spent"] + ERROR_COST * (filled["decision"] != filled["y"])).mean()
