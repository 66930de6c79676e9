"""A game in numbers: its state record, and the compiled loops that shared code calls on it."""

import struct
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from cogsuite.kernels import Array

if TYPE_CHECKING:
    from cogsuite.core.config import Config
    from cogsuite.core.game import Game

MAX_ROLES = 128  # a record keeps each seat's in an int8

# What kernels take. Each has one row for each game, or for each view.
Games: TypeAlias = Array  # state records
Views: TypeAlias = Array  # view records
Flags: TypeAlias = Array  # booleans
Seeds: TypeAlias = Array
Indices: TypeAlias = Array
Features: TypeAlias = Array  # float32 from 0 to 1, or uint8 for a kernel that writes bytes
Masks: TypeAlias = Array  # int8, one for each choice of each head
Actions: TypeAlias = Array  # int8, one choice for each head

# A kernel returns nothing, and writes to the arguments after the arrow.
Start: TypeAlias = Callable[[Games, Flags, Seeds, Games], None]  # blank, active, seeds -> games
Look: TypeAlias = Callable[[Games, Indices, Indices, Views], None]  # games, rows, seats -> views
Encode: TypeAlias = Callable[[Views, Features, Masks], None]  # views -> observations, masks
Observe: TypeAlias = Callable[[Games, Features, Masks], None]  # games -> observations, masks
Reveal: TypeAlias = Callable[[Games, Features], None]  # games -> states
Legalise: TypeAlias = Callable[[Views, Actions, Flags], None]  # views -> actions, masked
Play: TypeAlias = Callable[[Flags, Actions, Games, Flags], None]  # active -> actions, games, masked


def state_record(seats: int, fields: list[Any]) -> np.dtype[np.void]:
    """A game's state record: the fields that shared code reads, then the game's own."""
    shared = [
        ("seed", "i8"),
        ("rng", "u8", 2),
        ("score", "f8", seats),  # 0 until the game is scored
        ("reward", "f8", seats),  # what the latest turn paid
        ("role", "i1", seats),  # index into Game.roles
        ("pending", "i1", seats),  # 1 for a seat that has to move; Numba has no nested booleans
        ("turn", "i4"),
        ("done", "?"),
        ("cut_short", "?"),
    ]
    return np.dtype(shared + fields, align=True)


def progress(state: Array, seats: int) -> tuple[bytes, int, bool]:
    """The `pending`, `turn` and `done` of an array of one game, sooner than NumPy finds them."""
    return _progress_format(seats).unpack_from(state.tobytes())


@cache
def _progress_format(seats: int) -> struct.Struct:
    pending, turn = offsets(state_record(seats, []), "pending", "turn")
    return struct.Struct(f"={pending}x{turn - pending}si?")


def checked_blank(game: "Game", config: "Config") -> Games:
    """The game's blank record, if it has room for the game's seats and roles."""
    blank = game.blank(config)
    if (room := blank["role"].size) != game.seats:
        raise ValueError(f"{game.title} has {game.seats} seats, but its state_record has {room}")
    if len(game.roles) > MAX_ROLES:
        raise ValueError(f"{game.title} has {len(game.roles)} roles; the most is {MAX_ROLES}")
    return blank


def offsets(record: np.dtype[np.void], *paths: str) -> list[int]:
    """Where each field starts among a record's bytes. "a.b" is the field b of the field a."""
    found = []
    for path in paths:
        inner, offset = record, 0
        for name in path.split("."):
            fields: Any = inner.fields
            inner, start, *_ = fields[name]
            offset += start
        found.append(offset)
    return found


class Kernels(NamedTuple):
    """A game's compiled rules, each of which works on an array of episodes."""

    view_record: np.dtype[np.void]
    start: Start  # deals each active game afresh
    look: Look  # copies out what each of those seats knows
    encode: Encode
    observe: Observe  # looks and encodes, for every seat of each game
    reveal: Reveal  # writes everything, for a critic
    legalise: Legalise  # replaces masked choices
    play: Play  # legalises, then resolves one turn of each active game
    # For speed, a game may write each feature's count as a byte. Else its floats are converted.
    encode_bytes: Encode | None = None
    observe_bytes: Observe | None = None
    reveal_bytes: Reveal | None = None

    @classmethod
    def of(
        cls,
        view_record: np.dtype[np.void],
        *,
        start: Start,
        look: Look,
        encode: Encode,
        reveal: Reveal,
        legalise: Legalise,
        play: Play,
        observe: Observe | None = None,  # a game writes its own only for speed
        **in_bytes: Any,
    ) -> Self:
        if observe is None:  # a game that writes its own wants no check on its hot path
            if "turn" in (view_record.names or ()) and view_record["turn"] in ("i1", "u1", "i2"):
                look = partial(_look_if_turn_fits, look, np.iinfo(view_record["turn"].name).max)
            observe = partial(_observe, view_record, look, encode)
        return cls(view_record, start, look, encode, observe, reveal, legalise, play, **in_bytes)


def _look_if_turn_fits(look: Look, most: int, games: Games, *others: Array) -> None:
    if (turn := games["turn"].max(initial=0)) > most:
        raise ValueError(f'turn {turn} does not fit the view record; make its field ("turn", "i4")')
    look(games, *others)


def _observe(
    view_record: np.dtype[np.void],
    look: Look,
    encode: Encode,
    games: Games,
    observations: Features,
    masks: Masks,
) -> None:
    views = np.empty(len(games) * masks.shape[1], view_record)
    rows, seats = np.divmod(np.arange(len(views)), masks.shape[1])
    look(games, rows, seats, views)
    encode(views, observations.reshape(len(views), -1), masks.reshape(len(views), -1))
