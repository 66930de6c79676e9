"""The three forms that an action takes on the bridge: words, our heads, and the original's."""

import functools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bridge.train_bridge.writing import write_floats
from cogsuite.base.errors import IllegalMove, brief
from cogsuite.base.files import to_json
from cogsuite.core.config import Config
from cogsuite.core.episode import Json, Move
from cogsuite.core.game import Game
from cogsuite.core.training_formats import OriginalEncoding, Written
from cogsuite.language.reply import find_object
from cogsuite.play.decision import Decision
from cogsuite.policies.policy import AnyPolicy, NumericPolicy


class Dialect(ABC):
    inference_mode: str | None = None

    @abstractmethod
    def encode(self, view: Any) -> Json: ...

    @abstractmethod
    def schema(self, view: Any) -> Json | Written: ...

    @abstractmethod
    def read(self, response: str, decision: Decision) -> tuple[Move, Json]:
        """The move, and the action to report as executed. Raises IllegalMove."""

    @abstractmethod
    def teach(self, policy: AnyPolicy, decision: Decision) -> Json:
        """The policy's choice, as an action that `read` accepts."""

    def stand_in(self, fallback: AnyPolicy, decision: Decision) -> Json:
        """The fallback's move, reported as any other that was played."""
        return self.read(to_json(self.teach(fallback, decision)), decision)[1]


class Heads(Dialect):
    """The env's features and heads. A choice's place in its list is the env's number for it."""

    def __init__(self, game: Game, config: Config) -> None:
        self.game, self.encoding = game, game.encoding(config)
        self.choices = {
            head.name: [k if isinstance(each, str) else each for k, each in enumerate(head.choices)]
            for head in self.encoding.heads
        }
        properties = {name: {"enum": choices} for name, choices in self.choices.items()}
        schema = {"type": "object", "properties": properties, "required": [*self.choices]}
        self._schema = Written.of(schema)
        self._observed = self.encoding.empty(1)
        self._heads = functools.lru_cache(maxsize=1024)(self._masked_heads)

    def encode(self, view: Any) -> Json:
        observed = self._observed
        self.game.kernels.encode(view.numbers, *observed.values())
        heads = self._heads(observed["action_mask"].tobytes())
        return {"values": write_floats(observed["observation"]), "action_heads": heads}

    def schema(self, view: Any) -> Written:
        return self._schema

    def read(self, response: str, decision: Decision) -> tuple[Move, Json]:
        fields, view = find_object(response, self.choices, repairs=[]), decision.view
        if not self.choices.keys() <= fields.keys():
            # A move in words is welcome too, as in the original Chorus.
            if fields.keys() & decision.fallback().to_json().keys() - {"notes", *self.choices}:
                return _in_words(self.game, response, decision)
            missing = next(name for name in self.choices if name not in fields)
            raise IllegalMove(f'"{missing}" is missing; an action has one choice for each head')
        numbers, played = [], {}
        for name, choices in self.choices.items():
            given = fields[name]
            if type(given) is bool or given not in choices:
                raise IllegalMove(f'"{name}" is {brief(given)}; it must be one of {choices}')
            numbers.append(number := choices.index(given))
            played[name] = choices[number]
        action = np.array(numbers, np.int8)
        legal = self.game.legalise(view, action)
        if legal.tobytes() != action.tobytes():
            name = self.encoding.heads[int((legal != action).argmax())].name
            raise IllegalMove(f'"{name}" is {fields[name]}, which is masked in this decision')
        return self.game.decode(view, legal), played

    def teach(self, policy: AnyPolicy, decision: Decision) -> Json:
        if not isinstance(policy, NumericPolicy):
            raise ValueError("this policy plays in words, so it needs --language")
        action = policy.act(decision.view.numbers, np.array([decision.luck]))
        checked = self.encoding.checked(action, (1,))[0]
        legal = zip(self.choices.items(), self.game.legalise(decision.view, checked), strict=True)
        return {name: choices[number] for (name, choices), number in legal}

    def _masked_heads(self, mask: bytes) -> Written:
        allowed = iter(mask)
        heads = [
            {"name": name, "choices": [each if next(allowed) else None for each in choices]}
            for name, choices in self.choices.items()
        ]
        return Written.of(heads)


class Original(Dialect):
    def __init__(self, game: Game) -> None:
        if game.formats.original is None:
            raise ValueError(f"{game.title} has no original, and so no original encoding")
        self.layout: OriginalEncoding = game.formats.original

    def encode(self, view: Any) -> Json:
        return self.layout.encode(view)

    def schema(self, view: Any) -> Json:
        return self.layout.schema

    def read(self, response: str, decision: Decision) -> tuple[Move, Json]:
        fields = find_object(response, self.layout.schema["properties"], repairs=[])
        return self.layout.read(fields, decision.view)

    def teach(self, policy: AnyPolicy, decision: Decision) -> Json:
        return self.layout.write(decision.consult(policy), decision.view)


class Words(Dialect):
    """A model's reply, read as in hosted play. `encode` still serves numbers."""

    inference_mode = "text_action"

    def __init__(self, game: Game, numbers: Dialect) -> None:
        self.game, self.numbers = game, numbers

    def encode(self, view: Any) -> Json:
        return self.numbers.encode(view)

    def schema(self, view: Any) -> Json:
        return self.game.formats.reply_schema(view)

    def read(self, response: str, decision: Decision) -> tuple[Move, Json]:
        return _in_words(self.game, response, decision)

    def teach(self, policy: AnyPolicy, decision: Decision) -> Json:
        return decision.consult(policy).to_json()


def _in_words(game: Game, response: str, decision: Decision) -> tuple[Move, Json]:
    move = decision.table.episode.check(decision.seat, game.parse_reply(response, decision.view))
    played: Json = move.to_json()
    if game.formats.echoes_notebook:
        played["notes"] = played["notes"] or decision.view.notes
    return move, played
