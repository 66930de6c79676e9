"""SOAP (Vyas and others, 2024): Adam, run along the principal axes of each matrix's gradients.

A network's inputs are correlated, so plain Adam crawls in the directions that tell them apart.
"""

from collections.abc import Iterable
from typing import Any

from cogsuite.base.errors import needs_extra

with needs_extra("train"):
    import torch
    from torch import Tensor

BETAS, EPSILON = (0.9, 0.99), 1e-7
STEPS_PER_AXES = 20  # finding the axes costs far more than a step
LONGEST_SIDE = 512  # a longer one keeps its own axes, as that cost grows with its cube


class Soap(torch.optim.Adam):
    """Steps the matrices among `turned` by SOAP, and every other parameter by Adam."""

    def __init__(self, parameters: Iterable[Tensor], turned: Iterable[Tensor]) -> None:
        super().__init__(parameters, betas=BETAS, eps=EPSILON, fused=True)
        self.matrices = [each for each in turned if each.ndim == 2]

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for matrix in self.matrices:
            if (slope := matrix.grad) is not None:
                state = self.state[matrix] = self.state[matrix] or _new_state(matrix)
                matrix.sub_(_direction(slope, state), alpha=self.param_groups[0]["lr"])
                matrix.grad = None  # so that Adam passes over it
        super().step()


def _new_state(matrix: Tensor) -> dict[str, Any]:
    sides = {side: size for side, size in enumerate(matrix.shape) if size <= LONGEST_SIDE}
    return {
        "step": matrix.new_zeros(()),
        "mean": torch.zeros_like(matrix),
        "square": torch.zeros_like(matrix),  # along the axes
        "spreads": {side: matrix.new_zeros(size, size) for side, size in sides.items()},
        "axes": {side: torch.eye(size).to(matrix) for side, size in sides.items()},
    }


def _direction(slope: Tensor, state: dict[str, Any]) -> Tensor:
    (first, second), step, axes = BETAS, int(state["step"].add_(1)), state["axes"]
    for side, spread in state["spreads"].items():
        rows = slope.transpose(0, side)
        spread.addmm_(rows, rows.T, beta=second)
        if step % STEPS_PER_AXES == 1:
            # A run that has diverged is reported by the learner, in plainer words than eigh's.
            found = torch.linalg.eigh(spread.nan_to_num().double()).eigenvectors.to(spread)
            overlap = (axes[side].T @ found).square()
            state["square"], axes[side] = _along(state["square"], [(side, overlap)]), found
    state["mean"].lerp_(slope, 1 - first)
    state["square"].lerp_(_along(slope, axes.items()).square(), 1 - second)
    size = (state["square"] / (1 - second**step)).sqrt_().add_(EPSILON).mul_(1 - first**step)
    turned = _along(state["mean"], axes.items()) / size
    return _along(turned, [(side, each.T) for side, each in axes.items()])


def _along(matrix: Tensor, axes: Iterable[tuple[int, Tensor]]) -> Tensor:
    """Its coordinates, given for some of its sides the axes as columns."""
    for side, columns in axes:
        matrix = matrix @ columns if side else columns.T @ matrix
    return matrix
