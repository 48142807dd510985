"""Learning round by round: what buy-all, buy-nothing and thrifty share."""

import math
from collections import deque
from typing import Any

import numpy as np

from probing_gym.arrays import Floats, Mask
from probing_gym.game import Feedback, ProbingGame, Seen
from probing_gym.game.codecs import WeightsCodec
from probing_gym.learning.blend import BlendedPredictor
from probing_gym.learning.cases import Cases
from probing_gym.learning.drift import DriftAlarm
from probing_gym.learning.linear import LinearDiscriminant, LinearPredictor, by_mask
from probing_gym.learning.predictor import blind_forecast

MEMORY = 20_000
"""The most cases that are remembered, if they have no more than `MEMORY_VALUES` values in all."""
MEMORY_VALUES = 4_000_000
GROWTH = 0.06
"""The model is fitted again whenever the cases have grown by this share."""
USUAL, LATELY = 5, 50
"""A mask gets a kernel once `USUAL` of the last `LATELY` rows had it. Until then the prediction is
linear, so that a buyer who tries something new in each round is still quick."""
CHECKS = 0.2
"""Spot checks come at this many times √(stake / (label price · rounds so far)) a round."""
LEAST_STAKE = 50
"""Spot checks end once less than this many labels' price is at stake in the rounds left: it is
then too late to notice a change, learn again and profit."""
MAX_COLUMNS = 1_000
"""A fit takes time cubic in the columns, and beyond this many a run would seem to hang."""


