"""Compiled code: `@kernel` for what Python calls, and `@inlined` for what kernels call.

Numba is imported only when something has to be compiled or loaded. Kernels also run as plain
Python, with the very same results. For that they read fields as `game["turn"]`, widen small
integers before they sum them, and keep uint64 away from plain ints.
"""

import contextlib
import functools
import gc
import math
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from cogsuite.kernels import disk_cache, extensions
from cogsuite.kernels.fingerprint import compiled_as_written

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array
Function = TypeVar("Function", bound=Callable[..., Any])

PLAIN_SECONDS = 3.0  # of running as plain Python, after which a process is worth compiling for
PLAIN_BYTES = 2**15  # a larger array is always worth it
NOTICE = "Compiling the game for this machine. This is done once, and can take up to a minute."


class _Allowance:
    seconds = PLAIN_SECONDS
    loads_cached = True
    has_warned = False


@contextlib.contextmanager
def one_game() -> Iterator[None]:
    """Around a program that plays one game, for which even loading compiled code costs more."""
    usual = _Allowance.seconds, _Allowance.loads_cached
    _Allowance.seconds, _Allowance.loads_cached = math.inf, False
    try:
        yield
    finally:
        _Allowance.seconds, _Allowance.loads_cached = usual


def always_compile() -> None:
    """From now on, for a process that plays many games, measures speed or fills the cache."""
    _Allowance.seconds = 0.0


class Kernel(functools.partial[Any]):
    """A partial, whose target can be swapped, since calling one adds no Python frame."""

    py_func: Callable[..., Any]

    @functools.cached_property
    def dispatcher(self) -> Any:
        extensions.install()
        return disk_cache.njit(self.py_func, nogil=True, error_model="numpy")

    @property
    def _numba_type_(self) -> Any:
        """How Numba learns what this is, when another kernel calls it."""
        return self.dispatcher._numba_type_

    def _become(self, target: Callable[..., Any]) -> None:
        self.__setstate__((target, (), {}, vars(self)))

    def _first_call(self, plain_first: bool, *arguments: Any, **named: Any) -> Any:
        may_be_plain = plain_first and not (
            _Allowance.loads_cached and disk_cache.holds(self.py_func)
        )
        self._become(self._run_plain if may_be_plain else self._run_compiled)
        return self(*arguments, **named)

    def _run_plain(self, *arguments: Any, **named: Any) -> Any:
        arrays = (each for each in arguments if isinstance(each, np.ndarray))
        if _Allowance.seconds <= 0 or any(each.nbytes > PLAIN_BYTES for each in arrays):
            return self._run_compiled(*arguments, **named)
        started = time.thread_time()
        try:
            return self.py_func(*arguments, **named)
        finally:
            _Allowance.seconds -= time.thread_time() - started

    def _run_compiled(self, *arguments: Any, **named: Any) -> Any:
        if not disk_cache.holds(self.py_func):
            _say_it_is_compiling()
        with _collector_paused():
            self._become(self.dispatcher)
            return self(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        """Numba's own, such as `signatures`."""
        if name.startswith("_") or name == "dispatcher":
            raise AttributeError(name)
        return getattr(self.dispatcher, name)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__  # by name, as a function is

    def __repr__(self) -> str:
        return f"<kernel {self.py_func.__qualname__}>"


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Numba makes so many objects that looking for garbage among them takes a tenth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _say_it_is_compiling() -> None:
    watched = sys.stderr and sys.stderr.isatty() and not multiprocessing.parent_process()
    if watched and not _Allowance.has_warned:
        _Allowance.has_warned = True
        print(NOTICE, file=sys.stderr, flush=True)


@overload
def kernel(function: Function) -> Function: ...
@overload
def kernel(*, plain_first: bool) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, *, plain_first: bool = False) -> Any:
    """Compiled on first use, cached on disk, and free of the GIL.

    `plain_first` is for a kernel that has little to do when its arrays are small. Until it is in
    the cache it runs as plain Python, so that a game or two need no compiler.
    """
    if function is None:
        return functools.partial(kernel, plain_first=plain_first)
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        return function
    compiled_as_written.add(function)
    made = Kernel(function)
    functools.update_wrapper(made, function)
    made.py_func = function
    made._become(functools.partial(made._first_call, plain_first))
    return made


def inlined(function: Function) -> Function:
    """Compiled into each kernel that calls it. From Python it is an ordinary function."""
    compiled_as_written.add(function)

    @extensions.when_numba_starts
    def register() -> None:
        from numba.extending import register_jitable

        register_jitable(forceinline=True, error_model="numpy")(function)

    return function
