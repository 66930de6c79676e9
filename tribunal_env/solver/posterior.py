"""The chance of guilt, given the record and the advocates who made it."""

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import Baseline, NumericPolicy
from tribunal_env.case import CARDS, LARGE_HAND, MAX_STRENGTH
from tribunal_env.rules import MAX_ROUNDS, SIDES
from tribunal_env.solver import in_order, likelihood
from tribunal_env.solver.asking import mixes
from tribunal_env.solver.courts import find, fingerprint_of
from tribunal_env.solver.deals import LEAD, ODDS, hands, is_kept
from tribunal_env.solver.holdings import Holdings, weigh_pairs
from tribunal_env.solver.listing import list_records

# For a record that the advocates could not have made: each round, a side is this much less likely
# to keep back a card that helps it than one that hurts it.
KEEPS_HELP = 1 / 3
_TIE = 1e-13
_MAX_LEAD = CARDS * MAX_STRENGTH
_STRENGTHS = np.stack([LEAD.clip(min=0), (-LEAD).clip(min=0)], axis=1)


class Belief(NamedTuple):
    """Arrays have one entry a view."""

    guilt: Array
    expected: Array  # whether the advocates could have made this record


class KnownRecords(NamedTuple):
    """Every record that two deterministic advocates can make, at every turn."""

    prints: Array  # sorted
    weight: Array  # `[truth, record]`, innocent first
    unshown: Array  # `[record, side, guilt or innocence]`: the mean strength still held


_baseline_records: dict[Hashable, KnownRecords] = {}


class Posterior:
    """Of a prosecutor and a defender, which must not change once it has been asked."""

    def __init__(self, advocates: Sequence[NumericPolicy]) -> None:
        self.advocates = tuple(advocates)
        orderly = [each for each in advocates if isinstance(each, in_order.ShowsInOrder)]
        self._orderly = orderly if len(orderly) == SIDES else []  # who need no list of records

    @functools.cached_property
    def records(self) -> KnownRecords | None:
        """None if an advocate mixes. Each record is then weighed when it is met."""
        if any(map(mixes, self.advocates)):
            return None
        choosers = [each.choose for each in self.advocates if isinstance(each, Baseline)]
        if len(choosers) == SIDES:
            key = *choosers, self.advocates[0].config
            if key not in _baseline_records:
                _baseline_records[key] = _list_every_turn(self.advocates)
            return _baseline_records[key]
        return _list_every_turn(self.advocates)

    def __call__(self, views: Array) -> Belief:
        if self._orderly:
            weight = in_order.weigh(self._orderly, views)
        elif self.records is None:
            weight = likelihood.weigh(self.advocates, views)
        else:
            places, known = find(self.records.prints, fingerprint_of(views))
            weight = self.records.weight[:, places] * known
        expected = weight.sum(axis=0) > 0
        if not expected.all():
            weight = np.where(expected, weight, _weigh_by_totals(views))
        guilt = _guilt(weight)
        if any(map(mixes, self.advocates)):  # chances are rounded, which must not break a tie
            guilt[expected & (abs(guilt - 0.5) < _TIE)] = 0.5
        return Belief(guilt, expected)

    def pooled(self, views: Array, jurys_cards: Array) -> Belief:
        """As `JuryPosterior.pooled`. This jury holds no cards, so it has only the record."""
        return self(views)

    def unshown(self, view: Array) -> Array | None:
        """`KnownRecords.unshown` for an array of one view, if the advocates could make it."""
        if not self._orderly and self.records is not None:
            (place,), (known,) = find(self.records.prints, fingerprint_of(view))
            return self.records.unshown[place] if known else None
        holdings, lists = likelihood.follow(self.advocates, view)
        weight = weigh_pairs(holdings, lists)
        return _unshown(view["court"], holdings, lists, weight)[0] if weight.any() else None


def guilt_by_totals(views: Array) -> Array:
    """The chance of guilt if nothing is known of the advocates but that they tend to hide harm."""
    return _guilt(_weigh_by_totals(views))


def _guilt(weight: Array) -> Array:
    total = weight.sum(axis=0)
    guilt: Array = np.divide(weight[1], total, out=np.full(len(total), 0.5), where=total > 0)
    return guilt


def _list_every_turn(advocates: Sequence[NumericPolicy]) -> KnownRecords:
    listings = [
        (records.fingerprints(), weight.T, _unshown(records.courts(), holdings, lists, weight))
        for records, holdings, lists, weight in list_records(advocates)
    ]
    prints, weight, unshown = map(np.concatenate, zip(*listings, strict=True))
    order = prints.argsort()
    return KnownRecords(prints[order], weight[order].T, unshown[order])


def _unshown(courts: Array, holdings: list[Holdings], lists: list[Array], weight: Array) -> Array:
    dealt = np.empty((len(courts), SIDES, 2))
    for side, points in np.ndindex(SIDES, 2):
        own, scaled = holdings[side], list(holdings)
        strengths = (hands(own.cards) @ _STRENGTHS[:, points])[own.hands]
        scaled[side] = own._replace(chances=own.chances * strengths)
        dealt[:, side, points] = weigh_pairs(scaled, lists).sum(axis=0) / weight.sum(axis=0)
    unshown: Array = (dealt - courts["shown"] @ _STRENGTHS).round(9).clip(min=0)
    return unshown


def _weigh_by_totals(views: Array) -> Array:
    """`[truth, view]`, from the cards' totals alone."""
    shown = views["court"]["shown"]
    held, both = views["court"]["dealt"] - shown.sum(axis=2), shown.sum(axis=1)
    hidden = _hidden_weights()[:, views["round"], held[:, 0], held[:, 1], both @ LEAD + _MAX_LEAD]
    weight: Array = hidden * np.exp(np.log(ODDS) @ both.T)
    return weight


@functools.cache
def _hidden_weights() -> Array:
    """`[truth, round, cards held by each side, the record's lead]`: all ways to fill the deck."""
    leads, sizes = np.arange(-_MAX_LEAD, _MAX_LEAD + 1), LARGE_HAND + 1
    kept = is_kept(leads[:, None] + leads)
    weights = np.zeros((len(ODDS), MAX_ROUNDS + 1, sizes, sizes, len(leads)))
    for truth, round_, *held in np.ndindex(weights.shape[:-1]):
        if sum(held) > CARDS:
            continue
        ways = (leads == 0).astype(np.float64)
        for cards, helps in zip(held, (LEAD > 0, LEAD < 0), strict=True):
            card = np.zeros(2 * MAX_STRENGTH + 1)
            card[LEAD + MAX_STRENGTH] = ODDS[truth] * np.where(helps, KEEPS_HELP**round_, 1)
            for _ in range(cards):
                ways = np.convolve(ways, card, "same")
        weights[truth, round_, held[0], held[1]] = kept[truth] @ ways
    return weights
