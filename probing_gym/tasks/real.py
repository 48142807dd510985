"""Tasks on real data. The two medical price lists are Turney's (1995), in Canadian dollars.

Every other price, label price and error cost is ours, and illustrative. Each task is cached,
so that all its environments share one copy.
"""

from functools import cache

from probing_gym.tasks import datasets
from probing_gym.tasks.encoding import table_task
from probing_gym.tasks.task import Task


@cache
def heart(order: str = "shuffled") -> Task:
    """Heart disease in 297 Cleveland patients, at published prices."""
    columns, target = datasets.heart()
    dearer = {"chol": 5.17, "fbs": 3.10, "restecg": 15.50, "ca": 100.90}
    return table_task(
        "heart",
        columns,
        target,
        prices={column.name: 1.0 for column in columns} | dearer,
        groups={
            "blood": {"fee": 2.10, "features": ["chol", "fbs"]},
            "thallium scan": {"fee": 101.90, "features": ["thalach", "thal"]},
            "exercise test": {"fee": 86.30, "features": ["exang", "oldpeak", "slope"]},
        },
        error_cost=1_000,
        label_price=200,
        order=order,
        currency="$",
    )


@cache
def hepatitis(order: str = "shuffled") -> Task:
    """The prognosis of 155 hepatitis patients, at published prices."""
    columns, target = datasets.hepatitis()
    blood = dict.fromkeys(["bilirubin", "alk_phosphate", "sgot", "albumin"], 5.17)
    blood["protime"] = 6.20
    return table_task(
        "hepatitis",
        columns,
        target,
        prices={column.name: 1.0 for column in columns} | blood,
        groups={"blood": {"fee": 2.10, "features": list(blood)}},
        error_cost=500,
        label_price=100,
        order=order,
        currency="$",
    )


@cache
def wine(order: str = "shuffled") -> Task:
    """Whether a white wine is good, from 11 laboratory tests."""
    table = datasets.wine()
    return table_task("wine", *table, prices=1, error_cost=100, label_price=20, order=order)


@cache
def concrete(order: str = "shuffled") -> Task:
    """The strength of concrete, which only a destructive test reveals."""
    return table_task("concrete", *datasets.concrete(), prices=10, label_price=200, order=order)


@cache
def power_plant(order: str = "shuffled") -> Task:
    """A power plant's output, from four sensors."""
    return table_task("power-plant", *datasets.power_plant(), prices=4, label_price=50, order=order)


@cache
def digits(order: str = "shuffled") -> Task:
    """Ten handwritten digits, at a price for each of 64 pixels."""
    table = datasets.digits()
    return table_task("digits", *table, prices=0.5, error_cost=100, label_price=20, order=order)


@cache
def phishing(order: str = "shuffled") -> Task:
    """Whether a web page is phishing, from nine checks."""
    table = datasets.phishing()
    return table_task("phishing", *table, prices=1, error_cost=100, label_price=20, order=order)
