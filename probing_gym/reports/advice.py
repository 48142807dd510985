"""Advice as one JSON document, from which the terminal's text and the page are both made."""

import math
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from probing_gym import __version__
from probing_gym.advice.advise import Advice
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.policy_file import costs_of_mistakes
from probing_gym.advice.problem import Problem
from probing_gym.advice.steps import Node, play
from probing_gym.arrays import Floats
from probing_gym.tables import cells
from probing_gym.tables.checks import check_table
from probing_gym.tables.columns import type_of
from probing_gym.tasks.features import Subset
from probing_gym.text import show_date

VERSION = 1
Document = dict[str, Any]


def advice_document(advice: Advice, saved: str | None = None) -> Document:
    problem, outcomes, kind = advice.problem, advice.outcomes, advice.kind
    table, game, panel = problem.table, problem.game, outcomes["panel"]
    once = len(advice.held_out) == 1

    def rival(name: str, tests: Subset) -> Document:
        saving = asdict(panel.saving_over(outcomes[name]))
        return {"price": problem.price(tests), **_outcome(outcomes[name]), "saving": saving}

    return {
        "version": VERSION,
        "probing_gym": __version__,
        "seed": advice.seed,
        "file": table.source,
        "rows": len(table.lines),
        "target": game.target,
        "kind": "classification" if game.classes else "regression",
        "classes": game.classes,
        "loss": None if game.classes else game.loss.name,
        "error_cost": costs_of_mistakes(game.loss, game.error_cost),
        "budget": None if problem.budget == math.inf else problem.budget,
        "currency": game.currency,
        "context": problem.names(problem.context),
        "buy": problem.names(advice.buy),
        "skip": problem.names(problem.for_sale - advice.buy),
        "price": problem.price(advice.buy),
        **_outcome(panel),
        "buy_all": rival("all", problem.for_sale),
        "buy_nothing": rival("nothing", frozenset()),
        "tests": [_test(advice, test) for test in sorted(problem.for_sale)],
        "groups": [
            {
                "name": group.name,
                "fee": group.fee,
                "tests": problem.names(problem.for_sale.intersection(group.features)),
                "buy": not advice.buy.isdisjoint(group.features),
                "flip_price": advice.flip_prices[group],
            }
            for group in game.features.groups
            if group in advice.flip_prices
        ],
        "frontier": [
            {"buy": problem.names(tests), "price": problem.price(tests), **_outcome(outcome)}
            for tests, outcome in advice.frontier
        ],
        "sequential": {
            "saves_more": advice.tree_saves,
            **_outcome(outcomes["tree"]),
            "saving": asdict(outcomes["tree"].saving_over(panel)),
            "tree": _tree(problem, advice.tree, frozenset(), problem.results),
        },
        "policy": {"kind": kind, "cost_per_case": asdict(outcomes[kind].cost), "file": saved},
        "held_out": {
            "splits": len(advice.held_out),
            "rows": len(panel.spent),
            "lines": table.lines[advice.held_out[0]].tolist() if once else None,
        },
        "left_out": [{"name": name, "reason": why} for name, why in table.left_out.items()],
        "warnings": [asdict(finding) for finding in check_table(table, advice.seed)],
        "notes": [*table.notes, *advice.notes],
    }


def _outcome(outcome: Outcome) -> Document:
    return {
        "cost_per_case": asdict(outcome.cost),
        "spent_per_case": float(outcome.spent.mean()),
        "mistakes_per_case": asdict(outcome.cost_of_mistakes),
        "error": asdict(outcome.error),
    }


def _test(advice: Advice, test: int) -> Document:
    features = advice.problem.game.features
    return {
        "name": advice.problem.columns[test].name,
        "buy": test in advice.buy,
        "price": features[test].price,
        "group": next((group.name for group in features.groups if test in group.features), None),
        "flip_price": advice.flip_prices[test],
        "bought_in_splits": sum(test in tests for tests in advice.chosen),
    }


def _tree(problem: Problem, step: Node, above: Subset, values: Floats) -> Document:
    """A step in words, with what the past cases in `values`, which reach it, would do there."""
    held = np.zeros(values.shape, dtype=bool)
    held[:, sorted(step.tests | problem.context)] = True
    entry = {"order": problem.names(step.tests - above), "share": len(values) / len(problem.labels)}
    if step.rule is None:
        decisions = np.unique(play(step, values, problem.game)[1])
        classes = problem.game.classes
        return entry | {
            "always": classes[decisions[0]] if classes and len(decisions) == 1 else None
        }
    arrivals = dict(step.route(values, held))
    following = list(zip(_conditions(problem, step), step.branches, strict=True))
    if step.otherwise in arrivals and step.rule.test is not None:
        following.append((f"{problem.columns[step.rule.test].name} has no result", step.otherwise))
    branches = [
        {"if": words, **_tree(problem, branch, step.tests, values[arrivals.get(branch, slice(0))])}
        for words, branch in following
    ]
    return entry | {"branches": branches}


def _conditions(problem: Problem, step: Node) -> list[str]:
    assert step.rule is not None
    rule, classes = step.rule, problem.game.classes
    if rule.test is None:
        subject = "the chance of the likeliest class"
        if len(classes) == 2:
            subject = f"the chance of {classes[1]!r}"
        cuts = [f"{cut:.0%}" for cut in rule.cuts]
    else:
        column = problem.columns[rule.test]
        subject = column.name
        if column.categories:
            routed = list(zip(column.categories, rule.routes, strict=True))
            sides = [
                [name for name, side in routed if side == n] for n in range(len(step.branches))
            ]
            return [f"{subject} is {_any_of(names)}" for names in sides]
        show = show_date if type_of(column) == "date" else cells.text
        cuts = [f"{show(cut)} {column.unit}".strip() for cut in rule.cuts]
    between = [f"above {low} and at most {high}" for low, high in pairwise(cuts)]
    return [
        f"{subject} is {span}" for span in (f"at most {cuts[0]}", *between, f"above {cuts[-1]}")
    ]


def _any_of(names: list[str]) -> str:
    shown = names if len(names) <= 8 else [*names[:7], f"one of {len(names) - 7} more"]
    return " or ".join(shown)
