"""A view as a system and a user message. The wordings are in prompts.toml."""

import functools
import re
import tomllib
from importlib import resources

from chorus_env import metric
from chorus_env.metric import MAX_TOKEN, REST, STEPS, VOICES
from chorus_env.moves import MAX_SAY
from chorus_env.view import CHORD_NAMES, VOICE_NAMES, View, draw_bar, key_name
from cogsuite.text import MAX_NOTES
from cogsuite.wording import NOTHING, Bank, own_sections, quote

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
_BAR_CELLS = VOICES * STEPS
_RULER = "step     " + "".join(f"{step:3}" for step in range(STEPS))
_SAMPLE = "[0, -1, -1, -1, 2, -1, -1, -1, 4, -1, -1, -1, 2, -1, -1, -1]"


def system(view: View, wording: str) -> str:
    return _system(
        wording, view.talk, view.seat, view.aliases, view.voices, view.base, view.chords,
        key_name(view.root, view.mode), view.bpm,
    )  # fmt: skip


@functools.lru_cache(maxsize=64)
def _system(
    wording: str,
    talk: bool,
    seat: int,
    aliases: tuple[str, ...],
    voices: tuple[int, ...],
    base: int,
    chords: tuple[int, ...],
    key: str,
    bpm: int,
) -> str:
    first, second, third = (
        f"{aliases[voices.index(voice)]} ({VOICE_NAMES[voice]})"
        for voice in range(VOICES)
        if voice != voices[seat]
    )
    return _template(wording, talk) % {
        "alias": aliases[seat],
        "voice": VOICE_NAMES[voices[seat]],
        "others": f"{first}, {second} and {third}",
        "bars": len(chords),
        "key": key,
        "bpm": bpm,
        "chords": _chord_plan(chords),
        "lowest": base,
        "highest": base + _RANGE,
    }


@functools.cache
def _template(wording: str, talk: bool) -> str:
    """With all that is the same in every game filled in, and the rest as `%(name)s`."""
    shared, text = _TEXT["shared"], _TEXT["wordings"][wording]
    if not talk:
        text = text.replace("\n\n{talk}", "")
    text = re.sub(r"\{(\w+)\}", lambda field: shared.get(field[1], field[0]), text)
    text = re.sub(r"\{(\w+)\}", lambda field: str(_CONSTANTS.get(field[1], field[0])), text)
    return re.sub(r"\{(\w+)\}", r"%(\1)s", f"{text}\n\n{shared['closing']}".replace("%", "%%"))


@functools.cache
def _chord_plan(chords: tuple[int, ...]) -> str:
    return " ".join(CHORD_NAMES[chord] for chord in chords)


def user(view: View, strategy: str) -> str:
    reply = "You have no move to make." if view.reason else _reply_format(view.turn, view.talk)
    return f"{situation(view)}{own_sections(view.notes, strategy)}{reply}"


def situation(view: View) -> str:
    """The part of the user message that a person in the seat is shown too."""
    turn, own, name = view.turn, view.voice, VOICE_NAMES[view.voice]
    bars = turn if view.reason else turn + 1
    # A view record starts with the grid, bar by bar.
    cells = view.numbers.tobytes()[: bars * _BAR_CELLS]
    grid = _grid(cells, view.chords, turn).replace(f"\n  {name}", f"\n> {name}")
    plan, hold = f"Chord plan: {_chord_plan(view.chords)}.", ""
    if view.reason:
        heading = "THE PIECE IS FINISHED"
    else:
        heading, root = f"TURN {turn}", view.chords[turn]
        plan += f" Bar {turn} is {CHORD_NAMES[root]}: degrees {root}, {root + 2} and {root + 4}."
        row = (turn * VOICES + own) * STEPS
        hold = f"Your hold for bar {turn}:{_row(cells[row : row + STEPS])}\n"
    talk = ""
    if view.talk:
        lines = [
            f"{view.aliases[view.voices.index(voice)]} ({VOICE_NAMES[voice]}): {quote(line)}"
            for voice, line in enumerate(view.heard)
            if line and voice != own
        ]
        talk = "SAID LAST TURN\n" + ("\n".join(lines) or NOTHING) + "\n\n"
    return (
        f"{heading} (the {view.bars} bars are numbered from 0). You are {view.alias}, the {name}.\n"
        f"{plan}\n\nTHE GRID (> marks your rows)\n{grid}\n{hold}\n"
        f"{_score(turn, view.piece, view.parts)}\n"
        f"Your credit {view.credit:+.1f}; without you the piece is "
        f"{view.piece - view.credit:.1f}.\n\n{talk}"
    )


@functools.lru_cache(maxsize=16)  # all four seats of a turn share it
def _score(turn: int, piece: float, parts: metric.Parts) -> str:
    return (
        f"SCORE OF THE {turn} FINISHED BARS\nPiece {piece:.1f}: consonance {parts.consonance:.2f}, "
        f"voice leading {parts.leading:.2f}, rhythm {parts.rhythm:.2f}, "
        f"novelty {parts.novelty:.2f}."
    )


@functools.lru_cache(maxsize=16)
def _grid(cells: bytes, chords: tuple[int, ...], turn: int) -> str:
    bars = [
        _bar(cells[bar * _BAR_CELLS : (bar + 1) * _BAR_CELLS], bar, chords[bar], bar == turn)
        for bar in range(len(cells) // _BAR_CELLS)
    ]
    return "\n".join([_RULER, *bars])


@functools.lru_cache(maxsize=256)
def _bar(cells: bytes, bar: int, chord: int, is_open: bool) -> str:
    rows = [
        f"\n  {name:<7}{_row(cells[voice * STEPS : (voice + 1) * STEPS])}"
        for voice, name in enumerate(VOICE_NAMES)
    ]
    return f"bar {bar} ({CHORD_NAMES[chord]}){', the new bar: holds' * is_open}{''.join(rows)}"


@functools.lru_cache(maxsize=256)
def _row(cells: bytes) -> str:
    return draw_bar(memoryview(cells).cast("b"))


@functools.cache
def _reply_format(turn: int, talk: bool) -> str:
    earlier = f", or {'0' if turn == 1 else f'0 to {turn - 1}'} for a rewrite" if turn else ""
    say = f'"say": up to {MAX_SAY} characters, or empty.\n' if talk else ""
    say_field = '"say": "", ' if talk else ""
    return (
        f"YOUR REPLY\nLegal targets: {turn} for the new bar{earlier}.\n"
        f'{{"target": {turn}, "steps": {_SAMPLE}, {say_field}"notes": ""}}\n'
        f'"steps": exactly {STEPS} integers, each {REST} or 0 to {MAX_TOKEN}.\n{say}'
        f'"notes": up to {MAX_NOTES} characters; empty keeps your notebook.'
    )


BANK = Bank("cogsuite/chorus-rules-v1", system, user, situation)
