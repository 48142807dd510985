"""What a game cost a player."""

from typing import NamedTuple

from probing_gym.scoring import Ledger

LEDGER_CURVES = ("feature_cost", "label_cost", "loss")
"""What the ledger calls the parts of a `Bill`."""


class Bill(NamedTuple):
    features: float
    labels: float
    """Queries count here."""
    mistakes: float

    @property
    def total(self) -> float:
        return self.features + self.labels + self.mistakes

    def with_total(self) -> dict[str, float]:
        """The parts and the total, by name."""
        return self._asdict() | {"total": self.total}

    @classmethod
    def of(cls, ledger: Ledger, rounds: int) -> "Bill":
        """The ledger's totals after its first `rounds` rounds."""
        if not rounds:
            return cls(0.0, 0.0, 0.0)
        return cls(*(float(ledger.curve(part)[rounds - 1]) for part in LEDGER_CURVES))
