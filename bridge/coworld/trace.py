"""The host trace: the original Tribunal's own capture format, which grows as the game goes."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cogsuite.base.files import to_json
from cogsuite.core.episode import Json
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.table import Table

log = logging.getLogger(__name__)


def public_cause(error: Exception) -> str:
    """For the log, which is public. The text of an unforeseen error may quote a secret."""
    return str(error) if isinstance(error, OSError) else type(error).__name__


class HostTrace:
    """It begins a private file. Any failure is logged, and costs the game only its trace."""

    def __init__(self, path: Path, source_revision: str, table: Table) -> None:
        self._path, self._table, self._failed = path, table, False
        self._source = {"source_revision": source_revision}
        bank = table.episode.game.bank.name
        self._wording = {"prompt_configuration": {"bank": bank, **table.wording._asdict()}}
        with self._or_stop():
            path.touch(0o600, exist_ok=False)
            self._append({"event_type": "episode_started", **self._source, **self._wording})

    def add_turn(self, decisions: list[Decision], deciders: Mapping[int, str]) -> None:
        """`deciders` has `llm`, `external` or `scripted-NAME` for each seat."""
        with self._or_stop():
            episode = self._table.episode
            logged = zip(decisions, episode.move_places()[-len(decisions) :], strict=True)
            self._append(
                *(self._decision(x, deciders[x.seat], episode.events[at]) for x, at in logged)
            )

    def finish(self) -> None:
        results = self._table.episode.results()
        with self._or_stop():
            self._append({"event_type": "episode_finished", **self._source, "results": results})

    def _decision(self, decision: Decision, decider: str, event: Json) -> Json:
        game, view = self._table.episode.game, decision.view
        assert decision.move
        assert game.hosting.trace_moment
        moment, played = game.hosting.trace_moment(view), decision.move.to_json()
        played["notes"] = played["notes"] or view.notes
        name = "-".join(map(str, (*moment.values(), decision.seat)))
        asked = [attempt for attempt in decision.attempts if attempt.question]
        attempts = [_attempt(f"{name}-{number}", each) for number, each in enumerate(asked)]
        selected = None
        if decision.move.origin == "fallback":
            decider = f"scripted-{game.fallback}-fallback"
        elif attempts:
            attempts[-1].update(accepted=True, parsed_action=played)
            selected = attempts[-1]["attempt_id"]
        return {
            "event_type": "host_decision",
            "decision_id": view.turn + 1,
            **moment,
            "seat": decision.seat,
            "observation": view.to_json(),
            **self._wording,
            "attempts": attempts,
            "selected_attempt_id": selected,
            "origin": decider,
            "executed_action": played,
            "event": event,
        }

    def _append(self, *records: Json) -> None:
        if self._failed:  # a trace with a gap would pass for a whole one
            return
        # Never created here, where it would not be private.
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write("".join(f"{to_json(record)}\n" for record in records).encode())

    @contextmanager
    def _or_stop(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._failed:
                log.error("the host trace stops here: %s", public_cause(error))
            self._failed = True


def _attempt(name: str, attempt: Attempt) -> Json:
    """The format has an empty value for what was not observed."""
    assert attempt.question
    prompt, seen, answer = attempt.question.prompt, attempt.question.evidence, attempt.answer
    return {
        "attempt_id": name,
        "prompt": prompt.messages,
        "prompt_configuration": prompt.template,
        "request": {"url": seen.get("url", ""), "body": seen.get("request")},
        "response": answer.reply or "",
        "raw_response": seen.get("body", b"").decode(errors="replace"),
        "response_headers": seen.get("headers", {}),
        "http_status": seen.get("status", 0),
        "transport_error": "" if "status" in seen else answer.failure,
        "accepted": False,
        "parsed_action": None,
        "failure": attempt.refusal or answer.failure,
    }
