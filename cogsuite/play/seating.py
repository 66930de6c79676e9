"""Who sits where. `seat` is the one way from players to a table."""

import enum
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, TypeAlias

import numpy as np

from cogsuite.base.errors import check_choice
from cogsuite.core.config import Config
from cogsuite.core.episode import AnyEpisode
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.language.wording import Wording
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.names import PolicySpec, make_policies, names_a_path, split_names
from cogsuite.policies.policy import AnyPolicy, Attentive

ANY_ROLE = "any"
_WHAT_TO_ASK = f"ask for a role that every game deals, or for {ANY_ROLE!r}"


class Caller(enum.Enum):
    """In place of a policy: whoever holds the table decides that seat's moves."""

    CALLER = enum.auto()


CALLER: Final = Caller.CALLER

# One policy, a dict by role, or `ROLE=POLICY,...`. The fallback plays any role that is left out.
Others: TypeAlias = PolicySpec | Mapping[str, PolicySpec] | None
Players: TypeAlias = Others | list[PolicySpec] | Caller  # a list is by seat, from seat 0


class Subject(NamedTuple):
    """The one player who is learning or being scored. It takes the first seat of its role."""

    policy: PolicySpec | Caller
    role: int | None  # None: seat 0, whichever role that is dealt


@dataclass(frozen=True)
class ByRole:
    """Players who follow the deal, so that what they are told holds in every game."""

    by_role: Sequence[AnyPolicy]  # empty if the caller plays every seat
    subjects_policy: AnyPolicy | None

    def seated(self, roles: Sequence[int], own: int | None) -> list[AnyPolicy | None]:
        """By seat, given each seat's role and the subject's seat."""
        others = (self.by_role[role] if self.by_role else None for role in roles)
        return [self.subjects_policy if seat == own else each for seat, each in enumerate(others)]


@dataclass(frozen=True)
class BySeat:
    """Players who keep their seats, and are told who has which role in each deal."""

    by_seat: Sequence[AnyPolicy]
    subjects_policy: AnyPolicy | None
    absent: Sequence[AnyPolicy]  # by role, for one that is not dealt; empty if nobody is told
    # By places in `_players`, which survive pickling. Working out a told policy can take seconds.
    _told: dict[tuple[int, ...], list[AnyPolicy]] = field(default_factory=dict)

    @property
    def by_role(self) -> Sequence[AnyPolicy]:
        return ()

    @property
    def _players(self) -> list[AnyPolicy]:
        own = [self.subjects_policy] if self.subjects_policy else []
        return _distinct([*self.by_seat, *own, *self.absent])

    def seated(self, roles: Sequence[int], own: int | None) -> list[AnyPolicy | None]:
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
    def by_role(self) -> Sequence[AnyPolicy]:
        """Empty if the players sit by seat, or if there are none."""
        return self.players.by_role

    @property
    def subjects_policy(self) -> AnyPolicy | None:
        return self.players.subjects_policy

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
            self.players.seated(episode.roles, own),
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
    if players is CALLER:
        specs = []
    elif isinstance(players, list):
        specs = _by_seat(players, game)
    else:
        specs = _by_role(players, game)
    own = [subject.policy] if subject and subject.policy is not CALLER else []
    policies = make_policies([*specs, *own], game, config)
    policy = policies.pop() if own else None
    told = told and any(map(_waits_to_be_told, (*policies, policy)))
    loaded: ByRole | BySeat
    if isinstance(players, list):
        loaded = BySeat(policies, policy, policies_by_role(None, game, config) if told else ())
    elif told and policies:
        loaded = _tell_everyone(policies, policy, subject and subject.role, game, config)
    else:
        loaded = ByRole(policies, policy)
    return Seating(game, config, loaded, subject, wording, strategy, turn_seconds, attempt_seconds)


def policies_by_role(others: Others, game: Game, config: Config) -> list[AnyPolicy]:
    """For a batch or a solver, which need no table. `introduce` tells them of each other."""
    return make_policies(_by_role(others, game), game, config)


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
    told = {id(policy): tell(policy, table or by_role) for policy in _distinct(by_role)}
    return [told[id(policy)] for policy in by_role]


def _distinct(policies: Iterable[AnyPolicy]) -> list[AnyPolicy]:
    """By identity, as a user's class may have no hash."""
    return list({id(each): each for each in policies}.values())


def _waits_to_be_told(policy: AnyPolicy | None) -> bool:
    return isinstance(policy, Attentive) and not policy.stated


def _tell_everyone(
    by_role: list[AnyPolicy], own: AnyPolicy | None, role: int | None, game: Game, config: Config
) -> ByRole:
    if own and role is not None and game.episode(0, **config.model_dump()).roles.count(role) == 1:
        seated = [own if each == role else policy for each, policy in enumerate(by_role)]
        others = introduce(by_role, seated)  # as the subject is the whole role
    else:
        others = introduce(by_role)
    return ByRole(others, own and tell(own, others))


def _by_seat(players: list[PolicySpec], game: Game) -> list[PolicySpec]:
    if len(players) > game.seats:
        raise ValueError(f"got {len(players)} players; {game.title} has {game.seats} seats")
    return [*players, *[game.fallback] * (game.seats - len(players))]


def _by_role(others: Others, game: Game) -> list[PolicySpec]:
    if isinstance(others, str) and _is_by_role(others, game):
        pairs = [pair.partition("=") for pair in split_names(others)]
        others = {role.strip(): name.strip() for role, _, name in pairs}
        if len(others) < len(pairs):
            raise ValueError("a role is named twice among the other policies; name each once")
    if not isinstance(others, Mapping):
        return [game.fallback if others is None else others] * len(game.roles)
    for role in others:
        check_choice("role", role, game.roles)
    return [others.get(role, game.fallback) for role in game.roles]


def _is_by_role(others: str, game: Game) -> bool:
    """A path such as lr=3e-4/policy.npz only looks like a pair."""
    first = re.match(r"\s*(\w+)\s*=", others)
    return first is not None and (first[1] in game.roles or not names_a_path(others))
