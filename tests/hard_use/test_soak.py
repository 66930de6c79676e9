"""The soak, at a size for every day."""

import pytest

from cogsuite.envs.batch import BatchEnv
from scripts.soak import soak


@pytest.mark.slow
def test_the_invariants_hold_under_every_setting(capsys):
    soak(games=10_000)
    printed = capsys.readouterr().out
    assert "tribunal: 10,560 games under 352 settings hold" in printed
    assert "chorus: 11,232 games under 416 settings hold" in printed


def test_a_wrong_score_is_caught(monkeypatch):
    step = BatchEnv.step

    def generous(batch, actions):
        *rest, info = step(batch, actions)
        return *rest, info | {"final_score": info["final_score"] + 1e-9}

    monkeypatch.setattr(BatchEnv, "step", generous)
    with pytest.raises(ValueError, match="not so: the advocates sum to zero"):
        soak(games=24)
