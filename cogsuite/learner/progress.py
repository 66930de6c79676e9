"""A bar with the time left on a terminal, and a few lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

LINES_WITHOUT_A_TERMINAL = 10


@contextmanager
def showing(console: Console, steps: int) -> Iterator[Callable[[int, float], None]]:
    """Yields a function of the steps done and the latest mean score."""
    left = TimeRemainingColumn(), TextColumn("left")
    columns = BarColumn(), TextColumn("{task.description}"), *left
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        task, lines = progress.add_task("starting", total=steps), 0

        def report(done: int, mean: float) -> None:
            nonlocal lines
            status = f"{done:>10,} steps, mean score {mean:6.3f}"
            progress.update(task, completed=done, description=status)
            if progress.disable and (tenth := done * LINES_WITHOUT_A_TERMINAL // steps) >= lines:
                lines = tenth + 1
                seconds = progress.tasks[0].time_remaining
                console.print(status + (f", {seconds:,.0f} s left" if seconds else ""))

        yield report
