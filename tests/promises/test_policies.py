"""Policies that a release trained still make the same moves, and earn the same scores."""

import json

import pytest

import cogsuite
from tests.promises import FROZEN, GAMES, RELEASE, making
from tests.support import assert_matches


@pytest.mark.parametrize("file", ["lively.npz", "lively.zip"])
@pytest.mark.parametrize("name", GAMES)
def test_a_trained_policy_makes_the_same_moves(name, file):
    found = making.games_of(cogsuite.load_game(name), FROZEN / name / file)
    assert_matches(found, json.loads((FROZEN / name / "lively.json").read_bytes()), 1e-5)


@pytest.mark.parametrize("name", GAMES)
def test_no_policy_that_ignores_what_it_sees_could_pass(name):
    games = json.loads((FROZEN / name / "lively.json").read_bytes())
    assert len({each["score"] for each in games}) > 1
    assert len({json.dumps(each["moves"][-1]) for each in games}) > 1


def test_a_network_with_a_temperature_draws_the_same_moves():
    game, file = cogsuite.load_game("tribunal"), RELEASE / "mixing.npz"
    drawn = json.loads((RELEASE / "mixing.json").read_bytes())
    assert making.games_of(game, file) == drawn
    assert making.games_of(game, f"{file}?temperature=0") != drawn
