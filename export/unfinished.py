"""A model's finished games, kept beside a corpus until it is whole, so that a rerun resumes."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from cogsuite.base.files import to_json, write_text
from cogsuite.core.episode import Json
from cogsuite.policies.contents import contents_of
from cogsuite.runs.calls import CALLS
from cogsuite.runs.folder import RunFolder
from cogsuite.runs.plan import CONTENTS, without_source
from cogsuite.runs.runner import Runner
from export.corpus import write_corpus
from export.posttrain import CorpusPlan
from export.rows import Exported

_EXPORTED = TypeAdapter(Exported)

log = logging.getLogger(__name__)


class UnfinishedExport(RunFolder):
    """A game is too large for a line of a journal, so each has a file."""

    format, noun, first_record = "cogsuite.export.v1", "export", "export.json"

    def __init__(self, output: Path, plan: CorpusPlan, *, new_source: bool = False) -> None:
        path = output.with_name(f"{output.name}.unfinished")
        super().__init__(path, plan.source._asdict(), new_source=new_source)
        self.output, self.plan, self._is_exported = output, plan, False

    @property
    def total(self) -> int:
        return self.plan.games

    @property
    def finished(self) -> int:
        return len(self._games())

    def describe(self) -> Json:
        plan = self.plan
        seeds = {"first_seed": plan.first_seed, "games": plan.games}
        teaching = {
            "first_version": plan.first_version,
            CONTENTS: contents_of(*plan.policies),
        }
        return without_source(plan.describe()) | seeds | teaching

    def __enter__(self) -> Self:
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._is_exported or not (
            self._games() or self.replies.exists() or self.calls.first_uses
        ):
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            log.warning(
                "%d games are kept in %s; repeat the command to go on.", self.finished, self.path
            )

    def play(self, runner: Runner) -> None:
        missing = (
            job
            for job, path in zip(self.plan.jobs(), self._paths(), strict=True)
            if not path.exists()
        )
        with closing(runner.play(self.plan, missing, list)) as bundles:
            for (game,) in bundles:
                write_text(self._path(game.run["seed"], game.run["prompt_seed"]), to_json(game))
                runner.progress(1)

    def finish(self) -> Json:
        """Writes the corpus, which then holds all that was paid for. Returns its manifest."""
        description = self.plan.describe()
        if len(self.sources) > 1:
            description["sources"] = self.sources
        manifest = write_corpus(self.output, description, self._read_games(), self.path / CALLS)
        self._is_exported = True
        return manifest

    def _read_games(self) -> Iterator[Exported]:
        for path in self._paths():
            try:
                yield _EXPORTED.validate_python(json.loads(path.read_bytes()))
            except (ValidationError, json.JSONDecodeError):
                raise ValueError(f"{path} is damaged; delete it to play that game again") from None

    def _completed(self, stored: Json) -> Json:
        """An export may grow. It may not shrink, since the folder goes once the corpus is whole."""
        is_first = stored.get("first_version", True) is True
        plan = self.plan = replace(self.plan, first_version=True) if is_first else self.plan
        if "games" not in stored and self._games() - set(self._paths()):
            stored = stored | {"games": "more"}  # only its files tell an old folder's seeds
        elif type(games := stored.get("games", 0)) is int and games < plan.games:
            stored = stored | {"games": plan.games}
        unrecorded = {"first_seed": plan.first_seed, "first_version": True, CONTENTS: []}
        return unrecorded | stored | {"settings": plan.config.completed(stored.get("settings"))}

    def _games(self) -> set[Path]:
        return set(self.path.glob("game-*.json"))

    def _paths(self) -> Iterator[Path]:
        return (self._path(seed, wording.seed) for seed, wording in self.plan.jobs())

    def _path(self, seed: int, prompt_seed: int) -> Path:
        return self.path / f"game-{seed}-{prompt_seed}.json"
