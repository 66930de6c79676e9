"""`cogsuite train` never loses an earlier run, or a file of the user's own."""

import contextlib
import shutil
import signal

import pytest

from bridge.cli import evaluate, train
from cogsuite.base.files import locked
from cogsuite.learner import past_selves, progress

OWN = {"notes.txt": b"mine", "selves/best.npz": b"mine", "tensorboard/notes.txt": b"mine"}


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run(out, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(past_selves, "GAMES", 4)
        patch.setattr(train, "usual_games", lambda policies: 4)
        patch.setattr(train, "_strongest", lambda evaluation: [])
        train.train(
            "chorus", out, **{"steps": 1, "bars": 4, "hyperparameters": ["num_envs=8"], **options}
        )


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    run(folder := tmp_path_factory.mktemp("earlier"), self_play=True)
    return folder


@pytest.fixture
def out(earlier, tmp_path):
    folder = shutil.copytree(earlier, tmp_path / "run")
    for name, content in OWN.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("self_play", [False, True])
@pytest.mark.slow
def test_a_rerun_moves_the_earlier_run_aside_whole_and_says_where(earlier, out, self_play, capsys):
    (out / "earlier-2").mkdir()
    run(out, seed=1, self_play=self_play)
    assert f"Moved the earlier run to {out / 'earlier-3'}." in capsys.readouterr().err
    assert contents(out / "earlier-3") == contents(earlier)
    now = contents(out)
    assert now.items() >= OWN.items()
    assert now["policy.npz"] != contents(earlier)["policy.npz"]
    assert ("selves/0.npz" in now, "selves.csv" in now) == (self_play, self_play)
    assert len(list(out.glob("tensorboard/events.*"))) == 1
    assert not list(out.glob("unfinished*"))


def test_overwrite_deletes_the_earlier_run_and_nothing_else(earlier, out):
    run(out, seed=1, overwrite=True)
    now = {name for name in contents(out) if "events.out" not in name}
    assert now == {"policy.zip", "policy.npz", "curve.csv", "curve.png", "recipe.toml", *OWN}
    assert not contents(out).items() & contents(earlier).items()


@pytest.mark.parametrize("self_play", [False, True])
def test_an_interrupted_rerun_never_touched_the_earlier_run(out, self_play, monkeypatch, capsys):
    before = contents(out)

    def stop(*_):
        assert contents(out).items() >= before.items()  # so a kill would lose nothing either
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("cogsuite.learner.checkpoints.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(progress, "showing", lambda *_: contextlib.nullcontext(stop))
    with pytest.raises(KeyboardInterrupt):
        run(out, seed=1, self_play=self_play, overwrite=True, steps=10_000_000)
    kept = {name: each for name, each in contents(out).items() if "unfinished-1" not in name}
    assert kept == before
    assert (out / "unfinished-1" / "checkpoint.pt").exists()
    assert f"had saved is in {out / 'unfinished-1'}" in capsys.readouterr().err


def test_a_folder_is_held_until_its_run_has_been_scored(tmp_path, monkeypatch):
    refusals = []

    def score(*arguments):
        with pytest.raises(ValueError, match="another run is using") as refusal:
            run(tmp_path)
        refusals.append(refusal)
        return evaluate.score(*arguments)

    monkeypatch.setattr(train, "score", score)
    run(tmp_path)
    assert len(refusals) == 1
    assert not list(tmp_path.glob("earlier*"))


def test_a_refused_run_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError, match="unknown role"):
        run(tmp_path / "runs" / "a", role="judge")
    assert list(tmp_path.iterdir()) == []


def test_a_comparison_refuses_a_folder_in_use(tmp_path):
    from bridge.cli.compare import compare

    with locked(tmp_path, ""), pytest.raises(ValueError, match="another run is using"):
        compare("tribunal", "none", tmp_path)
