"""Public records as arrays: the moves that add to them, their views, and their fingerprints."""

import functools
import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np

from cogsuite.core.records import offsets
from cogsuite.core.solution import Unsolvable
from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from cogsuite.policies.randomness import mix
from tribunal_env.case import CLASSES, hand_sizes
from tribunal_env.rules import (
    ARGUMENT,
    BALLOT,
    CALL,
    COURT,
    JUROR,
    JURORS,
    MAX_CARDS_PER_ROUND,
    SIGNAL,
    SIGNALS,
    UNDECIDED,
)
from tribunal_env.solver.deals import LEAD
from tribunal_env.view import VIEW

VIEWS_AT_ONCE = 2**14
_RAW_COURT, (_COURT_AT,) = np.dtype((np.void, COURT.itemsize)), offsets(VIEW, "court")

_CARDS = list(combinations_with_replacement(range(CLASSES + 1), MAX_CARDS_PER_ROUND))
SILENT_MOVES = len(_CARDS)
# An advocate's distinct moves, as actions. The silent ones come first.
MOVES = np.array(
    [(*cards, UNDECIDED, signal) for signal in range(SIGNALS + 1) for cards in _CARDS], np.int8
)
SHOWS = (MOVES[:, :CALL, None] == np.arange(CLASSES) + 1).sum(axis=1, dtype=np.int8)
# By the two card heads and the signal.
MOVE_OF = np.zeros((CLASSES + 1, CLASSES + 1, SIGNALS + 1), np.int8)
MOVE_OF[MOVES[:, 0], MOVES[:, 1], MOVES[:, SIGNAL]] = range(len(MOVES))
MOVE_OF[MOVES[:, 1], MOVES[:, 0], MOVES[:, SIGNAL]] = range(len(MOVES))


class TooLarge(ValueError):
    """There are more records than can be listed."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "an advocate that mixes its moves makes too many records at this size to try them "
            "all; use --variant short-trial or fewer cards, or play it at ?temperature=0"
        )


class GameSize(NamedTuple):
    cards: int  # that the advocates share
    rounds: int
    moves: int  # an advocate has so many of the first rows of MOVES
    private_cards: int = 0

    @classmethod
    def of(cls, policy: NumericPolicy) -> Self:
        (blank,) = policy.game.blank(policy.config)
        moves = SILENT_MOVES if blank["court"]["muted"] else len(MOVES)
        rounds, private = (int(blank["court"][key]) for key in ("rounds", "private_cards"))
        return cls(int(blank["cards"]) - JURORS * private, rounds, moves, private)

    def openings(self, side: int) -> Array:
        """A trial's first record if that side has the smaller hand, and if it has the larger."""
        courts = np.zeros(2, COURT)
        courts["rounds"], courts["muted"] = self.rounds, self.moves == SILENT_MOVES
        courts["private_cards"] = self.private_cards
        courts["dealt"][:, side] = hand_sizes(self.cards)
        courts["dealt"][:, 1 - side] = hand_sizes(self.cards)[::-1]
        return courts


def refuse_private_cards(policy: NumericPolicy, what: str) -> None:
    if GameSize.of(policy).private_cards:
        raise Unsolvable(
            f"{what} cannot be computed with private cards, as the votes then depend on what three "
            "jurors know and tell each other, and not on the record alone; `cogsuite eval` gives "
            "a jury's exact regret"
        )


class NextRecords(NamedTuple):
    """Records that each add a round to an earlier one. They are built only when needed."""

    earlier: Array
    played: int  # rounds, with the added one
    parent: Array  # by record, into `earlier`
    moves: Sequence[Array]  # by side, then by record

    def take(self, rows: Array | slice) -> Self:
        return self._replace(parent=self.parent[rows], moves=[each[rows] for each in self.moves])

    def courts(self) -> Array:
        courts: Array = self.earlier.take(self.parent)
        for side, moves in enumerate(self.moves):
            add_moves(courts, self.played - 1, side, moves)
        return courts

    def fingerprints(self) -> Array:
        """Their `fingerprint_of`, which is linear, and so needs none of them built."""
        prints: Array = fingerprint_of(views_of(self.earlier, self.played, JUROR))[self.parent]
        for side, moves in enumerate(self.moves):
            alone = np.zeros(len(MOVES), COURT)
            add_moves(alone, self.played - 1, side, np.arange(len(MOVES)))
            prints += fingerprint_of(views_of(alone, 0, JUROR))[moves]
        return prints


