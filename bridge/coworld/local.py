"""A game on this machine, for people: it listens on loopback and has no deadline."""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable, Mapping

from bridge.coworld.config import HostConfig, config_model
from bridge.coworld.host import Host
from bridge.coworld.room import Room
from cogsuite.core.episode import AnyEpisode
from cogsuite.play import background
from cogsuite.policies.policy import AnyPolicy

LOOPBACK = "127.0.0.1"
PERSON_SECONDS = 3600
LINGER_SECONDS = 1.0  # for the last frames to leave
RELOAD_SECONDS = 5.0  # for a page that is being reloaded to come back
_POLL_SECONDS = 0.05

Announce = Callable[[str, list[str]], object]  # is given the link to watch, and each seat's link


def local_host(
    episode: AnyEpisode,
    model: AnyPolicy,
    house: Mapping[int, AnyPolicy],
    wait: float,
    *,
    stand_ins: bool = False,
) -> Host:
    """`wait` is the seconds that the start waits for people."""
    config: HostConfig = config_model(episode.game).model_validate(
        {
            "tokens": [secrets.token_urlsafe(12) for _ in episode.names],
            "players": [{"name": name} for name in episode.names],
            "player_connect_timeout_seconds": wait,
            "turnResponseTimeoutSeconds": PERSON_SECONDS,
            "minTurnSpacingMs": 0,
        }
    )
    return Host(
        episode,
        config,
        model,
        house=house,
        operator_token=secrets.token_urlsafe(12),
        local=True,
        stand_ins=stand_ins,
    )


async def play_locally(
    host: Host,
    announce: Announce,
    address: str = LOOPBACK,
    port: int = 0,
    ended: Callable[[], object] = lambda: None,
) -> None:
    """`ended` is called after the last turn. The pages are served until they are done with it."""
    async with await host.room.listen(address, port) as server:
        root = f"http://{address}:{next(iter(server.sockets)).getsockname()[1]}/client"
        tokens = enumerate(host.config.tokens)
        joins = [f"{root}/player?slot={slot}&token={token}" for slot, token in tokens]
        await asyncio.to_thread(announce, f"{root}/global", joins)
        await host.play()
        await host.announce_end()
        await asyncio.to_thread(ended)
        if host.room.pages:
            print("The page stays up until you have seen the ending. Ctrl-C stops it.", flush=True)
        await _outstay_pages(host.room)


def run_locally(
    host: Host, announce: Announce, address: str, port: int, ended: Callable[[], object]
) -> None:
    """`play_locally` for a program. Once `ended` has returned, Ctrl-C is a good way to leave."""
    finished = threading.Event()

    def finish() -> None:
        ended()
        finished.set()

    try:
        background.run(play_locally(host, announce, address, port, finish))
    except KeyboardInterrupt:
        if not finished.is_set():
            raise


async def _outstay_pages(room: Room) -> None:
    """A page keeps its socket open until a minute after it has shown the end card."""
    end = time.monotonic() + LINGER_SECONDS
    while room.pages or time.monotonic() < end:
        if room.pages:
            end = time.monotonic() + RELOAD_SECONDS
        await asyncio.sleep(_POLL_SECONDS)
