"""Many games as one array of state records: the layer between the kernels and the envs."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from cogsuite import background
from cogsuite.config import Config
from cogsuite.errors import IllegalMove, check_integer
from cogsuite.game import Game
from cogsuite.kernel import Array
from cogsuite.luck import draw_luck
from cogsuite.policy import NumericPolicy
from cogsuite.recycler import Recycler

MAX_GAMES = 2**20
MAX_THREADS = 256


class Batch:
    def __init__(self, game: Game, config: Config, size: int, threads: int = 1) -> None:
        self.game, self.config = game, config
        self.kernels, self.encoding = game.kernels, game.encoding(config)
        self.size = check_integer("the number of games", size, 1, MAX_GAMES)
        self.threads = min(check_integer("threads", threads, 1, MAX_THREADS), self.size)
        self.blank = game.blank(config)
        self.games = np.repeat(self.blank, self.size)
        self._offsets = {name: field[1] for name, field in (self.games.dtype.fields or {}).items()}
        self.everyone = np.ones(self.size, np.bool_)
        self._features = Recycler((self.size, game.seats, self.encoding.size), np.float32)
        self._masks = Recycler((self.size, game.seats, self.encoding.mask_size), np.int8)

    def start(self, seeds: Array, active: Array | None = None) -> None:
        """Deals `seeds[i]` to each active game."""
        active = self.everyone if active is None else active
        self._run(self._start, active, seeds, self.games)

    def observe(self) -> dict[str, Array]:
        """Every seat's features and mask, as `[game, seat, :]`."""
        observed = {"observation": self._features.empty(), "action_mask": self._masks.empty()}
        self._run(self.kernels.observe, self.games, *observed.values())
        return observed

    def look(self, rows: Array, seats: Array) -> Array:
        """The view of `seats[i]` in game `rows[i]`."""
        views = np.empty(len(rows), self.kernels.view_record)
        self._run(self._look, rows, seats, views)
        return views

    def observe_seats(self, seats: Array) -> dict[str, Array]:
        """One seat's features and mask in each game."""
        observed = self.encoding.empty(self.size)
        self._run(self.kernels.encode, self.look(np.arange(self.size), seats), *observed.values())
        return observed

    def state(self) -> Array:
        states = np.empty((self.size, self.encoding.state_size), np.float32)
        self._run(self.kernels.reveal, self.games, states)
        return states

    def play(self, actions: Array, active: Array | None = None) -> Array:
        """Plays checked `actions[game, seat]`, and returns which held a masked choice."""
        masked = np.zeros((self.size, self.game.seats), np.bool_)
        active = self.everyone if active is None else active
        self._run(self.kernels.play, active, actions, self.games, masked)
        return masked

    def choose(self, by_role: Sequence[NumericPolicy], asked: Array) -> Array:
        """Actions for the seats flagged in `asked[game, seat]`, and idle ones for the others."""
        actions = np.zeros((self.size, self.game.seats, len(self.encoding.heads)), np.int8)
        for policy in dict.fromkeys(by_role):
            its_roles = np.array([each is policy for each in by_role])
            cells = np.flatnonzero(asked & its_roles[self.games["role"]])
            if len(cells):
                rows, seats = np.divmod(cells, self.game.seats)
                actions[rows, seats] = self.ask(policy, rows, seats)
        return actions

    def ask(self, policy: NumericPolicy, rows: Array, seats: Array) -> Array:
        luck = draw_luck(self.games["seed"][rows], self.games["turn"][rows], seats)
        return self.encoding.checked(policy.act(self.look(rows, seats), luck), rows.shape)

    def pending(self) -> Array:
        return self.field("pending").view(np.bool_)

    def field(self, name: str) -> Array:
        """A copy of one field of every game. As raw bytes it is copied three times as fast."""
        dtype, offset = self.games.dtype[name], self._offsets[name]
        raw = np.ndarray(self.size, f"V{dtype.itemsize}", self.games, offset, self.games.strides)
        return raw.copy().view(dtype.base).reshape(self.size, *dtype.shape)

    def refuse_masked(self, actions: Array, seats: Array | None = None) -> None:
        """For strict envs. `actions` are every seat's, or those of one seat in each game."""
        rows = np.arange(self.size)
        if seats is None:
            rows, seats = np.divmod(np.arange(self.size * self.game.seats), self.game.seats)
        given = actions.reshape(len(rows), -1)
        legal, masked = given.copy(), np.zeros(len(rows), np.bool_)
        self.kernels.legalise(self.look(rows, seats), legal, masked)
        if masked.any():
            first = int(masked.argmax())
            where = f"game {rows[first]}, " if self.size > 1 else ""
            fault = self.encoding.explain_masked(given[first], legal[first])
            raise IllegalMove(f"{where}seat {seats[first]}: {fault}")

    def _start(self, active: Array, seeds: Array, games: Array) -> None:
        self.kernels.start(self.blank, active, seeds, games)

    def _look(self, rows: Array, seats: Array, views: Array) -> None:
        self.kernels.look(self.games, rows, seats, views)

    def _run(self, loop: Callable[..., None], *arrays: Array) -> None:
        """Rows never affect each other, so how they are shared out cannot change a result."""
        if self.threads == 1:
            loop(*arrays)
            return
        edges = [len(arrays[0]) * part // self.threads for part in range(self.threads + 1)]
        own, *shares = [[array[a:b] for array in arrays] for a, b in pairwise(edges)]
        futures = [background.pool(self.threads - 1).submit(loop, *share) for share in shares]
        loop(*own)
        for future in futures:
            future.result()
