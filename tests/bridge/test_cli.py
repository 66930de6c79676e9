"""`cogsuite train`, `eval`, `play`, `verify` and `bench`."""

import io
import json
import subprocess

import pytest
from rich.console import Console
from typer.testing import CliRunner

from bridge.bench import tables, workloads
from bridge.cli.app import app
from cogsuite import FailedCalls
from tests.loopback import Response
from tests.support import command, played
from tribunal_env import GAME


def cogsuite(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def evaluate(name, *policies, options=()):
    named = [word for policy in policies for word in ("--policy", policy)]
    return json.loads(cogsuite("eval", name, *named, "--episodes", 400, "--json", *options))


@pytest.mark.slow
def test_a_short_training_run_already_beats_the_baseline(tmp_path):
    shown = cogsuite("train", "tribunal", "--steps", 150_000, "--out", tmp_path)
    assert all(word in shown for word in ("tally", "hedge", "95% interval", "validation"))
    assert {"policy.zip", "curve.csv", "curve.png"} <= {path.name for path in tmp_path.iterdir()}
    policy = tmp_path / "policy.zip"
    trained, tally = evaluate("tribunal", policy, "tally", options=("--episodes", 4000))
    assert trained["ci95"][0] > tally["ci95"][1]
    assert "Verdict" in cogsuite("play", "tribunal", "--seed", 11, "--seats", policy)


def test_eval_gives_every_policy_the_same_games_and_an_interval(game):
    first, again, random = evaluate(game.name, game.fallback, game.fallback, "random")
    assert first == again
    assert first["episodes"] == sum(role["episodes"] for role in first["by_role"].values()) == 400
    assert first["ci95"][0] < first["mean"] < first["ci95"][1]
    assert random["mean"] < first["mean"]


def test_eval_scores_the_validation_games_that_a_table_plays(game):
    role = game.roles[0]
    (row,) = evaluate(game.name, game.fallback, options=("--episodes", 8, "--role", role))
    games = [played(game, seed=seed) for seed in range(0, 40, 5)]
    scores = [each.results()["scores"][each.roles.index(0)] for each in games]
    assert row["mean"] == pytest.approx(sum(scores) / 8, abs=1e-6)
    assert list(row["by_role"]) == [role]


def test_play_shows_the_game_once_and_writes_a_replay_that_verifies(game, tmp_path):
    path, copy = tmp_path / "new" / "game.json", tmp_path / "copy.json"
    shown = cogsuite("play", game.name, "--seed", 3, "--replay", path)
    episode = played(game, seed=3, names=[game.fallback] * game.seats)
    assert shown == f"{game.render(episode)}\n\nSeed 3.\n"
    assert cogsuite("verify", path, "--out", copy).startswith(f"verified: {game.title}, seed 3")
    assert json.loads(copy.read_text()) == episode.replay()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("play chess", "unknown game 'chess'"),
        ("play chorus --seats a,b,c,d,e", "Chorus has 4 seats"),
        ("play chorus --set bars", "--set takes KEY=VALUE"),
        ("eval chorus --policy pedal --rounds 3", "unknown setting 'rounds'"),
        ("eval tribunal --policy pedal", "unknown policy 'pedal' for Tribunal; use tally"),
        ("eval tribunal --policy lost.zip", "there is no policy file 'lost.zip'"),
        ("eval tribunal --policy tally --role judge", "unknown role 'judge'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        cogsuite(*arguments.split())


def test_play_keeps_a_game_that_a_failed_call_spoilt_but_ends_with_an_error(provider, tmp_path):
    provider.respond = lambda _: Response(status=404)
    line = ["play", "tribunal", "--rounds=2", f"--seats=openai:m@{provider.url}"]
    with pytest.raises(FailedCalls, match=r"tally moved in a model's place.*404"):
        cogsuite(*line, "--replay", tmp_path / "game.json")
    assert "fallback" in json.loads((tmp_path / "game.json").read_text())["origins"]


def test_a_file_that_ends_too_soon_is_named_as_the_cause(tmp_path):
    source = "import pickle\ndef move(view):\n    return pickle.loads(b'')\n"
    (tmp_path / "mine.py").write_text(source)
    line = [command("cogsuite"), "play", "tribunal", "--seats", "mine:move"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("cogsuite: a file or stream ended too soon. Ran out of input")


def test_the_program_refuses_an_altered_replay_in_one_line(tmp_path):
    replay = played(GAME).replay()
    replay["results"]["scores"][0] = 9
    (path := tmp_path / "game.json").write_text(json.dumps(replay))
    done = subprocess.run([command("cogsuite"), "verify", path], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("cogsuite: results.scores[0]: the replay has 9")


@pytest.mark.slow
def test_bench_reports_each_interface_for_each_game(monkeypatch):
    monkeypatch.setattr(workloads, "SINGLE_GAMES", 5)
    shown = cogsuite("bench", "--rounds", 1, "--no-scaling", "--no-peers", "--json")
    rates = {row["ours"]: row["rate"] for row in json.loads(shown)["speed"]}
    kinds = "batch", "batch in bytes", "numeric parallel", "language parallel"
    assert rates.keys() >= {f"{name} {kind}" for name in ("chorus", "tribunal") for kind in kinds}
    assert min(rates.values()) > 0


def test_bench_shows_each_name_and_figure_whole_in_80_columns():
    peers = {
        "batch": "writing tribunal's observations",
        "numeric parallel": "PettingZoo rps",
        "language parallel": "TextArena Kuhn poker",
        "train_bridge": "json.dumps of tribunal's replies",
    }
    figures = {"game": "tribunal", "rate": 110_669_234.0, "ratio": 12.5}
    sizes = {"dtype": "float32", "games": 65536, "bytes_a_game": 10_200.0}
    report = {
        "speed": [
            figures | {"ours": f"tribunal {kind}", "peer": peer, "peer_rate": 204_800_000.0}
            for kind, peer in peers.items()
        ],
        "scaling": [figures | sizes | {"thread_gain": 1.75, "compile_seconds": 16.0}],
        "first_game": [figures | {"job": "one episode", "cold": 1.2, "warm": 1.1}],
    }
    console = Console(width=80, file=io.StringIO())
    console.print(*tables.of(report, 2))
    lines = [" ".join(line.split()) for line in console.file.getvalue().splitlines()]
    assert set(lines) >= {
        "batch_env in floats 110,669,234 only filling arrays 204,800,000 12.50",
        "parallel_env in numbers 110,669,234 PettingZoo RPS 204,800,000 12.50",
        "parallel_env in words 110,669,234 TextArena Kuhn poker 204,800,000 12.50",
        "train_bridge 110,669,234 only json.dumps 204,800,000 12.50",
        "tribunal float32 65,536 110,669,234 10,200 1.75 16.00",
        "tribunal one episode 1.20 1.10 12.50",
    }


def test_bench_counts_only_the_seats_that_had_to_move(game):
    assert workloads.batch(game, games=4, laps=2)() == 4 * 2 * len(played(game).origins)
