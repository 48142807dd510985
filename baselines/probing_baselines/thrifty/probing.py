"""Thrifty in the probing games."""

import math
from typing import Any

from probing_baselines.thrifty.buyer import Buyer
from probing_baselines.thrifty.stopping import StoppingPoint
from probing_gym.agent import ProbingAgent, Purchase
from probing_gym.arrays import Floats, Mask
from probing_gym.game import Feedback, Game, Seen
from probing_gym.game.finite import check_finite

FULL_ROUNDS = 3
"""After n effective cases in a game of T rounds, a share FULL_ROUNDS · √T / n get the whole basket,
even if they are clear sooner. The others go on only if they are hard, and are no fair sample."""


class ThriftyProber(ProbingAgent):
    """Sends each case down a tree of buyers, which is a single buyer until a fork pays."""

    def __init__(self, game: Game, seed: int | None = None) -> None:
        super().__init__(game, seed)
        self._root = Buyer(self.game, self.game.features.context)
        self._buyer: Buyer | None = None  # This round's, once the forks are passed.
        self._labelled = False  # Whether this round's label will be seen.
        self._wanted = self._root.given  # What this round buys, unless it stops on the way.
        self._stops: list[StoppingPoint] = []  # Where it may yet stop.
        self._could_stop: set[int] = set()  # Such rounds, until their labels come.

    def probe(self, seen: Seen) -> Purchase:
        self._buyer, self._labelled = None, False
        return self.probe_more(seen)

    def probe_more(self, seen: Seen) -> Purchase:
        settled = seen.mask | self._lacking
        if self._buyer is None:
            buyer = self._reach(seen.values, seen.mask)
            if buyer.fork and not settled[buyer.fork.feature]:
                return [buyer.fork.feature]
            self._buyer = buyer
            if buyer.fork:  # Without the fork's result, do as before there was a fork.
                self._wanted, self._stops = buyer.best, []
            else:
                self._plan(buyer, seen.round)
        while self._stops:
            mask, clear = self._stops[0]
            if (mask & ~settled).any():
                return mask
            if self._buyer.learner.expected_loss(seen) < clear:
                return ()
            del self._stops[0]
        return self._wanted

    def _plan(self, buyer: Buyer, now: int) -> None:
        """Contenders are worth buying only in a full round whose label will be seen."""
        game = self.game
        self._labelled = not self.frozen and (
            not game.labels_cost or buyer.learner.label_pays(now, buyer.basket())
        )
        full = self._labelled
        if full and buyer.stops and not game.labels_cost:
            full = self.rng.random() * buyer.evidence < FULL_ROUNDS * math.sqrt(game.horizon)
            if not full:
                self._could_stop.add(now)
        self._wanted = buyer.take_basket() if full else buyer.best
        self._stops = [] if full else list(buyer.stops)

    def _reach(self, values: Floats, mask: Mask) -> Buyer:
        """The last buyer that these values lead to."""
        buyer = self._root
        while buyer.fork and mask[buyer.fork.feature]:
            buyer = buyer.branches[int(buyer.fork.side(values))]
        return buyer

    def predict(self, seen: Seen) -> Any:
        return (self._buyer or self._root).learner.predict(seen)

    def class_chances(self, seen: Seen) -> Floats | None:
        return (self._buyer or self._root).learner.chances(seen)

    def weights(self, seen: Seen) -> Floats:
        return (self._buyer or self._root).learner.weights(self._wanted)

    def wants_label(self, seen: Seen) -> bool:
        if self._labelled and self._buyer:
            self._buyer.learner.bought_label(seen.round)
        return self._labelled

    def learn(self, feedback: Feedback) -> None:
        check_finite(feedback)
        fair = feedback.round not in self._could_stop
        self._could_stop.discard(feedback.round)
        buyer = self._reach(feedback.values, feedback.mask)
        if buyer.fork:  # A late label, of a round from before the fork.
            return
        if buyer.learner.learn(feedback):
            self._root = Buyer(self.game, self.game.features.context)
        else:
            buyer.note_label(feedback.round, fair)

    def freeze(self) -> None:
        buyers = [] if self.frozen else [self._root]
        for buyer in buyers:
            if not buyer.fork:
                buyer.review(self.game.horizon)
            buyers += buyer.branches
        super().freeze()
