"""The TorchRL example, against TorchRL itself."""

import runpy
from itertools import pairwise

import numpy as np
import torch

from cogsuite.envs.parallel import ParallelGameEnv
from tests.support import ROOT

EXAMPLE = runpy.run_path(f"{ROOT}/scripts/collect_torchrl.py")


def collected(game, seed):
    """The example checks the specs first, and its env is strict, so a masked action raises."""
    return torch.cat([batch.clone() for batch in EXAMPLE["collect"](game.name, 2, 23, seed)])


def test_it_collects_whole_games_across_batches(game, monkeypatch):
    finished, step = [], ParallelGameEnv.step

    def note_the_seed(env, actions):
        *_, infos = result = step(env, actions)
        if not env.agents:
            finished.append(infos["player_0"]["seed"])
        return result

    monkeypatch.setattr(ParallelGameEnv, "step", note_the_seed)
    turns = collected(game, seed=4)
    ends = turns["next", "done"].squeeze(-1).nonzero().squeeze(-1).tolist()
    assert len(set(finished)) == len(finished) == len(ends) > 3
    assert turns["collector", "traj_ids"][ends].tolist() == [*range(len(ends))]

    # Each game's actions give the same scores outside TorchRL.
    for seed, (before, end) in zip(finished, pairwise([-1, *ends]), strict=True):
        episode = game.episode(seed)
        for actions in turns["player", "action"][before + 1 : end + 1].numpy().astype(np.int8):
            episode.play({at: game.decode(episode.view(at), actions[at]) for at in episode.pending})
        assert episode.done
        paid = turns["next", "player", "reward"][end].squeeze(-1)
        np.testing.assert_allclose(paid, episode.state["score"][0], atol=1e-5)


def test_a_seed_fixes_all_that_is_collected(game):
    first, again, other = (collected(game, seed) for seed in (4, 4, 5))
    assert (first == again).all()
    assert not (first == other).all()


def test_the_example_reports_each_batch(game, capsys):
    EXAMPLE["collect_torchrl"](game.name, batches=2, turns=20)
    assert capsys.readouterr().out.count("games ended") == 2
