"""The training rows and the shared predictor, on which a method practises."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from probing_baselines.acquisition.episodes import Episodes
from probing_gym.agent import TrainingRows
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.ensemble import NetworkLearner
from probing_gym.learning.networks.masks import MasksMet, MaskSource, RandomMasks
from probing_gym.learning.networks.training_set import States
from probing_gym.learning.planning import planner
from probing_gym.learning.planning.worth import with_forecast

Choose = Callable[[States, Array], tuple[Array, Floats]]
"""From states and their forecasts to the best purchase in each, and the urge to make it."""

TRIAL_STATES = 1_000
UNUSED_SHARE, PROMISING = 0.02, 14
"""Features in this last share of purchases are dropped, but for this many most useful ones."""


class Simulator:
    """Plays training rows, each with the member of the predictor that never trained on it."""

    def __init__(self, game: ProbingGame, rows: TrainingRows, rng: Generator) -> None:
        self.cases, _ = planner.shuffled_cases(game, *rows, rng)
        self._learner, self._rng = NetworkLearner(self.cases, rng), rng
        self.ensemble, self.outcome = self._learner.ensemble, self.cases.outcome
        self._masks: MaskSource = RandomMasks(game.n_features)
        self._on_the_way: MaskSource = RandomMasks(game.n_features, sparse=True)

    @property
    def offered(self) -> Mask:
        """The features that are neither context nor dropped."""
        offered: Mask = (self.cases.inputs.widths > 0) & ~self.cases.game.features.context
        return offered

    def under(self, game: ProbingGame) -> "Simulator":
        """The same rows and predictor, at `game`'s prices and limits."""
        other = copy.copy(self)
        other.cases = replace(self.cases, game=game)
        return other

    def train_predictor(self, stage: int) -> None:
        """Train for as long as the planner does: on random masks, or on those of `focus`."""
        steps = planner.STEPS[stage]
        if stage == len(planner.STEPS) - 1:
            steps = planner.stretched(steps, self.cases)
        self._learner.learn(self._masks, steps)

    def focus(self, episodes: Episodes, threshold: float, at_stop: float) -> Mask:
        """Turn the predictor to the masks and the features that a policy uses.

        It returns which of the predictor's inputs are kept.
        """
        game, bought_at, stops = self.cases.game, episodes.bought_at(), episodes.stops(threshold)
        met = MasksMet(bought_at, stops, np.flatnonzero(self.cases.inputs.widths), at_stop)
        self._on_the_way = replace(met, at_stop=0.0)
        usage = (bought_at < stops[:, None] + 2).sum(axis=0)
        rarest = usage.argsort(kind="stable")
        kept = np.ones(game.n_features, bool)
        kept[rarest[usage[rarest].cumsum() <= UNUSED_SHARE * usage.sum()]] = False
        kept[self.usefulness().argsort()[-PROMISING:]] = True
        kept = (kept | game.features.context) & (self.cases.inputs.widths > 0)
        inputs: Mask = kept.repeat(self.cases.inputs.widths)
        self.cases = self.cases.keeping(kept)
        self._learner = self._learner.keeping(self.cases, inputs)
        self.ensemble = self._learner.ensemble
        self._masks = replace(met, features=np.flatnonzero(kept))
        return inputs

    def usefulness(self) -> Floats:
        """How far each feature moves the forecast for its price, on the masks that are met."""
        game, rows = self.cases.game, self._rng.integers(len(self.cases), size=TRIAL_STATES)
        states = self.cases.states(rows, self._on_the_way(rows, self._rng))
        tried = self.offered & ~states.mask
        after = self.ensemble.forecast_purchases(self.cases, rows, states.mask, tried)
        state, feature = tried.nonzero()
        shifts = self.outcome.shift(self.ensemble.forecast(states)[state], after).clip(0)
        mean = np.bincount(feature, shifts, game.n_features) / (tried.sum(axis=0) + 1)
        return np.asarray(mean / (game.prices + game.prices.mean() / 10 + 1e-9))

    def run(
        self,
        choose: Choose,
        threshold: float,
        rows: Array,
        *,
        depth: int,
        overrun: int = 0,
        explore: float = 0.0,
    ) -> Episodes:
        """An episode for each of `rows`.

        Args:
            depth: the most purchases in an episode.
            overrun: how many purchases are made against the policy's wish to stop.
            explore: the chance that a purchase is drawn at random.
        """
        cases, game = self.cases, self.cases.game
        mask = np.zeros((len(rows), game.n_features), bool)
        episode, unwanted, steps = np.arange(len(rows)), np.zeros(len(rows), int), []
        for step in range(depth + 1):
            own = rows[episode]
            states = cases.states(own, mask)
            forecast = self.ensemble.forecast(states)
            best, urge = choose(states, forecast)
            loss = self.outcome.loss(forecast, cases.labels[own])
            cost = game.features.cost(mask) + game.error_cost * loss
            unwanted += (urge <= threshold) | (unwanted > 0)
            going = (urge > -np.inf) & (unwanted <= overrun) & (step < depth)
            bought = np.where(going, best, -1)
            drawn = going & (self._rng.random(len(own)) < explore)
            addable = game.limits.addable(mask[drawn]) & self.offered
            bought[drawn] = (addable * (1 + self._rng.random(addable.shape))).argmax(axis=1)
            inputs, times = with_forecast(self.outcome, states, forecast), np.full(len(own), step)
            steps.append(
                (episode, times, own, states.mask, inputs, forecast, cost, urge, best, bought)
            )
            if not going.any():
                break
            episode, unwanted, mask = episode[going], unwanted[going], mask[going]
            mask[np.arange(len(mask)), bought[going]] = True
        return Episodes(*map(np.concatenate, zip(*steps, strict=True)))
