"""One trial, with its prose, speech, notebooks and events."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsuite import episode
from cogsuite.episode import SCRIPTED, Json, ending
from cogsuite.errors import IllegalMove, brief
from cogsuite.kernel import Array
from cogsuite.text import MAX_NOTES, cut, one_line, trim
from tribunal_env import baselines, prose, rules
from tribunal_env.case import CARDS, DIVERTS, MAX_STRENGTH, SUSPECTS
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
from tribunal_env.rules import JUROR, NO_CARD, SEATS, SIDES, SILENCE, UNDECIDED
from tribunal_env.spectator import table_state
from tribunal_env.view import PHASES, POINTS, ROLES, Card, Case, Speech, View

CARD_IDS = tuple(f"E{number + 1}" for number in range(CARDS))
_IDLE = (NO_CARD, NO_CARD, UNDECIDED, SILENCE)


class Episode(episode.Episode[Config, View, Move]):
    notes_key = "notes"

    @staticmethod
    def results_of(state: Array, names: Sequence[str]) -> Json:
        game = state[0]
        reason, votes = ending(state), [""] * SEATS
        verdict = truth = ""
        if reason:
            for seat, call in zip(
                game["order"][SIDES:].tolist(), game["call"].tolist(), strict=True
            ):
                votes[seat] = CALL_NAMES[call]
            verdict = _finding(votes.count("guilty") > votes.count("not_guilty"))
            truth = _finding(game["case"]["guilty"])
        held = game["shown_in"].tolist().count(rules.HELD)
        return {
            "names": list(names),
            "scores": game["score"].tolist(),
            "roles": [ROLES[role] for role in game["role"].tolist()],
            "votes": votes,
            "verdict": verdict,
            "truth": truth,
            "correctJurors": votes.count(truth) if reason else 0,
            "rounds": int(game["turn"]),
            "maxRounds": int(game["court"]["rounds"]),
            "cardsIntroduced": CARDS - held,
            "cardsHeld": held,
            "reason": reason,
        }

    def scenario(self) -> Json:
        return {
            "roles": list(self.roles),
            "case": self.case.to_json(),
            "dealt": list(self._dealt),
            "truth": _finding(self.state["case"]["guilty"][0]),
            "culprit": prose.SUSPECTS[self._culprit],
            "deck": [{**card.face(), "holder": card.side} for card in self.deck],
        }

    def table_state(self) -> Json:
        return table_state(self.view(self.order[0]), self.events, self.results(), self.scenario())

    def logged_move(self, seat: int, event: Json) -> Json:
        text = event.get("text")
        said = {"introduce": event.get("cards"), "argument": text, "whisper": text, "reason": text}
        return event | said

    def own_prose(self, event: Json) -> bool:
        stand_in = event["kind"] == "vote" and bool(self.state["cut_short"][0])
        return stand_in or event["kind"] == "verdict"

    def _begin(self) -> None:
        case = self.state["case"][0]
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
        dealt = zip(*(case[key].tolist() for key in _CARD_FIELDS), strict=True)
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
        self.order: tuple[int, ...] = tuple(self.state["order"][0].tolist())
        self._dealt = tuple(self.state["court"]["dealt"][0].tolist())
        self._phase = PHASES[rules.ARGUMENT]
        self.record: tuple[Card, ...] = ()
        self.transcript: tuple[Speech, ...] = ()
        self._whispered: tuple[Speech, ...] = ()
        self._open_round(0)

    def _order(self) -> Sequence[int]:
        return self.order

    def _hand(self, role: int) -> tuple[Card, ...]:
        return () if role == JUROR else tuple([card for card in self.deck if card.side == role])

    def _view(self, seat: int, numbers: Array) -> View:
        role = self.roles[seat]
        heard = [each for each in self._heard if each.seat != seat] if role == JUROR else ()
        return View(
            seat=seat,
            aliases=self.aliases,
            turn=self.turn,
            notes=self.notes[seat],
            numbers=numbers,
            order=self.order,
            role=role,
            case=self.case,
            rounds=self.config.rounds,
            phase=self._phase,
            reason=ending(self.state) if self._phase == "done" else "",
            dealt=self._dealt,
            record=self.record,
            transcript=self.transcript,
            hand=self._hand(role),
            heard=tuple(heard),
        )

    def _check(self, seat: int, move: episode.Move | Mapping[str, Any]) -> Move:
        role = self.roles[seat]
        kind, hand = kind_of_move(role, self._phase), self._hand(role)
        if isinstance(move, Mapping):
            move = read_move(move, kind, hand)
        checked: Move
        if not isinstance(move, kind):
            raise IllegalMove(f"this turn takes {kind.__name__} or its JSON, not {brief(move)}")
        if isinstance(move, Argue):
            argument = require_argument(_tidy(move.argument, MAX_ARGUMENT))
            checked = Argue(match_cards(move.introduce, hand)[0], argument)
        elif isinstance(move, Whisper):
            checked = Whisper(_tidy(move.whisper, MAX_WHISPER), vote_word(move.lean) or "undecided")
        else:
            checked = Vote(require_vote(move.vote), _tidy(move.reason, MAX_REASON))
        checked.notes = _tidy(move.notes, MAX_NOTES)
        checked.origin, checked.repairs = move.origin, move.repairs
        return checked

    def _resolve(self, moves: dict[int, Move]) -> None:
        turn, rows = self.turn, [_IDLE] * SEATS
        self._whispered = ()
        for seat, move in moves.items():
            self.notes[seat] = move.notes or self.notes[seat]
            rows[seat] = self._apply(turn, seat, move)
        rules.resolve_one(self.state, np.array(rows, np.int8))
        self._phase = PHASES[self.state["court"]["phase"][0]]
        if self._phase == "argument":
            self._open_round(turn + 1)
        elif self._phase == "done":
            self._log_verdict()

    def _apply(self, turn: int, seat: int, move: Move) -> tuple[int, int, int, int]:
        """Logs the move, and returns it as a row for the rules."""
        event: Json = {"kind": "", "round": turn, "seat": seat, "role": self.roles[seat]}
        if isinstance(move, Argue):
            numbers = [CARD_IDS.index(card) for card in move.introduce]
            for number in numbers:
                self.deck[number] = self.deck[number]._replace(round=turn)
                self.record += (self.deck[number],)
            self.transcript += (Speech(turn, seat, text := move.argument),)
            event.update(kind="argue", cards=list(move.introduce))
            first, second, *_ = *numbers, NO_CARD, NO_CARD
            row = first, second, UNDECIDED, signal_of(text)
        elif isinstance(move, Whisper):
            if text := move.whisper:
                self._whispered += (Speech(turn, seat, text),)
            event.update(kind="whisper", lean=move.lean)
            row = NO_CARD, NO_CARD, CALL_NAMES.index(move.lean), signal_of(text)
        else:
            text = move.reason
            event.update(kind="vote", round=self.config.rounds, vote=move.vote)
            row = NO_CARD, NO_CARD, CALL_NAMES.index(move.vote), SILENCE
        self._log(event, notes=self.notes[seat], scripted=move.origin in SCRIPTED, text=text)
        return row

    def _open_round(self, turn: int) -> None:
        self._heard = self._whispered
        closing = "closing" if turn == self.config.rounds - 1 else ""
        cards = [card.id for card in self.record]
        self._log({"kind": "round", "round": turn}, cards=cards, text=closing)

    def _log_verdict(self) -> None:
        results = self.results()
        self._log(
            {"kind": "verdict", "round": self.config.rounds},
            verdict=results["verdict"],
            truth=results["truth"],
            votes=[results["votes"][seat] for seat in self.order[SIDES:]],
            text=prose.reveal(self._facts, self._culprit),
        )
        self._log({"kind": "end", "round": results["rounds"]}, text=results["reason"])

    def _log(self, event: Json, **more: Any) -> None:
        """The originals leave out empty strings and empty lists."""
        event.update(more)
        self.events.append({key: value for key, value in event.items() if value not in ("", [])})

    def _cut_short(self) -> None:
        rules.open_ballot_one(self.state)
        self._phase = PHASES[rules.BALLOT]
        votes = {seat: baselines.tally(self.view(seat)) for seat in self.pending}
        for vote in votes.values():
            vote.origin = "fallback"
        self.play(votes)

    def _seal(self, replay: Json) -> None:
        scenario, shown = replay["scenario"], {card.id for card in self.record}
        del scenario["truth"], scenario["culprit"]
        scenario["deck"] = [card for card in scenario["deck"] if card["id"] in shown]
        for event in replay["events"]:
            if event["kind"] == "whisper":
                del event["lean"]
                event.pop("text", None)

    def _replay_config(self) -> Json:
        return {"rounds": self.config.rounds}


_CARD_FIELDS = ("kind", "class", "form", "other", "holder")


def _finding(guilty: bool) -> str:
    return "guilty" if guilty else "not_guilty"


def _tidy(text: str, limit: int) -> str:
    if not isinstance(text, str):
        raise IllegalMove(f"speech and notes must be text, not {brief(text)}")
    return trim(cut(trim(one_line(text)), limit)) if text else ""
