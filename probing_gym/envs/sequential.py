"""The sequential rules: buy one feature, see it, and choose the next."""

from typing import Any

from probing_gym.envs.base import Step
from probing_gym.envs.probing import ProbingEnv
from probing_gym.errors import amount


class SequentialProbingEnv(ProbingEnv):
    """Buy one feature a step, seeing each before the next; predicting ends the round."""

    protocol = "sequential"

    def __init__(self, *, label_price: float = 0.0, **options: Any) -> None:
        if amount("label_price", label_price) > 0:
            self._labels_cost, self._label_price = True, float(label_price)
        super().__init__(**options)

    def step(self, action: Any) -> Step:
        if not self._running:
            raise self._not_running()
        action = self._codec.check(action)
        feature = None if self._predicting else self._codec.next_feature(action)
        if feature is None:
            return self._predict(action)
        if self._purchase.addable[feature]:
            wanted = self._purchase.mask.copy()
            wanted[feature] = True
            return self._buy(self._shop.buy(wanted))
        # Asking for what is held or unaffordable ends the buying, so that every round ends.
        self._predicting, self._news = True, None
        self._held[self._at.phase] = 1.0
        return self._held.copy(), 0.0, False, False, {}
