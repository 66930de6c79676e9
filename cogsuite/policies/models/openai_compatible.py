"""`openai:MODEL`: any server that speaks OpenAI's chat completions, such as vLLM or llama.cpp."""

import importlib
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.policies.models.completion import Completion
from cogsuite.policies.models.keys import Provider, origin
from cogsuite.policies.models.model import FIRST_MAX_TOKENS, Model
from cogsuite.policies.models.remote import LIMITS, RemoteModel
from cogsuite.policies.policy import Question

_NEWER_LIMIT = "max_completion_tokens"
_TEXT = ("text", "output_text")
_THINKING = ("reasoning_content", "reasoning")  # as various servers name it


class CompatibleModel(RemoteModel):
    provider = Provider("OpenAI", "https://api.openai.com/v1", "OPENAI")
    create = "openai.resources.chat:AsyncCompletions.create"

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        with needs_extra("openai"):
            super().__init__(argument, game, config)
            self.sdk = importlib.import_module("openai")

    def connect(self) -> Any:
        return self.sdk.AsyncOpenAI(**self.client_options()).chat.completions

    def request(self, question: Question) -> Json:
        # OpenAI's reasoning models refuse the older name, and some other servers know no other.
        newer = self.provider.runs(self.url) or origin(self.url).endswith(".openai.azure.com:443")
        limit = _NEWER_LIMIT if newer or _NEWER_LIMIT in self.parameters else "max_tokens"
        return chat_request(self, question, limit) | self.parameters

    def first_identity(self, question: Question) -> Json:
        request = self.identity(question)
        ours = request.keys() & LIMITS - self.parameters.keys()
        return request | dict.fromkeys(ours, self.name.max_tokens or FIRST_MAX_TOKENS)

    @property
    def reply_limit(self) -> int:
        limit = self.parameters.get(_NEWER_LIMIT)
        return limit if type(limit) is int else super().reply_limit

    def read(self, body: Any) -> Completion:
        return read_chat(body)


def chat_request(model: Model, question: Question, limit: str = "max_tokens") -> Json:
    request = {
        "model": model.name.model,
        "messages": model.messages(question),
        limit: model.reply_limit,
    }
    return request | model.name.model_dump(include={"temperature"}, exclude_none=True)


def read_chat(body: Any) -> Completion:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = choice["message"]
    parts = message.get("content") or []
    if isinstance(parts, str):
        parts = [{"type": "text", "text": parts}]
    others = [key for key in message if message[key] and key not in ("role", "content")]
    return Completion(
        "".join(part["text"] for part in parts if part["type"] in _TEXT),
        choice.get("finish_reason"),
        next((message[key] for key in _THINKING if isinstance(message.get(key), str)), ""),
        [*others, *(part["type"] for part in parts if part["type"] not in _TEXT)],
        *map(usage.get, ("prompt_tokens", "completion_tokens", "total_tokens")),
    )
