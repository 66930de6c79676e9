"""Policies by name, and who sits in which role."""

import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from cogsuite.config import Config
from cogsuite.errors import brief, check_choice
from cogsuite.game import Game
from cogsuite.policy import (
    AnyPolicy,
    AsyncPolicy,
    FunctionPolicy,
    NumericPolicy,
    Policy,
    RandomPolicy,
    Reply,
)

GROUP = "cogsuite.policies"
ANY_ROLE = "any"

PolicySpec: TypeAlias = str | Path | AnyPolicy | Callable[[Any], Reply]
Others: TypeAlias = PolicySpec | Mapping[str, PolicySpec] | None


@runtime_checkable
class Attentive(Protocol):
    """A policy that plays better for knowing who else is at the table."""

    stated: bool  # whether it knows already, in which case `told` changes nothing

    def told(self, by_role: Sequence[AnyPolicy]) -> NumericPolicy:
        """Itself as it would play at that table. It is not changed."""


def make_policy(spec: PolicySpec, game: Game, config: Config) -> AnyPolicy:
    """A built-in name, `KIND:ARGUMENT`, a checkpoint's path, `module:callable`, or an object.

    Kinds are entry points, each called with (argument, game, config). One named `file.zip`
    opens the files with that ending.
    """
    if isinstance(spec, Policy | AsyncPolicy):
        return spec
    if callable(spec):
        return FunctionPolicy(spec)
    if not isinstance(spec, str | Path):
        raise ValueError(f"a policy is a name, a path or a function of a view, not {brief(spec)}")
    name = str(spec)
    built_in = {**game.policies, "random": RandomPolicy}
    if name in built_in:
        return built_in[name](game, config)

    kind, _, argument = name.partition(":")
    if kind in game.policy_kinds:
        return game.policy_kinds[kind](argument, game, config)

    kinds = entry_points(group=GROUP)
    if kind not in kinds.names:
        kind, argument = f"file{Path(name).suffix}", name
        if kind in kinds.names and not Path(name).is_file():
            raise ValueError(f"there is no policy file {name!r}")
    if kind in kinds.names:
        policy: AnyPolicy = kinds[kind].load()(argument, game, config)
        return policy
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return make_policy(_import_callable(name), game, config)
    raise ValueError(
        f"unknown policy {brief(name)} for {game.title}; use {', '.join(built_in)}, human, "
        "claude:MODEL, openai:MODEL, hf:MODEL, the path of a policy file, or module:callable"
    )


def make_numeric(name: str, game: Game, config: Config) -> NumericPolicy:
    """For a policy's name inside another's, as in `bayes:hedge`."""
    policy = make_policy(name, game, config)
    if not isinstance(policy, NumericPolicy):
        raise ValueError(
            f"the policy {name!r} plays only in words, so its moves cannot be foreseen; "
            "name a built-in policy, a checkpoint or a NumericPolicy"
        )
    return policy


def tell(policy: AnyPolicy, by_role: Sequence[AnyPolicy]) -> AnyPolicy:
    return policy.told(by_role) if isinstance(policy, Attentive) else policy


def introduce(by_role: Sequence[AnyPolicy]) -> list[AnyPolicy]:
    """Tells each policy of a table who the others are, as they were before being told."""
    told = {policy: tell(policy, by_role) for policy in dict.fromkeys(by_role)}
    return [told[policy] for policy in by_role]


def _import_callable(name: str) -> PolicySpec:
    try:
        found: PolicySpec = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the policy {name!r}: {error}") from error
    if not callable(found) and not isinstance(found, Policy | AsyncPolicy):
        raise ValueError(f"the policy {name!r} is {brief(found)}, not a function of a view")
    return found


def policies_by_role(others: Others, game: Game, config: Config) -> list[AnyPolicy]:
    """From one policy, a dict by role, or `ROLE=POLICY,...`. Other roles get the fallback."""
    if isinstance(others, str) and re.match(r"\s*\w+\s*=", others):
        pairs = [pair.partition("=") for pair in others.split(",")]
        others = {role.strip(): name.strip() for role, _, name in pairs}
        if len(others) < len(pairs):
            raise ValueError("a role is named twice among the other policies; name each once")
    if not isinstance(others, Mapping):
        only = make_policy(game.fallback if others is None else others, game, config)
        return [only] * len(game.roles)
    for role in others:
        check_choice("role", role, game.roles)
    return make_policies([others.get(role, game.fallback) for role in game.roles], game, config)


def make_policies(specs: list[PolicySpec], game: Game, config: Config) -> list[AnyPolicy]:
    """A name that comes twice is loaded once."""
    made = {spec: make_policy(spec, game, config) for spec in dict.fromkeys(specs)}
    return [made[spec] for spec in specs]


def role_index(role: str | None, game: Game) -> int | None:
    """None stands for whichever role the seed deals to seat 0."""
    role = (game.default_role or ANY_ROLE) if role is None else role
    check_choice("role", role, (*game.roles, ANY_ROLE))
    return None if role == ANY_ROLE else game.roles.index(role)


def seat_of(role: int | None, roles: Sequence[int]) -> int:
    """Where a learner of that role sits, given each seat's role."""
    return 0 if role is None else roles.index(role)
