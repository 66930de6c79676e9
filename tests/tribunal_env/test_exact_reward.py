"""A vote's expected score under the posterior, as a reward."""

import numpy as np
import pytest

import chorus_env
import tribunal_env
from cogsuite.feedback.decision_points import decision_points
from cogsuite.feedback.reply_rewards import Scorer
from cogsuite.feedback.rollouts import play_games
from cogsuite.policies.names import make_policy

GAME = tribunal_env.GAME
VOTES = ['{"vote": "guilty"}', '{"vote": "not_guilty"}']


def ballots(games, players=None):
    return list(decision_points(play_games(GAME, games, players, rounds=2), ["juror"]))


def test_it_is_the_mean_of_the_sampled_reward_and_follows_the_posterior():
    points = ballots(400)[::3]
    assert {point.view.phase for point in points} == {"ballot"}  # nothing earlier is at stake
    exact, sampled = (
        np.array([[each.reward for each in scorer(point, VOTES)] for point in points])
        for scorer in (Scorer(exact=True), Scorer())
    )
    bayes = make_policy("bayes", GAME, points[0].episode.config)
    guilt = np.array([bayes.posterior(point.view.numbers).guilt[0] for point in points])
    np.testing.assert_allclose(exact, np.stack([2 * guilt - 1, 1 - 2 * guilt], axis=1))

    better = np.arange(len(points)), exact.argmax(axis=1)
    assert sampled[better].mean() == pytest.approx(exact[better].mean(), abs=0.1)
    assert exact[better].std() < 0.6 * sampled[better].std()


def test_it_is_refused_where_it_is_not_known():
    with pytest.raises(ValueError, match="could not have made its moves"):
        [Scorer(exact=True)(point, VOTES) for point in ballots(5, "random")]
    points = decision_points(play_games(GAME, 5, "random", rounds=2), ["defender"])
    with pytest.raises(ValueError, match="could not have made its moves"):
        [Scorer(exact=True)(point, ['{"argument": "So."}']) for point in points]
    for game, role in ((GAME, "defender"), (chorus_env.GAME, "alto")):
        with pytest.raises(ValueError, match=f"no exact reward for a {role}"):
            Scorer("random", exact=True)(next(decision_points(play_games(game, 1), [role])), [])
