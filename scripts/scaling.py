"""CPU time and peak memory of each job at a usual size, and at ten times that.

Example: python scripts/scaling.py --game chorus
"""

import argparse
import io
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from bridge.train_bridge.dialects import Heads
from bridge.train_bridge.lines import serve
from bridge.train_bridge.session import Session
from cogsuite import IllegalMove, game_names, load_game
from cogsuite.arena import Folder, make_plan, play, summarise
from cogsuite.base.files import to_json
from cogsuite.core.game import Game
from cogsuite.core.replay import load_replay
from cogsuite.envs.batch import BatchEnv
from cogsuite.kernels import always_compile
from cogsuite.play.seating import seat
from cogsuite.policies.names import make_policy
from cogsuite.policies.network import Header, Weights
from cogsuite.runs.source import Source
from export.corpus import write_corpus
from export.posttrain import CorpusPlan

Job: TypeAlias = Callable[[Path], object]  # it is given an empty folder
ENOUGH_SECONDS = 0.5  # a quick job is repeated for this long, and its best time counts


def reply(game: Game, size: int) -> Job:
    """Prose with stray objects, and then strings that never close: the slowest way through."""
    episode = game.episode(0)
    view = episode.view(episode.pending[0])
    text = ('So {"a": 1} ' * size)[: size // 2] + ('{"\\' * size)[: size // 2]

    def job(_: Path) -> None:
        with suppress(IllegalMove):
            game.parse_reply(text, view)

    return job


def replay(game: Game, size: int) -> Job:
    """A game's length is bounded, so only its names can make a replay large."""
    episode = game.episode(0, names=["x" * (size * 500 // game.seats)] * game.seats)
    seat(game, players="random").around(episode).play_out()
    content = to_json(episode.replay()).encode()
    return lambda _: load_replay(content, "the replay")


def network(game: Game, size: int) -> Job:
    config, rng = game.config(), np.random.default_rng(0)
    shapes = (game.encoding(config).size, size), (size, game.encoding(config).mask_size)
    layers = [(rng.random(shape, np.float32), np.zeros(shape[1], np.float32)) for shape in shapes]

    def job(folder: Path) -> None:
        Weights(Header.of(game, config), layers).save(folder / "bot.npz")
        make_policy(folder / "bot.npz", game, config)

    return job


def bridge(game: Game, size: int) -> Job:
    lines = (b'{"kind":"reset","seed":"%d"}\n{"kind":"encode"}\n' % n for n in range(size // 2))
    config, requests = game.config(), b"".join(lines)

    def job(_: Path) -> None:
        with Path(os.devnull).open("wb") as replies:
            serve(Session(game, config, Heads(game, config)), io.BytesIO(requests), replies)

    return job


def batch(game: Game, size: int) -> Job:
    def job(_: Path) -> None:
        env = BatchEnv(game, size)
        env.reset(seed=0)
        actions = np.zeros((size, game.seats, len(env.encoding.heads)), np.int64)
        for _turn in range(20):
            env.step(actions)

    return job


def export(game: Game, size: int) -> Job:
    plan = CorpusPlan(game, game.config(), Source("0", None, False), size, game.fallback)
    return lambda folder: write_corpus(folder / "corpus", {}, map(plan.play, plan.jobs()))


def arena(game: Game, size: int) -> Job:
    policies = [game.fallback, "random"]
    plan = make_plan(game, policies, tables=[game.fallback], roles=game.roles[:1], games=size)

    def job(folder: Path) -> None:
        with Folder(folder, plan) as run:
            play(run)
        with Folder(folder, plan) as run:
            summarise(run)

    return job


JOBS = [
    ("Read a reply of {} characters", reply, 20_000),
    ("Verify a replay with {} kB of names", replay, 100),
    ("Save and load a network {} wide", network, 256),
    ("Answer {} bridge requests", bridge, 1000),
    ("Play 20 turns of a batch of {}", batch, 4096),
    ("Export {} games", export, 20),
    ("Play, reopen and rate an arena of {} seeds", arena, 10_000),
]


def once(job: Job) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        job(Path(folder))
        return time.process_time() - started


def measure(job: Job) -> tuple[float, float]:
    """Milliseconds, and the megabytes that Python and NumPy held at the peak."""
    times = [once(job)]
    while sum(times) < ENOUGH_SECONDS:
        times.append(once(job))
    tracemalloc.start()  # it slows the job, so it has a run to itself
    once(job)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times) * 1e3, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", choices=game_names(), default=game_names()[0])
    game = load_game(parser.parse_args().game)
    always_compile()
    print("| Job | ms | At ten times | MB | At ten times |\n| --- | ---: | ---: | ---: | ---: |")
    for title, make, size in JOBS:
        once(make(game, size))  # loads the kernels
        (ms, mb), (more_ms, more_mb) = (measure(make(game, each)) for each in (size, 10 * size))
        figures = f"{ms:,.1f} | x{more_ms / ms:.1f} | {mb:,.1f} | x{more_mb / mb:.1f}"
        print(f"| {title.format(f'{size:,}')} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
