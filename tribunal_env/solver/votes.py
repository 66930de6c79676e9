"""What a juror's vote is worth, given the record and the numeric advocates who made it.

With private cards, that is judged by the pooled key, which knows the cards of the whole jury.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cogsuite.core.optional_parts import Expectation, Gap, Regret
from cogsuite.kernels import Array
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from tribunal_env.rules import GUILTY, JUROR, SIDES
from tribunal_env.solver.bayes import Bayes
from tribunal_env.solver.courts import TooLarge, views_of
from tribunal_env.solver.posterior import Posterior
from tribunal_env.solver.private_cards import JuryPosterior
from tribunal_env.solver.steadiness import Unsteady


def expectation_of(role: int, by_role: Sequence[AnyPolicy]) -> Expectation | None:
    """Each juror's expected score. It is unknown if those advocates could not make the record."""
    posterior = _posterior(role, by_role)
    return None if posterior is None else partial(_expectation, posterior)


def regret_of(by_role: Sequence[AnyPolicy]) -> Regret | None:
    """What each juror's own vote gave up, in expectation, where a right one is worth 1."""
    posterior = _posterior(JUROR, by_role)
    return None if posterior is None else partial(_regret, posterior)


def gap_of(role: int | None, by_role: Sequence[AnyPolicy]) -> Gap | None:
    if not isinstance(posterior := _posterior(role, by_role), JuryPosterior):
        return None
    try:
        return Gap(*(2 * accuracy - 1 for accuracy in posterior.accuracies()))
    except (TooLarge, Unsteady):
        return None


def _posterior(role: int | None, by_role: Sequence[AnyPolicy]) -> JuryPosterior | Posterior | None:
    advocates = [each for each in by_role[:SIDES] if isinstance(each, NumericPolicy)]
    if role != JUROR or len(advocates) < SIDES:
        return None
    return Bayes(advocates[0].game, advocates[0].config, advocates).posterior


def _expectation(posterior: JuryPosterior | Posterior, games: Array, seats: Array) -> Array | None:
    if (scores := _scores(posterior, games, only_exact=True)) is None:
        return None
    return np.where(games["shared_reward"], scores.mean(axis=1), _own(scores, games, seats))


def _regret(posterior: JuryPosterior | Posterior, games: Array, seats: Array) -> Array | None:
    scores = _scores(posterior, games, only_exact=False)
    return None if scores is None else _own(abs(scores) - scores, games, seats)


def _own(by_juror: Array, games: Array, seats: Array) -> Array:
    own: Array = by_juror[games["order"][:, SIDES:] == seats[:, None]]
    return own


def _scores(posterior: JuryPosterior | Posterior, games: Array, only_exact: bool) -> Array | None:
    """`[game, juror]`."""
    views = views_of(games["court"], int(games["turn"][0]), JUROR)
    try:
        guilt, expected = posterior.pooled(views, games["private"].sum(axis=1))
    except Unsteady:
        return None
    if only_exact and not expected.all():
        return None
    scores: Array = np.where(games["call"] == GUILTY, 1, -1) * (2 * guilt[:, None] - 1)
    return scores
