"""Whole games and self-play through the real GRPOTrainer's hook for rollouts."""

import json
import math
import os
import runpy
import subprocess
import sys
from collections import Counter, defaultdict

import pytest
import torch
from transformers import AutoTokenizer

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


@pytest.mark.parametrize(("given", "most"), [(None, GROUP), (20, 20)])
def test_a_turns_prompts_are_sampled_a_few_at_a_time(given, most, terse_model, tmp_path):
    trainer = trainer_for(TRIBUNAL, terse_model, tmp_path, VOTES, sampled_together=given)
    sizes, generate = [], trainer.model.generate
    trainer.model.generate = lambda **kw: sizes.append(len(kw["input_ids"])) or generate(**kw)
    trainer.train()
    assert (max(sizes), sum(sizes)) == (most, GROUP * 13)


def test_two_processes_share_one_deal_and_learn_from_its_games_once(terse_model, tmp_path):
    launch = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d"
    launch += " --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1 -m tests.integrations.two_ranks"
    line = [sys.executable, *launch.split(), terse_model, tmp_path]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(line, cwd=ROOT, env=loopback, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    first, second = (json.loads((tmp_path / rank / "done.json").read_text()) for rank in "01")

    assert (first["seeds"], second["seeds"]) == ([first["seeds"][0]] * 3, [])
    mean = sum(reward for _, reward in first["games"]) / 3
    expected = [
        [reply, pytest.approx(reward - mean, abs=1e-3)]
        for replies, reward in sorted(first["games"], key=lambda game: game[1])
        for reply in replies
    ]
    assert len(first["rows"]) == len(second["rows"]) == 3
    assert sorted(first["rows"] + second["rows"]) == sorted(expected, key=lambda row: row[0])
    assert any(advantage for _, advantage in first["rows"])
    assert first["weights"] == second["weights"]
    assert first["supervised_passes"] == 2
    assert {"adapter_model.safetensors", "trainer_state.json"} <= {*second["saved"]}


@pytest.mark.parametrize("top_k", [0, 2])
def test_the_loss_takes_a_tokens_chance_among_those_that_vllm_drew_from(
    top_k, terse_model, tmp_path, monkeypatch
):
    """vLLM needs a GPU, so a stand-in draws between two replies that the model finds as likely."""
    tokenizer = AutoTokenizer.from_pretrained(terse_model)
    either, end = tokenizer.convert_tokens_to_ids([ARGUMENT, NO_MOVE]), tokenizer.eos_token_id

    class Engine:
        def __init__(self, return_sampling_mask, **_):
            self.return_sampling_mask = return_sampling_mask

        def sync_weights(self):
            pass

        def generate(self, prompts, images, num_generations):
            tokens = [[either[row % 2], end] for row in range(len(prompts))]
            masks = [[either, [end]]] * len(prompts) if self.return_sampling_mask else None
            return prompts, tokens, [[[math.log(0.5)], [0.0]]] * len(prompts), None, masks

    monkeypatch.setattr("trl.trainer.grpo_trainer.VLLMGeneration", Engine)
    for module in ("trl.trainer.grpo_trainer", "cogsuite.training.grpo_setup"):
        monkeypatch.setattr(f"{module}.is_vllm_available", lambda **_: True)
    vllm = {"use_vllm": True, "top_k": top_k}
    trainer = trainer_for(TRIBUNAL, terse_model, tmp_path, VOTES, ["defender"], **vllm)
    trainer.train()
    log = trainer.state.log_history[0]
    assert (log["sampling/sampling_logp_difference/max"] < 1e-4) == bool(top_k)
    assert log["invalid_replies"] == 0.5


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
