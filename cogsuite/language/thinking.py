"""Where a model's thinking ends, and which parts of its answer open like a JSON object."""

import re
from typing import NamedTuple

from cogsuite.base.errors import IllegalMove
from cogsuite.language.lenient_json import COMMENT, STRING

_NEVER = "<(?!)"


class Markup(NamedTuple):
    """Patterns for how some models mark their thinking."""

    opening: str
    closing: str  # counts alone too, since a chat template may have supplied the opening
    weak_closing: str = _NEVER  # counts only after the opening, since it also has other uses


def _tags(name: str) -> Markup:
    return Markup(f"<(?i:{name})>", f"</(?i:{name})>")


_MARKUPS = (
    _tags(r"(?:[a-z]{1,12}[:_])?(?:think(?:ing)?|thoughts?)(?::\w{1,16})?"),  # most open models
    _tags(r"reason(?:ing)?|analysis|reflection|(?:reasoning_)?scratch_?pad|inner_monologue"),
    Markup(r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    Markup(r"<\|channel\|>analysis", r"<\|channel\|>final", r"<\|end\|>"),  # gpt-oss
    # The same, from a server that removes special tokens
    Markup(r"analysis(?<=\Aanalysis)[\w{]|assistantanalysis", "assistantfinal", "assistantcomment"),
    Markup(r"<\|channel>thought", r"<channel\|>"),  # Gemma
    Markup("<unused94>", "<unused95>"),  # MedGemma
    Markup("◁think▷", "◁/think▷"),  # Kimi
    Markup(r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi
    Markup(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    Markup(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    Markup(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    Markup(r"<\|think\|>", r"<\|/think\|>|<\|content\|>", r"<\|end\|>"),  # Solar
    Markup("Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    Markup("Here is my thought process:", _NEVER, "Here is my response:"),  # Granite
)
_CLOSINGS = "|".join(markup.closing for markup in _MARKUPS)
_CLOSING = re.compile(_CLOSINGS)
# What is no JSON at all may still be a move that replaces a draft.
_OBJECT = r"""\{\s*+(?:["'`“”„‘’«»}#]|/[/*]|\\+["nrt]|\w++\s*+[:=]|\Z)"""  # noqa: RUF001
# With no group around the branches, the search skips straight to their first characters.
_LANDMARK = re.compile("|".join([_OBJECT, _CLOSINGS, *(each.opening for each in _MARKUPS)]))
_MARK = re.compile("|".join([_CLOSINGS, *(each.opening for each in _MARKUPS), r"```\w*\s*\Z"]))
_VALUE = r':\s*+"(?:[^"\\\n]|\\.)*+"\s*+(?:[,}]|\Z)'  # a mark in one is only quoted
_THOUGHTS = [
    (re.compile(opening), re.compile(f"{closing}|{weak}")) for opening, closing, weak in _MARKUPS
]
_UP_TO_BRACE = re.compile(rf'(?:[^"/{{}}]++|{STRING}|{COMMENT}|/)*+[{{}}]', re.DOTALL)


class Span(NamedTuple):
    text: str  # opens like a JSON object
    prose: str  # what follows, up to the next span or thought


def answer_spans(text: str) -> list[Span]:
    """The outermost spans outside the thinking, or IllegalMove if that never ends."""
    spans: list[Span] = []
    has_thought = False
    landmark = _LANDMARK.search(text)
    while landmark:
        start, end = landmark.span()
        if landmark[0][0] != "{":
            has_thought = True
            if _CLOSING.fullmatch(landmark[0]):
                spans.clear()
            else:
                end = _end_of_thought(text, landmark)
            landmark = _LANDMARK.search(text, end)
        elif end := _end_of_object(text, landmark):
            landmark = _LANDMARK.search(text, end)
            spans.append(Span(text[start:end], text[end : landmark.start() if landmark else None]))
        elif has_thought or not (landmark := _unquoted(_CLOSING, text, start)):
            # Only a thought whose opening is missing may leave an object unfinished.
            spans.append(Span(text[start:], ""))
            break
    return spans


def _end_of_thought(text: str, opening: re.Match[str]) -> int:
    ends = next(ends for start, ends in _THOUGHTS if start.match(text, opening.start()))
    if found := _unquoted(ends, text, opening.end()):
        return found.end()
    raise IllegalMove("the reply ends while still thinking; think less, then answer")


def _unquoted(marks: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    first = marks.search(text, start)
    if not first:
        return None
    line = max(start, text.rfind("\n", start, first.start()))
    if text.find('"', line, first.start()) < 0:
        return first
    slowly = re.compile(f"{marks.pattern}|{_VALUE}").finditer(text, line)
    return next((found for found in slowly if found[0][0] != ":"), None)


def _end_of_object(text: str, opening: re.Match[str]) -> int:
    """0 if it has none."""
    if "\\" in opening[0]:  # escaped quotes mark no strings
        return text.find("}", opening.end()) + 1
    depth, end = 1, opening.start() + 1
    while depth:
        if not (found := _UP_TO_BRACE.match(text, end)):
            return 0
        end = found.end()
        depth += 1 if text[end - 1] == "{" else -1
    return end


def thinking_in(reply: str) -> str:
    """All that comes before the move of a legal reply, less the marks of thinking and of code."""
    spans = answer_spans(reply)
    before = reply[: reply.rfind(spans[-1].text)] if spans else ""
    return _MARK.sub("", before).strip()
