"""`claude:MODEL`, through Anthropic's API or the Coworld platform's sidecar."""

import importlib
from typing import Any

from bridge.llm.remote import MAX_TOKENS, Completion, RemoteModel, setting
from bridge.uri import read_uri
from cogsuite.config import Config
from cogsuite.episode import Json
from cogsuite.game import Game
from cogsuite.policy import Question

SIDECAR_MODEL = "anthropic/claude-haiku-4.5"
_SIDECAR_VERSION = "2023-06-01"  # the only one that the sidecar is known to take
_PROMPT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def sidecar() -> str:
    """It comes before any key, since the platform sets a dummy ANTHROPIC_API_KEY beside it."""
    return setting("COWORLD_LLM_ENDPOINT").rstrip("/")


class Claude(RemoteModel):
    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        self._sidecar = sidecar()
        self._key = "sidecar" if self._sidecar else _key()
        self.sdk = importlib.import_module("anthropic")  # seconds, so not before there is a key

    def connect(self) -> Any:
        # Given no key, the SDK would go looking for one.
        return self.sdk.AsyncAnthropic(
            api_key=self._key, base_url=self._sidecar or self.name.url, max_retries=0
        ).messages

    def headers(self, question: Question) -> dict[str, str]:
        slot = str(question.view.seat)
        hosted = {"anthropic-version": _SIDECAR_VERSION, "X-Coworld-Player-Slot": slot}
        return hosted if self._sidecar else {}

    def request(self, question: Question) -> Json:
        # The system message is the same all game and comes first, so a provider can cache it.
        request = {
            "model": self.name.model,
            "max_tokens": self.name.max_tokens or MAX_TOKENS,
            "system": question.prompt.system,
            "messages": question.prompt.messages[1:],
        }
        return request | self.name.model_dump(include={"temperature"}, exclude_none=True)

    def read(self, body: Any) -> Completion:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        usage, stop = body.get("usage") or {}, body.get("stop_reason")
        prompt = [usage[key] for key in _PROMPT_TOKENS if isinstance(usage.get(key), int)]
        total = sum(prompt) if prompt else None
        return Completion(text, stop, stop == "refusal", total, usage.get("output_tokens"))


def _key() -> str:
    key = setting("ANTHROPIC_API_KEY")
    if not key and (uri := setting("ANTHROPIC_API_KEY_URI")):
        try:
            key = read_uri(uri).decode("utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read the key at ANTHROPIC_API_KEY_URI: {error}") from None
    if not key:
        raise ValueError("claude needs a key; set ANTHROPIC_API_KEY or ANTHROPIC_API_KEY_URI")
    if not (key.isascii() and key.isprintable()):
        raise ValueError("the Anthropic key must be one line of ASCII")
    return key
