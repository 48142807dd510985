"""Floors on recall, against worked examples and the binomial law."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, norm

from probing_gym import load_policy
from probing_gym.advice.advise import advise
from probing_gym.advice.candidates import play
from probing_gym.advice.floors import Floors, Rehearsal
from probing_gym.advice.intervals import ConfidenceInterval
from probing_gym.advice.selection import Selection
from probing_gym.advice.steps import Node
from probing_gym.advice.surcharge import spare_misses
from probing_gym.advice.tree import Grower
from probing_gym.errors import InputError
from probing_gym.learning.predictor import decide


def patients(rows, seed, share=0.1):
    """A cheap marker that the ill exceed by 1, and a scan that they exceed by 4."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < share
    return {
        "marker": rng.normal(ill),
        "scan": rng.normal(4 * ill),
        "y": np.where(ill, "ill", "well"),
    }


def chosen(problem):
    selection = Selection(problem, np.arange(len(problem.labels)), 0)
    return selection, Node(selection.best(), selection.model(selection.best()))


def on_fresh_rows(selection, root, fresh):
    """The recall of the ill, and the cost per case."""
    problem, game = selection.problem, selection.problem.game
    played = play(root, np.column_stack([fresh[name] for name in game.feature_names]), frozenset())
    ill = game.classes.index("ill")
    right = (played.decisions(selection.deciding(root)) == ill) == (fresh["y"] == "ill")
    cost = played.spent(game.features).mean() + problem.game.error_cost * (~right).mean()
    return right[fresh["y"] == "ill"].mean(), cost


@pytest.fixture(scope="module")
def game(pose):
    return pose(patients(100, 0), 100).game


@pytest.fixture(scope="module")
def three(pose):
    return pose({"x": np.arange(60.0) % 7, "y": np.arange(60) % 3}, 100, kind="classification").game


@pytest.mark.parametrize(
    "given", [["ill=0.95"], "ill=95%", ["Ill = 0,95"], {"ill": 0.95}, {"ill": "95 %"}]
)
def test_a_floor_is_read_however_it_is_written(game, given):
    assert Floors(given, game).shares == {game.classes.index("ill"): 0.95}


def test_one_entry_may_list_floors(three):
    assert Floors(["0=0.9,1=80%", "2=1"], three).shares == {0: 0.9, 1: 0.8, 2: 1}
    assert Floors({2: 0.5}, three).shares == {2: 0.5}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *[(f"ill={share}", "above 0 and at most 1") for share in (0, 95, -1, "nan", "most", "")],
        ("il=0.9", "Did you mean 'ill'"),
        ("0.9", "names no class"),
        (0.9, "names no class"),
        ("ill=0.9,ill=0.8", "two different floors"),
    ],
)
def test_a_bad_floor_is_refused(game, given, message):
    with pytest.raises(InputError, match=message):
        Floors(given, game)


def test_a_number_has_no_recall(pose):
    values = np.random.default_rng(0).normal(size=50)
    with pytest.raises(InputError, match="is a number"):
        pose({"x": values, "y": 2 * values}, 1, min_recall="1=0.9")


def test_it_takes_59_cases_to_vouch_for_95_percent():
    assert [spare_misses(cases, 0.95) for cases in (58, 59, 92, 93)] == [-1, 0, 0, 1]
    spare = spare_misses(1_000, 0.9)
    assert binom.cdf(spare, 1_000, 0.1) <= 0.05 < binom.cdf(spare + 1, 1_000, 0.1)


@pytest.mark.parametrize(("cases", "least", "most"), [(200, 0.92, 0.995), (20, 0.8, 0.995)])
def test_how_often_the_threshold_holds_on_the_whole_class(game, cases, least, most):
    """The log odds of the ill are N(-1, 1), so each threshold's recall is known."""
    floors, ill, rng = Floors("ill=0.95", game), game.classes.index("ill"), np.random.default_rng(0)
    recalls = []
    for _ in range(400):
        chances = 1 / (1 + np.exp(np.outer(rng.normal(-1, size=cases), (-1) ** (ill == np.r_[:2]))))
        rehearsal = Rehearsal(np.zeros(1), chances, chances, np.full(cases, ill), np.arange(cases))
        recalls.append(norm.sf(-np.log1p(floors.threshold(rehearsal).surcharges[ill]), -1))
    assert least < np.mean(np.array(recalls) >= 0.95) < most
    assert np.mean(recalls) > 0.95


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1_000), st.lists(st.floats(0.1, 0.9), min_size=1, max_size=3))
def test_every_floor_is_met_on_the_rehearsal_but_for_the_slack(three, seed, shares):
    rng, labels = np.random.default_rng(seed), np.arange(300) % 3
    odds = np.exp(rng.normal(1.5 * np.eye(3)[labels]))
    chances = odds / odds.sum(axis=1, keepdims=True)
    rehearsal = Rehearsal(np.zeros(1), chances, chances, labels, np.arange(300))
    _, loss, slack = Floors(dict(enumerate(shares)), three).threshold(rehearsal)
    for truth, share in enumerate(shares):
        assert (decide(loss, chances)[labels == truth] == truth).mean() >= share - slack
    assert slack == 0 or len(shares) > 1


def test_a_floor_changes_what_is_bought_and_holds_on_fresh_rows(pose):
    """Calling all well costs 10. To find 90%, the marker costs 1 + 56 and the scan 15 + 1.3."""
    table, fresh, prices = patients(2_000, 1), patients(50_000, 2), {"scan": 15}
    assert "scan" not in (free := pose(table, 100, prices)).names(chosen(free)[0].best())
    selection, panel = chosen(pose(table, 100, prices, min_recall="ill=0.9"))
    recall, cost = on_fresh_rows(selection, panel, fresh)
    assert "scan" in selection.problem.names(panel.tests)
    assert recall >= 0.9
    assert cost < 18.5


