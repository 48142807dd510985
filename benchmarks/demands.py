"""What an analyst may demand of advise: python benchmarks/demands.py [PART ...] [--race FOLDER]

floors    how often a floor on recall holds on fresh rows of made-up tables
interval  how often the stated interval holds the saved policy's recall on fresh rows
ladder    how often the ladders name the panel that is chosen afresh at those error costs

With the race's FOLDER, it also sets a floor on random splits of its hypothyroid table.
It exits with status 1 if a target is missed.
"""

import argparse
import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from probing_gym.advice.advise import advise
from probing_gym.advice.candidates import Candidate, play
from probing_gym.advice.ladder import ladders
from probing_gym.advice.problem import Problem
from probing_gym.advice.selection import Selection
from probing_gym.advice.steps import Node
from probing_gym.advice.tree import Grower
from probing_gym.tables.options import Reading
from probing_gym.tables.priced import read_priced
from probing_gym.tasks.losses import Loss

PRICES = {"a": 1, "b": 3, "c": 12, "noise": 1}
SHIFTS = np.array([[0, 0, 0, 0], [1, 1.5, 3, 0], [1.5, -1, -2.5, 0]])
"""Each class's mean result on each test."""


class Kind(NamedTuple):
    rows: int
    shares: tuple[float, ...]
    floors: dict[int, float]
    yes_or_no: bool = False


KINDS = {
    "common class": Kind(600, (0.6, 0.4), {1: 0.95}),
    "rare class": Kind(3_000, (0.97, 0.03), {1: 0.9}),
    "three classes": Kind(1_500, (0.7, 0.2, 0.1), {1: 0.95, 2: 0.9}),
    "yes-or-no tests": Kind(1_500, (0.85, 0.15), {1: 0.9}, yes_or_no=True),
    "too few cases": Kind(1_000, (0.98, 0.02), {1: 0.95}),
}


def draw(kind: Kind, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.choice(len(kind.shares), rows, p=kind.shares)
    results = rng.normal(SHIFTS[labels])
    return (results > SHIFTS[1] / 2) * 1.0 if kind.yes_or_no else results, labels


def pose(kind: Kind, rng: np.random.Generator) -> Problem:
    results, labels = draw(kind, kind.rows, rng)
    frame = pd.DataFrame(results, columns=list(PRICES)).assign(y=labels)
    priced = read_priced(frame, "y", PRICES, Reading(kind="classification"))
    return Problem.of(priced, 60, min_recall=kind.floors)


def judge(problem: Problem, fresh: tuple, candidate: Candidate, deciding: Loss) -> tuple:
    """The recall of each class with a floor, and the cost per case."""
    (results, labels), game = fresh, problem.game
    played = play(candidate, results, problem.context)
    right = played.decisions(deciding) == labels
    cost = game.features.cost(played.bought).mean() + game.error_cost * (~right).mean()
    return np.array([right[labels == truth].mean() for truth in problem.floors.shares]), cost


def fresh_rows(kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    return draw(kind, int(3_000 / min(kind.shares)), np.random.default_rng(0))


def select(problem: Problem, seed: int = 0) -> Selection:
    return Selection(problem, np.arange(len(problem.labels)), seed)


def floors(tables: int = 40) -> bool:
    met = True
    for name, kind in KINDS.items():
        fresh, judged = fresh_rows(kind), {"panel": [], "tree": []}
        for seed in range(1, tables + 1):
            problem = pose(kind, np.random.default_rng(seed))
            selection = select(problem, seed)
            panel = Node(selection.best(), selection.model(selection.best()))
            for rows, root in zip(judged.values(), (panel, Grower(selection).grow()), strict=True):
                rows.append(judge(problem, fresh, root, selection.deciding(root)))
        for candidate, rows in judged.items():
            recalls, costs = map(np.array, zip(*rows, strict=True))
            held = (recalls >= list(kind.floors.values())).mean()
            print(
                f"{name}, {candidate}: held on {held:.0%}; mean recall {recalls.mean(0).round(3)}, "
                f"least {recalls.min(0).round(3)}; cost {costs.mean():.2f}"
            )
            met &= held >= (0.7 if name == "too few cases" else 0.85)
    return bool(met)


def interval(tables: int = 4) -> bool:
    inside = []
    for name, kind in KINDS.items():
        fresh, start = fresh_rows(kind), len(inside)
        for seed in range(1, tables + 1):
            problem = pose(kind, np.random.default_rng(seed))
            advice = advise(problem, seed, policy="tree")
            recalls, _ = judge(problem, fresh, advice.tree, advice.deciding["tree"])
            said = [advice.outcomes["tree"].recall[truth] for truth in kind.floors]
            inside += [(r >= s.low, r <= s.high) for r, s in zip(recalls, said, strict=True)]
        print(f"{name}: not below, and not above, the interval: {np.mean(inside[start:], axis=0)}")
    print(f"inside on {np.all(inside, axis=1).sum()} of {len(inside)}")
    return bool(np.all(inside, axis=1).mean() >= 0.85)


def ladder() -> bool:
    def heart(costs: np.ndarray) -> Selection:
        return select(Problem.named("heart", error_cost=dict(zip(classes, costs, strict=True))))

    classes, gaps = Problem.named("heart").game.classes, []
    for costs in np.array([[100, 100], [1_000, 1_000], [200, 1_000], [3_000, 500]], float):
        for truth, cost, rungs in ladders(heart(costs)):
            here = sum(rung.end <= cost for rung in rungs)
            for tests, start, end in rungs[max(here - 2, 0) : here + 3]:
                middle = math.sqrt((start or end / 2) * (end if end < math.inf else 2 * start))
                moves = [truth in (None, each) for each in range(2)]
                again = heart(costs * (middle / cost) ** np.array(moves))
                own = again.price(tests) + again.risk(tests)
                gaps.append(own / again.cost(again.best()) - 1)
    gaps = np.array(gaps)
    print(
        f"{len(gaps)} rungs: {(gaps == 0).sum()} are the same, {(gaps < 0).sum()} cheaper and "
        f"{(gaps > 0).sum()} dearer, by {gaps.max():.1%} at most"
    )
    return bool(gaps.max() < 0.05)


def hypothyroid(folder: Path, splits: int = 10) -> bool:
    """At an error cost of 100, the advice without a floor is to buy nothing and find nobody."""
    frame = pd.read_csv(folder / "tables" / "hypothyroid.csv").drop(columns="split")
    prices = pd.read_csv(folder / "prices.csv").query("table == 'hypothyroid'")
    priced = read_priced(frame, "target", prices.set_index("feature")["dear"], Reading())
    problem = Problem.of(priced, 100, min_recall={frame["target"].value_counts().idxmin(): 0.95})
    judged = []
    for seed in range(splits):
        test = np.random.default_rng(seed).random(len(frame)) < 0.3
        selection = Selection(problem, np.flatnonzero(~test), seed)
        tree, fresh = Grower(selection).grow(), (problem.results[test], problem.labels[test])
        judged.append(judge(problem, fresh, tree, selection.deciding(tree)))
    recalls, costs = (np.ravel(part) for part in zip(*judged, strict=True))
    print(f"hypothyroid: mean recall {recalls.mean():.3f} of {np.sort(recalls).round(2)}")
    print(f"costs {np.sort(costs).round(1)}")
    return bool(recalls.mean() >= 0.95)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (floors, interval, ladder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--race", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    met = [parts[name]() for name in arguments.parts]
    sys.exit(not all([*met, arguments.race is None or hypothyroid(arguments.race)]))
