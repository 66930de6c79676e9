"""Training from one checkpoint to the next. Nothing else is kept between the two."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.base.files import replacing
from cogsuite.language.text import summary
from cogsuite.learner import past_selves, saving
from cogsuite.learner.folder import CHECKPOINT
from cogsuite.learner.learner import Learner
from cogsuite.learner.logs import History
from cogsuite.learner.plan import TrainingPlan
from cogsuite.training.torch_files import load_tensors

with needs_extra("train"):
    import torch

CHECKPOINT_SECONDS = 2.0  # the most work that a kill can lose, unless one update takes longer


def train_to_next_checkpoint(plan: TrainingPlan, folder: Path) -> History:
    """After the last checkpoint it saves the policy."""
    learner, history = plan.learner(), History()
    if (folder / CHECKPOINT).exists():
        history = _restore(learner, folder / CHECKPOINT)
    until = time.monotonic() + CHECKPOINT_SECONDS
    _remember_self(plan, learner, history, folder)
    while learner.steps < plan.recipe.steps:
        score = learner.update()
        history.curve.append((learner.steps, score))
        _remember_self(plan, learner, history, folder)
        if time.monotonic() > until:
            break
    history.steps = learner.steps
    with replacing(folder / CHECKPOINT) as draft:
        torch.save({"learner": learner.state_dict(), "history": vars(history)}, draft)
    if learner.steps >= plan.recipe.steps:
        saving.save_policy(learner, plan.config, folder)
        history.finished = True
    return history


def _remember_self(plan: TrainingPlan, learner: Learner, history: History, folder: Path) -> None:
    def stage(steps: float) -> float:
        return min(steps * plan.recipe.selves // plan.recipe.steps, plan.recipe.selves)

    if not plan.self_play:
        return
    if not history.selves or stage(learner.steps) > stage(history.selves[-1]["steps"]):
        path = folder / "selves" / f"{len(history.selves)}.npz"
        saving.weights(learner, plan.config).save(path)
        found = past_selves.measure(path, plan, partial(saving.weights, learner, plan.config))
        history.selves.append({"steps": learner.steps, **found})


def _restore(learner: Learner, path: Path) -> History:
    try:
        saved: Mapping[str, Any] = load_tensors(path, learner.device)
        learner.load_state_dict(saved["learner"])
        return History(**saved["history"])
    except Exception as error:  # torch raises many kinds for a damaged file
        raise ValueError(f"{path} is not a usable checkpoint: {summary(error)}") from None
