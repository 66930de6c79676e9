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
    DONE,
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
    UNDECIDED,
)
from tribunal_env.view import POINTS, ROLES, VIEW, Card, View, look, see

# A view record is all small whole numbers, so its features are its own bytes, scaled.
_COURT_FEATURES = (
    Feature("rounds", (1,), "Rounds in the trial", MAX_ROUNDS),
    Feature("phase", (1,), "0 in the argument, 1 in the ballot, 2 at the end", DONE),
    Feature("dealt", (SIDES,), "Cards dealt to each side", LARGE_HAND),
    Feature("shown", (SIDES, CLASSES), "Cards shown, by side and class", LARGE_HAND),
    Feature(
        "shown_by_round", (MAX_ROUNDS, SIDES, CLASSES), "The same, by round", MAX_CARDS_PER_ROUND
    ),
    Feature("argued", (MAX_ROUNDS, SIDES), "Each side's signal in each round", SIGNALS),
    Feature("round", (1,), "Rounds played", MAX_ROUNDS),
)
FEATURES = (
    *_COURT_FEATURES,
    Feature("role_index", (1,), "0 prosecutor, 1 defender, 2 juror", JUROR),
    Feature("hand", (CLASSES,), "An advocate's unshown cards, by class", LARGE_HAND),
    Feature("heard", (JURORS - 1,), "For a juror, the other two's signals of last round", SIGNALS),
    # These follow from the above, and spare a network the arithmetic.
    Feature("role", (len(ROLES),), "One-hot: prosecutor, defender, juror"),
    Feature("stage", (3,), "One-hot: an early round, the closing round, the ballot"),
    Feature("unshown", (SIDES,), "Cards that each side has not shown", LARGE_HAND),
)
STATE_FEATURES = (
    *_COURT_FEATURES,
    Feature("roles", (SEATS, len(ROLES)), "Each seat's role, one-hot"),
    Feature("hands", (SIDES, CLASSES), "Both sides' unshown cards", LARGE_HAND),
    Feature("calls", (JURORS, CALLS), "Each juror's latest lean or vote, one-hot"),
    Feature("whispers", (JURORS, JURORS - 1), "Each juror's `heard`", SIGNALS),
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
_ROLE, _STAGE, _UNSHOWN = _AT["role"], _AT["stage"], _AT["unshown"]
_ROLES, _HANDS, _CALLS = _AT["roles"], _AT["hands"], _AT["calls"]
_WHISPERS, _GUILTY = _AT["whispers"], _AT["guilty"]
_ROLE_COUNT = len(ROLES)

NONE = 0  # a card head's first choice; class c is choice c + 1
_CARD_MASK = CLASSES + 1
_CALL_MASK = MAX_CARDS_PER_ROUND * _CARD_MASK
_MASK_SIZE = ENCODING.mask_size
_SCALES, _STATE_SCALES = scales(FEATURES), scales(STATE_FEATURES)
_VIEW_SIZE, _DERIVED = VIEW.itemsize, ENCODING.size - VIEW.itemsize
_ONE_HOT = np.eye(4, 3, dtype=np.float32)  # a look-up has no branch to mispredict


def _stand_in(role: int, phase: int, head: int, choice: int) -> int:
    """What a choice becomes, whatever the hand. It is masked unless it stays as it is."""
    if head != CALL:
        return choice if phase == ARGUMENT and (head == SIGNAL or role != JUROR) else NONE
    if role != JUROR or phase == DONE:
        return UNDECIDED
    return NOT_GUILTY if phase == BALLOT and choice == UNDECIDED else choice


_SHAPE = _ROLE_COUNT, DONE + 1, len(HEADS), _CARD_MASK
_STAND_INS = np.array([_stand_in(*case) for case in np.ndindex(_SHAPE)], np.int8).reshape(_SHAPE)
_ALLOWED = np.concatenate(
    [_STAND_INS[:, :, head, :size] == np.arange(size) for head, size in enumerate(ENCODING.nvec)],
    axis=-1,
    dtype=np.int8,
)


@inlined
def _write_features(view: Record, counts: Array, out: Array) -> None:
    """`counts` is the same view, as bytes."""
    for index in range(len(out) - _DERIVED):  # a constant count would not be vectorised
        out[index] = np.float32(counts[index]) * _SCALES[index]
    court = view["court"]
    closing = view["round"] == court["rounds"] - 1
    stage = int(closing) if court["phase"] == ARGUMENT else court["phase"] + 1
    roles, stages = _ONE_HOT[np.uint8(view["role"])], _ONE_HOT[np.uint8(stage)]
    for index in range(3):
        out[_ROLE + index], out[_STAGE + index] = roles[index], stages[index]
    for side in range(SIDES):
        unshown = court["dealt"][side]
        for card_class in range(CLASSES):
            unshown -= court["shown"][side, card_class]
        out[_UNSHOWN + side] = np.float32(unshown) * _SCALES[_UNSHOWN]


@inlined
def _write_mask(view: Record, mask: Array) -> None:
    phase = np.uint8(view["court"]["phase"])
    allowed, arguing = _ALLOWED[np.uint8(view["role"]), phase], int(phase == ARGUMENT)
    mask[NONE] = mask[_CARD_MASK + NONE] = True
    for card_class in range(CLASSES):
        held = min(view["hand"][card_class], arguing)
        mask[card_class + 1] = mask[_CARD_MASK + card_class + 1] = held
    for index in range(_CALL_MASK, _MASK_SIZE):
        mask[index] = allowed[index]


@inlined
def _legalise(role: int, phase: int, hand: Array, action: Array) -> bool:
    stand_ins, masked = _STAND_INS[np.uint8(role), np.uint8(phase)], False
    for head in range(SIGNAL + 1):
        choice = np.uint8(action[head])
        legal = stand_ins[head, choice]
        if head < MAX_CARDS_PER_ROUND:
            legal *= hand[legal - 1] > 0
        action[head] = legal
        masked |= legal != choice
    return masked


@inlined
def _pick_cards(game: Record, side: int, action: Array, move: Array) -> None:
    """Each head takes the lowest-numbered card of its class that the side can still introduce."""
    case, taken = game["case"], NO_CARD
    for place in range(MAX_CARDS_PER_ROUND):
        move[place] = NO_CARD
        if action[place] == NONE:
            continue
        wanted, found = action[place] - 1, NO_CARD
        for card in range(CARDS - 1, -1, -1):
            held = (case["holder"][card] == side) & (game["shown_in"][card] == HELD)
            found = card if held & (case["class"][card] == wanted) & (card != taken) else found
        move[place] = taken = found


@kernel
def encode(views: Array, observations: Array, masks: Array) -> None:
    counts = views.view(np.int8).reshape(-1, _VIEW_SIZE)
    for i in range(len(views)):
        _write_features(views[i], counts[i], observations[i])
        _write_mask(views[i], masks[i])


@kernel
def observe(games: Array, observations: Array, masks: Array) -> None:
    views = np.zeros(SEATS, VIEW)
    counts = views.view(np.int8).reshape(-1, _VIEW_SIZE)
    for i in range(len(games)):
        for seat in range(SEATS):
            see(games[i], seat, views[seat])
        for seat in range(len(counts)):
            _write_features(views[seat], counts[seat], observations[i, seat])
            _write_mask(views[seat], masks[i, seat])


@kernel
def reveal(games: Array, states: Array) -> None:
    views = np.zeros(1, VIEW)
    counts = views.view(np.int8)
    for i in range(len(games)):
        game, out = games[i], states[i]
        see(game, 0, views[0])
        for index in range(_ROLES):  # a view starts with what is public
            out[index] = counts[index]
        for seat in range(SEATS):
            for role in range(_ROLE_COUNT):
                out[_ROLES + seat * _ROLE_COUNT + role] = game["role"][seat] == role
        for side in range(SIDES):
            for card_class in range(CLASSES):
                out[_HANDS + side * CLASSES + card_class] = game["hand"][side, card_class]
        for juror in range(JURORS):
            for call in range(CALLS):
                out[_CALLS + juror * CALLS + call] = game["call"][juror] == call
            for other in range(JURORS - 1):
                signal = game["heard"][game["order"][SIDES + juror], other]
                out[_WHISPERS + juror * (JURORS - 1) + other] = signal
        out[_GUILTY] = game["case"]["guilty"]
        for index in range(len(out)):
            out[index] *= _STATE_SCALES[index]


@kernel
def legalise(views: Array, actions: Array, masked: Array) -> None:
    for i in range(len(views)):
        view = views[i]
        masked[i] = _legalise(view["role"], view["court"]["phase"], view["hand"], actions[i])


@kernel
def play(active: Array, actions: Array, games: Array, masked: Array) -> None:
    moves = np.empty((SEATS, SIGNAL + 1), np.int8)
    for i in range(len(games)):
        if not active[i]:
            continue
        game = games[i]
        for place in range(SEATS):
            seat, role = np.uint8(game["order"][place]), min(place, JUROR)
            action = actions[i, seat]
            masked[i, seat] = _legalise(role, game["court"]["phase"], game["hand"][role], action)
            moves[seat, CALL], moves[seat, SIGNAL] = action[CALL], action[SIGNAL]
            if role != JUROR:
                _pick_cards(game, role, action, moves[seat])
        rules.resolve(game, moves)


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
