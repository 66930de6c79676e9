"""TorchRL's PettingZoo wrapper and collector, playing at random within the masks.

python scripts/collect_torchrl.py tribunal --batches 3
"""

from collections.abc import Iterator

import pettingzoo
import torch
from tensordict import TensorDictBase
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, check_env_specs

import cogsuite
from bridge.cli.program import run_alone


def collect(game: str, batches: int, turns: int, seed: int) -> Iterator[TensorDictBase]:
    """Every seat is in the group "player", so its entries are `[turn, seat, ...]`."""
    env_id = cogsuite.load_game(game).env_id
    table = pettingzoo.make("parallel", env_id, split="train", strict=True)
    env = PettingZooWrapper(table, use_mask=True, categorical_actions=True)
    check_env_specs(env)

    env.set_seed(seed)
    torch.manual_seed(seed)
    # Put your own policy here. The wrapper keeps the action spec's mask up to date.
    collector = Collector(
        env, env.rand_action, frames_per_batch=turns, total_frames=batches * turns
    )
    yield from collector
    collector.shutdown()


def collect_torchrl(game: str, batches: int = 3, turns: int = 200, seed: int = 0) -> None:
    for batch in collect(game, batches, turns, seed):
        ended = batch["next", "done"].squeeze(-1)
        scores = batch["next", "player", "reward"][ended]
        print(f"{len(batch)} turns, {len(scores)} games ended, mean score {scores.mean():.3f}")


if __name__ == "__main__":
    run_alone(collect_torchrl)
