"""On tables whose best policy can be worked out by hand, the plan is that policy."""

from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.random import default_rng
from scipy.stats import norm

from games import FREE, SEQUENTIAL, probing_games, probing_task, seeds, table, width_of
from probing_gym import Task
from probing_gym.learning.networks.training_set import States
from probing_gym.learning.planning import make_plan, planner, train_plan
from probing_gym.learning.planning.plans import EnsemblePlan, LinearPlan
from probing_gym.learning.planning.trees import TreeGrower
from probing_gym.learning.predictor import decide

both_games = pytest.mark.parametrize("env_id", [SEQUENTIAL, FREE])


def uniform(rows, width):
    return default_rng(0).uniform(-1, 1, (rows + 1_000, width))


def played(values, labels, env_id=SEQUENTIAL, limits=None, **task):
    """The plan, and on the last 1,000 rows, which it never saw: its purchases and its decisions."""
    made = Task.from_arrays(values, labels, **{"loss": "zero_one", "error_cost": 100} | task)
    game = gym.make(env_id, task=made, **limits or {}).unwrapped.game
    plan = make_plan(game, values[:-1_000], labels[:-1_000], rng=default_rng(0))
    bought, predicted = plan.play(values[-1_000:])
    return plan, bought, decide(game.loss, predicted)


def switched(values):
    """The first feature says whether the second or the third holds the label."""
    return np.where(values[:, 0] > 0, values[:, 1], values[:, 2])


@settings(max_examples=20)
@given(
    probing_games(ids=(FREE, SEQUENTIAL)).filter(lambda g: g[1] not in ("function", "rows")), seeds
)
def test_an_unbought_value_changes_no_purchase_and_no_prediction(drawn, seed):
    env_id, kind, task_settings, options = drawn
    rng = default_rng(seed)
    values, labels = table(rng, 60, width_of(task_settings), kind)
    labels[:-2] = np.digitize(values[:-2].sum(axis=1), [0, 2])
    task = probing_task(values, labels, kind, **task_settings)
    game = gym.make(env_id, task=task, **options).unwrapped.game
    with mock.patch.multiple(
        planner, SMALL_TABLE=rng.choice([0, 0, 99]), STEPS=(12, 12), PANEL_STEPS=12
    ):
        plan = make_plan(game, values, labels, rng=rng)
    bought, predicted = plan.play(values)
    assert game.limits.fits(bought).all()
    changed = np.where(game.features.columns(bought), values, rng.normal(0, 99, values.shape))
    np.testing.assert_array_equal(plan.play(changed)[0], bought)
    np.testing.assert_array_equal(plan.play(changed)[1], predicted)
    part = bought & (rng.random(bought.shape) < 0.5)
    hidden = np.where(game.features.columns(part), values, np.nan)
    for method in (plan.purchase, plan.predict):
        np.testing.assert_array_equal(method(hidden, part), method(values, part))


def test_it_first_buys_what_is_worthless_alone_and_then_only_the_feature_that_matters():
    values = uniform(3_000, 8)
    labels = (switched(values) > 0).astype(int)
    _, bought, decided = played(values, labels, prices=[1] + [5] * 7)
    right = np.where(values[-1_000:, 0] > 0, 1, 2)
    assert bought[:, 0].all()
    assert bought[np.arange(1_000), right].mean() > 0.97
    assert bought.sum(axis=1).mean() < 2.2
    assert np.mean(decided == labels[-1_000:]) > 0.95


@both_games
def test_it_finds_a_pair_of_which_each_is_worthless(env_id):
    values = uniform(3_000, 6)
    labels = (values[:, 2] * values[:, 4] > 0).astype(int)
    _, bought, decided = played(values, labels, env_id, prices=3)
    assert bought.mean(axis=0) == pytest.approx([0, 0, 1, 0, 1, 0], abs=0.1)
    assert np.mean(decided == labels[-1_000:]) > 0.93


