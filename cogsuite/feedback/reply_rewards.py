"""The reward for one reply at a decision point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogsuite.base.errors import brief
from cogsuite.core.config import Config
from cogsuite.core.episode import AnyEpisode, Move
from cogsuite.core.optional_parts import Expectation, Worth
from cogsuite.envs.rewards import earned, penalty
from cogsuite.feedback.decision_points import Point
from cogsuite.play.others import Others, load_others
from cogsuite.play.seating import Seating, seat
from cogsuite.play.table import TURN_SECONDS
from cogsuite.policies.policy import Answer


class Scored(NamedTuple):
    reward: float
    refusal: str = ""  # why the reply was no legal move


class _Exact(NamedTuple):
    reward: Expectation | Worth
    at_once: bool  # whether it is a `Worth`, for which the game need not be finished


class Scorer:
    """Rewards replies at a decision point. Each result has a `reward`, and any `refusal`.

    It forks the game, plays a reply, and lets `players` finish in every seat, the point's too.

    With `exact`, the reward is its mean over all the deals that the seat cannot tell apart. A seat
    with more moves at stake is taken to make the best ones. Both take `players` to have made the
    others' earlier moves as well.
    """

    def __init__(
        self, players: Others = None, *, exact: bool = False, turn_seconds: float = TURN_SECONDS
    ) -> None:
        self.players, self.exact, self.turn_seconds = players, exact, turn_seconds
        self._seatings: dict[Config, Seating] = {}
        self._known: dict[tuple[Config, int, int], _Exact] = {}

    def __call__(self, point: Point, replies: Sequence[str]) -> list[Scored]:
        """One result for each reply. They all meet the same deal and the same random draws."""
        if isinstance(replies, str) or not all(isinstance(each, str) for each in replies):
            raise ValueError(f"replies must be a list of texts, not {brief(replies)}")
        seating = self._seating(point.episode)
        exact = self._exact(point) if self.exact else None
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
            if not (exact and exact.at_once):
                table.play_out()
            table.check_calls()
            if exact is None:
                return Scored(earned(episode, point.seat))
            if (expected := exact.reward(episode.state, np.array([point.seat]))) is None:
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

    def _exact(self, point: Point) -> _Exact:
        episode, game = point.episode, point.episode.game
        others = self._seating(episode).others
        key = _, role, table = (
            episode.config,
            episode.roles[point.seat],
            others.place_of(episode.seed),
        )
        if key not in self._known:
            solver, by_role = game.solver, others.tables[table]
            worth = solver and solver.worth and solver.worth(role, by_role)
            found = worth or (solver and solver.expectation and solver.expectation(role, by_role))
            if not found:
                raise ValueError(
                    f"{game.title} knows no exact reward for a {point.role} beside these players; "
                    "leave `exact` off"
                )
            self._known[key] = _Exact(found, at_once=bool(worth))
        return self._known[key]
