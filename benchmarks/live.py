"""`LiveLearner`, fed clinic's patients by hand, beside its agent in the environment.

python -m benchmarks.live
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from scipy.special import stdtrit

from probing_gym import LiveLearner
from probing_gym.agent import find_agent

CLINIC = {
    "tests": {
        "age": (20, 90, "years"),
        "examination": ["chest pain", "belly pain"],
        "temperature": (35.2, 39.2, "C"),
        "white cells": (1, 17, "per nL"),
        "cholesterol": (80, 320, "mg/dL"),
        "troponin": ["normal", "raised"],
        "ultrasound": ["clear", "abnormal"],
    },
    "prices": {
        "examination": 5,
        "temperature": 2,
        "white cells": 12,
        "cholesterol": 15,
        "troponin": 52,
        "ultrasound": 60,
    },
    "groups": {"blood draw": {"fee": 8, "features": ["white cells", "cholesterol", "troponin"]}},
    "context": ["age"],
    "classes": ["well", "ill"],
    "error_cost": 500,
}
LATE, OVERRUN = "overlapping, with late outcomes", "ten times as many as expected"
SETTINGS = [(0, "in turn"), (100, "in turn"), (0, LATE), (100, LATE), (0, OVERRUN)]
"""The price of an outcome, and how the cases come."""


def patients(count, seed):
    """The patients of an episode of clinic, as a person would write them down."""
    env = gym.make("FreeLabelProbing-v0", task="clinic", horizon=count)
    game, rows = env.unwrapped.game, []
    env.reset(seed=seed)
    env.reset()  # As `Agent.play` does.
    for _ in range(count):
        env.step(game.encode(buy=game.feature_names))
        feedback = game.decode(env.step(game.encode(prediction=0))[0]).feedback
        row = {feature.name: feature.describe(feedback.values) for feature in game.features}
        rows.append(row | {"outcome": game.classes[feedback.label]})
    return rows


def in_environment(agent, count, seed, env_id="SequentialProbing-v0", **options):
    """The agent's ledger on those patients."""
    env = gym.make(env_id, task="clinic", horizon=count, **options)
    env.reset(seed=seed)
    (find_agent(agent) if isinstance(agent, str) else agent)(env.unwrapped.game, seed).play(env)
    return env.unwrapped.ledger


def feed(learner, rows, at_once=1, late=0, seed=0, before_each=lambda learner: learner):
    """Take `rows` through `learner`, and return their cases.

    Up to `at_once` cases are open, and get results in a random order. An outcome comes after a
    random number of further cases, which is `late` on average.
    """
    rng, open_ids, due = random.Random(seed), [], {}
    for number in range(len(rows) + 1):
        learner = before_each(learner)
        is_over = number == len(rows)
        if not is_over:
            open_ids.append(learner.start(id=number).id)
        while len(open_ids) >= (1 if is_over else at_once):
            case = learner.case(rng.choice(open_ids))
            case.tell({test: rows[case.id][test] for test in case.next_tests})
            if case.done:
                open_ids.remove(case.id)
                if case.wants_outcome:
                    due[case.id] = number + rng.randint(0, 2 * late)
        for case_id in [case_id for case_id, when in due.items() if is_over or when <= number]:
            del due[case_id]
            learner.learn(case_id, rows[case_id]["outcome"])
    return [learner.case(number) for number in range(len(rows))]


def cost_per_case(cases, rows, label_price=0):
    return statistics.fmean(
        case.spent + label_price * case.wants_outcome + 500 * (case.decision != row["outcome"])
        for case, row in zip(cases, rows, strict=True)
    )


def race(folder, count, seeds, settings=SETTINGS):
    print("| outcomes | cases | environment | live | difference |\n|---|---|---:|---:|---:|")
    stream = {seed: patients(count, seed) for seed in range(seeds)}
    for price, name in settings:
        feeding, delay = ({"at_once": 10, "late": 30}, 40) if name == LATE else ({}, 0)
        expected, costs = count // 10 if name == OVERRUN else count, []
        for seed, rows in stream.items():
            options = {"expected_cases": expected, "label_price": price, "seed": seed}
            learner = LiveLearner(folder / f"{price} {name} {seed}", **CLINIC, **options)
            ledger = in_environment("thrifty", count, seed, label_price=price, delay=delay)
            cases = feed(learner, rows, seed=seed, **feeding)
            costs.append((ledger.total_cost / count, cost_per_case(cases, rows, price)))
        played, live = np.array(costs).T
        shown = " | ".join(map(interval, (played, live, live - played)))
        print(f"| {f'${price}' if price else 'free'} | {name} | {shown} |", flush=True)


def interval(values):
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5
    return f"{values.mean():.1f} ± {margin:.1f}"


def speed(folder, count):
    rows, path, marks = patients(count, 0), folder / "speed", []

    def mark(learner):
        marks.append(time.process_time())
        return learner

    feed(LiveLearner(path, **CLINIC, expected_cases=2 * count), rows, before_each=mark)
    times, tenth = 1_000 * np.diff(marks), count // 10
    print(f"\nA case takes {times[:tenth].mean():.1f} ms in the first tenth of {count:,} cases,")
    print(f"and {times[-tenth:].mean():.1f} ms in the last.")
    began = time.process_time()
    learner = LiveLearner.open(path)
    opened = time.process_time()
    learner.start()
    print(f"The file of {path.stat().st_size / 1e6:.1f} MB opens in {opened - began:.1f} s, and")
    print(f"the agent catches up in {time.process_time() - opened:.1f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--speed-cases", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.seeds:
            race(Path(folder), args.cases, args.seeds)
        if args.speed_cases:
            speed(Path(folder), args.speed_cases)


if __name__ == "__main__":
    main()
