"""LQDExp3 without a lattice: gradient descent on each subset, and exponential weights over those.

Zolghadr et al. (2013) ask for such an algorithm. This one and its bound are ours. Numbers in
brackets are their equations.
"""

import math
from dataclasses import replace

import numpy as np

from probing_baselines.papers.covers import check_radius, label_scale
from probing_baselines.papers.experts import MOST_SUPPORTS
from probing_baselines.papers.mixture import MixtureAgent, wrap_learn, wrap_probe
from probing_baselines.papers.weights import MOST_LEARNING_RATE, Rates, Weights
from probing_gym.arrays import Floats, Mask
from probing_gym.errors import InputError, amount, check_memory
from probing_gym.game import Feedback, Game, ProbingGame, Seen
from probing_gym.tasks.predictors import Linear


class SubsetWeights(Weights):
    """One run: a weight for each subset S, and a vector w_S that starts at 0."""

    def __init__(self, shape: tuple[int, ...], rates: Rates, step_size: float) -> None:
        super().__init__(shape[0], rates)
        self.w = np.zeros(shape)
        self.step_size = step_size
        """α."""


class LQGradient(MixtureAgent):
    """Competes with every linear predictor of the ℓ1 ball, in time O(Kd²) for K subsets.

    With columns and labels scaled to [-1, 1], expected regret is at most
    ``γ(4 + C₁)T + 2 sqrt(VT ln K) + sqrt(UT)``, which is of order d^(3/2) √T without limits.

    Args:
        radius: the ball's radius, with columns and labels scaled to [-1, 1].
        learning_rate, exploration, step_size: η, γ and α, in place of the agent's own.

    >>> import gymnasium as gym
    >>> env = gym.make("FreeLabelProbing-v0")
    >>> _ = env.reset(seed=0)
    >>> agent = LQGradient(env.unwrapped.game, seed=0)
    >>> agent.play(env)
    >>> round(env.unwrapped.ledger.regret), round(agent.regret_bound())
    (152, 2378)
    """

    _run: SubsetWeights

    def __init__(
        self,
        game: Game,
        seed: int | None = None,
        *,
        radius: float = 1.0,
        learning_rate: float | None = None,
        exploration: float | None = None,
        step_size: float | None = None,
    ) -> None:
        check_radius(radius)
        self._radius, self._step_size = radius, step_size
        if step_size is not None:
            amount("step_size", step_size, high=MOST_LEARNING_RATE)
        if isinstance(game, ProbingGame) and not self.check(game):
            game = replace(game, predictors=_corners(game, radius))
            if reason := super().check(game):
                raise InputError(f"{type(self).__name__} cannot play this game: {reason}")
        super().__init__(game, seed, learning_rate=learning_rate, exploration=exploration)

    @wrap_probe
    def probe(self, seen: Seen) -> Mask:
        """Draw a subset from the mixture p, and buy it. `predict` then uses its own vector."""
        experts, gamma = self._experts, self._run.rates.exploration
        p = (1 - gamma) * self._run.probabilities() + gamma * experts.exploration
        self.played = experts.draw(p, experts.by_support(p), self.rng)
        reads = self._reads[:, self._reads[self.played]]
        self._q = (reads.T * p) @ reads  # q(i, j), for the columns bought.
        return experts.support(self.played)

    @wrap_learn
    def learn(self, feedback: Feedback) -> None:
        """Estimate each w_S's loss l and its gradient g. Then reweigh the subsets, and descend."""
        run, bought, q = self._run, self._reads[self.played], self._q
        x = (feedback.values * self._x_scale)[bought]
        y = (feedback.label - self._centre) * self._y_scale
        x_tilde, X_tilde = x / q.diagonal(), x[:, None] * x / q  # (5)
        w = run.w[:, bought]
        loss = (w @ X_tilde * w).sum(axis=1) - 2 * y * w @ x_tilde + self._prices  # (6), less y².
        g = 2 * (w @ X_tilde - y * x_tilde) * self._reads[:, bought]
        # The bonus makes up for the noisier descent of subsets that are seldom seen.
        bonus = 0.0 if self.tuned else run.step_size / 2 * (g * g).sum(axis=1)
        run.update(loss - bonus)
        run.w[:, bought] -= run.step_size * g
        project_on_l1_ball(run.w, min(self._radius, 1.0))

    @classmethod
    def check(cls, game: Game) -> str | None:
        if not isinstance(game, ProbingGame):
            return super().check(game)
        if game.loss.name != "squared":
            return f"it needs regression under the squared loss, not {game.loss.name}. Use elp."
        if game.limits.subsets(MOST_SUPPORTS) is None:
            return (
                f"it keeps a vector for each subset, and there are more than {MOST_SUPPORTS:,}. "
                "Narrow them with max_features, allowed_subsets or budget, or use lq-greedy."
            )
        return super().check(replace(game, predictors=_corners(game, radius=1.0)))

    @property
    def predictors(self) -> Linear:
        """Each subset's vector as it is now. The bound is against the whole ball."""
        return Linear(self._in_real_units(self._next_run().w), self.game.features, self.game.loss)

    def regret_bound(self) -> float | None:
        """The bound on expected regret against the ball's unclipped predictors."""
        if self._step_size is not None or super().regret_bound() is None:
            return None
        return self._runs.bound(self._bound)  # Even a single subset has its vector to learn.

    def predict(self, seen: Seen) -> float:
        return float(self.weights(seen) @ seen.values)

    def weights(self, seen: Seen) -> Floats:
        return self._in_real_units(self._run.w[self.played])

    def freeze(self) -> None:
        """Keep the leading subset, with its latest vector."""
        super().freeze()
        self._run = self._next_run()
        self.played = int(self._run.log_weights.argmax())

    def _next_run(self) -> SubsetWeights:
        run = self._runs.run(self._batch.rounds)
        assert isinstance(run, SubsetWeights)
        return run

    def _in_real_units(self, w: Floats) -> Floats:
        features = self.game.features
        weights: Floats = w * (self._reach / features.magnitude) + self._centre * features.constant
        return weights

    def _prepare(self) -> None:
        """Change units, so that |x| and |y| are at most 1, and so is the ball's radius."""
        game, experts = self.game, self._experts
        self._centre, reach = label_scale(game)
        self._reach = reach * max(self._radius, 1.0)
        self._money = game.error_cost * self._reach**2 or 1.0  # A scaled squared error of 1.
        errors_cost = bool(game.error_cost)  # If not, x and y count as 0, which leaves the prices.
        self._x_scale = errors_cost / game.features.magnitude
        self._y_scale = errors_cost / self._reach
        self._prices, self._C1 = experts.prices / self._money, experts.all_prices / self._money
        self._reads = game.features.columns(experts.predictors.supports)  # Subsets by columns.
        copies = 1 if self.tuned else min(game.delay + 1, game.horizon)
        remedy = "Give a shorter delay, or use lq-gradient-tuned."
        check_memory(f"A delay of {game.delay:,} rounds", 8 * copies * self._reads.size, remedy)
        explored = (self._reads.T * experts.exploration) @ self._reads
        self._rho = float(explored[explored > 0].min(initial=1.0))
        d = game.n_columns
        self._V, self._U = 1.44 * (3 + self._C1) * (d**2 + 2 * d + self._C1), 20 * d * (d + 1)

    def _parameters(self, horizon: int) -> tuple[float, float, float]:
        """η, γ and α."""
        eta = math.sqrt(self._experts.log_size / (self._V * horizon))
        alpha, s = 1 / math.sqrt(self._U * horizon), self._reads.sum(axis=1).max()
        return eta, min(1.0, (3 * eta + math.sqrt(8 * s * alpha * eta)) / self._rho), alpha

    def _new_run(self, horizon: int) -> SubsetWeights:
        eta, gamma, alpha = self._parameters(horizon)
        rates = Rates(eta, gamma)._replace(**self._chosen_rates)
        step_size = alpha if self._step_size is None else self._step_size
        return SubsetWeights(self._reads.shape, rates, step_size)

    def _bound(self, horizon: int) -> float:
        exploring = self._parameters(horizon)[1] * (4 + self._C1) * horizon
        choosing = 2 * math.sqrt(self._V * horizon * self._experts.log_size)
        return self._money * (exploring + choosing + math.sqrt(self._U * horizon))


