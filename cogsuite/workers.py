"""Spreading games over processes or threads, with results in order and memory bounded."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 256
_AHEAD = 4  # jobs in flight for each worker
_work: list[Callable[[Any], Any]] = []  # in a worker process, the one function that it runs


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int, *, threads: bool = False
) -> Generator[Result, None, None]:
    """`map`, on that many workers. A process is sent `work` once, so it must pickle."""
    if workers == 1:
        yield from map(work, jobs)
        return
    pool: Executor
    if threads:
        pool = ThreadPoolExecutor(workers)
    else:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _adopt, (work,))
    waiting: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            waiting.append(pool.submit(work if threads else _run, job))
            if len(waiting) >= workers * _AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    _work.append(work)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A killed parent cannot stop its workers, so they stop themselves."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(job: Any) -> Any:
    return _work[0](job)
