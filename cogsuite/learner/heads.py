"""Drawing and judging all the heads of an action at once, in as few passes as torch allows."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.kernels import Array
from cogsuite.training.masked_choices import NEVER, MaskedChoices

with needs_extra("train"):
    import torch
    from torch import Tensor

_NATS = math.log(2)  # in a bit. Powers of 2 take half the time of `exp`, and a quarter of `softmax`


class Heads:
    """Takes logits as `[head * choice, row]`, and overwrites them.

    Masks are `[row, choice]`, and stay on the CPU, as little of them is needed.
    """

    def __init__(self, nvec: Array, device: torch.device) -> None:
        self.layout = layout = MaskedChoices(nvec)
        self._places = torch.as_tensor(np.flatnonzero(layout.real), device=device)
        self._padding = torch.as_tensor(np.flatnonzero(~layout.real), device=device)

    def sample(self, logits: Tensor, masks: Tensor, luck: torch.Generator) -> tuple[Tensor, Tensor]:
        """Actions as `[head, row]`, and their log-probabilities."""
        running = (bits := self._in_bits(logits, masks)).exp2()
        for earlier, later in pairwise(running.unbind(1)):  # torch does not vectorise cumsum
            later.add_(earlier)
        totals = running[:, -1:].clone()
        # A draw above 0 and at most the total can only land on a choice with some weight.
        draws = (1 - torch.rand(totals.shape, generator=luck, device=totals.device)) * totals
        actions = running.lt_(draws).sum(1, keepdim=True).long()
        return actions[:, 0], _NATS * bits.gather(1, actions).sub_(totals.log2_()).sum((0, 1))

    def judge(self, logits: Tensor, masks: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-probabilities, and the entropies."""
        bits = self._in_bits(logits, masks)
        found: tuple[Tensor, Tensor] = _Judged.apply(logits, bits, actions[:, None])  # type: ignore[no-untyped-call]
        return found

    def _in_bits(self, logits: Tensor, masks: Tensor) -> Tensor:
        """As `[head, choice, row]`, with each head's largest at 0."""
        logits = logits.detach().index_fill_(0, self._padding, NEVER)
        columns = np.flatnonzero(masks.numpy().min(0, initial=1) == 0)  # often a few of very many
        closed = torch.from_numpy(1 - masks.numpy().T[columns]).to(logits)
        logits.index_add_(0, self._places[columns], closed, alpha=NEVER)
        by_head = logits.view(*self.layout.shape, len(masks))
        shift = by_head.amax(1, keepdim=True) / -_NATS
        return torch.add(shift, by_head, alpha=1 / _NATS, out=by_head)


class _Judged(torch.autograd.Function):
    """Reads `bits`, and gives `logits` a gradient that makes a third of autograd's passes."""

    @staticmethod
    def forward(context: Any, logits: Tensor, bits: Tensor, taken: Tensor) -> tuple[Tensor, Tensor]:
        chosen, weights = bits.gather(1, taken), bits.exp2()
        totals, terms = weights.sum(1, keepdim=True), bits.mul_(weights)
        means, log_totals = terms.sum(1, keepdim=True) / totals, totals.log2()
        context.save_for_backward(weights, terms, totals, means, taken)
        return _NATS * (chosen - log_totals).sum((0, 1)), _NATS * (log_totals - means).sum((0, 1))

    @staticmethod
    def backward(
        context: Any, of_log_prob: Tensor, of_entropy: Tensor
    ) -> tuple[Tensor | None, ...]:
        weights, terms, totals, means, taken = context.saved_tensors
        of_terms = -_NATS * of_entropy / totals
        slopes = terms.mul_(of_terms).addcmul_(weights, -of_log_prob / totals - of_terms * means)
        slopes.scatter_add_(1, taken, of_log_prob.expand(taken.shape))
        return slopes.flatten(0, 1), None, None
