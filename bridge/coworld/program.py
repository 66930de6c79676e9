"""A game's server, such as the program `tribunal`."""

import asyncio
import logging
import os
import sys
import time
from pathlib import Path

from bridge.coworld import artifacts
from bridge.coworld.config import HostConfig, read_config
from bridge.coworld.frames import replay_frame, snapshot
from bridge.coworld.host import Host, NoModel
from bridge.coworld.launcher import ByGame
from bridge.coworld.local import LOOPBACK, local_host, run_locally
from bridge.coworld.room import Room
from bridge.coworld.runtime import Runtime, read_runtime
from bridge.coworld.warm import warm
from bridge.exits import plain_errors
from cogsuite.base.files import parse_json
from cogsuite.base.uri import read_uri
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.core.replay import load_replay
from cogsuite.kernels import one_game
from cogsuite.play import background
from cogsuite.policies.models.claude import SIDECAR_MODEL, Claude, sidecar
from cogsuite.policies.models.keys import setting
from cogsuite.policies.policy import AnyPolicy

PLAY_SHARE = 0.6  # of the episode's timeout; the rest is for starting up and for the uploads
CAPTURE_SHARE, LEAST_CAPTURE_SECONDS = 0.1, 5.0  # how long the results wait for the trajectory
# The platform's probe of /global may come after a short game has ended.
LINGER_WATCHED, LINGER_UNWATCHED = 3.0, 15.0
ALL_ADDRESSES, PORT = "0.0.0.0", 8080

log = logging.getLogger(__name__)


@one_game()
def main(name: str | None = None) -> None:
    """Serves that game, or else the one that the program is named after."""
    name = name or Path(sys.argv[0]).stem
    with plain_errors(name):
        logging.basicConfig(format="%(message)s")
        for ours in ("bridge", "cogsuite"):  # HTTP libraries log their addresses
            logging.getLogger(ours).setLevel(logging.INFO)
        runtime, game = read_runtime(name, sys.argv[1:]), load_game(name)
        if runtime.load_replay_uri:
            _show_replay(game, runtime)
        elif runtime.config or runtime.config_uri:
            _host(game, runtime)
        else:
            _host_locally(game, runtime)


server = ByGame(main)


def _host(game: Game, runtime: Runtime) -> None:
    given = parse_json(os.fsencode(runtime.config) or read_uri(runtime.config_uri), "the config")
    config = read_config(game, given)
    runtime = artifacts.check_outputs(runtime)
    names = [player.name for player in config.players]
    episode = game.episode(config.seed, names=names, **config.settings)
    host = Host(episode, config, _model(game, config), operator_token=runtime.operator_token)
    warm(game)

    async def serve() -> None:
        async with await host.room.listen(*_address(runtime)):
            # Not sooner, or a start that failed would leave a file in the way of the next.
            host.trace = artifacts.begin_trace(runtime, host.table)
            log.info("serving on %s:%d", *_address(runtime))
            timeout = runtime.timeout or config.episodeTimeoutSeconds
            await host.play(time.monotonic() + PLAY_SHARE * timeout)
            patience = max(CAPTURE_SHARE * timeout, LEAST_CAPTURE_SECONDS)
            await asyncio.to_thread(artifacts.seal_trajectory, runtime, host.table, patience)
            await host.announce_end()
            notebooks = config.replayNotebooks
            await asyncio.to_thread(artifacts.publish, runtime, episode, notebooks=notebooks)
            log.info("the game has ended: %s; artifacts written", episode.reason)
            ended = time.monotonic()
            while time.monotonic() < ended + _linger(runtime, host):
                await asyncio.sleep(0.05)

    background.run(serve())


def _linger(runtime: Runtime, host: Host) -> float:
    usual = LINGER_WATCHED if host.room.watched else LINGER_UNWATCHED
    choices = runtime.linger, host.config.shutdownGraceSeconds, usual
    return next(seconds for seconds in choices if seconds is not None)


def _host_locally(game: Game, runtime: Runtime) -> None:
    runtime = artifacts.check_outputs(runtime)
    episode = game.episode()
    defaults = HostConfig.model_construct(tokens=[], players=[])
    wait = defaults.player_connect_timeout_seconds
    host = local_host(episode, _model(game, defaults), {}, wait, stand_ins=True)
    warm(game)
    host.trace = artifacts.begin_trace(runtime, host.table)

    def announce(watch: str, joins: list[str]) -> None:
        print(f"A local game of {game.title}. It starts when anyone joins a seat,")
        print(f"and {game.fallback} plays the others.\nWatch: {watch}")
        print(f"Watch, with every secret: {watch}?token={host.room.operator_token}")
        for slot, link in enumerate(joins):
            print(f"Join seat {slot} ({game.roles[episode.roles[slot]]}): {link}", flush=True)

    def ended() -> None:
        artifacts.seal_trajectory(runtime, host.table)
        artifacts.publish(runtime, episode, notebooks=True)
        print(game.render(episode), flush=True)

    run_locally(host, announce, runtime.host or LOOPBACK, int(runtime.port or 0), ended)


def _show_replay(game: Game, runtime: Runtime) -> None:
    episode = load_replay(read_uri(runtime.load_replay_uri), "the replay")
    if episode.game is not game:
        raise ValueError(f"the replay is of {episode.game.title}, not of {game.title}")
    room = Room(game, snapshot(episode), replay=replay_frame(episode))

    async def serve() -> None:
        await (await room.listen(*_address(runtime))).serve_forever()

    background.run(serve())


def _address(runtime: Runtime) -> tuple[str, int]:
    return runtime.host or ALL_ADDRESSES, int(runtime.port or PORT)


def _model(game: Game, config: HostConfig) -> AnyPolicy:
    name = (setting("COWORLD_LLM_MODEL") or SIDECAR_MODEL) if sidecar() else config.model
    try:
        model = Claude(f"{name}?max_tokens={config.maxOutputTokens}", game, game.config())
    except ValueError as error:
        log.warning(
            "no model (%s), so prompt seats will play the fallback, %s", error, game.fallback
        )
        return NoModel()
    model.quotes_provider = False  # the log is public
    model.spares_tokens = True
    model.given_name = name
    return model
