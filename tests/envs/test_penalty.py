"""`on_invalid="penalty"`."""

import json

import gymnasium
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chorus_env
import tribunal_env
from cogsuite import make_policy

ENVS = [
    (tribunal_env, {"rounds": 2}),
    (chorus_env, {"bars": 4}),
    (chorus_env, {"bars": 4, "dense": True}),
    (chorus_env, {"bars": 4, "dense": True, "reward": "piece"}),
]


def play(env, seed, spoilt):
    """Seat 0 says "hmm" in those turns. Returns each turn's rewards, and its final info."""
    game, paid = env.game, []
    baseline = make_policy(game.fallback, game, env.options.config)
    env.reset(seed=seed)
    while env.agents:
        episode = env.episode
        moves = {seat: baseline.move(episode.view(seat), 0) for seat in episode.pending}
        replies = {f"player_{seat}": json.dumps(move.to_json()) for seat, move in moves.items()}
        _, rewards, _, _, infos = env.step(
            replies | {"player_0": "hmm"} if episode.turn in spoilt else replies
        )
        paid.append(list(rewards.values()))
    return paid, infos["player_0"]


@pytest.mark.parametrize(("package", "settings"), ENVS)
@given(seed=st.integers(0, 1000), spoilt=st.sets(st.integers(0, 3)))
def test_each_fault_costs_one_below_the_lowest_score_and_touches_no_other_seat(
    package, settings, seed, spoilt
):
    kind = package.parallel_env(mode="language", on_invalid="fallback", **settings)
    stern = package.parallel_env(mode="language", **settings)
    (usual, _), (paid, info) = play(kind, seed, spoilt), play(stern, seed, spoilt)
    assert [each[1:] for each in paid] == [each[1:] for each in usual]
    if faults := info["invalid_replies"]:
        lowest = package.GAME.trainer.payoffs.lowest(stern.options.config)
        assert sum(each[0] for each in paid) == pytest.approx(lowest - faults)
        assert paid[min(spoilt)][0] < min(usual[min(spoilt)][0], 0)
    else:
        assert paid == usual
    assert play(stern, seed, ())[0] == usual  # a reset forgets the faults


def test_the_vector_and_aec_envs_pay_it_too():
    options = {"mode": "language", "on_invalid": "penalty", "rounds": 2}
    vector = gymnasium.make_vec(tribunal_env.GAME.env_id, 2, **options)
    vector.reset(seed=0)
    assert sum(vector.step(("hmm", ""))[1] for _ in range(3)).tolist() == [-4, -4]

    env, total = tribunal_env.env(**options), 0
    env.reset(seed=0)
    for _ in env.agent_iter():
        _, reward, ended, _, _ = env.last()
        total += reward
        env.step(None if ended else "hmm")
    assert total == 3 * -4 + 2 * -3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "language", "on_invalid": "punish"}, "use 'penalty', 'nothing', 'fallback'"),
        ({"on_invalid": "penalty"}, "pass mode='language'"),
    ],
)
def test_a_penalty_that_cannot_apply_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tribunal_env.parallel_env(**options)
