"""How long a local model may write when its name sets no limit.

One that thinks needs thousands of tokens, and one that never stops would spend them all on every
call. So a reply gets one stretch at a time, and earns the next only by thinking something new.
"""

from cogsuite.base.errors import IllegalMove
from cogsuite.language.thinking import answer_spans
from cogsuite.training.chat_tokens import ChatTokenizer

STRETCH = 1024
MAX_TOKENS = 16 * STRETCH
_OPENING = 16  # tokens, enough to hold any mark that opens a thought


def has_run_on(reply: list[int], chat: ChatTokenizer) -> bool:
    """For a reply that has just ended a stretch."""
    earlier, last = reply[:-STRETCH], reply[-STRETCH:]
    if any(reply[start : start + STRETCH] == last for start in range(len(earlier))):
        return True
    # A thought that ended within this stretch still has its answer to write.
    starts = earlier or reply[:_OPENING]
    return not (_is_thinking(reply, chat) or _is_thinking(starts, chat))


def _is_thinking(reply: list[int], chat: ChatTokenizer) -> bool:
    try:
        answer_spans(chat.opening + chat.tokenizer.decode(reply))
    except IllegalMove:
        return True
    return False
