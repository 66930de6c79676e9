"""Each of Stable-Baselines3's wrappers and algorithms works, or is refused with the cause."""

import pickle

import gymnasium
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3
import torch
from sb3_contrib import TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common import vec_env
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecExtractDictObs, VecFrameStack, VecNormalize

from bridge.cli.convert import convert
from cogsuite.play.batch import Batch
from cogsuite.policies.contents import contents_of
from cogsuite.policies.names import make_policy
from cogsuite.training.masked_policy import MaskedPolicy
from cogsuite.training.sb3 import SeatVecEnv, SelfPlayVecEnv
from tribunal_env import GAME

SMALL = {"n_steps": 10, "seed": 0, "device": "cpu"}
STEPS = 160
WRAPPERS = {
    "normalize": VecNormalize,
    "normalize-features": lambda envs: VecNormalize(envs, norm_obs_keys=["observation"]),
    "stack": lambda envs: VecFrameStack(envs, 3),
    "stack-then-normalize": lambda envs: VecNormalize(VecFrameStack(envs, 2)),
    "check-nan": lambda envs: vec_env.VecCheckNan(envs, raise_exception=True),
    "transpose": vec_env.VecTransposeImage,
    "monitor": vec_env.VecMonitor,
}


def prosecutors(**arguments):
    return SeatVecEnv("tribunal", 8, role="prosecutor", **arguments)


def ppo(envs, policy=MaskedPolicy, algorithm=PPO, **options):
    return algorithm(policy, envs, batch_size=envs.num_envs * 10, n_epochs=1, **SMALL, **options)


def seat(path):
    return make_policy(path, GAME, GAME.config.of())


def assert_plays_as(path, model, rescale=lambda observed: observed):
    policy, batch = pickle.loads(pickle.dumps(seat(path))), Batch(GAME, GAME.config.of(), 200)
    batch.start(np.arange(200))
    views = batch.look(np.arange(200), batch.games["role"].argmin(axis=1))
    observed = policy.observe(views)
    masks = {"action_masks": observed["action_mask"]} if isinstance(model, MaskablePPO) else {}
    expected = model.predict(rescale(observed), deterministic=True, **masks)[0]
    assert (policy.act(views, np.zeros(200, int)) == expected).all()


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_mask_is_obeyed_under_a_wrapper_in_play_and_in_the_update(wrapper):
    envs = WRAPPERS[wrapper](prosecutors(strict=True))
    model = ppo(envs, learning_rate=0.0).learn(STEPS)
    (stored,) = model.rollout_buffer.get()
    log_probs = model.policy.evaluate_actions(stored.observations, stored.actions)[1]
    assert torch.allclose(log_probs, stored.old_log_prob, atol=1e-4)
    evaluate_policy(model, envs, 8, deterministic=False)


def test_a_wrapper_that_destroys_the_mask_is_named():
    with pytest.raises(ValueError, match="VecFrameStack has rounded.*norm_obs_keys"):
        ppo(VecFrameStack(VecNormalize(prosecutors()), 2)).learn(STEPS)
    with pytest.raises(ValueError, match="such as VecExtractDictObs"):
        ppo(VecExtractDictObs(prosecutors(), "observation"))


def test_a_features_extractor_is_not_ignored_in_silence():
    with pytest.raises(ValueError, match="would not use that features_extractor_class"):
        ppo(prosecutors(), policy_kwargs={"features_extractor_class": torch.nn.Identity})


@pytest.mark.parametrize("policy", [MaskedPolicy, "MultiInputPolicy"])
@pytest.mark.parametrize("algorithm", [A2C, TRPO])
def test_another_algorithm_learns_and_its_checkpoint_takes_a_seat(algorithm, policy, tmp_path):
    sizes = {"batch_size": 80} if algorithm is TRPO else {}
    model = algorithm(policy, prosecutors(strict=policy is MaskedPolicy), **SMALL, **sizes)
    before = model.policy.action_net.weight.clone()
    model.learn(STEPS).save(path := tmp_path / "policy.zip")
    assert model.policy.action_net.weight.isfinite().all()
    assert not torch.equal(before, model.policy.action_net.weight)
    assert_plays_as(path, model)


