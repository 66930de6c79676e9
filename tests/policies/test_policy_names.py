"""Policies are named as people name them, and an error says which one failed."""

import dataclasses
import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.cli.export_posttrain import export_posttrain
from cogsuite.arena import make_plan
from cogsuite.base.errors import describe
from cogsuite.core import registry
from cogsuite.play.others import policies_by_role
from cogsuite.policies.names import make_policy, split_names
from tribunal_env import GAME

CONFIG = GAME.config()
BOT = make_policy("self-play", GAME, CONFIG).path
FILES = "lr=3e-4/policy.npz", "lr=1,seed=2/policy.npz", "P.NPZ", "home/p.npz", "\x1b[2J.npz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.syspath_prepend(tmp_path)
    for path in map(Path, FILES):
        path.parent.mkdir(exist_ok=True)
        shutil.copy(BOT, path)


def cogsuite(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize("name", [*FILES[:3], "~/p.npz", "lr=3e-4", "lr=1,seed=2/"])
def test_a_file_or_a_runs_folder_plays_in_every_kind_of_list(name):
    assert split_names(f"tally, {name},hedge") == ["tally", name, "hedge"]
    for others, role in (name, 0), (f"defender=hedge,juror={name},prosecutor=tally", 2):
        assert policies_by_role(others, GAME, CONFIG)[role].path.read_bytes() == BOT.read_bytes()
    plan = make_plan(GAME, [name, f"bayes:{name}"], tables=[f"juror={name}"])
    (digest,) = make_plan(GAME, ["self-play"]).policies[0].sha256
    assert [each.sha256 for each in (*plan.policies, *plan.tables)] == [[digest]] * 3


@pytest.mark.parametrize(
    ("others", "message"),
    [("home", "holds no policy.npz"), ("judge=tally", "unknown role"), ("juror=", "policy ''")],
)
def test_what_is_no_policy_is_still_refused(others, message):
    shutil.copy(BOT, "policy.npz")
    with pytest.raises(ValueError, match=message):
        policies_by_role(others, GAME, CONFIG)


@pytest.mark.parametrize("command", [["eval", "--episodes=2"], ["arena", "--games=2", "--out=a"]])
def test_a_name_cannot_steer_the_terminal(command):
    shown = cogsuite(*command, "tribunal", "--role=defender", f"--policy={FILES[-1]}")
    assert "[2J" in shown
    assert "\x1b" not in shown


FAULTY = """from cogsuite import NumericPolicy
from tribunal_env import GAME

def in_words(view):
    return int("seven")

class Numeric(NumericPolicy):
    def act(self, views, luck):
        return views.reshape(-2, -2)

in_numbers = Numeric(GAME, GAME.config())
"""


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ("play tribunal --seats faulty:in_words", "faulty:in_words, .*faulty.py, line 5"),
        ("eval tribunal --policy faulty:in_words --workers 2", "in_words, .*faulty.py, line 5"),
        ("arena tribunal --policy faulty:in_numbers --out a", "in_numbers, .*faulty.py, line 9"),
        ("eval tribunal --policy unloadable:play", "'unloadable:play', .*unloadable.py, line 2"),
    ],
)
@pytest.mark.slow
def test_an_error_in_a_users_policy_names_the_policy_file_and_line(arguments, place):
    Path("faulty.py").write_text(FAULTY)
    Path("unloadable.py").write_text("\nint('seven')")
    with pytest.raises(ValueError, match="seven|dimension") as raised:
        cogsuite(*arguments.split())
    assert re.search(place, describe(raised.value))


def test_a_bare_solve_takes_the_one_game_that_fits_or_asks(monkeypatch):
    earlier = dataclasses.replace(GAME, name="assizes", policies={"tally": GAME.policies["tally"]})
    monkeypatch.setitem(registry._games, earlier.name, earlier)
    assert cogsuite("solve", "--rounds=2", "--policy=hedge").startswith("Tribunal, hedge")
    with pytest.raises(ValueError, match="name the game to solve: assizes or tribunal"):
        cogsuite("solve")


@pytest.mark.parametrize("arguments", ["10 standard", "10 long-trial mixed 0"])
def test_the_other_originals_command_line_is_told_to_name_its_game(arguments):
    with pytest.raises(ValueError, match="add --game tribunal"):
        export_posttrain(Path("corpus"), arguments.split())
