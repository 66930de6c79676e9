"""The folders that the release's commands left open whole, and resume with nothing paid twice.

Each archive holds a working directory. Its `expected.json` has the command that was run there, and
what the release went on to print and to pay for when that command was repeated.
"""

import csv
import json
import os
import shutil

import numpy as np
import pytest

import cogsuite
from tests.promises import RELEASE, archived, making, unpack
from tests.support import assert_matches

pytestmark = pytest.mark.slow


def stored(name, user):
    unpack(name, user.folder)
    return user.read("expected.json")


def rows_in(content):
    return [json.loads(line) for line in content.splitlines()]


def without(value, *endings):
    if isinstance(value, dict):
        return {key: without(value[key], *endings) for key in value if not key.endswith(endings)}
    return [without(each, *endings) for each in value] if isinstance(value, list) else value


def without_tokens(value):
    """A rerun pays for nothing, so it need not report what the first run paid."""
    return without(value, "_tokens")


def sound_marks(value):
    """The release made up a chance for an answer that stated none, and took figures from it."""
    if isinstance(value, list):
        return [*map(sound_marks, value)]
    if not isinstance(value, dict):
        return value
    if value.get("no_chance") or value.get("p_guilty", 0) is None:
        value = without(value, "brier", "brier_ci95", "slope", "slope_ci95")
    return {key: sound_marks(each) for key, each in without_tokens(value).items()}


def test_a_cache_gives_the_same_scores_with_no_call(user):
    expected = stored("cache", user)
    assert all(0 < row["fallbacks"] < row["moves"] for row in expected["printed"])
    printed = json.loads(user.run(f"{expected['command']} --on-invalid fallback"))
    assert user.paid_for == []
    assert_matches(printed, without_tokens(expected["printed"]), 1e-6)


def test_an_exam_gives_the_same_marks_and_replies_with_no_call(user):
    expected = stored("exam", user)
    results, calls = user.read("exam/results.json"), user.folder / "exam/calls.jsonl"
    before = rows_in(calls.read_bytes())
    assert any(row["reply"] == "I pass" for row in before)
    printed = json.loads(user.run(expected["command"]))
    assert user.paid_for == []
    assert_matches(printed, sound_marks(expected["printed"]), 1e-6)
    after = user.read("exam/results.json")
    after["anchors"] = [row for row in after["anchors"] if row["policy"] != "wary"]
    for part in ("paper", "policies", "anchors", "differences"):
        assert_matches(after[part], sound_marks(results[part]), 1e-6)

    def of_the_model(rows):
        asked = [row for row in rows if row["policy"].startswith("openai:")]
        return sorted(sound_marks(asked), key=lambda row: (row["section"], row["seed"]))

    assert_matches(of_the_model(rows_in(calls.read_bytes())), of_the_model(before), 1e-6)


def test_an_exam_keeps_its_sections_until_asked_for_all_and_then_pays_only_for_the_new(user):
    expected = stored("exam", user)
    first = (user.folder / "exam/results.json").read_bytes()
    for _ in range(2):
        assert "--section all" in user.attempt(expected["command"]).stderr
    assert user.paid_for == []
    for line in (f"{expected['command']} --section all", expected["command"]):
        printed = json.loads(user.run(line))
        assert len(set(user.paid_for)) == len(user.paid_for) == 3 * 6
        assert [len(row["sections"]) for row in printed] == [8, 8]
        assert_matches(printed, sound_marks(expected["printed"]), 1e-6)
    assert (user.folder / "exam/earlier-1/results.json").read_bytes() == first


def test_a_stopped_arena_pays_only_for_what_is_left(user):
    expected = stored("arena", user)
    done = user.attempt(f"{expected['command']} --new-source")
    assert done.returncode == 0, done.stderr
    assert "4 of 24 games to play" in done.stderr
    assert user.paid_for == expected["unpaid"]
    assert any(row["fallbacks"] for row in expected["printed"]["conduct"])
    for part in ("ratings", "scores", "differences", "regrets", "conduct"):
        found, before = json.loads(done.stdout)[part], expected["printed"][part]
        assert_matches(found, without_tokens(before), 1e-3, part)


def assert_exported(user, corpus, expected):
    assert user.paid_for == expected["unpaid"]
    for split, rows in expected["rows"].items():
        assert_matches(rows_in((user.folder / corpus / f"{split}.jsonl").read_bytes()), rows)
    del expected["manifest"]["source"], expected["manifest"]["source_revision"]
    assert_matches(user.read(f"{corpus}/manifest.json"), expected["manifest"])


