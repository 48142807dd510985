import copy
import html
import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from browser import open_report  # noqa: F401
from probing_gym.reports.advice_page import frontier_figure
from probing_gym.reports.advice_text import advice_text
from probing_gym.reports.advice_words import Words

NAMES = ["<script>", "[red]", "$x$", "=1+1"]
FLAGS = ["--target", "y", "--prices", "1", "--error-cost", "200", "--holdout", "0.5"]


@pytest.fixture
def cases(tmp_path):
    values = np.random.default_rng(0).normal(size=(400, 4)).round(2)
    frame = pd.DataFrame(values, columns=NAMES).assign(y=np.where(values.sum(1) > 0, "<b>", "$^$"))
    frame.to_csv(tmp_path / "cases.csv", index=False)
    return tmp_path / "cases.csv"


def test_awkward_names_stay_text_in_the_terminal_the_page_and_the_plot(cases, run, tmp_path):
    shown = run("advise", cases, *FLAGS, "--out", tmp_path / "out").stdout
    assert "Buy <script>, [red], $x$ and =1+1, for 4.00 a case." in shown
    page = (tmp_path / "out" / "advice.html").read_text("utf-8")
    assert "<script>" not in page
    assert "<b>" not in page
    assert all(html.escape(name) in page for name in NAMES)
    document = json.loads((tmp_path / "out" / "advice.json").read_text("utf-8"))
    assert document == run("advise", cases, *FLAGS, "--json")
    legend = [text.get_text() for text in frontier_figure(document).legends[0].get_texts()]
    assert r"Advised: <script>, [red], \$x\$, =1+1" in legend


def test_the_page_opens_in_a_browser(cases, run, open_report, tmp_path):  # noqa: F811
    run("advise", cases, *FLAGS, "--out", tmp_path / "out")
    shown = open_report(tmp_path / "out" / "advice.html")
    assert "Buy <script>, [red], $x$ and =1+1, for 4.00 a case." in shown.inner_text("main")
    assert shown.locator("img").count() == 1


def test_the_output_fits_a_windows_terminal(cases, command):
    cases.write_text(cases.read_text("utf-8").replace("[red]", "βeta 血"), "utf-8")
    for arguments in (["inspect", cases, *FLAGS[:4]], ["advise", cases, *FLAGS]):
        done = command(*arguments, env={"PYTHONIOENCODING": "cp1252"})
        assert done.returncode == 0, done.stderr
        assert "eta" in done.stdout


def test_the_plot_shows_the_documents_frontier(ward):
    document = ward[2]
    line = frontier_figure(document).axes[0].lines[0]
    points = [[point["price"], point["error"]["mean"]] for point in document["frontier"]]
    assert line.get_xydata().tolist() == points
    assert points[0] == pytest.approx([0, 0.42], abs=0.05)  # Age alone.
    assert points[-1] == pytest.approx([77, 0.06], abs=0.03)


def text(document, **options):
    return advice_text(Words(document, **options))


def test_advice_that_most_splits_reverse_is_called_close(ward):
    document = copy.deepcopy(ward[2])
    assert "close call" not in text(document)
    document["held_out"]["splits"] = 10
    votes = {"pain": (True, 6), "swab": (True, 5), "scan": (False, 4), "shoe": (False, 9)}
    for test in document["tests"]:
        test["buy"], test["bought_in_splits"] = votes[test["name"]]
    assert re.search("The advice on swab and shoe is a close call", text(document))


def test_a_predicted_number_is_written_in_full(run, tmp_path):
    pd.DataFrame(
        {"a": [1, 2] * 50, "b": np.arange(100) ** 2 % 97, "y": [272_280, 272_380] * 50}
    ).to_csv(file := tmp_path / "cases.csv", index=False)
    run("advise", file, *FLAGS[:6], "--kind", "regression", "--save", tmp_path / "policy.json")
    assert "y is 272,280" in run("apply", tmp_path / "policy.json", stdin="1\n").stdout


def test_the_same_table_saved_another_way_gets_the_same_advice(cases, run, tmp_path):
    other = tmp_path / "other.txt"
    pd.read_csv(cases).to_csv(other, sep=";", decimal=",", encoding="utf-16", index=False)
    first, second = (run("advise", file, *FLAGS, "--json") for file in (cases, other))
    assert first | {"file": ""} == second | {"file": ""}


def test_a_users_file_is_never_overwritten(cases, ward, run, tmp_path):
    os.link(cases, tmp_path / "alias.csv")
    for name in ("diary.json", "advice.html", "mine.csv"):
        (tmp_path / name).write_text("mine", "utf-8")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name in ("cases.csv", "alias.csv", "diary.json", "new/../cases.csv"):
        refusal = run("advise", cases, *FLAGS, "--save", tmp_path / name, status=2)
        assert "overwrite" in refusal.stderr
    assert "overwrite" in run("advise", cases, *FLAGS, "--out", tmp_path, status=2).stderr
    for name in ("cases.csv", "mine.csv"):
        refusal = run("apply", ward[0] / "tree.json", cases, "--out", tmp_path / name, status=2)
        assert "overwrite" in refusal.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_earlier_results_are_replaced(cases, run, tmp_path):
    outputs = ["--out", tmp_path / "out", "--save", tmp_path / "policy.json"]
    for seed in (0, 1):
        run("advise", cases, *FLAGS, *outputs, "--seed", seed)
    assert json.loads((tmp_path / "out" / "advice.json").read_text("utf-8"))["seed"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (FLAGS[:4], "--error-cost"),
        (FLAGS[2:], "--target"),
        ([*FLAGS[:4], "--error-cost", "0"], "above 0"),
        ([*FLAGS, "--budget", "-1"], "--budget"),
        ([*FLAGS, "--loss", "absolute"], "holds classes"),
        ([*FLAGS, "--context", "y"], "Unknown context"),
        ([*FLAGS, "--split-by", "y"], "is the target"),
        ([*FLAGS, "--min-recall", "<b>=95"], "such as 0.95 or 95%"),
        ([*FLAGS, "--min-recall", "ill=0.9"], "Unknown class 'ill'"),
        ([*FLAGS, "--require", "[red],=1+1", "--budget", "1"], "--budget"),
        ([*FLAGS, "--current", "xray"], "xray"),
        ([*FLAGS, "--task", "heart"], "one table"),
    ],
)
def test_bad_flags_get_one_message(flags, cause, cases, run):
    said = run("advise", cases, *flags, status=2).stderr
    assert cause in said
    assert said.startswith("Error: ")  # No work was begun.


def test_a_named_task_gets_its_known_answer(run):
    document = run("advise", "--task", "sparse-linear", "--json")
    assert document["buy"] == ["x0", "x2"]
    assert document["cost_per_case"]["mean"] == pytest.approx(0.0333, abs=5e-4)


def test_a_test_that_changes_no_decision_has_no_flip_price(run):
    """Once the right dear test is in, temperature and white cells overturn nothing."""
    lines = run("advise", "clinic").stdout.splitlines()
    skipped = [line for line in lines if " skip " in line]
    assert len(skipped) == 3
    assert all("not even if free" in line for line in skipped)


def test_a_policy_needs_no_extra(ward):
    script = (
        "import sys, probing_gym; case = probing_gym.load_policy(sys.argv[1]).start('age');"
        "case.tell({'pain': 'chest'}); case.tell({'swab': 'positive'});"
        "print(case.decision, {'pandas', 'sklearn', 'openpyxl', 'torch'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, ward[0] / "tree.json"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.strip() == "ill set()"
