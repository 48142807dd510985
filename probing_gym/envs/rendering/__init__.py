"""Rendering. It draws from a `View`, which holds only what the agent may see."""

from typing import Any

from probing_gym.envs.rendering.view import LastRound, View

__all__ = ["RENDER_MODES", "LastRound", "View", "render"]

RENDER_MODES = ("ansi", "rgb_array")


def render(view: View, mode: str) -> Any:
    """`view` as text, or as a picture."""
    return repr(view)
