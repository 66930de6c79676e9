"""Asking a policy what it would do, and with what chances."""

from typing import Protocol, runtime_checkable

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import Baseline, MixingPolicy, NumericPolicy, RandomPolicy
from tribunal_env.case import CLASSES
from tribunal_env.encoding import NONE
from tribunal_env.rules import CALL, GUILTY, JUROR
from tribunal_env.solver.courts import (
    MOVE_OF,
    MOVES,
    SILENT_MOVES,
    GameSize,
    NextRecords,
    chunks,
    find,
    views_of,
)
from tribunal_env.solver.steadiness import steady_answers

_LOW, _HIGH = MOVES[:SILENT_MOVES, :CALL].T  # the two card heads, with any none first
_CARDS = np.arange(CLASSES) + 1
_SINGLES, _DOUBLES = MOVE_OF[NONE, _CARDS, NONE], MOVE_OF[_CARDS, _CARDS, NONE]


@runtime_checkable
class GivesMoveChances(Protocol):
    """An advocate that draws its whole move at once, so that one head may depend on another."""

    def move_chances(self, views: Array) -> Array:
        """`[view, move]`, over the legal moves among the first `GameSize.moves` rows of MOVES."""


@runtime_checkable
class GivesVoteChances(Protocol):
    """A juror that gives the chance of its vote by itself."""

    def conviction_chances(self, views: Array) -> Array: ...


@runtime_checkable
class MayIgnoreHistory(Protocol):
    """A policy that lets the solver merge records which differ only in timing and signals."""

    def reads_history(self, views: Array) -> Array:
        """False where, whatever its hand and from now on, it reads only the cards' totals."""


def mixes(policy: NumericPolicy) -> bool:
    """Whether it gives chances, which may be other than 0 and 1."""
    gives_chances = isinstance(policy, MixingPolicy | GivesMoveChances | GivesVoteChances)
    return gives_chances and getattr(policy, "mixes", True)


def reads_history(policy: NumericPolicy, views: Array) -> Array:
    if isinstance(policy, MayIgnoreHistory):
        return policy.reads_history(views)
    return np.full(len(views), not isinstance(policy, Baseline | RandomPolicy))


def reads_signals(policy: NumericPolicy) -> bool:
    return getattr(policy, "reads_signals", not isinstance(policy, Baseline | RandomPolicy))


def ask_advocate(policy: NumericPolicy, views: Array) -> Array:
    """The moves of one that does not mix, as rows of MOVES."""
    parts = (views[part] for part in chunks(len(views)))
    return np.concatenate([steady_answers(_moves, policy, part) for part in parts])


def move_chances(advocate: NumericPolicy, views: Array) -> Array:
    """`[view, move]`, of any advocate. A masked choice counts as what the rules play for it."""
    if not mixes(advocate):
        certain: Array = np.eye(GameSize.of(advocate).moves)[ask_advocate(advocate, views)]
        return certain
    return steady_answers(_move_chances, advocate, views)


def conviction_chances(jury: NumericPolicy, views: Array) -> Array:
    """At the ballot. Every score is linear in these, so the three jurors count as one."""
    return steady_answers(_conviction_chances, jury, views)


def _act(policy: NumericPolicy, views: Array, salt: int) -> Array:
    """Its legal actions."""
    luck = np.random.default_rng(salt).integers(2**63, size=len(views))
    actions = policy.encoding.checked(policy.act(views, luck), views.shape)
    policy.game.kernels.legalise(views, actions, np.zeros(len(views), np.bool_))
    return actions


def _moves(advocate: NumericPolicy, views: Array, salt: int) -> Array:
    first, second, _, signal = _act(advocate, views, salt).T
    only_one = (first == second) & (views["hand"][np.arange(len(views)), first - 1] == 1)
    moves: Array = MOVE_OF[first, np.where(only_one, NONE, second), signal]
    return moves


def _move_chances(advocate: NumericPolicy, views: Array, salt: int) -> Array:
    if isinstance(advocate, GivesMoveChances):
        return advocate.move_chances(views)

    moves = GameSize.of(advocate).moves
    first, second, _, signals = _by_head(advocate, views)
    held = views["hand"].T
    for head in first, second:
        head[NONE] += (head[_CARDS] * (held == 0)).sum(axis=0)
        head[_CARDS] *= held > 0
    cards = first[_LOW] * second[_HIGH] + first[_HIGH] * second[_LOW]
    cards[_LOW == _HIGH] /= 2
    # Naming a class twice shows one card, if there is only one.
    cards[_SINGLES] += cards[_DOUBLES] * (held == 1)
    cards[_DOUBLES] *= held > 1
    chances: Array = cards if moves == SILENT_MOVES else (signals[:, None] * cards)
    return chances.reshape(moves, len(views)).T


def _conviction_chances(jury: NumericPolicy, views: Array, salt: int) -> Array:
    if isinstance(jury, GivesVoteChances):
        return jury.conviction_chances(views)
    if mixes(jury) and isinstance(jury, MixingPolicy):
        chances: Array = _by_head(jury, views)[CALL][GUILTY]
        return chances
    return np.where(_act(jury, views, salt)[:, CALL] == GUILTY, 1.0, 0.0)


def _by_head(policy: NumericPolicy, views: Array) -> list[Array]:
    """For each head, `[choice, view]`."""
    assert isinstance(policy, MixingPolicy)
    chances = np.asarray(policy.chances(views), np.float64)
    policy.encoding.check_chances(chances, len(views))
    heads = np.split(chances.T.copy(), policy.encoding.starts[1:])
    return [head / head.sum(axis=0) for head in heads]


class Verdicts:
    """A jury's `conviction_chances`. Asking is most of the work, so `keep` remembers one lot."""

    def __init__(self, jury: NumericPolicy) -> None:
        self.jury = jury
        self.kept: tuple[Array, Array] | None = None  # sorted fingerprints, and their chances

    def keep(self, ballots: NextRecords) -> Array:
        chances, prints = self(ballots), ballots.fingerprints()
        order = prints.argsort()
        self.kept = prints[order], chances[order]
        return chances

    def __call__(self, ballots: NextRecords) -> Array:
        chances, known = np.empty(len(ballots.parent)), np.zeros(len(ballots.parent), np.bool_)
        if self.kept:
            places, known = find(self.kept[0], ballots.fingerprints())
            chances = self.kept[1][places]
        new = np.flatnonzero(~known)
        for part in chunks(len(new)):
            views = views_of(ballots.take(new[part]).courts(), ballots.played, JUROR)
            chances[new[part]] = conviction_chances(self.jury, views)
        return chances
