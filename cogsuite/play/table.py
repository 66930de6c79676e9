"""The turn loop: who is asked, how long they have, and what stands in when they fail."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError, Future

from cogsuite.base.errors import FailedCalls
from cogsuite.base.files import to_json
from cogsuite.core.episode import AnyEpisode, Move, View
from cogsuite.language.own_wording import OwnWording
from cogsuite.language.wording import Prompt, Wording
from cogsuite.play import background
from cogsuite.play.asking import Gate, ask_in_time, ask_patiently
from cogsuite.play.decision import Decision
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy, Policy

TURN_SECONDS = 600.0  # enough for a model to think
CONDUCT = (
    "moves",
    "invalid_replies",
    "cut_off",
    "failed_calls",
    "retries",
    "fallbacks",
    "repaired_moves",
)


class Table:
    """An episode and the policies in its seats.

    A seat with None is decided by the caller:

        while decisions := table.play_on():
            for decision in decisions:
                decision.take(Answer(write(decision.prompt)), "model")
    """

    meter: Gate | None = None  # models are called through it
    retries_replies = True  # whether a refused reply is asked for again, as a failed call is
    # Whether a seat's own policy is asked for this move. If not, the fallback baseline makes it.
    is_asked: Callable[[View], bool] | None = None
    unaided_seats: Collection[int] = ()  # where an unusable reply does nothing
    is_hosted = False  # whether the game must go on in time, whatever a model's server does
    is_abandoned = False
    _calls: Sequence[Future[None]] = ()  # to models, while a turn waits for them

    def __init__(
        self,
        episode: AnyEpisode,
        policies: Sequence[AnyPolicy | None] = (),
        *,
        wording: Wording | None = None,
        strategies: Sequence[str] = (),
        turn_seconds: float = TURN_SECONDS,
        attempt_seconds: float = math.inf,  # in a hosted game, a slower model is asked again
    ) -> None:
        seats = episode.game.seats
        self.episode, self.turn_seconds = episode, turn_seconds
        self.attempt_seconds = attempt_seconds
        self.policies = list(policies) or [None] * seats
        self.strategies = list(strategies) or [""] * seats
        self.wording = wording or Wording()
        self.history: list[Decision] = []
        self._systems: dict[int, str] = {}
        self._offered: dict[tuple[int, int], Decision] = {}  # by turn and seat

    def prompt(self, view: View) -> Prompt:
        """What a model in that seat is sent."""
        bank, seat = self.episode.game.bank, view.seat
        if seat not in self._systems:
            self._systems[seat] = self._system(view)
        user = bank.further.get(self.wording.variant, bank).user(view, self.strategies[seat])
        return Prompt(self._systems[seat], user, bank.name, self.wording)

    def _system(self, view: View) -> str:
        episode, game, wording = self.episode, self.episode.game, self.wording.variant
        if isinstance(wording, OwnWording):
            role = game.roles[episode.roles[view.seat]]
            fields = {**episode.config.model_dump(), "alias": view.alias, "role": role}
            if own := wording.system(role, game.roles, {**fields, **game.bank.fields(view)}):
                return own
        return game.bank.system(view, game.bank.nearest(wording))

    def as_reply(self, move: Move) -> str:
        """The move as this table's prompts ask for it to be written."""
        unasked = self.episode.game.bank.form(self.wording.variant).unasked
        return to_json({key: value for key, value in move.to_json().items() if key not in unasked})

    def decision(self, seat: int) -> Decision:
        """The seat's decision in this turn. If the caller settles it, no policy is asked.

        A seat with no move to make has one too, for its view and its prompt.
        """
        key = self.episode.turn, seat
        if (decision := self._offered.get(key)) is None:
            decision = Decision(self, seat)
            if not self.episode.done:  # no turn would clear it, and a cycle is slow to free
                self._offered[key] = decision
        return decision

    def play_on(self, after_turn: Callable[[], object] | None = None) -> list[Decision]:
        """Plays until the caller is needed, and returns its open decisions, or none at the end."""
        while not self.episode.done:
            own = [self.decision(s) for s in self.episode.pending if self.policies[s] is None]
            if waiting := [each for each in own if each.move is None and self.is_own(each)]:
                return waiting
            self.play_turn()
            if after_turn:
                after_turn()
        return []

    def play_turn(self, deadline: float = math.inf) -> list[Decision]:
        """Asks the policy of every pending seat that has no move yet, and resolves the turn."""
        turn, offered = self.episode.turn, self._offered
        decisions = [offered.get((turn, s)) or Decision(self, s) for s in self.episode.pending]
        if undecided := [decision for decision in decisions if decision.move is None]:
            asked = [(decision, self._player(decision)) for decision in undecided]
            self._ask(asked, deadline)
        played = self.episode.play({each.seat: each.move for each in decisions if each.move})
        for decision in decisions:
            decision.move = played[decision.seat]
        self.history += decisions
        offered.clear()
        return decisions

    def _player(self, decision: Decision) -> AnyPolicy | None:
        return self.policies[decision.seat] if self.is_own(decision) else self.fallback_policy()

    def is_own(self, decision: Decision) -> bool:
        """Whether the seat's own policy makes this move."""
        return self.is_asked is None or self.is_asked(decision.view)

    def fallback_policy(self) -> Policy:
        """The baseline that moves for a player who gives no usable move."""
        game = self.episode.game
        policy = game.policies[game.fallback](game, self.episode.config)
        assert isinstance(policy, Policy)
        return policy

    def turns(self, deadline: float = math.inf) -> Iterator[list[Decision]]:
        """Plays turn by turn to the end, or to a `time.monotonic()` deadline that ends the game."""
        while not self.episode.done:
            if time.monotonic() >= deadline:
                self.episode.cut_short()
            else:
                yield self.play_turn(deadline=deadline)

    def play_out(self, deadline: float = math.inf) -> None:
        """Plays all of `turns`."""
        for _ in self.turns(deadline):
            pass

    def abandon(self) -> None:
        """From any thread: stops calling models. A turn that needs one raises CancelledError."""
        self.is_abandoned = True
        for call in self._calls:
            call.cancel()

    @property
    def failed_call(self) -> str:
        """Why the game is spoilt, if a failed call cost any seat a move. It then scores nobody."""
        return next(filter(None, (decision.failed_call for decision in self.history)), "")

    def check_calls(self) -> None:
        """For whoever pays a reward: raises FailedCalls if the game is spoilt."""
        if cause := self.failed_call:
            raise FailedCalls(f"a failed call spoilt the reward ({cause})")

    def conduct(self, seat: int) -> Counter[str]:
        """How the moves that the seat was asked for came about, with any tokens reported."""
        own = [each for each in self.history if each.seat == seat and self.is_own(each)]
        counts = Counter(dict.fromkeys(CONDUCT, 0) | {"moves": len(own)})
        for decision in own:
            assert decision.move
            counts["retries"] += max(len(decision.attempts) - 1, 0)
            counts["fallbacks"] += decision.move.origin == "fallback"
            counts["repaired_moves"] += bool(decision.move.repairs)
            for answer, refusal, _ in decision.attempts:
                counts["invalid_replies"] += bool(refusal)
                counts["cut_off"] += answer.cut_off
                counts["failed_calls"] += bool(answer.failure)
                counts.update({"partly_read": 1} if answer.partly_read else {})
                for key in ("input_tokens", "output_tokens"):
                    if (tokens := getattr(answer, key)) is not None:
                        counts[key] += tokens
        return counts

    def _ask(
        self, asked: list[tuple[Decision, AnyPolicy | None]], deadline: float = math.inf
    ) -> None:
        self._calls = calls = [
            background.submit(
                (ask_in_time if self.is_hosted or policy.origin != "model" else ask_patiently)(
                    decision, policy, deadline
                )
            )
            for decision, policy in asked
            if isinstance(policy, AsyncPolicy)
        ]
        try:
            for decision, policy in asked:
                if isinstance(policy, Policy):
                    answer = policy.respond(decision.view, decision.luck, self.wording)
                    decision.take(answer, policy.origin, retry=False)
            for call in () if self.is_abandoned else calls:
                background.result_of(call)
            if calls and self.is_abandoned:
                raise CancelledError
        finally:
            self._calls = ()
            for call in calls:
                call.cancel()
