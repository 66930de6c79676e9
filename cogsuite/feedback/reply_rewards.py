"""The reward for one reply at a decision point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogsuite.base.errors import brief
from cogsuite.core.config import Config
from cogsuite.core.episode import AnyEpisode, Move
from cogsuite.core.optional_parts import Expectation
from cogsuite.envs.rewards import earned, penalty
from cogsuite.feedback.decision_points import Point
from cogsuite.play.others import Others, load_others
from cogsuite.play.seating import Seating, seat
from cogsuite.play.table import TURN_SECONDS
from cogsuite.policies.policy import Answer


class Scored(NamedTuple):
    reward: float
    refusal: str = ""  # why the reply was no legal move


class Scorer:
    """Forks the game, plays a reply, and lets `players` finish in every seat, the point's too.

    With `exact`, the reward is its mean over all the deals that the seat cannot tell apart at the
    end. That takes `players` to have made the earlier moves as well.
    """

    def __init__(
        self, players: Others = None, *, exact: bool = False, turn_seconds: float = TURN_SECONDS
    ) -> None:
        self.players, self.exact, self.turn_seconds = players, exact, turn_seconds
        self._seatings: dict[Config, Seating] = {}
        self._expectations: dict[tuple[Config, int, int], Expectation] = {}

    def __call__(self, point: Point, replies: Sequence[str]) -> list[Scored]:
        """One result for each reply. They all meet the same deal and the same random draws."""
        if isinstance(replies, str) or not all(isinstance(each, str) for each in replies):
            raise ValueError(f"replies must be a list of texts, not {brief(replies)}")
        seating = self._seating(point.episode)
        expectation = self._expectation(point) if self.exact else None
        # The other seats cannot see the reply, so even a model among them is asked only once.
        others: dict[int, Move | None] = {}

        def score(reply: str) -> Scored:
            episode = point.episode.fork()
            table = seating.around(episode, point.wording)
            table.strategies[point.seat] = point.strategy
            own = table.decision(point.seat)
            own.take(Answer(reply), "model", retry=False)
            if refusal := own.attempts[0].refusal:
                return Scored(penalty(episode), refusal)
            for other, move in others.items():
                table.decision(other).move = move
            others.update({each.seat: each.move for each in table.play_turn() if each is not own})
            table.play_out()
            table.check_calls()
            if expectation is None:
                return Scored(earned(episode, point.seat))
            if (expected := expectation(episode.state, np.array([point.seat]))) is None:
                raise ValueError(
                    f"no exact reward is known in game {episode.seed}: these players could not "
                    "have made its moves, or their chances are unknown; name the policies that "
                    "did play it, or leave `exact` off"
                )
            return Scored(float(expected[0]))

        scored = {reply: score(reply) for reply in dict.fromkeys(replies)}
        return [scored[reply] for reply in replies]

    def _seating(self, episode: AnyEpisode) -> Seating:
        config = episode.config
        if config not in self._seatings:
            others = load_others(self.players, episode.game, config)
            self._seatings[config] = seat(
                episode.game, config, others, turn_seconds=self.turn_seconds
            )
        return self._seatings[config]

    def _expectation(self, point: Point) -> Expectation:
        episode, game = point.episode, point.episode.game
        others = self._seating(episode).others
        key = _, role, table = (
            episode.config,
            episode.roles[point.seat],
            others.place_of(episode.seed),
        )
        if key not in self._expectations:
            find = game.solver and game.solver.expectation
            if not (found := find and find(role, others.tables[table])):
                raise ValueError(
                    f"{game.title} knows no exact reward for a {point.role} beside these players; "
                    "leave `exact` off"
                )
            self._expectations[key] = found
        return self._expectations[key]
