"""Stable-Baselines3 on our envs, and its checkpoints in a seat."""

import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import cogsuite
from cogsuite.base.seeds import split_of
from cogsuite.envs.single import SeatEnv
from cogsuite.play.batch import Batch
from cogsuite.policies.names import make_policy
from cogsuite.training.actor_arrays import weights_of
from cogsuite.training.masked_policy import MaskedPolicy
from cogsuite.training.sb3 import SeatVecEnv, SelfPlayVecEnv
from tests.support import legal_actions, played

SMALL = {"n_steps": 10, "batch_size": 40, "n_epochs": 1, "device": "cpu"}
LEARNERS = {
    "ours": partial(PPO, MaskedPolicy, **SMALL),
    "stock": partial(PPO, "MultiInputPolicy", **SMALL),
    "maskable": partial(MaskablePPO, "MultiInputPolicy", **SMALL),
}


def weights(model):
    return torch.cat([each.flatten() for each in model.policy.parameters()])


@pytest.mark.parametrize("learner", LEARNERS)
def test_one_seed_gives_the_same_weights_twice(game, learner):
    first, again, other = (
        weights(LEARNERS[learner](SeatVecEnv(game.name, 4), seed=seed).learn(80))
        for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("learner", ["ours", "maskable"])
def test_masked_self_play_makes_no_illegal_move_and_stays_finite(game, learner):
    model = LEARNERS[learner](SelfPlayVecEnv(game.name, 4, strict=True), seed=0).learn(600)
    assert weights(model).isfinite().all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_checkpoint_takes_a_seat_in_its_own_game_only(game, learner, tmp_path):
    model = LEARNERS[learner](gymnasium.make(game.env_id), seed=0, batch_size=10).learn(10)
    model.save(path := tmp_path / "policy.zip")
    generator = torch.get_rng_state()
    policy = pickle.loads(pickle.dumps(make_policy(path, game, game.config.of())))
    assert torch.equal(torch.get_rng_state(), generator)
    view = game.episode(1).view(0)
    observed = policy.observe(view.numbers)
    masks = {"action_masks": observed["action_mask"]} if learner == "maskable" else {}
    expected = model.predict(observed, deterministic=True, **masks)[0]
    assert (policy.act(view.numbers, np.zeros(1, int)) == expected).all()
    assert set(played(game, policy).origins) == {"model"}
    other = next(cogsuite.load_game(name) for name in cogsuite.game_names() if name != game.name)
    with pytest.raises(ValueError, match="trained on other spaces"):
        make_policy(path, other, other.config.of())


def test_a_file_that_is_no_checkpoint_is_refused(game, tmp_path):
    (path := tmp_path / "policy.zip").write_text("nothing")
    with pytest.raises(ValueError, match=r"policy\.zip"):
        make_policy(path, game, game.config.of())


@pytest.mark.parametrize("make", [SeatVecEnv, SelfPlayVecEnv])
def test_each_row_of_a_finished_game_keeps_its_role_score_and_last_observation(game, make):
    envs, rng = make(game.name, 6), np.random.default_rng(0)
    envs.seed(1)
    envs.reset()
    with pytest.raises(ValueError, match="actions has the shape"):
        envs.step(np.zeros((len(envs.encoding.nvec), envs.num_envs), int))
    total, done = 0, [False]
    while not done[0]:
        actions = legal_actions(get_action_masks(envs), envs.encoding.nvec, rng)
        observed, rewards, done, infos = envs.step(actions)
        total += rewards
    assert [info["score"] for info in infos] == pytest.approx(total, abs=1e-4)
    assert {info["seed"] for info in infos} == {1, 2, 3, 4, 6, 7}
    assert {split_of(info["seed"]) for info in infos} == {"train"}
    assert {info["masked_actions"] for info in infos} == {0}
    for info, fresh in zip(infos, observed["observation"], strict=True):
        last = info["terminal_observation"]["observation"]
        features = envs.encoding.unpack(last)
        assert game.roles[features.get("role", features.get("voice")).argmax()] == info["role"]
        assert (last != fresh).any()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_masks_arrive_through_worker_processes(method):
    envs = SubprocVecEnv([partial(SeatEnv, "tribunal", role="defender", strict=True)], method)
    try:
        model = LEARNERS["maskable"](envs, seed=0, batch_size=10).learn(20)
        assert (envs.reset()["action_mask"] == get_action_masks(envs)).all()
        assert model.num_timesteps == 20
    finally:
        envs.close()


@pytest.mark.parametrize("make", [SeatVecEnv, SelfPlayVecEnv])
def test_bytes_reach_sb3_with_their_own_space(game, make):
    envs, infos = make(game.name, 2, dtype="uint8"), [{}]
    observed = envs.reset()
    while not infos[0]:
        assert envs.observation_space.contains({key: rows[0] for key, rows in observed.items()})
        observed, _, _, infos = envs.step(np.zeros((envs.num_envs, *envs.action_space.shape), int))
    last = infos[0]["terminal_observation"]["observation"]
    assert last.dtype == envs.observation_space["observation"].dtype == np.uint8


@pytest.mark.parametrize("policy", ["MultiInputPolicy", MaskedPolicy])
def test_a_checkpoint_trained_on_bytes_plays_as_it_was_trained(game, policy, tmp_path):
    envs, config = SeatVecEnv(game.name, 8, dtype="uint8"), game.config.of()
    model = PPO(policy, envs, n_steps=2, batch_size=16, n_epochs=1, seed=0).learn(16)
    model.save(tmp_path / "policy.zip")
    weights_of(model.policy, game, config).save(tmp_path / "policy.npz")
    batch, seats = Batch(game, config, 20, dtype="uint8"), np.zeros(20, int)
    batch.start(np.arange(20))
    trained = model.predict(batch.observe_seats(seats), deterministic=True)[0]
    for name in ("policy.zip", "policy.npz"):
        seated = make_policy(tmp_path / name, game, config)
        assert (batch.ask(seated, np.arange(20), seats) == trained).all()


def test_sb3s_own_vector_env_plays_distinct_games_of_the_split(game):
    envs = make_vec_env(
        lambda: gymnasium.make(game.env_id, split="validation").unwrapped, n_envs=8, seed=0
    )
    envs.reset()
    seeds = [episode.seed for episode in envs.get_attr("episode")]
    assert (seeds[0], seeds[5], len(set(seeds))) == (0, 5, 8)
    assert set(map(split_of, seeds)) == {"validation"}


def test_the_seat_vec_env_tells_bayes_the_other_players():
    def rewards(juror):
        others = {"prosecutor": "random", "juror": juror}
        envs = SeatVecEnv("tribunal", 64, role="prosecutor", others=others, rounds=2, cards=8)
        envs.seed(1)
        envs.reset()
        return [envs.step(np.zeros((64, 4), int))[1].tolist() for _ in range(2)]

    assert rewards("bayes") == rewards("bayes:random+tally") != rewards("bayes:tally")
