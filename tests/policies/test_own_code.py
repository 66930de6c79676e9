"""A user's class plays under the name `module:Class`."""

import json
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from cogsuite import AsyncPolicy, MixingPolicy, NumericPolicy, Policy
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Answer
from tests.policies.test_policy_names import cogsuite
from tribunal_env import GAME, baselines

CONFIG = GAME.config()


class Uniform(MixingPolicy):
    def chances(self, views):
        return self.encoding.normalised(self.observe(views)["action_mask"])


class Numeric(NumericPolicy):
    def __init__(self, game, cfg, like="tally"):
        super().__init__(game, cfg)
        self.like = make_policy(like, game, cfg)

    def act(self, views, luck):
        return self.like.act(views, luck)


class Forwarding(Numeric):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)


class Plain(Policy):
    def __init__(self, first=baselines.tally, second=None):
        self.function = first

    def move(self, view, luck):
        return self.function(view)


class Configured(Plain):
    def __init__(self, *, config):
        super().__init__(baselines.tally if config.rounds else None)


class Slow(AsyncPolicy):
    async def answer(self, question):
        return Answer(baselines.tally(question.view))


class Unfinished(MixingPolicy): ...


class Demanding(Uniform):
    def __init__(self, game, config, weights): ...


class Failing(Uniform):
    def __init__(self, game, config):
        np.zeros(1)[2]


class Hollow(Uniform):
    def __init__(self): ...


class Stranger: ...


@pytest.mark.parametrize("kind", [Numeric, Forwarding, Plain, Configured, Slow])
def test_a_class_scores_as_the_built_in_policy_that_it_copies(kind):
    line = f"eval tribunal --episodes 12 --json --policy {__name__}:{kind.__name__} --policy tally"
    own, built_in = json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)
    assert own["fallbacks"] == 0
    assert own["episodes"] == 12
    assert own["mean"] == built_in["mean"]
    assert isinstance(make_policy(kind, GAME, CONFIG), kind)


def test_a_module_is_found_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "nearby.py").write_text(f"from {__name__} import Uniform")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    assert isinstance(make_policy("nearby:Uniform", GAME, CONFIG), Uniform)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "solve tribunal --variant short-trial --set cards=4 --policy NAME",
        "arena tribunal --games 2 --role defender --table tally --out OUT --policy NAME",
        "eval tribunal --episodes 4 --workers 2 --policy NAME",
    ],
)
def test_a_class_is_made_for_the_game_and_settings_of_any_command(command, tmp_path):
    line = command.replace("NAME", f"{__name__}:Uniform").replace("OUT", str(tmp_path))
    assert "test_own" in cogsuite(*line.split())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Unfinished", "must define chances"),
        ("Demanding", "given only game and config.*'weights'"),
        ("Failing", r"test_own_code.py, line \d+: IndexError"),
        ("Hollow", r"must call super\(\).__init__"),
        ("Stranger", "is no policy; subclass"),
    ],
)
def test_a_class_that_cannot_be_made_is_refused_with_the_cause(name, cause):
    with pytest.raises(ValueError, match=f"{name}'.*{cause}"):
        make_policy(f"{__name__}:{name}", GAME, CONFIG)
