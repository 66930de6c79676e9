"""How a name becomes a policy."""

import os
import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from cogsuite.base.errors import brief, check_choice
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.language.text import without_login
from cogsuite.policies.own_code import import_object, instance_of
from cogsuite.policies.policy import (
    AnyPolicy,
    AsyncPolicy,
    FunctionPolicy,
    NumericPolicy,
    Policy,
    RandomPolicy,
    Reply,
)
from cogsuite.policies.trained import TrainedPolicy

PolicySpec: TypeAlias = str | Path | AnyPolicy | type[AnyPolicy] | Callable[[Any], Reply]


class Kind(NamedTuple):
    maker: str  # imported on first use, and called with (argument, game, config)
    usage: str = ""  # for the list that an unknown name is answered with
    takes_trust: bool = False  # whether its files can hold code, which `trust=True` lets run


# A kind named `file.zip` opens the files with that ending.
KINDS = {
    "human": Kind("cogsuite.policies.human:Human", "human"),
    "claude": Kind("cogsuite.policies.models.claude:Claude", "claude:MODEL"),
    "openai": Kind("cogsuite.policies.models.openai_compatible:CompatibleModel", "openai:MODEL"),
    "inspect": Kind(
        "cogsuite.policies.models.inspect_model:InspectModel", "inspect:PROVIDER/MODEL"
    ),
    "hf": Kind("cogsuite.training.local_model:LocalModel", "hf:MODEL"),
    "file.npz": Kind("cogsuite.policies.network:Network"),
    "file.zip": Kind("cogsuite.training.checkpoint:Checkpoint", takes_trust=True),
}
GROUP = "cogsuite.policies"  # the entry points by which other packages add kinds
RUN_FILES = ("policy.npz", "policy.zip")  # what a run's folder plays; the first needs no torch

# Not an argument, since it must reach the names within a name, which a game's own code loads.
Loaded: TypeAlias = Mapping[object, AnyPolicy]  # by `key_of`
_naming_file: ContextVar[Path | None] = ContextVar("naming_file", default=None)


def make_policy(spec: PolicySpec, game: Game, config: Config) -> AnyPolicy:
    """The policy that `spec` stands for, made for those settings.

    That is a built-in name, `KIND:ARGUMENT`, a file or its folder, `module:NAME`, or what
    `module:NAME` names.
    """
    if isinstance(spec, Policy | AsyncPolicy):
        return spec
    if isinstance(spec, type):
        return instance_of(spec, game, config)
    if callable(spec):
        return FunctionPolicy(spec)
    if not isinstance(spec, str | Path):
        raise ValueError(f"a policy is a name, a path or a function of a view, not {brief(spec)}")
    policy = _load(str(spec), game, config)
    # Through `vars`, as a user's class may be frozen.
    vars(policy)["given_name"] = public_name(str(spec))
    return policy


def public_name(name: str) -> str:
    return without_trust(without_login(name))


def without_trust(name: str) -> str:
    """For a record. Trust changes no move, and only whoever runs a command can give it."""
    return re.sub(r"(?<=[?&])trust=true[?&]|[?&]trust=true\b(?![?&])", "", name)


@contextmanager
def named_by_a_file(path: Path) -> Iterator[None]:
    """Within it, only built-in policies and files of data load: anyone may have written `path`."""
    token = _naming_file.set(path)
    try:
        yield
    except ValueError as error:
        error.add_note(f"({path} names this opponent; to choose it yourself, give --others)")
        raise
    finally:
        _naming_file.reset(token)


def _require_the_users_word(name: str) -> None:
    if _naming_file.get():
        raise ValueError(f"loading {without_login(name)!r} could run code, so only you can name it")


def _load(name: str, game: Game, config: Config, trust: bool = False) -> AnyPolicy:
    if options := _options_of(name, game):
        return _with_options(*options, game, config, trust)
    built_in: dict[str, Callable[..., Policy]] = {**game.policies, "random": RandomPolicy}
    if name in built_in:
        return built_in[name](game, config)

    kind, _, argument = name.partition(":")
    if kind in game.policy_kinds:
        made: Policy = game.policy_kinds[kind](argument, game, config)
        return made

    if kind in game.mixtures:
        raise ValueError(f"{name!r} is a mixture of whole tables; give it by itself, as the others")

    kinds = _kinds()
    if kind not in kinds and (path := policy_file(name)):
        kind, argument = _file_kind(path), str(path)
        if not path.is_file():
            raise ValueError(f"there is no policy file {name!r}")
    elif kind in kinds:
        _require_the_users_word(name)
    if kind in kinds:
        maker = pkgutil.resolve_name(kinds[kind].maker)
        leave = {"trust": trust} if kinds[kind].takes_trust else {}
        policy: AnyPolicy = maker(argument, game, config, **leave)
        return policy
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        _require_the_users_word(name)
        return _import_policy(name, game, config)
    hint = f"; that folder holds no {' or '.join(RUN_FILES)}" if _exists(name) else ""
    usages = [*built_in, *(each.usage for each in kinds.values() if each.usage)]
    raise ValueError(
        f"unknown policy {brief(without_login(name))} for {game.title}{hint}; "
        f"use {', '.join(usages)}, the path of a policy file, or module:callable"
    )


