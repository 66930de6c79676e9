"""All that decides a run's results: who plays whom, on which games, with what words and budget."""

import logging
import math
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, field_serializer

from cogsuite.base.errors import check_choice, check_integer
from cogsuite.base.seeds import Split, check_split, successive
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Opponents
from cogsuite.core.registry import load_game
from cogsuite.evaluation.one_seat import usual_games
from cogsuite.evaluation.scoresheet import Match
from cogsuite.evaluation.unusable import USUAL_RULE, OnInvalid
from cogsuite.kernels import Array
from cogsuite.language.wording import Wording, check_strategy
from cogsuite.play.decision import MAX_ATTEMPTS
from cogsuite.play.others import Mixture, load_others
from cogsuite.play.table import TURN_SECONDS
from cogsuite.policies.contents import contents_of
from cogsuite.policies.names import make_policy, public_name
from cogsuite.policies.policy import AnyPolicy, Attentive

SPOKEN_GAMES = 10
MAX_GAMES = 50_000_000  # in all, as their scores are held in memory
MAX_REPLAYS = 100
_UNSTORED = Field(exclude=True, repr=False)

log = logging.getLogger(__name__)


class Fixed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)


class Entrant(Fixed):
    name: str
    model: dict[str, Any] | None  # a language model's name, address and limits
    sha256: list[str]  # of what it plays from
    loaded: SkipValidation[AnyPolicy] = _UNSTORED  # so that what plays is what was hashed

    @property
    def told(self) -> bool:
        """Whether it is told who else is at each table."""
        return isinstance(self.loaded, Attentive) and not self.loaded.stated


class Rivals(Fixed):
    name: str
    policies: str
    held_out: bool
    roles: list[str]
    sha256: list[str]
    loaded: SkipValidation[Mixture] = _UNSTORED


class Plan(Fixed):
    game: str
    version: int
    variant: str
    settings: dict[str, Any]
    policies: list[Entrant]
    tables: list[Rivals]
    roles: list[str]
    seed: int
    split: Split | None
    games: int  # in each match
    bank: str
    wording: dict[str, Any]
    strategy: str
    turn_seconds: float
    attempts: int
    replays: int
    on_invalid: OnInvalid | None
    usual_tables: bool = Field(False, exclude=True)  # whether they are the game's, as none is named

    @field_serializer("turn_seconds")
    def _null_for_no_limit(self, seconds: float) -> float | None:
        return seconds if math.isfinite(seconds) else None

    @field_serializer("on_invalid")
    def _rule_in_force(self, rule: OnInvalid | None) -> OnInvalid:
        return rule or USUAL_RULE

    @property
    def seeds(self) -> Array:
        return successive(self.seed, self.games, self.split)

    @property
    def matches(self) -> list[Match]:
        return [
            Match(policy, table, self.roles.index(role))
            for table, rivals in enumerate(self.tables)
            for role in rivals.roles
            for policy in range(len(self.policies))
        ]

    @property
    def players(self) -> list[AnyPolicy]:
        others = (policy for table in self.tables for policy in table.loaded.policies)
        return [*(each.loaded for each in self.policies), *others]

    def keeping_tables(self, names: Sequence[object]) -> Self:
        """As a run at those tables resumes, whatever tables the game has gained since."""
        tables = [each for each in self.tables if each.name in names]
        if not (self.usual_tables and tables):
            return self
        roles = [role for role in self.roles if any(role in each.roles for each in tables)]
        return self.model_copy(update={"tables": tables, "roles": roles})

    def configure(self) -> tuple[Game, Config]:
        game = load_game(self.game)
        return game, game.config.of(self.variant, **self.settings)


def opponents_of(game: Game) -> Sequence[Opponents]:
    """Its own, or else one of each baseline and `random`, all held out but the fallback's."""
    names = *game.baselines, "random"
    return game.rating.opponents or [
        Opponents(f"{each}-v1", each, each != game.fallback) for each in names
    ]


