"""A model that shares prefixes gives what it gave on the padded batch, from fewer tokens."""

import copy

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig
from trl.trainer.utils import add_fused_lm_head

from cogsuite.training.shared_prefixes import share_prefixes
from cogsuite.training.token_tree import Replies, Tree

RULES = [5, 6, 7, 8]
ROWS = [
    [*RULES, 9, 10, 11],
    [*RULES, 9, 12, 13, 14, 15],
    [*RULES, 9, 10, 11],
    [3, 4, 5],
    [*RULES, 9],
]
DISTINCT = 14


def pair(family, **settings):
    """The model, a copy that shares prefixes, and how many tokens that copy reads in each pass."""
    sizes = {"hidden_size": 32, "intermediate_size": 32, "head_dim": 8, "vocab_size": 40}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, initializer_range=0.3, **sizes, **heads, **settings)
    plain = AutoModelForCausalLM.from_config(config)
    shared, read = copy.deepcopy(plain), []
    for model in (plain, shared):
        add_fused_lm_head(model)
    share_prefixes(shared)
    shared.model.embed_tokens.register_forward_pre_hook(lambda _, ids: read.append(ids[0].numel()))
    return plain, shared, read


def padded(side):
    rows = list(map(torch.tensor, ROWS))
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side=side)
    return {"input_ids": ids, "attention_mask": (ids > 0).long()}


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_the_loss_and_its_gradients_are_the_same(family, side):
    plain, shared, read = pair(family)
    batch = padded(side)
    from_the_end = batch["attention_mask"].flip(1).cumsum(1).flip(1)
    labels = batch["input_ids"].masked_fill((from_the_end > 2) | (batch["input_ids"] == 0), -100)
    outputs = [model(**batch, labels=labels, fused_lm_head=True) for model in (plain, shared)]
    for output in outputs:
        output.loss.backward()
    assert read == [DISTINCT]
    torch.testing.assert_close(*(each.log_probs[each.label_mask] for each in outputs))
    if side == "left":  # GRPO reads the last columns
        torch.testing.assert_close(*(each.log_probs[:, -2:] for each in outputs))
    for own, other in zip(shared.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(own.grad, other.grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_sampled_replies_are_the_same_and_each_token_is_read_once(family):
    plain, shared, read = pair(family)
    config, replies = GenerationConfig(max_new_tokens=6, do_sample=True, pad_token_id=0), []
    for model in (plain, shared, copy.deepcopy(shared)):
        torch.manual_seed(1)
        replies.append(model.generate(**padded("left"), generation_config=config).tolist())
    assert replies[0] == replies[1] == replies[2]
    assert read[0] == DISTINCT
    assert max(read[1:6]) <= len(ROWS)


@pytest.mark.parametrize(
    "options",
    [{}, {"do_sample": True, "eos_token_id": [3, 17]}, {"num_beams": 3, "eos_token_id": 17}],
    ids=["long", "some end early", "beams"],
)
def test_other_ways_to_generate_give_the_same_replies(options):
    plain, shared, read = pair("llama")
    usual, replies = {"max_new_tokens": 70, "pad_token_id": 0, "eos_token_id": None}, []
    for model in (plain, shared):
        torch.manual_seed(2)
        replies.append(model.generate(**padded("left"), **usual | options).tolist())
    assert replies[0] == replies[1]
    if "do_sample" in options:  # those that have ended are read as one
        assert read[-1] == 2


def test_other_calls_and_other_families_see_the_padded_batch():
    batch = padded("right")
    plain, shared, _ = pair("llama")
    assert torch.equal(shared(**batch).logits, plain(**batch).logits)
    _, windowed, read = pair(
        "qwen2", use_sliding_window=True, sliding_window=2, max_window_layers=0
    )
    windowed(**batch, labels=batch["input_ids"], fused_lm_head=True)
    assert read == [batch["input_ids"].numel()]


@pytest.mark.parametrize("fault", ["mixed-up values", "an error"])
@pytest.mark.parametrize("part", [Tree, Replies])
def test_a_model_is_left_as_it_was_if_sharing_would_change_its_results(fault, part, monkeypatch):
    def attend(self, layer, query, key, value, **options):
        if fault == "an error":
            raise TypeError("the library has changed")
        return usual(self, layer, query, key, value.roll(1, 2), **options)

    usual = part.attend
    monkeypatch.setattr(part, "attend", attend)
    with pytest.warns(UserWarning, match="prefixes are not shared.*(differed by|has changed)"):
        plain, shared, read = pair("llama")
    batch = padded("left")
    labelled = batch | {"labels": batch["input_ids"], "fused_lm_head": True}
    assert torch.equal(shared(**labelled).loss, plain(**labelled).loss)
    assert read == [batch["input_ids"].numel()]
    assert torch.equal(*(each.generate(**batch, max_new_tokens=3) for each in (plain, shared)))


@pytest.mark.filterwarnings("error:prefixes are not shared")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_trial_batch_leaves_no_trace(dtype):
    model = pair("llama", attention_dropout=0.5)[0].to(dtype).train()
    luck = torch.get_rng_state()
    share_prefixes(model)
    assert model.training
    assert torch.equal(torch.get_rng_state(), luck)
