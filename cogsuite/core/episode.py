"""One game with its speech, notebooks and events, around the numeric record."""

import copy
import functools
import inspect
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar, cast

import numpy as np

from cogsuite.base.errors import IllegalMove, brief, check_integer, is_integer
from cogsuite.base.seeds import SeedSource, check_seed
from cogsuite.core.config import Config
from cogsuite.core.copying import independent_copy
from cogsuite.core.event_log import OWN_KEYS, logged_key, move_places, with_plain_keys
from cogsuite.core.game import Game
from cogsuite.core.records import checked_blank, progress
from cogsuite.kernels import Array
from cogsuite.kernels.rng import draw_aliases
from cogsuite.language.text import MAX_NOTES, cut

Json: TypeAlias = dict[str, Any]
Origin: TypeAlias = Literal["model", "external", "scripted", "human", "fallback"]
SCRIPTED = ("scripted", "fallback")  # what the originals' event log calls scripted

_ACTIVE = np.ones(1, np.bool_)
_FIXED = frozenset({"config", "names", "aliases", "roles", "order", "_pending", "_packed"})


@dataclass(slots=True, kw_only=True)
class Move:
    """A game's moves add their fields to these two, which are no part of the JSON object."""

    origin: Origin = field(default="external", compare=False, repr=False)
    repairs: tuple[str, ...] = field(default=(), compare=False)  # what reading it had to mend

    def __init_subclass__(cls) -> None:
        if taken := sorted(inspect.get_annotations(cls).keys() & {"origin", "repairs"}):
            raise TypeError(f"every Move has a field {taken[0]!r}, so rename {cls.__name__}'s own")

    def to_json(self) -> Json:
        keys: tuple[str, ...] = self.__match_args__
        values = ((key, getattr(self, key)) for key in keys)
        return {key: list(value) if isinstance(value, tuple) else value for key, value in values}


@dataclass(slots=True)
class View(ABC):
    """All that one seat may know, and the only way out of the state."""

    seat: int
    aliases: tuple[str, ...]
    turn: int
    notes: str
    packed: bytes = field(repr=False)  # the view record
    record_type: ClassVar[np.dtype[np.void]]

    @property
    def numbers(self) -> Array:
        """An array of one view record, which is what kernels read."""
        return np.frombuffer(bytearray(self.packed), self.record_type)

    @property
    def alias(self) -> str:
        return self.aliases[self.seat]

    @abstractmethod
    def to_json(self) -> Json: ...


ConfigT = TypeVar("ConfigT", bound=Config)
ViewT = TypeVar("ViewT", bound=View)
MoveT = TypeVar("MoveT", bound=Move)


@functools.cache
def default_names(seats: int) -> tuple[str, ...]:
    return tuple(f"Player{seat + 1}" for seat in range(seats))


def ending(state: Array) -> str:
    """The `reason` of the results, which is empty while the game runs."""
    if not state["done"][0]:
        return ""
    return "deadline" if state["cut_short"][0] else "complete"


