"""Made-up product testing, in which each test finds one kind of fault and misses the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from probing_gym.tasks.features import Feature, Features, Group
from probing_gym.tasks.losses import CostMatrix
from probing_gym.tasks.sources import Block, Source
from probing_gym.tasks.task import Task

FEATURES = (
    Feature("supplier", (0,), context=True, categories=("usual", "new")),
    Feature("weight", (1,), 1, centre=42, scale=4, unit="g"),
    Feature("camera", (2,), 2, categories=("clean", "suspect")),
    Feature("current", (3,), 3, centre=130, scale=60, unit="mA"),
    Feature("circuit test", (4,), 16, categories=("passed", "failed")),
    Feature("x-ray", (5,), 20, categories=("solid", "cracked")),
    Feature("burn-in", (6,), 45, categories=("survived", "failed")),
)
TEST_FIXTURE = Group("test fixture", 4, (3, 4))
SHIPPED_FAULT, SCRAPPED_GOOD = 400.0, 100.0


def factory() -> Task:
    """Made-up circuit boards: each test finds one fault, and shipping a fault costs the most."""
    return Task(
        name="factory",
        source=Boards(),
        features=Features(FEATURES, -np.ones(8), np.ones(8), [TEST_FIXTURE]),
        loss=CostMatrix(("good", "faulty"), [[0, SCRAPPED_GOOD / SHIPPED_FAULT], [1, 0]]),
        error_cost=SHIPPED_FAULT,
        label_price=60.0,
        target="verdict",
        currency="$",
    )


class Boards(Source):
    """A board is faulty if it has any of three independent faults.

    15% have a cracked joint. The camera suspects 85% of those, and 15% of the others. A wrong
    part is in 5% of the usual supplier's boards and in 25% of the new one's, who makes 30% of all.
    It raises the current. 4% have a weak chip. The x-ray, the circuit test and the burn-in find
    one fault each, and are wrong 2% of the time. The weight says nothing.
    """

    generators = 2

    def draw(self, generators: Sequence[Generator], hidden: Any, first: int, count: int) -> Block:
        chance = generators[0].random((count, 8)).T
        noise = generators[1].standard_normal((count, 2)).T
        new = chance[0] < 0.3
        joint, part, chip = chance[1] < 0.15, chance[2] < 0.05 + 0.2 * new, chance[3] < 0.04
        results = {
            "supplier": new,
            "weight": (42 + noise[0]).round(1),
            "camera": joint ^ (chance[4] < 0.15),
            "current": (120 + 25 * part + 10 * noise[1]).round(),
            "circuit test": part ^ (chance[5] < 0.02),
            "x-ray": joint ^ (chance[6] < 0.02),
            "burn-in": chip ^ (chance[7] < 0.02),
        }
        values = np.ones((count, 8), dtype=np.float32)  # The last column is the constant.
        for column, feature in enumerate(FEATURES):
            values[:, column] = feature.column(results[feature.name])
        return values, (joint | part | chip).astype(np.int64)
