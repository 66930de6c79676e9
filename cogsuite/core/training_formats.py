"""What the originals' training tools fix for a game. A game with no original needs none of it."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic_core import to_json

if TYPE_CHECKING:
    from cogsuite.core.episode import Json, Move


class Written:
    """Part of a bridge's reply that recurs, and so is turned into JSON only once."""

    __slots__ = ("json",)

    def __init__(self, json: bytes) -> None:
        self.json = json

    @classmethod
    def of(cls, value: object) -> Self:
        return cls(to_json(value))  # unlike orjson, it takes a game's named tuples and sets


class OriginalEncoding(NamedTuple):
    """The numbers that the original's bridge served, for checkpoints trained on it."""

    encode: Callable[[Any], Json]  # view -> `values`, and `actions` or `action_heads`
    schema: Json
    # (action, view) -> the move and the action as played, or IllegalMove
    read: Callable[[Json, Any], tuple[Move, Json]]
    write: Callable[[Move, Any], Json]  # (move, view) -> action, or ValueError if there is none


class TrainingFormats(NamedTuple):
    hash_seed: Callable[[bytes], int] = zlib.crc32  # its low 31 bits are the game's seed
    score_limit: float = 1.0  # scores over this are utilities, from -1 to 1
    # (view, system, user) -> the bridge's `semantic_view`
    semantic_view: Callable[[Any, str, str], Json] = lambda view, system, user: view.to_json()
    reply_schema: Callable[[Any], Json] = lambda view: {"type": "object"}
    echoes_notebook: bool = False  # whether a played move's `notes` is the notebook after it
    original: OriginalEncoding | None = None
    schema_revision: str = "reply-v1"  # after the game's name, in exported rows
    export_arguments: tuple[str, ...] = ("variant",)  # the exporter's, after OUTPUT and GAMES
