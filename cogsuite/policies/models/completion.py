"""Whether a provider's response is the model's own answer, or the server's fault."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cogsuite.base.errors import brief, is_integer
from cogsuite.policies.policy import DECLINED, Answer

# Stop reasons, as various servers word them. Some give none.
_ENDED = ("", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete")
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("refusal", "content_filter", "safety")


class Completion(NamedTuple):
    """A provider's body is never trusted to have the documented shape."""

    text: str
    stop_reason: Any
    thinking: str = ""
    parts: Iterable[object] = ()  # the names of what else it holds, such as "tool_calls"
    input_tokens: Any = None
    output_tokens: Any = None
    total_tokens: Any = None  # some servers count thinking only here

    def answer(self) -> Answer:
        read, written, total = map(
            _count, (self.input_tokens, self.output_tokens, self.total_tokens)
        )
        if total and total > (read or 0) + (written or 0):
            written = total - (read or 0)
        found = Answer(input_tokens=read, output_tokens=written, thinking=self.thinking)
        stop, parts = str(self.stop_reason or "").lower(), list(self.parts)
        if stop in _REFUSED or "refusal" in parts:
            found.failure = DECLINED
        elif stop in _CUT_OFF or (stop in _ENDED and self.text.strip()):
            found.reply, found.cut_off = self.text, stop in _CUT_OFF
        else:
            fault = "has no text" if stop in _ENDED else "did not end"
            held = ", ".join(map(brief, [*["text"] * bool(self.text.strip()), *parts][:5]))
            found.failure = (
                f"the response {fault}: it holds {held or 'nothing'}, "
                f"and its stop reason is {brief(self.stop_reason)}"
            )
        return found


def _count(given: Any) -> int | None:
    given = int(given) if isinstance(given, float) and given.is_integer() else given
    return given if is_integer(given) and 0 <= given < 2**53 else None
