"""TRL's `SFTTrainer` on an exported corpus."""

import glob
import tempfile
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.shared_prefixes import share_prefixes
from cogsuite.training.trl_settings import device_settings

with needs_extra("llm"):
    from datasets import Dataset
    from transformers import AutoConfig
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer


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
