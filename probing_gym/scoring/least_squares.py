"""The default comparators: a least-squares fit on the best subset, and one that may switch."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from probing_gym.arrays import Array, Floats, Mask, Values
from probing_gym.errors import InputError, check_memory
from probing_gym.game import ProbingGame
from probing_gym.scoring import subsets
from probing_gym.scoring.comparators import (
    Comparator,
    PredictorClass,
    Replay,
    Rule,
    block_rounds,
    names_of,
    total_cost,
)
from probing_gym.tasks.losses import ClassLoss, Squared
from probing_gym.tasks.sources import Block, Stream

SEARCH_ROUNDS = 20_000
"""A searched comparator chooses its subset on an even sample of about this many rounds."""
SWITCH_POINTS = 100
"""A comparator that switches does so at the end of one of this many equal stretches."""


class LinearSubsets(PredictorClass):
    """A least-squares fit on each subset of features that fits the game's limits.

    For classes, the fit has an intercept and predicts each class's loss, and the least wins.
    Only under the squared loss is a fit the best linear rule, so only there is this exact.
    """

    def __init__(self, game: ProbingGame) -> None:
        self._game = game
        self.kind = "linear classifier" if game.classes else "least squares"
        self.block = block_rounds(game.n_columns + len(game.classes))

    def _choose(self, stream: Stream, rounds: int) -> tuple[Rule, tuple[str, ...], bool]:
        game = self._game
        width = game.n_columns + bool(game.classes)
        remedy = "Give the environment a finite class as its comparator."
        check_memory(f"Least squares on {width:,} columns", 2 * 8 * width**2, remedy)
        moments = np.zeros((width + max(len(game.classes), 1),) * 2)
        for block in stream.replay(rounds, self.block):
            rows = self._rows(*block)
            moments += rows.T @ rows
        exact = isinstance(game.loss, Squared) and subsets.can_enumerate(game.features)
        if exact:
            best = subsets.best_least_squares(game, moments, rounds)
        elif isinstance(game.loss, Squared):
            best = subsets.search(game, partial(self._squared_cost, moments, rounds), work=width)
        else:
            values, labels = self._sample(stream, rounds)

            def cost(subset: Mask) -> float:
                return float(self._costs(subset, self._fit(moments, subset), values, labels).sum())

            best = subsets.search(game, cost, work=len(labels) * max(len(game.classes), 1))
        return partial(self._costs, best, self._fit(moments, best)), names_of(game, best), not exact

    def _rows(self, values: Values, labels: Array) -> Floats:
        """Each round's inputs, followed by what they are fitted to."""
        loss = self._game.loss
        if isinstance(loss, ClassLoss):
            return np.column_stack([values, np.ones(len(values)), loss.of_each_class(labels)])
        return np.column_stack([values, labels]).astype(np.float64)

    def _inputs(self, subset: Mask) -> Array:
        columns = self._game.features.columns(subset)
        return np.flatnonzero(np.append(columns, True) if self._game.classes else columns)

    def _fit(self, moments: Floats, subset: Mask) -> Floats:
        inputs, outputs = self._inputs(subset), max(len(self._game.classes), 1)
        return subsets.solve(moments[np.ix_(inputs, inputs)], moments[inputs, -outputs:])

    def _squared_cost(self, moments: Floats, rounds: int, subset: Mask) -> float:
        explained = moments[-1, self._inputs(subset)] @ self._fit(moments, subset)[:, 0]
        prices = rounds * self._game.features.cost(subset)
        return float(self._game.error_cost * (moments[-1, -1] - explained) + prices)

    def _costs(self, subset: Mask, weights: Floats, values: Values, labels: Array) -> Floats:
        game = self._game
        seen = values[:, game.features.columns(subset)].astype(np.float64)
        if game.classes:
            predictions = (seen @ weights[:-1] + weights[-1]).argmin(axis=1)
        elif isinstance(game.loss, Squared):
            predictions = seen @ weights[:, 0]
        else:
            predictions = (seen @ weights[:, 0]).clip(*game.label_range)
        costs: Floats = game.error_cost * game.loss(predictions, labels)
        return costs + float(game.features.cost(subset))

    def _sample(self, stream: Stream, rounds: int) -> Block:
        stride = max(1, rounds // SEARCH_ROUNDS)
        blocks: Iterator[Block] = stream.replay(max(rounds, 1), self.block)
        values, labels = zip(
            *((x[::stride].copy(), y[::stride].copy()) for x, y in blocks), strict=True
        )
        return np.concatenate(values), np.concatenate(labels)


class OneSwitch(LinearSubsets):
    """Least squares on one subset of features up to some round, and on another from there on."""

    def __init__(self, game: ProbingGame) -> None:
        if not (isinstance(game.loss, Squared) and subsets.can_enumerate(game.features)):
            raise InputError(
                "comparator='switching' needs the squared loss, and few enough features to try "
                "every subset. Give comparator='linear'."
            )
        size = 8 * SWITCH_POINTS * (game.n_columns + 1) ** 2
        check_memory("A comparator that switches", size, "Give comparator='linear'.")
        super().__init__(game)
        self.kind = "least squares with one switch"

    def best(self, stream: Stream, rounds: int) -> tuple[Comparator, Replay]:
        if not rounds:
            return super().best(stream, rounds)
        stretch = min(math.ceil(rounds / SWITCH_POINTS), self.block)
        every = math.ceil(rounds / SWITCH_POINTS / stretch)
        total: Any = 0.0
        before: dict[int, Floats] = {}
        for number, block in enumerate(stream.replay(rounds, stretch), start=1):
            rows = self._rows(*block)
            total = total + rows.T @ rows
            if number % every == 0 and number * stretch < rounds:
                before[number * stretch] = total
        before = {0: np.zeros_like(total), **before}
        pairs = {
            switch: (self._side(moments, switch), self._side(total - moments, rounds - switch))
            for switch, moments in before.items()
        }
        switch = min(pairs, key=lambda each: sum(side[0] for side in pairs[each]))
        (_, _, early), (_, subset, late) = pairs[switch]
        replay = partial(self._switched, early, late, switch, stream, rounds)
        return Comparator(self.kind, total_cost(replay), names_of(self._game, subset), True), replay

    def _side(self, moments: Floats, rounds: int) -> tuple[float, Mask, Rule]:
        """The cost, the subset and the rule that are best on one side of the switch."""
        subset = subsets.best_least_squares(self._game, moments, rounds)
        rule = partial(self._costs, subset, self._fit(moments, subset))
        return self._squared_cost(moments, rounds, subset), subset, rule

    def _switched(
        self, early: Rule, late: Rule, switch: int, stream: Stream, rounds: int
    ) -> Iterator[Floats]:
        for number, block in enumerate(stream.replay(rounds, self.block)):
            is_early = number * self.block + np.arange(len(block[1])) < switch
            yield np.where(is_early, early(*block), late(*block))
