"""Recipes, resuming and several seeds, from Python and from the command line."""

import csv
import signal
import subprocess
import time
import tomllib

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cogsuite
from bridge.cli import train as cli
from cogsuite.learner import past_selves
from cogsuite.learner.learner import Learner
from cogsuite.learner.recipe import ADDED_LATER, Recipe
from tests.support import command

SMALL = {"steps": 800, "num_envs": 32, "width": 4}


def train(out, game="tribunal", recipe=SMALL, **options):
    return cogsuite.train(game, out, recipe=recipe, quiet=True, **options)


def weights(folder):
    with np.load(folder / "policy.npz") as arrays:
        return {name: arrays[name].tobytes() for name in arrays}


def record(folder):
    return tomllib.loads((folder / "recipe.toml").read_text())


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"), seed=3, role="defender", rounds=3)[0].folder


@pytest.fixture
def breaking(monkeypatch):
    """Ctrl-C comes in the middle of the fourth update, once."""
    improve, calls = Learner._improve, []

    def interrupted(*arguments):
        improve(*arguments)
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Learner, "_improve", interrupted)
    monkeypatch.setattr("cogsuite.learner.checkpoints.CHECKPOINT_SECONDS", 0)


def test_a_resumed_run_ends_as_an_unbroken_one_with_no_option_repeated(
    unbroken, breaking, tmp_path
):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, seed=3, role="defender", rounds=3)
    for _ in range(2):  # the second time there is nothing left to do
        (done,) = train(tmp_path, recipe=None, resume=True)
        assert weights(tmp_path) == weights(unbroken)
        assert (tmp_path / "curve.csv").read_text() == (unbroken / "curve.csv").read_text()
        logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
        steps = [each.step for each in logged.Scalars("rollout/mean_score")]
        assert steps == [steps for steps, _ in done.history.curve]
    assert not (tmp_path / "checkpoint.pt").exists()


def test_a_broken_rerun_is_resumed_and_then_moves_the_earlier_run_aside(
    unbroken, breaking, tmp_path
):
    train(tmp_path, recipe=SMALL | {"steps": 1})
    earlier = weights(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, seed=3, role="defender", rounds=3)
    train(tmp_path, seed=3, role="defender", rounds=3, resume=True)
    assert (weights(tmp_path), weights(tmp_path / "earlier-1")) == (weights(unbroken), earlier)


@pytest.mark.slow
def test_self_play_resumes_with_each_of_its_selves_once(breaking, tmp_path, monkeypatch):
    monkeypatch.setattr(past_selves, "GAMES", 4)
    chosen = {"steps": 700, "num_envs": 4, "width": 4, "critic": "central", "networks": "by-role"}
    options = {"game": "chorus", "recipe": chosen, "self_play": True, "bars": 4}
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "a", **options)
    (resumed,), (whole,) = (train(tmp_path / name, **options, resume=True) for name in "ab")
    assert weights(resumed.folder) == weights(whole.folder)
    assert resumed.history == whole.history


@pytest.mark.parametrize("is_older", [False, True])
def test_a_short_trial_resumes_by_its_own_record_and_not_the_games_recipe(
    is_older, breaking, tmp_path, monkeypatch
):
    monkeypatch.setattr(past_selves, "measure", lambda *_: {"figure": 0})
    chosen = (
        SMALL | {"steps": 3000} | {name: getattr(Recipe, name) for name in ADDED_LATER * is_older}
    )
    options = {"recipe": chosen, "self_play": True, "variant": "short-trial"}
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "a", **options)
    lines = (path := tmp_path / "a/recipe.toml").read_text().splitlines(keepends=True)
    path.write_text("".join(x for x in lines if not (is_older and x.startswith(ADDED_LATER))))
    train(tmp_path / "a", recipe=None, resume=True)
    train(tmp_path / "again", recipe=path)
    train(tmp_path / "whole", **options)
    assert weights(tmp_path / "a") == weights(tmp_path / "again") == weights(tmp_path / "whole")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 4}, "seed was 3 and is now 4;"),
        ({"rounds": 4}, "rounds was 3 and is now 4;"),
        ({"role": "juror"}, "role was 'defender'"),
        ({"recipe": {"width": 5}}, "width was 4 and is now 5;"),
        ({"game": "chorus"}, "game was 'tribunal'"),
        ({"self_play": True}, "self_play was False"),
        ({"seeds": [3]}, r"seed was 3 and is now \[3\]"),
    ],
)
def test_resuming_as_another_run_is_refused(unbroken, options, message):
    with pytest.raises(ValueError, match=message):
        train(unbroken, **options, resume=True)


