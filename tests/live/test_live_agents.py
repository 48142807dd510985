"""Any online agent plays live cases as it plays the environment, however they overlap."""

import gc
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

from probing_gym import Agent, InputError, LiveLearner, ProbingAgent

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks/live.py")
CLINIC, cost_per_case, feed, in_environment, patients = map(
    BENCHMARK.get, ["CLINIC", "cost_per_case", "feed", "in_environment", "patients"]
)
ROWS = patients(200, seed=3)


class Diarist(ProbingAgent):
    """Keeps a round's state in place, and insists that it is the round's own."""

    def __init__(self, game, seed=None, *, learnt=None):
        super().__init__(game, seed)
        self.now, self.bought, self.learnt = {}, {}, learnt

    def probe(self, seen):
        assert set(np.flatnonzero(seen.values)) <= {0, 7}  # Age, and the constant.
        self.now.update(round=seen.round, test=int(self.rng.integers(1, 7)))
        self.bought[seen.round] = self.now["test"]
        return [self.now["test"]]

    def predict(self, seen):
        assert self.now["round"] == seen.round
        assert set(np.flatnonzero(seen.mask)) <= {0, self.now["test"]}
        return self.now["test"] % 2

    def learn(self, feedback):
        assert np.flatnonzero(feedback.mask).tolist() == [0, self.bought.pop(feedback.round)]
        if self.learnt:
            self.learnt(feedback.label)


class Bandit(Agent):
    """Learns from rewards alone which one test to go by, in the two-step game."""

    def __init__(self, game, seed=None):
        super().__init__(game, seed)
        self.paid, self.arm, self.phase = np.zeros(2), 0, "predict"

    def act(self, obs, reward):
        seen = self.game.decode(obs)
        assert seen.phase != self.phase
        self.phase = seen.phase
        self.paid[self.arm] -= reward
        if seen.phase == "probe":
            self.arm = int(self.paid.argmin())
            return self.game.encode(buy=[5 + self.arm])
        return self.game.encode(prediction=int(seen.values[5 + self.arm] > 0))


def facts(cases):
    return [(case.bought, case.decision, case.chances, case.wants_outcome) for case in cases]


@pytest.mark.parametrize(
    ("agent", "count", "options"),
    [
        ("thrifty", 120, {}),
        ("thrifty", 60, {"label_price": 100, "budget": 70}),
        ("thrifty", 30, {"sequential": False, "budget": 70}),
        ("elp", 20, {}),
        ("revealing", 20, {"label_price": 100}),
        ("guarded", 25, {}),
        ("guarded", 25, {"label_price": 100}),
        ("random", 30, {"budget": 70, "label_price": 100}),
        (Diarist, 20, {}),
        (Bandit, 30, {"sequential": False}),
    ],
)
def test_cases_in_turn_cost_exactly_what_the_agent_does_in_the_environment(
    tmp_path, agent, count, options
):
    rows, env_options = ROWS[:count], {key: options[key] for key in options.keys() - {"sequential"}}
    env_id = "FreeLabelProbing-v0" if "sequential" in options else "SequentialProbing-v0"
    ledger = in_environment(agent, count, 3, env_id, **env_options)
    learner = LiveLearner(
        tmp_path / "state", **CLINIC, **options, agent=agent, expected_cases=count, seed=3
    )
    cost = cost_per_case(feed(learner, rows), rows, options.get("label_price", 0))
    assert count * cost == pytest.approx(ledger.total_cost)
    totals = learner.totals
    assert totals["spent_on_tests"] == ledger.feature_cost
    assert totals["spent_on_outcomes"] == ledger.label_cost
    if "label_price" not in options:
        assert totals["cost_of_mistakes"] == ledger.loss


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("thrifty", {"label_price": 20}),
        ("elp", {"expected_cases": 10}),
        (Diarist, {}),
        (Bandit, {"sequential": False}),
    ],
)
def test_restarts_among_open_cases_and_late_outcomes_change_nothing(tmp_path, agent, options):
    def restart(learner):
        if learner.totals["cases"] not in (12, 25):
            return learner
        again = LiveLearner.open(tmp_path / "restarted", agent=agent)
        waiting = [[(c.id, c.next_tests) for c in each.open_cases] for each in (learner, again)]
        assert waiting[0] == waiting[1]
        assert len(waiting[0]) == 3
        return again

    steady, restarted = (
        LiveLearner(tmp_path / name, **CLINIC, **options, agent=agent)
        for name in ("steady", "restarted")
    )
    expected = facts(feed(steady, ROWS[:35], at_once=4, late=5))
    assert facts(feed(restarted, ROWS[:35], at_once=4, late=5, before_each=restart)) == expected


def test_a_users_agent_learns_each_late_outcome_with_its_own_round(tmp_path):
    labels = []
    options = {"learnt": lambda label: labels.append(label)}
    learner = LiveLearner(tmp_path / "state", **CLINIC, agent=Diarist, agent_options=options)
    feed(learner, ROWS[:30], at_once=5, late=8)
    assert sorted(labels) == sorted(row["outcome"] == "ill" for row in ROWS[:30])
    with pytest.raises(InputError, match=r"'Diarist'.*Give the agent again"):
        LiveLearner.open(tmp_path / "state")


@pytest.mark.parametrize("again", [None, "buy-all", "probing_baselines.references:BuyAll"])
def test_a_learner_is_opened_with_its_own_agent(tmp_path, again):
    LiveLearner(tmp_path / "state", **CLINIC, agent="buy-all")
    assert len(LiveLearner.open(tmp_path / "state", agent=again).start("age").next_tests) == 6


