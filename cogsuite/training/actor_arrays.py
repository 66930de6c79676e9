"""An SB3 policy's actor as the plain arrays that a `Network` plays."""

from typing import Any

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.policies.network import Header, Weights
from cogsuite.training.masked_policy import MaskedPolicy

with needs_extra("train"):
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.torch_layers import CombinedExtractor, MlpExtractor
    from torch import nn

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def weights_of(policy: Any, game: Game, config: Config, temperature: float = 0.0) -> Weights:
    """A copy, from our masked policy or the `MultiInputPolicy` of `PPO` or `MaskablePPO`."""
    extractor = getattr(policy, "pi_features_extractor", None)
    ours = isinstance(policy, MaskedPolicy)
    if (
        not (ours or type(extractor) is CombinedExtractor)
        or type(policy.mlp_extractor) is not MlpExtractor
        or policy.activation_fn not in _ACTIVATIONS
    ):
        raise ValueError(
            "only a perceptron with Tanh or ReLU and the stock features extractor fits in plain "
            "arrays; seat this checkpoint as it is"
        )
    header = Header.of(
        game,
        config,
        inputs=["observation"] if ours else list(policy.pi_features_extractor.extractors),
        activation=_ACTIVATIONS[policy.activation_fn],
        masked=ours or isinstance(policy, MaskableActorCriticPolicy),
        temperature=temperature,
    )
    layers = [
        (each.weight.numpy(force=True).T.copy(), each.bias.numpy(force=True).copy())
        for each in (*policy.mlp_extractor.policy_net, policy.action_net)
        if isinstance(each, nn.Linear)
    ]
    seen = policy.observation_space
    if seen["observation"].dtype == "uint8":  # the arrays take floats, which are counts over these
        first = layers[0][0]
        first *= np.concatenate([seen[key].high for key in header.inputs])[:, None]
    return Weights(header, layers)
