"""A model behind HTTP. The SDKs of Anthropic and OpenAI have one shape, so this serves both."""

import asyncio
import contextlib
import email.utils
import inspect
import json
import logging
import math
import os
import pkgutil
import time
from abc import abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

from cogsuite.base.errors import is_integer
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.language.text import cap, printable, without_login
from cogsuite.policies.models.keys import Key, Provider, named_key, setting
from cogsuite.policies.models.model import Model, check_url
from cogsuite.policies.policy import DECLINED, Answer, Question

BACK_OFF = 0.5  # seconds, when the provider names no wait
CONNECT_SECONDS = 10  # so that a server which is not there cannot pass for a slow model
MAX_QUOTED = 300  # characters of a provider's own message
_PASSING = (408, 409, 429)
_HINTS = {401: "check the key", 403: "check the key and the model", 404: "check the model's name"}
# Stop reasons, as various servers word them.
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded", "pause_turn")
_BROKE_OFF = ("error", "abort", "insufficient_system_resource")
# The parameters that are ours to set, and those that are no part of a request's body.
_OURS = ("messages", "model", "system", "stream")
_NOT_SENT = ("self", "extra_headers", "extra_query", "timeout")
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError

log = logging.getLogger(__name__)


__all__ = ["Completion", "RemoteModel", "setting"]


class Completion(NamedTuple):
    """A provider's body is never trusted to have the documented shape."""

    text: str
    stop_reason: Any
    refused: bool
    input_tokens: Any
    output_tokens: Any
    thinking: str = ""


