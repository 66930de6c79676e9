"""Rating policies on the same games, in every role and at every table, and reporting the result.

See docs/arena.md.
"""

from cogsuite.arena.folder import Folder, play
from cogsuite.arena.plan import Plan, make_plan
from cogsuite.arena.publishing import publish
from cogsuite.arena.statistics import summarise

__all__ = ["Folder", "Plan", "make_plan", "play", "publish", "summarise"]
