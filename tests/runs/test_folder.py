"""A folder never mixes two plans, and never loses finished or paid work."""

import json
import os
import shutil

import numpy as np
import pytest

from cogsuite import NumericPolicy, make_policy
from cogsuite.base.errors import FailedCalls
from cogsuite.policies.contents import contents_of
from tests.loopback import Call, Response
from tribunal_env import GAME

JUROR = """
import numpy as np
class Net:
    weights = np.load("weights.npy").tolist()
def juror(view):
    from habits import VOTE
    return {"vote": VOTE}
"""
ASKER = """
from cogsuite import AsyncPolicy
from cogsuite.policies.policy import Answer
class Asker(AsyncPolicy):
    async def answer(self, question):
        return Answer('{"vote": "%s"}')
juror = Asker()
"""
SCORED = {
    "arena": "arena --policy POLICY --role juror --table tally --games 4 --out run",
    "eval": "eval --policy POLICY --episodes 4 --out run",
    "others": "eval --policy tally --role defender --others juror=POLICY --games 4 --out run",
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def retrain(path):
    with np.load(path) as archive:
        np.savez(path, **{**archive, "bias_0": archive["bias_0"] + 1})


@pytest.fixture
def network(tmp_path):
    return shutil.copy(make_policy("self-play", GAME, GAME.config()).path, tmp_path / "net.npz")


@pytest.mark.parametrize("edited", ["mine.py", "habits.py", "weights.npy"])
@pytest.mark.parametrize("command", SCORED)
def test_an_edited_policy_does_not_keep_its_old_games(shell, tmp_path, command, edited):
    (tmp_path / "mine.py").write_text(JUROR)
    (tmp_path / "habits.py").write_text('VOTE = "guilty"')
    np.save("weights.npy", [1])
    line = SCORED[command].replace("POLICY", "mine:juror")
    assert "4 of 4 games to play" in shell(line).stderr
    assert "0 of 4 games to play" in shell(line).stderr
    before = files_in(tmp_path / "run")
    if edited == "weights.npy":
        np.save(edited, [2])
    else:
        (tmp_path / edited).write_text((tmp_path / edited).read_text() + '\nVOTE = "not_guilty"')
    assert "file, weights or code has changed" in str(shell(line).exception)
    assert files_in(tmp_path / "run") == before


@pytest.mark.parametrize(
    "name", ["net.npz?temperature=1", "bayes:net.npz", "best-response:net.npz"]
)
def test_a_network_inside_another_name_is_part_of_its_contents(shell, network, name):
    before = contents_of(make_policy(name, GAME, GAME.config()))
    retrain(network)
    assert contents_of(make_policy(name, GAME, GAME.config())) != before != []


def test_another_server_behind_the_same_name_is_another_plan(shell, provider, monkeypatch):
    line = SCORED["eval"].replace("POLICY", "openai:m --at-stake")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    assert shell(line).exception is None
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/other")
    assert "started under other settings" in str(shell(line).exception)


def test_an_edited_policy_gets_none_of_its_old_replies(shell, tmp_path):
    def score(vote):
        (tmp_path / "mine.py").write_text(ASKER % vote)
        done = shell("eval --policy mine:juror --episodes 5 --at-stake --cache kept --json")
        return json.loads(done.stdout)[0]["mean"], "Reused 5 replies" in done.stderr

    mean, reused = score("guilty")
    assert (reused, score("not_guilty"), score("guilty")) == (False, (-mean, False), (mean, True))


@pytest.mark.slow
def test_a_retrained_local_model_gets_none_of_its_old_replies(shell, tiny_model, tmp_path):
    from safetensors.torch import load_file, save_file

    def sit():
        done = shell("exam --policy hf:net?max_tokens=6 --section tally --items 2 --out run")
        rows = map(json.loads, (tmp_path / "run/calls.jsonl").read_text().splitlines())
        return "Reused 2 replies" in done.stderr, sorted(row["reply"] for row in rows)

    weights = shutil.copytree(tiny_model, tmp_path / "net") / "model.safetensors"
    _, first = sit()
    assert sit() == (True, first)
    times = weights.stat().st_atime, weights.stat().st_mtime
    save_file({key: -each for key, each in load_file(weights).items()}, weights, {"format": "pt"})
    os.utime(weights, times)
    reused, second = sit()
    assert not reused
    assert second != first


def test_eval_resumes_its_folder_in_whichever_role_was_dealt(shell, model, provider, tmp_path):
    line = f"eval --policy {model} --policy random --role any --rounds 2 --episodes 8 --json --out"
    assert isinstance(shell(f"{line} run --token-cap 1000").exception, FailedCalls)
    rows = json.loads(shell(f"{line} run").stdout)
    assert len(provider.calls) == rows[0]["moves"] == len({call.content for call in provider.calls})
    assert len(rows[0]["by_role"]) > 1
    assert json.loads((tmp_path / "run/results.json").read_text())["policies"] == rows
    again = shell(f"{line} run")
    assert json.loads(again.stdout) == rows == json.loads(shell(f"{line} unbroken").stdout)
    assert f"Reused {rows[0]['moves']} replies" in again.stderr


def test_a_second_exam_takes_the_folder_only_when_whole(shell, model, provider, tmp_path):
    line, run = "exam --section tally --out run --policy", tmp_path / "run"
    shell(f"{line} {model} --items 3")
    first = files_in(run)
    provider.respond = lambda call: Response(status=400)
    assert isinstance(shell(f"{line} {model} --items 5").exception, FailedCalls)
    assert files_in(run).items() >= first.items()

    provider.respond, provider.calls = Call.completion, []
    assert shell(f"{line} {model} --items 5").exception is None
    assert len(provider.calls) == 2
    assert json.loads((run / "results.json").read_text())["paper"]["items"] == 5
    assert not [*run.glob("unfinished-*")]
    for path in first.keys() - {*run.glob("replies/*")}:
        assert (run / "earlier-1" / path.relative_to(run)).read_bytes() == first[path]


def test_a_finished_exam_outlives_its_replies_and_its_server(shell, model, provider, tmp_path):
    line = f"exam --section tally --items 3 --json --out run --policy {model}"
    first = shell(f"{line} --cache elsewhere").stdout
    provider.respond = lambda call: Response(status=400)
    assert (shell(line).stdout, len(provider.calls)) == (first, 3)


def test_a_stopped_export_may_grow_but_not_shrink(shell, model, provider, tmp_path, network):
    line = f"export corpus --teacher {model} --role defender --others net.npz --rounds 2"
    shell(f"{line} --games 20 --token-cap 3000 --concurrency 1")
    kept = files_in(tmp_path / "corpus.unfinished")
    assert sum(path.name.startswith("game-") for path in kept) == 14
    for other, change in ("--games 10", "games was 20"), ("--games 20 --seed 9", "first_seed"):
        assert change in str(shell(f"{line} {other}").exception)
    saved = network.read_bytes()
    retrain(network)
    assert "weights or code has changed" in str(shell(f"{line} --games 20").exception)
    assert files_in(tmp_path / "corpus.unfinished") == kept

    network.write_bytes(saved)
    assert shell(f"{line} --games 21").exception is None
    assert len((tmp_path / "corpus/calls.jsonl").read_text().splitlines()) == 42
    assert len(provider.calls) == 42


def test_a_policy_given_as_an_object_is_known_by_its_arrays():
    class Weighted(NumericPolicy):
        def act(self, views, luck):
            raise NotImplementedError

    policy = Weighted(GAME, GAME.config())
    before, policy.weights = contents_of(policy), np.ones(2)
    assert contents_of(policy) != before
