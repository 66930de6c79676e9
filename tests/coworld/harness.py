"""A hosted game and its clients, on loopback: in this process, or as the real programs."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time
import urllib.request

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from bridge.coworld.config import read_config
from bridge.coworld.host import Host, NoModel
from cogsuite.play import background
from tests.support import command

PATIENCE = 120  # seconds; only a failure ever waits this long
IDENTITY = {
    "COWORLD_EPISODE_ID": "episode-1",
    "COWORLD_GAME_VERSION": "0.1.0",
    "COWORLD_SOURCE_REVISION": "a" * 40,
}


def config_of(game, **more):
    return {
        "tokens": [f"secret-token-{slot}" for slot in range(game.seats)],
        "players": [{"name": f"Policy <{slot}>"} for slot in range(game.seats)],
        "seed": 987654321012,
        "turnDelayMs": 0,
        "minTurnSpacingMs": 0,
        **more,
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, pause=0.01):
    end = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(pause)
    return found


class Client:
    """It records every frame, and `react` may answer one."""

    def __init__(self, url, greeting=None, react=None, **options):
        self.texts, self.react = [], react
        self.socket = connect(url, proxy=None, open_timeout=PATIENCE, legacy=True, **options)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if greeting:
            self.send(greeting)

    def send(self, frame):
        self.socket.send(json.dumps(frame))

    def frames(self, *kinds):
        frames = map(json.loads, list(self.texts))
        return [frame for frame in frames if not kinds or frame["type"] in kinds]

    def wait_closed(self):
        self._reader.join(PATIENCE)
        return self.socket.close_code

    def _read(self):
        with contextlib.suppress(ConnectionClosed):
            for text in self.socket:
                self.texts.append(text)
                if self.react:
                    self.react(self, json.loads(text))


class _Served(contextlib.ExitStack):
    def url(self, path, scheme="ws"):
        return f"{scheme}://127.0.0.1:{self.port}{path}"

    def seat_url(self, slot):
        return self.url(f"/player?slot={slot}&token={self.config['tokens'][slot]}")

    def get(self, path):
        return urllib.request.urlopen(self.url(path, "http"), timeout=PATIENCE)

    def open(self, url, greeting=None, react=None):
        client = Client(url, greeting, react)
        self.callback(client.socket.close)
        return client

    def join(self, slot, greeting=None, react=None):
        return self.open(self.seat_url(slot), greeting, react)

    def join_scripted(self, slots):
        return [self.join(slot, {"type": "prompt", "scripted": True}) for slot in slots]

    def player(self, slot, **variables):
        """The real player program."""
        variables["COWORLD_PLAYER_WS_URL"] = self.seat_url(slot)
        process = subprocess.Popen(
            [command(f"{self.game.name}-player")], env=os.environ | variables
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process


class Hosted(_Served):
    """The server's own classes, without the cost of starting a process."""

    def __init__(self, game, model=None, seconds=PATIENCE, **config):
        super().__init__()
        self.game, self.config = game, config_of(game, **config)
        checked = read_config(game, self.config)
        names = [player.name for player in checked.players]
        self.episode = game.episode(checked.seed, names=names, **checked.settings)
        self.host = Host(self.episode, checked, model or NoModel(), operator_token="operator")
        server = background.run(self.host.room.listen("127.0.0.1", 0))
        self.port = server.sockets[0].getsockname()[1]
        self._playing = background.submit(self._play(time.monotonic() + seconds))
        self.callback(lambda: background.run(self._close(server)))
        self.callback(self._playing.cancel)

    async def _play(self, deadline):
        await self.host.play(deadline)
        await self.host.announce_end()

    async def _close(self, server):
        server.close()

    def finish(self):
        self._playing.result(PATIENCE)
        return self.episode

    def origins(self, slot):
        return [each.move.origin for each in self.host.table.history if each.seat == slot]


class Program(_Served):
    """The game's real program, writing into `folder`."""

    def __init__(self, game, folder, config=None, arguments=(), **variables):
        super().__init__()
        folder.mkdir(exist_ok=True)
        self.game, self.folder, self.port = game, folder, free_port()
        self.config = config_of(game) if config is None else config
        (folder / "config.json").write_text(json.dumps(self.config))
        variables = {
            "COGAME_HOST": "127.0.0.1",
            "COGAME_PORT": str(self.port),
            "COGAME_CONFIG_URI": (folder / "config.json").as_uri(),
            "COGAME_RESULTS_URI": (folder / "results.json").as_uri(),
            "COGAME_SAVE_REPLAY_URI": (folder / "replay").as_uri(),
            "COGAME_LINGER_SECONDS": "0",
            **variables,
        }
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [command(game.name), *arguments], env=os.environ | variables, stdout=log, stderr=log
            )
        self.callback(self.process.wait)
        self.callback(self.process.kill)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ready(self):
        def healthy():
            assert self.process.poll() is None, self.log
            with contextlib.suppress(OSError):
                return json.load(self.get("/healthz"))

        assert until(healthy) == {"ok": True}
        return self

    def finish(self):
        assert self.process.wait(PATIENCE) == 0, self.log
        return self

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())


REGISTER = {"type": "register", "control": "external"}
# Legal in any turn of either game, whose rules read only the keys that they need.
ANY_MOVE = {"argument": "So.", "vote": "guilty", "steps": [0] + [-1] * 15}


def answering(game, action=lambda frame: ANY_MOVE):
    """An external player as the originals' protocols describe one."""

    def react(client, frame):
        if frame["type"] == game.hosting.ask[0]:
            client.send({"type": game.hosting.answer, "id": frame["id"], "action": action(frame)})

    return react
