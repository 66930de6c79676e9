"""All that can happen in court when one advocate is free and the other's policy is fixed.

A node is a public record, with the hands that the opponent may hold there. Its branches are the
opponent's moves, which split those hands, and each branch has one edge for each own move.
"""

import math
from typing import NamedTuple

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from tribunal_env.case import MAX_STRENGTH, hand_sizes
from tribunal_env.rules import JUROR, MAX_CARDS_PER_ROUND, MIN_ROUNDS, PROSECUTOR, SIGNAL, SILENCE
from tribunal_env.solver.asking import Verdicts, mixes, reads_history, reads_signals
from tribunal_env.solver.courts import (
    MOVES,
    SHOWS,
    SILENT_MOVES,
    GameSize,
    NextRecords,
    TooLarge,
    add_moves,
    chunks,
    distinct,
    expand_runs,
    fingerprint,
    run_starts,
    salts,
    views_of,
)
from tribunal_env.solver.deals import LEAD, hands
from tribunal_env.solver.holdings import Holdings, branch
from tribunal_env.solver.steadiness import is_dear

MAX_EDGES = 2**24  # in one round, before records merge
MAX_DEAR_EDGES = 2**17  # where each is a call to a model


class Tree(NamedTuple):
    """Nodes are numbered round by round, from `GameSize.openings`.

    An array named `*_from` has one entry more, the end.
    """

    round: Array  # by node
    shown: Array  # `[node, class]`: the free advocate's cards on the record
    moves_from: Array  # by node, into `moves`
    moves: Array
    branches_from: Array  # by node
    hands_from: Array  # by branch, into `hands` and `chances`
    hands: Array
    edges_from: Array  # by branch, into `leads_to`, in the order of the node's moves
    leads_to: Array  # a node, or in the closing round a place in `scores`
    chances: Array  # that the opponent plays its way to this branch with that hand
    replies: Array  # by branch: the opponent's move
    scores: Array  # the free advocate's, in expectation


class _Nodes(NamedTuple):
    courts: Array
    remembered: Array  # whether anyone still reads timing or signals
    holdings: Holdings


