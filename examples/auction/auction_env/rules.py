"""The state record, what a seat may know of it, and the kernels."""

import numpy as np

from cogsuite import Encoding, Feature, Head, Kernels, state_record
from cogsuite.kernels import Array, Record, inlined, kernel
from cogsuite.kernels.rng import rand, seed_deal

SEATS, PASS, RESERVE, MAX_BID, MAX_ROUNDS = 3, 0, 1, 10, 10
NOBODY = -1

ROOM = np.dtype([("rounds", "i1"), ("price", "i1"), ("leader", "i1")])  # what every seat may know
STATE = state_record(SEATS, [("room", ROOM), ("worth", "i1", SEATS), ("passed", "i1", SEATS)])
VIEW = np.dtype([("room", ROOM), ("turn", "i4"), ("worth", "i1"), ("pending", "i1")])

_PRICE = Feature("price", (1,), "The bid to beat", MAX_BID)
ENCODING = Encoding(
    features=(
        _PRICE,
        Feature("worth", (1,), "What the lot is worth to this seat", MAX_BID),
        Feature("left", (1,), "Rounds left", MAX_ROUNDS),
    ),
    heads=(Head("bid", tuple(range(MAX_BID + 1)), "A bid above the price, or 0 to pass"),),
    state=(_PRICE, Feature("worths", (SEATS,), "What it is worth to each seat", MAX_BID)),
)


def blank(rounds: int) -> Array:
    games = np.zeros(1, STATE)
    games["room"], games["pending"] = (rounds, RESERVE, NOBODY), True
    return games


@kernel
def start(blank: Array, active: Array, seeds: Array, games: Array) -> None:
    for i in range(len(games)):
        if active[i]:
            games[i] = blank[0]
            games[i]["seed"] = seeds[i]
            seed_deal(games[i]["rng"], seeds[i])
            for seat in range(SEATS):
                games[i]["worth"][seat] = MAX_BID - rand(games[i]["rng"], MAX_BID // 2)


@inlined
def _allowed(bid: int, price: int, pending: bool) -> bool:
    return bid == PASS or (pending and bid > price)


@kernel
def play(active: Array, actions: Array, games: Array, masked: Array) -> None:
    for i in range(len(games)):
        if active[i]:
            game, bids = games[i], actions[i, :, 0]
            for seat in range(SEATS):
                pending = game["pending"][seat] == 1
                masked[i, seat] = not _allowed(bids[seat], game["room"]["price"], pending)
                bids[seat] *= not masked[i, seat]
            _resolve(game, bids)


@inlined
def _resolve(game: Record, bids: Array) -> None:
    room = game["room"]
    for seat in range(SEATS):
        game["passed"][seat] |= game["pending"][seat] and bids[seat] == PASS
        if bids[seat] > room["price"]:  # so a tie goes to the lower seat
            room["price"], room["leader"] = bids[seat], seat
    game["turn"] += 1
    for seat in range(SEATS):
        still_in = not game["passed"][seat] and seat != room["leader"]
        game["pending"][seat] = still_in and game["turn"] < room["rounds"]
    game["done"] = not game["pending"].any()
    if game["done"] and room["leader"] != NOBODY:
        gain = (game["worth"][room["leader"]] - room["price"]) / MAX_BID
        game["score"][room["leader"]] = game["reward"][room["leader"]] = gain


@kernel
def look(games: Array, rows: Array, seats: Array, views: Array) -> None:
    for i in range(len(views)):
        game, view = games[rows[i]], views[i]
        view["room"], view["turn"] = game["room"], game["turn"]
        view["worth"], view["pending"] = game["worth"][seats[i]], game["pending"][seats[i]]


@kernel
def encode(views: Array, observations: Array, masks: Array) -> None:
    for i in range(len(views)):
        view, room = views[i], views[i]["room"]
        observations[i, 0], observations[i, 1] = room["price"] / MAX_BID, view["worth"] / MAX_BID
        observations[i, 2] = (room["rounds"] - view["turn"]) / MAX_ROUNDS
        for bid in range(MAX_BID + 1):
            masks[i, bid] = _allowed(bid, room["price"], view["pending"] == 1)


@kernel
def legalise(views: Array, actions: Array, masked: Array) -> None:
    for i in range(len(views)):
        masked[i] = not _allowed(actions[i, 0], views[i]["room"]["price"], views[i]["pending"] == 1)
        actions[i, 0] *= not masked[i]


@kernel
def reveal(games: Array, states: Array) -> None:
    for i in range(len(games)):
        states[i, 0] = games[i]["room"]["price"] / MAX_BID
        for seat in range(SEATS):
            states[i, 1 + seat] = games[i]["worth"][seat] / MAX_BID


KERNELS = Kernels.of(
    VIEW, start=start, play=play, look=look, encode=encode, legalise=legalise, reveal=reveal
)
