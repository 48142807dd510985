"""Advice as one JSON document, from which the text, the page and the notebook's view are made."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from probing_gym import __version__
from probing_gym.advice.advise import Advice
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.policy_file import costs_of_mistakes
from probing_gym.advice.verdict import least_saving, readable_kinds
from probing_gym.files import json_data
from probing_gym.reports.rules.lines import RuleWriter
from probing_gym.tables.checks import check_table
from probing_gym.tasks.features import Subset

VERSION = 1
PATHS = 8
Document = dict[str, Any]


def advice_document(advice: Advice) -> Document:
    """The figures at the top level are the panel's, but for `recall` and `too_thin`."""
    problem, outcomes = advice.problem, advice.outcomes
    table, game, panel, saved = (
        problem.table,
        problem.game,
        outcomes["panel"],
        outcomes[advice.kind],
    )
    once = len(advice.held_out) == 1

    def fixed(tests: Subset, outcome: Outcome) -> Document:
        return {"buy": problem.names(tests), "price": problem.price(tests), **_outcome(outcome)}

    def rival(name: str, tests: Subset, better: Outcome = panel) -> Document:
        return fixed(tests, outcomes[name]) | {"saving": better.saving_over(outcomes[name])}

    def rule(kind: str) -> Document:
        root = advice.tree if kind == "tree" else advice.panel
        written = RuleWriter(problem, root, advice.deciding[kind])
        return {"tree": written.steps, "sums": written.sums, "exact": written.exact}

    document: Document = json_data(
        {
            "version": VERSION,
            "probing_gym": __version__,
            "seed": advice.seed,
            "file": table.source,
            "rows": len(table.lines),
            "target": game.target,
            "unit": problem.target.unit,
            "kind": "classification" if game.classes else "regression",
            "classes": game.classes,
            "loss": None if game.classes else game.loss.name,
            "error_cost": costs_of_mistakes(game.loss, game.error_cost),
            "budget": problem.budget,
            "currency": game.currency,
            "context": problem.names(problem.context),
            "required": problem.names(problem.required),
            "min_recall": {game.classes[c]: share for c, share in problem.floors.shares.items()},
            "policy": _policy(advice),
            "recall": {name: r and r.mean for name, r in _by_class(advice, saved).items()},
            "too_thin": saved.too_thin,
            **fixed(advice.buy, panel),
            "skip": problem.names(problem.for_sale - advice.buy),
            "rule": rule("panel"),
            "buy_all": rival("all", problem.for_sale),
            "buy_nothing": rival("nothing", problem.required),
            "current": None
            if problem.current is None
            else rival("current", problem.current, saved),
            "tests": [_test(advice, test) for test in sorted(problem.for_sale)],
            "groups": _groups(advice),
            "error_cost_ranges": _ranges(advice),
            "frontier": [fixed(tests, outcome) for tests, outcome in advice.frontier],
            "sequential": {
                "saves_more": advice.tree_saves,
                **_outcome(outcomes["tree"]),
                "saving": outcomes["tree"].saving_over(panel),
                **rule("tree"),
            },
            "readable": advice.readable,
            "readable_meets_floors": bool(readable_kinds(outcomes, problem.floors)),
            "planner": _planner(advice) if "planner" in outcomes else None,
            "planner_note": advice.planner_note or None,
            "held_out": {
                "splits": len(advice.held_out),
                "rows": len(panel.spent),
                "lines": table.lines[advice.held_out[0]] if once else None,
            },
            "left_out": [{"name": name, "reason": why} for name, why in table.left_out.items()],
            "warnings": [asdict(finding) for finding in check_table(table, advice.seed)],
            "notes": [*table.notes, *advice.notes],
        }
    )
    return document


def _outcome(outcome: Outcome) -> Document:
    return {
        "cost_per_case": outcome.cost,
        "spent_per_case": outcome.spent.mean(),
        "mistakes_per_case": outcome.cost_of_mistakes,
        "error": outcome.error,
    }


