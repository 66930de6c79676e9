"""What someone about to train on a corpus relies on."""

import json
import re
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import chorus_env
from bridge.cli.app import app
from bridge.cli.export_posttrain import export_posttrain
from cogsuite.feedback.decision_points import decision_points
from cogsuite.feedback.rollouts import play_games
from cogsuite.runs.source import Source
from export.corpus import write_corpus
from export.posttrain import CorpusPlan
from tribunal_env import GAME

JUROR = {"game": "tribunal", "role": ["juror"]}
CONCLUDED = re.compile(r"I lean|I vote|chance of|Shown strength")


@pytest.fixture
def export(tmp_path):
    def run(games=10, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        options = {"workers": 1, "trajectories": False, "allow_dirty": True, **options}
        export_posttrain(folder, games=games, **options)
        train, validation = (
            [*map(json.loads, (folder / f"{name}.jsonl").read_text("utf-8").splitlines())]
            for name in ("train", "validation")
        )
        return train, validation, json.loads((folder / "manifest.json").read_bytes()), folder

    return run


def prompt(row):
    return "\n".join(message["content"] for message in row["prompt"])


def completion(row):
    return row["completion"][0]["content"]


@pytest.mark.parametrize("teacher", ["bayes", "equilibrium"])
def test_no_prompt_holds_what_the_teacher_concluded(export, teacher):
    settings = ["closing_whispers=true"] if teacher == "bayes" else []
    train, validation, *_ = export(**JUROR, teacher=teacher, others=["tally"], settings=settings)
    assert len(train) > 40
    assert not any(CONCLUDED.search(prompt(row)) for row in train + validation)


def test_jurors_of_different_minds_get_the_same_prompts(export):
    """Which no wording of a conclusion could pass."""
    bayes, tally = (
        {prompt(row) for row in export(**JUROR, teacher=name, others=["tally"])[0]}
        for name in ("bayes", "tally")
    )
    assert bayes == tally


def test_no_decision_point_holds_what_a_script_concluded():
    bayes, tally = (
        [
            each.prompt.messages
            for each in decision_points(
                play_games(GAME, 3, players={"juror": name}), "juror", every_turn=True
            )
        ]
        for name in ("bayes", "tally")
    )
    assert len(bayes) == 45
    assert bayes == tally


def test_a_voices_prompt_holds_no_notes_of_its_teachers(export):
    rows = export(teacher="search", role=["alto"], others=["arpeggio"], bars=4)[0]
    assert rows
    assert not any(json.loads(completion(row)).get(key) for row in rows for key in ("notes", "say"))


@pytest.mark.parametrize("wording", ["canonical", "compact"])
def test_a_row_at_stake_has_the_prompt_that_eval_sends(export, model, provider, wording):
    options = {"teacher": "bayes", "others": ["candid"], "prompt_variant": wording}
    rows = export(**JUROR, **options, at_stake=True)[1]
    provider.respond = lambda call: call.completion('{"vote": "guilty"}')
    line = f"eval tribunal --role juror --others candid --at-stake --prompt-variant {wording}"
    line += f" --seed 1 --games 2 --policy {model}"
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    assert len(provider.calls) == 2
    for call in provider.calls:
        assert call.body["messages"] in [row["prompt"] for row in rows]


def test_a_row_comes_once_and_a_prompt_on_one_side(export):
    options = {"prompt_variant": "compact", "others": ["quiet-tally"], "settings": ["cards=6"]}
    train, validation, manifest, _ = export(200, **JUROR, **options, teacher="bayes", at_stake=True)
    rows = [(prompt(row), completion(row)) for row in train + validation]
    assert len(set(rows)) == len(rows)
    assert validation
    assert not set(map(prompt, train)) & set(map(prompt, validation))
    assert all(manifest["dropped"].values())
    assert sum(manifest["dropped"].values()) + len(rows) == 3 * 200
    assert sum(run["examples"] for run in manifest["runs"]) == len(rows)


@pytest.mark.parametrize(
    ("teacher", "others"),
    [("reckoner", "candid"), ("wary", "tally"), ("tally", "hedge"), ("hedge", "random")],
)
def test_a_jurors_steps_add_up_to_its_vote(export, teacher, others):
    rows = export(40, **JUROR, teacher=teacher, others=[others], reasoning=True, at_stake=True)[0]
    votes = set()
    for row in rows:
        working, move = re.fullmatch(r"<think>(.*)</think>(.*)", completion(row), re.S).groups()
        total = 0
        for term, stated in re.findall(r"([+-][\d.]+)=([+-][\d.]+)", working):
            total = round(total + float(term), 6)
            assert total == float(stated)
        assert json.loads(move)["vote"] == ("guilty" if total > 0 else "not_guilty")
        votes.add(total > 0)
    assert votes == {True, False}


@pytest.mark.parametrize("variant", ["standard", "cantus"])
@pytest.mark.parametrize("teacher", chorus_env.GAME.baselines)
def test_a_voices_steps_spell_its_bar(export, teacher, variant):
    rows = export(teacher=teacher, variant=variant, reasoning=True)[0]
    assert len(rows) > 200
    for row in rows:
        working, move = completion(row).split("</think>")
        notes = dict(re.findall(r"Step (\d+): .*=(\d+)", working))
        assert json.loads(move)["steps"] == [int(notes.get(str(step), -1)) for step in range(16)]


def test_a_teacher_with_no_working_is_refused(export):
    with pytest.raises(ValueError, match="no working to show"):
        export(**JUROR, teacher="random", reasoning=True)


def test_a_models_thinking_is_its_working(export, model, provider):
    provider.respond = lambda call: call.completion('<think>Hm.</think>{"vote": "guilty"}')
    for reasoning, start in ((True, "<think>\nHm.\n</think>\n\n{"), (False, "{")):
        rows = export(**JUROR, teacher=model, others=["tally"], at_stake=True, reasoning=reasoning)
        assert len(rows[0]) == 8 * 3
        assert all(completion(row).startswith(start) for row in rows[0])


def test_leaving_out_trajectories_changes_no_row(export):
    (*with_them, _, full), (*without, _, lean) = export(trajectories=True), export()
    assert with_them == without
    assert [(each / "trajectories.jsonl").exists() for each in (full, lean)] == [True, False]


def test_episodes_of_other_settings_have_other_ids(export):
    plans = [{}, {"rounds": 3}, {"settings": ["cards=8"]}, {"teacher": "hedge"}]
    plans += [{"role": ["juror"], "others": [each]} for each in ("hedge", "defender=hedge")]
    ids = [export(game="tribunal", **each)[0][0]["episode_id"] for each in plans]
    assert ids[0] == "tribunal-standard-1"
    assert len(set(ids)) == len(ids)


def test_mixed_wordings_need_no_seed(export):
    rows = export(prompt_variant="mixed")[0]
    assert len({row["prompt_template"]["variant"] for row in rows}) > 1


def test_an_originals_command_line_keeps_even_its_repeats(tmp_path):
    plan = CorpusPlan(GAME, GAME.config(), Source("1", None, False), 10, "tally")
    twice = [plan.play(job) for job in plan.jobs()] * 2
    assert write_corpus(tmp_path / "a", plan.describe(), twice)["train_examples"] == 2 * 8 * 23
    assert (
        "keeps_repeats"
        not in replace(plan, config=GAME.config.of("witnesses"), variant="witnesses").describe()
    )
    compact = replace(plan, selection="compact").describe()
    assert write_corpus(tmp_path / "b", compact, twice)["train_examples"] == 8 * 23
