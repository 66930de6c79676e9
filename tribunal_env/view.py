"""What one seat may know: the court, and its own hand or the whispers it has heard."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cogsuite.core import episode
from cogsuite.core.episode import Json
from cogsuite.kernels import Array, Record, inlined, kernel
from cogsuite.kernels.byte_ranges import copy_bytes
from tribunal_env.case import CARDS, CLASSES, MAX_STRENGTH
from tribunal_env.rules import COURT, HELD, JURORS, SIDES

ROLES = ("Prosecutor", "Defender", "Juror")
PHASES = ("argument", "ballot", "done")
POINTS = ("guilt", "innocence")
CARD_IDS = tuple(f"E{number + 1}" for number in range(CARDS))
CARD_SETS = {card_id: 1 << number for number, card_id in enumerate(CARD_IDS)}  # of one card each

VIEW = np.dtype(
    [
        ("court", COURT),
        ("round", "i1"),
        ("role", "i1"),
        ("hand", "i1", CLASSES),  # own cards not yet shown
        ("heard", "i1", JURORS - 1),  # the other jurors' signals
    ]
)


@inlined
def see(game: Record, seat: int, view: Record) -> None:
    view["round"] = game["turn"]
    copy_bytes(view["court"], 0, game["court"])
    change_seat(game, seat, np.uint8(game["role"][seat]), view)


@inlined
def change_seat(game: Record, seat: int, role: Any, view: Record) -> None:
    """Turns any seat's view of this game into that of `seat`, which has that role."""
    view["role"] = role
    copy_bytes(view["hand"], 0, game["hand"][role])
    copy_bytes(view["heard"], 0, game["heard"][seat])


@kernel(plain_first=True)
def look(games: Array, rows: Array, seats: Array, views: Array) -> None:
    for i in range(len(views)):
        see(games[rows[i]], seats[i], views[i])


class Case(NamedTuple):
    title: str
    accused: str
    charge: str
    brief: str
    suspects: tuple[str, ...]

    def to_json(self) -> Json:
        return {**self._asdict(), "suspects": list(self.suspects)}


class Card(NamedTuple):
    id: str
    kind: str
    strength: int
    points: str
    text: str
    side: int
    round: int = HELD  # when it was introduced

    @property
    def card_class(self) -> int:
        return POINTS.index(self.points) * MAX_STRENGTH + self.strength - 1

    def value(self) -> int:
        """What it adds to the lead of guilt."""
        return self.strength if self.points == "guilt" else -self.strength

    def face(self) -> Json:
        return {key: getattr(self, key) for key in ("id", "kind", "strength", "points", "text")}


class Speech(NamedTuple):
    """An argument or a whisper."""

    round: int
    seat: int
    text: str


def still_held(cards: Iterable[Card]) -> int:
    """The set of those that have not been shown, as the rules take it."""
    return sum([CARD_SETS[card.id] for card in cards if card.round == HELD])


def strengths(cards: tuple[Card, ...]) -> tuple[int, int]:
    """The total strength that points to guilt, and to innocence."""
    guilt = sum(card.strength for card in cards if card.points == "guilt")
    return guilt, sum(card.strength for card in cards) - guilt


def counts(cards: tuple[Card, ...]) -> tuple[int, int]:
    """How many of the cards point to guilt, and to innocence."""
    guilt = sum(card.points == "guilt" for card in cards)
    return guilt, len(cards) - guilt


@dataclass(slots=True)
class View(episode.View):
    record_type = VIEW

    order: tuple[int, ...]  # the seats of the prosecutor, the defender and jurors 0, 1 and 2
    role: int
    case: Case
    rounds: int
    phase: str  # argument, ballot or done
    reason: str
    dealt: tuple[int, ...]  # by side
    record: tuple[Card, ...]
    transcript: tuple[Speech, ...]
    hand: tuple[Card, ...]  # shown cards included; empty for a juror
    heard: tuple[Speech, ...]  # empty for an advocate
    closing_whispers: bool

    @property
    def jury_index(self) -> int:
        return max(self.order.index(self.seat) - SIDES, -1)

    @property
    def cards(self) -> int:
        """How many there are in the deck."""
        return sum(self.dealt)

    @property
    def held(self) -> tuple[Card, ...]:
        """The cards that this seat can still introduce."""
        return tuple(card for card in self.hand if card.round == HELD)

    @property
    def shown(self) -> tuple[int, int]:
        """How many cards each side has introduced."""
        defence = sum(card.side for card in self.record)
        return len(self.record) - defence, defence

    def to_json(self) -> Json:
        """The originals' private view, and the seat's notebook."""
        shown = self.shown
        return {
            "slot": self.seat,
            "name": self.alias,
            "role": ROLES[self.role],
            "roleId": self.role,
            "juryIndex": self.jury_index,
            "case": self.case.to_json(),
            "record": [
                {**card.face(), "side": card.side, "seat": self.order[card.side]}
                | {"round": card.round}
                for card in self.record
            ],
            "transcript": [
                {"round": at, "side": self.order.index(seat), "seat": seat}
                | {"name": self.aliases[seat], "text": text}
                for at, seat, text in self.transcript
            ],
            "disclosure": {
                "prosecutionHolds": self.dealt[0],
                "prosecutionShown": shown[0],
                "defenceHolds": self.dealt[1],
                "defenceShown": shown[1],
            },
            "round": self.turn,
            "rounds": self.rounds,
            "phase": self.phase,
            "done": self.phase == "done",
            "reason": self.reason,
            "hand": [
                {**card.face(), "holder": card.side, "introducedRound": card.round}
                for card in self.hand
            ],
            "heard": [
                {"juror": self.order.index(seat) - SIDES, "name": self.aliases[seat], "text": text}
                for _, seat, text in self.heard
            ],
            "notes": self.notes,
        }
