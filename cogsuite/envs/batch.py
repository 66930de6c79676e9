"""Every seat of many games at once, in plain arrays."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from cogsuite.base.errors import check_flag
from cogsuite.base.seeds import SeedSource, Split
from cogsuite.core.byte_features import BYTES
from cogsuite.core.game import Game
from cogsuite.envs import spaces
from cogsuite.envs.options import not_running
from cogsuite.kernels import Array
from cogsuite.play.batch import Batch, Report

Layout: TypeAlias = tuple[str, tuple[int, ...], Any]  # an array's key, shape and dtype


class BatchEnv:
    """Arrays lead with `[games, seats]`, and none is overwritten once it has been returned."""

    def __init__(
        self,
        game: Game,
        num_games: int,
        *,
        variant: str = "standard",
        split: Split | None = None,
        strict: bool = False,
        threads: int = 1,
        dtype: DTypeLike = "float32",
        **settings: Any,
    ) -> None:
        self.game, self.config = game, game.config.of(variant, **settings)
        self._batch = Batch(game, self.config, num_games, threads, dtype)
        self._seeds, self._strict = SeedSource(split), check_flag("strict", strict)
        self._masked: Array | None = None
        self.num_games, self.num_seats = self._batch.size, game.seats
        self.encoding, self.dtype = self._batch.encoding, self._batch.dtype
        self.summary_keys = tuple(game.summarise(self._batch.blank))
        self._layouts = self._final_layouts()
        self.single_observation_space = spaces.observation_space(self.encoding, self.dtype)
        self.single_action_space = spaces.MaskedActions(self.encoding.nvec)
        self.single_state_space = spaces.state_space(self.encoding, self.dtype)

    def reset(self, seed: int | Sequence[int] | None = None) -> dict[str, Array]:
        """Game i starts with the i-th seed from `seed`, or with entry i of a list."""
        self._batch.start(self._seeds.many(seed, self.num_games))
        self._masked = np.zeros((self.num_games, self.num_seats), np.int32)
        return self._batch.observe()

    def step(self, actions: Array) -> tuple[dict[str, Array], Array, Array, dict[str, Array]]:
        """Plays `actions[game, seat, head]`. Returns observations, rewards, `done` and `info`.

        A finished game restarts at once, so the observations, `pending` and `role` are the next
        game's. The `final_` entries of `info` hold the finished one, in the rows that are done.
        """
        if self._masked is None:
            raise not_running(False)
        batch = self._batch
        checked = batch.checked(actions)
        if self._strict:
            batch.refuse_masked(checked)
        played, masked = batch.step(checked, self._masked)
        del checked  # before the restart, when memory peaks
        if played.done.any():
            now, final = self._restart(played, self._masked)
        else:
            now, final = played, _nothing_final(self._layouts)
        observed = {"observation": now.observation, "action_mask": now.action_mask}
        info = {"pending": now.pending, "role": now.role, "masked": masked, **final}
        return observed, played.rewards, played.done, info

    @property
    def pending(self) -> Array:
        """Which seats have to move now."""
        return self._batch.pending()

    @property
    def roles(self) -> Array:
        """Each seat's index into `game.roles`."""
        return self._batch.field("role")

    @property
    def seeds(self) -> Array:
        """The running games' seeds. They give away every secret, so keep them from the seats."""
        return self._batch.field("seed")

    def state(self) -> Array:
        """`[games, :]`: everything, the secrets included, for a centralised critic."""
        if self._masked is None:
            raise not_running(False)
        return self._batch.state()

    def _restart(self, last: Report, masked: Array) -> tuple[Report, dict[str, Array]]:
        batch, masks, spare = self._batch, last.action_mask, None
        if self.dtype == BYTES and self.encoding.final_mask is not None:
            masks, spare = np.broadcast_to(self.encoding.final_mask, masks.shape), masks
        final = {f"final_{key}": rows for key, rows in self.game.summarise(batch.games).items()}
        final |= {
            "final_observation": last.observation,
            "final_action_mask": masks,
            "final_role": last.role,
            "final_score": batch.field("score"),
            "final_seed": batch.field("seed") * last.done,
            "final_masked_actions": masked,
        }
        running, self._masked = np.flatnonzero(~last.done), np.zeros_like(masked)
        self._masked[running] = masked[running]
        return batch.restart(self._seeds.draw(self.num_games), last.done, spare), final

    def _final_layouts(self) -> tuple[Layout, ...]:
        rows, summary = (self.num_games, self.num_seats), self.game.summarise(self._batch.blank)
        return (
            *((f"final_{k}", (rows[0], *row.shape[1:]), row.dtype) for k, row in summary.items()),
            ("final_observation", (*rows, self.encoding.size), self.dtype),
            ("final_action_mask", (*rows, self.encoding.mask_size), np.int8),
            ("final_role", rows, np.int8),
            ("final_score", rows, np.float64),
            ("final_seed", rows[:1], np.int64),
            ("final_masked_actions", rows, np.int32),
        )


@functools.lru_cache(maxsize=16)
def _nothing_final(layouts: tuple[Layout, ...]) -> dict[str, Array]:
    """Read-only zeros that take no memory."""
    return {
        key: np.ndarray(shape, dtype, bytes(8), strides=(0,) * len(shape))
        for key, shape, dtype in layouts
    }