def test_the_saved_recipe_repeats_the_run_even_as_windows_saves_it(unbroken, tmp_path):
    saved = record(unbroken)
    assert saved["run"].items() >= {"seed": 3, "role": "defender", "others": "tally"}.items()
    assert saved["versions"].keys() >= {"cogsuite", "torch", "python"}
    path = tmp_path / "mine.toml"
    path.write_text((unbroken / "recipe.toml").read_text(), "utf-8-sig", newline="\r\n")
    train(tmp_path / "again", recipe=path)
    assert weights(tmp_path / "again") == weights(unbroken)
    assert record(tmp_path / "again") == saved


@pytest.mark.parametrize(
    ("given", "changed", "settings"),
    [
        ({}, {}, {}),
        ({"seed": 0, "role": "juror", "rounds": 3}, {"seed": 0, "role": "juror"}, {"rounds": 3}),
        ({"others": "random"}, {"others": "random"}, {}),
        ({"variant": "standard"}, {}, {"rounds": 4, "signals": True}),
        ({"self_play": True}, {"self_play": True, "role": None, "others": None}, {}),
    ],
)
def test_what_the_command_line_gives_is_laid_over_a_runs_recipe(
    given, changed, settings, tmp_path, monkeypatch
):
    monkeypatch.setattr(cli, "_score", lambda runs: {})
    monkeypatch.setattr(past_selves, "measure", lambda *_: {"figure": 0})
    first = {"self_play": False, "role": "defender", "others": "hedge", "seed": 3}
    train(tmp_path / "a", recipe=SMALL | {"steps": 1}, variant="short-trial", cards=6, **first)
    cli.train("tribunal", tmp_path / "b", recipe=tmp_path / "a/recipe.toml", **given)
    before, after = (record(tmp_path / each)["run"] for each in "ab")
    assert {key: after.get(key) for key in first} == first | changed
    assert after["settings"] == before["settings"] | settings


def test_another_games_recipe_lends_its_hyperparameters(unbroken, tmp_path):
    (done,) = train(tmp_path, "chorus", unbroken / "recipe.toml", bars=4)
    assert (done.plan.recipe.width, done.plan.others.name) == (4, "arpeggio")


@pytest.mark.parametrize("text", ["run = 1", "[run]\nrol = 'juror'", "[run]\nseed = 'one'"])
def test_a_faulty_run_table_is_refused(text, tmp_path):
    (path := tmp_path / "r.toml").write_text(text)
    with pytest.raises(ValueError, match=r"r\.toml does not describe a run"):
        train(tmp_path / "out", recipe=path)


@pytest.mark.parametrize("name", ["{}", "{}/policy.zip", "juror=bayes:{}"])
def test_a_retrained_opponent_stops_a_resume_and_a_repeat(name, breaking, tmp_path):
    rival, out, once = tmp_path / "rival", tmp_path / "out", SMALL | {"steps": 1}
    table = {"role": "defender", "others": name.format(rival), "cards": 4}
    train(rival, recipe=once, cards=4)
    with pytest.raises(KeyboardInterrupt):
        train(out, **table)
    train(out, resume=True)
    train(rival, recipe=once, cards=4, seed=1)
    for folder, options in (out, {"resume": True}), (rival, {"recipe": out / "recipe.toml"}):
        with pytest.raises(ValueError, match="file, weights or code has changed"):
            train(folder, **options)
    train(out, recipe=out / "recipe.toml", others=table["others"])
    assert record(out)["run"]["opponents"] != record(out / "earlier-1")["run"]["opponents"]


