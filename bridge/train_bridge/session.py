"""The bridge's protocol: one request in, one reply out."""

import functools
from collections.abc import Mapping
from typing import Any

from bridge.coworld.config import with_integers
from bridge.train_bridge.dialects import Dialect
from cogsuite.base.errors import IllegalMove, brief, check_choice, is_integer
from cogsuite.base.files import to_json
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.language.wording import Wording
from cogsuite.play import seating
from cogsuite.play.decision import Decision
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Answer, AnyPolicy

KINDS = ("reset", "encode", "teacher", "step")


class Misconfigured(Exception):
    """A reset that no later request could mend, so the process stops."""


class Session:
    """`answer` raises ValueError for a malformed request, having changed nothing."""

    def __init__(
        self,
        game: Game,
        config: Config,
        dialect: Dialect,
        defaults: Mapping[str, Any] | None = None,
        strategy: str = "",
    ) -> None:
        self.game, self.config, self.dialect, self.strategy = game, config, dialect, strategy
        self._defaults = defaults or {}  # a manifest's `promptVariant` and `promptSeed`
        self._table: Table | None = None
        self._open: list[Decision] = []  # the trainer is asked for the first
        self._id = 0
        self._teacher = functools.lru_cache(maxsize=32)(self._make_teacher)

    def answer(self, request: Any) -> Json:
        if not isinstance(request, dict):
            raise ValueError(f"a request is a JSON object, not {brief(request)}")
        kind = request.get("kind")
        check_choice("kind of request", kind, KINDS)
        if kind == "reset":
            return self._reset(request)
        if self._table is None:
            raise ValueError("no game has begun; send a reset")
        if kind == "step":
            return self._step(self._table, request)
        if not self._open:
            raise ValueError("the game is over; send a reset")
        if kind == "encode":
            return {"decision_id": self._id, **self.dialect.encode(self._open[0].view)}
        return self._teach(self._open[0], request.get("policy"))

    def _reset(self, request: Json) -> Json:
        text = request.get("seed")
        if not isinstance(text, str):
            raise ValueError(f'a reset\'s "seed" is a string, not {brief(text)}')
        request = {**self._defaults, **with_integers(request)}
        try:
            check_choice("number of players", request.get("players"), (self.game.seats, None))
            split = request.get("split", "train")
            check_choice("split", split, ("train", "validation", "test"))
            selection = request.get("promptVariant", "canonical")
            wording = Wording.choose(selection, request.get("promptSeed"), split)
        except ValueError as error:
            raise Misconfigured(error) from None
        seed = self.game.formats.hash_seed(text.encode(errors="surrogatepass")) % 2**31
        seated = seating.seat(self.game, self.config, seating.CALLER, strategy=self.strategy)
        self._table = seated.deal(seed, wording)
        self._id, self._open = 0, self._table.play_on()
        return self._observation(self._table)

    def _step(self, table: Table, request: Json) -> Json:
        response = request.get("response")
        asked = with_integers(request.get("decision_id"))
        if not (is_integer(asked) and isinstance(response, str)):
            raise ValueError('a step needs an integer "decision_id" and a string "response"')
        result: Json
        if not self._open or asked != self._id:
            result = {"kind": "rejected", "reason": "stale decision"}
            return result | {"observation": self._observation(table)}
        decision = self._open[0]
        try:
            move, action = self.dialect.read(response, decision)
        except IllegalMove as error:
            decision.record(Answer(response), refusal=str(error))
            result = {"kind": "rejected", "reason": str(error)}
            if decision.move:
                result["kind"] = "consumed_rejection"
                fallback = self._teacher(self.game.fallback)
                result["action"] = self.dialect.stand_in(fallback, decision)
        else:
            decision.take(Answer(move), "external")
            result = {"kind": "accepted", "action": action}
        if decision.move:
            self._id += 1
            self._open = self._open[1:] or table.play_on()
        return result | {"observation": self._observation(table)}

    def _teach(self, decision: Decision, name: Any) -> Json:
        if not isinstance(name, str | None):
            raise ValueError(f'"policy" is a name, not {brief(name)}')
        policy = self._teacher(self.game.fallback if name is None else name)
        reply = {"response": to_json(self.dialect.teach(policy, decision))}
        return reply if name is None else {**reply, "policy": name, "decision_id": self._id}

    def _make_teacher(self, name: str) -> AnyPolicy:
        policy = make_policy(name, self.game, self.config)
        if policy.origin == "human":
            raise ValueError("a person cannot teach here, as the bridge's input is its trainer's")
        return policy

    def _observation(self, table: Table) -> Json:
        wire = self.game.formats
        if not self._open:
            by_seat = enumerate(table.episode.results()["scores"])
            scores = {str(seat): score for seat, score in by_seat}
            utilities = {seat: score / wire.score_limit for seat, score in scores.items()}
            return {"kind": "terminal", "scores": scores, "utilities": utilities}
        view, prompt = self._open[0].view, self._open[0].prompt
        semantic_view = wire.semantic_view(view, prompt.system, prompt.user)
        return {
            "kind": "decision",
            "game": self.game.name,
            "decision_id": self._id,
            "seat": view.seat,
            "engine_seat": view.seat,
            "turn": view.turn,
            "semantic_view": {**semantic_view, "prompt_template": prompt.template},
            "inbox": [],
            "messages": prompt.messages,
            "speech_messages": [],
            "action_schema": self.dialect.schema(view),
            "typed_question": None,
            "inference_mode": self.dialect.inference_mode,
        }
