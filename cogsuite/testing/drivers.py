"""Ways to make, drive and compare episodes and every kind of env."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAlias, get_args, get_origin

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from cogsuite.core.config import Config
from cogsuite.core.episode import AnyEpisode, Move
from cogsuite.core.game import Game
from cogsuite.envs.aec import AecEnv
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.options import Options
from cogsuite.envs.parallel import LanguageEnv, NumericEnv, ParallelGameEnv
from cogsuite.envs.single import SeatEnv
from cogsuite.kernels import Array
from cogsuite.play.batch import Batch
from cogsuite.play.seating import seat
from cogsuite.play.table import Table

KINDS = ("parallel", "aec", "single", "vector", "loop", "batch")
EVERY_KIND = pytest.mark.parametrize("kind", KINDS)
ROWS = 3

Observed: TypeAlias = Mapping[str, Array]
Outcome: TypeAlias = tuple[bytes, bytes]


def table_of(game: Game, policy: str | None = None, seed: int = 3, **settings: Any) -> Table:
    """One policy, by default the fallback, in every seat."""
    episode = game.episode(seed, **settings)
    return seat(game, episode.config, policy).around(episode)


def played(
    game: Game, policy: str | None = None, seed: int = 3, turns: int | None = None, **settings: Any
) -> AnyEpisode:
    table = table_of(game, policy, seed, **settings)
    while not table.episode.done and table.episode.turn != turns:
        table.play_turn()
    return table.episode


def each_turn(game: Game, policy: str | None, **settings: Any) -> Iterator[AnyEpisode]:
    """One episode, as each of its turns opens and then at its end."""
    table = table_of(game, policy, **settings)
    yield table.episode
    while not table.episode.done:
        table.play_turn()
        yield table.episode


def under_way(game: Game, policy: str | None, turns: int) -> AnyEpisode:
    """After that many turns, or fewer if the game would be over."""
    episode = played(game, policy, turns=turns)
    return played(game, policy, turns=episode.turn - 1) if episode.done else episode


def variants(game: Game) -> list[Config]:
    return [game.config.of(variant) for variant in game.config.variants]


def switches(game: Game) -> list[Config]:
    """The standard game with each other value of each flag or `Literal`, unless it is a variant."""
    found = []
    for name, field in game.config.model_fields.items():
        kind = field.annotation
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        for value in (False, True) if kind is bool else choices:
            with suppress(ValueError):  # it may need another setting
                found.append(game.config.of(**{name: value}))
    return [config for config in found if config not in variants(game)]


def roles_always_dealt(game: Game, config: Config) -> list[str]:
    batch = Batch(game, config, 1000)
    batch.start(np.arange(batch.size))
    dealt = batch.games["role"]
    return [role for index, role in enumerate(game.roles) if (dealt == index).any(axis=1).all()]


@functools.cache
def longest_game(game: Game, config: Config) -> int:
    """The most turns that a few games take, under random play or the fallback's."""
    tables = itertools.product(("random", None), range(3))
    return max(played(game, *table, **config.model_dump()).turn for table in tables)


def any_actions(nvec: Array, rng: np.random.Generator, *rows: int) -> Array:
    """In range, but with no regard for the masks."""
    return rng.integers(nvec, size=(*rows, len(nvec)))


def legal_actions(masks: Array, nvec: Array, rng: np.random.Generator) -> Array:
    """A random unmasked choice in each head, for masks of any leading shape."""
    heads = np.split(rng.random(masks.shape) * masks, np.cumsum(nvec)[:-1], axis=-1)
    return np.stack([head.argmax(axis=-1) for head in heads], axis=-1)


def any_move(episode: AnyEpisode, seat: int, rng: np.random.Generator) -> Move:
    game, view = episode.game, episode.view(seat)
    action = any_actions(game.encoding(episode.config).nvec, rng).astype(np.int8)
    return game.decode(view, game.legalise(view, action))


def parallel_env(game: Game, **arguments: Any) -> ParallelGameEnv:
    options = Options(game, **arguments)
    return LanguageEnv(options) if options.language else NumericEnv(options)


def aec_env(game: Game, **arguments: Any) -> AecEnv:
    return AecEnv(parallel_env(game, **arguments))


def single_env(game: Game, **arguments: Any) -> SeatEnv:
    env = gymnasium.make(game.env_id, **arguments).unwrapped
    assert isinstance(env, SeatEnv)
    return env


def assert_same(found: object, expected: object) -> None:
    assert data_equivalence(found, expected, exact=True)


def outcome(observed: Observed) -> Outcome:
    return observed["observation"].tobytes(), observed["action_mask"].tobytes()


class Driver:
    """Any kind of numeric env behind one face: an action is an array of the shape `rows`."""

    env: Any
    rows: tuple[int, ...]
    observed: Observed

    def __init__(self, game: Game, kind: str, **arguments: Any) -> None:
        self.kind = kind
        if kind == "parallel":
            self.env, self.rows = parallel_env(game, **arguments), (game.seats,)
        elif kind == "aec":
            self.env, self.rows = aec_env(game, **arguments), ()
        elif kind == "single":
            self.env, self.rows = single_env(game, **arguments), ()
        elif kind == "batch":
            self.env, self.rows = BatchEnv(game, ROWS, **arguments), (ROWS, game.seats)
        else:
            arguments |= {"render_mode": "ansi"} if kind == "loop" else {}
            self.env, self.rows = gymnasium.make_vec(game.env_id, ROWS, **arguments), (ROWS,)
        self.nvec = game.encoding(game.config.of()).nvec

    def reset(self, seed: Any = None) -> Observed:
        started = self.env.reset(seed=seed)
        self.done, self._ended = False, np.False_
        return self._see(started if self.kind in ("batch", "aec") else started[0])

    def step(self, action: Any) -> Observed:
        if self.kind == "parallel":
            action = {f"player_{seat}": each for seat, each in enumerate(action)}
        stepped = self.env.step(action)
        if self.kind == "aec":
            self.done = self.env.last()[2]
            return self._see(None)
        if self.kind == "parallel":
            self.done = not self.env.agents
        else:  # the games of a batch may end at different steps
            self._ended = self._ended | stepped[2]
            self.done = bool(np.all(self._ended))
        return self._see(stepped[0])

    def legal(self, rng: np.random.Generator) -> Array:
        return legal_actions(self.observed["action_mask"], self.nvec, rng)

    def finish(self, seed: int = 0) -> list[Outcome]:
        """Every observation of random legal play, to the end of the game."""
        rng, seen = np.random.default_rng(seed), []
        while not self.done:
            seen.append(outcome(self.step(self.legal(rng))))
        return seen

    def _see(self, observed: Any) -> Observed:
        if self.kind == "aec":
            observed = self.env.last()[0]
        elif self.kind == "parallel":
            seats = list(observed.values())
            observed = {key: np.stack([seat[key] for seat in seats]) for key in seats[0]}
        self.observed = dict(observed)
        return self.observed
