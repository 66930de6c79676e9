"""No training reward pays a reply for being unusable, or for doing nothing."""

import json

import gymnasium
import numpy as np
import pytest

import cogsuite
from cogsuite import Scorer, decision_points, play_games, trajectories
from cogsuite.feedback.decision_points import moves_at_stake

UNUSABLE = ["hmm", ""]
IDLE = {
    "tribunal": [
        json.dumps({"argument": "x", "whisper": "", "vote": vote})
        for vote in ("guilty", "not_guilty")
    ],
    "chorus": [json.dumps({"steps": [-1] * 16})],
}
GAMES = {"tribunal": 60, "chorus": 8}  # a verdict is far noisier than a credit
ROLES = [(name, role) for name in IDLE for role in cogsuite.load_game(name).roles]


def in_the_env(game, role, reply):
    """This is also what OpenEnv serves."""
    env = gymnasium.make(game.env_id, mode="language", role=role, on_invalid="penalty").unwrapped
    baseline, totals = cogsuite.make_policy(game.fallback, game, game.config()), []
    for seed in range(GAMES[game.name]):
        seat, total, done = env.reset(seed=seed)[1]["seat"], 0, False
        while not done:
            own = json.dumps(baseline.move(env.episode.view(seat), 0).to_json())
            _, reward, done, _, _ = env.step(own if reply is None else reply)
            total += reward
        totals.append(total)
    return np.mean(totals)


def in_whole_games(game, role, reply):
    """This is what whole-game GRPO and verifiers pay."""
    players = None if reply is None else {role: lambda view: reply}
    found = map(trajectories, play_games(game, GAMES[game.name], players))
    return np.mean([each.reward for seats in found for each in seats if each.role == role])


def at_points(game, role, reply, exact=False):
    tables, scorer, rewards = list(play_games(game, GAMES[game.name])), Scorer(exact=exact), []
    for table in tables:
        *_, point = decision_points([table], [role])
        *_, played = (each.move for each in table.history if each.seat == point.seat)
        rewards.append(
            scorer(point, [table.as_reply(played) if reply is None else reply])[0].reward
        )
    return np.mean(rewards)


def exactly(game, role, reply):
    return at_points(game, role, reply, exact=True)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "role"), ROLES)
def test_unusable_and_idle_replies_rank_below_the_baseline(name, role):
    game, rewards = cogsuite.load_game(name), [in_the_env, in_whole_games]
    if moves_at_stake(game, game.config())[role] == 1:  # the recipe trains only these at points
        rewards += [at_points, exactly]
    for reward in rewards:
        unusable = [reward(game, role, reply) for reply in UNUSABLE]
        idle = [reward(game, role, reply) for reply in IDLE[name]]
        baseline = reward(game, role, None)
        assert max(unusable) < min(*idle, baseline), reward.__name__
        # The piece really is better without arpeggio's bass, so a truthful reward must say so.
        assert (max(idle) < baseline) == (role != "bass"), reward.__name__


def test_a_silent_bass_ranks_below_one_that_helps():
    game = cogsuite.load_game("chorus")
    found = map(trajectories, play_games(game, GAMES["chorus"], {"bass": "soloist"}))
    helpful = [each.reward for seats in found for each in seats if each.role == "bass"]
    assert min(helpful) > in_whole_games(game, "bass", IDLE["chorus"][0]) == 0


def test_only_a_juror_has_one_move_that_matters():
    tribunal, chorus = map(cogsuite.load_game, ("tribunal", "chorus"))
    assert moves_at_stake(tribunal, tribunal.config(rounds=3)) == {
        "prosecutor": 3,
        "defender": 3,
        "juror": 1,
    }
    assert moves_at_stake(chorus, chorus.config(bars=4)) == dict.fromkeys(chorus.roles, 4)
