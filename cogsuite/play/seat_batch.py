"""One seat in each of many games, with numeric policies in the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.play.batch import Batch
from cogsuite.play.others import Mixture
from cogsuite.play.seating import seats_of
from cogsuite.policies.policy import NumericPolicy


class SeatBatch:
    """The learner has the first seat of `role`, or seat 0. Its idle turns play themselves."""

    def __init__(
        self,
        game: Game,
        config: Config,
        size: int,
        role: int | None,
        others: Mixture | Sequence[NumericPolicy],
        threads: int = 1,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.batch = Batch(game, config, size, threads, dtype)
        self.role, self.others = role, Mixture.of(others)
        self.rows = np.arange(size)
        self.seats = np.zeros(size, np.int64)

    def own(self, field: str) -> Array:
        """The learner's entry of a field that has one for each seat."""
        values: Array = self.batch.games[field][self.rows, self.seats]
        return values

    def start(self, seeds: Array, active: Array | None = None) -> None:
        self.batch.start(seeds, active)
        if self.role is not None:
            games = self.batch.games
            self.seats = seats_of(self.role, self.batch.game, games["role"], games["seed"])
        self._skip_idle_turns()

    def observe(self) -> dict[str, Array]:
        return self.batch.observe_seats(self.seats)

    def play(self, actions: Array) -> tuple[Array, Array]:
        """Plays checked actions in the unfinished games. Returns rewards, and which were masked."""
        running = ~self.batch.games["done"]
        asked = self.batch.pending()
        asked[self.rows, self.seats] = False
        table = self.batch.choose(self.others, asked)
        table[self.rows, self.seats] = actions
        masked = self.batch.play_unchecked(table, running)[self.rows, self.seats]
        return self.own("reward") * running + self._skip_idle_turns(), masked

    def _skip_idle_turns(self) -> Array:
        rewards = np.zeros(self.batch.size)
        while (idle := ~self.batch.games["done"] & (self.own("pending") == 0)).any():
            asked = self.batch.pending() & idle[:, None]
            self.batch.play_unchecked(self.batch.choose(self.others, asked), idle)
            rewards += self.own("reward") * idle
        return rewards
