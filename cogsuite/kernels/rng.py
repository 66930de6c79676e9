"""The originals' generator, draw for draw: Nim 2.2's xoroshiro128+ (constants 55, 14 and 36).

A generator is an array of two uint64 words.
"""

import numpy as np

from cogsuite.kernels.compiler import Array, inlined, kernel

ALIASES = (
    *("Sprocket", "Gizmo", "Ratchet", "Widget", "Bolt"),
    *("Piston", "Flywheel", "Rivet", "Tinker", "Gasket"),
)
_ALIAS_COUNT = len(ALIASES)
_JUMP = 0xD86B048B86AA9922_BEAC0467EBA5FACB
_MAX_WORD = np.uint64(2**64 - 1)
_PATIENCE = 2**21  # halved at each refusal. If they were counted, LLVM would unroll all 21


@inlined
def next_word(rng: Array) -> np.uint64:
    a, b = rng[0], rng[1]
    word: np.uint64 = np.add(a, b)  # `+` would warn of the wrap-around without the JIT
    mixed = a ^ b
    rng[0] = (a << np.uint64(55) | a >> np.uint64(64 - 55)) ^ mixed ^ (mixed << np.uint64(14))
    rng[1] = mixed << np.uint64(36) | mixed >> np.uint64(64 - 36)
    return word


def _jump_table() -> Array:
    """The jump only shifts and xors, so a seed's state is the xor of those of its eight bytes."""
    seeds = np.arange(256, dtype=np.uint64) << np.arange(0, 64, 8, dtype=np.uint64)[:, None]
    rngs = np.stack([(seeds.view(np.int64) >> 16).view(np.uint64), seeds & np.uint64(0xFFFF)])
    jumped = np.zeros_like(rngs)
    for bit in range(128):
        if _JUMP >> bit & 1:
            jumped ^= rngs
        next_word(rngs)
    next_word(jumped)
    return np.stack([*jumped], axis=-1)


_JUMPED = _jump_table()


@inlined
def seed_rng(rng: Array, seed: int) -> None:
    """Starts `rng` from any signed 64-bit seed."""
    if seed == 0:
        seed = 2147483647
    a = b = np.uint64(0)
    for place in range(8):
        byte = seed >> 8 * place & 0xFF
        a, b = a ^ _JUMPED[place, byte, 0], b ^ _JUMPED[place, byte, 1]
    rng[0], rng[1] = a, b


@inlined
def rand(rng: Array, most: int) -> int:
    """An integer from 0 to `most` inclusive. For 0 the generator does not advance."""
    if most == 0:
        return 0
    bound, patience = np.uint64(most), _PATIENCE
    while True:
        word = next_word(rng)
        # Nim's test divides by the bound, not by the number of values. The first spares a division.
        if word <= ~bound or word <= _MAX_WORD - _MAX_WORD % bound or patience == 1:
            break
        patience >>= 1
    # This changes nothing. It stops LLVM from testing, at each draw, for a word of only 32 bits.
    word ^= bound >> np.uint64(63)
    return int(np.int64(word % (bound + np.uint64(1))))


@inlined
def rand_if(rng: Array, most: int, wanted: bool) -> int:
    """`rand` if wanted, else 0 with no draw. It avoids a branch that no CPU could predict."""
    a, b = rng[0], rng[1]
    value = rand(rng, most)
    keep = np.uint64(np.int64(wanted) - 1)
    rng[0] ^= (rng[0] ^ a) & keep
    rng[1] ^= (rng[1] ^ b) & keep
    return value * wanted


@inlined
def shuffle(rng: Array, items: Array) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = rand(rng, last)
        items[last], items[other] = items[other], items[last]


@inlined
def shuffle_range(rng: Array, items: Array) -> None:
    """Fills `items` with a shuffle of 0, 1, 2..."""
    for index in range(len(items)):
        items[index] = index
    shuffle(rng, items)


@inlined
def seed_deal(rng: Array, seed: int) -> None:
    """Starts the stream that deals game number `seed`."""
    seed_rng(rng, seed * 7919 + 17)


@kernel(plain_first=True)
def _alias_order(seed: int) -> Array:
    rng, order = np.empty(2, np.uint64), np.empty(_ALIAS_COUNT, np.int8)
    seed_rng(rng, seed * 6779 + 31)
    shuffle_range(rng, order)
    return order


def draw_aliases(seed: int, seats: int) -> tuple[str, ...]:
    """The names that seats play under. They have a stream of their own.

    Once the names run out they come round again with a number, as in Gizmo2.
    """
    names = [ALIASES[index] for index in _alias_order(seed)[:seats].tolist()]
    for seat in range(_ALIAS_COUNT, seats):
        lap, place = divmod(seat, _ALIAS_COUNT)
        names.append(f"{names[place]}{lap + 1}")
    return tuple(names)
