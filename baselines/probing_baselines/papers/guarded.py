"""A safety net that gives any agent a worst-case bound. The algorithm and its bound are ours.

The base agent b is one more expert beside a class of predictors, and has half the prior. AdaHedge
draws an expert for each round, before b has seen anything of it.
"""

import copy
import inspect
import math
from collections.abc import Mapping
from typing import Any, Self

import gymnasium as gym
import numpy as np

from probing_baselines.papers.adahedge import AdaHedge
from probing_baselines.papers.cost_aware import CostAware
from probing_baselines.papers.guarded_rounds import BaseView, GuardedRounds, Turns
from probing_baselines.papers.mixture import with_class
from probing_baselines.papers.weights import draw
from probing_gym.agent import Agent, ProbingAgent, Training, find_agent
from probing_gym.arrays import Floats
from probing_gym.errors import InputError, whole_number
from probing_gym.game import Feedback, Game, ProbingGame
from probing_gym.game.finite import check_finite
from probing_gym.tasks.predictors import Predictors, PredictorSpec


class Guarded(Agent):
    """Follows a base agent for as long as no predictor of a class does better.

    Whatever the base does, expected regret is at most ``B(W + 1) + 2B sqrt((Λ + 1)(K + 1)T)`` with
    free labels, where Λ = ln 2N. With costly labels it is of order T^(2/3).

    Args:
        base: the agent to guard: a name, ``module:Class`` or a class.
        base_options: its keyword arguments.
        warm_up: W, the first rounds, in which the base is followed unscored: √(KT) by default.
        predictors, ball, radius, resolution: the class, as for ELP.

    >>> import gymnasium as gym
    >>> env = gym.make("FreeLabelProbing-v0", task="xor", task_options={"gap": 0.5})
    >>> _ = env.reset(seed=0)
    >>> agent = Guarded(env.unwrapped.game, seed=0, base="random")
    >>> agent.play(env)
    >>> round(env.unwrapped.ledger.regret), round(agent.regret_bound())
    (88, 549)
    """

    adapts = True
    game: ProbingGame
    base: Agent
    played: int
    """The place in `predictors` of this round's expert. The base comes after the last."""

    def __init__(
        self,
        game: Game,
        seed: int | None = None,
        *,
        base: str | type[Agent] = "thrifty",
        base_options: Mapping[str, Any] | None = None,
        warm_up: int | None = None,
        predictors: PredictorSpec | None = None,
        ball: str | None = None,
        radius: float | None = None,
        resolution: int | None = None,
    ) -> None:
        shape = {"ball": ball, "radius": radius, "resolution": resolution}
        super().__init__(with_class(game, predictors, **shape), seed)
        self._warm_up = None if warm_up is None else whole_number("warm_up", warm_up)
        self.base = _make_base(base, base_options, game, int(self.rng.integers(2**31)))
        # A frozen mixture plays whichever predictor `played` names, and buys no label.
        self._predictor = CostAware(self.game, seed=0)
        self._predictor.freeze()
        self._experts = experts = self._predictor._experts
        prior = np.append(np.full(experts.size, 0.5 / experts.size), 0.5)
        self._weights = AdaHedge(prior, experts.max_cost + self.game.label_price)
        self._rounds = self._episodes = self.played = 0

    def _round(self, rounds: GuardedRounds) -> Turns:
        """Draw an expert from p, and let it play. Where labels cost, only an audit teaches."""
        b, costly, base_cost = self._experts.size, self.game.labels_cost, 0.0
        audit = costly and self.rng.random() < self._parameters()[1]
        self.played = b if audit else draw(self._weights.probabilities(), self.rng)
        if self.played == b:
            base_cost = yield from rounds.audit_base() if audit else rounds.follow_base()
        else:
            rounds.follow(self._player(self.played))
        # The last reward of a costly game also settles the earlier rounds' losses.
        if (not costly or (audit and not rounds.over)) and (feedback := rounds.feedback()):
            self.learn(feedback, base_cost)

    def learn(self, feedback: Feedback, base_cost: float = 0.0) -> None:
        """Estimate each expert's cost z, with b last. `base_cost` is b's own, if it played."""
        check_finite(feedback)
        experts, p = self._experts, self._weights.probabilities()
        if self.game.labels_cost:  # An audit has chance δ, and shows every cost.
            losses = experts.losses(feedback, np.ones(experts.n_supports, dtype=bool))
            z = np.append(experts.prices + losses, base_cost) / self._parameters()[1]
        else:  # Prices are known. A loss is divided by its chance q of being revealed.
            empty = experts.supports.sum(axis=1) == 0  # The label alone reveals these.
            revealed = empty if self.played == experts.size else experts.revealed_by(self.played)
            q = np.where(empty, 1.0, experts.reveal_chances(experts.by_support(p[:-1])))
            z = np.append(experts.prices, base_cost / p[-1])
            if revealed.any():
                importance = (revealed / q).take(experts.support_of)
                z[:-1] += experts.losses(feedback, revealed) * importance
        self._weights.update(z)

    def _episode(self, rounds: GuardedRounds) -> Turns:
        warm_up = self._parameters()[0]
        while not rounds.over:
            self._rounds += 1
            yield from rounds.follow_base() if self._rounds <= warm_up else self._round(rounds)
        yield rounds.next_for_base()

    def _parameters(self) -> tuple[int, float]:
        """W and δ."""
        horizon = self.game.horizon
        usual = math.ceil(math.sqrt(self._experts.n_supports * horizon))
        return usual if self._warm_up is None else self._warm_up, 0.3 / math.cbrt(horizon)

    def _player(self, predictor: int) -> Agent:
        self._predictor.game, self._predictor.played = self.game, predictor
        return self._predictor

    def regret_bound(self) -> float | None:
        """The first episode's bound, against the best of `predictors` and against the base.

        That is the base as it runs inside the net, where it learns only from its own rounds.
        """
        if self.frozen or self._episodes > 1 or not self._experts.costs_are_as_assumed():
            return None
        (W, delta), T = self._parameters(), self.game.horizon
        B, K = self._experts.max_cost + self.game.label_price, self._experts.n_supports
        if self.game.labels_cost:
            return B * (W + 1 + delta * T) + self._weights.bound(B**2 * T / delta)
        return B * (W + 1) + self._weights.bound((K + 1) * B**2 * T)

    @classmethod
    def check(cls, game: Game) -> str | None:
        if isinstance(game, ProbingGame) and game.delay:
            return "it needs each label before the next round. Set delay=0, or use elp-adaptive."
        if isinstance(game, ProbingGame) and game.labels_cost:
            everything = np.ones(game.n_features, dtype=bool)
            if not game.fits(everything):
                return "its audits buy every feature, which the limits forbid. Use cost-aware."
        return CostAware.check(game)

    @property
    def predictors(self) -> Predictors:
        """The class that the bound is against. It serves as a game's `comparator`."""
        return self._experts.predictors

    def probabilities(self) -> Floats:
        """p over `predictors`, and last the chance of following the base."""
        return self._weights.probabilities()

    def play(self, env: gym.Env[Any, Any]) -> None:
        self.game = env.get_wrapper_attr("game")
        if self.frozen:
            leader = int(self._weights.log_weights.argmax())
            (self.base if leader == self._experts.size else self._player(leader)).play(env)
            return
        self._episodes += 1
        view = BaseView(self.game, self._episode(GuardedRounds(env)))
        try:
            if not view.over:
                self.base.play(view)
        except gym.error.ResetNeeded:
            if not view.over:  # Else the base only counted on more rounds than it was given.
                raise
        if not view.over:
            raise InputError("The base agent stopped early. Its `play` must step to the end.")

    def train(self, training: Training) -> None:
        """A base with a training of its own has it first, and is frozen as it would be alone."""
        if type(self.base).train is not Agent.train:
            watched: Any = _WatchedTraining(training)
            self.base.train(watched)
            if training.track == "deploy" or (watched.used and not self.base.adapts):
                self.base.freeze()
        super().train(training)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Each task of the meta track gets a net of its own. They share a frozen base."""
        if self.base.frozen:
            memo[id(self.base)] = self.base
        twin = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def freeze(self) -> None:
        """Keep the leading expert, with no net under it."""
        super().freeze()
        self.base.freeze()


class _WatchedTraining:
    """`training`, with a note of whether an environment was asked of it."""

    def __init__(self, training: Training) -> None:
        self._training, self.used = training, False

    def __getattr__(self, name: str) -> Any:
        self.used |= name.startswith("make_")
        return getattr(self._training, name)


def _make_base(base: Any, options: Any, game: Game, seed: int) -> Agent:
    found = find_agent(base) if isinstance(base, str) else base
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"base is {base!r}. Give an agent's name, module:Class, or its class.")
    no_probe = found.act is ProbingAgent.act and getattr(found, "probe", None) is ProbingAgent.probe
    if found.play is Agent.play and (found.act is Agent.act or no_probe):
        raise InputError(f"The base agent {found.__name__} cannot play. Define probe, act or play.")
    if found.action_format not in (None, game.action_format):
        raise InputError(
            f"The base agent {found.__name__} needs another action format. Give the environment "
            f"action_format={found.action_format!r}."
        )
    options = {} if options is None else options
    try:
        inspect.signature(found).bind(game, seed, **options)
    except TypeError as error:
        raise InputError(
            f"Cannot make the base agent {found.__name__}: {error}. Give base_options as a dict "
            "of its options."
        ) from None
    try:
        return found(game, seed, **options)
    except InputError as error:
        raise InputError(f"The base agent refused. {error}") from error
