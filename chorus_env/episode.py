"""One piece in words: its talk and notebooks, around the numeric rules."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from chorus_env import rules
from chorus_env.config import Config
from chorus_env.metric import STEPS, VOICES
from chorus_env.moves import MAX_SAY, Move, check_steps, check_target, keep_given
from chorus_env.score import Score, score_bars
from chorus_env.view import MODE_NAMES, REGISTERS, VIEW, View, key_name, pitches
from cogsuite.base.errors import IllegalMove, brief
from cogsuite.core import episode
from cogsuite.core.episode import Json
from cogsuite.core.records import offsets
from cogsuite.kernels import Array
from cogsuite.language.text import MAX_NOTES, cut, trim

_ROW = struct.Struct(f"{1 + STEPS}b")  # a third of the cost of np.array on lists
_TURN, _VOICE, _CHORDS, _BARS = offsets(VIEW, "turn", "voice", "song.chords", "song.bars")
_ROOT, _MODE, _BPM = offsets(VIEW, "song.root", "song.mode", "song.bpm")
_HARMONY, _SHAPLEY = offsets(VIEW, "song.harmony", "song.shapley")


def _score_of(state: Array) -> Score:
    song = state["song"][0]
    chords, shapley = song["chords"] if song["harmony"] else None, bool(song["shapley"])
    return score_bars(song["grid"], int(song["mode"]), int(state["turn"][0]), chords, shapley)


class Piece(episode.Episode[Config, View, Move]):
    """`chorus_env.Episode` is this, with the original's log and results."""

    public_keys = ("target", "steps", "say")

    def scenario(self) -> Json:
        return {
            "voices": list(self.roles),
            "root": self.root,
            "mode": MODE_NAMES[self.mode],
            "key": key_name(self.root, self.mode),
            "bpm": self.bpm,
            "chords": list(self.chords),
            "pitches": [pitches(register + self.root, self.mode) for register in REGISTERS],
            **self.view(0).given_json(),
        }

    def _begin(self) -> None:
        song = self.state["song"][0]
        self.root, self.mode, self.bpm = int(song["root"]), int(song["mode"]), int(song["bpm"])
        self.chords: tuple[int, ...] = tuple(song["chords"][: self.config.bars].tolist())
        self._talk, self._given = self.config.talk, self.config.given  # pydantic is slow to read
        self._heard = ("",) * VOICES
        self.score = _score_of(self.state)

    def _view(self, seat: int, packed: bytes) -> View:
        """The record says who the seat is and what is played, and its credit follows from that."""
        score, chords = self.score, tuple(packed[_CHORDS : _CHORDS + packed[_BARS]])
        # By position, in the order of View's fields, which is twice as fast as by name.
        return View(
            seat, self.aliases, packed[_TURN], self.notes[seat], packed,
            self.roles, self._talk, packed[_ROOT], packed[_MODE], packed[_BPM], chords,
            self.reason, score.piece, score.parts, score.credits[packed[_VOICE]], self._heard,
            packed[_HARMONY] == 1, packed[_SHAPLEY] == 1, self._given,
        )  # fmt: skip

    def _check(self, seat: int, move: episode.Move | Mapping[str, Any]) -> Move:
        turn = self.turn
        if not isinstance(move, Move):
            if not isinstance(move, Mapping):
                raise IllegalMove(f"a move is a Move or its JSON object, not {brief(move)}")
            get: Any = {key: value for key, value in move.items() if value is not None}.get
            move = Move(get("target", turn), get("steps"), get("say", ""), get("notes", ""))
        if not (isinstance(move.say, str) and isinstance(move.notes, str)):
            raise IllegalMove('"say" and "notes" must be text')
        say = move.say and cut(trim(move.say), MAX_SAY) if self._talk else ""
        notes = move.notes and cut(move.notes, MAX_NOTES)
        checked = Move(check_target(move.target, turn), check_steps(move.steps), say, notes)
        checked.origin, checked.repairs = move.origin, move.repairs
        if self._given:
            keep_given(checked, self.view(seat))
        return checked

    def _resolve(self, moves: dict[int, Move]) -> None:
        lines, rows = [""] * VOICES, bytearray()
        for seat, move in moves.items():
            lines[self.roles[seat]] = move.say
            rows += _ROW.pack(move.target, *move.steps)
            if move.notes:
                self.notes[seat] = move.notes
            self._log_move(seat, move)
        rules.resolve_one(self.state, np.ndarray((VOICES, _ROW.size), np.int8, rows))
        self.read_state()
        self.score = _score_of(self.state)
        if not self.done:
            self._heard = tuple(lines)
        self._log_outcome()

    def _cut_short(self) -> None:
        rules.finish_one(self.state)
        self.read_state()
        self._log_outcome()
