"""One learner and the features that it buys, revised as the labels come in."""

import numpy as np

from probing_baselines.thrifty.appraisal import AppraisedSearch, appraise, effective_count
from probing_baselines.thrifty.branching import LEAST_CASES, Fork, find_fork
from probing_baselines.thrifty.nonlinear import LEAST_SAY, KernelAppraisal
from probing_baselines.thrifty.optimism import affordable, baskets, contenders
from probing_baselines.thrifty.stopping import StoppingPoint, stopping_points
from probing_gym.arrays import Mask
from probing_gym.game import ProbingGame
from probing_gym.learning.blend import EARLY, Blend
from probing_gym.learning.cases import Cases
from probing_gym.learning.linear import LinearPredictor, linear_predictor
from probing_gym.learning.online import OnlineLearner, blind_risk

REVIEW, KERNEL_REVIEW = 1.12, 1.2
"""The purchase is revised whenever the cases have grown by this factor: the second, by a kernel."""
KERNEL_RETRY = 1.4
"""A kernel that earned no say is tried again once the cases have grown by this factor."""
FIRST_CASES = 5
"""Fewer cases than this say too little about the label's spread to judge any feature by."""
PATIENCE = 10
"""While all labels are alike, the guess at the stake starts to fade after this many."""
STOPPING_CASES = 25
"""Stopping early needs chances that can be trusted, and so this many cases for each class."""
FORK_REVIEW = 1.5
"""A fork is looked for whenever the cases have grown by this factor, since that takes many fits."""


class Buyer:
    """Decides for the cases that reach it: a `share` of all, which hold `given` already."""

    def __init__(
        self, game: ProbingGame, given: Mask, share: float = 1.0, cases: Cases | None = None
    ) -> None:
        self.game, self.given, self.share = game, given, share
        self.learner = OnlineLearner(game, cases)
        self.best = given
        """The subset that seems to cost least."""
        self.contenders = np.zeros_like(given)
        """The other features that may yet prove worth their price."""
        self.stops: list[StoppingPoint] = []
        """Where a case may stop short of `best`."""
        self.evidence = 0.0
        """The effective count of the cases, as of the last review."""
        self.fork: Fork | None = None
        self.branches: list[Buyer] = []
        self._possible_fork = np.zeros_like(given)  # Bought until its saving is clear, or gone.
        self._turn = 0
        self._fair = [True] * self.learner.count  # Whether each case was bought in full, by lot.
        self._learnt = self.learner.count
        self._next_review = 1.0
        self._next_kernel = 0.0
        self._next_fork = max(2.5 * LEAST_CASES, FORK_REVIEW * self._learnt)
        self._look_at_all()

    def _look_at_all(self) -> None:
        """While the labels say nothing, take half the blind guess to be at stake."""
        stake = blind_risk(self.game) / 2 * min(1, PATIENCE / (self.learner.count + 1))
        self.contenders = affordable(self.game, self.given, stake)
        self._baskets = baskets(self.game, self.given, [], np.flatnonzero(self.contenders).tolist())

    def basket(self) -> Mask:
        """What to buy in a round that will be learnt from."""
        return self._baskets[self._turn % len(self._baskets)]

    def take_basket(self) -> Mask:
        """`basket`, moving on to the next if the limits call for several."""
        basket = self.basket()
        self._turn += 1
        return basket

    def note_label(self, now: int, fair: bool) -> None:
        """Count a label that the learner took in round `now`, and review if that is due."""
        self._learnt += 1
        self._fair.append(fair)
        if self._learnt >= self._next_review:
            self.review(now)

    def review(self, now: int) -> None:
        """Choose the best subset and its contenders afresh."""
        game = self.game
        self.learner.refit()
        if (model := self.learner.model) is None:
            return
        self._next_review = self._learnt + (REVIEW - 1) * model.count
        self.evidence = effective_count(model, model.cases)
        self._fair = self._fair[-model.count :]
        if any(self._fair) and not all(self._fair):
            model = linear_predictor(game).fit(*model.cases.rows(np.array(self._fair)))
        if model.count < FIRST_CASES or not model.outputs.any():
            self._look_at_all()
            return
        search = self._choose_best(model)
        self.contenders = contenders(search, self.best, (game.horizon - now) * self.share)
        can_stop = game.one_at_a_time and game.classes
        if can_stop and model.count >= STOPPING_CASES * len(model.outputs):
            self.stops = stopping_points(search, self.best)
        if self._learnt >= self._next_fork:
            self._next_fork = FORK_REVIEW * self._learnt
            self._try_fork(search, now)
        self.contenders |= self._possible_fork & ~self.best
        self._fill_baskets(search)
        if isinstance(search.appraisal, KernelAppraisal) and len(self._baskets) == 1:
            self.learner.expect(self._baskets[0])

    def _choose_best(self, model: LinearPredictor) -> AppraisedSearch:
        """Set `best`, by a kernel's word too if that predicts well. Returns the search it used."""
        search = AppraisedSearch(appraise(model), self.given)
        watched = self.best | self.contenders
        if not self.game.takes_weights and self._learnt >= self._next_kernel:
            blend = Blend(model, model.cases.often_together(watched))
            if blend.share >= LEAST_SAY:
                starts = self.best, search.descend(self.best), watched
                appraisal = KernelAppraisal(search.appraisal, blend, self.best, watched)
                search = AppraisedSearch(appraisal, self.given)
                self.best = search.descend(min(starts, key=search.cost))
                self._next_review = self._learnt + (KERNEL_REVIEW - 1) * self.learner.count
                return search
            retry = REVIEW if model.count < EARLY else KERNEL_RETRY
            self._next_kernel = self._learnt + (retry - 1) * self.learner.count
        can_fit_all = model.count > 2 * self.game.features.columns(watched).sum()
        self.best = search.best([self.best, watched] if can_fit_all else [self.best])
        return search

    def _fill_baskets(self, search: AppraisedSearch) -> None:
        appraisal = search.appraisal
        useful_first = (-appraisal.risk(appraisal.flipped(self.best))).argsort(kind="stable")
        unseen_first = appraisal.model.cases.masks.sum(axis=0).argsort(kind="stable")
        self._baskets = baskets(
            self.game,
            self.given,
            useful_first[self.best[useful_first]].tolist(),
            unseen_first[self.contenders[unseen_first]].tolist(),
        )
        self._turn = 0

    def _try_fork(self, search: AppraisedSearch, now: int) -> None:
        game, cases = self.game, search.appraisal.model.cases
        candidates = self.given.copy()
        if game.one_at_a_time and game.classes:  # With a skewed number, a fork flatters itself.
            candidates |= game.limits.addable(self.given)
        fork, clear = find_fork(search, self.best, candidates)
        self._possible_fork = game.features.mask([fork.feature] if fork else [])
        if fork and clear:
            self.fork, given = fork, self.given | self._possible_fork
            sides = fork.divide(cases)
            total = sum(len(side.labels) for side in sides)
            for side in sides:
                branch = Buyer(game, given, self.share * len(side.labels) / total, side)
                branch.review(now)
                self.branches.append(branch)
