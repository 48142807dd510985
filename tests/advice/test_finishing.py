"""A plan for a number trains on once its rule is settled, and stops before it overfits."""

import numpy as np
import pytest

from probing_gym.advice.candidates import play
from probing_gym.advice.planned import finish_plan, fit_plan
from probing_gym.learning.planning import planner


@pytest.mark.parametrize(("pace", "noise", "most"), [(6, 0.02, 0.7), (1, 2.0, 1.1)])
def test_it_gains_where_there_is_more_to_learn_and_does_not_learn_noise(
    pace, noise, most, pose, monkeypatch
):
    monkeypatch.setattr(planner, "STEPS", (100, 400))
    rng, rows = np.random.default_rng(0), np.arange(300)
    a, b, c, d = rng.uniform(-1, 1, (4, 1_300))
    truth = np.sin(pace * (a + b))
    columns = {"a": a, "b": b, "c": c, "d": d, "y": truth + rng.normal(0, noise, 1_300)}
    problem = pose(columns, 1_000, require=["a", "b", "c"])
    problem.labels[300:] = np.nan  # If anything read the other rows, these would spoil it.

    def error(plan):
        estimates = play(plan, problem.results[300:], problem.context).estimates
        return np.mean((estimates - truth[300:]) ** 2)

    fitted = fit_plan(problem, rows, 0)
    finished = finish_plan(problem, rows, 0, fitted, 1, lambda share: None)
    assert error(finished) < most * error(fitted.candidate)
