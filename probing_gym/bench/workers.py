"""Jobs in worker processes, where a crash or a hang fails one job and no other.

A worker is a fresh interpreter that never imports the parent's main module, so a script needs no
``__main__`` guard, and functions defined in a notebook travel by value.
"""

import contextlib
import faulthandler
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import cloudpickle

from probing_gym.errors import InputError, amount, whole_number

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Ctrl-C is for the parent, which then ends its workers.
BOOT = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = sys.argv[1:]; from probing_gym.bench.workers import serve; serve()"
)
MAX_WORKERS = 1_024
MAX_TIMEOUT = 1_000_000
READY = b""


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its outcome if it raised, crashed or ran out of time."""

    reason: str
    details: str = ""
    """The traceback, if there is one."""

    @property
    def place(self) -> str:
        """The traceback's innermost line that is outside this package."""
        lines = [line.strip() for line in self.details.splitlines() if line.startswith('  File "')]
        home = os.path.dirname(os.path.dirname(__file__)) + os.sep
        return next((line for line in reversed(lines) if home not in line), "")


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    timeout: float | None = None,
) -> Generator[tuple[int, Outcome | Failure], None, None]:
    """Yield each job's index and ``function(job)``, or a `Failure`, as the jobs finish.

    Args:
        workers: how many processes; by default one for each core. With 0 the jobs run in this
            process, where nothing stops a hang.
        timeout: the seconds of wall time that one job may take.
    """
    count = count_workers(workers)
    timeout = check_timeout(timeout)
    waiting = deque(enumerate(jobs))
    if count == 0:
        yield from ((index, attempt(function, job)) for index, job in waiting)
        return
    inbox: queue.SimpleQueue[tuple[Worker, bytes | None]] = queue.SimpleQueue()
    pool: list[Worker] = []
    try:
        while waiting or pool:
            while waiting and len(pool) < count:
                pool.append(Worker(inbox, *waiting.popleft()))
            worker, message = _next_message(inbox, pool)
            index = worker.index
            if message == READY:
                worker.begin(function, timeout)
                continue
            outcome = worker.failure(timeout) if message is None else attempt(pickle.loads, message)
            if message is not None and waiting:
                worker.index, worker.job = waiting.popleft()
                worker.begin(function, timeout)
            else:
                worker.stop()
                pool.remove(worker)
            yield index, outcome
    finally:
        for worker in pool:
            worker.stop()


def count_workers(workers: int | None) -> int:
    return cores() if workers is None else whole_number("workers", workers, high=MAX_WORKERS)


def check_timeout(timeout: float | None) -> float | None:
    if timeout is not None and amount("timeout", timeout, high=MAX_TIMEOUT) == 0:
        raise InputError("timeout is 0. Give the seconds that one run may take.")
    return timeout


def attempt(function: Callable[[Job], Outcome], job: Job) -> Outcome | Failure:
    """``function(job)``, or the failure that it raised."""
    try:
        return function(job)
    except (Exception, SystemExit) as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def pack(value: Any) -> bytes:
    """`value`, ready to be sent to a worker."""
    try:
        packed: bytes = cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"Cannot send a job to a worker: {error}. Use workers=0.") from error
    return packed


class Worker:
    """One process, and the job that it has been given."""

    def __init__(self, inbox: "queue.SimpleQueue[Any]", index: int, job: Any) -> None:
        self.index, self.job, self.deadline = index, job, math.inf
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", BOOT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **ONE_THREAD},
        )
        assert self._process.stdin
        self._requests = self._process.stdin
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def begin(self, function: Callable[[Any], Any], timeout: float | None) -> None:
        request = pack((timeout, pack((function, self.job))))
        with contextlib.suppress(OSError):  # It has died, which `_listen` reports.
            _send(self._requests, request)
        self.deadline = time.monotonic() + (timeout or math.inf)

    def failure(self, timeout: float | None) -> Failure:
        """Why no answer came."""
        if time.monotonic() >= self.deadline:
            return Failure(
                f"Timed out after {timeout:g} s. If it was only slow, raise the timeout."
            )
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        return Failure(f"The worker process died, with exit status {self._process.returncode}.")

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError):
            self._requests.close()
        self._process.wait()

    def _listen(self, inbox: "queue.SimpleQueue[Any]") -> None:
        assert self._process.stdout
        with self._process.stdout as answers:
            while (message := _receive(answers)) is not None:
                inbox.put((self, message))
        inbox.put((self, None))


def _next_message(inbox: "queue.SimpleQueue[Any]", pool: list[Worker]) -> tuple[Worker, Any]:
    """The next word from a live worker. None stands for its death, or the end of its time."""
    while True:
        try:
            worker, message = inbox.get(timeout=0.1)
        except queue.Empty:
            worker, message = min(pool, key=lambda each: each.deadline), None
            if time.monotonic() < worker.deadline:
                continue
        if worker in pool:
            return worker, message


def serve() -> None:
    """A worker's life: answer requests until the parent closes the pipe, or dies."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a job reads or prints stays out of the pipes, and off the parent's standard output.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout, sys.argv = sys.stderr, sys.argv[:1]
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        while (message := _receive(requests)) is not None:
            inbox.put(message)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with contextlib.suppress(OSError):
        _send(answers, READY)
        while True:
            timeout, work = pickle.loads(inbox.get())
            if timeout:
                # An orphan stuck in compiled code never runs `listen`. This timer needs no lock.
                faulthandler.dump_traceback_later(timeout + 5, exit=True, file=2)
            answer = attempt(_work, work)
            faulthandler.cancel_dump_traceback_later()
            _send(answers, pack(answer) if isinstance(answer, Failure) else answer)
    os._exit(0)


def _work(work: bytes) -> bytes:
    function, job = pickle.loads(work)
    return pack(function(job))


def _send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8, "big"))
    stream.write(message)
    stream.flush()


def _receive(stream: IO[bytes]) -> bytes | None:
    header = stream.read(8)
    size = int.from_bytes(header, "big")
    message = stream.read(size)
    return message if len(header) == 8 and len(message) == size else None
