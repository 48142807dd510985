"""Saved policies, on live cases and on sheets."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import probing_gym
from advice.markers import decide
from probing_gym import InputError
from probing_gym.advice.advise import advise

PRICES = {"pain": 2, "swab": 30, "scan": 40, "shoe": 1}


@pytest.fixture
def policy(ward):
    return probing_gym.load_policy(ward[0] / "tree.json")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("kind", ["panel", "tree"])
def test_a_replay_on_held_out_rows_pays_for_what_it_reads_and_costs_what_was_said(kind, ward):
    folder, frame, document = ward
    policy, costs = probing_gym.load_policy(folder / f"{kind}.json"), []
    for row in frame.iloc[np.array(document["held_out"]["lines"]) - 2].to_dict("records"):
        case, read = policy.start(), set()
        while tests := case.next_tests:
            read |= set(tests) - {"age"}
            case.tell({name: row[name] for name in tests})
        bill = sum(PRICES[name] for name in read) + 5 * bool(read & {"swab", "scan"})
        assert (set(case.bought), case.spent) == (read, bill)
        costs.append(bill + 400 * (case.decision != row["y"]))
    said = (document["sequential"] if kind == "tree" else document)["cost_per_case"]
    assert np.mean(costs) == pytest.approx(said["mean"])
    assert policy.cost_per_case == said


def test_apply_on_the_held_out_rows_agrees_and_never_reads_an_unbought_cell(ward, run, tmp_path):
    folder, frame, document = ward
    held = frame.iloc[np.array(document["held_out"]["lines"]) - 2].astype(object)
    held.loc[held["pain"] == "chest", "scan"] = "never read"
    held.loc[held["pain"] == "belly", "swab"] = "never read"
    held.to_csv(tmp_path / "held.csv", index=False)
    filled = run("apply", folder / "tree.json", tmp_path / "held.csv", "--json")
    assert filled["cost_per_case"] == pytest.approx(document["policy"]["cost_per_case"]["mean"])
    assert "never read" not in json.dumps(filled)


def test_a_policy_of_format_version_1_still_decides():
    """It was saved from `clinic`, where troponin settles chest pain for $5 + $52 + $8."""
    policy = probing_gym.load_policy(Path(__file__).with_name("version-1.policy.json"))
    case = decide(policy, {"age": 61, "examination": "chest pain", "troponin": "raised"})
    assert (case.decision, case.bought, case.spent) == ("ill", ["examination", "troponin"], 65)


def test_a_live_case_goes_step_by_step_on_raw_results(policy):
    case = policy.start()
    assert case.next_tests == ["age"]
    case.tell({"Age": "55"})
    assert case.next_tests == ["pain"]
    case.tell({"pain": " BELLY "})
    assert (case.next_tests, case.done) == (["scan"], False)
    case.tell({"scan": "18,2"})
    assert (case.done, case.decision, case.spent, case.notes) == (True, "ill", 47, [])
    assert case.chances["ill"] == pytest.approx(0.95, abs=0.04)


def test_a_refused_result_leaves_the_case_as_it_was(ward):
    case = probing_gym.load_policy(ward[0] / "panel.json").start(unavailable="age")
    for results, cause in [
        ({"pain": "chest", "scan": "high"}, "plain number"),
        ({"scan": float("inf")}, "plain number"),
        ({"shoe": 40}, "not asked for"),
        ({"pian": "chest"}, "Did you mean 'pain'"),
        (["chest"], "dict"),
    ]:
        with pytest.raises(InputError, match=cause):
            case.tell(results)
        assert (case.next_tests, case.spent) == (["pain", "swab", "scan"], 0)
    with pytest.raises(InputError, match="not decided"):
        _ = case.decision


def test_an_unavailable_test_is_not_charged_and_leaves_honest_doubt(policy):
    case = decide(policy, {"age": 52, "pain": "belly"}, unavailable=["scan"])
    assert (case.spent, case.notes) == (2, ["scan was unavailable."])
    assert case.chances["ill"] == pytest.approx(0.5, abs=0.1)


def test_an_unseen_category_and_a_wild_number_are_reported(policy):
    case = decide(policy, {"age": 5200, "pain": "elbow", "swab": "positive", "scan": 18})
    assert case.decision == "ill"
    assert "far outside" in case.notes[0]
    assert "'elbow', a category not seen before" in case.notes[1]


def test_a_number_is_predicted_from_a_stand_in_for_a_missing_test(pose):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 1_000, 400)
    b = days / 100 + rng.normal(size=400)
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    policy = advise(pose({"seen": seen, "b": b, "y": days / 100 + b}, 100)).policy("panel")
    results = {"seen": "11 Mar 2022", "b": 9}  # Day 800.
    assert decide(policy, results).decision == pytest.approx(17, abs=0.01)
    assert decide(policy, results, unavailable="b").decision == pytest.approx(16, abs=0.3)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[: len(text) // 2], "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[1]", "not a policy"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade"),
        (lambda text: text.replace("30.0", "31.0", 1), "damaged"),
        (lambda text: text.replace('"root"', '"rot"'), "damaged"),
        (lambda text: text.replace('"sha256"', '"sha"'), "damaged"),
    ],
)
def test_a_damaged_policy_is_refused(damage, cause, ward, run, tmp_path):
    file = tmp_path / "policy.json"
    file.write_text(damage((ward[0] / "tree.json").read_text("utf-8")), "utf-8")
    assert cause in run("apply", file, status=2).stderr


def test_a_policy_survives_another_tools_layout(ward, tmp_path):
    content = json.loads((ward[0] / "tree.json").read_text("utf-8"))
    text = json.dumps(content, indent=1, sort_keys=True).replace("30.0,", "30,")
    (tmp_path / "policy.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert probing_gym.load_policy(tmp_path / "policy.json").tests == ["pain", "swab", "scan"]


def test_the_prompt_asks_again_after_a_bad_result_and_ends_cleanly(ward, run):
    file = ward[0] / "tree.json"
    shown = run("apply", file, stdin="old\n50\nchest\nnegative\n").stdout
    assert "Give a plain number" in shown
    assert "Decision: y is well" in shown
    assert "Spent 37.00 on pain and swab" in shown
    assert run("apply", file, "--json", stdin="50\nchest\n\n")["notes"] == ["swab was unavailable."]
    assert "ended before 'pain'" in run("apply", file, stdin="50\n", status=2).stderr


def test_a_sheet_says_what_each_case_still_needs(ward, run, tmp_path):
    sheet = tmp_path / "new.csv"
    sheet.write_text("Name;AGE;Pain;Scan\nAl;50;belly;18,5\nBo;50;belly;\nCy;50;chest;\n", "utf-8")
    result = run("apply", ward[0] / "tree.json", sheet)
    al, bo, cy = rows_of(result.stdout.replace(",", ".").replace(";", ","))
    assert (al["Name"], al["decision"], al["status"], al["spent"]) == ("Al", "ill", "decided", "47")
    assert (bo["status"], bo["next_tests"]) == ("provisional", "scan")
    assert (cy["spent"], cy["notes"]) == ("2", "swab was unavailable.")
    assert "no column 'swab'" in result.stderr


def test_a_filled_sheet_can_be_filled_again(ward, run, tmp_path):
    first, second = tmp_path / "1.csv", tmp_path / "2.xlsx"
    first.write_text("age,pain,notes\n50,chest,my own\n", "utf-8")
    run("apply", ward[0] / "tree.json", first, "--out", second)
    (row,) = rows_of(run("apply", ward[0] / "tree.json", second).stdout)
    assert (len(row), row["notes"], row["policy_spent"]) == (10, "my own", "2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("height,weight\n1,2\n", "none of the policy's columns"),
        ("age,pain,scan\n50,belly,9\n50,belly,high\n", "line 3: scan is 'high'"),
        ("age,pain,scan\n50,belly,9\n50,belly\n", "line 3"),
    ],
)
def test_a_bad_sheet_is_refused_and_nothing_is_written(text, cause, ward, run, tmp_path):
    (tmp_path / "new.csv").write_text(text, "utf-8")
    arguments = ward[0] / "tree.json", tmp_path / "new.csv", "--out", tmp_path / "out.csv"
    assert cause in run("apply", *arguments, status=2).stderr
    assert not (tmp_path / "out.csv").exists()


def test_no_cell_of_a_filled_sheet_is_a_formula(ward, run, tmp_path):
    sheet = tmp_path / "new.csv"
    sheet.write_text("=1+1,age,pain,scan\n@SUM(A1),50,=2+2,-3.5\n-2+3,50,chest,1\n", "utf-8")
    first, second = rows_of(run("apply", ward[0] / "tree.json", sheet).stdout)
    assert (first["'=1+1"], first["pain"], first["scan"]) == ("'@SUM(A1)", "'=2+2", "-3.5")
    assert second["'=1+1"] == "'-2+3"
    run("apply", ward[0] / "tree.json", sheet, "--out", tmp_path / "out.xlsx")
    page = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (page["A1"].value, page["D2"].value) == ("=1+1", -3.5)
    assert {cell.data_type for row in page.iter_rows() for cell in row} == {"s", "n"}
