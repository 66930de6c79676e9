"""Whatever its folder holds, a model is trained as it is played, and played as it was trained."""

import json
import runpy
import shutil
import sys
from itertools import pairwise

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from cogsuite.training.reply_length import STRETCH
from cogsuite.training.trl_settings import train_and_save
from tests.integrations.terse import NO_MOVE
from tests.integrations.trainers import TRAINERS, VOTE, answers, corpus, load, teachable, trainer_of
from tests.support import ROOT

END, TURN_END = "<|im_end|>", "<|turn_end|>"
THOUGHTS = [f"~{number};" for number in range(STRETCH + 200)]
NO_THINKING = {"enable_thinking": False}


def template(opening="<go>", turn_end=END):
    turns = (
        f"{{% for m in messages %}}{{{{ m.role }}}}: {{{{ m.content }}}}{turn_end}{{% endfor %}}"
    )
    return f"{turns}{{% if add_generation_prompt %}}assistant: {opening}{{% endif %}}"


THINKING = template("<think>{% if enable_thinking is false %}</think>{% endif %}")


@pytest.fixture
def reciter(tiny_model, tmp_path):
    """Saves one layer in which each token of a chain is followed by the next."""

    def save(*chain, chat_template=None, context=8192):
        tokenizer = AutoTokenizer.from_pretrained(tiny_model)
        tokenizer.add_tokens([*dict.fromkeys(chain), "<go>", "<think>", "</think>"])
        tokenizer.chat_template = chat_template or template()
        sizes = {"hidden_size": 128, "vocab_size": len(tokenizer)}
        config = AutoConfig.from_pretrained(tiny_model, max_position_embeddings=context, **sizes)
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config)
        (layer,), head = model.model.layers, model.lm_head.weight
        with torch.no_grad():
            for weights in (layer.self_attn.o_proj.weight, layer.mlp.down_proj.weight, head):
                weights.zero_()
            for token, following in pairwise(tokenizer.convert_tokens_to_ids(list(chain))):
                head[following] += model.model.embed_tokens.weight[token]
        model.save_pretrained(tmp_path / "model")
        tokenizer.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save


def change(file, **values):
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | values))


def adapter_for(base, folder):
    """It is saved with no tokenizer, as PEFT saves one."""
    torch.manual_seed(0)
    lora = LoraConfig(task_type="CAUSAL_LM", r=2, target_modules=["v_proj", "up_proj"])
    get_peft_model(AutoModelForCausalLM.from_pretrained(base), lora).save_pretrained(folder)
    return folder


def reply(name):
    (answer,) = answers(name, "Go.")
    return None if answer.cut_off else answer.reply


def longest_reply(trainer):
    return trainer.state.log_history[0]["completions/max_length"]


@pytest.mark.parametrize("kind", TRAINERS[1:])
@pytest.mark.parametrize("place", ["generation_config", "config", "tokenizer_config", "template"])
def test_training_and_play_stop_wherever_the_folder_says(kind, place, reciter, tmp_path):
    ending = TURN_END if place == "template" else END
    folder = reciter("<go>", VOTE, TURN_END, NO_MOVE, chat_template=template("<go>", ending))
    token = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids(TURN_END)
    change(folder / "config.json", eos_token_id=0)
    change(folder / "generation_config.json", eos_token_id=0)
    if place == "tokenizer_config":
        change(folder / "tokenizer_config.json", eos_token=TURN_END)
    elif place != "template":
        change(folder / f"{place}.json", eos_token_id=[0, token])
    assert reply(f"{folder}?max_tokens=4") == VOTE

    train_and_save(trainer := trainer_of(kind, folder, tmp_path / "out"))
    assert longest_reply(trainer) == 2
    assert trainer.state.log_history[0]["invalid_replies"] < 1
    assert reply(f"{tmp_path / 'out'}?max_tokens=4") == VOTE