class LQGradientTuned(LQGradient):
    """Larger steps, little exploration and no bonus. It has no guarantee."""

    tuned = True

    def _parameters(self, horizon: int) -> tuple[float, float, float]:
        eta, _, alpha = super()._parameters(horizon)
        return 200 * eta, 1 / math.sqrt(horizon), 100 * alpha


def project_on_l1_ball(rows: Floats, radius: float) -> None:
    """Move each row to the nearest point of the ball, in place (Duchi et al., 2008)."""
    outside = np.flatnonzero(np.abs(rows).sum(axis=1) > radius)
    if len(outside):
        sizes = np.abs(rows[outside])
        sizes -= sizes.max(axis=1, keepdims=True)  # Or else a huge row would lose `radius`.
        excess = (-np.sort(-sizes)).cumsum(axis=1) - radius
        threshold = (excess / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
        rows[outside] = np.sign(rows[outside]) * np.maximum(sizes - threshold, 0)


def _corners(game: ProbingGame, radius: float) -> Linear:
    """A predictor for each legal subset, with the largest weights that the ball allows on it.

    They are never played. They give `Experts` the subsets, and `check` the weights' reach.
    """
    subsets, features = game.limits.subsets(MOST_SUPPORTS), game.features
    assert subsets is not None
    centre, reach = label_scale(game)
    weights = features.columns(subsets) * (radius * reach / features.magnitude)
    return Linear(weights + centre * features.constant, features, game.loss)
