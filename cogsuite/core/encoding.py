"""The named layout of a game's numbers: feature slices, action heads and the critic's state."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cogsuite.base.errors import brief
from cogsuite.kernels import Array, kernel

MAX_CHOICES = 128  # kernels take a choice as an int8
_INT64 = np.dtype(np.int64)


class Feature(NamedTuple):
    """A run of values, each from 0 to 1. As bytes, they are counts from 0 to `divisor`."""

    name: str
    shape: tuple[int, ...]
    meaning: str
    divisor: int = 1  # what the counts of `meaning` are divided by


class Head(NamedTuple):
    """One entry of an action. The number k picks `choices[k]`."""

    name: str
    choices: tuple[int | str, ...]
    meaning: str
    prior: tuple[float, ...] = ()  # logits for a learner to start from; uniform if empty


def lay_out(features: Sequence[Feature]) -> dict[str, slice]:
    slices, start = {}, 0
    for feature in features:
        slices[feature.name] = slice(start, start := start + math.prod(feature.shape))
    return slices


def divisors(features: Sequence[Feature]) -> Array:
    """For each value, its largest count."""
    return np.concatenate([np.full(math.prod(each.shape), each.divisor) for each in features])


def scales(features: Sequence[Feature]) -> Array:
    """For each value, the factor that its count is multiplied by."""
    factors: Array = (1 / divisors(features)).astype(np.float32)
    return factors


class Encoding:
    """How a game looks in numbers: the features of an observation, and the heads of an action."""

    def __init__(
        self,
        features: Sequence[Feature],
        heads: Sequence[Head],
        state: Sequence[Feature],
        final_mask: Sequence[int] | None = None,
    ) -> None:
        """`final_mask` is the mask of every seat in every finished game, if there is only one."""
        for head in heads:
            if not 1 <= len(head.choices) <= MAX_CHOICES:
                raise ValueError(
                    f"the head {head.name!r} has {len(head.choices):,} choices; a head takes 1 to "
                    f"{MAX_CHOICES}, so spread a larger choice over several heads"
                )
        self.features, self.heads, self.state_features = features, heads, state
        self.slices, self.state_slices = lay_out(features), lay_out(state)
        self.size: int = self.slices[features[-1].name].stop
        self.state_size: int = self.state_slices[state[-1].name].stop
        self.scale, self.state_scale = scales(features), scales(state)  # from bytes to floats
        self.nvec = np.array([len(head.choices) for head in heads])
        self.mask_size = int(self.nvec.sum())
        self.starts = np.cumsum(self.nvec) - self.nvec  # of each head's choices in the mask
        self.final_mask = None if final_mask is None else np.array(final_mask, np.int8)
        self._limits = np.tile(self.nvec, 64)  # long enough for the check to be vectorised

    @property
    def prior(self) -> list[float]:
        """The logits that a new network starts from, laid out like the action mask."""
        return [logit for head in self.heads for logit in head.prior or [0.0] * len(head.choices)]

    def unpack(self, observation: Array) -> dict[str, Array]:
        """Each feature in its own shape, from one observation or a batch of them."""
        return {
            name: observation[..., self.slices[name]].reshape(observation.shape[:-1] + shape)
            for name, shape, *_ in self.features
        }

    def empty(self, *rows: int, dtype: DTypeLike = np.float32) -> dict[str, Array]:
        """Room for that many observations."""
        return {
            "observation": np.empty((*rows, self.size), dtype),
            "action_mask": np.empty((*rows, self.mask_size), np.int8),
        }

    def by_head(self, reduction: np.ufunc, values: Array) -> Array:
        """For values laid out like the mask: in each one's place, its head's total or maximum."""
        return np.repeat(reduction.reduceat(values, self.starts, axis=-1), self.nvec, axis=-1)

    def normalised(self, weights: Array) -> Array:
        """Chances in proportion to the weights within each head."""
        weights = np.asarray(weights, np.float64)
        chances: Array = weights / self.by_head(np.add, weights)
        return chances

    def check_chances(self, chances: Array, rows: int) -> None:
        """Raises ValueError unless each head's chances add up to 1 in every row."""
        if chances.shape != (shape := (rows, self.mask_size)):
            raise ValueError(f"a policy's chances have the shape {chances.shape}, not {shape}")
        totals = np.add.reduceat(chances, self.starts, axis=-1)
        if not ((chances >= 0).all() and (abs(totals - 1) < 1e-4).all()):
            raise ValueError("a policy's chances must be 0 or more, and add up to 1 in each head")

    def explain_masked(self, given: Array, legal: Array) -> str:
        """Names the first choice of an action that the mask forbids."""
        index = int((given != legal).argmax())
        head, choice = self.heads[index], given[index]
        return (
            f"choice {choice} ({head.choices[choice]}) of the head {head.name!r} is masked; "
            "sample with the observation's action_mask, or leave strict off"
        )

    def checked(
        self,
        actions: Any,
        rows: tuple[int, ...] = (),
        name: str = "action",
        divide: Callable[..., list[bool]] | None = None,
    ) -> Array:
        """A private int8 copy of `actions`, whose shape must be `rows` plus one entry a head.

        Kernels index with these numbers unchecked, so every action comes through here. `divide`
        calls a function on shares of the rows of some arrays, in threads.
        """
        shape = (*rows, len(self.heads))
        try:
            given = np.asarray(actions)
        except ValueError:
            raise ValueError(f"{name} is ragged; it needs the shape {shape}") from None
        if given.dtype.kind not in "iu":
            raise ValueError(f"{name} must hold integers, not {brief(actions)} ({given.dtype})")
        if given.shape != shape:
            raise ValueError(f"{name} has the shape {given.shape}; it needs {shape}")
        copy = np.empty(shape, np.int8)
        if given.dtype != _INT64 or not given.flags.carray:
            given = np.array(given, np.int64, order="C")
        if not (all(divide(self._copy, given, copy)) if divide else self._copy(given, copy)):
            where = tuple(np.argwhere((given < 0) | (given >= self.nvec))[0].tolist())
            head = self.heads[where[-1]]
            raise ValueError(
                f"{name}{list(where)} is {given[where]}, out of range; "
                f"the head {head.name!r} takes 0 to {len(head.choices) - 1}"
            )
        return copy

    def _copy(self, given: Array, copy: Array) -> bool:
        return _copy_in_range(given.ravel(), self._limits, copy.ravel())


@kernel(plain_first=True)
def _copy_in_range(actions: Array, limits: Array, copy: Array) -> bool:
    misfits = 0
    for start in range(0, len(actions), len(limits)):
        for place in range(min(len(limits), len(actions) - start)):
            choice = actions[np.uint64(start + place)]
            misfits += (choice < 0) | (choice >= limits[place])
            copy[np.uint64(start + place)] = choice & 0x7F
    return misfits == 0
