"""A game depends on its seed and its moves alone, and a copy of it goes its own way."""

import copy
import pickle
import random
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from cogsuite.base.seeds import MAX_SEED
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.play.batch import Batch
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import (
    EVERY_KIND,
    Driver,
    Outcome,
    any_actions,
    each_turn,
    outcome,
    parallel_env,
    played,
    single_env,
)

T = TypeVar("T")


def repickled(thing: T) -> T:
    twin: T = pickle.loads(pickle.dumps(thing))
    return twin


COPIES: tuple[Callable[[Any], Any], ...] = copy.deepcopy, repickled


def _global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _to_the_end(env: Any, action: object) -> list[object]:
    steps = []
    while not env.episode.done:
        steps.append(env.step(action))
    return steps


class IndependenceChecks(Checks):
    @EVERY_KIND
    def test_one_seed_fixes_this_game_and_the_next_whatever_else_runs(
        self, game: Game, kind: str
    ) -> None:
        def run(between: Callable[[], object]) -> list[Outcome]:
            driver = Driver(game, kind)
            seen = [outcome(driver.reset(seed=8))]
            between()
            seen += driver.finish()
            between()
            return [*seen, outcome(driver.reset()), *driver.finish()]

        other, before = Driver(game, kind), _global_generators()
        assert run(lambda: None) == run(lambda: (other.reset(), other.finish()))
        assert _global_generators() == before

    def test_the_extreme_seeds_play(self, game: Game) -> None:
        for seed in (-MAX_SEED, MAX_SEED):
            assert played(game, seed=seed).reason == "complete"

    def test_a_finished_game_is_left_as_it_is_while_others_play(self, game: Game) -> None:
        batch, rng = Batch(game, game.config.of(), 4), np.random.default_rng(0)
        batch.start(np.arange(4))
        alone = np.arange(4) == 1

        def turn() -> Array:
            return any_actions(batch.encoding.nvec, rng, 4, game.seats).astype(np.int8)

        while not batch.games["done"][1]:
            batch.play(turn(), alone)
        finished = batch.games[1:2].tobytes()  # a slice, as a copy would have stray padding
        while not batch.games["done"].all():
            assert not batch.play(turn())[1].any()
        assert batch.games[1:2].tobytes() == finished

    @EVERY_KIND
    def test_a_copy_taken_in_mid_game_goes_on_the_same_and_alone(
        self, game: Game, kind: str
    ) -> None:
        for duplicate in COPIES:
            driver = Driver(game, kind)
            driver.reset(seed=2)
            driver.step(driver.legal(np.random.default_rng(0)))
            if driver.done:  # in a short game
                driver.reset()
            twin = duplicate(driver)
            assert twin.finish() == driver.finish()
            assert outcome(twin.reset()) == outcome(driver.reset())

    def test_a_language_env_copies_in_mid_game(self, game: Game) -> None:
        for duplicate in COPIES:
            table, seat = parallel_env(game, mode="language"), single_env(game, mode="language")
            pairs: list[Any] = [(table, dict.fromkeys(table.possible_agents, "")), (seat, "")]
            for env, action in pairs:
                env.reset(seed=2)
                env.step(action)
                if env.episode.done:
                    env.reset()
                assert _to_the_end(duplicate(env), action) == _to_the_end(env, action)

    @EVERY_KIND
    def test_a_pickle_carries_no_kernel_which_would_have_to_compile_again(
        self, game: Game, kind: str
    ) -> None:
        assert b"numba" not in pickle.dumps(Driver(game, kind).env)

    def test_a_fork_of_an_episode_leaves_the_original_alone(self, game: Game) -> None:
        for variant in game.config.variants:
            for episode in each_turn(game, "random", variant=variant):
                before = episode.replay(), episode.view(0), episode.state.tobytes()
                for duplicate in (*COPIES, type(episode).fork):
                    twin = duplicate(episode)
                    twin.cut_short()
                    assert twin.results()["reason"] == (episode.reason or "deadline")
                assert (episode.replay(), episode.view(0), episode.state.tobytes()) == before
