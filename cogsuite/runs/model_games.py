"""Games that call a model: several at once, and none that a failed call has spoilt."""

from _thread import LockType, allocate_lock, start_new_thread
from collections.abc import Callable, Generator, Iterable
from queue import Empty, SimpleQueue
from typing import TypeVar

from cogsuite.base.errors import FailedCalls
from cogsuite.play.background import WAKE_SECONDS
from cogsuite.play.table import Table
from cogsuite.policies.policy import AsyncPolicy
from cogsuite.runs.meter import Meter

Job = TypeVar("Job")

PATIENCE = 5  # spoilt games in a row, after which a model is taken to be out of reach


class _FailedGames:
    """Counts the games that failed calls spoil, and says when to stop trying."""

    def __init__(self) -> None:
        self.games, self.given_up, self._cause = 0, False, ""
        self._stopped = ""  # by the meter
        self._in_a_row: dict[int, int] = {}  # by model, or a healthy one would hide a failing one

    def spoilt(self, table: Table) -> bool:
        """Takes note of a game that has stopped."""
        failed = [decision for decision in table.history if decision.failed_call]
        if not failed:
            self._in_a_row |= dict.fromkeys(map(id, table.policies), 0)
            return False
        self.games, self._cause = self.games + 1, failed[0].failed_call
        for question in filter(None, (decision.attempts[-1].question for decision in failed)):
            self._stopped = self._stopped or question.evidence.get("stopped", "")
        self.given_up |= bool(self._stopped)
        for model in {id(table.policies[decision.seat]) for decision in failed}:
            self._in_a_row[model] = self._in_a_row.get(model, 0) + 1
            self.given_up |= self._in_a_row[model] >= PATIENCE
        return True

    def check(self) -> None:
        if self._stopped:
            raise FailedCalls(self._stopped)
        if self.games:
            games = "1 game" if self.games == 1 else f"{self.games:,} games"
            stop = "; calls kept failing, so no more games were begun" * self.given_up
            raise FailedCalls(f"failed calls spoilt {games} ({self._cause}){stop}")


def _play_until_spoilt(table: Table) -> None:
    """No further turn is paid for once the game can no longer count."""
    for decisions in table.turns():
        if any(decision.failed_call for decision in decisions):
            return


def _can_share_time(table: Table) -> bool:
    """Only games that wait gain by it, and a person plays one at a time."""
    waits = any(isinstance(each, AsyncPolicy) for each in table.policies)
    return waits and all(each and each.origin != "human" for each in table.policies)


def play_at_once(
    jobs: Iterable[Job],
    deal: Callable[[Job], Table],
    concurrency: int,
    meter: Meter | None = None,
    stopped: Callable[[Job, Table], object] = lambda job, table: None,
) -> Generator[tuple[Job, Table], None, None]:
    """Yields each whole game as it ends, and then raises FailedCalls if any other was spoilt,
    or if the meter stopped the run. `stopped` is first told of every game, whole or not.

    Closing it, as Ctrl-C or an error should, cancels the calls in flight.
    """
    failed, meter = _FailedGames(), meter or Meter()
    # Bare threads, locks and queues. Ctrl-C can leave an executor's locks held, and it never ends.
    running: dict[Table, tuple[Job, LockType]] = {}
    finished = SimpleQueue[tuple[Table, BaseException | None]]()

    def play(table: Table, in_play: LockType) -> None:
        try:
            with in_play:
                _play_until_spoilt(table)
        except BaseException as error:
            finished.put((table, error))
        else:
            finished.put((table, None))

    def ended(table: Table) -> list[tuple[Job, Table]]:
        job, _ = running.pop(table)
        stopped(job, table)
        return [] if failed.spoilt(table) else [(job, table)]

    def collect(leave: int) -> Generator[tuple[Job, Table], None, None]:
        while len(running) > leave:
            try:
                table, error = finished.get(timeout=WAKE_SECONDS)
            except Empty:
                continue
            if error:
                raise error
            yield from ended(table)

    try:
        for job in jobs:
            table = deal(job)
            table.meter = meter
            running[table] = job, (in_play := allocate_lock())  # so that Ctrl-C finds it
            if concurrency > 1 and _can_share_time(table):
                start_new_thread(play, (table, in_play))
            else:
                _play_until_spoilt(table)
                yield from ended(table)
            yield from collect(leave=concurrency - 1)
            if failed.given_up:
                break
        yield from collect(leave=0)
    finally:
        for table in running:
            table.abandon()
        for table, (job, in_play) in running.items():
            with in_play:
                stopped(job, table)
    failed.check()
