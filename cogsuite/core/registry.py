"""Games by name. Installed ones are found through the entry-point group `cogsuite.games`."""

from __future__ import annotations

import functools
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from cogsuite.base.errors import check_choice

if TYPE_CHECKING:
    from cogsuite.core.game import Game

GROUP = "cogsuite.games"
_games: dict[str, Game] = {}


def add_game(game: Game) -> None:
    _games[game.name] = game


def game_names() -> list[str]:
    """The names of the installed games, which `load_game` takes."""
    return sorted(entry_points(group=GROUP).names | _games.keys())


def load_game(name: str) -> Game:
    """The game of that name, imported on first use."""
    if name not in _games:
        check_choice("game", name, game_names())
        add_game(entry_points(group=GROUP)[name].load())
    return _games[name]


@functools.cache
def our_packages() -> list[str]:
    """The shared ones, and those of the installed games."""
    games = (each.module.partition(".")[0] for each in entry_points(group=GROUP))
    return ["bridge", "cogsuite", "export", *games]
