"""Which game numbers get played, and the split between training and validation."""

import hashlib
from collections.abc import Sequence
from typing import Literal, TypeAlias, TypeVar, cast, get_args

import numpy as np

from cogsuite.base.errors import check_choice, check_integer
from cogsuite.kernels import Array

Split: TypeAlias = Literal["train", "validation"]
Ranks = TypeVar("Ranks", int, Array)

MAX_SEED = 1_164_714_236_248_866  # beyond it the originals' 64-bit arithmetic overflows
DRAWN_BITS = 50  # too many to search for from what a seat can see
VALIDATION_EVERY = 5


def check_seed(seed: object) -> int:
    return check_integer("seed", seed, -MAX_SEED, MAX_SEED)


def check_split(split: str | None) -> Split | None:
    check_choice("split", split, (*get_args(Split), None))
    return cast(Split | None, split)


def split_of(seed: int) -> Split:
    return "train" if seed % VALIDATION_EVERY else "validation"


def successive(first: int, count: int, split: Split | None) -> Array:
    """`count` seeds in a row from `first`, skipping those on the other side of the split."""
    seeds = _nth_seed(_seeds_below(check_seed(first), split) + np.arange(count), split)
    if count and seeds[-1] > MAX_SEED:
        raise ValueError(f"{count:,} games from seed {first} pass the last seed, {MAX_SEED}")
    return seeds


def _seeds_below(seed: int, split: Split | None) -> int:
    validation = -(-seed // VALIDATION_EVERY)
    return {None: seed, "validation": validation, "train": seed - validation}[split]


def _nth_seed(rank: Ranks, split: Split | None) -> Ranks:
    if split == "validation":
        return rank * VALIDATION_EVERY
    return rank + rank // (VALIDATION_EVERY - 1) + 1 if split == "train" else rank


class SeedSource:
    """An env's seeds: those that `reset` asks for, then draws of its own. All are of its split."""

    def __init__(self, split: Split | None = None) -> None:
        self.split = check_split(split)
        self._drawable = _seeds_below(2**DRAWN_BITS, split)
        # Made on first use, or every pickled copy of a fresh env would play the same games.
        self._generator: np.random.Generator | None = None
        self._first: int | None = None

    def draw(self, count: int) -> Array:
        if self._generator is None:
            self._generator = np.random.default_rng(self._first)
        return _nth_seed(self._generator.integers(self._drawable, size=count), self.split)

    def one(self, seed: int | None) -> int:
        """The seed of a single game: the one that `seed` means here, or else a draw."""
        if seed is None:
            return int(self.draw(1)[0])
        seed = check_seed(seed)
        self.restart(seed)
        return self._meant_by(seed)

    def _meant_by(self, seed: int) -> int:
        """Itself, or for a seed from the other side, a fixed game on this one.

        That game is far away, since the next seed on this side is often another env's.
        """
        if self.holds(seed):
            return seed
        rank = int.from_bytes(hashlib.sha256(b"%d" % seed).digest()) % self._drawable
        return _nth_seed(rank, self.split)

    def holds(self, seed: int) -> bool:
        """Whether that game is on this side of the split."""
        return self.split is None or split_of(seed) == self.split

    def restart(self, seed: int) -> None:
        """Fixes the draws that follow."""
        self._generator, self._first = None, seed % 2**64

    def many(self, seed: int | Sequence[int] | None, count: int) -> Array:
        """The seeds of a batch: successive ones from `seed`, the ones listed, or draws."""
        if seed is None:
            return self.draw(count)
        if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim):
            if len(seed) != count:
                raise ValueError(f"got {len(seed)} seeds; give one, or one for each of {count}")
            listed = [check_seed(each) for each in seed]
            first, seeds = listed[0], np.array([self._meant_by(each) for each in listed])
        else:
            # The seed as it was given, since several lead to the same first game.
            first = check_seed(seed)
            seeds = successive(first, count, self.split)
        self.restart(first)
        return seeds
