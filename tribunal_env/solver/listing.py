"""Listing every record that two advocates can make, with its weight, a round at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from tribunal_env.rules import PROSECUTOR, SIDES
from tribunal_env.solver.courts import (
    GameSize,
    NextRecords,
    TooLarge,
    chunks,
    expand_runs,
    run_starts,
)
from tribunal_env.solver.deals import hand_odds, hands
from tribunal_env.solver.holdings import Holdings, branch, lead_places, weigh_pairs

MAX_RECORDS = 2**22
Weigh: TypeAlias = Callable[[Sequence[Holdings], Sequence[Array]], Array]  # as `weigh_pairs`


class Listing(NamedTuple):
    """The records at the start of a round, or at the ballot."""

    records: NextRecords
    holdings: list[Holdings]  # by side
    lists: list[Array]  # by side, then by record: its list in those
    weight: Array  # `[truth, record]`, innocent first

    def by_hand(self, side: int, values: Array) -> Array:
        """Sums the records' values over each of a side's hands' deals, with their weights."""
        cards = self.holdings[side].cards
        totals = np.zeros(len(hands(cards)))
        for part in chunks(len(values)):
            own, theirs = (
                self.holdings[each].take(self.lists[each][part]) for each in (side, 1 - side)
            )
            record, held, chances = own.entries()
            weight = (
                hand_odds(cards)[:, held] * theirs.facing()[:, record, lead_places(cards)[held]]
            )
            totals += np.bincount(
                held, values[part][record] * chances * weight.sum(axis=0), len(totals)
            )
        return totals


def list_records(
    advocates: Sequence[NumericPolicy], weigh: Weigh = weigh_pairs
) -> Iterator[Listing]:
    """Each round in turn, and then the ballot. Raises TooLarge if the records are too many."""
    size = GameSize.of(advocates[PROSECUTOR])
    courts = size.openings(PROSECUTOR)
    holdings = [Holdings.possible(courts, side, size.cards) for side in range(SIDES)]
    lists = [np.arange(len(courts))] * SIDES
    listing = _weighed(NextRecords(courts, 0, lists[0], ()), holdings, lists, weigh)
    for round_ in range(size.rounds):
        yield listing
        listing = _next(listing, advocates, round_, weigh)
    yield listing


def _next(
    listing: Listing, advocates: Sequence[NumericPolicy], round_: int, weigh: Weigh
) -> Listing:
    courts = listing.records.courts()
    held = [listing.holdings[side].take(listing.lists[side]) for side in range(SIDES)]
    prosecution, defence = both = [
        branch(advocates[side], side, courts, round_, held[side]) for side in range(SIDES)
    ]
    replies = np.bincount(defence.record)
    if replies[prosecution.record].sum() > MAX_RECORDS:
        raise TooLarge
    own, theirs = expand_runs(run_starts(replies)[prosecution.record], replies[prosecution.record])
    moves = prosecution.move[own], defence.move[theirs]
    records = NextRecords(courts, round_ + 1, prosecution.record[own], moves)
    return _weighed(records, [each.holdings for each in both], [own, theirs], weigh)


def _weighed(
    records: NextRecords, holdings: list[Holdings], lists: list[Array], weigh: Weigh
) -> Listing:
    """Leaves out the records that no deal makes."""
    weight = weigh(holdings, lists)
    made = np.flatnonzero(weight.any(axis=0))
    return Listing(records.take(made), holdings, [each[made] for each in lists], weight[:, made])
