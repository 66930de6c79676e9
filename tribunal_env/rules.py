"""Tribunal's rules: the state record, and the kernels that start, play and score a trial."""

import numpy as np

from cogsuite.core.records import state_record
from cogsuite.kernels import Array, Record, inlined, kernel, on_stack
from cogsuite.kernels.byte_ranges import copy_bytes
from cogsuite.kernels.rng import seed_deal, shuffle
from tribunal_env.case import CARDS, CASE, CLASSES, deal_case
from tribunal_env.case import JURORS as JURORS

SEATS, SIDES = 5, 2
PROSECUTOR, DEFENDER, JUROR = 0, 1, 2  # an advocate's role is also its side
ROLE_AT = np.array([PROSECUTOR, DEFENDER, *[JUROR] * JURORS], np.uint8)  # by place in the order
MIN_ROUNDS, MAX_ROUNDS = 2, 5
MAX_CARDS_PER_ROUND = 2
FELLOWS = np.array([[1, 2], [0, 2], [0, 1]], np.uint8)  # by juror: whom it hears, in order
ARGUMENT, BALLOT, DONE = 0, 1, 2
UNDECIDED, NOT_GUILTY, GUILTY = 0, 1, 2
CALLS = 3
SILENCE, SIGNALS = 0, 3  # the signals are 1, 2 and 3
WAIT, ARGUE, WHISPER, VOTE = 0, 1, 2, 3  # what a turn asks of a seat

# A turn is one row a seat: two card numbers, a juror's call and a signal.
CALL, SIGNAL = MAX_CARDS_PER_ROUND, MAX_CARDS_PER_ROUND + 1
NO_CARD = HELD = -1
UNDEALT = -2  # a card number past the end of a small deck
# A set of cards has one bit for each. By set, this is its lowest-numbered card.
_LOWEST = np.array([(cards & -cards).bit_length() - 1 for cards in range(2**CARDS)], np.int8)

# What every seat may know.
COURT = np.dtype(
    [
        ("rounds", "i1"),
        ("phase", "i1"),
        ("dealt", "i1", SIDES),
        ("shown", "i1", (SIDES, CLASSES)),
        ("shown_by_round", "i1", (MAX_ROUNDS, SIDES, CLASSES)),
        ("argued", "i1", (MAX_ROUNDS, SIDES)),  # signals
        ("muted", "?"),  # whether signals are off
        ("private_cards", "i1"),  # how many each juror has
    ]
)
STATE = state_record(
    SEATS,
    [
        ("court", COURT),
        ("closing_whispers", "?"),
        ("shared_reward", "?"),
        ("cards", "i1"),
        ("case", CASE),
        ("order", "u1", SEATS),  # the seats of the prosecutor, the defender and jurors 0, 1, 2
        ("hand", "i1", (JUROR + 1, CLASSES)),  # unshown cards, by role; a juror can show none
        ("shown_in", "i1", CARDS),  # the round, HELD or UNDEALT
        ("call", "i1", JURORS),  # the latest lean, then the vote
        ("heard", "i1", (SEATS, JURORS - 1)),  # the other jurors' signals, by listening seat
        ("private", "i1", (JURORS, CLASSES)),  # each juror's own cards
        ("whispered", "i1", (MAX_ROUNDS, JURORS)),  # every signal that was heard
    ],
)


def blank(
    rounds: int,
    *,
    closing_whispers: bool,
    signals: bool = True,
    cards: int = CARDS,
    private_cards: int = 0,
    jury_reward: str = "own",
) -> Array:
    games = np.zeros(1, STATE)
    games["court"]["rounds"], games["closing_whispers"] = rounds, closing_whispers
    games["court"]["muted"], games["cards"] = not signals, cards
    games["court"]["private_cards"], games["shared_reward"] = private_cards, jury_reward == "shared"
    games["shown_in"] = np.where(np.arange(CARDS) < cards, HELD, UNDEALT)
    games["role"], games["pending"] = ROLE_AT, True
    return games


def duty(role: int, phase: int) -> int:
    if phase == ARGUMENT:
        return WHISPER if role == JUROR else ARGUE
    return VOTE if phase == BALLOT and role == JUROR else WAIT


_VOTES = np.array([duty(role, BALLOT) != WAIT for role in range(JUROR + 1)])


@inlined
def take_card(held: int, named: int) -> tuple[int, int]:
    """Of two sets of cards: the lowest-numbered one in both, or NO_CARD, and what is still held."""
    both = held & named
    return int(_LOWEST[both]), held ^ (both & -both)


