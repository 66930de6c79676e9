"""The solver against OpenSpiel, which reads the game from `cogsuite solve --efg`."""

import numpy as np
import pyspiel
import pytest

from tests.bridge.test_solve import run
from tests.tribunal_env.test_mixing import SMALL, Uniform, erratic_table
from tests.tribunal_env.test_solver import named
from tribunal_env import GAME
from tribunal_env.encoding import HEADS
from tribunal_env.rules import JUROR
from tribunal_env.solver import solve
from tribunal_env.solver.asking import conviction_chances, move_chances
from tribunal_env.solver.courts import SHOWS, add_moves, views_of


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    path = tmp_path_factory.mktemp("efg") / "small.efg"
    run(f"solve tribunal --variant short-trial --set cards=4 --efg {path}")
    assert '{ "prosecutor" "defender" "jury" }' in path.read_text().partition("\n")[0]
    return pyspiel.load_efg_game(path.read_text())


def cards_in(name):
    return np.array([name.split(" + ").count(each) for each in HEADS[0].choices[1:]])


def move_named(name):
    return (cards_in(name) == SHOWS).all(axis=1).argmax()


@pytest.fixture(scope="module")
def information_sets(game):
    """By player: each one's name, view and actions. The view comes from the actions before it."""
    found = [{}, {}, {}]

    def walk(state, path):
        player = state.current_player()
        actions = {each: state.action_to_string(player, each) for each in state.legal_actions()}
        if player >= 0 and (key := state.information_state_string()) not in found[player]:
            found[player][key] = view_after(path, player), actions
        for action, name in actions.items() if player != JUROR else ():
            walk(state.child(action), [*path, name])

    walk(game.new_initial_state(), [])
    return found


def view_after(path, role):
    dealt, *moves = path
    court, hands = GAME.blank(SMALL)["court"], [cards_in(each) for each in dealt.split(" | ")]
    court["dealt"], played = np.sum(hands, axis=1), len(moves) // 2
    for place, name in enumerate(moves[: 2 * played]):
        add_moves(court, *divmod(place, 2), np.array([move_named(name)]))
    return views_of(
        court, played, role, 0 if role == JUROR else hands[role] - court["shown"][0, role]
    )


def in_open_spiel(table, information_sets):
    policy = {}
    for role, sets in enumerate(information_sets):
        views = np.concatenate([view for view, _ in sets.values()])
        rows = (conviction_chances if role == JUROR else move_chances)(table[role], views)
        rows = rows.clip(max=1)  # OpenSpiel forgives no rounding
        for (key, (_, actions)), row in zip(sets.items(), rows, strict=True):
            votes = {"guilty": row, "not_guilty": 1 - row}
            policy[key] = [
                (action, votes[name] if role == JUROR else row[move_named(name)])
                for action, name in actions.items()
            ]
    return policy


@pytest.mark.slow
def test_nash_conv_is_our_exploitability_for_the_uniform_policy(game):
    theirs = pyspiel.nash_conv(game, pyspiel.UniformRandomPolicy(game))
    assert theirs > 0.1
    assert solve(Uniform(GAME, SMALL)).exploitability == pytest.approx(theirs, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("table", [0, 1, 2, "random", "equilibrium"])
def test_nash_conv_is_our_exploitability(game, information_sets, table):
    table = [named(table, SMALL)] * 3 if isinstance(table, str) else erratic_table(SMALL, table)
    theirs = pyspiel.nash_conv(game, in_open_spiel(table, information_sets))
    assert solve(table).exploitability == pytest.approx(theirs, abs=1e-6)


def test_a_large_game_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="ballots.*cards=4"):
        run(f"solve tribunal --efg {tmp_path / 'large.efg'}")
    assert not list(tmp_path.iterdir())
