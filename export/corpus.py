"""A corpus on disk. It is streamed into a private draft, which takes its name only when whole."""

import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from cogsuite.base.files import to_json
from cogsuite.base.seeds import Split
from cogsuite.core.episode import Json
from cogsuite.kernels import Array
from cogsuite.runs.runner import Runner
from cogsuite.runs.workers import as_bytes
from export.posttrain import CorpusPlan
from export.rows import Exported, prompt_key
from export.seen import SeenRows, seen_rows

SPLITS: tuple[Split, ...] = ("train", "validation")
CHUNK_GAMES = 100  # about 50 MB with trajectories, and several wait for each worker


class Chunk(NamedTuple):
    """Successive games, whose trajectories a worker has made ready to be written."""

    games: list[Exported]
    trajectories: Array

    @classmethod
    def of(cls, games: list[Exported]) -> Self:
        lines = "".join(f"{line}\n" for game in games for line in game.trajectory)
        return cls([game._replace(trajectory=[]) for game in games], as_bytes(lines))


def export(output: Path, plan: CorpusPlan, runner: Runner) -> Json:
    """For games that cost nothing, which are written as they are played."""

    def chunks(played: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in played:
            runner.progress(len(chunk.games))
            yield chunk

    with closing(runner.play(plan, plan.jobs(), Chunk.of, CHUNK_GAMES)) as played:
        return write_corpus(output, plan.describe(), chunks(played))


def write_corpus(
    output: Path, description: Json, games: Iterable[Exported | Chunk], calls: Path | None = None
) -> Json:
    """Returns the manifest, less its runs. Memory does not grow with the number of games."""
    with _private_folder(output) as draft, ExitStack() as stack:
        if calls:
            with calls.open("rb") as kept, _private_file(draft / calls.name) as file:
                shutil.copyfileobj(kept, file)
        names = [*SPLITS, *["trajectories"] * description.get("trajectories", True)]
        files = {
            name: stack.enter_context(_private_file(draft / f"{name}.jsonl")) for name in names
        }
        runs = stack.enter_context(tempfile.TemporaryFile(dir=draft))
        seen = stack.enter_context(seen_rows(draft / "rows.db", "keeps_repeats" in description))
        examples, longest = Counter(dict.fromkeys(SPLITS, 0)), 0
        for chunk in (each if isinstance(each, Chunk) else Chunk.of([each]) for each in games):
            if len(chunk.trajectories):
                files["trajectories"].write(chunk.trajectories.data)
            for game in chunk.games:
                rows = _new_rows(game, seen)
                files[game.split].write("".join(f"{row}\n" for row in rows).encode())
                run = to_json(game.run | {"examples": len(rows)})
                runs.write(f"{',' * bool(runs.tell())}\n    {run}".encode())
                examples[game.split] += len(rows)
                longest = max(longest, game.longest_row)

        manifest = description | {f"{split}_examples": count for split, count in examples.items()}
        manifest["dropped"], manifest["longest_row_characters"] = dict(seen.dropped), longest
        manifest["validation_completions_in_training"] = seen.validation_completions_in_training()
        with _private_file(draft / "manifest.json") as file:
            head = json.dumps(manifest, indent=2, allow_nan=False).removesuffix("\n}")
            file.write(f'{head},\n  "runs": ['.encode())
            runs.seek(0)
            shutil.copyfileobj(runs, file)
            file.write(b"\n  ]\n}\n")
    return manifest


def _new_rows(game: Exported, seen: SeenRows) -> list[str]:
    prompts = game.prompts or [prompt_key(json.loads(row)) for row in game.rows]
    keyed = zip(game.rows, prompts, game.completions, strict=True)
    return [row for row, prompt, completion in keyed if seen.admit(game.split, prompt, completion)]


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
