"""The description of a game in which features have prices."""

import math
import numbers
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from probing_gym.arrays import Floats, Mask, Values, finite_array
from probing_gym.errors import InputError, one_of, whole_number
from probing_gym.game.base import Game
from probing_gym.game.codecs import BoxCodec, Codec, MultiDiscreteCodec, Parts, WeightsCodec
from probing_gym.game.discrete import GRID_POINTS, MAX_ACTIONS, DiscreteCodec, SequentialCodec
from probing_gym.game.limits import Limits
from probing_gym.game.observations import Layout, Seen
from probing_gym.tasks.features import FeatureRef, Features
from probing_gym.tasks.losses import Loss
from probing_gym.tasks.predictors import Predictors

WEIGHT_REACH = 4.0
"""In the linear game, one column can move a prediction by this many half label ranges."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ProbingGame(Game):
    """The `Game` of the probing environments."""

    predicts_on_any_step: ClassVar[bool] = True

    features: Features
    limits: Limits
    loss: Loss
    """``loss(prediction, label)``, before `error_cost` turns it into money."""
    error_cost: float
    labels_cost: bool
    """Whether a label comes only when it is bought."""
    label_price: float
    predictors: Predictors | None
    """The finite class that comes with the task, if one does."""
    layout: Layout
    target: str

    @property
    def n_columns(self) -> int:
        """The length of `Seen.values`. A category has several columns; the constant has one."""
        return len(self.features.owner)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.features.names

    @property
    def prices(self) -> Floats:
        """Each feature's own price. `cost` adds the group fees."""
        return self.features.prices

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes. Regression has none."""
        return self.loss.classes

    @property
    def label_range(self) -> tuple[float, float]:
        return self.loss.label_range

    @property
    def typical_cost(self) -> float:
        low, high = self.label_range
        miss = self.loss.bound / 2 if self.classes else self.loss(low, low + (high - low) / 5)
        return float(self.error_cost * miss + self.cost(range(self.n_features)) / 2) or 1.0

    def cost(self, buy: Iterable[FeatureRef] | Mask) -> float:
        """The bill for these features, with their groups' fees."""
        return float(self.features.cost(self.features.mask(buy)))

    @property
    def row_price(self) -> float:
        """The bill for a complete row: every feature, and the label."""
        return self.cost(range(self.n_features)) + self.label_price

    def fits(self, buy: Iterable[FeatureRef] | Mask) -> bool:
        """Whether the limits let all these features be bought in one round."""
        return bool(self.limits.fits(self.features.mask(buy)))

    def encode(
        self,
        *,
        buy: Iterable[FeatureRef] | Mask | FeatureRef | None = None,
        prediction: float | str | None = None,
        buy_label: bool = False,
        weights: Any = None,
    ) -> Any:
        """The action that makes a move.

        Args:
            buy: feature indices or names, or a mask. In the sequential game, one feature.
            prediction: a number in the label's units, which is kept inside the label range,
                or a class's index or name.
            buy_label: whether to buy the label, where labels cost.
            weights: in the linear game, one for each column, in the label's units.
        """
        wanted = None
        if buy is not None:
            wanted = self.features.mask([buy] if isinstance(buy, str | int | np.integer) else buy)
        if weights is not None and not self.takes_weights:
            raise InputError("Only LinearProbing-v0 takes weights. Give a prediction.")
        return self._encode(wanted, prediction, weights, buy_label)

    def decode(self, obs: Values) -> Seen:
        """An observation's parts, by name."""
        return self.layout.read(self._entries(obs), self.horizon, self.delay, self.limits.budget)

    def addable(self, obs: Values) -> Mask:
        """The features that can be bought at `obs`: one observation, or one in each row."""
        may_buy = obs[..., self.layout.phase, None] == 0
        return self.limits.addable(obs[..., self.layout.mask] > 0) & may_buy  # type: ignore[no-any-return]

    def masks(self, obs: Values, codec: Codec | None = None) -> Mask:
        choosing = (obs[..., self.layout.phase, None] > 0) | self.predicts_on_any_step
        return (codec or self.codec).masks(self.addable(obs), choosing, choosing)

    def closing_price(self, obs: Values, action: Any) -> float:
        return self.label_price * bool(self.labels_cost and self.codec.flag(action))

    @abstractmethod
    def _encode(self, wanted: Mask | None, prediction: Any, weights: Any, buy_label: bool) -> Any:
        """The action for these parts, if these rules allow them in one step."""

    def _parts(self, flag: bool) -> Parts:
        return Parts(
            self.n_features, len(self.classes), self.labels_cost and flag, self.label_range
        )

    def _is_box(self, action_format: str) -> bool:
        return action_format == "box" or (action_format == "native" and not self.classes)

    def _read_prediction(self, prediction: Any) -> float | None:
        if prediction is None:
            return None
        if isinstance(prediction, np.ndarray | np.generic) and prediction.size == 1:
            prediction = prediction.item()
        classes = self.loss.classes
        if classes and isinstance(prediction, str):
            return classes.index(one_of("class", prediction, classes))
        if classes:
            index = int(prediction) if isinstance(prediction, bool) else prediction
            return whole_number("The predicted class", index, high=len(classes) - 1)
        if not (isinstance(prediction, float | numbers.Real) and math.isfinite(prediction)):
            raise InputError(f"The prediction is {prediction!r}. Give a finite number, not NaN.")
        return float(prediction)


