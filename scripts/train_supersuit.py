"""SuperSuit's usual recipe: one SB3 policy in every seat. It needs `supersuit` and `train`.

python scripts/train_supersuit.py tribunal --steps 20000 --out runs/supersuit.zip
"""

from pathlib import Path

import pettingzoo
import supersuit
from stable_baselines3 import PPO

import cogsuite
from bridge.cli.program import run_alone


def train_supersuit(game: str, out: Path = Path("runs/supersuit.zip"), steps: int = 20_000) -> None:
    """This route takes no seed and ignores masks: the env plays a legal move for a masked one."""
    # Do not reset it first. SuperSuit copies it, and the copies would all play the same games.
    env = pettingzoo.make("parallel", cogsuite.load_game(game).env_id, split="train")
    seats = supersuit.pettingzoo_env_to_vec_env_v1(env)
    tables = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")

    model = PPO("MultiInputPolicy", tables, n_steps=32, batch_size=256, n_epochs=3, gamma=1.0)
    model.learn(steps).save(out)
    print(f"Saved {out} after {model.num_timesteps:,} steps. Score it with `cogsuite eval`.")


if __name__ == "__main__":
    run_alone(train_supersuit)