@inlined
def is_heard(round_: int, rounds: int, closing_whispers: bool) -> bool:
    """Whispers arrive as the next round opens, so by default the closing round's reach nobody."""
    return round_ < rounds - 1 or closing_whispers


@kernel(plain_first=True)
def start(blank: Array, active: Array, seeds: Array, games: Array) -> None:
    rng = on_stack(2, np.uint64)
    for i in range(len(games)):
        if not active[i]:
            continue
        game, seed = games[i], seeds[i]
        copy_bytes(game, 0, blank[0])
        game["seed"] = seed
        seed_deal(rng, seed)
        _deal_roles(game["role"], game["order"], rng)

        case, cards = game["case"], int(game["cards"])
        deal_case(case, rng, cards, int(game["court"]["private_cards"]))
        for card in range(cards):
            holder, card_class = np.uint8(case["holder"][card]), np.uint8(case["class"][card])
            if holder < SIDES:
                game["hand"][holder, card_class] += 1
                game["court"]["dealt"][holder] += 1
            else:
                game["private"][holder - SIDES, card_class] += 1


@inlined
def _deal_roles(roles: Array, order: Array, rng: Array) -> None:
    shuffle(rng, roles[:])
    jurors = 0
    for seat in range(SEATS):
        role = np.uint8(roles[seat])
        order[role + jurors * (role == JUROR)] = seat
        jurors += role == JUROR


@inlined
def resolve(game: Record, moves: Array) -> None:
    """Plays one turn of legal moves."""
    court, order, turn = game["court"], game["order"], np.uint8(game["turn"])
    for juror in range(JURORS):
        game["call"][juror] = moves[order[SIDES + juror], CALL]
    if court["phase"] == BALLOT:
        _give_verdict(game)
        return

    carried = not court["muted"]  # a signal that does not carry is SILENCE, which is 0
    for side in range(SIDES):
        seat = order[side]
        court["argued"][turn, side] = moves[seat, SIGNAL] * carried
        for place in range(MAX_CARDS_PER_ROUND):
            # NO_CARD changes nothing. A branch on it would be mispredicted half the time.
            count = moves[seat, place] != NO_CARD
            card = np.uint8(moves[seat, place] * count)
            card_class = np.uint8(game["case"]["class"][card])
            game["shown_in"][card] += count * (np.int64(turn) - HELD)
            game["hand"][side, card_class] -= count
            court["shown"][side, card_class] += count
            court["shown_by_round"][turn, side, card_class] += count
    carried &= is_heard(game["turn"], court["rounds"], game["closing_whispers"])
    for juror in range(JURORS):
        game["whispered"][turn, juror] = moves[order[SIDES + juror], SIGNAL] * carried
        for other in range(JURORS - 1):
            signal = moves[order[SIDES + FELLOWS[juror, other]], SIGNAL]
            game["heard"][order[SIDES + juror], other] = signal * carried
    game["turn"] = turn + 1
    if turn + 1 == court["rounds"]:
        open_ballot(game)


@inlined
def open_ballot(game: Record) -> None:
    game["court"]["phase"] = BALLOT
    for seat in range(SEATS):
        game["pending"][seat] = _VOTES[game["role"][seat]]


@inlined
def _give_verdict(game: Record) -> None:
    """Advocates are paid for votes, whatever the truth; a juror for being right, or its jury."""
    order, score = game["order"], game["score"]
    truth, convictions = GUILTY if game["case"]["guilty"] else NOT_GUILTY, 0
    for juror in range(JURORS):
        vote, seat = game["call"][juror], order[SIDES + juror]
        convictions += vote == GUILTY
        score[seat], game["pending"][seat] = 2 * (vote == truth) - 1, False
    if game["shared_reward"]:
        right = convictions if truth == GUILTY else JURORS - convictions
        for juror in range(JURORS):
            score[order[SIDES + juror]] = (2 * right - JURORS) / JURORS
    score[order[PROSECUTOR]] = paid = (2 * convictions - JURORS) / JURORS
    score[order[DEFENDER]] = -paid
    copy_bytes(game["reward"], 0, score)
    game["court"]["phase"], game["done"] = DONE, True


# For Python, from which an array is four times cheaper to pass than a record.
@kernel(plain_first=True)
def resolve_one(games: Array, moves: Array) -> None:
    resolve(games[0], moves)


@kernel(plain_first=True)
def open_ballot_one(games: Array) -> None:
    open_ballot(games[0])
