"""Rewrites docs/reference.md from the signatures and docstrings of the public names."""

import ast
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import cogsuite
from cogsuite.base.files import write_text

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
PACKAGES = ("cogsuite", "tribunal_env", "tribunal_env.solver", "chorus_env")
OPENING = """# Reference

These are the names that you can import from `cogsuite` and from the games. `make docs` writes this
page from the code, and each name links to its source, which has the types.
"""
_FIELD = re.compile(r"^((?:    # .*\n)*)    ([a-z]\w*): .*?(?:  # (.*))?$", re.MULTILINE)


class _Shown(str):
    def __repr__(self) -> str:
        return str(self)


def call(name: str, function: Any) -> str:
    """Without types, and with only the defaults that are plain values."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        is_plain = each.default is each.empty or isinstance(each.default, str | int | float | None)
        default = each.default if is_plain or each.default == () else _Shown("...")
        if each.name not in ("self", "cls"):
            shown.append(each.replace(annotation=each.empty, default=default))
    return f"`{name}{inspect.Signature(shown)}`"


def prose(text: str | None) -> str:
    return " ".join((text or "").split())


def members(kind: type) -> Iterator[tuple[str, str]]:
    """Its fields, properties and methods, each with what the source says of it."""
    fields = {}
    for above, name, beside in _FIELD.findall(inspect.getsource(kind)):
        described = getattr(getattr(kind, "model_fields", {}).get(name), "description", "")
        fields[name] = described or prose(f"{above.replace('# ', '')} {beside}")
    is_in_call = "__init__" in vars(kind) and is_dataclass(kind)
    yield from ((f"`{name}`", text) for name, text in fields.items() if text or not is_in_call)
    for name, member in vars(kind).items():
        if (name.startswith("_") and name != "__call__") or name in fields:
            continue
        if hasattr(kind.__base__, name) and not member.__doc__:  # it only overrides
            continue
        if isinstance(member, property | cached_property):
            yield f"`{name}`", prose(member.__doc__)
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield call(name, getattr(kind, name)), prose(getattr(kind, name).__doc__)


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if kinds := get_args(thing):
        yield f"Any of {', '.join(f'`{each.__name__}`' for each in kinds)}."
    elif isinstance(thing, Enum):
        yield docstring(type(thing))
    elif not (isinstance(thing, type | ModuleType) or inspect.isroutine(thing)):
        yield f"This game's `cogsuite.{type(thing).__name__}`."
    else:
        source = Path(inspect.getsourcefile(thing) or "").relative_to(PAGE.parents[1])
        is_called = inspect.isroutine(thing) or "__init__" in vars(thing)
        yield f"{call(name, thing) if is_called else ''} [Source](../{source.as_posix()})".strip()
        yield docstring(thing)
        if rows := list(members(thing)) if isinstance(thing, type) else []:
            yield "\n".join(f"- {member}{f': {text}' if text else ''}" for member, text in rows)


def docstring(thing: Any) -> str:
    """As it is written, since dataclasses make one up. Of a module's, only the opening."""
    tree: Any = ast.parse(textwrap.dedent(inspect.getsource(thing)))
    if not (text := ast.get_docstring(tree if inspect.ismodule(thing) else tree.body[0])):
        raise ValueError(f"{thing.__qualname__} is public, so it needs a docstring")
    return text.partition("\n\n")[0] if inspect.ismodule(thing) else text


def reference() -> str:
    parts = [OPENING.rstrip()]
    for package in map(importlib.import_module, PACKAGES):
        parts.append(f"## `{package.__name__}`")
        for name in sorted(dir(package) if package is cogsuite else package.__all__, key=str.lower):
            parts += entry(name, getattr(package, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    write_text(PAGE, reference())
