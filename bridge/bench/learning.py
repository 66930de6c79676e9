"""Learning one seat: our learner, beside PPO in Stable-Baselines3 with a recipe tuned for it."""

from typing import Any

from bridge.bench.workloads import Workload
from cogsuite.core.game import Game
from cogsuite.learner.plan import use_one_thread
from cogsuite.learner.recipe import Recipe
from cogsuite.learner.request import TrainingRequest
from cogsuite.learner.saving import sb3_model
from cogsuite.training.sb3 import SeatVecEnv

STEPS = 12_000  # at least, in a round
SB3_RECIPES: dict[str, dict[str, Any]] = {
    "tribunal": {"num_envs": 1024, "n_steps": 10, "batch_size": 2048},
    "chorus": {"learning_rate": 3e-3, "gae_lambda": 0.5, "settings": {"dense": True}},
}


def ours(game: Game) -> Workload:
    learner = TrainingRequest(game).plan().learner()

    def run() -> int:
        before = learner.steps
        while learner.steps < before + 4 * STEPS:
            learner.update()
        return learner.steps - before

    return run


def stable_baselines(game: Game) -> Workload:
    recipe = Recipe(**SB3_RECIPES.get(game.name, {}))
    envs = SeatVecEnv(game.name, recipe.num_envs, **recipe.settings)
    model = sb3_model(envs, recipe, [recipe.width] * 2, seed=0)
    use_one_thread()
    return lambda: model.learn(STEPS).num_timesteps
