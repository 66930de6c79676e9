"""One seat of many games, as a native Gymnasium vector env."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from cogsuite.base.errors import brief, check_integer, is_integer
from cogsuite.core.episode import Json
from cogsuite.core.registry import load_game
from cogsuite.envs.options import COUNTED, RENDER_MODES, Options, not_running
from cogsuite.envs.single import SeatEnv
from cogsuite.kernels import Array
from cogsuite.play.batch import MAX_GAMES, MAX_THREADS
from cogsuite.play.others import Mixture, Others
from cogsuite.play.seat_batch import SeatBatch
from cogsuite.play.seating import role_index, told_others

RESTARTS = AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP
FINAL = ("role", "score", "seed", *COUNTED)


def make_vector_env(
    game: str,
    num_envs: int,
    *,
    role: str | None = None,
    others: Others = None,
    threads: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    **arguments: Any,
) -> VectorEnv[Any, Any, Any]:
    """Native, unless words are needed: for language mode, a model in a seat, or rendering."""
    options = Options(load_game(game), **arguments)
    check_integer("threads", threads, 1, MAX_THREADS)
    mode = _check_restarts(autoreset_mode)
    loaded = told_others(others, options.game, options.config)
    if loaded.is_numeric and not options.language and options.render_mode not in RENDER_MODES:
        return SeatVectorEnv(options, num_envs, role, loaded, threads, mode)
    single = functools.partial(SeatEnv, game, role=role, others=loaded, **arguments)
    return LoopVectorEnv(options, num_envs, single, mode)


def numeric_vector_env(
    trainer: str, game: str, num_envs: int, **arguments: Any
) -> "SeatVectorEnv | LoopVectorEnv":
    """For a trainer that plays in numbers, and has finished games restart in the same step."""
    if "autoreset_mode" in arguments:
        raise ValueError(f"{trainer} restarts a game in the same step; leave autoreset_mode out")
    envs = cast(SeatVectorEnv | LoopVectorEnv, make_vector_env(game, num_envs, **arguments))
    if envs.options.language:
        raise ValueError(f"{trainer}'s policies play in numbers; leave out mode='language'")
    if not envs.others.is_numeric:
        raise ValueError("the batch plays in numbers, so it needs scripted or trained policies")
    return envs


def _check_restarts(given: object) -> AutoresetMode:
    for mode in RESTARTS:
        if given in (mode, mode.value):
            return mode
    raise ValueError(
        f"autoreset_mode must be {' or '.join(map(str, RESTARTS))}, "
        f"not {given if isinstance(given, AutoresetMode) else brief(given)}"
    )


class LoopVectorEnv(SyncVectorEnv):
    """Single envs in a loop, with the native one's seeds, and its checks before any game moves."""

    def __init__(
        self,
        options: Options,
        num_envs: int,
        single: Callable[[], SeatEnv],
        autoreset_mode: AutoresetMode = AutoresetMode.SAME_STEP,
    ) -> None:
        num_envs = check_integer("the number of games", num_envs, 1, MAX_GAMES)
        super().__init__([single] * num_envs, autoreset_mode=autoreset_mode)
        self.options, self.others = options, cast(SeatEnv, self.envs[0]).others
        self.encoding = options.encoding

    def reset(self, *, seed: Any = None, options: Json | None = None) -> tuple[Any, Json]:
        source = self.options.seeds
        seeds = None if seed is None else source.many(seed, self.num_envs).tolist()
        started: tuple[Any, Json] = super().reset(seed=seeds, options=options)
        if is_integer(seed) and not source.holds(seed):
            # Its first games are those of the next seed on this side, but its later ones are not.
            for env, first in zip(self.envs, source.draw(self.num_envs).tolist(), strict=True):
                cast(SeatEnv, env).options.seeds.restart(first)
        return started

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Json]:
        sized = isinstance(actions, list | tuple) or np.ndim(actions) > 0
        if not sized or len(actions) != self.num_envs:
            raise ValueError(f"actions must be {self.num_envs}, one a game, not {brief(actions)}")
        next_step = self.autoreset_mode == AutoresetMode.NEXT_STEP
        for env, action, ended in zip(self.envs, actions, self._autoreset_envs, strict=True):
            if not (next_step and ended):
                cast(SeatEnv, env).check_action(action)
        return super().step(actions)

    def advance(self, actions: Array) -> tuple[Json, Array, Array, Json, Json]:
        """As the native env's, for numbers and same-step restarts."""
        observed, rewards, done, _, infos = self.step(actions)
        if not done.any():
            return observed, rewards, done, {}, {}
        last = {key: rows.copy() for key, rows in observed.items()}
        for key, rows in last.items():
            rows[done] = [each[key] for each in infos["final_obs"][done]]
        keys = (*self.options.game.summarise(self.options.game.blank(self.options.config)), *FINAL)
        return observed, rewards, done, last, {key: infos["final_info"][key] for key in keys}

    def state(self) -> Array:
        return np.stack(self.call("state"))


