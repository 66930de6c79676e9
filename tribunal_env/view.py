"""What one seat may know: the court, its own cards, and the whispers that it has heard."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cogsuite.core import episode
from cogsuite.core.episode import Json
from cogsuite.kernels import Array, Record, inlined, kernel
from cogsuite.kernels.byte_ranges import copy_bytes
from tribunal_env.case import CARDS, CLASSES, MAX_STRENGTH
from tribunal_env.rules import COURT, FELLOWS, HELD, JUROR, JURORS, MAX_ROUNDS, SIDES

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
        # These two are 0 but for a juror with private cards.
        ("private", "i1", CLASSES),
        ("whispers", "i1", (MAX_ROUNDS, JURORS)),  # its own signal, and then as in `heard`
    ]
)
_NO_CARDS, _NO_WHISPERS = np.zeros(CLASSES, np.int8), np.zeros((MAX_ROUNDS, JURORS), np.int8)


@inlined
def see(game: Record, seat: int, view: Record) -> None:
    view["round"] = game["turn"]
    copy_bytes(view["court"], 0, game["court"])
    change_seat(game, seat, np.uint8(game["role"][seat]), view)
    see_private(game, seat, view)


@inlined
def change_seat(game: Record, seat: int, role: Any, view: Record) -> None:
    """Turns any seat's view into that of `seat`, which has that role, but for `see_private`."""
    view["role"] = role
    copy_bytes(view["hand"], 0, game["hand"][role])
    copy_bytes(view["heard"], 0, game["heard"][seat])


@inlined
def see_private(game: Record, seat: int, view: Record) -> None:
    copy_bytes(view["private"], 0, _NO_CARDS)
    copy_bytes(view["whispers"], 0, _NO_WHISPERS)
    if game["court"]["private_cards"] and game["role"][seat] == JUROR:
        juror = int(game["order"][SIDES + 1] == seat) + 2 * int(game["order"][SIDES + 2] == seat)
        copy_bytes(view["private"], 0, game["private"][juror])
        for round_ in range(MAX_ROUNDS):
            view["whispers"][round_, 0] = game["whispered"][round_, juror]
            for other in range(JURORS - 1):
                view["whispers"][round_, 1 + other] = game["whispered"][
                    round_, FELLOWS[juror, other]
                ]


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
    side: int  # who was dealt it: a side, or for a private card SIDES plus the juror's index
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
    held = 0
    for card in cards:
        if card.round == HELD:
            held |= CARD_SETS[card.id]
    return held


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
    """All that one seat may know of a trial."""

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
    hand: tuple[Card, ...]  # shown cards included; a juror's are its private cards
    heard: tuple[Speech, ...]  # the latest whispers of the others; empty for an advocate
    closing_whispers: bool
    private_cards: int = 0  # how many each juror has
    shared_reward: bool = False
    whispers: tuple[Speech, ...] = ()  # all the jury's so far, for a juror with private cards

    @property
    def jury_index(self) -> int:
        """Its place among the jurors, from 0, or -1 for an advocate."""
        return max(self.order.index(self.seat) - SIDES, -1)

    @property
    def cards(self) -> int:
        """How many there are in the deck."""
        return sum(self.dealt) + JURORS * self.private_cards

    @property
    def held(self) -> tuple[Card, ...]:
        """Its cards that have not been shown, which an advocate can still introduce."""
        return tuple(card for card in self.hand if card.round == HELD)

    @property
    def known(self) -> tuple[Card, ...]:
        """The record, and the seat's own cards that are not in it."""
        return self.record + self.held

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
            "heard": list(map(self._whisper_json, self.heard)),
            **self._private_json(),
            "notes": self.notes,
        }

    def _whisper_json(self, whisper: Speech) -> Json:
        _, seat, text = whisper
        return {"juror": self.order.index(seat) - SIDES, "name": self.aliases[seat], "text": text}

    def _private_json(self) -> Json:
        if not self.private_cards:
            return {}
        whispers = [{"round": each.round, **self._whisper_json(each)} for each in self.whispers]
        return {"privateCards": self.private_cards, "whispers": whispers}
