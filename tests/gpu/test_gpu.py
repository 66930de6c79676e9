"""The trainers on a GPU, in each precision. `make test-gpu` runs these."""

import json

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from cogsuite.training.trl_settings import train_and_save
from tests.integrations.learning_advocate import exact_regret, save_novice, save_trained
from tests.integrations.trainers import TRAINERS, answers, load, teachable, trainer_of
from tests.support import run_cogsuite

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


@pytest.mark.parametrize("kind", TRAINERS)
@pytest.mark.parametrize(
    ("dtype", "lora"), [(None, None), (None, 4), ("float32", None), ("float16", 4)]
)
def test_a_model_learns_on_the_gpu_and_then_plays_there(kind, dtype, lora, terse_model, tmp_path):
    (base, settings), out = teachable(terse_model, tmp_path / "base"), tmp_path / "out"
    settings |= {"max_steps": 8}  # float16 skips its first steps, while it finds its scale
    trainer = trainer_of(kind, base, out, dtype=dtype, lora=lora, **settings)
    usual = "bfloat16" if torch.cuda.is_bf16_supported(False) else "float32"
    assert (trainer.model.device.type, str(trainer.model.dtype)) == (
        "cuda",
        f"torch.{dtype or usual}",
    )
    learning = {name: each for name, each in trainer.model.named_parameters() if each.requires_grad}
    before = {name: each.detach().clone() for name, each in learning.items()}
    train_and_save(trainer)

    assert all(each.isfinite().all() for each in learning.values())
    assert not any(torch.equal(before[name], learning[name]) for name in before if "v_proj" in name)
    assert load_file(out / ("adapter_model.safetensors" if lora else "model.safetensors"))
    assert load(out).model.device.type == "cuda"
    assert answers(f"{out}?max_tokens=2&temperature=1", "Go.")[0].output_tokens <= 2


def test_an_adapter_on_a_model_of_one_and_a_half_billion_weights_fits_a_small_card(
    tiny_model, tmp_path
):
    sizes = {"hidden_size": 1536, "intermediate_size": 8960, "num_hidden_layers": 28}
    heads = {"num_attention_heads": 12, "num_key_value_heads": 2, "tie_word_embeddings": True}
    config = AutoConfig.for_model("qwen2", **sizes, **heads)
    with torch.device("cuda"):
        AutoModelForCausalLM.from_config(config, dtype="bfloat16").save_pretrained(tmp_path / "big")
    AutoTokenizer.from_pretrained(tiny_model).save_pretrained(tmp_path / "big")
    torch.cuda.reset_peak_memory_stats()
    trainer = trainer_of("whole games", tmp_path / "big", tmp_path / "out", lora=16)
    trainer.train()
    assert trainer.model.num_parameters() > 1.5e9
    assert torch.cuda.max_memory_allocated() < 6 * 2**30


def test_whole_games_halve_an_advocates_regret(tiny_model, tmp_path):
    trained = save_trained(save_novice(tiny_model, tmp_path), tmp_path / "trained")
    assert exact_regret(f"hf:{trained}?max_tokens=2") < exact_regret("random") / 2


@pytest.mark.parametrize("kind", TRAINERS[1:])
def test_vllm_samples_for_the_trainer(kind, tmp_path):
    pytest.importorskip("vllm")
    from tests.support import SMOL

    trainer = trainer_of(kind, SMOL, tmp_path / "out", use_vllm=True, lora=4)
    trainer.train()
    assert trainer.state.log_history[0]["sampling/sampling_logp_difference/mean"] < 0.1


def test_our_learner_trains_a_juror_on_the_gpu(tmp_path):
    run_cogsuite("train", "tribunal", "--device=cuda", "--steps=300000", f"--out={tmp_path}")
    found = json.loads(run_cogsuite("solve", f"--policy=juror={tmp_path}", "--json"))
    assert found["roles"]["juror"]["gain"] < 0.1
