"""What follows the colon in a model policy's name: `MODEL[@URL][?OPTION=VALUE&...]`."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_serializer

from cogsuite.base.errors import brief
from cogsuite.base.files import to_json
from cogsuite.core.config import Config, explain
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.language.text import without_login
from cogsuite.policies.policy import AsyncPolicy, Question

MAX_TOKENS = 16_384  # room to think, and few providers allow less
FIRST_MAX_TOKENS = 900  # the default of version 0.1


class ModelName(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field(min_length=1)
    url: str | None = Field(None, repr=False)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    key_env: str | None = Field(None, min_length=1)
    merge_system: bool | None = None  # whether the rules go into the user's message
    parameters: Json | None = None  # the other options, which go into each request

    @property
    def has_request_options(self) -> bool:
        return bool(self.max_tokens or self.temperature is not None or self.parameters)

    @field_serializer("url")
    def _fit_to_be_stored(self, url: str | None) -> str | None:
        return url and without_login(url)

    @classmethod
    def parse(cls, argument: str, takes: Callable[[str], bool] = lambda name: False) -> Self:
        """`takes` says which other options are parameters of a request."""
        name, _, query = argument.partition("?")
        model, *url = re.split(r"@(?=https?://)", name, maxsplit=1)
        for each in url:
            check_url(each)
        options = dict(parse_qsl(query, keep_blank_values=True))
        others = [
            key for key in options if key not in cls.model_fields and takes(key.split(".")[0])
        ]
        parameters = _nested({key: options.pop(key) for key in others}) or None
        fields = {"parameters": parameters, **options, "model": model, "url": next(iter(url), None)}
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise ValueError(
                f"bad model policy ({explain(error)}); "
                "write KIND:MODEL, and if need be ?max_tokens=N&temperature=T&key_env=NAME"
                + ("; another parameter is extra_body.NAME=VALUE" if takes("extra_body") else "")
            ) from None


def _nested(options: dict[str, str]) -> Json:
    """`a.b=1` is {"a": {"b": 1}}. A value that is not JSON is text."""
    whole: Json = {}
    for key, text in options.items():
        *path, last = key.split(".")
        inner = whole
        for step in path:
            inner = inner.setdefault(step, {})
            if not isinstance(inner, dict):
                break
        if not (isinstance(inner, dict) and all([*path, last])) or last in inner:
            raise ValueError(f"the option {brief(key)} has an empty part, or clashes with another")
        try:
            inner[last] = json.loads(to_json(json.loads(text)))  # which NaN cannot pass
        except (ValueError, RecursionError):
            inner[last] = text
    if not isinstance(whole.get("extra_body", {}), dict):
        raise ValueError("extra_body holds parameters, so write extra_body.NAME=VALUE")
    return whole


def check_url(url: str) -> str:
    """The error does not quote it, since a password is the likeliest thing to be amiss."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise ValueError(
        "a model's server must be http(s)://HOST:PORT/PATH, where the port and path are optional; "
        "in a password, write / ? and # as %2F %3F and %23"
    )


class Model(AsyncPolicy):
    """It pickles as its name, so a copy holds no key, client or weights, and makes its own."""

    usual_limit = MAX_TOKENS
    is_remote = True  # so its weights cannot be seen
    saved_at = 0.0  # when local weights were last written
    url = ""  # its server, whether the name or the environment gave that

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        self.name = ModelName.parse(argument, self.takes)
        self._made_from = argument, game, config

    def takes(self, parameter: str) -> bool:
        """Whether a request has such a parameter. A server might ignore a misspelt one."""
        return False

    @property
    def reply_limit(self) -> int:
        return self.name.max_tokens or self.usual_limit

    def digests(self) -> Sequence[str]:
        return [hashlib.sha256(without_login(self.url).encode()).hexdigest()]

    def identity(self, question: Question) -> Json:
        """All that decides the reply, for a cache."""
        name = self.name.model_dump(exclude={"key_env"}, exclude_none=True)
        return {"kind": type(self).__name__, **name, "messages": question.prompt.messages}

    def first_identity(self, question: Question) -> Json:
        """The same under the defaults of version 0.1, whose cached replies still serve."""
        return self.identity(question)

    def messages(self, question: Question) -> list[dict[str, str]]:
        system, user, *_ = prompt = question.prompt
        merged = [{"role": "user", "content": f"{system}\n\n{user}"}]
        return merged if self.name.merge_system else prompt.messages

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._made_from