def test_an_edited_opponent_stops_a_resume(tmp_path, monkeypatch):
    source = "from tribunal_env import GAME\npolicy = GAME.policies[{!r}](GAME, GAME.config())\n"
    (path := tmp_path / "edited_rival.py").write_text(source.format("tally"))
    monkeypatch.syspath_prepend(tmp_path)
    train(tmp_path / "out", others="edited_rival:policy")
    path.write_text(source.format("hedge"))
    with pytest.raises(ValueError, match="file, weights or code has changed"):
        train(tmp_path / "out", resume=True, others="edited_rival:policy")


def test_the_command_line_overrides_a_file_and_plots_several_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "usual_games", lambda policies: 4)
    (path := tmp_path / "r.toml").write_text("width = 3\nnum_envs = 8\nent_coef = 1")
    hyper, out = ["width=5", "learning_rate=3e-4"], tmp_path / "out"
    cli.train(
        "tribunal", out, steps=80, seed=7, seeds="2", workers=1, recipe=path, hyperparameters=hyper
    )
    chosen = {"width": 5, "learning_rate": 3e-4, "num_envs": 8, "ent_coef": 1, "steps": 80}
    assert record(out / "seed-8").items() >= chosen.items()
    assert weights(out / "seed-7") != weights(out / "seed-8")
    rows = csv.DictReader((out / "seeds.csv").read_text().splitlines())
    assert [(row["seed"], row["steps"]) for row in rows] == [
        (s, n) for s in "78" for n in ("40", "80")
    ]
    assert (out / "seeds.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": {"lr": 1}}, "unknown hyperparameter"),
        ({"recipe": {"learning_rate": -1}}, "learning_rate"),
        ({"recipe": {"learning_rate": float("nan")}}, "learning_rate"),
        ({"recipe": {"critic": "mappo"}}, "'own' or 'central'"),
        ({"recipe": {"num_envs": 10**6}}, "past the limit"),
        ({"recipe": {"settings": {"tempo": 1}}}, "unknown setting"),
        ({"device": "abacus"}, "cannot train on the device 'abacus'"),
        ({"device": "cuda:99"}, "cannot train on the device"),
        ({"seeds": [1, 1]}, "each of them once"),
        ({"seeds": [1, 2], "seed": 1}, "not both"),
        ({"others": lambda view: {}}, "plays in numbers"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("size", [1, 3])
def test_any_size_of_batch_is_saved_for_sb3(tmp_path, size):
    train(tmp_path, recipe={"steps": 1, "num_envs": 1, "n_steps": 1, "batch_size": size})
    assert (tmp_path / "policy.zip").exists()


def test_a_run_that_diverges_says_so(tmp_path):
    with pytest.raises(ValueError, match="diverged"):
        train(tmp_path, recipe=SMALL | {"learning_rate": 1e30})


@pytest.mark.slow
def test_seeds_killed_on_several_cores_resume_to_the_weights_of_single_runs(tmp_path):
    out, recipe = tmp_path / "out", {"steps": 60_000, "num_envs": 32}
    arguments = ["--steps", "60000", "--hyper", "num_envs=32", "--seeds", "1,2", "--workers", "2"]
    with subprocess.Popen(
        [command("cogsuite"), "train", "tribunal", "--out", out, *arguments]
    ) as run:
        while not any(out.glob("seed-*/checkpoint.pt")) and run.poll() is None:
            time.sleep(0.02)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    resumed = train(out, recipe=None, resume=True, workers=1)
    (alone,) = train(tmp_path / "alone", recipe=recipe, seed=2)
    assert weights(resumed[1].folder) == weights(alone.folder) != weights(resumed[0].folder)
