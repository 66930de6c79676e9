"""A view as a system and a user message. The wordings are in prompts.toml."""

import functools
import re
import struct
import tomllib
from importlib import resources

from chorus_env import compact, metric
from chorus_env.metric import MAX_TOKEN, REST, STEPS, VOICES
from chorus_env.moves import MAX_SAY
from chorus_env.score import Parts
from chorus_env.view import CHORD_NAMES, VOICE_NAMES, View, draw_tokens, key_name
from cogsuite.language.text import MAX_NOTES
from cogsuite.language.wording import COMPACT, NOTHING, RULES_ONLY, Bank, Form, own_sections, quote

_TEXT = tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text("utf-8"))
_CONSTANTS = {
    "steps": STEPS,
    "max_token": MAX_TOKEN,
    "max_say": MAX_SAY,
    "consonance": f"{metric.CONSONANCE_WEIGHT:.2f}",
    "leading": f"{metric.LEADING_WEIGHT:.2f}",
    "rhythm": f"{metric.RHYTHM_WEIGHT:.2f}",
    "novelty": f"{metric.NOVELTY_WEIGHT:.2f}",
    "unison": metric.CONSONANCE[metric.UNISON] / 100,
    "sparsest": f"{metric.SPARSEST:.0%}",
    "densest": f"{metric.DENSEST:.0%}",
}
_RANGE = 23  # semitones from a voice's base to the top of its second octave
_BAR_CELLS, _ROW_WIDTH = VOICES * STEPS, 3 * STEPS
_MARKS = [(f"  {name}", f"> {name}") for name in VOICE_NAMES]
_NO_TALK = f"SAID LAST TURN\n{NOTHING}\n\n"
_RULER = "step     " + "".join(f"{step:3}" for step in range(STEPS))
_SAMPLE = (0, -1, -1, -1, 2, -1, -1, -1, 4, -1, -1, -1, 2, -1, -1, -1)


def system(view: View, wording: str) -> str:
    if wording == COMPACT:
        return compact.system(view)
    given = view.given_per_bar > 0
    return _template(wording, view.talk, view.harmony, view.shapley, given) % fields(view)


def fields(view: View) -> dict[str, object]:
    first, second, third = (
        f"{view.aliases[view.voices.index(voice)]} ({VOICE_NAMES[voice]})"
        for voice in range(VOICES)
        if voice != view.voice
    )
    return {
        "given_count": view.given_per_bar,
        "alias": view.alias,
        "voice": VOICE_NAMES[view.voice],
        "others": f"{first}, {second} and {third}",
        "bars": view.bars,
        "key": key_name(view.root, view.mode),
        "bpm": view.bpm,
        "chords": _chord_plan(view.chords),
        "lowest": view.base,
        "highest": view.base + _RANGE,
    }


@functools.cache
def _template(wording: str, talk: bool, harmony: bool, shapley: bool, given: bool) -> str:
    """With all that is the same in every game filled in, and the rest as `%(name)s`."""
    shared, text = _TEXT["shared"], _TEXT["wordings"][wording]
    if not talk:
        text = text.replace("\n\n{talk}", "")
    if given:
        text += "\n\n{given}"
    if shapley:
        text += "\n\n{shapley}"
    text = re.sub(r"\{(\w+)\}", lambda field: shared.get(field[1], field[0]), text)
    text = text.replace("{plan}", shared["harmony" if harmony else "plan"])
    text = re.sub(r"\{(\w+)\}", lambda field: str(_CONSTANTS.get(field[1], field[0])), text)
    return re.sub(r"\{(\w+)\}", r"%(\1)s", f"{text}\n\n{shared['closing']}".replace("%", "%%"))


@functools.cache
def _chord_plan(chords: tuple[int, ...]) -> str:
    return " ".join(CHORD_NAMES[chord] for chord in chords)


def user(view: View, strategy: str) -> str:
    if view.reason:
        return f"THE PIECE IS FINISHED\n{_score(view.turn, view.piece, view.parts)}"
    reply = _reply_format(view.turn, view.talk, view.around_given(view.turn, _SAMPLE))
    return f"{situation(view)}{own_sections(view.notes, strategy)}{reply}"


