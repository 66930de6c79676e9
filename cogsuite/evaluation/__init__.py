"""Scoring one policy: its mean, its interval and its regret. See docs/evaluation.md.

exam/ marks judges against an exact key, and pages.py writes its report and the arena's.
"""

from cogsuite.evaluation.intervals import estimate
from cogsuite.evaluation.one_seat import Evaluation, Outcomes, Unfinished

__all__ = ["Evaluation", "Outcomes", "Unfinished", "estimate"]
