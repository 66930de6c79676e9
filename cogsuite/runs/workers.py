"""Spreading games over threads, processes or machines, with results in order and memory bounded."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

import cloudpickle
import numpy as np

from cogsuite.base.errors import check_integer, note_policy
from cogsuite.kernels import Array
from cogsuite.policies.policy import AnyPolicy, NumericPolicy

Job = TypeVar("Job")
Result = TypeVar("Result")
Bundle = TypeVar("Bundle")
Work: TypeAlias = Callable[[Any], Any]
Submit: TypeAlias = Callable[[Any], Callable[[], Any]]  # starts a job; the answer waits for it

MAX_WORKERS = 256
MOST_IN_A_BUNDLE = 100_000
# A process holds its own policies and solvers, so not all of a large machine is taken unasked.
_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
USUAL_WORKERS = min(_CORES, 16)
HEAD_START = 3.0  # seconds of play in this process, to learn how long a job takes
WORTH_STARTING = 4  # times that much must be left, as a new process takes seconds to be ready
_AHEAD = 4  # tasks in flight for each worker
_OVERTIME = 3  # a task that has taken so many times its due hands back the rest of its jobs
_work: list[Work] = []  # in a worker process, the one function that it runs


class Pool(ABC):
    """Somewhere to run jobs, `size` at once."""

    task_seconds = 0.05  # quick jobs are sent together, in tasks of about this length

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def running(self, work: Work) -> AbstractContextManager[Submit]:
        """Leaving it drops the jobs that have not begun."""


# A pool, a number of processes, or None for as many as the work turns out to be worth.
Workers: TypeAlias = Pool | int | None


class Uncopyable(ValueError):
    """The work holds something that does not pickle."""


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: Workers
) -> Generator[Result, None, None]:
    """`map`, on those workers. Each process is sent one copy of `work`.

    A job may run twice if its machine is lost, so `work` returns all that it makes.
    """
    with closing(in_bundles(work, jobs, workers, list)) as bundles:
        yield from chain.from_iterable(bundles)


def in_bundles(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: Workers,
    join: Callable[[list[Result]], Bundle],
    most: int = MOST_IN_A_BUNDLE,
) -> Generator[Bundle, None, None]:
    """`in_order`, with the results of up to `most` successive jobs joined where they were made.

    That spares this process the formatting. Where a bundle ends depends on timing, so the caller's
    output must not.
    """
    jobs = iter(jobs)
    if workers is None:
        workers, jobs = yield from _head_start(work, jobs, join)
    if workers == 1:
        yield from (join([work(job)]) for job in jobs)
    else:
        pool = workers if isinstance(workers, Pool) else Processes(workers)
        with pool.running(partial(_task, work, join, pool.task_seconds * _OVERTIME)) as submit:
            yield from _timed_tasks(pool, submit, jobs, most)


def _timed_tasks(pool: Pool, submit: Submit, jobs: Iterator[Any], most: int) -> Iterator[Any]:
    """Each task is sized by the pace of the last one that was read."""
    waiting: deque[tuple[list[Any], Callable[[], Any]]] = deque()
    size = 1
    while True:
        while len(waiting) < pool.size * _AHEAD and (task := list(islice(jobs, size))):
            waiting.append((task, submit(task)))
        if not waiting:
            return
        task, result = waiting.popleft()
        bundle, done, seconds = result()
        size = max(1, min(most, int(done * pool.task_seconds / max(seconds, 1e-6))))
        rest = [task[start : start + size] for start in range(done, len(task), size)]
        waiting.extendleft(reversed([(each, submit(each)) for each in rest]))
        yield bundle


def _task(work: Work, join: Work, limit: float, jobs: list[Any]) -> tuple[Any, int, float]:
    """The bundle, how many of the jobs are in it, and the seconds that they took."""
    results, started = [], time.monotonic()
    for job in jobs:
        results.append(work(job))
        if time.monotonic() - started > limit:  # slow jobs have followed quick ones
            break
    return join(results), len(results), time.monotonic() - started


def suited(workers: Workers, policies: Iterable[AnyPolicy]) -> Workers:
    """Those workers, if these policies can play on them. Only numeric ones are copied unasked."""
    policies = list(policies)
    if not (workers is None or isinstance(workers, Pool)):
        check_integer("workers", workers, 1, MAX_WORKERS)
    if workers not in (None, 1) and any(each.origin == "human" for each in policies):
        raise ValueError("a person plays one game at a time, here; leave out --workers and --ray")
    if workers is None and not all(isinstance(each, NumericPolicy) for each in policies):
        return 1
    return workers


def as_bytes(text: str) -> Array:
    """UTF-8 for a bundle. Ray hands over an array where it lies, and would copy `bytes`."""
    return np.frombuffer(text.encode(), np.uint8)


def pack(work: Work) -> bytes:
    """Policies travel as they were loaded, so a worker needs none of their files."""
    try:
        packed: bytes = cloudpickle.dumps(work)
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise Uncopyable(
            f"a policy cannot be copied to the workers ({error}); "
            "give it a __reduce__, or leave out --workers and --ray"
        ) from None
    return packed


def _head_start(
    work: Callable[[Job], Result], jobs: Iterator[Job], join: Callable[[list[Result]], Bundle]
) -> Generator[Bundle, None, tuple[int, Iterator[Job]]]:
    """Plays here for a while. Returns the jobs that are left, after the processes they merit."""
    for job in islice(jobs, 1):  # it loads the kernels, so its time says little
        yield join([work(job)])
    played, started = 0, time.monotonic()
    for job in jobs:
        yield join([work(job)])
        played += 1
        if time.monotonic() - started >= HEAD_START:
            break
    ahead = list(islice(jobs, played * WORTH_STARTING))
    workers = 1
    if ahead and len(ahead) == played * WORTH_STARTING:
        with suppress(Uncopyable):  # nobody asked for copies, so that is no reason to stop
            pack(work)
            workers = USUAL_WORKERS
    return workers, chain(ahead, jobs)


class Processes(Pool):
    @contextmanager
    def running(self, work: Work) -> Iterator[Submit]:
        spawn = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(self.size, spawn, _adopt, (pack(work),))
        # New processes inherit it. Otherwise NumPy and torch start a thread a core in every one.
        added = {"OMP_NUM_THREADS"} - os.environ.keys()
        os.environ.update(dict.fromkeys(added, "1"))
        try:
            yield lambda job: pool.submit(_run, job).result
        except BrokenProcessPool:
            raise OSError(
                "a worker died, perhaps for lack of memory; try fewer --workers"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)
            for name in added:
                del os.environ[name]


def _adopt(packed: bytes) -> None:
    # Signals are the parent's to handle: the pool would wait for ever on a half-sent result.
    if sys.platform != "win32":
        os.setsid()  # `timeout` sends SIGTERM to the whole group
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    _work.append(pickle.loads(packed))


def _follow_parent() -> None:
    """A killed parent cannot stop its workers, so they stop themselves."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(job: Any) -> Any:
    return run_noting_policy(_work[0], job)


def run_noting_policy(work: Work, job: Any) -> Any:
    try:
        return work(job)
    except Exception as error:
        note_policy(error)
        raise