@pytest.mark.parametrize("name", ["DQN", "SAC", "TD3", "DDPG", "QRDQN", "TQC"])
def test_an_algorithm_for_other_actions_says_so(name):
    algorithm = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    with pytest.raises(AssertionError, match="only supports.*MultiDiscrete"):
        algorithm("MultiInputPolicy", prosecutors())


@pytest.mark.parametrize(
    "learner", [(MaskedPolicy, PPO), ("MultiInputPolicy", PPO), ("MultiInputPolicy", MaskablePPO)]
)
def test_a_normalised_checkpoint_plays_with_its_statistics_or_not_at_all(learner, tmp_path):
    envs, path = VecNormalize(prosecutors(), clip_obs=2.0), tmp_path / "model.zip"
    model = ppo(envs, *learner).learn(STEPS)
    model.save(path)
    type(model).load(path, envs).save(reloaded := tmp_path / "reloaded.zip")
    for each in path, reloaded:
        with pytest.raises(ValueError, match=rf"under VecNormalize.*{each.stem}\.pkl"):
            seat(each)
        envs.save(each.with_suffix(".pkl"))
        assert_plays_as(each, model, envs.normalize_obs)
    with pytest.raises(ValueError, match="under VecNormalize, which plain arrays cannot hold"):
        convert(path, tmp_path / "model.npz")


