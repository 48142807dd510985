"""A buyer's predictor, and the scales of its policy's inputs, as plain data for a policy file."""

from typing import Any

import numpy as np

from probing_baselines.rl.buyer.view import BuyerView
from probing_gym.arrays import finite_array
from probing_gym.errors import InputError, amount, cause_of
from probing_gym.game import ProbingGame
from probing_gym.learning.cases import Cases
from probing_gym.learning.networks import NetworkPredictor
from probing_gym.learning.online import OnlineLearner
from probing_gym.tasks.losses import CostMatrix


def to_data(view: BuyerView, predictor: NetworkPredictor | OnlineLearner) -> dict[str, Any]:
    """Networks are stored as their weights, and the online learner as the cases it remembers."""
    data = {"centre": view.centre.tolist(), "spread": view.spread.tolist(), "unit": view.unit}
    if isinstance(predictor, NetworkPredictor):
        return data | {"networks": predictor.to_data()}
    cases = predictor.model.cases._asdict() if predictor.model else {}
    return data | {"cases": {name: part.tolist() for name, part in cases.items()}}


def from_data(game: ProbingGame, data: Any) -> tuple[BuyerView, NetworkPredictor | OnlineLearner]:
    try:
        centre, spread = (finite_array(n, data[n], np.float64) for n in ("centre", "spread"))
        unit = amount("unit", data["unit"])
        if not (centre.shape == spread.shape == (game.n_columns,) and spread.all() and unit):
            raise ValueError("its scales do not fit the game's columns")
        view = BuyerView(game, centre, spread, unit)
        if "networks" in data:
            return view, NetworkPredictor.from_data(game, data["networks"])
        return view, OnlineLearner(
            game, _read_cases(game, data["cases"]) if data["cases"] else None
        )
    except (ValueError, TypeError, KeyError, IndexError) as error:
        raise InputError(
            f"The saved predictor is damaged: {cause_of(error)}. Train it again."
        ) from error


def refitted(learner: OnlineLearner) -> OnlineLearner:
    """The learner that is made from `learner`'s cases, and so predicts as it will once loaded."""
    learner.refit()
    return OnlineLearner(learner.game, learner.model.cases if learner.model else None)


def _read_cases(game: ProbingGame, data: dict[str, Any]) -> Cases:
    values, masks, labels = (finite_array(name, data[name], np.float64) for name in Cases._fields)
    count = len(labels)
    if (values.shape, masks.shape) != ((count, game.n_columns), (count, game.n_features)):
        raise ValueError("its cases do not fit the game's features")
    if isinstance(game.loss, CostMatrix) and not np.isin(labels, range(len(game.classes))).all():
        raise ValueError("a label is not among the game's classes")
    return Cases(values, masks > 0, labels)
