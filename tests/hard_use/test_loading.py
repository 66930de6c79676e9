"""Opening a replay or a bot's arrays runs no code."""

import gzip
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

from cogsuite import load_game
from cogsuite.core.replay import load_replay
from cogsuite.feedback.decision_points import Point
from cogsuite.policies.names import make_policy
from tests.hard_use import samples
from tests.support import played

GAME = load_game("tribunal")
CONFIG = GAME.config()


class Toucher:
    """Unpickling it creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def mark(tmp_path):
    return tmp_path / "code ran"


@pytest.mark.parametrize("member", ["header.npy", "weight_0.npy", "unused.npy"])
def test_a_pickled_array_in_a_bot_is_refused_unopened(tmp_path, mark, member):
    members = samples.network_members(GAME) | {member: samples.npy(np.array([Toucher(mark)]))}
    (path := tmp_path / "bot.npz").write_bytes(samples.zipped(members))
    with pytest.raises(ValueError, match="not a usable network"):
        make_policy(path, GAME, CONFIG)
    assert not mark.exists()
    with np.load(path, allow_pickle=True) as trusting:
        trusting[member]
    assert mark.exists()


def test_a_pickle_is_no_bot_replay_or_address(tmp_path, mark):
    (path := tmp_path / "bot.npz").write_bytes(content := pickle.dumps(Toucher(mark)))
    for load in (
        lambda: make_policy(path, GAME, CONFIG),
        lambda: load_replay(content, "it"),
        lambda: load_replay(gzip.compress(content), "it"),
        lambda: Point.read(samples.address_of(zlib.compress(content))),
    ):
        with pytest.raises(ValueError, match=r"not a usable network|is not JSON"):
            load()
    assert not mark.exists()


def test_no_name_in_a_replay_is_imported(tmp_path, mark, monkeypatch):
    (tmp_path / "planted.py").write_text(f"open({str(mark)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    replay = played(GAME, names=["planted:policy"] * GAME.seats).replay()
    assert load_replay(json.dumps(replay).encode(), "it").replay() == replay
    with pytest.raises(ValueError, match="unknown game 'planted'"):
        load_replay(json.dumps(replay | {"protocol": "planted.replay.v1"}).encode(), "it")
    assert not mark.exists()


@pytest.mark.parametrize("members", [{"data": "{"}, {"data": "[]"}, {"policy.pth": "junk"}])
def test_a_damaged_checkpoint_is_refused_by_name(tmp_path, members):
    (path := tmp_path / "policy.zip").write_bytes(samples.zipped(members))
    with pytest.raises(ValueError, match=r"policy\.zip is not a usable checkpoint: \S"):
        make_policy(path, GAME, CONFIG)
