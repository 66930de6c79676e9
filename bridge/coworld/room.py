"""The routes: pages, health, and the sockets of the players and the spectators."""

import asyncio
import errno
import functools
import hmac
import logging
from collections.abc import Iterable, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from websockets.asyncio.server import Server, ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from bridge.coworld.frames import Snapshot
from bridge.coworld.seats import Seat, state_frame
from cogsuite import viewer
from cogsuite.base.files import parse_json, to_json
from cogsuite.core.episode import Json
from cogsuite.core.game import Game

MAX_FRAME = 2**18  # bytes; the longest prompt, all escaped, is a fifth of it
MAX_UNSENT = 2**22  # bytes waiting for one socket, which is several whole games' frames
MAX_SPECTATORS = 512
_CLIENTS = ("global", "player", "replay")

# A failed handshake would be logged with its address, and that holds a token.
_quiet = logging.Logger("websockets", logging.CRITICAL)


class _Connection(ServerConnection):
    def data_received(self, data: bytes) -> None:
        """Every Ping gets a Pong, so one who pings and never reads must be cut off."""
        super().data_received(data)
        if self.transport.get_write_buffer_size() > MAX_UNSENT:
            self.transport.abort()


class Room:
    """With no seats it shows a finished game, whose `/replay` frame is `replay`.

    A `game_id` lets a page tell this game from an earlier one at the same address.
    """

    def __init__(
        self,
        game: Game,
        snapshot: Snapshot,
        seats: Sequence[Seat] = (),
        tokens: Sequence[str] = (),
        operator_token: str = "",
        replay: Json | None = None,
        game_id: str = "",
    ) -> None:
        self.game, self.seats = game, seats
        self.started, self.watched = not seats, False
        self._snapshot, self._replay = snapshot, replay and to_json(replay)
        self._tokens, self.operator_token = dict(enumerate(tokens)), operator_token
        self._spectators: dict[ServerConnection, bool] = {}  # to whether it is the operator
        self.pages: set[ServerConnection] = set()  # the spectators that are open in a browser
        self._page = functools.cache(functools.partial(viewer.page, game))
        self._frame = functools.lru_cache(maxsize=4)(self._encode)
        self._closing: set[asyncio.Task[None]] = set()
        self._identity = {"gameId": game_id} if game_id else {}

    async def listen(self, host: str, port: int) -> Server:
        try:
            return await self._serve(host, port)
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            why = "the port is in use; name another with --port" if taken else error.strerror
            raise ValueError(f"cannot listen on {host}:{port}: {why or error}") from None

    async def _serve(self, host: str, port: int) -> Server:
        return await serve(
            self._handle,
            host,
            port,
            process_request=self._route,
            create_connection=_Connection,
            compression=None,  # it would be paid again for each spectator
            ping_interval=None,  # a player that is thinking may not answer
            close_timeout=1,
            max_size=MAX_FRAME,
            max_queue=4,
            logger=_quiet,
            backlog=MAX_SPECTATORS,
        )

    def show(self, snapshot: Snapshot) -> None:
        """Tells everybody. Sending never waits, and each frame is encoded once."""
        self._snapshot, self.started = snapshot, True
        for seat in self.seats:
            seat.send(*self._news(seat.slot))
        self._tell_spectators()

    def rename(self, names: list[str]) -> None:
        """Tells the spectators who plays each seat now."""
        old, new = self._snapshot, {"policyNames": names}
        if names != old.public["policyNames"]:
            self._snapshot = old._replace(public=old.public | new, operator=old.operator | new)
            self._tell_spectators()

    def _tell_spectators(self) -> None:
        self._frame.cache_clear()
        for operator in set(self._spectators.values()):
            audience = [each for each, kind in self._spectators.items() if kind == operator]
            broadcast(audience, self._spectator_frame(operator))

    async def dismiss_players(self) -> None:
        await asyncio.gather(*(seat.socket.close() for seat in self.seats if seat.socket))

    def _news(self, slot: int) -> list[Json]:
        state = state_frame(self._snapshot.views[slot], self.started)
        return [*self._snapshot.finals[slot : slot + 1], state]

    def _tell_absences(self, pages: Iterable[ServerConnection]) -> None:
        absent = [seat.slot for seat in self.seats if seat.absent]
        broadcast(pages, to_json({"type": "absent", "slots": absent}))

    def tell_awaited(self, pages: Iterable[ServerConnection]) -> None:
        awaited = [seat.slot for seat in self.seats if seat.due]
        broadcast(pages, to_json({"type": "awaited", "slots": awaited}))

    def _spectator_frame(self, operator: bool) -> str:
        connected = tuple(seat.socket is not None for seat in self.seats)
        return self._frame(operator, connected or (False,) * self.game.seats)

    def _encode(self, operator: bool, connected: tuple[bool, ...]) -> str:
        frame = self._snapshot.operator if operator else self._snapshot.public
        return to_json(frame | {"started": self.started, "connected": connected} | self._identity)

    def _route(self, socket: ServerConnection, request: Request) -> Response | None:
        path, query = _parts(request)
        client = path.removeprefix("/client/")
        if path == "/healthz":
            return _respond(socket, '{"ok": true}', "application/json")
        if client in _CLIENTS:
            return _respond(socket, self._page(client), "text/html; charset=utf-8")
        if path == "/player":
            seated = self._slot(query) is not None
            return (
                None if seated else socket.respond(HTTPStatus.UNAUTHORIZED, "bad slot or token\n")
            )
        if path not in ("/global", "/replay"):
            return socket.respond(HTTPStatus.NOT_FOUND, "no such page\n")
        if len(socket.server.connections) >= MAX_SPECTATORS:
            return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "too many spectators\n")
        return None

    def _slot(self, query: dict[str, str]) -> int | None:
        for slot, token in self._tokens.items():
            if query.get("slot") == str(slot) and _holds(query, token):
                return slot
        return None

    async def _handle(self, socket: ServerConnection) -> None:
        assert socket.request
        path, query = _parts(socket.request)
        try:
            if path == "/player" and (slot := self._slot(query)) is not None:
                await self._seat(socket, self.seats[slot])
                return
            if path == "/global":
                operator = self._spectators[socket] = _holds(query, self.operator_token)
                self.watched = True
                broadcast([socket], self._spectator_frame(operator))
            elif self._replay:
                broadcast([socket], self._replay)
            if _read(await socket.recv()) == {"type": "page"}:
                self.pages.add(socket)
                self._tell_absences([socket])
                self.tell_awaited([socket])
            async for _ in socket:  # what is left unread would keep Pings from being answered
                await asyncio.sleep(0)
        except ConnectionClosed:
            pass
        finally:
            self._spectators.pop(socket, None)
            self.pages.discard(socket)

    async def _seat(self, socket: ServerConnection, seat: Seat) -> None:
        if seat.socket:
            closing = seat.socket.close(
                CloseCode.POLICY_VIOLATION, "another connection has the seat"
            )
            self._closing.add(task := asyncio.create_task(closing))
            task.add_done_callback(self._closing.discard)
        seat.attach(socket, self._snapshot.welcomes[seat.slot], *self._news(seat.slot))
        self._tell_absences(self.pages)
        try:
            async for message in socket:
                if seat.socket is socket and (frame := _read(message)):
                    seat.receive(frame)
                await asyncio.sleep(0)  # a flood gets no more than its share of the loop
        finally:
            if seat.socket is socket:
                seat.attach(None)
                self._tell_absences(self.pages)


def _parts(request: Request) -> tuple[str, dict[str, str]]:
    path, _, query = request.path.partition("?")
    return path, dict(parse_qsl(query))


def _holds(query: dict[str, str], token: str) -> bool:
    return bool(token) and hmac.compare_digest(query.get("token", "").encode(), token.encode())


def _respond(socket: ServerConnection, text: str, content_type: str) -> Response:
    response = socket.respond(HTTPStatus.OK, text)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = content_type
    return response


def _read(message: Any) -> Json | None:
    """Binary and malformed frames are ignored, as in the originals."""
    try:
        frame = parse_json(message, "the frame") if isinstance(message, str) else None
    except ValueError:
        return None
    return frame if isinstance(frame, dict) else None
