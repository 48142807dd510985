"""A plan for a number trains on once its rule is settled, and stops before it overfits."""

import numpy as np
import pytest

from probing_gym.advice import planned
from probing_gym.advice.candidates import play
from probing_gym.learning.planning import planner


@pytest.fixture
def error_of(pose, monkeypatch):
    """How far a plan from 300 rows is from sin(pace * (a + b)) on fresh rows, in mean square."""
    monkeypatch.setattr(planner, "STEPS", (100, 400))

    def error_of(pace, noise):
        rng = np.random.default_rng(0)
        a, b, c, d = rng.uniform(-1, 1, (4, 1_300))
        truth = np.sin(pace * (a + b))
        columns = {"a": a, "b": b, "c": c, "d": d, "y": truth + rng.normal(0, noise, 1_300)}
        problem = pose(columns, 1_000, require=["a", "b", "c"])
        plan = planned.fit_plan(problem, np.arange(300), seed=0).candidate
        estimates = play(plan, problem.results[300:], problem.context).estimates
        return np.mean((estimates - truth[300:]) ** 2)

    return error_of


@pytest.mark.parametrize(("pace", "noise", "most"), [(6, 0.02, 0.7), (1, 2.0, 1.1)])
def test_it_gains_where_there_is_more_to_learn_and_does_not_learn_noise(
    pace, noise, most, error_of, monkeypatch
):
    finished = error_of(pace, noise)
    monkeypatch.setattr(planned, "finish", lambda plan, *_: plan)
    assert finished < most * error_of(pace, noise)
