"""What decides a loaded policy's moves and may change under its name: files, weights and code."""

import ast
import functools
import hashlib
import os
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numpy as np

from cogsuite.core.registry import our_packages
from cogsuite.policies.policy import AnyPolicy, Player, made_of

_LIBRARIES = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", sys.prefix)
_CODE = (".py", ".pyc", ".nbi", ".nbc")  # the last two are Numba's cache
_loading: ContextVar[str] = ContextVar("loading", default="")
_files_read: defaultdict[str, set[Path]] = defaultdict(set)  # by module


@contextmanager
def noting_files(name: str) -> Iterator[None]:
    """Around the loading of `module:NAME`: the files that it reads are part of its contents."""
    _listen()
    token = _loading.set(name.partition(":")[0])
    try:
        yield
    finally:
        _loading.reset(token)


@functools.cache
def _listen() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (module := _loading.get()):
            path, _, flags = arguments
            if not (isinstance(path, int) or flags & (os.O_WRONLY | os.O_RDWR)):
                _files_read[module].add(Path(os.fsdecode(path)).absolute())

    sys.addaudithook(note)


def _data_of(module: str) -> list[Path]:
    """Of the files that it read, those that are neither code, nor a library's or the system's."""
    packages = (sys.modules.get(each) for each in our_packages())
    ours = [folder for package in packages for folder in getattr(package, "__path__", ())]
    return sorted(
        path
        for path in _files_read[module]
        if path.is_file()
        and path.suffix not in _CODE
        and not any(map(path.is_relative_to, (*_LIBRARIES, *_SYSTEM, *ours)))
    )


def contents_of(*policies: AnyPolicy) -> list[str]:
    """Digests for these policies and those that they hold, as `bayes:FILE` holds a network."""
    found: list[Player] = list(policies)
    for policy in found:  # it grows meanwhile
        held = _members(vars(policy).values())
        found += [x for x in held if isinstance(x, Player) and all(x is not y for y in found)]
    digests = (each for policy in found for each in (*policy.digests(), *_of_code(policy)))
    return list(dict.fromkeys(digests))


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _members(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        inner = value.values() if isinstance(value, dict) else value
        yield from inner if isinstance(value, dict | list | tuple) else [value]  # type: ignore[misc]


def _of_code(policy: Player) -> Iterator[str]:
    """For a policy of the user's: its source, the files that it read, and its arrays."""
    name = policy.imported_as.partition(":")[0]
    if (
        not name
        and (name := getattr(made_of(policy), "__module__", None) or "").partition(".")[0]
        in our_packages()
    ):
        return
    if module := sys.modules.get(name):
        # The running script is left out, as resuming may take an edit to it.
        names = {} if name == "__main__" else vars(module)
        digest = hashlib.sha256()
        for path in [*map(Path, _sources(name, names.get("__file__"))), *_data_of(name)]:
            digest.update(file_digest(path).encode())
        for each in _members([*names.values(), *vars(policy).values()]):
            if isinstance(each, np.ndarray) and not each.dtype.hasobject:
                digest.update(each.tobytes())
        yield digest.hexdigest()


def _sources(module: str, file: str | None) -> list[str]:
    """The module's file, and those of the user's own modules that it imports, however deeply."""
    package, ours = module.partition(".")[0], our_packages()
    found = [(module, file)] if file else []
    for importer, path in found:  # it grows meanwhile
        for name, origin in _imported_by(importer, path):
            top = name.partition(".")[0]
            is_library = top in ours or any(map(Path(origin).is_relative_to, _LIBRARIES))
            if (top == package or not is_library) and (name, origin) not in found:
                found.append((name, origin))
    return [path for _, path in found]


def _imported_by(module: str, path: str) -> Iterator[tuple[str, str]]:
    """Read from its text, so that an import inside a function counts before it has run."""
    package = module if Path(path).stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(Path(path).read_bytes())) if path.endswith(".py") else ():
        if isinstance(node, ast.Import):
            yield from (each for alias in node.names for each in _files_along(alias.name))
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside any package
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (each for x in node.names for each in _files_along(f"{base}.{x.name}"))


def _files_along(dotted: str) -> Iterator[tuple[str, str]]:
    """Each module on the way to that name, with its file. Nothing is imported."""
    parts, folders = dotted.split("."), None
    for depth, part in enumerate(parts, 1):
        if not (spec := PathFinder.find_spec(part, folders)):
            return
        if spec.origin:
            yield ".".join(parts[:depth]), spec.origin
        folders = [str(Path(each, part)) for each in folders or sys.path]
