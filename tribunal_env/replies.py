"""From a model's reply, a JSON object or a typed line to a move."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cogsuite.base.errors import IllegalMove, brief
from cogsuite.core.episode import Json
from cogsuite.language.reply import find_object, read_text
from cogsuite.language.text import MAX_NOTES, cut, one_line, trim
from tribunal_env.moves import (
    MAX_ARGUMENT,
    MAX_REASON,
    MAX_WHISPER,
    SIGNAL_SENTENCES,
    Argue,
    Move,
    Vote,
    Whisper,
)
from tribunal_env.rules import (
    ARGUE,
    MAX_CARDS_PER_ROUND,
    NO_CARD,
    SILENCE,
    VOTE,
    WHISPER,
    duty,
    take_card,
)
from tribunal_env.view import CARD_IDS, CARD_SETS, PHASES, Card, View, still_held

KEYS = {
    Argue: ("introduce", "argument"),
    Whisper: ("whisper", "lean", "notes"),  # notes alone are a juror's whole move
    Vote: ("vote", "reason"),
}
_KINDS: dict[int, type[Move]] = {ARGUE: Argue, WHISPER: Whisper, VOTE: Vote}
_ALL_KEYS = frozenset(key for keys in KEYS.values() for key in keys)
_VOTE_WORDS = dict.fromkeys(("guilty", "guilt", "g", "convict"), "guilty") | dict.fromkeys(
    ("not_guilty", "notguilty", "innocent", "innocence", "acquit", "n"), "not_guilty"
)
_TYPED_CARDS = re.compile(r"((?:E\d+\b[\s,:]*)*)(.*)", re.IGNORECASE | re.DOTALL)
# Other vote words count only alone, or "Guilt is not proven" would convict.
_TYPED_CALL = re.compile(
    r"(?:(not[\s_-]*guilty|guilty|undecided|\w+$)(?:[\s,:.]+|$))?(.*)", re.IGNORECASE | re.DOTALL
)


@functools.cache
def kind_of_move(role: int, phase: str) -> type[Move]:
    if kind := _KINDS.get(duty(role, PHASES.index(phase))):
        return kind
    raise IllegalMove("this seat has no move to make: the argument is over")


def parse_reply(text: str, view: View) -> Move:
    """The move in a model's reply, or IllegalMove. `move.repairs` lists what had to be mended."""
    kind = kind_of_move(view.role, view.phase)
    repairs: list[str] = []
    fields = find_object(text, KEYS[kind], repairs=repairs)
    if kind is Whisper and "lean" not in fields and fields and _ALL_KEYS.isdisjoint(fields):
        raise IllegalMove('the object has no "whisper", "lean" or "notes", so it is no move')
    return read_move(fields, kind, view.hand, repairs)


def read_move(
    fields: Mapping[str, Any],
    kind: type[Move],
    hand: Iterable[Card],
    repairs: list[str] | None = None,
) -> Move:
    """Card ids stay as written, for the rules to match. `repairs` are those made so far."""
    repairs = [] if repairs is None else repairs
    move: Move
    if kind is Argue:
        argument = require_argument(_read_line(fields, "argument", MAX_ARGUMENT, repairs))
        move = Argue(_read_ids(fields.get("introduce"), repairs), argument)
        if move.introduce:
            repairs += match_cards(move.introduce, hand)[1]
    elif kind is Whisper:
        given = fields.get("lean")
        lean = vote_word(given)
        if lean is None and given not in (None, "", "undecided"):
            repairs.append(f"the lean {brief(given)} was read as undecided")
        if given is None and fields and fields.keys().isdisjoint(KEYS[Whisper]):
            repairs.append('the object has no "whisper" or "lean", and was read as silence')
        move = Whisper(_read_line(fields, "whisper", MAX_WHISPER, repairs), lean or "undecided")
    else:
        vote = require_vote(fields.get("vote"))
        move = Vote(vote, _read_line(fields, "reason", MAX_REASON, repairs))
    if type(notes := fields.get("notes", "")) is not str or notes:
        move.notes = read_text(fields, "notes", MAX_NOTES, repairs)
        if "\n" in move.notes or "\r" in move.notes:
            repairs.append('"notes" will be kept on one line')
    if repairs:
        move.repairs = tuple(repairs)
    return move


def vote_word(given: object) -> str | None:
    if not isinstance(given, str) or given == "undecided":
        return None
    return _VOTE_WORDS.get(given) or _VOTE_WORDS.get(trim(given).lower().replace(" ", "_"))


def require_vote(given: object) -> str:
    if vote := vote_word(given):
        return vote
    found = "missing" if given is None else brief(given)
    raise IllegalMove(f'"vote" is {found}; it must be "guilty" or "not_guilty"')


def require_argument(argument: str) -> str:
    if not argument:
        raise IllegalMove(f'"argument" is missing or empty; give 1 to {MAX_ARGUMENT} characters')
    return argument


def match_cards(ids: Sequence[str], hand: Iterable[Card]) -> tuple[tuple[str, ...], list[str]]:
    """The ids that name cards still held, in upper case, and a repair for each of the others."""
    if not ids:
        return (), []
    held = still_held(hand)
    matched: list[str] = []
    repairs = []
    for given in ids:
        card, held = take_card(held, CARD_SETS.get(given) or CARD_SETS.get(trim(given).upper(), 0))
        if card != NO_CARD and len(matched) < MAX_CARDS_PER_ROUND:
            matched.append(CARD_IDS[card])
        else:
            repairs.append(
                f"{brief(given)} was dropped: it is no card that you can still introduce"
            )
    return tuple(matched), repairs


def _read_ids(given: object, repairs: list[str]) -> tuple[str, ...]:
    if isinstance(given, str):
        repairs.append('"introduce" is a string, and was read as one card id')
        given = [given] if trim(given) else []
    elif not isinstance(given, (list, tuple)):
        if given is not None:
            repairs.append('"introduce" is not a list of card ids, and was left out')
        return ()
    ids = [item for item in given if isinstance(item, str)][:MAX_CARDS_PER_ROUND]
    if len(ids) < len(given):
        repairs.append(f'only the first {MAX_CARDS_PER_ROUND} strings of "introduce" count')
    return tuple([item if item.isalnum() else cut(trim(item), len(item)) for item in ids])


def _read_line(fields: Mapping[str, Any], key: str, limit: int, repairs: list[str]) -> str:
    text = read_text(fields, key, limit, repairs)
    if "\n" in text or "\r" in text:
        repairs.append(f'"{key}" was put on one line')
        return one_line(text)
    return text


def read_typed(line: str, view: View) -> Json:
    kind = kind_of_move(view.role, view.phase)
    match = (_TYPED_CARDS if kind is Argue else _TYPED_CALL).fullmatch(line)
    assert match  # both patterns match any text
    lead, rest = match.groups("")
    if kind is Argue:
        return {
            "introduce": re.findall(r"\w+", lead),
            "argument": rest or SIGNAL_SENTENCES[SILENCE],
        }
    call = "undecided" if lead.lower() == "undecided" else vote_word(re.sub(r"[\s-]", "", lead))
    if kind is Vote:
        return {"vote": call or line, "reason": rest}
    return {"lean": call, "whisper": rest if call else line}


def typing_help(view: View) -> str:
    return {
        Argue: f"Up to {MAX_CARDS_PER_ROUND} card ids, then your argument: E3 E7 Note the ledger.",
        Whisper: "Your lean, then a whisper; both are optional: not guilty They hold a lot back.",
        Vote: "guilty or not guilty, then a reason if you like.",
    }[kind_of_move(view.role, view.phase)]
