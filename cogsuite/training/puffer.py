"""One seat of many games as a native PufferLib environment."""

from typing import Any, cast

import gymnasium
import numpy as np

from cogsuite.base.seeds import DRAWN_BITS, Split, check_seed
from cogsuite.core.episode import Json
from cogsuite.envs.vector import LoopVectorEnv, numeric_vector_env
from cogsuite.kernels import Array

try:
    from pufferlib import PufferEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'{error.name} is not installed; in the cogsuite checkout, run: pip install ".[puffer]" '
        "&& pip install --no-deps pufferlib-core",
        name=error.name,
    ) from error


class PufferSeatEnv(PufferEnv):  # type: ignore[misc]
    """Takes what `SeatVecEnv` takes, and the `buf` and `seed` that PufferLib's vectorisers add.

    An agent is the seat in one game. Its observation is the game's features and then its action
    mask, since PufferLib's own `masks` only say which agents are alive. A finished game restarts
    in the same step, and that step's info has the means of the `n` games that finished.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 256,
        *,
        split: Split | None = "train",
        buf: dict[str, Array] | None = None,
        seed: int | None = None,
        **arguments: Any,
    ) -> None:
        envs = numeric_vector_env("PufferLib", game, num_envs, split=split, **arguments)
        self._envs, options = envs, envs.options
        self.encoding, self.render_mode = options.encoding, options.render_mode
        self._own_seed, self._started = None if seed is None else check_seed(seed), False
        features = cast(Any, envs.single_observation_space)["observation"]
        most = np.append(features.high, np.ones(self.encoding.mask_size, features.dtype))
        self.single_observation_space = gymnasium.spaces.Box(0, most, dtype=features.dtype)
        self.single_action_space = gymnasium.spaces.MultiDiscrete(self.encoding.nvec)
        self.num_agents = envs.num_envs
        super().__init__(buf)

    def reset(self, seed: int | None = None) -> tuple[Array, list[Json]]:
        self._write(self._envs.reset(seed=self._first_seed(seed))[0], 0, False)
        self._started = True
        return self.observations, []

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, list[Json]]:
        observed, rewards, done, _, final = self._envs.advance(actions)
        self._write(observed, rewards, done)
        infos = [_means(final, done)] if final else []
        return self.observations, self.rewards, self.terminals, self.truncations, infos

    def render(self) -> Any:
        """The first game."""
        if not isinstance(self._envs, LoopVectorEnv):
            raise ValueError("render() needs an env made with a render_mode")
        return self._envs.envs[0].render()

    def close(self) -> None:
        self._envs.close()

    def _first_seed(self, seed: int | None) -> int | None:
        """PufferLib resets its envs with neighbouring or equal seeds, which would deal the same
        games twice. It makes each with a seed of its own, so all but the first mix that in.
        """
        if seed is None and not self._started:
            seed = self._own_seed
        if seed is None or not self._own_seed:
            return seed
        both = [each % 2**64 for each in (self._own_seed, check_seed(seed))]
        return int(np.random.default_rng(both).integers(2**DRAWN_BITS))

    def _write(self, observed: Json, rewards: Array | float, done: Array | bool) -> None:
        self.observations[:, : self.encoding.size] = observed["observation"]
        self.observations[:, self.encoding.size :] = observed["action_mask"]
        self.rewards[:], self.terminals[:] = rewards, done


def _means(final: Json, done: Array) -> Json:
    figures = final.keys() - {"role", "seed", "invalid_replies", "fallbacks"}
    means = {key: float(final[key][done].mean()) for key in final if key in figures}
    return means | {"n": int(done.sum())}
