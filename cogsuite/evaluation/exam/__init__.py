"""An exam for judges, marked against exact chances. See docs/exam.md.

paper.py draws the items and has policies sit them, chances.py reads a chance, marks.py scores one
answer, folder.py keeps the marks, statistics.py sums them up, and report.py writes them out.
"""

from cogsuite.evaluation.exam.folder import ExamFolder
from cogsuite.evaluation.exam.marks import Mark
from cogsuite.evaluation.exam.paper import MarkedPaper, Paper
from cogsuite.evaluation.exam.report import publish
from cogsuite.evaluation.exam.statistics import summarise

__all__ = ["ExamFolder", "Mark", "MarkedPaper", "Paper", "publish", "summarise"]
