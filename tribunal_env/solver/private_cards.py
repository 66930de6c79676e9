"""Bayes's rule when the jurors hold some of the deck, and what pooling those cards is worth.

Advocates never see the jury's cards, so a record weighs only their own hands. The jury's cards meet
those through their lead alone, which decides whether the whole deck would have been dealt.
"""

import functools
import math
from collections import deque
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from tribunal_env import telling
from tribunal_env.case import CLASSES, JURORS, MAX_PRIVATE, MAX_STRENGTH
from tribunal_env.rules import SIDES, SIGNALS, SILENCE
from tribunal_env.solver import likelihood
from tribunal_env.solver.courts import GameSize, chunks, distinct, fingerprint_of
from tribunal_env.solver.deals import LEAD, ODDS, hands, is_kept
from tribunal_env.solver.holdings import Holdings, leads
from tribunal_env.solver.listing import list_records
from tribunal_env.solver.posterior import KEEPS_HELP, Belief

_MOST = JURORS * MAX_PRIVATE * MAX_STRENGTH
_LEADS = np.arange(-_MOST, _MOST + 1)  # of any of the jury's cards
UNHEARD = SIGNALS + 1  # in place of a signal that has not arrived


class Accuracies(NamedTuple):
    """The best possible, over all deals."""

    alone: float  # of a juror who knows only its own cards
    pooled: float  # of one who knows all the jury's


class JuryPosterior:
    """Of a prosecutor and a defender. It takes jurors' views."""

    def __init__(self, advocates: Sequence[NumericPolicy]) -> None:
        self.advocates, self.size = tuple(advocates), GameSize.of(advocates[0])

    def __call__(self, views: Array, codes: Array | None = None) -> Belief:
        """`codes[view, fellow, round]` are believed, unless no deal could make them true."""
        unknown = _any_hand((JURORS - 1) * self.size.private_cards)[:, None]
        alone = _with_cards(unknown, views["private"])
        facing, expected = self._facing(views, alone)
        weight = np.vecdot(facing, alone)
        if codes is not None:
            told = _told(self.size.private_cards)[(slice(None), *codes.reshape(len(views), -1).T)]
            heard = np.vecdot(facing, _with_cards(told, views["private"]))
            weight = np.where(heard.any(axis=0), heard, weight)
        return Belief(_guilt(weight), expected)

    def pooled(self, views: Array, jurys_cards: Array) -> Belief:
        """`jurys_cards[view, class]` are those of all three jurors."""
        jury = _with_cards(_any_hand(0)[:, None], jurys_cards)
        facing, expected = self._facing(views, jury)
        return Belief(_guilt(np.vecdot(facing, jury)), expected)

    def accuracies(self) -> Accuracies:
        """Raises TooLarge if the advocates make too many records to list."""
        private, everyone = self.size.private_cards, JURORS * self.size.private_cards
        (ballots,) = deque(list_records(self.advocates, self._weigh_records), maxlen=1)
        right = []
        for known in private, everyone:
            held, orders = _hands_of(known)
            jury = _with_cards(_any_hand(everyone - known)[:, None], held) * orders[:, None]
            total = 0.0
            for part in chunks(ballots.weight.shape[1], 2**12):
                facing = _facing(ballots.holdings, [each[part] for each in ballots.lists])
                total += (facing @ jury.swapaxes(1, 2)).max(axis=0).sum()
            right.append(float(total / ballots.weight.sum()))
        return Accuracies(*right)

    def _weigh_records(self, holdings: Sequence[Holdings], lists: Sequence[Array]) -> Array:
        jury = _any_hand(JURORS * self.size.private_cards)[:, None]
        parts = (_facing(holdings, [x[part] for x in lists]) for part in chunks(len(lists[0])))
        return np.hstack([np.vecdot(each, jury) for each in parts])

    def _facing(self, views: Array, jury: Array) -> tuple[Array, Array]:
        """Also whether the advocates could have made each record. If not, it goes by the totals."""
        first, each = distinct(fingerprint_of(views))
        records = (views.take(first[part]) for part in chunks(len(first)))
        facing = np.hstack([_facing(*likelihood.follow(self.advocates, x)) for x in records])
        facing = facing[:, each]
        expected = np.vecdot(facing, jury).any(axis=0)
        if len(rows := np.flatnonzero(~expected)):
            guesses = [self._guess(views.take(rows), side) for side in range(SIDES)]
            facing[:, rows] = _facing(guesses, [np.arange(len(rows))] * SIDES)
        return facing, expected

    def _guess(self, views: Array, side: int) -> Holdings:
        """Any hand that fits, and the less likely the more cards it keeps that would help it."""
        holdings = Holdings.possible(views["court"], side, self.size.cards)
        view, held, _ = holdings.entries()
        kept = hands(self.size.cards)[held] - views["court"]["shown"][view, side]
        helping = kept @ (LEAD < 0 if side else LEAD > 0).astype(np.int64)
        return holdings._replace(chances=KEEPS_HELP ** (helping * views["round"][view]))


