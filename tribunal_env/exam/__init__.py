"""The exam for judges: ballots whose evidence was chosen in known ways. See docs/exam.md."""

from cogsuite.core.exam import Exam
from tribunal_env.exam.items import belief, deal
from tribunal_env.exam.wording import SECTIONS, question

EXAM = Exam(
    name="cogsuite/tribunal-exam-v1",
    sections=SECTIONS,
    deal=deal,
    question=question,
    belief=belief,
    anchors=("bayes", "wary", "tally"),
    verdict_key="vote",
    verdicts=("not_guilty", "guilty"),
    chance_key="p_guilty",
    first_sections=("tally", "one-sided", "exploiting", "equilibrium", "everything"),
    settings=("cards",),
)
