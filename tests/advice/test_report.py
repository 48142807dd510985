"""What the report says, and `probing_gym.advise`, which gives it in Python."""

import copy
import json
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import probing_gym
from probing_gym import InputError
from probing_gym.reports import advice_report
from probing_gym.reports.advice_report import as_keywords
from probing_gym.reports.advice_text import advice_text
from probing_gym.reports.advice_words import Words

JARGON = r"\b(folds?|held[- ]out|splits?|recall|intervals?|cross-validat\w+)\b"
QUICK = {"target": "y", "holdout": 0.4, "progress": False}


def patients(rows=500):
    """One in ten is ill. The marker shows it, and shoe size does not."""
    rng = np.random.default_rng(0)
    ill = np.arange(rows) % 10 == 0
    columns = {"marker": rng.normal(3 * ill).round(2), "shoe": rng.normal(40, 3, rows).round(1)}
    return pd.DataFrame(columns).assign(y=np.where(ill, "ill", "well"))


@pytest.fixture(scope="module")
def report():
    demands = {"min_recall": {"ill": 0.8}, "current": ["marker", "shoe"]}
    return probing_gym.advise(patients(), prices=2, error_cost=200, **demands, **QUICK)


def answer(report):
    return str(report).split("\n\n")[0]


def test_the_answers_figures_are_those_of_the_policy_on_the_rows_set_aside(report):
    frame = patients()
    rows = frame.iloc[report.document["held_out"]["lines"]]
    decided = report.policy.apply(rows.drop(columns="y")).decision
    missed = ((decided == "well") & (rows.y == "ill")).sum()
    alarms = ((decided == "ill") & (rows.y == "well")).sum()
    well = (rows.y == "well").sum()
    assert (rows.y == "ill").sum() == 20
    assert report.document["recall"] == pytest.approx(
        {"ill": 1 - missed / 20, "well": 1 - alarms / well}
    )
    said = answer(report)
    assert said.startswith("Buy marker, for 2.00 a case.\n")
    assert f"a case then costs {2 + 200 * (missed + alarms) / len(rows):.2f} " in said
    assert f"finds {100 - 5 * missed} of 100 'ill' cases" in said
    assert f"false alarm on {100 * alarms / well:.0f} of 100 'well' cases" in said
    assert "Your floor of 80 in 100 for 'ill'" in said
    assert re.search(rf"^ill +20 +{missed} +{alarms} ", str(report), re.M)


def test_the_saving_is_against_todays_practice_where_that_is_given(report):
    """Today's shoe size costs 2, and changes no decision."""
    assert re.search(r"today's practice \(marker and shoe\).* saves 2\.00 a case", answer(report))
    assert "buying everything" not in answer(report)


def test_a_loss_that_could_be_chance_is_not_called_a_saving(report):
    document = copy.deepcopy(report.document)
    document["current"]["price"] = 2
    document["policy"]["savings"]["current"] = {"mean": -3, "low": -7, "high": 1}
    assert "spends the same on tests. With mistakes it loses 3.00" in advice_text(Words(document))


def test_a_tree_leads_with_its_own_figures(ward):
    document = ward[2]
    said, tree = advice_text(Words(document)).split("\n\n")[0], document["sequential"]
    assert said.startswith("Buy pain for every case, and s")
    assert f"for {tree['spent_per_case']:.2f} a case on average" in said
    assert f"costs {tree['cost_per_case']['mean']:.2f} " in said
    assert f"{document['price']:.2f}" not in said


def test_a_class_that_is_never_found_is_warned_of_at_once_with_a_remedy_that_works():
    asked = {"prices": 50, "error_cost": 100, **QUICK}
    lines = str(probing_gym.advise(patients(), **asked)).splitlines()
    assert lines[0] == "Buy nothing."
    assert lines[1].startswith("Warning: This policy never finds 'ill'")
    assert "min_recall={'ill': 0.9}" in lines[1]
    mended = probing_gym.advise(patients(), min_recall={"ill": 0.9}, **asked)
    assert "never finds" not in str(mended)
    assert mended.document["recall"]["ill"] >= 0.9


