"""What stands between a run and its models: a cache, a cap on tokens, and a dry run."""

import asyncio
import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Hashable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from cogsuite.base.errors import check_integer
from cogsuite.base.files import to_json
from cogsuite.play.asking import Call
from cogsuite.play.decision import Decision
from cogsuite.play.table import Table
from cogsuite.policies.models.model import Model
from cogsuite.policies.policy import Answer, AnyPolicy, AsyncPolicy, Question, name_of
from cogsuite.runs.reply_cache import ReplyCache

Job = TypeVar("Job")

SAMPLED_GAMES = 100  # a dry run plays so many new games of each kind, and scales up
_REFUSED = (400, 422)
# Shares of our own estimate. A server that reports less has cut the prompt, or does not count.
_LEAST_SHARE_READ, _LEAST_SHARE_BILLED = 1 / 2, 1 / 16
_TOKEN = re.compile(r"[^\W\d]{1,8}|\S|\n| (?=[\d -])")

log = logging.getLogger(__name__)


def estimate_tokens(text: str) -> int:
    """With no tokenizer. A word counts once for every eight letters, and a digit or a sign once."""
    return len(_TOKEN.findall(text))


def _prompt_tokens(question: Question) -> int:
    return estimate_tokens(question.prompt.system) + estimate_tokens(question.prompt.user)


def _reply_limit(policy: AsyncPolicy) -> int:
    return policy.reply_limit if isinstance(policy, Model) else 0


def _broke_off(question: Question, answer: Answer) -> bool:
    """Whether the server had the request, and we never got the end of its answer."""
    return answer.timed_out or "dropped" in question.evidence


def _cost(policy: AsyncPolicy, question: Question, answer: Answer) -> int:
    """What the server reports, unless that is missing or cannot be so."""
    read, written = (
        _prompt_tokens(question),
        estimate_tokens(f"{answer.thinking}{answer.reply or ''}"),
    )
    if answer.cut_off or _broke_off(question, answer):  # it went on to its limit, or may have
        written = max(written, _reply_limit(policy) * (not answer.output_tokens))
    counts = (answer.input_tokens or 0, read), (answer.output_tokens or 0, written)
    return sum(told if told >= guess * _LEAST_SHARE_BILLED else guess for told, guess in counts)


class Meter:
    """One for each run. A call that it will not make fails, with the reason as `stopped` evidence.

    A call begins only if `token_cap` would still be unreached were every call in flight to use its
    whole limit, so a run passes the cap by about one call at most. Cached replies count nothing.
    """

    def __init__(self, cache: Path | None = None, token_cap: int | None = None) -> None:
        self.cache = ReplyCache(cache) if cache else None
        if token_cap is not None:
            check_integer("the token cap", token_cap, 1, 2**63 - 1)
        self.token_cap, self.spent = token_cap, 0
        self._refused: dict[AsyncPolicy, str] = {}  # why no call to it can succeed
        self.calls = 0  # that were paid for
        self.reused: set[str] = set()  # the keys of replies that an earlier command paid for
        self._warned: set[AsyncPolicy] = set()
        self._paid: set[str] = set()
        self._dearest = 0  # of any call so far, since a server may count more than the limit
        self._in_flight: list[tuple[AsyncPolicy, int]] = []  # with the most that each may cost
        self._accepted: set[AsyncPolicy] = set()  # by its provider, options and all
        self._changed = asyncio.Condition()
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def answer(
        self, policy: AsyncPolicy, question: Question, decision: Decision, call: Call
    ) -> Answer:
        answer = await self._find_or_pay(policy, question, decision, call)
        if (answer.input_tokens or math.inf) < _prompt_tokens(question) * _LEAST_SHARE_READ:
            answer.partly_read = True
            if policy not in self._warned:
                self._warned.add(policy)
                log.warning(
                    "%s: its server read only part of the prompt, by its count of tokens.",
                    name_of(policy),
                )
        return answer

    async def _find_or_pay(
        self, policy: AsyncPolicy, question: Question, decision: Decision, call: Call
    ) -> Answer:
        if not self.cache:
            return await self._pay(policy, question, call)
        key = self.cache.key(policy, question, decision)
        # Games that differ only later may ask the same thing at once.
        async with self._asking.setdefault(key, asyncio.Lock()):
            if answer := self.cache.get(key, question.evidence):
                self._accepted.add(policy)
                if key not in self._paid:
                    self.reused.add(key)
            else:
                self.cache.check()
                answer = await self._pay(policy, question, call)
                self.cache.put(key, answer, question.evidence)
                self._paid.add(key)
            return answer

    async def _pay(self, policy: AsyncPolicy, question: Question, call: Call) -> Answer:
        async with self._turn_to_call(policy, question):
            if reason := self._reason_to_stop(policy):
                question.evidence["stopped"] = reason
                return Answer(failure=reason, retry_after=None)
            answer = await call(question)
            self._settle(policy, question, answer)
            return answer

    @asynccontextmanager
    async def _turn_to_call(self, policy: AsyncPolicy, question: Question) -> AsyncIterator[None]:
        async with self._changed:
            await self._changed.wait_for(
                lambda: self._reason_to_stop(policy) or self._has_room(policy)
            )
        most = max(_prompt_tokens(question) + _reply_limit(policy), self._dearest)
        self._in_flight.append((policy, most))
        try:
            yield
        finally:
            self._in_flight.remove((policy, most))
            async with self._changed:
                self._changed.notify_all()

    def _reason_to_stop(self, policy: AsyncPolicy) -> str:
        if self.token_cap and self.spent >= self.token_cap:
            return f"the cap of {self.token_cap:,} tokens was reached"
        return self._refused.get(policy, "")

    def _has_room(self, policy: AsyncPolicy) -> bool:
        if self._is_untried(policy) and any(each is policy for each, _ in self._in_flight):
            return False
        if not (self.token_cap and self._in_flight):
            return True
        return self.spent + sum(most for _, most in self._in_flight) < self.token_cap

    def _is_untried(self, policy: AsyncPolicy) -> bool:
        """Whether its provider may yet refuse one of its options. Until then it calls singly."""
        has_options = isinstance(policy, Model) and policy.name.has_request_options
        return has_options and policy not in self._accepted

    def _settle(self, policy: AsyncPolicy, question: Question, answer: Answer) -> None:
        status = question.evidence.get("status")
        if answer.is_paid or status == 200 or _broke_off(question, answer):  # each may be billed
            self._accepted.add(policy)
            cost = _cost(policy, question, answer)
            self.calls, self.spent = self.calls + 1, self.spent + cost
            self._dearest = max(self._dearest, cost)
        if answer.retry_after is None and status == 200:
            self._refused[policy] = f"a server cannot be used ({answer.failure})"
        elif answer.retry_after is None and status in _REFUSED and self._is_untried(policy):
            self._refused[policy] = f"a model's first request was refused ({answer.failure})"
        if policy in self._refused:
            question.evidence["stopped"] = self._refused[policy]


