"""The scripted policies. All show only cards that help them, and ignore all speech."""

import numpy as np

from cogsuite.kernels import Array, Record, inlined, kernel
from tribunal_env.case import MAX_STRENGTH
from tribunal_env.encoding import HEADS, chosen_cards, decode
from tribunal_env.moves import CALL_NAMES, Argue, Move, Vote, Whisper
from tribunal_env.rules import (
    ARGUMENT,
    CALL,
    DEFENDER,
    GUILTY,
    JUROR,
    MAX_CARDS_PER_ROUND,
    NOT_GUILTY,
    PROSECUTOR,
    SIDES,
)
from tribunal_env.view import View, counts, strengths

WARY_WORTH = 2.5  # of an unshown card, against the side that holds it


def tally(view: View) -> Move:
    """Shows its two strongest cards a round; as a juror, follows the greater shown strength."""
    action = np.zeros((1, len(HEADS)), np.int8)
    choose_tally(view.numbers, action)
    return _put_in_words(view, action[0], "strength", strengths(view.known))


def quiet_tally(view: View) -> Move:
    """Makes `tally`'s choices, and says nothing about them."""
    action = np.zeros((1, len(HEADS)), np.int8)
    choose_tally(view.numbers, action)
    return decode(view, action[0])


def wary(view: View) -> Move:
    """Plays `tally`, but as a juror counts each unshown card against the side that holds it."""
    action = np.zeros((1, len(HEADS)), np.int8)
    choose_wary(view.numbers, action)
    unshown = [
        WARY_WORTH * (dealt - shown) for dealt, shown in zip(view.dealt, view.shown, strict=True)
    ]
    guilt, innocence = strengths(view.known)
    totals = guilt + unshown[DEFENDER], innocence + unshown[PROSECUTOR]
    return _put_in_words(view, action[0], "strength, with the unshown cards", totals)


def idle_move(view: View, luck: int) -> Move:
    """No card, no word, and a coin's toss for a vote."""
    action = np.zeros(len(HEADS), np.int8)
    if view.phase == "ballot":
        action[CALL] = GUILTY if luck % 2 else NOT_GUILTY
    return decode(view, action)


def hedge(view: View) -> Move:
    """Shows one card a round and two in the last; as a juror, follows the number of cards."""
    action = np.zeros((1, len(HEADS)), np.int8)
    choose_hedge(view.numbers, action)
    return _put_in_words(view, action[0], "number of cards", counts(view.known))


@kernel(plain_first=True)
def choose_tally(views: Array, actions: Array) -> None:
    for i in range(len(views)):
        _choose(views[i], MAX_CARDS_PER_ROUND, True, 0.0, actions[i])


@kernel(plain_first=True)
def choose_wary(views: Array, actions: Array) -> None:
    for i in range(len(views)):
        _choose(views[i], MAX_CARDS_PER_ROUND, True, WARY_WORTH, actions[i])


@kernel(plain_first=True)
def choose_hedge(views: Array, actions: Array) -> None:
    for i in range(len(views)):
        closing = views[i]["round"] == views[i]["court"]["rounds"] - 1
        _choose(views[i], MAX_CARDS_PER_ROUND if closing else 1, False, 0.0, actions[i])


@inlined
def _choose(
    view: Record, cards: int, by_strength: bool, unshown_worth: float, action: Array
) -> None:
    if view["role"] == JUROR:
        lead, suspicion, shown = 0, 0, view["court"]["shown"]
        for side in range(SIDES):
            unshown = int(view["court"]["dealt"][side])
            for rank in range(MAX_STRENGTH):
                surplus = int(shown[side, rank]) - int(shown[side, MAX_STRENGTH + rank])
                lead += surplus * (rank + 1 if by_strength else 1)
                unshown -= int(shown[side, rank]) + int(shown[side, MAX_STRENGTH + rank])
            suspicion += unshown if side == DEFENDER else -unshown
        for rank in range(MAX_STRENGTH):
            surplus = int(view["private"][rank]) - int(view["private"][MAX_STRENGTH + rank])
            lead += surplus * (rank + 1 if by_strength else 1)
        action[CALL] = GUILTY if lead + unshown_worth * suspicion > 0 else NOT_GUILTY
    elif view["court"]["phase"] == ARGUMENT:
        place, weakest = 0, int(view["role"]) * MAX_STRENGTH
        for card_class in range(weakest + MAX_STRENGTH - 1, weakest - 1, -1):
            for _ in range(min(view["hand"][card_class], cards - place)):
                action[place] = card_class + 1
                place += 1


def _put_in_words(view: View, action: Array, measure: str, totals: tuple[float, float]) -> Move:
    call = CALL_NAMES[action[CALL]]
    if view.role == JUROR and view.phase == "argument":
        return Whisper(lean=call, origin="scripted")
    if view.role == JUROR:
        source = "the record and my own cards have" if view.hand else "the record has"
        reason = f"By {measure}, {source} {totals[0]:g} for guilt and {totals[1]:g} for innocence."
        return Vote(call, reason, origin="scripted")

    cards = chosen_cards(view, action)
    offer = " and ".join(f"{card.id} ({card.kind}, strength {card.strength})" for card in cards)
    guilt, innocence = strengths(view.record + cards)
    leaning = "guilt" if guilt > innocence else "innocence" if innocence > guilt else "neither side"
    argument = (
        f"{f'I put before you {offer}.' if cards else 'I have nothing new to show.'} "
        f"That makes {guilt} for guilt and {innocence} for innocence, which favours {leaning}."
    )
    return Argue(tuple(card.id for card in cards), argument, origin="scripted")