def test_thin_data_is_part_of_the_answer():
    thin = probing_gym.advise(patients(100), prices=1, error_cost={"ill": 5_000, "": 100}, **QUICK)
    assert "Warning: The data is too thin" in answer(thin)
    # To find all of 4 shows no more than 0.025 ** (1 / 4), which is 39.8%.
    assert "finds 100 of 100 'ill' cases (likely range 39 to 100)" in answer(thin)


def test_a_floor_that_hides_the_other_class_is_not_answered_with_a_second_floor():
    asked = {"prices": 2, "error_cost": 100, "budget": 0, "min_recall": {"ill": 0.9}, **QUICK}
    warning = str(probing_gym.advise(patients(100), **asked)).splitlines()[1]
    assert re.search("never finds 'well'.* lower the floor", warning)


def test_the_error_costs_at_which_the_advice_changes_are_true():
    asked = {"prices": 2, **QUICK}
    report = probing_gym.advise(patients(), error_cost=200, **asked)
    edge = float(re.search(r"^up to ([\d.]+) +0\.00 +none$", str(report), re.M)[1])
    assert re.search(rf"^above {edge:.2f} \(as now\) +2\.00 +marker$", str(report), re.M)
    for factor, buy in [(0.95, []), (1.05, ["marker"])]:
        assert probing_gym.advise(patients(), error_cost=factor * edge, **asked).policy.tests == buy


def test_like_warnings_are_one_line_after_the_answer():
    frame = patients().assign(**{f"site{n}": n for n in range(20)}, gone=None, lost=None)
    said = str(probing_gym.advise(frame, prices=2, error_cost=200, **QUICK))
    (warning,) = [line for line in said.splitlines() if "constant" in line]
    (note,) = [line for line in said.splitlines() if "Left out" in line]
    assert all(f"'site{n}'" in warning for n in range(20))
    assert "'gone'" in note
    assert "'lost'" in note
    assert said.index(warning) > said.index("What a case costs")


def test_the_planners_paths_and_what_the_rule_gives_up_are_shown(ward):
    document = copy.deepcopy(ward[2])
    document["planner"] = {
        **{key: document[key] for key in ("cost_per_case", "mistakes_per_case", "error")},
        "spent_per_case": 9,
        "saving": {"mean": 4, "low": 1, "high": 7},
        "saves_at_least": 2,
        "orders": {"swab": 1, "scan": 0.25},
        "paths": [{"tests": ["swab", "scan"], "share": 0.25, "spent": 75, "decisions": {"ill": 1}}],
    }
    for kind in ("tree", "planner"):
        document["policy"]["kind"] = kind
        said = advice_text(Words(document))
        assert "readable rule costs 4.00 a case more than the planner" in said
        assert re.search("25% +75.00 +swab, scan +ill 100%", said)
        assert "If pain is chest" in said
    document["planner"]["saving"]["low"] = -1
    assert "very likely at least 2.00 more" in advice_text(Words(document))
    document["planner"]["saves_at_least"] = -0.5
    assert "may save 4.00 a case, but that could be chance" in advice_text(Words(document))
    document["readable_meets_floors"] = False
    assert "--policy" not in advice_text(Words(document))


def test_a_saved_plans_paths_are_those_that_it_takes():
    frame = patients(200)
    report = probing_gym.advise(frame, prices=2, error_cost=200, policy="planner", **QUICK)
    rows = frame.iloc[report.document["held_out"]["lines"]]
    taken = report.policy.apply(rows.drop(columns="y")).bought.value_counts(normalize=True)
    paths = report.document["planner"]["paths"]
    assert {", ".join(path["tests"]): path["share"] for path in paths} == pytest.approx(dict(taken))
    assert "How the plan works" in str(report)


def test_no_word_needs_statistics(report, ward):
    for document in (report.document, ward[2]):
        assert not re.search(JARGON, advice_text(Words(document, full=True)), re.I)


