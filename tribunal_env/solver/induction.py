"""Backward induction over a `tree.Tree`, for one hand of the free advocate at a time.

It gives the best play, or what each move of any other play is worth.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cogsuite.kernels import Array, inlined, kernel
from tribunal_env.solver.courts import SILENT_MOVES

if TYPE_CHECKING:
    from tribunal_env.solver.tree import Tree

_TOP_BITS = 0x80808080808080


@kernel
def best_steps(
    tree: "Tree", shows: Array, hands: Array, roots: Array, weights: Array
) -> tuple[Array, Array]:
    """Each hand's best score, summed over the deals with `weights[hand, opponent's hand]`, and
    every step of the best play, with the first move among equals.

    A step is a row: the hand, the node, the move, and then the step before and the opponent's
    move at that step, or -1. Hands with equal weights are quickest side by side.
    """
    work, held = _workspace(tree, shows), _pack(hands)
    totals, steps, alike = np.zeros(len(hands)), [(0, 0, 0, 0, 0)][:0], 0
    for hand in range(len(hands)):
        if (weights[hand] != weights[alike]).any():
            alike = hand
        _work_back(tree, work, hand, alike, held[hand], roots[hand], weights[hand])
        totals[hand] = work.value[roots[hand]]
        _add_steps(tree, work.best, work.mass, hand, roots[hand], steps)
    return totals, np.array(steps, np.int32)


@kernel
def best_values(
    tree: "Tree", shows: Array, hands: Array, roots: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """As `best_steps`, but the best score at every node that a hand can reach by any play.

    It gives a count for each hand, and then their nodes in order and their scores. The closing
    round is left out, as it has most of the nodes and each is quick to work out again.
    """
    work, held = _workspace(tree, shows), _pack(hands)
    early = (tree.round < tree.round[-1]).sum()
    counts, alike = np.zeros(len(hands), np.int64), 0
    nodes, values = [np.int32(0)][:0], [0.0][:0]
    for hand in range(len(hands)):
        if (weights[hand] != weights[alike]).any():
            alike = hand
        _work_back(tree, work, hand, alike, held[hand], roots[hand], weights[hand])
        for node in range(early):
            if work.queued_for[node] == hand:
                nodes.append(np.int32(node))
                values.append(work.value[node])
                counts[hand] += 1
    return counts, np.array(nodes), np.array(values)


class Values(NamedTuple):
    """What `best_values` has given so far. The first three arrays have one entry a hand."""

    roots: Array
    firsts: Array  # into `nodes` and `values`
    counts: Array
    nodes: Array
    values: Array


@kernel
def weigh_plays(
    tree: "Tree", shows: Array, hands: Array, weights: Array, known: Values, plays: Array
) -> Array:
    """`[play, round]`, twice: the expected score of the best move, and of the move that was made.

    A play has a row for each round: the hand as dealt, its move and the opponent's. Both scores
    are NaN from the round of a move that the opponent could not have made.
    """
    scores = np.full((2, len(plays), plays.shape[1]), np.nan)
    mass, closings = np.empty(len(tree.hands_from)), np.empty(len(tree.moves))
    held, adds = _pack(hands), _pack(shows)
    for play in range(len(plays)):
        hand = plays[play, 0, 0]
        node = int(np.int64(known.roots[hand]))
        for round_ in range(plays.shape[1]):
            best = _value(tree, known, adds, hand, held[hand], node, weights[hand], mass, closings)
            _weigh(tree, node, weights[hand], mass, closings)
            slot, closing = _slot(tree, node, plays[play, round_, 1]), round_ == tree.round[-1]
            worth = closings[tree.moves_from[node] + slot] if closing else 0.0
            total, reached = 0.0, -1
            for branch in range(tree.branches_from[node], tree.branches_from[node + 1]):
                if not mass[branch]:
                    continue
                total += mass[branch]
                child = int(np.int64(tree.leads_to[tree.edges_from[branch] + slot]))
                if tree.replies[branch] == plays[play, round_, 2]:
                    reached = child
                if not closing:
                    worth += _value(
                        tree, known, adds, hand, held[hand], child, weights[hand], mass, closings
                    )
            if reached < 0:
                break
            scores[0, play, round_], scores[1, play, round_] = best / total, worth / total
            node = reached
    return scores


class _Workspace(NamedTuple):
    """Arrays that one hand after another fills in. Unless it says so, one has an entry a node."""

    value: Array
    best: Array  # a place among the node's moves
    queue: Array
    queued_for: Array  # the last hand that reached it
    weighed_for: Array  # the hand whose weights are in `mass` and `closings`
    mass: Array  # by branch
    closings: Array  # by place in `tree.moves`
    shown: Array  # packed
    adds: Array  # packed, by move


@inlined
def _workspace(tree: "Tree", shows: Array) -> _Workspace:
    nodes = len(tree.round)
    return _Workspace(
        np.zeros(nodes),
        np.zeros(nodes, np.int64),
        np.zeros(nodes, np.int64),
        np.full(nodes, -1),
        np.full(nodes, -1),
        np.zeros(len(tree.hands_from)),
        np.zeros(len(tree.moves)),
        _pack(tree.shown),
        _pack(shows),
    )


@inlined
def _work_back(
    tree: "Tree", work: _Workspace, hand: int, alike: int, held: int, root: int, weights: Array
) -> None:
    """Fills in the value and the best move of every node that the hand can reach."""
    value, best, queue, queued_for, weighed_for, mass, closings, shown, adds = work
    closing = tree.round[-1]

    # Forward: the nodes that this hand can reach, which come in the order of their rounds.
    queue[0], queued_for[root], head, tail = root, hand, 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        if weighed_for[node] != alike:
            weighed_for[node] = alike
            _weigh(tree, node, weights, mass, closings)
        first, end = tree.moves_from[node], tree.moves_from[node + 1]
        for slot in range(0 if tree.round[node] == closing else end - first):
            if _holds(held, shown[node] + adds[tree.moves[first + slot]]):
                for branch in range(tree.branches_from[node], tree.branches_from[node + 1]):
                    child = tree.leads_to[tree.edges_from[branch] + slot]
                    if mass[branch] and queued_for[child] != hand:
                        queued_for[child], queue[tail] = hand, child
                        tail += 1

    for head in range(tail - 1, -1, -1):
        node = queue[head]
        first, end = tree.moves_from[node], tree.moves_from[node + 1]
        value[node] = -np.inf
        for slot in range(end - first):
            if not _holds(held, shown[node] + adds[tree.moves[first + slot]]):
                continue
            if tree.round[node] == closing:
                worth = closings[first + slot]
            else:
                worth = 0.0
                for branch in range(tree.branches_from[node], tree.branches_from[node + 1]):
                    if mass[branch]:
                        worth += value[tree.leads_to[tree.edges_from[branch] + slot]]
            if worth > value[node]:
                value[node], best[node] = worth, slot


@inlined
def _value(
    tree: "Tree",
    known: Values,
    adds: Array,
    hand: int,
    held: int,
    node: int,
    weights: Array,
    mass: Array,
    closings: Array,
) -> float:
    """The hand's best score at a node that it can reach."""
    best = -np.inf
    if tree.round[node] < tree.round[-1]:
        first = known.firsts[hand]
        rank = np.searchsorted(known.nodes[first : first + known.counts[hand]], node)
        best = known.values[first + rank]
    else:
        _weigh(tree, node, weights, mass, closings)
        shown = _packed(tree.shown, node)
        for place in range(tree.moves_from[node], tree.moves_from[node + 1]):
            if _holds(held, shown + adds[tree.moves[place]]):
                best = max(best, closings[place])
    return best


@inlined
def _slot(tree: "Tree", node: int, move: int) -> int:
    """A move's place among the node's. Where nobody reads signals, those are all silent."""
    first, found = tree.moves_from[node], 0
    for slot in range(tree.moves_from[node + 1] - first):
        listed = tree.moves[first + slot]
        if listed == move or listed == move % SILENT_MOVES:  # the silent ones come first
            found = slot
    return found


@inlined
def _weigh(tree: "Tree", node: int, weights: Array, mass: Array, closings: Array) -> None:
    """Fills in the mass of the node's branches and, in the closing round, its moves' worth."""
    first, end = tree.moves_from[node], tree.moves_from[node + 1]
    closings[first:end] = 0
    for branch in range(tree.branches_from[node], tree.branches_from[node + 1]):
        total = 0.0
        for place in range(tree.hands_from[branch], tree.hands_from[branch + 1]):
            total += weights[np.uint16(tree.hands[place])] * tree.chances[place]
        mass[branch] = total
        if total and tree.round[node] == tree.round[-1]:
            for slot in range(end - first):
                leaf = tree.leads_to[tree.edges_from[branch] + slot]
                closings[first + slot] += total * tree.scores[leaf]


@inlined
def _pack(cards: Array) -> Array:
    packed = np.zeros(len(cards), np.int64)
    for row in range(len(cards)):
        packed[row] = _packed(cards, row)
    return packed


@inlined
def _packed(cards: Array, row: int) -> int:
    """A row of counts by class as one number, a byte a class."""
    packed = 0
    for card_class in range(cards.shape[1]):
        packed += int(np.int64(cards[row, card_class])) << 8 * card_class
    return packed


@inlined
def _holds(hand: int, cards: int) -> bool:
    """Whether no class runs short, which would borrow from the top bit of its byte."""
    return (hand + _TOP_BITS - cards) & _TOP_BITS == _TOP_BITS


@inlined
def _add_steps(
    tree: "Tree",
    best: Array,
    mass: Array,
    hand: int,
    root: int,
    steps: list[tuple[int, int, int, int, int]],
) -> None:
    """Follows the best moves from the root."""
    step = len(steps)
    steps.append((hand, root, _move(tree, root, best), -1, -1))
    while step < len(steps) and tree.round[steps[step][1]] < tree.round[-1]:
        node = steps[step][1]
        for branch in range(tree.branches_from[node], tree.branches_from[node + 1]):
            if mass[branch]:
                child = int(np.int64(tree.leads_to[tree.edges_from[branch] + best[node]]))
                reply = int(np.int64(tree.replies[branch]))
                steps.append((hand, child, _move(tree, child, best), step, reply))
        step += 1


@inlined
def _move(tree: "Tree", node: int, best: Array) -> int:
    return int(np.int64(tree.moves[tree.moves_from[node] + best[node]]))
