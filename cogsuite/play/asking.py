"""Asking a policy that takes its time: how long it has, and when it is asked again."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol, TypeAlias

from cogsuite.play.decision import MAX_ATTEMPTS, Decision
from cogsuite.play.traffic import traffic_of
from cogsuite.policies.policy import Answer, AsyncPolicy, Question

TOO_LATE = "no answer within the turn's time"
TOO_SLOW = "no answer within the attempt's time"
BACK_OFF = (0.5, 1.0, 2.0, 4.0, 8.0)  # seconds after each failed call, unless its server names some
_TRIES_IN_A_CROWD = 3

Call: TypeAlias = Callable[[Question], Awaitable[Answer]]


class Gate(Protocol):
    """Stands between a table and its models, and makes the call only if it sees fit."""

    async def answer(
        self, policy: AsyncPolicy, question: Question, decision: Decision, call: Call
    ) -> Answer: ...


async def ask_patiently(decision: Decision, policy: AsyncPolicy, deadline: float) -> None:
    """For a score, which must not depend on the server. Each call has the whole of the turn's time,
    and one that fails costs the model none of its attempts.
    """
    table, waits, alone = decision.table, iter(BACK_OFF), False
    seconds = policy.seconds or table.turn_seconds

    async def call(question: Question) -> Answer:
        def attempt() -> Awaitable[Answer]:
            end = min(time.monotonic() + seconds, deadline)
            return _attempt(policy, question._replace(deadline=end), end)

        return await traffic_of(policy).send(attempt, seconds, alone=alone)

    while decision.move is None and not table.is_abandoned:
        question = Question(decision.view, decision.prompt, decision.luck, deadline, {})
        gate = partial(table.meter.answer, policy, question, decision) if table.meter else None
        answer = await (gate(call) if gate else call(question))
        wait, retry = 0.0, table.retries_replies or not answer.is_paid
        if answer.timed_out:
            alone = True
        elif not answer.is_paid:
            usual, alone = next(waits, None), alone or len(decision.attempts) >= _TRIES_IN_A_CROWD
            wait = answer.retry_after or usual or 0.0
            retry = usual is not None and wait <= max(seconds, usual)
        decision.take(answer, "model", retry and time.monotonic() + wait < deadline, question)
        if decision.move is None:
            await asyncio.sleep(wait)


async def ask_in_time(decision: Decision, policy: AsyncPolicy, deadline: float) -> None:
    """As the originals' servers do: two attempts of any kind, and both within the turn's time."""
    table, is_model = decision.table, policy.origin == "model"
    end = min(time.monotonic() + (policy.seconds or table.turn_seconds), deadline)
    while decision.move is None and not table.is_abandoned:
        question = Question(decision.view, decision.prompt, decision.luck, end, {})
        until = min(end, time.monotonic() + table.attempt_seconds) if is_model else end
        answer = await _attempt(policy, question, until)
        wait = answer.retry_after or (0.0 if answer.is_paid or answer.timed_out else BACK_OFF[0])
        retry = len(decision.attempts) + 1 < MAX_ATTEMPTS and time.monotonic() + wait < end
        decision.take(answer, policy.origin, retry, question if is_model else None)
        if decision.move is None:
            await asyncio.sleep(wait)


async def _attempt(policy: AsyncPolicy, question: Question, until: float) -> Answer:
    started = time.monotonic()
    try:
        async with asyncio.timeout(until - started):
            answer = await policy.answer(question)
    except TimeoutError:
        answer = Answer(failure=TOO_SLOW if until < question.deadline else TOO_LATE, timed_out=True)
    question.evidence["span"] = started, time.monotonic()
    return answer
