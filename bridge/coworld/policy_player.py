"""`PLAYER_POLICY`: any named policy as an external seat, asked by the same turn loop as at home."""

import functools
import logging
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from bridge.coworld.views import unpack_view
from bridge.coworld.warm import warm
from cogsuite.base.files import to_json
from cogsuite.core.config import Config, explain
from cogsuite.core.episode import AnyEpisode, Json, Move, View
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.language.wording import check_strategy
from cogsuite.play.decision import Decision
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy, names_a_path
from cogsuite.policies.policy import AnyPolicy

_TIME_SHARE = 0.9  # of the server's wait, so that the answer is back before that ends

log = logging.getLogger(__name__)


class _Asked(BaseModel, strict=True, allow_inf_nan=False):
    id: int
    seconds: float
    wholeView: Json


@dataclass
class _SeenFromOneSeat:
    """As much of an episode as a decision needs. The server has the rest, and the last word."""

    game: Game
    config: Config
    seen: View
    seed: int  # for the policy's luck; the game's own is secret

    def view(self, seat: int) -> View:
        return self.seen

    def check(self, seat: int, move: Move | Mapping[str, Any]) -> Move:
        return move if isinstance(move, Move) else self.game.parse_reply(to_json(move), self.seen)


class PolicyPlayer:
    def __init__(self, game: str, name: str, strategy: str) -> None:
        self.game, self._name, self._strategy = load_game(game), name, check_strategy(strategy)
        self._policy = functools.cache(self._make)
        # Loaded before connecting, so that no turn waits on it.
        warm(self.game, ("random",))
        try:
            self._policy(self.game.config())
        except ValueError as error:
            if not names_a_path(name):  # a file may suit only the settings of the game to come
                raise
            log.warning("with the standard settings: %s", error)

    def _make(self, config: Config) -> AnyPolicy:
        return make_policy(self._name, self.game, config)

    def answer(self, frame: Json) -> Json:
        try:
            asked = _Asked.model_validate(frame)
        except ValidationError as error:
            raise ValueError(f"the server sent a malformed turn: {explain(error)}") from None
        config, view = unpack_view(self.game, asked.wholeView)
        policy = self._policy(config)
        seconds = _TIME_SHARE * asked.seconds
        seen = cast(AnyEpisode, _SeenFromOneSeat(self.game, config, view, secrets.randbits(50)))
        seats = self.game.seats
        table = Table(
            seen, [None] * seats, strategies=[self._strategy] * seats, turn_seconds=seconds
        )
        table.is_hosted = True
        reply = {"type": self.game.hosting.answer, "id": asked.id}
        try:
            return reply | {"action": Decision(table, view.seat).consult(policy).to_json()}
        except ValueError as error:
            log.warning("passing turn %d: %s", view.turn, error)
            return reply | {"pass": True}
