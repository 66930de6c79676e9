"""The hyperparameters that suit Tribunal in `cogsuite train`."""

from typing import Any

from tribunal_env.case import hand_sizes
from tribunal_env.config import Config
from tribunal_env.rules import MAX_CARDS_PER_ROUND

ONE_SEAT = {
    "steps": 600_000,
    "num_envs": 4096,
    "n_steps": 5,
    "batch_size": 2048,
    "n_epochs": 1,
    "learning_rate": 1e-2,
    "width": 16,
    "relu": True,  # quicker than tanh, which counts when the solver asks millions of times
}
# The reward for entropy draws play toward a smoothed equilibrium, which sharpens as it falls.
SELF_PLAY = {
    "steps": 10_000_000,
    "num_envs": 1024,
    "n_steps": 3,
    "batch_size": 4096,
    "learning_rate": 5e-3,
    "final_learning_rate_share": 0.03,
    "ent_coef": 0.05,
    "final_ent_coef_share": 0.02,
    "gae_lambda": 0.7,
    "critic": "central",
    "width": 64,
    "selves": 4,  # the solver takes a while over each
}
# A side that cannot show all its cards has to mix its moves, and play cycles unless it is smoothed.
FEW_ROUNDS = {
    "steps": 12_000_000,
    "num_envs": 2048,
    "batch_size": 3584,
    "optimiser": "soap",
    "learning_rate": 1e-2,
    "final_learning_rate_share": 0.02,
    "ent_coef": 0.06,
    "final_ent_coef_share": 1.0,
    "ent_coef_halvings": 4.3,
    "networks": "by-role",
    "own_units": True,
    "longest_critic_feature": 12,  # the order of the cards tells it little
}
# A jury has nothing to mix, and a large reward for entropy keeps its code coarse.
PRIVATE_CARDS = {"steps": 8_000_000, "ent_coef": 0.01, "temperature": 0.0}


def self_play_at(config: Config) -> dict[str, Any]:
    if config.private_cards:
        return PRIVATE_CARDS
    can_show_all = config.rounds * MAX_CARDS_PER_ROUND >= max(hand_sizes(config.advocates_cards))
    if can_show_all:
        return {}
    # Jurors that idled in training would not know what to make of a whisper heard at the ballot.
    return FEW_ROUNDS | {"at_stake": not (config.signals and config.closing_whispers)}
