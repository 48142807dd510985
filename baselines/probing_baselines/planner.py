"""`planner`, our agent for the deploy track. Its method is in `probing_gym.learning.planning`."""

import os

import numpy as np

from probing_baselines import storage
from probing_gym.agent import ProbingAgent, Training, TrainingRows
from probing_gym.arrays import Mask
from probing_gym.errors import InputError, amount, whole_number
from probing_gym.game import Game, ProbingGame, Seen
from probing_gym.learning import planning
from probing_gym.learning.adapters import as_predictor
from probing_gym.learning.predictor import decide

__all__ = ["Planner"]

FILES = storage.FileFormat("probing-gym plan", version=1, noun="plan")
ONLY_DEPLOY = "The planner learns beforehand, from complete rows. Use the deploy track, or thrifty."


class Planner(ProbingAgent):
    """Learns from the training rows what to buy given what it has seen, and when to stop.

    Args:
        predictor: a `Predictor` or a scikit-learn estimator, to use in place of the networks.
        save: a folder, which gets a file for each plan that is made.
        load: such a file or folder. The plan is played as it is.
    """

    follows = ("budget", "max_features", "price_scale")

    def __init__(
        self,
        game: Game,
        seed: int | None = None,
        *,
        predictor: object = None,
        save: str | os.PathLike[str] | None = None,
        load: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(game, seed)
        if load is not None and (save is not None or predictor is not None):
            raise InputError("A loaded plan learns nothing new. Give load without other options.")
        if save is not None and predictor is not None:
            raise InputError("A plan is saved as data, which your predictor is not. Leave one out.")
        self._seed = self._trained_seed = None if seed is None else int(seed)
        self._predictor = None if predictor is None else as_predictor(predictor, self.game)
        self._folder = None if save is None else storage.writable_folder(save)
        self._plan: planning.PurchasePlan | None = None
        self._in_play: planning.PurchasePlan | None = None
        self._rows: TrainingRows | None = None
        self.earlier_training: dict[str, float] | None = None
        """The steps and the cost that a loaded plan's training spent."""
        if load is not None:
            FILES.read(FILES.find(load, "planner", self._seed, self._misfit), self._load)

    @classmethod
    def check(cls, game: Game) -> str | None:
        if reason := super().check(game):
            return reason
        assert isinstance(game, ProbingGame)
        return planning.cannot_plan(game)

    def train(self, training: Training) -> None:
        if training.track != "deploy":
            raise InputError(ONLY_DEPLOY)
        if self.earlier_training is not None:
            FILES.check_seed(self._trained_seed, self._seed)
            return
        self._rows = rows = training.rows()
        self._plan = self._in_play = self._make_plan(rows, self.rng)
        if self._folder is not None:
            content = {
                "track": "deploy",
                "seed": self._seed,
                "game": storage.describe(self.game, "deploy"),
                "spent": {
                    "steps": len(rows.labels),
                    "cost": len(rows.labels) * self.game.row_price,
                },
                "plan": planning.plan_to_data(self._plan),
            }
            FILES.write(self._folder, "planner", content)

    def probe(self, seen: Seen) -> Mask:
        wanted: Mask = self._ready_plan().purchase(seen.values[None], seen.mask[None])[0]
        return wanted

    def probe_more(self, seen: Seen) -> Mask:
        return self.probe(seen)

    def predict(self, seen: Seen) -> float:
        predicted = self._ready_plan().predict(seen.values[None], seen.mask[None])
        decision: float = decide(self.game.loss, predicted).item()
        return decision

    def _ready_plan(self) -> planning.PurchasePlan:
        if self._plan is None:
            raise InputError(ONLY_DEPLOY)
        if not self.frozen:
            raise InputError(
                "The planner was trained beforehand, so it cannot enter the online track. "
                "Score it in the deploy track, or call freeze() before play()."
            )
        if self._in_play is None or self._in_play.game is not self.game:
            self._in_play = self._adapted(self._plan)
        return self._in_play

    def _adapted(self, plan: planning.PurchasePlan) -> planning.PurchasePlan:
        """`plan` for the game in play, which may have other prices or limits than its own."""
        changed = storage.describe(plan.game, "deploy") != storage.describe(self.game, "deploy")
        if changed and not plan.reads_prices and self._rows is not None:
            return self._make_plan(self._rows, np.random.default_rng(self._seed))
        return plan.under(self.game)

    def _make_plan(self, rows: TrainingRows, rng: np.random.Generator) -> planning.PurchasePlan:
        return planning.make_plan(self.game, *rows, predictor=self._predictor, rng=rng)

    def _misfit(self, document: storage.Document) -> str | None:
        return storage.other_game(document["game"], self.game, "deploy")

    def _load(self, document: storage.Document) -> None:
        self._plan = planning.plan_from_data(self.game, document["plan"])
        self._trained_seed, spent = document["seed"], document["spent"]
        self.earlier_training = {
            "steps": whole_number("steps", spent["steps"]),
            "cost": amount("cost", spent["cost"]),
        }
