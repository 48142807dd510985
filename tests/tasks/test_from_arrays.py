import copy
import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from games import FREE, make
from probing_gym import InputError, QueryTask, Task
from probing_gym.tasks.sources import Stream

X, Y = [[1, 2], [3, 4]], [0, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": [[1, 2], [3, math.nan]]}, r"X\[1, 1\] is NaN"),
        ({"X": [[1, 1e60], [3, 4]]}, r"X\[0, 1\] is infinite or too large"),
        ({"X": [[1, "a"], [3, 4]]}, "not a rectangular array of numbers"),
        ({"X": [[1], [3, 4]]}, "not a rectangular array of numbers"),
        ({"X": [1, 2]}, "rows by columns"),
        ({"X": np.zeros((0, 2))}, "at least one"),
        ({"y": [math.nan, 1]}, r"y\[0\] is NaN"),
        ({"y": [math.nan, 1], "loss": "zero_one"}, r"y\[0\] is NaN"),
        ({"y": ["a", math.nan], "loss": "zero_one"}, r"y\[1\] is"),
        ({"y": ["a", None], "loss": "zero_one"}, r"y\[1\] is"),
        ({"y": [1]}, "X has 2 rows"),
        ({"y": [0.5, 1], "loss": "zero_one"}, "fractions"),
        ({"y": [[0, -1], [1, 0]]}, "negative"),
        ({"prices": [1]}, "length 1, but there are 2"),
        ({"prices": [1, -1]}, "'x1' is -1"),
        ({"prices": {"x0": 1}}, "'x1' has no price"),
        ({"prices": None}, "price"),
        ({"loss": "squard"}, "Did you mean 'squared'"),
        ({"loss": [[0, 1, 1], [1, 0, 1]]}, r"shape \(2, 3\)"),
        ({"loss": [[0, -1], [1, 0]]}, "none negative"),
        ({"loss": lambda prediction, label: prediction - label}, "not negative"),
        ({"order": "shuffle"}, "Did you mean 'shuffled'"),
        ({"columns": ["a"]}, "2 columns"),
        ({"columns": ["a", "a"]}, "Two features are named 'a'"),
        ({"columns": {"a": [0], "b": [0]}}, "each of 0 to 1 once"),
        ({"groups": {"g": [0, 1]}}, "'fee'"),
        ({"groups": {"g": {"fee": -1, "features": [0]}}}, "fee of 'g' is -1"),
        ({"context": ["x2"]}, "Unknown feature 'x2'"),
        ({"label_range": (0, 0.5)}, "holds every label"),
        ({"label_price": -1}, "label_price is -1"),
    ],
)
def test_bad_arrays_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        Task.from_arrays(**{"X": X, "y": Y, "prices": [1, 2], **changes})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"matrix": [[0, 1.5]]}, r"1.5 in row 0, column 1.*\[0, 1\]"),
        ({"matrix": [[-0.1]]}, r"\[0, 1\]"),
        ({"matrix": [[math.nan]]}, "NaN"),
        ({"matrix": [0, 1]}, "rows by columns"),
        ({"matrix": [[0, 1]], "advice": [[0]]}, "losses' shape"),
        ({"matrix": [[0, 1]], "actions": ["a", "a"]}, "2 different names"),
    ],
)
def test_bad_losses_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        QueryTask.from_losses(**arguments)


def test_a_task_keeps_its_own_copy_and_is_never_copied_again():
    values = np.array(X, dtype=np.float32)
    env, game = make(FREE, values, Y, prices=0)
    values[:] = 0
    env.reset()
    assert game.decode(env.step(game.encode(buy=[0, 1]))[0]).values.tolist() == [1, 2]
    assert copy.deepcopy(env).unwrapped.task is env.spec.kwargs["task"] is env.unwrapped.task


def test_a_feature_of_several_columns_has_one_price():
    task = {"columns": {"colour": [0, 2], "size": [1]}}
    env, game = make(FREE, [[1, 2, 3]], [1], prices={"size": 1, "colour": 5}, task=task)
    obs, reward, *_ = env.step(game.encode(buy=["colour"]))
    assert (game.decode(obs).values.tolist(), reward) == ([1, 0, 3], -5)


@pytest.mark.parametrize(
    ("labels", "classes", "first"),
    [
        ([2, 0], ("0", "1", "2"), 2),
        ([0, 0], ("0", "1"), 0),
        ([True, False], ("0", "1"), 1),
        ([1, -1], ("-1", "1"), 1),
        (["well", "ill"], ("ill", "well"), 1),
        (pd.Series(["well", "ill"]), ("ill", "well"), 1),
    ],
)
def test_classes_are_numbered_as_documented(labels, classes, first):
    env, game = make(FREE, X, labels, prices=0, loss="zero_one")
    assert game.classes == classes
    env.step(game.encode(buy=[]))
    obs, reward, *_ = env.step(game.encode(prediction=classes[first]))
    assert (reward, game.decode(obs).feedback.label) == (0, first)


def rows_played(order, horizon, key=0):
    task = Task.from_arrays(np.arange(50)[:, None], np.arange(50), prices=0, order=order)
    values, labels = Stream(task.source, key, task.horizon(horizon)).take(1_000)
    assert values[:, 0].tolist() == labels.tolist()
    return labels.tolist()


def test_a_table_is_played_once_unless_it_is_resampled():
    assert rows_played("given", None) == list(range(50))
    assert sorted(rows_played("shuffled", None)) == list(range(50))
    assert rows_played("shuffled", None) != rows_played("shuffled", None, key=1)
    assert max(rows_played("shuffled", 10)) > 9
    assert np.bincount(np.array(rows_played("resampled", 1_000), dtype=int)).min() >= 5


@given(st.lists(st.integers(0, 6), min_size=2).filter(lambda rows: len(set(rows)) > 1), st.data())
def test_a_split_keeps_every_row_and_parts_no_duplicates(rows, data):
    order = data.draw(st.sampled_from(["given", "shuffled", "resampled"]))
    task = Task.from_arrays(np.array(rows)[:, None], np.arange(len(rows)), prices=0, order=order)
    training, held_out = task.split(data.draw(st.floats(0, 1)), seed=len(rows))
    sides = [side.source.values.ravel().tolist() for side in (training, held_out)]
    assert all(sides)
    assert sorted(sides[0] + sides[1]) == sorted(rows)
    assert not set(sides[0]) & set(sides[1])
    assert not held_out.rows_repeat
    assert gym.make(FREE, task=held_out).unwrapped.game.horizon == len(sides[1])


def test_very_small_and_very_large_values_are_described_in_full():
    env, game = make(FREE, [[2.5e-7, 1_250_000]], [1], prices=0)
    values = game.decode(env.step(game.encode(buy=[0, 1]))[0]).values
    assert [feature.describe(values) for feature in game.features] == ["2.5e-07", "1,250,000"]
