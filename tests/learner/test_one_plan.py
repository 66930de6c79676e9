"""A folder holds one plan with all its seeds, however the runs in it were stopped."""

import contextlib
import csv
import itertools
import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from cogsuite.learner import past_selves
from cogsuite.learner.learner import Learner
from cogsuite.runs import succession
from cogsuite.training import curves
from tests.learner.test_run_folder import contents
from tests.learner.test_train import SMALL, record, train, weights

ONCE = SMALL | {"steps": 1}
RELEASED = Path(__file__).parents[1] / "promises/frozen/0.1.0-69370be/train.tar.xz"


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    monkeypatch.setattr(curves, "plot_runs", lambda _, title, path, *more: path.write_text(title))


def stop(*_):
    raise KeyboardInterrupt


def stopped(out, **options):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Learner, "update", stop)
        train(out, recipe=ONCE, workers=1, **options)


def finish(out, **options):
    return train(out, recipe=ONCE, workers=1, **options)


def resume(out, **options):
    done = train(out, recipe=None, resume=True, workers=1, **options)
    return [(each.plan.role_name, each.plan.seed) for each in done]


def names(folder):
    return {path.name for path in folder.iterdir()}


def plotted(out):
    return {int(row["seed"]) for row in csv.DictReader((out / "seeds.csv").read_text().split())}


def as_released(folder, time):
    """0.1.0 wrote no number, list of seeds or opponents."""
    saved = record(folder)
    for key in "number", "seeds", "opponents":
        saved["run"].pop(key, None)
    (folder / "recipe.toml").write_text(tomli_w.dumps(saved))
    os.utime(folder / "recipe.toml", (time, time))


@pytest.mark.parametrize(
    ("older", "newer", "seeds"),
    [
        ({}, {"seeds": [0, 1]}, [0, 1]),
        ({"seeds": [0, 1, 2]}, {"seeds": [0, 1]}, [0, 1]),
        ({"seeds": [0, 1]}, {"seed": 5}, [5]),
    ],
)
def test_the_last_run_is_resumed_and_the_older_one_leaves_whole(older, newer, seeds, tmp_path):
    finish(tmp_path, **older)
    before = contents(tmp_path)
    stopped(tmp_path, role="defender", **newer)
    assert contents(tmp_path).items() >= before.items()
    for path in tmp_path.glob("unfinished-1/**/recipe.toml"):
        os.utime(path, (0, 0))  # a copy of the folder may have any times
    for _ in range(2):
        assert resume(tmp_path) == [("defender", seed) for seed in seeds]
    assert contents(tmp_path / "earlier-1") == before
    if len(seeds) > 1:
        assert names(tmp_path) == {"seed-0", "seed-1", "seeds.csv", "seeds.png", "earlier-1"}
        assert plotted(tmp_path) == {0, 1}
    else:
        assert not list(tmp_path.glob("seed*"))


def test_an_abandoned_run_is_kept_but_not_resumed_after_a_later_one(tmp_path):
    finish(tmp_path)
    stopped(tmp_path, seed=1)
    finish(tmp_path, seed=2)
    assert resume(tmp_path) == [("juror", 2)]
    assert record(tmp_path / "unfinished-1")["run"]["seed"] == 1


def test_a_seed_that_had_not_begun_is_still_part_of_the_run(tmp_path):
    stopped(tmp_path, seeds=[3, 4])
    shutil.rmtree(tmp_path / "seed-4")
    assert resume(tmp_path) == [("juror", 3), ("juror", 4)]


def test_a_seed_in_another_seeds_folder_is_not_resumed_as_that_one(tmp_path):
    finish(tmp_path / "seed-7", seed=0)
    with pytest.raises(ValueError, match="seed-7 holds seed 0"):
        resume(tmp_path)


def test_a_resumed_run_may_gain_seeds_but_not_lose_one(tmp_path):
    finish(tmp_path, seeds=[0, 1])
    before = contents(tmp_path / "seed-0")
    for fewer in {"seeds": [1, 2]}, {"seed": 1}:
        with pytest.raises(ValueError, match=r"seed was \[0, 1\]"):
            resume(tmp_path, **fewer)
    stopped(tmp_path, seeds=[0, 1, 2], resume=True)
    assert names(tmp_path) == {"seed-0", "seed-1", "seed-2"}
    resume(tmp_path)
    assert plotted(tmp_path) == {0, 1, 2}
    assert contents(tmp_path / "seed-0") == before


