"""The score of a piece, and what it would lose without each voice.

One pass counts what each voice and each pair of voices contributes. Any set of voices is then
scored from those counts, so silencing one costs almost nothing. Weights are whole hundredths,
which makes the sums exact.
"""

import math
from typing import Any

import numpy as np

from cogsuite.kernels import Array, Record, inlined
from cogsuite.kernels.byte_ranges import copy_bytes

VOICES, STEPS, MAX_BARS = 4, 16, 16
REST, MAX_TOKEN = -1, 13
ALL_VOICES = 2**VOICES - 1  # a set of voices has one bit for each
SCALES = (
    (0, 2, 4, 5, 7, 9, 11),
    (0, 2, 3, 5, 7, 9, 10),
    (0, 2, 3, 5, 7, 8, 10),
    (0, 2, 4, 5, 7, 9, 10),
)

DEGREES, CHORD_TONES = 7, (0, 2, 4)

CONSONANCE_WEIGHT, LEADING_WEIGHT, RHYTHM_WEIGHT, NOVELTY_WEIGHT = 0.35, 0.25, 0.25, 0.15
PULSE_WEIGHT, DENSITY_WEIGHT, INTERLOCK_WEIGHT = 0.40, 0.35, 0.25
PARALLEL_PENALTY = 0.5
TOO_SPARSE, SPARSEST, DENSEST, TOO_DENSE = 0.05, 0.20, 0.55, 0.85
CONSONANCE = (60, 0, 30, 100, 100, 70, 10, 100, 90, 90, 30, 0)  # by interval class
MOTION = (100,) * 3 + (85,) * 2 + (60,) * 3 + (30,) * 5 + (0,) * 11  # by semitones moved
PULSE = (100, 40, 70, 40) * 4  # by step
UNISON, FIFTH = 0, 7


