"""A game's Coworld manifest."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from cogsuite.config import explain
from cogsuite.episode import Json
from cogsuite.errors import check_choice
from cogsuite.files import read_json
from cogsuite.game import Game
from cogsuite.registry import load_game


class _Game(BaseModel):
    name: str


class _Variant(BaseModel):
    id: str
    game_config: Json


class _Manifest(BaseModel):
    game: _Game
    variants: list[_Variant]


def read_variant(path: Path, variant: str) -> tuple[Game, Json]:
    """The game that a manifest names, and one variant's `game_config`."""
    try:
        manifest = _Manifest.model_validate(read_json(path))
    except ValidationError as error:
        raise ValueError(f"{path} is no Coworld manifest: {explain(error)}") from None
    configs = {each.id: each.game_config for each in manifest.variants}
    check_choice("variant", variant, configs)
    return load_game(manifest.game.name), configs[variant]
