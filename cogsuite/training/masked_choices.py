"""All the heads of an action as one tensor. One distribution a head would be most of the cost."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.kernels import Array

with needs_extra("train"):
    import torch
    from torch import Tensor

_NEVER = -1e9  # finite, so that a masked choice adds 0 and not NaN to the entropy


def _drawn(totals: Tensor, uniform: Tensor) -> Tensor:
    """From the running totals of the chances, which it overwrites, as booleans are slower."""
    # A draw above 0 and at most the total can only land on a choice with some probability.
    draws = (1 - uniform) * totals[:, -1]
    return totals.lt_(draws[:, None]).sum(1).long()


class _Judged(torch.autograd.Function):
    """`log_prob` and `entropy`, with a gradient that makes a third of the passes."""

    @staticmethod
    def forward(context: Any, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        log_probs, chances, taken = logits.log_softmax(1), logits.softmax(1), actions[:, None]
        log_prob = log_probs.gather(1, taken).sum((0, 1))
        terms = log_probs.mul_(chances)
        entropies = -terms.sum(1, keepdim=True)
        context.save_for_backward(chances, terms, entropies, taken)
        return log_prob, entropies.sum((0, 1))

    @staticmethod
    def backward(context: Any, of_log_prob: Tensor, of_entropy: Tensor) -> tuple[Tensor, None]:
        chances, terms, entropies, taken = context.saved_tensors
        slopes = (terms * -of_entropy).addcmul_(chances, -of_log_prob - of_entropy * entropies)
        return slopes.scatter_add_(1, taken, of_log_prob.expand(taken.shape)), None


class MaskedChoices:
    """An independent categorical choice for each head, padded to `[head, choice, batch]`.

    With the batch last, torch vectorises along it. Over a few choices it is twice as slow.
    Our learner calls `sample` and `judge`. SB3 calls the methods of the copy that `given` returns,
    which are slower, but can be differentiated twice, as TRPO needs.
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

    def sample(
        self, logits: Tensor, masked: Tensor, luck: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Actions, and their log-probabilities. It overwrites `logits`."""
        chances, device = self._by_head(logits, masked).softmax(1), logits.device
        heads, choices, rows = chances.shape
        # As a product, since torch does not vectorise cumsum.
        totals = torch.ones(choices, choices, device=device).tril_() @ chances
        actions = _drawn(totals, torch.rand(heads, rows, generator=luck, device=device))
        return actions, chances.gather(1, actions[:, None]).log_().sum((0, 1))

    def judge(self, logits: Tensor, masked: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-probabilities, and the entropies. It overwrites `logits`."""
        by_head = self._by_head(logits, masked)
        found: tuple[Tensor, Tensor] = _Judged.apply(by_head, actions)  # type: ignore[no-untyped-call]
        return found

    def given(self, logits: Tensor, masked: Tensor) -> Self:
        other = copy.copy(self)
        by_head = logits.masked_fill(masked, _NEVER).view(*self.shape, logits.shape[1])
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
        return _drawn(totals, torch.rand(rows, heads, device=totals.device).T).T

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(1, actions.long().T[:, None]).sum((0, 1))

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum((0, 1))

    def _by_head(self, logits: Tensor, masked: Tensor) -> Tensor:
        return logits.add_(masked, alpha=_NEVER).view(*self.shape, logits.shape[1])