def chunks(count: int, size: int = VIEWS_AT_ONCE) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def run_starts(counts: Array) -> Array:
    """Where each run of those lengths starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)])


def expand_runs(firsts: Array, counts: Array) -> tuple[Array, Array]:
    """For every place in some runs: the run that it belongs to, and the place itself."""
    run = np.arange(len(counts), dtype=np.int32).repeat(counts)
    shift = (firsts - run_starts(counts)[:-1]).astype(np.int32)
    return run, np.arange(len(run), dtype=np.int32) + shift[run]


def views_of(courts: Array, round_: int | Array, role: int, hands: Array | int = 0) -> Array:
    views = np.zeros(len(courts), VIEW)
    # As raw bytes, records are copied many times faster than field by field.
    views.getfield(_RAW_COURT, _COURT_AT)[:] = courts.view(_RAW_COURT)
    views["round"], views["role"], views["hand"] = round_, role, hands
    views["court"]["phase"] = np.where(courts["rounds"] == round_, BALLOT, ARGUMENT)
    return views


def add_moves(courts: Array, round_: int, side: int, moves: Array) -> None:
    """Adds one side's moves of a round to the records."""
    shows = SHOWS.take(moves, axis=0)
    courts["shown"][:, side] += shows
    courts["shown_by_round"][:, round_, side] = shows
    courts["argued"][:, round_, side] = MOVES[moves, SIGNAL]


def moves_in(courts: Array, round_: int, side: int) -> Array:
    """The moves that `add_moves` added."""
    shows = courts["shown_by_round"][:, round_, side]
    counts = np.column_stack([MAX_CARDS_PER_ROUND - shows.sum(axis=1), shows])
    heads = np.tile(np.arange(CLASSES + 1), len(shows)).repeat(counts.ravel())
    moves: Array = MOVE_OF[heads[::2], heads[1::2], courts["argued"][:, round_, side]]
    return moves


def helpful_first(actions: Array, side: int) -> Array:
    """The same moves, with their cards in the order that `tally` would name them."""
    helps = np.append(-np.inf, -LEAD if side else LEAD)[actions[:, :CALL]]
    ordered = actions.copy()
    ordered[:, :CALL] = np.take_along_axis(actions, (-helps).argsort(axis=1), axis=1)
    return ordered


def rewound(courts: Array, round_: int) -> Array:
    """The records as they stood when that round opened."""
    earlier = courts.copy()
    earlier["shown_by_round"][:, round_:], earlier["argued"][:, round_:] = 0, 0
    earlier["shown"] = earlier["shown_by_round"].sum(axis=1)
    return earlier


@functools.cache
def salts(count: int) -> Array:
    return np.array([mix(count, index) for index in range(count)], np.int64)


def fingerprint(*fields: Array) -> Array:
    """One 64-bit number for each row of some int8 arrays, as those sort far faster than rows.

    Two rows that differ share one about once in 2**60 pairs.
    """
    rows = np.hstack([each.reshape(len(each), math.prod(each.shape[1:])) for each in fields])
    prints: Array = np.einsum("ij,j->i", rows, salts(rows.shape[1]))
    return prints


def fingerprint_of(views: Array, *more: Array) -> Array:
    """A fingerprint of all that has happened in court, and of any `more`."""
    court = views["court"]
    public = views["round"], court["dealt"], court["shown_by_round"], court["argued"]
    return fingerprint(*public, *more)


def distinct(prints: Array) -> tuple[Array, Array]:
    """The first place of each different value, and for every place, which of those it is."""
    _, first, each = np.unique(prints, return_index=True, return_inverse=True)
    return first, each


def find(known: Array, wanted: Array) -> tuple[Array, Array]:
    """Places in a sorted array of fingerprints, and whether each is really there."""
    places, order = np.empty(len(wanted), np.intp), wanted.argsort()  # in order, it stays in cache
    places[order] = np.searchsorted(known, wanted[order]).clip(max=len(known) - 1)
    return places, known[places] == wanted
