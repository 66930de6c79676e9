"""A local game's server, which outlives the game for as long as a page needs it."""

import queue
import socket

import pytest

from bridge.coworld import local, seats
from bridge.coworld.host import NoModel
from cogsuite.play import background
from cogsuite.policies.names import make_policy
from tests.coworld.harness import PATIENCE, REGISTER, Client, answering, until


def test_only_a_page_keeps_the_server_and_only_a_player_who_asks_hears_its_history(
    game, monkeypatch
):
    monkeypatch.setattr(local, "LINGER_SECONDS", 0)
    monkeypatch.setattr(local, "RELOAD_SECONDS", 0.1)
    host = local.local_host(game.episode(3), NoModel(), {}, PATIENCE, stand_ins=True)
    host.config.turnDelayMs = 0
    news = queue.Queue()
    serving = background.submit(
        local.play_locally(
            host, lambda watch, joins: news.put([watch, joins[0]]), ended=lambda: news.put("ended")
        )
    )
    watch, seat = (
        link.replace("http", "ws").replace("/client", "") for link in news.get(timeout=PATIENCE)
    )
    program, page = Client(watch), Client(watch, {"type": "page"})
    assert until(lambda: page.frames("absent")) == [{"type": "absent", "slots": []}]
    player = Client(seat, REGISTER, answering(game))
    assert news.get(timeout=PATIENCE) == "ended"
    player.wait_closed()
    assert player.frames("played") == program.frames("absent") == []

    again = Client(seat, REGISTER | {"history": True})
    own = [each for each in host.table.history if each.seat == 0]
    until(lambda: len(again.frames("played")) == len(own))
    told = [(frame["view"], frame["move"]) for frame in again.frames("played")]
    assert told == [(each.view.to_json(), each.move.to_json()) for each in own]

    assert not serving.done()
    page.socket.close()
    serving.result(PATIENCE)


def test_a_programs_moves_are_not_recorded_as_a_persons(game, monkeypatch):
    monkeypatch.setattr(local, "LINGER_SECONDS", 0)
    host = local.local_host(game.episode(3), NoModel(), {}, PATIENCE, stand_ins=True)
    host.config.turnDelayMs = 0

    def join(watch, joins):
        seat = joins[0].replace("http", "ws").replace("/client", "")
        Client(seat, REGISTER | {"history": True}, answering(game))

    background.run(local.play_locally(host, join))
    assert {each.move.origin for each in host.table.history if each.seat == 0} == {"external"}


@pytest.mark.parametrize("before_the_start", [False, True])
def test_two_people_beside_other_policies_are_not_held_up_when_one_leaves(
    game, before_the_start, monkeypatch
):
    monkeypatch.setattr(local, "LINGER_SECONDS", 0)
    monkeypatch.setattr(seats, "AWAY_SECONDS", 0)
    episode = game.episode(3)
    leaver, stayer, *others = episode.order
    house = dict.fromkeys(others, make_policy("random", game, episode.config))
    host = local.local_host(episode, NoModel(), house, 10 * PATIENCE)
    host.config.turnDelayMs = 0

    def leave(client, frame):
        if frame["type"] == game.hosting.ask[0]:
            client.socket.close()

    def join(watch, joins):
        for slot, react in ((leaver, leave), (stayer, answering(game))):
            seat = joins[slot].replace("http", "ws").replace("/client", "")
            client = Client(seat, REGISTER, react, user_agent_header="Mozilla/5.0")
            if before_the_start and slot == leaver:
                client.socket.close()

    background.submit(local.play_locally(host, join)).result(PATIENCE)
    origins = {(each.seat, each.move.origin) for each in host.table.history}
    assert origins == {(stayer, "human"), *((slot, "scripted") for slot in (leaver, *others))}


def test_a_port_that_is_in_use_is_refused_in_words(game):
    host = local.local_host(game.episode(3), NoModel(), {}, PATIENCE)
    with socket.create_server((local.LOOPBACK, 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(ValueError, match=f"{port}: the port is in use; name another with"):
            background.run(local.play_locally(host, print, port=port))
