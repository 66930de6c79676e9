"""What `export_posttrain` refuses, and what it leaves behind when it cannot finish."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import pytest

from bridge.cli.export_posttrain import export_posttrain
from cogsuite.runs.source import find_source
from tests.support import ROOT, command

PACKAGES = ("bridge", "cogsuite", "export", "scripts")


def program(output, *arguments):
    return [command("export_posttrain"), output, *arguments, "--game=tribunal", "--allow-dirty"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ("9", {}, "number of games"),
        ("", {}, "how many GAMES"),
        ("10 0", {}, "first seed"),
        ("10 1 standard -1", {}, "whole number"),
        ("10 1 short", {}, "unknown variant"),
        ("10 1 standard 0 1", {}, "too many"),
        ("10 standard", {}, "FIRST_SEED must be a whole number"),
        ("10", {"games": 10}, "both"),
        ("10", {"prompt_variant": "heldout-briefing"}, "held out"),
        ("10 standard heldout-reference", {"game": "tribunal"}, "held out"),
        ("10 standard mixed", {"game": "tribunal"}, "needs a prompt seed"),
        ("10", {"role": ["juror"]}, "unknown role"),
        ("10", {"others": "pedal"}, "name roles"),
        ("10", {"min_score": float("nan")}, "finite"),
        ("10", {"teacher": "claude:any"}, "needs a key"),
        ("10", {"teacher": "human", "workers": 2}, "one game at a time"),
    ],
)
def test_a_bad_command_line_is_refused_before_anything_is_made(
    tmp_path, arguments, options, message
):
    with pytest.raises(ValueError, match=message):
        export_posttrain(tmp_path / "corpus", arguments.split(), allow_dirty=True, **options)
    assert not [*tmp_path.iterdir()]


def test_nothing_is_overwritten_not_even_an_empty_folder_or_a_broken_link(tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    for output in (tmp_path, tmp_path / "link"):
        with pytest.raises(ValueError, match="never overwritten"):
            export_posttrain(output, ["10"], allow_dirty=True)
    assert [path.name for path in tmp_path.iterdir()] == ["link"]


def test_an_empty_split_is_pointed_out(tmp_path, capsys):
    export_posttrain(tmp_path / "corpus", ["10"], min_score=100, allow_dirty=True)
    assert "validation.jsonl is empty" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_killed_export_never_appears_and_leaves_no_worker(tmp_path, stop):
    line = program(tmp_path / "corpus", "100000", f"--workers={1 + (stop == signal.SIGKILL)}")
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while not any(path.stat().st_size for path in tmp_path.glob("*/*/train.jsonl")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
        # Workers hold the pipe too, so it ends only when they have.
        assert process.communicate(timeout=120)[0] == b""
    assert process.returncode != 0
    # Only SIGKILL gives no chance to remove the draft, which is hidden and private.
    left = [(path.name[:13], path.stat().st_mode & 0o777) for path in tmp_path.iterdir()]
    assert left == [(".corpus.draft", 0o700)] * (stop == signal.SIGKILL)


def test_a_full_disk_leaves_nothing(tmp_path):
    done = subprocess.run(
        program(tmp_path / "corpus", "10"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, [*tmp_path.iterdir()]) == (1, "", [])
    assert done.stderr == "export_posttrain: [Errno 27] File too large\n"


@pytest.mark.slow
def test_any_number_of_workers_gives_the_same_rows(tmp_path):
    options = {"game": "tribunal", "teacher": "random", "allow_dirty": True}
    for workers in (1, 2):
        export_posttrain(
            tmp_path / str(workers), ["25", "long-trial", "mixed", "3"], workers=workers, **options
        )
    for name in ("train.jsonl", "validation.jsonl"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_the_source_is_a_commit_that_must_be_clean_or_else_a_version(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    root.mkdir()
    monkeypatch.setattr("bridge.cli.export_posttrain.find_source", lambda: find_source(root))

    def export(name, **options):
        export_posttrain(tmp_path / name, ["10"], game="tribunal", **options)
        manifest = json.loads((tmp_path / name / "manifest.json").read_bytes())
        event = json.loads((tmp_path / name / "trajectories.jsonl").read_bytes().splitlines()[0])
        assert event["game_version"] == f"source-{manifest['source_revision']}"
        return manifest["source_revision"], manifest["source"]["dirty"]

    def git(*arguments):
        author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
        return subprocess.check_output(["git", "-C", root, *author, *arguments], text=True).strip()

    with monkeypatch.context() as without_git:
        without_git.setenv("PATH", "")
        assert export("installed") == (f"cogsuite-{version('cogsuite')}", False)
    git("init")
    git("commit", "--allow-empty", "-m", "First")
    assert export("clean") == (git("rev-parse", "HEAD"), False)
    (root / "new.py").touch()
    with pytest.raises(ValueError, match="--allow-dirty"):
        export("dirty")
    assert export("dirty", allow_dirty=True) == (git("rev-parse", "HEAD"), True)


@pytest.mark.slow
def test_the_script_runs_outside_a_checkout_with_neither_git_nor_a_manifest(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / "site" / package)
    done = subprocess.run(
        [sys.executable, "site/scripts/export_posttrain.py", "corpus", "10"],
        env=os.environ | {"PATH": "", "PYTHONPATH": str(tmp_path / "site")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("train=256 validation=64\n", "")
    source = json.loads((tmp_path / "corpus/manifest.json").read_bytes())["source"]
    assert source == {"version": version("cogsuite"), "commit": None, "dirty": False}