def test_a_tree_meets_a_floor_for_less_than_the_panel(pose):
    """Nine in ten of the ill have pain, as do one in five of the well.

    Calling all in pain ill costs 1 + 18 + 1. Scanning only them costs 1 + 11 + 2.
    """

    def with_pain(table, seed):
        chance = np.where(table["y"] == "ill", 0.9, 0.2)
        return table | {"marker": (np.random.default_rng(seed).random(len(chance)) < chance) * 1.0}

    table, fresh = with_pain(patients(3_000, 1), 3), with_pain(patients(50_000, 2), 4)
    selection, panel = chosen(pose(table, 100, {"scan": 40}, min_recall="ill=0.8"))
    recall, cost = on_fresh_rows(selection, Grower(selection).grow(), fresh)
    assert recall >= 0.8
    assert cost < 15 < 19 < on_fresh_rows(selection, panel, fresh)[1]


@pytest.mark.parametrize("seed", range(4))
def test_cases_that_look_alike_are_found_together(pose, seed):
    """A yes-or-no test misses a fifth of the ill, so only calling everyone ill finds 85%."""
    rng = np.random.default_rng(seed)
    ill = rng.random(2_000) < 0.3
    table = {"swab": (ill ^ (rng.random(2_000) < 0.2)) * 1.0, "y": np.where(ill, "ill", "well")}
    selection, panel = chosen(pose(table, 100, min_recall="ill=0.85"))
    assert not panel.tests
    assert on_fresh_rows(selection, panel, table)[0] == 1


def test_a_floor_that_is_already_met_changes_nothing(pose):
    table, played = patients(1_000, 3, share=0.4), []
    for floor in (None, "ill=0.6"):
        problem = pose(table, 300, {"scan": 15}, min_recall=floor)
        selection, panel = chosen(problem)
        for root in (panel, Grower(selection).grow()):
            did = play(root, problem.results, problem.context)
            played.append((did.paths(), did.decisions(selection.deciding(root)).tolist()))
    assert played[:2] == played[2:]


def test_floors_on_both_classes_buy_what_they_need_at_any_price(pose):
    problem = pose(patients(1_000, 4, 0.5), 10, {"scan": 500}, min_recall="ill=0.9,well=0.9")
    selection, panel = chosen(problem)
    assert "scan" in problem.names(panel.tests)
    assert problem.names(selection.flip_prices()) == ["marker"]


def test_only_policies_that_reach_the_floors_may_be_saved(game):
    def near(*recalls):
        return [ConfidenceInterval(recall, recall - 0.03, recall + 0.03) for recall in recalls]

    floors = Floors("ill=0.9,well=0.9", game)
    assert floors.reaching({"panel": near(0.99, 0.8), "tree": near(0.89, 0.95)}) == ["tree"]
    with pytest.raises(InputError, match=r"nearest finds 88% of the '\w+' cases and 89%.*Lower"):
        floors.reaching({"panel": near(0.99, 0.5), "tree": near(0.88, 0.89)})


def test_the_analyst_is_told_of_a_hollow_floor(game):
    floors, ill = Floors("ill=0.95", game), game.classes.index("ill")
    labels, cases = np.where(np.arange(1_000) < 100, ill, 1 - ill), np.arange(1_000)
    assert floors.notes(labels, labels, cases) == []
    assert "calling 100% of all cases 'ill'" in floors.notes(0 * labels + ill, labels, cases)[0]
    assert "10 such cases, and it takes 59" in floors.notes(labels, labels, cases // 10)[0]


def test_a_stand_in_keeps_the_margin_of_the_policy(game):
    """100 cases may miss one. Alone, 80 may miss none, and would chase the one odd case."""
    floors, ill = Floors("ill=0.95", game), game.classes.index("ill")
    of_ill = np.append(0.001, np.full(79, 0.9))[:, None]
    chances = np.where(np.arange(2) == ill, of_ill, 1 - of_ill)
    rehearsal = Rehearsal(np.zeros(1), chances, chances, np.full(80, ill), np.arange(80))
    assert floors.threshold(rehearsal).surcharges[ill] == pytest.approx(998, rel=0.01)
    assert floors.for_fold(0.8).threshold(rehearsal).surcharges[ill] == 0


def test_the_saved_policy_keeps_its_floor_and_its_interval_on_fresh_rows(pose, tmp_path):
    problem = pose(patients(1_100, 5, 0.3), 20, {"scan": 15}, min_recall="ill=0.95")
    advice, fresh = advise(problem, policy="panel"), pd.DataFrame(patients(4_000, 6, 1))
    advice.policy().save(tmp_path / "policy.json")
    recall = (load_policy(tmp_path / "policy.json").apply(fresh)["decision"] == "ill").mean()
    said = advice.outcomes["panel"].recall[problem.game.classes.index("ill")]
    assert max(0.95, said.low) <= recall <= said.high < 1


@pytest.mark.parametrize(("rules", "missed"), [(0, 4), (3, 1), (9, 0)])
def test_each_rule_of_a_tree_uses_up_a_spare_miss(game, rules, missed):
    """At 90%, four misses or fewer of 90 have a chance of 4.7%."""
    ill, of_ill = game.classes.index("ill"), np.linspace(0.01, 0.4, 90)[:, None]
    chances = np.where(np.arange(2) == ill, of_ill, 1 - of_ill)
    rehearsal = Rehearsal(np.zeros(1), chances, chances, np.full(90, ill), np.arange(90), rules)
    assert (
        decide(Floors("ill=0.9", game).threshold(rehearsal).loss, chances) != ill
    ).sum() == missed