def test_it_stops_once_the_class_is_settled():
    values = uniform(3_000, 2)
    labels = ((values[:, 0] > 0) & (values[:, 1] > 0)).astype(int)
    _, bought, _ = played(values, labels, prices=[1, 10])
    assert np.mean(bought[:, 1] == (values[-1_000:, 0] > 0)) > 0.95


@both_games
@pytest.mark.parametrize(("loss", "price"), [("squared", 1), ("absolute", 4)])
def test_for_a_number_it_buys_what_saves_more_than_its_price(env_id, loss, price):
    # Not knowing the last feature costs 100 · 0.05² / 3 if squared, and 100 · 0.05 / 2 if absolute.
    values = uniform(3_000, 3)
    labels = values[:, 0] ** 2 + values[:, 1] + 0.05 * values[:, 2]
    _, bought, decided = played(values, labels, env_id, prices=price, loss=loss)
    assert bought.mean(axis=0) == pytest.approx([1, 1, 0], abs=0.1)
    assert np.abs(decided - labels[-1_000:]).mean() < 0.07


@both_games
def test_a_dear_mistake_moves_the_decision_to_bayes_threshold(env_id):
    values = uniform(4_000, 1)
    chance = (values[:, 0] + 1) / 2
    labels = (default_rng(1).random(len(values)) < chance).astype(int)
    _, _, decided = played(values, labels, env_id, prices=0.1, loss=[[0, 1], [4, 0]])
    assert np.mean(decided == (chance[-1_000:] > 1 / 5)) > 0.94


@both_games
def test_a_fee_is_paid_for_two_features_though_neither_is_worth_it_alone(env_id):
    # Each of the first two saves 33, against a fee of 45. The third saves as much, at 40.
    values = uniform(3_000, 3)
    groups = {"blood": {"fee": 45, "features": [0, 1]}}
    task = {"prices": [1, 1, 50], "groups": groups, "loss": "squared"}
    _, bought, _ = played(values, values.sum(axis=1), env_id, **task)
    assert bought.mean(axis=0) == pytest.approx([1, 1, 0], abs=0.1)


@both_games
def test_the_context_chooses_the_purchase(env_id):
    values = uniform(3_000, 3)
    _, bought, _ = played(values, switched(values), env_id, prices=8, context=[0], loss="squared")
    assert np.where(values[-1_000:, 0] > 0, bought[:, 1], bought[:, 2]).mean() > 0.95
    assert bought[:, 1:].sum(axis=1).mean() < 1.2


@both_games
@pytest.mark.parametrize(
    ("limits", "best"),
    [
        ({"max_features": 1}, [1, 0, 0]),
        ({"budget": 3}, [1, 0, 0]),
        ({"allowed_subsets": [[0], [1, 2]]}, [1, 0, 0]),
    ],
)
def test_under_a_limit_it_passes_over_the_bargain_that_would_use_it_up(env_id, limits, best):
    values = uniform(2_000, 3)
    labels = values @ [2, 1, 0.5]
    _, bought, _ = played(values, labels, env_id, limits, prices=[3, 0.1, 0.1], loss="squared")
    assert bought.mean(axis=0) == pytest.approx(best, abs=0.05)


def test_a_small_table_gets_a_linear_model_unless_it_clearly_needs_more():
    values = uniform(150, 3)
    noise = default_rng(1).normal(0, 0.2, len(values))
    task = {"prices": 1, "loss": "squared"}
    straight, bought, _ = played(values, values[:, 0] + noise, **task)
    assert isinstance(straight, LinearPlan)
    assert bought.mean(axis=0).tolist() == [1, 0, 0]
    assert isinstance(played(values, 3 * np.abs(values[:, 0]) + noise, **task)[0], EnsemblePlan)


def test_a_tree_splits_where_the_slopes_change_and_routes_the_unbought():
    values = np.tile([0.0, 1, 2, 3, np.nan], 60)[:, None]
    slopes = np.tile([1.0, 1, -1, -1, -1], 60)[:, None]
    tree = TreeGrower(values, np.ones(300), 5, default_rng(0)).grow(
        np.arange(300), slopes, np.ones(300)
    )
    assert (tree.cuts[0, 0], tree.unbought_right[0, 0]) == (1.5, True)
    # Newton's step is minus the mean slope, times the rate of 0.15, and shrunk a little.
    assert tree.outputs(values[:5])[:, 0] == pytest.approx(-0.15 * slopes[:5, 0], rel=0.05)


