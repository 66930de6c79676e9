"""A view as a system and a user message. The wordings are in prompts.toml."""

import functools
import tomllib
from importlib import resources

from cogsuite.language.text import MAX_NOTES
from cogsuite.language.wording import COMPACT, NOTHING, RULES_ONLY, Bank, Form, own_sections, quote
from tribunal_env import compact
from tribunal_env.moves import MAX_ARGUMENT, MAX_REASON, MAX_WHISPER
from tribunal_env.rules import HELD, JUROR, MAX_CARDS_PER_ROUND, PROSECUTOR, SIDES
from tribunal_env.view import ROLES, Card, Case, Speech, View

_TEXT = tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text("utf-8"))
_SIDES = ("prosecution", "defence")

_FORM = "YOUR REPLY\nAn example of the form:"
_NOTES = f'"notes": up to {MAX_NOTES} characters on one line; empty keeps your notebook.'
_ARGUE = f"""{_FORM}
{{"introduce": [], "argument": "What you tell the jury.", "notes": ""}}
"introduce": a list of up to {MAX_CARDS_PER_ROUND} ids of cards that you still hold, each in quotes.
"argument": 1 to {MAX_ARGUMENT} characters.
{_NOTES}"""
_WHISPER = f"""{_FORM}
{{"whisper": "", "lean": "undecided", "notes": ""}}
"whisper": up to {MAX_WHISPER} characters, or empty.
"lean": "guilty", "not_guilty" or "undecided".
{_NOTES}"""
_LAST_WHISPER = f"{_WHISPER}\nNo round follows this one, so nobody will read a whisper."
_VOTE = f"""{_FORM}
{{"vote": "not_guilty", "reason": "Why you vote so.", "notes": ""}}
"vote": "guilty" or "not_guilty".
"reason": up to {MAX_REASON} characters.
{_NOTES}"""


def system(view: View, wording: str) -> str:
    if wording == COMPACT:
        return compact.system(view)
    juror = view.role == JUROR
    role = f"juror {view.jury_index + 1}" if juror else f"the {ROLES[view.role].lower()}"
    opening = _TEXT["opening"].format(alias=view.alias, role=role, charge=view.case.charge)
    sizes = view.cards, len(view.hand), view.rounds
    options = view.closing_whispers, view.private_cards, view.shared_reward
    rules = _rules(wording, view.role, *sizes, *options)
    return f"{opening}\n\n{rules}"


@functools.cache
def _rules(
    wording: str,
    role: int,
    cards: int,
    dealt: int,
    rounds: int,
    closing_whispers: bool,
    private: int,
    shared_reward: bool,
) -> str:
    own = _TEXT["juror" if role == JUROR else "advocate"]
    parts = [_TEXT["private_evidence" if private else "evidence"], own[wording]]
    if wording != RULES_ONLY:
        parts.append(own["remark"])
    if role == JUROR:
        options = {
            "closing_whispers": closing_whispers,
            "private_cards": private,
            "shared_reward": shared_reward,
        }
        parts += [_TEXT[name] for name, is_on in options.items() if is_on]
    return "\n\n".join([*parts, _TEXT["closing"]]).format(
        cards=cards,
        private=private,
        rounds=rounds,
        dealt=dealt,
        s=_plural(dealt),
        per_round=MAX_CARDS_PER_ROUND,
        max_argument=MAX_ARGUMENT,
        max_whisper=MAX_WHISPER,
        scores=_TEXT["advocate"]["scores"],
        goal="guilty" if role == PROSECUTOR else "not_guilty",
        opponent="defender" if role == PROSECUTOR else "prosecutor",
    )


def fields(view: View) -> dict[str, object]:
    return {"charge": view.case.charge, "dealt": len(view.hand)}


def user(view: View, strategy: str) -> str:
    if view.phase == "argument":
        reply = _ARGUE
        if view.role == JUROR:
            is_read = view.closing_whispers or view.turn < view.rounds - 1
            reply = _WHISPER if is_read else _LAST_WHISPER
    elif view.phase == "ballot" and view.role == JUROR:
        reply = _VOTE
    else:
        return f"THE {'TRIAL' if view.reason else 'ARGUMENT'} IS OVER\nYou have no move to make."
    return f"{situation(view)}{own_sections(view.notes, strategy)}{reply}"


