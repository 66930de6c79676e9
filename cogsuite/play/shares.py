"""Dividing an array's rows among threads, which kernels allow since they release the GIL.

A step of a batch lasts about a millisecond, so these threads take their work from a bare queue.
An executor's futures cost several times as much, all of it while holding the GIL.
"""

import functools
import os
import threading
from collections.abc import Callable
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from cogsuite.kernels import Array

T = TypeVar("T")
# A share's number, what its work returned, and what it raised.
Outcome: TypeAlias = tuple[int, Any, BaseException | None]
Job: TypeAlias = tuple[int, Callable[..., Any], list[Array], SimpleQueue[Outcome]]

# Rows that the caller plays while a thread wakes. If it also ends last, nobody has to wake it.
_HEAD_START = 200


def in_shares(threads: int, work: Callable[..., T], *arrays: Array) -> list[T]:
    """Calls `work` on each thread's rows of the arrays, and returns once every call has ended.

    Waking a thread costs as much as playing a hundred games, so give `work` all that a row needs.
    """
    if threads == 1:
        return [work(*arrays)]
    rows = len(arrays[0])
    lead = min(_HEAD_START, rows // threads // 8)
    edges = [0, *(lead + (rows - lead) * part // threads for part in range(1, threads + 1))]
    # All are cut first, since a thread that wakes to find the GIL taken goes back to sleep.
    own, *others = [[array[start:stop] for array in arrays] for start, stop in pairwise(edges)]
    jobs = _jobs(os.getpid(), threads - 1)
    outcomes: SimpleQueue[Outcome] = SimpleQueue()
    for number, share in enumerate(others):
        jobs.put((number, work, share, outcomes))
    try:
        first = work(*own)
    finally:
        ended = sorted([outcomes.get() for _ in others])
    for _, _, error in ended:
        if error is not None:
            raise error
    return [first, *(result for _, result, _ in ended)]


@functools.cache
def _jobs(pid: int, threads: int) -> SimpleQueue[Job]:
    """A queue that so many threads serve. Each process starts its own, as a fork inherits none."""
    jobs: SimpleQueue[Job] = SimpleQueue()
    for _ in range(threads):
        threading.Thread(target=_serve, args=(jobs,), name="cogsuite-batch", daemon=True).start()
    return jobs


def _serve(jobs: SimpleQueue[Job]) -> None:
    while True:
        _do(*jobs.get())  # a call, so that a waiting thread keeps no array alive


def _do(
    number: int, work: Callable[..., Any], share: list[Array], outcomes: SimpleQueue[Outcome]
) -> None:
    try:
        outcomes.put((number, work(*share), None))
    except BaseException as error:
        outcomes.put((number, None, error))