def _options_of(name: str, game: Game) -> tuple[str, str] | None:
    """A file's or a built-in policy's name, and what follows its `?`. Kinds read their own."""
    stem, _, query = name.rpartition("?")
    kind = stem.partition(":")[0]
    if (
        not stem
        or _exists(name)
        or kind in _kinds()
        or (kind != stem and kind in game.policy_kinds)
    ):
        return None
    return stem, query


def _with_options(name: str, query: str, game: Game, config: Config, trust: bool) -> AnyPolicy:
    options = {key: value for key, _, value in (each.partition("=") for each in query.split("&"))}
    if "trust" in options:
        check_choice("value of trust", options["trust"], ["true", "false"])
        if trust := options["trust"] == "true":
            _require_the_users_word(f"{name}?{query}")
    policy = _load(name, game, config, trust)
    if not isinstance(policy, TrainedPolicy):
        raise ValueError(f"{brief(name)} takes no options; only a trained policy has a temperature")
    for key in options:
        check_choice("option", key, ["temperature", "trust"])
    value = options.get("temperature", policy.temperature)
    try:
        temperature = float(value)
    except ValueError:
        raise ValueError(f"a temperature must be a number, not {brief(value)}") from None
    return policy.at(temperature)


def make_policies(
    specs: Sequence[PolicySpec], game: Game, config: Config, loaded: Loaded | None = None
) -> list[AnyPolicy]:
    """A name that comes twice is loaded once, and one in `loaded` not at all."""
    keys, made = list(map(key_of, specs)), dict(loaded or {})
    for key, spec in zip(keys, specs, strict=True):
        if key not in made:
            made[key] = make_policy(spec, game, config)
    return [made[key] for key in keys]


def key_of(spec: PolicySpec) -> object:
    return spec if isinstance(spec, str | Path) else id(spec)


def _kinds() -> dict[str, Kind]:
    added = (each for each in entry_points(group=GROUP) if each.name not in KINDS)
    return KINDS | {each.name: Kind(f"{each.module}:{each.attr}") for each in added}


def policy_file(name: str) -> Path | None:
    """The file that a name stands for, if it is a policy file's path or a training run's folder."""
    name = _without_options(name)
    path = _path(name)
    if _exists(name) and path.is_dir():
        return next((path / each for each in RUN_FILES if (path / each).is_file()), None)
    return path if _file_kind(path) in _kinds() else None


def split_names(text: str) -> list[str]:
    """At the commas, but for those inside the path of a file or folder that is there."""
    pieces, names = text.split(","), []
    while pieces:
        joins = (",".join(pieces[:count]).strip() for count in range(len(pieces), 1, -1))
        whole = next((each for each in joins if _holds_a_path(each)), pieces[0])
        names.append(whole.strip())
        del pieces[: whole.count(",") + 1]
    return names


def _holds_a_path(text: str) -> bool:
    """By itself, after `ROLE=`, or after `KIND:`."""
    names = text, text.partition("=")[2].strip(), text.partition(":")[2]
    return any(map(names_a_path, names))


def names_a_path(name: str) -> bool:
    return _exists(_without_options(name))


def _without_options(name: str) -> str:
    return name if _exists(name) else re.sub(r"(\?\w+(=[^?,]*)?)+$", "", name)


def _path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111, as no shell expands a ~ inside a word


def _exists(name: str) -> bool:
    return bool(name) and os.path.exists(_path(name))  # noqa: PTH110, as it never raises


def _file_kind(path: Path) -> str:
    return f"file{path.suffix.lower()}"


def make_numeric(name: str, game: Game, config: Config) -> NumericPolicy:
    """For a policy's name inside another's, as in `bayes:hedge`."""
    policy = make_policy(name, game, config)
    if not isinstance(policy, NumericPolicy):
        raise ValueError(
            f"the policy {name!r} plays only in words, so its moves cannot be foreseen; "
            "name a built-in policy, a checkpoint or a NumericPolicy"
        )
    return policy


def _import_policy(name: str, game: Game, config: Config) -> AnyPolicy:
    found = import_object(name)
    if not callable(found) and not isinstance(found, Policy | AsyncPolicy):
        raise ValueError(f"the policy {name!r} is {brief(found)}, not a function of a view")
    policy = make_policy(found, game, config)
    vars(policy)["imported_as"] = name
    return policy