def _by_class(advice: Advice, outcome: Outcome) -> Document:
    classes = advice.problem.game.classes
    return dict(zip(classes, outcome.recall, strict=True)) if classes else {}


def _policy(advice: Advice) -> Document:
    """The policy that would be saved. Every figure here is its own."""
    problem, outcome = advice.problem, advice.outcomes[advice.kind]
    rivals = [name for name in ("current", "all", "nothing") if name in advice.outcomes]
    decided = advice.decisions(advice.kind)
    classes = [
        {
            "name": name,
            "cases": outcome.confusion[label].sum(),
            "missed": outcome.confusion[label].sum() - outcome.confusion[label, label],
            "false_alarms": outcome.confusion[:, label].sum() - outcome.confusion[label, label],
            "recall": recall,
            "never_found": bool(recall) and not (recall.mean and label in decided),
        }
        for label, (name, recall) in enumerate(_by_class(advice, outcome).items())
    ]
    return {
        "kind": advice.kind,
        "file": None,
        **_outcome(outcome),
        "orders": _orders(advice, advice.kind),
        "savings": {name: outcome.saving_over(advice.outcomes[name]) for name in rivals},
        "classes": classes,
        "floor_warnings": problem.floors.notes(outcome.decisions, outcome.labels, outcome.cases),
    }


def _orders(advice: Advice, kind: str) -> dict[str, float]:
    """The share of cases for which each test is bought, commonest first."""
    shares, names = advice.played(kind).bought.mean(axis=0), advice.problem.game.feature_names
    tests = sorted(advice.problem.for_sale, key=lambda test: (-shares[test], test))
    return {names[test]: shares[test] for test in tests if shares[test]}


def _planner(advice: Advice) -> Document:
    game, outcome = advice.problem.game, advice.outcomes["planner"]
    paths, decisions = advice.played("planner").paths(), advice.decisions("planner")
    readable = advice.outcomes[advice.readable]

    def entry(path: tuple[int, ...], count: int) -> Document:
        made = Counter(decisions[np.array([each == path for each in paths])].tolist())
        return {
            "tests": [game.feature_names[test] for test in path],
            "share": count / len(paths),
            "spent": game.features.bill(path),
            "decisions": {
                game.classes[c]: n / count for c, n in made.most_common() if game.classes
            },
        }

    return {
        **_outcome(outcome),
        "saving": outcome.saving_over(readable),
        "saves_at_least": least_saving(outcome, readable),
        "orders": _orders(advice, "planner"),
        "paths": [entry(path, count) for path, count in Counter(paths).most_common(PATHS)],
    }


def _test(advice: Advice, test: int) -> Document:
    features = advice.problem.game.features
    return {
        "name": advice.problem.columns[test].name,
        "buy": test in advice.buy,
        "price": features[test].price,
        "group": next((group.name for group in features.groups if test in group.features), None),
        "flip_price": advice.flip_prices.get(test),
        "bought_in_splits": sum(test in tests for tests in advice.chosen),
    }


def _groups(advice: Advice) -> list[Document]:
    problem = advice.problem
    return [
        {
            "name": group.name,
            "fee": group.fee,
            "tests": problem.names(tests),
            "buy": not advice.buy.isdisjoint(tests),
            "flip_price": advice.flip_prices.get(group),
        }
        for group in problem.game.features.groups
        if (tests := problem.for_sale.intersection(group.features))
    ]


def _ranges(advice: Advice) -> list[Document]:
    """The best panel at each cost of missing one class, or of every mistake."""
    problem = advice.problem
    return [
        {
            "class": None if ladder.truth is None else problem.game.classes[ladder.truth],
            "error_cost": ladder.cost,
            "ranges": [
                {
                    "from": rung.start,
                    "to": rung.end,
                    "buy": problem.names(rung.tests),
                    "price": problem.price(rung.tests),
                }
                for rung in ladder.rungs
            ],
        }
        for ladder in advice.ladders
    ]
