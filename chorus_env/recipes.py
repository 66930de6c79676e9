"""The hyperparameters that suit Chorus in `cogsuite train`."""

from typing import Any

import numpy as np

from chorus_env.config import Config
from chorus_env.metric import STEPS
from cogsuite.core.encoding import Encoding
from cogsuite.kernels import Array

ONE_SEAT = {
    "steps": 800_000,
    "num_envs": 1024,
    "n_steps": 8,
    "n_epochs": 1,
    "learning_rate": 1e-2,
    "ent_coef": 0.03,
    "final_ent_coef_share": 0.0,
    "width": 32,
    "relu": True,
    # Paid bar by bar, a move shows most of its worth at once.
    "settings": {"dense": True},
    "gae_lambda": 0.2,
    "longest_critic_feature": 16,  # the grid is most of its work, and tells it little
}
SELF_PLAY = {"steps": 4_000_000, "num_envs": 256, "batch_size": 2048, "width": 48}
# What a given note asks of a voice is the same at every step, so it need be learned only once.
WITH_GIVEN_NOTES = {
    "steps": 8_000_000,
    "num_envs": 128,
    "selves": 4,
    "across_heads": True,
    "pool_heads": True,  # tells a voice where the others' lines lie, and so what they will play
    "own_units": True,
    "optimiser": "soap",
    "final_learning_rate_share": 0.05,
    "group_size": 4,  # the given notes sway a bar's score more than the moves do
    "ent_coef": 0.025,
    "fixed_heads": ("target",),  # a rewrite lures an early policy, and then teaches it nothing
    "gamma": 0.0,  # later bars depend far more on their own given notes than on this move
}


def self_play_at(config: Config) -> dict[str, Any]:
    return WITH_GIVEN_NOTES if config.given else {}


def head_inputs(encoding: Encoding) -> Array:
    """Each step's head sees the bar's harmony, and the given notes on that step and after it."""
    places = encoding.unpack(np.arange(encoding.size))
    everywhere = [places[name] for name in ("voice", "turn", "chord", "mode")]

    def at(step: int) -> Array:
        if "given_notes" not in places:
            return np.concatenate(everywhere)
        line = places["own_line"][[step, min(step + 2, STEPS - 1)]]
        return np.concatenate([*everywhere, places["given_notes"][step].ravel(), line.ravel()])

    return np.array([at(step) for step in (0, *range(STEPS))])  # the target's head comes first
