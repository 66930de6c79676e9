"""Who sits where. `seat` is the one way from players to a table."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, TypeAlias

import numpy as np

from cogsuite.base.errors import check_choice
from cogsuite.core.config import Config
from cogsuite.core.episode import AnyEpisode
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.language.wording import Wording
from cogsuite.play.others import Mixture, Others, TableSpec, distinct, load_others, policies_by_role
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.names import (
    PolicySpec,
    key_of,
    make_policies,
    make_policy,
)
from cogsuite.policies.policy import AnyPolicy, Attentive

ANY_ROLE = "any"
_WHAT_TO_ASK = f"ask for a role that every game deals, or for {ANY_ROLE!r}"


class Caller(enum.Enum):
    """In place of a policy: whoever holds the table decides that seat's moves."""

    CALLER = enum.auto()


CALLER: Final = Caller.CALLER

Players: TypeAlias = TableSpec | Mixture | list[PolicySpec] | Caller  # a list is by seat, from 0


class Subject(NamedTuple):
    """The one player who is learning or being scored. It takes the first seat of its role."""

    policy: PolicySpec | Caller
    role: int | None  # None: seat 0, whichever role that is dealt


@dataclass(frozen=True)
class ByRole:
    """Players who follow the deal, so that what they are told holds in every game."""

    others: Mixture | None  # None if the caller plays every seat
    subjects_policies: Sequence[AnyPolicy | None]  # as it plays at each of the mixture's tables

    def seated(self, seed: int, roles: Sequence[int], own: int | None) -> list[AnyPolicy | None]:
        """By seat, given each seat's role and the subject's seat."""
        place = self.others.place_of(seed) if self.others else 0
        others = (self.others.tables[place][role] if self.others else None for role in roles)
        subject = self.subjects_policies[place]
        return [subject if seat == own else each for seat, each in enumerate(others)]


@dataclass(frozen=True)
class BySeat:
    """Players who keep their seats, and are told who has which role in each deal."""

    by_seat: Sequence[AnyPolicy]
    subjects_policy: AnyPolicy | None
    absent: Sequence[AnyPolicy]  # by role, for one that is not dealt; empty if nobody is told
    # By places in `_players`, which survive pickling. Working out a told policy can take seconds.
    _told: dict[tuple[int, ...], list[AnyPolicy]] = field(default_factory=dict)

    @property
    def _players(self) -> list[AnyPolicy]:
        own = [self.subjects_policy] if self.subjects_policy else []
        return distinct([*self.by_seat, *own, *self.absent])

    def seated(self, seed: int, roles: Sequence[int], own: int | None) -> list[AnyPolicy | None]:
        """A role that several players share is taken for the one in most of its seats."""
        policies = list(self.by_seat)
        if own is not None and self.subjects_policy:
            policies[own] = self.subjects_policy
        if self.absent:
            policies = self._tell(policies, roles)
        callers = None if self.subjects_policy else own
        return [None if seat == callers else each for seat, each in enumerate(policies)]

    def _tell(self, policies: list[AnyPolicy], roles: Sequence[int]) -> list[AnyPolicy]:
        players = self._players
        place_of = {id(each): place for place, each in enumerate(players)}
        places, leaders = [place_of[id(each)] for each in policies], []
        for role, absent in enumerate(self.absent):
            held = [place for place, dealt in zip(places, roles, strict=True) if dealt == role]
            leaders.append(max(sorted(held), key=held.count, default=place_of[id(absent)]))
        if (key := tuple(leaders)) not in self._told:
            by_role = [players[place] for place in leaders]
            self._told[key] = [tell(each, by_role) for each in players]
        return [self._told[key][place] for place in places]


@dataclass(frozen=True)
class Seating:
    """Loaded players, for any number of games. Where there is no policy, the caller decides."""

    game: Game
    config: Config
    players: ByRole | BySeat
    subject: Subject | None
    wording: Wording | None
    strategy: str
    turn_seconds: float
    attempt_seconds: float

    @property
    def by_role(self) -> ByRole:
        assert isinstance(self.players, ByRole)
        return self.players

    @property
    def others(self) -> Mixture:
        """Of players who sit by role, as they play once they have been told."""
        assert self.by_role.others
        return self.by_role.others

    def deal(self, seed: int | None, wording: Wording | None = None) -> Table:
        return self.around(self.game.episode(seed, **self.config.model_dump()), wording)

    def around(self, episode: AnyEpisode, wording: Wording | None = None) -> Table:
        """A table for a game that is dealt already, and perhaps under way."""
        seats, own = self.game.seats, None
        strategies = [self.strategy] * seats
        if self.subject:
            if (role := self.subject.role) is not None and role not in episode.roles:
                raise _not_dealt(self.game, role, episode.seed)
            own = seat_of(role, episode.roles)
            strategies = [self.strategy if each == own else "" for each in range(seats)]
        return Table(
            episode,
            self.players.seated(episode.seed, episode.roles, own),
            wording=wording or self.wording,
            strategies=strategies,
            turn_seconds=self.turn_seconds,
            attempt_seconds=self.attempt_seconds,
        )


