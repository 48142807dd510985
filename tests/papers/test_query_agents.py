import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from probing_gym import InputError, QueryTask
from probing_gym.agent import find_agent

FULL, SPARING = "BestActionQuery-v0", "LabelEfficientQuery-v0"
PLAIN = ["hedge", "hedge-query", "label-efficient-query", "graph-query"]
EVERY = PLAIN + [f"{name}-tuned" for name in PLAIN]
TWO = {"task_options": {"means": [0.1, 0.9]}}


def make(name, own=None, seed=0, **options):
    env = gym.make(SPARING if name.startswith("label") else FULL, **options)
    env.reset(seed=seed)
    return find_agent(name)(env.unwrapped.game, seed, **(own or {})), env


def play(name, own=None, seed=0, **options):
    agent, env = make(name, own, seed, **options)
    agent.play(env)
    return agent, env.unwrapped.ledger


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hedge", {}),
        ("hedge-query", {"max_queries": 0}),
        ("hedge-query", {}),
        ("hedge-query", {"delay": 4}),
        ("hedge-query", {"oracle_error": 0.1}),
        ("hedge-query", {"oracle_error": 1}),
        ("hedge-query", {"query_price": 0.2}),
        ("label-efficient-query", {}),
        ("label-efficient-query", {"delay": 2}),
        ("label-efficient-query", {"oracle_error": 0.3, "max_queries": 2_000}),
        ("graph-query", {"feedback": "bandit"}),
        ("graph-query", {"feedback": "bandit", "delay": 3, "oracle_error": 0.01}),
        ("graph-query", {"feedback": [[0, 0], [1, 1]]}),  # Only the bad action shows anything.
        ("graph-query", {"feedback": [[0, 1], [1, 0]]}),
    ],
)
def test_regret_is_under_a_bound_that_uniform_play_breaks(name, options):
    runs = [play(name, seed=seed, horizon=2_000, **TWO, **options) for seed in range(3)]
    regrets = np.array([ledger.regret for _, ledger in runs])
    # The bound is on the expectation, and Hedge's is nearly tight here: allow three errors.
    least = regrets.mean() - 3 * regrets.std(ddof=1) / math.sqrt(3)
    assert least < runs[0][0].regret_bound() < 0.4 * 2_000


@pytest.mark.parametrize("name", ["hedge", "hedge-query"])
@pytest.mark.parametrize("queries", [0, 40, 200])
def test_the_bound_holds_against_an_adversary(name, queries):
    agent, env = make(name, horizon=400, max_queries=queries)
    feedback = env.unwrapped.game.decode(env.step(np.zeros(2, dtype=int))[0]).feedback
    share = queries / 400 * (name == "hedge-query")
    totals, expected = np.zeros(5), 0.0
    for _ in range(400):
        chances = agent.probabilities()
        losses = 1.0 * (np.arange(5) != chances.argmin())  # A query would lose nothing.
        expected += (1 - share) * chances @ losses
        totals += losses
        agent.learn(feedback._replace(losses=losses))
    assert expected - totals.min() <= agent.regret_bound()


@given(
    name=st.sampled_from(EVERY),
    losses=arrays(
        float,
        st.tuples(st.integers(1, 12), st.integers(1, 3)),
        elements=st.sampled_from([0, 0.5, 1]),
    ),
    queries=st.integers(0, 15),
    delay=st.integers(0, 3),
    rate=st.sampled_from([None, 1_000]),
)
def test_any_small_game_ends_within_its_queries(name, losses, queries, delay, rate):
    task = QueryTask.from_losses(losses)
    with np.errstate(all="raise"):
        agent, ledger = play(
            name, {"learning_rate": rate}, task=task, max_queries=queries, delay=delay
        )
    spent = ledger.labels_bought.sum()
    assert spent <= queries
    if name.startswith(("hedge-query", "graph")):
        assert spent == min(queries, len(losses))
    if queries >= len(losses) and "query" in name:
        assert ledger.loss == losses.min(axis=1).sum()
    assert agent.probabilities().sum() == pytest.approx(1)
    assert (agent.regret_bound() is None) == (name.endswith("tuned") or rate is not None)
    assert 0 <= (agent.regret_bound() or 0) < math.inf


def test_hedge_never_queries():
    assert not play("hedge", max_queries=500)[1].labels_bought.any()