def test_a_stopped_export_pays_only_for_what_is_left(user):
    expected = stored("export", user)
    shorter = user.attempt(f"{expected['command']} --allow-dirty --first-seed 3")
    assert (shorter.returncode, user.paid_for) == (1, [])
    user.run(f"{expected['command']} --allow-dirty")
    assert_exported(user, "corpus", expected)


def test_a_stopped_exports_replies_serve_an_export_by_later_code(user):
    expected = stored("export", user)
    line = expected["command"].replace("corpus", "later")
    user.run(f"{line} --cache corpus.unfinished/replies --allow-dirty")
    name = user.read("later/manifest.json")["runs"][0]["episode"].rpartition("-")[0]
    marked = json.dumps(expected).replace("tribunal-standard", name)  # it marks the settings
    assert_exported(user, "later", json.loads(marked))


def test_an_export_from_before_a_setting_resumes_only_under_its_default(user):
    expected, plan = stored("export", user), "corpus.unfinished/export.json"
    settings = {"settings": {"rounds": 2, "closing_whispers": False}}
    user.write(plan, user.read(plan) | settings)
    refused = user.attempt(f"{expected['command']} --allow-dirty --set signals=false")
    assert (refused.returncode, user.paid_for) == (1, [])
    assert "settings" in refused.stderr
    user.run(f"{expected['command']} --allow-dirty")
    assert_exported(user, "corpus", expected)


@pytest.mark.parametrize("lacking", [(), ("cards", "signals")], ids=["as it is", "older settings"])
def test_a_comparison_gives_the_same_report_and_trains_nothing(user, tiny_model, lacking):
    line, plan = stored("comparison", user)["command"], "comparison/settings.json"
    # No weights are frozen, so others stand in for them.
    for place in ("tiny", "comparison/canonical/model", "comparison/mixed/model"):
        shutil.copytree(tiny_model, user.folder / place)
    settings = user.read(plan)
    for key in lacking:
        del settings["settings"][key]
    user.write(plan, settings)
    before = user.read("comparison/report.json")
    (user.folder / "comparison/report.json").unlink()
    # Playing that arm again would not give this figure.
    arm = "comparison/canonical/heldout-briefing.json"
    user.write(arm, user.read(arm) | {"repaired_moves": 77})
    before["rows"][0]["repaired_moves"] = 77
    for row in before["rows"]:  # the release took an episode's replies for independent
        del row["valid_replies"]["ci95"]

    if lacking:
        refused = user.attempt(f"{line} --set cards=4")
        assert (refused.returncode, "settings" in refused.stderr) == (1, True)
    report = json.loads(user.run(line))
    for part in ("rows", "differences"):
        assert_matches(report[part], before[part], 1e-6, part)
    weights = [path.read_bytes() for path in user.folder.glob("comparison/*/model/*.safetensors")]
    assert weights == [(tiny_model / "model.safetensors").read_bytes()] * 2


def test_a_finished_training_run_plays_and_resumes_to_no_change(user):
    stored("train", user)
    run, game = user.folder / "finished", cogsuite.load_game("tribunal")
    drawn = json.loads((RELEASE / "mixing.json").read_bytes())
    assert making.games_of(game, run) == making.games_of(game, run / "policy.zip") == drawn
    user.run("cogsuite train tribunal --resume --out finished")
    for name in ("policy.npz", "policy.zip", "curve.csv"):
        assert (run / name).read_bytes() == archived("train")[f"finished/{name}"]


@pytest.mark.parametrize(
    ("out", "runs"),
    [("stopped", ["stopped"]), ("second", ["second"]), ("seeds", ["seeds/seed-0", "seeds/seed-1"])],
    ids=["alone", "beside an earlier run", "several seeds"],
)
def test_a_killed_training_run_goes_on_from_its_checkpoint(user, out, runs):
    import torch

    biases = stored("train", user)["biases"]
    os.utime(user.folder / "second/recipe.toml", (1e9, 1e9))  # that run was started first
    # Starting again would reach the same weights, but not this score.
    for path in (user.folder / out).rglob("checkpoint.pt"):
        saved = torch.load(path, weights_only=True)
        curve = saved["history"]["curve"]
        curve[0] = curve[0][0], 0.777
        torch.save(saved, path)

    user.run(f"cogsuite train tribunal --resume --workers 1 --out {out}")
    for run in runs:
        _, first, *_ = csv.reader((user.folder / run / "curve.csv").read_text().splitlines())
        assert float(first[1]) == 0.777
        with np.load(user.folder / run / "policy.npz") as arrays:
            assert_matches({key: arrays[key].tolist() for key in arrays}, biases[run], 1e-3)
    if out == "second":
        earlier = (user.folder / "second/earlier-1/policy.npz").read_bytes()
        assert earlier == (RELEASE / "mixing.npz").read_bytes()
