"""The shares in the report of `cogsuite compare`."""

import numpy as np
import pytest

from bridge.comparison import _shares


@pytest.mark.parametrize("episodes", [10, 200])
@pytest.mark.parametrize("skill", [0.1, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("alike", [True, False], ids=["clustered", "independent"])
def test_the_interval_of_valid_replies_covers_the_truth(episodes, skill, alike):
    """A refused reply is retried once. Either way, a share `skill` of first replies are valid."""
    rng, moves, covered = np.random.default_rng(0), 8, []
    truth = skill / (2 - skill) if alike else skill
    for _ in range(200):
        chances = rng.random(episodes) < skill if alike else np.full(episodes, skill)
        retries = rng.binomial(moves, 1.0 - chances)
        fallbacks = rng.binomial(retries, 1.0 - chances)
        row = {"episodes": episodes, "moves": moves * episodes, "failed_calls": 0}
        row |= {"retries": retries.sum(), "invalid_replies": retries.sum() + fallbacks.sum()}
        low, high = _shares(row | {"completion": np.mean(fallbacks == 0)})["valid_replies"]["ci95"]
        assert high - low < 1.5 * 2 / episodes**0.5
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.95
