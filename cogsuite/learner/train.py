"""`train`: one seed or several, each in its folder, shared out among the cores."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rich.console import Console

from cogsuite.base.errors import check_integer, needs_extra
from cogsuite.base.files import write_text
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.learner import curves, progress, run_folder
from cogsuite.learner.logs import Log, finished_history
from cogsuite.learner.planning import Request
from cogsuite.learner.recipe import read_recipe
from cogsuite.learner.run import History, Run
from cogsuite.learner.run_folder import CHECKPOINT, RECORD
from cogsuite.play.seating import Others
from cogsuite.runs.workers import MAX_WORKERS, USUAL_WORKERS, Processes

with needs_extra("train"):
    import tomli_w

MAX_SEEDS = 100


class Trained(NamedTuple):
    """A finished run."""

    run: Run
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
    variant: str = "standard",
    **settings: Any,
) -> list[Trained]:
    """What `cogsuite train` does before it scores. Returns a finished run for each seed.

    `recipe` holds hyperparameters, or is the path of a TOML file of them.
    """
    game = load_game(game) if isinstance(game, str) else game
    chosen = read_recipe(Path(recipe)) if isinstance(recipe, str | Path) else recipe or {}
    given = game.config.of(variant, **settings).model_dump(exclude_unset=True)
    request = Request(game, given, chosen, self_play, role, others, seed, device)
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)
    with trained(request, Path(out), seeds, workers, resume, overwrite, console) as runs:
        draw(runs, Path(out), {})
        return runs


@contextmanager
def trained(
    request: Request,
    out: Path,
    seeds: Sequence[int] | None,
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
        reserving.enter_context(run_folder.reserved(out))
        requests = _by_folder(request, out, seeds, resume)
        for folder in requests.keys() - {out}:
            reserving.enter_context(run_folder.reserved(folder))
        saved = {folder: run_folder.resumable(folder) if resume else None for folder in requests}
        runs = {
            folder: each.resumed(draft / RECORD) if (draft := saved[folder]) else each.run()
            for folder, each in requests.items()
        }
        for run in runs.values():
            run.learner()  # so that what it refuses is refused before anything is written
        say(f"Training {next(iter(runs.values())).title}")
        with ExitStack() as drafting:
            drafts = []
            for folder, run in runs.items():
                if resume:
                    say(f"Resuming {saved[folder]}." if saved[folder] else f"{folder} starts anew.")
                new_run = run_folder.new_run(folder, overwrite, say, saved[folder])
                drafts.append(draft := drafting.enter_context(new_run))
                if not saved[folder]:
                    write_text(draft / RECORD, tomli_w.dumps(run.record()))
            histories = take_turns(list(runs.values()), drafts, workers, console)
        yield list(map(Trained, runs.values(), runs, histories))


def _by_folder(
    request: Request, out: Path, seeds: Sequence[int] | None, resume: bool
) -> dict[Path, Request]:
    if seeds is None and resume and not run_folder.resumable(out):
        names = (re.fullmatch(r"seed-(\d+)", path.name) for path in out.glob("seed-*"))
        seeds = sorted(int(name[1]) for name in names if name) or None
    elif seeds is not None and request.seed is not None:
        raise ValueError("give one seed or a list of seeds, not both")
    if seeds is None:
        return {out: request}
    if not 1 <= len(seeds) <= MAX_SEEDS or len(set(seeds)) < len(seeds):
        raise ValueError(f"give 1 to {MAX_SEEDS} seeds, each of them once")
    return {out / f"seed-{seed}": replace(request, seed=seed) for seed in seeds}


def take_turns(
    runs: Sequence[Run], folders: Sequence[Path], workers: int, console: Console
) -> list[History]:
    """Runs take spells in turn, so three seeds keep two cores busy, and Ctrl-C acts soon."""
    histories = [
        finished_history(folder) if run_folder.is_finished(folder) else History()
        for folder in folders
    ]
    left = [index for index, history in enumerate(histories) if not history.finished]
    with ExitStack() as stack:
        report = stack.enter_context(progress.showing(console, sum(r.recipe.steps for r in runs)))
        logs = {index: Log(folders[index], runs[index].title) for index in left}
        for log in logs.values():
            stack.callback(log.close)
        work = partial(_advance, runs, folders)
        submit: Callable[[int], Callable[[], History]] = partial(partial, work)
        if (size := min(workers, len(left))) > 1:
            submit = stack.enter_context(Processes(size).running(work))
        waiting = deque((index, submit(index)) for index in left)
        while waiting:
            index, spell = waiting.popleft()
            history = histories[index] = spell()
            if not history.finished:
                waiting.append((index, submit(index)))
            for row in logs[index].write(history):
                console.print(_describe(row, runs[index].seed if len(runs) > 1 else None))
            if history.finished:
                (folders[index] / CHECKPOINT).unlink()
            latest = [each.curve[-1][1] for each in histories if each.curve]
            report(sum(each.steps for each in histories), fmean(latest))
    return histories


def _advance(runs: Sequence[Run], folders: Sequence[Path], index: int) -> History:
    return runs[index].advance(folders[index])


def _describe(row: Mapping[str, float], seed: int | None) -> str:
    name, value = next(each for each in row.items() if each[0] != "steps")
    bound = "" if row.get("exact", True) else "at least "
    whose = "" if seed is None else f" of seed {seed}"
    return f"{row['steps']:>10,} steps{whose}, {name.replace('_', ' ')} {bound}{value:.3f}"


def draw(runs: Sequence[Trained], out: Path, baselines: Mapping[str, float]) -> None:
    """Each run's `curve.png`, and for several seeds `seeds.png` and `seeds.csv`."""
    title = runs[0].run.title
    for each in runs:
        curves.plot(each.history.curve, baselines, title, each.folder / "curve.png")
    if runs[0].folder != out:
        tables = [each.history.selves or curves.rows_of(each.history.curve) for each in runs]
        curves.plot_runs(tables, title, out / "seeds.png", baselines)
        pairs = zip(runs, tables, strict=True)
        rows = [{"seed": each.run.seed, **row} for each, table in pairs for row in table]
        curves.write_csv(rows, out / "seeds.csv")
