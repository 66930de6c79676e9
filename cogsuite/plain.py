"""An episode for a game with no original to match: its kernels are all of its rules."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from cogsuite.episode import SCRIPTED, ConfigT, Episode, Json, Move, MoveT, ViewT, ending
from cogsuite.errors import IllegalMove, brief
from cogsuite.kernel import Array
from cogsuite.text import MAX_NOTES, cut


class PlainEpisode(Episode[ConfigT, ViewT, MoveT]):
    """Logs each move as its JSON object, and keeps the notebook of a move that has `notes`.

    A game supplies `scenario`, `_view`, `_read` and `_action`.
    """

    notes_key = "notes"
    public_keys: ClassVar[tuple[str, ...]] = ()  # of a move: what every seat learns after its turn

    @abstractmethod
    def _read(self, fields: Mapping[str, Any], view: ViewT) -> MoveT:
        """The move of a JSON object that may hold anything, or IllegalMove."""

    @abstractmethod
    def _action(self, move: MoveT) -> Sequence[int]:
        """A legal move as one choice for each head."""

    @staticmethod
    def results_of(state: Array, names: Sequence[str]) -> Json:
        return {"names": list(names), "scores": state["score"][0].tolist(), "reason": ending(state)}

    def table_state(self) -> Json:
        return {}

    def logged_move(self, seat: int, event: Json) -> Json:
        return event

    def _begin(self) -> None:
        pass

    def _check(self, seat: int, move: Move | Mapping[str, Any]) -> MoveT:
        if isinstance(move, Move):
            checked = self._read(move.to_json(), self.view(seat))
            checked.origin, checked.repairs = move.origin, move.repairs
            return checked
        if not isinstance(move, Mapping):
            raise IllegalMove(f"a move is a Move or its JSON object, not {brief(move)}")
        return self._read(move, self.view(seat))

    def _resolve(self, moves: dict[int, MoveT]) -> None:
        seats, heads = self.game.seats, len(self.game.encoding(self.config).heads)
        actions = np.zeros((1, seats, heads), np.int8)
        for seat, move in moves.items():
            actions[0, seat], fields = self._action(move), move.to_json()
            if notes := cut(fields.pop("notes", ""), MAX_NOTES):
                self.notes[seat] = fields["notes"] = notes
            whose = {"kind": "move", "turn": self.turn, "seat": seat}
            self.events.append({**whose, **fields, "scripted": move.origin in SCRIPTED})
        active, masked = np.ones(1, np.bool_), np.zeros((1, seats), np.bool_)
        self.game.kernels.play(active, actions, self.state, masked)
        self._log_any_end()

    def _cut_short(self) -> None:
        """Scores stay as they stand."""
        self.state["done"], self.state["pending"] = True, False
        self._log_any_end()

    def _log_any_end(self) -> None:
        self.read_state()
        if self.done:
            self.events.append({"kind": "end", "turn": self.turn, "text": self.reason})

    def _seal(self, replay: Json) -> None:
        public = {"kind", "turn", "seat", "scripted", *self.public_keys}
        replay["events"] = [{k: v for k, v in e.items() if k in public} for e in replay["events"]]
        replay["scenario"] = {}

    def _replay_config(self) -> Json:
        return self.config.model_dump()
