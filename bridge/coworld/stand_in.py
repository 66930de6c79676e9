"""What plays an empty seat of a local game, which a person may still take, or take back."""

import asyncio

from bridge.coworld.seats import Seat
from cogsuite.core.episode import Origin
from cogsuite.policies.policy import Answer, AnyPolicy, AsyncPolicy, Policy, Question

_POLL_SECONDS = 0.02


class StandIn(AsyncPolicy):
    """It moves after everyone who is there, so a person who joins during a turn plays that turn."""

    origin: Origin = "external"  # until it answers; a model's time would be too short for a person

    def __init__(self, seat: Seat, baseline: Policy) -> None:
        self._seat, self._baseline = seat, baseline
        self.seconds = seat.seconds
        self.player: AnyPolicy = baseline  # who gave the last answer

    async def answer(self, question: Question) -> Answer:
        answer = await self._players_answer(question)
        self.player = self._seat if answer else self._baseline
        self.origin = self.player.origin
        return answer or Answer(self._baseline.move(question.view, question.luck), retry_after=None)

    async def _players_answer(self, question: Question) -> Answer | None:
        """None if the seat is empty once the others have moved."""
        seat = self._seat
        while True:
            if seat.taken:
                answer = await seat.answer(question)
                if not (answer.failure and seat.abandoned):
                    return answer
            seat.due = False
            if not any(each.due for each in seat.fellows):
                return None
            await asyncio.sleep(_POLL_SECONDS)
