"""An exam's run on disk. Another exam may follow it in its folder, and reuse its replies."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from cogsuite.base.files import read_json, to_json
from cogsuite.core.episode import Json
from cogsuite.core.exam import Exam
from cogsuite.evaluation.exam.marks import Mark, Response
from cogsuite.evaluation.exam.paper import Judge, MarkedPaper, Paper
from cogsuite.runs.folder import RECORD, RunFolder
from cogsuite.runs.plan import CONTENTS
from cogsuite.runs.runner import Runner


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid")

    judge: int
    item: int
    response: Response


class ExamFolder(RunFolder):
    format, noun, first_record = "cogsuite.exam.v1", "exam", "exam.json"
    succeeded_files = (first_record, "report.html", "replays/p*-seed*.html")

    def __init__(
        self,
        path: Path,
        paper: Paper,
        judges: Sequence[Judge],
        source: Json | None = None,
        *,
        new_source: bool = False,
    ) -> None:
        super().__init__(path, source, new_source=new_source)
        self.paper, self.judges = paper, judges
        self._marks: list[dict[int, Mark]] = [{} for _ in judges]  # by place in the paper

    @classmethod
    def sections_begun(cls, path: Path, exam: Exam) -> Sequence[str]:
        """The exam's first sections if the folder began on those, or else none.

        A command that names no section meant them, and repeating it must not pay for more.
        """
        if not (path / RECORD).exists():
            return exam.first_sections if (path / cls.first_record).exists() else ()
        match read_json(path / RECORD):
            case {"plan": {"sections": [*stored]}} if tuple(stored) == exam.first_sections:
                return exam.first_sections
        return ()

    @property
    def total(self) -> int:
        return sum(len(self.paper.places(each)) for each in self.judges)

    @property
    def finished(self) -> int:
        return sum(map(len, self._marks))

    def describe(self) -> Json:
        return self.paper.describe() | {
            "policies": [{"name": each.name, CONTENTS: each.contents} for each in self.judges],
        }

    def sit(self, runner: Runner) -> list[MarkedPaper]:
        """Asks each judge the items that it has yet to answer."""
        return [self._sit(place, runner) for place in range(len(self.judges))]

    def _sit(self, judge: int, runner: Runner) -> MarkedPaper:
        def keep(item: int, mark: Mark) -> None:
            line = {"judge": judge, "item": item, "response": mark.response._asdict()}
            self.journal.append(f"{to_json(line)}\n".encode(), sync=False)  # the reply is cached

        return self.paper.sit(self.judges[judge], runner, judge, self._marks[judge], keep)

    def _read_journal(self, *, mend: bool) -> None:
        def take(text: str) -> None:
            line, items = _Line.model_validate_json(text), self.paper.items
            if not (0 <= line.judge < len(self.judges) and 0 <= line.item < len(items)):
                raise ValueError("its item is not in the plan")
            self._marks[line.judge][line.item] = Mark(items[line.item], line.response)

        self.journal.read(take, mend=mend)
