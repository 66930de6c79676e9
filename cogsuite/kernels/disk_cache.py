"""Where compiled kernels are kept.

Numba notices a change only to a kernel's own file, and would go on running a callee's old rules.
So each kernel gets a cache folder of its own, which is named for its fingerprint.
"""

import functools
import os
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cogsuite.kernels.fingerprint import fingerprint

_setting = threading.Lock()


def njit(function: Callable[..., Any], **options: Any) -> Any:
    """With no folder that can be written to, each process compiles for itself."""
    import numba

    from cogsuite.kernels.checked_cache import CheckedCache

    config: Any = numba.config
    dispatcher: Any = numba.njit(**options)(function)
    if folder := _folder(function):
        with _setting, suppress(RuntimeError):  # Numba refuses a function that has no file
            usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
            try:
                cache = CheckedCache(function)
            finally:
                config.CACHE_DIR = usual
            # On a full disk Numba turns to a folder of its own, which has no fingerprint.
            if Path(cache.cache_path).is_relative_to(folder):
                dispatcher._cache = cache
    return dispatcher


def holds(function: Callable[..., Any]) -> bool:
    """Whether it has been compiled here before. Asking does not import Numba."""
    folder = _folder(function)
    return folder is not None and any(folder.glob("*/*.nbi"))


@functools.cache
def _folder(function: Callable[..., Any]) -> Path | None:
    kernel = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
    name = Path("kernels", kernel, fingerprint(function))
    package = sys.modules.get(function.__module__.partition(".")[0])
    beside = [Path(home, "__pycache__") for home in getattr(package, "__path__", ())][:1]
    chosen = [Path(path)] if (path := os.environ.get("NUMBA_CACHE_DIR")) else []
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    for root in (*chosen, *beside, users / "cogsuite"):
        with suppress(OSError):
            (root / name).mkdir(parents=True, exist_ok=True)
            if os.access(root / name, os.W_OK):
                # No other checkout shares this root, but kernels made by one function share a name.
                if root in beside and "<" not in function.__qualname__:
                    _forget_all_but(root / name)
                return root / name
    return None


def _forget_all_but(folder: Path) -> None:
    for each in folder.parent.iterdir():
        if each != folder:
            shutil.rmtree(each, ignore_errors=True)
