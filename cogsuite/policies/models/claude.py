"""`claude:MODEL`, through Anthropic's API or the Coworld platform's sidecar."""

import importlib
import re
from typing import Any

from cogsuite.base.uri import read_uri
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.policies.models.keys import Provider, setting
from cogsuite.policies.models.openai_compatible import chat_request, read_chat
from cogsuite.policies.models.remote import Completion, RemoteModel
from cogsuite.policies.policy import Question

SIDECAR_MODEL = "anthropic/claude-haiku-4.5"
_CHAT_ROUTE = "/v1/chat/completions"
_SIDECAR_VERSION = "2023-06-01"  # the only one that the sidecar is known to take
# Haiku, and the models up to 4-5, may refuse a request that names an effort.
_TAKES_EFFORT = re.compile(r"claude-(?!3|.*haiku|\w+-4-([015]\b|2025))")
_PROMPT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def sidecar() -> str:
    """It comes before any key, since the platform sets a dummy ANTHROPIC_API_KEY beside it."""
    return setting("COWORLD_LLM_ENDPOINT").rstrip("/")


class Claude(RemoteModel):
    provider = Provider(
        "Anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    )
    create = "anthropic.resources:AsyncMessages.create"

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        self._sidecar = sidecar()
        super().__init__(argument, game, config)
        # The sidecar serves these only as chat completions, and the image has no OpenAI SDK.
        self._chats = bool(self._sidecar) and self.name.model.startswith("self-hosted/")
        # At its usual effort, Claude can spend all of a small limit on thinking.
        self.spares_tokens = self.name.max_tokens is None and "thinking" not in self.parameters
        self.sdk = importlib.import_module("anthropic")  # seconds, so not before there is a key

    def server(self) -> str:
        if self._sidecar and self.name.key_env:
            raise ValueError("key_env has no use beside COWORLD_LLM_ENDPOINT, which takes no key")
        return self._sidecar or super().server()

    def default_key(self) -> str:
        return "" if self._sidecar else _key()

    def connect(self) -> Any:
        client = self.sdk.AsyncAnthropic(**self.client_options())
        return client if self._chats else client.messages

    async def send(self, client: Any, request: Json, headers: dict[str, str], timeout: Any) -> Any:
        if not self._chats:
            return await super().send(client, request, headers, timeout)
        options = {"headers": headers, "timeout": timeout}
        response = importlib.import_module("httpx2").Response  # the SDK's own transport
        return await client.post(_CHAT_ROUTE, cast_to=response, body=request, options=options)

    def headers(self, question: Question) -> dict[str, str]:
        slot = str(question.view.seat)
        hosted = {"anthropic-version": _SIDECAR_VERSION, "X-Coworld-Player-Slot": slot}
        return hosted if self._sidecar else {}

    def request(self, question: Question) -> Json:
        if self._chats:
            return chat_request(self.name, question) | self.parameters
        # The system message is the same all game and comes first, so a provider can cache it.
        request: Json = {
            "model": self.name.model,
            "max_tokens": self.reply_limit,
            "system": question.prompt.system,
            "messages": question.prompt.messages[1:],
        }
        # The sidecar cannot route a request with a control that the model lacks.
        if self.spares_tokens and not self._sidecar and _TAKES_EFFORT.search(self.name.model):
            request["output_config"] = {"effort": "low"}
        request |= self.name.model_dump(include={"temperature"}, exclude_none=True)
        return request | self.parameters

    def read(self, body: Any) -> Completion:
        if self._chats:
            return read_chat(body)
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        usage, stop = body.get("usage") or {}, body.get("stop_reason")
        prompt = [usage[key] for key in _PROMPT_TOKENS if isinstance(usage.get(key), int)]
        total = sum(prompt) if prompt else None
        thinking = "\n\n".join(x["thinking"] for x in body["content"] if x["type"] == "thinking")
        return Completion(
            text, stop, stop == "refusal", total, usage.get("output_tokens"), thinking
        )


def _key() -> str:
    key = setting("ANTHROPIC_API_KEY")
    if not key and (uri := setting("ANTHROPIC_API_KEY_URI")):
        try:
            key = read_uri(uri).decode("utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read the key at ANTHROPIC_API_KEY_URI: {error}") from None
    if not key:
        raise ValueError("claude needs a key; set ANTHROPIC_API_KEY or ANTHROPIC_API_KEY_URI")
    return key
