"""`equilibrium`, measured by the solver in the whole game, and played by the real rules."""

import json
import pickle

import numpy as np
import pytest

from cogsuite.arena.plan import make_plan
from cogsuite.play.table import Table
from tests.tribunal_env.test_mixing import SHORT
from tests.tribunal_env.test_solver import FOUR, TWO, assert_near, ballots, named, simulated
from tribunal_env import GAME, Config, Episode, parse_reply
from tribunal_env.rules import DEFENDER, JUROR, PROSECUTOR
from tribunal_env.solver import Equilibrium, profile, solve, value_of
from tribunal_env.solver.disclosure import is_selective, lapses
from tribunal_env.solver.profile_search import find_profile


@pytest.mark.parametrize(
    "settings",
    [
        {"cards": 4, "rounds": 5},
        {"cards": 6, "rounds": 2},
        {"cards": 8, "rounds": 3},
        pytest.param({}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_showing_everything_is_an_equilibrium_with_a_perfect_jury(settings):
    found = solve(named("equilibrium", config := Config(**settings)))
    assert (found.gains, found.exact) == ((0, 0, 0), (True, True, True))
    assert (found.value.jury_accuracy, found.value.cards_shown) == (1, config.cards)


@pytest.mark.slow
def test_the_shipped_short_trial_is_nearly_an_equilibrium_and_an_informative_one():
    solution = solve(named("equilibrium", SHORT))
    assert all(solution.exact)
    assert solution.exploitability < 0.005
    assert solution.value.jury_accuracy > 0.885


def test_every_size_that_leaves_choices_has_a_small_file():
    sizes = [(cards, rounds) for cards in range(4, 13, 2) for rounds in range(2, 6)]
    wanted = {profile.file_name(*each) for each in sizes if is_selective(*each)}
    files = list(profile.FOLDER.glob("equilibrium-*"))
    assert {each.name for each in files} == wanted
    assert sum(each.stat().st_size for each in files) < 500_000


def test_the_search_measures_what_the_solver_does_and_signals_change_nothing():
    found, config = find_profile(8, 2, passes=3), Config(cards=8, rounds=2)
    solution = solve(Equilibrium(GAME, config, found.profile))
    assert all(solution.exact)
    assert solution.exploitability == pytest.approx(found.exploitability, abs=1e-9)
    assert solution.value.jury_accuracy == pytest.approx(found.accuracy, abs=1e-9)
    assert find_profile(8, 2, passes=30).exploitability < 0.001 < found.exploitability


@pytest.mark.parametrize("config", [SHORT, Config(rounds=3)], ids=str)
def test_it_plays_as_its_chances_say(config):
    table = [named("equilibrium", config)] * 3
    views, guilty = ballots(table[0], 4000)
    convicts, value = table[JUROR].conviction_chances(views), value_of(table[0])
    assert not lapses(views, selective=True).any()
    assert_near(2 * convicts - 1, value.scores[PROSECUTOR])
    assert_near(np.where(guilty, convicts, 1 - convicts), value.jury_accuracy)


@pytest.mark.parametrize("config", [TWO, Config(rounds=3, cards=10)], ids=str)
def test_the_jury_rules_against_a_side_that_holds_back_while_the_other_keeps_the_rule(config):
    jury = named("equilibrium", config)
    views, _ = ballots(named("random", config), 2000, jury)
    lapsed = lapses(views, jury.selective)
    assert lapsed[:, PROSECUTOR].mean() > 0.5
    assert not lapsed[:, DEFENDER].any()
    assert not jury.conviction_chances(views[lapsed[:, PROSECUTOR]]).any()


def test_bayes_knows_its_advocates_exactly():
    table = [named("equilibrium", SHORT)] * 3
    outcomes = simulated(named("bayes:equilibrium", SHORT), JUROR, table, 2000)
    assert not outcomes.regrets.any()
    assert_near(outcomes.scores, 2 * value_of(table).best_jury_accuracy - 1)


@pytest.mark.parametrize("config", [SHORT, Config(rounds=3, cards=8)], ids=str)
@pytest.mark.parametrize("defender", ["equilibrium", "hedge"])
def test_its_words_pass_unchanged_match_its_numbers_and_give_its_reasons(config, defender):
    policy, notes = pickle.loads(pickle.dumps(named("equilibrium", config))), ""
    for seed in range(4):
        episode = Episode(seed, **config.model_dump())
        seated = [named(defender, config) if role == DEFENDER else policy for role in episode.roles]
        (table := Table(episode, seated)).play_out()
        for decision in (each for each in table.history if seated[each.seat] is policy):
            view, move = decision.view, decision.move
            assert not parse_reply(json.dumps(move.to_json()), view).repairs
            assert move == policy.move(view, decision.luck)
            numeric = GAME.decode(view, policy.act(view.numbers, np.array([decision.luck]))[0])
            for key in ("introduce", "lean", "vote"):
                assert getattr(move, key, None) == getattr(numeric, key, None)
            notes += move.notes
    assert "The jury rules against a side" in notes
    assert "gives guilt a chance of" in notes
    assert ("The defence has not shown" in notes) == (defender == "hedge")


def test_it_is_a_held_out_table_in_every_role():
    plan = make_plan(GAME, ["tally"], **FOUR.model_dump())
    (table,) = (each for each in plan.tables if each.policies == "equilibrium")
    assert (table.held_out, table.roles) == (True, list(GAME.roles))
