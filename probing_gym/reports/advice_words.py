"""How the parts of a report put an advice document into words, for a reader without statistics."""

import math
from collections.abc import Callable
from typing import NamedTuple

from probing_gym.reports.advice import Document
from probing_gym.reports.text_table import TextTable
from probing_gym.text import money, number, some_of, together

MOST_ROWS = 10
"""The terminal cuts a longer table short, and the page does not."""


class Line(NamedTuple):
    text: str
    style: str = ""
    """Nothing, "headline", "warning", "quiet" or "step"."""
    depth: int = 0


Block = Line | TextTable


class Words:
    """With `full`, nothing is left out for length. `reword` gets each sentence that names flags."""

    def __init__(
        self, document: Document, full: bool = False, reword: Callable[[str], str] = str
    ) -> None:
        self.document, self.policy = document, document["policy"]
        self.full, self.reword = full, reword
        self.is_rate = document["kind"] == "classification"
        self.error_name = "Wrong decisions"
        if not self.is_rate:
            self.error_name = "Typical error" if document["loss"] == "squared" else "Average error"
        self.has_tree = "branches" in document["sequential"]["tree"]
        self.kind, self.readable = (
            "panel" if kind == "tree" and not self.has_tree else kind
            for kind in (self.policy["kind"], document["readable"])
        )

    def money(self, value: float) -> str:
        return money(value, self.document["currency"])

    def span(self, interval: Document) -> str:
        return f"{self.money(interval['low'])} to {self.money(interval['high'])}"

    def error_size(self, error: float) -> float:
        """A squared error as its root, which is in the target's own unit."""
        return math.sqrt(error) if self.document["loss"] == "squared" else error

    def error(self, entry: Document) -> str:
        size = self.error_size(entry["error"]["mean"])
        return f"{size:.1%}" if self.is_rate else f"{number(size)} {self.document['unit']}".strip()

    def headline(self) -> str:
        document, spent = self.document, self.money(self.policy["spent_per_case"])
        if self.kind == "panel":
            if not document["buy"]:
                return "Buy nothing."
            return f"Buy {together(document['buy'])}, for {spent} a case."
        orders = self.policy["orders"]
        first = [name for name, share in orders.items() if share == 1]
        later = [name for name in orders if name not in first]
        if not later:
            return f"Buy {together(first) or 'nothing'} as the plan does, for {spent} a case."
        opening = f"Buy {together(first)} for every case, and" if first else "Buy"
        guide = "the rule below" if self.kind == "tree" else "the saved plan"
        return (
            f"{opening} {some_of(later, 4, 'or')} only when {guide} calls for it, "
            f"for {spent} a case on average."
        )

    def importance(self, each: Document) -> tuple[float, ...]:
        """Classes with a floor come first, then those that are dearer to miss, then the rarer."""
        document = self.document
        dearest = max(document["error_cost"][document["classes"].index(each["name"])])
        return -document["min_recall"].get(each["name"], 0), -dearest, each["cases"]

    def mistake_costs(self) -> dict[tuple[str, str], float]:
        """The cost of each mistake, by truth and decision."""
        classes, costs = list(enumerate(self.document["classes"])), self.document["error_cost"]
        return {(a, b): costs[i][j] for i, a in classes for j, b in classes if i != j}

    def saved(self) -> str:
        cost = self.money(self.policy["cost_per_case"]["mean"])
        return f"Saved this policy ({cost} a case) to {self.policy['file']}."


def exceeds(document: Document, key: str | None) -> bool:
    """Whether the tests of this part of the document cost more than the budget."""
    price = document[key].get("price", 0) if key else 0
    return document["budget"] is not None and price > document["budget"]


def of_100(share: float) -> str:
    """Only all is 100, and only none is 0."""
    digits = next((n for n in range(4) if 0 < round(100 * share, n) < 100), 0)
    return f"{100 * share:.{digits}f}"


def range_of_100(interval: Document) -> str:
    low, high = (round(100 * interval[end], 6) for end in ("low", "high"))
    return f"{math.floor(low)} to {math.ceil(high)}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{of_100(share)}%"
