"""Numba's cache of one function, which takes a damaged or unwritable file for a missing one.

Damage inside machine code would load without an error, so each file ends with a checksum.
"""

import contextlib
import hashlib
import io
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba.core import caching

_numba: Any = caching  # it has no annotations
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CheckedCache(_numba.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # such as a full disk; the next process compiles again
            super().save_overload(signature, compiled)


class _CheckedFiles(_numba.IndexDataCacheFile):  # type: ignore[misc]
    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(Path(self._index_path)) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(Path(self._data_path(name))) else None

    def _data_name(self, number: int) -> Any:
        """Never used twice, or a new index could point at another signature's old code."""
        return super()._data_name(uuid.uuid4().int >> 80)

    @contextlib.contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        contents = buffer.getvalue()
        with super()._open_for_write(path) as file:
            file.write(contents + _checksum(Path(path), contents))  # pickle ignores what follows


def _checksum(path: Path, contents: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + contents).digest()


def _is_whole(path: Path) -> bool:
    try:
        stored = path.read_bytes()
    except OSError:
        return False
    return stored[-_CHECKSUM_BYTES:] == _checksum(path, stored[:-_CHECKSUM_BYTES])
