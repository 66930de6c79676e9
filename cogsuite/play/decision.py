"""One seat's way to one move: reading its answers, the retry, and the fallback."""

from typing import TYPE_CHECKING, NamedTuple

from cogsuite.base.errors import IllegalMove
from cogsuite.core.episode import Move, Origin
from cogsuite.language.wording import Prompt
from cogsuite.policies.policy import Answer, AnyPolicy, Question
from cogsuite.policies.randomness import luck_of

if TYPE_CHECKING:
    from cogsuite.play.table import Table

MAX_ATTEMPTS = 2
CUT_OFF = "the reply was cut off at its limit of tokens (max_tokens); think less, then answer"


class Attempt(NamedTuple):
    answer: Answer
    refusal: str  # why its reply was no legal move, if there was a reply
    question: Question | None  # None for a policy that was sent no prompt


class Decision:
    """An attempt, perhaps a retry, and perhaps the fallback. It is open until it has a move."""

    __slots__ = ("_prompt", "attempts", "move", "seat", "table", "view")

    def __init__(self, table: "Table", seat: int) -> None:
        self.table, self.seat = table, seat
        self._prompt: Prompt | None = None
        self.view = table.episode.view(seat)
        self.attempts: list[Attempt] = []
        self.move: Move | None = None  # once the turn is resolved, as the rules played it

    @property
    def first_prompt(self) -> Prompt:
        if self._prompt is None:
            self._prompt = self.table.prompt(self.view)
        return self._prompt

    @property
    def prompt(self) -> Prompt:
        """What to ask now. After a refused reply it gives the reason."""
        if self.attempts and self.attempts[-1].refusal:
            return self.first_prompt.retry(self.attempts[-1].refusal)
        return self.first_prompt

    @property
    def luck(self) -> int:
        return luck_of(self.table.episode.seed, self.view.turn, self.seat)

    def take(
        self, answer: Answer, origin: Origin, retry: bool = True, question: Question | None = None
    ) -> None:
        """Records an attempt. Afterwards `move` is set, unless a retry is due."""
        episode, refusal = self.table.episode, ""
        try:
            if answer.cut_off:  # what looks like a move may be a draft, in thinking with no tag
                refusal = CUT_OFF
            elif isinstance(answer.reply, str):
                self.move = episode.game.parse_reply(answer.reply, self.view)
            elif answer.reply is not None:
                self.move = episode.check(self.seat, answer.reply)
        except IllegalMove as error:
            refusal = str(error)
        if self.move is not None:
            self.move.origin = origin
        self.record(answer, refusal, retry, question)

    def record(
        self, answer: Answer, refusal: str, retry: bool = True, question: Question | None = None
    ) -> None:
        """The retry rule, for a caller that reads replies itself."""
        self.attempts.append(Attempt(answer, refusal, question))
        may_retry = retry and answer.retry_after is not None and len(self.attempts) < MAX_ATTEMPTS
        if self.move is None and not may_retry:
            self.move = self.fallback()

    @property
    def failed_call(self) -> str:
        """Why a call failed, if that helped to give this move to the fallback."""
        if self.move is None or self.move.origin != "fallback":
            return ""
        answers = (attempt.answer for attempt in self.attempts)
        return next((each.failure for each in answers if each.failure and not each.own_fault), "")

    def fallback(self) -> Move:
        move = self.table.fallback_policy().move(self.view, self.luck)
        assert isinstance(move, Move)
        move.origin = "fallback"
        return move

    def consult(self, policy: AnyPolicy) -> Move:
        """What the policy would play here, or ValueError if it has no move. Changes nothing."""
        twin = Decision(self.table, self.seat)
        self.table._ask([(twin, policy)])
        if twin.move is None or twin.move.origin == "fallback":
            last = twin.attempts[-1]
            raise ValueError(
                f"the policy gave no legal move: {last.refusal or last.answer.failure}"
            )
        move: Move = self.table.episode.check(self.seat, twin.move)
        return move
