"""What follows the colon in a model policy's name: `MODEL[@URL][?OPTION=VALUE&...]`."""

import re
from typing import Any, Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cogsuite.config import Config, explain
from cogsuite.game import Game
from cogsuite.policy import AsyncPolicy


class ModelName(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field(min_length=1)
    url: str | None = None
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)

    @classmethod
    def parse(cls, argument: str) -> Self:
        name, _, query = argument.partition("?")
        model, *url = re.split(r"@(?=https?://)", name, maxsplit=1)
        options = dict(parse_qsl(query, keep_blank_values=True))
        try:
            return cls.model_validate({**options, "model": model, "url": next(iter(url), None)})
        except ValidationError as error:
            raise ValueError(
                f"bad model policy ({explain(error)}); "
                "write KIND:MODEL, and if need be ?max_tokens=N&temperature=T"
            ) from None


class Model(AsyncPolicy):
    """It pickles as its name, so a copy holds no key, client or weights, and makes its own."""

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        self.name = ModelName.parse(argument)
        self._made_from = argument, game, config

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._made_from
