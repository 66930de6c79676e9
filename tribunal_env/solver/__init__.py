"""Tribunal solved exactly. Nothing is enumerated until it is needed; see docs/evaluation.md."""

from cogsuite.core.optional_parts import Solver
from tribunal_env.rules import JUROR
from tribunal_env.solver.bayes import Bayes
from tribunal_env.solver.best_response import BestResponse
from tribunal_env.solver.equilibrium import Equilibrium
from tribunal_env.solver.gambit import efg_lines
from tribunal_env.solver.values import solve, value_of
from tribunal_env.solver.votes import expectation_of, regret_of

SOLVER = Solver(
    ceiling=lambda role: "bayes" if role == JUROR else "best-response",
    solve=solve,
    regret=regret_of,
    expectation=expectation_of,
    efg=efg_lines,
)

__all__ = ["SOLVER", "Bayes", "BestResponse", "Equilibrium", "solve", "value_of"]
