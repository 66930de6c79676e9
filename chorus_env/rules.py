"""Chorus's rules: the state record, and the kernels that start, play and pay for a piece."""

import numpy as np

from chorus_env.given import FIXED, deal_given, write_around
from chorus_env.metric import (
    ALL_VOICES,
    COUNTS,
    MAX_BARS,
    REST,
    SCALES,
    STEPS,
    VOICES,
    added_by,
    count,
    rate_without,
    set_rules,
)
from cogsuite.core.records import state_record
from cogsuite.kernels import Array, Record, inlined, kernel, on_stack
from cogsuite.kernels.byte_ranges import copy_bytes
from cogsuite.kernels.rng import rand, seed_deal, shuffle_range

SEATS = VOICES
MIN_BARS = 4
MODES = len(SCALES)
ROOTS = (0, 2, 3, 5, 7, 9)
TEMPOS = (84, 90, 96, 102, 108)
PROGRESSIONS = ((0, 3, 4, 0), (0, 5, 3, 4), (0, 4, 5, 3), (5, 3, 0, 4))

# A turn is one row a seat: the target bar, then its sixteen tokens.
TARGET, FIRST_STEP = 0, 1
BAR_CELLS = VOICES * STEPS
_ACTIVE = np.ones(1, np.bool_)

# What every seat may know.
SONG = np.dtype(
    [
        ("grid", "i1", (MAX_BARS, VOICES, STEPS)),
        ("chords", "i1", MAX_BARS),
        ("bars", "i1"),
        ("root", "i1"),
        ("mode", "i1"),
        ("bpm", "i1"),
        ("harmony", "?"),
        ("shapley", "?"),
    ]
)
RATING = ("piece", "consonance", "leading", "rhythm", "novelty")  # how `rate` starts
_RATED = len(RATING)
STATE = state_record(
    SEATS,
    [
        ("song", SONG),
        ("dense", "?"),
        ("pay_piece", "?"),
        ("given", "i1"),
        FIXED,
        ("paid", "f8", SEATS),
        ("rating", "f8", _RATED),  # as of the latest payment
    ],
)


def blank(
    bars: int, *, dense: bool, pay_piece: bool, harmony: bool, shapley: bool, given: int = 0
) -> Array:
    games = np.zeros(1, STATE)
    games["song"]["grid"], games["song"]["bars"] = REST, bars
    games["song"]["harmony"], games["song"]["shapley"] = harmony, shapley
    games["dense"], games["pay_piece"], games["pending"] = dense, pay_piece, True
    games["given"] = given
    return games


@inlined
def may_write(bar: int, turn: int) -> bool:
    """A turn writes the new bar, or rewrites an earlier one."""
    return 0 <= bar <= turn


@kernel(plain_first=True)
def start(blank: Array, active: Array, seeds: Array, games: Array) -> None:
    for i in range(len(games)):
        if active[i]:
            copy_bytes(games[i : i + 1], 0, blank[0])
            _deal(games[i], seeds[i])


@inlined
def _deal(game: Record, seed: int) -> None:
    rng, song = game["rng"], game["song"]
    game["seed"] = seed
    seed_deal(rng, seed)
    shuffle_range(rng, game["role"])  # a seat's role is its voice
    song["root"] = ROOTS[rand(rng, len(ROOTS) - 1)]
    song["mode"] = rand(rng, MODES - 1)
    song["bpm"] = TEMPOS[rand(rng, len(TEMPOS) - 1)]
    progression = PROGRESSIONS[rand(rng, len(PROGRESSIONS) - 1)]
    for bar in range(MAX_BARS):
        song["chords"][bar] = progression[bar % len(progression)]
    if game["given"]:
        deal_given(rng, int(game["given"]), int(song["bars"]), song["grid"], game["fixed"])


@inlined
def advance(game: Record, moves: Array) -> None:
    """Plays one turn of legal moves, which `pay` must follow if it is due."""
    grid, fixed = game["song"]["grid"], game["fixed"]
    for seat in range(SEATS):
        target, voice = np.uint8(moves[seat, TARGET]), np.uint8(game["role"][seat])
        write_around(fixed[target, voice], moves[seat, FIRST_STEP:], grid[target, voice])
    game["turn"] += 1
    turn = np.uint8(game["turn"])
    if turn == game["song"]["bars"]:
        _close(game)
    else:  # the hold: what plays in the new bar if its voice spends the turn on a rewrite
        for held in range(VOICES):
            write_around(fixed[turn, held], grid[turn - 1, held], grid[turn, held])


@inlined
def _close(game: Record) -> None:
    game["done"] = True
    for seat in range(SEATS):
        game["pending"][seat] = False


@inlined
def is_due(game: Record) -> bool:
    """Whether the latest turn is one that pays."""
    return bool(game["done"] or game["dense"])


@kernel(plain_first=True)
def pay(active: Array, games: Array) -> None:
    """A kernel of its own, since each function that holds the metric compiles it once more."""
    counts = on_stack(1, COUNTS)[0]
    for i in range(len(games)):
        game, song = games[i], games[i]["song"]
        if active[i] and is_due(game):
            set_rules(counts, song["chords"], song["harmony"], song["shapley"])
            count(song["grid"], int(song["mode"]), int(game["turn"]), counts)
            _settle(game, counts)


@inlined
def _settle(game: Record, counts: Record) -> None:
    """Pays each seat what the counted bars have earned since it was last paid."""
    rating = rate_without(counts, int(game["turn"]), ALL_VOICES)
    for index in range(_RATED):
        game["rating"][index] = rating[index]
    for seat in range(SEATS):
        earned = game["score"][seat] = added_by(counts, int(game["role"][seat]))
        if game["pay_piece"]:
            earned = rating[0]
        game["reward"][seat] = earned - game["paid"][seat]
        game["paid"][seat] = earned


@inlined
def resolve(game: Record, moves: Array, counts: Record) -> None:
    """`advance` and `pay` for one record, in a kernel of your own. `counts` is scratch space."""
    advance(game, moves)
    if is_due(game):
        _pay_one(game, counts)


@inlined
def finish(game: Record, counts: Record) -> None:
    _close(game)
    _pay_one(game, counts)


@inlined
def _pay_one(game: Record, counts: Record) -> None:
    song = game["song"]
    set_rules(counts, song["chords"], song["harmony"], song["shapley"])
    count(song["grid"], int(song["mode"]), int(game["turn"]), counts)
    _settle(game, counts)


# These two take an array of one game, which Python passes four times cheaper than a record.
def resolve_one(games: Array, moves: Array) -> None:
    if _advance_one(games, np.ascontiguousarray(moves, np.int8)):
        pay(_ACTIVE, games)


def finish_one(games: Array) -> None:
    _close(games[0])
    pay(_ACTIVE, games)


@kernel(plain_first=True)
def _advance_one(games: Array, moves: Array) -> bool:
    advance(games[0], moves)
    return is_due(games[0])
