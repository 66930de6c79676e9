"""A spoilt reply, request or frame is refused with its cause, and the game can still go on."""

import asyncio
import functools
import json

from hypothesis import event, given
from hypothesis import strategies as st

from bridge.coworld.policy_player import PolicyPlayer
from bridge.coworld.room import _read
from bridge.coworld.seats import Seat
from bridge.coworld.views import pack_view
from bridge.train_bridge.dialects import Heads, Original, Words
from bridge.train_bridge.session import Misconfigured, Session
from cogsuite.base.files import parse_json, to_json
from cogsuite.core.replay import verify
from cogsuite.policies.policy import Answer, Question
from export.trajectory import trajectory
from tests.hard_use.mutation import check_reason, damaged, mutated, taken_or_refused
from tests.hard_use.samples import bridge_replies
from tests.support import played, table_of

FIELD = r'JSON object|thinking|"\w+" '


@functools.cache
def last_turn(game):
    return [turn[0].view.turn for turn in table_of(game, "random").turns()][-1]


def open_decision(game, data):
    """Of any seat that has to move, early in the game or in its last turn."""
    table = table_of(game, "random")
    last = last_turn(game)
    for _ in range(data.draw(st.sampled_from([0, min(1, last), last]))):
        table.play_turn()
    return table.decision(data.draw(st.sampled_from(table.episode.pending)))


def finish_turn(decision):
    """All that is written about a turn can still be written, and the replay verifies."""
    table = decision.table
    table.play_turn()
    assert to_json(list(trajectory(table, {}))).encode()
    replay = table.episode.replay()
    assert verify(json.loads(to_json(replay).encode())).results() == replay["results"]


def test_replies(game):
    @given(st.data())
    def check(data):
        decision = open_decision(game, data)
        text = data.draw(damaged(decision.fallback().to_json())).decode(errors="surrogateescape")
        text = data.draw(st.sampled_from(["%s", "I play\n```json\n%s\n```", "</think>%s"])) % text
        with taken_or_refused(FIELD):
            game.parse_reply(text, decision.view)
        decision.take(Answer(text), "external", retry=False)
        finish_turn(decision)

    check()


def test_bridge_requests(game, caplog):
    config = game.config()
    heads = Heads(game, config)
    dialects = [heads, Words(game, heads), *([Original(game)] if game.formats.original else [])]
    reset = {"kind": "reset", "seed": "1", "players": game.seats, "split": "train"}
    reset |= {"promptVariant": "mixed", "promptSeed": 2}
    teacher = {"kind": "teacher", "policy": game.fallback}

    @given(st.sampled_from(dialects), st.data())
    def check(dialect, data):
        session = Session(game, config, dialect)
        session.answer(reset)
        step = {"kind": "step", "decision_id": 0, "response": session.answer(teacher)["response"]}
        steps = mutated(json.loads(step["response"])).map(lambda text: step | {"response": text})
        requests = st.sampled_from([reset, teacher, step, {"kind": "encode"}]).flatmap(damaged)
        line = data.draw(requests | steps.map(json.dumps).map(str.encode)).replace(b"\n", b" ")
        try:
            reply, after = bridge_replies(session, line + b'\n{"kind": "encode"}\n')
        except Misconfigured as error:
            reply, after = {"reason": str(error)}, {"decision_id": 0}
        event("refused" if "reason" in reply else "taken")
        if "reason" in reply:
            cause = f"^the line |^unknown |^a request |^stale|prompt|policy|{FIELD}"
            check_reason(reply["reason"], cause)
        assert after["decision_id"] == (reply.get("kind") == "accepted")
        assert not caplog.records  # the bridge logs what it did not expect

    check()


class Socketless(Seat):
    def send(self, *frames):
        self.sent += [json.loads(to_json(frame).encode()) for frame in frames]


def test_frames_from_a_player(game):
    async def ask(decision, text):
        seat = Socketless(decision.table.episode, decision.seat, 60, "human")
        seat.sent, view = [], decision.view
        answer = asyncio.create_task(seat.answer(Question(view, decision.prompt, 0, 0, {})))
        await asyncio.sleep(0)
        seat.receive(_read(text) or {})
        seat.receive({"type": game.hosting.answer, "id": view.turn + 1, "pass": True})
        return seat, await answer

    @given(st.data())
    def check(data):
        decision = open_decision(game, data)
        move = {"type": game.hosting.answer, "id": decision.view.turn + 1}
        move["action"] = decision.fallback().to_json()
        prompt = {"type": "prompt", "prompt": "Be brief.", "scripted": game.fallback}
        register = {"type": "register", "control": "external", "wholeViews": True}
        text = data.draw(st.sampled_from([move, move, move, prompt, register]).flatmap(mutated))
        seat, answer = asyncio.run(ask(decision, text))
        for frame in seat.sent[1:]:
            check_reason(frame["reason"], FIELD)
        event("refused" if seat.sent[1:] else "taken" if answer.reply or seat.joined else "ignored")
        decision.table.strategies[seat.slot] = seat.strategy
        assert decision.table.prompt(decision.view).user.encode()
        decision.take(answer, seat.origin)
        finish_turn(decision)

    check()


def test_frames_to_a_player(game):
    episode, player = played(game, "random", turns=1), PolicyPlayer(game.name, game.fallback, "")
    view = episode.view(episode.pending[0])
    frame = {"id": 2, "seconds": 5.0, "wholeView": pack_view(game, episode.config, view)}

    @given(mutated(frame))
    def check(text):
        with taken_or_refused("^TEXT |^the server"):
            answer = player.answer(parse_json(text, "TEXT"))
            assert json.loads(json.dumps(answer)).keys() & {"action", "pass"}

    check()
