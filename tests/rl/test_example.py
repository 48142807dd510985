"""The single-file example runs by itself, and enters the results table."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch")

EXAMPLES = Path(__file__).parents[2] / "examples"
BUY_NOTHING = 0.164
"""A round's cost with no feature. At the variant's prices, buying all costs 0.198."""


def test_the_script_learns_from_an_id_alone():
    script = [sys.executable, EXAMPLES / "cleanrl_ppo.py", "--env-id", "DearProbing-v0"]
    done = subprocess.run(
        [*script, "--total-timesteps", "12000"], capture_output=True, encoding="utf-8", check=True
    )
    assert float(done.stdout.split()[-1]) < 0.7 * BUY_NOTHING


def test_the_example_ends_up_in_the_results_table(command, tmp_path):
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples" / "cleanrl_ppo.py").write_bytes(
        (EXAMPLES / "cleanrl_ppo.py").read_bytes()
    )
    done = command(
        *("bench", "--agent", "examples.cleanrl_ppo:CleanPPO", "--agent", "buy-all"),
        *("--env", "examples.cleanrl_ppo:DearProbing-v0", "--task", "sparse-linear"),
        *("--track", "deploy", "--seeds", 1, "--workers", 0, "--json"),
        *("--agent-option", "CleanPPO.total_timesteps=12000"),
    )
    assert done.returncode == 0, done.stderr
    best, other = json.loads(done.stdout)["results"]
    assert (best["agent"], other["agent"]) == ("CleanPPO (total_timesteps=12000)", "buy-all")
    assert best["cost_per_round"]["mean"] < 0.7 * BUY_NOTHING
    assert other["spending"]["feature_cost"] == pytest.approx(1.5 * 0.13)
    assert best["training"]["steps"] == 11 * 16 * 64
