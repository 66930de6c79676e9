"""Exact values for policies that mix their moves, against games that the real rules deal."""

import numpy as np
import pytest

from cogsuite import MixingPolicy
from cogsuite.policies.policy import RandomPolicy
from tests.tribunal_env.test_solver import FOUR, assert_near, ballots, named, simulated
from tribunal_env import GAME, Config
from tribunal_env.rules import DEFENDER, JUROR, PROSECUTOR
from tribunal_env.solver import Bayes, BestResponse, likelihood, solve, value_of
from tribunal_env.solver.asking import move_chances
from tribunal_env.solver.courts import MOVES, SHOWS, SILENT_MOVES, views_of
from tribunal_env.solver.listing import list_records

SHORT = Config.of("short-trial")
SMALL = Config.of("short-trial", cards=4)


class Erratic(MixingPolicy):
    """A seeded function of all that it sees, which gives masked choices a chance too."""

    def __init__(self, seed, config):
        super().__init__(GAME, config)
        shape = self.encoding.size, self.encoding.mask_size
        self.weights = 3 * np.random.default_rng(seed).normal(size=shape)

    def chances(self, views):
        logits = 2 * np.sin(self.observe(views)["observation"] @ self.weights)
        return self.encoding.normalised(np.exp(logits))


class Uniform(RandomPolicy):
    """As an advocate it is uniform over its distinct moves, where `random` is over each head."""

    def move_chances(self, views):
        legal = (views["hand"][:, None] >= SHOWS[:SILENT_MOVES]).all(axis=2)
        return legal / legal.sum(axis=1, keepdims=True)


def erratic_table(config, seed=0):
    return [Erratic(3 * seed + role, config) for role in range(3)]


@pytest.mark.parametrize(
    "config",
    [
        Config.of("short-trial", cards=6),
        Config(rounds=2, cards=4),
        Config(rounds=3, cards=4, signals=False),
    ],
    ids=str,
)
@pytest.mark.slow
def test_exact_scores_and_gains_are_those_of_sampled_games(config):
    table = erratic_table(config)
    found = solve(table)
    value, gains = found.value, found.gains
    assert all(found.exact)
    best = BestResponse(GAME, config, table)
    for role in range(3):
        assert gains[role] > 0.1
        assert_near(simulated(table[role], role, table).scores, value.scores[role])
        assert_near(simulated(best, role, table).scores, value.scores[role] + gains[role])


def test_a_seated_best_response_earns_exactly_the_gain():
    table = erratic_table(SMALL)
    found, best = solve(table), BestResponse(GAME, SMALL, table)
    for role in range(3):
        seated = value_of([best if each == role else table[each] for each in range(3)])
        promised = found.value.scores[role] + found.gains[role]
        assert seated.scores[role] == pytest.approx(promised, abs=1e-12)


def test_weighing_given_records_agrees_with_listing_them_all():
    advocates = erratic_table(Config(rounds=3, cards=4, signals=False))[:2]
    for turn in list_records(advocates):
        views = views_of(turn.records.courts(), turn.records.played, JUROR)[::7]
        np.testing.assert_allclose(likelihood.weigh(advocates, views), turn.weight[:, ::7])


def test_bayes_in_an_advocates_seat_mixes_as_the_advocate_that_it_expects():
    table = erratic_table(SMALL)
    bayes = Bayes(GAME, SMALL, table[:2])
    assert solve(bayes) == solve([*table[:2], bayes])
    assert solve(bayes).gains[JUROR] == pytest.approx(0, abs=1e-12)


def test_a_mixing_juror_beside_tally_in_the_standard_game_has_its_exact_regret():
    table = [named("tally"), named("tally"), named("self-play?temperature=1")]
    value = value_of(table)
    regrets = simulated(table[JUROR], JUROR, table).regrets
    assert_near(regrets, 2 * (value.best_jury_accuracy - value.jury_accuracy))
    assert value != value_of([*table[:2], named("self-play")])


def test_the_posterior_follows_mixing_advocates_in_the_standard_game():
    advocate = named("self-play?temperature=1")
    views, guilty = ballots(advocate, 300)
    guilt, expected = Bayes(GAME, FOUR, [advocate] * 2).posterior(views)
    assert expected.all()
    for group in (guilt < 0.5, guilt >= 0.5):
        assert_near(guilty[group] - guilt[group], 0)


@pytest.mark.slow
def test_the_known_gain_against_advocates_uniform_over_their_distinct_moves():
    found = solve(Uniform(GAME, SHORT))
    assert np.round(found.gains, 4).tolist() == [0, 0, 0.2288]
    assert all(found.exact)


def test_move_chances_are_the_frequencies_that_the_rules_play():
    config = Config(rounds=2)
    policy, views = Erratic(0, config), views_of(GAME.blank(config)["court"], 0, PROSECUTOR)
    views["hand"] = 2, 1, 0, 0, 1, 3
    actions = policy.act(views.repeat(20_000), np.arange(20_000))
    named_cards = (actions[:, :2, None] == np.arange(1, 7)).sum(axis=1)
    shown = np.minimum(named_cards, views["hand"])
    made = (shown[:, None] == SHOWS).all(axis=2) & (actions[:, 3:] == MOVES[:, 3])
    np.testing.assert_allclose(made.mean(axis=0), move_chances(policy, views)[0], atol=0.01)


@pytest.mark.slow
def test_a_table_too_large_to_list_is_sampled_and_says_so(monkeypatch):
    config = Config.of("short-trial", cards=6)
    table = erratic_table(config)
    listed = solve(table)
    monkeypatch.setattr("tribunal_env.solver.holdings.MAX_VIEWS", 100)
    found = solve(table).to_json()
    assert found["sampled_games"] == 8192
    assert "sampled games" in " ".join(found["assumptions"])
    rows = zip(found["roles"].values(), listed.value.scores, listed.gains, strict=True)
    for row, score, gain in rows:
        assert not row["exact"]
        assert row["value"] == pytest.approx(score, abs=0.03)
        assert 0 < row["gain"] < gain + 0.02
    with pytest.raises(ValueError, match="too many records"):
        simulated(BestResponse(GAME, config, table), DEFENDER, table, 2)
