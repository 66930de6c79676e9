"""A game's player, such as the program `tribunal-player`.

To send a prompt it imports no game, which keeps it small.
"""

import argparse
import asyncio
import contextlib
import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidURI

from bridge.coworld.launcher import ByGame
from bridge.exits import plain_errors
from cogsuite.base.files import parse_json
from cogsuite.core.registry import GROUP

# The game may start long after us.
CONNECT_TRIES, CONNECT_PAUSE = 360, 0.5
MAX_FRAME = 2**22
_USAGE = (
    "set COWORLD_PLAYER_WS_URL to ws://HOST:PORT/player?slot=N&token=T or to a seat's link, and "
    "one of PLAYER_PROMPT, PLAYER_SCRIPTED and PLAYER_POLICY"
)


def main(game: str | None = None) -> None:
    """Plays that game, or else the one that the program is named after."""
    program = Path(sys.argv[0]).stem
    game = game or program.removesuffix("-player")
    example = f"Example: COWORLD_PLAYER_WS_URL=ws://... PLAYER_POLICY=random {program}"
    argparse.ArgumentParser(program, description=_USAGE, epilog=example).parse_args()
    with plain_errors(program):
        url = os.environ.get("COWORLD_PLAYER_WS_URL") or os.environ.get("COGAMES_ENGINE_WS_URL")
        if not url:
            raise ValueError(_USAGE)
        url = re.sub(r"^http(s?://[^?]*)/client(/player\?)", r"ws\1\2", url)  # a seat's link
        prompt, scripted, policy = (
            os.environ.get(f"PLAYER_{name}", "").strip()
            for name in ("PROMPT", "SCRIPTED", "POLICY")
        )
        if os.environ.get("PLAYER_JEV", "").strip() == "1":
            note = "PLAYER_JEV has no effect, as we have no such chooser; see PLAYER_POLICY"
            print(f"{program}: {note}", file=sys.stderr)
        if policy:
            from bridge.coworld.policy_player import PolicyPlayer  # loads the game and NumPy
            from cogsuite.kernels import one_game

            greeting = {"type": "register", "control": "external", "wholeViews": True}
            with one_game():
                asyncio.run(_play(url, greeting, PolicyPlayer(game, policy, prompt).answer))
        else:
            prompt = prompt or _built_in_strategy(game)
            asyncio.run(
                _play(url, {"type": "prompt", "prompt": prompt, "scripted": scripted}, None)
            )


player = ByGame(main)


def _built_in_strategy(game: str) -> str:
    for entry in entry_points(group=GROUP, name=game):
        spec = importlib.util.find_spec(entry.module)
        if spec and spec.origin and (file := Path(spec.origin).with_name("strategy.txt")).exists():
            return file.read_text("utf-8").strip()
    return ""


async def _play(url: str, greeting: object, answer: Callable[[Any], object] | None) -> None:
    """Returns at the game's end, or when the socket closes in any way."""
    async with await _connect(url) as socket:
        with contextlib.suppress(ConnectionClosed):
            await socket.send(json.dumps(greeting))
            async for message in socket:
                frame = None
                with contextlib.suppress(ValueError):
                    frame = parse_json(message, "the frame")
                if not isinstance(frame, dict):
                    continue
                if frame.get("type") == "final":
                    return
                if frame.get("type") == "welcome":  # the originals' servers expect it again
                    await socket.send(json.dumps(greeting))
                elif answer and "wholeView" in frame:
                    await socket.send(json.dumps(await asyncio.to_thread(answer, frame)))


async def _connect(url: str) -> Any:
    """Errors leave the address out, because it holds the seat's token."""
    for _ in range(CONNECT_TRIES):
        try:
            return await connect(url, ping_timeout=None, max_size=MAX_FRAME, proxy=None)
        except InvalidURI:
            raise ValueError("COWORLD_PLAYER_WS_URL is no WebSocket address") from None
        except InvalidHandshake as error:
            raise ValueError(f"the game refused this seat: {error}") from None
        except OSError:
            await asyncio.sleep(CONNECT_PAUSE)
    raise ValueError("the game cannot be reached at COWORLD_PLAYER_WS_URL")
