"""Adapters, precisions and loaded models, in all three trainers, with the real PEFT."""

import json
import runpy
import sys

import pytest
import torch
from peft import IA3Config, LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM

from cogsuite.training.sft import sft_trainer
from cogsuite.training.trl_settings import checkpoints, train_and_save
from tests.integrations.trainers import TRAINERS, answers, corpus, load, teachable, trainer_of
from tests.support import ROOT

TOKENS = torch.tensor([[5, 6, 7]])


def lora(rank=2):
    return LoraConfig(task_type="CAUSAL_LM", r=rank, target_modules=["v_proj"])


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().float()


def run_script(line, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # SIGTERM stays pytest's
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(ROOT / f"scripts/{sys.argv[0]}.py"), run_name="__main__")
    return ended.value.code


@pytest.mark.parametrize("kind", TRAINERS)
@pytest.mark.parametrize("way", ["rank", "peft_config", "another kind", "adapted", "loaded"])
def test_what_was_trained_is_played_from_any_folder(kind, way, terse_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, settings = teachable(terse_model, tmp_path / "base")
    model = AutoModelForCausalLM.from_pretrained("base")
    untrained = model(TOKENS).logits
    given, own = {
        "rank": lambda: ("base", {"lora": 2}),
        "peft_config": lambda: ("base", {"peft_config": lora()}),
        "another kind": lambda: ("base", {"peft_config": IA3Config(task_type="CAUSAL_LM")}),
        "adapted": lambda: (get_peft_model(model, lora()), {}),
        "loaded": lambda: (model, {}),
    }[way]()
    train_and_save(trainer := trainer_of(kind, given, tmp_path / "out", **settings | own))

    saved = "model.safetensors" if way == "loaded" else "adapter_model.safetensors"
    assert [each.name for each in (tmp_path / "out").glob("*.safetensors")] == [saved]
    monkeypatch.chdir(ROOT)
    logits = load(tmp_path / "out").model(TOKENS).logits
    torch.testing.assert_close(logits, trainer.model.eval()(TOKENS).logits)
    assert not torch.allclose(logits, untrained)


def test_a_loaded_model_is_pulled_toward_itself_and_not_toward_its_folder(terse_model, tmp_path):
    first = trainer_of("sft", terse_model, tmp_path / "first", learning_rate=0.1)
    first.train()
    second = trainer_of("single moves", first.model, tmp_path / "second")
    assert torch.equal(weights(second.ref_model), weights(first.model))
    second.train()
    assert second.state.log_history[0]["kl"] == pytest.approx(0, abs=1e-6)


def test_updates_too_small_for_bfloat16_add_up_all_the_same(terse_model, tmp_path):
    def moved(**settings):
        small = {"max_steps": 60, "learning_rate": 1e-4, "lr_scheduler_type": "constant"}
        trainer = trainer_of("sft", base, tmp_path / "out", **small | settings)
        layer = trainer.model.model.layers
        before = weights(layer)
        trainer.train()
        return (weights(layer) - before).abs().mean().item()

    base, _ = teachable(terse_model, tmp_path / "base")
    usual = moved()
    assert moved(dtype="bfloat16") == pytest.approx(usual, rel=0.2)
    assert moved(dtype="bfloat16", optim="adamw_torch") < usual / 3


def test_a_run_in_bfloat16_resumes_to_the_weights_of_an_unbroken_one(terse_model, tmp_path):
    base, _ = teachable(terse_model, tmp_path / "base")
    settings = {"dtype": "bfloat16", "learning_rate": 1e-3, "lr_scheduler_type": "constant"}
    for out, steps, resume in (("whole", 6, False), ("parts", 3, False), ("parts", 6, True)):
        own = settings | checkpoints(3) | {"max_steps": steps}
        train_and_save(trainer_of("sft", base, tmp_path / out, **own), resume)
    whole, parts = (load_file(tmp_path / out / "model.safetensors") for out in ("whole", "parts"))
    torch.testing.assert_close(whole, parts, atol=0, rtol=0)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_an_adapter_is_refused_once_its_base_is_trained_again(dtype, terse_model, tmp_path):
    (base, _), out = teachable(terse_model, tmp_path / "base"), tmp_path / "out"
    settings = {"lora": 2, "dtype": dtype, **checkpoints(1)}
    train_and_save(trainer_of("sft", base, out, **settings))
    uses = [
        lambda: load(out),
        lambda: load(out / "checkpoint-1"),
        lambda: trainer_of("sft", out, tmp_path / "further", dtype="bfloat16"),
        lambda: train_and_save(trainer_of("sft", base, out, max_steps=2, **settings), resume=True),
    ]
    for use in uses:
        use()
    train_and_save(trainer_of("sft", base, base, learning_rate=1e-3))
    for use in uses:
        with pytest.raises(ValueError, match="trained on other weights than .*base now has"):
            use()
    (out / "base_signs.sha256").unlink()
    load(out)


def test_an_adapter_on_weights_that_were_never_saved_is_refused(terse_model, tmp_path):
    base, _ = teachable(terse_model, tmp_path / "base")
    first = trainer_of("sft", base, tmp_path / "first", learning_rate=1e-3)
    first.train()
    train_and_save(trainer_of("sft", first.model, tmp_path / "out", lora=2))
    with pytest.raises(ValueError, match="trained on other weights"):
        load(tmp_path / "out")


def test_frozen_embeddings_stay_as_they_are(terse_model, tmp_path):
    base, settings = teachable(terse_model, tmp_path / "base")
    train_and_save(trainer_of("sft", base, tmp_path / "out", freeze_embeddings=True, **settings))
    before, after = (load_file(each / "model.safetensors") for each in (base, tmp_path / "out"))
    same = {name for name in before if torch.equal(before[name], after[name])}
    assert same == {"model.embed_tokens.weight", "lm_head.weight"}


def test_several_corpora_are_learned_together(tiny_model, tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    for each in folders:
        each.mkdir()
        corpus(each)
    assert len(sft_trainer(folders, tiny_model, tmp_path / "out").train_dataset) == 2
    (folders[1] / "train.jsonl").write_text("")
    with pytest.raises(ValueError, match="second/train.jsonl has no rows"):
        sft_trainer(folders, tiny_model, tmp_path / "out")


@pytest.mark.parametrize(
    ("form", "settings", "message"),
    [
        ("folder", {"dtype": "int8"}, "unknown dtype 'int8'"),
        ("folder", {"dtype": "float16"}, "can train only an adapter"),
        ("folder", {"lora": 0}, "lora must be an integer from 1"),
        ("folder", {"lora": 2, "peft_config": lora()}, "either a LoRA rank or a peft_config"),
        ("loaded", {"dtype": "bfloat16"}, "was loaded in torch.float32"),
        ("adapted", {"lora": 4}, "an adapter already, of rank 2"),
        ("adapted", {"peft_config": lora()}, "an adapter already"),
        ("new", {}, "has no tokenizer"),
    ],
)
def test_what_cannot_be_trained_is_refused(form, settings, message, tiny_model, tmp_path):
    config = AutoConfig.for_model("llama", hidden_size=32, num_hidden_layers=0, vocab_size=8)
    model = {
        "folder": lambda: tiny_model,
        "loaded": lambda: AutoModelForCausalLM.from_pretrained(tiny_model),
        "adapted": lambda: get_peft_model(AutoModelForCausalLM.from_pretrained(tiny_model), lora()),
        "new": lambda: AutoModelForCausalLM.from_config(config),
    }[form]()
    with pytest.raises(ValueError, match=message):
        trainer_of("sft", model, tmp_path / "out", **settings)


@pytest.mark.parametrize("kind", TRAINERS)
def test_prefixes_are_not_shared_if_that_is_turned_off(kind, terse_model, tmp_path):
    small = {"per_device_train_batch_size": 2, "share_prefixes": False}
    trainer = trainer_of(kind, terse_model, tmp_path / "out", **small)
    played = load(f"{terse_model}?share_prefixes=false").model
    for model in filter(None, (trainer.model, getattr(trainer, "ref_model", None), played)):
        assert "generate" not in vars(model)
    assert "generate" in vars(load(terse_model).model)


@pytest.mark.parametrize("rank", [None, 2])
def test_a_model_is_played_in_the_precision_that_its_name_gives(rank, terse_model, tmp_path):
    out = tmp_path / "out"
    train_and_save(trainer_of("sft", terse_model, out, lora=rank, dtype="bfloat16"))
    assert load(out).model.dtype == torch.float32
    assert load(f"{out}?dtype=bfloat16").model.dtype == torch.bfloat16
    assert answers(f"{out}?dtype=bfloat16&max_tokens=2", "Go.")[0].output_tokens <= 2
    for wrong in ("int8", "16", "[]", ""):
        with pytest.raises(ValueError, match="dtype.*bfloat16"):
            load(f"{out}?dtype={wrong}")


def test_the_scripts_train_an_adapter_in_bfloat16_and_go_on_from_it(
    tiny_model, tmp_path, monkeypatch
):
    both = "--steps 1 --lora 3 --dtype bfloat16"
    sft = f"train_sft {corpus(tmp_path)} {tmp_path} {tiny_model} --batch 2 --no-share-prefixes"
    grpo = f"train_grpo tribunal {tmp_path / 'sft'} --role defender --set rounds=2 --games 1"
    grpo += " --prompts 1 --group 2 --max-tokens 2 --prompt-variant compact --sampled-together 1"
    dtypes, train = [], train_and_save
    monkeypatch.setattr(
        "cogsuite.training.trl_settings.train_and_save",
        lambda trainer, resume: dtypes.append(trainer.model.dtype) or train(trainer, resume),
    )
    for out, line in (("sft", sft), ("grpo", grpo)):
        assert run_script(f"{line} {both} --out {tmp_path / out}", monkeypatch) == 0
        adapter = json.loads((tmp_path / out / "adapter_config.json").read_text())
        assert (adapter["r"], adapter["base_model_name_or_path"]) == (3, str(tiny_model))
        assert load(tmp_path / out).model(TOKENS).logits.isfinite().all()
    assert dtypes == [torch.bfloat16] * 2


def test_vllm_is_asked_for_by_name_if_it_is_missing(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("cogsuite.training.grpo_setup.is_vllm_available", lambda: False)
    line = f"train_grpo tribunal {tiny_model} --games 4 --out {tmp_path} --vllm"
    assert 'pip install "trl[vllm]"' in run_script(line, monkeypatch)
