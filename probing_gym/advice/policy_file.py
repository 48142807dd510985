"""A policy as JSON: plain numbers and text, a version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from probing_gym.advice.candidates import Candidate, play
from probing_gym.advice.case import Procedure, Stakes
from probing_gym.advice.plan import PlannedOrder, plan_game
from probing_gym.advice.reading import Test
from probing_gym.advice.steps import Node
from probing_gym.advice.stored_steps import (
    DAMAGE,
    Data,
    StepReader,
    check,
    numbers,
    pick,
    steps_to_data,
    subset,
)
from probing_gym.errors import InputError, amount
from probing_gym.files import json_data
from probing_gym.learning.planning import cannot_plan, plan_from_data, plan_to_data
from probing_gym.learning.planning.plans import EnsemblePlan
from probing_gym.tables.files import read_bytes
from probing_gym.tasks.features import Feature, Features, Group, subset_of
from probing_gym.tasks.losses import Absolute, CostMatrix, Loss, Squared

FORMAT = "probing-gym policy"
MARK = f'"format": "{FORMAT}"'
VERSION = 2
MAX_BYTES = 100 * 10**6

TEST_KEYS = ("name", "type", "categories", "unit", "seen", "convention", "missing")
"""The file's keys, in the order of the fields that they fill."""
ENCODING_KEYS = ("centre", "scale", "blank")
NUMBER_LOSSES = {"squared": Squared, "absolute": Absolute}

Kind = TypeVar("Kind", bound=Procedure)


def policy_text(policy: Procedure) -> str:
    """The content of a policy's file."""
    stakes, prices, candidate = policy._stakes, policy._prices, policy._candidate
    assert isinstance(candidate, Node | PlannedOrder)
    deciding = stakes.deciding if stakes.deciding is not stakes.loss else None
    content = {
        "format": FORMAT,
        "version": VERSION,
        "stakes": {
            "target": stakes.target,
            "classes": policy.classes,
            "costs": costs_of_mistakes(stakes.loss, stakes.error_cost),
            "deciding": deciding.matrix if isinstance(deciding, CostMatrix) else None,
            "loss": "squared" if policy.classes else stakes.loss.name,
            "unit": stakes.unit,
        },
        "cost_per_case": policy.cost_per_case,
        "currency": stakes.currency,
        "features": [pick(test, TEST_KEYS) for test in policy._features],
        "context": sorted(policy._context),
        "prices": prices.prices,
        "fees": [{"name": g.name, "amount": g.fee, "tests": g.features} for g in prices.groups],
        **(steps_to_data(candidate) if isinstance(candidate, Node) else _plan_data(candidate)),
    }
    plain = json_data(content)
    entries = (plain | {"sha256": _checksum(plain)}).items()
    return "{\n" + ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in entries) + "\n}\n"


def read_policy(path: Path, kind: type[Kind]) -> Kind:
    """The policy in a file of any version so far. Nothing in the file is run."""
    name, data = path.name, read_bytes(path, MAX_BYTES)
    remedy = "Write it again with probing-gym advise --save."
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        raise InputError(f"{name} is damaged, or not a policy: it is not JSON. {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{name} is JSON, but not a policy. {remedy}")
    version = content.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise InputError(
            f"{name} is a policy of version {version}, and this probing-gym reads up to version "
            f"{VERSION}. Upgrade probing-gym."
        )
    try:
        check(content.pop("sha256") == _checksum(content) and version in (1, VERSION))
        return _policy(content, kind)
    except DAMAGE:
        raise InputError(f"{name} is damaged, or was edited after it was saved. {remedy}") from None


def costs_of_mistakes(loss: Loss, error_cost: float) -> Any:
    """In money: ``costs[truth][decision]``, or for a number the cost of one unit of loss."""
    if not isinstance(loss, CostMatrix):
        return error_cost
    return [[float(f"{cost:.14g}") for cost in row] for row in error_cost * loss.matrix]


def _checksum(content: dict[str, Any]) -> str:
    """Of the values and not of their layout, so that other tools may store the JSON."""
    numbers_alike = json.loads(json.dumps(content), parse_int=float, parse_float=_without_sign)
    return hashlib.sha256(json.dumps(numbers_alike, sort_keys=True).encode()).hexdigest()


def _without_sign(number: str) -> float:
    return float(number) + 0.0  # -0.0 becomes 0.0.


def _policy(content: Data, kind: type[Kind]) -> Kind:
    tests = [_test(test) for test in content["features"]]
    prices, stakes = _prices(content, tests), _stakes(content["stakes"], content["currency"])
    candidate: Candidate
    if "plan" in content:
        candidate = _plan(content["plan"], tests, prices, stakes.loss)
    else:
        reader = StepReader(tests, len(stakes.loss.classes), content["blocks"])
        candidate = reader.step(content["root"])
    estimate = content["cost_per_case"]
    numbers([estimate["mean"], estimate["low"] or 0, estimate["high"] or 0], 3)
    policy = kind(tests, prices, stakes, candidate, estimate)
    extremes = np.array([test.seen or (0, len(test.categories) - 1) for test in tests], float).T
    with np.errstate(all="ignore"):
        check(np.isfinite(play(candidate, extremes, policy._context).estimates).all())
    return policy


