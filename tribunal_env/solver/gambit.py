"""The tree of extensive_form.py in Gambit's `.efg` format, with the whole deal as one draw."""

import functools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from cogsuite.core.game_tree import CHANCE, NOBODY, Path
from cogsuite.core.registry import load_game
from tribunal_env.config import Config
from tribunal_env.solver.deals import deals
from tribunal_env.solver.extensive_form import Hand, TrialTree, trial_tree

MAX_BALLOTS = 2**20


def efg_lines(config: Config) -> Iterator[str]:
    """Raises ValueError at once if the tree is too large."""
    tree = trial_tree(load_game("tribunal"), config)

    @functools.cache
    def plays(hand: Hand, rounds: int) -> int:
        return sum(plays(left, rounds - 1) for left in tree.options(hand).values()) if rounds else 1

    by_hand = np.array([plays(each, config.rounds) for each in tree.hands], np.float64)
    if (ballots := by_hand[deals(config.cards).hands].prod(axis=1).sum()) > MAX_BALLOTS:
        raise ValueError(
            f"this game's tree has {ballots:.2g} ballots, and a file may have {MAX_BALLOTS:,}; "
            "write a small game, as with --variant short-trial --set cards=4"
        )
    return _Writer(tree).lines()


class _Writer:
    def __init__(self, tree: TrialTree) -> None:
        self.tree = tree
        self.numbers: list[dict[str, int]] = [{} for _ in tree.players]  # of its information sets

    def lines(self) -> Iterator[str]:
        tree, every = self.tree, deals(self.tree.config.cards)
        players = " ".join(f'"{each}"' for each in tree.players)
        yield f'EFG 2 R "Tribunal: {tree.config}" {{ {players} }}\n""\n\n'
        dealt, total = every.hands.tolist(), int(every.weight.sum())
        chances = (
            f'"{" | ".join(tree.name(CHANCE, x) for x in pair)}" {Fraction(int(weight), total)}'
            for pair, weight in zip(dealt, every.weight, strict=True)
        )
        yield f'c "" 1 "deal" {{ {" ".join(chances)} }} 0\n'
        for pair in dealt:
            yield from self._below(tuple(pair))

    def _below(self, path: Path) -> Iterator[str]:
        tree = self.tree
        if (player := tree.player(path)) == NOBODY:
            vote, _, right = payoffs = tree.payoffs(path)
            outcome = 1 + (vote > 0) + 2 * (vote == right)
            yield f't "" {outcome} "" {{ {" ".join(map(str, payoffs))} }}\n'
            return
        knows, actions = tree.knows(path, player), tree.legal(path)
        number = self.numbers[player].setdefault(knows, len(self.numbers[player]) + 1)
        names = " ".join(f'"{tree.name(player, each)}"' for each in actions)
        yield f'p "" {player + 1} {number} "{knows}" {{ {names} }} 0\n'
        for action in actions:
            yield from self._below((*path, action))
