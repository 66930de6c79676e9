"""A game's Coworld manifest: writing its template, and reading a variant back."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bridge.coworld.config import config_model, with_integers
from cogsuite.base.errors import brief
from cogsuite.base.files import read_json
from cogsuite.core.config import explain
from cogsuite.core.episode import Json, default_names
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game

# Above what the programs are measured to need, because a local run makes these hard caps.
GAME_MEMORY, PLAYER_MEMORY = "512Mi", "128Mi"


def manifest_template(game: Game, pages: Mapping[str, str]) -> Json:
    """`pages` has the texts `rules`, `scoring`, `player` and `global`."""
    hosting, image = game.hosting, f"{{{{{game.name.upper().replace('-', '_')}_IMAGE}}}}"
    texts = {name: {"type": "text", "value": text} for name, text in pages.items()}
    seated = {
        "players": [{"name": name} for name in default_names(game.seats)],
        "num_agents": game.seats,
    }
    players = [_player(game, image, baseline) for baseline in (None, *game.baselines)]
    # As in the originals, a prompt seat comes before each of two baselines. Certification needs
    # every player seated, so any further baselines follow, and then the fallback.
    prompt, *scripted = (player["id"] for player in players)
    fixture = [each for baseline in scripted[:2] for each in (prompt, baseline)]
    fixture = (fixture + scripted[2:] + scripted[:1] * game.seats)[: game.seats]
    return {
        "tags": list(hosting.tags),
        "episode_timeout_minutes": 20,
        "game": {
            "name": game.name,
            "description": hosting.description,
            "owner": "cogsuite",
            "runnable": {
                "type": "game",
                "image": image,
                "run": [f"/bin/{game.name}"],
                "resources": {"requests": {"cpu": "1", "memory": GAME_MEMORY}},
            },
            "config_schema": config_model(game).model_json_schema(),
            "results_schema": (hosting.results or _Scores).model_json_schema(),
            "protocols": {name: texts[name] for name in ("player", "global")},
            "docs": {
                "readme": {"type": "text", "value": f"# {game.title}\n\n{hosting.description}\n"},
                "pages": [
                    {"id": f"{name}.md", "title": name.title(), "content": texts[name]}
                    for name in ("rules", "scoring")
                ],
            },
            "replay_viewer": {"bundle": "static-replay-viewer"},
        },
        "player": players,
        "variants": [_variant(game, name, seated) for name in game.config.variants],
        "certification": {
            "game_config": seated
            | {"turnDelayMs": 0, "minTurnSpacingMs": 0, **hosting.certification},
            "players": [{"player_id": player} for player in fixture],
        },
    }


def _player(game: Game, image: str, baseline: str | None) -> Json:
    return {
        "id": f"{game.name}-{baseline or 'player'}",
        "name": f"{game.title} {baseline or 'prompt player'}",
        "description": f"Plays the scripted baseline {baseline}."
        if baseline
        else "Sends PLAYER_PROMPT, or a built-in strategy, for the game to put to a model.",
        "type": "player",
        "image": image,
        "run": [f"/bin/{game.name}-player"],
        "env": {"PLAYER_SCRIPTED": baseline} if baseline else {},
        "resources": {"requests": {"cpu": "100m", "memory": PLAYER_MEMORY}, "limits": {"cpu": "1"}},
    }


def _variant(game: Game, name: str, seated: Json) -> Json:
    settings = game.config.of(name).model_dump(exclude=set(game.hosting.unhosted))
    return {
        "id": name,
        "name": name.replace("-", " ").capitalize(),
        "description": ", ".join(f"{key} {value}".lower() for key, value in settings.items())
        or name,
        "game_config": seated | settings,
    }


class _Scores(BaseModel):
    scores: list[float]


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
    if variant not in configs:
        raise ValueError(f"unknown variant {brief(variant)}; {path} has {brief([*configs])}")
    return load_game(manifest.game.name), with_integers(configs[variant])
