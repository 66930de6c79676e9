"""TRL's `SFTTrainer` on an exported corpus."""

import glob
import tempfile
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.training.chat_tokens import TEMPLATE_OPTIONS, ChatTokenizer
from cogsuite.training.shared_prefixes import share_prefixes
from cogsuite.training.trl_settings import device_settings, trainable_model

with needs_extra("llm"):
    from datasets import Dataset
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer


def sft_trainer(corpus: Path | str, model: str, out: Path | str, **settings: Any) -> SFTTrainer:
    """Learns the replies of `train.jsonl`, whole. `settings` are those of `SFTConfig`.

    They may also hold `chat_template_kwargs`, as those of `GRPOConfig` may.
    After `train()` and `save_model()`, the policy `hf:OUT` plays with what it learned.
    """
    if settings.get("chat_template_path"):
        raise ValueError("save that chat template in the model's folder, as chat_template.jinja")
    path = Path(corpus, "train.jsonl")
    chat = ChatTokenizer(model, settings.pop(TEMPLATE_OPTIONS, None))
    if not path.stat().st_size:
        raise ValueError(f"{path} has no rows to train on")
    # The corpus is private, so no copy of it stays in the cache that `datasets` keeps.
    with tempfile.TemporaryDirectory() as cache:
        rows = Dataset.from_json(glob.escape(str(path)), cache_dir=cache, keep_in_memory=True)
    rows = rows.map(
        lambda prompt, completion: chat.example(chat.as_text(prompt), chat.as_text(completion)),
        input_columns=["prompt", "completion"],
        remove_columns=rows.column_names,
    )
    # TRL's own limit is 1,024 tokens, and it cuts from the end, where the reply is.
    usual: dict[str, Any] = {"max_length": None, "completion_only_loss": True, "report_to": "none"}
    config = SFTConfig(str(out), **device_settings() | usual | settings)

    longest = max(map(len, rows["input_ids"]))
    reads = chat.files.context() or longest
    if longest > (limit := min(reads, config.max_length or reads)):
        raise ValueError(
            f"the longest row of {path} has {longest:,} tokens, and a limit of {limit:,} would cut "
            "off its reply; raise max_length, or use a model with a longer context"
        )
    weights = trainable_model(chat, config)
    trainer = SFTTrainer(weights, config, train_dataset=rows, processing_class=chat.tokenizer)
    share_prefixes(trainer.model)
    return trainer
