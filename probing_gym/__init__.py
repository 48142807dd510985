"""Gymnasium environments in which information has a price.

Importing the package registers the environments. Everything else loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from probing_gym.advice import Policy, load_policy
    from probing_gym.agent import Agent, ProbingAgent, QueryAgent, Training
    from probing_gym.bench.api import curve, evaluate, sweep
    from probing_gym.bench.results import Result
    from probing_gym.errors import InputError, MissingExtraError
    from probing_gym.game import (
        Feedback,
        Game,
        MonitoringGame,
        ProbingGame,
        QueryFeedback,
        QueryGame,
        QuerySeen,
        Seen,
        SignalFeedback,
    )
    from probing_gym.learning.fitted_class import fitted_class
    from probing_gym.learning.predictor import Predictor
    from probing_gym.live import LiveLearner
    from probing_gym.reports.advice_report import AdviceReport, advise
    from probing_gym.scoring import Ledger
    from probing_gym.tasks.monitoring import MonitoringTask
    from probing_gym.tasks.task import QueryTask, Task

__version__ = "0.2.0"

__all__ = [
    "AdviceReport",
    "Agent",
    "Feedback",
    "Game",
    "InputError",
    "Ledger",
    "LiveLearner",
    "MissingExtraError",
    "MonitoringGame",
    "MonitoringTask",
    "Policy",
    "Predictor",
    "ProbingAgent",
    "ProbingGame",
    "QueryAgent",
    "QueryFeedback",
    "QueryGame",
    "QuerySeen",
    "QueryTask",
    "Result",
    "Seen",
    "SignalFeedback",
    "Task",
    "Training",
    "advise",
    "curve",
    "evaluate",
    "fitted_class",
    "load_policy",
    "sweep",
]

_HOMES = {
    "advice": ["Policy", "load_policy"],
    "agent": ["Agent", "ProbingAgent", "QueryAgent", "Training"],
    "bench.api": ["curve", "evaluate", "sweep"],
    "bench.results": ["Result"],
    "errors": ["InputError", "MissingExtraError"],
    "game": ["Feedback", "Game", "ProbingGame", "QueryFeedback", "QueryGame", "QuerySeen", "Seen"],
    "game.monitoring": ["MonitoringGame", "SignalFeedback"],
    "learning.fitted_class": ["fitted_class"],
    "learning.predictor": ["Predictor"],
    "reports.advice_report": ["AdviceReport", "advise"],
    "live": ["LiveLearner"],
    "scoring": ["Ledger"],
    "tasks.monitoring": ["MonitoringTask"],
    "tasks.task": ["QueryTask", "Task"],
}

# Each id's class, and its native vector form if it has one.
_ENVIRONMENTS = {
    "FreeLabelProbing-v0": ("two_step:FreeLabelProbingEnv", "two_step:FreeLabelVectorEnv"),
    "CostlyLabelProbing-v0": ("two_step:CostlyLabelProbingEnv", "two_step:CostlyLabelVectorEnv"),
    "LinearProbing-v0": ("linear:LinearProbingEnv", None),
    "SequentialProbing-v0": ("sequential:SequentialProbingEnv", "sequential:SequentialVectorEnv"),
    "FeatureAcquisition-v0": (
        "acquisition:FeatureAcquisitionEnv",
        "acquisition:FeatureAcquisitionVectorEnv",
    ),
    "BestActionQuery-v0": ("query:BestActionQueryEnv", "query:BestActionVectorEnv"),
    "LabelEfficientQuery-v0": ("query:LabelEfficientQueryEnv", "query:LabelEfficientVectorEnv"),
    "PartialMonitoringQuery-v0": (
        "monitoring:PartialMonitoringQueryEnv",
        "query:PartialMonitoringVectorEnv",
    ),
}


def _register() -> None:
    for env_id, (single, vector) in _ENVIRONMENTS.items():
        # The environments check order and actions themselves. Gymnasium's passive checker
        # would make a step fail after a first reset that was refused.
        gymnasium.register(
            env_id,
            entry_point=f"probing_gym.envs.{single}",
            vector_entry_point=vector and f"probing_gym.envs.vector.{vector}",
            order_enforce=False,
            disable_env_checker=True,
        )


_register()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("plots", "sb3", "wrappers"):
            return importlib.import_module(f"probing_gym.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"probing_gym.{home}"), name)
        raise AttributeError(f"module 'probing_gym' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
