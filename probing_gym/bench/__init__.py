"""The researcher's job: score agents on paired streams, and keep the results."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probing_gym.bench.api import evaluate, sweep
    from probing_gym.bench.results import Result

__all__ = ["Result", "evaluate", "sweep"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # On first use, so that a worker, which imports this package, starts quickly.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "results" if name == "Result" else "api"
        return getattr(importlib.import_module(f"{__name__}.{home}"), name)