@pytest.mark.parametrize("kind", TRAINERS[1:])
def test_a_move_with_no_end_is_refused_in_training_as_in_play(kind, reciter, tmp_path):
    folder = reciter("<go>", VOTE, NO_MOVE, NO_MOVE)
    assert reply(f"{folder}?max_tokens=4") is None
    with pytest.warns(UserWarning, match="no reply was a legal move"):
        trainer_of(kind, folder, tmp_path / "out").train()


@pytest.mark.parametrize("kind", TRAINERS)
def test_an_adapter_goes_on_training_and_its_result_is_played(kind, terse_model, tmp_path):
    base, settings = teachable(terse_model, tmp_path / "base")
    model = AutoModelForCausalLM.from_pretrained(base)
    adapter, out = adapter_for(base, tmp_path / "adapter"), tmp_path / "out"
    change(adapter / "generation_config.json", eos_token_id=77)
    trainer = trainer_of(kind, adapter, out, **settings)
    read, embedding = [], trainer.model.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, ids: read.append(len(ids[0])))
    train_and_save(trainer)

    assert set(read) == {1}  # its rows shared their prefixes
    before, after = (load_file(each / "adapter_model.safetensors") for each in (adapter, out))
    assert before.keys() == after.keys()
    assert not any(torch.equal(before[key], after[key]) for key in before if "lora_B" in key)
    assert not (out / "model.safetensors").exists()
    played, tokens = load(f"{out}?max_tokens=2"), torch.tensor([[5, 6, 7]])
    logits = played.model(tokens).logits
    torch.testing.assert_close(logits, trainer.model.eval()(tokens).logits)
    assert not torch.allclose(logits, model(tokens).logits)
    assert 77 in played.chat.stops
    assert answers(f"{out}?max_tokens=2", "Go.")[0].output_tokens == 2


def test_an_adapter_needs_its_base_and_a_folder_of_its_own(tiny_model, tmp_path):
    base = shutil.copytree(tiny_model, tmp_path / "base")
    adapter = adapter_for(base, tmp_path / "adapter")
    for model, out in ((adapter, base), (base, adapter)):
        with pytest.raises(ValueError, match="cannot share a folder"):
            trainer_of("sft", model, out)
    shutil.rmtree(base)
    with pytest.raises(ValueError, match="holds an adapter for .*base', and no whole model"):
        load(adapter)


def test_the_digest_covers_whatever_changes_a_reply(reciter, tmp_path):
    base = reciter("<think>", VOTE, END, chat_template=THINKING)
    adapter = adapter_for(base, tmp_path / "adapter")
    seen = [load(adapter).digests()]
    assert load(shutil.copytree(adapter, tmp_path / "copy")).digests() == seen[0]
    seen.append(load(f"{adapter}?chat_template_kwargs.enable_thinking=false").digests())
    for file, values in (
        (adapter / "adapter_config.json", {"lora_alpha": 99}),
        (base / "config.json", {"rms_norm_eps": 0.1}),
        (base / "generation_config.json", {"eos_token_id": 77}),
        (base / "tokenizer.json", {"normalizer": {"type": "Lowercase"}}),
    ):
        change(file, **values)
        seen.append(load(adapter).digests())
    model = AutoModelForCausalLM.from_pretrained(base)
    model.lm_head.weight.data += 1
    model.save_pretrained(tmp_path / "retrained")
    shutil.copy(tmp_path / "retrained/model.safetensors", base)
    seen.append(load(adapter).digests())
    assert len(set(map(tuple, seen))) == len(seen)


@pytest.fixture
def thinker(reciter):
    return reciter("<think>", *THOUGHTS[:5], "</think>", VOTE, END, chat_template=THINKING)


