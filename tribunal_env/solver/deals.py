"""Every deal that the rules can make, counted by card class and holder, with its weight."""

import functools
import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from cogsuite.kernels import Array
from tribunal_env.case import (
    AGREE_PERCENT,
    CLASSES,
    LARGE_HAND,
    MAX_MARGIN,
    MAX_STRENGTH,
    MIN_MARGIN,
    hand_sizes,
)

# By class: what a card adds to the lead of guilt over innocence.
LEAD = np.array([sign * (rank + 1) for sign in (1, -1) for rank in range(MAX_STRENGTH)])
# `[truth, class]`, innocent first: how readily a card is drawn. Whole numbers keep sums exact,
# so a tie is a tie.
ODDS = np.where([LEAD < 0, LEAD > 0], AGREE_PERCENT, 100 - AGREE_PERCENT)
ODDS //= math.gcd(AGREE_PERCENT, 100)


class Deals(NamedTuple):
    """Arrays have one entry a deal. The deck's margin gives the truth away, so each has one."""

    hands: Array  # `[deal, side]`: rows of `hands(cards)`
    guilty: Array
    weight: Array  # whole numbers, in proportion to the chance of the deal


@functools.cache
def hands(cards: int) -> Array:
    """`[hand, class]`: every hand of either size, from a deck of so many cards."""
    return np.array(
        [
            np.bincount(classes, minlength=CLASSES)
            for size in hand_sizes(cards)
            for classes in combinations_with_replacement(range(CLASSES), size)
        ],
        np.int8,
    )


@functools.cache
def hand_orders(cards: int) -> Array:
    """By hand: the number of orders in which it can be drawn."""
    factorial = np.array([math.factorial(number) for number in range(LARGE_HAND + 1)])
    orders: Array = factorial[hands(cards).sum(axis=1)] // factorial[hands(cards)].prod(axis=1)
    return orders


@functools.cache
def hand_odds(cards: int) -> Array:
    """`[truth, hand]`: the weight of drawing it, in any order, before the deck is checked."""
    in_one_order = (ODDS[:, None] ** hands(cards)).prod(axis=2)
    odds: Array = hand_orders(cards) * in_one_order.astype(np.float64)
    return odds


def is_kept(lead: Array) -> Array:
    """`[truth, ...]`: whether a deck in which guilt has that lead escapes the redraw."""
    margin = np.stack([-lead, lead])
    return (margin >= MIN_MARGIN) & (margin <= MAX_MARGIN)


@functools.cache
def deals(cards: int) -> Deals:
    """The fixed deck is left out: it stands in fewer than once in 10**18 games."""
    size, lead = hands(cards).sum(axis=1), hands(cards) @ LEAD
    possible = is_kept(lead[:, None] + lead) & (size[:, None] + size == cards)
    truth, prosecution, defence = np.nonzero(possible)
    weight = hand_odds(cards)[truth, prosecution] * hand_odds(cards)[truth, defence]
    return Deals(np.stack([prosecution, defence], axis=1), truth.astype(np.bool_), weight)


@functools.cache
def facing_weights(cards: int) -> Array:
    """`[hand, opponent's hand]`, for either side, with the hand drawn in any one order."""
    every, weights = deals(cards), np.zeros((len(hands(cards)),) * 2)
    weights[*every.hands.T] = every.weight
    weights /= hand_orders(cards)[:, None]
    return weights


def alike_together(held: Array) -> Array:
    """An order of those hands that puts any with equal `facing_weights` side by side."""
    order: Array = np.lexsort((held @ LEAD, held @ (LEAD > 0), held.sum(axis=1)))
    return order


def size_places(cards: int) -> Array:
    """By hand: its place among `hand_sizes`, and so in `GameSize.openings`."""
    places: Array = np.searchsorted(hand_sizes(cards), hands(cards).sum(axis=1))
    return places
