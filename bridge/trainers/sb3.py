"""Stable-Baselines3 `VecEnv`s straight over the batch: for one seat, or for all in self-play."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from cogsuite.encoding import Encoding
from cogsuite.envs import spaces
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.vector import SeatVectorEnv, make_vector_env
from cogsuite.episode import Json
from cogsuite.errors import needs_extra
from cogsuite.kernel import Array
from cogsuite.registry import load_game
from cogsuite.seeds import Split

with needs_extra("train"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices


class GameVecEnv(VecEnv):
    """A finished row's info has `terminal_observation`, `role`, `score` and `masked_actions`."""

    def __init__(self, rows: int, encoding: Encoding) -> None:
        self.encoding, self.render_mode = encoding, None
        self._seed: int | None = None
        self._masks = np.ones((rows, encoding.mask_size), np.int8)
        # The stock action space, so that a checkpoint loads where cogsuite is not installed.
        actions = gymnasium.spaces.MultiDiscrete(encoding.nvec)
        super().__init__(rows, spaces.observation_space(encoding), actions)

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
        self._masks = observed["action_mask"]
        return observed

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Json, Array, Array, list[Json]]:
        observed, rewards, done, last, final = self._step(self._actions)
        self._masks = observed["action_mask"]
        infos: list[Json] = [{} for _ in range(self.num_envs)]
        columns = {key: values.tolist() for key, values in final.items()}
        for row in np.flatnonzero(done).tolist():
            infos[row] = {key: values[row] for key, values in columns.items()}
            infos[row]["terminal_observation"] = {key: last[key][row] for key in last}
            infos[row]["TimeLimit.truncated"] = False
        return observed, rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        return self._masks.astype(np.bool_)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        rows = getattr(self, method_name)(*args, **kwargs)
        return [rows[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


class SeatVecEnv(GameVecEnv):
    """One seat a game. Takes `role`, `others`, `threads` and the game's settings."""

    def __init__(
        self, game: str, num_envs: int = 256, *, split: Split | None = "train", **arguments: Any
    ) -> None:
        envs = make_vector_env(game, num_envs, split=split, **arguments)
        if not isinstance(envs, SeatVectorEnv):
            raise ValueError("the batch plays in numbers, so it needs scripted or trained policies")
        self._envs = envs
        super().__init__(num_envs, envs.options.encoding)

    def _reset(self, seed: int | None) -> Json:
        return self._envs.reset(seed=seed)[0]

    def _step(self, actions: Array) -> tuple[Json, Array, Array, Json, Json]:
        return self._envs.advance(actions)


class SelfPlayVecEnv(GameVecEnv):
    """Every seat of every game: row `game * seats + seat`. Takes the arguments of `batch_env`."""

    def __init__(
        self, game: str, num_games: int = 64, *, split: Split | None = "train", **arguments: Any
    ) -> None:
        self._batch = BatchEnv(load_game(game), num_games, split=split, **arguments)
        super().__init__(num_games * self._batch.num_seats, self._batch.encoding)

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
        return self._rows(observed), rewards.ravel(), done.repeat(batch.num_seats), last, final

    def _rows(self, arrays: dict[str, Array]) -> Json:
        return {key: each.reshape(self.num_envs, *each.shape[2:]) for key, each in arrays.items()}
