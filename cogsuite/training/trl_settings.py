"""A TRL trainer's steps and checkpoints, and running it into a folder."""

import logging
import os
from pathlib import Path
from typing import Any

from cogsuite.runs import succession

_WRITTEN = (
    "*.safetensors*",
    "*config.json",
    "*.sha256",
    "tokenizer*",
    "chat_template*",
    "trainer_state.json",
    "training_args.bin",
    "checkpoint-*/*",
)

log = logging.getLogger(__name__)


def passes(replies: int, together: int) -> dict[str, Any]:
    """Settings for a step that learns from so many replies in all, a few in each forward pass."""
    processes = int(os.environ.get("WORLD_SIZE", 1))  # as every launcher sets it
    if replies % (together * processes):
        shared = f" in each of {processes} processes" * (processes > 1)
        raise ValueError(
            f"a step has {replies} replies, which batches of {together}{shared} do not divide"
        )
    return {
        "per_device_train_batch_size": together,
        "gradient_accumulation_steps": replies // (together * processes),
    }


def checkpoints(every: int) -> dict[str, Any]:
    """Settings for a checkpoint after every so many steps, or for none."""
    return {"save_strategy": "steps", "save_steps": every} if every else {"save_strategy": "no"}


def train_and_save(trainer: Any, resume: bool = False) -> None:
    """For any of TRL's trainers. Its folder gets the model, and the curve in trainer_state.json."""
    out = Path(trainer.args.output_dir)
    if not resume and trainer.is_world_process_zero() and _files_of_run(out):
        aside = succession.swap(out, _files_of_run(out), {})
        log.warning("Moved the model that was in %s to %s.", out, aside)
    trainer.train(resume_from_checkpoint=resume)
    trainer.save_model()
    trainer.save_state()
    # A process that exits straight after training can abort in one of torch's threads, and its
    # launcher would then stop the first process while it saves.
    trainer.accelerator.wait_for_everyone()


def _files_of_run(folder: Path) -> list[Path]:
    found = (path for each in _WRITTEN for path in folder.glob(each) if path.is_file())
    return (
        list(dict.fromkeys(found))
        if any(folder.glob("*.safetensors")) or any(folder.glob("checkpoint-*"))
        else []
    )
