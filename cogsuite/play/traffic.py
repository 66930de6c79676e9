"""How many calls a model's server is sent at once. A call may fail only for the crowd."""

import asyncio
import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from cogsuite.policies.policy import Answer, AsyncPolicy

_TOO_LATE_ALONE = "no answer within the turn's time, even by itself; raise --turn-seconds"
_SILENCES = 2  # calls in a row that time out even alone, after which no other is asked again

log = logging.getLogger(__name__)


class Traffic:
    """One for each server. There is no limit until a call fails, and quick answers lift it."""

    def __init__(self) -> None:
        self._limit, self._running = math.inf, 0
        self._alone = 0  # calls that have the server to themselves, or wait for that
        self._backlog = 0  # calls that we gave up, and that the server may still be working on
        self._pause = 0  # before the next call that goes alone, in calls' worth of time
        self._silences = 0
        self._changed = asyncio.Event()

    async def send(
        self, call: Callable[[], Awaitable[Answer]], seconds: float, *, alone: bool
    ) -> Answer:
        """`call` has so many seconds. One that others may have held up is sent again `alone`."""
        async with self._turn(alone):
            if alone and self._silences >= _SILENCES:
                return Answer(failure=_TOO_LATE_ALONE, retry_after=None)
            if alone and self._pause:
                await asyncio.sleep(self._pause * seconds)
            started = time.monotonic()
            answer = await call()
            if answer.is_paid:
                self._backlog = self._pause = self._silences = 0
                self._limit += time.monotonic() - started < seconds / 4
            elif not answer.timed_out:
                if answer.retry_after is not None and self._running > 1:  # it may be too busy
                    self._limit = max(1, min(self._limit, self._running) // 2)
            elif not alone:
                if not self._backlog:
                    log.warning("A call timed out, so it is asked again, with fewer at once.")
                self._limit = max(1, min(self._limit, self._running) // 2)
                self._backlog += 1
            else:  # it may have waited behind the backlog, so ever more of that is waited out
                self._pause = min(2 * self._pause or 1, self._backlog)
                self._backlog -= self._pause
                if not self._pause:
                    self._silences += 1
                    answer.failure, answer.retry_after = _TOO_LATE_ALONE, None
            return answer

    @asynccontextmanager
    async def _turn(self, alone: bool) -> AsyncIterator[None]:
        self._alone += alone
        try:
            while self._running if alone else self._alone or self._running >= self._limit:
                await self._changed.wait()
            self._running += 1
            try:
                yield
            finally:
                self._running -= 1
        finally:
            self._alone -= alone
            self._changed.set()
            self._changed = asyncio.Event()


_servers: defaultdict[tuple[int, object], Traffic] = defaultdict(Traffic)


def traffic_of(policy: AsyncPolicy) -> Traffic:
    """Policies on one server share it. A forked process has its own, as it has its own loop."""
    return _servers[os.getpid(), getattr(policy, "url", "") or id(policy)]
