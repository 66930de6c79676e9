"""A finished game as the rows of a corpus."""

from contextlib import suppress
from typing import NamedTuple

from cogsuite.base.errors import IllegalMove
from cogsuite.base.seeds import Split
from cogsuite.core.episode import Json
from cogsuite.language.text import cut
from cogsuite.language.thinking import thinking_in
from cogsuite.play.decision import Decision
from export.trajectory import status


class Exported(NamedTuple):
    """One game's part of each file."""

    split: Split
    rows: list[str]
    completions: list[str]
    longest_row: int  # characters of prompt and completion
    trajectory: list[str]
    run: Json
    prompts: list[str] | None = None  # each row's `prompt_key`, which version 0.1 did not keep


def prompt_key(row: Json) -> str:
    template = row["prompt_template"]
    return f"{template['system_sha256'][:16]}{template['user_sha256'][:32]}"


def characters(row: Json) -> int:
    return sum(len(message["content"]) for message in row["prompt"] + row["completion"])


def working_of(decision: Decision) -> str:
    """The thinking behind the move, whether it came apart from the reply or before its JSON."""
    answer = decision.attempts[-1].answer
    found = answer.thinking or (thinking_in(answer.reply) if isinstance(answer.reply, str) else "")
    return cut(found, len(found)).strip()


def completion_of(decision: Decision, reasoning: bool) -> str | None:
    """None unless the move was the policy's own, and would be read back with no repair."""
    if decision.move is None or status(decision) != "accepted":
        return None
    game, text = decision.table.episode.game, decision.table.as_reply(decision.move)
    if (plain := game.parse_reply(text, decision.view)).repairs:
        return None
    if not (reasoning and (working := working_of(decision))):
        return text
    if any(attempt.refusal for attempt in decision.attempts):
        return None  # it thought about a refusal, which is in no row's prompt
    text = f"<think>\n{working}\n</think>\n\n{text}"
    with suppress(IllegalMove):
        return text if game.parse_reply(text, decision.view) == plain else None
    return None
