"""Running a model on a CPU so that tokens which begin several rows alike are computed once.

Prompts share their rules, and a group of replies shares its whole prompt. The rows of a batch are
merged into a tree of tokens, the model reads each node once, and a node attends to its ancestors.
The results are those of the padded batch, to within rounding.
"""

import copy
import warnings
from typing import Any, NamedTuple

from cogsuite.base.errors import needs_extra

with needs_extra("llm"):
    import torch
    from peft import PeftModel
    from transformers import AttentionInterface, GenerationConfig

_ATTENTION = "cogsuite_shared_prefixes"
_FAMILIES = ("llama", "qwen2", "qwen3")  # in which tokens meet only by plain causal attention
_IGNORED = -100  # the label of a token that is not learned
_PROBE = [[0, 0, 1, 2, 3, 4], [1, 2, 3, 5, 6, 7], [0, 8, 2, 3, 5, 9]]  # 0 is padding


class _Branch(NamedTuple):
    path: torch.Tensor  # a row's nodes, from the root
    new: int  # how many of the last ones no earlier row has


class _Tree:
    """While a reply is generated it lives on, and so serves as the cache of keys and values."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], int] = {}  # by parent and token
        self.branches: list[_Branch] = []  # those that the last batch added
        self._kept: dict[object, torch.Tensor] = {}

    def grow(self, rows: list[list[int]]) -> tuple[list[list[int]], list[int], list[int]]:
        """Each row's path, and the token and the position of each new node."""
        paths, tokens, self.branches = [], [], []
        positions: list[int] = []
        for row in rows:
            known, node, path = len(self.nodes), -1, []
            for token in row:
                path.append(node := self.nodes.setdefault((node, token), len(self.nodes)))
            if new := len(self.nodes) - known:
                self.branches.append(_Branch(torch.tensor(path), new))
                tokens += row[-new:]
                positions += range(len(row) - new, len(row))
            paths.append(path)
        return paths, tokens, positions

    def keep(self, name: object, new: torch.Tensor) -> torch.Tensor:
        """Takes the new nodes' values, along the last axis but one, and returns every node's."""
        self._kept[name] = torch.cat([self._kept[name], new], -2) if name in self._kept else new
        return self._kept[name]


def _attend(
    layer: Any, query: Any, key: Any, value: Any, mask: Any, *, tree: _Tree, **options: Any
) -> tuple[torch.Tensor, None]:
    key, value = tree.keep((layer, "key"), key), tree.keep((layer, "value"), value)
    queries = query.split([branch.new for branch in tree.branches], dim=2)
    attended = [
        torch.nn.functional.scaled_dot_product_attention(
            own,
            key.index_select(2, path),
            value.index_select(2, path),
            torch.ones(new, len(path), dtype=torch.bool).tril(len(path) - new),
            dropout_p=options["dropout"],
            scale=options["scaling"],
            enable_gqa=True,
        )
        for own, (path, new) in zip(queries, tree.branches, strict=True)
    ]
    return torch.cat(attended, dim=2).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attend)


class _TreeReader:
    """Stands in for a model's `generate`, and for the forward pass of its backbone."""

    def __init__(self, model: Any) -> None:
        self._config, self._padded = model.config, model.base_model.forward
        self._generate = model.generate
        self._replying: _Tree | None = None
        self._columns: torch.Tensor | None = None  # in each row, those whose states are wanted

    def generate(self, *arguments: Any, **options: Any) -> Any:
        if given := options.get("generation_config"):
            options["generation_config"] = copy.copy(given)
            options["generation_config"].use_cache = False
        else:
            options["use_cache"] = False
        self._replying = _Tree()
        try:
            return self._generate(*arguments, **options)
        finally:
            self._replying = None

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
        if self._replying:
            columns = torch.full((len(input_ids), 1), input_ids.shape[1] - 1)
        if columns is None:
            return self._padded(input_ids, attention_mask, **others)

        tree = self._replying or _Tree()
        real = torch.ones_like(input_ids).bool() if attention_mask is None else attention_mask > 0
        rows = [row[kept].tolist() for row, kept in zip(input_ids, real, strict=True)]
        paths, tokens, positions = tree.grow(rows)
        usual, self._config._attn_implementation = self._config._attn_implementation, _ATTENTION
        try:
            output = self._padded(
                torch.tensor([tokens]),
                position_ids=torch.tensor([positions]),
                use_cache=False,
                tree=tree,
            )
        finally:
            self._config._attn_implementation = usual
        nodes = torch.zeros_like(input_ids)
        nodes[real] = torch.tensor([node for path in paths for node in path])
        states = tree.keep("states", output.last_hidden_state)[0]
        output.last_hidden_state = states[nodes.gather(1, columns)]
        return output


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
            if not (error := (found - plain).norm() / plain.norm()) <= rounding:
                raise ValueError(f"a trial batch differed by {error:.1%}")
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
            logits = torch.stack(model.generate(**batch, generation_config=keep).logits)
    finally:
        model.train(was_training)
    return loss.float(), logits.float().log_softmax(-1)


def _replies(labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's columns from just before its first label, and the labels in them."""
    learned, width = labels != _IGNORED, labels.shape[1]
    first = (learned.int().argmax(1, keepdim=True) - 1).clamp(min=0)
    longest = (learned * (torch.arange(width) - first)).max() + 1
    # GRPO counts from the end, so where all replies start together, no last column may go.
    columns = first + torch.arange(max(int(longest), width - int(first.max())))
    within = columns.clamp(max=width - 1)
    return within, labels.gather(1, within).masked_fill(columns >= width, _IGNORED)