class OnlineLearner:
    """Remembers labelled cases, predicts from them, and forgets them when the world changes."""

    def __init__(self, game: ProbingGame, cases: Cases | None = None) -> None:
        self.game = game
        self._forget()
        if cases is not None:
            self._fit(cases)

    def _forget(self) -> None:
        self.predictor: BlendedPredictor | None = None
        self._purchases: deque[bytes] = deque(maxlen=LATELY)
        self._fresh: list[Feedback] = []
        self._alarm = DriftAlarm()
        self._risks: dict[bytes, float] = {}
        self._awaited = 0  # Labels that are paid for and have not come yet.
        self._last_label = 0

    @property
    def model(self) -> LinearPredictor | None:
        """The linear part of the predictor, from the first label on."""
        return self.predictor.linear if self.predictor else None

    @property
    def count(self) -> int:
        """The cases remembered."""
        return len(self._fresh) + (self.model.count if self.model else 0)

    def learn(self, feedback: Feedback) -> bool:
        """Take in a label. True if it showed that the world has changed."""
        _, values, mask, label = feedback
        self._awaited = max(self._awaited - 1, 0)
        changed = bool(self.model and self._alarm.rings(self.model.missed(values, mask, label)))
        if changed:
            self._forget()
        self._fresh.append(feedback)
        if len(self._fresh) >= GROWTH * self.count:
            self.refit()
        return changed

    def refit(self) -> None:
        """Bring the model up to date with every label so far."""
        if self._fresh:
            cases, self._fresh = Cases.of(self._fresh), []
            self._fit(cases)

    def _fit(self, cases: Cases) -> None:
        most = most_cases(self.game)
        if self.predictor:
            self.predictor.extend(cases, most)
        else:
            self.predictor = BlendedPredictor(self.game).fit(*cases.rows(slice(-most, None)))
        self._risks = {}

    def forecast(self, values: Floats, mask: Mask) -> Floats:
        """`Predictor.predict`, by the labels so far. Before any, all labels are equally likely."""
        return by_mask(self._forecast_from, self.game, values, mask)

    def _forecast_from(self, values: Floats, mask: Mask) -> Floats:
        if self.predictor is None:
            return blind_forecast(self.game.loss, len(values))
        self._purchases.extend([purchase := mask.tobytes()] * len(values))
        if self.predictor.has_blend(mask) or self._purchases.count(purchase) >= USUAL:
            return self.predictor.predict_from(values, mask)
        return self.predictor.linear.predict_from(values, mask)

    def predict(self, seen: Seen) -> Any:
        """The prediction with the least expected loss. Before any label, all are equally likely."""
        game = self.game
        if model := self.model:
            return model.decide(self._forecast_from(seen.values[None], seen.mask)[0])
        matrix = getattr(game.loss, "matrix", np.zeros((1, 1)))
        return int(matrix.sum(axis=0).argmin()) if game.classes else sum(game.label_range) / 2

    def chances(self, seen: Seen) -> Floats | None:
        """The chances by which `predict` has just chosen, or None before any label."""
        if self.predictor is None:
            return None
        used = self.predictor if self.predictor.has_blend(seen.mask) else self.predictor.linear
        chances: Floats = used.predict_from(seen.values[None], seen.mask)[0]
        return chances

    def expected_loss(self, seen: Seen) -> float:
        """For classes: what `predict` is expected to lose on this case, in money."""
        model = self.model
        assert isinstance(model, LinearDiscriminant)
        chances = self._forecast_from(seen.values[None], seen.mask)[0, model.classes]
        return float((chances @ model.costs).min())

    def expect(self, mask: Mask) -> None:
        """Note that `mask` will be bought often, so that it gets a kernel from the first time."""
        self._purchases.extend([mask.tobytes()] * USUAL)

    def weights(self, mask: Mask) -> Floats:
        """The linear game's weights for the features in `mask`."""
        codec, features = self.game.codec, self.game.features
        assert isinstance(codec, WeightsCodec)
        if not self.model:
            return codec.centre
        fit = self.model.coefficients(mask | features.context)
        wanted = fit.weights[:, 0] + fit.intercept * features.constant
        low, high = codec.centre - codec.reach, codec.centre + codec.reach
        # Weights cancel one another, so if one is out of reach, all shrink towards the mean label.
        plain = (self.model.target_mean * features.constant).clip(low, high)
        step, room = wanted - plain, wanted.clip(low, high) - plain
        share = np.divide(room, step, out=np.ones_like(step), where=step != 0).min()
        weights: Floats = (plain + share * step).clip(low, high)
        return weights

    def label_pays(self, now: int, mask: Mask) -> bool:
        """Whether a label is worth its price in round `now`, to one who predicts from `mask`.

        With n labels, k fitted numbers add about k/n to the cost of errors. One more label
        therefore saves k/n² of that cost in each round that is left, and never more than all.
        """
        game = self.game
        left, count = game.horizon - now - 1 - game.delay, self.count + self._awaited
        if left <= 0:
            return False
        fitted = 1 + int((game.features.columns(mask) & ~game.features.constant).sum())
        fitted *= max(len(game.classes) - 1, 1)
        saving = left * self._risk(mask) * min(fitted / (count + 1) ** 2, 1)
        return saving >= game.label_price or self._check_is_due(now, left)

    def _risk(self, mask: Mask) -> float:
        """The cost of errors, which a few lucky labels cannot talk down to nothing."""
        key = mask.tobytes()
        if key not in self._risks:
            known, count = (self.model.risk(mask), self.model.count) if self.model else (0.0, 0)
            fading = 1 if self.game.classes else 2
            self._risks[key] = known + blind_risk(self.game) / (count + 1) ** fading
        return self._risks[key]

    def _check_is_due(self, now: int, left: int) -> bool:
        """Only labels can show a change, so a few are bought ever more rarely."""
        stake, price = self._risk(self.game.features.context), self.game.label_price
        if left * stake < LEAST_STAKE * price:
            return False
        if self._alarm.suspicious and not self._awaited:
            return True
        return CHECKS * (now - self._last_label) * math.sqrt(stake) > math.sqrt(price * now)

    def bought_label(self, now: int) -> None:
        """Note that round `now`'s label is on its way."""
        self._awaited += 1
        self._last_label = now


def most_cases(game: ProbingGame) -> int:
    """How many of the latest cases are remembered."""
    return min(MEMORY, MEMORY_VALUES // game.n_columns)


def blind_risk(game: ProbingGame) -> float:
    """A guess at what errors cost before any label: a coin's, or a uniform label's variance."""
    return game.error_cost * game.loss.bound / (2 if game.classes else 12)


def too_wide(columns: int) -> str | None:
    """Why a learner cannot take this many columns, if it cannot."""
    if columns <= MAX_COLUMNS:
        return None
    return (
        f"it keeps the covariance of at most {MAX_COLUMNS:,} columns, and this task has "
        f"{columns:,}. Use fewer features."
    )
