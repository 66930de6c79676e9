"""All the heads of an action as one tensor. One distribution a head would be most of the cost."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.kernels import Array

with needs_extra("train"):
    import torch
    from torch import Tensor

NEVER = -1e9  # finite, so that a masked choice adds 0 and not NaN to the entropy


class MaskedChoices:
    """An independent categorical choice for each head, padded to `[head, choice, batch]`.

    With the batch last, torch vectorises along it. Over a few choices it is twice as slow.
    SB3 calls the methods of the copy that `given` returns. Our learner takes only the layout.
    """

    log_probs: Tensor

    def __init__(self, nvec: Array) -> None:
        starts, choices = np.cumsum(nvec) - nvec, np.arange(nvec.max())
        real = choices < nvec[:, None]
        self.shape, self.real = real.shape, real.ravel()
        self.columns = np.where(real, starts[:, None] + choices, 0).ravel()  # places in the mask

    def spread(self, values: Sequence[float]) -> list[float]:
        return [values[column] for column in self.columns]

    def masked(self, masks: Array) -> Array:
        masked: Array = (masks.T[self.columns] == 0) | ~self.real[:, None]
        return np.ascontiguousarray(masked).view(np.uint8)

    def given(self, logits: Tensor, masked: Tensor) -> Self:
        other = copy.copy(self)
        by_head = logits.masked_fill(masked, NEVER).view(*self.shape, logits.shape[1])
        other.log_probs = by_head.log_softmax(1)
        return other

    @property
    def distribution(self) -> torch.distributions.Distribution:
        """Where TRPO looks, for its KL divergence."""
        heads = torch.distributions.Categorical(logits=self.log_probs.permute(2, 0, 1))
        return torch.distributions.Independent(heads, 1)

    def get_actions(self, deterministic: bool = False) -> Tensor:
        if deterministic:
            return self.log_probs.argmax(1).T
        totals = self.log_probs.detach().exp().cumsum(1)
        heads, _, rows = totals.shape
        # A draw above 0 and at most the total can only land on a choice with some probability.
        draws = (1 - torch.rand(rows, heads, device=totals.device).T) * totals[:, -1]
        return totals.lt_(draws[:, None]).sum(1).long().T  # in place, as booleans are slower

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(1, actions.long().T[:, None]).sum((0, 1))

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum((0, 1))
