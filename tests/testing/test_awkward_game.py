"""What a third game may do either works, or is refused with its cause."""

import dataclasses

import numpy as np
import pytest

import cogsuite
from cogsuite.core import registry
from cogsuite.core.replay import retrace, verify
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.single import SeatEnv
from cogsuite.envs.vector import make_vector_env
from cogsuite.play.seating import Subject, seat
from cogsuite.testing.replays import altered
from tests.support import played
from tests.testing import relay
from tests.testing.relay import GAME, JOKER

FIRST_MOVE = 2  # in the log


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(registry._games, "relay", GAME)


def changed(own_episode=relay.Episode, **changes):
    subclass = type("Episode", (own_episode,), {})
    subclass.game = dataclasses.replace(GAME, episode=subclass, **changes)
    registry.add_game(subclass.game)
    return subclass.game


def test_a_moves_fields_are_logged_beside_the_logs_own_keys():
    replay = played(GAME).replay()
    own = {"kind": "move", "turn": 0, "seat": 0, "scripted": True}
    fields = {"move.seat": 1, "move.kind": "point", "move.turn": "left", "move.scripted": "ad lib"}
    assert replay["events"][FIRST_MOVE] == own | fields | {"text": "deadline"}
    assert verify(replay).replay() == replay
    with pytest.raises(ValueError, match=r"events\[2\].seat: the replay has 7"):
        verify(altered(replay, ("events", FIRST_MOVE, "seat"), 7))


def test_a_stored_replay_whose_fields_overwrote_the_logs_keys_still_opens():
    replay = played(GAME).replay()
    events = [{k.removeprefix("move."): v for k, v in e.items()} for e in replay["events"]]
    assert events[FIRST_MOVE]["kind"] == "point"
    assert verify(replay | {"events": events}).replay() == replay


def test_the_public_sees_only_the_public_fields_and_no_seat_of_another_event():
    assert played(GAME, turns=1).public_replay()["events"][1:] == [
        {"kind": "joker"},
        {"kind": "move", "turn": 0, "seat": 0, "move.seat": 1, "scripted": True},
    ]


def test_a_last_move_that_says_deadline_ends_nothing():
    assert not verify(played(GAME, turns=1).replay()).done


def test_an_event_that_only_names_a_seat_is_no_move():
    episode = played(GAME)
    moves = [place for place, event in enumerate(episode.events) if event["kind"] == "move"]
    assert [turn.last_event for turn in retrace(episode)] == episode.move_places() == moves


def test_a_log_needs_scripted_only_to_tell_its_moves_from_other_events_with_a_seat():
    class Unmarked(relay.Episode):
        def _log_move(self, seat, move):
            self.events.append({"kind": "move", "seat": seat, "move.seat": move.seat})

    class OnlyMoves(Unmarked):
        _begin, _log_outcome = cogsuite.Episode._begin, cogsuite.Episode._log_outcome

    replay = played(changed(OnlyMoves)).replay()
    assert verify(replay).replay() == replay
    with pytest.raises(ValueError, match="played 12 moves and logged 0; give each move one event"):
        played(changed(Unmarked)).replay()


@pytest.mark.parametrize("name", ["origin", "repairs"])
def test_a_move_cannot_take_a_field_that_every_move_has(name):
    with pytest.raises(TypeError, match=f"every Move has a field '{name}', so rename Step's own"):
        dataclasses.make_dataclass("Step", [(name, int)], bases=(cogsuite.Move,), slots=True)


@pytest.mark.parametrize("name", ["seed", "variant", "names", "sampled"])
def test_a_setting_cannot_take_a_name_that_episodes_and_replays_use(name):
    with pytest.raises(TypeError, match=f"use the name '{name}'; rename that setting"):
        type("Settings", (cogsuite.Config,), {"__annotations__": {name: int}})


def test_turn_130_is_turn_130():
    episode = played(GAME, variant="long")
    assert (episode.turn, episode.view(0).turn, episode.events[-1]["turn"]) == (130, 130, 130)


def test_a_view_record_too_narrow_for_the_turn_is_refused_alone_and_in_a_batch():
    game = changed(kernels=relay.kernels(np.dtype([("turn", "i1"), ("pending", "i1")])))
    batch, idle = BatchEnv(game, 2, variant="long"), np.zeros((2, relay.SEATS, 1), int)
    batch.reset(seed=0)
    episode = game.episode(0, variant="long")
    for step in (lambda: batch.step(idle), lambda: episode.play({episode.pending[0]: {"seat": 0}})):
        for _ in range(127):
            step()
        with pytest.raises(ValueError, match="turn 128 does not fit the view record"):
            step()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seats": 13}, "has 13 seats, but its state_record has 12"),
        ({"roles": tuple(map(str, range(129)))}, "has 129 roles; the most is 128"),
    ],
)
def test_seats_or_roles_that_the_record_cannot_hold_are_refused(changes, message):
    game = changed(**changes)
    for make in (game.episode, lambda: BatchEnv(game, 2)):
        with pytest.raises(ValueError, match=message):
            make()


def test_twelve_seats_have_twelve_aliases():
    episode = GAME.episode(1)
    assert len({episode.view(each).alias for each in range(12)}) == 12


def test_a_role_that_was_not_dealt_is_refused_at_a_table_and_in_the_single_env():
    seating = seat(GAME, subject=Subject("random", JOKER))
    assert seating.deal(1).policies[5] is seating.by_role.subjects_policies[0]
    with pytest.raises(ValueError, match="seed 2 of Relay deals no seat the role 'joker'"):
        seating.deal(2)
    with pytest.raises(ValueError, match="deals no seat the role"):
        SeatEnv("relay", role="joker").reset(seed=2)


def test_a_role_that_was_not_dealt_is_refused_in_a_batch_which_then_waits_for_a_reset():
    envs, actions = make_vector_env("relay", 2, role="joker"), np.zeros((2, 1), int)
    assert envs.reset(seed=[1, 3])[0]["observation"].tolist() == [[pytest.approx(5 / 200)]] * 2
    with pytest.raises(ValueError, match="seed 2 of Relay deals no seat the role 'joker'"):
        envs.reset(seed=[1, 2])
    with pytest.raises(RuntimeError, match="call reset"):
        envs.step(actions)
