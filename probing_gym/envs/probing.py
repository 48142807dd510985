"""The options of the probing games, and the game that they describe."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from probing_gym.envs.base import ENDING, PricedEnv
from probing_gym.envs.episode import ProbingEpisode, Quote
from probing_gym.errors import InputError, amount, one_of
from probing_gym.game import ProbingGame
from probing_gym.game.limits import Limits
from probing_gym.game.observations import Layout
from probing_gym.scoring.comparators import ComparatorClass, FiniteClass
from probing_gym.scoring.least_squares import LinearSubsets, OneSwitch
from probing_gym.tasks.catalog import make_task
from probing_gym.tasks.features import FeatureRef, Prices
from probing_gym.tasks.predictors import PredictorSpec, finite_class
from probing_gym.tasks.sources import Stream
from probing_gym.tasks.task import DEFAULT_HORIZON, Task

PRICE_OPTIONS = """\
| `prices` | the task's | A price for each feature, one for all, or a dict of those that change. |
| `price_scale` | 1 | Multiplies the features' prices and the groups' fees, not a label's price. |
| `error_cost` | the task's | The money that one unit of loss costs. |
| `comparator` | the task's | For regret: `"linear"`, `"switching"`, or a finite class. |
| `max_features` | the task's: none for most | The most features that one round may buy. |
| `allowed_subsets` | none | Lists of features. A purchase must lie within one of them. |
| `budget` | none | The most that one round may spend on features. Labels do not count. |"""
PROBING_SECTIONS = {
    "observations": """\
## Observation Space

A float32 Box. The entries below are those of the default task; `game.decode(obs)` reads any.

| entries | part | meaning |
|---|---|---|
| 0-4 | values | One for each column, as the task gives it. It is 0 where nothing was bought. |
| 5-9 | mask | 1 for each feature that is held. |
| 10 | phase | 1 if this step can only predict. |
| 11 | elapsed | The share of the rounds that have ended. |
| 12 | budget | The share of this round's budget that is left. It is 1 without a budget. |
| 13 | arrived | 1 if a label came with this step. If none did, the entries below are 0. |
| 14 | label | That label, scaled to [-1, 1]. Classes have an entry each: one-hot, or its loss. |
| 15-24 | past | The values and the mask of the round that the label belongs to. |""",
    "ending": f"{ENDING}\n{PRICE_OPTIONS}",
    "price_options": PRICE_OPTIONS,
}


@dataclass(kw_only=True, eq=False, repr=False)
class ProbingEnv(PricedEnv):
    """A game in which features have prices."""

    sections: ClassVar[dict[str, str]] = PROBING_SECTIONS

    task: Any = "sparse-linear"
    prices: Prices | None = None
    price_scale: float = 1.0
    error_cost: float | None = None
    comparator: Any = None
    max_features: int | None = None
    allowed_subsets: Iterable[Iterable[FeatureRef]] | None = None
    budget: float | None = None
    game: ProbingGame = field(init=False)

    def probing_game(
        self, kind: type[ProbingGame], labels_cost: bool = False, label_price: float | None = None
    ) -> ProbingGame:
        """The game of this `kind` under the options. A `label_price` of None is the task's."""
        setting: Any = {"horizon": self.horizon or DEFAULT_HORIZON}
        if labels_cost and label_price is not None:
            setting["label_price"] = amount("label_price", label_price)
        self.task = task = make_task(Task, self.task, self.task_options, setting)
        label_price = setting.get("label_price", task.label_price) if labels_cost else 0.0
        if label_price is None:
            raise InputError(f"Task {task.name!r} has no label price. Give label_price=...")
        features = task.features.repriced(self.prices, amount("price_scale", self.price_scale))
        cap = task.max_features if self.max_features is None else self.max_features
        error_cost = task.error_cost if self.error_cost is None else self.error_cost
        game = kind(
            horizon=task.horizon(self.horizon),
            delay=self.delay,
            action_format=self.action_format,
            features=features,
            limits=Limits(features, cap, self.allowed_subsets, self.budget),
            loss=task.loss,
            error_cost=amount("error_cost", error_cost),
            labels_cost=labels_cost,
            label_price=float(label_price),
            predictors=task.predictors,
            layout=Layout(features, task.loss),
            target=task.target,
            currency=task.currency,
        )
        self._comparators = comparator_class(game, self.comparator)
        self._quotes: dict[bytes, Quote] = {}
        return game

    def make_episode(self, stream: Stream) -> ProbingEpisode:
        return ProbingEpisode(self.game, stream, self._comparators, self.reward, self._quotes)


def comparator_class(game: ProbingGame, comparator: str | PredictorSpec | None) -> ComparatorClass:
    """The class that the `comparator` option stands for. None is the task's own."""
    if isinstance(comparator, str):
        named = {"linear": LinearSubsets, "switching": OneSwitch}
        return named[one_of("comparator", comparator, named)](game)
    if comparator is not None:
        return FiniteClass(game, finite_class(comparator, game.features, game.loss))
    return LinearSubsets(game) if game.predictors is None else FiniteClass(game, game.predictors)
