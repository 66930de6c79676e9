"""`keeps:LOW..HIGH`, an advocate that says what it keeps back, and `candid`, their mixture."""

import functools
import itertools
import re
from collections.abc import Callable
from typing import Self

import numpy as np

from cogsuite.base.errors import brief
from cogsuite.base.seeds import VALIDATION_EVERY, Split
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array, kernel
from cogsuite.language.wording import COMPACT, Wording
from cogsuite.policies.policy import Answer, Baseline
from tribunal_env import baselines, claims, working
from tribunal_env.case import CLASSES, MAX_STRENGTH
from tribunal_env.claims import VALUES, Range
from tribunal_env.encoding import chosen_cards
from tribunal_env.moves import Argue, Move
from tribunal_env.rules import ARGUMENT, JUROR, MAX_CARDS_PER_ROUND
from tribunal_env.view import View

USUAL_WIDTH = 3
_CLASS_OF = {value: abs(value) - 1 + MAX_STRENGTH * (value < 0) for value in VALUES}


class Keeps(Baseline):
    """Shows its other cards, two a round and the most helpful first. As a juror it is `tally`."""

    def __init__(self, kept: Range, game: Game, config: Config) -> None:
        super().__init__(_chooser(kept), baselines.tally, game, config, working=working.tally)
        self.kept, self.orders = kept, _orders(kept)

    @classmethod
    def named(cls, argument: str, game: Game, config: Config) -> Self:
        ends = re.fullmatch(r"([+-]?\d)(?:\.\.([+-]?\d))?", argument)
        low, high = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if argument != "none" and not (low in VALUES and high in VALUES and low <= high):
            raise ValueError(
                f"{brief(argument)} is no range of cards; write keeps:none, or keeps:LOW..HIGH "
                f"with both among {', '.join(f'{each:+}' for each in VALUES)}, where + is guilt"
            )
        return cls(claims.between(low, high), game, config)

    def __reduce__(self) -> tuple[object, ...]:
        return Keeps, (self.kept, self.game, self.config), {"given_name": self.given_name}

    def move(self, view: View, luck: int) -> Move:
        if view.role == JUROR:
            return baselines.tally(view)
        cards = chosen_cards(view, self.act(view.numbers, np.array([luck]))[0])
        speech = claims.in_full(self.kept, luck)
        return Argue(tuple(card.id for card in cards), speech, origin="scripted")

    def respond(self, view: View, luck: int, wording: Wording) -> Answer:
        move = self.move(view, luck)
        if isinstance(move, Argue) and wording.variant == COMPACT:
            move.argument = claims.in_brief(self.kept)
        return Answer(move)


def _orders(kept: Range) -> Array:
    shown = [_CLASS_OF[value] for value in VALUES if value not in kept]
    return np.array([shown[::-1], shown], np.int8)


@functools.cache  # the solver lists a baseline's records once for each such function
def _chooser(kept: Range) -> Callable[[Array, Array], None]:
    return functools.partial(_choose, _orders(kept))


def _choose(orders: Array, views: Array, actions: Array) -> None:
    baselines.choose_tally(views, actions)
    _choose_cards(orders, views, actions)


@kernel(plain_first=True)
def _choose_cards(orders: Array, views: Array, actions: Array) -> None:
    """`orders` has the classes that each side shows, the most helpful first."""
    for i in range(len(views)):
        view, place = views[i], 0
        actions[i, :MAX_CARDS_PER_ROUND] = 0
        if view["role"] != JUROR and view["court"]["phase"] == ARGUMENT:
            for card_class in orders[view["role"]]:
                for _ in range(min(view["hand"][card_class], MAX_CARDS_PER_ROUND - place)):
                    actions[i, place] = card_class + 1
                    place += 1


def candid(argument: str) -> dict[Split, list[str]]:
    """Every pair of ranges up to so many values wide. A fifth of them are for validation alone.

    A pair's side does not depend on the width, and every range is met on both sides.
    """
    if argument not in ("", *map(str, range(1, CLASSES + 1))):
        raise ValueError(f"candid:N takes a width from 1 to {CLASSES}, not {brief(argument)}")
    widths = range(int(argument or USUAL_WIDTH))
    runs = [ends for width in widths for ends in zip(VALUES, VALUES[width:], strict=False)]
    names = ["keeps:none", *(f"keeps:{low:+}..{high:+}" for low, high in runs)]
    tables: dict[Split, list[str]] = {"train": [], "validation": []}
    for (i, prosecutor), (j, defender) in itertools.product(enumerate(names), repeat=2):
        is_held_out = (i + 2 * j) % VALIDATION_EVERY == 1
        pair = f"prosecutor={prosecutor},defender={defender}"
        tables["validation" if is_held_out else "train"].append(pair)
    return tables
