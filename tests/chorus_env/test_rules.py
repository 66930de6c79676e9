"""Chorus's rules, metric, rewards and features. In seed 5, seat 0 is the Tenor."""

import numpy as np
import pytest

import chorus_env
from chorus_env import GAME, Episode, score_piece
from cogsuite import IllegalMove

SILENT, TENOR = [-1] * 16, 1


def bar(*tokens):
    return [*tokens, *SILENT[len(tokens) :]]


def write(episode, **move):
    episode.play({seat: {"steps": SILENT} for seat in range(4)} | {0: {"steps": SILENT, **move}})


def test_a_rewrite_leaves_the_old_bar_held_in_the_new_one():
    episode = Episode(5)
    write(episode, steps=bar(3))
    write(episode, steps=bar(7), target=0)
    assert episode.view(0).grid[TENOR, :4].tolist() == [bar(7), bar(3), bar(3), SILENT]


@pytest.mark.parametrize(
    ("move", "message"),
    [
        ({"target": 1}, "must be a bar from 0 to 0"),
        ({"target": False}, "must be a bar from 0 to 0"),
        ({"steps": SILENT[1:]}, "has 15 tokens; it needs 16"),
        ({"steps": bar(14)}, "step 0 .* is 14"),
        ({"steps": bar(1.0)}, "step 0 .* is 1.0"),
        ({"say": 5}, "must be text"),
        ({"notes": []}, "must be text"),
    ],
)
def test_an_illegal_move_says_how_to_mend_it(move, message):
    with pytest.raises(IllegalMove, match=message):
        write(Episode(5), **move)


@pytest.mark.parametrize("talk", [True, False])
def test_a_line_is_heard_for_one_turn_and_a_notebook_stays(talk):
    episode = Episode(5, talk=talk)
    write(episode, say="x" * 150, notes="plan")
    assert episode.view(1).heard[TENOR] == "x" * 100 * talk
    write(episode)
    assert (episode.view(1).heard[TENOR], episode.view(0).notes) == ("", "plan")


def test_two_voices_in_parallel_fifths_score_as_worked_by_hand():
    score = score_piece([[bar(0, 1)], [bar(4, 5)], [SILENT], [SILENT]], 0)
    rhythm = 0.40 * 0.7 + 0.35 * (4 / 64 - 0.05) / 0.15 + 0.25 * 2 / 16
    assert score.parts == pytest.approx((1, 0.5, rhythm, 1))
    assert score.piece == pytest.approx(35 + 12.5 + 25 * rhythm + 15)
    alone = 25 + 25 * (0.40 * 0.7 + 0.25 * 2 / 16) + 15
    assert score.credits == pytest.approx((score.piece - alone, score.piece - alone, 0, 0))


def test_novelty_is_whole_before_the_second_bar_and_when_half_of_each_bar_is_new():
    assert [score_piece([[SILENT] * bars] * 4, 0).piece for bars in range(3)] == [15, 15, 0]
    assert score_piece([[SILENT, bar(*[0] * 8)]] * 4, 0).parts.novelty == 1


def test_the_longest_piece_counts_a_parallel_on_every_step():
    score = score_piece([[[0, 1] * 8] * 16] * 4, 0)
    assert (score.parts.consonance, score.parts.leading) == (0.6, 0.5)
    assert score.rhythm_terms == (0.625, 0, 0)


@pytest.mark.parametrize(
    ("grid", "mode"),
    [([[SILENT]] * 3, 0), ([[bar(14)]] * 4, 0), ([[SILENT] * 17] * 4, 0), ([[SILENT]] * 4, 4)],
)
def test_score_piece_refuses_what_is_no_piece(grid, mode):
    with pytest.raises(ValueError, match=r"needs|must be"):
        score_piece(grid, mode)


@pytest.mark.parametrize("reward", ["credit", "piece"])
@pytest.mark.parametrize("dense", [False, True])
def test_rewards_add_up_to_the_credit_or_the_piece(reward, dense):
    env, rng = (
        chorus_env.parallel_env(bars=16, reward=reward, dense=dense),
        np.random.default_rng(0),
    )
    for seed in (5, 6):
        env.reset(seed=seed)
        total = np.zeros(4)
        while env.agents:
            actions = {agent: rng.integers(env.action_space(agent).nvec) for agent in env.agents}
            observed, rewards, *_ = env.step(actions)
            assert env.observation_space("player_0").contains(observed["player_0"])
            total += list(rewards.values())
            results = env.episode.results()
            earned = results["scores"] if reward == "credit" else [results["piece"]] * 4
            assert total == pytest.approx(earned if dense or not env.agents else [0] * 4, abs=1e-6)


def test_features_hold_the_grid_with_its_holds_the_plan_and_the_voice():
    episode = Episode(5, bars=4)
    write(episode, steps=bar(0, -1, 8))
    encoding = GAME.encoding(episode.config)
    observed = encoding.empty(1)
    GAME.kernels.encode(episode.view(0).numbers, *observed.values())
    found = encoding.unpack(observed["observation"][0])
    grid = np.zeros((4, 4, 16))
    grid[:2, TENOR, :3] = 0.5, 0, 0.75
    assert (found.pop("grid") == grid).all()
    assert found.pop("chords") * 6 == pytest.approx([0, 3, 4, 0])
    assert {name: values.tolist() for name, values in found.items()} == {
        "turn": [0, 1, 0, 0],
        "progress": [0.25],
        "chord": [0, 0, 0, 1, 0, 0, 0],
        "mode": [0, 0, 0, 1],
        "voice": [0, 1, 0, 0],
    }
    assert observed["action_mask"][0, :5].tolist() == [1, 1, 0, 0, 1]