def test_a_run_that_fails_before_it_learns_leaves_the_folder_as_it_was(tmp_path):
    finish(tmp_path)
    before = names(tmp_path)
    with pytest.raises(ValueError, match="diverged"):
        train(tmp_path, recipe=SMALL | {"learning_rate": 1e30}, seeds=[0, 1], workers=1)
    assert names(tmp_path) == before


@contextlib.contextmanager
def killed_at(step):
    """Stops the swap before its step of that number. Nothing on the way out repairs the folder."""
    steps, swap = itertools.count(), succession.swap

    def counted(function):
        return lambda *given, **named: stop() if next(steps) == step else function(*given, **named)

    def fragile(*given, **named):
        with pytest.MonkeyPatch.context() as patch:
            for name in "rename", "replace", "unlink", "rmdir":
                patch.setattr(os, name, counted(getattr(os, name)))
            return swap(*given, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(succession, "swap", fragile)
        yield


@pytest.mark.slow
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_kill_at_any_of_the_last_moves_splits_neither_run(overwrite, tmp_path):
    finish(ready := tmp_path / "ready", seeds=[0, 1])
    older = contents(ready)
    with killed_at(0), pytest.raises(KeyboardInterrupt):
        finish(ready, seeds=[1, 2], role="defender")
    newer = contents(ready / "unfinished-1")
    for step in itertools.count():
        out = shutil.copytree(ready, tmp_path / str(step))
        with killed_at(step), contextlib.suppress(KeyboardInterrupt):
            resume(out, overwrite=overwrite)
            break
        assert resume(out, overwrite=overwrite) == [("defender", 1), ("defender", 2)]
        assert contents(out).items() >= newer.items()
        assert names(out) - {"earlier-1"} == {"seed-1", "seed-2", "seeds.csv", "seeds.png"}
        assert contents(out / "earlier-1") == ({} if overwrite else older)
    assert step > len(older) + len(newer)


def test_a_linked_folder_and_a_stray_link_do_not_stop_the_swap(tmp_path):
    finish(out := tmp_path / "out")
    (out / "tensorboard").rename(tmp_path / "logs")
    (out / "tensorboard").symlink_to(tmp_path / "logs")
    (out / "policy.zip").unlink()
    (out / "policy.zip").symlink_to("gone.zip")
    finish(out, seed=1, overwrite=True)
    assert (out / "policy.zip").is_file()
    assert names(out / "earlier-1") == {"policy.zip"}
    assert not list(out.glob("unfinished*"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["finished", "stopped", "second", "seeds"])
def test_a_released_folder_resumes_from_its_checkpoints(name, tmp_path, monkeypatch):
    monkeypatch.setattr(past_selves, "GAMES", 4)
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    out, expected = tmp_path / name, json.loads((tmp_path / "expected.json").read_text())
    game = record(next(out.rglob("recipe.toml")).parent)["run"]["game"]
    first = weights(out) if name in ("finished", "second") else None
    update = Learner.update
    monkeypatch.setattr(Learner, "update", lambda it: update(it) if it.updates else stop())
    done = train(out, game, recipe=None, resume=True, workers=1)
    assert len(done) == (2 if name == "seeds" else 1)
    if name in ("stopped", "second"):
        with np.load(done[0].policy) as arrays:
            assert arrays["bias_2"] == pytest.approx(expected["biases"][name]["bias_2"], abs=1e-3)
    if first:
        assert weights(out / "earlier-1" if name == "second" else out) == first


def test_a_released_folder_that_mixes_plans_resumes_the_last_and_moves_the_rest_aside(tmp_path):
    finish(out := tmp_path / "out", seeds=[0, 1, 2])
    stopped(tmp_path / "new", seeds=[0, 1], role="defender")
    for seed in range(3):
        as_released(out / f"seed-{seed}", 100)
    older = contents(out)
    for seed in range(2):
        draft = (tmp_path / f"new/seed-{seed}").rename(out / f"seed-{seed}/unfinished-1")
        as_released(draft, 200)
    assert resume(out) == [("defender", 0), ("defender", 1)]
    assert contents(out / "earlier-1") == older
    assert not list(out.rglob("unfinished*"))
    assert plotted(out) == {0, 1}
