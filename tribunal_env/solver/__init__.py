"""Tribunal solved exactly: what a table of policies scores, and what each role could gain.

A *table* is one numeric policy for each role. A *record* is all that the court has seen so far: the
sizes of the hands, and each round's cards and signals. (`rules.COURT` is its type, so an array of
records is called `courts`.) A *class* is a card's direction and strength, and a *lead* is strength
for guilt less strength for innocence. A policy *mixes* if it chooses at random. A *weight* is a
number in proportion to a chance.

The value of a table
--------------------
1. Count the deals. Cards of one class are alike, so a hand is six counts, and twelve cards make
   120,604 deals. The deck's lead gives the truth away, so each deal has one truth. (deals.py)
2. Follow each side apart. Start with every hand that it could hold, ask its policy what it plays
   with each, and split the hands by the move. Each record then has a list of hands for each side,
   with the chance that the hand would have played that way. (holdings.py)
3. Pair the two sides' moves, round by round, to list every record that they can make. Multiplying
   a record's two lists, over the pairs of hands that make a legal deck, gives its weight under
   guilt and under innocence. (listing.py)
4. Ask the jury for its chance of convicting on each final record. The scores and the accuracy are
   weighted means of those chances. (values.py, which has `value_of` and `solve`)

What each role could gain
-------------------------
5. A juror does best to vote for the truth with the greater weight, so step 3 gives its gain.
6. For an advocate, fix the other two policies, and build the tree of its own moves against the
   opponent's. If the opponent does not mix, records that differ only in timing and signals are
   merged wherever neither policy reads those. (tree.py)
7. For each hand, work back from the ballot, and keep the best move at each node. (induction.py)
   The gain is the mean of those best scores, less the score of step 4. (best_response.py)
8. Any play is a path through that tree, so step 7 also gives what each of its moves is worth, and
   what it gave up. Their sum is an advocate's regret. (arguments.py)

Two limits make a gain only a lower bound, and the result then says so. If the whole tree of step 6
is too large, it holds only the plays that `TreeBuilder` describes. If advocates who mix make too
many records for step 3 or step 6, the figures come from sampled games. (estimates.py)

The policies that come of it
----------------------------
- `bayes` (bayes.py) votes by the chance of guilt given the record (posterior.py). It looks the
  record up in the list of step 3 or, if an advocate mixes, weighs just that record (likelihood.py).
  Beside two advocates who show their cards in a fixed order, it needs no list (in_order.py).
  The same chance gives a vote's regret and its expected score (votes.py).
- With private cards, `bayes` also weighs the jury's (private_cards.py), and `pooling` (pooling.py)
  adds what its fellows have told it. Only steps 1 to 3 apply there.
- `best-response` (best_response.py) plays the moves of step 7.
- `equilibrium` (equilibrium.py) has a jury that rules against any side that holds back, which
  leaves only a small game (disclosure.py). Its chances in that game are searched for ahead of time
  (profile_search.py), and ship as files (profile.py).

The other files
---------------
asking.py puts views to a policy and reads its moves or chances, and steadiness.py checks that those
depend on the view alone. courts.py builds records and views, and gives each a 64-bit fingerprint to
sort and find it by. reasons.py words what `bayes` and `equilibrium` say. So that other software can
check all this, extensive_form.py lays the game out as a tree, tree_policy.py seats a policy that
was made for that tree, and gambit.py writes a small one to a file.

Every step works on arrays of many records at once, and nothing is listed until it is needed.
docs/exploitability.md shows how to use the solver.
"""

from collections.abc import Sequence

import numpy as np

from cogsuite.core.optional_parts import Regret, Solver
from cogsuite.kernels import Array
from cogsuite.policies.policy import AnyPolicy
from tribunal_env.config import Config
from tribunal_env.rules import JUROR
from tribunal_env.solver import arguments, votes
from tribunal_env.solver.bayes import Bayes
from tribunal_env.solver.best_response import BestResponse, is_ceiling
from tribunal_env.solver.equilibrium import Equilibrium
from tribunal_env.solver.gambit import efg_lines
from tribunal_env.solver.pooling import Pooling
from tribunal_env.solver.values import solve, value_of


def _strongest(role: int | None, config: Config) -> str:
    if role != JUROR:
        return "best-response"
    return "pooling" if config.private_cards else "bayes"


def _regret(role: int | None, by_role: Sequence[AnyPolicy]) -> Regret | None:
    if role is not None:
        return votes.regret_of(by_role) if role == JUROR else arguments.regret_of(role, by_role)
    regrets = [found for each in range(len(by_role)) if (found := _regret(each, by_role))]

    def as_dealt(games: Array, seats: Array) -> Array | None:
        roles, lost = games["role"][np.arange(len(games)), seats], np.empty(len(games))
        for dealt in np.unique(roles):
            rows = roles == dealt
            if (its := regrets[dealt](games[rows], seats[rows])) is None:
                return None
            lost[rows] = its
        return lost

    return as_dealt if len(regrets) == len(by_role) else None


SOLVER = Solver(
    strongest=_strongest,
    solve=solve,
    regret=_regret,
    expectation=votes.expectation_of,
    worth=arguments.worth_of,
    gap=votes.gap_of,
    efg=efg_lines,
    is_ceiling=is_ceiling,
    is_regret_slow=lambda role: role != JUROR,
)

__all__ = ["SOLVER", "Bayes", "BestResponse", "Equilibrium", "Pooling", "solve", "value_of"]
