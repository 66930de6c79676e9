"""Chorus in numbers: a view as features and masks, and an action as a move."""

import functools

import numpy as np

from chorus_env import rules
from chorus_env.given import first_step, is_given
from chorus_env.metric import DEGREES, MAX_BARS, MAX_TOKEN, REST, STEPS, VOICES
from chorus_env.moves import Move
from chorus_env.rules import BAR_CELLS, FIRST_STEP, MODES, SEATS, TARGET, may_write
from chorus_env.view import VIEW, View, look
from cogsuite.core.encoding import Encoding, Feature, Head
from cogsuite.core.records import Kernels
from cogsuite.kernels import Array, Record, inlined, kernel, on_stack
from cogsuite.kernels.byte_ranges import copy_bytes
from cogsuite.kernels.uncached_writes import can_stream, copy_row, is_aligned

TOKENS = MAX_TOKEN + 1 - REST  # a step head's choice is its token + 1, so 0 is the rest
# A gap between a rest and the lowest note lets a network tell sound from silence.
_LOWEST, _PER_DEGREE, _PER_CHORD = np.int8(16), np.float32(1 / 32), np.float32(1 / (DEGREES - 1))
NOTES = MAX_TOKEN + 1
_TURN = np.dtype([("moves", "i1", (SEATS, FIRST_STEP + STEPS))])
_OWN_SIZE, _MAX_CELLS = 2 * STEPS * NOTES, MAX_BARS * BAR_CELLS


@functools.cache
def encoding(bars: int, given: bool = False) -> Encoding:
    song = (
        Feature("grid", (bars, VOICES, STEPS), "0 for a rest, else 16 + degree; with holds", 32),
        Feature("turn", (bars,), "One-hot; all zero at the end"),
        Feature("progress", (1,), "Bars that are finished", bars),
        Feature("chords", (bars,), "Each bar's chord degree", DEGREES - 1),
        Feature("chord", (DEGREES,), "The new bar's chord degree, one-hot"),
        Feature("mode", (MODES,), "One-hot: ionian, dorian, aeolian, mixolydian"),
    )
    # These hold the new bar step by step, for a network that shares its weights across the steps.
    dealt = (
        Feature("given", (bars, VOICES, STEPS), "1 where the grid holds a given note"),
        Feature("given_notes", (STEPS, VOICES, NOTES), "The new bar's given degrees, one-hot"),
    ) * given
    own = (
        Feature("own_given", (STEPS, NOTES), "The same, for the seat's own voice"),
        Feature(
            "own_line", (STEPS, NOTES), "Its latest given degree in the bar, or else its first"
        ),
    ) * given
    voice = Feature("voice", (VOICES,), "One-hot: bass, tenor, alto, soprano")
    voices = Feature("voices", (SEATS, VOICES), "Each seat's voice, one-hot")
    tokens = tuple(range(REST, MAX_TOKEN + 1))
    # Uniform play rewrites most of the time and sounds nearly every step, and learns slowly.
    newest, mostly_rests = tuple(3.0 * bar for bar in range(bars)), (2.5,) + (0.0,) * (TOKENS - 1)
    return Encoding(
        features=(*song, voice, *dealt, *own),
        heads=(
            Head("target", tuple(range(bars)), "The new bar, or an earlier one to rewrite", newest),
            *(
                Head(f"step_{step}", tokens, "A rest, or a scale degree", mostly_rests)
                for step in range(STEPS)
            ),
        ),
        state=(*song, voices, *dealt),
        final_mask=[1] * (bars + STEPS * TOKENS),
    )


_LARGEST = encoding(MAX_BARS, given=True)
_MAX_SIZE, _MAX_MASKS = _LARGEST.size, SEATS * _LARGEST.mask_size


@inlined
def _write_one_hot(hot: int, out: Array, start: int, size: int) -> int:
    for index in range(size):
        out[start + index] = index == hot
    return start + size


@inlined
def _write_song(public: Record, out: Array) -> int:
    """Returns where the next feature starts. Of a state, these read only what its views hold."""
    song, turn = public["song"], int(public["turn"])
    bars, cells = int(song["bars"]), on_stack(_MAX_CELLS, np.int8)
    for bar in range(bars):  # `ravel` might raise, which would slow the streaming of rows
        copy_bytes(cells, bar * BAR_CELLS, song["grid"][bar])
    for cell in range(bars * BAR_CELLS):
        out[cell] = np.int8(0) if cells[cell] == REST else np.int8(cells[cell] + _LOWEST)
    progress = _write_one_hot(turn, out, bars * BAR_CELLS, bars)
    out[progress], chords = turn, progress + 1
    for bar in range(bars):
        out[chords + bar] = song["chords"][bar]
    if out.itemsize > 1:  # so far these are counts, which is all that bytes hold
        for cell in range(bars * BAR_CELLS):
            out[cell] *= _PER_DEGREE
        out[progress] = turn / bars
        for bar in range(bars):
            out[chords + bar] *= _PER_CHORD
    chord = int(song["chords"][turn]) if turn < bars else -1
    start = _write_one_hot(chord, out, chords + bars, DEGREES)
    return _write_one_hot(int(song["mode"]), out, start, MODES)


