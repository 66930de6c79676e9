"""A corpus on disk. It is streamed into a private draft, which takes its name only when whole."""

import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from cogsuite.base.files import to_json
from cogsuite.core.episode import Json
from cogsuite.kernels import Array
from cogsuite.runs.runner import Runner
from cogsuite.runs.workers import as_bytes
from export.posttrain import CorpusPlan, Exported

FILES = ("train", "validation", "trajectories")
CHUNK_GAMES = 100  # about 50 MB, and several wait for each worker


class Chunk(NamedTuple):
    """Successive games' part of each file, which a worker can make ready to be written."""

    games: int
    lines: dict[str, Array]  # by file
    runs: str
    examples: Counter[str]  # by split
    longest_row: int
    completions: list[tuple[bytes, int, int]]  # each one's hash, and its count in each split

    @classmethod
    def of(cls, games: list[Exported]) -> Self:
        lines: dict[str, list[str]] = {name: [] for name in FILES}
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for game in games:
            lines[game.split] += game.rows
            lines["trajectories"] += game.trajectory
            for completion in game.completions:
                counts[completion][game.split] += 1
        return cls(
            len(games),
            {name: as_bytes("\n".join([*each, ""])) for name, each in lines.items()},
            ",".join(f"\n    {to_json(game.run)}" for game in games),
            Counter(train=len(lines["train"]), validation=len(lines["validation"])),
            max(game.longest_row for game in games),
            [
                (hashlib.sha256(text.encode()).digest()[:16], each["train"], each["validation"])
                for text, each in counts.items()
            ],
        )


def export(output: Path, plan: CorpusPlan, runner: Runner) -> Json:
    """For games that cost nothing, which are written as they are played."""

    def chunks(played: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in played:
            runner.progress(chunk.games)
            yield chunk

    with closing(runner.play(plan, plan.jobs(), Chunk.of, CHUNK_GAMES)) as played:
        return write_corpus(output, plan.describe(), chunks(played))


def write_corpus(
    output: Path, description: Json, games: Iterable[Exported | Chunk], calls: Path | None = None
) -> Json:
    """Returns the manifest, less its runs. Memory does not grow with the number of games."""
    with _private_folder(output) as draft, ExitStack() as stack:
        if calls:
            with calls.open("rb") as rows, _private_file(draft / calls.name) as file:
                shutil.copyfileobj(rows, file)
        files = {
            name: stack.enter_context(_private_file(draft / f"{name}.jsonl")) for name in FILES
        }
        runs = stack.enter_context(tempfile.TemporaryFile(dir=draft))
        overlap = stack.enter_context(_overlap(draft / "completions.db"))
        examples, longest = Counter(train=0, validation=0), 0
        for number, game in enumerate(games):
            chunk = game if isinstance(game, Chunk) else Chunk.of([game])
            for name, lines in chunk.lines.items():
                files[name].write(lines.data)
            runs.write(f"{',' if number else ''}{chunk.runs}".encode())
            overlap.add(chunk.completions)
            examples.update(chunk.examples)
            longest = max(longest, chunk.longest_row)

        manifest = description | {f"{split}_examples": count for split, count in examples.items()}
        manifest["longest_row_characters"] = longest
        manifest["validation_completions_in_training"] = overlap.count()
        with _private_file(draft / "manifest.json") as file:
            head = json.dumps(manifest, indent=2, allow_nan=False).removesuffix("\n}")
            file.write(f'{head},\n  "runs": ['.encode())
            runs.seek(0)
            shutil.copyfileobj(runs, file)
            file.write(b"\n  ]\n}\n")
    return manifest


def refuse_existing(output: Path) -> None:
    if os.path.lexists(output):
        raise ValueError(f"{output} exists already, and is never overwritten; name a new folder")


@contextmanager
def _private_folder(output: Path) -> Iterator[Path]:
    refuse_existing(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}.draft-", dir=output.parent) as name:
        draft = Path(name, "corpus")
        draft.mkdir(0o700)
        yield draft
        refuse_existing(output)
        draft.rename(output)


@contextmanager
def _private_file(path: Path) -> Iterator[BinaryIO]:
    path.touch(0o600)
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


class _Overlap:
    """Counts the validation rows whose completion is also a training row's, on disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE seen (hash PRIMARY KEY, train, validation) WITHOUT ROWID"
        )

    def add(self, completions: list[tuple[bytes, int, int]]) -> None:
        self._database.executemany(
            "INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT (hash) DO UPDATE SET "
            "train = train + excluded.train, validation = validation + excluded.validation",
            completions,
        )

    def count(self) -> int:
        query = "SELECT total(validation) FROM seen WHERE train"
        return int(self._database.execute(query).fetchone()[0])


@contextmanager
def _overlap(path: Path) -> Iterator[_Overlap]:
    try:
        with closing(sqlite3.connect(path)) as database:
            yield _Overlap(database)
    except sqlite3.OperationalError as error:  # such as a full disk
        raise OSError(error) from None
    path.unlink()
