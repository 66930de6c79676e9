"""Tribunal inside OpenSpiel, and OpenSpiel's policies inside our solver and our seats."""

import copy
import pickle
import zlib

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.python import observation, policy, rl_agent_policy, rl_environment
from open_spiel.python.algorithms import external_sampling_mccfr
from open_spiel.python.pytorch import policy_gradient

from cogsuite import seat, verify
from cogsuite.play.batch import play_out
from cogsuite.training import open_spiel
from tests.support import ROOT, run_python
from tribunal_env import GAME, solver
from tribunal_env.rules import DEFENDER, JUROR


@pytest.fixture(scope="module")
def small():
    return open_spiel.load("tribunal", variant="short-trial", cards=4)


@pytest.fixture(scope="module")
def full():
    return open_spiel.load("tribunal", variant="short-trial")


class Asked(policy.Policy):
    def __init__(self, game, answer):
        super().__init__(game, [0, 1, 2])
        self.answer = answer

    def action_probabilities(self, state, player_id=None):
        return self.answer(state)


def erratic(state):
    """Other chances in each information state, and none for some actions."""
    key, actions = state.information_state_string().encode(), state.legal_actions()
    weights = [zlib.crc32(key * (place + 1)) % 5 + (place == 0) for place in range(len(actions))]
    return {action: each / sum(weights) for action, each in zip(actions, weights, strict=True)}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"variant": "short-trial"},
        {"variant": "long-trial"},
        *({"cards": cards, "rounds": 3} for cards in (4, 6, 8, 10)),
    ],
    ids=str,
)
def test_it_passes_random_sim_test(settings):
    game = open_spiel.load("tribunal", **settings)
    pyspiel.random_sim_test(game, num_sims=5, serialize=True, verbose=False)


def test_it_loads_by_name_and_python_then_exits_cleanly():
    code = """
import pyspiel
from cogsuite.training import open_spiel
game = pyspiel.load_game("tribunal(cards=6,rounds=2,signals=False)")
assert str(game) == str(open_spiel.load("tribunal", variant="short-trial", cards=6))
print(game.num_players(), game.num_distinct_actions(), game.information_state_tensor_size())
"""
    assert run_python(code).split() == ["3", "30", "104"]


def test_a_game_and_a_state_survive_pickling_and_copying(small):
    state = small.new_initial_state()
    for _ in range(4):
        state.apply_action(state.legal_actions()[-1])
    for again in pickle.loads(pickle.dumps(state)), copy.deepcopy(state), state.clone():
        assert again.information_state_tensor() == state.information_state_tensor()
        again.apply_action(0)
        assert again.history() == [*state.history(), 0]
    assert pickle.loads(pickle.dumps(small)).new_initial_state().is_chance_node()


def test_an_illegal_action_is_refused_and_changes_nothing(small):
    state = small.new_initial_state()
    for _ in range(3):
        history = state.history()
        with pytest.raises(ValueError, match="not legal"):
            state.apply_action(min(set(range(999)) - set(state.legal_actions())))
        assert state.history() == history
        state.apply_action(state.legal_actions()[0])


def test_a_public_observer_is_refused_since_it_would_show_a_hand(small):
    public = pyspiel.IIGObservationType(
        perfect_recall=True, private_info=pyspiel.PrivateInfoType.NONE
    )
    with pytest.raises(ValueError, match="own information state"):
        observation.make_observation(small, public)


@pytest.mark.parametrize(
    ("game", "settings", "fault"),
    [
        ("chorus", {}, "offers no tree"),
        ("tribunal", {"variant": "witnesses"}, "leave out private_cards"),
        ("tribunal", {"cards": 5}, "cards"),
    ],
)
def test_what_has_no_tree_is_refused(game, settings, fault):
    with pytest.raises(ValueError, match=fault):
        open_spiel.load(game, **settings)


@pytest.mark.slow
def test_their_nash_conv_is_our_exploitability(small):
    """A table has only the information states that occur, and the solver asks about more."""
    table = policy.tabular_policy_from_callable(small, erratic)
    in_cpp = policy.python_policy_to_pyspiel_policy(table)
    theirs = pyspiel.nash_conv(small, in_cpp)
    assert theirs > 0.1
    for ours in open_spiel.as_policy(table), open_spiel.as_policy(in_cpp, small):
        found = solver.solve(ours)
        assert all(found.exact)
        assert found.exploitability == pytest.approx(theirs, abs=1e-9)


