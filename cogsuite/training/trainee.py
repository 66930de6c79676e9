"""The model that a trainer teaches: where it comes from, its precision, and which weights learn."""

from pathlib import Path
from typing import Any, TypeVar

from cogsuite.base.errors import check_choice, check_integer, needs_extra
from cogsuite.core.episode import Json
from cogsuite.training import shared_prefixes
from cogsuite.training.adapter_base import RecordBase
from cogsuite.training.chat_tokens import TEMPLATE_OPTIONS, ChatTokenizer
from cogsuite.training.model_files import ADAPTER, CONFIG, DTYPES

with needs_extra("llm"):
    import torch
    from peft import LoraConfig, PeftModel
    from transformers import PreTrainedModel
    from trl.trainer.utils import create_model_from_path

AnyModel = str | Path | PreTrainedModel | PeftModel  # a name, a folder, or what was loaded from one
AnyTrainer = TypeVar("AnyTrainer")

MAX_RANK = 4096
_LORA_ALPHA = 32  # at every rank, so that one learning rate suits them all


class Trainee:
    """It takes these out of a trainer's settings, and leaves the rest for TRL in `settings`.

    lora                  the rank of a new adapter on every linear layer
    peft_config           any other new adapter
    dtype                 of the weights; by default bfloat16 on a GPU that has it, else float32
    freeze_embeddings     whether the tokens' embeddings stay as they are
    share_prefixes        False turns off shared_prefixes.py
    chat_template_kwargs  the chat template's options
    """

    def __init__(self, model: AnyModel, settings: Json, **tokenizer_options: Any) -> None:
        rest = dict(settings)
        self._loaded: Any = None if isinstance(model, str | Path) else model
        source = self._loaded.config.name_or_path if self._loaded else str(model)
        if not source:
            raise ValueError(
                "this model was not loaded from anywhere, so it has no tokenizer; save both in a "
                "folder with save_pretrained, and load it from there"
            )
        self.chat = ChatTokenizer(source, rest.pop(TEMPLATE_OPTIONS, None), **tokenizer_options)
        own = self._own_adapter()
        self._new_adapter = _new_adapter(own, rest.pop("lora", None), rest.pop("peft_config", None))
        self._is_adapted = bool(own or self._new_adapter)
        self._dtype = self._choose_dtype(rest.pop("dtype", None))
        self._freezes_embeddings = rest.pop("freeze_embeddings", False)
        self._shares_prefixes = rest.pop("share_prefixes", True)
        self._chose_optimizer = "optim" in rest
        self.settings = _device_settings(self._dtype) | rest

    def trainer(self, kind: type[AnyTrainer], config: Any, **arguments: Any) -> AnyTrainer:
        """One of TRL's trainers. The weights load here, so refuse what cannot work before."""
        other_kind = CONFIG if self._is_adapted else ADAPTER
        if Path(config.output_dir, other_kind).exists():
            raise ValueError(
                f"{config.output_dir} holds another model's {other_kind}, and an adapter and a "
                "whole model cannot share a folder; choose another"
            )
        model = self._loaded or self._load(config)
        model.generation_config.eos_token_id = list(self.chat.stops)  # where TRL ends a reply
        if self._freezes_embeddings:
            model.get_input_embeddings().requires_grad_(False)
            model.get_output_embeddings().requires_grad_(False)
        if model.dtype == torch.bfloat16 and not (self._is_adapted or self._chose_optimizer):
            # Most updates are too small to move a bfloat16 weight. This one adds up what is lost.
            config.optim = "stable_adamw"
        arguments |= {"processing_class": self.chat.tokenizer, "peft_config": self._new_adapter}
        trainer: Any = kind(model=model, args=config, **arguments)  # type: ignore[call-arg]

        if self._is_adapted:
            _find_base_from_anywhere(trainer.model)
            trainer.add_callback(RecordBase(trainer.model))
        reference = getattr(trainer, "ref_model", None)
        if reference and self._loaded:  # TRL read it from the folder, which may hold older weights
            reference.load_state_dict(model.state_dict())
        for each in filter(None, (trainer.model, reference)) if self._shares_prefixes else ():
            shared_prefixes.share_prefixes(each)
        return trainer  # type: ignore[no-any-return]

    def _own_adapter(self) -> Json:
        """The settings of the one that it has already, if any."""
        if isinstance(self._loaded, PeftModel):
            return dict(self._loaded.active_peft_config.to_dict())
        return self.chat.files.adapter()

    def _choose_dtype(self, given: str | torch.dtype | None) -> torch.dtype:
        has_bfloat16 = torch.cuda.is_available() and torch.cuda.is_bf16_supported(False)
        usual = self._loaded.dtype if self._loaded else "bfloat16" if has_bfloat16 else "float32"
        name = str(given or usual).removeprefix("torch.")
        check_choice("dtype", name, DTYPES)
        dtype: torch.dtype = getattr(torch, name)
        if self._loaded and dtype != usual:
            raise ValueError(
                f"the model was loaded in {usual}; load it in {name}, or give no dtype"
            )
        if dtype == torch.float16 and not self._is_adapted:
            raise ValueError(
                "gradients vanish in float16, so it can train only an adapter; give a LoRA rank, "
                "or use bfloat16 or float32"
            )
        return dtype

    def _load(self, config: Any) -> Any:
        files = self.chat.files
        options = {"dtype": self._dtype, "trust_remote_code": config.trust_remote_code}
        if config.world_size > 1:  # each process has a whole copy
            options["device_map"] = None
        options |= config.model_init_kwargs or {}
        if files.base:
            return files.load_adapted(is_trainable=True, **options)
        return create_model_from_path(files.source, **options)


def _new_adapter(own: Json, rank: int | None, given: Any) -> Any:
    """None if there is to be no adapter, or if the model goes on with its `own`."""
    if given and rank is not None:
        raise ValueError("give either a LoRA rank or a peft_config")
    if own and (given or rank not in (None, own.get("r"))):
        raise ValueError(
            f"the model has an adapter already, of rank {own.get('r')}; ask for no other to go on "
            "training it, or merge it into its base first"
        )
    if own or rank is None:
        return given
    return LoraConfig(
        r=check_integer("lora", rank, 1, MAX_RANK),
        lora_alpha=_LORA_ALPHA,
        target_modules="all-linear",
        task_type="CAUSAL_LM",
    )


def _find_base_from_anywhere(model: Any) -> None:
    """An adapter names its base as it was typed, which may be relative to this working folder."""
    for each in model.peft_config.values():
        if (base := Path(each.base_model_name_or_path)).is_dir():
            each.base_model_name_or_path = str(base.absolute())


def _device_settings(dtype: torch.dtype) -> Json:
    """TRL's defaults assume a recent GPU. On a CPU they fail, or repeat each forward pass."""
    is_accelerated = torch.accelerator.current_accelerator(check_available=True) is not None
    return {
        "use_cpu": not is_accelerated,
        "bf16": is_accelerated and dtype == torch.bfloat16,
        "fp16": is_accelerated and dtype == torch.float16,
        "activation_checkpointing": is_accelerated,
        "dataloader_pin_memory": is_accelerated,
    }
