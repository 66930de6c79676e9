"""No flag or registered name that the release's manual shows is taken away."""

import re
from importlib.metadata import distribution

import pytest

import cogsuite
from tests.promises import FROZEN, GAMES

FLAGS = [line.rpartition(" ")[::2] for line in (FROZEN / "flags.txt").read_text().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("program", dict(FLAGS))
def test_a_program_keeps_its_flags(program, user):
    offered = re.findall(r"[\w-]+", user.run(f"{program} --help"))
    assert [flag for each, flag in FLAGS if each == program and flag not in offered] == []


def registered():
    yield from (f"{entry.group} {entry.name}" for entry in distribution("cogsuite").entry_points)
    for game in map(cogsuite.load_game, GAMES):
        for kind, found in {
            "env": [game.env_id],
            "role": game.roles,
            "variant": game.config.variants,
            "setting": game.config.model_fields,
            "policy": game.policies,
            "table": [each.name for each in game.rating.opponents],
        }.items():
            yield from (f"{game.name} {kind} {each}" for each in found)


def test_every_program_env_setting_and_policy_keeps_its_name():
    promised = (FROZEN / "registered.txt").read_text().splitlines()
    assert sorted(set(promised) - set(registered())) == []
