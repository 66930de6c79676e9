"""Plain `bayes` and `best-response` play as if their names had stated the other players."""

import json
import subprocess

import gymnasium
import numpy as np
import pytest

from cogsuite import load_game, seat
from tests.support import command

GAME = load_game("tribunal")
SMALL = {"rounds": 2, "cards": 8}
CONFIG = GAME.config.of(**SMALL)
SEEDS = range(24)
EACH_SOLVER = pytest.mark.parametrize(
    ("role", "plain", "stated"),
    [
        ("juror", "bayes", "bayes:random+hedge"),
        ("defender", "best-response", "best-response:bayes:hedge+hedge"),
    ],
)


def table(role, name):
    prosecutor = "random" if role == "juror" else "hedge"
    return {"prosecutor": prosecutor, "defender": "hedge", "juror": "bayes:hedge"} | {role: name}


def ends(seating, seeds=SEEDS):
    tables = [seating.deal(seed) for seed in seeds]
    for each in tables:
        each.play_out()
    return [each.episode.state.tobytes() for each in tables]


@EACH_SOLVER
def test_seat_tells_them_by_role_and_by_seat(role, plain, stated):
    told = ends(seat(GAME, CONFIG, table(role, stated)))
    assert ends(seat(GAME, CONFIG, table(role, plain))) == told
    assert ends(seat(GAME, CONFIG, table(role, plain), told=False)) != told
    for seed in SEEDS:
        names = [table(role, plain)[GAME.roles[each]] for each in GAME.episode(seed, cards=8).roles]
        assert ends(seat(GAME, CONFIG, names), [seed]) == [told[seed]]


@EACH_SOLVER
@pytest.mark.parametrize("arguments", [{}, {"render_mode": "ansi"}, {"vectorization_mode": "sync"}])
def test_the_gymnasium_envs_tell_them(role, plain, stated, arguments):
    def states(name):
        cast = {"role": "prosecutor" if role == "juror" else "juror", "others": table(role, name)}
        envs = gymnasium.make_vec(GAME.env_id, 24, **cast, **SMALL, **arguments)
        envs.reset(seed=0)
        steps = [envs.step(np.zeros(envs.action_space.shape, int)) for _ in range(2)]
        return [(seen["observation"].tolist(), rewards.tolist()) for seen, rewards, *_ in steps]

    assert states(plain) == states(stated) != states(f"{plain}:tally")


@pytest.mark.slow
def test_the_play_command_tells_them(tmp_path):
    def events(juror):
        names = ["hedge" if role < 2 else juror for role in GAME.episode(11).roles]
        arguments = "--seed", "11", "--seats", ",".join(names), "--replay", tmp_path / "game.json"
        subprocess.run([command("cogsuite"), "play", "tribunal", *arguments], check=True)
        return json.loads((tmp_path / "game.json").read_text())["events"]

    assert events("bayes") == events("bayes:hedge") != events("bayes:tally")
