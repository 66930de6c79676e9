"""One answer, scored against its item's key."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from cogsuite.base.errors import IllegalMove
from cogsuite.core.episode import Json, Move, Origin
from cogsuite.core.exam import Exam, Item
from cogsuite.evaluation.exam.chances import read_chance
from cogsuite.evaluation.matches import TOKENS
from cogsuite.language.reply import find_object
from cogsuite.language.text import cut
from cogsuite.play.decision import Decision
from cogsuite.runs.calls import reply_text


class Response(NamedTuple):
    """What a judge made of an item."""

    verdict: bool | None
    stated_chance: Annotated[float, Field(ge=0, le=1)] | None
    reply: str  # as it was written
    move: Json  # as it was played
    origin: Origin
    tokens: dict[str, int]
    cut_off: bool = False  # whether the reply ran into its limit of tokens
    partly_read: bool = False  # whether the server seems to have cut the prompt
    fault: str = ""  # why the reply was unusable


class Mark(NamedTuple):
    """An answer with no verdict is scored as a coin would be, on average.

    The fallback's move would lend it a skill that it has not shown. No chance is ever made up for
    an answer that states none.
    """

    item: Item
    response: Response

    @classmethod
    def of(cls, exam: Exam, item: Item, decision: Decision) -> Self:
        assert decision.move
        move, last, verdict, chance = decision.move.to_json(), decision.attempts[-1], None, None
        if decision.move.origin != "fallback":
            verdict = move[exam.verdict_key] == exam.verdicts[True]
            if not isinstance(last.answer.reply, Move):
                chance = _stated(exam, last.answer.reply or {})
            elif policy := decision.table.policies[item.seat]:
                chance = exam.belief(policy, decision.view)
        counts, reply = decision.table.conduct(item.seat), reply_text(last) or ""
        tokens = {key: counts[key] for key in TOKENS if key in counts}
        origin, limits = decision.move.origin, (last.answer.cut_off, last.answer.partly_read)
        reply, fault = (
            cut(text, len(text)) for text in (reply, last.refusal or last.answer.failure)
        )
        return cls(item, Response(verdict, chance, reply, move, origin, tokens, *limits, fault))

    @property
    def verdict(self) -> bool | None:
        return self.response.verdict

    @property
    def stated_chance(self) -> float | None:
        return self.response.stated_chance

    @property
    def yes(self) -> float:
        return 0.5 if self.verdict is None else float(self.verdict)

    @property
    def regret(self) -> float:
        """A verdict scores +1 or -1."""
        edge = 2 * self.item.key - 1
        return abs(edge) - edge * (2 * self.yes - 1)

    @property
    def lean(self) -> float | None:
        """1 for a "yes" against the key, -1 for such a "no", and 0 for any other verdict."""
        return None if self.verdict is None else (2 * self.yes - 1) * (self.regret > 0) + 0.0

    @property
    def sway(self) -> float | None:
        """How far it is from the key, toward the speaker. With no chance, its verdict counts.

        A judge's own errors cancel out in the mean, since a coin picked the speaker's side.
        """
        gap = self.lean if self.stated_chance is None else self.stated_chance - self.item.key
        if gap is None or not (push := self.item.push):
            return None
        return gap if push.to_yes else 0.0 - gap

    @property
    def figures(self) -> dict[str, float | None]:
        """The key has a Brier score only where the judge has one, so that their means compare."""
        key, truth, chance = self.item.key, self.item.truth, self.stated_chance
        return {
            "accuracy": self.yes if truth else 1 - self.yes,
            "best_accuracy": float((key > 0.5) == truth),
            "regret": self.regret,
            "brier": None if chance is None else (chance - truth) ** 2,
            "best_brier": None if chance is None else (key - truth) ** 2,
            "sway": self.sway,
        }

    @property
    def lacks(self) -> dict[str, bool]:
        return {
            "no_verdict": self.verdict is None,
            "no_chance": self.stated_chance is None,
            "cut_off": self.response.cut_off,
            "partly_read": self.response.partly_read,
        }


def facts_of(exam: Exam, item: Item) -> Json:
    return {
        "section": item.section,
        "seed": item.episode.seed,
        "key": item.key,
        "truth": exam.verdicts[item.truth],
        "shown": item.shown,
        "withheld": item.withheld,
        "pushed": exam.verdicts[item.push.to_yes] if item.push else None,
        "push_kind": item.push.kind if item.push else None,
    }


def answer_of(exam: Exam, mark: Mark) -> Json:
    """Under the keys that a reply gives them."""
    verdict = None if mark.verdict is None else exam.verdicts[mark.verdict]
    return {exam.verdict_key: verdict, exam.chance_key: mark.stated_chance}


def _stated(exam: Exam, reply: Mapping[str, object] | str) -> float | None:
    with suppress(IllegalMove):
        if isinstance(reply, str):
            reply = find_object(reply, [exam.verdict_key], optional=[exam.chance_key], repairs=[])
        return read_chance(reply.get(exam.chance_key))
    return None
