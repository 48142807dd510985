"""Race the published methods with the planner, and print the tables of their page."""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks import race_tables
from benchmarks.deploy_race import Table, deploy

TAKE_PRICES = ("planner", "static", "dime", "cwcf", "aaco")
PUBLISHED_ACCURACY = {3: 85.8, 5: 90.9, 10: 92.2}


def race(folder: Path) -> Table:
    """The cost per test case on the tables with classes, at dear prices."""
    yield ["table", *(f"`{name}`" for name in TAKE_PRICES)]
    costs, seconds = [], []
    for cell in race_tables.cells(folder):
        if cell.name.endswith("dear") and cell.task.loss.classes:
            results = [deploy(name, cell.task) for name in TAKE_PRICES]
            costs.append([result.cost_per_round.mean for result in results])
            seconds.append([result.runs[0].seconds for result in results])
            yield [cell.task.name, *(f"{cost:.1f}" for cost in costs[-1])]
    shares = gmean(costs) / gmean(costs)[0]
    yield ["geometric mean, as a share", *(f"{share:.2f}" for share in shares)]
    yield ["seconds of the longest run", *(f"{most:.0f}" for most in np.max(seconds, axis=0))]


def spambase(folder: Path) -> Table:
    """The accuracy of `gdfs` with a fixed number of free features, on its authors' split."""
    task = race_tables.read_table(folder, "spambase-gdfs", prices=0, error_cost=100)
    yield ["features", "published, %", "`gdfs`, %"]
    for count, published in PUBLISHED_ACCURACY.items():
        error = deploy("gdfs", task, max_features=count).cost_per_round.mean
        yield [str(count), str(published), f"{100 - error:.1f}"]


def main() -> None:
    parts = {"race": race, "spambase": spambase}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.acquisition", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, help="the race tables")
    given = parser.parse_args()
    with threadpool_limits(1):
        for number, line in enumerate(parts[given.part](given.folder)):
            print(f"| {' | '.join(line)} |", flush=True)
            if not number:
                print("|---" + "|---:" * (len(line) - 1) + "|")


if __name__ == "__main__":
    main()
