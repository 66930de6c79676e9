"""One step of each of the three trainers, on the least that each can learn from."""

import json
import shutil

import torch
from transformers import AutoModelForCausalLM

import tribunal_env
from cogsuite import Scorer, decision_points, play_games
from cogsuite.language.wording import Prompt, Wording
from cogsuite.play import background
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Question
from cogsuite.training.grpo import grpo_trainer
from cogsuite.training.sft import sft_trainer
from cogsuite.training.whole_games import whole_game_trainer
from tests.integrations.terse import ARGUMENT, VOTES, choosing_among

GAME, VOTE = tribunal_env.GAME, VOTES[0]
SHORT = {"rounds": 2, "prompt_variant": "compact"}
TRAINERS = ["sft", "single moves", "whole games"]
_ONLY_GRPO = "num_generations", "max_completion_length", "generation_kwargs"


def load(name):
    return make_policy(f"hf:{name}", GAME, GAME.config.of())


def answers(name, *texts):
    model = load(name)
    questions = [Question(None, Prompt("Rules.", text, "", Wording()), 0, 0, {}) for text in texts]
    return [each.result() for each in [background.submit(model.answer(q)) for q in questions]]


def corpus(folder):
    chat = [{"role": "system", "content": "Rules."}, {"role": "user", "content": "Go."}]
    row = {"prompt": chat, "completion": [{"role": "assistant", "content": VOTE}]}
    (folder / "train.jsonl").write_text(json.dumps(row))
    return folder


def trainer_of(kind, model, out, **settings):
    usual = {"max_steps": 1, "logging_steps": 1, "save_strategy": "no", "disable_tqdm": True}
    if kind == "sft":
        own = {key: value for key, value in settings.items() if key not in _ONLY_GRPO}
        return sft_trainer(corpus(out.parent), model, out, **usual | {"learning_rate": 1e-6} | own)
    usual |= {"num_generations": 2, "per_device_train_batch_size": 2, "max_completion_length": 4}
    if kind == "whole games":
        usual |= {"games": 1, "options": SHORT}
        return whole_game_trainer(GAME, model, out, ["juror"], **usual | settings)
    points = [next(decision_points(play_games(GAME, 1, **SHORT), ["juror"]))]
    return grpo_trainer(points, Scorer(exact=True), model, out, **usual | settings)


def teachable(terse_model, folder):
    """A copy in which a gradient reaches the layer, and settings under which rewards differ."""
    shutil.copytree(terse_model, folder)
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.lm_head.weight.data[-6:].normal_(0, 0.01, generator=torch.Generator().manual_seed(0))
    model.save_pretrained(folder)
    return folder, choosing_among([*VOTES, ARGUMENT], folder)
