"""A checkpoint or a training folder runs no code unless the user says that they trust it."""

import base64
import functools
import io
import json
import pickle
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from sb3_contrib import TRPO, MaskablePPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.vec_env import VecNormalize

from cogsuite.base.errors import describe
from cogsuite.policies.names import without_trust
from cogsuite.training.masked_policy import MaskedPolicy
from tests.hard_use import samples
from tests.hard_use.test_loading import Toucher
from tests.learner.test_train import SMALL, record, train
from tests.policies.test_policy_names import cogsuite
from tests.training.test_sb3_tools import assert_plays_as, ppo, prosecutors, seat
from tribunal_env import GAME

MARK = Path("code ran")
ONCE = SMALL | {"steps": 1}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("planted", None)


class TouchesThenGives:
    """Unpickling it creates a file, and gives the value."""

    def __init__(self, value):
        self.value = value

    def __reduce__(self):
        return list.pop, ([Toucher(MARK), self.value],)


def replace_member(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    Path(path).write_bytes(samples.zipped(members | {name: change(members[name])}))


def plant(path, key, value):
    field = {key: {":serialized:": base64.b64encode(pickle.dumps(value)).decode()}}
    replace_member(path, "data", lambda data: json.dumps(json.loads(data) | field))


def saved(path="theirs/policy.zip", envs=None):
    Path(path).parent.mkdir(exist_ok=True)
    (model := ppo(envs or prosecutors()).learn(1)).save(path)
    return model


def sent():
    saved()
    plant("theirs/policy.zip", "policy_kwargs", {"net_arch": TouchesThenGives(None)})


@pytest.mark.parametrize(
    "command",
    [
        "eval tribunal --episodes 2 --policy theirs/policy.zip{}",
        "eval tribunal --episodes 2 --dry-run --policy theirs{}",
        "eval tribunal --episodes 2 --policy tally --others juror=theirs{},defender=hedge",
        "eval tribunal --episodes 2 --role defender --policy bayes:theirs{}+tally",
        "play tribunal --seats theirs{},tally",
        "convert theirs/policy.zip{} out.npz --game tribunal",
    ],
)
def test_a_checkpoints_code_runs_only_when_it_is_trusted(command):
    sent()
    with pytest.raises(ValueError, match=r"builtins.getattr.*'theirs/policy.zip\?trust=true'"):
        cogsuite(*command.format("").split())
    assert not MARK.exists()
    cogsuite(*command.format("?trust=true").split())
    assert MARK.exists()


@pytest.mark.parametrize(
    "options",
    ["trust=true&temperature=2", "temperature=2&trust=true", "temperature=2?trust=true"],
)
def test_trust_combines_with_a_temperature_and_is_left_out_of_records(options):
    sent()
    policy = seat(f"theirs?{options}")
    assert (policy.temperature, policy.given_name) == (2, "theirs?temperature=2")
    assert without_trust(f"bayes:a?{options}+b?trust=true") == "bayes:a?temperature=2+b"


@pytest.mark.parametrize("options", ["trust=false", "trust", "trust=no", "temperature=1"])
def test_nothing_but_true_gives_trust(options):
    sent()
    with pytest.raises(ValueError, match="trust"):
        seat(f"theirs?{options}")
    assert not MARK.exists()


@pytest.mark.parametrize(
    "key", ["policy_class", "policy_kwargs", "observation_space", "action_space", "_last_obs"]
)
def test_code_in_a_part_that_play_needs_is_named(key):
    saved("policy.zip")
    plant("policy.zip", key, Toucher(MARK))
    with pytest.raises(ValueError, match=r"asks for 'pathlib.*Path.touch'"):
        seat("policy.zip")
    assert not MARK.exists()


@pytest.mark.parametrize("key", ["lr_schedule", "clip_range", "anything_else"])
def test_code_in_any_other_part_stays_unopened(key):
    model = saved("policy.zip")
    plant("policy.zip", key, Toucher(MARK))
    assert_plays_as("policy.zip", model)
    assert not MARK.exists()


def test_code_among_the_weights_is_named():
    saved("policy.zip")
    torch.save({"weight": Toucher(MARK)}, weights := io.BytesIO())
    replace_member("policy.zip", "policy.pth", lambda _: weights.getvalue())
    with pytest.raises(ValueError, match="should be plain tensors, but ask for '"):
        seat("policy.zip")
    assert not MARK.exists()


def test_code_in_the_statistics_runs_only_when_the_checkpoint_is_trusted():
    model = saved("policy.zip", envs := VecNormalize(prosecutors()))
    Path("policy.pkl").write_bytes(pickle.dumps(TouchesThenGives(envs)))
    with pytest.raises(ValueError, match=r"policy.pkl asks for .*'policy.zip\?trust=true'"):
        seat("policy.zip")
    assert not MARK.exists()
    assert_plays_as("policy.zip?trust=true", model, envs.normalize_obs)
    assert MARK.exists()


@pytest.mark.parametrize(
    ("algorithm", "policy", "activation"),
    [
        (PPO, MaskedPolicy, torch.nn.GELU),
        (A2C, "MultiInputPolicy", torch.nn.ELU),
        (TRPO, "MultiInputPolicy", functools.partial(torch.nn.LeakyReLU, 0.3)),
        (MaskablePPO, "MultiInputPolicy", torch.nn.SiLU),
    ],
)
def test_a_stock_checkpoint_needs_no_trust(algorithm, policy, activation):
    envs = prosecutors() if algorithm is MaskablePPO else make_vec_env(GAME.env_id, 8)
    envs = VecNormalize(envs)
    options = {
        "net_arch": {"pi": [9, 7], "vf": [5]},
        "activation_fn": activation,
        "optimizer_class": lambda weights, lr: torch.optim.SGD(weights, lr),
    }
    sizes = {"n_steps": 8} | ({} if algorithm is A2C else {"batch_size": 64})
    model = algorithm(policy, envs, lambda left: left / 99, policy_kwargs=options, **sizes)
    model.learn(1).save("model.zip")
    envs.save("model.pkl")
    assert_plays_as("model.zip", model, envs.normalize_obs)


def test_a_users_own_class_or_function_is_named_and_plays_once_trusted():
    class Forgetful(CombinedExtractor):
        def __init__(self, space):
            super().__init__(space)
            self.drop = torch.nn.Dropout(0.5)

        def forward(self, observed):
            return self.drop(super().forward(observed))

    def steep():
        return torch.nn.LeakyReLU(0.5)

    for key, own in ("features_extractor_class", Forgetful), ("activation_fn", steep):
        model = ppo(prosecutors(), "MultiInputPolicy", policy_kwargs={key: own})
        model.save("model.zip")
        with pytest.raises(ValueError, match=f"asks for '{own.__name__}'"):
            seat("model.zip")
        policy = seat("model.zip?trust=true&temperature=1")
        views = GAME.episode(0).view(0).numbers
        assert (policy.chances(views) == policy.chances(views)).all()


def test_a_masked_policy_that_was_saved_with_an_unused_extractor_still_plays():
    model = saved("policy.zip")
    plant("policy.zip", "policy_kwargs", {"features_extractor_class": CombinedExtractor})
    assert_plays_as("policy.zip", model)


PLANTED = f"""from cogsuite.policies.policy import RandomPolicy
open({str(MARK)!r}, "w").close()
class Bot(RandomPolicy): ...
"""


@pytest.mark.parametrize("option", ["--resume --out run", "--recipe run/recipe.toml --out other"])
@pytest.mark.parametrize(
    "others",
    ["planted:Bot", "juror=bayes:planted:Bot", "theirs?trust=true", "theirs", "hf:theirs"],
)
def test_a_recipe_cannot_name_an_opponent_that_runs_code(others, option):
    sent()
    Path("planted.py").write_text(PLANTED)
    Path("run").mkdir()
    Path("run/recipe.toml").write_text(f'[run]\ngame = "tribunal"\nothers = "{others}"')
    with pytest.raises(ValueError, match="could run") as raised:
        cogsuite("train", "tribunal", *option.split())
    assert "recipe.toml names this opponent" in describe(raised.value)
    assert not MARK.exists()


@pytest.mark.parametrize("others", ["planted:Bot", "theirs?trust=true"])
def test_such_a_run_resumes_when_the_user_names_the_opponent(others):
    sent()
    Path("planted.py").write_text(PLANTED)
    train(out := Path("run"), recipe=ONCE, others=others)
    assert "trust" not in json.dumps(record(out))
    with pytest.raises(ValueError, match="could run"):
        train(out, recipe=None, resume=True)
    (run,) = train(out, recipe=None, resume=True, others=others)
    assert run.history.finished


@pytest.mark.slow
def test_resuming_a_sent_folder_opens_none_of_its_pickles():
    sent()
    train(Path("run"), recipe=ONCE)
    shutil.copy("theirs/policy.zip", "run")
    assert "bayes (ceiling)" in cogsuite("train", "tribunal", "--resume", "--out=run")
    torch.save(Toucher(MARK), "run/checkpoint.pt")
    with pytest.raises(ValueError, match="checkpoint.pt is not a usable checkpoint"):
        cogsuite("train", "tribunal", "--resume", "--out=run")
    assert not MARK.exists()
