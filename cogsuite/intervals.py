"""Means with their uncertainty."""

from typing import NamedTuple

import numpy as np

from cogsuite.episode import Json
from cogsuite.kernel import Array


class Estimate(NamedTuple):
    episodes: int
    mean: float
    margin: float | None  # half the 95% interval; one game gives none

    def to_json(self) -> Json:
        margin = self.margin
        interval = [None, None] if margin is None else [self.mean - margin, self.mean + margin]
        return {"episodes": self.episodes, "mean": self.mean, "ci95": interval}


def estimate(values: Array) -> Estimate:
    """The mean of independent games, with Student's t interval."""
    from scipy.special import stdtrit  # slow to import, and most programs never need it

    count = len(values)
    if count < 2:
        return Estimate(count, float(values[0]), None)
    margin = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5
    return Estimate(count, float(np.mean(values)), float(margin))


def share(count: int, total: int) -> Json:
    """With Wilson's 95% interval, which stays honest at 0% and at 100%."""
    from scipy.stats import binomtest

    if not total:
        return {"count": 0, "total": 0, "share": None, "ci95": [None, None]}
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return {"count": count, "total": total, "share": count / total, "ci95": [low, high]}
