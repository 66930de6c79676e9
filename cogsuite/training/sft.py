"""TRL's `SFTTrainer` on an exported corpus."""

import glob
import tempfile
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.shared_prefixes import share_prefixes

with needs_extra("llm"):
    import torch
    from datasets import Dataset
    from transformers import AutoConfig
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer


def device_settings() -> dict[str, Any]:
    """TRL's defaults assume a recent GPU. On a CPU they fail, or repeat each forward pass."""
    device = torch.accelerator.current_accelerator(check_available=True)
    return {
        "use_cpu": device is None,
        "bf16": torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        "activation_checkpointing": device is not None,
        "dataloader_pin_memory": device is not None,
    }


def sft_trainer(corpus: Path | str, model: str, out: Path | str, **settings: Any) -> SFTTrainer:
    """Learns the replies of `train.jsonl`, whole. `settings` are those of `SFTConfig`.

    After `train()` and `save_model()`, the policy `hf:OUT` plays with what it learned.
    """
    path, chat = Path(corpus, "train.jsonl"), ChatTokenizer(model)
    if not path.stat().st_size:
        raise ValueError(f"{path} has no rows to train on")
    # The corpus is private, so no copy of it stays in the cache that `datasets` keeps.
    with tempfile.TemporaryDirectory() as cache:
        rows = Dataset.from_json(glob.escape(str(path)), cache_dir=cache, keep_in_memory=True)
    rows = rows.select_columns(["prompt", "completion"])
    rows = rows.map(lambda row: {key: chat.as_text(row[key]) for key in row})
    # TRL's own limit is 1,024 tokens, and it cuts from the end, where the reply is.
    usual: dict[str, Any] = {**device_settings(), "max_length": None, "report_to": "none"}
    config = SFTConfig(str(out), **usual | settings)

    chats = [row["prompt"] + row["completion"] for row in rows]
    longest = max(map(len, chat.tokenizer.apply_chat_template(chats)["input_ids"]))
    reads = getattr(AutoConfig.from_pretrained(model), "max_position_embeddings", longest)
    if longest > (limit := min(reads, config.max_length or reads)):
        raise ValueError(
            f"the longest row of {path} has {longest:,} tokens, and a limit of {limit:,} would cut "
            "off its reply; raise max_length, or use a model with a longer context"
        )
    trainer = SFTTrainer(model, config, train_dataset=rows, processing_class=chat.tokenizer)
    share_prefixes(trainer.model)
    return trainer


def train_and_save(trainer: Any, resume: bool = False) -> None:
    """For any of TRL's trainers. Its folder gets the model, and the curve in trainer_state.json."""
    trainer.train(resume_from_checkpoint=resume)
    trainer.save_model()
    trainer.save_state()


def checkpoints(every: int) -> dict[str, Any]:
    """Settings for a checkpoint after every so many steps, or for none."""
    return {"save_strategy": "steps", "save_steps": every} if every else {"save_strategy": "no"}


def passes(replies: int, together: int) -> dict[str, Any]:
    """Settings for a step that learns from so many replies, a few in each forward pass."""
    if replies % together:
        raise ValueError(f"a step has {replies} replies, which batches of {together} do not divide")
    return {
        "per_device_train_batch_size": together,
        "gradient_accumulation_steps": replies // together,
    }
