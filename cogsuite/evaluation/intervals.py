"""Means with their uncertainty."""

from typing import Any, NamedTuple, Self

import numpy as np

from cogsuite.core.optional_parts import Scale
from cogsuite.kernels import Array

_FEWEST_FOR_A_SLOPE = 10  # degrees of freedom, below which its interval would be too narrow


class _Mean(NamedTuple):
    episodes: int
    mean: float
    margin: float | None  # from the mean to the 95% interval's farther end; one game gives none


class Estimate(_Mean):
    _ends: tuple[float, float] | None = None  # if they are not equally far from the mean

    @classmethod
    def between(cls, episodes: int, mean: float, low: float, high: float) -> Self:
        found = cls(episodes, mean, max(mean - low, high - mean))
        found._ends = low, high
        return found

    @property
    def low(self) -> float | None:
        return self._end(0)

    @property
    def high(self) -> float | None:
        return self._end(1)

    def _end(self, side: int) -> float | None:
        if self.margin is None:
            return None
        return (self._ends or (self.mean - self.margin, self.mean + self.margin))[side]

    def to_json(self) -> dict[str, Any]:
        return {"episodes": self.episodes, "mean": self.mean, "ci95": [self.low, self.high]}


def estimate(values: Array, scale: Scale | None = None) -> Estimate:
    """The mean of independent games, with a 95% interval. docs/evaluation.md has the method."""
    from scipy.special import stdtrit  # slow to import, and most programs never need it

    count, mean = len(values), float(np.mean(values))
    if count < 2:
        return Estimate(count, mean, None)
    if scale and (scale.reached or np.ptp(values) == 0):
        low, high = min(scale.low, values.min()), max(scale.high, values.max())
        shares = (values - low) / (high - low)
        ends = low + (high - low) * np.array([_lowest_mean(shares), 1 - _lowest_mean(1 - shares)])
        return Estimate.between(count, mean, *ends.tolist())
    margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5)
    return Estimate(count, mean, margin)


def _lowest_mean(shares: Array) -> float:
    """Gaffke's bound for values from 0 to 1, which is Clopper and Pearson's if all are 0 or 1.

    It is a quantile of the mean under flat Dirichlet weights, with one more game that scored 0.
    We take it from the beta distribution with the same mean and variance.
    """
    from scipy.special import betaincinv

    padded = np.append(shares, 0.0)
    mean, variance = padded.mean(), padded.var() / (len(padded) + 1)
    if variance == 0:
        return 0.0
    weight = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * weight, (1 - mean) * weight, 0.025))


def slope_within(values: Array, cause: Array, groups: Array) -> Estimate | None:
    """How far values rise with `cause` among games of one group, by least squares.

    Its interval allows for uneven noise, by the HC3 rule. It is None if `cause` never varies so.
    """
    from scipy.special import stdtrit

    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    x, y = (each - (np.bincount(group, each) / sizes)[group] for each in (cause, values))
    if not (spread := x @ x):
        return None
    slope, telling = float(x @ y / spread), x != 0
    freedom = int(telling.sum()) - len(np.unique(group[telling])) - 1
    if freedom < _FEWEST_FOR_A_SLOPE:
        return Estimate(len(values), slope, None)
    leverage = 1 / sizes[group] + x**2 / spread
    errors = (x * (y - slope * x))[telling] / (1 - leverage[telling])
    return Estimate(
        len(values), slope, float(stdtrit(freedom, 0.975) * np.hypot.reduce(errors) / spread)
    )


def share(count: int, total: int) -> dict[str, Any]:
    """Of independent games, with Wilson's 95% interval, which stays honest at 0% and at 100%."""
    from scipy.stats import binomtest

    if not total:
        return {"count": 0, "total": 0, "share": None, "ci95": [None, None]}
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return {"count": count, "total": total, "share": count / total, "ci95": [low, high]}


def clustered_share(count: int, total: int, most_in_a_game: float) -> dict[str, Any]:
    """A share of things that come several to a game, where those of one game may all go alike.

    Its variance is then at most that of `total / most_in_a_game` independent trials, and the 95%
    interval is Clopper and Pearson's for so many.
    """
    from scipy.special import betaincinv

    if not total:
        return share(count, total)
    hits, misses = count / most_in_a_game, (total - count) / most_in_a_game
    low = float(betaincinv(hits, misses + 1, 0.025)) if hits else 0.0
    high = float(betaincinv(hits + 1, misses, 0.975)) if misses else 1.0
    return {"count": count, "total": total, "share": count / total, "ci95": [low, high]}
