"""A user's own code as a policy: finding `module:NAME`, and making an instance of a class."""

import inspect
import pkgutil
import sys
from typing import Any

from cogsuite.base.errors import place_in
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.policies.contents import noting_files
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy, NumericPolicy, Policy


def import_object(name: str) -> Any:
    # No sooner: libraries try optional imports, which a folder that was sent could supply.
    if "" not in sys.path:
        sys.path.append("")
    try:
        with noting_files(name):
            return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, OSError) as error:
        where = f"{name!r}{place_in(name, error)}"
        raise ValueError(f"cannot load the policy {where}: {error}") from error


def instance_of(kind: type, game: Game, config: Config) -> AnyPolicy:
    """Its `__init__` is given the game and the config, if it takes them."""
    name = f"{kind.__module__}:{kind.__qualname__}"
    if not issubclass(kind, Policy | AsyncPolicy):
        raise ValueError(
            f"the class {name!r} is no policy; subclass cogsuite's Policy, NumericPolicy, "
            "MixingPolicy or AsyncPolicy, or name a function of a view"
        )
    if inspect.isabstract(kind):
        missing = " and ".join(sorted(kind.__abstractmethods__))
        raise ValueError(f"cannot make the policy {name!r}: it must define {missing}")
    try:
        call = _arguments(kind, game, config)
    except TypeError as error:
        raise ValueError(
            f"cannot make the policy {name!r}, which is given only game and config: {error}; "
            "give its other arguments defaults, or name an instance of it"
        ) from None
    try:
        with noting_files(name):
            policy: AnyPolicy = kind(*call.args, **call.kwargs)
    except Exception as error:  # a user's __init__ may raise anything
        fault = f"{type(error).__name__}: {error}"
        raise ValueError(
            f"cannot make the policy {name!r}{place_in(name, error)}: {fault}"
        ) from error
    if isinstance(policy, NumericPolicy) and not hasattr(policy, "encoding"):
        raise ValueError(f"the __init__ of {name!r} must call super().__init__(game, config)")
    return policy


def _arguments(kind: type, game: Game, config: Config) -> inspect.BoundArguments:
    """By name, or else in the order of `NumericPolicy`'s. Raises TypeError if neither fits."""
    signature = inspect.signature(kind)
    offered = {"game": game, "config": config}
    named = {key: value for key, value in offered.items() if key in signature.parameters}
    needed = sum(
        each.default is each.empty and each.kind is not each.VAR_KEYWORD
        for each in signature.parameters.values()
    )
    if len(named) < min(needed, len(offered)) and (named or issubclass(kind, NumericPolicy)):
        return signature.bind(game, config)
    return signature.bind(**named)
