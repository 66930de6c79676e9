"""The browser viewer, as self-contained pages. docs/viewer.md describes it."""

import json
from html import escape
from pathlib import Path
from string import Template
from typing import Any, Literal, NamedTuple

from cogsuite.base.errors import check_choice
from cogsuite.base.files import write_text
from cogsuite.core.event_log import move_places
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.viewer.link import FRAME, link

__all__ = ["Opening", "page", "replay_page", "write_bundle"]


class Opening(NamedTuple):
    """A replay that opens paused at a seat's last move, as that seat saw it, under a note."""

    seat: int
    note: str


def page(game: Game, client: Literal["global", "player", "replay"]) -> str:
    """The page for `/client/<client>`, which opens the socket of the same name."""
    check_choice("client", client, ("global", "player", "replay"))
    return _page(game, source=client)


def replay_page(
    replay: dict[str, Any], *, notebooks: bool = False, opening: Opening | None = None
) -> str:
    """A page that holds the replay, and so needs no server and no network.

    It is made to be shared, so the players' private notebooks are in it only if asked for.
    """
    game = load_game(str(replay.get("protocol")).partition(".")[0])
    shown = replay if notebooks else _without_notebooks(replay, game)
    return _page(game, source="embedded", replay=shown, opening=opening and opening._asdict())


def write_bundle(game: Game, folder: str | Path) -> None:
    """The static Coworld viewer, which takes `#replay=URL`, `?replay=URL` or a dropped file."""
    write_text(Path(folder, "index.html"), _page(game, source="bundle"))


def _without_notebooks(replay: dict[str, Any], game: Game) -> dict[str, Any]:
    events = [dict(event) for event in replay["events"]]
    # The originals record no origins, and give only their moves a seat.
    origins = replay.get("origins") or ["external" for event in events if "seat" in event]
    for place in move_places(events, origins):
        events[place].pop(game.episode.notes_key, None)
    return replay | {"events": events}


def _page(game: Game, **setup: Any) -> str:
    stage = game.display.stage
    sheets = [*sorted(FRAME.glob("*.css")), *sorted(stage.glob("*.css") if stage else ())]
    setup |= {"game": game.name, "title": game.title}
    return Template((FRAME / "page.html").read_text("utf-8")).substitute(
        title=escape(game.title),
        style="\n".join(sheet.read_text("utf-8") for sheet in sheets),
        # With no "<" in it, nothing that a player says can end the script element.
        setup=json.dumps(setup, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=link(stage and stage / "stage.js"),
    )
