"""Run by torchrun: a step of each trainer, after which each process writes down what it did."""

import json
import os
import sys
import time
from pathlib import Path

import torch

from cogsuite import trajectories
from cogsuite.training import whole_games
from cogsuite.training.trl_settings import passes, train_and_save
from tests.integrations.terse import ARGUMENT, NO_MOVE, choosing_among
from tests.integrations.trainers import GAME, SHORT, trainer_of

model, out = sys.argv[1], Path(sys.argv[2], os.environ["RANK"])
out.mkdir()
tables, play = [], whole_games.play_in_step
whole_games.play_in_step = lambda some, write: tables.extend(some) or play(some, write)

# A group of three lies across the two processes, and a call of the sampler leaves one with nothing.
settings = choosing_among([ARGUMENT, NO_MOVE], model) | {"scale_rewards": "none", "seed": 1}
settings |= {"num_generations": 3, "per_device_train_batch_size": 1, "sampled_together": 1}
trainer = whole_games.whole_game_trainer(
    GAME, model, out, ["defender"], games=4, deals=1, options=SHORT, **settings
)
rows, compute = [], trainer._compute_loss


def watched(model, inputs):
    reply = trainer.processing_class.decode(inputs["completion_ids"][0], skip_special_tokens=True)
    rows.append((reply, round(inputs["advantages"].item(), 3)))
    return compute(model, inputs)


trainer._compute_loss = watched
trainer.train()
defenders = [each for table in tables for each in trajectories(table) if each.role == "defender"]
supervised = trainer_of("sft", model, out.with_name("sft"), lora=2, **passes(4, 1))
save = supervised._save  # which only the first process calls
supervised._save = lambda *given, **named: time.sleep(1) or save(*given, **named)
train_and_save(supervised)
done = {
    "seeds": [table.episode.seed for table in tables],
    "games": [([step.reply for step in each.steps], each.reward) for each in defenders],
    "rows": rows,
    "weights": torch.nn.utils.parameters_to_vector(trainer.model.parameters()).sum().item(),
    "supervised_passes": supervised.args.gradient_accumulation_steps,
    "saved": [each.name for each in out.with_name("sft").iterdir()],
}
(out / "done.json").write_text(json.dumps(done))
