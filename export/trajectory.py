"""A played game in the Coworld platform's private trajectory format."""

import base64
import contextlib
import uuid
from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np

from cogsuite.core.episode import Json, Move
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.table import Table

_FROM_HEADERS = {
    "x-coworld-checkpoint-sha256": "model_identity",
    "x-coworld-tokenizer-sha256": "tokenizer_identity",
    "x-coworld-chat-template-sha256": "chat_template_sha256",
    "x-request-id": "provider_request_id",
    "request-id": "provider_request_id",
}
# No provider gives these, and readers of the original Chorus's capture expect to find them null.
_UNSAMPLED = dict.fromkeys(("prompt_token_ids", "sampled_token_ids", "behavior_logprobs"))


def repairs(decision: Decision) -> tuple[str, ...]:
    """How the move that was played differs from the one that was proposed."""
    assert decision.move
    reply = decision.attempts[-1].answer.reply
    if isinstance(reply, Move) and _is_plainly(reply, decision.move):
        return decision.move.repairs
    given = reply.to_json() if isinstance(reply, Move) else reply
    if decision.move.repairs or not isinstance(given, Mapping):
        return decision.move.repairs
    return tuple(
        f'"{key}" was changed by the rules'
        for key, played in decision.move.to_json().items()
        if given.get(key) is not None and not np.array_equal(np.array(given[key], object), played)
    )


def _is_plainly(given: Move, played: Move) -> bool:
    """The quick test, which nearly every scripted move passes."""
    with contextlib.suppress(ValueError):  # an array has no truth value
        return given == played
    return False


def status(decision: Decision) -> str:
    """Only an accepted decision is fit to be imitated."""
    if decision.move is None or decision.move.origin == "fallback":
        return "fallback"
    return "rejected" if repairs(decision) else "accepted"


def trajectory(table: Table, identity: Json, *, teaching: bool = False) -> Iterator[Json]:
    """The decisions, then the episode. `identity` has `episode_id` and the game's version.

    A policy that was sent no prompt is a `teacher` when `teaching`, and else `unknown`.
    """
    episode = table.episode
    results = episode.results()
    head = {"schema_version": "1", "game": episode.game.name, **identity}
    last = {decision.seat: decision for decision in table.history}
    index = 0
    for _, turn in groupby(table.history, lambda decision: decision.view.turn):
        decisions = list(turn)
        latencies = _batch_latencies(decisions)
        for decision in decisions:
            terminal = last[decision.seat] is decision
            yield head | {
                "event_type": "decision",
                "decision_index": index,
                **_decision(decision, latencies, teaching),
                "terminal": terminal,
                "reward": results["scores"][decision.seat] if terminal else None,
            }
            index += 1
    yield head | {
        "event_type": "episode",
        "seed_family": f"{episode.game.name}-{episode.seed}",
        "status": "completed" if episode.reason == "complete" else "truncated",
        "outcome": results,
        "participant_outcomes": {str(seat): score for seat, score in enumerate(results["scores"])},
    }


def _batch_latencies(decisions: list[Decision]) -> list[float | None]:
    """For first attempts and for retries: from the first one's start to the last one's end."""
    latencies: list[float | None] = []
    for number in range(max(len(decision.attempts) for decision in decisions)):
        asked = [each.attempts[number].question for each in decisions if each.attempts[number:]]
        spans = [each.evidence["span"] for each in asked if each and "request" in each.evidence]
        seconds = max(end for _, end in spans) - min(start for start, _ in spans) if spans else None
        latencies.append(None if seconds is None else float(round(1000 * seconds)))
    return latencies


def _decision(decision: Decision, latencies: list[float | None], teaching: bool) -> Json:
    assert decision.move
    episode, outcome = decision.table.episode, status(decision)
    name, executed = f"{decision.view.turn}-{decision.seat}", decision.move.to_json()
    attempts, templates = [], []
    policy = episode.names[decision.seat] or episode.aliases[decision.seat]
    if not decision.table.is_own(decision):
        policy = f"scripted-{episode.game.fallback}"
    for number, attempt in enumerate(decision.attempts):
        entry: Json = {
            "attempt_id": f"{name}-attempt-{number}",
            "policy": policy,
            "accepted": False,
            "rejection_reason": attempt.refusal or attempt.answer.failure or None,
        }
        prompt = None
        if attempt.question:
            prompt = attempt.question.prompt
            entry |= {"origin": "model", **_evidence(attempt, latencies[number]), **_UNSAMPLED}
        elif teaching:
            prompt = decision.first_prompt
            entry |= {"attempt_id": f"{name}-teacher", "origin": "teacher"}
            response = decision.table.as_reply(decision.move)
            entry["response"] = None if outcome == "fallback" else response
        else:
            entry |= {"attempt_id": f"{name}-unknown", "origin": "unknown"}
        if prompt:
            entry |= {"inference_mode": "text_action", "prompt": prompt.messages}
            templates.append(
                {"attempt_id": entry["attempt_id"], "prompt_template": prompt.template}
            )
        attempts.append(entry)

    selected: Json = {}
    if outcome == "accepted":
        selected = attempts[-1]
        selected.update(accepted=True, parsed_action=executed)
    elif outcome == "rejected":
        reply = decision.attempts[-1].answer.reply
        proposal = (
            episode.game.parse_reply(reply, decision.view) if isinstance(reply, str) else None
        )
        attempts[-1]["parsed_action"] = proposal.to_json() if proposal else executed
        attempts[-1]["rejection_reason"] = f"repaired: {'; '.join(repairs(decision))}"
    return {
        "decision_id": name,
        "seat": str(decision.seat),
        "visibility": "private",
        "observation": decision.view.to_json() | {"prompt_attempts": templates},
        "prompt": selected.get("prompt"),
        "attempts": attempts,
        "selected_attempt_id": selected.get("attempt_id"),
        "executed_action": executed,
        "action_status": outcome,
        "fallback_origin": f"engine-{episode.game.fallback}" if outcome == "fallback" else None,
    }


def _evidence(attempt: Attempt, latency: float | None) -> Json:
    """Only what was observed. Request headers hold the key, and are never recorded."""
    assert attempt.question
    seen, answer = attempt.question.evidence, attempt.answer
    request, headers, body = seen.get("request"), seen.get("headers", {}), seen.get("body")
    found = {
        "request": request,
        "decoder": request
        and {k: request[k] for k in request.keys() - {"model", "system", "messages"}},
        "latency_ms": request and latency,
        "http_status": seen.get("status"),
        "response": answer.reply if isinstance(answer.reply, str) else None,
        "input_tokens": answer.input_tokens,
        "output_tokens": answer.output_tokens,
        **{key: seen[key] for key in ("model", "stop_reason") if isinstance(seen.get(key), str)},
        **{key: headers[header] for header, key in _FROM_HEADERS.items() if header in headers},
    }
    with contextlib.suppress(ValueError):
        found["platform_call_id"] = str(uuid.UUID(headers.get("x-softmax-llm-call-id", "")))
    if body is not None:
        found["response_body_b64"] = base64.b64encode(body).decode()
        with contextlib.suppress(UnicodeDecodeError):
            found["raw_response"] = body.decode()
    return {key: value for key, value in sorted(found.items()) if value not in (None, "")}
