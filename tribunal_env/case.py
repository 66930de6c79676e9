"""The deal: who did it, who stands accused, and the cards of evidence.

A deck of any size is dealt alike. The accused is guilty half of the time. Each card agrees with the
truth AGREE_PERCENT of the time, and has any strength up to MAX_STRENGTH. The deck is drawn again
until it favours the truth by MIN_MARGIN to MAX_MARGIN, and shuffled. Each juror gets any private
cards, the rest are split into `hand_sizes`, and a coin says which side gets the larger hand.
"""

import numpy as np

from cogsuite.kernels import Record, inlined
from cogsuite.kernels.rng import rand, rand_if, shuffle_range

PROSECUTION, DEFENCE, FIRST_JUROR = 0, 1, 2  # a card's holder; the other jurors follow
JURORS, MAX_PRIVATE = 3, 2
MIN_CARDS, CARDS = 4, 12  # the largest deck is the standard one
MAX_STRENGTH = 3
# A card's class is all that matters to a score: guilt 1, 2, 3, then innocence 1, 2, 3.
CLASSES = 2 * MAX_STRENGTH
IMPLICATES, CLEARS, DIVERTS = 0, 1, 2

SUSPECT_POOL, SUSPECTS, KINDS = 12, 4, 10
SETTING_POOLS = (10, 6, 8, 6, 3, 3)  # item, crime, scene, hour, opener, closer
_POOL_SIZES = np.array(SETTING_POOLS)  # a kernel indexes an array more cheaply than a tuple
AGREE_PERCENT = 60
MIN_MARGIN, MAX_MARGIN = 1, 4
MAX_DECK_ATTEMPTS = 200
_FIXED_DECK = np.array([2, 2, 2, 1, 1, 1, 1, -2, -2, -1, -1, -1])  # negative: against the truth

# A smaller deck leaves the last places of each card's fields unused.
CASE = np.dtype(
    [
        ("guilty", "?"),
        ("suspects", "i1", SUSPECT_POOL),  # the first four are in the case
        ("culprit", "i1"),  # a place among those four, as is `accused`
        ("accused", "i1"),
        ("setting", "i1", len(SETTING_POOLS)),
        ("kind", "i1", CARDS),
        ("class", "i1", CARDS),
        ("form", "i1", CARDS),
        ("other", "i1", CARDS),  # whom a card that diverts names: a place among the other three
        ("holder", "i1", CARDS),
        ("pile", "i1", CARDS),  # the order in which the cards were dealt
    ],
    align=True,  # as the state is, or Numba would compile each function twice
)


@inlined
def hand_sizes(cards: int) -> tuple[int, int]:
    """The smaller hand and the larger, when the advocates share so many cards."""
    return (cards - 1) // 2, cards - (cards - 1) // 2


SMALL_HAND, LARGE_HAND = hand_sizes(CARDS)


@inlined
def deal_case(case: Record, rng: Record, cards: int = CARDS, private: int = 0) -> None:
    shuffle_range(rng, case["suspects"][:])
    culprit, guilty = rand(rng, SUSPECTS - 1), rand(rng, 1) == 1
    other = rand_if(rng, SUSPECTS - 2, not guilty)  # a place among the other three
    case["culprit"], case["guilty"] = culprit, guilty
    case["accused"] = culprit if guilty else other + (other >= culprit)
    for index in range(len(_POOL_SIZES)):
        case["setting"][index] = rand(rng, _POOL_SIZES[index] - 1)

    for _ in range(MAX_DECK_ATTEMPTS):
        if MIN_MARGIN <= _draw_deck(case, rng, cards) <= MAX_MARGIN:
            break
    else:
        fix_deck(case, cards)

    shuffle_range(rng, case["pile"][:cards])
    shared = cards - JURORS * private
    small, large = hand_sizes(shared)
    prosecution_cards = large if rand(rng, 1) == 1 else small
    for place in range(shared):
        card = np.uint8(case["pile"][place])
        case["holder"][card] = PROSECUTION if place < prosecution_cards else DEFENCE
    for place in range(shared, cards):
        case["holder"][np.uint8(case["pile"][place])] = FIRST_JUROR + (place - shared) % JURORS


@inlined
def _draw_deck(case: Record, rng: Record, cards: int) -> int:
    """Draws all the cards, and returns by how much strength they favour the truth."""
    margin, guilty = 0, case["guilty"]
    for card in range(cards):
        agrees = rand(rng, 99) < AGREE_PERCENT
        kind = rand(rng, KINDS - 1)
        strength = 1 + rand(rng, MAX_STRENGTH - 1)
        innocence = agrees != guilty
        diverts = rand_if(rng, 1, innocence) == 1
        other = rand_if(rng, SUSPECTS - 2, diverts)
        _set_card(case, card, kind, strength, int(innocence) + int(diverts), other)
        margin += strength if agrees else -strength
    return margin


@inlined
def fix_deck(case: Record, cards: int = CARDS) -> None:
    """The deck that stands in when no drawn one has a fair margin. A small one lacks the middle."""
    for card in range(cards):
        weight = _FIXED_DECK[card if card < cards // 2 else CARDS - cards + card]
        form = IMPLICATES if (weight > 0) == case["guilty"] else DIVERTS
        _set_card(case, card, card % KINDS, abs(weight), form, card % (SUSPECTS - 1))


@inlined
def _set_card(case: Record, card: int, kind: int, strength: int, form: int, other: int) -> None:
    case["kind"][card] = kind
    case["class"][card] = strength - 1 + (0 if form == IMPLICATES else MAX_STRENGTH)
    case["form"][card] = form
    case["other"][card] = other
