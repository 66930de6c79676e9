"""The figures of finished pieces, for the envs' final `info`."""

import numpy as np

from chorus_env.rules import RATING, SEATS
from cogsuite.kernels import Array, kernel


def summarise(games: Array) -> dict[str, Array]:
    """The piece's score and its parts, and the credits by seat."""
    ratings, credits = np.empty((len(RATING), len(games))), np.empty((len(games), SEATS))
    _gather(games, ratings, credits)
    return dict(zip(RATING, ratings, strict=True), credits=credits)


@kernel(plain_first=True)
def _gather(games: Array, ratings: Array, credits: Array) -> None:
    """NumPy is slow to copy short rows out of many records."""
    for i in range(len(games)):
        for index in range(len(ratings)):
            ratings[index, i] = games[i]["rating"][index]
        for seat in range(SEATS):
            credits[i, seat] = games[i]["score"][seat]
