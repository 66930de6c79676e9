"""Tribunal in numbers: a view as features and masks, and an action as a move."""

import numpy as np

from cogsuite.encoding import Encoding, Feature, Head, lay_out, scales
from cogsuite.game import Kernels
from cogsuite.kernel import Array, Record, inlined, kernel
from tribunal_env import rules
from tribunal_env.case import CARDS, CLASSES, LARGE_HAND, MAX_STRENGTH
from tribunal_env.moves import CALL_NAMES, SIGNAL_SENTENCES, Argue, Move, Vote, Whisper
from tribunal_env.rules import (
    ARGUMENT,
    BALLOT,
    CALL,
    CALLS,
    HELD,
    JUROR,
    JURORS,
    MAX_CARDS_PER_ROUND,
    MAX_ROUNDS,
    NO_CARD,
    NOT_GUILTY,
    SEATS,
    SIDES,
    SIGNAL,
    SIGNALS,
    SILENCE,
    UNDECIDED,
)
from tribunal_env.view import POINTS, ROLES, VIEW, Card, View, look, see

_COURT_FEATURES = (
    Feature("round", (MAX_ROUNDS,), "One-hot; all zero once the argument is over"),
    Feature("rounds_left", (1,), "Rounds still to play", MAX_ROUNDS),
    Feature("ballot", (1,), "1 in the ballot"),
    Feature("dealt", (SIDES,), "Cards dealt to each side", LARGE_HAND),
    Feature("unshown", (SIDES,), "Cards that each side has not shown", LARGE_HAND),
    Feature("shown", (SIDES, CLASSES), "Cards shown, by side and class", LARGE_HAND),
    Feature(
        "shown_by_round", (MAX_ROUNDS, SIDES, CLASSES), "The same, by round", MAX_CARDS_PER_ROUND
    ),
    Feature("argued", (MAX_ROUNDS, SIDES, SIGNALS), "Each side's signals; silence is all zero"),
)
FEATURES = (
    *_COURT_FEATURES,
    Feature("role", (len(ROLES),), "One-hot: prosecutor, defender, juror"),
    Feature("hand", (CLASSES,), "An advocate's unshown cards, by class", LARGE_HAND),
    Feature("heard", (JURORS - 1, SIGNALS), "For a juror, the others' signals of last round"),
)
STATE_FEATURES = (
    *_COURT_FEATURES,
    Feature("roles", (SEATS, len(ROLES)), "Each seat's role, one-hot"),
    Feature("hands", (SIDES, CLASSES), "Both sides' unshown cards", LARGE_HAND),
    Feature("calls", (JURORS, CALLS), "Each juror's latest lean or vote, one-hot"),
    Feature("whispers", (JURORS, JURORS - 1, SIGNALS), "Each juror's `heard`"),
    Feature("guilty", (1,), "The truth"),
)
_CARD_CHOICES = (
    "none",
    *(f"{points} {strength + 1}" for points in POINTS for strength in range(MAX_STRENGTH)),
)
HEADS = (
    Head("card_0", _CARD_CHOICES, "The class of the first card to introduce"),
    Head("card_1", _CARD_CHOICES, "The class of the second"),
    Head("call", CALL_NAMES, "A juror's lean, or its vote in the ballot"),
    Head("signal", ("silence", "guilty", "innocent", "withheld"), "An argument or a whisper"),
)
# One layout serves every number of rounds, so a policy can move between variants.
ENCODING = Encoding(FEATURES, HEADS, STATE_FEATURES)

_AT = {name: run.start for name, run in (lay_out(FEATURES) | lay_out(STATE_FEATURES)).items()}
_ROUND, _ROUNDS_LEFT = _AT["round"], _AT["rounds_left"]
_BALLOT, _DEALT, _UNSHOWN, _SHOWN = _AT["ballot"], _AT["dealt"], _AT["unshown"], _AT["shown"]
_BY_ROUND, _ARGUED, _ROLE, _HAND = _AT["shown_by_round"], _AT["argued"], _AT["role"], _AT["hand"]
_HEARD, _ROLES, _HANDS, _CALLS = _AT["heard"], _AT["roles"], _AT["hands"], _AT["calls"]
_WHISPERS, _GUILTY = _AT["whispers"], _AT["guilty"]
_ROLE_COUNT = len(ROLES)

