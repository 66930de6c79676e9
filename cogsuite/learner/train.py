"""`train`: one seed or several, each in its folder, shared out among the cores."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rich.console import Console

from cogsuite.base.errors import check_integer
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.learner import folder, progress
from cogsuite.learner.checkpoints import train_to_next_checkpoint
from cogsuite.learner.logs import History, Log, finished_history
from cogsuite.learner.plan import TrainingPlan
from cogsuite.learner.record import Record
from cogsuite.learner.request import TrainingRequest
from cogsuite.play.others import Others
from cogsuite.runs import succession
from cogsuite.runs.workers import MAX_WORKERS, USUAL_WORKERS, Processes
from cogsuite.training import curves


class Trained(NamedTuple):
    """One seed that has finished."""

    plan: TrainingPlan
    folder: Path
    history: History

    @property
    def policy(self) -> str:
        """Its name, for any seat."""
        return str(self.folder / "policy.npz")


def train(
    game: str | Game,
    out: str | Path,
    *,
    self_play: bool = False,
    role: str | None = None,
    others: Others = None,
    recipe: Mapping[str, Any] | str | Path | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    variant: str | None = None,
    **settings: Any,
) -> list[Trained]:
    """What `cogsuite train` does before it scores. Returns a finished run for each seed.

    `recipe` holds hyperparameters, or is the path of a TOML file of them. A run's own
    `recipe.toml` repeats that run, but for any argument that is given here.
    """
    request = TrainingRequest(
        load_game(game) if isinstance(game, str) else game,
        settings,
        recipe if isinstance(recipe, Mapping) else {},
        self_play=self_play,
        role=role,
        others=others,
        seed=seed,
        seeds=seeds,
        device=device,
        variant=variant,
        recipe_file=None if recipe is None or isinstance(recipe, Mapping) else Path(recipe),
    )
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)
    with trained(request, Path(out), workers, resume, overwrite, console) as runs:
        draw(runs, Path(out), {})
        return runs


@contextmanager
def trained(
    request: TrainingRequest,
    out: Path,
    workers: int | None,
    resume: bool,
    overwrite: bool,
    console: Console,
) -> Iterator[list[Trained]]:
    """Trains, and then keeps the folders reserved for as long as the block lasts."""
    say = partial(console.print, soft_wrap=True)  # a path stays in one piece
    workers = (
        USUAL_WORKERS if workers is None else check_integer("workers", workers, 1, MAX_WORKERS)
    )
    with ExitStack() as reserving:
        reserving.enter_context(succession.reserved(out))
        resumed = folder.last_started(out) if resume else None
        seeds, plan = request.several_seeds(resumed), request.plan(resumed)
        plan.learner()  # so that what it refuses is refused before anything is written
        plans = {out / f"seed-{each}": replace(plan, seed=each) for each in seeds or ()}
        for home in {*plans, *folder.seed_folders(out).values()}:  # each can be another's --out
            reserving.callback(succession.remove_if_empty, home)
            reserving.enter_context(succession.reserved(home))
        plans = plans or {out: plan}
        number, begun = folder.next_number(out), resumed.places if resumed else {}
        records = {home: Record.of(each, seeds, number) for home, each in plans.items()}
        say(f"Training {plan.title}")
        for home in plans if resume else ():
            say(f"Resuming {begun[home]}." if home in begun else f"{home} starts anew.")
        with folder.working(out, records, begun, overwrite, say) as places:
            histories = take_turns(list(plans.values()), places, workers, console)
        yield list(map(Trained, plans.values(), plans, histories))


def take_turns(
    plans: Sequence[TrainingPlan], places: Sequence[Path], workers: int, console: Console
) -> list[History]:
    """Seeds take turns by the checkpoint, so three keep two cores busy, and Ctrl-C acts soon."""
    histories = [finished_history(at) if folder.is_finished(at) else History() for at in places]
    left = [index for index, history in enumerate(histories) if not history.finished]
    with ExitStack() as stack:
        report = stack.enter_context(progress.showing(console, sum(p.recipe.steps for p in plans)))
        logs = {index: Log(places[index], plans[index].title) for index in left}
        for log in logs.values():
            stack.callback(log.close)
        work = partial(_advance, plans, places)
        submit: Callable[[int], Callable[[], History]] = partial(partial, work)
        if (size := min(workers, len(left))) > 1:
            submit = stack.enter_context(Processes(size).running(work))
        waiting = deque((index, submit(index)) for index in left)
        while waiting:
            index, result = waiting.popleft()
            history = histories[index] = result()
            if not history.finished:
                waiting.append((index, submit(index)))
            for row in logs[index].write(history):
                console.print(_describe(row, plans[index].seed if len(plans) > 1 else None))
            if history.finished:
                (places[index] / folder.CHECKPOINT).unlink()
            latest = [each.curve[-1][1] for each in histories if each.curve]
            report(sum(each.steps for each in histories), fmean(latest))
    return histories


def _advance(plans: Sequence[TrainingPlan], places: Sequence[Path], index: int) -> History:
    return train_to_next_checkpoint(plans[index], places[index])


def _describe(row: Mapping[str, float], seed: int | None) -> str:
    name, value = next(each for each in row.items() if each[0] != "steps")
    bound = "" if row.get("exact", True) else "at least "
    whose = "" if seed is None else f" of seed {seed}"
    return f"{row['steps']:>10,} steps{whose}, {name.replace('_', ' ')} {bound}{value:.3f}"


def draw(runs: Sequence[Trained], out: Path, baselines: Mapping[str, float]) -> None:
    """Each run's `curve.png`, and for several seeds `seeds.png` and `seeds.csv`."""
    title = runs[0].plan.title
    for each in runs:
        curves.plot(each.history.curve, baselines, title, each.folder / "curve.png")
    if runs[0].folder != out:
        tables = [each.history.selves or curves.rows_of(each.history.curve) for each in runs]
        curves.plot_runs(tables, title, out / "seeds.png", baselines)
        pairs = zip(runs, tables, strict=True)
        rows = [{"seed": each.plan.seed, **row} for each, table in pairs for row in table]
        curves.write_csv(rows, out / "seeds.csv")
