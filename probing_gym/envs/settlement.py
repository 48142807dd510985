"""When a loss reaches the reward, and when its feedback reaches the agent."""

from collections import deque
from typing import Any

REWARDS = ("sealed", "dense")


class Settlement:
    """One episode's unpaid losses and undelivered feedback.

    A sealed loss is paid when its feedback arrives, and on the last step if none does, so the
    reward tells the agent nothing new. Amounts are numbers, or arrays over sub-environments.
    """

    def __init__(self, horizon: int, delay: int, reward: str) -> None:
        self._last, self._delay, self._dense = horizon - 1, delay, reward == "dense"
        self._sealed: Any = 0.0
        self._in_transit: deque[tuple[Any, Any]] = deque()

    def close(self, now: int, loss: Any, shown: Any, news: Any) -> tuple[Any, Any]:
        """End round `now`. Returns the loss to pay on this step, and the news that arrives.

        `shown` says whether `news`, this round's feedback, gives its `loss` away.
        """
        due = loss
        if now + self._delay > self._last:
            self._sealed = self._sealed + loss
        else:
            if shown is not True:
                due = loss * shown
                self._sealed = self._sealed + (loss - due)
            if self._delay:
                self._in_transit.append((due, news))
        if self._delay:
            due, news = self._in_transit.popleft() if now >= self._delay else (0.0 * loss, None)
        if self._dense:
            return loss, news
        return (due + self._sealed if now == self._last else due), news
