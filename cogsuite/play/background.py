"""An event loop that outlives a call. Each process starts its own, since a fork inherits none."""

import asyncio
import functools
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

# A signal may reach another thread, or this one just before it blocks. Python then handles it only
# when the main thread next wakes, so no wait there may be endless.
WAKE_SECONDS = 0.2


@functools.cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="cogsuite-loop", daemon=True).start()
    return loop


_starting = threading.Lock()


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Runs on the one event loop that all model clients share, even if the caller has its own."""
    with _starting:
        loop = _loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


def result_of(future: Future[T]) -> T:
    """`future.result()`, but it cannot sleep through Ctrl-C."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(WAKE_SECONDS)
    return future.result()


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Waits for it. Ctrl-C cancels it, which releases any thread that it keeps waiting."""
    try:
        return result_of(submit(coroutine))
    except (KeyboardInterrupt, SystemExit):
        submit(_cancel_others()).result()
        raise


async def _cancel_others() -> None:
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        task.cancel()
