"""The turn loop."""

import asyncio
import json

import pytest

from cogsuite.base.errors import FailedCalls
from cogsuite.play.asking import TOO_LATE
from cogsuite.play.table import Table
from cogsuite.policies.policy import Answer, AsyncPolicy, FunctionPolicy
from tests.support import played, table_of


class Scripted(AsyncPolicy):
    """A model that gives these answers in turn. None stands for the fallback's move, as text."""

    def __init__(self, game, *answers):
        self.baseline, self.answers, self.asked = table_of(game).policies[0], answers, []

    async def answer(self, question):
        self.asked.append(question.prompt)
        legal = Answer(json.dumps(self.baseline.move(question.view, 0).to_json()))
        return self.answers[(len(self.asked) - 1) % len(self.answers)] or legal


def seated(game, policy):
    table = table_of(game)
    seat = table.episode.pending[0]
    table.policies[seat] = policy
    return table, seat


@pytest.mark.parametrize(
    ("answers", "attempts", "origin", "counted"),
    [
        ([None], 1, "model", {}),
        ([Answer("Pass."), None], 2, "model", {"invalid_replies": 1, "retries": 1}),
        ([Answer("Pass.")], 2, "fallback", {"invalid_replies": 2, "retries": 1, "fallbacks": 1}),
        ([Answer(failure="busy"), None], 2, "model", {"failed_calls": 1, "retries": 1}),
        ([Answer(None, "denied", None)], 1, "fallback", {"failed_calls": 1, "fallbacks": 1}),
        ([Answer(None, "limited", 1e6)], 1, "fallback", {"failed_calls": 1, "fallbacks": 1}),
    ],
)
def test_origin_and_attempts_are_recorded(game, answers, attempts, origin, counted):
    table, seat = seated(game, Scripted(game, *answers))
    decision = table.play_turn()[0]
    assert (len(decision.attempts), decision.move.origin) == (attempts, origin)
    assert table.episode.origins == [origin] + ["scripted"] * (game.seats - 1)
    assert +table.conduct(seat) == {"moves": 1, **counted}
    table.play_out()
    assert table.episode.results() == played(game).results()


def test_the_retry_gives_the_reason_but_not_the_bad_reply(game):
    table, _ = seated(game, model := Scripted(game, Answer("Pass."), None))
    refusal = table.play_turn()[0].attempts[0].refusal
    first, second = model.asked
    assert second.system == first.system
    assert refusal in second.user.removeprefix(first.user)
    assert "Pass." not in second.user


def test_every_pending_seat_is_asked_before_any_has_answered(game):
    class Waiting(Scripted):
        barrier = asyncio.Barrier(game.seats)

        async def answer(self, question):
            await self.barrier.wait()
            return await super().answer(question)

    table = Table(game.episode(3), [Waiting(game, None)] * game.seats, turn_seconds=30)
    assert {decision.move.origin for decision in table.play_turn()} == {"model"}


def test_a_model_that_never_answers_loses_only_its_own_move(game):
    class Silent(AsyncPolicy):
        async def answer(self, question):
            await asyncio.Future()

    table, _ = seated(game, Silent())
    table.turn_seconds = 0.01
    late, *others = table.play_turn()
    assert [attempt.answer.failure for attempt in late.attempts[:-1]] == [TOO_LATE] * 2
    assert "raise --turn-seconds" in table.failed_call
    assert late.move.origin == "fallback"
    assert {decision.move.origin for decision in others} == {"scripted"}


def test_a_function_is_not_asked_twice_as_it_would_say_the_same(game):
    decision = seated(game, FunctionPolicy(lambda view: "Pass."))[0].play_turn()[0]
    assert (len(decision.attempts), decision.move.origin) == (1, "fallback")


def test_a_policys_own_error_is_not_hidden_by_the_fallback(game):
    table, _ = seated(game, FunctionPolicy(lambda view: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        table.play_turn()
    assert (table.episode.turn, table.history) == (0, [])


def test_a_deadline_that_has_passed_ends_the_game_between_turns(game):
    table = table_of(game)
    table.play_turn()
    table.play_out(deadline=0)
    assert table.episode.results()["reason"] == "deadline"
    assert len(table.history) == game.seats


def test_consulting_a_policy_changes_nothing(game):
    table = table_of(game)
    decision = table.decision(table.episode.pending[0])
    assert decision.consult(Scripted(game, Answer("Pass."), None)) == decision.fallback()
    with pytest.raises(ValueError, match="no legal move"):
        decision.consult(Scripted(game, Answer("Pass.")))
    assert (decision.move, decision.attempts) == (None, [])


def answer_as_the_fallback(decision):
    decision.take(Answer(decision.table.as_reply(decision.fallback())), "model")


def test_a_caller_is_offered_every_move_of_its_own_seat_and_no_other(game):
    for seat in range(game.seats):
        table, offered, turns = table_of(game), [], []
        table.policies[seat] = None
        while decisions := table.play_on(lambda seen=turns: seen.append(None)):
            offered += decisions
            answer_as_the_fallback(*decisions)
        assert offered == [each for each in table.history if each.seat == seat]
        assert len(turns) == len({each.view.turn for each in table.history})
        assert table.episode.results() == played(game).results()


def test_a_turn_waits_until_the_caller_has_settled_all_of_its_decisions(game):
    table = Table(game.episode(3))
    first, *rest = table.play_on()
    first.take(Answer("Pass."), "model")
    assert table.play_on() == [first, *rest]
    answer_as_the_fallback(first)
    assert (table.play_on(), table.episode.turn) == (rest, 0)
    for decision in rest:
        answer_as_the_fallback(decision)
    assert {each.view.turn for each in table.play_on()} == {1}
    assert table.history == [first, *rest]


def test_a_policy_is_not_asked_for_a_move_that_the_caller_has_made(game):
    table, seat = seated(game, model := Scripted(game, None))
    answer_as_the_fallback(decision := table.decision(seat))
    assert table.play_turn()[0] is decision
    assert model.asked == []


def test_a_decision_lapses_when_its_turn_is_played_without_the_table(game):
    table = Table(game.episode(3))
    table.episode.play({each.seat: each.fallback() for each in table.play_on()})
    assert {each.view.turn for each in table.play_on()} == {1}


def test_a_caller_is_not_offered_moves_that_the_table_does_not_ask_for(game):
    table = Table(game.episode(3))
    table.is_asked = lambda view: view.turn > 0
    assert {each.view.turn for each in table.play_on()} == {1}


def test_a_caller_can_stop_at_the_turn_that_a_failed_call_spoils(game):
    table, _ = seated(game, Scripted(game, Answer(None, "denied", None)))
    with pytest.raises(FailedCalls, match="denied"):
        table.play_on(table.check_calls)
    assert table.episode.turn == 1
