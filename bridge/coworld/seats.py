"""A seat's socket, what its player has asked for, and the policy that answers over it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from websockets.asyncio.server import ServerConnection, broadcast

from bridge.coworld.config import with_integers
from bridge.coworld.views import pack_view
from cogsuite.base.errors import IllegalMove, is_integer
from cogsuite.base.files import to_json
from cogsuite.core.episode import AnyEpisode, Json, Origin
from cogsuite.language.text import cut, trim
from cogsuite.language.wording import MAX_STRATEGY
from cogsuite.play.decision import Decision
from cogsuite.policies.policy import Answer, AsyncPolicy, Question

SILENCE_SECONDS = 2.0  # for a new connection to say what kind of seat it is
GRACE_SECONDS = 2.0  # for a dropped external seat to come back before its turn is played for it
AWAY_SECONDS = 10.0  # for a person to come back while others wait, as after a reload
MAX_REFUSALS = 20  # that one turn answers, so that a flood cannot fill the socket's buffer
_POLL_SECONDS = 0.1


class _Asked(NamedTuple):
    id: int
    frame: Json
    answer: "asyncio.Future[Answer]"


class Seat(AsyncPolicy):
    """As a policy it is an external seat. It lives on the server's event loop.

    `origin` is that of the moves which come from a browser. A program's are always external.
    """

    def __init__(self, episode: AnyEpisode, slot: int, seconds: float, origin: Origin) -> None:
        self.episode, self.slot, self.seconds = episode, slot, seconds
        self.origin = self._own_origin = self._browsers_origin = origin
        self.socket: ServerConnection | None = None
        self.strategy, self.baseline = "", ""
        self.housed = False  # whether a house policy plays until somebody joins
        self.fellows: Sequence[Seat] = ()  # every seat of the game
        self.on_due: Callable[[], None] = lambda: None
        self._due = False
        self._kind = ""  # prompt or external, once the player has said
        self._since = 0.0  # when it last connected or left
        self._whole_views = False
        self._asked: _Asked | None = None
        self._refusals = 0
        self._history: list[Decision] = []
        self._hears_history = False  # whether this connection has asked for it

    @property
    def joined(self) -> bool:
        """Whether a player has ever said what kind of seat it is."""
        return bool(self._kind)

    @property
    def settled(self) -> bool:
        """Whether play may start without missing this seat's prompt."""
        return self.socket is not None and (self.joined or self._elapsed() > SILENCE_SECONDS)

    @property
    def absent(self) -> bool:
        """Whether a player should be here, and is not."""
        return self.socket is None and (self.joined or not self.housed)

    @property
    def abandoned(self) -> bool:
        """Whether its person has gone and left others waiting. One who plays alone may return."""
        gone = self.joined and self.socket is None and self._own_origin == "human"
        return gone and self._elapsed() > AWAY_SECONDS and any(each.socket for each in self.fellows)

    @property
    def taken(self) -> bool:
        """Whether its moves are to come over its socket."""
        return self.external and not self.abandoned

    @property
    def due(self) -> bool:
        """Whether the turn is waiting for its player's move."""
        return self._due

    @due.setter
    def due(self, due: bool) -> None:
        if due != self._due:
            self._due = due
            self.on_due()

    @property
    def player(self) -> Origin | None:
        """Who has made any of its moves, or is about to: `human` or `external`."""
        own = (each.move.origin for each in reversed(self._history) if each.move)
        moved = next((origin for origin in own if origin in ("human", "external")), None)
        return moved or (self._own_origin if self.taken and not self.episode.done else None)

    @property
    def external(self) -> bool:
        if not self._kind and self.settled and self.episode.game.hosting.silence_registers:
            self._kind = "external"
        return self._kind == "external"

    def attach(self, socket: ServerConnection | None, *greetings: Json) -> None:
        self.socket, self._since, self._hears_history = socket, time.monotonic(), False
        if socket:
            self._own_origin = self._browsers_origin if _is_a_browser(socket) else "external"
        self.send(*greetings, *([self._asked.frame] if self._asked else []))

    def send(self, *frames: Json) -> None:
        """It never waits, so a player that has stopped reading holds nobody up."""
        if self.socket:
            for frame in frames:
                broadcast([self.socket], to_json(frame))

    def remember(self, decision: Decision) -> None:
        """Takes the seat's part of a turn that has been played."""
        self._history.append(decision)
        if self._hears_history:
            self.send(_played_frame(decision))

    def receive(self, frame: Json) -> None:
        kind = frame.get("type")
        if kind == "prompt":
            strategy = frame.get("prompt")
            self.strategy = trim(cut(strategy, MAX_STRATEGY)) if isinstance(strategy, str) else ""
            self._kind, self.baseline = "prompt", self._baseline_named(frame.get("scripted"))
        elif kind == "register" and frame.get("control", "external") == "external":
            self._kind, self._whole_views = "external", frame.get("wholeViews") is True
            if frame.get("history") is True and not self._hears_history:
                self._hears_history = True
                self.send(*map(_played_frame, self._history))
        elif kind == self.episode.game.hosting.answer and (asked := self._asked):
            answers_it = is_integer(with_integers(frame.get("id"))) and frame["id"] == asked.id
            if answers_it and not asked.answer.done():
                self._take(asked, frame)

    async def answer(self, question: Question) -> Answer:
        episode, view = self.episode, question.view
        kind, key = episode.game.hosting.ask
        frame = {"type": kind, "id": view.turn + 1, key: state_frame(view.to_json(), True)}
        if self._whole_views:
            frame["wholeView"] = pack_view(episode.game, episode.config, view)
            frame["seconds"] = question.deadline - time.monotonic()
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._asked, self._refusals = _Asked(view.turn + 1, frame, answer), 0
        self.due = True
        self.send(frame)
        try:
            while self._is_worth_waiting_for():
                if (await asyncio.wait([answer], timeout=_POLL_SECONDS))[0]:
                    return answer.result()
            return Answer(failure="the player is not connected", retry_after=None)
        finally:
            self._asked, self.due = None, False

    def _is_worth_waiting_for(self) -> bool:
        if self._own_origin == "human":
            return not self.abandoned
        return self.socket is not None or self._elapsed() < GRACE_SECONDS

    def _take(self, asked: _Asked, frame: Json) -> None:
        if frame.get("pass") is True:
            asked.answer.set_result(Answer(failure="the player passed", retry_after=None))
            return
        action = frame["action"] if isinstance(frame.get("action"), dict) else {}
        try:
            self.episode.check(self.slot, action)
        except IllegalMove as error:
            self._refusals += 1
            if self._refusals <= MAX_REFUSALS:
                self.send({"type": "refused", "id": asked.id, "reason": str(error)})
            if self.episode.game.hosting.second_chances:
                return
        self.origin = "scripted" if action.get("scripted") is True else self._own_origin
        asked.answer.set_result(Answer(action, retry_after=None))

    def _baseline_named(self, given: Any) -> str:
        game = self.episode.game
        name = trim(given).lower() if isinstance(given, str) else ""
        if given is True or name in ("1", "true", "yes"):
            return game.fallback
        name = game.hosting.baseline_aliases.get(name, name)
        return name if name in game.baselines else ""

    def _elapsed(self) -> float:
        return time.monotonic() - self._since


def _is_a_browser(socket: ServerConnection) -> bool:
    """Every browser's name begins so. Some programs send an Origin too, so that would not tell."""
    assert socket.request
    return any(each.startswith("Mozilla/") for each in socket.request.headers.get_all("User-Agent"))


def state_frame(view: Json, started: bool) -> Json:
    return view | {"type": "state", "started": started}


def _played_frame(decision: Decision) -> Json:
    assert decision.move
    return {"type": "played", "view": decision.view.to_json(), "move": decision.move.to_json()}
