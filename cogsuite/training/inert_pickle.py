"""Reading a pickle without importing or calling anything that it names.

`read` gives a tree in which every class, function and object is an inert note of what was asked
for. `rebuilt` then makes real values of the parts that are needed, from a fixed list of makers.
"""

import io
import pickle
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from cogsuite.kernels import Array


class NeedsCode(ValueError):
    """Its message is the name of a class or function that is not on the list."""


class Inert:
    """A subclass stands for a class or function, and an instance for a call of that."""

    name = ""
    arguments: tuple[Any, ...]
    items: dict[Any, Any]
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        call = super().__new__(cls)
        call.arguments, call.items = arguments, {}
        return call

    def __call__(self, *arguments: Any) -> "Inert":
        return type(self)(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def extend(self, values: Iterable[Any]) -> None:
        self.items.update(enumerate(values, len(self.items)))


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Inert]:
        module = module.replace("numpy.core.", "numpy._core.")  # as NumPy 1 called it
        return type("Inert", (Inert,), {"name": f"{module}.{name}"})


def read(content: bytes) -> Any:
    return _Reader(io.BytesIO(content)).load()


# (a call, a function that rebuilds any part of it) -> what the call would have made
Maker = Callable[[Inert, Callable[[Any], Any]], Any]


def rebuilt(value: Any, classes: Mapping[str, type], makers: Mapping[str, Maker]) -> Any:
    """Plain data, arrays of numbers, those classes and what those make. Else raises NeedsCode."""
    known = {**_MAKERS, **makers}

    def real(part: Any) -> Any:
        if isinstance(part, dict):
            return {real(key): real(each) for key, each in part.items()}
        if isinstance(part, list | tuple | set | frozenset):
            return type(part)(map(real, part))
        if isinstance(part, Inert):
            if part.name not in known:
                raise NeedsCode(_wanted(part))
            return known[part.name](part, real)
        if isinstance(part, type) and issubclass(part, Inert):
            if part.name not in classes:
                raise NeedsCode(part.name)
            return classes[part.name]
        return part

    return real(value)


def _wanted(call: Inert) -> str:
    """Cloudpickle stores a script's classes and functions whole, as calls of its own helpers."""
    match call.name.rpartition(".")[2], call.arguments:
        case "_make_skeleton_class", (_, str(name), *_):
            return name
        case "_make_function", (Inert(arguments=code), *_):
            return [each for each in code if isinstance(each, str)][1]  # after its file's name
    return call.name


def _dtype(call: Inert, real: Callable[[Any], Any]) -> np.dtype[Any]:
    dtype = np.dtype(f"{call.state[1]}{call.arguments[0]}")
    if dtype.kind not in "biuf":
        raise NeedsCode(f"an array of {dtype}")
    return dtype


def _array(content: bytes, dtype: np.dtype[Any], shape: Any = (), order: Any = "C") -> Array:
    return np.frombuffer(content, dtype).reshape(shape, order=order).copy()


def _array_from_state(call: Inert, real: Callable[[Any], Any]) -> Array:
    _, shape, dtype, by_column, content = real(call.state)
    return _array(content, dtype, shape, "F" if by_column else "C")


_MAKERS: dict[str, Maker] = {
    "collections.OrderedDict": lambda call, real: real(call.items),
    "numpy.dtype": _dtype,
    "numpy._core.numeric._frombuffer": lambda call, real: _array(*real(call.arguments)),
    "numpy._core.multiarray._reconstruct": _array_from_state,
    "numpy._core.multiarray.scalar": lambda call, real: _array(*real(call.arguments)[::-1])[()],
}
