import csv

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from typer.testing import CliRunner

import chorus_env
import tribunal_env
from bridge.cli.app import app
from cogsuite.base.seeds import successive
from cogsuite.evaluation import Evaluation
from cogsuite.learner import past_selves
from cogsuite.learner.train import train
from cogsuite.play.batch import Batch, play_out
from cogsuite.play.others import policies_by_role
from cogsuite.policies.names import make_policy
from cogsuite.policies.network import Weights
from cogsuite.training.sb3 import SeatVecEnv
from tribunal_env.solver import solve, value_of

TRIBUNAL, CHORUS = tribunal_env.GAME, chorus_env.GAME
TINY = {"steps": 512, "num_envs": 32, "n_steps": 8, "batch_size": 128, "n_epochs": 1, "width": 8}


def cogsuite(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def assert_same_moves(game, config, *paths):
    first, second = (make_policy(str(path), game, config) for path in paths)
    batch, moves = Batch(game, config, 64), set()
    batch.start(np.arange(64))
    while not batch.games["done"].all():
        pending = batch.pending()
        actions = batch.choose([first] * len(game.roles), pending)
        assert (actions == batch.choose([second] * len(game.roles), pending)).all()
        moves |= {each.tobytes() for each in actions[pending]}
        batch.play(batch.choose(policies_by_role("random", game, config), pending))
    assert len(moves) > 1


def test_self_play_repeats_itself_and_its_arrays_play_as_its_checkpoint(
    game, tmp_path, monkeypatch
):
    monkeypatch.setattr(past_selves, "measure", lambda *_: {"figure": 0})  # tested below
    config = game.config()
    for run in "ab":
        train(game, tmp_path / run, self_play=True, recipe=TINY, seed=3, quiet=True)
    first, last, again = (
        Weights.load(tmp_path / path, game, config).layers[0][0]
        for path in ("a/selves/0.npz", "a/policy.npz", "b/policy.npz")
    )
    assert (last == again).all()
    assert (last != first).any()
    assert_same_moves(game, config, tmp_path / "a/policy.zip", tmp_path / "a/policy.npz")


@pytest.mark.parametrize(
    ("algorithm", "activation"), [(PPO, torch.nn.Tanh), (MaskablePPO, torch.nn.ReLU)]
)
def test_a_stock_checkpoint_converts_to_the_same_moves(tmp_path, algorithm, activation):
    shape = {"activation_fn": activation, "net_arch": [16, 8, 8]}
    model = algorithm("MultiInputPolicy", SeatVecEnv("tribunal", 2), policy_kwargs=shape, seed=0)
    model.save(tmp_path / "stock.zip")
    paths = tmp_path / "stock.zip", tmp_path / "stock.npz"
    assert "Tribunal" in cogsuite("convert", *paths).output
    assert_same_moves(TRIBUNAL, TRIBUNAL.config(), *paths)


def test_what_cannot_be_converted_is_refused_and_overwrites_nothing(tmp_path):
    checkpoint, out = tmp_path / "gelu.zip", tmp_path / "kept.npz"
    shape = {"activation_fn": torch.nn.GELU}
    PPO("MultiInputPolicy", SeatVecEnv("tribunal", 2), policy_kwargs=shape).save(checkpoint)
    out.write_text("kept")
    for arguments, message in [
        ((checkpoint, out), "Tanh or ReLU"),
        ((checkpoint, out, "--game", "chorus"), "other spaces"),
        ((out, out), "zip"),
        ((checkpoint, checkpoint), "must end in .npz"),
        ((tmp_path / "none.zip", out), "there is no checkpoint"),
    ]:
        with pytest.raises(ValueError, match=message):
            cogsuite("convert", *arguments)
    assert out.read_text() == "kept"


def test_the_command_measures_and_plots_its_selves(tmp_path, monkeypatch):
    monkeypatch.setattr(past_selves, "GAMES", 20)
    cogsuite("train", "chorus", "--self-play", "--bars", 4, "--steps", 1, "--out", tmp_path)
    rows = list(csv.DictReader((tmp_path / "selves.csv").read_text().splitlines()))
    assert len(rows) == len(list(tmp_path.glob("selves/*.npz"))) == 2
    assert rows[0].keys() >= {"steps", "piece", "score_beside_itself", "score_beside_arpeggio"}
    assert (tmp_path / "selves.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="name it with --role"):
        cogsuite("train", "chorus", "--self-play", "--others", "pedal", "--out", tmp_path)


@pytest.mark.slow
def test_a_short_trial_is_learned_and_its_saved_policy_is_measured_exactly(tmp_path):
    chosen = {"steps": 200_000, "num_envs": 256, "batch_size": 512, "width": 32, "selves": 1}
    table = {"variant": "short-trial", "cards": 8}
    (run,) = train(TRIBUNAL, tmp_path, self_play=True, recipe=chosen, quiet=True, **table)
    first, found = run.history.selves
    saved = solve(make_policy(run.policy, TRIBUNAL, run.plan.config))
    assert found["exact"]
    assert found["exploitability"] == pytest.approx(saved.exploitability, abs=1e-4)
    assert found["exploitability"] < 0.15 < first["exploitability"]
    assert found["jury_accuracy"] > 0.85
    assert found["exploitability"] == pytest.approx(sum(found[f"{r}_gain"] for r in TRIBUNAL.roles))
    assert found["jury_accuracy"] < found["best_jury_accuracy"]


def test_tribunals_bot_gets_more_verdicts_right_than_tally():
    bot, tally = (make_policy(name, TRIBUNAL, TRIBUNAL.config()) for name in ("self-play", "tally"))
    assert value_of(bot).jury_accuracy > value_of(tally).jury_accuracy
    assert bot.path.stat().st_size < 300_000


@pytest.mark.parametrize(("name", "table"), [("soloist", "arpeggio"), ("self-play", "self-play")])
def test_a_chorus_bot_beats_arpeggio_at_the_table_that_it_learnt(name, table):
    config, seeds = CHORUS.config(), successive(0, 100, "validation")
    bot, other = (make_policy(each, CHORUS, config) for each in (name, "arpeggio"))
    evaluation = Evaluation(CHORUS, config, None, policies_by_role(table, CHORUS, config))
    assert evaluation.run(bot, seeds).scores.mean() > evaluation.run(other, seeds).scores.mean()
    assert bot.path.stat().st_size < 300_000


@pytest.mark.parametrize(
    ("bot", "rival", "lead"), [("cantor", "blind", 4), ("precentor", "cantor", 1)]
)
def test_a_bot_for_given_notes_makes_a_better_piece_than_its_rival(bot, rival, lead):
    config, seeds = CHORUS.config.of("cantus"), successive(0, 100, "validation")
    better, worse = (
        CHORUS.summarise(play_out(CHORUS, config, [make_policy(name, CHORUS, config)] * 4, seeds))
        for name in (bot, rival)
    )
    assert better["piece"].mean() > worse["piece"].mean() + lead


def test_every_built_in_policy_can_play_the_default_game(game):
    for name in game.policies:
        assert make_policy(name, game, game.config()).move(game.episode(0).view(0), 0)
