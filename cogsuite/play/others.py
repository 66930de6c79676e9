"""The other players of a game: a table of policies by role, or a mixture of such tables."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from cogsuite.base.errors import brief, check_choice
from cogsuite.base.seeds import VALIDATION_EVERY
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.policies.names import (
    Loaded,
    PolicySpec,
    make_policies,
    names_a_path,
    public_name,
    split_names,
)
from cogsuite.policies.policy import AnyPolicy, NumericPolicy, name_of
from cogsuite.policies.randomness import draw_luck

MAX_TABLES = 10_000
# One policy, a dict by role, `ROLE=POLICY,...`, or the name of one of the game's mixtures. The
# fallback plays any role that is left out.
TableSpec: TypeAlias = PolicySpec | Mapping[str, PolicySpec] | None
_BEFORE_PLAY = -1  # the turn of the luck that picks a table, which no seat has


@dataclass(frozen=True, eq=False)
class Mixture:
    """Tables of loaded policies by role. The seed picks one of the parts, and then one of its
    tables, each with equal chances and with no regard to the deal.
    """

    tables: Sequence[Sequence[AnyPolicy]]
    parts: Array  # `[part, training or validation]`: where its tables start and stop
    names: Sequence[str]  # of the parts

    @classmethod
    def of(cls, given: "Mixture | Sequence[AnyPolicy]") -> "Mixture":
        """A table by role is a mixture of one."""
        if isinstance(given, Mixture):
            return given
        return cls([given], np.array([[[0, 1]] * 2]), [",".join(map(name_of, given))])

    @functools.cached_property
    def policies(self) -> list[AnyPolicy]:
        return distinct(policy for table in self.tables for policy in table)

    @functools.cached_property
    def places(self) -> Array:
        """`[table, role]`, among `policies`."""
        place_of = {id(each): place for place, each in enumerate(self.policies)}
        return np.array([[place_of[id(each)] for each in table] for table in self.tables], np.intp)

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(each, NumericPolicy) for each in self.policies)

    @property
    def name(self) -> str | list[str]:
        """As it would be given."""
        return self.names[0] if len(self.names) == 1 else list(self.names)

    def pick(self, seeds: Array) -> Array:
        """Each seed's place among the tables."""
        zeros = np.zeros(len(seeds), np.int64)
        if len(self.tables) == 1:
            return zeros
        part, within = (draw_luck(seeds, zeros + _BEFORE_PLAY, zeros + salt) for salt in (0, 1))
        is_validation = (seeds % VALIDATION_EVERY == 0).astype(np.intp)
        start, stop = self.parts[part % len(self.parts), is_validation].T
        places: Array = start + within % (stop - start)
        return places

    def place_of(self, seed: int) -> int:
        return int(self.pick(np.array([seed]))[0]) if len(self.tables) > 1 else 0

    def with_tables(self, tables: Iterable[Sequence[AnyPolicy]]) -> Self:
        """The same picks, of other policies."""
        return replace(self, tables=list(tables))


Others: TypeAlias = TableSpec | list[TableSpec] | Sequence[str] | Mixture  # a list is a mixture


def load_others(
    others: Others, game: Game, config: Config, loaded: Loaded | None = None
) -> Mixture:
    """Loads a table of opponents or a mixture, so that several envs can share its policies.

    A name that comes twice is loaded once.
    """
    if isinstance(others, Mixture):
        return others
    given: Sequence[Any] = others if isinstance(others, list | tuple) else [others]
    if not 1 <= len(given) <= MAX_TABLES:
        raise ValueError(f"a mixture has 1 to {MAX_TABLES:,} tables, not {len(given):,}")
    tables: list[TableSpec] = []
    parts = []
    for each in given:
        by_split = _named_mixture(each, game)
        edges = len(tables) + np.cumsum([0, *map(len, by_split)])
        parts.append([edges[:2], edges[-2:]])
        tables += [table for side in by_split for table in side]
    specs = [spec for table in tables for spec in _by_role(table, game)]
    policies, roles = make_policies(specs, game, config, loaded), len(game.roles)
    by_table = [policies[start : start + roles] for start in range(0, len(policies), roles)]
    return Mixture(by_table, np.array(parts), [_name(each, game) for each in given])


def policies_by_role(table: TableSpec, game: Game, config: Config) -> list[AnyPolicy]:
    """For what takes one table and no mixture, as a solver does."""
    return make_policies(_by_role(table, game), game, config)


def distinct(policies: Iterable[AnyPolicy]) -> list[AnyPolicy]:
    """By identity, as a user's class may have no hash."""
    return list({id(each): each for each in policies}.values())


def _named_mixture(given: TableSpec, game: Game) -> list[Sequence[TableSpec]]:
    """The tables for training seeds and for validation seeds, or else one list for both."""
    name, _, argument = given.partition(":") if isinstance(given, str) else ("", "", "")
    if name not in game.mixtures:
        return [[given]]
    tables = game.mixtures[name](argument)
    return [tables["train"], tables["validation"]]


def _by_role(table: TableSpec, game: Game) -> list[PolicySpec]:
    if isinstance(table, list | tuple):
        raise ValueError(f"a table is a policy or a dict by role, not {brief(table)}")
    if isinstance(table, str) and _is_by_role(table, game):
        pairs = [pair.partition("=") for pair in split_names(table)]
        table = {role.strip(): name.strip() for role, _, name in pairs}
        if len(table) < len(pairs):
            raise ValueError("a role is named twice among the other policies; name each once")
    if not isinstance(table, Mapping):
        return [game.fallback if table is None else table] * len(game.roles)
    for role in table:
        check_choice("role", role, game.roles)
    return [table.get(role, game.fallback) for role in game.roles]


def _is_by_role(table: str, game: Game) -> bool:
    """A path such as lr=3e-4/policy.npz only looks like a pair."""
    first = re.match(r"\s*(\w+)\s*=", table)
    return first is not None and (first[1] in game.roles or not names_a_path(table))


def _name(table: TableSpec, game: Game) -> str:
    if isinstance(table, Mapping):
        return ",".join(f"{role}={_name(policy, game)}" for role, policy in table.items())
    if table is None or isinstance(table, str | Path):
        return public_name(str(table or game.fallback))
    return getattr(table, "__name__", type(table).__name__)
