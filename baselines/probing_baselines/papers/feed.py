"""Best-action queries under partial monitoring, which Russo et al. leave open.

It is FeedExp3 (Piccolboni and Schindelhauer, 2001) on the rounds without a query. The queries,
the shift that keeps the estimates from being negative, the parameters and the bound are ours.
"""

from typing import Any

import numpy as np

from probing_baselines.papers.graph import GraphQuery
from probing_baselines.papers.queries import wrap_choose, wrap_losses
from probing_baselines.papers.weights import draw
from probing_gym.arrays import Floats
from probing_gym.game import Game, MonitoringGame, QuerySeen

TOLERANCE = 1e-6
"""Losses are float32, so differences below this are rounding."""


class FeedQuery(GraphQuery):
    """Exponential weights on losses that are estimated from the signals.

    Each action a and signal s has a vector G(a, s) ≥ 0 over the actions. Under any outcome, the
    vectors of all the actions' signals add up to the losses, but for a shift that all share. With
    g(a) the largest entry of a's vectors and V = (Σg)², the estimate G(a, s) / p(a) has second
    moment at most V/γ. So `GraphQuery`'s queries, rates and bound apply with V as its width:
    expected regret is at most ``2.39 (V ln n)^(1/3) (T - k)^(2/3)`` while γ < 1.

    >>> import gymnasium as gym
    >>> env = gym.make("PartialMonitoringQuery-v0", task="pricing", horizon=2_000)
    >>> _ = env.reset(seed=0)
    >>> agent = FeedQuery(env.unwrapped.game, seed=0)
    >>> agent.play(env)
    >>> round(env.unwrapped.ledger.regret), round(agent.regret_bound())
    (137, 580)
    """

    game: MonitoringGame

    @wrap_choose
    def choose(self, seen: QuerySeen) -> int:
        gamma = self._run.rates.exploration
        self._q = p = (1 - gamma) * self._run.probabilities() + gamma * self._mu
        return draw(p, self.rng)

    @wrap_losses
    def learn(self, feedback: Any) -> None:
        if self._q is not None and not feedback.queried:
            self._run.update(self._vectors[feedback.arm, feedback.signal] / self._q[feedback.arm])

    @classmethod
    def check(cls, game: Game) -> str | None:
        if not isinstance(game, MonitoringGame):
            return "it learns from signals. Use PartialMonitoringQuery-v0."
        _, errors = _least_norm_vectors(game)
        if (spread := np.ptp(errors, axis=0)).max() <= TOLERANCE:
            return None
        worst = errors[:, spread.argmax()]
        one, other = (game.actions[at] for at in sorted([worst.argmin(), worst.argmax()]))
        reason = (
            f"the signals cannot tell whether, or by how much, {one!r} is better than {other!r}. "
            "Give some action different signals under the outcomes that decide it."
        )
        if game.max_queries and game.queries_show_losses():
            reason += " Or use label-efficient-query, which learns from the queries."
        return reason

    def _prepare(self) -> None:
        """G, and μ in proportion to g. If all the actions lose alike, g is 0 and none explores."""
        vectors, _ = _least_norm_vectors(self.game)
        self._vectors = {shown: vector - vector.min() for shown, vector in vectors.items()}
        g = np.zeros(self.game.n_actions)
        for (action, _), vector in self._vectors.items():
            g[action] = max(g[action], vector.max())
        self._explores = bool(g.any())
        self._width, self._mu = (g.sum() ** 2, g / g.sum()) if self._explores else (1, g)


def _least_norm_vectors(game: MonitoringGame) -> tuple[dict[tuple[int, int], Floats], Floats]:
    """Solve Σₐ G(a, H[a, j]) = L[:, j] - mean(L[:, j]). Returns G, and each equation's error."""
    signals = game.signal_matrix
    pairs = [(a, signal) for a, row in enumerate(signals) for signal in np.unique(row).tolist()]
    shows = np.array([signals[a] == signal for a, signal in pairs], dtype=np.float64)
    centred = game.loss_matrix - game.loss_matrix.mean(axis=0)
    # There may be far more signals than outcomes, so solve in the outcomes' dimension.
    vectors = shows @ np.linalg.lstsq(shows.T @ shows, centred.T)[0]
    return dict(zip(pairs, vectors, strict=True)), vectors.T @ shows - centred
