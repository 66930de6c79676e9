"""Plays random games of each kind through the batch, under every setting, and checks each one.

Too few games to go round are played under a sample of the settings.

python scripts/soak.py --games 10000000
"""

import itertools
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from bridge.cli.program import run_alone
from cogsuite import load_game
from cogsuite.core.game import Game
from cogsuite.envs.batch import BatchEnv
from cogsuite.kernels import Array

PASSES = 3  # over all the settings; the later ones should need no more memory than the first
BATCH, SMALLEST_BATCH = 1024, 8
MAX_GROWTH = 1.05


def every_setting(game: Game) -> Iterator[dict[str, Any]]:
    fields = game.config.model_json_schema()["properties"]
    choices = (
        range(each["minimum"], each["maximum"] + 1, each.get("multipleOf", 1))
        if each["type"] == "integer"
        else each.get("enum", (False, True))
        for each in fields.values()
    )
    for values in itertools.product(*choices):
        settings = dict(zip(fields, values, strict=True))
        with suppress(ValueError):  # some do not go together
            yield game.config.of(**settings).model_dump()


def play(batch: BatchEnv, rng: np.random.Generator, silent: Array) -> tuple[Array, Array, Array]:
    """One game a row, of any choices, masked or not. Returns rewards' sums, scores and roles."""
    nvec, paid = batch.encoding.nvec, np.zeros(silent.shape)
    # A game's share of zeros is its own, so that sparse pieces and quiet trials come up too.
    zeros = np.where(silent, 256, rng.integers(256, size=(len(silent), 1)))[..., None]
    while True:
        draws = rng.integers(256, size=(2, *silent.shape, len(nvec)), dtype=np.uint8)
        actions = (draws[0] * nvec.astype(np.uint16) >> 8) * (draws[1] >= zeros)
        _, rewards, done, info = batch.step(actions)
        paid += rewards
        if done.all():
            return paid, info["final_score"], info["final_role"]


def try_cases(batch: BatchEnv, rng: np.random.Generator) -> dict[str, Array]:
    state, at = batch.state(), batch.encoding.state_slices
    cards = sum(
        np.rint(state[:, at[each.name]] * each.divisor).reshape(-1, *each.shape).sum(axis=1)
        for each in batch.encoding.state_features
        if each.name in ("hands", "all_private")
    )
    margin = np.dot(cards, [1, 2, 3, -1, -2, -3]) * (2 * state[:, at["guilty"].start] - 1)
    paid, scores, roles = play(batch, rng, np.zeros(batch.roles.shape, bool))
    jurors = roles == batch.game.roles.index("juror")
    shared = [-1 / 3, 1 / 3] if batch.config.model_dump()["jury_reward"] == "shared" else []
    return {
        "the deck's margin is 1 to 4": (margin >= 1) & (margin <= 4),
        "the advocates sum to zero": (scores * ~jurors).sum(axis=1) == 0,
        "a juror scores 1 or -1, or a shared mean": (
            np.isin(scores, [-1, 1, *shared]) | ~jurors
        ).all(axis=1),
        "scores are finite": np.isfinite(scores).all(axis=1),
        "rewards add up to the score": (paid == scores).all(axis=1),
    }


def write_pieces(batch: BatchEnv, rng: np.random.Generator) -> dict[str, Array]:
    silent = rng.random(batch.roles.shape) < 0.1
    paid, scores, _ = play(batch, rng, silent)
    settings = batch.config.model_dump()
    due = paid[:, :1] if settings["reward"] == "piece" else scores
    silent &= not settings["given"]
    return {
        "a silent voice earns zero": ((scores == 0) | ~silent).all(axis=1),
        "scores are finite": np.isfinite(scores).all(axis=1),
        "rewards add up to what is due": np.isclose(paid, due).all(axis=1),
    }


CHECKS: dict[str, Callable[..., dict[str, Array]]] = {"tribunal": try_cases, "chorus": write_pieces}


def soak(games: int = 10_000_000, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    for name, check in CHECKS.items():
        game, played, peaks, started = load_game(name), 0, [], time.process_time()
        settings = list(every_setting(game))
        rng.shuffle(settings)
        del settings[max(games // (PASSES * SMALLEST_BATCH), 1) :]
        share = -(-games // (PASSES * len(settings)))
        laps = -(-share // BATCH)
        for _ in range(PASSES):
            for each in settings:
                batch = BatchEnv(game, -(-share // laps), **each)
                batch.reset(int(rng.integers(2**40)))
                for _ in range(laps):
                    seeds = batch.seeds
                    for claim, holds in check(batch, rng).items():
                        if not holds.all():
                            raise ValueError(f"{name} {seeds[~holds][0]}, {each}: not so: {claim}")
                    played += batch.num_games
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
        print(
            f"{name}: {played:,} games under {len(settings)} settings hold, in "
            f"{time.process_time() - started:.0f} CPU-seconds; peak MB after each pass: {peaks}"
        )
        if peaks[-1] > MAX_GROWTH * peaks[0]:
            raise ValueError(f"{name}'s memory grew")


if __name__ == "__main__":
    run_alone(soak)
