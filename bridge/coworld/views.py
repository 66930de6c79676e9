"""A whole `View` as JSON, so that any named policy can play from the far end of a socket."""

import dataclasses
import functools
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from cogsuite.base.errors import check_integer
from cogsuite.core.config import Config, explain
from cogsuite.core.episode import Json, View
from cogsuite.core.game import Game

_LAST_TURN = 2**31 - 1  # a state record keeps it in an int32


class _Packed(BaseModel, strict=True):
    env_id: str
    settings: Json
    view: Json
    record: str


@functools.cache
def _adapter(game: Game) -> TypeAdapter[Any]:
    return TypeAdapter(type(game.episode(0).view(0)))


def pack_view(game: Game, config: Config, view: View) -> Json:
    words = _adapter(game).dump_python(dataclasses.replace(view, packed=b""), mode="json")
    return {
        "env_id": game.env_id,
        "settings": config.model_dump(),
        "view": words,
        "record": view.packed.hex(),
    }


def unpack_view(game: Game, packed: object) -> tuple[Config, View]:
    """It checks the form. The values are the server's word, and kernels read them unchecked."""
    try:
        sent = _Packed.model_validate(packed)
        config, record = game.config.of(**sent.settings), bytes.fromhex(sent.record)
        if sent.env_id != game.env_id or len(record) != game.kernels.view_record.itemsize:
            raise ValueError(f"its view is no view of this {game.env_id}")
        view: View = _adapter(game).validate_python(sent.view)
        check_integer("seat", view.seat, 0, game.seats - 1)
        check_integer("turn", view.turn, 0, _LAST_TURN)
        view.packed = record
        return config, view
    except ValueError as error:
        fault = explain(error) if isinstance(error, ValidationError) else error
        raise ValueError(
            f"the server runs another version of {game.title} ({fault}); use the same image"
        ) from None
