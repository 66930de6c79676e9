"""Backward induction over a `tree.Tree`, for one hand of the free advocate at a time."""

from typing import TYPE_CHECKING

import numpy as np

from cogsuite.kernels import Array, inlined, kernel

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
    nodes, closing = len(tree.round), tree.round[-1]
    value, best = np.zeros(nodes), np.zeros(nodes, np.int64)
    queue, queued_for = np.zeros(nodes, np.int64), np.full(nodes, -1)
    mass, weighed_for = np.zeros(len(tree.hands_from)), np.full(nodes, -1)
    closings = np.zeros(len(tree.moves))
    shown, adds, held = _pack(tree.shown), _pack(shows), _pack(hands)
    totals, steps, alike = np.zeros(len(hands)), [(0, 0, 0, 0, 0)][:0], 0
    for hand in range(len(hands)):
        if (weights[hand] != weights[alike]).any():
            alike = hand

        # Forward: the nodes that this hand can reach, which come in the order of their rounds.
        queue[0], head, tail = roots[hand], 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            if weighed_for[node] != alike:
                weighed_for[node] = alike
                _weigh(tree, node, weights[hand], mass, closings)
            first, end = tree.moves_from[node], tree.moves_from[node + 1]
            for slot in range(0 if tree.round[node] == closing else end - first):
                if _holds(held[hand], shown[node] + adds[tree.moves[first + slot]]):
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
                if not _holds(held[hand], shown[node] + adds[tree.moves[first + slot]]):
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
        totals[hand] = value[roots[hand]]
        _add_steps(tree, best, mass, hand, roots[hand], steps)
    return totals, np.array(steps, np.int32)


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
    """Each row of counts by class as one number, a byte a class."""
    packed = np.zeros(len(cards), np.int64)
    for row in range(len(cards)):
        for card_class in range(cards.shape[1]):
            packed[row] += int(np.int64(cards[row, card_class])) << 8 * card_class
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
