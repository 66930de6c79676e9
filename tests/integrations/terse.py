"""A tiny model with a token for each of a few whole replies, so that it can play legally."""

import json

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

VOTES = '{"vote": "guilty"}', '{"vote": "not_guilty"}'
BARS = tuple(json.dumps({"steps": [degree, -1] * 8}) for degree in (0, 1))
ARGUMENT, NO_MOVE = '{"argument": "Think."}', "I will not play."
GROUP = 8


def save_terse_model(tiny_model, path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.add_tokens([*VOTES, *BARS, ARGUMENT, NO_MOVE])
    model = AutoModelForCausalLM.from_pretrained(tiny_model)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    with torch.no_grad():
        model.lm_head.weight[-6:] = 0  # equally likely
        model.model.embed_tokens.weight[-6:] = 0.1
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return str(path)


def choosing_among(replies, model):
    """Settings for one step of GRPO."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    tokens = tokenizer.convert_tokens_to_ids(list(replies))
    bias = [[[token], 100.0] for token in tokens]
    bias += [[[token, tokenizer.eos_token_id], 200.0] for token in tokens]
    return {
        "max_steps": 1,
        "num_generations": GROUP,
        "per_device_train_batch_size": GROUP,
        "max_completion_length": 2,
        "generation_kwargs": {"sequence_bias": bias},
        "learning_rate": 1e-2,
        "logging_steps": 1,
        "save_strategy": "no",
        "disable_tqdm": True,
    }
