"""What a game costs the driver of a Ray cluster, and so how many cores one driver can keep busy.

python scripts/ray_overhead.py 127.0.0.1:6379

It times the playing and the writing of results. The statistics that end a run are left out.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from bridge.cli.program import run_alone
from cogsuite import load_game
from cogsuite.arena import Folder, make_plan, play
from cogsuite.base.seeds import successive
from cogsuite.evaluation import Evaluation
from cogsuite.play.others import policies_by_role
from cogsuite.play.seating import role_index
from cogsuite.policies.names import make_policy
from cogsuite.runs.cluster import connect
from cogsuite.runs.runner import Runner
from cogsuite.runs.source import find_source
from cogsuite.runs.workers import Pool, Workers
from export import corpus
from export.posttrain import MIN_GAMES, CorpusPlan

IDLE_SECONDS = 5
Run = Callable[[int, Workers, Path], object]  # plays so many games, and may write in the folder


def evaluate(name: str, policy: str, games: int, workers: Workers, folder: Path) -> None:
    game = load_game(name)
    config = game.config()
    table = Evaluation(game, config, role_index(None, game), policies_by_role(None, game, config))
    table.run(make_policy(policy, game, config), successive(0, games, None), workers=workers)


def arena(name: str, policy: str, games: int, workers: Workers, folder: Path) -> None:
    game = load_game(name)
    plan = make_plan(game, [policy], tables=[game.fallback], roles=game.roles[-1:], games=games)
    with Folder(folder, plan) as run:
        play(run, Runner(run, workers=workers))


def export(name: str, teacher: str, games: int, workers: Workers, folder: Path) -> None:
    game = load_game(name)
    plan = CorpusPlan(game, game.config(), find_source(), games, teacher)
    corpus.export(folder / "corpus", plan, Runner(workers=workers))


# With about a second's worth of games: the quickest policy, a network, and the slowest.
RUNS: dict[str, tuple[Run, int]] = {
    "eval tribunal tally": (partial(evaluate, "tribunal", "tally"), 200_000),
    "eval tribunal self-play": (partial(evaluate, "tribunal", "self-play"), 100_000),
    "eval chorus search": (partial(evaluate, "chorus", "search"), 12),
    "arena tribunal tally": (partial(arena, "tribunal", "tally"), 200_000),
    "arena tribunal self-play": (partial(arena, "tribunal", "self-play"), 100_000),
    "export tribunal tally": (partial(export, "tribunal", "tally"), 100),
    "export chorus search": (partial(export, "chorus", "search"), 3),
}


def cpu_seconds(run: Run, games: int, workers: Workers, idle: float = 0) -> float:
    """This process's, for one game, less the share `idle` that it would use anyway."""
    games = max(games, MIN_GAMES)
    with tempfile.TemporaryDirectory() as folder:
        cpu, wall = time.process_time(), time.monotonic()
        run(games, workers, Path(folder))
        return (time.process_time() - cpu - idle * (time.monotonic() - wall)) / games


def idle_share(cluster: Pool) -> float:
    """Of a core, which the driver uses while it waits for a task, however many others run."""
    with cluster.running(time.sleep) as submit:
        submit(0)()
        result, started = submit(IDLE_SECONDS), time.process_time()
        result()
        return (time.process_time() - started) / IDLE_SECONDS


def ray_overhead(
    address: str,
    seconds: Annotated[int, Option(min=1, help="Of work in each run on the cluster")] = 10,
    only: Annotated[str, Option(help="Keep the runs whose names hold this")] = "",
) -> None:
    runs = {name: each for name, each in RUNS.items() if only in name}
    work = {}
    for name, (run, games) in runs.items():
        cpu_seconds(run, games, 1)  # loads the kernels
        work[name] = cpu_seconds(run, games, 1)
    with connect(address) as cluster:
        cpu_seconds(RUNS["eval tribunal tally"][0], MIN_GAMES, cluster)  # starts a worker
        idle = idle_share(cluster)
        driver = {
            name: cpu_seconds(run, round(seconds / work[name]), cluster, idle)
            for name, (run, _) in runs.items()
        }
    print(f"A waiting driver uses {idle:.1%} of a core. For each game:")
    for name in runs:
        print(
            f"{name}: {1e6 * work[name]:,.2f} µs of work, {1e6 * driver[name]:,.3f} µs of the "
            f"driver's, {work[name] / driver[name]:,.0f} cores"
        )


if __name__ == "__main__":
    run_alone(ray_overhead)
