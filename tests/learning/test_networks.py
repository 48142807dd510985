"""The masked network ensemble learns what no linear model can, and knows its own errors."""

import json

import gymnasium as gym
import numpy as np
import pytest

from games import FREE, capped
from probing_gym import InputError, Task
from probing_gym.learning.networks import NetworkPredictor
from probing_gym.learning.networks.perceptron import AdamW, Perceptrons
from probing_gym.learning.networks.stored import networks_from_data, networks_to_data


def game_of(values, labels, loss):
    return gym.make(FREE, task=Task.from_arrays(values, labels, prices=1, loss=loss)).unwrapped.game


def fitted(values, labels, loss, steps=300, groups=None):
    predictor = NetworkPredictor(game_of(values, labels, loss), seed=0, steps=steps)
    return predictor.fit(values, np.ones(values.shape, bool), labels, groups)


def test_the_gradient_is_that_of_finite_differences():
    rng = np.random.default_rng(0)
    network = Perceptrons.random((3, 5, 4, 2), 1, rng)
    network.weights += rng.normal(0, 0.3, network.weights.shape)
    inputs = rng.normal(size=(6, 3)).astype(np.float32)
    trainer = AdamW(network, 0, rng)
    trainer._backpropagate(inputs, lambda outputs, _: outputs, slice(None))

    def loss(weights):
        return np.square(Perceptrons(network.sizes, weights).outputs(inputs)).sum() / 2 / 6

    steps = 1e-6 * np.eye(network.weights.size)
    slopes = [(loss(network.weights + s) - loss(network.weights - s)) / 2e-6 for s in steps]
    assert trainer._gradient == pytest.approx(slopes, abs=1e-3)


def test_it_learns_xor_and_that_one_half_of_it_says_nothing():
    values = np.stack(np.meshgrid(*[np.linspace(-1, 1, 44)] * 2), axis=-1).reshape(-1, 2)
    predictor = fitted(values, (values.prod(axis=1) > 0).astype(int), "zero_one")
    corners = 0.6 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    both = predictor.predict(corners, np.ones((4, 2), bool))
    one = predictor.predict(corners, np.tile([True, False], (4, 1)))
    assert both[:, 1] == pytest.approx([1, 0, 0, 1], abs=0.05)
    assert one[:, 1] == pytest.approx(0.5, abs=0.1)


def test_the_risk_of_a_number_is_the_variance_that_is_left():
    values = np.random.default_rng(0).normal(size=(3_000, 2))
    predictor = fitted(values, 100 + values @ [2, 1], "squared", steps=600)
    masks = np.array([[0, 0], [0, 1], [1, 0]], bool)
    assert predictor.predict_with_risk(np.zeros((3, 2)), masks)[1] == pytest.approx(
        [5, 4, 1], rel=0.25
    )


def test_out_of_fold_the_copies_of_a_row_do_not_give_its_label_away():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(150, 8)).repeat(4, 0), rng.integers(2, size=150).repeat(4)
    predictor, mask = fitted(values, labels, "zero_one"), np.ones((600, 8), bool)
    assert (np.ptp(predictor.folds.reshape(-1, 4), axis=1) == 0).all()
    chances, _ = predictor.predict_with_risk(values, mask, predictor.folds)
    assert np.mean(chances.argmax(axis=1) == labels) < 0.65


def test_what_it_cannot_learn_is_refused_at_once():
    values, labels = np.eye(3), np.arange(3.0)
    with pytest.raises(InputError, match="function loss"):
        NetworkPredictor(game_of(values, labels, capped))
    with pytest.raises(InputError, match="at most 1,000 features, and this task has 1,001"):
        NetworkPredictor(game_of(np.eye(3, 1_001), labels, "squared"))
    with pytest.raises(InputError, match="need 4 training rows, and there are 3"):
        fitted(values, labels, "squared")
    with pytest.raises(InputError, match="Call fit first"):
        NetworkPredictor(game_of(values, labels, "squared")).predict(values, values > 0)


@pytest.mark.parametrize("loss", ["squared", "absolute", "zero_one"])
def test_an_unbought_value_is_never_read(loss):
    rng = np.random.default_rng(0)
    values, mask = rng.normal(size=(80, 3)), rng.random((80, 3)) < 0.7
    labels = np.digitize(values.sum(axis=1), [-1, 1])
    predictor = NetworkPredictor(game_of(values, labels, loss), seed=0, steps=24)
    hidden = np.where(mask, values, np.nan)
    predicted = [predictor.fit(x, mask, labels).predict(x, mask) for x in (values, hidden)]
    np.testing.assert_array_equal(*predicted)
    assert predicted[0].shape == ((80, 3) if loss == "zero_one" else (80,))


def test_stored_networks_predict_the_same_and_fit_only_their_own_game():
    values = np.random.default_rng(0).normal(size=(50, 2))
    predictor = fitted(values, values[:, 0], "squared", steps=12)
    before = predictor.predict_with_risk(values, values > 0)
    data = json.loads(json.dumps(networks_to_data(predictor._inputs, predictor._ensemble)))
    predictor._inputs, predictor._ensemble = networks_from_data(predictor.game, data)
    np.testing.assert_array_equal(predictor.predict_with_risk(values, values > 0), before)
    with pytest.raises(ValueError, match="reshape"):
        networks_from_data(game_of(values[:, :1], values[:, 0], "squared"), data)
