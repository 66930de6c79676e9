"""PettingZoo's and Gymnasium's own checks, registries and wrappers."""

from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo

from tests.contract.drivers import aec_env, parallel_env, single_env

MODES = pytest.mark.parametrize("mode", ["numeric", "language"])
# Advice on taste, which the checkers give to any env with masks or text.
pytestmark = pytest.mark.filterwarnings(
    "ignore:(Action|Observation) space for each agent probably should be",
    "ignore:Observation is not a NumPy array",
)


@MODES
def test_pettingzoo_accepts_every_variant_in_both_forms(game, mode):
    for variant in game.config.variants:
        zoo.api_test(aec_env(game, mode=mode, variant=variant), num_cycles=30)
        zoo.parallel_api_test(parallel_env(game, mode=mode, variant=variant), num_cycles=30)


@MODES
def test_pettingzoo_finds_seeds_state_and_rendering_in_order(game, mode):
    aec, parallel = partial(aec_env, game, mode=mode), partial(parallel_env, game, mode=mode)
    zoo.seed_test(aec, num_cycles=30)
    zoo.parallel_seed_test(parallel)
    zoo.state_test(aec(), parallel())
    if mode == "numeric":
        zoo.render_test(aec)


@MODES
def test_gymnasium_accepts_every_role(game, mode):
    for role in game.roles:
        check_env(single_env(game, mode=mode, role=role), skip_render_check=True)


def test_gymnasium_accepts_every_render_mode(game):
    check_env(single_env(game))


def test_pettingzoo_makes_both_forms_by_id(game):
    assert isinstance(pettingzoo.make("aec", game.env_id), pettingzoo.AECEnv)
    env = pettingzoo.make("parallel", game.env_id, max_cycles=3)
    assert env.reset(seed=1)[1] == {f"player_{seat}": {} for seat in range(game.seats)}


def test_ansi_returns_what_human_prints(game, capsys):
    ansi = parallel_env(game, render_mode="ansi")
    ansi.reset(seed=2)
    parallel_env(game, render_mode="human").reset(seed=2)
    assert capsys.readouterr().out.strip() == ansi.render()


def test_record_video_films_a_game(game, tmp_path):
    env = gymnasium.make(game.env_id, render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "films"), disable_logger=True)
    env.reset(seed=2)
    first = env.render()
    while not env.step(env.action_space.nvec * 0)[2]:
        pass
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert (env.render() != first).any()
    env.close()
    assert [film.stat().st_size > 1000 for film in tmp_path.glob("films/*.mp4")] == [True]


def test_prompts_are_refused_shared_memory_which_would_garble_them(game):
    with pytest.raises(ValueError, match="shared_memory=False"):
        gymnasium.make_vec(game.env_id, 2, "async", mode="language")
