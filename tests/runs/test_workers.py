"""Tasks are sized by time, and where they end changes no output."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from cogsuite.arena import Folder, make_plan, play
from cogsuite.base.seeds import successive
from cogsuite.evaluation import Evaluation
from cogsuite.play.others import policies_by_role
from cogsuite.policies.names import make_policy
from cogsuite.runs import workers
from cogsuite.runs.runner import Runner
from cogsuite.runs.source import Source
from cogsuite.runs.workers import Pool, in_bundles
from export.corpus import Chunk, write_corpus
from export.posttrain import CorpusPlan
from tribunal_env import GAME


class Here(Pool):
    """It runs each task when its result is read."""

    task_seconds = 1.0

    @contextmanager
    def running(self, work):
        yield lambda task: lambda: work(task)


@pytest.fixture
def clock(monkeypatch):
    """It stands still unless a job moves it."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(workers, "time", clock)
    return clock


def test_quick_jobs_share_a_task_and_slow_ones_that_follow_are_handed_back(clock):
    def work(job):
        clock.now += 1 / 128 if job < 2000 else 1
        return job

    bundles = list(in_bundles(work, range(2100), Here(2), list))
    assert [job for bundle in bundles for job in bundle] == list(range(2100))
    assert {len(each) for each in bundles[8:20]} == {128}
    assert max(sum(job >= 2000 for job in bundle) for bundle in bundles) <= 4
    assert len(bundles[-1]) == 1


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_a_corpus_is_the_same_however_its_games_are_bundled(clock, tmp_path):
    plan = CorpusPlan(GAME, GAME.config(rounds=2), Source("1", None, False), 12, "tally")
    write_corpus(tmp_path / "single", {}, map(plan.play, plan.jobs()))
    chunks = list(in_bundles(plan.play, plan.jobs(), Here(1), Chunk.of))
    assert [len(each.games) for each in chunks] == [1, 1, 1, 1, 8]
    assert write_corpus(tmp_path / "bundled", {}, chunks)["validation_completions_in_training"]
    assert files_in(tmp_path / "bundled") == files_in(tmp_path / "single")


def test_an_arena_is_the_same_and_resumes_from_the_middle_of_a_bundle(clock, tmp_path):
    policies = ["random", "tribunal_env.baselines:hedge"]
    plan = make_plan(GAME, policies, tables=["tally", "hedge"], games=3, rounds=2)

    def run(name, pool):
        with Folder(tmp_path / name, plan) as folder:
            play(folder, Runner(folder, workers=pool))
        return files_in(folder.path)

    single = run("single", 1)
    assert run("bundled", Here(1)) == single
    games = tmp_path / "bundled/games.jsonl"
    games.write_bytes(games.read_bytes()[:-500])
    assert run("bundled", Here(1)) == single


@pytest.mark.slow
def test_seeds_that_travel_as_a_range_are_the_same_games(clock):
    config = GAME.config(rounds=2)
    evaluation = Evaluation(GAME, config, 0, policies_by_role(None, GAME, config))
    policy, seeds = make_policy("random", GAME, config), successive(-70, 5000, "validation")
    scores = evaluation.run(policy, seeds, workers=Here(1)).scores
    assert (scores[::-1] == evaluation.run(policy, seeds[::-1]).scores).all()