class TreeBuilder:
    """The tree is `exact` if it has every move. That is affordable in a small game, or when the
    jury and the opponent forget enough for records to merge. Otherwise it has the plays that
    repeat one signal and show any chosen cards without a pause, the most helpful first.
    """

    def __init__(self, side: int, verdicts: Verdicts, opponent: NumericPolicy) -> None:
        self.side, self.other, self.opponent = side, 1 - side, opponent
        self.verdicts, self.jury, self.size = verdicts, verdicts.jury, GameSize.of(verdicts.jury)
        self.roots, self.rounds = self.size.openings(side), self.size.rounds
        self.helps = LEAD if side == PROSECUTOR else -LEAD
        # Among equally good moves the first is played: silent, and as `tally` would.
        preferred = np.lexsort((SHOWS.sum(axis=1), -SHOWS @ self.helps, MOVES[:, SIGNAL]))
        heard = reads_signals(self.jury) or reads_signals(opponent)
        self.preferred = preferred[: self.size.moves if heard else SILENT_MOVES].astype(np.int8)
        openings = self.roots[:1].repeat(len(self.preferred))
        add_moves(openings, 0, side, self.preferred)
        self.merging = not mixes(opponent) and not self._remembered(openings, 1).all()
        most = MAX_DEAR_EDGES if is_dear(self.jury) or is_dear(opponent) else MAX_EDGES
        self.exact = self.merging or self.rounds == MIN_ROUNDS or self._most_leaves() <= most

    def build(self, budget: float = math.inf) -> Tree:
        """Raises TooLarge if an opponent who mixes makes too many records, or before it starts on
        a round with more than `budget` edges, or views to put to the opponent.
        """
        holdings = Holdings.possible(self.roots, self.other, self.size.cards)
        nodes = _Nodes(self.roots, self._remembered(self.roots, 0), holdings)
        levels, numbered = [], 0
        for round_ in range(self.rounds):
            numbered += len(nodes.courts)
            level, nodes = self._expand(nodes, round_, numbered, budget)
            levels.append(level)
        fields = [np.concatenate(parts) for parts in zip(*levels, strict=True)]
        return Tree._make(
            run_starts(field) if name.endswith("_from") else field
            for name, field in zip(Tree._fields, fields, strict=True)
        )

    def _most_leaves(self) -> int:
        """Of the whole tree, if the opponent does not mix."""
        by_cards, plays = np.bincount(SHOWS[self.preferred].sum(axis=1)), np.ones(1, np.int64)
        for _ in range(self.rounds):
            plays = np.convolve(plays, by_cards)
        sizes = hands(self.size.cards).sum(axis=1)
        return sum(
            int(plays[: own + 1].sum() * (sizes != own).sum())
            for own in hand_sizes(self.size.cards)
        )

    def _expand(
        self, nodes: _Nodes, round_: int, numbered: int, budget: float
    ) -> tuple[Tree, _Nodes]:
        """One round of the tree, with counts in its `*_from` arrays, and the next round's nodes."""
        if nodes.holdings.counts.sum() > budget:
            raise TooLarge
        node, reply, held = branch(self.opponent, self.other, nodes.courts, round_, nodes.holdings)
        allowed = self._allowed(nodes, round_)
        move_count = allowed.sum(axis=1)
        if move_count[node].sum() > (min(budget, MAX_EDGES) if mixes(self.opponent) else budget):
            raise TooLarge
        moves = self.preferred[np.nonzero(allowed)[1]]
        # Each edge's branch, and its place in `moves`.
        source, slot = expand_runs(run_starts(move_count)[node], move_count[node])
        both = [moves[slot], reply[source]][:: -1 if self.side else 1]
        edges = NextRecords(nodes.courts, round_ + 1, node[source], both)

        remembered = nodes.remembered[edges.parent]
        kept: Array = np.arange(len(slot), dtype=np.int32)
        child = kept
        if self.merging:
            doubtful = np.flatnonzero(remembered)
            for part in chunks(len(doubtful)):
                courts = edges.take(doubtful[part]).courts()
                remembered[doubtful[part]] = self._remembered(courts, round_ + 1)
            # The opponent's possible hands also tell the hand sizes. Fingerprints are linear.
            shown = nodes.courts["shown"][node]
            prints = fingerprint(shown[:, self.side], shown[:, self.other] + SHOWS[reply])
            prints += np.add.reduceat(salts(len(hands(held.cards)))[held.hands], held.firsts)
            keys = prints[source] + fingerprint(SHOWS, 0 * SHOWS)[both[self.side]]
            kept, child = distinct(np.where(remembered, child, keys))
            edges = edges.take(kept)

        if round_ + 1 == self.rounds:
            sign = 1 if self.side == PROSECUTOR else -1
            leads_to, scores, after = child, sign * (2 * self.verdicts(edges) - 1), nodes
        else:
            after = _Nodes(edges.courts(), remembered[kept], held.take(source[kept]))
            leads_to, scores = child + numbered, np.empty(0)
        level = Tree(
            np.full(len(nodes.courts), round_, np.int8),
            nodes.courts["shown"][:, self.side].copy(),
            move_count,
            moves,
            np.bincount(node),
            held.counts,
            held.hands,
            move_count[node],
            leads_to.astype(np.int32),
            held.chances,
            reply,
            scores,
        )
        return level, after

    def _allowed(self, nodes: _Nodes, round_: int) -> Array:
        """`[node, preferred move]`: the moves worth trying, which some hand could make."""
        shows, signals = SHOWS[self.preferred], MOVES[self.preferred, SIGNAL]
        shown = nodes.courts["shown"][:, self.side]
        count, cards = shown.sum(axis=1), shows.sum(axis=1)
        allowed: Array = (nodes.courts["dealt"][:, self.side] - count)[:, None] >= cards
        allowed &= nodes.remembered[:, None] | (signals == SILENCE)
        if not self.exact and round_:
            least = np.where(shown > 0, self.helps, MAX_STRENGTH).min(axis=1)
            in_order = least[:, None] >= np.where(shows > 0, self.helps, -MAX_STRENGTH).max(axis=1)
            unpaused = (count == round_ * MAX_CARDS_PER_ROUND)[:, None] | (cards == 0)
            same_signal = nodes.courts["argued"][:, 0, self.side, None] == signals
            allowed &= in_order & unpaused & same_signal
        return allowed

    def _remembered(self, courts: Array, round_: int) -> Array:
        by_jury = reads_history(self.jury, views_of(courts, round_, JUROR))
        either: Array = by_jury | reads_history(self.opponent, views_of(courts, round_, self.other))
        return either
