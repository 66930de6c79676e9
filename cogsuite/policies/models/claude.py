"""`claude:MODEL`, through Anthropic's API or the Coworld platform's sidecar."""

import importlib
import re
from typing import Any

from cogsuite.base.uri import read_uri
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.policies.models.completion import Completion
from cogsuite.policies.models.keys import Provider, setting
from cogsuite.policies.models.model import FIRST_MAX_TOKENS
from cogsuite.policies.models.openai_compatible import chat_request, read_chat
from cogsuite.policies.models.remote import RemoteModel
from cogsuite.policies.policy import Question

SIDECAR_MODEL = "anthropic/claude-haiku-4.5"
_CHAT_ROUTE = "/v1/chat/completions"
# The only version that the sidecar is known to take, and the last that has `temperature`.
_EARLIER_VERSION = "2023-06-01"
_EPHEMERAL = {"type": "ephemeral"}
_SAMPLING = {"temperature", "top_p", "top_k"}
# The models up to 4-5 may refuse a request that names an effort.
_TAKES_EFFORT = re.compile(r"claude-(?!3|\w+-4-([015]\b|2025))")
_PROMPT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def sidecar() -> str:
    """It comes before any key, since the platform sets a dummy ANTHROPIC_API_KEY beside it."""
    return setting("COWORLD_LLM_ENDPOINT").rstrip("/")


class Claude(RemoteModel):
    provider = Provider("Anthropic", "https://api.anthropic.com", "ANTHROPIC")
    create = "anthropic.resources:AsyncMessages.create"
    modest_limit = 4096  # a request must have one, and every model allows this

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        self._sidecar = sidecar()
        super().__init__(argument, game, config)
        # The sidecar serves these only as chat completions, and the image has no OpenAI SDK.
        self._chats = bool(self._sidecar) and self.name.model.startswith("self-hosted/")
        # At its usual effort, Claude thinks for far longer than a move needs.
        self.spares_tokens = self.name.max_tokens is None and "thinking" not in self.parameters
        thinking = self.parameters.get("thinking")
        if isinstance(thinking, dict) and type(budget := thinking.get("budget_tokens")) is int:
            self.parameters["thinking"] = {"type": "enabled", **thinking}
            self.usual_limit += budget  # the limit must be above it
        self.sdk = importlib.import_module("anthropic")  # seconds, so not before there is a key

    def server(self) -> str:
        if self._sidecar and self.name.key_env:
            raise ValueError("key_env has no use beside COWORLD_LLM_ENDPOINT, which takes no key")
        return self._sidecar or super().server()

    def default_key(self) -> str:
        return _key() if self.provider.trusts(self.url) and not self._sidecar else ""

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
        if self._sidecar:
            slot = str(question.view.seat)
            return {"anthropic-version": _EARLIER_VERSION, "X-Coworld-Player-Slot": slot}
        samples = _SAMPLING & self.request(question).keys()
        return {"anthropic-version": _EARLIER_VERSION} if samples else {}

    def request(self, question: Question) -> Json:
        request = chat_request(self, question)
        if not (self._chats or self.name.merge_system):
            system, *request["messages"] = request["messages"]
            # It is the same all game. The sidecar marks it by itself, and takes only text.
            cached = {"type": "text", "text": system["content"], "cache_control": _EPHEMERAL}
            request["system"] = system["content"] if self._sidecar else [cached]
        # The sidecar cannot route a request with a control that the model lacks.
        if self.spares_tokens and not self._sidecar and _TAKES_EFFORT.search(self.name.model):
            request["output_config"] = {"effort": "low"}
        return request | self.parameters

    def first_identity(self, question: Question) -> Json:
        request = self.identity(question) | {"max_tokens": self.name.max_tokens or FIRST_MAX_TOKENS}
        if "system" in request:
            request["system"] = question.prompt.system
        if "haiku" in self.name.model and "output_config" not in self.parameters:
            request.pop("output_config", None)
        return request

    def read(self, body: Any) -> Completion:
        if self._chats:
            return read_chat(body)
        blocks, usage = body["content"], body.get("usage") or {}
        prompt = [usage[key] for key in _PROMPT_TOKENS if isinstance(usage.get(key), int)]
        return Completion(
            "".join(each["text"] for each in blocks if each["type"] == "text"),
            body.get("stop_reason"),
            "\n\n".join(each["thinking"] for each in blocks if each["type"] == "thinking"),
            [each["type"] for each in blocks if each["type"] != "text"],
            sum(prompt) if prompt else None,
            usage.get("output_tokens"),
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
