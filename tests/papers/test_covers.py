import itertools
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from probing_baselines.papers import ELP, LQDExp3
from probing_baselines.papers.covers import cover
from probing_gym import InputError, Task


def game_of(**options):
    return gym.make("FreeLabelProbing-v0", **options).unwrapped.game


@pytest.mark.parametrize(("resolution", "size"), [(3, 231), (4, 681), (None, 1683), (10, 36_365)])
def test_the_lattice_has_the_size_of_its_formula(resolution, size):
    assert len(cover(game_of(), resolution=resolution)) == size


@pytest.mark.parametrize(("ball", "power"), [("l1", 1), ("l2", 2)])
@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_features": 2},
        {"max_features": 0},
        {"allowed_subsets": [[0, 1], [1, 3, 4]]},
        {"budget": 0.05},
    ],
)
def test_a_cover_is_every_allowed_lattice_point_of_the_ball(ball, power, limits):
    game = game_of(**limits)
    grid = np.array(list(itertools.product(range(-3, 4), repeat=5)))
    inside = grid[(np.abs(grid) ** power).sum(axis=1) <= 3**power]
    expected = [z for z in inside.tolist() if game.fits(np.flatnonzero(z))]
    found = cover(game, ball, radius=1.5, resolution=3).weights * 2
    assert sorted(found.tolist()) == expected


def test_the_default_is_the_finest_cover_of_at_most_20000_points():
    assert len(cover(game_of(task="wide-linear"))) == 201  # Resolution 2 would give 20,201.
    assert len(cover(game_of(task="wide-linear", max_features=1))) == 1 + 100 * 10


def test_a_cover_is_in_the_units_of_the_columns_and_the_label():
    task = Task.from_arrays([[50, -2], [-10, 1]], [300, -100], prices=1)
    found = cover(game_of(task=task), resolution=1).weights
    assert sorted(found.tolist()) == [[-6, 0], [0, -150], [0, 0], [0, 150], [6, 0]]


@pytest.mark.parametrize(
    ("options", "cover_options", "size"),
    [
        ({}, {"resolution": 100}, "2,736,033,641"),  # Σ 2ʲ C(5, j) C(100, j)
        ({"task": "wide-linear"}, {"resolution": 5}, "2,736,033,641"),
        ({"task": "wide-linear"}, {"resolution": 100_000}, "at least"),
        ({"task": "wide-linear"}, {"resolution": 50, "ball": "l2"}, "at least"),
        ({"task": "wide-linear", "max_features": 4}, {"resolution": 50}, "at least"),
    ],
)
def test_a_class_too_big_is_refused_before_it_is_built(options, cover_options, size):
    game = game_of(**options)
    tracemalloc.start()
    with pytest.raises(InputError, match=f"has {size} .*Lower resolution"):
        LQDExp3(game, **cover_options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_too_many_supports_are_refused():
    task = Task.from_arrays(np.ones((2, 15)), [1, -1], prices=1)
    every_subset = np.array(list(itertools.product([0, 1], repeat=15)))
    with pytest.raises(InputError, match="32,768 different sets"):
        ELP(game_of(task=task), predictors=every_subset)


def test_a_game_too_wide_for_any_cover_gives_its_reason():
    game = game_of(task="wide-linear", task_options={"n_features": 6_000})
    assert "12,001 predictors" in ELP.check(game)


@given(st.lists(st.lists(st.booleans(), min_size=5, max_size=5), min_size=1, max_size=12))
def test_exploration_solves_the_linear_program(supports):
    supports = np.array(supports)
    found = ELP(game_of(), predictors=supports * 0.1)._experts
    reveals = (supports[:, None] >= supports).all(axis=2)  # [f, g]
    count = len(supports)
    best = linprog(
        [0] * count + [-1],
        A_ub=np.column_stack([-1.0 * reveals.T, np.ones(count)]),
        b_ub=np.zeros(count),
        A_eq=[[1] * count + [0]],
        b_eq=[1],
    )
    assert found.exploration.sum() == pytest.approx(1)
    assert (found.exploration @ reveals).min() == pytest.approx(-best.fun)
    chances = found.reveal_chances(found.by_support(found.exploration))[found.support_of]
    assert chances == pytest.approx(found.exploration @ reveals)


def test_predictors_are_drawn_with_their_probabilities():
    weights = np.array([[1, 0], [0, 1], [0.5, 0], [0, 0], [0.2, 0]])
    found = ELP(game_of(), predictors=np.pad(weights, [(0, 0), (0, 3)]))._experts
    chances, rng = np.array([0.1, 0.2, 0.4, 0.3, 0.0]), np.random.default_rng(0)
    draws = [found.draw(chances, found.by_support(chances), rng) for _ in range(10_000)]
    assert np.bincount(draws, minlength=5) / 10_000 == pytest.approx(chances, abs=0.02)
    assert 4 not in draws
