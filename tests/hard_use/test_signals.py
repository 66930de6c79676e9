"""Ctrl-C or SIGTERM leaves a usable result or nothing, no traceback, and no process."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from bridge.cli import train
from cogsuite import load_game
from cogsuite.arena import Folder, make_plan
from cogsuite.core.replay import read_replay
from tests.coworld.harness import PATIENCE, REGISTER, Program, config_of, until
from tests.support import command, played

GAME = load_game("tribunal")
BOTH = pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)


def hold_up(pid, _):
    """Stops the program until its workers are stuck in the middle of sending their results."""
    os.kill(pid, signal.SIGSTOP)
    workers = psutil.Process(pid).children()
    until(lambda: all(each.status() == psutil.STATUS_SLEEPING for each in workers))


def let_go(pid, _):
    os.kill(pid, signal.SIGCONT)


# Ctrl-C reaches the whole group, `kill` only the program, and `timeout` one and then the other.
SENDERS = {
    "ctrl-c": (signal.SIGINT, [os.killpg]),
    "kill": (signal.SIGTERM, [os.kill]),
    "timeout": (signal.SIGTERM, [hold_up, os.kill, os.killpg, let_go]),
}


def interrupt(line, busy, sender):
    """Runs the command until `busy()`, and checks how it ends. Returns how many it had started."""
    stop, calls = SENDERS[sender]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([command(line[0]), *line[1:]], process_group=0, **pipes) as process:
        try:
            until(lambda: process.poll() is not None or busy())
            assert process.poll() is None, process.stderr.read()
            children = psutil.Process(process.pid).children(recursive=True)
            # A worker is ready once it leaves Ctrl-C to its parent.
            until(lambda: all(map(ignores_ctrl_c, children)))
            for send in calls:
                send(process.pid, stop)
            said = process.communicate(timeout=PATIENCE)[1]
            until(lambda: not any(map(running, children)))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 128 + stop, said
    assert "Traceback" not in said
    assert "leaked" not in said
    return len(children)


def ignores_ctrl_c(process):
    ignored = Path(f"/proc/{process.pid}/status").read_text().partition("SigIgn:")[2].split()[0]
    return int(ignored, 16) >> (signal.SIGINT - 1) & 1


def running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize(
    ("sender", "workers"), [("ctrl-c", 1), ("ctrl-c", 2), ("kill", 2), ("timeout", 2)]
)
@pytest.mark.slow
def test_an_export_leaves_nothing(tmp_path, sender, workers):
    line = ["export_posttrain", tmp_path / "corpus", "100000", "--game=tribunal", "--allow-dirty"]

    def busy():
        return any(path.stat().st_size for path in tmp_path.glob("*/*/train.jsonl"))

    assert interrupt([*line, f"--workers={workers}"], busy, sender) >= workers * (workers > 1)
    assert files_in(tmp_path) == []


@pytest.mark.parametrize(("sender", "workers"), [("ctrl-c", 1), ("ctrl-c", 2), ("kill", 2)])
@pytest.mark.slow
def test_an_arena_keeps_its_finished_games(tmp_path, sender, workers):
    line = ["cogsuite", "arena", "tribunal", "--policy=random", "--table=tally-v1", "--out"]
    line += [tmp_path, "--role=defender", "--games=20000000", f"--workers={workers}"]
    games = tmp_path / "games.jsonl"

    def busy():
        return games.exists() and b"\n" in games.read_bytes()

    assert interrupt(line, busy, sender) >= workers * (workers > 1)
    assert [name for name in files_in(tmp_path) if name != "replays"] == [
        "calls.jsonl",
        "games.jsonl",
        "replays/p0-t0-r0-seed0.json",
        "run.json",
    ]
    choices = {"tables": ["tally-v1"], "roles": ["defender"], "games": 20_000_000}
    with Folder(tmp_path, make_plan(load_game("tribunal"), ["random"], **choices)) as folder:
        assert 0 < folder.finished < folder.total


@pytest.mark.slow
def test_training_leaves_what_resumes_it_and_no_policy(tmp_path):
    line = ["cogsuite", "train", "tribunal", "--steps=100000000", "--out", tmp_path / "runs" / "a"]
    # More than the log's opening record, so it has begun to learn.
    interrupt(line, lambda: any(p.stat().st_size > 99 for p in tmp_path.rglob("events.*")), "kill")
    left = sorted(path.name for path in (tmp_path / "runs" / "a").iterdir())
    assert left == ["checkpoint.pt", "curve.csv", "recipe.toml", "tensorboard"]


@pytest.fixture
def ctrl_c_after_one_rollout(monkeypatch):
    @contextlib.contextmanager
    def progress(console, steps):
        yield lambda *_: signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("cogsuite.learner.progress.showing", progress)
    monkeypatch.setattr("cogsuite.learner.checkpoints.CHECKPOINT_SECONDS", 0)


@pytest.mark.usefixtures("ctrl_c_after_one_rollout")
def test_training_again_in_a_folder_leaves_what_was_there(tmp_path):
    (tmp_path / "tensorboard").mkdir()
    for name in ("policy.zip", "tensorboard/events.out.tfevents.1.host.0.0"):
        (tmp_path / name).write_text("earlier")
    before = files_in(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train.train("tribunal", tmp_path)
    kept = [name for name in files_in(tmp_path) if not name.startswith("unfinished-1")]
    assert (kept, (tmp_path / "policy.zip").read_text()) == (before, "earlier")


@pytest.mark.usefixtures("ctrl_c_after_one_rollout")
@pytest.mark.slow
def test_self_play_leaves_the_selves_so_far(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train.train("tribunal", tmp_path, self_play=True, settings=["cards=4"], rounds=2)
    assert (tmp_path / "selves.csv").exists()
    assert not list(tmp_path.glob("policy.*"))
    assert files_in(tmp_path / "selves") == ["0.npz"]
    assert played(GAME, tmp_path / "selves" / "0.npz").reason == "complete"


@BOTH
def test_a_server_in_mid_turn_closes_its_sockets_and_writes_nothing(tmp_path, stop):
    config = config_of(GAME, turnResponseTimeoutSeconds=6000, episodeTimeoutSeconds=6000)
    with Program(GAME, tmp_path, config).ready() as server:
        players = [server.join(slot, REGISTER) for slot in range(GAME.seats)]
        until(lambda: all(player.frames(GAME.hosting.ask[0]) for player in players))
        server.process.send_signal(stop)
        assert server.process.wait(PATIENCE) == 128 + stop
        assert all(player.wait_closed() for player in players)
    assert files_in(tmp_path) == ["config.json", "log"]
    assert "Traceback" not in server.log


def test_a_server_whose_game_has_ended_keeps_its_results(tmp_path):
    config = config_of(GAME, player_connect_timeout_seconds=0)
    with Program(GAME, tmp_path, config, COGAME_LINGER_SECONDS="6000") as server:
        until((tmp_path / "results.json").exists)
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert read_replay(tmp_path / "replay").results() == server.read("results.json")
    assert "Traceback" not in server.log


def test_a_second_sigterm_does_not_cut_the_tidying_short():
    code = """
import signal
from bridge.exits import plain_errors
with plain_errors("it"):
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.raise_signal(signal.SIGTERM)
        print("tidied")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (128 + signal.SIGTERM, "tidied\n")
