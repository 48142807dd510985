"""Race `advise` on a folder of tables, and print the table of docs/advice-method.md.

In each cell, the command runs on the training rows and saves its policy. The file is then loaded
and applied to the test rows. benchmarks/race_tables.py describes the folder. It exits with status 1
if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from json import loads
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from scipy.stats import gmean, ttest_rel

from probing_gym import load_policy
from probing_gym.arrays import Floats

MOST_SHARE, MOST_SECONDS = 0.80, 120


class Cell(NamedTuple):
    """One table at one level of prices."""

    name: str
    training: pd.DataFrame
    test: pd.DataFrame
    prices: pd.DataFrame
    error_cost: float
    recorded: float
    """What version 0.1.0's policy cost."""


class Run(NamedTuple):
    document: dict[str, Any]
    costs: Floats
    """Of each test row."""
    seconds: float


def cells(folder: Path, only: list[str] | None) -> Iterator[Cell]:
    price_list = pd.read_csv(folder / "prices.csv")
    for line in pd.read_csv(folder / "results.csv").to_dict("records"):
        table, level = line["table"], line["level"]
        if only is None or {table, f"{table},{level}"} & set(only):
            frame = pd.read_csv(folder / "tables" / f"{table}.csv")
            is_training = frame.pop("split") == "train"
            prices = price_list.loc[price_list["table"] == table, ["feature", level]]
            yield Cell(
                f"{table}, {level}",
                frame[is_training],
                frame[~is_training],
                prices.rename(columns={level: "price"}),
                line["error_cost"],
                line["advise_released"],
            )


def run(python: str, cell: Cell) -> Run:
    """Advise with the package that `python` has, and apply the policy with this one."""
    is_number = pd.api.types.is_numeric_dtype(cell.test["target"])
    with tempfile.TemporaryDirectory() as folder:
        cell.training.to_csv(Path(folder, "cases.csv"), index=False)
        cell.prices.to_csv(Path(folder, "prices.csv"), index=False)
        command = [python, "-c", "from probing_gym.cli import main; main()", "advise", "cases.csv"]
        command += ["--target", "target", "--prices", "prices.csv", "--save", "policy.json"]
        command += ["--error-cost", str(cell.error_cost), "--json"]
        command += ["--kind", "regression" if is_number else "classification"]
        before = time.perf_counter()
        output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - before
        policy = load_policy(Path(folder, "policy.json"))
    applied, truth = policy.apply(cell.test.drop(columns="target")), cell.test["target"]
    losses = (applied["decision"] - truth) ** 2 if is_number else applied["decision"] != truth
    costs = applied["spent"] + cell.error_cost * losses
    return Run(loads(output), costs.to_numpy(float), seconds)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.advise_race", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="TABLE[,LEVEL]", help="race on just these")
    parser.add_argument(
        "--released", metavar="PYTHON", help="a Python with version 0.1.0, to pair the rows"
    )
    given = parser.parse_args()
    print("| table | saved | estimate | test rows | 0.1.0 | share | saving | seconds |")
    print("|---|---|" + "---:|" * 6)
    shares, met = [], True
    for cell in cells(given.folder, given.only):
        own, saving, released = run(sys.executable, cell), "", cell.recorded
        if given.released:
            costs = run(given.released, cell).costs
            released, paired = costs.mean(), ttest_rel(costs, own.costs).confidence_interval()
            saving = f"{released - own.costs.mean():.1f} [{paired.low:.1f}, {paired.high:.1f}]"
            met &= not paired.high < 0  # Equal costs have no interval.
        met &= own.seconds <= MOST_SECONDS
        shares.append(own.costs.mean() / released)
        policy = own.document["policy"]
        estimate = "{mean:.1f} [{low:.1f}, {high:.1f}]".format(**policy["cost_per_case"])
        figures = f"{own.costs.mean():.1f} | {released:.1f} | {shares[-1]:.2f} | {saving}"
        line = f"| {cell.name} | {policy['kind']} | {estimate} | {figures} | {own.seconds:.0f} |"
        print(line, flush=True)
    print(f"| geometric mean | | | | | {gmean(shares):.3f} | | |")
    return bool(met and gmean(shares) <= MOST_SHARE)


if __name__ == "__main__":
    sys.exit(not main())
