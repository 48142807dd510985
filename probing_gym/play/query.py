"""The questions and answers of the query games."""

from typing import Any

import gymnasium as gym
import numpy as np

from probing_gym.envs.rendering.words import shorten
from probing_gym.errors import InputError
from probing_gym.game import MonitoringGame, QueryGame
from probing_gym.play.asking import MOST_REPEATED, Menu, ask, say, say_paragraph, say_table
from probing_gym.play.rules import query_rules
from probing_gym.play.wording import Vocabulary
from probing_gym.text import number


class QueryDialogue:
    """A person plays `env`, and is told only what its observations and rewards hold."""

    def __init__(self, env: gym.Env[Any, Any], words: Vocabulary) -> None:
        self.env = env
        self.game: QueryGame = env.get_wrapper_attr("game")
        self.seen = self.game.decode(env.reset()[0])
        self.paid = 0.0
        self._actions = Menu("action", self.game.actions)
        self._totals, self._counts, self._latest = np.zeros((3, self.game.n_actions))
        self._latest[:] = np.nan

    def run(self) -> None:
        game = self.game
        say_paragraph(query_rules(game))
        for index in range(game.horizon):
            say(f"\n=== Round {index + 1:,} of {game.horizon:,} ===")
            if index == 0 or game.n_actions <= MOST_REPEATED:
                self._show_actions()
            left = self.seen.queries_left
            prompt = f"Your action, or query ({left:,} left)" if left else "Your action"
            obs, reward, *_ = self.env.step(ask(prompt, self._read, self._explain))
            self.seen = game.decode(obs)
            self.paid -= float(reward)
            self._take_feedback()
            say(f"  Bill so far: {number(self.paid)}")

    def _read(self, typed: str) -> Any:
        if typed.lower() not in ("q", "query") or self._actions.has(typed):
            return self.game.encode(arm=self._actions.one(typed))
        if not self.seen.queries_left:
            raise InputError("No query is left. Pick an action.")
        return self.game.encode(query=True)

    def _take_feedback(self) -> None:
        feedback: Any = self.seen.feedback
        self._latest[:] = np.nan
        if feedback is None:
            say("  No loss is shown now. Every loss is on the bill by the end.")
            return
        self._latest[feedback.mask] = feedback.losses[feedback.mask]
        self._totals += feedback.losses
        self._counts += feedback.mask
        who = "the query" if feedback.queried else "you"
        name, loss = shorten(self.game.actions[feedback.arm], 32), self._latest[feedback.arm]
        outcome = "Its loss is hidden" if np.isnan(loss) else f"It lost {loss:.3g}"
        say(f"  In round {feedback.round + 1:,} {who} played {name}. {outcome}.")
        if isinstance(self.game, MonitoringGame):
            say(f"  The signal was: {shorten(self.game.signals[feedback.signal], 32)}")

    def _explain(self) -> None:
        say_paragraph(query_rules(self.game))
        self._show_actions()

    def _show_actions(self) -> None:
        advises = self.game.has_advice
        rows = [["", "", "advice" * advises, "last loss", "mean loss seen"]]
        for index, name in enumerate(self.game.actions):
            latest, times = self._latest[index], self._counts[index]
            rows.append(
                [
                    self._actions.number(index),
                    name,
                    f"{self.seen.advice[index]:.3g}" if advises else "",
                    "?" if np.isnan(latest) else f"{latest:.3g}",
                    f"{self._totals[index] / times:.2f}" if times else "?",
                ]
            )
        say_table(rows, right=(0, 2, 3, 4))
