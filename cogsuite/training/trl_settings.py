"""What supervised and reinforcement training with TRL have in common."""

import logging
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.runs import succession
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.model_files import ADAPTER, CONFIG

with needs_extra("llm"):
    import torch
    from trl.trainer.utils import create_model_from_path

_WRITTEN = (
    "*.safetensors*",
    "*config.json",
    "tokenizer*",
    "chat_template*",
    "trainer_state.json",
    "training_args.bin",
    "checkpoint-*/*",
)

log = logging.getLogger(__name__)


def device_settings() -> dict[str, Any]:
    """TRL's defaults assume a recent GPU. On a CPU they fail, or repeat each forward pass."""
    device = torch.accelerator.current_accelerator(check_available=True)
    return {
        "use_cpu": device is None,
        "bf16": torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        "activation_checkpointing": device is not None,
        "dataloader_pin_memory": device is not None,
    }


def trainable_model(chat: ChatTokenizer, config: Any) -> Any:
    """The weights, or only the adapter if there is one. TRL stops at the tokens that it names."""
    files, other_kind = chat.files, CONFIG if chat.files.base else ADAPTER
    if Path(config.output_dir, other_kind).exists():
        raise ValueError(
            f"{config.output_dir} holds another model's {other_kind}, and an adapter and a whole "
            "model cannot share a folder; choose another"
        )
    options = {"dtype": torch.float32, "trust_remote_code": config.trust_remote_code}
    if config.world_size > 1:  # each process has a whole copy
        options["device_map"] = None
    options |= config.model_init_kwargs or {}
    model = (
        files.load_adapted(is_trainable=True, **options)
        if files.base
        else create_model_from_path(files.source, **options)
    )
    model.generation_config.eos_token_id = list(chat.stops)
    return model


def passes(replies: int, together: int) -> dict[str, Any]:
    """Settings for a step that learns from so many replies, a few in each forward pass."""
    if replies % together:
        raise ValueError(f"a step has {replies} replies, which batches of {together} do not divide")
    return {
        "per_device_train_batch_size": together,
        "gradient_accumulation_steps": replies // together,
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


def _files_of_run(folder: Path) -> list[Path]:
    found = (path for each in _WRITTEN for path in folder.glob(each) if path.is_file())
    return (
        list(dict.fromkeys(found))
        if any(folder.glob("*.safetensors")) or any(folder.glob("checkpoint-*"))
        else []
    )
