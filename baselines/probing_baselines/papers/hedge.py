"""Hedge (Freund and Schapire, 1997), and Hedge with best-action queries (Russo et al., 2024)."""

import math

from probing_baselines.papers.queries import WeightedQueryAgent
from probing_baselines.papers.weights import Rates
from probing_gym.game import Game, QueryFeedback, QueryGame


class HedgeQuery(WeightedQueryAgent):
    """Hedge that queries on k rounds drawn uniformly, under full feedback.

    Expected regret is at most ``min(sqrt(T ln n), T ln n / (2k))``. At η = 2k/T, what the queries
    save cancels Hedge's second-order term, which leaves ``ln n / η``.
    """

    @classmethod
    def check(cls, game: Game) -> str | None:
        if isinstance(game, QueryGame) and game.label_efficient:
            return "it needs every round's losses. Use label-efficient-query."
        if isinstance(game, QueryGame) and not game.graph.all():
            return "it needs every action's loss. Use graph-query."
        return super().check(game)

    def learn(self, feedback: QueryFeedback) -> None:
        self._run(feedback.round).update(feedback.losses)

    def _rates(self, queries: int) -> Rates:
        share = queries / self.game.horizon
        return Rates(max(math.sqrt(2 * self._log_size / self._length), 2 * share))

    def _bound(self, queries: int) -> float:
        share = queries / self.game.horizon
        with_queries = self._log_size / (2 * share) if queries else math.inf
        return min(math.sqrt(self._length * self._log_size), with_queries)


class Hedge(HedgeQuery):
    """Exponential weights that never query.

    Expected regret is at most ``sqrt(T ln n / 2)``.
    """

    def _most_queries(self) -> int:
        return 0

    def _rates(self, queries: int) -> Rates:
        return Rates(math.sqrt(8 * self._log_size / self._length))

    def _bound(self, queries: int) -> float:
        return math.sqrt(self._length * self._log_size / 2)


class HedgeQueryTuned(HedgeQuery):
    """Hedge with queries, at a practical learning rate. It has no guarantee."""

    tuned = True
    _boost = 8.0


class HedgeTuned(Hedge):
    """Hedge at a practical learning rate. It has no guarantee."""

    tuned = True
    _boost = 8.0
