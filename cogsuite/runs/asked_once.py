"""A policy that plays in words, standing where a numeric one is needed."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from cogsuite.core.audit import Audit
from cogsuite.core.config import Config
from cogsuite.core.episode import Json, Move
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.language.wording import COMPACT, Wording
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy, MixingPolicy, name_of
from cogsuite.runs.meter import DryRun
from cogsuite.runs.runner import Games, Runner

T = TypeVar("T")

MAX_UNCAPPED_CALLS, MAX_VIEWS = 10_000, 2_000_000
_SMALLER = "solve a smaller game, as with --variant short-trial or fewer cards"


class Reading(NamedTuple):
    """An answer in numbers."""

    actions: tuple[tuple[int, ...], ...]  # equally likely
    is_usable: bool


class AskedOnce(MixingPolicy):
    """Asks about each view once, in a staged game where nobody speaks, and keeps the answer.

    An unusable reply does nothing. Until it is given a `runner`, it has one with no cache.
    """

    is_dear = True  # so a solver keeps its search small

    def __init__(
        self,
        policy: AnyPolicy,
        role: int,
        game: Game,
        config: Config,
        wording: Wording | None = None,
        turn_seconds: float = TURN_SECONDS,
    ) -> None:
        super().__init__(game, config)
        if policy.origin == "human":
            raise ValueError("a person cannot answer a solver's thousands of questions")
        self.policy: AnyPolicy | None = policy
        self.role, self.given_name = role, name_of(policy)
        self.mixes = role in audit_of(game).coin_roles
        self.wording, self.turn_seconds = wording or Wording(COMPACT), turn_seconds
        self.runner = Runner()
        self.readings: dict[bytes, Reading] = {}
        self.rehearsed: dict[bytes, None] | None = None  # while it only notes what it would ask
        self._asking = threading.Lock()

    def __getstate__(self) -> dict[str, object]:
        """A copy in a worker has the answers, and can pay for no more."""
        return vars(self) | {"policy": None, "runner": None, "_asking": None}

    def chances(self, views: Array) -> Array:
        chances = np.zeros((len(views), self.encoding.mask_size))
        rows = np.flatnonzero(audit_of(self.game).is_asked(views))
        known, each = np.unique(views[rows].view(f"V{views.itemsize}"), return_inverse=True)
        keys, table = known.tolist(), np.zeros((len(known), self.encoding.mask_size))
        new = [key for key in keys if key not in self.readings]
        if self.rehearsed is not None:
            return self._rehearse(views, new)
        if new:
            self._learn(new)
        for row, key in zip(table, keys, strict=True):
            actions = self.readings[key].actions
            np.add.at(row, self.encoding.starts + actions, 1 / len(actions))
        chances[:, self.encoding.starts] = 1
        chances[rows] = table[each]
        return chances

    def ask(self, keys: Sequence[bytes], asking: int = 1) -> dict[bytes, Reading]:
        """Of views as bytes. Each `asking` has replies of its own in the cache."""
        found: dict[bytes, Reading] = {}
        with closing(self.runner.play(_Questions(self, asking), keys, list)) as bundles:
            for bundle in bundles:
                found.update(bundle)
                self.runner.progress(len(bundle))
        return found

    @property
    def is_paid(self) -> bool:
        return isinstance(self.policy, AsyncPolicy) and getattr(self.policy, "is_remote", True)

    def unpaid(self, keys: Sequence[bytes]) -> int:
        """How many calls those views would add to a bill."""
        if not self.is_paid:
            return 0
        if not (cache := self.runner.meter.cache):
            return len(keys)
        questions, forecast = _Questions(self, 1), DryRun(cache.folder)
        forecast.rehearse(keys, questions.deal, questions.kind)
        return forecast.forecast.calls

    def _learn(self, keys: list[bytes]) -> None:
        if self.policy is None:
            raise ValueError(f"{self.given_name} cannot be asked from a worker; use --workers 1")
        with self._asking:
            keys = [key for key in keys if key not in self.readings]
            _refuse_a_large_bill(self.runner, [(self, keys)])
            self.readings |= self.ask(keys)

    def _rehearse(self, views: Array, new: list[bytes]) -> Array:
        """The fallback answers in its place."""
        assert self.rehearsed is not None
        self.rehearsed |= dict.fromkeys(new)
        if len(self.rehearsed) > MAX_VIEWS:
            raise ValueError(f"that needs over {MAX_VIEWS:,} of a model's answers; {_SMALLER}")
        fallback = self.game.policies[self.game.fallback](self.game, self.config)
        actions = fallback.act(views, np.zeros(len(views), np.int64))
        chances = np.zeros((len(views), self.encoding.mask_size))
        np.put_along_axis(chances, self.encoding.starts + actions, 1, axis=1)
        return chances


def audit_of(game: Game) -> Audit:
    if game.audit is None:
        raise ValueError(
            f"{game.title}'s solver takes only numeric policies, such as a built-in or a "
            "checkpoint; score any other with `cogsuite eval`"
        )
    return game.audit


def rehearse(work: Callable[[], object], asked: Sequence[AskedOnce]) -> list[list[bytes]]:
    """The new views that `work` puts to each. If they depend on its answers, that is a guess."""
    for each in asked:
        each.rehearsed = {}
    try:
        if asked:
            work()
        return [list(each.rehearsed or ()) for each in asked]
    finally:
        for each in asked:
            each.rehearsed = None


def pay_for(
    work: Callable[[], T],
    asked: Sequence[AskedOnce],
    runner: Runner,
    views: Sequence[Sequence[bytes]] | None = None,
    later: int = 0,
) -> T:
    """Does work that asks those policies, unless its rehearsal, `views`, shows too large a bill.

    The bill includes `later` paid calls that may follow.
    A dry run adds them to its forecast, and gives what the fallback's answers would lead to.
    """
    needed = list(zip(asked, rehearse(work, asked) if views is None else views, strict=True))
    for each, keys in needed:
        each.runner = runner
        if isinstance(runner.meter, DryRun):
            each.ask(keys)
            each.rehearsed = {}
    if not isinstance(runner.meter, DryRun):
        _refuse_a_large_bill(runner, needed, later)
    return work()


def _refuse_a_large_bill(
    runner: Runner, needed: Sequence[tuple[AskedOnce, Sequence[bytes]]], later: int = 0
) -> None:
    paid = runner.meter.calls + later
    if runner.meter.token_cap or paid + sum(len(keys) for _, keys in needed) <= MAX_UNCAPPED_CALLS:
        return
    unpaid = sum(each.unpaid(keys) for each, keys in needed)
    if (unpaid or later) and paid + unpaid > MAX_UNCAPPED_CALLS:
        raise ValueError(
            f"that may need {paid + unpaid:,} paid calls, and more than {MAX_UNCAPPED_CALLS:,} "
            f"need a --token-cap; give one, or {_SMALLER}"
        )


class _OneTurn(Table):
    retries_replies = False
    asked_seat: int

    def turns(self, deadline: float = float("inf")) -> Iterator[list[Decision]]:
        yield self.play_turn(deadline)


@dataclass
class _Questions(Games[bytes, tuple[bytes, Reading]]):
    asked: AskedOnce
    asking: int

    @property
    def policies(self) -> list[AnyPolicy]:
        return [self.asked.policy] if self.asked.policy else []

    def deal(self, job: bytes) -> Table:
        asked, game = self.asked, self.asked.game
        record = np.frombuffer(job, game.kernels.view_record)
        episode, seat = audit_of(game).stage(asked.config, record)
        episode.seed = -self.asking  # which no game of a run has, so none shares its replies
        episode.names = tuple(asked.given_name if x == seat else "" for x in range(game.seats))
        table = _OneTurn(episode, wording=asked.wording, turn_seconds=asked.turn_seconds)
        table.policies = [table.fallback_policy()] * game.seats
        table.policies[seat], table.asked_seat, table.unaided_seats = asked.policy, seat, (seat,)
        return table

    def result(self, job: bytes, table: Table) -> tuple[bytes, Reading]:
        assert isinstance(table, _OneTurn)
        game = self.asked.game
        (decision,) = (each for each in table.history if each.seat == table.asked_seat)
        assert decision.move
        moves: list[Move] = [decision.move]
        if (is_idle := decision.move.origin == "fallback") and game.idle_move:
            moves = [game.idle_move(decision.view, luck) for luck in range(1 + self.asked.mixes)]
        actions = (audit_of(game).action_of(decision.view, move).tolist() for move in moves)
        return job, Reading(tuple(map(tuple, actions)), not is_idle)

    def about(self, job: bytes, decision: Decision, attempt: Attempt) -> Json:
        name = f"view-{hashlib.sha256(job).hexdigest()[:16]}-{self.asking}"
        return {"episode": name, "scored_policy": self.asked.given_name, "table": None}
