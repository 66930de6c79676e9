"""Given notes: those that the seed deals into each voice, and that no move can change.

They stand in the grid from the start. `fixed[bar, voice]` has one bit for each step that holds one.
"""

import numpy as np

from chorus_env.metric import MAX_BARS, MAX_TOKEN, STEPS, VOICES, count_bits
from cogsuite.kernels import Array, inlined
from cogsuite.kernels.byte_ranges import copy_bytes
from cogsuite.kernels.rng import next_word

MAX_GIVEN = 8
FIXED = ("fixed", "u2", (MAX_BARS, VOICES))  # the field of a state or a view record


@inlined
def is_given(fixed: int, step: int) -> bool:
    return int(fixed) >> step & 1 == 1


@inlined
def _below(rng: Array, count: int) -> int:
    """From a word's high bits. So many of its low ones would give the seed away by algebra."""
    return int(np.int64(next_word(rng) >> np.uint64(32))) * count >> 32


@inlined
def deal_given(rng: Array, given: int, bars: int, grid: Array, fixed: Array) -> None:
    """Each voice's notes walk by at most a degree from a random start, on random steps."""
    for voice in range(VOICES):
        degree = _below(rng, MAX_TOKEN + 1)
        for bar in range(bars):
            chosen = 0
            for last in range(STEPS - given, STEPS):  # Floyd's sample of distinct steps
                step = _below(rng, last + 1)
                chosen |= 1 << (last if is_given(chosen, step) else step)
            fixed[bar, voice] = chosen
            while chosen:
                grid[bar, voice, first_step(chosen)] = degree
                degree = min(max(degree + _below(rng, 3) - 1, 0), MAX_TOKEN)
                chosen &= chosen - 1


@inlined
def first_step(steps: int) -> int:
    return count_bits(~steps & steps - 1)


@inlined
def write_around(fixed: int, tokens: Array, line: Array) -> None:
    """Copies `tokens` to the steps of a voice's bar that are not given."""
    if not fixed:
        copy_bytes(line, 0, tokens)
        return
    free = int(fixed) ^ 2**STEPS - 1
    while free:
        line[first_step(free)] = tokens[first_step(free)]
        free &= free - 1
