"""The README's lines of Stable-Baselines3 do what it says."""

import re
from pathlib import Path

import pytest

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")


def test_the_readmes_ppo_comes_close_to_the_optimum():
    pytest.importorskip("stable_baselines3")
    (code,) = [code for code in re.findall(r"```python\n(.*?)```", README, re.S) if "PPO" in code]
    names = {}
    exec(code, names)
    assert names["model"].num_timesteps <= 100_000
    # Features 0 and 2 cost 0.03, and leave the noise and feature 4: 0.05² + 0.05² / 3.
    optimum = 0.03 + 0.05**2 * (1 + 1 / 3)
    assert 0.99 * optimum < -names["episode_return"] / 1000 <= 0.036
