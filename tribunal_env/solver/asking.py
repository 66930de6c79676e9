"""Asking a policy what it would do, and with what chances."""

from typing import Protocol, runtime_checkable

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import Baseline, MixingPolicy, NumericPolicy, RandomPolicy
from tribunal_env.case import CLASSES
from tribunal_env.encoding import NONE
from tribunal_env.rules import CALL, GUILTY, JUROR, SIGNAL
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

_VIEWS_ASKED_TWICE = 256
_LOW, _HIGH = MOVES[:SILENT_MOVES, :CALL].T  # the two card heads, with any none first
_CARDS = np.arange(CLASSES) + 1
_SINGLES, _DOUBLES = MOVE_OF[NONE, _CARDS, NONE], MOVE_OF[_CARDS, _CARDS, NONE]


class UsesLuck(ValueError):
    """A policy that gives no chances gave one view two answers."""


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


def _ask(policy: NumericPolicy, views: Array, heads: list[int]) -> Array:
    """Its legal actions. Raises UsesLuck if luck is seen to sway one of `heads`."""
    actions = np.concatenate([_act(policy, views[part], 0) for part in chunks(len(views))])
    some = np.linspace(0, len(views) - 1, _VIEWS_ASKED_TWICE).astype(int)
    if (_act(policy, views.take(some), 1) != actions[some])[:, heads].any():
        raise UsesLuck(
            f"{type(policy).__name__} uses luck, so exact play needs its chances; make it a "
            "cogsuite.MixingPolicy with a chances(views) method, or seat a deterministic policy"
        )
    return actions


def _act(policy: NumericPolicy, views: Array, salt: int) -> Array:
    luck = np.random.default_rng(salt).integers(2**63, size=len(views))
    actions = policy.encoding.checked(policy.act(views, luck), views.shape)
    policy.game.kernels.legalise(views, actions, np.zeros(len(views), np.bool_))
    return actions


def ask_advocate(policy: NumericPolicy, views: Array) -> Array:
    """The moves of one that does not mix, as rows of MOVES."""
    first, second, _, signal = _ask(policy, views, [0, 1, SIGNAL]).T
    only_one = (first == second) & (views["hand"][np.arange(len(views)), first - 1] == 1)
    moves: Array = MOVE_OF[first, np.where(only_one, NONE, second), signal]
    return moves


def move_chances(advocate: NumericPolicy, views: Array) -> Array:
    """`[view, move]`, of any advocate. A masked choice counts as what the rules play for it."""
    moves = GameSize.of(advocate).moves
    if not mixes(advocate):
        certain: Array = np.eye(moves)[ask_advocate(advocate, views)]
        return certain
    if isinstance(advocate, GivesMoveChances):
        return advocate.move_chances(views)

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


def conviction_chances(jury: NumericPolicy, views: Array) -> Array:
    """At the ballot. Every score is linear in these, so the three jurors count as one."""
    if isinstance(jury, GivesVoteChances):
        return jury.conviction_chances(views)
    if mixes(jury) and isinstance(jury, MixingPolicy):
        chances: Array = _by_head(jury, views)[CALL][GUILTY]
        return chances
    return np.where(_ask(jury, views, [CALL])[:, CALL] == GUILTY, 1.0, 0.0)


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
