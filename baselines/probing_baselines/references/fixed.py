"""Good online learners that buy the same features in every round."""

from typing import Any

import numpy as np

from probing_gym.agent import ProbingAgent, Training
from probing_gym.arrays import Floats, Mask
from probing_gym.game import Feedback, Game, ProbingGame, Seen
from probing_gym.game.finite import check_finite
from probing_gym.learning.cases import Cases
from probing_gym.learning.online import OnlineLearner, too_wide


class _FixedSubset(ProbingAgent):
    """An `OnlineLearner` on the features that `_subset` names."""

    def __init__(self, game: Game, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self._mask: Mask = self._subset() | self.game.features.context
        self._learner = OnlineLearner(self.game)

    @classmethod
    def check(cls, game: Game) -> str | None:
        return too_wide(game.n_columns) if isinstance(game, ProbingGame) else super().check(game)

    def _subset(self) -> Mask:
        raise NotImplementedError

    def probe(self, seen: Seen) -> Mask:
        return self._mask

    def predict(self, seen: Seen) -> Any:
        return self._learner.predict(seen)

    def class_chances(self, seen: Seen) -> Floats | None:
        return self._learner.chances(seen)

    def weights(self, seen: Seen) -> Floats:
        return self._learner.weights(self._mask)

    def wants_label(self, seen: Seen) -> bool:
        wanted = self._learner.label_pays(seen.round, self._mask)
        if wanted:
            self._learner.bought_label(seen.round)
        return wanted

    def learn(self, feedback: Feedback) -> None:
        check_finite(feedback)
        self._learner.learn(feedback)

    def overlapping(self) -> ProbingAgent:
        return self

    def freeze(self) -> None:
        self._learner.refit()
        super().freeze()


class BuyAll(_FixedSubset):
    """Buys every feature. Under limits, it buys each in index order that still fits."""

    def _subset(self) -> Mask:
        held = np.zeros(self.game.n_features, dtype=bool)
        while (addable := self.game.limits.addable(held)).any():
            held[addable.argmax()] = True
        return held

    def train(self, training: Training) -> None:
        """Where it would buy whole rows one feature at a time, it takes as many at once."""
        game = self.game
        in_full = self._mask.all() and not game.labels_cost
        if not (training.track == "deploy" and game.one_at_a_time and in_full):
            super().train(training)
            return
        values, labels, _ = training.rows(training.make_env().get_wrapper_attr("game").horizon)
        order = self.rng.permutation(len(labels))  # The learner goes by its latest cases.
        masks = np.ones((len(labels), game.n_features), dtype=bool)
        cases = Cases(values[order].astype(np.float64), masks, labels[order])
        self._learner = OnlineLearner(game, cases)


class BuyNothing(_FixedSubset):
    """Buys no feature, and predicts from the labels so far and any free context."""

    def _subset(self) -> Mask:
        return np.zeros(self.game.n_features, dtype=bool)
