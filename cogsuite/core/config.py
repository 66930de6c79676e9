"""A game's settings."""

from collections.abc import Mapping, Set
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from cogsuite.base.errors import brief, check_choice


class Config(BaseModel):
    """Each game declares its settings as fields, and its variants as named sets of them."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")
    # Named sets of settings, for `of` and `--variant`.
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {"standard": {}}
    # Settings that a release has lacked. Their defaults must give the game as it was then.
    added_later: ClassVar[Set[str]] = frozenset()

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if taken := sorted(cls.model_fields.keys() & {"seed", "variant", "names", "sampled"}):
            raise TypeError(f"episodes and replays use the name {taken[0]!r}; rename that setting")

    @classmethod
    def of(cls, variant: str = "standard", /, **settings: Any) -> Self:
        """The variant with `settings` laid over it. Raises ValueError naming what is wrong."""
        check_choice("variant", variant, cls.variants)
        known = cls.model_fields
        for key, value in settings.items():
            check_choice("setting", key, known)
            settings[key] = value.item() if isinstance(value, np.generic) else value
        try:
            return cls(**{**cls.variants[variant], **settings})
        except ValidationError as error:
            raise ValueError(explain(error)) from None

    @classmethod
    def completed(cls, stored: Any) -> Any:
        """Settings from a file, in which one that is missing means its default."""
        return cls().model_dump() | stored if isinstance(stored, dict) else stored

    def as_first_written(self) -> dict[str, Any]:
        """For text that names a game, and so must not change when the game gains a setting."""
        unused = self.added_later - self.model_dump(exclude_defaults=True).keys()
        return self.model_dump(exclude=set(unused))


def explain(error: ValidationError) -> str:
    """The first few faults on one line, each with its key and the value given."""
    faults = []
    for fault in error.errors(include_url=False)[:3]:
        where = ".".join(map(plain_key, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        if where and fault["type"] not in ("missing", "extra_forbidden", "value_error"):
            message += f", not {brief(fault['input']):.200}"
        faults.append(f"{where}: {message}" if where else message)
    return "; ".join(faults)


def plain_key(key: object) -> str:
    """For a message. A key from outside may be of any length, and hold control characters."""
    return key if isinstance(key, str) and key.isidentifier() and len(key) <= 40 else brief(key)
