"""A game that a failed call spoils scores nobody, in `eval`, the arena and the exporter."""

import json
import signal
import subprocess
import threading
import time

import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.cli.export_posttrain import export_posttrain
from cogsuite.base.errors import FailedCalls
from cogsuite.feedback.decision_points import decision_points
from cogsuite.feedback.reply_rewards import Scorer
from cogsuite.feedback.rollouts import play_games
from cogsuite.play.asking import BACK_OFF
from cogsuite.runs.model_games import PATIENCE
from tests.loopback import Call, Response
from tests.support import command
from tribunal_env import GAME

SHORT = "--role", "defender", "--rounds", "2"  # two calls a game
TRIES = 1 + len(BACK_OFF)


def limited(call):
    return Response(b'{"error": {"message": "Slow down."}}', 429, {"Retry-After-Ms": "1"})


def failing_in(*seeds):
    charges = [GAME.episode(seed).case.charge for seed in seeds]
    return lambda call: (limited if any(map(call.system.count, charges)) else Call.completion)(call)


def cogsuite(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


def evaluate(*arguments):
    done = cogsuite("eval", "tribunal", *SHORT, "--json", *arguments)
    return json.loads(done.stdout), done.exception


def test_the_arena_keeps_the_whole_games_and_a_rerun_plays_the_rest(model, provider, tmp_path):
    arguments = ["arena", "tribunal", "--policy", model, *SHORT, "--table", "tally-v1"]
    arguments += ["--games", 6, "--out", tmp_path, "--json"]
    provider.respond = failing_in(5, 15)
    error = cogsuite(*arguments).exception
    assert isinstance(error, FailedCalls)
    assert "spoilt 2 games (the provider answered 429: Slow down.)" in str(error)
    assert len(provider.calls) == 4 * 2 + 2 * TRIES  # a spoilt game ends with its first turn
    assert not (tmp_path / "results.json").exists()

    provider.respond, provider.calls = Call.completion, []
    done = cogsuite(*arguments, "--new-source")
    assert "2 of 6 games to play" in done.stderr
    assert len(provider.calls) == 2 * 2
    assert json.loads(done.stdout)["conduct"][0]["fallbacks"] == 0


def test_eval_scores_only_the_whole_games_and_says_so(model, provider):
    provider.respond = failing_in(0)
    (partial, tally), error = evaluate("--policy", model, "--policy", "tally", "--episodes", 4)
    assert f"{model} is scored on only 3 of 4 games" in str(error)
    assert (tally["episodes"], "failure" in tally) == (4, False)
    (rest,), error = evaluate("--policy", model, "--episodes", 3, "--seed", 5)
    assert error is None
    assert partial == rest | {"failure": partial["failure"]}


@pytest.mark.parametrize("seat", ["its own", "another"])
def test_a_run_stops_early_when_calls_keep_failing_in_any_seat(model, provider, seat):
    provider.respond = limited
    seats = (model,) if seat == "its own" else ("tally", "--others", f"prosecutor={model}")
    (row,), error = evaluate("--policy", *seats, "--episodes", 1000, "--concurrency", 2)
    assert (row["episodes"], row["mean"]) == (0, None)
    assert "calls kept failing" in str(error)
    assert len(provider.calls) <= TRIES * (PATIENCE + 1)


def test_a_call_that_succeeds_when_retried_spoils_nothing(model, provider):
    provider.respond = lambda call: (limited if len(provider.calls) % 2 else Call.completion)(call)
    (row,), error = evaluate("--policy", model, "--episodes", 2, "--concurrency", 1)
    assert (error, row["episodes"], row["failed_calls"], row["fallbacks"]) == (None, 2, 4, 0)


def test_no_training_reward_comes_from_a_spoilt_game(model, provider):
    provider.respond, players = failing_in(2), {"defender": model}
    tables = play_games(GAME, 3, players, seed=1, rounds=2)
    assert [next(tables).episode.seed, next(tables).episode.seed] == [1, 3]
    with pytest.raises(FailedCalls, match="spoilt 1 game"):
        next(tables)
    point = next(decision_points(play_games(GAME, 1, seed=2), ["prosecutor"]))
    with pytest.raises(FailedCalls, match="429"):
        Scorer(players)(point, ['{"argument": "Look."}'])


def export(output, model, **changes):
    options = {
        "game": "tribunal",
        "role": ["defender"],
        "others": "tally",
        "concurrency": 3,
    } | changes
    export_posttrain(output, ["10"], teacher=model, allow_dirty=True, **options)
    return {path.name: path.read_text() for path in output.iterdir()}


def test_an_export_keeps_its_whole_games_for_the_rerun(model, provider, tmp_path):
    provider.respond = failing_in(4)
    with pytest.raises(FailedCalls, match="spoilt 1 game"):
        export(tmp_path / "corpus", model)
    (kept,) = tmp_path.iterdir()
    assert (kept.name, kept.stat().st_mode & 0o777) == ("corpus.unfinished", 0o700)
    with pytest.raises(ValueError, match="settings.rounds was 4 and is now 2"):
        export(tmp_path / "corpus", model, settings=["rounds=2"])

    provider.respond, provider.calls = Call.completion, []
    resumed = export(tmp_path / "corpus", model)
    assert len(provider.calls) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]
    unbroken = export(tmp_path / "unbroken", model)
    for name in "trajectories.jsonl", "calls.jsonl":  # they hold latencies, and the failed calls
        del resumed[name], unbroken[name]
    assert resumed == unbroken


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP])
@pytest.mark.slow
def test_a_stopped_export_makes_no_further_call(model, provider, tmp_path, ending):
    """The first game ends, and then every call waits until after the signal."""
    first, release = GAME.episode(1).case.charge, threading.Event()

    def respond(call):
        if first not in call.system:
            release.wait(60)
        return call.completion()

    provider.respond = respond
    arguments = [
        tmp_path / "corpus",
        "50",
        "--game=tribunal",
        f"--teacher={model}",
        "--concurrency=2",
    ]
    arguments += ["--role=defender", "--others=tally", "--allow-dirty"]
    # Under nohup, the export would inherit the choice to ignore a hangup.
    export = ["env", "--default-signal", command("export_posttrain")]
    with subprocess.Popen([*export, *arguments]) as process:
        while len(provider.calls) < 4 + 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(ending)
        assert process.wait(30) == 128 + ending
        release.set()
    assert len(provider.calls) == 4 + 2
    assert [path.name for path in tmp_path.iterdir()] == ["corpus.unfinished"]
    assert len([*tmp_path.glob("*/game-*")]) == 1
