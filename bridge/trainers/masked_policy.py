"""An SB3 policy that obeys the observation's mask, and computes all its heads as one tensor.

SB3's own policies build one distribution a head, which is most of the cost of training Chorus.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from cogsuite.errors import needs_extra

with needs_extra("train"):
    import torch
    from stable_baselines3.common.policies import ActorCriticPolicy
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

_NEVER = -1e9  # finite, so that a masked choice adds 0 and not NaN to the entropy


class _Features(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space, spaces.flatdim(observation_space["observation"]))

    def forward(self, observed: dict[str, torch.Tensor]) -> torch.Tensor:
        return observed["observation"]


class Heads:
    """Independent categorical choices, padded to `[head, choice, batch]`.

    With the batch last, torch vectorises along it. Over a few choices it is twice as slow.
    """

    def __init__(self, logits: torch.Tensor) -> None:
        self.log_probs = logits.log_softmax(1)

    def get_actions(self, deterministic: bool = False) -> torch.Tensor:
        if deterministic:
            return self.log_probs.argmax(1).T
        # A draw above 0 and at most the total can only land on a choice with some probability.
        totals = self.log_probs.exp().cumsum(1)
        heads, _, rows = totals.shape
        draws = (1 - torch.rand(rows, heads, device=totals.device).T) * totals[:, -1]
        return (totals < draws[:, None]).sum(1).T

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return self.log_probs.gather(1, actions.long().T[:, None]).sum((0, 1))

    def entropy(self) -> torch.Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum((0, 1))


class MaskedPolicy(ActorCriticPolicy):
    """For plain `PPO`. `prior` holds the logits to start from, as `Encoding.prior` does."""

    def __init__(self, *args: Any, prior: Sequence[float] = (), **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "features_extractor_class": _Features})
        assert isinstance(self.action_space, spaces.MultiDiscrete)
        nvec = self.action_space.nvec
        starts, choices = np.cumsum(nvec) - nvec, np.arange(nvec.max())
        real = choices < nvec[:, None]
        self._shape = real.shape
        self._columns = torch.as_tensor(np.where(real, starts[:, None] + choices, 0).ravel())
        self._padding = torch.as_tensor(~real.ravel())
        if prior:
            with torch.no_grad():
                self.action_net.get_parameter("bias").copy_(torch.tensor(prior))

    def forward(
        self, obs: Any, deterministic: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        heads = self.get_distribution(obs)
        actions = heads.get_actions(deterministic)
        return actions, self.predict_values(obs), heads.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        heads = self.get_distribution(obs)
        return self.predict_values(obs), heads.log_prob(actions), heads.entropy()

    def get_distribution(self, obs: Any) -> Any:
        latent = self.mlp_extractor.forward_actor(obs["observation"])
        columns = self._columns.to(latent.device)
        # Padding the weights, not the logits, keeps the gather off the batch.
        weight, bias = (self.action_net.get_parameter(name)[columns] for name in ("weight", "bias"))
        masked = (obs["action_mask"] == 0).T[columns] | self._padding.to(latent.device)[:, None]
        logits = torch.addmm(bias[:, None], weight, latent.T).masked_fill(masked, _NEVER)
        return Heads(logits.view(*self._shape, -1))
