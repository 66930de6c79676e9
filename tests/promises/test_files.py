"""Files of the first release still open whole, and what we write still has all their fields."""

import csv
import json
import lzma
import re
import shutil

import numpy as np
import pytest

import cogsuite
from tests.promises import FROZEN, GAMES, making
from tests.support import assert_matches


@pytest.fixture(params=GAMES)
def held(request):
    """A game, and the folder of what a user holds."""
    return cogsuite.load_game(request.param), FROZEN / request.param


def fields(value, where=""):
    """Every place in a JSON value, with the type that is there."""
    if isinstance(value, dict):
        return {each for key in value for each in fields(value[key], f"{where}.{key}")}
    if isinstance(value, list | tuple):
        return {each for item in value for each in fields(item, f"{where}[]")}
    return {f"{where}: {type(value).__name__}"}


def read_json(path):
    return json.loads(path.read_bytes())


def sheet(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_replay_opens_whole_and_is_written_the_same(held):
    game, folder = held
    replay = read_json(folder / "replay.json")
    assert set(replay["origins"]) == {"model", "fallback", "scripted"}
    assert_matches(cogsuite.read_replay(folder / "replay.json").replay(), replay)
    assert_matches(making.table(game).episode.replay(), replay)


def test_a_trajectory_keeps_its_fields_and_its_moves_still_play(held):
    game, folder = held
    lines = lzma.decompress((folder / "trajectory.jsonl.xz").read_bytes()).splitlines()
    *decisions, ending = old = list(map(json.loads, lines))
    for before, now in zip(old, making.trajectory_lines(game), strict=True):
        assert fields(before) - fields(now) == set()
    episode, moves = game.episode(7, **making.SHORT[game.name]), iter(decisions)
    while episode.pending:
        episode.play({seat: next(moves)["executed_action"] for seat in episode.pending})
    assert_matches(episode.results(), ending["outcome"])


def test_an_address_opens_and_is_written_the_same(held):
    """If only the writing fails, a new setting is missing from `Config.added_later`."""
    game, folder = held
    address = (folder / "address.txt").read_text().strip()
    *_, point = cogsuite.decision_points([making.table(game)])
    assert cogsuite.Point.read(address).prompt == point.prompt
    assert point.address == address


@pytest.mark.slow
def test_a_corpus_has_the_same_manifest_and_rows(held, user):
    game, folder = held
    user.run(f"export_posttrain corpus 10 --game {game.name} {making.short(game)} --allow-dirty")
    made, manifest = user.folder / "corpus", read_json(folder / "manifest.json")
    assert {"source", "source_revision"} <= user.read("corpus/manifest.json").keys()
    del manifest["source"], manifest["source_revision"]
    # An id has a mark of the settings that are not the variant's own.
    described, rows = (
        re.sub(r"-standard-\w{8}-", "-standard-", (made / name).read_text("utf-8"))
        for name in ("manifest.json", "train.jsonl")
    )
    assert_matches(json.loads(described), manifest)
    first = json.loads(rows.splitlines()[0])
    assert_matches(first, read_json(folder / "row.json"))
    assert {"validation.jsonl", "trajectories.jsonl"} <= {path.name for path in made.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("resumed", [True, False], ids=["resumed", "afresh"])
def test_an_arena_run_gives_the_same_results(held, user, resumed):
    game, old, new = held[0], held[1] / "arena", user.folder / "arena"
    if resumed:
        shutil.copytree(old, new, ignore=shutil.ignore_patterns("results.json", "*.csv"))
    done = user.attempt(
        f"cogsuite arena {game.name} --policy {game.fallback} --policy random --games 4 "
        f"--table {game.fallback}-v1 --role {game.roles[-1]} {making.short(game)} "
        "--out arena --new-source"
    )
    assert done.returncode == 0, done.stderr
    assert f"{0 if resumed else 8} of 8 games to play" in done.stderr
    expected = read_json(old / "results.json")
    del expected["sources"], expected["plan"]["turn_seconds"]  # no numeric policy has a limit
    for rows in ("ratings", "scores", "differences", "regrets"):
        for row in expected.get(rows, ()):  # too narrow; test_intervals.py pins today's
            del row["low"], row["high"]
    assert_matches(read_json(new / "results.json"), expected, 1e-3)
    for path in old.glob("replays/*.json"):
        assert_matches(read_json(new / "replays" / path.name), read_json(path), 1e-3, path.name)
    for path in old.glob("*.csv"):
        assert fields(sheet(path)) - fields(sheet(new / path.name)) == set()
    assert len([*new.glob("replays/*.html")]) == 2


@pytest.mark.parametrize("file", ["policy.npz", "policy.zip"])
def test_a_trained_policy_plays_the_same_games(held, file):
    game, folder = held
    assert_matches(making.scores_of(game, folder / file), read_json(folder / "scores.json"))


@pytest.mark.slow
def test_a_checkpoint_converts_to_the_same_arrays(held, user, tmp_path):
    game, folder = held
    shutil.copy(folder / "policy.zip", tmp_path)
    user.run(f"cogsuite convert policy.zip policy.npz {making.short(game)}")
    with np.load(folder / "policy.npz") as old, np.load(tmp_path / "policy.npz") as new:
        assert_matches(json.loads(new["header"].item()), json.loads(old["header"].item()))
        for name in set(old) - {"header"}:
            np.testing.assert_array_equal(new[name], old[name])
