"""An SB3 checkpoint in a seat."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, MultiDiscrete

from cogsuite.base.errors import needs_extra
from cogsuite.core.byte_features import BYTES, FLOATS
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.envs.spaces import observation_space
from cogsuite.kernels import Array
from cogsuite.policies.contents import file_digest
from cogsuite.policies.trained import TrainedPolicy, checked_temperature
from cogsuite.training.masked_policy import MaskedPolicy
from cogsuite.training.rescaling import rescaling_of
from cogsuite.training.sb3_files import SavedModel

with needs_extra("train"):
    import torch
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
    from stable_baselines3.common.policies import BaseModel

_NEEDED = {"observation_space", "action_space", "policy_class", "policy_kwargs"}
_ONLY_FOR_LEARNING = {"optimizer_class", "optimizer_kwargs"}
TEMPERATURE = "cogsuite_temperature"  # an attribute of the model, which SB3 saves with the rest


class Checkpoint(TrainedPolicy):
    """It may be from any algorithm whose policy has no memory. With `trust`, it may run code."""

    def __init__(self, path: str, game: Game, config: Config, trust: bool = False) -> None:
        super().__init__(game, config)
        saved = SavedModel(path, trust)
        if not saved.fields.keys() >= _NEEDED or saved.weights is None:
            raise ValueError(f"{path} holds no Stable-Baselines3 policy")
        spaces = saved.field("observation_space"), saved.field("action_space")
        self._in_bytes = spaces[0] == observation_space(self.encoding, BYTES)
        dtype = BYTES if self._in_bytes else FLOATS
        ours = observation_space(self.encoding, dtype), MultiDiscrete(self.encoding.nvec)
        if spaces[1] == ours[1] and _reshaped(spaces[0], ours[0]):
            raise ValueError(
                f"{path} was trained on other spaces: a wrapper such as VecFrameStack or "
                "VecExtractDictObs reshaped its observations, and a seat gives them as they are"
            )
        if spaces != ours:
            raise ValueError(
                f"{path} was trained on other spaces than those of {game.title} with {config}; "
                "use the game and settings that it was trained with"
            )
        kind = saved.field("policy_class")
        # 0.1.0 let a MaskedPolicy be given an extractor, which it did not use.
        unused = {"features_extractor_class"} if kind is MaskedPolicy else set()
        options = saved.field("policy_kwargs", without=_ONLY_FOR_LEARNING | unused)
        # `PPO.load` would reseed the global generators, and building a network draws from one.
        with saved.reading(), torch.random.fork_rng(devices=[]):
            self.network = kind(*spaces, lambda _: 0.0, **options)
            self.network.load_state_dict(saved.weights)
            self.network.set_training_mode(False)
        if isinstance(self.network, RecurrentActorCriticPolicy):
            raise ValueError(
                f"{path} is recurrent, and a seat keeps no memory between turns, so it would not "
                "play as it was trained; train a policy with no LSTM"
            )
        self.rescaling = rescaling_of(saved)
        self.temperature = checked_temperature(saved.field(TEMPERATURE) or 0.0)
        self._digest = file_digest(path)

    def digests(self) -> Sequence[str]:
        return [self._digest, self.rescaling.digest] if self.rescaling else [self._digest]

    def observe(self, views: Array) -> dict[str, Array]:
        observed = super().observe(views)
        if self._in_bytes:
            counts = np.rint(observed["observation"] / self.encoding.scale)
            observed["observation"] = counts.astype(BYTES)
        return observed

    def logits(self, views: Array) -> Array:
        network, observed = self.network, self.observe(views)
        obeys_mask = isinstance(network, MaskedPolicy | MaskableActorCriticPolicy)
        allowed = observed["action_mask"].astype(bool) | (not obeys_mask)
        hidden, output = self._actor
        if self.rescaling:
            observed = self.rescaling.apply(observed)
        with torch.no_grad():
            inputs = network.obs_to_tensor(observed)[0]
            features = BaseModel.extract_features(network, inputs, network.pi_features_extractor)
            logits = output(hidden.forward_actor(features.double()))
        return np.where(allowed, logits.numpy(), -np.inf)

    @functools.cached_property
    def _actor(self) -> tuple[Any, Any]:
        """Rounding varies with the size of a batch, and in float32 that could change a draw."""
        if not hasattr(self.network, "mlp_extractor"):
            raise ValueError(f"a {type(self.network).__name__} has no chances, so no temperature")
        parts = copy.deepcopy((self.network.mlp_extractor, self.network.action_net))
        return parts[0].double(), parts[1].double()

    def _likeliest(self, views: Array) -> Array:
        observed = self.observe(views)
        maskable = isinstance(self.network, MaskableActorCriticPolicy)
        masks = {"action_masks": observed["action_mask"].astype(bool)} if maskable else {}
        if self.rescaling:
            observed = self.rescaling.apply(observed)
        actions: Array = self.network.predict(observed, deterministic=True, **masks)[0]
        return actions


def _reshaped(trained: Any, ours: Dict) -> bool:
    """Whether it differs in a way that no setting explains, given that the actions agree."""
    if not isinstance(trained, Dict) or trained.keys() != ours.keys():
        return True
    return trained["action_mask"] != ours["action_mask"]
