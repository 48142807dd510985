import math

import gymnasium as gym
import numpy as np
import pytest

from probing_baselines.claims.elimination import Elimination
from probing_gym import InputError
from probing_gym.tasks import lower_bounds, moderation
from probing_gym.tasks.sources import Stream

FREE, COSTLY = "FreeLabelProbing-v0", "CostlyLabelProbing-v0"
FULL, SPARING = "BestActionQuery-v0", "LabelEfficientQuery-v0"
PROBING = [lower_bounds.xor, lower_bounds.hard_linear, lower_bounds.hard_label]
TASKS = [make(printed=printed) for make in PROBING for printed in (False, True)]
TASKS.append(lower_bounds.hard_query())
ROUNDS = 100_000


def sample(task, key=0):
    stream = Stream(task.source, key, ROUNDS)
    return stream._hidden, *stream.take(ROUNDS)


def env_of(env_id, task, **options):
    return gym.make(env_id, task=task, **options).unwrapped


@pytest.mark.parametrize("task", TASKS, ids=repr)
def test_a_stream_does_not_depend_on_its_blocks(task):
    whole = Stream(task.source, 5, 50).take(50)
    pieces = zip(*Stream(task.source, 5, 50).replay(50, 7), strict=True)
    for expected, parts in zip(whole, pieces, strict=True):
        assert expected.tobytes() == np.concatenate(parts).tobytes()


@pytest.mark.parametrize("task", TASKS, ids=repr)
def test_each_reset_hides_a_uniformly_drawn_choice(task):
    hidden = [Stream(task.source, key, 1)._hidden for key in range(600)]
    assert task.family
    shares = np.bincount(hidden) / 600
    assert shares == pytest.approx([1 / task.source.choices] * task.source.choices, abs=0.07)


@pytest.mark.parametrize(
    ("make", "costs"),
    [
        (lower_bounds.xor, [0.4] + [0.5] * 10),
        (lower_bounds.hard_linear, [0.9, 1, 1, 1, 1, 3, 3, 3, 3.3]),
        # The hidden feature is copied with chance 0.55, and each other with chance 0.15.
        (lower_bounds.hard_label, [0.225 + 1 / 16] + [0.425 + 1 / 16] * 3),
    ],
)
def test_the_hidden_predictor_is_best_by_its_gap(make, costs):
    task = make(gap=0.1)
    hidden, values, labels = sample(task)
    losses = task.loss(task.predictors.predict(values), labels[:, None]).mean(axis=0)
    prices = task.features.cost(task.predictors.supports)
    assert np.sort(losses + prices) == pytest.approx(costs, abs=0.02)
    assert np.sort(task.source.mean_losses(hidden) + prices) == pytest.approx(costs)
    assert task.source.mean_losses(hidden) == pytest.approx(losses, abs=0.02)


def test_hard_query_draws_its_four_loss_vectors():
    task = lower_bounds.hard_query(gap=0.05, horizon=40)  # q = 0.05² · 40 = 0.1
    hidden, _, losses = sample(task)
    kinds = (2 * losses[:, hidden] + losses[:, 1 - hidden]).astype(int)
    assert np.bincount(kinds) / ROUNDS == pytest.approx([0.3, 0.15, 0.05, 0.5], abs=0.005)
    assert task.source.mean_losses(hidden) == pytest.approx(losses.mean(axis=0), abs=0.005)


@pytest.mark.parametrize(
    ("env_id", "task", "options", "gap"),
    [
        (FREE, "xor", {"horizon": 600}, 0.05),
        (FREE, "xor", {"horizon": 1}, 0.5),
        (FREE, "hard-linear", {"horizon": 100}, math.sqrt(4 / (800 * math.log(4 / 3)))),
        (COSTLY, "hard-label", {"horizon": 500}, 0.05),
        (COSTLY, "hard-label", {"horizon": 500, "label_price": 8}, 0.1),
        (FULL, "hard-query", {"horizon": 10_000, "max_queries": 0}, 0.005),
        (FULL, "hard-query", {"horizon": 10_000, "max_queries": 500}, 1 / 2_000),
        (SPARING, "hard-query", {"horizon": 10_000, "max_queries": 100}, 0.05),
        (SPARING, "hard-query", {"horizon": 10_000, "max_queries": 1_000}, 1 / 400),
        (SPARING, "hard-query", {"max_queries": 0}, 0.25),
    ],
)
def test_the_gap_follows_the_game(env_id, task, options, gap):
    assert env_of(env_id, task, **options).task.source.gap == pytest.approx(gap)


def test_repaired_xor_caps_the_features_and_printed_xor_falls_to_elimination():
    assert env_of(FREE, "xor", task_options={"n_features": 6}).game.limits.max_features == 3
    env = env_of(FREE, "xor", horizon=200, task_options={"n_features": 10, "printed": True})
    assert env.game.prices == pytest.approx([0.05] * 10)
    env.reset(seed=0)
    Elimination(env.game).play(env)
    assert env.ledger.regret < 20  # The theorem's √(JT) is 224.


def test_a_free_constant_wins_the_printed_regressions_and_not_the_repaired():
    assert (sample(lower_bounds.hard_linear(printed=True))[2] == 1).all()
    _, values, labels = sample(lower_bounds.hard_linear())
    assert abs(labels.mean()) < 0.02
    assert not np.signbit(values[values == 0]).any()
    printed = lower_bounds.hard_label(printed=True, gap=0)
    _, values, labels = sample(printed)
    assert printed.loss(0.5, labels).mean() == 0.25
    assert printed.loss(values[:, 0], labels).mean() == pytest.approx(0.375, abs=0.01)
    assert lower_bounds.hard_label().loss.classes == ("0", "1")


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("xor", {"n_features": 40}),
        ("xor", {"printed": "yes"}),
        ("hard-linear", {"gap": 0.6}),
        ("hard-label", {"n_features": 1}),
    ],
)
def test_a_bad_task_option_is_named(task, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} is"):
        env_of(FREE, task, task_options=options)


@pytest.fixture
def pages():
    pytest.importorskip("river")
    return moderation._table()


def test_no_page_that_the_filters_learned_from_is_played(pages):
    checks, is_phishing = pages
    fitting, task = moderation.fitting_rows(checks), moderation.phishing()
    assert not {*map(tuple, checks[fitting])} & {*map(tuple, checks[~fitting])}
    assert task.rows == (~fitting).sum() == 1_047
    assert (task.source.labels[:, task.actions.index("allow all")] == is_phishing[~fitting]).all()


def test_the_filters_do_not_depend_on_the_played_labels(pages, monkeypatch):
    checks, is_phishing = pages
    flipped = is_phishing ^ ~moderation.fitting_rows(checks)
    original = moderation.phishing().source
    monkeypatch.setattr(moderation, "_table", lambda: (checks, flipped))
    changed = moderation.phishing.__wrapped__().source
    assert (changed.values == original.values).all()
    assert (changed.labels == 1 - original.labels).all()


def test_a_filter_loses_when_its_advice_is_wrong_and_a_review_never_does(pages):
    source = moderation.phishing().source
    truth = source.labels[:, :1]
    assert (source.labels == (source.values != truth)).all()
    assert not source.labels.min(axis=1).any()
    assert (source.labels[:, 2:].mean(axis=0) < 0.16).all()


def test_both_query_games_share_one_moderation_task(pages):
    full, sparing = (env_of(env_id, "phishing") for env_id in (FULL, SPARING))
    assert full.task is sparing.task
    assert full.game.has_advice
    assert full.game.horizon == 1_000
