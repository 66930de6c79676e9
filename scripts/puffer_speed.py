"""Decisions per CPU-second through PufferLib's vectoriser, beside `train_bridge` in the same run.

python scripts/puffer_speed.py [--games N] [--rounds N]

Moves are random legal ones from an untimed rehearsal. Only the learner's count as decisions,
though the time includes the other seats'. The bridge is measured as `cogsuite bench` does.
"""

from statistics import median

import numpy as np
import typer
from pufferlib import vector

from bridge.bench import measure, served
from bridge.bench.workloads import Workload
from cogsuite import game_names, load_game
from cogsuite.policies.randomness import sample_masked
from cogsuite.training.puffer import PufferSeatEnv

STEPS = 40


def through_pufferlib(game: str, games: int, dtype: str) -> Workload:
    envs = vector.make(PufferSeatEnv, [game, games], {"dtype": dtype}, backend=vector.Serial)
    encoding, rng = envs.driver_env.encoding, np.random.default_rng(0)
    observations, _ = envs.reset(seed=0)
    script = np.empty((STEPS, games, len(encoding.heads)), np.int32)
    for actions in script:
        masks = observations[:, encoding.size :].astype(np.int8)
        sample_masked(masks, encoding.nvec, rng.integers(2**62, size=games), actions)
        envs.step(actions)

    def run() -> int:
        envs.reset(seed=0)
        for actions in script:
            envs.step(actions)
        return STEPS * games

    return run


def main(games: int = 1024, rounds: int = 7) -> None:
    for name in game_names():
        jobs = {dtype: through_pufferlib(name, games, dtype) for dtype in ("float32", "uint8")}
        jobs["bridge"], _ = served.bridge_and_bare_json(load_game(name))
        rates = measure.rates(jobs, rounds)
        bridge = rates.pop("bridge")
        for dtype, ours in rates.items():
            print(
                f"{name} in {dtype}: {median(ours):,.0f}, which is "
                f"{measure.ratio(ours, bridge):.0f} times the bridge's {median(bridge):,.0f}"
            )


if __name__ == "__main__":
    typer.run(main)
