"""What one seat may know: the whole song, its own voice and credit, and last turn's talk."""

import math
from dataclasses import dataclass

import numpy as np

from chorus_env.given import FIXED
from chorus_env.metric import MAX_BARS, MAX_TOKEN, REST, STEPS, VOICES, semitones
from chorus_env.rules import ROOTS, SONG
from chorus_env.score import Parts
from cogsuite.core import episode
from cogsuite.core.episode import Json
from cogsuite.kernels import Array, Record, inlined, kernel

VOICE_NAMES = ("Bass", "Tenor", "Alto", "Soprano")
REGISTERS = (36, 48, 60, 72)
ROOT_NAMES = dict(zip(ROOTS, ("C", "D", "E♭", "F", "G", "A"), strict=True))
MODE_NAMES = ("ionian", "dorian", "aeolian", "mixolydian")
CHORD_NAMES = ("I", "ii", "iii", "IV", "V", "vi", "vii")

_STARRED = 16  # added to a given note
_DRAWN = [f"{'*' * (code >= _STARRED)}{code % _STARRED}".rjust(3) for code in range(255)] + ["  ."]
_PLACES = ["".join(characters).encode() for characters in zip(*_DRAWN, strict=True)]

VIEW = np.dtype([("song", SONG), ("turn", "i1"), ("voice", "i1"), FIXED])


@inlined
def see(game: Record, seat: int, view: Record) -> None:
    view["song"], view["turn"] = game["song"], game["turn"]
    for bar in range(MAX_BARS):
        for voice in range(VOICES):
            view["fixed"][bar, voice] = game["fixed"][bar, voice]
    change_seat(game, seat, view)


@inlined
def change_seat(game: Record, seat: int, view: Record) -> None:
    """Turns any seat's view of this game into that of `seat`."""
    view["voice"] = game["role"][seat]


@kernel(plain_first=True)
def look(games: Array, rows: Array, seats: Array, views: Array) -> None:
    for i in range(len(views)):
        see(games[rows[i]], seats[i], views[i])


def nearest(value: float) -> int:
    """Halves go away from zero, where Python's `round` takes them to the even side."""
    whole = math.trunc(value)
    return whole + math.trunc(2 * (value - whole))


def r6(value: float) -> float:
    return nearest(value * 1e6) / 1e6


def key_name(root: int, mode: int) -> str:
    return f"{ROOT_NAMES[root]} {MODE_NAMES[mode]}"


def pitches(base: int, mode: int) -> list[int]:
    """The MIDI pitch of each token, in a voice whose token 0 is `base`."""
    return [base + semitones(mode, token) for token in range(MAX_TOKEN + 1)]


def draw_tokens(tokens: bytes, given: bytes = b"") -> str:
    """Signed bytes as columns three wide, with rests as dots and the notes of `given` starred."""
    if given:
        notes = np.frombuffer(given, np.int8)
        tokens = np.where(notes == REST, np.frombuffer(tokens, np.int8), notes + _STARRED).tobytes()
    columns = bytearray(3 * len(tokens))
    for place, characters in enumerate(_PLACES):
        columns[place::3] = tokens.translate(characters)
    return columns.decode()


@dataclass(slots=True)
class View(episode.View):
    """All that one seat may know of a piece.

    Scores cover the resolved bars only, so never the bar of the open turn.
    """

    record_type = VIEW

    voices: tuple[int, ...]  # by seat
    talk: bool
    root: int
    mode: int
    bpm: int
    chords: tuple[int, ...]  # one a bar
    reason: str
    piece: float
    parts: Parts
    credit: float
    heard: tuple[str, ...]  # last turn's lines, by voice, the seat's own included
    harmony: bool
    shapley: bool
    given_per_bar: int = 0  # the setting `given`

    @property
    def voice(self) -> int:
        return self.voices[self.seat]

    @property
    def bars(self) -> int:
        return len(self.chords)

    @property
    def base(self) -> int:
        """The MIDI pitch of the seat's token 0."""
        return REGISTERS[self.voice] + self.root

    @property
    def grid(self) -> Array:
        """`[voice, bar, step]`, with the open turn's holds and every bar's given notes."""
        grid: Array = self.numbers["song"]["grid"][0, : self.bars].swapaxes(0, 1)
        return grid

    @property
    def given(self) -> Array:
        """Laid out like `grid`: the given notes, and a rest on each step that is free."""
        fixed = self.numbers["fixed"][0, : self.bars].T
        return np.where(fixed[..., None] >> np.arange(STEPS) & 1, self.grid, REST)

    def around_given(self, bar: int, steps: tuple[int, ...]) -> tuple[int, ...]:
        """Those steps as they would stand in the seat's own `bar`."""
        if not self.given_per_bar or bar >= self.bars:
            return steps
        given = self.given[self.voice, bar].tolist()
        return tuple(own if note == REST else note for own, note in zip(steps, given, strict=True))

    def given_json(self) -> Json:
        """The key that frames and scenarios gain in a game with given notes."""
        return {"given": self.given.tolist()} if self.given_per_bar else {}

    def to_json(self) -> Json:
        """What the originals' player frames hold, and the piece's parts."""
        grid = self.grid
        return {
            "slot": self.seat,
            "name": self.alias,
            "voice": VOICE_NAMES[self.voice],
            "seat": {
                "voice": self.voice,
                "voiceName": VOICE_NAMES[self.voice],
                "base": self.base,
                "score": r6(self.credit),
                "onsets": int((grid[self.voice, : self.turn] != REST).sum()),
                "bars": grid[self.voice].tolist(),
                "notes": self.notes,
            },
            "piece": r6(self.piece),
            "parts": {name: r6(part) for name, part in self.parts._asdict().items()},
            "turn": self.turn,
            "turns": self.bars,
            "turnsPlayed": self.turn,
            "steps": STEPS,
            "done": bool(self.reason),
            "reason": self.reason,
            "talk": self.talk,
            "aliases": list(self.aliases),
            "voiceOf": list(self.voices),
            "root": self.root,
            "rootName": ROOT_NAMES[self.root],
            "modeIndex": self.mode,
            "bpm": self.bpm,
            "chords": list(self.chords),
            "grid": grid.tolist(),
            **self.given_json(),
            "heard": list(self.heard),
            "legalTargets": [] if self.reason else list(range(self.turn + 1)),
        }
