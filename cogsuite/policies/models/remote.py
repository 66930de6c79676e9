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
import re
import time
from abc import abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from cogsuite.base.errors import brief
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.language.text import cap, printable, summary, without_login
from cogsuite.policies.models.completion import Completion
from cogsuite.policies.models.keys import Provider, named_key, setting
from cogsuite.policies.models.model import Model, check_url
from cogsuite.policies.models.proxies import is_loopback, proxy_hint
from cogsuite.policies.policy import Answer, Question

CONNECT_SECONDS = 10  # so that a server which is not there cannot pass for a slow model
LIMITS = {"max_tokens", "max_completion_tokens"}
MAX_QUOTED = 300  # characters of a provider's own message
_PASSING = (408, 409, 429)
_HINTS = {401: "check the key", 403: "check the key and the model", 404: "check the model's name"}
# The parameters that are ours to set, and those that are no part of a request's body.
_OURS = ("messages", "model", "system", "stream")
_NOT_SENT = ("self", "extra_headers", "extra_query", "timeout")
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError
_ABOUT_THE_LIMIT = re.compile(r"max_(new_|completion_)?tokens|context (length|window|size)", re.I)
_ABOUT_ROLES = re.compile("system (role|message|prompt|instruction)|roles must alternate", re.I)
_STREAM = re.compile(rb"\s*(data|event):")

log = logging.getLogger(__name__)


class RemoteModel(Model):
    """It makes one request an attempt: the turn loop decides on retries and keeps the deadline."""

    sdk: ModuleType
    provider: Provider
    create = ""  # the SDK's method, by name, whose arguments are the parameters of a request
    modest_limit: int | None = None  # sent if our default limit is refused; None sends none
    quotes_provider = True  # turn it off where the log is public, as a message may echo a prompt

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        self.url = check_url(self.server())
        parameters = dict(self.name.parameters or {})
        self.parameters: Json = parameters.pop("extra_body", {}) | parameters
        if ours := self.parameters.keys() & _OURS:
            raise ValueError(f"the parameter {min(ours)} is cogsuite's to set; leave it out")
        variable = self.name.key_env
        self._key = named_key(variable) if variable else self.default_key()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"{variable or self.provider.key_variable} must be one line of ASCII")
        self._takes_limit = True  # until the server refuses our default one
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
        key = setting(self.provider.key_variable) if self.provider.trusts(self.url) else ""
        if not key and self.provider.runs(self.url):
            raise ValueError(
                f"{self.provider.name} needs a key, so set {self.provider.key_variable}; "
                "for another server, write MODEL@URL"
            )
        return key

    def client_options(self) -> Json:
        """Local servers want no key, but given none an SDK would go looking for one."""
        options: Json = {"api_key": self._key or "none", "base_url": self.url, "max_retries": 0}
        if not self.provider.trusts(self.url):
            withheld = dict.fromkeys(self.provider.own_headers, self.sdk.omit)
            options["default_headers"] = withheld | {
                "Authorization": f"Bearer {options['api_key']}"
            }
        if is_loopback(self.url):  # which no proxy can reach
            options["http_client"] = self.sdk.DefaultAsyncHttpxClient(trust_env=False)
        return options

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
            await asyncio.sleep(wait)
        try:
            response = await self._post(question)
        except self.sdk.APIConnectionError as error:
            if not type(error.__cause__).__name__.startswith(("Connect", "Proxy")):
                question.evidence["dropped"] = True  # after the request was sent
            answer = Answer(failure=f"the connection failed{proxy_hint(self.url)}")
        else:
            status, headers = response.status_code, response.headers
            content = self._without_key(response.content)
            question.evidence.update(status=status, headers=dict(headers), body=content)
            if response.is_success:
                answer = self._completed(content, question.evidence)
            else:
                answer = _turned_away(status, headers)
                self._advise(answer, status, content, question.evidence["request"])
                self._not_before[seat] = time.monotonic() + _asked_wait(headers)
        if (kind := answer.failure.partition(":")[0]) and kind not in self._reported:
            self._reported.add(kind)
            log.warning("%s: %s", printable(self.name.model), answer.failure)
        return answer

    async def _post(self, question: Question) -> Any:
        if (pid := os.getpid()) not in self._clients:
            try:
                self._clients[pid] = self.connect()
            except (ImportError, ValueError) as error:
                raise ValueError(
                    f"cannot connect{proxy_hint(self.url)}: {summary(error)}"
                ) from None
        request = question.evidence["request"] = self.request(question)
        for key in () if self._takes_limit else request.keys() & LIMITS:
            del request[key]
            request |= {key: self.modest_limit} if self.modest_limit else {}
        timeout = self.sdk.Timeout(None, connect=CONNECT_SECONDS)
        try:
            response = await self.send(self._clients[pid], request, self.headers(question), timeout)
        except self.sdk.APIStatusError as error:
            response = error.response
        question.evidence["url"] = without_login(str(response.request.url))
        return response

    def _completed(self, content: bytes, evidence: Json) -> Answer:
        if _STREAM.match(content):
            failure = "the response is a stream, which was not asked for; turn streaming off"
            return Answer(failure=failure, retry_after=None)
        try:
            body = json.loads(content)
            if _error_in(body):
                return Answer(
                    failure=f"the provider failed while answering{self._explanation(content)}"
                )
            found = self.read(body)
            answer = found.answer()
        except _MALFORMED:
            held = f": {brief(content.decode(errors='replace'))}" * self.quotes_provider
            return Answer(failure=f"the response is no completion{held}")
        evidence.update(model=body.get("model"), stop_reason=found.stop_reason)
        return answer

    def _advise(self, answer: Answer, status: int, content: bytes, request: Json) -> None:
        """Adds the server's reason to a refusal, and the way round it if there is one."""
        said, limits = content.decode(errors="replace"), request.keys() & LIMITS
        given = self.name.max_tokens or limits & self.parameters.keys()
        has_our_limit = not given and self.reply_limit in map(request.get, limits)
        answer.failure += "" if status == 401 else self._explanation(content)
        if status in (401, 403) and not self._key:
            answer.failure += "; no key was sent, so name this server's with ?key_env=NAME"
        elif status >= 500 or status == 407:
            answer.failure += proxy_hint(self.url)
        if status in (400, 422, 500) and _ABOUT_ROLES.search(said):
            answer.failure += "; to send the two messages as one, add ?merge_system=true"
            answer.retry_after = None
        elif status in (400, 422) and _ABOUT_THE_LIMIT.search(said) and has_our_limit:
            # Our default is past this model's room, so it is asked again with less.
            self._takes_limit, answer.retry_after = False, 0.0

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
        key = self._key.encode()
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
    return Answer(failure=failure, retry_after=_asked_wait(headers) if retry else None)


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
