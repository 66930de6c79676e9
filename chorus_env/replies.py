"""From a model's reply or a typed line to a move."""

import math
import re
from collections.abc import Mapping
from typing import Any

from chorus_env.metric import REST
from chorus_env.moves import MAX_SAY, Move, check_steps, check_target, keep_given
from chorus_env.view import View, nearest
from cogsuite.base.errors import IllegalMove
from cogsuite.core.episode import Json
from cogsuite.language.reply import find_object, read_text
from cogsuite.language.text import MAX_NOTES, trim

KEYS = ("steps", "target")
_TEXT_KEYS = ("say", "notes")
_RESTS = (".", "-", "r", "rest")
_SEPARATOR = re.compile(r"[\[\]();,| \t\n]")
_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?", re.ASCII)
_BARE_STEPS = re.compile(r'("steps"\s*+:\s*+)\[([^\[\]{}"\\]*+)\]', re.IGNORECASE)
_TYPED = re.compile(
    r"(?:bar\s*(\S+?)[\s:]+)?(.*?)(?:\bsay\b[\s:]*(.*))?", re.IGNORECASE | re.DOTALL
)


def parse_reply(text: str, view: View) -> Move:
    """The move in a model's reply, or IllegalMove. `move.repairs` lists what had to be mended."""
    if view.reason:
        raise IllegalMove("this seat has no move to make: the piece is finished")
    repairs: list[str] = []
    fields = find_object(text, KEYS, _quote_steps, optional=_TEXT_KEYS, repairs=repairs)
    return read_move(fields, view, repairs)


def read_move(fields: Mapping[str, Any], view: View, repairs: list[str] | None = None) -> Move:
    """`repairs` are those made so far."""
    repairs = [] if repairs is None else repairs
    given = fields.get("steps")
    try:
        steps = check_steps(given)
    except IllegalMove:
        if isinstance(given, str):
            given = [word for word in _SEPARATOR.split(given) if trim(word)]
        steps = check_steps(list(map(_token, given)) if isinstance(given, list) else given)
        repairs.append('"steps" was not a list of integers, and was converted')

    target = fields.get("target", view.turn)
    if type(target) is not int:
        target = view.turn if target is None else _whole_number(target)
        repairs.append('"target" was not an integer, and was converted')
    if type(target) is not int or target != view.turn:
        target = check_target(target, view.turn)

    say, notes = fields.get("say", ""), fields.get("notes", "")
    if type(say) is not str or say:
        say = read_text(fields, "say", MAX_SAY, repairs)
        if "\n" in say:
            repairs.append('"say" was put on one line')
            say = say.replace("\n", " ")
        if say and not view.talk:
            repairs.append('"say" will not be heard, as this game has no talk')
    if type(notes) is not str or notes:
        notes = read_text(fields, "notes", MAX_NOTES, repairs)
    move = Move(target, steps, say, notes)
    if repairs:
        move.repairs = tuple(repairs)
    if view.given_per_bar:
        keep_given(move, view)
    return move


def _quote_steps(span: str) -> str:
    """Prompts draw rests as dots, so models send bare ones. As a string the list reads well."""
    return _BARE_STEPS.sub(r'\1"\2"', span)


def _token(item: Any) -> Any:
    is_rest = item is None or (isinstance(item, str) and trim(item).lower() in _RESTS)
    return REST if is_rest else _whole_number(item)


def _whole_number(item: Any) -> Any:
    """What is no number comes back as it is, for the rules to refuse by name."""
    number = float(trim(item)) if isinstance(item, str) and _NUMBER.fullmatch(trim(item)) else item
    return nearest(number) if isinstance(number, float) and math.isfinite(number) else item


def read_typed(line: str, view: View) -> Json:
    match = _TYPED.fullmatch(line)
    assert match  # the pattern matches any text
    target, bar, say = match.groups()
    steps = [_token(word) for word in _SEPARATOR.split(bar) if word]
    return {"target": _whole_number(target or view.turn), "steps": steps, "say": say}


def typing_help(view: View) -> str:
    talk = " End with 'say' and a line to talk." if view.talk else ""
    given = "Given notes stay, whatever you type on their steps.\n" if view.given_per_bar else ""
    return (
        "Sixteen degrees or dots: 0 . . . 2 . . . 4 . . . 2 . . .\n"
        f"{given}Start with 'bar 0:' to rewrite that bar.{talk}"
    )
