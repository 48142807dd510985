import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from probing_gym.advice import planner_trial
from probing_gym.advice.problem import Problem
from probing_gym.cli import main
from probing_gym.tables.options import Reading
from probing_gym.tables.priced import read_priced


@pytest.fixture(scope="module", autouse=True)
def planner_on_request(request):
    """A plan takes seconds to train. So unless a module sets TRIES_THE_PLANNER, its tables count
    as too small for one, and only --policy planner trains it.
    """
    with pytest.MonkeyPatch.context() as patch:
        if not getattr(request.module, "TRIES_THE_PLANNER", False):
            patch.setattr(planner_trial, "LEAST_CASES", 10**6)
        yield


@pytest.fixture(scope="session")
def pose():
    """The problem of predicting "y" from a dict of columns. A test without a price costs 1."""

    def pose(columns, error_cost, prices=(), groups=None, context=(), budget=None, **reading):
        demands = {key: reading.pop(key, None) for key in ("min_recall", "require", "current")}
        frame, reading = pd.DataFrame(columns), Reading(**reading)
        every = dict.fromkeys(frame.columns.drop("y"), 1) | dict(prices)
        priced = read_priced(frame, "y", every, reading, groups, context)
        return Problem.of(priced, error_cost, budget=budget, **demands)

    return pose


@pytest.fixture(scope="session")
def run():
    """Runs a command in this process. With --json it gives the document, and else the result."""

    def run(*arguments, stdin=None, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments)], input=stdin)
        assert result.exit_code == status, result.output or result.exception
        return json.loads(result.stdout) if "--json" in arguments and not status else result

    return run


@pytest.fixture(scope="session")
def ward(tmp_path_factory, run):
    """Past cases, and the advice and policies saved from them with a third held out.

    Where it hurts (2) tells whether the swab (30) or the scan (40) finds the illness. Each shares
    a fee of 5 with the other, and is wrong one time in twenty. A mistake costs 400.
    """
    folder, rng, rows = tmp_path_factory.mktemp("ward"), np.random.default_rng(0), 1_500
    ill, belly = rng.random((2, rows)) < 0.5
    shown = ill ^ (rng.random(rows) < 0.05)
    frame = pd.DataFrame(
        {
            "age": rng.normal(50 + 4 * ill, 10).round(),
            "pain": np.where(belly, "belly", "chest"),
            "swab": np.where(
                np.where(belly, rng.random(rows) < 0.5, shown), "positive", "negative"
            ),
            "scan": (rng.normal(10, 1, rows) + 8 * np.where(belly, shown, rng.random(rows) < 0.5)),
            "shoe": rng.integers(36, 46, rows),
            "y": np.where(ill, "ill", "well"),
        }
    ).round(2)
    for name in ("pain", "scan"):
        frame.loc[rng.random(rows) < 0.02, name] = None
    frame.to_csv(folder / "cases.csv", index=False)
    prices = "feature,price,group,group fee\npain,2,,\nswab,30,lab,5\nscan,40,lab,5\nshoe,1,,\n"
    (folder / "prices.csv").write_text(prices, encoding="utf-8")
    flags = ["--target", "y", "--prices", folder / "prices.csv", "--error-cost", 400]
    flags += ["--context", "age", "--holdout", 0.33, "--json"]
    for kind in ("panel", "tree"):
        saving = ["--policy", kind, "--save", folder / f"{kind}.json"]
        document = run("advise", folder / "cases.csv", *flags, *saving)
    return folder, frame, document
