"""What one side may hold, given a record: hands, each with its chance of having played that way.

A deal's weight is the product of its two hands' odds, if their leads add up to a fair margin. So
the sides are followed apart, and meet only in `weigh_pairs`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from tribunal_env.case import MAX_STRENGTH, hand_sizes
from tribunal_env.solver.asking import ask_advocate, mixes, move_chances
from tribunal_env.solver.courts import MOVES, TooLarge, chunks, expand_runs, run_starts, views_of
from tribunal_env.solver.deals import LEAD, hand_odds, hands, is_kept

# For a policy that mixes, in one round. These keep a solver within 2 GB.
MAX_VIEWS, MAX_OUTCOMES = 2**22, 2**24


class Holdings(NamedTuple):
    """One list for each record. The lists are runs of `hands` and `chances`, and may be shared."""

    cards: int  # in the deck
    firsts: Array
    counts: Array
    hands: Array
    chances: Array

    @classmethod
    def of(cls, cards: int, counts: Array, held: Array, chances: Array) -> Self:
        """From lists that are laid end to end."""
        firsts = run_starts(counts)[:-1]
        return cls(cards, firsts, counts, held.astype(np.int16, copy=False), chances)

    @classmethod
    def possible(cls, courts: Array, side: int, cards: int) -> Self:
        """Every hand of the right size that has the cards shown, each with a chance of 1."""
        fits = courts["dealt"][:, side, None] == hands(cards).sum(axis=1)
        for shown, held in zip(courts["shown"][:, side].T, hands(cards).T, strict=True):
            fits &= shown[:, None] <= held
        held = np.nonzero(fits)[1]
        return cls.of(cards, fits.sum(axis=1), held, np.ones(len(held)))

    def take(self, lists: Array) -> Self:
        return self._replace(firsts=self.firsts[lists], counts=self.counts[lists])

    def entries(self) -> tuple[Array, Array, Array]:
        """For every hand in every list: the list, the hand and its chance."""
        owner, place = expand_runs(self.firsts, self.counts)
        return owner, self.hands[place], self.chances[place]

    def by_lead(self) -> Array:
        """`[truth, list, lead]`: the weight of the hands with each of `leads`."""
        owner, held, chances = self.entries()
        shape = len(self.counts), len(leads(self.cards))
        cell = owner * shape[1] + lead_places(self.cards)[held]
        cells = shape[0] * shape[1]
        by_truth = [
            np.bincount(cell, chances * odds[held], cells) for odds in hand_odds(self.cards)
        ]
        return np.reshape(by_truth, (len(by_truth), *shape))

    def facing(self) -> Array:
        """`[truth, list, lead]`: the weight of the hands that make a deck with one of that lead."""
        weight: Array = self.by_lead() @ is_kept(leads(self.cards)[:, None] + leads(self.cards))
        return weight


class Branches(NamedTuple):
    """Each move that a side may make at each record, in the order of the records."""

    record: Array
    move: Array
    holdings: Holdings  # the hands that make it, laid end to end


def leads(cards: int) -> Array:
    """Every lead for guilt that one hand can have."""
    most = max(hand_sizes(cards)) * MAX_STRENGTH
    return np.arange(-most, most + 1)


def lead_places(cards: int) -> Array:
    """By hand: where its lead is among `leads`."""
    places: Array = hands(cards) @ LEAD - leads(cards)[0]
    return places


def branch(
    advocate: NumericPolicy, side: int, courts: Array, round_: int, holdings: Holdings
) -> Branches:
    """Splits each record's hands by the moves that the advocate makes with them."""
    mixing = mixes(advocate)
    if mixing and holdings.counts.sum() > MAX_VIEWS:
        raise TooLarge
    record, held, reach = holdings.entries()
    outcomes, count = [], 0
    for part in chunks(len(record)):
        some = courts.take(record[part])
        unshown = hands(holdings.cards).take(held[part], axis=0) - some["shown"][:, side]
        views = views_of(some, round_, side, unshown)
        if mixing:
            table = move_chances(advocate, views)
            move, row = np.nonzero(table.T)  # by move, which leaves the sort little to do
            chance = reach[part][row] * table[row, move]
        else:
            row, move, chance = np.arange(len(views)), ask_advocate(advocate, views), reach[part]
        outcomes.append((record[part][row] * np.int64(len(MOVES)) + move, held[part][row], chance))
        count += len(row)
        if mixing and count > MAX_OUTCOMES:
            raise TooLarge
    keys, held, chances = map(np.concatenate, zip(*outcomes, strict=True))
    order = keys.argsort(kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    record, move = np.divmod(keys[firsts], len(MOVES))
    split = Holdings.of(holdings.cards, np.diff(firsts, append=count), held[order], chances[order])
    return Branches(record.astype(np.int32), move.astype(np.int8), split)


def weigh_pairs(holdings: Sequence[Holdings], lists: Sequence[Array]) -> Array:
    """`[truth, pair]`: the weight of all deals from one list of each side's."""
    (prosecution, defence), weight = holdings, np.empty((2, len(lists[0])))
    for part in chunks(len(lists[0])):
        (used, own), (met, theirs) = (np.unique(each[part], return_inverse=True) for each in lists)
        by_lead, facing = prosecution.take(used).by_lead(), defence.take(met).facing()
        weight[:, part] = np.vecdot(by_lead.take(own, axis=1), facing.take(theirs, axis=1))
    return weight