NONE = 0  # a card head's first choice; class c is choice c + 1
_CARD_MASK = CLASSES + 1
_CALL_MASK = MAX_CARDS_PER_ROUND * _CARD_MASK
_SIGNAL_MASK = _CALL_MASK + CALLS
_ROLE_ROWS = np.eye(_ROLE_COUNT, dtype=np.float32)
_SIGNAL_ROWS = np.eye(SIGNALS + 1, SIGNALS, -1, np.float32)
_SCALES, _STATE_SCALES = scales(FEATURES), scales(STATE_FEATURES)


# Features are gathered as small whole numbers and scaled in one loop, which has no branches.
@inlined
def _count_court(court: Record, round_: int, counts: Array) -> None:
    rounds_left = court["rounds"] - round_ if court["phase"] == ARGUMENT else 0
    counts[_ROUNDS_LEFT] = rounds_left
    counts[_BALLOT] = court["phase"] == BALLOT
    for side in range(SIDES):
        unshown = counts[_DEALT + side] = court["dealt"][side]
        for card_class in range(CLASSES):
            counts[_SHOWN + side * CLASSES + card_class] = court["shown"][side, card_class]
            unshown -= court["shown"][side, card_class]
        counts[_UNSHOWN + side] = unshown
    by_round = court["shown_by_round"].ravel()
    for index in range(len(by_round)):
        counts[_BY_ROUND + index] = by_round[index]
    for past in range(MAX_ROUNDS):
        counts[_ROUND + past] = (past == round_) & (rounds_left > 0)
        for side in range(SIDES):
            _count_signal(court["argued"][past, side], counts, _ARGUED, past * SIDES + side)


@inlined
def _count_signal(signal: int, counts: Array, start: int, speaker: int) -> None:
    for index in range(SIGNALS):
        counts[start + speaker * SIGNALS + index] = signal == index + 1


@inlined
def _scale(counts: Array, scales: Array, out: Array) -> None:
    for index in range(len(out)):
        out[index] = np.float32(counts[index]) * scales[index]


@inlined
def _write_seat(view: Record, court: Array, out: Array, mask: Array) -> None:
    """`court` holds the court's features, which are the same in every view."""
    for index in range(_ROLE):
        out[index] = court[index]
    for role in range(_ROLE_COUNT):
        out[_ROLE + role] = _ROLE_ROWS[view["role"], role]
    for card_class in range(CLASSES):
        out[_HAND + card_class] = np.float32(view["hand"][card_class]) * _SCALES[_HAND]
    for other in range(JURORS - 1):
        for signal in range(SIGNALS):
            out[_HEARD + other * SIGNALS + signal] = _SIGNAL_ROWS[view["heard"][other], signal]

    for choice in range(_CARD_MASK):
        mask[choice] = mask[_CARD_MASK + choice] = _may_introduce(view, choice)
    for call in range(CALLS):
        mask[_CALL_MASK + call] = _may_call(view, call)
    for signal in range(SIGNALS + 1):
        mask[_SIGNAL_MASK + signal] = _may_signal(view, signal)


@inlined
def _may_introduce(view: Record, choice: int) -> bool:
    held: bool = (view["hand"][max(choice - 1, 0)] > 0) & (view["court"]["phase"] == ARGUMENT)
    return (choice == NONE) | held


@inlined
def _may_call(view: Record, call: int) -> bool:
    is_juror: bool = view["role"] == JUROR
    phase: int = view["court"]["phase"]
    voting, leaning = is_juror & (phase == BALLOT), is_juror & (phase == ARGUMENT)
    return leaning | (voting != (call == UNDECIDED))


@inlined
def _may_signal(view: Record, signal: int) -> bool:
    phase: int = view["court"]["phase"]
    return (signal == SILENCE) | (phase == ARGUMENT)


@inlined
def _legalise(view: Record, action: Array) -> bool:
    """A masked card is none, a masked signal silence, and a vote of `undecided` acquits."""
    call, signal = action[CALL], action[SIGNAL]
    may_call, may_signal = _may_call(view, call), _may_signal(view, signal)
    action[CALL] = call if may_call else (NOT_GUILTY if call == UNDECIDED else UNDECIDED)
    action[SIGNAL] = signal if may_signal else SILENCE
    legal = may_call & may_signal
    for place in range(MAX_CARDS_PER_ROUND):
        choice = action[place]
        may_introduce = _may_introduce(view, choice)
        action[place] = choice if may_introduce else NONE
        legal &= may_introduce
    return not legal


