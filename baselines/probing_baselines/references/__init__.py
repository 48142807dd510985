"""The agents that any other must beat: chance, buying everything, and buying nothing."""

from probing_baselines.references.fixed import BuyAll, BuyNothing
from probing_baselines.references.uniform import Random

__all__ = ["BuyAll", "BuyNothing", "Random"]
