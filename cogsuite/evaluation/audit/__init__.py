"""`cogsuite solve` as a run: a table's exact figures, whether it plays in numbers or in words.

plan.py solves the table and checks that a model answers steadily. attacks.py plays the best
responses in real games. folder.py keeps the run and writes its report. See docs/audit.md.
"""

from cogsuite.evaluation.audit.folder import AuditFolder
from cogsuite.evaluation.audit.plan import AuditPlan

__all__ = ["AuditFolder", "AuditPlan"]
