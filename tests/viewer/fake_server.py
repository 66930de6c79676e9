"""A game server on loopback, behind a path prefix, that a test moves on turn by turn."""

import contextlib
import json
import threading
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from cogsuite import IllegalMove
from cogsuite.lineup import make_policy
from cogsuite.table import Decision, Table
from cogsuite.viewer import page
from tests.viewer.pages import PLATFORM_POLICY

PREFIX, TOKEN = "/behind/a/proxy", "seat-token"
# By game: the frame that asks for a move, its key for the view, and the frame that answers.
PROTOCOLS = {"tribunal": ("observation", "observation", "action")}
PROTOCOL = ("turn", "view", "decision")


class FakeServer:
    """The fallback baseline plays every seat but `person`, whose move resolves the turn."""

    def __init__(self, episode, person=None):
        game = episode.game
        self.episode, self.person = episode, person
        self.requests = []
        self._table = Table(
            episode, [make_policy(game.fallback, game, episode.config)] * game.seats
        )
        self._protocol = PROTOCOLS.get(game.name, PROTOCOL)
        self._sockets, self._lock = {}, threading.RLock()
        self._server = serve(self._handle, "127.0.0.1", 0, process_request=self._page)
        self.root = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}{PREFIX}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def url(self, client):
        query = f"?slot={self.person}&token={TOKEN}" if client == "player" else ""
        return f"{self.root}/client/{client}{query}"

    def play_turn(self, decided=None):
        with self._lock:
            self._table.play_turn(decided)
            while self.person is not None and self.person not in (
                self.episode.pending or [self.person]
            ):
                self._table.play_turn()
            for socket in list(self._sockets):
                self._update(socket)

    def drop(self, code=1011):
        """Closes every socket."""
        for socket in list(self._sockets):
            socket.close(code)

    def close(self):
        self._server.shutdown()

    def _page(self, socket, request):
        self.requests.append(request.path)
        folder, _, client = urlsplit(request.path).path.rpartition("/")
        if folder == PREFIX:
            return None
        response = socket.respond(200, page(self.episode.game, client))
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/html; charset=utf-8"
        response.headers["Content-Security-Policy"] = PLATFORM_POLICY
        return response

    def _handle(self, socket):
        url = urlsplit(socket.request.path)
        route = url.path.rpartition("/")[2]
        if route == "player":
            assert parse_qs(url.query) == {"slot": [str(self.person)], "token": [TOKEN]}
            assert json.loads(socket.recv()) == {"type": "register", "control": "external"}
            _send(socket, type="welcome", slot=self.person)
        with self._lock:
            self._sockets[socket] = route
            self._update(socket)
        with contextlib.suppress(ConnectionClosed):
            for message in socket:
                self._take(socket, json.loads(message))
        del self._sockets[socket]

    def _update(self, socket):
        episode, route = self.episode, self._sockets.get(socket)
        if route == "replay":
            _send(socket, type="replay", **episode.replay())
        elif route == "global":
            more = {"started": True, "done": episode.done, "connected": [True] * episode.game.seats}
            _send(socket, type="state", **episode.public_replay(), **more)
        elif route == "player":
            state = episode.view(self.person).to_json() | {"type": "state", "started": True}
            if episode.done:
                _send(socket, type="final", done=True)
            _send(socket, **state)
            if not episode.done:
                ask, key, _ = self._protocol
                _send(socket, type=ask, id=episode.turn + 1, **{key: state})

    def _take(self, socket, frame):
        assert (frame["type"], frame["id"]) == (self._protocol[2], self.episode.turn + 1)
        decision = Decision(self._table, self.person)
        try:
            decision.move = self.episode.check(self.person, frame["action"])
        except IllegalMove as error:
            _send(socket, type="refused", id=frame["id"], reason=str(error))
        else:
            self.play_turn({self.person: decision})


def _send(socket, **frame):
    with contextlib.suppress(ConnectionClosed):
        socket.send(json.dumps(frame))
