"""A recipe in Stable-Baselines3's own PPO, which `policy.zip` holds and the benchmark races."""

from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.learner.recipe import Recipe
from cogsuite.training.masked_policy import MaskedPolicy
from cogsuite.training.sb3 import GameVecEnv

with needs_extra("train"):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.utils import LinearSchedule


def learner(envs: GameVecEnv, recipe: Recipe, seed: int) -> PPO:
    torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
    return model_of(envs, recipe, [recipe.width] * 2, seed)


def model_of(envs: GameVecEnv, recipe: Recipe, widths: Any, seed: int | None = None) -> PPO:
    rate = recipe.learning_rate
    return PPO(
        MaskedPolicy,
        envs,
        learning_rate=LinearSchedule(rate, rate * recipe.final_learning_rate_share, 1.0),
        n_steps=recipe.n_steps,
        batch_size=recipe.batch_size,
        n_epochs=recipe.n_epochs,
        gamma=recipe.gamma,
        clip_range=recipe.clip_range,
        gae_lambda=recipe.gae_lambda,
        ent_coef=recipe.ent_coef,
        policy_kwargs={
            "net_arch": widths,
            "activation_fn": torch.nn.ReLU if recipe.relu else torch.nn.Tanh,
            "prior": envs.encoding.prior,
        },
        seed=seed,
        device="cpu",
    )
