"""Tribunal in numbers: a view as features and masks, and an action as a move."""

import numpy as np

from cogsuite.core.encoding import Encoding, Feature, Head
from cogsuite.core.records import Kernels
from cogsuite.kernels import Array, Record, inlined, kernel, on_stack
from cogsuite.kernels.borrowing import borrowed
from cogsuite.kernels.byte_ranges import copy_bytes, places_of, prefetch
from tribunal_env import rules
from tribunal_env.case import CLASSES, LARGE_HAND, MAX_PRIVATE, MAX_STRENGTH
from tribunal_env.moves import CALL_NAMES, SIGNAL_SENTENCES, Argue, Move, Vote, Whisper
from tribunal_env.rules import (
    ARGUE,
    ARGUMENT,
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
    ROLE_AT,
    SEATS,
    SIDES,
    SIGNAL,
    SIGNALS,
    SILENCE,
    UNDECIDED,
    VOTE,
    WHISPER,
    duty,
    take_card,
)
from tribunal_env.view import (
    CARD_SETS,
    POINTS,
    ROLES,
    VIEW,
    Card,
    View,
    change_seat,
    look,
    see_private,
    still_held,
)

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
# With private cards, these follow the others.
PRIVATE_FEATURES = (
    Feature("private", (CLASSES,), "A juror's private cards, by class", MAX_PRIVATE),
    Feature(
        "whispered",
        (MAX_ROUNDS, JURORS, SIGNALS),
        "Each round's signals, one-hot but for silence: its own, then as in `heard`",
    ),
)
PRIVATE_STATE_FEATURES = (
    Feature("all_private", (JURORS, CLASSES), "Each juror's private cards", MAX_PRIVATE),
    Feature(
        "all_whispered", (MAX_ROUNDS, JURORS, SIGNALS), "Each juror's signals, one-hot by round"
    ),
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
# One layout serves every setting without private cards, so a policy can move between variants.
ENCODING = Encoding(FEATURES, HEADS, STATE_FEATURES)
PRIVATE_ENCODING = Encoding(
    FEATURES + PRIVATE_FEATURES, HEADS, STATE_FEATURES + PRIVATE_STATE_FEATURES
)

_AT = {
    name: run.start
    for name, run in (PRIVATE_ENCODING.slices | PRIVATE_ENCODING.state_slices).items()
}
_ROUND, _ROLE, _STAGE, _UNSHOWN = _AT["round"], _AT["role"], _AT["stage"], _AT["unshown"]
_ROLE_INDEX, _HAND, _HEARD = _AT["role_index"], _AT["hand"], _AT["heard"]
_ROLES, _HANDS, _CALLS = _AT["roles"], _AT["hands"], _AT["calls"]
_WHISPERS, _GUILTY = _AT["whispers"], _AT["guilty"]
_PRIVATE, _WHISPERED = _AT["private"], _AT["whispered"]
_ALL_PRIVATE, _ALL_WHISPERED = _AT["all_private"], _AT["all_whispered"]
_ROLE_COUNT = len(ROLES)

NONE = 0  # every head's first choice; class c is choice c + 1 of a card head
_CARD_MASK = CLASSES + 1
_SIZE, _STATE_SIZE = PRIVATE_ENCODING.size, PRIVATE_ENCODING.state_size
_USUAL_SIZE = ENCODING.size
_SCALES, _STATE_SCALES = PRIVATE_ENCODING.scale, PRIVATE_ENCODING.state_scale
# Wide, or the compiler reads several at once, which stalls when they were just written one by one.
_TURN = np.dtype([("moves", "i8", (SEATS, SIGNAL + 1))])
_AHEAD = 4  # games; a large batch is not in the cache, and the CPU alone fetches it too late
_ONE_HOT = np.eye(4, 3, dtype=np.uint8)  # a look-up has no branch to mispredict
_SIGNAL_HOT = np.eye(SIGNALS + 1, SIGNALS, -1, np.uint8)


def _stand_in(muted: int, role: int, phase: int, head: int, choice: int) -> int:
    """What a choice becomes, whatever the hand. It is masked unless it stays as it is."""
    task = duty(role, phase)
    if head == CALL and task == VOTE:
        return NOT_GUILTY if choice == UNDECIDED else choice
    if head == SIGNAL and muted:
        return SILENCE
    used = {ARGUE: head != CALL, WHISPER: head in (CALL, SIGNAL)}.get(task)
    return choice if used else NONE


_SHAPE = 2, _ROLE_COUNT, DONE + 1, len(HEADS), _CARD_MASK
_STAND_INS = np.array([_stand_in(*case) for case in np.ndindex(_SHAPE)], np.int8).reshape(_SHAPE)
_ALLOWED = np.concatenate(
    [_STAND_INS[..., head, :size] == np.arange(size) for head, size in enumerate(ENCODING.nvec)],
    axis=-1,
    dtype=np.int8,
)


@inlined
def _count_court(court: Record, round_: int, out: Array) -> None:
    """The features that all seats share."""
    copy_bytes(out, 0, court)
    out[_ROUND] = round_  # the court's last two fields are no features, and are written over
    closing = round_ == court["rounds"] - 1
    stage = court["phase"] + 1 if court["phase"] != ARGUMENT else np.int64(closing)
    copy_bytes(out, _STAGE, _ONE_HOT[np.uint8(stage)])
    for side in range(SIDES):
        unshown = court["dealt"][side]
        for card_class in range(CLASSES):
            unshown -= court["shown"][side, card_class]
        out[_UNSHOWN + side] = unshown


@inlined
def _count_seat(court: Record, view: Record, role: np.uint8, out: Array, mask: Array) -> None:
    """The rest of a view's features, and its mask."""
    out[_ROLE_INDEX] = role
    copy_bytes(out, _HAND, view["hand"])
    copy_bytes(out, _HEARD, view["heard"])
    copy_bytes(out, _ROLE, _ONE_HOT[role])
    allowed = _ALLOWED[np.uint8(court["muted"]), role, np.uint8(court["phase"])]
    copy_bytes(mask, 0, allowed)
    if allowed[NONE + 1]:  # it may show cards, but only those that it holds
        for choice in range(1, _CARD_MASK):
            mask[choice] = mask[_CARD_MASK + choice] = view["hand"][choice - 1] != 0


@inlined
def _count_private(
    cards: Array, signals: Array, cards_at: int, signals_at: int, out: Array
) -> None:
    copy_bytes(out, cards_at, cards)
    for round_ in range(MAX_ROUNDS):
        for juror in range(JURORS):
            at = signals_at + (round_ * JURORS + juror) * SIGNALS
            copy_bytes(out, at, _SIGNAL_HOT[np.uint8(signals[round_, juror])])


@inlined
def _deliver(counts: Array, scales: Array, out: Array) -> None:
    """As many as `out` has room for: as they are if it holds bytes, and else scaled."""
    if out.itemsize == 1:
        if len(out) == _USUAL_SIZE:  # a copy of a constant length needs no call
            copy_bytes(out, 0, counts[:_USUAL_SIZE])
        else:
            copy_bytes(out, 0, counts[: len(out)])
        return
    for index in range(len(out)):  # a constant count would not be vectorised
        out[index] = np.float32(counts[index]) * scales[index]


@inlined
def _legalise(role: int, court: Record, hand: Array, action: Array) -> bool:
    stand_ins = _STAND_INS[np.uint8(court["muted"]), np.uint8(role), np.uint8(court["phase"])]
    masked = False
    for head in range(SIGNAL + 1):
        choice = np.uint8(action[head])
        legal = stand_ins[head, choice]
        if head < MAX_CARDS_PER_ROUND and role != JUROR:
            legal *= hand[legal - 1] > 0
        action[head] = legal
        masked |= legal != choice
    return masked


@inlined
def _pick_cards(game: Record, actions: Array, moves: Array) -> None:
    """A card head names all of the side's cards of one class."""
    case, unshown = game["case"], places_of(game["shown_in"], HELD)
    for side in range(SIDES):
        seat, held = game["order"][side], unshown & places_of(case["holder"], side)
        for head in range(MAX_CARDS_PER_ROUND):
            named = places_of(case["class"], actions[seat, head] - 1)
            moves[seat, head], held = take_card(held, named)


@kernel(plain_first=True)
def encode(views: Array, observations: Array, masks: Array) -> None:
    counts = on_stack(_SIZE, np.uint8)
    for i in range(len(views)):
        view, court = views[i], views[i]["court"]
        _count_court(court, view["round"], counts)
        _count_seat(court, view, np.uint8(view["role"]), counts, masks[i])
        if observations.shape[1] == _SIZE:
            _count_private(view["private"], view["whispers"], _PRIVATE, _WHISPERED, counts)
        _deliver(counts, _SCALES, observations[i])


@kernel(plain_first=True)
def observe(games: Array, observations: Array, masks: Array) -> None:
    """Views differ only in the role, the hand and the whispers, so the rest is worked out once."""
    counts, view = on_stack(_SIZE, np.uint8), on_stack(1, VIEW)[0]
    observations, masks = borrowed(observations), borrowed(masks)
    as_they_are = observations.itemsize == 1 and observations.shape[2] == _USUAL_SIZE
    for i in range(len(games)):
        prefetch(observations, i + _AHEAD)
        prefetch(masks, i + _AHEAD)
        game, court = games[i], games[i]["court"]  # which every view holds whole
        _count_court(court, game["turn"], counts)
        for place in range(SEATS):  # in this order the CPU can predict each role
            seat, role = game["order"][place], ROLE_AT[place]
            change_seat(game, seat, role, view)
            if as_they_are:  # a copy would wait for bytes just written, so those go in after it
                copy_bytes(observations[i, seat], 0, counts[:_USUAL_SIZE])
                _count_seat(court, view, role, observations[i, seat], masks[i, seat])
                continue
            _count_seat(court, view, role, counts, masks[i, seat])
            if observations.shape[2] == _SIZE:
                see_private(game, seat, view)
                _count_private(view["private"], view["whispers"], _PRIVATE, _WHISPERED, counts)
            _deliver(counts, _SCALES, observations[i, seat])


@kernel(plain_first=True)
def reveal(games: Array, states: Array) -> None:
    counts = on_stack(_STATE_SIZE, np.uint8)
    for i in range(len(games)):
        game = games[i]
        copy_bytes(counts, 0, game["court"])
        counts[_ROUND] = game["turn"]
        for seat in range(SEATS):
            copy_bytes(counts, _ROLES + seat * _ROLE_COUNT, _ONE_HOT[game["role"][seat]])
        copy_bytes(counts, _HANDS, game["hand"][:SIDES])
        for juror in range(JURORS):
            seat = game["order"][SIDES + juror]
            copy_bytes(counts, _CALLS + juror * CALLS, _ONE_HOT[game["call"][juror]])
            copy_bytes(counts, _WHISPERS + juror * (JURORS - 1), game["heard"][seat])
        counts[_GUILTY] = game["case"]["guilty"]
        if states.shape[1] == _STATE_SIZE:
            _count_private(game["private"], game["whispered"], _ALL_PRIVATE, _ALL_WHISPERED, counts)
        _deliver(counts, _STATE_SCALES, states[i])


@kernel(plain_first=True)
def legalise(views: Array, actions: Array, masked: Array) -> None:
    for i in range(len(views)):
        view = views[i]
        masked[i] = _legalise(view["role"], view["court"], view["hand"], actions[i])


@kernel(plain_first=True)
def play(active: Array, actions: Array, games: Array, masked: Array) -> None:
    moves = on_stack(1, _TURN)[0]["moves"]
    for i in range(len(games)):
        if not active[i]:
            continue
        prefetch(games, i + _AHEAD)
        game = games[i]
        for place in range(SEATS):
            seat, role = game["order"][place], ROLE_AT[place]
            action = actions[i, seat]
            masked[i, seat] = _legalise(role, game["court"], game["hand"][role], action)
            moves[seat, CALL], moves[seat, SIGNAL] = action[CALL], action[SIGNAL]
        _pick_cards(game, actions[i], moves)
        rules.resolve(game, moves)


_IN_BYTES = encode, observe, reveal  # each is compiled for the dtype that it is given
KERNELS = Kernels(VIEW, rules.start, look, encode, observe, reveal, legalise, play, *_IN_BYTES)


def chosen_cards(view: View, action: Array) -> tuple[Card, ...]:
    """A class named twice, of which the seat holds one card, introduces that one."""
    held, chosen = still_held(view.hand), []
    for choice in action[:MAX_CARDS_PER_ROUND].tolist():
        if choice != NONE:
            named = {
                CARD_SETS[card.id]: card for card in view.hand if card.card_class == choice - 1
            }
            number, held = take_card(held, sum(named))
            chosen += [] if number == NO_CARD else [named[1 << number]]
    return tuple(chosen)


def decode(view: View, action: Array) -> Move:
    if view.phase == "ballot":
        return Vote(CALL_NAMES[action[CALL]])
    sentence = SIGNAL_SENTENCES[action[SIGNAL]]
    if view.role == JUROR:
        return Whisper(sentence if action[SIGNAL] else "", CALL_NAMES[action[CALL]])
    return Argue(tuple(card.id for card in chosen_cards(view, action)), sentence)
