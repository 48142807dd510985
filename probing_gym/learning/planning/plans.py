"""A finished plan: what to buy given what is seen, and what to predict."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.ensemble import Ensemble
from probing_gym.learning.networks.inputs import Inputs
from probing_gym.learning.networks.training_set import States
from probing_gym.learning.planning.boosting import SecondOpinion
from probing_gym.learning.planning.panels import PanelPolicy
from probing_gym.learning.planning.stepwise import Detour, StepwisePolicy

BLOCK = 2_048
"""`play` takes this many rows at a time."""


@dataclass(frozen=True, eq=False)
class PurchasePlan(ABC):
    """Methods take rows by columns and rows by features. They never read an unbought value."""

    game: ProbingGame

    @property
    def reads_prices(self) -> bool:
        """Whether it weighs prices as it plays. If not, it chose its panels once and for all."""
        return False

    @abstractmethod
    def purchase(self, values: Array, mask: Mask) -> Mask:
        """What each row should buy next. Nothing means: stop."""

    @abstractmethod
    def predict(self, values: Array, mask: Mask) -> Floats:
        """For rows that have stopped: a number each, or each class's chance."""

    def under(self, game: ProbingGame) -> Self:
        """The same models at `game`'s prices and limits. A panel is only cut down to fit them."""
        return replace(self, game=game)

    def play(self, values: Array) -> tuple[Mask, Floats]:
        """For complete rows, what the plan would hold when it stops, and what it would predict."""
        masks = np.tile(self.game.features.context, (len(values), 1))
        predicted = []
        for first in range(0, len(values), BLOCK):
            block = active = np.arange(first, min(first + BLOCK, len(values)))
            while len(active):
                wanted = self.purchase(values[active], masks[active])
                masks[active] |= wanted
                active = active[wanted.any(axis=1) & self.game.one_at_a_time]
            predicted.append(self.predict(values[block], masks[block]))
        return masks, np.concatenate(predicted)


@dataclass(frozen=True, eq=False)
class LinearPlan(PurchasePlan):
    """One panel for every case. The prediction is linear, or for classes its log odds are."""

    panel: Mask
    weights: Floats
    intercept: Floats

    def purchase(self, values: Array, mask: Mask) -> Mask:
        return np.asarray(self.game.limits.keep(self.panel) & ~mask)

    def predict(self, values: Array, mask: Mask) -> Floats:
        return self.predict_bought(np.where(self.game.features.columns(mask), values, 0.0))

    def predict_bought(self, values: Array) -> Floats:
        """`predict`, for finite values that include the panel's."""
        scores = values @ self.weights + self.intercept
        if self.game.classes:
            return np.asarray(softmax(scores, axis=1))
        return np.asarray(scores[:, 0].clip(*self.game.label_range))


@dataclass(frozen=True, eq=False)
class EnsemblePlan(PurchasePlan):
    """A policy that buys by an ensemble's forecasts. Trees may join in the final prediction."""

    inputs: Inputs
    ensemble: Ensemble
    policy: StepwisePolicy | PanelPolicy
    opinion: SecondOpinion | None
    precision: type = np.float32
    """The type in which the networks compute."""

    @property
    def reads_prices(self) -> bool:
        return isinstance(self.policy, StepwisePolicy)

    def purchase(self, values: Array, mask: Mask, detour: Detour | None = None) -> Mask:
        states = self._states(values, mask)
        if isinstance(self.policy, PanelPolicy):
            return self.game.limits.keep(self.policy.purchase(self.ensemble, states))
        return self.policy.purchase(states, detour)

    def predict(self, values: Array, mask: Mask) -> Floats:
        outcome, states = self.ensemble.outcome, self._states(values, mask)
        forecast = self.ensemble.forecast(states)
        if self.opinion is not None:
            forecast = self.opinion.blend(self.game, outcome, states.values, states.mask, forecast)
        predicted = outcome.prediction(forecast)
        return predicted if self.game.classes else predicted.clip(*self.game.label_range)

    def under(self, game: ProbingGame) -> Self:
        if isinstance(self.policy, PanelPolicy):
            return super().under(game)
        return replace(self, game=game, policy=replace(self.policy, game=game))

    def _states(self, values: Array, mask: Mask) -> States:
        states = States.of(self.game.features, self.inputs, values, mask, None)
        return states._replace(inputs=states.inputs.astype(self.precision, copy=False))
