"""A model behind HTTP. The SDKs of Anthropic and OpenAI have one shape, so this serves both."""

import asyncio
import email.utils
import json
import logging
import math
import os
import time
from abc import abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

from bridge.llm.model import Model
from cogsuite.config import Config
from cogsuite.episode import Json
from cogsuite.errors import is_integer
from cogsuite.game import Game
from cogsuite.policy import Answer, Question
from cogsuite.text import printable

MAX_TOKENS = 900
BACK_OFF = 0.5  # seconds, when the provider names no wait
_PASSING = (408, 409, 429)

log = logging.getLogger(__name__)


class Completion(NamedTuple):
    """A provider's body is never trusted to have the documented shape."""

    text: str
    stop_reason: Any
    refused: bool
    input_tokens: Any
    output_tokens: Any


def setting(name: str) -> str:
    """A variable of the environment. Blank counts as unset."""
    return os.environ.get(name, "").strip()


class RemoteModel(Model):
    """It makes one request an attempt: the turn loop decides on retries and keeps the deadline."""

    sdk: ModuleType

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        self._clients: dict[int, Any] = {}  # by process, as a fork must not share connections
        self._not_before: dict[int, float] = {}  # by seat, so that one's limit spares the others
        self._reported: set[str] = set()

    @abstractmethod
    def connect(self) -> Any:
        """The SDK's resource whose `create` makes a completion."""

    @abstractmethod
    def request(self, question: Question) -> Json: ...

    @abstractmethod
    def read(self, body: Any) -> Completion: ...

    def headers(self, question: Question) -> dict[str, str]:
        return {}

    async def answer(self, question: Question) -> Answer:
        seat = question.view.seat
        ready = self._not_before.get(seat, 0.0)
        if ready >= question.deadline:
            return Answer(failure="the provider's limit outlasts this turn", retry_after=None)
        await asyncio.sleep(ready - time.monotonic())
        try:
            response = await self._post(question)
        except self.sdk.APIConnectionError:
            answer = Answer(failure="the connection failed", retry_after=BACK_OFF)
        else:
            question.evidence.update(
                status=response.status_code, headers=dict(response.headers), body=response.content
            )
            if response.is_success:
                answer = self._completed(response.content, question.evidence)
            else:
                answer = _turned_away(response.status_code, response.headers)
                self._not_before[seat] = time.monotonic() + _asked_wait(response.headers)
        if answer.failure and answer.failure not in self._reported:
            self._reported.add(answer.failure)
            log.warning("%s: %s", printable(self.name.model), answer.failure)
        return answer

    async def _post(self, question: Question) -> Any:
        if (pid := os.getpid()) not in self._clients:
            self._clients[pid] = self.connect()
        request = question.evidence["request"] = self.request(question)
        known = {key: value for key, value in request.items() if key != "temperature"}
        try:
            raw = await self._clients[pid].with_raw_response.create(
                **known,
                extra_body={key: request[key] for key in request.keys() - known},
                extra_headers=self.headers(question),
                timeout=question.deadline - time.monotonic() + 1,
            )
        except self.sdk.APIStatusError as error:
            return error.response
        return raw.http_response

    def _completed(self, content: bytes, evidence: Json) -> Answer:
        try:
            body = json.loads(content)
            found = self.read(body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Answer(failure="the response is no completion", retry_after=BACK_OFF)
        evidence.update(model=body.get("model"), stop_reason=found.stop_reason)
        used = [count if is_integer(count) else None for count in found[-2:]]
        if found.refused:
            return Answer(None, "the model declined to answer", 0.0, *used)
        return Answer(found.text, "", 0.0, *used)


def _turned_away(status: int, headers: Mapping[str, str]) -> Answer:
    """The body is left out: it may echo a key or a prompt, and this goes into logs."""
    category = headers.get("x-softmax-llm-error-category", "")
    verdict = headers.get("x-should-retry") or headers.get("x-softmax-llm-retryable")
    retry = verdict.lower() == "true" if verdict else status in _PASSING or status >= 500
    hint = {401: "check the key", 403: "check the key and the model", 404: "check the model's name"}
    detail = printable(category[:40]) or hint.get(status)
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