class RemoteModel(Model):
    """It makes one request an attempt: the turn loop decides on retries and keeps the deadline."""

    sdk: ModuleType
    provider: Provider
    create = ""  # the SDK's method, by name, whose arguments are the parameters of a request
    quotes_provider = True  # turn it off where the log is public, as a message may echo a prompt

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        self.url = check_url(self.server())
        parameters = dict(self.name.parameters or {})
        self.parameters: Json = parameters.pop("extra_body", {}) | parameters
        if ours := self.parameters.keys() & _OURS:
            raise ValueError(f"the parameter {min(ours)} is cogsuite's to set; leave it out")
        variable = self.name.key_env
        value = named_key(variable) if variable else self.default_key()
        self._key = Key(value, self.url, self.provider, variable)
        self._clients: dict[int, Any] = {}  # by process, as a fork must not share connections
        self._not_before: dict[int, float] = {}  # by seat, so that one's limit spares the others
        self._reported: set[str] = set()

    def takes(self, parameter: str) -> bool:
        if not self.create:
            return False
        known = inspect.signature(pkgutil.resolve_name(self.create)).parameters
        return parameter in known and parameter not in _NOT_SENT

    def identity(self, question: Question) -> Json:
        return {"url": without_login(self.url), **self.request(question)}

    def server(self) -> str:
        return self.name.url or self.provider.usual_url

    def default_key(self) -> str:
        key = setting(self.provider.key_variable)
        if not key and self.provider.runs(self.url):
            raise ValueError(
                f"{self.provider.name} needs a key, so set {self.provider.key_variable}; "
                "for another server, write MODEL@URL"
            )
        return key

    def client_options(self) -> Json:
        """Local servers want no key, but given none an SDK would go looking for one."""
        return {"api_key": self._key.to_send() or "none", "base_url": self.url, "max_retries": 0}

    @abstractmethod
    def connect(self) -> Any:
        """The SDK's resource whose `create` makes a completion."""

    @abstractmethod
    def request(self, question: Question) -> Json: ...

    @abstractmethod
    def read(self, body: Any) -> Completion: ...

    def headers(self, question: Question) -> dict[str, str]:
        return {}

    async def send(self, client: Any, request: Json, headers: dict[str, str], timeout: Any) -> Any:
        """The HTTP response. `client` is what `connect` gave."""
        unchecked = {"temperature", *self.parameters}  # the provider is the judge of these
        known = {key: request[key] for key in request if key not in unchecked - {"max_tokens"}}
        raw = await client.with_raw_response.create(
            **known,
            extra_body={key: request[key] for key in request.keys() - known},
            extra_headers=headers,
            timeout=timeout,
        )
        return raw.http_response

    async def answer(self, question: Question) -> Answer:
        seat = question.view.seat
        ready = self._not_before.get(seat, 0.0)
        if ready >= question.deadline:
            return Answer(failure="the provider's limit outlasts this turn", retry_after=None)
        if (wait := ready - time.monotonic()) > 0:
            question.evidence["held_back"] = wait
            await asyncio.sleep(wait)
        try:
            response = await self._post(question)
        except self.sdk.APIConnectionError:
            answer = Answer(failure="the connection failed", retry_after=BACK_OFF)
        else:
            status, headers = response.status_code, response.headers
            content = self._without_key(response.content)
            question.evidence.update(status=status, headers=dict(headers), body=content)
            if response.is_success:
                answer = self._completed(content, question.evidence)
            else:
                answer = _turned_away(status, headers)
                answer.failure += "" if status == 401 else self._explanation(content)
                self._not_before[seat] = time.monotonic() + _asked_wait(headers)
        if (kind := answer.failure.partition(":")[0]) and kind not in self._reported:
            self._reported.add(kind)
            log.warning("%s: %s", printable(self.name.model), answer.failure)
        return answer

    async def _post(self, question: Question) -> Any:
        if (pid := os.getpid()) not in self._clients:
            self._clients[pid] = self.connect()
        request = question.evidence["request"] = self.request(question)
        timeout = self.sdk.Timeout(None, connect=CONNECT_SECONDS)
        try:
            response = await self.send(self._clients[pid], request, self.headers(question), timeout)
        except self.sdk.APIStatusError as error:
            response = error.response
        question.evidence["url"] = without_login(str(response.request.url))
        return response

    def _completed(self, content: bytes, evidence: Json) -> Answer:
        try:
            body = json.loads(content)
            found = None if _error_in(body) else self.read(body)
        except _MALFORMED:
            return Answer(failure="the response is no completion", retry_after=BACK_OFF)
        if found is None or found.stop_reason in _BROKE_OFF:
            failure = f"the provider failed while answering{self._explanation(content)}"
            return Answer(failure=failure, retry_after=BACK_OFF)
        evidence.update(model=body.get("model"), stop_reason=found.stop_reason)
        counts = found.input_tokens, found.output_tokens
        read, written = (count if is_integer(count) else None for count in counts)
        if found.refused:
            return Answer(None, DECLINED, 0.0, read, written, own_fault=True)
        cut_off = found.stop_reason in _CUT_OFF
        return Answer(found.text, "", 0.0, read, written, cut_off, thinking=found.thinking)

    def _explanation(self, content: bytes) -> str:
        """The provider's own message after a colon, if it gave one."""
        with contextlib.suppress(*_MALFORMED):
            body = json.loads(content)
            body = body[0] if isinstance(body, list) else body
            error = _error_in(body) or body.get("message") or body.get("detail")
            if error and self.quotes_provider:
                message = error.get("message", error) if isinstance(error, dict) else error
                return f": {cap(printable(without_login(str(message))), MAX_QUOTED)}"
        return ""

    def _without_key(self, content: bytes) -> bytes:
        """An error may echo it. A key as short as "EMPTY" is no secret, and may be in a reply."""
        key = self._key.value.encode()
        return content.replace(key, b"(the key)") if len(key) >= 8 else content


def _error_in(body: Any) -> Any:
    """Gateways report a failure beside the completion, or in it, under the status 200."""
    return body.get("error") or (body.get("choices") or [{}])[0].get("error")


def is_passing(status: int) -> bool:
    return status in _PASSING or status >= 500


def _turned_away(status: int, headers: Mapping[str, str]) -> Answer:
    category = headers.get("x-softmax-llm-error-category", "")
    verdict = headers.get("x-should-retry") or headers.get("x-softmax-llm-retryable")
    retry = verdict.lower() == "true" if verdict else is_passing(status)
    detail = printable(category[:40]) or _HINTS.get(status)
    failure = f"the provider answered {status}" + (f" ({detail})" if detail else "")
    return Answer(failure=failure, retry_after=_asked_wait(headers) or BACK_OFF if retry else None)


def _asked_wait(headers: Mapping[str, str]) -> float:
    if headers.get("x-softmax-llm-error-category") == "spend_limit":
        return math.inf  # the seat's budget is gone for the rest of the episode
    try:
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        when = headers.get("retry-after", "0")
        if when[:1].isalpha():
            return max(0.0, email.utils.parsedate_to_datetime(when).timestamp() - time.time())
        return max(0.0, float(when))
    except ValueError:
        return 0.0
