"""From the exporter to the real SFTTrainer to a seat, with one random layer for a model."""

import json
import subprocess
import sys

import pytest
from transformers import AutoTokenizer

import tribunal_env
from cogsuite.feedback.rollouts import play_games
from cogsuite.policies.names import make_policy
from cogsuite.training.sft import sft_trainer
from tests.support import ROOT, command


def run(*line, status=0):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def export(folder, game, *options):
    run(command("export_posttrain"), folder, 10, "--game", game, "--allow-dirty", *options)
    return rows_of(folder)


def rows_of(corpus):
    return [json.loads(line) for line in (corpus / "train.jsonl").read_text("utf-8").splitlines()]


def test_every_row_trains_on_its_whole_reply_and_on_nothing_else(game, tiny_model, tmp_path):
    variant = {"tribunal": "long-trial", "chorus": "long-form"}[game.name]
    corpus = tmp_path / "my corpus [1]"
    rows = export(corpus, game.name, "--variant", variant, "--role", game.roles[0])
    trainer = sft_trainer(corpus, str(tiny_model), tmp_path / "out")
    tokenizer, lengths = AutoTokenizer.from_pretrained(tiny_model), []
    for row, example in zip(rows, trainer.train_dataset, strict=True):
        (labels,) = trainer.data_collator([example])["labels"]
        learned = tokenizer.decode(labels[labels >= 0])
        assert learned.strip() == row["completion"][0]["content"] + tokenizer.eos_token
        lengths.append(len(labels))
    assert max(lengths) > 1024  # TRL's own limit would have cut it

    with pytest.raises(ValueError, match=f"has {max(lengths):,} tokens, and a limit of 1,024"):
        sft_trainer(corpus, str(tiny_model), tmp_path / "out", max_length=1024)


def test_the_script_leaves_a_changed_model_that_takes_a_seat(tiny_model, tmp_path):
    export(tmp_path / "corpus", "tribunal", "--role=juror", "--set=rounds=2")
    out = tmp_path / "out"
    script = sys.executable, ROOT / "scripts/train_sft.py", tmp_path / "corpus", tiny_model
    run(*script, "--out", out, "--steps=1", "--batch=1")
    weights = [(each / "model.safetensors").read_bytes() for each in (tiny_model, out)]
    assert weights[0] != weights[1]
    run(*script, "--out", out, "--steps=2", "--batch=1")
    assert (out / "earlier-1/model.safetensors").read_bytes() == weights[1]

    game = tribunal_env.GAME
    model = make_policy(f"hf:{out}?max_tokens=1", game, game.config())
    (table,) = play_games(game, 1, {"defender": model}, rounds=2)
    assert table.conduct(table.episode.order[1])["output_tokens"] == 4


def test_the_comparison_varies_the_wording_alone_and_resumes(tiny_model, tmp_path):
    line = command("cogsuite"), "compare", "tribunal", "--model", tiny_model, "--out", tmp_path
    line += "--set=rounds=2", "--games=10", "--steps=1", "--batch=1", "--max-tokens=1", "--json"
    report = json.loads(run(*line, "--episodes=2").stdout)

    canonical, mixed = (rows_of(tmp_path / arm / "corpus") for arm in ("canonical", "mixed"))
    for key in ("seed", "seat", "completion"):
        assert [row[key] for row in canonical] == [row[key] for row in mixed]
    wordings = [{row["prompt_template"]["variant"] for row in each} for each in (canonical, mixed)]
    assert [len(each) for each in wordings] == [1, 5]

    assert [(row["arm"], row["wording"]) for row in report["rows"]] == [
        (arm, f"heldout-{wording}")
        for arm in ("canonical", "mixed", "untrained")
        for wording in ("briefing", "reference")
    ]
    # One token is never a move, so the fallback plays all six, and the report must not hide that.
    for row in report["rows"]:
        assert (row["invalid_replies"], row["retries"], row["fallbacks"]) == (12, 6, 6)
        assert (row["valid_replies"]["count"], row["valid_replies"]["total"]) == (0, 12)
        assert (row["completion"], row["unaided"]) == (0, None)
    assert [each["mean"] for each in report["differences"]] == [0, 0, 0]

    assert len((tmp_path / "calls.jsonl").read_text().splitlines()) == 6 * 12

    trained = (tmp_path / "mixed/model/model.safetensors").stat().st_mtime_ns
    (tmp_path / "mixed/heldout-briefing.json").unlink()
    shown = run(*line[:-1], "--episodes=2").stdout
    assert "0/12" in shown
    assert "an unusable reply does nothing" in " ".join(shown.split())
    assert "on_invalid" in run(*line, "--episodes=2", "--on-invalid=fallback", status=1).stderr
    assert json.loads((tmp_path / "report.json").read_text()) == report
    assert (tmp_path / "mixed/model/model.safetensors").stat().st_mtime_ns == trained
    assert "episodes was 2 and is now 3" in run(*line, "--episodes=3", status=1).stderr
