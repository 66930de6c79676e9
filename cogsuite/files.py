"""Reading users' files, and writing ours whole or not at all."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MAX_FILE_BYTES = 8_000_000
MAX_DEPTH = 200  # pydantic's own, and shallow enough for any code that recurses
MAX_VALUES = 100_000  # pydantic spends a kilobyte on each one that it refuses
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
_UNSAFE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return content


def read_text(path: Path) -> str:
    """With "\\n" for every line ending, and no byte order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 ({error.reason}); save it as UTF-8") from None


def parse_json(content: bytes | str, name: object) -> Any:
    try:
        value = json.loads(content)
    except RecursionError:
        raise ValueError(f"{name} is not JSON that we can read: {_TOO_DEEP}") from None
    except ValueError as error:
        raise ValueError(f"{name} is not JSON: {error}") from None
    if len(content) > 2 * MAX_DEPTH and (fault := excess(value)):
        raise ValueError(f"{name} is not JSON that we can read: {fault}")
    return value


def excess(value: object) -> str:
    """The limit that a JSON value is past, or "" if none."""
    level, count = [value], 1
    for _ in range(MAX_DEPTH + 1):
        inner = [
            each.values() if type(each) is dict else each
            for each in level
            if isinstance(each, (dict, list))
        ]
        if not inner:
            return ""
        if (count := count + sum(map(len, inner))) > MAX_VALUES:
            return f"it holds more than the limit of {MAX_VALUES:,} values"
        level = [item for each in inner for item in each]
    return _TOO_DEEP


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), path)


def to_json(value: object) -> str:
    """Compact, never with NaN, and on one line for every reader: what some take for a line break
    is escaped, as are lone surrogates, which UTF-8 cannot hold.
    """
    text = _compact(value)
    return text if text.isascii() else _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