def test_a_name_sets_the_templates_options_and_a_misspelt_one_is_refused(thinker):
    assert reply(thinker) == f"{''.join(THOUGHTS[:5])}</think>{VOTE}"
    for spelling in ("false", "False"):
        assert reply(f"{thinker}?chat_template_kwargs.enable_thinking={spelling}") == VOTE
    with pytest.raises(ValueError, match="has no option 'enable_think'"):
        load(f"{thinker}?chat_template_kwargs.enable_think=false")
    with pytest.raises(ValueError, match="write chat_template_kwargs.NAME="):
        load(f"{thinker}?chat_template_kwargs=false")


@pytest.mark.parametrize("kind", TRAINERS)
def test_a_model_trained_not_to_think_is_played_that_way(kind, thinker, tmp_path):
    out = tmp_path / "out"
    train_and_save(trainer := trainer_of(kind, thinker, out, chat_template_kwargs=NO_THINKING))
    if kind == "sft":
        (row,) = trainer.train_dataset
        whole = trainer.processing_class.decode(row["input_ids"])
        assert whole.endswith(f"assistant: <think></think>{VOTE}{END}")
        assert sum(label >= 0 for label in row["labels"]) == 2
    else:
        assert longest_reply(trainer) == 2
    assert reply(out) == VOTE
    assert reply(f"{out}?chat_template_kwargs.enable_thinking=true") == reply(thinker)


def test_both_scripts_set_the_templates_options_and_a_later_stage_keeps_them(
    thinker, tmp_path, monkeypatch
):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # SIGTERM stays pytest's
    option = "--chat-template-kwargs enable_thinking=false"
    grpo = "--exact --games 1 --group 2 --prompts 1 --max-tokens 2 --prompt-variant compact"
    for out, script, line in (
        ("sft", "train_sft", f"{corpus(tmp_path)} {thinker} {option}"),
        ("grpo", "train_grpo", f"tribunal {thinker} {grpo} {option}"),
        ("later", "train_grpo", f"tribunal {tmp_path / 'sft'} {grpo}"),
    ):
        monkeypatch.setattr(
            sys, "argv", f"{script} {line} --steps 1 --out {tmp_path / out}".split()
        )
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(ROOT / f"scripts/{script}.py"), run_name="__main__")
        assert reply(tmp_path / out) == VOTE


@pytest.mark.parametrize("opening", ["<go>", "<think>"])
def test_a_model_that_thinks_finishes_unless_its_name_sets_a_limit(opening, reciter):
    chain = "<go>", "<think>", *THOUGHTS, "</think>", VOTE, END
    folder = reciter(*chain, chat_template=template(opening))
    assert reply(folder).endswith(f"{THOUGHTS[-1]}</think>{VOTE}")
    assert reply(f"{folder}?max_tokens=300") is None


def test_an_answer_that_follows_a_thought_has_room_of_its_own(reciter):
    thought, answer = THOUGHTS[: STRETCH - 20], THOUGHTS[STRETCH:]
    assert reply(reciter("<go>", "<think>", *thought, "</think>", *answer, END))


@pytest.mark.parametrize(
    ("chain", "spent"),
    [
        (["<go>", *THOUGHTS, THOUGHTS[0]], STRETCH),
        (["<go>", "<think>", *THOUGHTS[:7], THOUGHTS[0]], 2 * STRETCH),
    ],
    ids=["rambling", "thinking in a circle"],
)
@pytest.mark.slow
def test_a_model_that_never_stops_is_cut_off_early(chain, spent, reciter):
    (answer,) = answers(reciter(*chain), "Go.")
    assert (answer.cut_off, answer.output_tokens) == (True, spent)


def test_each_reply_has_the_rest_of_its_own_context_and_no_more(reciter):
    folder = reciter("<go>", *THOUGHTS[:100], END, context=200)
    long, short = answers(folder, "the " * 120, "Go.")
    assert (long.cut_off, long.input_tokens + long.output_tokens) == (True, 200)
    assert (short.cut_off, short.output_tokens) == (False, 100)
    with pytest.raises(ValueError, match="reads 200"):
        answers(folder, "the " * 200)