def test_a_frame_a_file_and_the_command_give_the_same_advice(report, run, tmp_path):
    patients().to_csv(file := tmp_path / "cases.csv", index=False)
    flags = ["--target", "y", "--prices", 2, "--error-cost", 200, "--holdout", 0.4]
    flags += ["--min-recall", "ill=80%", "--current", "marker,shoe", "--json"]
    demands = {"min_recall": "ill=0.8", "current": "all"}
    from_file = probing_gym.advise(file, prices="2", error_cost="200", **demands, **QUICK)
    assert from_file.document == run("advise", file, *flags)
    elsewhere = {"file": "", "held_out": ""}
    assert from_file.document | elsewhere == report.document | elsewhere


def test_a_notebooks_view_keeps_its_styles_and_its_users_text_to_itself():
    frame = patients().rename(columns={"marker": "<script>$x$"})
    view = probing_gym.advise(frame, prices=2, error_cost=200, **QUICK)._repr_html_()
    (root,) = BeautifulSoup(view, "html.parser").find_all(recursive=False)
    assert "mathjax_ignore" in root["class"]
    assert root.find("script") is None
    assert "Buy <script>$x$, for 2.00 a case." in root.text
    rules = re.findall(r"([^{}]+)\{[^{}]*\}", root.style.text)
    selectors = [selector.strip() for rule in rules for selector in rule.split(",")]
    assert {selector.split()[0] for selector in selectors} == {".probing-gym-advice"}


def test_the_policy_and_the_page_are_written_but_over_no_file_of_the_users(report, tmp_path):
    report = probing_gym.AdviceReport(report.policy, copy.deepcopy(report.document))
    report.save(tmp_path / "policy.json")
    report.write(tmp_path)
    assert probing_gym.load_policy(tmp_path / "policy.json").tests == ["marker"]
    assert json.loads((tmp_path / "advice.json").read_text("utf-8")) == report.document
    (tmp_path / "frontier.png").write_text("mine", "utf-8")
    for write, place in [(report.write, tmp_path), (report.save, tmp_path / "frontier.png")]:
        with pytest.raises(InputError, match="overwrite"):
            write(place)


def test_progress_shows_in_a_log_and_a_full_disk_leaves_the_answer(run, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left")

    monkeypatch.setattr(advice_report.AdviceReport, "save", fail)
    done = run("advise", "heart", "--holdout", 0.5, "--save", tmp_path / "policy.json", status=2)
    assert done.stderr.startswith("  0% ")
    assert done.stdout.startswith("Buy ")
    assert "Saved" not in done.stdout


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"target": None}, "`target`"),
        ({"prices": None}, "`prices`"),
        ({"error_cost": None}, "`error_cost`"),
        ({"min_recall": {"ill": 95}}, "`min_recall`"),
        ({"min_recal": {"ill": 0.9}}, "Did you mean 'min_recall'"),
        ({"require": ["marker"], "budget": 1}, "`budget`"),
        ({"policy": "plan"}, "Did you mean 'planner'"),
        ({"holdout": "a third"}, "`holdout`"),
        ({"seed": -1}, "`seed`"),
        ({"save": "."}, "`save` names the folder"),
        ({"out": 5}, "`out`"),
    ],
)
def test_bad_keywords_are_refused_as_keywords_before_the_work(keywords, cause, capsys):
    with pytest.raises(InputError, match=cause) as refusal:
        probing_gym.advise(patients(), **{"target": "y", "prices": 2, "error_cost": 9} | keywords)
    assert "--" not in str(refusal.value)
    assert capsys.readouterr().err == ""


def test_flags_are_reworded_and_users_text_is_not():
    for flags, keywords in {
        "pass --type 'my ward=number' to say so.": "pass types={'my ward': 'number'} to say so.",
        "pass --drop 'it'\"'\"'s' to leave": 'pass drop="it\'s" to leave',
        "or pass --kind classification.": "or pass kind='classification'.",
        "Pass --skip-bad-rows to drop it.": "Pass skip_bad_rows=True to drop it.",
        "'--x' holds a--b and 'pass --on'": "'--x' holds a--b and 'pass --on'",
    }.items():
        assert as_keywords(flags) == keywords
