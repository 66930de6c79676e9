"""An SB3 checkpoint in a seat. Opening one unpickles it, so open only those that you trust."""

from collections.abc import Iterator
from contextlib import contextmanager

from gymnasium.spaces import MultiDiscrete

from cogsuite.config import Config
from cogsuite.envs.spaces import observation_space
from cogsuite.errors import needs_extra
from cogsuite.game import Game
from cogsuite.kernel import Array
from cogsuite.policy import NumericPolicy
from cogsuite.text import summary

with needs_extra("train"):
    import torch
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.save_util import load_from_zip_file

_NEEDED = {"observation_space", "action_space", "policy_class", "policy_kwargs"}


class Checkpoint(NumericPolicy):
    """Plays its likeliest action. It may come from `cogsuite train`, `PPO` or `MaskablePPO`."""

    origin = "model"

    def __init__(self, path: str, game: Game, config: Config) -> None:
        super().__init__(game, config)
        with _readable(path):
            data, parameters, _ = load_from_zip_file(path, device="cpu")
        if not data or not data.keys() >= _NEEDED or "policy" not in parameters:
            raise ValueError(f"{path} holds no Stable-Baselines3 policy")
        spaces = data["observation_space"], data["action_space"]
        if spaces != (observation_space(self.encoding), MultiDiscrete(self.encoding.nvec)):
            raise ValueError(
                f"{path} was trained on other spaces than those of {game.title} with {config}; "
                "use the game and settings that it was trained with"
            )
        # `PPO.load` would reseed the global generators, and building a network draws from one.
        with _readable(path), torch.random.fork_rng(devices=[]):
            self.network = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
            self.network.load_state_dict(parameters["policy"])

    def act(self, views: Array, luck: Array) -> Array:
        observed = self.observe(views)
        maskable = isinstance(self.network, MaskableActorCriticPolicy)
        masks = {"action_masks": observed["action_mask"].astype(bool)} if maskable else {}
        actions: Array = self.network.predict(observed, deterministic=True, **masks)[0]
        return actions


@contextmanager
def _readable(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # unpickling may raise anything
        raise ValueError(f"{path} is not a usable checkpoint: {summary(error)}") from None
