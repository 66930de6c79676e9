"""A digest of all that goes into a kernel's machine code, in whatever file it is written.

Numba freezes each global that a kernel reads, and compiles in each function that it calls. This
follows the same names, so an edit to a file that no kernel reads changes no digest.
"""

import functools
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_OPTIONS = str(Path(__file__).with_name("compiler.py"))
_ADDRESS = re.compile(r" at 0x\w+")

# Those compiled from their own bodies. Numba is taught any other by code that it does not name.
compiled_as_written: set[Callable[..., Any]] = set()


def fingerprint(function: Callable[..., Any]) -> str:
    parts = _Walk().value(function, ())
    return hashlib.sha256(b"\0".join([_file(_OPTIONS), *parts])).hexdigest()[:16]


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[object, int] = {}

    def value(self, value: Any, names: tuple[str, ...]) -> Iterator[bytes]:
        """`names` are all those in the code that reads the value, and so include its attributes."""
        if isinstance(value, np.ndarray):
            yield from (repr((value.dtype, value.shape)).encode(), value.tobytes())
        elif isinstance(value, tuple):
            yield repr((len(value), getattr(value, "_fields", ()))).encode()
            for each in value:
                yield from self.value(each, names)
        elif isinstance(value, CodeType):
            yield value.co_code + repr(value.co_names).encode()
            yield from self.value(value.co_consts, names)
        elif isinstance(value, FunctionType | ModuleType | type):
            yield from self._definition(value, names)
        elif callable(value) and hasattr(value, "__wrapped__"):  # a kernel, ours or Numba's
            yield from self.value(value.__wrapped__, names)
        elif not isinstance(value, dict | list | set | frozenset):  # Numba reads no such global
            yield _ADDRESS.sub("", repr(value)).encode()

    def _definition(self, value: Any, names: tuple[str, ...]) -> Iterator[bytes]:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        key = value if isinstance(value, FunctionType) else (value, names)
        is_new = key not in self._seen
        yield f"{module} {value.__name__} {self._seen.setdefault(key, len(self._seen))}".encode()
        if not is_new or module.partition(".")[0] in _LIBRARIES:
            return
        if isinstance(value, FunctionType):
            yield from self._function(value)
        else:
            read = (getattr(value, name, None) for name in (*names, "_fields"))
            yield from self.value(tuple(read), names)

    def _function(self, function: FunctionType) -> Iterator[bytes]:
        code, scope = function.__code__, function.__globals__
        names = tuple(_names(code))
        read = [scope[name] for name in names if name in scope]
        read += [cell.cell_contents for cell in function.__closure__ or ()]
        if function not in compiled_as_written:
            functions = (each for each in scope.values() if isinstance(each, FunctionType))
            read += [each for each in functions if each.__globals__ is scope]
        yield _file(code.co_filename)
        yield from self.value((code, function.__defaults__, *read), names)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@functools.cache
def _file(name: str) -> bytes:
    try:
        return hashlib.sha256(Path(name).read_bytes()).digest()
    except OSError:  # typed at a prompt
        return b""
