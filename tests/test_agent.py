"""The agent base classes call the verbs in the protocol's order."""

import gymnasium as gym
import pytest

from games import COSTLY, FREE, FULL, LINEAR, SEQUENTIAL, make
from probing_gym import InputError, ProbingAgent, QueryAgent, QueryTask
from probing_gym.agent import find_agent

X, Y = [[1, 2, 3], [4, 5, 6]], [1, -1]


class Diary(ProbingAgent):
    def __init__(self, game, seed=None):
        super().__init__(game, seed)
        self.calls = []

    def probe(self, seen):
        self.calls.append("probe")
        return [2, 0]

    def predict(self, seen):
        self.calls.append(seen.values.tolist())
        return 0.0

    def learn(self, feedback):
        self.calls.append((feedback.round, feedback.label))


@pytest.mark.parametrize(("env_id", "label_cost"), [(FREE, 0), (COSTLY, 4), (SEQUENTIAL, 4)])
def test_the_same_verbs_play_each_game(env_id, label_cost):
    env, game = make(env_id, X, Y, prices=1, **({"label_price": 2} if label_cost else {}))
    agent = Diary(game)
    agent.play(env)
    assert agent.calls == ["probe", [1, 0, 3], (0, 1), "probe", [4, 0, 6], (1, -1)]
    assert env.unwrapped.ledger.label_cost == label_cost


def test_a_frozen_agent_neither_learns_nor_buys_labels():
    for env_id, options in ((FREE, {}), (COSTLY, {"label_price": 2})):
        env, game = make(env_id, X, Y, prices=1, **options)
        agent = Diary(game)
        agent.freeze()
        agent.play(env)
        assert agent.calls == ["probe", [1, 0, 3], "probe", [4, 0, 6]]
        assert env.unwrapped.ledger.label_cost == 0


def test_probe_more_follows_what_was_seen_and_stops_at_the_budget():
    class Adaptive(Diary):
        def probe(self, seen):
            return [0]

        def probe_more(self, seen):
            return [1, 2] if seen.values[0] > 2 else []

    env, game = make(SEQUENTIAL, X, Y, prices=[1, 5, 1], budget=3)
    Adaptive(game).play(env)
    assert env.unwrapped.ledger.purchases.tolist() == [[1, 0, 0], [1, 0, 1]]


def test_the_linear_game_needs_weights():
    class Committed(Diary):
        def weights(self, seen):
            return [1, 0, 0]

    env, game = make(LINEAR, X, Y, prices=0)
    with pytest.raises(InputError, match=r"Diary cannot play.*weights"):
        Diary(game)
    Committed(game).play(env)
    assert env.unwrapped.ledger.loss == 4  # The second prediction, 4, is kept to 1.


def test_a_query_agent_is_asked_only_while_a_query_is_left():
    class Eager(QueryAgent):
        def wants_query(self, seen):
            return True

        def choose(self, seen):
            return 1

    env = gym.make(FULL, task=QueryTask.from_losses([[0, 1]] * 5), max_queries=2)
    Eager(env.unwrapped.game).play(env)
    assert env.unwrapped.ledger.curve("loss").tolist() == [0, 0, 1, 2, 3]
    with pytest.raises(InputError, match="BestActionQuery-v0"):
        Eager(gym.make(FREE).unwrapped.game)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lqdexp", "Did you mean 'lqdexp3'"),
        ("mine.py", r"and \d+ more\. .* as file\.py:Class"),
        ("no_such_module:Agent", "No module named"),
        ("probing_gym:Nothing", "no attribute"),
        ("pathlib:Path", "not an agent class"),
    ],
)
def test_an_agent_that_cannot_be_found_is_named(name, message):
    with pytest.raises(InputError, match=message):
        find_agent(name)
