"""What GRPO on single moves and on whole games have in common."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.core.episode import Json
from cogsuite.training.chat_tokens import Chat
from cogsuite.training.trainee import Trainee

with needs_extra("llm"):
    from datasets import Dataset
    from trl.import_utils import is_vllm_available
    from trl.trainer.grpo_config import GRPOConfig
    from trl.trainer.grpo_trainer import GRPOTrainer as GRPOTrainer

_USUAL: Json = {
    "max_completion_length": 300,  # a move with a full notebook of plain English
    # With no pull toward its start, a model soon gives one reply, and has nothing to learn from.
    "beta": 0.3,
    # Corrected, the pull fades as a reply grows rare, and cannot free a model stuck on one.
    "use_bias_correction_kl": False,
    # Scaled by its group's spread, a close call would weigh as much as a clear one.
    "scale_rewards": "batch",
    "report_to": "none",
}


def configure(out: Path | str, settings: Json) -> GRPOConfig:
    if settings.get("use_vllm") and not is_vllm_available():  # TRL would load the weights first
        raise ValueError('vLLM is not installed; run: pip install "trl[vllm]"')
    return GRPOConfig(str(out), **_USUAL | settings)


def assemble(
    trainee: Trainee,
    config: GRPOConfig,
    rows: list[Json],
    chats: list[Chat],
    reward: Callable[..., list[float | None]],
    kind: type[GRPOTrainer] = GRPOTrainer,
    **hooks: Any,
) -> GRPOTrainer:
    """Refuses a model that is too short for one of those `chats` and its reply."""
    chat = trainee.chat
    longest = max(map(len, chat.prompts(chats))) + (config.max_completion_length or 0)
    if longest > (reads := chat.files.context() or longest):
        raise ValueError(
            f"the longest prompt and its reply may take {longest:,} tokens, and "
            f"{chat.files.source} reads {reads:,}; lower max_completion_length, or use a model "
            "with a longer context"
        )
    dataset = Dataset.from_list(rows)
    return trainee.trainer(kind, config, reward_funcs=reward, train_dataset=dataset, **hooks)


def warn_of_ties(by_group: Sequence[tuple[str, float | None]], all_invalid: bool) -> None:
    """For a step's rewards, each beside the name of its group."""
    if len(set(by_group)) == len(dict(by_group)) < len(by_group):
        cause = (
            "no reply was a legal move; teach the format first, allow longer replies, or turn "
            "off the model's thinking"
            if all_invalid
            else "the replies are alike, or make no difference to the score"
        )
        warnings.warn(
            f"in no group of a step did the rewards differ, so it taught nothing: {cause}",
            stacklevel=2,
        )