class Episode(ABC, Generic[ConfigT, ViewT, MoveT]):
    """Game number `seed`, or a random one. `names` are the policy names that results carry.

    A game supplies `scenario`, `_view`, `_read` and `_action`. Its kernels are then all of its
    rules: each move is logged as its JSON object, and one with `notes` keeps the seat's notebook.
    """

    game: ClassVar[Game]
    public_keys: ClassVar[tuple[str, ...]] = ()  # of a move: what every seat learns after its turn
    notes_key: ClassVar[str] = "notes"  # where a move's event keeps the seat's notebook

    def __init__(
        self,
        seed: int | None = None,
        *,
        variant: str = "standard",
        names: Sequence[str] | None = None,
        **settings: Any,
    ) -> None:
        seats = self.game.seats
        self.config = cast(ConfigT, self.game.config.of(variant, **settings))
        self.seed = SeedSource().one(None) if seed is None else check_seed(seed)
        self.names = default_names(seats) if names is None else _check_names(names, seats)
        self.aliases = draw_aliases(self.seed, seats)
        # An array of one record, because an unpickled bare record drops writes.
        blank = _blank(self.game, self.config)
        self.state: Array = np.empty(1, blank.dtype)
        self.game.kernels.start(blank, _ACTIVE, np.array([self.seed]), self.state)
        self.roles: tuple[int, ...] = tuple(self.state["role"][0].tolist())
        self.notes = [""] * seats
        self.events: list[Json] = [{"kind": "start"}]
        self.origins: list[Origin] = []  # one for each move in `events`
        self.order: tuple[int, ...] = self._order()
        self.read_state()
        self._begin()

    def read_state(self) -> None:
        """Copies out what is read often. It must follow any change to `state`."""
        state, kernels, seats = self.state, self.game.kernels, self.game.seats
        flags, self.turn, self.done = progress(state, seats)
        self.reason = ending(state) if self.done else ""
        self._pending = tuple([seat for seat in self.order if flags[seat]])
        rows, everyone, by_seat = _every_seat(seats, kernels.view_record.itemsize)
        views = bytearray(by_seat.size)  # `np.empty` is slow to start with a record's dtype
        kernels.look(state, rows, everyone, np.ndarray(seats, kernels.view_record, views))
        self._packed: tuple[bytes, ...] = by_seat.unpack(views)

    @property
    def pending(self) -> list[int]:
        """The seats that have to move, in the order of the log. Empty once the game is over."""
        return list(self._pending)

    def view(self, seat: int) -> ViewT:
        """All that the seat may know now."""
        seats = self.game.seats
        if type(seat) is not int or not 0 <= seat < seats:
            seat = check_integer("seat", seat, 0, seats - 1)
        return self._view(seat, self._packed[seat])

    def check(self, seat: int, move: Move | Mapping[str, Any]) -> MoveT:
        """The move as the rules would play it, or IllegalMove. Changes nothing."""
        if not is_integer(seat) or seat not in self._pending:
            raise IllegalMove(f"seat {brief(seat)} has no move to make; {self._who_moves()}")
        return self._check(seat, move)

    def play(self, moves: Mapping[int, Move | Mapping[str, Any]]) -> dict[int, MoveT]:
        """Resolves a turn from every pending seat's move, or raises and changes nothing.

        A move is a `Move` or its JSON object. Returns the moves as the rules played them.
        """
        pending = self._pending
        if not isinstance(moves, (dict, Mapping)):
            raise IllegalMove(f"moves must be a dict from seat to move, not {brief(moves)}")
        if not pending or moves.keys() != set(pending):
            raise IllegalMove(f"got moves for seats {brief(list(moves))}; {self._who_moves()}")
        checked = {}
        for seat in pending:
            try:
                checked[seat] = self._check(seat, moves[seat])
            except IllegalMove as error:
                raise IllegalMove(f"seat {seat}: {error}") from None
        self.origins += [move.origin for move in checked.values()]
        self._resolve(checked)
        return checked

    def cut_short(self) -> None:
        """The deadline ending. It does nothing to a finished game."""
        if not self.done:
            self.state["cut_short"] = True
            self._cut_short()

    def fork(self) -> Self:
        """An independent copy, with whatever a subclass keeps.

        The two share the entries of `events`, so replace an entry and never edit it in place.
        """
        return independent_copy(self, _FIXED, (self.events, self.notes, self.origins))

    def results(self) -> Json:
        """The outcome, as a replay stores it."""
        return self.results_of(self.state, self.names)

    def move_places(self) -> list[int]:
        """Where `events` has the moves, since other events may name a seat as well."""
        places = move_places(self.events, self.origins)
        if len(places) != len(self.origins):
            raise ValueError(
                f"{self.game.title} played {len(self.origins)} moves and logged {len(places)}; "
                "give each move one event with `seat` and `scripted`, and no other event both"
            )
        return places

    def replay(self, *, notebooks: bool = True) -> Json:
        """The replay file. It holds the seed and every secret, so no seat may see it early."""
        events, moves = copy.deepcopy(self.events), self.move_places()
        if not notebooks:
            for place in moves:
                events[place].pop(self.notes_key, None)
        return {
            "protocol": f"{self.game.name}.replay.v1",
            "names": list(self.aliases),
            "policyNames": list(self.names),
            "config": {**self._replay_config(), "seed": self.seed, "sampled": True},
            "events": events,
            "results": self.results(),
            "scenario": self.scenario(),
            "origins": list(self.origins),
        }

    def public_replay(self) -> Json:
        """The replay without notebooks and, while the game runs, with only what all seats know."""
        replay = self.replay(notebooks=False)
        if not self.done:
            del replay["config"]["seed"], replay["results"]
            self._seal(replay)
        return replay

    def _who_moves(self) -> str:
        if self.done:
            return "the game is over, so start another"
        return f"this turn takes one move from each of the seats {sorted(self.pending)}"

    # What every game supplies.

    @abstractmethod
    def scenario(self) -> Json:
        """All that the seed dealt."""

    @abstractmethod
    def _view(self, seat: int, packed: bytes) -> ViewT: ...

    def _read(self, fields: Mapping[str, Any], view: ViewT) -> MoveT:
        """The move of a JSON object that may hold anything, or IllegalMove."""
        raise NotImplementedError(f"{type(self).__name__} needs `_read`, or a `_check` of its own")

    def _action(self, move: MoveT) -> Sequence[int]:
        """A legal move as one choice for each head."""
        raise NotImplementedError(f"{type(self).__name__} needs `_action`, or its own `_resolve`")

    # What a game overrides if its players speak, or its turns are more than its action heads.

    def _begin(self) -> None:
        """Called once the game is dealt."""

    def _order(self) -> tuple[int, ...]:
        """The seats in the order in which their moves are logged."""
        return tuple(range(self.game.seats))

    def _check(self, seat: int, move: Move | Mapping[str, Any]) -> MoveT:
        """A new move object, with the origin and the repairs of the old one."""
        if isinstance(move, Move):
            checked = self._read(move.to_json(), self.view(seat))
            checked.origin, checked.repairs = move.origin, move.repairs
            return checked
        if not isinstance(move, Mapping):
            raise IllegalMove(f"a move is a Move or its JSON object, not {brief(move)}")
        return self._read(move, self.view(seat))

    def _resolve(self, moves: dict[int, MoveT]) -> None:
        seats, heads = self.game.seats, len(self.game.encoding(self.config).heads)
        actions = np.zeros((1, seats, heads), np.int8)
        for seat, move in moves.items():
            actions[0, seat] = self._action(move)
            self._log_move(seat, move)
        active, masked = np.ones(1, np.bool_), np.zeros((1, seats), np.bool_)
        self.game.kernels.play(active, actions, self.state, masked)
        self.read_state()
        self._log_outcome()

    def _cut_short(self) -> None:
        """Scores stay as they stand."""
        self.state["done"], self.state["pending"] = True, False
        self.read_state()
        self._log_outcome()

    # What a game overrides to match the formats of an existing implementation.

    def _log_move(self, seat: int, move: MoveT) -> None:
        """Called before the turn is resolved. A move with `notes` replaces the seat's notebook."""
        fields = {logged_key(key): value for key, value in move.to_json().items()}
        if notes := cut(fields.pop("notes", ""), MAX_NOTES):
            self.notes[seat] = fields["notes"] = notes
        whose = {"kind": "move", "turn": self.turn, "seat": seat}
        self.events.append({**whose, **fields, "scripted": move.origin in SCRIPTED})

    def _log_outcome(self) -> None:
        """Called after each turn, and after a deadline that plays none."""
        if self.done:
            self.events.append({"kind": "end", "turn": self.turn, "text": self.reason})

    @staticmethod
    def results_of(state: Array, names: Sequence[str]) -> Json:
        """The results object of an array of one state record."""
        return {"names": list(names), "scores": state["score"][0].tolist(), "reason": ending(state)}

    def hidden_facts(self, view: ViewT) -> Json:
        """What a researcher needs to grade the move from that view, such as the truth."""
        return {}

    def table_state(self) -> Json:
        """The originals' picture for spectators. It shows notebooks and private talk."""
        return {}

    def logged_move(self, seat: int, event: Json) -> Move | Json:
        """The move that an event records for a pending seat. The event may hold anything."""
        return with_plain_keys(event)

    def own_prose(self, event: Json) -> bool:
        """Whether the event's text is the game's prose, which the originals word otherwise."""
        return False

    def _seal(self, replay: Json) -> None:
        """Removes from a running game's events and scenario all that some seat may not know."""
        moves = set(move_places(replay["events"], replay["origins"]))
        fields = [*map(logged_key, self.public_keys)]
        for place, event in enumerate(replay["events"]):
            # The seat that another event names, as when it is dealt a role, may be a secret.
            public = (*(OWN_KEYS if place in moves else ("kind", "turn")), *fields)
            replay["events"][place] = {key: event[key] for key in event if key in public}
        replay["scenario"] = {}

    def _replay_config(self) -> Json:
        return self.config.model_dump()


AnyEpisode: TypeAlias = Episode[Any, Any, Any]
_blank = functools.cache(checked_blank)


@functools.cache
def _every_seat(seats: int, view_size: int) -> tuple[Array, Array, struct.Struct]:
    """The rows and seats to look from, and what cuts the views apart."""
    return np.zeros(seats, np.int64), np.arange(seats), struct.Struct(f"{view_size}s" * seats)


def _check_names(names: Sequence[str], seats: int) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or [type(name) for name in names] != [str] * seats:
        raise ValueError(f"names must be a list of {seats} strings, not {brief(names)}")
    return tuple(cut(name, len(name)) for name in names)
