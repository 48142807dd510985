"""The referee's book, and the comparators that regret is measured against."""

from probing_gym.scoring.comparators import Comparator
from probing_gym.scoring.ledger import Ledger

__all__ = ["Comparator", "Ledger"]
