"""The rows that a corpus has so far, kept on disk so that its size is no limit."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cogsuite.base.seeds import Split

IDENTICAL, OTHER_SPLIT = "identical_rows", "prompts_in_the_other_split"


class SeenRows:
    def __init__(self, database: sqlite3.Connection, keeps_repeats: bool) -> None:
        self._database, self._keeps_repeats = database, keeps_repeats
        self.dropped = Counter(dict.fromkeys((IDENTICAL, OTHER_SPLIT), 0))
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE seen (prompt, completion, split,"
            " PRIMARY KEY (prompt, completion, split)) WITHOUT ROWID"
        )

    def admit(self, split: Split, prompt: str, completion: str) -> bool:
        """A prompt belongs to the split that has it first, so each gets its usual share."""
        row = bytes.fromhex(prompt), hashlib.sha256(completion.encode()).digest()[:16], split
        if self._keeps_repeats:
            self._add(row)
            return True
        query = "SELECT split FROM seen WHERE prompt = ? LIMIT 1"
        if self._database.execute(query, row[:1]).fetchone() not in (None, (split,)):
            self.dropped[OTHER_SPLIT] += 1
            return False
        is_new = self._add(row)
        self.dropped[IDENTICAL] += not is_new
        return is_new

    def _add(self, row: tuple[bytes, bytes, Split]) -> bool:
        return (
            self._database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", row).rowcount > 0
        )

    def validation_completions_in_training(self) -> int:
        query = (
            "SELECT count(*) FROM seen WHERE split = 'validation' "
            "AND completion IN (SELECT completion FROM seen WHERE split = 'train')"
        )
        return int(self._database.execute(query).fetchone()[0])


@contextmanager
def seen_rows(path: Path, keeps_repeats: bool) -> Iterator[SeenRows]:
    try:
        with closing(sqlite3.connect(path)) as database:
            yield SeenRows(database, keeps_repeats)
    except sqlite3.OperationalError as error:  # such as a full disk
        raise OSError(error) from None
    path.unlink()