def test_options_are_kept_or_asked_for_and_never_dropped(tmp_path):
    options = {"base": "buy-nothing", "warm_up": 5}
    LiveLearner(tmp_path / "kept", **CLINIC, agent="guarded", agent_options=options)
    assert LiveLearner.open(tmp_path / "kept", agent="guarded").start("age").done
    LiveLearner(tmp_path / "asked", **CLINIC, agent="guarded", agent_options={"base": Diarist})
    with pytest.raises(InputError, match="with its options"):
        LiveLearner.open(tmp_path / "asked", agent="guarded")


def test_an_agent_that_fails_leaves_the_learner_as_it_was(tmp_path):
    troubles = [RuntimeError("once")]

    def learnt(label):
        if troubles:
            raise troubles.pop()

    learner = LiveLearner(
        tmp_path / "state", **CLINIC, agent=Diarist, agent_options={"learnt": learnt}
    )
    with pytest.raises(RuntimeError, match="once"):
        feed(learner, ROWS[:1])
    assert [case.id for case in learner.awaiting_outcomes] == [0]
    learner.learn(0, "ill")
    assert learner.totals["outcomes"] == 1


def test_past_cases_make_the_first_live_case_good_and_thrifty_copes_without_its_fork(tmp_path):
    pd = pytest.importorskip("pandas")
    past = pd.DataFrame(patients(400, seed=4)).sort_values("outcome")
    past = past.mask(np.random.default_rng(0).random(past.shape) < 0.05)
    with pytest.warns(UserWarning, match="outcome is blank"):
        learner = LiveLearner(tmp_path / "state", **CLINIC, past=past)
    cases = feed(learner, ROWS[:40], at_once=40, late=40)
    assert cost_per_case(cases, ROWS[:40]) < 130  # Buying everything costs 170, and the best 80.
    case = learner.start(["examination"])
    while tests := case.next_tests:
        case.tell({test: (ROWS[0] | {"troponin": "raised"})[test] for test in tests})
    assert {"troponin", "ultrasound"} <= set(case.bought)
    assert case.decision == "ill"
    assert case.chances["ill"] > 0.5


@pytest.mark.parametrize("agent", ["thrifty", "lqdexp3-tuned", "lq-greedy", "lq-gradient-tuned"])
def test_a_number_is_learnt_from_overlapping_cases_past_those_expected(tmp_path, agent):
    learner = LiveLearner(
        tmp_path / "state",
        tests={"x": (-1, 1), "noise": (-1, 1)},
        prices=0.01,
        label_range=(0, 20),
        error_cost=1,
        expected_cases=50,
        agent=agent,
    )
    results = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    rows = [{"x": x, "noise": noise, "outcome": 10 + 8 * x} for x, noise in results]
    cases = feed(learner, rows, at_once=3, late=3)
    errors = [(case.decision - case.outcome) ** 2 for case in cases[-40:]]
    assert np.mean(errors) < 8**2 / 3 / 2  # Half of what the best constant costs.


def test_guarded_goes_on_when_a_replay_wants_outcomes_that_were_never_bought(tmp_path):
    options = {"agent_options": {"warm_up": 0}, "label_price": 10**6, "expected_cases": 2}
    learner = LiveLearner(tmp_path / "state", **CLINIC, agent="guarded", **options)
    assert not all(case.wants_outcome for case in feed(learner, ROWS[:20]))
    assert LiveLearner.open(tmp_path / "state").start().next_tests == ["age"]


def test_an_agent_with_a_loop_of_its_own_takes_one_case_at_a_time(tmp_path):
    before = set(threading.enumerate())
    learner = LiveLearner(
        tmp_path / "state", **CLINIC, agent="guarded", agent_options={"warm_up": 0}
    )
    case = learner.start(id=1)
    with pytest.raises(InputError, match=r"one case at a time.*case '1'"):
        learner.start()
    case.skip(*CLINIC["tests"])
    with pytest.raises(InputError, match="give its outcome, or None"):
        learner.start()
    learner.learn(1, None)
    learner.start(CLINIC["tests"], id=2)
    learner.learn(1, "ill")
    learner.learn(2, "well")
    assert LiveLearner.open(tmp_path / "state").start().next_tests == ["age"]
    threads = set(threading.enumerate()) - before
    del learner, case
    gc.collect()
    for thread in threads:
        thread.join(timeout=30)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"agent": "lqdexp3"}, "needs regression"),
        ({"agent": "elp", "label_price": 5}, "needs every label"),
        ({"agent": "hedge"}, "spends queries"),
        ({"agent": "planner"}, "does not learn case by case"),
        ({"agent": ProbingAgent}, "Define probe"),
        ({"agent": "thrifyt"}, "Did you mean 'thrifty'"),
        ({"agent": "elp", "agent_options": {"radios": 1}}, "Did you mean 'radius'"),
    ],
)
def test_an_agent_that_cannot_play_is_refused_with_the_reason(tmp_path, options, reason):
    with pytest.raises(InputError, match=reason):
        LiveLearner(tmp_path / "state", **CLINIC, **options)
    assert not (tmp_path / "state").exists()


def test_the_benchmark_prints_its_figures(tmp_path, capsys):
    BENCHMARK["race"](tmp_path, 5, 2, [(0, "in turn")])
    BENCHMARK["speed"](tmp_path, 10)
    said = capsys.readouterr().out
    assert "| 0.0 ± 0.0 |" in said
    assert "catches up" in said
