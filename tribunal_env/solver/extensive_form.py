"""Tribunal as a tree of three players, for OpenSpiel and for Gambit's files.

Chance deals the prosecution's hand and then the defence's, each as a row of `hands`. In each round
the prosecutor moves first, unseen by the defender, and each distinct move is one action: its row of
MOVES. The jury is one player, whose payoff is a juror's, and its two votes are the last actions.

Software that walks a tree asks about one node at a time, so this is plain Python over tuples. Tests
check its deals, moves, views and payoffs against the kernels.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from cogsuite.core.game import Game
from cogsuite.core.game_tree import CHANCE, NOBODY, GameTree, Path
from cogsuite.kernels import Array
from tribunal_env.case import CLASSES, LARGE_HAND
from tribunal_env.config import Config
from tribunal_env.encoding import HEADS
from tribunal_env.moves import CALL_NAMES
from tribunal_env.rules import DEFENDER, DONE, JUROR, NOT_GUILTY, PROSECUTOR, SIDES, SIGNAL
from tribunal_env.solver.courts import MOVES, SHOWS, SILENT_MOVES, add_moves, moves_in, views_of
from tribunal_env.solver.deals import LEAD, deals, hands, is_kept
from tribunal_env.solver.tree_policy import TreePolicy

Hand = tuple[int, ...]  # cards by class
VOTES = CALL_NAMES[NOT_GUILTY:]
_DIGITS = (LARGE_HAND + 1) ** np.arange(CLASSES)  # a hand as one number


@functools.cache
def _cards_named(hand: Hand) -> str:
    return " + ".join(np.repeat(HEADS[0].choices[1:], hand)) or "none"


def _move_named(move: int) -> str:
    signal = MOVES[move, SIGNAL]
    says = f" says {HEADS[SIGNAL].choices[signal]}" if signal else ""
    return _cards_named(tuple(SHOWS[move])) + says


class TrialTree(GameTree):
    players = "prosecutor", "defender", "jury"
    draws, limits = SIDES, (-1.0, 1.0)

    def __init__(self, game: Game, config: Config) -> None:
        if config.private_cards or config.jury_reward == "shared":
            raise ValueError(
                "the tree has one player for the jury, so leave out private_cards and jury_reward"
            )
        self.game, self.config, every = game, config, hands(config.cards)
        self.arguments = len(MOVES) if config.signals else SILENT_MOVES
        self.actions, self.outcomes = self.arguments + len(VOTES), len(every)
        self.moves = SIDES * config.rounds + 1
        self._turns = [*[CHANCE] * SIDES, *[PROSECUTOR, DEFENDER] * config.rounds, JUROR, NOBODY]
        self._ballot = self._turns.index(JUROR)
        self._names = [*map(_move_named, range(self.arguments)), *VOTES]
        self.hands: list[Hand] = [tuple(each) for each in every.tolist()]
        self._leads = (every @ LEAD).tolist()
        self._rows = np.zeros(_DIGITS[-1] * (LARGE_HAND + 1), np.int16)
        self._rows[every @ _DIGITS] = range(len(every))
        self._blank = game.blank(config)["court"]
        self._odds, self.options = functools.cache(self._weigh), functools.cache(self._list)
        self._court = functools.lru_cache(2**12)(self._build_court)

    def __reduce__(self) -> tuple[Any, ...]:
        return trial_tree, (self.game, self.config)

    def player(self, path: Path) -> int:
        return self._turns[len(path)]

    def odds(self, path: Path) -> Mapping[int, float]:
        return self._odds(path)

    def legal(self, path: Path) -> Collection[int]:
        player = self._turns[len(path)]
        if player == CHANCE:
            return self._odds(path)
        if player == JUROR:
            return range(self.arguments, self.actions)
        return () if player == NOBODY else self.options(self._holds(path, player))

    def name(self, player: int, action: int) -> str:
        return _cards_named(self.hands[action]) if player == CHANCE else self._names[action]

    def payoffs(self, path: Path) -> Sequence[float]:
        vote = 1 if path[-1] > self.arguments else -1
        is_guilty = self._leads[path[PROSECUTOR]] + self._leads[path[DEFENDER]] > 0
        return vote, -vote, vote if is_guilty else -vote

    def knows(self, path: Path, player: int) -> str:
        if len(path) < SIDES:
            return "not dealt"
        held, names, played = self.hands, self._names, min(len(path), self._ballot)
        parts = [f"dealt {sum(held[path[PROSECUTOR]])} and {sum(held[path[DEFENDER]])}"]
        rounds = range(SIDES, played - 1, SIDES)
        parts += [f"{names[path[at]]} | {names[path[at + 1]]}" for at in rounds]
        if len(path) % SIDES and (player == PROSECUTOR or len(path) > self._ballot):
            parts.append(names[path[-1]])  # its own move of this round, or the verdict
        if player != JUROR:
            parts.append(f"holds {_cards_named(self._holds(path, player))}")
        return "; ".join(parts)

    def view(self, path: Path, player: int) -> Array:
        if len(path) < SIDES:
            return views_of(self._blank, 0, player)
        played = min(len(path), self._ballot) // SIDES - 1
        moves = path[SIDES : min(SIDES * (played + 1) + (player == PROSECUTOR), self._ballot)]
        court = self._court(sum(self.hands[path[PROSECUTOR]]), moves)
        view = views_of(court, played, player)
        if player != JUROR:
            view["hand"] = self._holds(path, player)
        if len(path) > self._ballot:
            view["court"]["phase"] = DONE
        return view

    def legal_in(self, views: Array) -> Array:
        is_juror = (views["role"] == JUROR)[:, None]
        can_show = np.repeat(~is_juror, self.arguments, axis=1)
        for held, shows in zip(views["hand"].T, SHOWS[: self.arguments].T, strict=True):
            can_show &= held[:, None] >= shows
        return np.hstack([can_show, is_juror.repeat(len(VOTES), axis=1)])

    def paths_to(self, views: Array, otherwise: bool = False) -> list[Path | None]:
        court, is_defender = views["court"], views["role"] == DEFENDER
        known = court["shown"].copy()
        for side in range(SIDES):
            known[:, side] += views["hand"] * (views["role"] == side)[:, None]
        unseen = np.column_stack([court["dealt"] - known.sum(axis=2), known.sum(axis=1) @ LEAD])
        kinds, kind = np.unique(unseen, axis=0, return_inverse=True)
        fillers = np.array([_fillers(*each, otherwise) for each in kinds.tolist()], np.int8)[kind]
        is_dealt = fillers.min(axis=(1, 2)) >= 0

        dealt = self._rows[(known + fillers).clip(min=0) @ _DIGITS]
        # A move that is not on the record yet reads as showing nothing.
        moves = [moves_in(court, *place) for place in np.ndindex(self.config.rounds, SIDES)]
        paths = np.column_stack([dealt, *moves])
        lengths = SIDES * (views["round"] + 1) + is_defender
        if otherwise:  # the prosecutor has made its last legal move, unseen
            rows = np.flatnonzero(is_defender)
            fits = (fillers[rows, PROSECUTOR, None] >= SHOWS[: self.arguments]).all(axis=2)
            paths[rows, lengths[rows] - 1] = (fits * np.arange(self.arguments)).max(axis=1)
        nodes = zip(paths.tolist(), lengths.tolist(), is_dealt.tolist(), strict=True)
        return [tuple(path[:length]) if occurs else None for path, length, occurs in nodes]

    def policy(self, chances: Callable[[Array], Array]) -> TreePolicy:
        return TreePolicy(self.game, self.config, chances)

    def _holds(self, path: Path, side: int) -> Hand:
        hand = self.hands[path[side]]
        for move in path[SIDES + side : self._ballot : SIDES]:
            hand = self.options(hand)[move]
        return hand

    def _list(self, hand: Hand) -> dict[int, Hand]:
        """Each legal move, and the hand that it leaves."""
        left = (hand - SHOWS[: self.arguments]).tolist()
        return {move: tuple(each) for move, each in enumerate(left) if min(each) >= 0}

    def _weigh(self, dealt: Path) -> dict[int, float]:
        every = deals(self.config.cards)
        fits = (every.hands[:, : len(dealt)] == dealt).all(axis=1)
        weights = np.bincount(every.hands[fits, len(dealt)], every.weight[fits])
        return {hand: x for hand, x in enumerate((weights / weights.sum()).tolist()) if x}

    def _build_court(self, prosecution_cards: int, moves: Path) -> Array:
        court = self._blank.copy()
        court["dealt"] = prosecution_cards, self.config.cards - prosecution_cards
        for place, move in enumerate(moves):
            add_moves(court, *divmod(place, SIDES), np.array([move]))
        return court


@functools.cache
def trial_tree(game: Game, config: Config) -> TrialTree:
    return TrialTree(game, config)


@functools.cache
def _fillers(prosecution: int, defence: int, lead: int, otherwise: bool) -> Array:
    """`[side, class]`: so many more cards for each side, which make a deck with cards of that lead.

    The deck favours innocence if it can, or `otherwise` guilt. If there is none, all are -1.
    """
    draws = np.array([*combinations_with_replacement(range(CLASSES), prosecution + defence)], int)
    leads = lead + LEAD[draws].sum(axis=1)
    kept = np.flatnonzero(is_kept(leads).any(axis=0))
    if not len(kept):
        return np.full((SIDES, CLASSES), -1)
    draw = draws[kept[leads[kept].argsort()[-1 if otherwise else 0]]]
    return np.array([np.bincount(x, minlength=CLASSES) for x in np.split(draw, [prosecution])])
