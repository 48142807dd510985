"""An online agent on real cases.

`learner` turns each call into an entry of the `journal`, which holds facts only. The cases and
the agent both follow the entries, so a restart is a replay. `player` shows them to the agent as
rounds of the game that `terms` describes.
"""

from probing_gym.live.case import LiveCase
from probing_gym.live.learner import LiveLearner

__all__ = ["LiveCase", "LiveLearner"]
