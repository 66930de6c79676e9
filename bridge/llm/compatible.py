"""`openai:MODEL`: any server that speaks OpenAI's chat completions, such as vLLM or llama.cpp."""

import importlib
from typing import Any

from bridge.llm.remote import MAX_TOKENS, Completion, RemoteModel, setting
from cogsuite.config import Config
from cogsuite.episode import Json
from cogsuite.errors import needs_extra
from cogsuite.game import Game
from cogsuite.policy import Question


class CompatibleModel(RemoteModel):
    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        self._url, self._key = (
            self.name.url or setting("OPENAI_BASE_URL"),
            setting("OPENAI_API_KEY"),
        )
        if not (self._url or self._key):
            raise ValueError(
                "openai needs a server or a key; write openai:MODEL@URL, "
                "or set OPENAI_BASE_URL or OPENAI_API_KEY"
            )
        with needs_extra("llm"):
            self.sdk = importlib.import_module("openai")

    def connect(self) -> Any:
        # Local servers want no key, but the SDK insists on one.
        return self.sdk.AsyncOpenAI(
            api_key=self._key or "none", base_url=self._url or None, max_retries=0
        ).chat.completions

    def request(self, question: Question) -> Json:
        # OpenAI's reasoning models refuse the older name, and some other servers know no other.
        limit = "max_tokens" if self._url else "max_completion_tokens"
        request = {
            "model": self.name.model,
            "messages": question.prompt.messages,
            limit: self.name.max_tokens or MAX_TOKENS,
        }
        return request | self.name.model_dump(include={"temperature"}, exclude_none=True)

    def read(self, body: Any) -> Completion:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, stop = choice["message"], choice.get("finish_reason")
        return Completion(
            "" + (message.get("content") or ""),  # raises unless it is text
            stop,
            bool(message.get("refusal")) or stop == "content_filter",
            usage.get("prompt_tokens"),
            usage.get("completion_tokens"),
        )
