"""The adapter that makes an agent of a Stable-Baselines3 class, and the named agents."""

import copy
import inspect
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from probing_baselines.rl import saved
from probing_baselines.rl.buyer import stored
from probing_baselines.rl.controls import Controls
from probing_baselines.rl.options import Options, default_actions
from probing_baselines.rl.schedule import hidden_losses
from probing_baselines.storage import describe
from probing_gym.agent import Agent, Training
from probing_gym.errors import InputError, require, switch, whole_number
from probing_gym.game import Game, ProbingGame
from probing_gym.learning.online import too_wide

if TYPE_CHECKING:
    from probing_baselines.rl.trainer import Trainer

MAX_ENVS = 4_096
MAX_CHECKPOINTS = 1_000


class SB3Agent(Agent):
    """Any Stable-Baselines3 algorithm, named by the option `algorithm`: A2C by default.

    Args:
        algorithm: a name such as "SAC", "module:Class", or a class. A subclass may set it.
        actions: the policy's action space: "native", "box", "multi-discrete" or "discrete".
        explore: online, round t is learnt from with probability min(1, (explore / t)²).
        train_steps, n_envs: the length and width of training, in the meta and deploy tracks.
        statistics: in the meta track, whether the policy sees running statistics.
        price_ramp: whether learning starts with prices waived.
        checkpoints: how often in training the policy is scored on validation rows, and saved in
            the run's folder.
        log: whether the run's folder gets Stable-Baselines3's logs of the learning.
        save: a folder, which gets a file for each policy that is learnt.
        load: such a file or folder. The policy is played as it is.
        hyperparameters: passed to the algorithm, in place of the preset's.
    """

    algorithm: str | type = "A2C"
    _buys_only = False

    def __init__(
        self,
        game: Game,
        seed: int | None = None,
        *,
        algorithm: str | type | None = None,
        actions: str | None = None,
        explore: float | None = None,
        train_steps: int | None = None,
        n_envs: int | None = None,
        statistics: bool = True,
        price_ramp: bool = True,
        checkpoints: int = 0,
        log: bool = False,
        save: str | os.PathLike[str] | None = None,
        load: str | os.PathLike[str] | None = None,
        **hyperparameters: Any,
    ) -> None:
        require("rl", type(self).__name__, "torch", "stable_baselines3", "sb3_contrib")
        super().__init__(game, seed)
        if algorithm is not None and type(self).algorithm != SB3Agent.algorithm:
            raise InputError(f"{type(self).__name__} has its algorithm. Name another for sb3.")
        algorithm = self.algorithm if algorithm is None else algorithm
        usual_actions = default_actions(algorithm)
        self._options = options = Options(
            algorithm,
            usual_actions if actions is None else actions,
            explore,
            None if train_steps is None else whole_number("train_steps", train_steps, 1),
            None if n_envs is None else whole_number("n_envs", n_envs, 1, MAX_ENVS),
            switch("statistics", statistics),
            switch("price_ramp", price_ramp),
            whole_number("checkpoints", checkpoints, high=MAX_CHECKPOINTS),
            hyperparameters,
            self._buys_only,
        )
        options.check(list(inspect.signature(SB3Agent).parameters)[2:-1])
        if not self._buys_only and (reason := _misfit(game, options.actions)):
            raise InputError(f"{options.name} cannot play this game: {reason}")
        if save is not None and load is not None:
            raise InputError("A loaded policy learns nothing new to save. Give save or load.")
        self._seed = None if seed is None else int(seed)
        self._trainer: Trainer | None = None
        self._folder = None if save is None else saved.prepare_folder(save, options)
        if (switch("log", log) or checkpoints) and self.run_folder is None:
            raise InputError(
                "log and checkpoints write to a run's folder, and this agent is in no run. Score "
                "it with probing_gym.evaluate, and give out= to keep the folder."
            )
        self._logs = self.run_folder if log else None
        if checkpoints:
            saved.prepare_folder(self.run_folder, options)
        self._loaded = None if load is None else saved.find(load, options.name, game, self._seed)
        self.earlier_training = None if self._loaded is None else self._loaded.spent
        """The steps, rounds and cost that a loaded policy's training spent."""

    @classmethod
    def check(cls, game: Game) -> str | None:
        return _misfit(game, default_actions(cls.algorithm))

    @property
    def model(self) -> Any:
        """The Stable-Baselines3 model: None until the agent has trained or played."""
        return None if self._trainer is None else self._trainer.model

    def train(self, training: Training) -> None:
        if self._loaded is not None:
            self._loaded.check_use(training.track, self._seed)
            self.freeze()
            return
        trainer = self._trainer
        if trainer is None or trainer.track != training.track:
            trainer = self._start(self._options, training.track)
        if self._options.checkpoints:
            training.hold_out()
        trainer.train(training, self._next_seed(), lambda: self._checkpoint(trainer, training))
        if self._options.checkpoints:
            self._checkpoint(trainer, training)
        self._save(trainer)

    def play(self, env: gym.Env[Any, Any]) -> None:
        if self._loaded is not None:
            self._play_loaded(env, self._loaded)
            return
        trainer = self._trainer or self._start(self._options, "online")
        if self.frozen or trainer.track != "online":
            trainer.play(env, self._next_seed())
            return
        trainer.learn_online(env, self._next_seed())
        self._save(trainer)

    def _play_loaded(self, env: gym.Env[Any, Any], policy: saved.SavedPolicy) -> None:
        if not self.frozen:
            raise InputError(
                "A loaded policy was trained beforehand, so it cannot enter the online track. "
                "Score it in the meta or the deploy track, or call freeze() before play()."
            )
        options = replace(
            self._options,
            actions=policy.actions,
            statistics=policy.statistics,
            hyperparameters={"policy_kwargs": policy.policy_kwargs}
            | ({"use_sde": True} if policy.use_sde else {}),
        )
        trainer = self._trainer or self._start(options, policy.track)
        trainer.play(env, self._next_seed(), policy)

    def _start(self, options: Options, track: str) -> "Trainer":
        from probing_baselines.rl.trainer import Trainer  # This is what imports torch.

        self._trainer = Trainer(options, self.game, track, self._logs)
        return self._trainer

    def _save(self, trainer: "Trainer") -> None:
        if self._folder is not None:
            self._snapshot(trainer).write(self._folder)

    def _checkpoint(self, trainer: "Trainer", training: Training) -> None:
        """Save the policy as it now is, and have it scored as if it had been loaded."""
        steps, player = trainer.model.num_timesteps, copy.copy(self)
        player._trainer, player._loaded = None, self._snapshot(trainer)
        player._loaded.write(Path(self.run_folder or "", f"checkpoint-{steps}"))
        training.validate(player, steps)

    def _snapshot(self, trainer: "Trainer") -> saved.SavedPolicy:
        return saved.SavedPolicy(
            algorithm=self._options.name,
            track=trainer.track,
            seed=self._seed,
            game=describe(self.game, trainer.track),
            actions=self._options.actions,
            statistics=self._options.statistics,
            policy_kwargs=trainer.hyperparameters["policy_kwargs"],
            use_sde=bool(trainer.model.use_sde),
            spent=trainer.spent,
            weights=trainer.weights(),
            predictor=trainer.predictor_data(),
        )

    def _next_seed(self) -> int:
        return int(self.rng.integers(2**31))


