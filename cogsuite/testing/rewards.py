"""Decision points, and the reward of a reply at one."""

from collections.abc import Iterator
from typing import Any

import pytest

from cogsuite.base.files import to_json
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Payoffs
from cogsuite.feedback.decision_points import Point, decision_points
from cogsuite.feedback.reply_rewards import Scorer
from cogsuite.feedback.rollouts import play_games
from cogsuite.play.table import Table
from cogsuite.testing.checks import Checks


def _payoffs(game: Game) -> Payoffs:
    return game.trainer.payoffs or pytest.skip("the game has no Payoffs")


def _tables(game: Game, count: int, **options: Any) -> Iterator[Table]:
    for variant in game.config.variants:
        yield from play_games(game, count, "random", variant=variant, **options)


class RewardChecks(Checks):
    def test_an_address_rebuilds_the_prompt_that_was_sent_at_every_point(self, game: Game) -> None:
        _payoffs(game)
        for table in _tables(
            game, 2, prompt_variant="mixed", prompt_seed=2, strategy="Be bold. 勇気"
        ):
            points = decision_points([table], every_turn=True)
            for point, decision in zip(points, table.history, strict=True):
                assert point.address.isascii()
                assert Point.read(point.address).prompt == decision.first_prompt

    def test_the_move_that_was_played_earns_what_it_earned_whatever_else_is_in_the_group(
        self, game: Game
    ) -> None:
        """`random` finishes the game, so this holds only if each fork meets the same draws."""
        payoffs = _payoffs(game)
        scorer = Scorer("random")
        for table in _tables(game, 1, seed=6):
            points = decision_points([table], every_turn=True)
            (earned,) = payoffs.total(table.episode.state)
            for point, decision in zip(points, table.history, strict=True):
                assert decision.move
                own = to_json(decision.move.to_json())
                scored = scorer(point, ["", own])
                assert scored[1].reward == pytest.approx(earned[point.seat])
                assert scored[1].refusal == ""
                assert scored[1:] == scorer(point, [own])

    def test_an_invalid_reply_earns_less_than_any_legal_one_and_is_told_why(
        self, game: Game
    ) -> None:
        payoffs = _payoffs(game)
        for variant in game.config.variants:
            tables, scorer = list(play_games(game, 20, "random", variant=variant)), Scorer()
            worst = min(payoffs.total(table.episode.state).min() for table in tables)
            for point in decision_points(tables[:1], every_turn=True):
                (scored,) = scorer(point, ["I pass"])
                assert scored.refusal
                assert scored.reward < payoffs.lowest(point.episode.config) <= worst
