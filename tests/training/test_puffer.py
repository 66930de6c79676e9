"""`PufferSeatEnv` under PufferLib's own vectorisers."""

from contextlib import closing

import numpy as np
import pytest
import torch
from pufferlib import models, pytorch, vector

from cogsuite import SeatVecEnv
from cogsuite.training.puffer import PufferSeatEnv
from tests.support import ROOT, run_python

GAMES = 8


def random_actions(envs, rng):
    nvec = envs.single_action_space.nvec
    return rng.integers(nvec, size=(envs.num_agents, len(nvec)), dtype=np.int32)


def vectorised(backend, game="tribunal", **options):
    if backend is vector.Multiprocessing:
        options["overwork"] = True
    return closing(vector.make(PufferSeatEnv, [game, GAMES], backend=backend, **options))


def rollout(envs, steps=6):
    rng, seen = np.random.default_rng(0), [envs.reset(seed=1)[0].copy()]
    for _ in range(steps):
        *arrays, infos = envs.step(random_actions(envs, rng))
        seen += [*(each.copy() for each in arrays), infos]
    return seen


@pytest.mark.parametrize(
    ("game", "arguments"),
    [
        ("tribunal", {}),
        ("tribunal", {"role": "defender", "others": ["hedge", "wary"], "dtype": "uint8"}),
        ("tribunal", {"variant": "witnesses", "split": "validation"}),
        ("tribunal", {"rounds": 2, "render_mode": "ansi"}),
        ("chorus", {"bars": 4}),
    ],
)
def test_it_gives_what_the_sb3_env_gives_with_the_mask_after_the_features(game, arguments):
    ours, sb3 = PufferSeatEnv(game, GAMES, **arguments), SeatVecEnv(game, GAMES, **arguments)
    sb3.seed(7)
    expected, (found, _), rng, ended = sb3.reset(), ours.reset(7), np.random.default_rng(0), 0
    for _ in range(11):
        assert (found == np.hstack([expected["observation"], expected["action_mask"]])).all()
        assert ours.observation_space.contains(found)
        actions = random_actions(ours, rng)
        expected, rewards, done, finals = sb3.step(actions)
        found, paid, terminals, truncations, infos = ours.step(actions)
        assert found is ours.observations
        assert (paid.tolist(), terminals.tolist()) == (rewards.tolist(), done.tolist())
        assert not truncations.any()
        assert len(infos) == done.any()
        for info in infos:
            ended += info["n"]
            for key in "score", "masked_actions":
                assert info[key] == pytest.approx(np.mean([each[key] for each in finals]))
    assert ended >= 2 * GAMES


@pytest.mark.parametrize("game", ["tribunal", "chorus"])
def test_workers_fill_the_shared_buffers_as_one_process_does(game):
    with vectorised(vector.Serial, game, num_envs=2) as envs:
        serial = rollout(envs, 9)
    with vectorised(vector.Multiprocessing, game, num_envs=2) as envs:
        np.testing.assert_equal(rollout(envs, 9), serial)
    assert [each for each in serial[5::5] if each], "no game ended"


@pytest.mark.parametrize(
    ("backend", "options"), [(vector.Serial, {}), (vector.Multiprocessing, {"num_workers": 2})]
)
def test_no_two_envs_deal_the_same_game(backend, options):
    class Telling(PufferSeatEnv):
        def reset(self, seed=None):
            observations, _ = super().reset(seed)
            return observations, [{"seeds": self._envs._seats.batch.games["seed"].tolist()}]

    made = vector.make(
        Telling, ["tribunal", GAMES], backend=backend, num_envs=4, overwork=True, **options
    )
    with closing(made) as envs:
        seeds = [seed for info in envs.reset(seed=1)[1] for seed in info["seeds"]]
    assert len(set(seeds)) == 4 * GAMES


def test_the_seed_that_it_is_made_with_fixes_the_first_reset_and_not_the_second():
    first, same, other = (PufferSeatEnv("chorus", GAMES, seed=each) for each in (3, 3, 4))
    seen = first.reset()[0].copy()
    assert (seen == same.reset()[0]).all()
    assert (seen != other.reset()[0]).any()
    assert (seen != first.reset()[0]).any()


@pytest.mark.parametrize("obeys", [True, False])
def test_their_model_plays_and_makes_no_masked_choice_if_it_reads_the_mask(obeys):
    torch.manual_seed(0)
    with vectorised(vector.Serial, num_envs=2) as envs:
        model, encoding = models.Default(envs.driver_env), envs.driver_env.encoding
        observations, infos = envs.reset(seed=0)
        while not infos:
            seen = torch.from_numpy(observations)
            logits, _ = model(seen)
            if obeys:
                masks = seen[:, encoding.size :].split(encoding.nvec.tolist(), dim=1)
                logits = [x.masked_fill(m == 0, -1e9) for x, m in zip(logits, masks, strict=True)]
            observations, *_, infos = envs.step(pytorch.sample_logits(logits)[0].numpy())
    assert [each["masked_actions"] == 0 for each in infos] == [obeys] * 2


def test_it_renders_its_first_game_only_if_asked_to():
    env = PufferSeatEnv("tribunal", 2, render_mode="rgb_array")
    env.reset(0)
    assert env.render().shape[2] == 3
    with pytest.raises(ValueError, match="render_mode"):
        PufferSeatEnv("tribunal", 2).render()


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"mode": "language"}, "in numbers"),
        ({"others": "reckoner"}, "in numbers"),
        ({"autoreset_mode": "NextStep"}, "same step"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_what_it_cannot_play_is_refused(arguments, fault):
    with pytest.raises(ValueError, match=fault):
        PufferSeatEnv("tribunal", 2, **arguments)


def test_an_action_out_of_range_is_refused_and_changes_nothing():
    env = PufferSeatEnv("tribunal", 2)
    before = env.reset(0)[0].copy()
    with pytest.raises(ValueError, match="out of range"):
        env.step(np.full((2, 4), 99))
    assert (env.observations == before).all()


@pytest.mark.slow
def test_the_speed_script_sets_each_game_beside_the_bridge():
    script = f"{ROOT}/scripts/puffer_speed.py"
    shown = run_python(f"import runpy; runpy.run_path({script!r})['main'](8, 1)")
    assert shown.count("times the bridge's") == 4
