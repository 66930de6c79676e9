"""Which games a seed leads to under a split, and when a vector env restarts them."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from cogsuite.base.seeds import MAX_SEED, SeedSource, check_seed, split_of
from cogsuite.envs.batch import BatchEnv
from cogsuite.testing.drivers import KINDS, Driver, any_actions, assert_same

NATIVE_AND_LOOP = pytest.mark.parametrize("arguments", [{}, {"render_mode": "ansi"}])


def seeds_played(envs, seed, games=3):
    """One row for each round of games."""
    envs.reset(seed=seed)
    found = []
    while len(found) < games:
        info = envs.step(np.zeros(envs.action_space.shape, int))[4]
        if "seed" in (final := info.get("final_info", info)) and "score" in final:
            found.append(final["seed"].tolist())
    return found


@NATIVE_AND_LOOP
@pytest.mark.parametrize(("split", "seeds"), [("train", (0, 1)), ("validation", (1, 2, 5))])
def test_seeds_with_the_same_first_games_go_on_to_other_ones(game, arguments, split, seeds):
    envs = gymnasium.make_vec(game.env_id, 2, split=split, **arguments)
    streams = np.array([seeds_played(envs, seed) for seed in seeds])
    assert len(np.unique(streams[:, 1:])) == streams[:, 1:].size
    assert set(map(split_of, streams.ravel())) == {split}
    assert seeds_played(envs, seeds[0]) == streams[0].tolist()


@pytest.mark.parametrize(("split", "seed"), [("train", 1), ("validation", 5), (None, 0)])
def test_a_seed_on_its_own_side_starts_the_generator_itself(split, seed):
    source, alone = SeedSource(split), SeedSource(split)
    assert source.many(seed, 3)[0] == alone.one(seed)
    assert source.draw(4).tolist() == alone.draw(4).tolist()


@pytest.mark.parametrize("split", ["train", "validation"])
def test_each_seed_means_a_game_of_its_own_in_the_split(split):
    given = [*range(-500, 500), MAX_SEED, MAX_SEED - 1, -MAX_SEED]
    meant = [SeedSource(split).one(seed) for seed in given]
    assert set(map(split_of, meant)) == {split}
    assert len(set(meant)) == len(given)
    assert all(
        check_seed(b) == a for a, b in zip(given, meant, strict=True) if split_of(a) == split
    )
    assert SeedSource(split).many(given, len(given)).tolist() == meant
    assert SeedSource().many(given, len(given)).tolist() == given


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_from_the_other_side_means_the_same_game_in_every_env(game, kind):
    many, meant = kind in ("vector", "loop", "batch"), 100911521411390
    observed = Driver(game, kind, split="validation").reset([5, 6, 10] if many else 6)
    assert_same(observed, Driver(game, kind).reset([5, meant, 10] if many else meant))


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize(("split", "kept"), [("validation", {0, 5}), ("train", {1, 2, 3, 4})])
def test_gymnasiums_own_vector_envs_play_distinct_games_of_the_split(game, mode, split, kept):
    with closing(gymnasium.make_vec(game.env_id, 6, mode, split=split)) as envs:
        first, second = seeds_played(envs, 0, games=2)
        assert seeds_played(envs, 0, games=2) == [first, second]
    assert set(map(split_of, first + second)) == {split}
    assert len({*first, *second}) == 12
    assert {row for row, seed in enumerate(first) if seed == row} == kept


@NATIVE_AND_LOOP
def test_next_step_restarts_are_those_of_gymnasiums_own_loop(game, arguments):
    ours = gymnasium.make_vec(game.env_id, 3, autoreset_mode=AutoresetMode.NEXT_STEP, **arguments)
    theirs, rng = gymnasium.make_vec(game.env_id, 3, "sync"), np.random.default_rng(0)
    gymnasium.make_vec(game.env_id, 1, render_mode="ansi")  # whose mode is its own
    assert ours.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert_same(ours.reset(seed=4)[0], theirs.reset(seed=4)[0])
    ended = [False]
    while not any(ended):  # later games are drawn from each env's own generator
        actions = any_actions(ours.single_action_space.nvec, rng, 3)
        (*found, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        assert_same(found, expected)
        ended = found[2]
    for key in ("role", "score", "_score", "seed", "masked_actions"):
        assert info[key][ended].tolist() == their_info[key][ended].tolist()
    observed, *rest, _ = ours.step(actions)
    assert not np.array(rest)[:, ended].any()
    assert (observed["observation"] != found[0]["observation"]).any()


@NATIVE_AND_LOOP
def test_next_step_restarts_keep_to_the_split_and_suit_the_wrappers(game, arguments):
    arguments = {"split": "validation", "strict": True, **arguments}
    late = gymnasium.make_vec(game.env_id, 3, autoreset_mode="NextStep", **arguments)
    flat = gymnasium.wrappers.vector.FlattenObservation(late)
    assert flat.reset(seed=1)[0].ndim == 2
    same = Driver(game, "loop" if "render_mode" in arguments else "vector", split="validation")
    assert_same(same.reset(1), late.reset(seed=1)[0])
    rng = np.random.default_rng(0)
    for _ in range(20):
        same.step(actions := same.legal(rng))
        observed, _, ended, *_ = late.step(actions)
        if ended.all():  # the next action is ignored, even if it is masked
            observed = late.step(np.tile(same.nvec - 1, (3, 1)))[0]
        elif ended.any():  # in a game of varying length, the rows are out of step from here on
            assert_same(observed["observation"][~ended], same.observed["observation"][~ended])
            break
        assert_same(observed, same.observed)


@pytest.mark.parametrize("mode", [AutoresetMode.DISABLED, "next", None])
def test_another_autoreset_mode_is_refused(game, mode):
    with pytest.raises(ValueError, match=r"autoreset_mode must be AutoresetMode\.SAME_STEP or"):
        gymnasium.make_vec(game.env_id, 2, autoreset_mode=mode)


def test_a_batch_env_tells_seeds_0_and_1_apart(game):
    streams = []
    for seed in (0, 1):
        env = BatchEnv(game, 2, split="train")
        env.reset(seed)
        while not env.step(np.zeros((2, game.seats, len(env.encoding.heads)), int))[2].all():
            pass
        streams += env.seeds.tolist()
    assert len(set(streams)) == 4
