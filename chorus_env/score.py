"""A piece's score, parts and credits as Python values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chorus_env.metric import (
    ALL_VOICES,
    COUNTS,
    DEGREES,
    MAX_BARS,
    MAX_TOKEN,
    REST,
    SCALES,
    STEPS,
    VOICES,
    added_by,
    count,
    rate_without,
    set_rules,
)
from cogsuite.base.errors import check_choice, check_integer
from cogsuite.kernels import Array, kernel, on_stack

_NO_CHORDS = np.zeros(0, np.int8)


class Parts(NamedTuple):
    consonance: float
    leading: float
    rhythm: float
    novelty: float


class Score(NamedTuple):
    """What a piece scores, the parts of that score, and what each voice is paid."""

    piece: float
    parts: Parts
    rhythm_terms: tuple[float, ...]  # pulse, density, interlock
    credits: tuple[float, ...]  # by voice


@kernel(plain_first=True)
def _score(
    grid: Array, mode: int, bars: int, chords: Array, shapley: bool
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    counts, credits = on_stack(1, COUNTS)[0], on_stack(VOICES, np.float64)
    set_rules(counts, chords, len(chords) > 0, shapley)
    count(grid, mode, bars, counts)
    rating = rate_without(counts, bars, ALL_VOICES)
    for voice in range(VOICES):
        credits[voice] = added_by(counts, voice)
    # Numba hands Python a tuple far sooner than an array.
    return rating, (float(credits[0]), float(credits[1]), float(credits[2]), float(credits[3]))


def score_bars(
    grid: Array, mode: int, bars: int, chords: Array | None = None, shapley: bool = False
) -> Score:
    """Of the first bars of an int8 `grid[bar, voice, step]` of legal tokens. See `score_piece`."""
    rating, credits = _score(
        np.ascontiguousarray(grid, np.int8),
        mode,
        bars,
        _NO_CHORDS if chords is None else chords,
        shapley,
    )
    return Score(rating[0], Parts(*rating[1:5]), rating[5:], credits)


def score_piece(
    grid: Sequence[Sequence[Sequence[int]]] | Array,
    mode: int,
    *,
    chords: Sequence[int] | None = None,
    credit: str = "leave-one-out",
) -> Score:
    """Scores `grid[voice][bar][step]`, of 0 to 16 bars, in the mode of that index.

    With each bar's chord degree in `chords`, it is scored as under `harmony=True`.
    """
    mode = check_integer("mode", mode, 0, len(SCALES) - 1)
    check_choice("credit", credit, ("leave-one-out", "shapley"))
    needed = f"{VOICES} voices, each with the same 0 to {MAX_BARS} bars of {STEPS} steps"
    try:
        tokens = np.asarray(grid)
    except ValueError:
        raise ValueError(f"the grid is ragged; it needs {needed}") from None
    if tokens.shape == (VOICES, 0):
        tokens = np.zeros((VOICES, 0, STEPS), np.int8)
    if tokens.ndim != 3 or tokens.shape[::2] != (VOICES, STEPS) or tokens.shape[1] > MAX_BARS:
        raise ValueError(f"the grid has the shape {tokens.shape}; it needs {needed}")
    if tokens.dtype.kind not in "iu" or ((tokens < REST) | (tokens > MAX_TOKEN)).any():
        raise ValueError(f"the grid's tokens must be integers from {REST} to {MAX_TOKEN}")
    bars, plan = tokens.shape[1], None
    if chords is not None:
        if len(chords) != bars:
            raise ValueError(f"got {len(chords)} chords; give one for each of the {bars} bars")
        plan = np.array([check_integer("a chord", each, 0, DEGREES - 1) for each in chords], "i1")
    by_bar = tokens.swapaxes(0, 1).astype(np.int8, order="C")
    return score_bars(by_bar, mode, bars, plan, credit == "shapley")
