"""The one loop that plays a run's jobs: in batches, in words or with models, here or elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar, runtime_checkable

from cogsuite.base.errors import check_integer
from cogsuite.core.episode import Json
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.table import Table
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy
from cogsuite.runs.calls import CallLog
from cogsuite.runs.folder import RunFolder
from cogsuite.runs.meter import DryRun, Meter
from cogsuite.runs.model_games import play_at_once
from cogsuite.runs.workers import MOST_IN_A_BUNDLE, Workers, in_bundles, suited

Job = TypeVar("Job")
Result = TypeVar("Result")
Bundle = TypeVar("Bundle")

CONCURRENCY, MAX_CONCURRENCY = 8, 1024


@runtime_checkable
class NeedsCalls(Protocol):
    """A policy that has to question a model before it can play."""

    @property
    def needs_calls(self) -> bool:
        """Whether it has yet to."""

    def prepare(self, runner: "Runner") -> None:
        """Makes any such calls, as that run's."""


def needs_calls(policy: AnyPolicy) -> bool:
    return isinstance(policy, NeedsCalls) and policy.needs_calls


class Games(ABC, Generic[Job, Result]):
    """What a command has to play. Unless a model plays, it must pickle, to reach the workers."""

    @property
    @abstractmethod
    def policies(self) -> Sequence[AnyPolicy]:
        """All who may play."""

    @abstractmethod
    def deal(self, job: Job) -> Table: ...

    @abstractmethod
    def result(self, job: Job, table: Table) -> Result:
        """Of that job's table, once it is finished."""

    @abstractmethod
    def about(self, job: Job, decision: Decision, attempt: Attempt) -> Json:
        """For a call's row: an `episode` that is unique in the run, and any other keys."""

    def play(self, job: Job) -> Result:
        """With no model. Override it to play a batch."""
        table = self.deal(job)
        table.play_out()
        return self.result(job, table)

    def kind(self, job: Job) -> Hashable:
        """A dry run takes jobs of one kind to cost alike."""
        return None

    @property
    def calls_models(self) -> bool:
        return any(isinstance(each, AsyncPolicy) for each in self.policies)

    def is_logged(self, decision: Decision) -> bool:
        return any(attempt.question for attempt in decision.attempts)


class Runner:
    """Where and how fast a run is played, and what it may spend. None of that changes a result.

    Models play `concurrency` games at once in this process, and the rest go to `workers`. Replies
    are kept in `cache`, or else in the folder. `progress` is told of each further finished game.
    """

    def __init__(
        self,
        folder: RunFolder | None = None,
        *,
        workers: Workers = 1,
        concurrency: int = CONCURRENCY,
        cache: Path | None = None,
        token_cap: int | None = None,
        dry_run: bool = False,
        progress: Callable[[int], object] = int,
    ) -> None:
        self.workers, self.progress = workers, progress
        self.concurrency = check_integer("concurrency", concurrency, 1, MAX_CONCURRENCY)
        cache = cache or (folder.replies if folder else None)
        if token_cap and not (cache or dry_run):
            raise ValueError(
                "a capped run resumes from the replies that it kept; add --cache DIR or --out DIR"
            )
        self.meter = DryRun(cache) if dry_run else Meter(cache, token_cap)
        self.calls = folder.calls if folder else CallLog()
        self.meter.reused.update(self.calls.first_uses)

    def play(
        self,
        games: Games[Job, Result],
        jobs: Iterable[Job],
        join: Callable[[list[Result]], Bundle],
        most: int = MOST_IN_A_BUNDLE,
    ) -> Generator[Bundle, None, None]:
        """Results, with up to `most` joined where they were made. A dry run gives none.

        They come in order, but for a model's games, which come one by one as they end. If failed
        calls or the cap leave any unplayed, the others are followed by FailedCalls. Close it.
        """
        workers = suited(self.workers, games.policies)
        self.prepare(games.policies)
        if isinstance(self.meter, DryRun):
            if games.calls_models:
                self.meter.rehearse(jobs, games.deal, games.kind)
        elif games.calls_models:
            yield from self._with_models(games, jobs, join)
        else:
            yield from in_bundles(games.play, jobs, workers, join, most)

    def prepare(self, policies: Iterable[AnyPolicy]) -> None:
        for policy in policies:
            if isinstance(policy, NeedsCalls):
                policy.prepare(self)

    def _with_models(
        self, games: Games[Job, Result], jobs: Iterable[Job], join: Callable[[list[Result]], Bundle]
    ) -> Generator[Bundle, None, None]:
        def log(job: Job, table: Table) -> None:
            self.calls.add(filter(games.is_logged, table.history), partial(games.about, job))

        with closing(play_at_once(jobs, games.deal, self.concurrency, self.meter, log)) as tables:
            for job, table in tables:
                yield join([games.result(job, table)])
