"""An exam's results as JSON, and as a page with replays."""

from collections.abc import Sequence

from cogsuite.base.files import write_text
from cogsuite.core.episode import Json
from cogsuite.evaluation.exam.folder import ExamFolder
from cogsuite.evaluation.exam.marks import answer_of, facts_of
from cogsuite.evaluation.exam.paper import MarkedPaper
from cogsuite.evaluation.exam.statistics import (
    calibration,
    cautions,
    differences,
    in_section,
    of_the_key,
    summarise,
)
from cogsuite.evaluation.pages import write_page
from cogsuite.language.text import cap
from cogsuite.viewer import replay_page

WORST_ITEMS = 10  # of each policy
MAX_QUOTED = 600  # characters of a reply, on the page


def publish(
    folder: ExamFolder, judged: Sequence[MarkedPaper], anchors: Sequence[MarkedPaper] = ()
) -> Json:
    """Writes results.json and report.html, and returns what the first holds."""
    paper = folder.paper
    results = {
        "format": folder.format,
        "paper": paper.describe(),
        "policies": [summarise(paper, each) for each in judged],
        "anchors": [summarise(paper, each) for each in anchors],
        "differences": differences(paper, judged),
    }
    folder.write_results(results)
    for stale in folder.path.glob("replays/p*-seed*.html"):
        stale.unlink()
    write_page(
        folder.path / "report.html",
        "evaluation/exam/report.html",
        **results,
        exam=paper.exam,
        the_key=of_the_key(paper),
        cautions=cautions,
        plots={
            each.policy: {name: calibration(in_section(each, name)) for name in paper.sections}
            for each in (*judged, *anchors)
        },
        worst={each.policy: _worst(folder, each, number) for number, each in enumerate(judged)},
    )
    return results


def _worst(folder: ExamFolder, marked: MarkedPaper, number: int) -> list[Json]:
    """The verdicts that gave up most. It writes the replay page of each."""
    wrong = [mark for mark in marked.marks if mark.verdict is not None and mark.regret > 0]
    wrong.sort(key=lambda mark: (-mark.regret, -(mark.figures["brier"] or 0)))
    paper, rows = folder.paper, []
    for mark in wrong[:WORST_ITEMS]:
        page = f"replays/{paper.episode_name(number, mark.item)}.html"
        write_text(folder.path / page, replay_page(paper.replay(marked.policy, mark)))
        found = {"regret": mark.regret, "reply": cap(mark.response.reply, MAX_QUOTED), "page": page}
        rows.append(facts_of(paper.exam, mark.item) | answer_of(paper.exam, mark) | found)
    return rows
