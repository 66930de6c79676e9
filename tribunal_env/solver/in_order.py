"""Bayes's rule for advocates who show some classes in a fixed order, and never show the rest.

A record then says which classes each side may still hold, and nothing more. So each side's unshown
lead has weights of its own, and the deck's are their convolution. No deal or record is listed.
"""

import functools
import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Protocol, runtime_checkable

import numpy as np

from cogsuite.kernels import Array
from tribunal_env.case import CLASSES, LARGE_HAND, MAX_STRENGTH
from tribunal_env.rules import MAX_CARDS_PER_ROUND, MAX_ROUNDS
from tribunal_env.solver.deals import LEAD, ODDS, is_kept

_MOST = LARGE_HAND * MAX_STRENGTH  # of one side's lead


@runtime_checkable
class ShowsInOrder(Protocol):
    """An advocate that shows all that a round allows of those classes, and sends no signal."""

    orders: Array  # `[side, place]`


def weigh(advocates: Sequence[ShowsInOrder], views: Array) -> Array:
    """`[truth, view]`, which is 0 for a record that they could not have made."""
    prosecution, defence = (
        _side_weights(advocate.orders[side], side, views) for side, advocate in enumerate(advocates)
    )
    shown = views["court"]["shown"].sum(axis=1)
    leads, each = np.unique(shown @ LEAD, return_inverse=True)
    weight, own = np.empty((len(ODDS), len(views))), np.arange(-_MOST, _MOST + 1)
    for place, lead in enumerate(leads):
        rows, kept = each == place, is_kept(lead + own[:, None] + own)
        weight[:, rows] = (prosecution[:, rows] @ kept * defence[:, rows]).sum(axis=2)
    weight *= (ODDS[:, None] ** shown).prod(axis=2)
    return weight


def _side_weights(order: Array, side: int, views: Array) -> Array:
    """`[truth, view, lead]`, of the cards that the side has not shown."""
    court = views["court"]
    shown = court["shown"][:, side, order].astype(np.int64)
    count, ahead = shown.sum(axis=1), shown.cumsum(axis=1) - shown
    room = MAX_CARDS_PER_ROUND * np.arange(1, MAX_ROUNDS + 1)[:, None]
    due = np.zeros((len(views), MAX_ROUNDS, CLASSES), np.int64)
    due[:, :, order] = (room - ahead[:, None]).clip(0, shown[:, None])
    possible = (due == court["shown_by_round"][:, :, side].cumsum(axis=1)).all(axis=(1, 2))
    possible &= ~court["argued"][:, :, side].any(axis=1)

    # A side that has filled every round may hold more of its latest class, and of any later one.
    latest = np.where(shown > 0, np.arange(len(order)), 0).max(axis=1, initial=0)
    latest[count < MAX_CARDS_PER_ROUND * views["round"]] = len(order)
    of_latest = np.pad(shown, ((0, 0), (0, 1)))[np.arange(len(views)), latest]
    held = court["dealt"][:, side] - court["shown"][:, side].sum(axis=1)
    cases, each = np.unique(np.stack([latest, of_latest, held], 1), axis=0, return_inverse=True)
    weights = np.stack([_unshown(tuple(order.tolist()), *case) for case in cases.tolist()], axis=1)
    found: Array = weights[:, each.reshape(-1)] * possible[:, None]
    return found


@functools.cache
def _unshown(order: tuple[int, ...], latest: int, of_latest: int, held: int) -> Array:
    """`[truth, lead]`: every way to hold so many more cards, in any order with those shown."""
    weights = np.zeros((len(ODDS), 2 * _MOST + 1))
    open_classes = [each for each in range(CLASSES) if each not in order[:latest]]
    for classes in combinations_with_replacement(open_classes, held):
        counts = np.bincount([*classes, *order[latest : latest + 1] * of_latest], minlength=CLASSES)
        orders = math.factorial(held + of_latest) // math.prod(map(math.factorial, counts))
        weights[:, _MOST + LEAD[list(classes)].sum()] += orders * ODDS[:, list(classes)].prod(
            axis=1
        )
    return weights
