"""Running a model on a CPU so that tokens which begin several rows alike are computed once.

Prompts share their rules, and a group of replies shares its whole prompt. The rows of a batch are
merged into a tree of tokens, the model reads each node once, and a node attends to its ancestors.
The results are those of the padded batch, to within rounding.
"""

import copy
import warnings
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.training.token_tree import Replies, Tree

with needs_extra("llm"):
    import torch
    from peft import PeftModel
    from transformers import AttentionInterface, GenerationConfig

_ATTENTION = "cogsuite_shared_prefixes"
_FAMILIES = ("llama", "qwen2", "qwen3")  # in which tokens meet only by plain causal attention
_IGNORED = -100  # the label of a token that is not learned
_PROBE = [[0, 0, 1, 2, 3, 4], [1, 2, 3, 5, 6, 7], [0, 8, 2, 3, 5, 9]]  # 0 is padding


def _attend(
    layer: Any, query: Any, key: Any, value: Any, mask: Any, *, tree: Tree | Replies, **options: Any
) -> tuple[torch.Tensor, None]:
    passed_on = {"dropout_p": options["dropout"], "scale": options["scaling"]}
    return tree.attend(layer, query, key, value, **passed_on).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attend)


class _TreeReader:
    """Stands in for a model's `generate`, and for the forward pass of its backbone."""

    def __init__(self, model: Any) -> None:
        self._model, self._padded, self._generate = model, model.base_model.forward, model.generate
        self._columns: torch.Tensor | None = None  # in each row, those whose states are wanted
        self._stops: torch.Tensor | None = None  # while it generates, the tokens that end a reply
        self._last: tuple[torch.Tensor, Tree | Replies] | None = None  # and the batch last read

    def generate(self, *arguments: Any, **options: Any) -> Any:
        if given := options.get("generation_config"):
            options["generation_config"] = copy.copy(given)
            options["generation_config"].use_cache = False
        else:
            options["use_cache"] = False
        stops = options.get("eos_token_id", (given or self._model.generation_config).eos_token_id)
        self._stops = torch.as_tensor([] if stops is None else stops)
        try:
            return self._generate(*arguments, **options)
        finally:
            self._stops = self._last = None

    def before_loss(self, model: Any, arguments: Any, inputs: dict[str, Any]) -> tuple[Any, Any]:
        """Keeps only the replies' labels. On a CPU, TRL would score every token of every prompt."""
        # Packed rows hold several chats, vLLM's mask goes by the padded columns, and checkpointed
        # layers run again with no tree.
        unsuited = {"position_ids", "support_ids"} & {*inputs} or model.is_activation_checkpointing
        if inputs.get("fused_lm_head") and not unsuited:
            self._columns, inputs["labels"] = _replies(inputs["labels"])
        return arguments, inputs

    def forward(self, input_ids: Any = None, attention_mask: Any = None, **others: Any) -> Any:
        columns, self._columns = self._columns, None
        if columns is None and self._stops is None:
            return self._padded(input_ids, attention_mask, **others)

        tree = self._arrange(input_ids, attention_mask)
        config = self._model.config
        usual, config._attn_implementation = config._attn_implementation, _ATTENTION
        try:
            output = self._padded(
                tree.tokens[None], position_ids=tree.positions[None], use_cache=False, tree=tree
            )
        finally:
            config._attn_implementation = usual
        if columns is None:
            self._last = input_ids, tree
        wanted = tree.nodes[:, -1:] if columns is None else tree.nodes.gather(1, columns)
        output.last_hidden_state = output.last_hidden_state[0, wanted]
        return output

    def _arrange(self, input_ids: torch.Tensor, mask: torch.Tensor | None) -> Tree | Replies:
        """Rows that only add a token to the last batch go on from it. A beam search's may not."""
        if self._last and self._stops is not None and input_ids[:, :-1].equal(self._last[0]):
            last = self._last[1]
            replies = Replies(last, self._stops) if isinstance(last, Tree) else last
            replies.grow(input_ids[:, -1])
            return replies
        return Tree(input_ids, torch.ones_like(input_ids).bool() if mask is None else mask > 0)


def share_prefixes(model: Any) -> None:
    """Speeds up the model's `generate`, and the loss that TRL's trainers ask of it.

    It leaves alone a model on an accelerator, or a family or adapter that has not been checked.
    It also does so, with a warning, if a trial batch comes out differently.
    """
    inner, adapters = model, []
    if isinstance(model, PeftModel):
        inner, adapters = model.get_base_model(), list(model.peft_config.values())
    if any(each.peft_type != "LORA" or vars(each)["alora_invocation_tokens"] for each in adapters):
        return
    slides = getattr(inner.config, "sliding_window", None)
    if inner.config.model_type not in _FAMILIES or slides or inner.device.type != "cpu":
        return
    if isinstance(getattr(inner.generate, "__self__", None), _TreeReader):  # an earlier trainer's
        return
    expected, reader, backbone = _probe(model), _TreeReader(inner), inner.base_model
    usual = inner.generate, backbone.forward
    inner.generate, backbone.forward = reader.generate, reader.forward
    # On the outer model, since an adapter calls the inner one without its hooks.
    hook = model.register_forward_pre_hook(reader.before_loss, with_kwargs=True)
    try:
        rounding = max(1e-3, 16 * torch.finfo(inner.dtype).eps)
        for found, plain in zip(_probe(model), expected, strict=True):
            if not (gap := (found - plain).norm()) <= rounding * plain.norm():
                raise ValueError(f"a trial batch differed by {gap / plain.norm():.1%}")
    except Exception as error:  # we lean on the libraries' insides, which any release may change
        inner.generate, backbone.forward = usual
        hook.remove()
        warnings.warn(f"prefixes are not shared, so this model runs slower: {error}", stacklevel=2)


def _probe(model: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """A small batch's loss, and its logits for a few more tokens. It draws no random number."""
    tokens, was_training = torch.tensor(_PROBE), model.training
    batch = {"input_ids": tokens, "attention_mask": (tokens > 0).long()}
    labels = tokens.masked_fill(torch.arange(tokens.shape[1]) < 3, _IGNORED)
    keep = GenerationConfig(  # type: ignore[no-untyped-call]
        max_new_tokens=3,
        do_sample=False,
        eos_token_id=0,
        pad_token_id=0,
        sequence_bias=[[[1], 1e4]],  # or rounding could send the two runs different ways
        output_logits=True,
        return_dict_in_generate=True,
    )
    try:
        with torch.no_grad():
            loss = model.eval()(**batch, labels=labels, fused_lm_head=True).loss
            logits = torch.stack(model.generate(**batch, generation_config=keep).logits).float()
    finally:
        model.train(was_training)
    return loss.float(), logits - logits.mean(-1, keepdim=True)  # their level means nothing


def _replies(labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's columns from just before its first label, and the labels in them."""
    learned, width = labels != _IGNORED, labels.shape[1]
    first = (learned.int().argmax(1, keepdim=True) - 1).clamp(min=0)
    longest = (learned * (torch.arange(width) - first)).max() + 1
    # GRPO counts from the end, so where all replies start together, no last column may go.
    columns = first + torch.arange(max(int(longest), width - int(first.max())))
    within = columns.clamp(max=width - 1)
    return within, labels.gather(1, within).masked_fill(columns >= width, _IGNORED)