@inlined
def _write_given(public: Record, out: Array) -> None:
    grid, fixed = public["song"]["grid"], public["fixed"]
    bars, turn = int(public["song"]["bars"]), int(public["turn"])
    for bar in range(bars):
        for voice in range(VOICES):
            flags = out[(bar * VOICES + voice) * STEPS :][:STEPS]
            for step in range(len(flags)):
                flags[step] = is_given(int(fixed[bar, voice]), step)
    notes = out[bars * BAR_CELLS :][: BAR_CELLS * NOTES]
    for index in range(len(notes)):
        notes[index] = 0
    for voice in range(VOICES if turn < bars else 0):
        for step in range(STEPS):
            place = (step * VOICES + voice) * NOTES + max(int(grid[turn, voice, step]), 0)
            notes[place] = is_given(int(fixed[turn, voice]), step)


@inlined
def _write_own_given(public: Record, voice: int, out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0
    song, turn = public["song"], public["turn"]
    if turn < song["bars"] and public["fixed"][turn, voice]:
        fixed, line = int(public["fixed"][turn, voice]), song["grid"][turn, voice]
        latest = line[first_step(fixed)]
        for step in range(STEPS):
            latest = line[step] if is_given(fixed, step) else latest
            out[step * NOTES + int(latest)] = is_given(fixed, step)
            out[(STEPS + step) * NOTES + int(latest)] = 1


@inlined
def _write_mask(turn: int, mask: Array) -> None:
    for choice in range(len(mask)):
        mask[choice] = 1
    for target in range(len(mask) - STEPS * TOKENS):
        mask[target] = may_write(target, turn)


@inlined
def _legalise(turn: int, action: Array) -> bool:
    """A target in the future becomes the new bar."""
    masked = not may_write(int(action[TARGET]), turn)
    action[TARGET] = turn if masked else action[TARGET]
    return masked


@kernel(plain_first=True)
def encode(views: Array, observations: Array, masks: Array) -> None:
    for i in range(len(views)):
        view, out = views[i], observations[i]
        dealt = _write_one_hot(int(view["voice"]), out, _write_song(view, out), VOICES)
        if dealt < len(out):
            _write_given(view, out[dealt:])
            _write_own_given(view, int(view["voice"]), out[-_OWN_SIZE:])
        _write_mask(int(view["turn"]), masks[i])


@kernel(plain_first=True)
def observe(games: Array, observations: Array, masks: Array) -> None:
    """Views differ only in the voice, so the rest is worked out once a game."""
    row = on_stack(_MAX_SIZE, observations.dtype)[: observations.shape[-1]]
    streaming = can_stream(observations)
    for i in range(len(games)):
        game = games[i]
        start = _write_song(game, row)
        has_given = start + VOICES < len(row)
        if has_given:
            _write_given(game, row[start + VOICES :])
        for seat in range(SEATS):
            _write_one_hot(int(game["role"][seat]), row, start, VOICES)
            if has_given:
                _write_own_given(game, int(game["role"][seat]), row[-_OWN_SIZE:])
            copy_row(row, observations[i, seat], streaming)

    # A mask depends only on the turn, which games mostly share.
    by_game, size, written = masks.reshape(len(masks), -1), masks.shape[-1], -1
    table = on_stack(_MAX_MASKS, np.int8)[: SEATS * size]
    streaming = streaming and is_aligned(by_game)
    for i in range(len(games)):
        if games[i]["turn"] != written:
            written = int(games[i]["turn"])
            for seat in range(SEATS):
                _write_mask(written, table[seat * size : (seat + 1) * size])
        copy_row(table, by_game[i], streaming)


@kernel(plain_first=True)
def reveal(games: Array, states: Array) -> None:
    for i in range(len(games)):
        game, out = games[i], states[i]
        start = _write_song(game, out)
        for seat in range(SEATS):
            start = _write_one_hot(int(game["role"][seat]), out, start, VOICES)
        if start < len(out):
            _write_given(game, out[start:])


@kernel(plain_first=True)
def legalise(views: Array, actions: Array, masked: Array) -> None:
    for i in range(len(views)):
        masked[i] = _legalise(int(views[i]["turn"]), actions[i])


def play(active: Array, actions: Array, games: Array, masked: Array) -> None:
    if _advance(active, actions, games, masked):
        rules.pay(active, games)


@kernel(plain_first=True)
def _advance(active: Array, actions: Array, games: Array, masked: Array) -> bool:
    """Returns whether any game is due to be paid."""
    moves, due = on_stack(1, _TURN)[0]["moves"], False
    for i in range(len(games)):
        if active[i]:
            for seat in range(SEATS):
                masked[i, seat] = _legalise(int(games[i]["turn"]), actions[i, seat])
                moves[seat, TARGET] = actions[i, seat, TARGET]
                for step in range(actions.shape[2] - FIRST_STEP):  # a constant is not vectorised
                    moves[seat, FIRST_STEP + step] = actions[i, seat, FIRST_STEP + step] + REST
            rules.advance(games[i], moves)
            due |= rules.is_due(games[i])
    return due


# The kernels that write floats write bytes too.
KERNELS = Kernels(
    VIEW, rules.start, look, encode, observe, reveal, legalise, play, encode, observe, reveal
)


def decode(view: View, action: Array) -> Move:
    target, steps = int(action[TARGET]), tuple((action[FIRST_STEP:] + REST).tolist())
    return Move(target, view.around_given(target, steps))
