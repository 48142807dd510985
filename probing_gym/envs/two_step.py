"""The two-step rules of Zolghadr et al. (2013): buy a subset, then see it and predict."""

from typing import Any

import numpy as np

from probing_gym.envs.base import Step
from probing_gym.envs.probing import ProbingEnv
from probing_gym.errors import amount


class TwoStepEnv(ProbingEnv):
    protocol = "two-step"

    def step(self, action: Any) -> Step:
        if not self._running:
            raise self._not_running()
        action = self._codec.check(action)
        if self._predicting:
            return self._predict(action)
        self._predicting = True
        return self._buy(self._shop.buy(self._codec.wanted(action)))


class FreeLabelProbingEnv(TwoStepEnv):
    """Buy a subset of features; see it and predict. The label is then shown."""


class CostlyLabelProbingEnv(TwoStepEnv):
    """Buy a subset of features; see it, predict, and decide whether to buy the label."""

    _labels_cost = True

    def __init__(self, *, label_price: float | None = None, **options: Any) -> None:
        if label_price is not None:
            self._label_price = amount("label_price", label_price)
        super().__init__(**options)


class LinearProbingEnv(ProbingEnv):
    """Commit to a subset and to weights in one step; then see the values and the label."""

    protocol = "linear"

    def step(self, action: Any) -> Step:
        if not self._running:
            raise self._not_running()
        action = self._codec.check(action)
        purchase = self._shop.buy(self._codec.wanted(action))
        held = self._hold(purchase)
        low, high = self.game.loss.label_range
        score = float(self._codec.choice(action).dot(held[self._at.values].astype(np.float64)))
        prediction = float(np.float32(low if score < low else high if score > high else score))
        loss = self._loss_of(prediction)  # A user's loss can raise, so nothing has changed yet.
        self._purchase, self._held = purchase, held
        self._ledger._charge(purchase.cost)
        obs, reward, terminated, _, info = self._end_round(prediction, loss, False)
        return obs, reward - purchase.cost, terminated, False, info
