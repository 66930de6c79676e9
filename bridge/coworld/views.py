"""A whole `View` as JSON, so that any named policy can play from the far end of a socket."""

import dataclasses
import functools
from typing import Any

from pydantic import TypeAdapter

from cogsuite.config import Config
from cogsuite.episode import Json, View
from cogsuite.game import Game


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


def unpack_view(game: Game, packed: Json) -> tuple[Config, View]:
    view: View = _adapter(game).validate_python(packed["view"])
    view.packed = bytes.fromhex(packed["record"])
    if packed["env_id"] != game.env_id or len(view.packed) != game.kernels.view_record.itemsize:
        raise ValueError(f"the server runs another version of {game.title}; use the same image")
    return game.config.of(**packed["settings"]), view
