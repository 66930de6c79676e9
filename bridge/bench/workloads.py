"""Our side of the benchmark. A workload does a fixed job and returns how many decisions it made.

Moves are random legal ones from an untimed rehearsal, so that choosing them is not counted.
Resets, checks, features, masks and rewards are, and only seats that had to move are decisions.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cogsuite.base.files import to_json
from cogsuite.core.game import Game
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.options import Options
from cogsuite.envs.parallel import LanguageEnv, NumericEnv, ParallelGameEnv
from cogsuite.play.seating import seat
from cogsuite.policies.randomness import sample_masked

Workload: TypeAlias = Callable[[], int]

BATCH_GAMES = 4096
SINGLE_GAMES = 300  # more than any cache of prompt text holds


def batch(
    game: Game, games: int = BATCH_GAMES, threads: int = 1, laps: int = 12, dtype: str = "float32"
) -> Workload:
    """`laps` games in each row, all but the first begun by the env's own restart."""
    env, rng = BatchEnv(game, games, threads=threads, dtype=dtype), np.random.default_rng(0)
    masks, script, decisions = env.reset(seed=0)["action_mask"], [], 0
    while laps:
        rows = masks.reshape(games * game.seats, -1)
        actions = np.empty((len(rows), len(env.encoding.heads)), np.int8)
        sample_masked(rows, env.encoding.nvec, rng.integers(2**62, size=len(rows)), actions)
        script.append(actions.reshape(games, game.seats, -1).astype(np.int64))
        decisions += int(env.pending.sum())
        observed, _, done, _ = env.step(script[-1])
        masks, laps = observed["action_mask"], laps - bool(done[0])

    def run() -> int:
        env.reset(seed=0)
        for actions in script:
            env.step(actions)
        return decisions

    return run


def bare_observations(game: Game, laps: int = 12) -> Workload:
    """Only fills arrays as large and as many as `batch` returns, in two sets used by turns."""
    table = seat(game, players="random").deal(0)
    episode, turns = table.episode, len([*table.turns()])
    sets = [game.encoding(episode.config).empty(BATCH_GAMES, game.seats) for _ in range(2)]

    def run() -> int:
        for turn in range(laps * (turns + 1)):  # the last observation, and the next game's first
            for array in sets[turn % 2].values():
                array.fill(1)
        return laps * BATCH_GAMES * len(episode.origins)

    return run


def numeric_parallel(game: Game) -> Workload:
    env, scripts, decisions = NumericEnv(Options(game)), [], 0
    for seed in range(SINGLE_GAMES):
        observed, script = env.reset(seed)[0], []
        for agent in env.agents:
            env.action_space(agent).seed(seed)
        while env.agents:
            script.append(
                {a: env.action_space(a).sample(observed[a]["action_mask"]) for a in observed}
            )
            observed = env.step(script[-1])[0]
        scripts.append(script)
        decisions += len(env.episode.origins)
    return _replaying(env, scripts, decisions)


def language_parallel(game: Game) -> Workload:
    """Every prompt is built and every reply parsed."""
    env, scripts, decisions = LanguageEnv(Options(game, mode="language")), [], 0
    seating = seat(game, players="random")
    for seed in range(SINGLE_GAMES):
        table = seating.deal(seed)
        scripts.append(
            [
                {f"player_{each.seat}": to_json(each.move.to_json()) for each in turn if each.move}
                for turn in table.turns()
            ]
        )
        decisions += len(table.history)
    return _replaying(env, scripts, decisions)


def _replaying(
    env: ParallelGameEnv, scripts: list[list[dict[str, Any]]], decisions: int
) -> Workload:
    def run() -> int:
        for seed, script in enumerate(scripts):
            env.reset(seed)
            for actions in script:
                env.step(actions)
        return decisions

    return run