class SeatVectorEnv(VectorEnv[Json, Array, Array]):
    """A finished game restarts in the same step, leaving `final_obs` and `final_info`.

    With `AutoresetMode.NEXT_STEP` it restarts in the next, which ignores its action and pays 0.
    """

    def __init__(
        self,
        options: Options,
        num_envs: int,
        role: str | None,
        others: Mixture,
        threads: int = 1,
        autoreset_mode: AutoresetMode = AutoresetMode.SAME_STEP,
    ) -> None:
        game = options.game
        self.options, self.others, self.encoding = options, others, options.encoding
        self._seats = SeatBatch(
            game, options.config, num_envs, role_index(role, game), others, threads, options.dtype
        )
        self.num_envs = self._seats.batch.size
        self.metadata = {"autoreset_mode": autoreset_mode, "render_modes": []}
        self._next_step = autoreset_mode == AutoresetMode.NEXT_STEP
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._masked: Array | None = None

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Json | None = None
    ) -> tuple[Json, Json]:
        if options and "reset_mask" in options:
            raise ValueError("finished games restart by themselves; leave reset_mask out")
        self._start(self.options.seeds.many(seed, self.num_envs))
        self._masked = np.zeros(self.num_envs, np.int64)
        return self._seats.observe(), {}

    def step(self, actions: Array) -> tuple[Json, Array, Array, Array, Json]:
        observed, rewards, done, last, final = self.advance(actions)
        infos = final | {f"_{key}": done.copy() for key in final}
        if final and not self._next_step:
            final_obs = np.full(self.num_envs, None)
            final_obs[done] = [
                {"observation": last["observation"][row], "action_mask": last["action_mask"][row]}
                for row in np.flatnonzero(done)
            ]
            infos = {"final_obs": final_obs, "final_info": infos}
            infos |= {"_final_obs": done.copy(), "_final_info": done.copy()}
        return observed, rewards, done, np.zeros_like(done), infos

    def advance(self, actions: Array) -> tuple[Json, Array, Array, Json, Json]:
        """`step` in plain arrays: observations, rewards, done, last observations, final infos."""
        if self._masked is None:
            raise not_running(False)
        seats, batch = self._seats, self._seats.batch
        checked = batch.encoding.checked(actions, (self.num_envs,), "actions")
        waiting = batch.field("done") if self._next_step else None
        if waiting is not None:
            checked[waiting] = 0  # legal for any seat with no move to make
        if self.options.strict:
            batch.refuse_masked(checked, seats.seats)
        rewards, masked = seats.play(checked)
        self._masked += masked
        if waiting is not None and waiting.any():
            self._restart(waiting)
        done = batch.games["done"].copy()
        if not done.any():
            return seats.observe(), rewards, done, {}, {}
        last = seats.observe()
        final = {
            **batch.game.summarise(batch.games),
            "role": np.array(batch.game.roles, object)[seats.own("role")],
            "score": seats.own("score"),
            "seed": batch.games["seed"] * done,
            **{key: np.zeros(self.num_envs, np.int64) for key in COUNTED},
            "masked_actions": self._masked.copy(),
        }
        self._masked[done] = 0
        if self._next_step:
            return last, rewards, done, last, final
        self._restart(done)
        return seats.observe(), rewards, done, last, final

    def _restart(self, finished: Array) -> None:
        self._start(self.options.seeds.draw(self.num_envs), finished)

    def _start(self, seeds: Array, active: Array | None = None) -> None:
        """If a game has no seat for the learner, none can be stepped until the next reset."""
        masked, self._masked = self._masked, None
        self._seats.start(seeds, active)
        self._masked = masked

    def state(self) -> Array:
        """Everything in each game, the secrets included, for a centralised critic."""
        if self._masked is None:
            raise not_running(False)
        return self._seats.batch.state()