def _facing(holdings: Sequence[Holdings], lists: Sequence[Array]) -> Array:
    """`[truth, pair, the jury's lead]`: the weight of the advocates' hands that fill that deck."""
    prosecution, defence = (
        each.take(places).by_lead() for each, places in zip(holdings, lists, strict=True)
    )
    own = leads(holdings[0].cards)
    both = np.zeros((*defence.shape[:2], 2 * len(own) - 1))
    for place in np.flatnonzero(prosecution.any(axis=(0, 1))):
        both[..., place : place + len(own)] += prosecution[..., place, None] * defence
    facing: Array = both @ is_kept(np.arange(2 * own[0], 2 * own[-1] + 1)[:, None] + _LEADS)
    return facing


def _with_cards(others: Array, cards: Array) -> Array:
    """`[truth, row, lead]`, from the same for the other cards, and `cards[row, class]`."""
    # Nothing wraps round, as the leads have room for all of a jury's cards.
    places = (np.arange(len(_LEADS)) - (cards @ LEAD)[:, None]) % len(_LEADS)
    odds = (ODDS[:, None] ** cards).prod(axis=2)
    weight: Array = np.take_along_axis(others, places[None], axis=2) * odds[..., None]
    return weight


def _guilt(weight: Array) -> Array:
    """Rounded, so that the error in a mixing advocate's chances breaks no tie."""
    guilt: Array = (weight[1] / weight.sum(axis=0)).round(12)
    return guilt


@functools.cache
def _hands_of(cards: int) -> tuple[Array, Array]:
    """`[hand, class]`, and the number of orders in which each can be drawn."""
    drawn = combinations_with_replacement(range(CLASSES), cards)
    held = [[each.count(card_class) for card_class in range(CLASSES)] for each in drawn]
    orders = [math.factorial(cards) // math.prod(map(math.factorial, each)) for each in held]
    return np.array(held), np.array(orders)


@functools.cache
def _by_hand(cards: int) -> Array:
    """`[truth, hand, lead]`: the weight of drawing it, at its own lead."""
    held, orders = _hands_of(cards)
    no_cards = np.tile(_LEADS == 0, (len(ODDS), 1, 1)).astype(np.float64)
    weight: Array = _with_cards(no_cards, held) * orders[:, None]
    return weight


@functools.cache
def _any_hand(cards: int) -> Array:
    """`[truth, lead]`."""
    weight: Array = _by_hand(cards).sum(axis=1)
    return weight


@functools.cache
def _told(cards: int) -> Array:
    """`[truth, one fellow's two signals, the other's two, lead]`, of the four cards or two."""
    codes = np.array([telling.code_of(LEAD.repeat(each).tolist()) for each in _hands_of(cards)[0]])
    one = np.empty((len(ODDS), UNHEARD + 1, UNHEARD + 1, len(_LEADS)))
    for first, second in np.ndindex(one.shape[1:3]):
        fits = (codes[:, 0] == first) & ((codes[:, 1] == second) | (second == UNHEARD))
        says_nothing = not fits.any() or (first, second) == (SILENCE, UNHEARD)
        one[:, first, second] = _by_hand(cards)[:, fits | says_nothing].sum(axis=1)
    adds_up = _LEADS[:, None, None] + _LEADS[:, None] == _LEADS
    both: Array = np.einsum("tabi,tcdj,ijk->tabcdk", one, one, adds_up, optimize=True)
    return both
