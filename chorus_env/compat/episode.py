"""A piece with the original's event log, results and replay file."""

from collections.abc import Sequence

import numpy as np

from chorus_env.compat.spectator import table_state
from chorus_env.episode import Piece
from chorus_env.metric import REST, STEPS, VOICES
from chorus_env.moves import Move
from chorus_env.rules import RATING, SONG, STATE, finish_one
from chorus_env.view import VOICE_NAMES, key_name, r6
from cogsuite.core.episode import SCRIPTED, Json, ending
from cogsuite.core.records import offsets
from cogsuite.kernels import Array

(_SONG,) = offsets(STATE, "song")
_ROOT, _MODE, _BPM, _BARS = offsets(SONG, "root", "mode", "bpm", "bars")


class Episode(Piece):
    """One piece. It has the arguments and the methods of `cogsuite.Episode`."""

    notes_key = "text"

    @staticmethod
    def results_of(state: Array, names: Sequence[str]) -> Json:
        if not (reason := ending(state)):  # so far, it has what a deadline would pay
            finish_one(state := state.copy())
        (voices,), (bars,) = state["role"].tolist(), state["turn"].tolist()
        (rating,), (credits,) = state["rating"].tolist(), state["score"].tolist()
        # In the song's bytes, all this is found sooner than NumPy can start a sum.
        song, cells = state.tobytes()[_SONG:], bars * STEPS
        lanes = np.ndarray((bars, VOICES, STEPS), np.int8, song).swapaxes(0, 1).tobytes()
        onsets = [cells - lanes.count(REST % 256, v * cells, (v + 1) * cells) for v in voices]
        return {
            "names": list(names),
            "scores": list(map(r6, credits)),
            "voices": [VOICE_NAMES[voice] for voice in voices],
            "onsets": onsets,
            **dict(zip(RATING, map(r6, rating), strict=True)),
            "key": key_name(song[_ROOT], song[_MODE]),
            "bpm": song[_BPM],
            "bars": bars,
            "maxBars": song[_BARS],
            "reason": reason,
        }

    def table_state(self) -> Json:
        return table_state([self.view(seat) for seat in range(VOICES)], self.events)

    def logged_move(self, seat: int, event: Json) -> Json:
        return event | {"notes": event.get("text")}

    def _begin(self) -> None:
        super()._begin()
        self._log_turn()

    def _log_move(self, seat: int, move: Move) -> None:
        event: Json = {
            "kind": "bar",
            "turn": self.turn,
            "seat": seat,
            "voice": self.roles[seat],
            "target": move.target,
            "edit": move.target < self.turn,
            "steps": list(move.steps),
        }
        if move.say:
            event["say"] = move.say
        event["scripted"] = move.origin in SCRIPTED
        if notes := self.notes[seat]:
            event["text"] = notes
        self.events.append(event)

    def _log_outcome(self) -> None:
        if self.reason != "deadline":
            self._log_turn()
        super()._log_outcome()

    def _log_turn(self) -> None:
        turn, score = self.turn, self.score
        self.events.append(
            {
                "kind": "turn",
                "turn": turn,
                "chord": self.chords[turn] if turn < len(self.chords) else -1,
                "piece": r6(score.piece),
                "parts": list(map(r6, score.parts)),
                "credits": [r6(score.credits[voice]) for voice in self.roles],
            }
        )

    def _seal(self, replay: Json) -> None:
        for event in replay["events"]:
            event.pop("credits", None)

    def _replay_config(self) -> Json:
        options = self.config.model_dump(
            include={"credit", "harmony", "given"}, exclude_defaults=True
        )
        return {"bars": self.config.bars, "steps": STEPS, "talk": self.config.talk, **options}