class PPO(SB3Agent):
    """Proximal policy optimisation (Schulman et al., 2017)."""

    algorithm = "PPO"


class MaskablePPO(SB3Agent):
    """PPO that never tries an action that makes no difference."""

    algorithm = "MaskablePPO"


class RecurrentPPO(SB3Agent):
    """PPO with an LSTM, whose memory spans an episode in the meta track and else a round."""

    algorithm = "RecurrentPPO"


class DQN(SB3Agent):
    """Deep Q-learning (Mnih et al., 2015), with an action for each subset."""

    algorithm = "DQN"


class _Buyer(SB3Agent):
    """The policy only buys, and a predictor from `probing_gym.learning` predicts."""

    game: ProbingGame
    _buys_only = True

    def __init__(self, game: Game, seed: int | None = None, **options: Any) -> None:
        if "actions" in options:
            raise InputError("A buyer has no option 'actions'. Leave it out, or use ppo.")
        super().__init__(game, seed, **options)
        if self._loaded is not None:  # Damage is reported now, and not in the first round.
            stored.from_data(self.game, self._loaded.predictor)

    @classmethod
    def check(cls, game: Game) -> str | None:
        if not isinstance(game, ProbingGame) or game.takes_weights:
            return "it buys features, and sees them before they are predicted from. Use ppo."
        return too_wide(game.n_columns)

    def _start(self, options: Options, track: str) -> "Trainer":
        from probing_baselines.rl.buyer.trainer import BuyerTrainer  # This imports torch.

        self._trainer = BuyerTrainer(options, self.game, track, self._logs)
        return self._trainer


class PPOBuyer(_Buyer):
    """PPO chooses what to buy, and a supervised learner predicts."""

    algorithm = "PPO"


class DQNBuyer(_Buyer):
    """DQN chooses what to buy, a feature at a time, and a supervised learner predicts."""

    algorithm = "DQN"


def _misfit(game: Game, actions: str) -> str | None:
    try:
        Controls(game, actions, flag=True)
    except InputError as error:
        return str(error)
    return hidden_losses(game)
