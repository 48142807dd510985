"""A made-up diagnosis in which one cheap test tells which dear one matters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from probing_gym.tasks.features import Feature, Features, Group
from probing_gym.tasks.losses import CostMatrix
from probing_gym.tasks.sources import Block, Source
from probing_gym.tasks.task import Task

FEATURES = (
    Feature("age", (0,), context=True, centre=55, scale=35, unit="years"),
    Feature("examination", (1,), 5, categories=("chest pain", "belly pain")),
    Feature("temperature", (2,), 2, centre=37.2, scale=2, unit="C"),
    Feature("white cells", (3,), 12, centre=9, scale=8, unit="per nL"),
    Feature("cholesterol", (4,), 15, centre=200, scale=120, unit="mg/dL"),
    Feature("troponin", (5,), 52, categories=("normal", "raised")),
    Feature("ultrasound", (6,), 60, categories=("clear", "abnormal")),
)
BLOOD_DRAW = Group("blood draw", 8, (3, 4, 5))


def clinic() -> Task:
    """Made-up patients: a cheap examination tells which dear test is worth ordering."""
    return Task(
        name="clinic",
        source=Patients(),
        features=Features(FEATURES, -np.ones(8), np.ones(8), [BLOOD_DRAW]),
        loss=CostMatrix(("well", "ill")),
        error_cost=500.0,
        label_price=100.0,
        target="diagnosis",
        currency="$",
    )


class Patients(Source):
    """45% are ill, in the chest or in the belly, wherever it hurts.

    Where it hurts says nothing about being ill, so the examination is worthless alone. Troponin
    finds illness in the chest and ultrasound in the belly; each is wrong 3% of the time.
    """

    generators = 2

    def draw(self, generators: Sequence[Generator], hidden: Any, first: int, count: int) -> Block:
        chance = generators[0].random((count, 4)).T
        noise = generators[1].standard_normal((count, 4)).T
        ill, belly = chance[0] < 0.45, chance[1] < 0.5
        results = {
            "age": (53 + 4 * ill + 14 * noise[0]).round(),
            "examination": belly,
            "temperature": (37.0 + 0.25 * ill + 0.5 * noise[1]).round(1),
            "white cells": (8.0 + 1.5 * ill + 2.5 * noise[2]).round(1),
            "cholesterol": (200 + 35 * noise[3]).round(),
            "troponin": (ill & ~belly) ^ (chance[2] < 0.03),
            "ultrasound": (ill & belly) ^ (chance[3] < 0.03),
        }
        values = np.ones((count, 8), dtype=np.float32)  # The last column is the constant.
        for column, feature in enumerate(FEATURES):
            values[:, column] = feature.column(results[feature.name])
        return values, ill.astype(np.int64)
