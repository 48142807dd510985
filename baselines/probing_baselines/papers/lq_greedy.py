"""Optimistic forward selection: LQDExp3's game in polynomial time, with no guarantee. It is ours.

Under a cap on features, no agent that takes polynomial time a round has sublinear regret on all
data, unless NP ⊆ BPP (Foster, Kale and Karloff, 2016). This one assumes independent rounds.
"""

import math

import numpy as np

from probing_gym.agent import ProbingAgent
from probing_gym.arrays import Array, Floats, Mask
from probing_gym.errors import MEMORY_LIMIT
from probing_gym.game import Feedback, Game, ProbingGame, Seen
from probing_gym.game.codecs import WeightsCodec
from probing_gym.game.finite import check_finite

RIDGE = 0.01
TRUST = 2.5
"""A feature is trusted once its correlation with the residual is this many standard errors."""
PACE = 60
"""A feature's optimism fades by at most this many rounds for each time that it is bought. Or
else, under a cap, a few unlucky purchases could shut a good feature out for ever."""
MOST_COLUMNS = math.isqrt(MEMORY_LIMIT // 32)


class LQGreedy(ProbingAgent):
    """Buys the features whose gain, at its upper confidence bound, is above their price.

    With x set to 0 where it was not bought, it keeps G = Σxxᵀ and h = Σxy. For each feature it
    keeps n, its purchases, and e, the agent's squared errors in those rounds.

    >>> import gymnasium as gym
    >>> env = gym.make("FreeLabelProbing-v0", task="wide-linear", max_features=3)
    >>> _ = env.reset(seed=0)
    >>> agent = LQGreedy(env.unwrapped.game, seed=0)
    >>> agent.play(env)
    >>> round(env.unwrapped.ledger.regret), env.unwrapped.ledger.purchases[-1].nonzero()[0].tolist()
    (20, [49, 73, 88])
    """

    def __init__(self, game: Game, seed: int | None = None) -> None:
        super().__init__(game, seed)
        features, (low, high), d = self.game.features, self.game.label_range, self.game.n_columns
        self._G, self._h = np.zeros((d, d)), np.zeros(d)
        self._n, self._e = np.zeros(len(features)), np.zeros(len(features))
        self._mean_error, self._labels = 1 / 3, 0  # ē starts at a uniform label's variance.
        # Columns and labels are scaled to a width of 2. They are centred on their running means,
        # unless their ranges are centred already, or the game's weights could not express it.
        self._x_unit = np.where(features.high > features.low, features.high - features.low, 2) / 2
        self._y_unit = (high - low) / 2
        off_centre = bool((features.low + features.high).any() or low + high)
        self._centres = features.constant.any() or (off_centre and not self.game.takes_weights)
        self._x_mean, self._y_mean = np.zeros(d), (low + high) / 2 * self._centres
        self._fit = np.zeros(0, dtype=int), np.zeros(0), self._y_mean
        self._waiting: dict[int, tuple[Array, Floats, float]] = {}

    def probe(self, seen: Seen) -> Mask:
        """Select the features, and fit the trusted ones by ridge regression."""
        t = np.minimum(self._labels + 1, PACE * (self._n + 1))
        kappa = np.sqrt(2 * np.log(np.maximum(self.game.horizon / t, 1)))
        taken, trusted = self._select(kappa * (not self.frozen))
        columns = np.flatnonzero(self.game.features.columns(trusted))
        gram = self._G[np.ix_(columns, columns)] + RIDGE * np.eye(len(columns))
        w = np.linalg.solve(gram, self._h[columns]) * self._y_unit / self._x_unit[columns]
        self._fit = columns, w, self._y_mean - float(w @ self._x_mean[columns])
        if self.frozen:
            return trusted
        self._waiting[seen.round] = self._fit
        return taken

    def learn(self, feedback: Feedback) -> None:
        check_finite(feedback)
        columns, w, intercept = self._waiting.pop(feedback.round, self._fit)
        prediction = np.clip(intercept + w @ feedback.values[columns], *self.game.label_range)
        error = ((prediction - feedback.label) / self._y_unit) ** 2
        self._labels += 1
        self._n += feedback.mask
        self._e += feedback.mask * error
        self._mean_error += max(1 / self._labels, 0.02) * (error - self._mean_error)

        features = self.game.features
        shown = np.flatnonzero(features.columns(feedback.mask) & ~features.constant)
        values = feedback.values[shown]
        if self._centres:
            self._x_mean[shown] += (values - self._x_mean[shown]) / self._n[features.owner[shown]]
            self._y_mean += (feedback.label - self._y_mean) / self._labels
        x = (values - self._x_mean[shown]) / self._x_unit[shown]
        self._G[np.ix_(shown, shown)] += np.outer(x, x)
        self._h[shown] += x * (feedback.label - self._y_mean) / self._y_unit

    def _select(self, kappa: Floats) -> tuple[Mask, Mask]:
        """Forward selection: the features to buy, and those among them to predict from."""
        game, features = self.game, self.game.features
        residual = Residual(self._G, self._h)
        residual.explain(np.flatnonzero(features.columns(features.context) & ~features.constant))
        sigma = np.sqrt((self._mean_error + self._e) / (1 + self._n))
        money = game.error_cost * self._y_unit**2
        taken, trusted = np.zeros((2, len(features)), dtype=bool)
        prices, u = features.prices.copy(), self._strongest(residual.correlations())
        for group in features.groups:
            prices[list(group.features)] += group.fee
        while True:
            index = money * (u + kappa * sigma) ** 2 / (self._n + 1) - prices
            index[~game.limits.addable(taken)] = 0.0
            if index[j := int(index.argmax())] <= 0:
                return taken, trusted
            for group in features.groups:  # A fee is paid once.
                if j in group.features and not taken[list(group.features)].any():
                    prices[list(group.features)] -= group.fee
            taken[j] = True
            if u[j] >= TRUST * sigma[j]:
                trusted[j] = True
                residual.explain(np.array(features[j].columns))
                u = self._strongest(residual.correlations())

    def _strongest(self, by_column: Floats) -> Floats:
        """For each feature, the largest entry among its columns."""
        largest = np.zeros(self.game.n_features + 1)  # The constant column goes to the last place.
        np.maximum.at(largest, self.game.features.owner, by_column)
        return largest[:-1]

    def predict(self, seen: Seen) -> float:
        columns, w, intercept = self._fit
        return intercept + float(w @ seen.values[columns])

    def overlapping(self) -> ProbingAgent:
        return self

    def weights(self, seen: Seen) -> Floats:
        (columns, w, intercept), codec = self._fit, self.game.codec
        assert isinstance(codec, WeightsCodec)
        weights = intercept * self.game.features.constant
        weights[columns] += w
        allowed: Floats = weights.clip(codec.centre - codec.reach, codec.centre + codec.reach)
        return allowed

    @classmethod
    def check(cls, game: Game) -> str | None:
        if isinstance(game, ProbingGame):
            if game.loss.name != "squared":
                return f"it needs the squared loss, not {game.loss.name}. Use thrifty."
            if game.label_price:
                return "it needs every label, and here labels cost. Use thrifty."
            if game.n_columns > MOST_COLUMNS:
                return f"it can hold {MOST_COLUMNS:,} columns, not {game.n_columns:,}. Drop some."
        return super().check(game)


class Residual:
    """What is left of h, and of G's diagonal, once some columns have been regressed out."""

    def __init__(self, G: Floats, h: Floats) -> None:
        self._G, self._r, self._v = G, h.copy(), G.diagonal() + RIDGE
        self._factors: list[Floats] = []  # The rows of a partial Cholesky factor of G.

    def correlations(self) -> Floats:
        """u: its square is the squared error that adding each column would have saved."""
        u: Floats = np.abs(self._r) / np.sqrt(self._v)
        return u

    def explain(self, columns: Array) -> None:
        for j in columns.tolist():
            root = math.sqrt(self._v[j])
            a = (self._G[j] - sum(earlier * earlier[j] for earlier in self._factors)) / root
            self._r -= a * (self._r[j] / root)
            self._v = np.maximum(self._v - a * a, RIDGE)
            self._factors.append(a)
