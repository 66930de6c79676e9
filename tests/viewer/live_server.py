"""The real game server, behind a path prefix and the platform's content security policy."""

from bridge.coworld.frames import replay_frame, snapshot
from bridge.coworld.host import NoModel
from bridge.coworld.local import local_host
from bridge.coworld.room import Room
from cogsuite.play import background
from cogsuite.policies.names import make_policy
from tests.coworld.harness import REGISTER, Client, until
from tests.viewer.pages import PLATFORM_POLICY

PREFIX = "/behind/a/proxy"


async def on_loop(function, *arguments):
    return function(*arguments)


class LiveServer:
    """The fallback stands in wherever nobody has joined. With no `person`, the test moves it on."""

    def __init__(self, episode, person=None, port=0):
        game = episode.game
        self.episode, self.person, self.requests = episode, person, []
        baseline = make_policy(game.fallback, game, episode.config)
        self._host = local_host(episode, NoModel(), {}, wait=600, stand_ins=True)
        self._host.config.turnDelayMs = 0
        self._host.table.policies = [baseline] * game.seats
        room = self._host.room
        if episode.done:
            room = Room(game, snapshot(episode), replay=replay_frame(episode))
        room.started, self._route, room._route = person is None, room._route, self._proxy
        self._server = background.run(room.listen("127.0.0.1", port))
        self.port = self._server.sockets[0].getsockname()[1]
        self.root = f"http://127.0.0.1:{self.port}{PREFIX}"
        self._playing = background.submit(self._play())

    def url(self, client, slot=None):
        slot = self.person if slot is None else slot
        seat = client == "player" and (slot, self._host.config.tokens[slot])
        return f"{self.root}/client/{client}" + ("?slot={}&token={}".format(*seat) if seat else "")

    def join(self, slot):
        """Another person, who is asked for a move and waits for the test to give one."""
        url = self.url("player", slot).replace("http", "ws").replace("/client", "")
        client = Client(url, REGISTER, user_agent_header="Mozilla/5.0")
        until(lambda: client.frames(self.episode.game.hosting.ask[0]))
        return client

    def play_turn(self):
        self._host.table.play_turn()
        background.run(on_loop(self._host.room.show, snapshot(self.episode)))

    def drop(self, code=1011):
        """Closes every socket."""
        for socket in list(self._server.connections):
            background.run(socket.close(code))

    def close(self):
        self._playing.cancel()
        for seat in self._host.room.seats:  # ends a turn that is still waiting for the person
            if asked := seat._asked:
                frame = {"type": self.episode.game.hosting.answer, "id": asked.id, "pass": True}
                background.run(on_loop(seat.receive, frame))
        background.run(on_loop(self._server.close))

    def stop(self):
        """As Ctrl-C does: no further move is played, and the port is free."""
        self._playing.cancel()
        background.run(on_loop(self._server.close))
        background.run(self._server.wait_closed())

    async def _play(self):
        if self.person is not None:
            await self._host.play()
            await self._host.announce_end()

    def _proxy(self, socket, request):
        self.requests.append(request.path)
        assert request.path.startswith(PREFIX) or request.path == "/favicon.ico"
        request.path = request.path.removeprefix(PREFIX)
        if response := self._route(socket, request):
            response.headers["Content-Security-Policy"] = PLATFORM_POLICY
        return response
