"""The panel, the tree and the sets of tests to compare them with, each scored on held-out rows."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial

import numpy as np

from probing_gym.advice.held_out import Contender, HeldOut
from probing_gym.advice.ladder import ladders
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.selection import Selection
from probing_gym.advice.steps import Node
from probing_gym.advice.tree import Grower
from probing_gym.arrays import Array, Floats
from probing_gym.tasks.features import Subset

FRONTIER_POINTS = 7


class Readable:
    """What the final `selection` advises. `stand_in` adds the decisions of one fold's choices."""

    def __init__(self, selection: Selection, held_out: HeldOut) -> None:
        self._selection, self._held_out, problem = selection, held_out, selection.problem
        self.flip_prices = selection.flip_prices()  # Its search may find a better set.
        self.ladders = ladders(selection)
        self.buy, price = selection.best(), problem.price
        points = sorted({self.buy, *selection.frontier(FRONTIER_POINTS)}, key=price)
        self._frontier = [s for s in points if s == self.buy or price(s) != price(self.buy)]
        self._fixed = {"all": problem.for_sale, "nothing": problem.required}
        """The sets that no row had a say in."""
        if problem.current is not None:
            self._fixed["current"] = problem.current
        sets = dict.fromkeys([*self._fixed.values(), *self._frontier])
        self._panels = {tests: _panel(selection, tests) for tests in sets}
        self.panel, root = self._panels[self.buy], Grower(selection).grow()
        self.tree = Contender(root, selection.deciding(root)) if root.rule else self.panel
        plain = Node(self.buy, selection.model(self.buy))
        self.rehearsal = selection.rehearse(plain) if problem.floors else None
        """The panel's, if there are floors to guide the planner to."""
        self._decided: dict[Subset | None, Floats] = defaultdict(
            lambda: np.zeros(len(problem.labels))
        )
        """For each panel, and under None for the tree, the stand-ins' decision on each row."""

    def stand_in(self, fold: Selection, rows: Array) -> None:
        """Decide `rows` by a selection that never saw them, at what each policy spends."""
        held_out, price = self._held_out, fold.problem.price
        panel_of = cache(partial(_panel, fold))
        for tests, panel in self._panels.items():
            own = tests if tests in self._fixed.values() else fold.best_under(price(tests))
            self._decided[tests][rows] = held_out.decisions(panel_of(own), panel, rows)
        if self.tree is not self.panel:

            def grow(eagerness: float) -> Node:
                return Grower(fold.at(math.exp(eagerness))).grow()

            root = held_out.spending_as(self.tree.candidate, grow, rows, fold.cost(fold.best()))
            tree = Contender(root, fold.deciding(root))
            self._decided[None][rows] = held_out.decisions(tree, self.tree, rows)

    def outcomes(self) -> tuple[dict[str, Outcome], list[tuple[Subset, Outcome]]]:
        """Each named way's outcome, and the frontier."""
        score, decided = self._score, self._decided.get
        panels = {tests: score(panel, decided(tests)) for tests, panel in self._panels.items()}
        tree = panels[self.buy] if self.tree is self.panel else score(self.tree, decided(None))
        named = {name: panels[tests] for name, tests in self._fixed.items()}
        frontier = [(tests, panels[tests]) for tests in self._frontier]
        return {"panel": panels[self.buy], "tree": tree, **named}, frontier

    def _score(self, final: Contender, by_stand_ins: Floats | None) -> Outcome:
        """Unlike a plan, a model this simple is not much flattered by its own rows."""
        outcome = self._held_out.outcome(final, by_stand_ins)
        return replace(outcome, own=self._held_out.outcome(final))


def _panel(selection: Selection, tests: Subset) -> Contender:
    root = Node(tests, selection.model(tests))
    return Contender(root, selection.deciding(root))