def test_queries_fall_evenly_on_the_rounds():
    agent, env = make("hedge-query", horizon=5, max_queries=2)
    counts = np.zeros(5)
    for _ in range(1_000):
        agent.play(env)
        counts += env.unwrapped.ledger.labels_bought
    assert counts / 1_000 == pytest.approx([0.4] * 5, abs=0.06)


def test_the_label_efficient_agent_still_has_queries_at_the_end():
    for seed in range(10):
        ledger = play("label-efficient-query", seed=seed, max_queries=300)[1]
        assert 180 < ledger.labels_bought.sum() < 300


def test_without_queries_the_label_efficient_agent_plays_uniformly():
    agent, ledger = play("label-efficient-query", max_queries=0, **TWO)
    assert ledger.regret == pytest.approx(400, abs=60)
    assert agent.regret_bound() == 1_000


def test_an_erring_oracle_is_asked_as_often_as_makes_the_bound_least():
    # T ln n / (2k) + ek is least at k = √(T ln n / 2e), where it is √(2eT ln n).
    agent, ledger = play("hedge-query", max_queries=1_000, oracle_error=0.05)
    best = math.sqrt(1_000 * math.log(5) / 0.1)
    assert ledger.labels_bought.sum() == pytest.approx(best, rel=0.03)
    assert agent.regret_bound() == pytest.approx(0.1 * best, rel=1e-3)
    assert not play("hedge-query", oracle_error=0.9)[1].labels_bought.any()


def test_the_bound_covers_an_oracle_that_is_always_wrong():
    task = QueryTask.from_losses([[0, 1]] * 500)
    agent, ledger = play(
        "hedge-query", {"queries": 200}, task=task, max_queries=200, oracle_error=1
    )
    assert 200 <= ledger.regret <= agent.regret_bound() + 3


@pytest.mark.parametrize(
    ("feedback", "cliques"),
    [("full", 1), ("bandit", 4), (np.kron(np.eye(2), np.ones((2, 2))), 2), (np.tri(4), 4)],
)
def test_the_graph_bound_counts_cliques_and_rounds_without_a_query(feedback, cliques):
    agent, _ = make("graph-query", feedback=feedback, task_options={"means": [0.5] * 4})
    assert agent.regret_bound() == pytest.approx(math.sqrt(2 * cliques * 900 * math.log(4)))


@pytest.mark.parametrize("name", PLAIN)
def test_a_tuned_form_beats_its_plain_form_on_the_default_task(name):
    options = {"feedback": "bandit"} if name == "graph-query" else {}
    plain, tuned = (
        np.mean([play(each, seed=seed, **options)[1].regret for seed in range(5)])
        for each in (name, f"{name}-tuned")
    )
    assert tuned < plain


@pytest.mark.parametrize("name", PLAIN)
def test_a_frozen_agent_plays_its_leader_in_another_game(name):
    agent, _ = play(name, delay=1, **TWO)
    agent.freeze()
    env = make(name, task=QueryTask.from_losses([[1, 0]] * 50), max_queries=0)[1]
    agent.play(env)
    assert env.unwrapped.ledger.loss == 50


@pytest.mark.parametrize(
    ("name", "env_id", "options", "reason"),
    [
        ("hedge", "FreeLabelProbing-v0", {}, "spends queries"),
        ("hedge", SPARING, {}, "Use label-efficient-query"),
        ("hedge-query-tuned", FULL, {"feedback": "bandit"}, "Use graph-query"),
        ("label-efficient-query", FULL, {"feedback": "bandit"}, "Use graph-query"),
        ("graph-query", SPARING, {}, "Use label-efficient-query"),
        ("graph-query", FULL, {"feedback": [[1, 0], [1, 0]], **TWO}, "'action 1'"),
    ],
)
def test_an_agent_says_why_it_cannot_play(name, env_id, options, reason):
    game = gym.make(env_id, **options).unwrapped.game
    assert reason in find_agent(name).check(game)
    with pytest.raises(InputError, match=reason):
        find_agent(name)(game)


@pytest.mark.parametrize("own", [{"queries": -1}, {"queries": 101}, {"learning_rate": math.nan}])
def test_a_bad_option_is_named(own):
    with pytest.raises(InputError, match=f"{next(iter(own))} is"):
        make("hedge-query", own)
