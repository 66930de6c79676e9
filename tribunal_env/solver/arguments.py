"""What an advocate's moves are worth, given the numeric jury and opponent that it faces.

A move's worth is its expected score with best play afterwards, by what the advocate knows as it
moves. Its loss is the best move's worth less its own. In expectation, a game's losses add up to the
best response's score less the advocate's, whoever that is.
"""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from cogsuite.core.optional_parts import Regret, Worth
from cogsuite.core.solution import Unsolvable
from cogsuite.kernels import Array
from cogsuite.policies.network import Network
from cogsuite.policies.policy import AnyPolicy, Baseline, NumericPolicy, RandomPolicy
from tribunal_env.rules import JUROR
from tribunal_env.solver.asking import Verdicts
from tribunal_env.solver.bayes import Bayes, real_advocate
from tribunal_env.solver.best_response import refuse_a_jury_that_talks
from tribunal_env.solver.courts import SHOWS, TooLarge, find, fingerprint, moves_in, run_starts
from tribunal_env.solver.deals import alike_together, facing_weights, hands, size_places
from tribunal_env.solver.equilibrium import Equilibrium
from tribunal_env.solver.induction import Values, best_values, weigh_plays
from tribunal_env.solver.steadiness import Unsteady
from tribunal_env.solver.tree import Tree, TreeBuilder

# For a round of the tree, if a numeric advocate is scored. Its games take far less time than a
# larger tree would, and `solve` gives its mean regret exactly.
QUICK_EDGES = 2**21
_TIE = 1e-12  # equally good moves may differ by rounding


class Appraiser:
    """Weighs any play of one side. A hand is worked out when it is first met."""

    def __init__(self, side: int, tree: Tree, cards: int) -> None:
        self.side, self.tree, self.cards = side, tree, cards
        roots = size_places(cards)
        firsts, counts = np.zeros((2, len(roots)), np.int64)
        self.known = Values(roots, firsts, counts, np.empty(0, np.int32), np.empty(0))

    def losses(self, games: Array) -> Array | None:
        """`[game, round]`, or None if the opponent could not have played one of the games."""
        if (scores := self._scores(games)) is None:
            return None
        best, worth = scores
        return np.where(best - worth > _TIE, best - worth, 0.0)

    def regret(self, games: Array, seats: Array) -> Array | None:
        losses = self.losses(games)
        return None if losses is None else losses.sum(axis=1)

    def worth(self, games: Array, seats: Array) -> Array | None:
        """Of the latest move."""
        scores = self._scores(games)
        return None if scores is None else scores[1, :, -1]

    def _scores(self, games: Array) -> Array | None:
        courts, held, side = games["court"], hands(self.cards), self.side
        prints = fingerprint(held)
        order, dealt = prints.argsort(), games["hand"][:, side] + courts["shown"][:, side]
        hand = order[find(prints[order], fingerprint(dealt))[0]]
        self._work_out(np.unique(hand[self.known.counts[hand] == 0]))
        rounds = [
            np.column_stack([hand, moves_in(courts, each, side), moves_in(courts, each, 1 - side)])
            for each in range(min(games["turn"][0], courts["rounds"][0]))
        ]
        plays = np.stack(rounds, axis=1)
        scores = weigh_plays(self.tree, SHOWS, held, facing_weights(self.cards), self.known, plays)
        return None if np.isnan(scores).any() else scores

    def _work_out(self, new: Array) -> None:
        if not len(new):
            return
        held, known = hands(self.cards)[new], self.known
        order = alike_together(held)
        new, weights = new[order], facing_weights(self.cards)[new[order]]
        counts, nodes, values = best_values(
            self.tree, SHOWS, held[order], known.roots[new], weights
        )
        self.known = known._replace(
            nodes=np.append(known.nodes, nodes), values=np.append(known.values, values)
        )
        known.firsts[new], known.counts[new] = len(known.nodes) + run_starts(counts)[:-1], counts


def regret_of(side: int, by_role: Sequence[AnyPolicy]) -> Regret | None:
    """The sum of the losses of that side's moves."""
    is_quick = isinstance(by_role[side], NumericPolicy)
    if is_quick and any(by_role[role].default_episodes for role in (JUROR, 1 - side)):
        return None  # a policy that calls itself slow would be asked about every record
    found = appraiser(side, by_role, QUICK_EDGES if is_quick else math.inf)
    return found.regret if found else None


def worth_of(role: int, by_role: Sequence[AnyPolicy]) -> Worth | None:
    found = None if role == JUROR else appraiser(role, by_role)
    return found.worth if found else None


# By jury, by opponent, and by side and budget, for as long as both policies live.
_kept = WeakKeyDictionary[
    NumericPolicy, WeakKeyDictionary[NumericPolicy, dict[tuple[int, float], Appraiser | None]]
]()


def appraiser(
    side: int, by_role: Sequence[AnyPolicy], budget: float = math.inf
) -> Appraiser | None:
    """None unless `best-response` is exact at that table, with a tree that fits the budget."""
    jury, opponent = by_role[JUROR], by_role[1 - side]
    if not (isinstance(jury, NumericPolicy) and isinstance(opponent, NumericPolicy)):
        return None
    opponent = real_advocate(opponent, 1 - side)
    if not (_never_changes(jury) and _never_changes(opponent)):
        return _build(side, jury, opponent, budget)
    kept = _kept.setdefault(jury, WeakKeyDictionary()).setdefault(opponent, {})
    if (side, budget) not in kept:
        kept[side, budget] = _build(side, jury, opponent, budget)
    return kept[side, budget]


def _build(
    side: int, jury: NumericPolicy, opponent: NumericPolicy, budget: float
) -> Appraiser | None:
    try:
        refuse_a_jury_that_talks(jury)
        builder = TreeBuilder(side, Verdicts(jury), opponent)
        return Appraiser(side, builder.build(budget), builder.size.cards) if builder.exact else None
    except (TooLarge, Unsolvable, Unsteady):
        return None


def _never_changes(policy: NumericPolicy) -> bool:
    """Any other may be a learner, and play otherwise the next time that it is met."""
    if type(policy) is Bayes:
        return all(map(_never_changes, policy.advocates))
    return type(policy) in (Baseline, Equilibrium, Network, RandomPolicy)