class Forecast(NamedTuple):
    """What a run has yet to pay for, if no call is retried."""

    calls: int
    input_tokens: int  # an estimate
    max_output_tokens: int
    cached_replies: int


class DryRun(Meter):
    """Calls nobody and writes nothing. The fallback gives any reply that the cache lacks."""

    def __init__(self, cache: Path | None = None) -> None:
        super().__init__(cache)
        self._counts: Counter[str] = Counter()

    @property
    def forecast(self) -> Forecast:
        return Forecast(*(self._counts[name] for name in Forecast._fields))

    async def answer(
        self, policy: AsyncPolicy, question: Question, decision: Decision, call: Call
    ) -> Answer:
        key = self.cache.key(policy, question, decision, adopt=False) if self.cache else ""
        if self.cache and (answer := self.cache.get(key, question.evidence)):
            self._counts["cached_replies"] += 1
            return answer
        self._counts.update(
            calls=1, input_tokens=_prompt_tokens(question), max_output_tokens=_reply_limit(policy)
        )
        return Answer(to_json(decision.fallback().to_json()))

    def rehearse(
        self, jobs: Iterable[Job], deal: Callable[[Job], Table], kind: Callable[[Job], Hashable]
    ) -> None:
        """Adds those games to the forecast. Past a sample of each kind, it scales up."""
        samples: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
        sampled, unplayed = Counter[Hashable](), Counter[Hashable]()
        for job in jobs:
            if sampled[alike := kind(job)] == SAMPLED_GAMES:
                unplayed[alike] += 1
            elif not (added := self._play(deal(job)))["cached_replies"]:
                samples[alike].update(added)
                sampled[alike] += 1
        for alike, games in unplayed.items():
            share = games / SAMPLED_GAMES
            self._counts.update({name: round(n * share) for name, n in samples[alike].items()})

    def _play(self, table: Table) -> Counter[str]:
        before, table.meter = self._counts.copy(), self
        table.policies = [_unless_human(each, table) for each in table.policies]
        table.play_out()
        return self._counts - before


def _unless_human(policy: AnyPolicy | None, table: Table) -> AnyPolicy | None:
    game, config = table.episode.game, table.episode.config
    is_human = policy and policy.origin == "human"
    return game.policies[game.fallback](game, config) if is_human else policy
