"""Many games as one array of state records: the layer between the kernels and the envs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from cogsuite.base.errors import IllegalMove, brief, check_integer
from cogsuite.base.seeds import MAX_SEED
from cogsuite.core.byte_features import check_dtype, kernels_writing
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.records import checked_blank
from cogsuite.kernels import Array, always_compile, kernel
from cogsuite.play.array_pool import ArrayPool
from cogsuite.play.others import Mixture
from cogsuite.play.shares import in_shares
from cogsuite.policies.policy import NumericPolicy
from cogsuite.policies.randomness import draw_luck

MAX_GAMES = 2**20
MAX_THREADS = 256
_WORTH_DIVIDING = 2**17  # choices; fewer are checked sooner than a thread wakes
T = TypeVar("T")


class Report(NamedTuple):
    """Every game as it stands, in new arrays."""

    observation: Array
    action_mask: Array
    rewards: Array
    done: Array
    pending: Array
    role: Array


class Batch:
    """Many episodes of one game in one array, which the batch envs are built on.

    Kernels check no bounds, so its methods check every index, shape and choice for them.
    """

    def __init__(
        self, game: Game, config: Config, size: int, threads: int = 1, dtype: DTypeLike = "float32"
    ) -> None:
        self.game, self.config = game, config
        self.encoding, self.dtype = game.encoding(config), check_dtype(dtype)
        self.kernels = kernels_writing(self.dtype, game.kernels, self.encoding)
        self.size = check_integer("the number of games", size, 1, MAX_GAMES)
        self.threads = min(check_integer("threads", threads, 1, MAX_THREADS), self.size)
        if self.size > 1:
            always_compile()
        self.blank = checked_blank(game, config)
        self.games = np.repeat(self.blank, self.size)
        self._offsets = {name: field[1] for name, field in (self.games.dtype.fields or {}).items()}
        self.everyone = np.ones(self.size, np.bool_)
        self._rows = np.arange(self.size)
        self._last_choices = np.tile(self.encoding.nvec - 1, game.seats).astype(np.int8)
        self._features = ArrayPool((self.size, game.seats, self.encoding.size), self.dtype)
        self._masks = ArrayPool((self.size, game.seats, self.encoding.mask_size), np.int8)

    def start(self, seeds: Array, active: Array | None = None) -> None:
        """Deals `seeds[i]` to each active game."""
        seeds = _integers("seeds", seeds, self.size, -MAX_SEED, MAX_SEED)
        self._run(self._start, self._flags(active), seeds, self.games)

    def observe(self) -> dict[str, Array]:
        """Every seat's features and mask, as `[game, seat, :]`."""
        observed = {"observation": self._features.empty(), "action_mask": self._masks.empty()}
        self._run(self.kernels.observe, self.games, *observed.values())
        return observed

    def look(self, rows: Array, seats: Array) -> Array:
        """The view of `seats[i]` in game `rows[i]`."""
        rows = _integers("rows", rows, np.size(rows), -self.size, self.size - 1)
        return self._views(rows, self._seats(seats, len(rows)))

    def observe_seats(self, seats: Array) -> dict[str, Array]:
        """One seat's features and mask in each game."""
        views = self._views(self._rows, self._seats(seats, self.size))
        observed = self.encoding.empty(self.size, dtype=self.dtype)
        self._run(self.kernels.encode, views, *observed.values())
        return observed

    def state(self) -> Array:
        """Each game's whole state, secrets included, for a central critic."""
        states = np.empty((self.size, self.encoding.state_size), self.dtype)
        self._run(self.kernels.reveal, self.games, states)
        return states

    def play(self, actions: Array, active: Array | None = None) -> Array:
        """Plays `actions[game, seat]` in each active game, and leaves a finished one as it is.

        Returns which actions held a masked choice. Those are made legal in place.
        """
        if not self._playable(actions):
            actions = self.checked(actions)
        return self.play_unchecked(actions, self._flags(active) & ~self.games["done"])

    def play_unchecked(self, actions: Array, active: Array) -> Array:
        """`play` for the envs, whose actions are checked and whose active games are unfinished."""
        masked = np.zeros((self.size, self.game.seats), np.bool_)
        self._run(self.kernels.play, active, actions, self.games, masked)
        return masked

    def checked(self, actions: Array) -> Array:
        """`Encoding.checked`, for every seat of every game."""
        rows = self.size, self.game.seats
        is_large = self.size * len(self._last_choices) >= _WORTH_DIVIDING
        return self.encoding.checked(actions, rows, "actions", self._run if is_large else None)

    def step(self, actions: Array, masked_so_far: Array) -> tuple[Report, Array]:
        """Plays checked actions in every game, of which none may be finished, and observes.

        Also returns which actions were masked, and adds those to `masked_so_far`.
        """
        report, masked = self._new_report(), np.zeros(masked_so_far.shape, np.bool_)
        self._run(self._step, self.everyone, actions, self.games, masked, masked_so_far, *report)
        return report, masked

    def restart(self, seeds: Array, active: Array, masks: Array | None = None) -> Report:
        """`start` for valid seeds, and observes. It overwrites `masks`, if they are given."""
        report = self._new_report(masks)
        self._run(self._restart, active, seeds, self.games, *report)
        return report

    def choose(self, players: Mixture | Sequence[NumericPolicy], asked: Array) -> Array:
        """Actions for the seats flagged in `asked[game, seat]`, and idle ones for the others.

        `players` are by role, or a mixture of such tables.
        """
        actions = np.zeros((self.size, self.game.seats, len(self.encoding.heads)), np.int8)
        if np.shape(asked) != actions.shape[:2]:
            asked = np.broadcast_to(asked, actions.shape[:2])
        mixture = Mixture.of(players)
        rows, seats = np.divmod(np.flatnonzero(asked), self.game.seats)
        tables = mixture.pick(self.games["seed"])
        places = mixture.places[tables[rows], self.field("role")[rows, seats]]
        for place in np.flatnonzero(np.bincount(places)):
            policy, its = cast(NumericPolicy, mixture.policies[place]), places == place
            cells = rows[its], seats[its]
            actions[cells] = self._ask(policy, *cells, self._views(*cells))
        return actions

    def ask(self, policy: NumericPolicy, rows: Array, seats: Array) -> Array:
        """The policy's action for one seat in each of those games."""
        return self._ask(policy, rows, seats, self.look(rows, seats))

    def pending(self) -> Array:
        """`[game, seat]`: whether it has a move to make."""
        return self.field("pending").view(np.bool_)

    def field(self, name: str) -> Array:
        """A copy of one field of every game. As raw bytes it is copied three times as fast."""
        dtype, offset = self.games.dtype[name], self._offsets[name]
        raw = np.ndarray(self.size, f"V{dtype.itemsize}", self.games, offset, self.games.strides)
        return raw.copy().view(dtype.base).reshape(self.size, *dtype.shape)

    def refuse_masked(self, actions: Array, seats: Array | None = None) -> None:
        """For strict envs. `actions` are every seat's, or those of one seat in each game."""
        if seats is None:
            rows, seats = np.divmod(np.arange(self.size * self.game.seats), self.game.seats)
        else:
            rows, seats = self._rows, self._seats(seats, self.size)
        given = actions.reshape(len(rows), -1)
        legal = self.encoding.checked(given, rows.shape, "actions")
        masked = np.zeros(len(rows), np.bool_)
        self.kernels.legalise(self._views(rows, seats), legal, masked)
        if masked.any():
            first = int(masked.argmax())
            where = f"game {rows[first]}, " if self.size > 1 else ""
            fault = self.encoding.explain_masked(given[first], legal[first])
            raise IllegalMove(f"{where}seat {seats[first]}: {fault}")

    def _playable(self, actions: Array) -> bool:
        """Whether the kernel can take this very array."""
        return (
            isinstance(actions, np.ndarray)
            and actions.dtype.kind in "iu"
            and actions.flags.writeable
            and actions.shape == (self.size, self.game.seats, len(self.encoding.heads))
            and actions.min() >= 0
            and bool((actions.reshape(self.size, -1) <= self._last_choices).all())
        )

    def _flags(self, active: Array | None) -> Array:
        flags = self.everyone if active is None else np.asarray(active, np.bool_)
        if flags.shape != (self.size,):
            raise ValueError(f"active has the shape {flags.shape}; it needs {(self.size,)}")
        return flags

    def _seats(self, seats: Array, count: int) -> Array:
        return _integers("seats", seats, count, 0, self.game.seats - 1)

    def _views(self, rows: Array, seats: Array) -> Array:
        views = np.empty(len(rows), self.kernels.view_record)
        self._run(self._look, rows, seats, views)
        return views

    def _ask(self, policy: NumericPolicy, rows: Array, seats: Array, views: Array) -> Array:
        luck = draw_luck(self.games["seed"][rows], self.games["turn"][rows], seats)
        return self.encoding.checked(policy.act(views, luck), views.shape)

    def _start(self, active: Array, seeds: Array, games: Array) -> None:
        self.kernels.start(self.blank, active, seeds, games)

    def _look(self, rows: Array, seats: Array, views: Array) -> None:
        self.kernels.look(self.games, rows, seats, views)

    def _step(
        self,
        active: Array,
        actions: Array,
        games: Array,
        masked: Array,
        counts: Array,
        *outputs: Array,
    ) -> None:
        self.kernels.play(active, actions, games, masked)
        if masked.any():
            counts += masked
        self._report(games, *outputs)

    def _restart(self, active: Array, seeds: Array, games: Array, *outputs: Array) -> None:
        self._start(active, seeds, games)
        self._report(games, *outputs)

    def _report(self, games: Array, features: Array, masks: Array, *copies: Array) -> None:
        _copy_fields(games["reward"], games["done"], games["pending"], games["role"], *copies)
        self.kernels.observe(games, features, masks)

    def _new_report(self, masks: Array | None = None) -> Report:
        rows = self.size, self.game.seats
        return Report(
            self._features.empty(),
            self._masks.empty() if masks is None else masks,
            np.empty(rows),
            np.empty(self.size, np.bool_),
            np.empty(rows, np.bool_),
            np.empty(rows, np.int8),
        )

    def _run(self, loop: Callable[..., T], *arrays: Array) -> list[T]:
        """Rows never affect each other, so how they are shared out cannot change a result."""
        return in_shares(self.threads, loop, *arrays)


