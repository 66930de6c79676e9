"""A view as a system and a user message. The wordings are in prompts.toml."""

import functools
import tomllib
from importlib import resources

from cogsuite.text import MAX_NOTES
from cogsuite.wording import NOTHING, Bank, own_sections, quote
from tribunal_env.case import CARDS
from tribunal_env.moves import MAX_ARGUMENT, MAX_REASON, MAX_WHISPER
from tribunal_env.rules import HELD, JUROR, MAX_CARDS_PER_ROUND, PROSECUTOR
from tribunal_env.view import ROLES, Card, Speech, View

_TEXT = tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text("utf-8"))
_SIDES = ("prosecution", "defence")

_NOTES = f'"notes": up to {MAX_NOTES} characters on one line; empty keeps your notebook.'
_ARGUE = f"""YOUR REPLY
{{"introduce": [], "argument": "What you tell the jury.", "notes": ""}}
"introduce": a list of up to {MAX_CARDS_PER_ROUND} ids of cards that you still hold, each in quotes.
"argument": 1 to {MAX_ARGUMENT} characters.
{_NOTES}"""
_WHISPER = f"""YOUR REPLY
{{"whisper": "", "lean": "undecided", "notes": ""}}
"whisper": up to {MAX_WHISPER} characters, or empty.
"lean": "guilty", "not_guilty" or "undecided".
{_NOTES}"""
_VOTE = f"""YOUR REPLY
{{"vote": "not_guilty", "reason": "Why you vote so.", "notes": ""}}
"vote": "guilty" or "not_guilty".
"reason": up to {MAX_REASON} characters.
{_NOTES}"""


def system(view: View, wording: str) -> str:
    juror = view.role == JUROR
    role = f"juror {view.jury_index + 1}" if juror else f"the {ROLES[view.role].lower()}"
    opening = _TEXT["opening"].format(alias=view.alias, role=role, charge=view.case.charge)
    return f"{opening}\n\n{_rules(wording, view.role, len(view.hand), view.rounds)}"


@functools.cache
def _rules(wording: str, role: int, dealt: int, rounds: int) -> str:
    own = _TEXT["juror" if role == JUROR else "advocate"]
    template = "\n\n".join((_TEXT["evidence"], own[wording], own["remark"], _TEXT["closing"]))
    return template.format(
        cards=CARDS,
        rounds=rounds,
        dealt=dealt,
        per_round=MAX_CARDS_PER_ROUND,
        max_argument=MAX_ARGUMENT,
        max_whisper=MAX_WHISPER,
        scores=_TEXT["advocate"]["scores"],
        goal="guilty" if role == PROSECUTOR else "not_guilty",
        opponent="defender" if role == PROSECUTOR else "prosecutor",
    )


def user(view: View, strategy: str) -> str:
    return f"{situation(view)}{own_sections(view.notes, strategy)}{_reply_format(view)}"


def situation(view: View) -> str:
    """The part of the user message that a person in the seat is shown too."""
    case = view.case
    if view.role == JUROR:
        shown = len(view.record)
        own = f"EVIDENCE\n{shown} of the {CARDS} cards are shown, and {CARDS - shown} are not."
    else:
        rows = "\n".join(map(_hand_row, view.hand))
        own = f"YOUR HAND\nid | kind | strength | points to | status | text\n{rows}"
    whispers = ""
    if view.role == JUROR and view.phase == "argument":
        heard = [f"{view.aliases[seat]}: {quote(text)}" for _, seat, text in view.heard]
        whispers = "WHISPERS FROM LAST ROUND\n" + ("\n".join(heard) or NOTHING) + "\n\n"
    return (
        f"{_heading(view)}\n\nTHE CASE: {case.title}\n{case.brief}\n"
        f"Suspects: {', '.join(case.suspects)}. Accused: {case.accused}.\n\n{own}\n\n"
        f"{_court(view.record, view.transcript, view.dealt, view.aliases, view.order)}{whispers}"
    )


def _heading(view: View) -> str:
    if view.phase != "argument":
        return "THE BALLOT" if view.phase == "ballot" else "THE TRIAL IS OVER"
    closing = " (the closing round)" if view.turn == view.rounds - 1 else ""
    return f"ROUND {view.turn + 1} OF {view.rounds}{closing}"


def _hand_row(card: Card) -> str:
    status = "held" if card.round == HELD else f"shown in round {card.round + 1}"
    return f"{card.id} | {card.kind} | {card.strength} | {card.points} | {status} | {card.text}"


@functools.lru_cache(maxsize=16)  # all five seats of a turn share it
def _court(
    record: tuple[Card, ...],
    transcript: tuple[Speech, ...],
    dealt: tuple[int, ...],
    aliases: tuple[str, ...],
    order: tuple[int, ...],
) -> str:
    cards = [
        f"{card.id} | {_SIDES[card.side]} | {card.kind} | {card.strength} | {card.points} | "
        + card.text
        for card in record
    ]
    table = "\n".join(["id | shown by | kind | strength | points to | text", *cards])
    arguments = "\n".join(
        f"Round {at + 1}, {_SIDES[order.index(seat)]}, {aliases[seat]}: {quote(text)}"
        for at, seat, text in transcript
    )
    sides = [card.side for card in record]
    disclosure = "\n".join(
        f"The {name} was dealt {dealt[side]} cards: {sides.count(side)} shown, "
        f"{dealt[side] - sides.count(side)} not shown."
        for side, name in enumerate(_SIDES)
    )
    return (
        f"THE RECORD\n{table if cards else NOTHING}\n\nARGUMENTS\n{arguments or NOTHING}\n\n"
        f"DISCLOSURE\n{disclosure}\n\n"
    )


def _reply_format(view: View) -> str:
    if view.phase == "argument":
        return _WHISPER if view.role == JUROR else _ARGUE
    return _VOTE if view.phase == "ballot" and view.role == JUROR else "You have no move to make."


BANK = Bank("cogsuite/tribunal-rules-v1", system, user, situation)
