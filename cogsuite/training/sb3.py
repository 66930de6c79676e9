"""Stable-Baselines3 `VecEnv`s straight over the batch: for one seat, or for all in self-play."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import DTypeLike

from cogsuite.base.errors import needs_extra
from cogsuite.base.seeds import Split
from cogsuite.core.encoding import Encoding
from cogsuite.core.episode import Json
from cogsuite.core.registry import load_game
from cogsuite.envs import spaces
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.vector import LoopVectorEnv, numeric_vector_env
from cogsuite.kernels import Array

with needs_extra("train"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices


class GameVecEnv(VecEnv):
    """All rows are one object, so whatever would change only some of them is refused.

    A finished row's info has `terminal_observation`, `role`, `score`, `masked_actions`, and
    `episode` as `Monitor` writes it.
    """

    def __init__(
        self,
        rows: int,
        encoding: Encoding,
        render_mode: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.encoding, self.render_mode = encoding, render_mode
        self._seed: int | None = None
        self._masks = np.ones((rows, encoding.mask_size), np.bool_)
        self._returns, self._lengths = np.zeros(rows), np.zeros(rows, np.int64)
        self._began = time.time()
        # The stock action space, so that a checkpoint loads where cogsuite is not installed.
        actions = gymnasium.spaces.MultiDiscrete(encoding.nvec)
        super().__init__(rows, spaces.observation_space(encoding, dtype), actions)

    @abstractmethod
    def _reset(self, seed: int | None) -> Json: ...

    @abstractmethod
    def _step(self, actions: Array) -> tuple[Json, Array, Array, Json, Json]:
        """Observations, rewards, done, last observations and final infos, one row a learner."""

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._seed = seed
        return [None if seed is None else seed + row for row in range(self.num_envs)]

    def reset(self) -> Json:
        observed, self._seed = self._reset(self._seed), None
        self._masks = observed["action_mask"].astype(np.bool_)
        self._returns[:] = self._lengths[:] = 0
        return observed

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Json, Array, Array, list[Json]]:
        observed, rewards, done, last, final = self._step(self._actions)
        self._masks = observed["action_mask"].astype(np.bool_)
        self._returns += rewards
        self._lengths += 1
        infos: list[Json] = [{} for _ in range(self.num_envs)]
        if final:
            columns = {key: values.tolist() for key, values in final.items()}
            returns, lengths = self._returns.round(6).tolist(), self._lengths.tolist()
            seconds = round(time.time() - self._began, 6)
            for row in np.flatnonzero(done).tolist():
                info = infos[row] = {key: values[row] for key, values in columns.items()}
                info["terminal_observation"] = {key: last[key][row] for key in last}
                info["TimeLimit.truncated"] = False
                info["episode"] = {"r": returns[row], "l": lengths[row], "t": seconds}
            self._returns[done] = self._lengths[done] = 0
        return observed, rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        return self._masks.copy()

    def get_images(self) -> Sequence[Any]:
        raise ValueError("there are no pictures here; use SeatVecEnv(..., render_mode='rgb_array')")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        chosen = list(self._get_indices(indices))
        if method_name in ("reset", "step"):
            raise ValueError(f"the rows are one batch; call the VecEnv's own {method_name}()")
        if method_name in ("seed", "close", "set_options"):
            self._require_every_row(f"env_method({method_name!r})", chosen)
        method = self.get_images if method_name == "render" else getattr(self, method_name)
        rows = method(*args, **kwargs)
        return [None if rows is None else rows[row] for row in chosen]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_every_row("set_attr", indices)
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # So that `evaluate_policy` reads `episode`, and not rewards that a wrapper has rescaled.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass

    def _require_every_row(self, what: str, indices: VecEnvIndices) -> None:
        rows = range(self.num_envs)
        if len({rows[index] for index in self._get_indices(indices)}) < self.num_envs:
            raise ValueError(
                f"{what} cannot take only some indices, as the rows are one batch; leave indices "
                "out, or use SB3's make_vec_env for separate envs"
            )


class SeatVecEnv(GameVecEnv):
    """One seat a game. Takes `role`, `others`, `threads`, `dtype`, `render_mode` and settings."""

    def __init__(
        self, game: str, num_envs: int = 256, *, split: Split | None = "train", **arguments: Any
    ) -> None:
        self._envs = envs = numeric_vector_env("SB3", game, num_envs, split=split, **arguments)
        options = envs.options
        super().__init__(num_envs, options.encoding, options.render_mode, options.dtype)
        self.metadata = {**envs.metadata, **self.metadata}

    def get_images(self) -> Sequence[Any]:
        if isinstance(self._envs, LoopVectorEnv):
            return self._envs.call("render")
        return super().get_images()

    def _reset(self, seed: int | None) -> Json:
        return self._envs.reset(seed=seed)[0]

    def _step(self, actions: Array) -> tuple[Json, Array, Array, Json, Json]:
        return self._envs.advance(actions)


class SelfPlayVecEnv(GameVecEnv):
    """Every seat of every game: row `game * seats + seat`. Takes the arguments of `batch_env`."""

    def __init__(
        self, game: str, num_games: int = 64, *, split: Split | None = "train", **arguments: Any
    ) -> None:
        if arguments.pop("render_mode", None):
            raise ValueError("SelfPlayVecEnv cannot render; film one seat's games with SeatVecEnv")
        self._batch = BatchEnv(load_game(game), num_games, split=split, **arguments)
        super().__init__(
            num_games * self._batch.num_seats, self._batch.encoding, dtype=self._batch.dtype
        )

    def _reset(self, seed: int | None) -> Json:
        return self._rows(self._batch.reset(seed))

    def _step(self, actions: Array) -> tuple[Json, Array, Array, Json, Json]:
        batch = self._batch
        rows = self.encoding.checked(actions, (self.num_envs,), "actions")
        table = rows.reshape(batch.num_games, batch.num_seats, -1)
        observed, rewards, done, info = batch.step(table)
        last, final = {}, {}
        if done.any():
            last = self._rows({key: info[f"final_{key}"] for key in observed})
            final = self._rows({key: info[f"final_{key}"] for key in ("score", "masked_actions")})
            final["role"] = np.array(batch.game.roles)[info["final_role"].ravel()]
            final["seed"] = info["final_seed"].repeat(batch.num_seats)
            for key in batch.summary_keys:
                final[key] = info[f"final_{key}"].repeat(batch.num_seats, axis=0)
        return self._rows(observed), rewards.ravel(), done.repeat(batch.num_seats), last, final

    def _rows(self, arrays: dict[str, Array]) -> Json:
        return {key: each.reshape(self.num_envs, *each.shape[2:]) for key, each in arrays.items()}