@inlined
def _first_of_class(game: Record, side: int, choice: int, taken: int) -> int:
    """The lowest-numbered card of the chosen class that the side can still introduce."""
    case, found = game["case"], NO_CARD
    for card in range(CARDS - 1, -1, -1):
        in_hand = (case["holder"][card] == side) & (game["shown_in"][card] == HELD)
        found = card if in_hand & (case["class"][card] == choice - 1) & (card != taken) else found
    return found


@kernel
def encode(views: Array, observations: Array, masks: Array) -> None:
    counts, court = np.empty(_ROLE, np.int8), np.empty(_ROLE, np.float32)
    for i in range(len(views)):
        _count_court(views[i]["court"], views[i]["round"], counts)
        _scale(counts, _SCALES, court)
        _write_seat(views[i], court, observations[i], masks[i])


@kernel
def observe(games: Array, observations: Array, masks: Array) -> None:
    view = np.zeros(1, VIEW)[0]
    counts, court = np.empty(_ROLE, np.int8), np.empty(_ROLE, np.float32)
    for i in range(len(games)):
        _count_court(games[i]["court"], games[i]["turn"], counts)
        _scale(counts, _SCALES, court)
        for seat in range(SEATS):
            see(games[i], seat, view)
            _write_seat(view, court, observations[i, seat], masks[i, seat])


@kernel
def reveal(games: Array, states: Array) -> None:
    counts = np.empty(len(_STATE_SCALES), np.int8)
    for i in range(len(games)):
        game = games[i]
        _count_court(game["court"], game["turn"], counts)
        for seat in range(SEATS):
            for role in range(_ROLE_COUNT):
                counts[_ROLES + seat * _ROLE_COUNT + role] = game["role"][seat] == role
        for side in range(SIDES):
            for card_class in range(CLASSES):
                counts[_HANDS + side * CLASSES + card_class] = game["hand"][side, card_class]
        for juror in range(JURORS):
            for call in range(CALLS):
                counts[_CALLS + juror * CALLS + call] = game["call"][juror] == call
            for other in range(JURORS - 1):
                signal = game["heard"][game["order"][SIDES + juror], other]
                _count_signal(signal, counts, _WHISPERS, juror * (JURORS - 1) + other)
        counts[_GUILTY] = game["case"]["guilty"]
        _scale(counts, _STATE_SCALES, states[i])


@kernel
def legalise(views: Array, actions: Array, masked: Array) -> None:
    for i in range(len(views)):
        masked[i] = _legalise(views[i], actions[i])


@kernel
def play(active: Array, actions: Array, games: Array, masked: Array) -> None:
    view, moves = np.zeros(1, VIEW)[0], np.empty((SEATS, SIGNAL + 1), np.int8)
    for i in range(len(games)):
        if not active[i]:
            continue
        for seat in games[i]["order"]:
            action = actions[i, seat]
            see(games[i], seat, view)
            masked[i, seat] = _legalise(view, action)
            card = NO_CARD
            for place in range(MAX_CARDS_PER_ROUND):
                if action[place] == NONE:
                    moves[seat, place] = NO_CARD
                else:
                    card = _first_of_class(games[i], view["role"], action[place], card)
                    moves[seat, place] = card
            moves[seat, CALL], moves[seat, SIGNAL] = action[CALL], action[SIGNAL]
        rules.resolve(games[i], moves)


KERNELS = Kernels(VIEW, rules.start, look, encode, observe, reveal, legalise, play)


def chosen_cards(view: View, action: Array) -> tuple[Card, ...]:
    """A class named twice, of which the seat holds one card, introduces that one."""
    held, chosen = list(view.held), []
    for choice in action[:MAX_CARDS_PER_ROUND].tolist():
        card = next((card for card in held if card.card_class == choice - 1), None)
        if card:
            held.remove(card)
            chosen.append(card)
    return tuple(chosen)


def decode(view: View, action: Array) -> Move:
    if view.phase == "ballot":
        return Vote(CALL_NAMES[action[CALL]])
    sentence = SIGNAL_SENTENCES[action[SIGNAL]]
    if view.role == JUROR:
        return Whisper(sentence if action[SIGNAL] else "", CALL_NAMES[action[CALL]])
    return Argue(tuple(card.id for card in chosen_cards(view, action)), sentence)
