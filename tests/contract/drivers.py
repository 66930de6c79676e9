"""Ways to make, drive and compare every kind of env."""

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from cogsuite.envs.aec import AecEnv
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.options import Options
from cogsuite.envs.parallel import LanguageEnv, NumericEnv
from tests.support import legal_actions

KINDS = ("parallel", "aec", "single", "vector", "loop", "batch")
ROWS = 3


def parallel_env(game, **arguments):
    options = Options(game, **arguments)
    return LanguageEnv(options) if options.language else NumericEnv(options)


def aec_env(game, **arguments):
    return AecEnv(parallel_env(game, **arguments))


def single_env(game, **arguments):
    return gymnasium.make(game.env_id, **arguments).unwrapped


def assert_same(found, expected):
    assert data_equivalence(found, expected, exact=True)


def any_actions(nvec, rng, *rows):
    """In range, but with no regard for the masks."""
    return rng.integers(nvec, size=(*rows, len(nvec)))


def outcome(observed):
    return observed["observation"].tobytes(), observed["action_mask"].tobytes()


class Driver:
    """Any kind of numeric env behind one face: an action is an array of the shape `rows`."""

    def __init__(self, game, kind, **arguments):
        self.kind = kind
        if kind in ("parallel", "aec"):
            self.env = (parallel_env if kind == "parallel" else aec_env)(game, **arguments)
            self.rows = (game.seats,) if kind == "parallel" else ()
        elif kind == "single":
            self.env, self.rows = single_env(game, **arguments), ()
        elif kind == "batch":
            self.env, self.rows = BatchEnv(game, ROWS, **arguments), (ROWS, game.seats)
        else:
            arguments |= {"render_mode": "ansi"} if kind == "loop" else {}
            self.env, self.rows = gymnasium.make_vec(game.env_id, ROWS, **arguments), (ROWS,)
        self.nvec = game.encoding(game.config.of()).nvec

    def reset(self, seed=None):
        started = self.env.reset(seed=seed)
        self.done = False
        return self._see(started if self.kind in ("batch", "aec") else started[0])

    def step(self, action):
        if self.kind == "parallel":
            action = {f"player_{seat}": each for seat, each in enumerate(action)}
        stepped = self.env.step(action)
        if self.kind == "aec":
            self.done = self.env.last()[2]
            return self._see(None)
        self.done = not self.env.agents if self.kind == "parallel" else bool(np.all(stepped[2]))
        return self._see(stepped[0])

    def legal(self, rng):
        return legal_actions(self.observed["action_mask"], self.nvec, rng)

    def finish(self, seed=0):
        """Every observation of random legal play, to the end of the game."""
        rng, seen = np.random.default_rng(seed), []
        while not (seen and self.done):
            seen.append(outcome(self.step(self.legal(rng))))
        return seen

    def _see(self, observed):
        if self.kind == "aec":
            observed = self.env.last()[0]
        elif self.kind == "parallel":
            seats = list(observed.values())
            observed = {key: np.stack([seat[key] for seat in seats]) for key in seats[0]}
        self.observed = observed
        return observed
