"""Scoring one policy: its mean, its interval and its regret. See docs/evaluation.md.

matches.py plays a scored seat's games onto a scoresheet.py, here and for the arena. exam/ marks
judges against an exact key, and pages.py writes its report and the arena's.
"""

from cogsuite.evaluation.intervals import estimate
from cogsuite.evaluation.one_seat import Evaluation, Unfinished
from cogsuite.evaluation.scoresheet import Outcomes

__all__ = ["Evaluation", "Outcomes", "Unfinished", "estimate"]
