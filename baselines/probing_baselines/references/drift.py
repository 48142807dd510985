"""Notice that the world has changed."""

import math

ODDS = 8.0
"""The change that is looked for multiplies the odds of a miss by this."""


class DriftAlarm:
    """Page's (1954) cumulative sum, on whether each prediction missed.

    Without a change, false alarms come about once in fifty horizons, or less often.
    """

    def __init__(self, horizon: int) -> None:
        self._threshold = math.log(50 * horizon)
        self._misses, self._rounds = 1.0, 2.0
        self._evidence = 0.0

    @property
    def suspicious(self) -> bool:
        """Whether the latest labels hint at a change, so that another is worth having."""
        return self._evidence > math.log(ODDS) / 2

    def rings(self, missed: bool) -> bool:
        """Take in one outcome, and say whether misses have become more frequent."""
        usual = self._misses / self._rounds
        step = missed * math.log(ODDS) - math.log(1 + usual * (ODDS - 1))
        self._evidence = max(self._evidence + step, 0.0)
        weight = 0.25 if self.suspicious else 1.0  # A change must not become the usual too soon.
        self._misses += weight * missed
        self._rounds += weight
        return self._evidence > self._threshold
