"""A tiny prosecutor that knows only the format, and learns from whole games which cards to show."""

import itertools
import json

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import tribunal_env
from cogsuite import play_games, trajectories
from cogsuite.training.sft import sft_trainer
from cogsuite.training.trl_settings import train_and_save
from cogsuite.training.whole_games import whole_game_trainer
from tests.support import run_cogsuite

TRIAL = {"rounds": 2, "signals": False, "cards": 4, "prompt_variant": "compact"}
IDS = [f"E{number}" for number in range(1, 5)]
MOVES = [
    json.dumps({"introduce": ids, "argument": "The record speaks for itself."})
    for ids in ([], *([each] for each in IDS))
]
QUIET = {"disable_tqdm": True, "save_strategy": "no", "logging_strategy": "no"}


def save_novice(tiny_model, folder):
    """It plays one of MOVES at random, whatever it holds."""
    tables = play_games(tribunal_env.GAME, 4, "quiet-tally", **TRIAL)
    seats = [each for table in tables for each in trajectories(table) if each.role == "prosecutor"]
    prompts = [step.prompt for each in seats for step in each.steps]
    # With a token for each move, held card and unchanging line, a prompt is short and easy to read.
    lines = {x for p in prompts for x in (p.system, *p.user.split("\n")) if len(x) > 32}
    held = [f"{each} {sign}" for each in IDS for sign in "+-"]
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.add_tokens([*MOVES, *held, *sorted(lines)])
    sizes = {"hidden_size": 32, "head_dim": 8, "num_attention_heads": 4, "num_key_value_heads": 4}
    config = AutoConfig.from_pretrained(tiny_model, vocab_size=len(tokenizer), **sizes)
    config.initializer_range = 0.05
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder / "random")
    tokenizer.save_pretrained(folder / "random")

    rows = [
        {"prompt": prompt.messages, "completion": [{"role": "assistant", "content": move}]}
        for prompt, move in itertools.product(prompts, MOVES)
    ]
    (folder / "train.jsonl").write_text("\n".join(map(json.dumps, rows)))
    lessons = {"max_steps": 80, "learning_rate": 1e-2, "per_device_train_batch_size": len(rows)}
    train_and_save(sft_trainer(folder, folder / "random", folder / "novice", **lessons | QUIET))
    return folder / "novice"


def save_trained(novice, out):
    steps = {"max_steps": 120, "deals": 16, "per_device_train_batch_size": 256}
    learning = {"learning_rate": 1e-2, "beta": 0.02, "max_completion_length": 2}
    table = tribunal_env.GAME, novice, out, ["prosecutor"], "quiet-tally"
    train_and_save(
        whole_game_trainer(*table, games=2000, options=TRIAL, **steps | learning | QUIET)
    )
    return out


def exact_regret(policy):
    trial = "--variant=short-trial", "--set=cards=4", "--concurrency=16"
    found = json.loads(run_cogsuite("solve", *trial, f"--policy=prosecutor={policy}", "--json"))
    assert found["roles"]["prosecutor"]["exact"]
    return found["roles"]["prosecutor"]["gain"]
