"""One trial in words: its prose, speech and notebooks, around the numeric rules."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from cogsuite.base.errors import IllegalMove, brief
from cogsuite.core import episode
from cogsuite.core.episode import Json
from cogsuite.core.records import offsets
from cogsuite.language.text import MAX_NOTES, cut, one_line, trim
from tribunal_env import baselines, prose, rules, telling
from tribunal_env.case import DIVERTS, MAX_STRENGTH, SUSPECTS
from tribunal_env.config import Config
from tribunal_env.moves import (
    CALL_NAMES,
    MAX_ARGUMENT,
    MAX_REASON,
    MAX_WHISPER,
    Argue,
    Move,
    Vote,
    Whisper,
    signal_of,
)
from tribunal_env.replies import (
    kind_of_move,
    match_cards,
    read_move,
    require_argument,
    require_vote,
    vote_word,
)
from tribunal_env.rules import (
    FELLOWS,
    JUROR,
    JURORS,
    NO_CARD,
    SEATS,
    SIDES,
    SILENCE,
    UNDECIDED,
    is_heard,
)
from tribunal_env.view import CARD_IDS, PHASES, POINTS, VIEW, Card, Case, Speech, View

_ROW = struct.Struct("4b")  # cheaper than np.array on lists
_IDLE = _ROW.pack(NO_CARD, NO_CARD, UNDECIDED, SILENCE)
_ROUND, _ROLE = offsets(VIEW, "round", "role")
_ROUNDS, _PHASE, _DEALT = offsets(VIEW, "court.rounds", "court.phase", "court.dealt")
_LISTENERS = [
    [juror for juror in range(JURORS) if each in FELLOWS[juror]] for each in range(JURORS)
]


class Trial(episode.Episode[Config, View, Move]):
    """`tribunal_env.Episode` is this, with the original's log and results."""

    public_keys = ("introduce", "argument")

    def scenario(self) -> Json:
        return {
            "roles": list(self.roles),
            "case": self.case.to_json(),
            "dealt": self.state["court"]["dealt"][0].tolist(),
            "truth": finding(self.state["case"]["guilty"][0]),
            "culprit": prose.SUSPECTS[self._culprit],
            "deck": [{**card.face(), "holder": card.side} for card in self.deck],
        }

    def hidden_facts(self, view: View) -> Json:
        truth = finding(self.state["case"]["guilty"][0])
        return {"truth": truth, "hand": [card.face() for card in view.held]}

    def _begin(self) -> None:
        case, config = self.state["case"][0], self.config
        suspects = tuple(case["suspects"][:SUSPECTS].tolist())
        accused, self._culprit = suspects[case["accused"]], suspects[case["culprit"]]
        facts = self._facts = prose.Facts._make((*case["setting"].tolist(), suspects, accused))
        names = tuple(prose.SUSPECTS[suspect] for suspect in suspects)
        self.case = Case(
            prose.title(facts),
            prose.SUSPECTS[accused],
            prose.charge(facts),
            prose.brief(facts),
            names,
        )
        others = [suspect for suspect in suspects if suspect != accused]
        dealt = zip(*(case[key][: config.cards].tolist() for key in _CARD_FIELDS), strict=True)
        self.deck = [
            Card(
                CARD_IDS[number],
                prose.KINDS[kind],
                card_class % MAX_STRENGTH + 1,
                POINTS[card_class // MAX_STRENGTH],
                prose.card_text(
                    facts, number, kind, form, others[other] if form == DIVERTS else accused
                ),
                holder,
            )
            for number, (kind, card_class, form, other, holder) in enumerate(dealt)
        ]
        self._hands = [tuple([c for c in self.deck if c.side == place]) for place in range(SEATS)]
        self._options = (
            config.closing_whispers,
            config.private_cards,
            config.jury_reward == "shared",
        )
        self.record: tuple[Card, ...] = ()
        self.transcript: tuple[Speech, ...] = ()
        self._heard: tuple[tuple[Speech, ...], ...] = ((),) * SEATS
        self._whispers: tuple[Speech, ...] = ()  # kept only with private cards

    @property
    def _phase(self) -> str:
        return PHASES[self._packed[0][_PHASE]]

    def _order(self) -> tuple[int, ...]:
        return tuple(self.state["order"][0].tolist())

    def _view(self, seat: int, packed: bytes) -> View:
        """The record says who the seat is and where the trial stands, and the words follow it."""
        role, dealt = packed[_ROLE], (packed[_DEALT], packed[_DEALT + 1])
        closing_whispers, private_cards, shared_reward = self._options
        # By position, in the order of View's fields, which is twice as fast as by name.
        return View(
            seat, self.aliases, packed[_ROUND], self.notes[seat], packed,
            self.order, role, self.case, packed[_ROUNDS], PHASES[packed[_PHASE]], self.reason,
            dealt, self.record, self.transcript, self._hands[self.order.index(seat)],
            self._heard[seat], closing_whispers, private_cards, shared_reward,
            self._whispers if role == JUROR else (),
        )  # fmt: skip

    def _check(self, seat: int, move: episode.Move | Mapping[str, Any]) -> Move:
        role = self.roles[seat]
        kind, hand = kind_of_move(role, self._phase), self._hands[self.order.index(seat)]
        if not isinstance(move, kind):
            if not isinstance(move, Mapping):
                raise IllegalMove(f"this turn takes {kind.__name__} or its JSON, not {brief(move)}")
            move = read_move(move, kind, hand)
        checked: Move
        if isinstance(move, Argue):
            argument = require_argument(_tidy(move.argument, MAX_ARGUMENT))
            checked = Argue(match_cards(_card_ids(move.introduce), hand)[0], argument)
        elif isinstance(move, Whisper):
            checked = Whisper(_tidy(move.whisper, MAX_WHISPER), vote_word(move.lean) or "undecided")
        else:
            checked = Vote(require_vote(move.vote), _tidy(move.reason, MAX_REASON))
        checked.notes = _tidy(move.notes, MAX_NOTES)
        checked.origin, checked.repairs = move.origin, move.repairs
        return checked

    def _resolve(self, moves: dict[int, Move]) -> None:
        rows = [_IDLE] * SEATS
        for seat, move in moves.items():
            rows[seat] = _ROW.pack(*self._apply(seat, move))
            self._log_move(seat, move)
        self._deliver_whispers(moves)
        rules.resolve_one(
            self.state, np.ndarray((SEATS, _ROW.size), np.int8, bytearray().join(rows))
        )
        self.read_state()
        self._log_outcome()

    def _apply(self, seat: int, move: Move) -> tuple[int, int, int, int]:
        """Keeps the move's words, and returns the rest as a row for the rules."""
        if move.notes:
            self.notes[seat] = move.notes
        if isinstance(move, Argue):
            first, second, *_ = *map(self._introduce, move.introduce), NO_CARD, NO_CARD
            self.transcript += (Speech(self.turn, seat, move.argument),)
            return first, second, UNDECIDED, signal_of(move.argument)
        if isinstance(move, Whisper):
            signal = signal_of(move.whisper)
            if private := self.config.private_cards:
                signal = signal or telling.signal_of(move.whisper, private, self.turn)
            return NO_CARD, NO_CARD, CALL_NAMES.index(move.lean), signal
        return NO_CARD, NO_CARD, CALL_NAMES.index(move.vote), SILENCE

    def _deliver_whispers(self, moves: dict[int, Move]) -> None:
        """Unlike a signal, a whisper's words stay in a view until the next ones arrive."""
        jury, turn, config = self.order[SIDES:], self.turn, self.config
        if self._phase != "argument" or not is_heard(turn, config.rounds, config.closing_whispers):
            return
        heard: list[tuple[Speech, ...]] = [()] * SEATS
        for speaker, seat in enumerate(jury):
            if text := cast(Whisper, moves[seat]).whisper:
                speech = Speech(turn, seat, text)
                self._whispers += (speech,) if config.private_cards else ()
                for listener in _LISTENERS[speaker]:
                    heard[jury[listener]] += (speech,)
        self._heard = tuple(heard)

    def _introduce(self, card_id: str) -> int:
        number = CARD_IDS.index(card_id)
        held = self.deck[number]
        shown = self.deck[number] = Card(*held[:-1], self.turn)
        self.record += (shown,)
        self._hands[held.side] = tuple([shown if c is held else c for c in self._hands[held.side]])
        return number

    def _cut_short(self) -> None:
        rules.open_ballot_one(self.state)
        self.read_state()
        votes = {seat: baselines.tally(self.view(seat)) for seat in self.pending}
        for vote in votes.values():
            vote.origin = "fallback"
        self.play(votes)


_CARD_FIELDS = ("kind", "class", "form", "other", "holder")


def finding(guilty: bool) -> str:
    return "guilty" if guilty else "not_guilty"


def _card_ids(ids: Sequence[str]) -> Sequence[str]:
    if not isinstance(ids, (list, tuple)) or not all(isinstance(each, str) for each in ids):
        raise IllegalMove(f'"introduce" must be a list of ids such as ["E1"], not {brief(ids)}')
    return ids


def _tidy(text: str, limit: int) -> str:
    if not isinstance(text, str):
        raise IllegalMove(f"speech and notes must be text, not {brief(text)}")
    if len(text) <= limit and text.isprintable():
        return text.strip(" ")
    return trim(cut(trim(one_line(text)), limit))
