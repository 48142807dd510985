"""The speed benchmarks still run. What they measure is not judged here."""

import subprocess
import sys
from pathlib import Path

import pytest

from games import PROBING, QUERY


@pytest.mark.skipif(sys.platform != "linux", reason="They pin a core, and read /proc.")
def test_the_benchmarks_print_their_tables():
    pytest.importorskip("stable_baselines3")
    command = [sys.executable, "-m", "benchmarks", "--quick"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = (*PROBING, *QUERY, "`lqdexp3`", "`import probing_gym`", "share of PPO", "64 native")
    assert [row for row in rows if row not in done.stdout] == []
