"""An unavailable test is replaced on request, by one that is worth its price."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advice.markers import PLAN, PRICES, cost, decide, markers, policy_of, problem_of
from probing_gym import InputError, load_policy
from probing_gym.advice.selection import Selection
from probing_gym.advice.steps import Node
from probing_gym.advice.substitutes import with_substitutes
from probing_gym.advice.tree import Grower

FRESH = markers(600, seed=1, blanks=0)
BORDERLINE = dict.fromkeys(PRICES, 1.4) | {"age": 50, "ward": "east"}
KINDS = ["panel", "tree", "plan"]


def readable(budget=None, groups=None):
    problem = problem_of(markers(1_500, seed=0), budget=budget, groups=groups)
    selection = Selection(problem, np.arange(1_500), 0)
    panel = Node(selection.best(), selection.model(selection.best()))
    roots = {"panel": panel, "tree": Grower(selection).grow()}
    return {k: policy_of(problem, with_substitutes(root, selection)) for k, root in roots.items()}


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("substitutes")
    for kind, policy in readable().items():
        policy.save(folder / kind)
    return {kind: load_policy(PLAN if kind == "plan" else folder / kind) for kind in KINDS}


@pytest.fixture(scope="module")
def under_a_budget():
    """The twin costs 12 and a fee of 3, so it fits in 22 alone, and not beside the second test."""
    return readable(22, {"lab": {"fee": 3, "features": ["twin", "noise"]}})


@pytest.mark.parametrize("kind", KINDS)
def test_the_near_copy_stands_in_and_the_note_names_it(kind, policies):
    case = decide(policies[kind], BORDERLINE, unavailable="marker", substitute=True)
    assert "twin" in case.bought
    assert case.spent == sum(PRICES[test] for test in case.bought)
    assert case.notes == ["marker was unavailable.", "twin is a substitute for marker."]


@pytest.mark.parametrize("kind", ["panel", "plan"])
def test_it_saves_money_and_is_bought_only_on_request(kind, policies):
    without, asked = (policies[kind].apply(FRESH, "marker", substitute=s) for s in (False, True))
    assert not without["bought"].str.contains("twin").any()
    assert cost(asked) < cost(without) - 10


@pytest.mark.parametrize("kind", KINDS)
def test_neither_a_dear_copy_nor_noise_is_worth_its_price(kind, policies):
    filled = policies[kind].apply(FRESH, ["marker", "twin"], substitute=True)
    assert set(filled["bought"]) <= {"", "second"}


@pytest.mark.parametrize("kind", KINDS)
def test_the_request_changes_nothing_while_every_test_can_be_had(kind, policies):
    rows = markers(200, seed=2, blanks=0.2)
    assert policies[kind].apply(rows, substitute=True).equals(policies[kind].apply(rows))


def test_a_test_that_fails_midway_is_replaced_beside_those_still_awaited(policies):
    case = policies["panel"].start(substitute=True)
    case.tell({"age": 50})
    case.skip("marker")
    assert case.next_tests == ["twin", "second"]
    case.tell({"twin": 3.5})
    case.skip("second")
    assert (case.decision, case.bought, case.spent) == ("ill", ["twin"], 12)


@pytest.mark.parametrize("kind", ["panel", "tree"])
@settings(max_examples=30, deadline=None, derandomize=True)
@given(skips=st.lists(st.booleans(), min_size=7, max_size=7), reverse=st.booleans())
def test_no_order_of_failures_passes_the_budget(kind, under_a_budget, skips, reverse):
    case, fails = under_a_budget[kind].start(substitute=True), dict(zip(PRICES, skips, strict=True))
    while tests := case.next_tests:
        test = tests[-reverse]
        case.skip(test) if fails[test] else case.tell({test: BORDERLINE[test]})
    assert case.spent <= 22


def test_under_a_budget_the_substitute_is_bought_where_it_fits(under_a_budget):
    panel = under_a_budget["panel"]
    assert decide(panel, BORDERLINE, unavailable="marker", substitute=True).bought == ["second"]
    assert decide(panel, BORDERLINE, unavailable=["marker", "second"], substitute=True).spent == 15


def test_the_command_replaces_a_missing_column_and_a_test_left_out_at_the_prompt(
    policies, run, tmp_path
):
    policies["panel"].save(tmp_path / "policy.json")
    (tmp_path / "new.csv").write_text("age,twin,second\n50,3.5,1\n", "utf-8")
    printed = run("apply", tmp_path / "policy.json", tmp_path / "new.csv", "--substitute").stdout
    (row,) = csv.DictReader(io.StringIO(printed))
    assert (row["decision"], row["bought"], row["spent"]) == ("ill", "twin, second", "20")
    shown = run("apply", tmp_path / "policy.json", "--substitute", stdin="50\n\n1\n3.5\n").stdout
    assert "Decision: y is ill" in shown
    assert "twin is a substitute for marker." in shown


def test_a_version_1_file_says_that_it_holds_none(run):
    file = Path(__file__).with_name("version-1.policy.json")
    with pytest.raises(InputError, match="no substitutes"):
        load_policy(file).start(substitute=True)
    assert "version 1" in run("apply", file, "--substitute", status=2).stderr