def semitones(mode: int, token: int) -> int:
    """How far a scale degree lies above the voice's base."""
    return 12 * (token // DEGREES) + SCALES[mode][token % DEGREES]


_REST, _NO_PITCH, _NO_WEIGHT = np.uint8(0), np.int8(-1), np.int8(-1)


def _tables() -> tuple[tuple[tuple[np.int8, ...], ...], Array]:
    """By mode: the tokens a semitone above the one before, and a move's weight by two `_index`."""
    pitch = np.array(
        [[semitones(mode, token) for token in range(MAX_TOKEN + 2)] for mode in range(len(SCALES))]
    )
    half_steps = np.nonzero(np.diff(pitch) == 1)[1].reshape(len(SCALES), -1) + 1
    motion = np.array(MOTION)[abs(pitch[:, None, :-1] - pitch[:, :-1, None])]
    return (
        tuple(map(tuple, half_steps.astype(np.int8))),
        np.pad(motion, ((0, 0), (1, 1), (1, 1))).astype(np.uint8),  # 16 wide, so a shift indexes it
    )


_HALF_STEPS, _MOTION = _tables()
_LOW_HALVES = np.uint64(0x0F0F0F0F0F0F0F0F)  # of each byte
_PULSE, _CONSONANCE = np.array(PULSE * MAX_BARS, np.uint8), np.array(CONSONANCE, np.int8)
# By a set of other voices: the chance that exactly they have entered before a given one.
_ENTRY_CHANCE = np.array(
    [1 / (VOICES * math.comb(VOICES - 1, others.bit_count())) for others in range(ALL_VOICES)]
)

COUNTS = np.dtype(
    [
        # The rule options, which `set_rules` fills in.
        ("harmony", "i8"),
        ("shapley", "i8"),
        ("chords", "i8", MAX_BARS),
        # By voice.
        ("onsets", "i8", VOICES),
        ("pulse", "i8", VOICES),
        ("motion", "i8", VOICES),
        ("in_chord", "i8", VOICES),  # onsets on a tone of their bar's chord
        ("changes", "i8", VOICES),  # steps that differ from the most similar earlier bar
        # By lower and upper voice.
        ("together", "i8", (VOICES, VOICES)),
        ("consonance", "i8", (VOICES, VOICES)),
        ("moving", "i8", (VOICES, VOICES)),
        ("parallel", "i8", (VOICES, VOICES)),
        ("sounding", "u1", MAX_BARS * STEPS),  # by step: the set of voices that sound on it
        ("pieces", "f8", ALL_VOICES + 1),  # by a set of voices: the piece's score with only those
        ("packed", "u8", MAX_BARS),  # scratch: one voice's bars, at four bits a step
        ("tokens", "i1", MAX_BARS * STEPS),  # scratch: the same, end to end
        ("weights", "i1", MAX_BARS * STEPS),  # scratch: one pair's consonance on each step
        # Scratch: each voice's steps end to end, as pitches, and the same one step later.
        ("pitches", "i1", (VOICES, MAX_BARS * STEPS)),
        ("lagging", "i1", (VOICES, MAX_BARS * STEPS + 1)),
    ],
    align=True,
)


@inlined
def _index(token: int) -> np.uint8:
    """Unsigned, which spares each look-up the test for a negative index."""
    return np.uint8(token - REST)


@inlined
def set_rules(counts: Record, chords: Array, harmony: bool, shapley: bool) -> None:
    counts["harmony"], counts["shapley"] = harmony, shapley
    for bar in range(len(chords) if harmony else 0):
        counts["chords"][bar] = chords[bar]


@inlined
def count(grid: Array, mode: int, bars: int, counts: Record) -> None:
    """Fills `counts` from the first bars of `grid[bar, voice, step]`."""
    for voice in range(VOICES):
        count_voice(grid, mode, bars, voice, counts)
        for lower in range(voice):
            count_pair(bars, lower, voice, counts)


@inlined
def count_voice(grid: Array, mode: int, bars: int, voice: int, counts: Record) -> None:
    pitches, lagging, tokens = counts["pitches"][voice], counts["lagging"][voice], counts["tokens"]
    for bar in range(bars):
        copy_bytes(tokens, bar * STEPS, grid[bar, voice])

    sounding, own = counts["sounding"], np.uint8(1 << voice)
    onsets = pulse = np.int16(0)
    lagging[0], (first, second, third, fourth) = _NO_PITCH, _HALF_STEPS[mode]
    for step in range(bars * STEPS):  # arithmetic takes many steps at once, and a look-up one
        token = tokens[step]
        halves = (token >= first) + np.int8(token >= second) + (token >= third) + (token >= fourth)
        pitches[step] = lagging[step + 1] = max(np.int8(token + token - halves), _NO_PITCH)
        onsets = np.int16(onsets + (token != REST))
        pulse = np.int16(pulse + _PULSE[step] * np.uint8(token != REST))
        sounding[step] = sounding[step] & ~own | own * np.uint8(token != REST)

    motion, previous, motion_of = 0, _REST, _MOTION[mode]
    for step in range(bars * STEPS):
        index = _index(tokens[step])
        motion += int(motion_of[previous, index])
        previous = index if index != _REST else previous

    changes, packed, words = 0, counts["packed"], tokens.view(np.uint64)
    for bar in range(bars):
        packed[bar] = (words[2 * bar] & _LOW_HALVES) << np.uint64(4) | words[
            2 * bar + 1
        ] & _LOW_HALVES
        closest = STEPS if bar else 0
        for earlier in range(bar):
            closest = min(closest, _differences(packed[bar], packed[earlier]))
        changes += closest

    counts["onsets"][voice], counts["pulse"][voice] = onsets, pulse
    counts["motion"][voice], counts["changes"][voice] = motion, changes
    counts["in_chord"][voice] = 0
    for bar in range(bars if counts["harmony"] else 0):
        for token in grid[bar, voice]:
            rise = (token - counts["chords"][bar]) % DEGREES
            counts["in_chord"][voice] += token != REST and rise in CHORD_TONES


@inlined
def _differences(bar: np.uint64, other: np.uint64) -> int:
    """On how many steps two packed bars differ."""
    bits = bar ^ other
    bits |= bits >> np.uint64(1)
    return count_bits(np.int64((bits | bits >> np.uint64(2)) & np.uint64(0x1111111111111111)))


@inlined
def count_bits(bits: Any) -> int:
    """The compiler knows this loop, and makes it one instruction."""
    found = 0
    while bits:
        bits &= bits - 1
        found += 1
    return found


@inlined
def count_pair(bars: int, lower: int, upper: int, counts: Record) -> None:
    """After `count_voice`. With narrow integers and no look-up, it takes many steps at once."""
    lows, highs = counts["pitches"][lower], counts["pitches"][upper]
    last_lows, last_highs = counts["lagging"][lower], counts["lagging"][upper]
    apart = np.int8(12 * (upper - lower))
    weights = counts["weights"]
    moving = parallel = np.uint8(0)  # the first step is no move, so each fits
    for step in range(bars * STEPS):
        low, high, last_low, last_high = lows[step], highs[step], last_lows[step], last_highs[step]
        interval = _interval(low, high, apart)
        both = (low != _NO_PITCH) & (high != _NO_PITCH)
        moved = both & (last_low != _NO_PITCH) & (last_high != _NO_PITCH)
        moved &= (low != last_low) & (high != last_high)
        perfect = (interval == UNISON) | (interval == FIFTH)
        kept = interval == _interval(last_low, last_high, apart)
        weights[step] = _consonance(interval) if both else _NO_WEIGHT
        moving = np.uint8(moving + moved)
        parallel = np.uint8(parallel + (moved & perfect & kept))
    together = consonance = np.int16(0)  # in the loop above, these wider sums would halve its speed
    for step in range(bars * STEPS):
        together = np.int16(together + (weights[step] != _NO_WEIGHT))
        consonance = np.int16(consonance + max(weights[step], np.int8(0)))
    counts["together"][lower, upper], counts["consonance"][lower, upper] = together, consonance
    counts["moving"][lower, upper], counts["parallel"][lower, upper] = moving, parallel


@inlined
def _consonance(interval: np.uint8) -> np.int8:
    """A sum, since the compiler would turn a choice among the weights back into a look-up."""
    weight = np.int8(0)
    for each in range(len(_CONSONANCE)):
        weight = np.int8(weight + _CONSONANCE[each] * (interval == each))
    return weight


@inlined
def _interval(low: np.int8, high: np.int8, apart: np.int8) -> np.uint8:
    """The interval class. Each subtraction either brings it nearer 0 or wraps round."""
    size = np.uint8(abs(np.int8(high + apart - low)))
    size = min(size, np.uint8(size - np.int8(48)))
    size = min(size, np.uint8(size - np.int8(24)))
    return min(size, np.uint8(size - np.int8(12)))


@inlined
def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@inlined
def _density(share: float) -> float:
    rising = (share - TOO_SPARSE) / (SPARSEST - TOO_SPARSE)
    falling = (TOO_DENSE - share) / (TOO_DENSE - DENSEST)
    return max(0.0, min(rising, 1.0, falling))


@inlined
def rate(counts: Record, bars: int, voices: int) -> tuple[float, ...]:
    """With only `voices` sounding: the piece, its four parts, and rhythm's three terms."""
    onsets = pulses = moves = motion = changes = together = weights = moving = parallel = 0
    in_chord = 0
    for voice in range(VOICES):
        if voices >> voice & 1:
            in_chord += counts["in_chord"][voice]
            onsets += counts["onsets"][voice]
            pulses += counts["pulse"][voice]
            moves += max(counts["onsets"][voice] - 1, 0)
            motion += counts["motion"][voice]
            changes += counts["changes"][voice]
            for lower in range(voice):
                if voices >> lower & 1:
                    together += counts["together"][lower, voice]
                    weights += counts["consonance"][lower, voice]
                    moving += counts["moving"][lower, voice]
                    parallel += counts["parallel"][lower, voice]
    interlocked = np.int16(0)
    for step in range(bars * STEPS):
        heard = np.uint8(counts["sounding"][step] & np.uint8(voices))
        interlocked = np.int16(interlocked + ((heard != 0) & (heard != ALL_VOICES)))

    consonance = _share(weights, 100 * together)
    if counts["harmony"]:
        consonance *= _share(in_chord, onsets)
    leading = _share(motion, 100 * moves) * (1 - PARALLEL_PENALTY * _share(parallel, moving))
    pulse = _share(pulses, 100 * onsets)
    # A silenced voice still counts in the denominators of density and novelty.
    density = _density(_share(onsets, VOICES * STEPS * bars))
    interlock = _share(int(interlocked), STEPS * bars)
    rhythm = PULSE_WEIGHT * pulse + DENSITY_WEIGHT * density + INTERLOCK_WEIGHT * interlock
    change = changes / (VOICES * STEPS * (bars - 1)) if bars > 1 else 0.5
    novelty = 1 - 2 * abs(change - 0.5)
    piece = 100 * (
        CONSONANCE_WEIGHT * consonance
        + LEADING_WEIGHT * leading
        + RHYTHM_WEIGHT * rhythm
        + NOVELTY_WEIGHT * novelty
    )
    return piece, consonance, leading, rhythm, novelty, pulse, density, interlock


@inlined
def rate_without(counts: Record, bars: int, voices: int) -> tuple[float, ...]:
    """Rates each set that the credits of `voices` depend on, and returns the whole's rating."""
    for sounding in range(ALL_VOICES + 1):
        silent = ALL_VOICES ^ sounding
        if counts["shapley"] or (silent & voices == silent and not silent & silent - 1):
            rating = rate(counts, bars, sounding)
            counts["pieces"][sounding] = rating[0]
    return rating


@inlined
def added_by(counts: Record, voice: int) -> float:
    """After `rate_without`: the voice's credit."""
    own, pieces, total = 1 << voice, counts["pieces"], 0.0
    if not counts["shapley"]:
        return float(pieces[ALL_VOICES] - pieces[ALL_VOICES ^ own])
    for others in range(ALL_VOICES):
        if not others & own:
            total += (pieces[others | own] - pieces[others]) * _ENTRY_CHANCE[others]
    return float(total)


@inlined
def credit(counts: Record, bars: int, voice: int) -> float:
    """What the voice adds to the other three or, by Shapley, on average over orders of entry."""
    rate_without(counts, bars, 1 << voice)
    return added_by(counts, voice)