class TwoStepGame(ProbingGame):
    protocol = "two-step"
    predicts_on_any_step = False

    @property
    def most_steps(self) -> int:
        return 2

    def make_codec(self, action_format: str, flag: bool = True) -> Codec:
        parts = self._parts(flag)
        if self._is_box(action_format):
            return BoxCodec(parts)
        if action_format == "discrete":
            return DiscreteCodec(parts, self.limits.subsets(MAX_ACTIONS))
        return MultiDiscreteCodec(replace(parts, choices=parts.choices or GRID_POINTS))

    def _encode(self, wanted: Mask | None, prediction: Any, weights: Any, buy_label: bool) -> Any:
        if wanted is not None and self.action_format == "discrete":
            wanted = self.limits.keep(wanted)
        return self.codec.encode(wanted, self._read_prediction(prediction), buy_label)


class SequentialGame(ProbingGame):
    protocol = "sequential"
    one_at_a_time = True

    @property
    def most_steps(self) -> int:
        return self.n_features + 2

    def make_codec(self, action_format: str, flag: bool = True) -> Codec:
        return (BoxCodec if self._is_box(action_format) else SequentialCodec)(self._parts(flag))

    def _encode(self, wanted: Mask | None, prediction: Any, weights: Any, buy_label: bool) -> Any:
        if wanted is not None and (prediction is not None or np.count_nonzero(wanted) != 1):
            raise InputError("A sequential step buys one feature, or predicts. Give just that.")
        return self.codec.encode(wanted, self._read_prediction(prediction), buy_label)


class LinearGame(ProbingGame):
    protocol = "linear"
    takes_weights = True
    codec: WeightsCodec

    def make_codec(self, action_format: str, flag: bool = True) -> Codec:
        if self.classes:
            raise InputError(
                "LinearProbing-v0 is for regression, and this task has classes. "
                "Use FreeLabelProbing-v0."
            )
        if not self._is_box(action_format):
            raise InputError(
                "The weights of LinearProbing-v0 are continuous, so it has Box actions only. "
                "Leave action_format out, and use an agent such as ppo."
            )
        low, high = self.label_range
        centre = (low + high) / 2 * self.features.constant
        reach = WEIGHT_REACH * (high - low) / 2 / self.features.magnitude
        return WeightsCodec(self._parts(flag), centre, reach)

    def closing_price(self, obs: Values, action: Any) -> float:
        return self.cost(self.limits.keep(self.codec.wanted(action)))

    def _encode(self, wanted: Mask | None, prediction: Any, weights: Any, buy_label: bool) -> Any:
        if prediction is not None:
            raise InputError("The linear game predicts from weights. Give weights=[...].")
        checked = None if weights is None else self._read_weights(weights)
        return self.codec.encode(wanted, checked, False)

    def _read_weights(self, weights: Any) -> Floats:
        given = finite_array("weights", weights, np.float64)
        if given.shape != (self.n_columns,):
            raise InputError(
                f"weights has shape {given.shape}. Give one for each of {self.n_columns} columns."
            )
        centre, reach = self.codec.centre, self.codec.reach
        beyond = np.abs(given - centre) > reach * (1 + 1e-6)
        if beyond.any():
            column = int(beyond.argmax())
            raise InputError(
                f"Weight {column} is {given[column]:g}. Give one within {reach[column]:g} of "
                f"{centre[column]:g}, or make the task with a wider label_range."
            )
        return given