def situation(view: View) -> str:
    """The part of the user message that a person in the seat is shown too."""
    turn, own = view.turn, view.voices[view.seat]
    if view.given_per_bar:
        cells, given = (each.swapaxes(0, 1).tobytes() for each in (view.grid, view.given))
        marks, own_notes = ", and * the given notes", _given_notes(view)
    else:  # a view record starts with the grid, bar by bar
        cells, given, marks, own_notes = view.packed[: (turn + 1) * _BAR_CELLS], b"", "", ""
    grid, holds = _grid(cells, given, view.chords, turn)
    talk = _NO_TALK if view.talk else ""
    if any(view.heard):
        lines = [
            f"{view.aliases[view.voices.index(voice)]} ({VOICE_NAMES[voice]}): {quote(line)}"
            for voice, line in enumerate(view.heard)
            if line and voice != own
        ]
        talk = "SAID LAST TURN\n" + ("\n".join(lines) or NOTHING) + "\n\n"
    without = "" if view.shapley else f"; without you the piece is {view.piece - view.credit:.1f}"
    return (
        f"TURN {turn}. You are {view.aliases[view.seat]}, the {VOICE_NAMES[own]}.\n"
        f"{_plan(view.chords, turn)}\n\nTHE GRID (> marks your rows{marks})\n{grid[own]}\n"
        f"Your hold for bar {turn}:{holds[own].decode()}{own_notes}\n\n"
        f"{_score(turn, view.piece, view.parts)}\n"
        f"Your credit {view.credit:+.1f}{without}.\n\n{talk}"
    )


def _given_notes(view: View) -> str:
    notes = enumerate(view.given[view.voice, view.turn].tolist())
    listed = ", ".join(f"{note} on step {step}" for step, note in notes if note != REST)
    return f"\nYour given notes in bar {view.turn}: {listed}."


@functools.cache
def _plan(chords: tuple[int, ...], turn: int) -> str:
    root = chords[turn]
    return (
        f"The chords of the {len(chords)} bars, from bar 0: {_chord_plan(chords)}.\n"
        f"The new bar, {turn}, is {CHORD_NAMES[root]}: degrees {root}, {root + 2} and {root + 4}."
    )


# The seats of a turn share these two.
@functools.lru_cache(maxsize=16)
def _score(turn: int, piece: float, parts: Parts) -> str:
    return (
        f"SCORE WITH {turn} OF THE BARS FINISHED\nPiece {piece:.1f}: "
        f"consonance {parts.consonance:.2f}, voice leading {parts.leading:.2f}, "
        f"rhythm {parts.rhythm:.2f}, novelty {parts.novelty:.2f}."
    )


@functools.lru_cache(maxsize=16)
def _grid(
    cells: bytes, given: bytes, chords: tuple[int, ...], turn: int
) -> tuple[list[str], tuple[bytes, ...]]:
    """By voice: the grid with that voice's rows marked, and its row of the new bar."""
    frame, splitter = _frame(chords[: len(cells) // _BAR_CELLS], turn)
    rows = splitter.unpack(draw_tokens(cells, given).encode())
    grid, holds = (frame % rows).decode(), rows[turn * VOICES : (turn + 1) * VOICES]
    return [grid.replace(plain, marked) for plain, marked in _MARKS], holds


@functools.cache
def _frame(chords: tuple[int, ...], turn: int) -> tuple[bytes, struct.Struct]:
    """The grid with `%s` for each row, and what cuts the drawn tokens into those rows."""
    rows = "".join(f"\n  {name:<7}%s" for name in VOICE_NAMES)
    headings = [f"bar {bar} ({CHORD_NAMES[chord]})" for bar, chord in enumerate(chords)]
    headings[turn] += ", the new bar, showing each voice's hold"
    headings[turn + 1 :] = [f"{heading}, still to come" for heading in headings[turn + 1 :]]
    frame = "\n".join([_RULER, *(heading + rows for heading in headings)])
    return frame.encode(), struct.Struct(f"{_ROW_WIDTH}s" * VOICES * len(chords))


@functools.lru_cache(maxsize=64)
def _reply_format(turn: int, talk: bool, sample: tuple[int, ...]) -> str:
    earlier = f", or {'0' if turn == 1 else f'0 to {turn - 1}'} for a rewrite" if turn else ""
    say = f'"say": up to {MAX_SAY} characters, or empty.\n' if talk else ""
    say_field = '"say": "", ' if talk else ""
    return (
        f"YOUR REPLY\nLegal targets: {turn} for the new bar{earlier}. An example of the form:\n"
        f'{{"target": {turn}, "steps": {list(sample)}, {say_field}"notes": ""}}\n'
        f'"steps": exactly {STEPS} integers, each {REST} or 0 to {MAX_TOKEN}.\n{say}'
        f'"notes": text for your notebook, up to {MAX_NOTES} characters; empty keeps the old text.'
    )


_FURTHER = {RULES_ONLY: Form(user), COMPACT: Form(compact.user, compact.UNASKED)}
BANK = Bank("cogsuite/chorus-rules-v1", system, user, situation, fields, _FURTHER)