def make_plan(
    game: Game,
    policies: Sequence[str],
    *,
    tables: Sequence[str] = (),
    roles: Sequence[str] = (),
    games: int | None = None,
    seed: int = 0,
    split: str | None = "validation",
    variant: str = "standard",
    wording: Wording | None = None,
    strategy: str = "",
    turn_seconds: float = TURN_SECONDS,
    replays: int = 1,
    on_invalid: OnInvalid | None = None,
    **settings: Any,
) -> Plan:
    """Loads every policy, so that a bad name is refused before anything is written or paid for.

    A table is one of the game's by name, or policies as `--others` takes them.
    """
    config = game.config.of(variant, **settings)
    if isinstance(policies, str) or not policies or not all(type(each) is str for each in policies):
        raise ValueError("the arena takes a list of one or more policies, each by its name")
    for what, names in ("policy", policies), ("table", tables), ("role", roles):
        shown = [public_name(name) for name in names]
        if twice := [name for name in shown if shown.count(name) > 1]:
            raise ValueError(f"the {what} {twice[0]!r} is named twice; name each once")
    if not turn_seconds > 0:
        raise ValueError(f"turn_seconds must be above 0, not {turn_seconds}")
    for role in roles:
        check_choice("role", role, game.roles)
    entrants = {name: make_policy(name, game, config) for name in policies}
    seated, rivals = list(entrants.values()), []
    for table, others in _seat_tables(game, config, tables):
        played = [role for role in table.roles or game.roles if not roles or role in roles]
        if played:
            rivals.append(
                Rivals(
                    name=public_name(table.name),
                    policies=public_name(table.policies),
                    held_out=table.held_out,
                    roles=played,
                    sha256=contents_of(*others.policies),
                    loaded=others,
                )
            )
            seated += others.policies
        elif tables:
            raise ValueError(f"the table {table.name!r} is only for {', '.join(table.roles)}")
    if not rivals:
        raise ValueError("no table fits these roles and settings; name one with --table")
    if games is None:
        games = usual_games(seated, SPOKEN_GAMES)
    most = MAX_GAMES // (len(policies) * sum(len(each.roles) for each in rivals))
    games = check_integer("games", games, 1, most)
    successive(seed, games, check_split(split))
    return Plan(
        game=game.name,
        version=game.version,
        variant=variant,
        settings=config.model_dump(),
        policies=[
            Entrant(
                name=public_name(name),
                model=_model_of(policy),
                sha256=contents_of(policy),
                loaded=policy,
            )
            for name, policy in entrants.items()
        ],
        tables=rivals,
        roles=[role for role in game.roles if any(role in each.roles for each in rivals)],
        seed=seed,
        split=check_split(split),
        games=games,
        bank=game.bank.name,
        wording=(wording or Wording())._asdict(),
        strategy=check_strategy(strategy),
        turn_seconds=turn_seconds,
        attempts=MAX_ATTEMPTS,
        replays=check_integer("replays", replays, 0, MAX_REPLAYS),
        on_invalid=on_invalid,
        usual_tables=not tables,
    )


def _seat_tables(
    game: Game, config: Config, names: Sequence[str]
) -> list[tuple[Opponents, Mixture]]:
    known, seated = {each.name: each for each in opponents_of(game)}, []
    for name in names or [name for name, each in known.items() if each.fits(config)]:
        table = known.get(name, Opponents(name, name))
        try:
            others = load_others(table.policies, game, config)
        except ValueError as error:
            if names:
                raise ValueError(
                    f"cannot seat the table {public_name(name)!r}: {error}. "
                    f"{game.title}'s own tables are {', '.join(known)}"
                ) from None
            log.warning("Leaving out the table %s: %s", name, error)
            continue
        if name in known and len(others.policies) == 1:
            others.policies[0].given_name = name  # the policy's own, with its version
        seated.append((table, others))
    return seated


def _model_of(policy: AnyPolicy) -> dict[str, Any] | None:
    name = getattr(policy, "name", None)
    return name.model_dump() if isinstance(name, BaseModel) else None
