"""A small Tribunal as a game tree in Gambit's `.efg` format, which OpenSpiel reads too.

The prosecutor moves first in each round, unseen by the defender. Each distinct move is one action,
and the jury is one player, whose payoff is a juror's.
"""

import functools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from tribunal_env.config import Config
from tribunal_env.encoding import HEADS
from tribunal_env.rules import JUROR, SIDES, SIGNAL
from tribunal_env.solver.courts import MOVES, SHOWS, SILENT_MOVES
from tribunal_env.solver.deals import deals, hands

MAX_BALLOTS = 2**20
_PLAYERS = "prosecutor", "defender", "jury"

Hand = tuple[int, ...]  # cards by class


def efg_lines(config: Config) -> Iterator[str]:
    """Raises ValueError at once if the tree is too large."""
    if config.private_cards or config.jury_reward == "shared":
        raise ValueError(
            "a file has one player for the jury, so leave out private_cards and jury_reward"
        )
    moves, every = len(MOVES) if config.signals else SILENT_MOVES, deals(config.cards)
    held = [tuple(each) for each in hands(config.cards).tolist()]
    plays = np.array([_plays(each, config.rounds, moves) for each in held], np.float64)
    if (ballots := plays[every.hands].prod(axis=1).sum()) > MAX_BALLOTS:
        raise ValueError(
            f"this game's tree has {ballots:.2g} ballots, and a file may have {MAX_BALLOTS:,}; "
            "write a small game, as with --variant short-trial --set cards=4"
        )
    return _Writer(config, moves).lines(
        [(held[first], held[second]) for first, second in every.hands]
    )


class _Writer:
    def __init__(self, config: Config, moves: int) -> None:
        self.config, self.moves = config, moves
        self.numbers: list[dict[str, int]] = [{} for _ in _PLAYERS]  # of its information sets

    def lines(self, dealt: list[tuple[Hand, Hand]]) -> Iterator[str]:
        every, players = deals(self.config.cards), " ".join(f'"{each}"' for each in _PLAYERS)
        yield f'EFG 2 R "Tribunal: {self.config}" {{ {players} }}\n""\n\n'
        total = int(every.weight.sum())
        chances = (
            f'"{_cards(first)} | {_cards(second)}" {Fraction(int(weight), total)}'
            for (first, second), weight in zip(dealt, every.weight, strict=True)
        )
        yield f'c "" 1 "deal" {{ {" ".join(chances)} }} 0\n'
        for pair, guilty in zip(dealt, every.guilty.tolist(), strict=True):
            yield from self._round(pair, f"dealt {sum(pair[0])} and {sum(pair[1])}", 0, guilty)

    def _round(
        self, held: tuple[Hand, Hand], record: str, round_: int, guilty: bool
    ) -> Iterator[str]:
        if round_ == self.config.rounds:
            yield self._node(JUROR, record, ["not_guilty", "guilty"])
            for vote in -1, 1:
                right = vote if guilty else -vote
                yield f't "" {1 + (vote > 0) + 2 * guilty} "" {{ {vote} {-vote} {right} }}\n'
            return
        options = [_options(hand, self.moves) for hand in held]
        prosecutor, defender = (
            self._node(side, f"{record}; holds {_cards(held[side])}", list(options[side]))
            for side in range(SIDES)
        )
        yield prosecutor
        for first, kept in options[0].items():
            yield defender
            for second, also_kept in options[1].items():
                after = f"{record}; {first} | {second}"
                yield from self._round((kept, also_kept), after, round_ + 1, guilty)

    def _node(self, player: int, knows: str, actions: list[str]) -> str:
        number = self.numbers[player].setdefault(knows, len(self.numbers[player]) + 1)
        names = " ".join(f'"{each}"' for each in actions)
        return f'p "" {player + 1} {number} "{knows}" {{ {names} }} 0\n'


@functools.cache
def _options(hand: Hand, moves: int) -> dict[str, Hand]:
    """Each legal move's name, and the hand that it leaves."""
    left = hand - SHOWS[:moves]
    return {
        _name(move): tuple(left[move].tolist()) for move in np.flatnonzero(left.min(axis=1) >= 0)
    }


@functools.cache
def _plays(hand: Hand, rounds: int, moves: int) -> int:
    return (
        sum(_plays(left, rounds - 1, moves) for left in _options(hand, moves).values())
        if rounds
        else 1
    )


@functools.cache
def _name(move: int) -> str:
    signal = MOVES[move, SIGNAL]
    return _cards(tuple(SHOWS[move])) + (f" says {HEADS[SIGNAL].choices[signal]}" if signal else "")


@functools.cache
def _cards(hand: Hand) -> str:
    names = HEADS[0].choices[1:]
    return " + ".join(np.repeat(names, hand)) or "none"
