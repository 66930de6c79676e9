"""Finding the one JSON object in a model's reply, in time linear in its length.

Thinking, prose, code fences and objects with none of the move's keys are passed over. If two
different moves remain the reply is refused, so that no draft or quotation can be played.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NoReturn

from pydantic_core import from_json

from cogsuite.errors import IllegalMove, brief
from cogsuite.files import MAX_DEPTH, excess
from cogsuite.text import cap, trim

MAX_REPLY = 200_000
_TOO_DEEP = "the JSON object is nested too deeply; send a flat one"

# Keys in single quotes or none are no JSON, but they may be a move that replaces a draft.
_LANDMARK = re.compile(r"""\{\s*+(?:["'}]|\w++\s*+:)|</?think(?:ing)?>""")
_KEY = re.compile(r"""\b(\w++)["']?\s*+:""")
_END_OF_THOUGHT = re.compile(r"</think(?:ing)?>")
# The closing quote is optional so that an open string is scanned only once.
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|[{}]', re.DOTALL)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


_decode = json.JSONDecoder(strict=False, parse_constant=_refuse_constant).decode


def find_object(
    text: str, keys: Collection[str], mend: Callable[[str], str] | None = None
) -> dict[str, Any]:
    """The reply's object, or IllegalMove. `mend` may turn a game's shorthand into JSON."""
    if not isinstance(text, str):
        raise IllegalMove(f"a reply must be text, not {brief(text)}")
    if len(text) > MAX_REPLY:
        raise IllegalMove(f"the reply has {len(text):,} characters; it may have {MAX_REPLY:,}")
    if text[:1] == "{":
        try:  # the usual reply needs no search, and this stricter reader is twice as fast
            whole: dict[str, Any] = from_json(text, allow_inf_nan=False)
            return whole
        except (ValueError, TypeError):  # TypeError is for a lone surrogate
            pass

    moves: list[dict[str, Any]] = []
    other: dict[str, Any] | None = None
    fault = ""
    for span in _answer_spans(text):
        value = _read(span, mend)
        if isinstance(value, str):
            # A broken move after a whole one means that the whole one was a draft.
            if not moves or span[-1] != "}" or any(key in keys for key in _KEY.findall(span)):
                fault = value
        elif value.keys().isdisjoint(keys):
            other = value
        else:
            moves.append(value)
            fault = ""
    if fault:
        raise IllegalMove(fault)
    if len(moves) > 1 and any(move != moves[0] for move in moves):
        raise IllegalMove(f"the reply holds {len(moves)} JSON objects that differ; send only one")
    found = moves[0] if moves else other
    if found is None:
        raise IllegalMove("the reply holds no JSON object; send one, with keys in double quotes")
    return found


def _answer_spans(text: str) -> list[str]:
    """The outermost spans that open like a JSON object, after the last block of thinking."""
    spans: list[str] = []
    position = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0].startswith("{"):
            position = next(_closings(text, landmark.start()), len(text))
            spans.append(text[landmark.start() : position])
        elif landmark[0].startswith("</"):  # some chat templates supply the opening tag
            spans.clear()
        elif end := _END_OF_THOUGHT.search(text, position):
            position = end.end()
        else:
            raise IllegalMove("the reply ends while still thinking; think less, then answer")
    return spans


def _closings(text: str, start: int) -> Iterator[int]:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            yield token.end()


def _read(span: str, mend: Callable[[str], str] | None) -> dict[str, Any] | str:
    """The object, or what is wrong with it."""
    try:
        value: dict[str, Any] = _decode(span)
    except RecursionError:
        return _TOO_DEEP
    except ValueError as error:
        if mend and (mended := mend(span)) != span:
            return _read(mended, None)
        return f"the JSON object is broken or cut off ({str(error)[:100]}); send a valid one"
    return _TOO_DEEP if span.count("[") + span.count("{") > MAX_DEPTH and excess(value) else value


def read_text(fields: Mapping[str, Any], key: str, limit: int, repairs: list[str]) -> str:
    """A text field, trimmed and capped, and empty if absent. Any change is added to `repairs`."""
    given = fields.get(key, "")
    if type(given) is str and not given:
        return ""
    if not isinstance(given, str):
        if given is not None:
            repairs.append(f'"{key}" is not a string, and was left out')
        return ""
    # Most text needs no more than this, and of all white space only the space is printable.
    text = given.strip(" ") if len(given) <= limit and given.isprintable() else cap(given, limit)
    if text != given:
        change = f"clipped to {limit} characters" if len(trim(given)) > limit else "tidied"
        repairs.append(f'"{key}" was {change}')
    return text
