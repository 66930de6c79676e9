"""A 95% interval holds the true mean in 95% of runs, however short they are."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import chorus_env
import tribunal_env
from cogsuite.arena.statistics import ELO, rate
from cogsuite.base.seeds import successive
from cogsuite.core.optional_parts import Scale
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.intervals import estimate
from cogsuite.play.others import policies_by_role
from cogsuite.policies.names import make_policy
from tribunal_env.solver import value_of

GAME = tribunal_env.GAME
SIZES = (10, 20, 100)


def outcomes(game, policy, role, games):
    config = game.config()
    evaluation = Evaluation(game, config, role, policies_by_role(None, game, config))
    return evaluation.run(make_policy(policy, game, config), successive(0, games, "validation"))


def coverage(values, size, scale, truth):
    runs = [estimate(each, scale) for each in values.reshape(-1, size)[:1000]]
    assert min(each.high - each.low for each in runs) > 0
    return np.mean([each.low <= truth <= each.high for each in runs])


@pytest.fixture(scope="module")
def exact():
    """The mean score of a `bayes` juror, and of a `tally` one."""
    tables = (policies_by_role(each, GAME, GAME.config()) for each in ("juror=bayes", "tally"))
    return [value_of(each).scores[-1] for each in tables]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.slow
def test_a_jurors_score_and_regret_are_covered(exact, size):
    best, tally = exact
    assert best == pytest.approx(0.78253, abs=5e-6)
    scores = outcomes(GAME, "bayes", 2, 1000 * size).scores
    assert coverage(scores, size, GAME.rating.scale, best) >= 0.95
    regrets = outcomes(GAME, "tally", 2, 1000 * size).regrets
    assert coverage(regrets, size, GAME.rating.scale.of_regret, best - tally) >= 0.95


@pytest.mark.parametrize("size", SIZES)
def test_coverage_holds_for_a_juror_of_any_accuracy(size):
    rights = np.arange(size + 1)
    runs = [estimate(np.where(np.arange(size) < k, 1.0, -1.0), GAME.rating.scale) for k in rights]
    for accuracy in np.linspace(0.01, 0.99, 99):
        holds = [each.low <= 2 * accuracy - 1 <= each.high for each in runs]
        assert binom.pmf(rights, size, accuracy) @ holds >= 0.95


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("policy", ["arpeggio", "random"])
@pytest.mark.slow
def test_chorus_credits_are_covered_without_a_wide_interval(policy, size):
    game = chorus_env.GAME
    scores = outcomes(game, policy, None, 100_000).scores
    assert coverage(scores, size, game.rating.scale, scores.mean()) >= 0.93
    assert estimate(scores[:size], game.rating.scale).margin < 4 * scores.std() / size**0.5


@pytest.mark.parametrize(("rights", "games"), [(0, 4), (3, 4), (10, 10), (8913, 10_000)])
def test_wins_and_losses_get_the_clopper_pearson_interval(rights, games):
    found = estimate(np.where(np.arange(games) < rights, 1.0, -1.0), GAME.rating.scale)
    expected = 2 * np.array(binomtest(rights, games).proportion_ci()) - 1
    assert [found.low, found.high] == pytest.approx(expected, abs=1e-9)


def test_other_scores_get_gaffkes_interval():
    values = np.array([1, 1, 1 / 3, -1 / 3, 1, -1, 1 / 3, 1, 1, 1 / 3])
    weights = np.random.default_rng(0).dirichlet(np.ones(11), 200_000)
    ends = [np.quantile(weights @ [*values, end], 0.5 + 0.475 * end) for end in (-1, 1)]
    found = estimate(values, GAME.rating.scale)
    assert (found.low, found.high) == pytest.approx(ends, abs=0.02)


def test_equal_scores_leave_room_for_a_game_that_has_not_come():
    found = estimate(np.zeros(10), Scale(-100, 100, reached=False))
    assert found.low < -25 < 25 < found.high


@pytest.mark.parametrize("wins", range(11))
def test_a_ratings_interval_is_near_that_of_the_share_of_wins(wins):
    scores = np.array([[np.arange(10) < wins], [np.full(10, 0.5)]])
    first, _ = rate(scores, np.ones(1))
    shares = 1 / (1 + np.exp(-2 * np.array([first["low"], first["high"]]) / ELO))
    assert shares == pytest.approx(binomtest(wins, 10).proportion_ci(method="wilson"), abs=0.07)
