"""Each game's rules play the same with and without the original's formats on top."""

import json

import pytest

import chorus_env
import tribunal_env
from chorus_env.episode import Piece
from cogsuite.policies.names import make_policy
from tests.support import run_python
from tribunal_env.episode import Trial

PAIRS = [(Trial, tribunal_env.GAME), (Piece, chorus_env.GAME)]


@pytest.mark.parametrize("turns", [2, 99], ids=["cut short", "complete"])
@pytest.mark.parametrize(("rules", "shipped"), PAIRS)
def test_the_plain_episode_gives_the_same_views_and_its_own_log(rules, shipped, turns):
    plain, full = type("Plain", (rules,), {"game": shipped})(7), shipped.episode(7)
    policy = make_policy("random", shipped, full.config)
    while not full.done and full.turn < turns:
        moves = {seat: policy.move(full.view(seat), full.turn + seat) for seat in full.pending}
        for move in moves.values():
            move.notes = "A secret."
        assert plain.play(moves) == full.play(moves)
        assert "secret" not in json.dumps(plain.public_replay())
    plain.cut_short()
    full.cut_short()
    for seat in range(shipped.seats):
        assert plain.view(seat) == full.view(seat)
    assert plain.results()["scores"] == pytest.approx(full.results()["scores"], abs=1e-6)
    assert {event["kind"] for event in plain.events} == {"start", "move", "end"}


def test_only_the_bridges_seed_hash_needs_farmhash():
    code = """
import sys
sys.modules["farmhash"] = None
import tribunal_env
tribunal_env.Episode(1).cut_short()
try:
    tribunal_env.GAME.formats.hash_seed(b"seed")
except ModuleNotFoundError as error:
    print(error)
"""
    said = run_python(code)
    assert "farmhash is not installed" in said
    assert "[bridge]" in said
