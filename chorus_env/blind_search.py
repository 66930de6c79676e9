"""Finding `blind`'s table, by annealing all four voices' moves against many deals at once."""

import math

import numpy as np

from chorus_env import rules
from chorus_env.annealing import vary
from chorus_env.metric import ALL_VOICES, COUNTS, MAX_BARS, REST, STEPS, VOICES, count, rate
from chorus_env.rules import FIRST_STEP, MODES, TARGET
from cogsuite.base.seeds import SeedSource
from cogsuite.kernels import Array, kernel
from cogsuite.kernels.byte_ranges import copy_bytes
from cogsuite.policies.randomness import mix

# Each stage has its deals, its changes to try, and its first and last heat in points. Small
# samples find the table's outline cheaply, and large ones then judge single notes.
OUTLINE, *DETAIL = (
    (16, 150_000, 0.15, 0.01),
    (96, 60_000, 0.01, 0.003),
    (512, 25_000, 0.002, 0.0005),
)
_ROUND = 2_000  # tries before the deals are replaced, so that the table cannot learn them
_BLOCK = 8  # deals between looks at whether a change is already hopeless


def find_table(bars: int, given: int, effort: float = 1.0, seed: int = 0) -> Array:
    """`actions[mode, turn, voice]`, from training games alone."""
    blank = rules.blank(
        bars, dense=False, pay_piece=True, harmony=False, shapley=False, given=given
    )
    seeds = SeedSource("train")
    seeds.restart(seed)

    def deal(mode: int, size: int) -> Array:
        games = np.repeat(blank, size if given else 1)  # else a mode's games all score alike
        rules.start(blank, np.ones(len(games), np.bool_), seeds.draw(len(games)), games)
        games["song"]["mode"], games["role"] = mode, range(VOICES)
        return games

    def improve(moves: Array, mode: int, size: int, tries: int, hot: float, cold: float) -> Array:
        moves, rounds = moves.copy(), math.ceil(effort * tries / _ROUND)
        for heat in np.geomspace(hot, cold, rounds) * 8 / bars:
            _anneal(moves, deal(mode, size), heat, int(seeds.draw(1)[0]))
        return moves

    silence = np.full((bars, VOICES, FIRST_STEP + STEPS), REST, np.int8)
    silence[..., TARGET] = np.arange(bars)[:, None]
    outlines = [improve(silence, mode, *OUTLINE) for mode in range(MODES)]
    table = np.empty((MODES, *silence.shape), np.int8)
    for mode in range(MODES):
        games = deal(mode, DETAIL[-1][0])
        table[mode] = max(outlines, key=lambda moves: _mean_piece(moves, games))
        for stage in DETAIL:
            table[mode] = improve(table[mode], mode, *stage)
    table[..., FIRST_STEP:] -= REST
    return table


def _mean_piece(moves: Array, games: Array) -> float:
    pieces = np.empty(len(games))
    _play(moves, games, pieces, games[:1].copy(), np.zeros(1, COUNTS))
    return float(pieces.mean())


@kernel
def _play(moves: Array, games: Array, pieces: Array, scratch: Array, counts: Array) -> None:
    for i in range(len(games)):
        copy_bytes(scratch, 0, games[i])
        for turn in range(len(moves)):
            rules.advance(scratch[0], moves[turn])
        song = scratch[0]["song"]
        count(song["grid"], int(song["mode"]), len(moves), counts[0])
        pieces[i] = rate(counts[0], len(moves), ALL_VOICES)[0]


@kernel
def _change(moves: Array, trial: Array, luck: int) -> bool:
    """Makes `trial` differ in one voice: in a bar, or alike in each bar or every other one."""
    copy_bytes(trial, 0, moves)
    bars, voice = len(moves), mix(luck, 0) % VOICES
    every = (1, 2, 2, bars, bars, bars, bars, bars)[mix(luck, 1) % 8]
    for turn in range(mix(luck, 2) % every, bars, every):
        if mix(luck, 3) % 32:
            earlier = moves[max(turn - 1, 0), voice, FIRST_STEP:]
            vary(trial[turn, voice, FIRST_STEP:], earlier, mix(luck, 4))
        else:  # a hold repeats the given notes of the bar before, which blind play cannot write
            back = (0, 1, 1, mix(luck, 4) % (turn + 1))[mix(luck, 5) % 4]
            trial[turn, voice, TARGET] = max(turn - back, 0)
    return bool((trial != moves).any())


def _anneal(moves: Array, games: Array, heat: float, luck: int) -> None:
    pieces, found = np.empty(len(games)), np.empty(len(games))
    trial, scratch = moves.copy(), (games[:1].copy(), np.zeros(1, COUNTS))
    _play(moves, games, pieces, *scratch)
    for attempt, floor in enumerate(heat * np.log(np.random.default_rng(luck).random(_ROUND))):
        if not _change(moves, trial, luck + attempt):
            continue
        if len(moves) == MAX_BARS and (trial[..., TARGET] != moves[..., TARGET]).any():
            continue  # shorter pieces borrow this table's start, which must not await a rewrite
        done = 0
        while done < len(games):
            part = slice(done, done := min(max(_BLOCK, 3 * done), len(games)))
            _play(trial, games[part], found[part], *scratch)
            if _falls_short(found, pieces, done, floor):
                break
        else:
            moves[:], pieces[:] = trial, found


@kernel
def _falls_short(found: Array, pieces: Array, done: int, floor: float) -> bool:
    """Whether the mean gain on all the deals is under `floor`, or surely will be."""
    total = squares = 0.0
    for i in range(done):
        total += found[i] - pieces[i]
        squares += (found[i] - pieces[i]) ** 2
    doubt = 2 * math.sqrt(max(squares - total**2 / done, 0.0)) if done < len(pieces) else 0.0
    return total + doubt < floor * done
