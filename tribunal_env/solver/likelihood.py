"""Bayes's rule for given records, as advocates who mix make too many to list them all."""

from collections.abc import Sequence

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from tribunal_env.rules import SIDES
from tribunal_env.solver.asking import move_chances
from tribunal_env.solver.courts import (
    GameSize,
    chunks,
    distinct,
    fingerprint_of,
    moves_in,
    rewound,
    views_of,
)
from tribunal_env.solver.deals import hands
from tribunal_env.solver.holdings import Holdings, weigh_pairs


def weigh(advocates: Sequence[NumericPolicy], views: Array) -> Array:
    """`[truth, view]`: the weight of the deals, each times its chance of making the record."""
    first, each = distinct(fingerprint_of(views))
    weight = np.empty((2, len(first)))
    for part in chunks(len(first)):
        weight[:, part] = weigh_pairs(*follow(advocates, views.take(first[part])))
    return weight[:, each]


def follow(advocates: Sequence[NumericPolicy], views: Array) -> tuple[list[Holdings], list[Array]]:
    """What each side may hold, and by side, each view's list in those."""
    holdings, lists = [], []
    for side in range(SIDES):
        # A side moved without knowing the other's latest move, so records that differ only in
        # that share their list.
        known, latest = views.copy(), (np.arange(len(views)), views["round"] - 1, 1 - side)
        known["court"]["shown_by_round"][latest], known["court"]["argued"][latest] = 0, 0
        first, each = distinct(fingerprint_of(known))
        holdings.append(_holdings(advocates[side], side, views.take(first)))
        lists.append(each)
    return holdings, lists


def _holdings(advocate: NumericPolicy, side: int, views: Array) -> Holdings:
    cards = GameSize.of(advocate).cards
    holdings = Holdings.possible(views["court"], side, cards)
    view, held, chances = holdings.entries()
    for round_ in range(views["round"].max()):
        earlier, moves = rewound(views["court"], round_), moves_in(views["court"], round_, side)
        first, past = distinct(fingerprint_of(views_of(earlier, round_, side)))
        # Records share their pasts, and the advocate is asked once for each past and hand.
        live = np.flatnonzero((views["round"][view] > round_) & (chances > 0))
        keys = past[view[live]] * len(hands(cards)) + held[live]
        order = keys.argsort()
        live, keys = live[order], keys[order]
        is_new = np.diff(keys, prepend=-1) > 0
        asked, question = keys[is_new], is_new.cumsum() - 1
        for part in chunks(len(asked)):
            its_past, its_hand = np.divmod(asked[part], len(hands(cards)))
            courts = earlier.take(first[its_past])
            unshown = hands(cards).take(its_hand, axis=0) - courts["shown"][:, side]
            table = move_chances(advocate, views_of(courts, round_, side, unshown))
            run = slice(*np.searchsorted(question, [part.start, part.stop]))
            chances[live[run]] *= table[question[run] - part.start, moves[view[live[run]]]]
    return holdings._replace(chances=chances)
