"""The best predictor in hindsight, which pays for its features and never for labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from probing_gym.arrays import Array, Floats, Mask, Values
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame, QueryGame
from probing_gym.tasks.losses import ClassLoss
from probing_gym.tasks.predictors import Predictors
from probing_gym.tasks.sources import Stream

Rule = Callable[[Values, Array], Floats]
"""One fixed predictor's cost in each round of a block."""
Replay = Callable[[], Iterator[Floats]]
"""The comparator's cost in each round, a block at a time."""

BLOCK_ENTRIES = 2**20
CONSTANTS = 201
"""Under a loss that is a function, this many evenly spaced constants are tried."""


@dataclass(frozen=True)
class Comparator:
    """The best fixed predictor, or the best fixed action, of the rounds played."""

    kind: str
    """The class that it is the best of."""
    cost: float
    choice: tuple[str, ...]
    """The features that it buys, or the action that it plays."""
    approximate: bool
    """Whether it was found by a search, so that a better one may exist."""


class ComparatorClass(ABC):
    """A set of fixed rules to compare with."""

    kind: str
    block: int
    """How many rounds to replay at a time."""

    def best(self, stream: Stream, rounds: int) -> tuple[Comparator, Replay]:
        """The best of the class on the first `rounds` of `stream`."""
        rule, choice, approximate = self._choose(stream, rounds)
        replay = partial(self._replay, rule, stream, rounds)
        return Comparator(self.kind, total_cost(replay), choice, approximate), replay

    @abstractmethod
    def constant_cost(self, stream: Stream, rounds: int) -> float:
        """What the best single decision costs on those rounds, with nothing bought."""

    @abstractmethod
    def _choose(self, stream: Stream, rounds: int) -> tuple[Rule, tuple[str, ...], bool]: ...

    def _replay(self, rule: Rule, stream: Stream, rounds: int) -> Iterator[Floats]:
        return (rule(*block) for block in stream.replay(rounds, self.block))


class PredictorClass(ComparatorClass):
    """A set of rules for a probing game."""

    _game: ProbingGame

    def constant_cost(self, stream: Stream, rounds: int) -> float:
        if not rounds:
            return 0.0
        loss, blocks = self._game.loss, stream.replay(rounds, self.block)
        if isinstance(loss, ClassLoss):
            totals = sum(loss.of_each_class(y).sum(axis=0, dtype=np.float64) for _, y in blocks)
            return self._game.error_cost * float(np.min(totals))
        labels = np.concatenate([y.astype(np.float64) for _, y in blocks])
        constants = [labels.mean(), np.median(labels)]
        if loss.name == "function":
            constants += [*np.linspace(*loss.label_range, CONSTANTS)]
        return self._game.error_cost * min(float(loss(c, labels).sum()) for c in constants)


class FixedActions(ComparatorClass):
    """In a query game: always play the same action."""

    kind = "fixed action"

    def __init__(self, game: QueryGame) -> None:
        self._actions = game.actions
        self.block = block_rounds(game.n_actions)

    def constant_cost(self, stream: Stream, rounds: int) -> float:
        return self.best(stream, rounds)[0].cost

    def _choose(self, stream: Stream, rounds: int) -> tuple[Rule, tuple[str, ...], bool]:
        totals = np.zeros(len(self._actions))
        for _, losses in stream.replay(rounds, self.block):
            totals += losses.sum(axis=0, dtype=np.float64)
        best = int(totals.argmin())
        return partial(self._costs, best), (self._actions[best],), False

    @staticmethod
    def _costs(action: int, advice: Values, losses: Array) -> Floats:
        return losses[:, action].astype(np.float64)


class FiniteClass(PredictorClass):
    """The members of a finite class whose supports fit the game's limits."""

    kind = "finite class"

    def __init__(self, game: ProbingGame, predictors: Predictors) -> None:
        self._game, self._predictors = game, predictors
        self._legal = np.flatnonzero(game.limits.fits(predictors.supports))
        if not len(self._legal):
            raise InputError(
                "No predictor of the comparator fits the limits on purchases. Loosen "
                "max_features, allowed_subsets or budget, or give comparator='linear'."
            )
        self.block = block_rounds(len(predictors) * max(len(game.classes), 1) + game.n_columns)

    def _choose(self, stream: Stream, rounds: int) -> tuple[Rule, tuple[str, ...], bool]:
        totals = np.zeros(len(self._legal))
        for block in stream.replay(rounds, self.block):
            totals += self._all_costs(self._legal, *block).sum(axis=0)
        best = self._legal[[totals.argmin()]]
        support = self._predictors.supports[best[0]]
        return partial(self._costs, best), names_of(self._game, support), False

    def _all_costs(self, which: Array, values: Values, labels: Array) -> Floats:
        game = self._game
        predictions = self._predictors.predict(values.astype(np.float64), which)
        prices = game.features.cost(self._predictors.supports[which])
        costs: Floats = game.error_cost * game.loss(predictions, labels[:, None]) + prices
        return costs

    def _costs(self, best: Array, values: Values, labels: Array) -> Floats:
        return self._all_costs(best, values, labels)[:, 0]


def total_cost(replay: Replay) -> float:
    return float(sum(float(costs.sum()) for costs in replay()))


def names_of(game: ProbingGame, subset: Mask) -> tuple[str, ...]:
    return tuple(game.feature_names[index] for index in np.flatnonzero(subset))


def block_rounds(width: int) -> int:
    return max(1, BLOCK_ENTRIES // width)