def test_a_callbacks_statistics_are_found_and_the_wrong_ones_are_refused(tmp_path):
    envs = VecNormalize(prosecutors())
    saving = CheckpointCallback(STEPS // 8, tmp_path, save_vecnormalize=True)
    ppo(envs).learn(STEPS, saving)
    (path,), (statistics,) = tmp_path.glob("*.zip"), tmp_path.glob("*.pkl")
    assert_plays_as(path, PPO.load(path), envs.normalize_obs)
    for other in VecNormalize(SeatVecEnv("chorus", 1)), VecNormalize(prosecutors(), norm_obs=False):
        other.save(statistics)
        with pytest.raises(ValueError, match="is not from the VecNormalize"):
            seat(path)
    statistics.write_text("nothing")
    with pytest.raises(ValueError, match="holds no VecNormalize statistics"):
        seat(path)


def test_a_checkpoints_contents_change_with_its_weights_and_with_its_statistics(tmp_path):
    envs, path = VecNormalize(prosecutors()), tmp_path / "model.zip"
    model = ppo(envs).learn(STEPS)
    model.save(path)
    envs.save(path.with_suffix(".pkl"))
    first = contents_of(seat(path))
    assert contents_of(seat(path)) == first
    model.learn(STEPS)
    envs.save(path.with_suffix(".pkl"))
    second = contents_of(seat(path))
    model.save(path)
    assert first != second != contents_of(seat(path))


def test_normalising_only_rewards_needs_no_statistics(tmp_path):
    model = ppo(VecNormalize(prosecutors(), norm_obs=False)).learn(STEPS)
    model.save(path := tmp_path / "model.zip")
    assert_plays_as(path, model)


def test_a_checkpoint_that_a_seat_would_misplay_is_refused_with_the_cause(tmp_path):
    def doubled(observed):
        return observed | {"observation": observed["observation"] * 2}

    single = gymnasium.wrappers.TransformObservation(gymnasium.make(GAME.env_id), doubled, None)
    for model, cause in [
        (ppo(prosecutors(), "MultiInputLstmPolicy", RecurrentPPO), "keeps no memory"),
        (ppo(VecFrameStack(prosecutors(), 2)), "VecFrameStack"),
        (ppo(VecExtractDictObs(prosecutors(), "observation"), "MlpPolicy"), "VecExtractDictObs"),
        (ppo(vec_env.DummyVecEnv([lambda: single])), "a wrapper had rescaled"),
    ]:
        model.learn(1).save(path := tmp_path / "model.zip")
        with pytest.raises(ValueError, match=cause):
            seat(path)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize("make", [SeatVecEnv, SelfPlayVecEnv])
def test_episodes_are_recorded_as_a_monitor_records_them(game, make):
    ours, theirs = make(game.name, 3), vec_env.VecMonitor(make(game.name, 3))
    actions = np.ones((ours.num_envs, len(ours.encoding.nvec)), int)
    records = []
    for envs in ours, theirs:
        envs.seed(1)
        envs.reset()
        envs.step(actions)
        envs.reset()
        infos = [info for _ in range(20) for info in envs.step(actions)[3] if info]
        records.append(np.array([[info["episode"][key] for key in "rl"] for info in infos]))
    assert len(records[0]) >= 6
    assert records[0] == pytest.approx(records[1], abs=1e-4)


def test_the_logger_and_evaluate_policy_see_the_games_own_returns(capsys):
    envs = VecNormalize(SeatVecEnv("tribunal", 8), norm_obs=False)
    model = ppo(envs, verbose=1).learn(STEPS)
    assert "ep_rew_mean" in capsys.readouterr().out
    assert set(evaluate_policy(model, envs, 16, return_episode_rewards=True)[0]) <= {-1, 0, 1}


def test_what_would_change_only_some_rows_is_refused():
    envs = prosecutors()
    envs.set_attr("tag", 0, indices=range(8))
    with pytest.raises(ValueError, match="set_attr cannot take only some indices"):
        envs.set_attr("tag", 1, indices=[2])
    with pytest.raises(ValueError, match="only some indices"):
        envs.env_method("seed", 1, indices=2)
    with pytest.raises(ValueError, match="own reset"):
        envs.env_method("reset", indices=2)
    assert envs.get_attr("tag") == [0] * 8


def test_changing_an_observation_leaves_the_masks_alone():
    envs = prosecutors()
    mask = envs.reset()["action_mask"]
    before, mask[:] = mask.copy(), 0
    assert (envs.action_masks() == before).all()


def test_a_rendering_env_plays_the_same_games_and_can_be_filmed(tmp_path):
    drawn = SeatVecEnv("tribunal", 2, render_mode="rgb_array")
    filmed = vec_env.VecVideoRecorder(drawn, tmp_path, lambda step: step == 0, video_length=2)
    ends = []
    for envs in filmed, SeatVecEnv("tribunal", 2):
        envs.seed(3)
        envs.reset()
        *_, (_, _, done, infos) = (
            envs.step(np.zeros((2, len(drawn.encoding.nvec)), int)) for _ in range(5)
        )
        assert done.all()
        ends.append([info | {"episode": info["episode"]["r"]} for info in infos])
    np.testing.assert_equal(*ends)
    first, second = drawn.get_images()
    assert (first != second).any()
    assert drawn.render().shape == (2 * len(first), *first.shape[1:])
    filmed.close()
    assert [film.stat().st_size > 1000 for film in tmp_path.glob("*.mp4")] == [True]


@pytest.mark.parametrize(
    ("make", "arguments", "cause"),
    [
        (SeatVecEnv, {"mode": "language"}, "leave out mode='language'"),
        (SeatVecEnv, {"others": lambda view: "{}"}, "scripted or trained policies"),
        (SeatVecEnv, {"autoreset_mode": "NextStep"}, "leave autoreset_mode out"),
        (SelfPlayVecEnv, {"render_mode": "rgb_array"}, "cannot render"),
    ],
)
def test_a_refusal_names_the_argument_at_fault(make, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make("tribunal", 2, **arguments)


def test_an_id_that_names_its_package_works_in_a_worker_process():
    envs = make_vec_env(f"tribunal_env:{GAME.env_id}", vec_env_cls=vec_env.SubprocVecEnv)
    try:
        assert envs.reset()["action_mask"].any()
    finally:
        envs.close()
