"""What `export_posttrain` writes."""

import functools
import json
import subprocess
from collections import Counter
from itertools import groupby

import pytest

from cogsuite import load_game
from cogsuite.language.wording import TRAINING_WORDINGS, Wording
from cogsuite.runs.source import Source
from export.corpus import write_corpus
from export.posttrain import CorpusPlan
from tests.support import command, table_of

FILES = ["manifest.json", "train.jsonl", "trajectories.jsonl", "validation.jsonl"]
# For each variant: its decisions a game, and the original's arguments that ask for mixed.
VARIANTS = {
    ("chorus", "standard"): (32, "10 1 standard 0"),
    ("chorus", "long-form"): (40, "10 1 long-form 0"),
    ("chorus", "no-talk"): (32, "10 1 no-talk 0"),
    ("tribunal", "standard"): (23, "10 standard mixed 0 --game tribunal"),
    ("tribunal", "long-trial"): (28, "10 long-trial mixed 0 --game tribunal"),
}


class Corpus:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_bytes())
        self.train, self.events, self.validation = (
            [*map(json.loads, (folder / name).read_text("utf-8").splitlines())]
            for name in FILES[1:]
        )
        self.rows = self.train + self.validation
        self.decisions = [event for event in self.events if event["event_type"] == "decision"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """By the command, once for each command line."""

    @functools.cache
    def export(arguments):
        folder = tmp_path_factory.mktemp("export") / "corpus"
        line = [command("export_posttrain"), folder, *arguments.split(), "--allow-dirty"]
        done = subprocess.run(line, capture_output=True, text=True, cwd=folder.parent)
        assert done.returncode == 0, done.stderr
        corpus = Corpus(folder)
        assert done.stdout == f"train={len(corpus.train)} validation={len(corpus.validation)}\n"
        return corpus

    return export


def planned(folder, game, variant="standard", teacher=None, **options):
    """The same in this process, which saves a second."""
    config, source = game.config.of(variant), Source("1", None, False)
    plan = CorpusPlan(game, config, source, 10, teacher or game.fallback, variant, **options)
    write_corpus(folder / "corpus", plan.describe(), map(plan.play, plan.jobs()))
    return Corpus(folder / "corpus")


def completion(row):
    (message,) = row["completion"]
    assert message["role"] == "assistant"
    return message["content"]


@pytest.mark.parametrize(("name", "variant"), VARIANTS)
@pytest.mark.slow
def test_a_mixed_export_differs_from_a_canonical_one_in_wording_alone(
    exported, tmp_path, name, variant
):
    length, arguments = VARIANTS[name, variant]
    mixed, canonical = exported(arguments), planned(tmp_path, load_game(name), variant)
    for corpus in (mixed, canonical):
        manifest = corpus.manifest
        assert (manifest["game"], manifest["variant"]) == (name, variant)
        assert [(run["seed"], run["decisions"]) for run in manifest["runs"]] == [
            (seed, length) for seed in range(1, 11)
        ]
        for rows, seeds in ((corpus.train, (1, 2, 3, 4, 6, 7, 8, 9)), (corpus.validation, (5, 10))):
            expected = [(f"{name}-{seed}", index) for seed in seeds for index in range(length)]
            assert [(row["seed"], row["decision_id"]) for row in rows] == expected
        counts = manifest["train_examples"], manifest["validation_examples"]
        assert counts == (8 * length, 2 * length)
        assert len({(row["episode_id"], row["decision_id"]) for row in corpus.rows}) == 10 * length
    for ours, plain in zip(mixed.rows, canonical.rows, strict=True):
        assert (ours["prompt"][1], ours["completion"]) == (plain["prompt"][1], plain["completion"])
        is_canonical = ours["prompt_template"]["variant"] == "canonical"
        assert (ours["prompt"][0] == plain["prompt"][0]) == is_canonical
    runs = mixed.manifest["runs"]
    for ours, plain in zip(runs, canonical.manifest["runs"], strict=True):
        assert {key for key in ours if ours[key] != plain[key]} <= {
            *("episode", "prompt_variant", "prompt_seed")
        }
    assert [run["prompt_seed"] for run in runs] == [0, 1, 2, 3, 0, 4, 5, 6, 7, 1]
    assert {row["prompt_template"]["variant"] for row in mixed.train} == set(TRAINING_WORDINGS)
    assert runs[6]["episode"] == f"{name}-{variant}-7-canonical-5"
    assert canonical.manifest["runs"][6]["episode"] == f"{name}-{variant}-7"


@pytest.fixture
def corpus(exported, game):
    return exported(VARIANTS[game.name, "standard"][1])


@pytest.mark.slow
def test_a_row_is_what_a_model_at_the_table_is_sent_and_should_answer(corpus, game):
    rows = {name: [*rows] for name, rows in groupby(corpus.rows, lambda row: row["episode_id"])}
    revision = {"chorus": "chorus-bar-v1", "tribunal": "tribunal-reply-v1"}[game.name]
    for run in corpus.manifest["runs"]:
        table = table_of(game, seed=run["seed"])
        table.wording = Wording.choose("mixed", run["prompt_seed"])
        table.play_out()
        assert run["scores"] == table.episode.results()["scores"]
        for row, decision in zip(rows[run["episode"]], table.history, strict=True):
            assert (row["game"], row["action_schema_revision"]) == (game.name, revision)
            assert row["prompt"] == decision.prompt.messages
            assert row["prompt_template"] == decision.prompt.template
            assert json.loads(completion(row)) == decision.move.to_json()
            assert game.parse_reply(completion(row), decision.view).repairs == ()


def test_the_manifest_says_how_the_corpus_was_made_and_what_it_is_worth(corpus, game):
    seen = set(map(completion, corpus.train))
    lengths = [sum(len(m["content"]) for m in r["prompt"] + r["completion"]) for r in corpus.rows]
    expected = {
        "schema_version": 1,
        "prompt_bank": game.bank.name,
        "prompt_selection": "mixed",
        "operator_prompt": "",
        "teacher": f"scripted-{game.fallback}",
        "longest_row_characters": max(lengths),
        "validation_completions_in_training": sum(
            completion(row) in seen for row in corpus.validation
        ),
    }
    assert {key: corpus.manifest[key] for key in expected} == expected


def test_the_output_is_private_and_nothing_else_is_left(corpus):
    assert [*corpus.folder.parent.iterdir()] == [corpus.folder]
    assert corpus.folder.stat().st_mode & 0o777 == 0o700
    modes = {path.name: path.stat().st_mode & 0o777 for path in corpus.folder.iterdir()}
    assert modes == dict.fromkeys(FILES, 0o600)


def test_datasets_reads_the_files_as_they_are(corpus, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    files = {split: str(corpus.folder / f"{split}.jsonl") for split in ("train", "validation")}
    loaded = datasets.load_dataset("json", data_files=files, cache_dir=tmp_path)
    assert (list(loaded["train"]), list(loaded["validation"])) == (corpus.train, corpus.validation)
    path = str(corpus.folder / "trajectories.jsonl")
    events = datasets.load_dataset("json", data_files=path, cache_dir=tmp_path)["train"]
    assert len(events) == len(corpus.events)


def assert_sound_trajectories(corpus):
    """The platform's reader, and then the rules of the format that it does not enforce."""
    reader = pytest.importorskip("coworld.decision_trajectory")
    events = reader.read_trajectory_jsonl(corpus.folder / "trajectories.jsonl")
    assert len(list(reader.complete_episodes(events))) == 10
    families = [event["seed_family"] for event in corpus.events if "seed_family" in event]
    assert families == [f"{corpus.manifest['game']}-{seed}" for seed in range(1, 11)]
    for decision in corpus.decisions:
        accepted = [attempt for attempt in decision["attempts"] if attempt["accepted"]]
        if decision["action_status"] == "accepted":
            (attempt,) = accepted
            assert attempt["attempt_id"] == decision["selected_attempt_id"]
            assert attempt["parsed_action"] == decision["executed_action"]
        else:
            assert (accepted, decision["selected_attempt_id"]) == ([], None)


def test_a_scripted_teachers_trajectories_claim_no_model(corpus):
    assert_sound_trajectories(corpus)
    for decision in corpus.decisions:
        (attempt,) = decision["attempts"]
        assert (attempt["origin"], attempt["policy"]) == ("teacher", corpus.manifest["teacher"])
        assert attempt.keys().isdisjoint({"model", "request", "input_tokens", "platform_call_id"})
        assert json.loads(attempt["response"]) == decision["executed_action"]


@pytest.mark.slow
def test_a_models_repaired_moves_and_fallbacks_are_kept_but_never_targets(exported, provider):
    def respond(call):
        if call.user.startswith("ROUND 1"):
            return call.completion(None if call.is_retry else "Pass.")
        if call.user.startswith("ROUND 2"):
            return call.completion(stop="content_filter", usage=False)
        if call.user.startswith("ROUND 3"):
            return call.completion(json.dumps({"whisper": "x" * 201}))
        return call.completion(f"<think>Hm.</think>{call.sample}", usage=False)

    provider.respond = respond
    teacher = f"openai:m@{provider.url.replace('//', '//me:hunter2@')}/v1"
    options = f"--teacher {teacher} --role juror --others hedge --set rounds=3 --workers 2"
    corpus = exported(f"--game tribunal --games 10 {options}")
    assert_sound_trajectories(corpus)
    asked = [each for each in corpus.decisions if each["attempts"][0]["origin"] == "model"]
    outcomes = Counter(
        (each["decision_id"][0], each["action_status"], len(each["attempts"])) for each in asked
    )
    turns = [("0", "accepted", 2), ("1", "fallback", 2), ("2", "rejected", 1), ("3", "accepted", 1)]
    assert outcomes == dict.fromkeys(turns, 30)
    for each in asked:
        assert ("input_tokens" in each["attempts"][0]) == (each["decision_id"][0] in "02")
    assert Counter(row["prompt"][1]["content"][:7] for row in corpus.rows) == {
        "ROUND 1": 30,
        "THE BAL": 30,
    }
    sent = {(call.system, call.user): call.sample for call in provider.calls if not call.is_retry}
    for row in corpus.rows:
        sample = sent[tuple(message["content"] for message in row["prompt"])]
        assert json.loads(completion(row)) == json.loads(sample)
    assert corpus.manifest["teacher"] == f"openai:m@{provider.url}/v1"
    assert not any(b"hunter2" in path.read_bytes() for path in corpus.folder.iterdir())


def untidy(view):
    return {"steps": [0] * 16, "notes": "kept as it is, but trimmed in a reply " * view.turn}


def test_a_move_that_would_need_repair_as_a_reply_is_no_target(tmp_path):
    corpus = planned(tmp_path, load_game("chorus"), teacher=f"{__name__}:untidy")
    assert {row["decision_id"] for row in corpus.rows} == {0, 1, 2, 3}


def test_options_keep_only_some_roles_and_scores(tmp_path):
    game = load_game("tribunal")
    corpus = planned(tmp_path, game, teacher="bayes", roles=("juror", "defender"), min_score=1)
    expected = {
        (run["episode"], seat)
        for run in corpus.manifest["runs"]
        for seat, role in enumerate(run["roles"])
        if role != "Prosecutor" and run["scores"][seat] == 1
    }
    assert 0 < len(expected) < 40
    assert {(row["episode_id"], row["seat"]) for row in corpus.rows} == expected


def test_a_compact_corpus_of_moves_at_stake_is_bare_votes_with_no_trace_of_the_teachers_notes(
    tmp_path,
):
    plan = {
        "teacher": "bayes",
        "roles": ("juror",),
        "others": "quiet-tally",
        "selection": "compact",
    }
    corpus = planned(tmp_path, load_game("tribunal"), at_stake=True, **plan)
    assert (len(corpus.rows), corpus.manifest["at_stake"]) == (10, True)
    assert corpus.manifest["dropped"]["identical_rows"] == 20  # three jurors, one ballot
    assert set(map(completion, corpus.rows)) == {'{"vote":"guilty"}', '{"vote":"not_guilty"}'}
    before_cards = {row["prompt"][1]["content"].partition("Cards by")[0] for row in corpus.rows}
    assert len(before_cards) == 1
