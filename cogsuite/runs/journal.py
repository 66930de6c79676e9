"""A file of JSON lines that only grows, so that a kill can cost no more than its last line."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from cogsuite.core.config import explain


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, lines: bytes | memoryview, *, sync: bool = True) -> None:
        """With `sync` they outlast a power cut too, which is worth the wait for paid work."""
        with self.path.open("ab") as file:
            file.write(lines)
            if sync:
                file.flush()
                os.fsync(file.fileno())

    def read(self, take: Callable[[str], object], *, mend: bool, longest: int = 2**30) -> None:
        """Gives `take` each line, which it may refuse with ValueError.

        With `mend`, the file is left ready to be appended to. Without it, nothing is changed.
        """
        if mend:
            self.path.touch()
        elif not self.path.exists():
            return
        mode, line = "r+" if mend else "r", "\n"
        with self.path.open(mode, encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise self._damaged(number, f"it is past the limit of {longest:,} characters")
                if not (line.endswith("\n") or _is_json(line)):  # the run was killed in this line
                    if mend:
                        torn = len(line.encode(errors="surrogateescape"))
                        file.truncate(self.path.stat().st_size - torn)
                    return
                try:
                    if line.strip():
                        take(line)
                except ValueError as error:
                    fault = explain(error) if isinstance(error, ValidationError) else error
                    raise self._damaged(number, fault) from None
        if mend and not line.endswith("\n"):  # as some editors save it
            self.append(b"\n")

    def _damaged(self, number: int, fault: object) -> ValueError:
        return ValueError(
            f"line {number} of {self.path} is damaged ({fault}); "
            "delete that line, and any games that are then missing are played again"
        )


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
