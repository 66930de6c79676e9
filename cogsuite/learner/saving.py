"""The learner's policy as `policy.npz`, and as a `policy.zip` that stock SB3 loads and trains."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.base.files import replacing
from cogsuite.core.config import Config
from cogsuite.learner.learner import Learner
from cogsuite.learner.networks import Layers
from cogsuite.learner.recipe import Recipe
from cogsuite.policies.network import Header, Weights
from cogsuite.training.checkpoint import TEMPERATURE
from cogsuite.training.masked_policy import MaskedPolicy
from cogsuite.training.sb3 import SeatVecEnv

with needs_extra("train"):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.utils import LinearSchedule

SB3_RATE = 1e-4  # the most that SB3 goes on with, as it does not standardise features


def weights(learner: Learner, config: Config, role: int | None = None) -> Weights:
    recipe = learner.recipe
    activation = "relu" if recipe.relu else "tanh"
    header = Header.of(learner.game, config, activation=activation, temperature=recipe.temperature)
    layers = [(w.astype(np.float32), b.astype(np.float32)) for w, b in learner.actor_layers(role)]
    return Weights(header, layers)


def save_policy(learner: Learner, config: Config, folder: Path) -> None:
    actor, critic = learner.actor_layers(), learner.critic_layers()
    widths = {"pi": _widths(actor), "vf": _widths(critic or actor)}
    # A central critic cannot go along, since SB3 gives a critic only the seat's observation.
    recipe = learner.recipe
    last_rate = recipe.learning_rate * recipe.final_learning_rate_share
    sizes: Any = {name: max(getattr(recipe, name), 2) for name in ("n_steps", "batch_size")}
    recipe = dataclasses.replace(
        recipe, learning_rate=min(last_rate or SB3_RATE, SB3_RATE), **sizes
    )
    envs = SeatVecEnv(learner.game.name, recipe.num_envs, **config.model_dump())
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
        torch.default_generator.manual_seed(learner.seed)
        model = sb3_model(envs, recipe, widths)
    policy = model.policy
    _load(actor, *policy.mlp_extractor.policy_net, policy.action_net)
    if critic:
        _load(critic, *policy.mlp_extractor.value_net, policy.value_net)
    model.num_timesteps, model.seed = learner.steps, learner.seed
    setattr(model, TEMPERATURE, recipe.temperature)
    with replacing(folder / "policy.zip") as draft:
        model.save(draft)
    weights(learner, config).save(folder / "policy.npz")


def sb3_model(envs: SeatVecEnv, recipe: Recipe, widths: Any, seed: int | None = None) -> PPO:
    """Stable-Baselines3's own PPO with that recipe, and `widths` as its `net_arch`."""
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


def _widths(layers: Layers) -> list[int]:
    return [len(bias) for _, bias in layers[:-1]]


def _load(layers: Layers, *modules: Any) -> None:
    linear = [each for each in modules if isinstance(each, torch.nn.Linear)]
    for module, (weight, bias) in zip(linear, layers, strict=True):
        module.load_state_dict({"weight": torch.as_tensor(weight.T), "bias": torch.as_tensor(bias)})