def test_their_policy_scores_in_our_seats_what_the_solver_says(small):
    ours = open_spiel.as_policy(Asked(small, erratic))
    games = play_out(GAME, ours.config, [ours] * 3, np.arange(4000))
    scores = np.take_along_axis(games["score"], games["order"][:, : JUROR + 1], axis=1)
    assert scores.mean(axis=0) == pytest.approx(solver.value_of(ours).scores, abs=0.05)


def assert_plays_an_episode(ours):
    table = seat(GAME, ours.config, players=ours).deal(3)
    table.play_out()
    assert set(table.episode.origins) == {"external"}
    assert verify(table.episode.replay()).results() == table.episode.results()


def test_their_tabular_algorithm_runs_on_the_full_short_trial(full):
    np.random.seed(0)
    mccfr = external_sampling_mccfr.ExternalSamplingSolver(full)
    for _ in range(3):
        mccfr.iteration()
    assert_plays_an_episode(open_spiel.as_policy(mccfr.average_policy()))


def trained_agents(game, episodes):
    np.random.seed(0), torch.manual_seed(0)
    env = rl_environment.Environment(game)
    env.seed(0)
    sizes = game.information_state_tensor_size(), game.num_distinct_actions()
    agents = [
        policy_gradient.PolicyGradient(x, *sizes, "rpg", batch_size=8, num_critic_before_pi=1)
        for x in range(3)
    ]
    for _ in range(episodes):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)
    assert all(each.loss[0] is not None for each in agents)
    joint = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(agents)), use_observation=False)
    return agents, joint


def test_their_neural_algorithm_runs_on_the_full_short_trial(full):
    assert_plays_an_episode(open_spiel.as_policy(trained_agents(full, 20)[1]))


@pytest.mark.slow
def test_a_network_asked_in_batches_has_the_value_that_it_has_state_by_state(small):
    agents, joint = trained_agents(small, 20)

    def batched(agent):
        def network(tensors):
            return agent.policy_logits_network(torch.from_numpy(tensors)).softmax(-1).detach()

        return open_spiel.network_policy(network, small)

    slowly = solver.value_of(open_spiel.as_policy(joint))
    quickly = solver.value_of([*map(batched, agents)])
    assert quickly.scores == pytest.approx(slowly.scores, abs=1e-6)
    assert quickly.cards_shown == pytest.approx(slowly.cards_shown, abs=1e-6)


def knows_the_truth(state):
    if state.current_player() != JUROR:
        return erratic(state)
    return {max(state.legal_actions(), key=lambda vote: state.child(vote).returns()[JUROR]): 1}


def sees_the_prosecutors_move(state):
    peeks = state.current_player() == DEFENDER and state.history()[-1]
    return {0: 1} if peeks else erratic(state)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (knows_the_truth, "cannot see"),
        (sees_the_prosecutors_move, "cannot see"),
        (lambda state: dict.fromkeys(range(30), 1 / 30), "not legal"),
        (lambda state: {-1: 1}, "not legal"),
        (lambda state: {30: 1}, "not legal"),
        (lambda state: {}, "not all 0"),
        (lambda state: dict.fromkeys(state.legal_actions(), np.nan), "finite"),
    ],
)
def test_a_policy_that_would_give_a_wrong_figure_is_refused(small, answer, fault):
    with pytest.raises(ValueError, match=fault):
        solver.solve(open_spiel.as_policy(Asked(small, answer)))


def test_what_is_no_policy_or_has_no_game_is_refused(small):
    with pytest.raises(ValueError, match="no OpenSpiel policy"):
        open_spiel.as_policy({}, small)
    for theirs in pyspiel.UniformPolicy(), Asked(pyspiel.load_game("kuhn_poker"), erratic):
        with pytest.raises(ValueError, match="pass the policy's game"):
            open_spiel.as_policy(theirs)
    with pytest.raises(ValueError, match="shape"):
        solver.solve(open_spiel.network_policy(lambda tensors: tensors, small))


@pytest.mark.slow
def test_the_comparison_measures_each_algorithm_and_draws_them(tmp_path):
    script, picture = f"{ROOT}/scripts/compare_open_spiel.py", tmp_path / "curves.png"
    shown = run_python(
        f"import runpy; runpy.run_path({script!r})['main'](0.5, 4, 0, {str(picture)!r})"
    )
    assert shown.count("exploitability=") == 3 * 4
    assert picture.read_bytes().startswith(b"\x89PNG")
