"""What inspect guesses and warns of, and the flags that overrule it."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from probing_gym.cli import main


@pytest.fixture
def ward(tmp_path):
    rng = np.random.default_rng(0)
    ill = rng.random(200) < 0.4
    frame = pd.DataFrame(
        {
            "row": rng.permutation(200) + 1,
            "PatientID": rng.integers(1000, 1080, 200),
            "remark": [f"seen by doctor {n}" for n in range(200)],
            "amount paid": rng.choice(10**5, 200, replace=False),
            "pulse": rng.normal(70 + 10 * ill, 10).round(1),
            "site": "north",
            "treated": np.where(ill, "yes", "no"),
            "scan": np.where(ill & (rng.random(200) < 0.5), np.nan, rng.normal(size=200).round(2)),
            "weight": np.where(rng.random(200) < 0.1, -999, rng.normal(70, 9, 200).round()),
            "grade": rng.integers(1, 4, 200),
            "y": ill.astype(int),
        }
    )
    frame.to_csv(tmp_path / "ward.csv", index=False)
    return tmp_path / "ward.csv"


def types(document):
    return {feature["name"]: feature["type"] for feature in document["features"]}


def test_ids_and_free_text_are_left_out_and_nothing_else(ward, inspect):
    read = inspect(ward, "--target", "y")
    assert [column["name"] for column in read["left_out"]] == ["row", "PatientID", "remark"]


def test_each_trap_is_warned_of_and_no_honest_column(ward, inspect):
    warnings = {(w["column"], w["kind"]) for w in inspect(ward, "--target", "y")["warnings"]}
    assert warnings == {
        ("site", "constant"),
        ("treated", "gives the target away"),
        ("scan", "blanks predict the target"),
        ("weight", "code for a blank"),
    }


def test_a_copy_of_a_numeric_target_in_other_units_gives_it_away(write, inspect):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    text = "copy,sensor,y\n" + "".join(f"{y * 1.8 + 32},{y + e / 4},{y}\n" for y, e in rows)
    assert [w["column"] for w in inspect(write(text), "--target", "y")["warnings"]] == ["copy"]


def test_a_column_that_explains_only_a_few_huge_targets_gives_nothing_away(write, inspect):
    rng = np.random.default_rng(0)
    sizes = np.append(rng.uniform(5e4, 1e5, 10), rng.random(290))
    text = "size,copy,y\n" + "".join(f"{a},{2 * (y := a + rng.normal())},{y}\n" for a in sizes)
    assert [w["column"] for w in inspect(write(text), "--target", "y")["warnings"]] == ["copy"]


def test_flags_overrule_the_guesses(ward, inspect):
    flags = ["--type", "row=number", "--type", "GRADE=category", "--drop", "site,treated"]
    read = inspect(
        ward, "--target", "y", "--missing", "weight=-999", "--kind", "regression", *flags
    )
    assert read["kind"] == "regression"
    assert types(read) == {
        **dict.fromkeys(["row", "amount paid", "pulse", "scan", "weight"], "number"),
        "grade": "category",
    }
    assert read["features"][4]["min"] > 0


@pytest.mark.parametrize(
    ("column", "flags", "categories"),
    [
        ("+ - + -", [], {"+": 2, "-": 2}),
        ("none mild none NA", [], {"mild": 1, "none": 2}),
        ("EU NA EU NA", ["--not-missing", "NA"], {"EU": 2, "NA": 2}),
        ("Aa aa aa AA", [], {"aa": 4}),
        ("Aa aa aa AA", ["--case-sensitive"], {"AA": 1, "Aa": 1, "aa": 2}),
        ("2 3 4 5more", [], {"2": 1, "3": 1, "4": 1, "5more": 1}),
        ("10 2.0 2 10", ["--type", "a=category"], {"2": 2, "10": 2}),
        ("007 07 7 7", ["--type", "a=category"], {"007": 1, "07": 1, "7": 2}),
    ],
)
def test_categories_are_what_a_person_would_see(column, flags, categories, write, inspect):
    text = "a,y\n" + "".join(f"{cell},{n % 2}\n" for n, cell in enumerate(column.split()))
    assert inspect(write(text), "--target", "y", *flags)["features"][0]["categories"] == categories


@pytest.mark.parametrize(
    ("text", "target", "flags", "names", "rows"),
    [
        ("400,410,420,y\n1,2,3,a\n2,3,4,b\n", "y", [], ["400", "410", "420"], 2),
        ("0,1,2\n5,6,0\n7,8,1\n", "2", [], ["0", "1"], 2),
        ("0,1,2\n5,6,0\n7,8,1\n", "2", ["--header", "none"], ["0", "1"], 3),
        ("2019,2020\n5,6\n7,8\n", "2020", ["--header", "1"], ["2019"], 2),
        ("red,big,a\nred,small,b\nblue,big,a\n", "2", [], ["0", "1"], 3),
        ("colour,spam\nred,spam\nblue,ham\n", "spam", [], ["colour"], 2),
        ('"a" "y"\n"1" 5 0\n"2" 6 1\n"3" 7 1\n', "y", [], ["a"], 3),
        ("a,y\ngood,0\naverage,1\npoor,0\naverage,1\n", "y", [], ["a"], 4),
        ("a,y\ngood,0\npoor,1\naverage,1\n", "y", ["--keep-rows"], ["a"], 3),
        ("BMI,y\n21,0\n32,1\n", "y", [], ["BMI"], 2),
        ("a:y\n1:0\n2:1\n", "y", ["--separator", ":"], ["a"], 2),
        ("| a | y |\n|---|---|\n| 1 | 0 |\n| 2 | 1 |\n", "y", [], ["a"], 2),
    ],
)
def test_the_header_and_the_cases_are_told_apart(text, target, flags, names, rows, write, inspect):
    read = inspect(write(text), "--target", target, *flags)
    assert (list(types(read)), read["rows"]) == (names, rows)


def test_the_terminal_shows_awkward_names_as_they_are(write):
    names = ["<script>", "[red]", "$x$", "=1+1", ":smile:"]
    file = write(",".join([*names, "\x1b[2Jy"]) + "\n1,2,3,4,5,0\n2,3,4,5,6,1\n")
    shown = CliRunner().invoke(main, ["inspect", str(file), "--target", "y"]).stdout
    assert all(name in shown for name in names)
    assert "\x1b" not in shown