def _test(data: Data) -> Test:
    parts: list[Any] = [data[key] for key in TEST_KEYS]
    parts = [tuple(part) if isinstance(part, list) else part for part in parts]
    test = Test(*parts)
    _check_texts(test.name, test.unit, test.convention, *test.categories, *test.missing)
    check(isinstance(test.categories, tuple) and isinstance(test.missing, tuple))
    check(test.type in (["category"] if test.categories else ["number", "date"]))
    numbers(test.seen, 0 if test.categories else 2)
    return test


def _prices(content: Data, tests: list[Test]) -> Features:
    context = subset(content["context"], tests)
    items = [
        Feature(test.name, (index,), amount("price", price), context=index in context)
        for index, (test, price) in enumerate(zip(tests, content["prices"], strict=True))
    ]
    groups = [
        Group(fee["name"], amount("fee", fee["amount"]), tuple(sorted(subset(fee["tests"], tests))))
        for fee in content["fees"]
    ]
    check(items)
    return Features(items, -np.ones(len(items)), np.ones(len(items)), groups)


def _stakes(given: Data, currency: str) -> Stakes:
    target, unit, classes = given["target"], given["unit"], given["classes"]
    _check_texts(target, unit, currency, *classes)
    if classes:
        check(isinstance(classes, list) and len(set(classes)) == len(classes) > 1)
        deciding = None if given.get("deciding") is None else _matrix(classes, given["deciding"])
        return Stakes(target, unit, _matrix(classes, given["costs"]), 1.0, currency, deciding)
    # Only a plan clips its number, and it has a range of its own.
    loss = NUMBER_LOSSES[given["loss"]]((-1.0, 1.0))
    return Stakes(target, unit, loss, amount("costs", given["costs"]), currency)


def _matrix(classes: Any, costs: Any) -> CostMatrix:
    return CostMatrix(classes, numbers(costs, len(classes), len(classes)))


def _check_texts(*texts: Any) -> None:
    for text in texts:
        text.encode()


def _plan_data(planned: PlannedOrder) -> Data:
    game = planned.plan.game
    data = {
        "encoding": [pick(feature, ENCODING_KEYS) for feature in game.features],
        "typical": planned.typical,
        "free": sorted(subset_of(game.features.context) - planned.first_tests),
        "required": sorted(planned.first_tests),
        "tests": sorted(planned.tests_in_use),
        "companions": [sorted(subset_of(row)) for row in planned.companions],
        "budget_left": game.limits.budget,
        "error_cost": game.error_cost,
        "loss": game.loss.matrix if isinstance(game.loss, CostMatrix) else game.label_range,
        "planner": plan_to_data(planned.plan),
    }
    return {"plan": data}


def _plan(data: Data, tests: list[Test], prices: Features, true: Loss) -> PlannedOrder:
    encoded: list[Feature] = []
    for test, given in zip(tests, data["encoding"], strict=True):
        encoded.append(_encoded(test, given, encoded[-1].columns[-1] + 1 if encoded else 0))
    loss: Loss
    if true.classes:
        loss = _matrix(true.classes, data["loss"])
    else:
        low, high = numbers(data["loss"], 2)
        check(low <= high)
        loss = NUMBER_LOSSES[true.name]((low, high))
    required, left = subset(data["required"], tests), data["budget_left"]
    prices = prices.with_context(subset(data["free"], tests))
    game = plan_game(encoded, prices, required, left, loss, amount("cost", data["error_cost"]))
    check(not cannot_plan(game) and len(data["companions"]) == len(tests))
    plan = plan_from_data(game, data["planner"])
    if not (isinstance(plan, EnsemblePlan) and plan.reads_prices):
        raise ValueError("the plan does not buy one test at a time")
    companions = np.array([prices.mask(subset(row, tests)) for row in data["companions"]])
    typical = numbers(data["typical"], game.n_columns)
    return PlannedOrder(plan, required, subset(data["tests"], tests), companions, typical)


def _encoded(test: Test, data: Data, first: int) -> Feature:
    """How a plan is shown a test, whose columns start at `first`."""
    centre, scale, blank = numbers([data["centre"], data["scale"], data["blank"] or 0], 3).tolist()
    check(scale > 0)
    has_blank = data["blank"] is not None
    categories = test.categories and (*test.categories, *["(blank)"] * has_blank)
    columns = tuple(range(first, first + (len(categories) if len(categories) > 2 else 1)))
    return Feature(
        test.name,
        columns,
        categories=categories,
        centre=centre,
        scale=scale,
        blank=blank if has_blank else None,
    )
