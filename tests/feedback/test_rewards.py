"""The addresses of decision points, and whole-game rollouts."""

import base64
import json
import zlib

import pytest

from cogsuite.feedback.decision_points import Point, decision_points
from cogsuite.feedback.rollouts import play_games, trajectories
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Policy
from tests.support import run_python


def edited(address, **changes):
    tag, _, packed = address.partition(":")
    fields = json.loads(zlib.decompress(base64.b64decode(packed))) | changes
    return f"{tag}:{base64.b64encode(zlib.compress(json.dumps(fields).encode())).decode()}"


@pytest.mark.slow
def test_an_address_is_short_and_opens_in_another_process(game):
    options = {"prompt_variant": "mixed", "prompt_seed": 2, "strategy": "Be bold. 勇気"}
    for point in decision_points(play_games(game, 2, "random", **options), every_turn=True):
        assert len(point.address) < 2000
    code = f"from cogsuite import Point; print(ascii(Point.read({point.address!r}).prompt))"
    assert run_python(code).strip() == ascii(point.prompt)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 99}, "stale"),
        ({"prompt": "0"}, "stale"),
        ({"seat": 9}, "has no move"),
        ({"turns": [{"0": {}}]}, "illegal turn 0"),
        ({"seed": "1"}, "malformed"),
    ],
)
def test_a_stale_or_wrong_address_is_refused(game, changes, message):
    address = next(decision_points(play_games(game, 1))).address
    with pytest.raises(ValueError, match=message):
        Point.read(edited(address, **changes))


def test_a_game_gives_each_seat_its_own_prompts_moves_and_score(game):
    (table,) = play_games(game, 1, "random")
    for seat, found in zip(range(game.seats), trajectories(table), strict=True):
        own = [each for each in table.history if each.seat == seat]
        assert (found.seat, found.role) == (seat, game.roles[table.episode.roles[seat]])
        assert found.reward == found.score == pytest.approx(table.episode.results()["scores"][seat])
        assert [step.prompt for step in found.steps] == [each.first_prompt for each in own]
        for step, decision in zip(found.steps, own, strict=True):
            assert game.parse_reply(step.reply, decision.view).to_json() == decision.move.to_json()


def test_a_seat_carried_by_its_fallback_gets_none_of_the_fallbacks_reward(game):
    class Mute(Policy):
        def move(self, view, luck):
            return "I pass"

    episode = game.episode(1)
    steady = make_policy(game.fallback, game, episode.config)
    table = Table(episode, [Mute(), *[steady] * (game.seats - 1)])
    table.play_out()
    mute, *others = trajectories(table)
    assert {step.reply for step in mute.steps} == {"I pass"}
    assert mute.reward == game.trainer.payoffs.lowest(episode.config) - len(mute.steps)
    assert [each.faults for each in others] == [0] * len(others)