def heavy_tail(kind, rng):
    """A feature, and a label that it gives to within a variance of 1."""
    if kind == "outliers":
        a = np.where(np.arange(4_000) % 200 == 0, rng.uniform(50, 100, 4_000), rng.random(4_000))
        return a, a + rng.normal(size=4_000)
    logs = rng.permutation(1.5 * norm.ppf((np.arange(4_000) + 0.5) / 4_000))
    return np.exp(logs) if kind == "lognormal" else logs, np.exp(logs) + rng.normal(size=4_000)


@pytest.mark.parametrize("kind", ["outliers", "lognormal", "lognormal label"])
def test_it_buys_the_feature_that_explains_a_heavy_tail(kind):
    a, labels = heavy_tail(kind, default_rng(0))
    values = np.column_stack([a, uniform(3_000, 1)])
    plan, bought, decided = played(values, labels, prices=5, error_cost=1, loss="squared")
    assert bought.mean(axis=0) == pytest.approx([1, 0], abs=0.02)
    assert np.square(decided - labels[-1_000:]).mean() < labels[-1_000:].var() / 4
    # With nothing bought, the loss to expect is the labels' variance, tail and all.
    nothing = States.of(plan.game.features, plan.inputs, values[:1], np.zeros((1, 2), bool), None)
    expected = plan.ensemble.outcome.risk(plan.ensemble.forecast(nothing))
    assert expected == pytest.approx(labels[:3_000].var(), rel=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_ten_ill_rows_in_a_thousand_give_nearly_bayes_rule(seed):
    # Bayes's rule buys the marker, says "ill" above 1.73, and costs 1 + 4.2 + 5.1.
    ill = (np.arange(2_000) % 100 == 0).astype(int)
    values = default_rng(seed).normal(size=(2_000, 2)) + ill[:, None] * [3, 0]
    plan, _, _ = played(values, ill, prices=1, error_cost=1, loss=[[0, 100], [5_000, 0]])
    healthy = np.column_stack([norm.ppf((np.arange(1_000) + 0.5) / 1_000), values[-1_000:, 1]])
    cost = 0
    for truth, share in enumerate([0.99, 0.01]):
        bought, chances = plan.play(healthy + np.array([3 * truth, 0]))
        losses = plan.game.loss(decide(plan.game.loss, chances), np.full(1_000, truth))
        cost += share * np.mean(bought.sum(axis=1) + losses)
    assert cost < 13


def test_rare_rows_are_drawn_more_often_and_their_weights_make_up_for_it():
    values, ill = uniform(0, 1), (np.arange(1_000) < 10).astype(int)
    game = gym.make(FREE, task=Task.from_arrays(values, ill, prices=1, loss="zero_one"))
    cases, _ = planner.shuffled_cases(game.unwrapped.game, values, ill, None, rng := default_rng(0))
    rows, weights = cases.draw(5_000, rng)
    assert cases.labels[rows].mean() > 0.08
    assert np.mean(weights * cases.labels[rows]) == pytest.approx(0.01, rel=0.02)


def test_training_tells_its_progress_and_what_it_did_with_each_row():
    values = uniform(0, 2)
    labels, shares = (values[:, 0] > 0).astype(int), []
    task = Task.from_arrays(values, labels, prices=1, loss="zero_one", error_cost=100)
    game = gym.make(SEQUENTIAL, task=task).unwrapped.game
    trained = train_plan(game, values, labels, progress=shares.append, rng=default_rng(0))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert sorted(trained.rows) == list(range(1_000))
    assert trained.bought[:, 0].all()
    assert np.mean(trained.predicted.argmax(axis=1) == labels[trained.rows]) > 0.97