@kernel(plain_first=True)
def _copy_fields(
    reward: Array, done: Array, pending: Array, role: Array,
    rewards: Array, ended: Array, asked: Array, roles: Array,
) -> None:  # fmt: skip
    """In one pass, since fetching a record costs more than copying all four."""
    for i in range(len(done)):
        ended[i] = done[i]
        for seat in range(role.shape[1]):
            rewards[i, seat], asked[i, seat] = reward[i, seat], pending[i, seat]
            roles[i, seat] = role[i, seat]


def play_out(game: Game, config: Config, by_role: Sequence[NumericPolicy], seeds: Array) -> Array:
    """The finished games of one table."""
    batch = Batch(game, config, len(seeds))
    batch.start(seeds)
    while not batch.games["done"].all():
        batch.play(batch.choose(by_role, batch.pending()))
    return batch.games


def _integers(what: str, values: Array, count: int, low: int, high: int) -> Array:
    given = np.asarray(values)
    if given.dtype.kind not in "iu" or given.shape != (count,):
        raise ValueError(f"{what} must be {count:,} integers in a row, not {brief(values)}")
    # On a small batch, argmin and argmax cost less than min and max.
    for place in (given.argmin(), given.argmax()) if count else ():
        if not low <= (value := given.item(place)) <= high:
            raise ValueError(f"each of the {what} must be from {low:,} to {high:,}, not {value}")
    return given
