"""With `dtype="uint8"`, every env gives the counts that its floats stand for."""

from typing import Any

import gymnasium
import numpy as np
import pytest

from cogsuite.core.byte_features import NoBytes
from cogsuite.core.game import Game
from cogsuite.envs.batch import BatchEnv
from cogsuite.kernels import Array
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import EVERY_KIND, Driver, any_actions, assert_same, longest_game

GAMES = 50


def _assert_scaled(counts: Array, scale: Array, floats: Array) -> None:
    assert counts.dtype == np.uint8
    assert counts.shape == floats.shape
    assert np.allclose(counts * scale, floats, rtol=2e-7, atol=0)  # a float32's rounding


def _two_games(batch: BatchEnv, rng: np.random.Generator) -> Array:
    turns = 2 * longest_game(batch.game, batch.config) + 1
    return any_actions(batch.encoding.nvec, rng, turns, GAMES, batch.num_seats)


def _needs_bytes(game: Game) -> None:
    rng = np.random.default_rng(0)
    try:
        batch = BatchEnv(game, GAMES, dtype="uint8")
        batch.reset(seed=0)
        for actions in _two_games(batch, rng):
            batch.step(actions)
            batch.state()
    except NoBytes as error:
        pytest.skip(str(error))


class ByteChecks(Checks):
    def test_a_batch_in_bytes_is_the_batch_in_floats(self, game: Game) -> None:
        _needs_bytes(game)
        rng = np.random.default_rng(0)
        for variant in game.config.variants:
            floats = BatchEnv(game, GAMES, variant=variant)
            counts = BatchEnv(game, GAMES, variant=variant, dtype="uint8", threads=2)
            encoding = counts.encoding
            found, expected = counts.reset(seed=3), floats.reset(seed=3)
            for actions in _two_games(counts, rng):
                assert counts.single_observation_space.contains({k: found[k][0, 0] for k in found})
                assert counts.single_state_space.contains(counts.state()[0])
                _assert_scaled(found["observation"], encoding.scale, expected["observation"])
                _assert_scaled(counts.state(), encoding.state_scale, floats.state())
                assert_same(found["action_mask"], expected["action_mask"])
                found, *paid, info = counts.step(actions)
                expected, *owed, float_info = floats.step(actions)
                last = info.pop("final_observation"), float_info.pop("final_observation")
                masks = info.pop("final_action_mask"), float_info.pop("final_action_mask")
                done = paid[1]
                _assert_scaled(last[0][done], encoding.scale, last[1][done])
                assert_same(masks[0][done], masks[1][done])
                assert_same((paid, info), (owed, float_info))

    @EVERY_KIND
    def test_every_env_gives_bytes(self, game: Game, kind: str) -> None:
        _needs_bytes(game)
        floats, counts = Driver(game, kind), Driver(game, kind, dtype=np.uint8)
        encoding, rng = game.encoding(game.config.of()), np.random.default_rng(1)
        found, expected = counts.reset(seed=3), floats.reset(seed=3)
        while not floats.done:
            action = floats.legal(rng)
            _assert_scaled(found["observation"], encoding.scale, expected["observation"])
            _assert_scaled(counts.env.state(), encoding.state_scale, floats.env.state())
            found, expected = counts.step(action), floats.step(action)

    def test_a_vector_env_in_bytes_keeps_to_its_spaces(self, game: Game) -> None:
        _needs_bytes(game)
        envs: Any = gymnasium.make_vec(game.env_id, GAMES, dtype="uint8")
        (observed, infos), rng = envs.reset(seed=0), np.random.default_rng(2)
        while "final_obs" not in infos:
            assert envs.observation_space.contains(observed)
            observed, *_, infos = envs.step(any_actions(envs.encoding.nvec, rng, GAMES))
        last = infos["final_obs"][infos["_final_obs"]][0]
        assert last["observation"].dtype == envs.single_observation_space["observation"].dtype
        assert envs.single_observation_space.contains(last)
