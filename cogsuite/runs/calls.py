"""`calls.jsonl`: a row for each call to a model, the same in every command. See docs/runs.md."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from pydantic import BaseModel

from cogsuite.base.errors import IllegalMove
from cogsuite.base.files import to_json
from cogsuite.core.episode import Json, Move
from cogsuite.language.reply import find_object
from cogsuite.language.text import cut
from cogsuite.play.decision import Attempt, Decision
from cogsuite.runs.journal import Journal

CALLS = "calls.jsonl"
_LONGEST_INTEGER = 18  # digits, past which pandas refuses the whole file


class _Written(BaseModel):
    """What a resumed run needs of a row."""

    episode: str
    call_id: str | None
    reply_key: str | None


class CallLog:
    """It writes each call once however often its game is begun, and counts each reply once."""

    def __init__(self, journal: Journal | None = None) -> None:
        self._journal = journal
        self._written: set[str] = set()  # by earlier commands
        self.first_uses: dict[str, str] = {}  # by a reply's key: the episode that counts its tokens
        if journal:
            journal.read(self._read, mend=True)

    def add(
        self, decisions: Iterable[Decision], about: Callable[[Decision, Attempt], Json]
    ) -> None:
        """Of a game that has stopped. `about` gives `episode`, and the command's own keys.

        The tokens of a reply that another game has counted are set to 0.
        """
        rows = []
        for decision in decisions:
            for attempt in filter(_was_made, decision.attempts):
                known, answer = about(decision, attempt), attempt.answer
                key, episode = _evidence(attempt).get("reply_key"), known["episode"]
                if key and self.first_uses.setdefault(key, episode) != episode:
                    answer.input_tokens = answer.input_tokens and 0
                    answer.output_tokens = answer.output_tokens and 0
                rows += [known | _row(decision, attempt, episode)] if self._journal else []
        if self._journal and (rows := [x for x in rows if x["call_id"] not in self._written]):
            self._journal.append("".join(f"{to_json(_readable(row))}\n" for row in rows).encode())

    def _read(self, line: str) -> None:
        row = _Written.model_validate_json(line)
        if row.call_id:
            self._written.add(row.call_id)
        if row.reply_key:
            self.first_uses.setdefault(row.reply_key, row.episode)


def _row(decision: Decision, attempt: Attempt, name: str) -> Json:
    assert decision.move
    answer, episode, seat = attempt.answer, decision.table.episode, decision.seat
    prompt = attempt.question.prompt if attempt.question else decision.first_prompt
    evidence, reply = _evidence(attempt), reply_text(attempt)
    number = [each is attempt for each in decision.attempts].index(True)
    is_last, key = attempt is decision.attempts[-1], evidence.get("reply_key")
    place = name, decision.view.turn, seat, prompt.user, key, reply
    return {
        "seed": episode.seed,
        "turn": decision.view.turn,
        "seat": seat,
        "role": episode.game.roles[episode.roles[seat]],
        "policy": episode.names[seat],
        "attempt": number,
        "system": prompt.system,
        "prompt": prompt.user,
        "reply": reply,
        "thinking": answer.thinking or None,
        "sent": _sent(reply, decision.move),
        "played": decision.move.to_json() if is_last else None,
        "repairs": list(decision.move.repairs) if is_last else [],
        "fallback": is_last and decision.move.origin == "fallback",
        "fault": attempt.refusal or answer.failure or None,
        "stop_reason": stop if isinstance(stop := evidence.get("stop_reason"), str) else None,
        "input_tokens": answer.input_tokens,
        "output_tokens": answer.output_tokens,
        "reused": "cached" in evidence,
        **episode.hidden_facts(decision.view),
        "call_id": _digest(place) if answer.is_paid else None,  # a failed call is never repeated
        "reply_key": key,
    }


def _evidence(attempt: Attempt) -> Json:
    return attempt.question.evidence if attempt.question else {}


def reply_text(attempt: Attempt) -> str | None:
    """For a policy that gave a move, its JSON."""
    reply = attempt.answer.reply
    if isinstance(reply, Move | Mapping):
        return json.dumps(reply.to_json() if isinstance(reply, Move) else dict(reply), default=str)
    return None if reply is None else str(reply)


def _was_made(attempt: Attempt) -> bool:
    """A meter that has stopped answers for the model, and no call is made."""
    return attempt.question is None or "span" in attempt.question.evidence


def _sent(reply: str | None, played: Move) -> Json | None:
    """The reply's object before any repair, so with the cards that its sender never held."""
    with suppress(IllegalMove):
        return find_object(reply or "", list(played.to_json()), repairs=[])
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _readable(row: Json) -> object:
    """A model may write what pandas refuses: a lone surrogate, NaN, or a vast integer."""
    text = json.dumps(row, ensure_ascii=False)
    return json.loads(
        cut(text, len(text)),
        parse_constant=str,
        parse_int=lambda digits: int(digits) if len(digits) <= _LONGEST_INTEGER else digits,
    )