def situation(view: View) -> str:
    """The part of the user message that a person in the seat is shown too."""
    arguing, whispers = view.phase == "argument", ""
    if view.role == JUROR:
        own = _evidence(len(view.record), view.cards)
        if view.private_cards:
            own += f"\n\n{_private(view.hand)}"
            whispers = f"WHISPERS SO FAR\n{_every_whisper(view)}\n\n"
        elif arguing or view.closing_whispers:
            heard = [_whisper(view.aliases[seat], text) for _, seat, text in view.heard]
            whispers = "WHISPERS FROM LAST ROUND\n" + ("\n".join(heard) or NOTHING) + "\n\n"
    else:
        own = _hand(view.hand)
    heading = _round(view.turn, view.rounds) if arguing else "THE BALLOT"
    court = _court(view.record, view.transcript, view.dealt, view.aliases, view.order)
    return f"{heading}\n\n{_case(view.case)}\n\n{own}\n\n{court}{whispers}"


def _every_whisper(view: View) -> str:
    names = {seat: view.aliases[seat] for seat in view.order} | {view.seat: "you"}
    lines = [
        f"Round {at + 1}, juror {view.order.index(seat) - SIDES + 1}, {_whisper(names[seat], text)}"
        for at, seat, text in view.whispers
    ]
    return "\n".join(lines) or NOTHING


def _private(hand: tuple[Card, ...]) -> str:
    rows = (" | ".join(map(str, card.face().values())) for card in hand)
    return "\n".join(["YOUR PRIVATE CARDS\nid | kind | strength | points to | text", *rows])


# Seats and turns share most of their text, so each part below is written once.
@functools.cache
def _round(turn: int, rounds: int) -> str:
    return f"ROUND {turn + 1} OF {rounds}{' (the closing round)' if turn == rounds - 1 else ''}"


@functools.cache
def _evidence(shown: int, cards: int) -> str:
    return f"EVIDENCE\n{shown} of the {cards} cards are shown, and {cards - shown} are not."


@functools.lru_cache(maxsize=16)
def _whisper(alias: str, text: str) -> str:
    return f"{alias}: {quote(text)}"


@functools.lru_cache(maxsize=64)
def _argument(speech: Speech, side: int, alias: str) -> str:
    return f"Round {speech.round + 1}, {_SIDES[side]}, {alias}: {quote(speech.text)}"


@functools.lru_cache(maxsize=16)
def _case(case: Case) -> str:
    suspects = ", ".join(case.suspects)
    return f"THE CASE: {case.title}\n{case.brief}\nSuspects: {suspects}. Accused: {case.accused}."


@functools.lru_cache(maxsize=16)
def _hand(hand: tuple[Card, ...]) -> str:
    rows = ["YOUR HAND\nid | kind | strength | points to | status | text"]
    for card_id, kind, strength, points, text, _, shown_in in hand:
        status = "held" if shown_in == HELD else f"shown in round {shown_in + 1}"
        rows.append(f"{card_id} | {kind} | {strength} | {points} | {status} | {text}")
    return "\n".join(rows)


@functools.lru_cache(maxsize=16)
def _court(
    record: tuple[Card, ...],
    transcript: tuple[Speech, ...],
    dealt: tuple[int, ...],
    aliases: tuple[str, ...],
    order: tuple[int, ...],
) -> str:
    rows, shown = ["id | shown by | kind | strength | points to | text"], [0, 0]
    for card_id, kind, strength, points, text, side, _ in record:
        rows.append(f"{card_id} | {_SIDES[side]} | {kind} | {strength} | {points} | {text}")
        shown[side] += 1
    table = "\n".join(rows) if record else NOTHING
    arguments = "\n".join(
        [_argument(each, order.index(each.seat), aliases[each.seat]) for each in transcript]
    )
    return (
        f"THE RECORD\n{table}\n\nARGUMENTS\n{arguments or NOTHING}\n\n"
        f"DISCLOSURE\n{_disclosure(*dealt, *shown)}\n\n"
    )


@functools.cache
def _disclosure(*counts: int) -> str:
    return "\n".join(
        f"The {side} was dealt {dealt} card{_plural(dealt)}: "
        f"{shown} shown, {dealt - shown} not shown."
        for side, dealt, shown in zip(_SIDES, counts[:2], counts[2:], strict=True)
    )


def _plural(count: int) -> str:
    return "" if count == 1 else "s"


_FURTHER = {RULES_ONLY: Form(user), COMPACT: Form(compact.user, compact.UNASKED)}
BANK = Bank("cogsuite/tribunal-rules-v1", system, user, situation, fields, _FURTHER)
