"""One hosted game, from the wait for its players to its last turn, over the shared turn loop."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Mapping, Sequence

from bridge.coworld.config import HostConfig
from bridge.coworld.frames import snapshot
from bridge.coworld.room import Room
from bridge.coworld.seats import Seat
from bridge.coworld.stand_in import StandIn
from bridge.coworld.trace import HostTrace
from cogsuite.core.episode import AnyEpisode, Origin
from cogsuite.play import seating
from cogsuite.play.decision import MAX_ATTEMPTS, Decision
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Answer, AnyPolicy, AsyncPolicy, Policy, Question, name_of

MAX_PAUSES_SECONDS = 60  # in all, so that no delay between turns can use up a game's time
_POLL_SECONDS = 0.02

log = logging.getLogger(__name__)


class NoModel(AsyncPolicy):
    """In a prompt's seat when there are no credentials: the fallback plays, and is marked so."""

    origin = "external"

    async def answer(self, question: Question) -> Answer:
        return Answer(failure="there is no model to ask", retry_after=None)


class Host:
    """`model` decides prompt seats. `house` holds a seat's policy while nobody has joined it.

    With `stand_ins`, the fallback baseline does that for every other seat, and each seat is named
    after who plays it. A `local` game takes a browser for a person, and the fallback baseline also
    stands in for one who has gone.
    """

    def __init__(
        self,
        episode: AnyEpisode,
        config: HostConfig,
        model: AnyPolicy,
        *,
        house: Mapping[int, AnyPolicy] | None = None,
        operator_token: str = "",
        local: bool = False,
        stand_ins: bool = False,
    ) -> None:
        game = episode.game
        self.config, self._model, self._house = config, model, dict(house or {})
        self._baselines = {name: make_policy(name, game, episode.config) for name in game.baselines}
        self.table = seating.seat(
            game,
            episode.config,
            seating.CALLER,  # who plays a seat is settled turn by turn
            wording=config.wording,
            turn_seconds=MAX_ATTEMPTS * config.llmTimeoutSeconds,
            attempt_seconds=config.llmTimeoutSeconds,
        ).around(episode)
        self.table.is_hosted = True
        seconds = config.turnResponseTimeoutSeconds or config.llmTimeoutSeconds
        origin: Origin = "human" if local else "external"
        seats = [Seat(episode, slot, seconds, origin) for slot in range(game.seats)]
        fallback = make_policy(game.fallback, game, episode.config)
        assert isinstance(fallback, Policy)
        self._stand_ins = {seat.slot: StandIn(seat, fallback) for seat in seats if local}
        if stand_ins:
            self._house = {**self._stand_ins, **self._house}
        for seat in seats:
            seat.housed, seat.fellows = seat.slot in self._house, seats
        self._names_seats = stand_ins
        self._name_seats(seats)
        game_id = secrets.token_hex(8) if local else ""
        self.room = Room(
            game, snapshot(episode), seats, config.tokens, operator_token, game_id=game_id
        )
        for seat in seats:
            seat.on_due = self._tell_who_plays
        self._last_model_turn = -math.inf
        self._pauses = 0.0
        self.trace: HostTrace | None = None

    async def play(self, deadline: float = math.inf) -> None:
        """To the end of the game, which the room is not yet told of: see `announce_end`."""
        await self._gather(deadline)
        episode = self.table.episode
        self._name_seats(self.room.seats)
        self.room.show(snapshot(episode))
        while not episode.done:
            await self._seat_policies(deadline)
            if time.monotonic() >= deadline:
                log.info("the play deadline has passed")
                episode.cut_short()
                break
            # In a thread, so that no policy and no score keeps a Ping waiting.
            decisions = await asyncio.to_thread(self.table.play_turn, deadline=deadline)
            _report(decisions)
            for decision in decisions:
                self.room.seats[decision.seat].remember(decision)
            self._name_seats(self.room.seats)
            if self.trace:
                deciders = dict(enumerate(map(self._decider, self.table.policies)))
                await asyncio.to_thread(self.trace.add_turn, decisions, deciders)
            if not episode.done:
                self.room.show(snapshot(episode))
                pause = min(self.config.turnDelayMs / 1000, MAX_PAUSES_SECONDS - self._pauses)
                self._pauses += pause
                await _sleep_until(min(time.monotonic() + pause, deadline))
        if self.trace:
            await asyncio.to_thread(self.trace.finish)

    async def announce_end(self) -> None:
        self.room.show(snapshot(self.table.episode))
        await self.room.dismiss_players()

    def _tell_who_plays(self) -> None:
        if self._names_seats:  # a seat may change hands during a turn
            self.room.rename([self._name(seat) for seat in self.room.seats])
        self.room.tell_awaited(self.room.pages)

    def _name_seats(self, seats: Sequence[Seat]) -> None:
        if self._names_seats:
            self.table.episode.names = tuple(map(self._name, seats))

    def _name(self, seat: Seat) -> str:
        policy = self._policy(seat)
        if isinstance(policy, StandIn | NoModel):
            return seat.player or self.table.episode.game.fallback
        return name_of(policy)

    async def _gather(self, deadline: float) -> None:
        """Waits for the seats with no house policy or, if all have one, for any seat."""
        seats = self.room.seats
        end = min(time.monotonic() + self.config.player_connect_timeout_seconds, deadline)
        needed = [seat for seat in seats if not seat.housed]
        while time.monotonic() < end:
            have_come = (seat.settled or seat.abandoned for seat in needed)
            if any(seat.settled for seat in seats) and all(have_come):
                break
            await asyncio.sleep(_POLL_SECONDS)
        log.info("starting with %d of %d seats", sum(bool(s.socket) for s in seats), len(seats))

    async def _seat_policies(self, deadline: float) -> None:
        table, seats = self.table, self.room.seats
        asks_model = self._model.origin == "model" and any(
            self._policy(seats[slot]) is self._model for slot in table.episode.pending
        )
        if asks_model:
            spaced = self._last_model_turn + self.config.minTurnSpacingMs / 1000
            await _sleep_until(min(spaced, deadline))
            self._last_model_turn = time.monotonic()
        table.policies = [self._policy(seat) for seat in seats]
        for seat in seats:
            seat.due = seat.taken and seat.slot in table.episode.pending
            if seat.joined:
                table.strategies[seat.slot] = seat.strategy

    def _policy(self, seat: Seat) -> AnyPolicy:
        if seat.external:
            return self._stand_ins.get(seat.slot, seat)
        if not seat.joined and seat.housed:
            return self._house[seat.slot]
        return self._baselines.get(seat.baseline, self._model)

    def _decider(self, policy: AnyPolicy | None) -> str:
        """In the host trace's words. Where a trace is written, the house plays the fallback."""
        if isinstance(policy, StandIn):
            policy = policy.player
        if policy is self._model:
            return "llm"
        if isinstance(policy, Seat):
            return "external"
        names = (name for name, baseline in self._baselines.items() if baseline is policy)
        return f"scripted-{next(names, self.table.episode.game.fallback)}"


async def _sleep_until(moment: float) -> None:
    await asyncio.sleep(moment - time.monotonic())


def _report(decisions: list[Decision]) -> None:
    """The log is public, and the reason for a refusal may quote a secret, so it is left out."""
    log.info("turn %d is played", decisions[0].view.turn)
    for decision in decisions:
        if decision.move and decision.move.origin == "fallback":
            why = decision.attempts[-1].answer.failure or "its move was not legal"
            log.info("seat %d played the fallback: %s", decision.seat, why)
