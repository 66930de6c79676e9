"""An SB3 policy that obeys the observation's mask, and computes all its heads as one tensor."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from cogsuite.base.errors import needs_extra
from cogsuite.training.masked_choices import MaskedChoices

with needs_extra("train"):
    import torch
    from stable_baselines3.common.policies import ActorCriticPolicy
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

_SPARE_THE_MASK = 'give VecNormalize norm_obs_keys=["observation"], which leaves the mask alone'


class _Features(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space, spaces.flatdim(observation_space["observation"]))

    def forward(self, observed: dict[str, torch.Tensor]) -> torch.Tensor:
        return observed["observation"].float()


class MaskedPolicy(ActorCriticPolicy):
    """A policy for Stable-Baselines3 that obeys the action mask.

    It suits `PPO`, `A2C` and `TRPO`. `prior` holds the logits to start from, as `Encoding.prior`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        *args: Any,
        prior: Sequence[float] = (),
        **kwargs: Any,
    ) -> None:
        parts = observation_space.keys() if isinstance(observation_space, spaces.Dict) else ()
        if {"observation", "action_mask"} - set(parts):
            raise ValueError(
                "MaskedPolicy needs observations with both 'observation' and 'action_mask'; "
                "leave out any wrapper that drops one, such as VecExtractDictObs"
            )
        if not isinstance(action_space, spaces.MultiDiscrete):
            raise ValueError(f"MaskedPolicy needs MultiDiscrete actions, not {action_space}")
        if kwargs.get("features_extractor_class", _Features) is not _Features:
            raise ValueError(
                "MaskedPolicy reads the observation as it is, so it would not use that "
                "features_extractor_class; leave it out, or give it to MaskablePPO"
            )
        kwargs["features_extractor_class"] = _Features
        super().__init__(observation_space, action_space, *args, **kwargs)
        self._choices = MaskedChoices(action_space.nvec)
        self._mask_size = int(action_space.nvec.sum())
        self._columns = torch.as_tensor(self._choices.columns)
        self._padding = torch.as_tensor(~self._choices.real)
        if len(prior):
            with torch.no_grad():
                self.action_net.get_parameter("bias").copy_(torch.tensor(prior))

    def forward(
        self, obs: Any, deterministic: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        if obs["action_mask"].is_floating_point():
            _restore(obs["action_mask"])
        choices = self.get_distribution(obs)
        actions = choices.get_actions(deterministic)
        return actions, self.predict_values(obs), choices.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        choices = self.get_distribution(obs)
        return self.predict_values(obs), choices.log_prob(actions), choices.entropy()

    def get_distribution(self, obs: Any) -> Any:
        latent = self.mlp_extractor.forward_actor(obs["observation"].float())
        columns = self._columns.to(latent.device)
        # Padding the weights, not the logits, keeps the gather off the batch.
        weight, bias = (self.action_net.get_parameter(name)[columns] for name in ("weight", "bias"))
        # VecNormalize keeps a legal choice above 0, and VecFrameStack puts the newest mask last.
        mask = obs["action_mask"][:, -self._mask_size :]
        masked = (mask <= 0).T[columns] | self._padding.to(latent.device)[:, None]
        if (
            mask.shape != obs["action_mask"].shape
            and masked.view(*self._choices.shape, -1).all(1).any()
        ):
            raise ValueError(f"VecFrameStack has rounded a rescaled mask away; {_SPARE_THE_MASK}")
        return self._choices.given(torch.addmm(bias[:, None], weight, latent.T), masked)


def _restore(mask: torch.Tensor) -> None:
    """Undoes VecNormalize in place, before the rollout buffer rounds the mask to integers.

    On the CPU the tensor is the very array that the buffer will be given. Elsewhere it is a copy.
    """
    legal = mask > 0
    if (mask != legal).any():
        if mask.device.type != "cpu":
            raise ValueError(f"the action mask has been rescaled; {_SPARE_THE_MASK}")
        mask.copy_(legal)
