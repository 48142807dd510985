"""How time and memory grow with features, rounds and sub-environments."""

import multiprocessing
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np

from benchmarks.speed import single_steps
from probing_gym import Task

FREE = "FreeLabelProbing-v0"
MEGABYTE = 1e6


def seconds_a_step(n_features: int) -> float:
    env = gym.make(FREE, task="wide-linear", task_options={"n_features": n_features})
    trial = single_steps(env, 2_000)
    return min(trial() for _ in range(3))


def long_episode(horizon: int) -> tuple[float, float]:
    """The seconds and the peak megabytes of a new process that plays and scores one episode."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_long_episode, horizon).result()


def _long_episode(horizon: int) -> tuple[float, float]:
    env = gym.make(FREE, horizon=horizon)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(1_000)]
    start = time.process_time()
    for step in range(2 * horizon):
        env.step(actions[step % 1_000])
    env.get_wrapper_attr("ledger").curve("regret")
    seconds = time.process_time() - start
    with open("/proc/self/status", encoding="ascii") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return seconds, peak * 1_024 / MEGABYTE


def added_by_sub_environments(table_megabytes: int, columns: int, mode: str) -> float:
    """The most megabytes that 64 sub-environments add to a table, with their specs read."""
    rows = int(table_megabytes * MEGABYTE / 4 / columns)
    values = np.random.default_rng(0).random((rows, columns), dtype=np.float32)
    task = Task.from_arrays(values, values[:, 0], prices=0.01)
    tracemalloc.start()
    envs = gym.make_vec(FREE, 64, vectorization_mode=mode, task=task)
    envs.reset(seed=0)
    for _ in range(10):
        envs.step(envs.action_space.sample())
    specs = [env.spec for env in getattr(envs, "envs", [envs])]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    del specs
    return peak / MEGABYTE
