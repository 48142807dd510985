"""The figures of docs/advice-method.md: python benchmarks/advise.py [PART ...]

speed     CPU time and peak memory of the whole command, on 10,000 and 100,000 rows by 30 features
heart     held-out cost on `heart`, against the best subsets of a cross-validated ridge classifier
balanced, rare, lognormal, stripes, waves
          how often the 95% interval holds what the saved policy costs on fresh rows

It exits with status 1 if a target is missed. Peak memory is measured on Linux and macOS only.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from probing_gym.advice.advise import Advice, advise
from probing_gym.advice.candidates import play
from probing_gym.advice.problem import Problem
from probing_gym.tables.column import Column
from probing_gym.tables.priced import with_prices
from probing_gym.tables.prices import PriceList
from probing_gym.tables.table import Table

FRESH_ROWS = 200_000
BEST_SUBSETS = {100: 26, 1_000: 237, 10_000: 1_748}
MEASURED = """
import resource, sys, time
from probing_gym.cli import main
main(sys.argv[1:], standalone_mode=False)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(time.process_time(), peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def draw(rows: int, features: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Correlated features, of which two thirds matter less and less, and one product."""
    values = rng.normal(size=(rows, features)) + 0.5 * rng.normal(size=(rows, 1))
    weights = 1.5 * 0.85 ** np.arange(features) * (np.arange(features) < 2 * features / 3)
    scores = values @ (weights * (-1) ** np.arange(features)) + values[:, 0] * values[:, 1]
    return values, (scores + rng.logistic(size=rows) > 0) * 1.0


def speed() -> bool:
    measured = {}
    for rows, flags in [(10_000, []), (100_000, []), (10_000, ["--holdout", "0"])]:
        with tempfile.TemporaryDirectory() as folder:
            file, header = Path(folder, "cases.csv"), ",".join([*(f"x{i}" for i in range(30)), "y"])
            table = np.column_stack(draw(rows, 30, np.random.default_rng(0)))
            np.savetxt(file, table, "%.5g", ",", header=header, comments="")
            arguments = ["advise", file, "--target", "y", "--prices", "1", "--error-cost", "300"]
            arguments += ["--out", folder, "--save", Path(folder, "policy.json"), *flags]
            command = [sys.executable, "-c", MEASURED, *arguments]
            output = subprocess.run(command, capture_output=True, check=True).stdout
        seconds, megabytes = map(float, output.splitlines()[-1].split())
        measured.setdefault(rows, np.array([seconds, megabytes]))
        print(f"{rows:,} rows {' '.join(flags)}: {seconds:.1f} s of CPU, {megabytes:,.0f} MB")
    return measured[10_000][0] < 60 and bool((measured[100_000] <= 10 * measured[10_000]).all())


def heart() -> bool:
    met = True
    for error_cost, best in BEST_SUBSETS.items():
        problem = Problem.named("heart", error_cost=error_cost)
        costs = np.array([advise(problem, seed).outcomes["panel"].cost.mean for seed in range(10)])
        within = int((costs <= 1.15 * best).sum())
        print(
            f"errors at {error_cost:,}: mean {costs.mean():,.1f} ({costs.mean() / best - 1:+.1%}), "
            f"from {costs.min():,.1f} to {costs.max():,.1f}, within 15% on {within} of 10 seeds"
        )
        met &= costs.mean() <= 1.15 * best
    return bool(met)


def balanced(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return draw(rows, 6, rng)


def rare(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One case in a hundred is ill, which raises a marker by three deviations."""
    ill = rng.random(rows) < 0.01
    return rng.normal(3 * ill)[:, None], ill * 1.0


def lognormal(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two of three features multiply the label, and so does noise."""
    values = rng.normal(size=(rows, 3))
    return values, np.exp(values @ [0.7, 0.4, 0] + rng.normal(0, 0.7, rows))


def stripes(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The classes lie in slanting stripes, which these rows are only just enough to find."""
    values = rng.uniform(-1, 1, (rows, 5))
    scores = 4 * np.sin(5 * (values[:, 0] + values[:, 1])) + 2 * values[:, 2]
    return values, (scores + rng.logistic(size=rows) > 0) * 1.0


def waves(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A number that rises and falls along a slant, which no sum of curves fits as a plan does."""
    values = rng.uniform(-1, 1, (rows, 5))
    means = np.sin(4 * (values[:, 0] + values[:, 1])) + values[:, 2] * (values[:, 0] > 0)
    return values, means + rng.normal(0, 0.3, rows)


class Kind(NamedTuple):
    """Made-up tables, and their stakes."""

    draw: Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray]]
    rows: int
    price: float
    error_cost: float | dict[str, float]
    classes: tuple[str, ...] = ("well", "ill")
    tables: int = 100

    def problem(self, rng: np.random.Generator) -> Problem:
        values, truth = self.draw(self.rows, rng)
        columns = [Column(f"x{index}", own) for index, own in enumerate(values.T)]
        table = Table("drawn", columns, Column("y", truth, self.classes), np.arange(self.rows))
        return Problem.of(with_prices(table, PriceList(each=self.price), ()), self.error_cost)

    def true_cost(self, advice: Advice, kind: str, rng: np.random.Generator) -> float:
        game, (values, truth) = advice.problem.game, self.draw(FRESH_ROWS, rng)
        played = play(advice.candidates[kind], values, advice.problem.context)
        labels = truth.astype(int) if self.classes else truth
        losses = game.loss(played.decisions(advice.deciding[kind]), labels)
        return float((played.spent(game.features) + game.error_cost * losses).mean())


KINDS = {
    "balanced": Kind(balanced, 300, 2.0, 100),
    "rare": Kind(rare, 1_000, 1.0, {"ill": 5_000, "well": 100}),
    "lognormal": Kind(lognormal, 400, 0.3, 1, classes=()),
    "stripes": Kind(stripes, 1_200, 2.0, 100),
    "waves": Kind(waves, 800, 1.0, 30, classes=(), tables=75),
}


def coverage(name: str) -> bool:
    kind, tables, found, saved = KINDS[name], KINDS[name].tables, [], Counter()
    for seed in range(tables):
        rng = np.random.default_rng(seed)
        advice = advise(kind.problem(rng), seed)
        outcome, real = advice.outcomes[advice.kind], kind.true_cost(advice, advice.kind, rng)
        found.append([*(np.array(astuple(outcome.cost)) / real), outcome.too_thin is not None])
        saved[advice.kind] += 1
    means, lows, highs, is_thin = np.array(found).T
    held = (lows <= 1) & (highs >= 1)
    print(
        f"{name}: held on {held.sum()} of {tables} tables, and too low on {(highs < 1).sum()}; "
        f"bias {means.mean() - 1:+.1%}; median width {np.median(highs - lows):.0%} of the cost; "
        f"too thin on {is_thin.sum():.0f}, among them {is_thin[~held].sum():.0f} of the misses; "
        f"saved {dict(saved)}"
    )
    return bool(held.mean() >= 0.9)


if __name__ == "__main__":
    parts = {"speed": speed, "heart": heart} | {name: partial(coverage, name) for name in KINDS}
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419
