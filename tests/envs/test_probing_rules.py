"""The probing rules against hand calculations and a plain referee."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings

from games import (
    COSTLY,
    FORMATS,
    FREE,
    LINEAR,
    MATRIX,
    SEQUENTIAL,
    capped,
    make,
    probing_games,
    probing_task,
    random_episode,
    seeds,
    table,
    width_of,
)

X, Y, PRICES = [[0.5, -1], [1, 0.25], [-0.5, 0.75]], [1, -0.5, 0.25], [0.1, 0.2]


def play(env, game, moves):
    return [env.step(game.encode(**move)) for move in moves]


def rewards(steps):
    return [step[1] for step in steps]


MOVES = [
    {"buy": [0]},
    {"prediction": 0.5},  # Loss 0.25.
    {"buy": ["x0", "x1"]},
    {"prediction": 0.5, "buy_label": True},  # Loss 1.
    {"buy": []},
    {"prediction": -0.5},  # Loss 0.5625.
]


@pytest.mark.parametrize("action_format", FORMATS)
@pytest.mark.parametrize(
    ("env_id", "options", "expected"),
    [
        (FREE, {}, [-0.1, -0.25, -0.3, -1, 0, -0.5625]),
        (FREE, {"delay": 1}, [-0.1, 0, -0.3, -0.25, 0, -1.5625]),
        (FREE, {"delay": 5}, [-0.1, 0, -0.3, 0, 0, -1.8125]),
        (FREE, {"delay": 1, "reward": "dense"}, [-0.1, -0.25, -0.3, -1, 0, -0.5625]),
        (FREE, {"error_cost": 2, "price_scale": 10}, [-1, -0.5, -3, -2, 0, -1.125]),
        (FREE, {"new_prices": {"x1": 1}}, [-0.1, -0.25, -1.1, -1, 0, -0.5625]),
        (FREE, {"new_prices": 1}, [-1, -0.25, -2, -1, 0, -0.5625]),
        (COSTLY, {"label_price": 3}, [-0.1, 0, -0.3, -4, 0, -0.8125]),
        (COSTLY, {"label_price": 3, "delay": 1}, [-0.1, 0, -0.3, -3, 0, -1.8125]),
        (COSTLY, {"label_price": 3, "reward": "dense"}, [-0.1, -0.25, -0.3, -4, 0, -0.5625]),
    ],
)
def test_three_rounds_cost_what_a_hand_calculation_says(env_id, options, expected, action_format):
    env, game = make(env_id, X, Y, prices=PRICES, action_format=action_format, **options)
    steps = play(env, game, MOVES)
    assert rewards(steps) == pytest.approx(expected)
    assert env.unwrapped.ledger.total_cost == pytest.approx(-sum(expected))
    assert sum(steps[-1][4].values()) == pytest.approx(-sum(expected))


def test_late_feedback_brings_its_own_round():
    env, game = make(FREE, X, Y, prices=PRICES, delay=1)
    seen = [game.decode(step[0]) for step in play(env, game, MOVES)]
    assert [each.phase for each in seen] == ["predict", "probe"] * 3
    assert [each.round for each in seen] == [0, 1, 1, 2, 2, 3]
    assert [each.feedback is not None for each in seen] == [0, 0, 0, 1, 0, 1]
    late = seen[3].feedback
    assert (late.round, late.label) == (0, 1)
    assert (late.values.tolist(), late.mask.tolist()) == ([0.5, 0], [True, False])


def test_context_is_free_and_shown_before_the_purchase():
    env, game = make(FREE, X, Y, prices=PRICES, task={"context": ["x1"]}, max_features=1)
    seen = game.decode(env.reset()[0])
    assert (seen.values.tolist(), seen.mask.tolist()) == ([0, -1], [False, True])
    obs, reward, *_ = env.step(game.encode(buy=[0, 1]))
    assert (game.decode(obs).values.tolist(), reward) == ([0.5, -1], -0.1)


@pytest.mark.parametrize("action_format", FORMATS)
@pytest.mark.parametrize(
    ("limit", "kept"),
    [
        ({"max_features": 2}, [0, 1]),
        ({"budget": 0.3}, [0, 1]),  # In floating point, 0.1 + 0.2 is above 0.3.
        ({"budget": 0.25}, [0]),  # Feature 2 would fit, but comes after one that does not.
        ({"budget": 0}, []),
        ({"allowed_subsets": [[0, 2], [1, 2]]}, [0]),
    ],
)
def test_a_purchase_keeps_features_in_index_order_while_it_fits(limit, kept, action_format):
    prices = [0.1, 0.2, 0.05]
    env, game = make(FREE, [[1, 2, 3]], [1], prices=prices, action_format=action_format, **limit)
    obs, reward, *_ = env.step(game.encode(buy=[0, 1, 2]))
    assert np.flatnonzero(game.decode(obs).mask).tolist() == kept
    assert reward == pytest.approx(-sum(prices[feature] for feature in kept))


def test_the_linear_game_predicts_from_the_bought_columns_only():
    env, game = make(LINEAR, X, Y, prices=PRICES)
    moves = [
        {"buy": [0, 1], "weights": [0.5, 0.5]},  # -0.25 against 1.
        {"buy": [1], "weights": [1, 2]},  # 0.5 against -0.5.
        {"buy": [0, 1], "weights": [-3, 3]},  # 3.75, kept to 1, against 0.25.
    ]
    steps = play(env, game, moves)
    assert rewards(steps) == pytest.approx([-1.8625, -1.2, -0.8625])
    assert game.decode(steps[1][0]).feedback.values.tolist() == [0, 0.25]


@pytest.mark.parametrize("action_format", FORMATS)
def test_sequential_buying_pays_a_fee_once_and_a_repeat_forces_the_prediction(action_format):
    task = {"groups": {"blood": {"fee": 1, "features": [0, 1]}}}
    options = {"loss": "zero_one", "task": task, "action_format": action_format}
    env, game = make(SEQUENTIAL, X, [1, 0, 1], prices=PRICES, **options)
    moves = [{"buy": 1}, {"buy": ["x0"]}, {"buy": 1}, {"buy": 0}, {"prediction": 0}]
    steps = play(env, game, moves)
    assert rewards(steps) == pytest.approx([-1.2, -0.1, 0, -1, 0])  # Forced: class 0, wrongly.
    seen = [game.decode(step[0]) for step in steps]
    assert [each.phase for each in seen[:3]] == ["probe", "probe", "predict"]
    assert [each.round for each in seen] == [0, 0, 0, 1, 2]


def test_sequential_masks_close_what_is_held_or_unaffordable():
    env, game = make(SEQUENTIAL, [[1, 2, 3]], [1], prices=[2, 3, 1], loss="zero_one", budget=4)
    assert env.action_masks().tolist() == [True] * 5
    obs, *_ = env.step(game.encode(buy=0))
    assert game.decode(obs).budget_left == 2
    assert env.action_masks().tolist() == [False, False, True, True, True]
    assert env.step(game.encode(buy=1))[1] == 0
    assert env.action_masks().tolist() == [False, False, False, True, True]


def test_two_step_masks_leave_one_value_open_in_idle_components():
    env, game = make(
        COSTLY, X, [1, 0, 2], prices=PRICES, loss="zero_one", label_price=1, budget=0.1
    )
    assert env.action_masks().tolist() == [1, 1, 1, 0, 1, 0, 0, 1, 0]
    env.step(game.encode(buy=[]))
    assert env.action_masks().tolist() == [1, 0, 1, 0, 1, 1, 1, 1, 1]


def test_the_discrete_format_has_as_many_actions_as_the_larger_step_needs():
    def count(env_id, **options):
        return gym.make(env_id, action_format="discrete", **options).action_space.n

    assert count(FREE) == 41  # The grid, against 32 subsets.
    assert count(COSTLY) == 82
    assert count(FREE, task="heart", max_features=2) == 1 + 13 + 78
    assert count(FREE, task="wide-linear", task_options={"n_features": 12}) == 4_096


def test_labels_and_predictions_are_in_the_labels_own_units():
    env, game = make(FREE, [[1]], [450], prices=0, task={"label_range": (400, 500)})
    _, (obs, reward, *_) = play(env, game, [{"buy": []}, {"prediction": 475}])
    assert (reward, game.decode(obs).feedback.label) == (-625, 450)
    assert np.abs(obs).max() <= 1


def bill(features, task, scale):
    paid = set(features) - set(task["context"])
    fees = sum(group["fee"] for group in task["groups"].values() if paid & set(group["features"]))
    return scale * (sum(task["prices"][feature] for feature in paid) + fees)


def fits(features, task, options):
    paid = set(features) - set(task["context"])
    cap, allowed, budget = (options[k] for k in ("max_features", "allowed_subsets", "budget"))
    return (
        (cap is None or len(paid) <= cap)
        and (allowed is None or any(paid <= set(subset) for subset in allowed))
        and (budget is None or bill(paid, task, options["price_scale"]) <= budget + 1e-12)
    )


LOSSES = {
    "squared": lambda prediction, label: (prediction - label) ** 2,
    "absolute": lambda prediction, label: abs(prediction - label),
    "function": capped,
    "zero_one": lambda prediction, label: prediction != label,
    "matrix": lambda prediction, label: MATRIX[int(label)][prediction],
    "rows": lambda prediction, label: label[prediction],
}


@settings(max_examples=200)
@given(probing_games(ids=(FREE, COSTLY, SEQUENTIAL)), seeds)
def test_the_return_the_ledger_and_a_plain_referee_agree(game, seed):
    env_id, kind, task, options = game
    rng = np.random.default_rng(seed)
    values, labels = table(rng, options["horizon"], width_of(task), kind)
    env = gym.make(
        env_id, task=probing_task(values, labels, kind, order="given", **task), **options
    )
    game = env.unwrapped.game
    env.reset(seed=seed)
    returned, expected = 0.0, []
    for label in labels[: options["horizon"]].tolist():
        held = []
        wanted = [feature for feature in range(game.n_features) if rng.random() < 0.6]
        if env_id == SEQUENTIAL:
            for feature in rng.permutation(wanted).tolist():
                returned += env.step(game.encode(buy=feature))[1]
                if feature in task["context"] or not fits([*held, feature], task, options):
                    break
                held.append(feature)
        else:
            returned += env.step(game.encode(buy=wanted))[1]
            held = max((wanted[:n] for n in range(5) if fits(wanted[:n], task, options)), key=len)
        prediction = int(rng.integers(3)) if game.classes else rng.integers(-8, 33) / 8
        buy_label = bool(rng.integers(2))
        returned += env.step(game.encode(prediction=prediction, buy_label=buy_label))[1]
        expected.append(
            bill(held, task, options["price_scale"])
            + options["error_cost"] * LOSSES[kind](prediction, label)
            + options.get("label_price", 0) * buy_label
        )
    ledger = env.unwrapped.ledger
    assert ledger.curve("total_cost") == pytest.approx(np.cumsum(expected), abs=1e-4)
    assert returned == pytest.approx(-ledger.total_cost, abs=1e-9)


@settings(max_examples=100)
@given(probing_games(), seeds)
def test_any_actions_stay_within_the_bounds_and_the_limits(game, seed):
    env_id, kind, task, options = game
    values, labels = table(np.random.default_rng(seed), 7, width_of(task), kind)
    env = gym.make(env_id, task=probing_task(values, labels, kind, **task), **options)
    _, steps = random_episode(env, seed)
    ledger = env.unwrapped.ledger
    assert all(result[0] in env.observation_space for _, result in steps)
    assert all(fits(np.flatnonzero(bought), task, options) for bought in ledger.purchases)
    assert sum(result[1] for _, result in steps) == pytest.approx(-ledger.total_cost, abs=1e-9)
