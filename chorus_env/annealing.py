"""Simulated annealing of one bar, judged by the metric itself."""

import math

import numpy as np

from chorus_env.given import is_given
from chorus_env.metric import (
    ALL_VOICES,
    COUNTS,
    MAX_BARS,
    MAX_TOKEN,
    REST,
    STEPS,
    VOICES,
    count,
    count_pair,
    count_voice,
    credit,
    rate,
    set_rules,
)
from cogsuite.kernels import Array, Record, inlined, kernel
from cogsuite.policies.randomness import mix

PIECE = -1  # in place of the voice whose credit is the aim
_HOT, _COLD = 0.4, 0.02  # in points of a one-bar piece; a step weighs less in a longer one
_NONE_FIXED = np.zeros((MAX_BARS, VOICES), np.uint16)


def anneal(
    grid: Array,
    song: Record,
    bars: int,
    bar: int,
    voices: Array,
    aim: int,
    tries: int,
    luck: int,
    fixed: Array = _NONE_FIXED,
) -> float:
    """Leaves the best `grid[bar]` found for `voices`, and returns its worth over the first `bars`.

    The worth is the credit of the voice `aim`, or the piece's score. `fixed` is the view's.
    """
    return _anneal(grid, song, bars, bar, voices, aim, tries, luck, fixed[bar].copy())


@kernel
def _anneal(
    grid: Array,
    song: Record,
    bars: int,
    bar: int,
    voices: Array,
    aim: int,
    tries: int,
    luck: int,
    fixed: Array,
) -> float:
    counts = np.zeros(2, COUNTS)  # as things stand, and with the change on trial
    mode = int(song["mode"])
    set_rules(counts[0], song["chords"], song["harmony"], song["shapley"])
    count(grid, mode, bars, counts[0])
    worth = best = _worth(counts[0], bars, aim)
    kept, before = grid[bar].copy(), np.empty(STEPS, np.int8)
    for attempt in range(tries):
        voice = int(voices[attempt % len(voices)])
        line = grid[bar, voice]
        _copy(line, before)
        vary(line, grid[max(bar - 1, 0), voice], mix(luck, 2 * attempt))
        changed = False
        for step in range(STEPS):
            line[step] = before[step] if is_given(fixed[voice], step) else line[step]
            changed |= line[step] != before[step]
        if not changed:
            continue
        counts[1] = counts[0]
        _recount(grid, mode, bars, voice, counts[1])
        found = _worth(counts[1], bars, aim)
        heat = _HOT * (_COLD / _HOT) ** (attempt / tries) / bars
        if found < worth + heat * math.log((mix(luck, 2 * attempt + 1) + 1.0) / 2.0**63):
            _copy(before, line)
            continue
        counts[0], worth = counts[1], found
        if worth > best:
            best = worth
            _copy(grid[bar].ravel(), kept.ravel())
    _copy(kept.ravel(), grid[bar].ravel())
    return best


@inlined
def _worth(counts: Record, bars: int, aim: int) -> float:
    return rate(counts, bars, ALL_VOICES)[0] if aim == PIECE else credit(counts, bars, aim)


@inlined
def _recount(grid: Array, mode: int, bars: int, voice: int, counts: Record) -> None:
    count_voice(grid, mode, bars, voice, counts)
    for other in range(VOICES):
        if other != voice:
            count_pair(bars, min(voice, other), max(voice, other), counts)


@inlined
def vary(line: Array, earlier: Array, draw: int) -> None:
    """Makes one random change to a voice's bar, which may come to nothing."""
    kind, draw = draw % 16, draw // 16
    step, draw = draw % STEPS, draw // STEPS
    other, draw = draw % STEPS, draw // STEPS
    if kind == 0:  # no single note can leave a register without a leap
        shift = draw % 5 - 2
        for each in range(STEPS):
            if line[each] != REST:
                line[each] = min(max(int(line[each]) + shift, 0), MAX_TOKEN)
    elif kind < 3:
        line[step], line[other] = line[other], line[step]
    elif kind < 6:
        line[step] = REST
    elif kind < 8:
        line[step] = earlier[step]
    elif kind < 13 and line[other] != REST:
        line[step] = min(max(int(line[other]) + draw % 3 - 1, 0), MAX_TOKEN)
    else:
        line[step] = draw % (MAX_TOKEN + 1)


@inlined
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):  # a slice assignment takes seconds to compile
        target[index] = source[index]
