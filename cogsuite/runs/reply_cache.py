"""Replies that were paid for, kept on disk so that none is asked for twice."""

import base64
import hashlib
import json
import logging
import re
import time
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel

from cogsuite.base.files import check_writable, to_json, write_text
from cogsuite.core.episode import Json
from cogsuite.play.decision import Decision
from cogsuite.policies.contents import contents_of
from cogsuite.policies.models.completion import Completion
from cogsuite.policies.models.model import Model
from cogsuite.policies.policy import Answer, AsyncPolicy, Question

_KEPT_EVIDENCE = ("request", "url", "status", "model", "stop_reason")
_KEPT_HEADERS = re.compile("request-id|call-id|^x-coworld-")  # others may hold a cookie

log = logging.getLogger(__name__)


class _Entry(BaseModel):
    answer: Answer
    evidence: Json
    body: str | None  # the provider's response, in base 64
    seconds: float

    @property
    def is_servers_fault(self) -> bool:
        """Version 0.1 also kept responses that had no text, or that never ended."""
        reply, stop = self.answer.reply, self.evidence.get("stop_reason")
        is_remote = (
            isinstance(reply, str) and "request" in self.evidence and "model" in self.evidence
        )
        return is_remote and not Completion(str(reply), stop).answer().is_paid


def _request_key(request: Json, decision: Decision) -> str:
    """Of the request, the game, the seat and the attempt.

    Attempts that brought nothing are not counted, as a rerun may not need them.
    """
    episode = decision.table.episode
    attempt = sum(each.answer.is_paid for each in decision.attempts)
    return _digest(
        [request, (episode.game.env_id, episode.seed, episode.turn, decision.seat, attempt)]
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class ReplyCache:
    """A file for each reply, so that runs can share the folder. The first reply makes it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._contents: dict[int, tuple[AsyncPolicy, list[str]]] = {}  # by id, which it keeps alive

    def key(
        self, policy: AsyncPolicy, question: Question, decision: Decision, *, adopt: bool = True
    ) -> str:
        """A local policy's weights or code are part of it. Without `adopt`, no file is renamed."""
        if isinstance(policy, Model):
            requests = policy.identity(question), policy.first_identity(question)
        else:
            name = policy.imported_as or type(policy).__qualname__
            requests = ({"policy": name, "messages": question.prompt.messages},) * 2
        key, first_key = (_request_key(each, decision) for each in requests)
        if contents := self._contents_of(policy):
            key = _digest([key, contents])
        if (
            key == first_key
            or self._path(key).exists()
            or not self._still_serves(first_key, policy)
        ):
            return key
        if not (contents and adopt):
            return first_key
        # It goes to the first contents that ask for it, so that a later edit does not get it too.
        self._path(first_key).replace(self._path(key))
        return key

    def _contents_of(self, policy: AsyncPolicy) -> list[str]:
        if id(policy) not in self._contents:
            is_remote = isinstance(policy, Model) and policy.is_remote
            self._contents[id(policy)] = policy, [] if is_remote else contents_of(policy)
        return self._contents[id(policy)][1]

    def _still_serves(self, first_key: str, policy: AsyncPolicy) -> bool:
        """Of a reply that version 0.1 kept, with no contents and perhaps under a lower limit."""
        answer, saved_at = self.get(first_key, {}), getattr(policy, "saved_at", 0)
        return bool(
            answer and not answer.cut_off and self._path(first_key).stat().st_mtime >= saved_at
        )

    def check(self) -> None:
        """Raises now, and not once a reply has been paid for."""
        check_writable(self._path("reply"))

    def get(self, key: str, evidence: Json) -> Answer | None:
        """Fills in `evidence` as the call did."""
        try:
            entry = _Entry.model_validate(json.loads(self._path(key).read_bytes()))
            body = {} if entry.body is None else {"body": base64.b64decode(entry.body)}
        except FileNotFoundError:
            return None
        except (ValueError, RecursionError):
            log.warning("%s is damaged, so that reply is asked for again", self._path(key))
            return None
        if entry.is_servers_fault:
            return None
        now, evidence["reply_key"] = time.monotonic(), key
        evidence.update(entry.evidence, **body, span=(now, now + entry.seconds), cached=True)
        return entry.answer

    def put(self, key: str, answer: Answer, evidence: Json) -> None:
        if not (answer.is_paid and isinstance(answer.reply, str | None)):
            return
        kept = {name: evidence[name] for name in _KEPT_EVIDENCE if name in evidence}
        headers = evidence.get("headers", {})
        kept["headers"] = {name: headers[name] for name in headers if _KEPT_HEADERS.search(name)}
        body, (started, ended) = evidence.get("body"), evidence["span"]
        entry = {
            "answer": asdict(answer),
            "evidence": kept,
            "body": None if body is None else base64.b64encode(body).decode(),
            "seconds": ended - started,
        }
        write_text(self._path(key), to_json(entry))
        evidence["reply_key"] = key

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"
