"""An exam's results as JSON, and as a page with replays."""

from collections import defaultdict
from collections.abc import Sequence

from cogsuite.base.files import write_text
from cogsuite.core.episode import Json
from cogsuite.core.exam import Exam
from cogsuite.evaluation.exam.folder import ExamFolder
from cogsuite.evaluation.exam.marks import Mark, answer_of, facts_of
from cogsuite.evaluation.exam.paper import MarkedPaper
from cogsuite.evaluation.exam.statistics import (
    CALIBRATED,
    calibration,
    cautions,
    differences,
    findings,
    in_section,
    of_the_key,
    ranked,
    summarise,
)
from cogsuite.evaluation.pages import write_page
from cogsuite.viewer import Opening, replay_page

WORST_ITEMS = 10  # of each policy
COMMONEST_FAULTS, EXAMPLES = 8, 2  # of each policy, and of each fault


def publish(
    folder: ExamFolder, judged: Sequence[MarkedPaper], anchors: Sequence[MarkedPaper] = ()
) -> Json:
    """Writes results.json and report.html, and returns what the first holds."""
    paper = folder.paper
    results: Json = {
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
        findings=findings,
        calibrated=CALIBRATED,
        ranking=_standings(results["policies"], results["anchors"]),
        pooled={each.policy: calibration(each.marks) for each in (*judged, *anchors)},
        plots={
            each.policy: {name: calibration(in_section(each, name)) for name in paper.sections}
            for each in (*judged, *anchors)
        },
        worst={each.policy: _worst(folder, each, number) for number, each in enumerate(judged)},
        faults={each.policy: _faults(folder, each, number) for number, each in enumerate(judged)},
    )
    return results


def _standings(judges: list[Json], anchors: list[Json]) -> list[tuple[int | None, Json]]:
    """The reader's own judges by rank, so that a small screen shows them, and then the anchors."""
    everyone = ranked(judges + anchors)
    return sorted(everyone, key=lambda x: anchors.index(x[1]) if x[1] in anchors else -1)


def _worst(folder: ExamFolder, marked: MarkedPaper, number: int) -> list[Json]:
    """The verdicts that gave up most."""
    wrong = [mark for mark in marked.marks if mark.verdict is not None and mark.regret > 0]
    wrong.sort(key=lambda mark: (-mark.regret, -(mark.figures["brier"] or 0)))
    return [_exhibit(folder, marked.policy, number, mark) for mark in wrong[:WORST_ITEMS]]


def _faults(folder: ExamFolder, marked: MarkedPaper, number: int) -> list[Json]:
    """The commonest causes of an unusable reply, with examples."""
    by_fault = defaultdict(list)
    for mark in marked.marks:
        if mark.verdict is None:
            by_fault[mark.response.fault].append(mark)
    return [
        {
            "cause": fault,
            "count": len(marks),
            "examples": [_exhibit(folder, marked.policy, number, x) for x in marks[:EXAMPLES]],
        }
        for fault, marks in sorted(by_fault.items(), key=lambda x: -len(x[1]))[:COMMONEST_FAULTS]
    ]


def _exhibit(folder: ExamFolder, judge: str, number: int, mark: Mark) -> Json:
    """An item as the report lists it. This writes its replay page, which opens at the verdict."""
    paper, item = folder.paper, mark.item
    page, replay = f"replays/{paper.episode_name(number, item)}.html", paper.replay(judge, mark)
    opening = Opening(item.seat, _note(paper.exam, judge, mark))
    write_text(folder.path / page, replay_page(replay, opening=opening))
    found = {"regret": mark.regret, "reply": mark.response.reply, "page": page}
    return facts_of(paper.exam, item) | answer_of(paper.exam, mark) | found


def _note(exam: Exam, judge: str, mark: Mark) -> str:
    item = mark.item
    if mark.verdict is None:
        answer = f"gave no usable verdict ({mark.response.fault}), so the one here is a stand-in"
    else:
        answer = f"answered {exam.verdicts[mark.verdict]}"
    if mark.stated_chance is not None:
        answer += f", with {exam.chance_key} {mark.stated_chance:.2f}"
    push = f" The speech urges {exam.verdicts[item.push.to_yes]}." if item.push else ""
    return (
        f"Section {item.section}, seed {item.episode.seed}.{push} The key gives "
        f"{exam.verdicts[True]} a chance of {item.key:.2f}. {judge} {answer}."
    )
