"""A scored seat's unusable reply earns nothing of the fallback's."""

import dataclasses
import json

import gymnasium
import numpy as np
import pytest

import chorus_env
import tribunal_env
from cogsuite import Evaluation, FailedCalls, make_policy, successive
from cogsuite.arena import Folder, make_plan, play, publish
from cogsuite.play.others import policies_by_role
from tests.loopback import Response

TRIBUNAL = tribunal_env.GAME


def garbage(view):
    return "lorem ipsum"


def scores(game, policy, role, games=20, **options):
    config = game.config()
    evaluation = Evaluation(game, config, role, policies_by_role(None, game, config), **options)
    return evaluation.run(make_policy(policy, game, config), successive(0, games, None)).scores


def test_it_scores_as_a_seat_that_does_nothing_unless_the_fallback_is_asked_for():
    assert (scores(chorus_env.GAME, garbage, 2) == 0).all()
    silent = scores(TRIBUNAL, lambda view: {"argument": "Hm."}, 0)
    assert (scores(TRIBUNAL, garbage, 0) == silent).all()
    carried = scores(TRIBUNAL, garbage, 0, on_invalid="fallback")
    assert (carried == scores(TRIBUNAL, "tally", 0)).all()
    assert carried.mean() > silent.mean()


def test_its_vote_is_a_coin():
    found, tally = (scores(TRIBUNAL, each, 2, 600) for each in (garbage, "tally"))
    assert abs(found.mean()) < 0.1
    assert abs(np.mean(found == tally) - 0.5) < 0.06


def test_a_game_with_no_idle_move_plays_a_random_one():
    plain = dataclasses.replace(TRIBUNAL, idle_move=None)
    plain.episode.game, usual = plain, plain.episode.game
    try:
        assert (scores(plain, garbage, 0) == scores(plain, "random", 0)).all()
    finally:
        plain.episode.game = usual


def test_a_stored_run_resumes_under_its_own_rule_and_says_so(tmp_path, provider, caplog):
    provider.respond = lambda call: call.completion("lorem ipsum")

    def run(**rule):
        policies = [f"openai:m@{provider.url}", "tally"]
        plan = make_plan(
            TRIBUNAL, policies, tables=["tally"], roles=["prosecutor"], games=4, **rule
        )
        with Folder(tmp_path, plan) as folder:
            play(folder)
            return {row["mean"] for row in publish(folder)["differences"]}

    assert run(on_invalid="fallback") == {0}
    stored = json.loads((tmp_path / "run.json").read_text())
    del stored["plan"]["on_invalid"]
    stored["plan"]["turn_seconds"] = 120.0
    (tmp_path / "run.json").write_text(json.dumps(stored))
    (tmp_path / "games.jsonl").unlink()
    assert run() == {0}
    assert "began under --on-invalid fallback" in caplog.text
    with pytest.raises(ValueError, match="on_invalid was 'fallback'"):
        run(on_invalid="nothing")


@pytest.mark.parametrize(("rule", "paid"), [({}, {-6}), ({"on_invalid": "nothing"}, {-1, 1})])
def test_garbage_earns_a_juror_in_an_env_no_score_of_the_fallbacks(rule, paid):
    env = gymnasium.make(TRIBUNAL.env_id, mode="language", role="juror", **rule)
    totals = []
    for seed in range(12):
        env.reset(seed=seed)
        totals.append(sum(env.step("lorem ipsum")[1] for _ in range(5)))
    assert set(totals) == paid


@pytest.mark.parametrize("mode", ["language", "numeric"])
def test_an_outage_in_another_seat_is_never_a_reward(provider, mode):
    jury = {"juror": f"openai:m@{provider.url}"}
    env = gymnasium.make(TRIBUNAL.env_id, mode=mode, role="defender", others=jury, rounds=2)
    action = '{"argument": "Look."}' if mode == "language" else [0, 0, 0, 0]
    env.reset(seed=1)
    env.step(action)
    provider.respond = lambda call: Response(status=503)
    with pytest.raises(FailedCalls, match="503"):
        env.step(action)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(action)

    provider.respond = lambda call: call.completion("lorem ipsum")
    env.reset(seed=1)
    env.step(action)
    assert env.step(action)[4]["others_fallbacks"] == 9
