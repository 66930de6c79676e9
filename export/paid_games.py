"""A model's finished games, kept beside a corpus until it is whole, so that a rerun resumes."""

import json
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from cogsuite.base.files import locked, read_json, to_json, write_text
from cogsuite.language.wording import Wording
from cogsuite.runs.meter import REPLIES, DryRun, Meter
from cogsuite.runs.model_games import play_at_once
from export.posttrain import CorpusPlan, Exported

_EXPORTED = TypeAdapter(Exported)


class PaidGames:
    """The folder holds `export.json`, which says what is being exported, a file a game, and the
    replies, which save the games that were under way.
    """

    def __init__(self, folder: Path, plan: CorpusPlan) -> None:
        self.folder, self.plan, self.replies = folder, plan, folder / REPLIES

    @classmethod
    def beside(cls, output: Path, plan: CorpusPlan) -> Self:
        return cls(output.with_name(f"{output.name}.unfinished"), plan)

    def __len__(self) -> int:
        return sum(1 for _ in self.folder.glob("game-*.json"))

    def agree(self) -> None:
        self._check_plan()
        write_text(self.folder / "export.json", to_json(self.plan.describe()))

    def _check_plan(self) -> None:
        if len(self):
            before = read_json(self.folder / "export.json")
            wanted = json.loads(to_json(self.plan.describe()))
            before["settings"] = self.plan.config.completed(before.get("settings"))
            if changed := [key for key in wanted if before.get(key) != wanted[key]]:
                raise ValueError(
                    f"{self.folder} holds games of an export with another {', '.join(changed)}; "
                    "repeat that command, or delete the folder"
                )

    def rehearse(self, dry_run: DryRun) -> None:
        self._check_plan()
        dry_run.rehearse(self._missing(), self.plan.deal)

    def play(self, concurrency: int, meter: Meter | None = None) -> Generator[None, None, None]:
        """Plays and keeps the games that are missing. It yields once for each of the plan's."""
        yield from (None for job in self.plan.jobs() if self._path(job).exists())
        meter = meter or Meter(self.replies)
        with closing(play_at_once(self._missing(), self.plan.deal, concurrency, meter)) as played:
            for job, table in played:
                write_text(self._path(job), to_json(self.plan.export(table)))
                yield

    def read(self) -> Iterable[Exported]:
        for path in map(self._path, self.plan.jobs()):
            try:
                yield _EXPORTED.validate_python(json.loads(path.read_bytes()))
            except (ValidationError, json.JSONDecodeError):
                raise ValueError(f"{path} is damaged; delete it to play that game again") from None

    def _missing(self) -> Iterator[tuple[int, Wording]]:
        return (job for job in self.plan.jobs() if not self._path(job).exists())

    def _path(self, job: tuple[int, Wording]) -> Path:
        seed, wording = job
        return self.folder / f"game-{seed}-{wording.seed}.json"


@contextmanager
def paid_games(output: Path, plan: CorpusPlan, say: Callable[[str], object]) -> Iterator[PaidGames]:
    """The folder goes once the block succeeds, or if it holds nothing that was paid for."""
    paid = PaidGames.beside(output, plan)
    if paid.folder.exists() and not (paid.folder / "export.json").exists():
        raise ValueError(f"{paid.folder} is in the way; move it, or name another output")
    paid.folder.mkdir(0o700, parents=True, exist_ok=True)
    with locked(paid.folder, f"another export is writing {output}; let it finish"):
        paid.agree()
        try:
            yield paid
        except BaseException:
            if len(paid) or paid.replies.exists():
                say(f"{len(paid):,} games are kept in {paid.folder}; repeat the command to go on.")
            else:
                shutil.rmtree(paid.folder, ignore_errors=True)
            raise
    shutil.rmtree(paid.folder)
