"""A trial with the original's event log, results and replay file."""

from collections.abc import Sequence

from cogsuite.core.episode import SCRIPTED, Json, ending
from cogsuite.kernels import Array
from tribunal_env import prose
from tribunal_env.compat.spectator import table_state
from tribunal_env.episode import Trial, finding
from tribunal_env.moves import CALL_NAMES, Argue, Move, Whisper
from tribunal_env.rules import SEATS, SIDES
from tribunal_env.view import ROLES


class Episode(Trial):
    """One trial. It has the arguments and the methods of `cogsuite.Episode`."""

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
            verdict = finding(votes.count("guilty") > votes.count("not_guilty"))
            truth = finding(game["case"]["guilty"])
        court = game["court"]
        dealt, shown = sum(court["dealt"].tobytes()), sum(court["shown"].tobytes())
        return {
            "names": list(names),
            "scores": game["score"].tolist(),
            "roles": [ROLES[role] for role in game["role"].tolist()],
            "votes": votes,
            "verdict": verdict,
            "truth": truth,
            "correctJurors": votes.count(truth) if reason else 0,
            "rounds": int(game["turn"]),
            "maxRounds": int(court["rounds"]),
            "cardsIntroduced": shown,
            "cardsHeld": dealt - shown,
            "reason": reason,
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
        super()._begin()
        self._open_round()

    def _log_move(self, seat: int, move: Move) -> None:
        event: Json = {"kind": "argue", "round": self.turn, "seat": seat, "role": self.roles[seat]}
        if isinstance(move, Argue):
            text = move.argument
            if move.introduce:
                event["cards"] = list(move.introduce)
        elif isinstance(move, Whisper):
            text = move.whisper
            event["kind"], event["lean"] = "whisper", move.lean
        else:
            text = move.reason
            event["kind"], event["round"], event["vote"] = "vote", self.config.rounds, move.vote
        # The original leaves out empty strings and empty lists.
        if notes := self.notes[seat]:
            event["notes"] = notes
        event["scripted"] = move.origin in SCRIPTED
        if text:
            event["text"] = text
        self.events.append(event)

    def _log_outcome(self) -> None:
        if self.done:
            self._log_verdict()
        elif self.turn < self.config.rounds:
            self._open_round()

    def _open_round(self) -> None:
        event: Json = {"kind": "round", "round": self.turn}
        if self.record:
            event["cards"] = [card.id for card in self.record]
        if self.turn == self.config.rounds - 1:
            event["text"] = "closing"
        self.events.append(event)

    def _log_verdict(self) -> None:
        results = self.results()
        verdict = {
            "kind": "verdict",
            "round": self.config.rounds,
            "verdict": results["verdict"],
            "truth": results["truth"],
            "votes": [results["votes"][seat] for seat in self.order[SIDES:]],
            "text": prose.reveal(self._facts, self._culprit),
        }
        self.events += verdict, {"kind": "end", "round": self.turn, "text": self.reason}

    def _seal(self, replay: Json) -> None:
        scenario, shown = replay["scenario"], {card.id for card in self.record}
        del scenario["truth"], scenario["culprit"]
        scenario["deck"] = [card for card in scenario["deck"] if card["id"] in shown]
        for event in replay["events"]:
            if event["kind"] == "whisper":
                del event["lean"]
                event.pop("text", None)

    def _replay_config(self) -> Json:
        return {"rounds": self.config.rounds, **self.config.model_dump(exclude_defaults=True)}
