"""What every command that makes a run does around it: workers, progress, and what it spends."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.progress import Progress

from bridge.cli import options
from cogsuite.base.errors import FailedCalls
from cogsuite.policies.policy import AnyPolicy
from cogsuite.runs.folder import RunFolder
from cogsuite.runs.meter import DryRun, Forecast, Meter
from cogsuite.runs.runner import CONCURRENCY, Runner
from cogsuite.runs.workers import Workers, suited


@dataclass(frozen=True)
class Running:
    """The options that change no result, which are the same in every command."""

    workers: int | None = 1
    ray: str | None = None
    concurrency: int = CONCURRENCY
    cache: Path | None = None
    token_cap: int | None = None
    dry_run: bool = False
    as_json: bool = False

    @contextmanager
    def runner(
        self, folder: RunFolder | None, policies: Iterable[AnyPolicy], games: int
    ) -> Iterator[Runner]:
        """Holds the folder meanwhile. A dry run only reads it, and ends by showing its forecast."""
        console, policies = options.console(stderr=True), list(policies)
        with ExitStack() as stack:
            workers = None if self.dry_run else self._workers(stack)
            suited(workers, policies)  # refuses before anything is written
            if folder and self.dry_run:
                folder.read()
            elif folder:
                stack.enter_context(folder)
                console.print(
                    f"{folder.total - folder.finished:,} of {folder.total:,} {folder.units}"
                )
            quiet = not console.is_terminal or any(each.origin == "human" for each in policies)
            progress = Progress(console=console, transient=True, disable=quiet or self.dry_run)
            total, done = (folder.total, folder.finished) if folder else (games, 0)
            runner = Runner(
                folder,
                workers=workers,
                concurrency=self.concurrency,
                cache=self.cache,
                token_cap=self.token_cap,
                dry_run=self.dry_run,
                progress=partial(
                    progress.advance, progress.add_task("Playing", total=total, completed=done)
                ),
            )
            stack.callback(_show_spending, runner.meter)
            with progress:
                yield runner
        if isinstance(runner.meter, DryRun):
            _show_forecast(runner.meter.forecast, self.as_json)

    def _workers(self, stack: ExitStack) -> Workers:
        if self.ray is None:
            return self.workers
        if self.workers is not None:
            raise ValueError("--ray uses all of the cluster's CPUs; leave out --workers")
        from cogsuite.runs.cluster import connect  # Ray is an extra

        return stack.enter_context(connect(self.ray))


def stop_if_unfinished(
    rows: Iterable[tuple[str, int, str | None]], total: int, units: str, is_kept: bool
) -> None:
    """Each row is a policy, how many units it is scored on, and why not on the rest."""
    if unfinished := [
        f"{policy} is scored on only {done:,} of {total:,} {units}, as {failure}"
        for policy, done, failure in rows
        if failure
    ]:
        advice = ". Once that is mended, the same command goes on from here"
        raise FailedCalls(". ".join(unfinished) + advice * is_kept)


def _show_spending(meter: Meter) -> None:
    console = options.console(stderr=True)
    if meter.calls:
        console.print(f"Made {meter.calls:,} calls to models, for about {meter.spent:,} tokens.")
    if meter.reused:
        console.print(
            f"Reused {len(meter.reused):,} replies. A remote model's weights cannot be seen, "
            "so if they have changed, use a new folder and cache."
        )


def _show_forecast(forecast: Forecast, as_json: bool) -> None:
    calls, read, written, cached = forecast
    if as_json:
        print(json.dumps(forecast._asdict(), indent=2))
        return
    print(f"{calls:,} calls to make, and {cached:,} replies in the cache.")
    if calls:
        most = f", and at most {written:,} output tokens" if written else ""
        print(f"About {read:,} input tokens{most}.")
        print("Retries add calls, and a model's own speech and notes lengthen later prompts.")
