"""Telling whether an adapter lies on the weights that it was trained on. On others it is wrong.

The digest is of the weights' signs. Rounding keeps those, so it is the same in every precision, and
any training changes some.
"""

import hashlib
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra

with needs_extra("llm"):
    from transformers import TrainerCallback

BASE_DIGEST = "base_signs.sha256"
_LEAVE_THE_BASE_ALONE = (True, False, "gaussian")  # of PEFT's ways to start an adapter


def check_base(model: Any, folder: Path | str, recorded: bytes) -> None:
    """An adapter that another program saved has no digest, and passes."""
    if recorded and _digest(model) not in ("", recorded.decode().strip()):
        base = model.active_peft_config.base_model_name_or_path
        raise ValueError(
            f"the adapter in {folder} was trained on other weights than {base} now has; set "
            "base_model_name_or_path in its adapter_config.json to a folder that has those, or "
            f"delete its {BASE_DIGEST} to use it on these"
        )


class RecordBase(TrainerCallback):
    """Puts the digest beside the adapter and in each checkpoint, and checks it on resuming."""

    def __init__(self, model: Any) -> None:
        self._model, self._digest = model, _digest(model)

    def on_train_begin(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        if (file := _checkpoint(args, state) / BASE_DIGEST).exists() and state.global_step:
            check_base(self._model, file.parent, file.read_bytes())

    def on_save(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        if args.should_save:
            (_checkpoint(args, state) / BASE_DIGEST).write_text(self._digest)

    def on_train_end(self, args: Any, *_: Any, **__: Any) -> None:
        if args.should_save:
            Path(args.output_dir, BASE_DIGEST).write_text(self._digest)


def _checkpoint(args: Any, state: Any) -> Path:
    return Path(args.output_dir, f"checkpoint-{state.global_step}")


def _digest(model: Any) -> str:
    """Empty if the weights are not those of the base's files: quantised, sharded or rewritten."""
    if getattr(model.active_peft_config, "init_lora_weights", True) not in _LEAVE_THE_BASE_ALONE:
        return ""
    digest = hashlib.sha256()
    for name, weights in model.named_parameters():
        if name.endswith("base_layer.weight"):
            if not (weights.is_floating_point() and weights.numel()):
                return ""
            digest.update(weights.signbit().contiguous().cpu().numpy())
    return digest.hexdigest()
