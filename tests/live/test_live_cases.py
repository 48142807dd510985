"""A live learner's declaration, its cases, their outcomes, and past cases."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probing_gym import InputError, LiveLearner

DECLARED = {
    "tests": {"age": (20, 90), "marker": (0, 10, "mg/L"), "scan": ["clear", "shadow"]},
    "prices": {"marker": 5, "scan": 20},
    "groups": {"visit": {"fee": 3, "features": ["marker", "scan"]}},
    "context": "age",
    "classes": ["well", "ill"],
    "error_cost": {"ill": 900, "well": 100},
    "agent": "buy-all",
}
RESULTS = {"age": 50, "marker": 2, "scan": "clear"}


@pytest.fixture
def make(tmp_path):
    return lambda **changes: LiveLearner(tmp_path / "state", **DECLARED | changes)


def decided(learner, id=None, **results):
    case = learner.start(id=id)
    while tests := case.next_tests:
        case.tell({test: (RESULTS | results)[test] for test in tests})
    return case


def test_a_case_asks_for_context_and_then_for_tests_and_its_outcome(make):
    learner = make(label_price=2)
    case = learner.start(id=np.int64(17))
    assert (case.id, case.next_tests, learner.open_cases) == (17, ["age"], [case])
    case.tell({"Age": "61"})
    assert case.next_tests == ["marker", "scan"]
    case.tell({"scan": " Shadow"})
    assert (case.next_tests, case.spent) == (["marker"], 23)
    with pytest.raises(InputError, match="not decided yet"):
        case.wants_outcome  # noqa: B018
    case.tell({"marker": "2,5 mg/L"})
    assert (case.done, case.bought, case.spent, case.notes) == (True, ["scan", "marker"], 28, [])
    assert (case.decision, case.chances, case.wants_outcome) == ("ill", {}, True)
    assert (learner.open_cases, learner.awaiting_outcomes) == ([], [case])
    learner.learn("17", "Well")
    assert (case.outcome, learner.awaiting_outcomes) == ("well", [])
    assert learner.totals == {
        "cases": 1,
        "decided": 1,
        "outcomes": 1,
        "spent_on_tests": 28,
        "spent_on_outcomes": 2,
        "cost_of_mistakes": 100,
    }


def test_odd_results_are_noted_and_only_those_that_were_told_are_paid(make):
    learner = make()
    case = decided(learner, age=None, marker=99, scan="blurred")
    assert case.spent == 28
    assert case.notes == [
        "age has no result.",
        "marker is 99, outside its range of 0 to 10, and was taken for 15.",
        "scan is 'blurred', a category not seen before, and was not used.",
    ]
    case = learner.start("age")
    case.skip("scan")
    assert case.next_tests == ["marker"]
    case.skip("marker")
    assert (case.done, case.spent, len(case.notes)) == (True, 0, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.learn("nobody", "ill"), "no case 'nobody'"),
        (lambda learner: learner.learn("known", "ill"), "outcome already: 'well'"),
        (lambda learner: learner.learn("known", "well"), "outcome already"),
        (lambda learner: learner.learn("open", "ill"), "not decided yet"),
        (lambda learner: learner.learn("decided", "sick"), "Unknown outcome 'sick'"),
        (lambda learner: learner.start(id="open"), "exists already"),
        (lambda learner: learner.start(id=float("nan")), "text or a whole number"),
        (lambda learner: learner.start("P-17"), r"start\(id=...\)"),
        (lambda learner: learner.case("open").tell({"scan": "clear", "marker": "x"}), "a number"),
        (lambda learner: learner.case("open").tell({"marker": "3 g"}), "a number in mg/L"),
        (lambda learner: learner.case("open").tell({"age": 40}), "not asked for"),
        (lambda learner: learner.case("decided").tell({"scan": "clear"}), "is decided"),
        (lambda learner: learner.case("open").skip("scan", "x-ray"), "Unknown test"),
    ],
)
def test_a_bad_call_is_a_clear_error_and_changes_nothing(make, tmp_path, call, message):
    learner = make()
    learner.learn(decided(learner, "known").id, "well")
    decided(learner, "decided")
    learner.start(id="open").tell({"age": 30})
    before = (tmp_path / "state").read_bytes(), learner.totals
    with pytest.raises(InputError, match=message):
        call(learner)
    assert ((tmp_path / "state").read_bytes(), learner.totals) == before
    assert learner.case("open").next_tests == ["marker", "scan"]


def test_an_outcome_that_was_not_wanted_is_free_and_is_learnt(make):
    learner = make(label_price=10**9)
    case = decided(learner)
    assert (case.decision, case.wants_outcome, learner.awaiting_outcomes) == ("ill", False, [])
    learner.learn(case.id, "well")
    assert (decided(learner).decision, learner.totals["spent_on_outcomes"]) == ("well", 0)


def test_an_outcome_that_was_given_up_may_still_come(make):
    learner = make()
    case = decided(learner)
    learner.learn(case.id, None)
    assert (learner.awaiting_outcomes, learner.totals["outcomes"]) == ([], 0)
    learner.learn(case.id, "ill")
    assert case.outcome == "ill"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tests": ["age", "marker"]}, "Give a dict"),
        ({"tests": {"age": (90, 20)}}, "lowest and highest"),
        ({"tests": {"age": (0, np.inf)}}, "lowest and highest"),
        ({"tests": {"age": "years"}}, "rough range"),
        ({"tests": {"scan": ["clear", "clear"]}}, "different categories"),
        ({"target": "age"}, "a name of its own"),
        ({"prices": {"marker": 5}}, "no price for 'scan'"),
        ({"prices": {"marker": 5, "scam": 1}}, "Did you mean 'scan'"),
        ({"classes": None}, "what an outcome can be"),
        ({"label_range": (0, 1)}, "what an outcome can be"),
        ({"error_cost": {"ill": 900}}, "no cost for deciding 'ill'"),
        ({"budget": -1}, "budget is -1"),
        ({"expected_cases": 0}, "expected_cases is 0"),
        ({"label_prise": 1}, "Did you mean 'label_price'"),
        ({"decimal": ","}, "is for reading past"),
    ],
)
def test_a_bad_declaration_is_a_clear_error_and_makes_no_file(make, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)
    assert not (tmp_path / "state").exists()


@pytest.mark.filterwarnings("ignore:.*blanked 1 cell")
@pytest.mark.parametrize("declared", [{}, {"tests": {"dose": (0, 3)}, "label_range": (0, 9)}])
def test_past_cases_are_read_from_a_file_as_it_was_saved(tmp_path, declared):
    rows = [f"{dose / 10};{3 * dose / 10}".replace(".", ",") for dose in range(30)]
    (tmp_path / "past.csv").write_text("\n".join(["Dose;Effect", *rows, "-9;4,5"]))
    options = {"target": "effect", "prices": 0.1, "error_cost": 1, "past": tmp_path / "past.csv"}
    LiveLearner(tmp_path / "state", **options, **declared, missing="-9")
    (tmp_path / "past.csv").unlink()
    case = LiveLearner.open(tmp_path / "state").start()
    case.tell({"dose": 2})
    assert case.decision == pytest.approx(6, abs=0.2)
    case = LiveLearner.open(tmp_path / "state").start()
    case.tell({"dose": -9})
    assert case.notes[0].endswith("ose has no result.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("marker,outcome\n1,ill\n2,sick\n", "line 3: Unknown outcome 'sick'"),
        ("marker,outcome\n1,ill\nhigh,well\n", "line 3: marker is 'high'"),
        ("marker,result\n1,ill\n2,well\n", "needs the outcomes"),
        ("other,outcome\n1,ill\n2,well\n", "no column for any test"),
        ("marker,outcome\n1,\n2,\n", "No case in past.csv has an outcome"),
    ],
)
def test_bad_past_cases_are_a_clear_error(make, tmp_path, text, message):
    (tmp_path / "past.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        make(past=tmp_path / "past.csv")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True), st.sampled_from(["thrifty", "random"]), st.booleans())
def test_any_calls_keep_the_budget_and_come_back_from_the_file(
    tmp_path_factory, rng, agent, sequential
):
    path = tmp_path_factory.mktemp("live") / "state"
    options = {"agent": agent, "sequential": sequential, "budget": 25, "expected_cases": 4}
    learner, cases = LiveLearner(path, **DECLARED | options), []
    for _ in range(40):
        case = rng.choice([None, *(case for case in cases if case.outcome is None)])
        if case is None:
            cases.append(learner.start(rng.sample(list(RESULTS), rng.randrange(2))))
        elif case.done:
            learner.learn(case.id, rng.choice(["ill", "well", None]))
        elif rng.random() < 0.2:
            case.skip(rng.choice(list(RESULTS)))
        else:
            test = rng.choice(case.next_tests)
            case.tell({test: rng.choice([RESULTS[test], None])})
    again = LiveLearner.open(path)
    for case in cases:
        same = again.case(case.id)
        assert case.spent <= 25
        assert (repr(case), case.notes) == (repr(same), same.notes)
    assert again.totals == learner.totals
