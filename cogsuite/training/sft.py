"""TRL's `SFTTrainer` on exported corpora."""

import glob
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.trainee import AnyModel, Trainee

with needs_extra("llm"):
    from datasets import Dataset, concatenate_datasets
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer


def sft_trainer(
    corpus: Path | str | Sequence[Path | str], model: AnyModel, out: Path | str, **settings: Any
) -> SFTTrainer:
    """Learns the replies in the `train.jsonl` of a corpus, or of several shuffled together.

    `settings` are those of `Trainee` and of `SFTConfig`.
    After `train()` and `save_model()`, the policy `hf:OUT` plays with what it learned.
    """
    if settings.get("chat_template_path"):
        raise ValueError("save that chat template in the model's folder, as chat_template.jinja")
    trainee = Trainee(model, settings)
    # TRL's own limit is 1,024 tokens, and it cuts from the end, where the reply is.
    usual: dict[str, Any] = {"max_length": None, "completion_only_loss": True, "report_to": "none"}
    config = SFTConfig(str(out), **usual | trainee.settings)
    corpora = [corpus] if isinstance(corpus, Path | str) else corpus
    rows = [_rows(Path(each, "train.jsonl"), trainee.chat, config.max_length) for each in corpora]
    return trainee.trainer(SFTTrainer, config, train_dataset=concatenate_datasets(rows))


def _rows(path: Path, chat: ChatTokenizer, max_length: int | None) -> Dataset:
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
    longest = max(map(len, rows["input_ids"]))
    reads = chat.files.context() or longest
    if longest > (limit := min(reads, max_length or reads)):
        raise ValueError(
            f"the longest row of {path} has {longest:,} tokens, and a limit of {limit:,} would cut "
            "off its reply; raise max_length, or use a model with a longer context"
        )
    return rows
