"""What a juror's vote is worth, given the record and the numeric advocates who made it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cogsuite.core.optional_parts import Expectation, Regret
from cogsuite.kernels import Array
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from tribunal_env.rules import GUILTY, JUROR, SIDES
from tribunal_env.solver.bayes import Bayes
from tribunal_env.solver.courts import views_of
from tribunal_env.solver.posterior import Posterior
from tribunal_env.solver.steadiness import Unsteady


def expectation_of(role: int, by_role: Sequence[AnyPolicy]) -> Expectation | None:
    """Each vote's expected score. It is unknown if those advocates could not make the record."""
    posterior = _posterior(role, by_role)
    return None if posterior is None else partial(_scores, posterior, only_exact=True)


def regret_of(role: int | None, by_role: Sequence[AnyPolicy]) -> Regret | None:
    """The score that each vote gave up, in expectation."""
    if (posterior := _posterior(role, by_role)) is None:
        return None

    def regret(games: Array, seats: Array) -> Array | None:
        scores = _scores(posterior, games, seats, only_exact=False)
        return None if scores is None else abs(scores) - scores

    return regret


def _posterior(role: int | None, by_role: Sequence[AnyPolicy]) -> Posterior | None:
    advocates = [each for each in by_role[:SIDES] if isinstance(each, NumericPolicy)]
    if role != JUROR or len(advocates) < SIDES:
        return None
    return Bayes(advocates[0].game, advocates[0].config, advocates).posterior


def _scores(posterior: Posterior, games: Array, seats: Array, only_exact: bool) -> Array | None:
    try:
        guilt, expected = posterior(views_of(games["court"], int(games["turn"][0]), JUROR))
    except Unsteady:
        return None
    if only_exact and not expected.all():
        return None
    calls = games["call"][games["order"][:, SIDES:] == seats[:, None]]
    scores: Array = np.where(calls == GUILTY, 2 * guilt - 1, 1 - 2 * guilt)
    return scores
