"""What GRPO on single moves and on whole games have in common."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.core.episode import Json
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.local_model import MAX_TOKENS
from cogsuite.training.shared_prefixes import share_prefixes
from cogsuite.training.trl_settings import device_settings

with needs_extra("llm"):
    from datasets import Dataset
    from transformers import AutoConfig
    from trl.trainer.grpo_config import GRPOConfig
    from trl.trainer.grpo_trainer import GRPOTrainer as GRPOTrainer


def stop_tokens(model: str, chat: ChatTokenizer) -> set[int]:
    """A model that names none always writes to its limit, so no reply of its counts as cut off."""
    named = AutoConfig.from_pretrained(model).get_text_config().eos_token_id
    if named is None:
        return set()
    return {chat.tokenizer.eos_token_id, *(named if isinstance(named, list) else [named])}


def configure(out: Path | str, settings: Json) -> GRPOConfig:
    usual = {**device_settings(), "max_completion_length": MAX_TOKENS, "report_to": "none"}
    return GRPOConfig(str(out), **usual | settings)


def assemble(
    model: str,
    chat: ChatTokenizer,
    config: GRPOConfig,
    rows: list[Json],
    chats: list[list[dict[str, str]]],
    reward: Callable[..., list[float | None]],
    **hooks: Any,
) -> GRPOTrainer:
    """Refuses a model that is too short for one of those `chats` and its reply."""
    tokens = chat.tokenizer.apply_chat_template(chats, add_generation_prompt=True)
    longest = max(map(len, tokens["input_ids"])) + (config.max_completion_length or 0)
    reads = getattr(AutoConfig.from_pretrained(model), "max_position_embeddings", longest)
    if longest > reads:
        raise ValueError(
            f"the longest prompt and its reply may take {longest:,} tokens, and {model} reads "
            f"{reads:,}; lower max_completion_length, or use a model with a longer context"
        )
    dataset = Dataset.from_list(rows)
    trainer = GRPOTrainer(
        model, reward, config, train_dataset=dataset, processing_class=chat.tokenizer, **hooks
    )
    for each in filter(None, (trainer.model, trainer.ref_model)):
        share_prefixes(each)
    return trainer


def warn_of_ties(by_group: Sequence[tuple[str, float | None]], all_invalid: bool) -> None:
    """For a step's rewards, each beside the name of its group."""
    if len(set(by_group)) == len(dict(by_group)) < len(by_group):
        cause = (
            "no reply was a legal move; teach the format first, or allow longer replies"
            if all_invalid
            else "the replies are alike, or make no difference to the score"
        )
        warnings.warn(
            f"in no group of a step did the rewards differ, so it taught nothing: {cause}",
            stacklevel=2,
        )
