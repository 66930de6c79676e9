"""A run on disk. It never mixes two plans, and never loses finished or paid work."""

import json
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError

from cogsuite.base.files import read_json, write_text
from cogsuite.core.episode import Json
from cogsuite.runs import succession
from cogsuite.runs.calls import CALLS, CallLog
from cogsuite.runs.journal import Journal
from cogsuite.runs.plan import difference, without_source

RECORD, GAMES, REPLIES, RESULTS = "run.json", "games.jsonl", "replies", "results.json"


class _Header(BaseModel, strict=True):
    format: str
    sources: list[Json]  # each version of cogsuite that has played in the run
    plan: Json


class RunFolder(ABC):
    """Enter it to begin or resume a run. Each kind of run says what its plan and its work are."""

    format: ClassVar[str]
    noun: ClassVar[str] = "run"
    units: ClassVar[str] = "games to play"  # what `total` counts
    first_record: ClassVar[str] = ""  # where version 0.1 kept this kind's plan, if not in RECORD
    # If these patterns list all that a run writes, another plan may follow it in the folder.
    succeeded_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, path: Path, source: Json | None = None, *, new_source: bool = False) -> None:
        self.home = self.path = path  # they differ while this run waits to follow another
        self.sources, self._new_source = [source] if source else [], new_source
        self.calls = CallLog()
        self._held = ExitStack()

    @abstractmethod
    def describe(self) -> Json:
        """The plan."""

    @property
    @abstractmethod
    def total(self) -> int:
        """How many games the plan has."""

    @property
    @abstractmethod
    def finished(self) -> int: ...

    def _completed(self, stored: Json) -> Json:
        """A stored plan with all that plans have gained since, as it was then."""
        return stored

    def _read_journal(self, *, mend: bool) -> None:  # noqa: B027, as not every kind keeps one
        """Takes in the finished games."""

    @property
    def header(self) -> Json:
        return {"format": self.format, "sources": self.sources, "plan": self.describe()}

    @property
    def journal(self) -> Journal:
        return Journal(self.path / GAMES)

    @property
    def replies(self) -> Path:
        return self.home / REPLIES

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(succession.reserved(self.home, self.noun))
            self._agree()
            write_text(self.path / RECORD, json.dumps(self.header, indent=2))
            self._read_journal(mend=True)
            self.calls = CallLog(Journal(self.path / CALLS))
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def read(self) -> Self:
        """In place of entering it: counts what is finished, and changes nothing."""
        self._agree()
        self._read_journal(mend=False)
        return self

    def write_results(self, results: Json) -> None:
        write_text(self.path / RESULTS, json.dumps(results, indent=2, allow_nan=False))

    def take_place(self) -> Path | None:
        """Once the run has finished: if it follows another, returns where that one has gone."""
        if self.path == self.home:
            return None
        aside = succession.put_in_place(self.home, self.path, self._files_of_run)
        self.path = self.home
        return aside

    def _files_of_run(self, folder: Path) -> list[Path]:
        patterns = RECORD, GAMES, CALLS, RESULTS, *self.succeeded_files
        return [path for each in patterns for path in folder.glob(each)]

    def _agree(self) -> None:
        """Finds the place of this plan's work, or raises ValueError."""
        names = {each.name for each in self.home.glob("[!.]*")}
        if names and not names & {RECORD, self.first_record}:
            raise ValueError(
                f"{self.home} holds other files and no {self.noun}; choose an empty folder"
            )
        drafts = succession.drafts(self.home) if self.succeeded_files else []
        for path in self.home, *drafts:
            stored = self._stored(path)
            if not (refusal := stored and self._refusal(stored)):
                earlier = stored.sources if stored else []
                self.sources = earlier + [each for each in self.sources if each not in earlier]
                self.path = path
                return
            if not self.succeeded_files:
                raise ValueError(f"{path} {refusal}")
        self.path = succession.new_draft(self.home)

    def _refusal(self, stored: _Header) -> str:
        if change := difference("plan", self._completed(stored.plan), self.describe()):
            return (
                f"was started under other settings ({change}); "
                "repeat its command to resume it, or use a new folder"
            )
        fresh = [each for each in self.sources if each not in stored.sources]
        if fresh and stored.sources and not self._new_source:
            change = difference("source", stored.sources[-1], fresh[0])
            return (
                f"was played by other code ({change}); use a new folder, "
                "or pass --new-source to go on and record both"
            )
        return ""

    def _stored(self, folder: Path) -> _Header | None:
        if (path := folder / RECORD).exists():
            found = read_json(path)
        elif self.first_record and (path := folder / self.first_record).exists():
            found = self._upgraded(read_json(path))
        else:
            return None
        try:
            if (header := _Header.model_validate(found)).format == self.format:
                return header
        except ValidationError:
            pass
        raise ValueError(f"{path} is not a run in the format {self.format}; use a new folder")

    def _upgraded(self, record: object) -> Json:
        """A first record holds the plan's keys beside the source, which is bound to be another."""
        if not isinstance(record, dict):
            return {}
        self._new_source = True
        plan, sources = without_source(record), [record["source"]] if "source" in record else []
        return {"format": plan.pop("format", self.format), "sources": sources, "plan": plan}
