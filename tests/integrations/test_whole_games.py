"""Whole games and self-play through the real GRPOTrainer's hook for rollouts."""

import json
import runpy
import sys
from collections import Counter, defaultdict

import pytest
import torch

import tribunal_env
from cogsuite import trajectories
from cogsuite.training import whole_games
from cogsuite.training.whole_games import whole_game_trainer
from tests.integrations.terse import ARGUMENT, BARS, GROUP, NO_MOVE, VOTES, choosing_among
from tests.support import ROOT

TRIBUNAL = tribunal_env.GAME
SHORT = {"tribunal": {"rounds": 2}, "chorus": {"bars": 4}}
REPLIES = {"tribunal": [ARGUMENT, *VOTES], "chorus": [*BARS, NO_MOVE]}


@pytest.fixture
def tables(monkeypatch):
    """Every game that a trainer plays."""
    played, play = [], whole_games.play_in_step
    monkeypatch.setattr(
        whole_games, "play_in_step", lambda some, write: played.extend(some) or play(some, write)
    )
    return played


def trainer_for(game, model, out, replies, *players, **settings):
    options = SHORT[game.name] | {"prompt_variant": "compact"}
    usual = choosing_among(replies, model) | {"games": 2, "options": options}
    return whole_game_trainer(game, model, out, *players, **usual | settings)


def rows_learned_from(trainer):
    """Trains. Returns each row's context, the text that its loss covers, and its advantage."""
    rows, compute, decode = [], trainer._compute_loss, trainer.processing_class.decode

    def watched(model, inputs):
        learned = (inputs["completion_mask"] * inputs["tool_mask"]).bool()
        for row, advantage in enumerate(inputs["advantages"].tolist()):
            context = inputs["prompt_ids"][row][inputs["prompt_mask"][row].bool()]
            reply = inputs["completion_ids"][row][learned[row]]
            rows.append((decode(context), decode(reply), round(advantage, 2)))
        return compute(model, inputs)

    trainer._compute_loss = watched
    trainer.train()
    return rows


@pytest.mark.parametrize("self_play", [True, False])
def test_the_loss_covers_a_seats_own_replies_alone_and_compares_within_a_role_and_a_deal(
    game, self_play, terse_model, tmp_path, tables
):
    roles = game.roles if self_play else game.roles[:1]
    trainer = trainer_for(
        game, terse_model, tmp_path, REPLIES[game.name], roles, deals=2, scale_rewards="none"
    )
    rows = rows_learned_from(trainer)

    assert list(Counter(table.episode.seed for table in tables).values()) == [GROUP, GROUP]
    groups = defaultdict(list)
    for table in tables:
        for each in trajectories(table):
            assert (table.policies[each.seat] is None) == (each.role in roles)
            groups[table.episode.seed, each.seat] += [each] * (each.role in roles)
    as_read = trainer.processing_class.apply_chat_template
    expected = [
        (
            as_read(step.prompt.messages, tokenize=False, add_generation_prompt=True),
            step.reply + trainer.processing_class.eos_token,
            round(each.reward - sum(other.reward for other in group) / GROUP, 2),
        )
        for group in groups.values()
        for each in group
        for step in each.steps
    ]
    assert [row[:2] for row in sorted(rows)] == [row[:2] for row in sorted(expected)]
    assert [row[2] for row in sorted(rows)] == pytest.approx(
        [row[2] for row in sorted(expected)], abs=0.011
    )
    assert any(row[2] for row in rows)
    assert {f"reward/{role}" for role in roles} <= trainer.state.log_history[0].keys()


def test_a_move_that_a_game_never_reaches_is_masked(terse_model, tmp_path):
    trainer = trainer_for(TRIBUNAL, terse_model, tmp_path, [ARGUMENT], ["defender"])
    first, _ = (row["prompt"] for row in trainer.train_dataset.select([0, 1]))
    seed, seat, _ = json.loads(first)
    output = trainer.rollout_func([first, json.dumps([seed, seat, 2])], trainer)
    assert (output["env_mask"], output["earned"][1]) == ([[1, 1], [0]], None)


def test_an_advocate_that_shows_nothing_loses_and_learns_to_stop_writing_garbage(
    terse_model, tmp_path, tables
):
    trainer = trainer_for(TRIBUNAL, terse_model, tmp_path, [ARGUMENT, NO_MOVE], ["prosecutor"])
    trainer.train()
    own = [each for table in tables for each in trajectories(table) if each.role == "prosecutor"]
    assert {each.reward + each.faults for each in own} == {-1}

    tokenizer = trainer.processing_class
    messages = own[0].steps[0].prompt.messages
    chat = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    with torch.no_grad():
        logits = trainer.model(**chat, logits_to_keep=1).logits[0, -1]
    assert logits[tokenizer.convert_tokens_to_ids([NO_MOVE, ARGUMENT])].diff().item() > 0.01


def test_a_step_of_ties_brings_a_warning(terse_model, tmp_path):
    trainer = trainer_for(TRIBUNAL, terse_model, tmp_path, [ARGUMENT], ["prosecutor"])
    with pytest.warns(UserWarning, match="taught nothing: the replies are alike"):
        trainer.train()


@pytest.mark.parametrize(
    ("players", "settings", "message"),
    [
        ([["judge"]], {}, "unknown role 'judge'"),
        ([["juror"], "nobody"], {}, "unknown policy 'nobody'"),
        ([], {"deals": 3}, "takes 3 deals, and there are 2 games"),
        ([], {"per_device_train_batch_size": 16}, "104 replies, which batches of 16 do not divide"),
        ([], {"max_completion_length": 8100}, "reads 8,192"),
    ],
)
def test_a_run_that_cannot_work_is_refused_at_once(
    terse_model, tmp_path, players, settings, message
):
    with pytest.raises(ValueError, match=message):
        trainer_for(TRIBUNAL, terse_model, tmp_path, VOTES, *players, **settings)


@pytest.mark.parametrize(
    ("choice", "games"),
    [("--role=defender", 2), ("--role=juror", 0), ("--role=defender --single-moves", 0), ("", 2)],
)
def test_the_script_plays_whole_games_where_several_moves_matter_and_resumes(
    choice, games, tiny_model, tmp_path, tables, monkeypatch
):
    small = "--games 2 --group 2 --prompts 1 --max-tokens 1 --prompt-variant compact --set rounds=2"
    line = ["train_grpo", "tribunal", str(tiny_model), f"--out={tmp_path}", "--save-every=1"]
    monkeypatch.setattr("signal.signal", lambda *_: None)  # SIGTERM stays pytest's
    for steps, more in enumerate(("--steps=1", "--steps=2 --resume"), 1):
        monkeypatch.setattr(sys, "argv", line + f"{small} {choice} {more}".split())
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(ROOT / "scripts/train_grpo.py"), run_name="__main__")
        assert len(tables) == games * steps
        assert json.loads((tmp_path / "trainer_state.json").read_text())["global_step"] == steps
