"""One seat's way to one move: reading its answers, the retry, and the fallback."""

from typing import TYPE_CHECKING, NamedTuple

from cogsuite.base.errors import IllegalMove
from cogsuite.core.episode import Move, Origin
from cogsuite.language.wording import Prompt
from cogsuite.policies.policy import Answer, AnyPolicy, Question, RandomPolicy
from cogsuite.policies.randomness import luck_of

if TYPE_CHECKING:
    from cogsuite.play.table import Table

MAX_ATTEMPTS = 2  # replies for one move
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
        refusals = [each.refusal for each in self.attempts if each.refusal]
        return self.first_prompt.retry(refusals[-1]) if refusals else self.first_prompt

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
        if self.move is None:
            replies = sum(each.answer.is_paid or bool(each.refusal) for each in self.attempts)
            if not retry or answer.retry_after is None or replies >= MAX_ATTEMPTS:
                self.move = self.fallback()

    @property
    def failed_call(self) -> str:
        """Why a call failed, if that is what left this seat with no move of its own."""
        if self.move is None or self.move.origin != "fallback" or not self.attempts:
            return ""
        answer = self.attempts[-1].answer
        return "" if answer.is_paid else answer.failure

    def fallback(self) -> Move:
        """What stands in for an unusable reply: the baseline's move, or for some seats nothing."""
        game, view = self.table.episode.game, self.view
        if self.seat not in self.table.unaided_seats:
            move = self.table.fallback_policy().move(view, self.luck)
        elif game.idle_move:
            move = game.idle_move(view, self.luck)
        else:
            move = RandomPolicy(game, self.table.episode.config).move(view, self.luck)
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