def seat(
    game: Game,
    config: Config | None = None,
    players: Players = None,
    *,
    subject: Subject | None = None,
    told: bool = True,
    wording: Wording | None = None,
    strategy: str = "",
    turn_seconds: float = TURN_SECONDS,
    attempt_seconds: float = math.inf,
) -> Seating:
    """Loads each player once. The result deals tables, as in `seat(game).deal(7).play_out()`.

    A policy that plays better for knowing the others, such as plain `bayes`, is told who they are.
    With `told=False` it takes them for the fallback. `strategy` goes into the subject's prompts, or
    into every seat's if there is no subject.
    """
    config = game.config() if config is None else config
    own, known = None, {}
    if subject and subject.policy is not CALLER:
        own = known[key_of(subject.policy)] = make_policy(subject.policy, game, config)
    loaded: ByRole | BySeat
    if players is CALLER:
        loaded = ByRole(None, [own])
    elif isinstance(players, list):
        policies = make_policies(_by_seat(players, game), game, config, known)
        told = told and any(map(_waits_to_be_told, (*policies, own)))
        loaded = BySeat(policies, own, policies_by_role(None, game, config) if told else ())
    else:
        others = load_others(players, game, config, known)
        loaded = ByRole(others, [own] * len(others.tables))
        if told and any(map(_waits_to_be_told, (*others.policies, own))):
            loaded = _tell_everyone(others, own, subject and subject.role, game, config)
    return Seating(game, config, loaded, subject, wording, strategy, turn_seconds, attempt_seconds)


def told_others(others: Others, game: Game, config: Config) -> Mixture:
    """Loads them, and tells any that wants to know who is at its table."""
    return seat(game, config, load_others(others, game, config)).others


def role_index(role: str | None, game: Game) -> int | None:
    """None stands for whichever role the seed deals to seat 0."""
    role = (game.default_role or ANY_ROLE) if role is None else role
    check_choice("role", role, (*game.roles, ANY_ROLE))
    return None if role == ANY_ROLE else game.roles.index(role)


def seat_of(role: int | None, roles: Sequence[int]) -> int:
    """Where a subject of that role sits, given each seat's role."""
    if role is not None and role not in roles:
        raise ValueError(f"this game deals no seat the role that was asked for; {_WHAT_TO_ASK}")
    return 0 if role is None else roles.index(role)


def seats_of(role: int | None, game: Game, roles: Array, seeds: Array) -> Array:
    """`seat_of` in each game of a batch."""
    if role is None:
        return np.zeros(len(roles), np.int64)
    seats: Array = (roles == role).argmax(axis=1)
    if (lacking := (seats == 0) & (roles[:, 0] != role)).any():
        raise _not_dealt(game, role, seeds[lacking.argmax()])
    return seats


def _not_dealt(game: Game, role: int, seed: int) -> ValueError:
    fault = f"seed {seed} of {game.title} deals no seat the role {game.roles[role]!r}"
    return ValueError(f"{fault}; {_WHAT_TO_ASK}")


def tell(policy: AnyPolicy, by_role: Sequence[AnyPolicy]) -> AnyPolicy:
    if not isinstance(policy, Attentive):
        return policy
    told = policy.told(by_role)
    vars(told)["given_name"] = policy.given_name
    return told


def introduce(
    by_role: Sequence[AnyPolicy], table: Sequence[AnyPolicy] | None = None
) -> list[AnyPolicy]:
    """Tells each policy who is at the table: by default themselves, as they were until now."""
    told = {id(policy): tell(policy, table or by_role) for policy in distinct(by_role)}
    return [told[id(policy)] for policy in by_role]


def _waits_to_be_told(policy: AnyPolicy | None) -> bool:
    return isinstance(policy, Attentive) and not policy.stated


def _tell_everyone(
    others: Mixture, own: AnyPolicy | None, role: int | None, game: Game, config: Config
) -> ByRole:
    if not (
        own and role is not None and game.episode(0, **config.model_dump()).roles.count(role) == 1
    ):
        role = None  # only a subject that is the whole of its role stands for that role
    tables = [
        introduce(table, [own if own and place == role else x for place, x in enumerate(table)])
        for table in others.tables
    ]
    return ByRole(others.with_tables(tables), [own and tell(own, table) for table in tables])


def _by_seat(players: list[PolicySpec], game: Game) -> list[PolicySpec]:
    if len(players) > game.seats:
        raise ValueError(f"got {len(players)} players; {game.title} has {game.seats} seats")
    return [*players, *[game.fallback] * (game.seats - len(players))]
