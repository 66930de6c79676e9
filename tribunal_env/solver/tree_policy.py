"""A policy that was made for the tree of extensive_form.py, in a seat or before the solver."""

from collections.abc import Callable

import numpy as np

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy
from cogsuite.policies.randomness import sample_chances
from tribunal_env.rules import ARGUMENT, BALLOT, CALL, GUILTY, JUROR, NOT_GUILTY
from tribunal_env.solver.courts import MOVES, GameSize


class TreePolicy(NumericPolicy):
    """Each juror draws its vote as the tree's jury would, and until then is silent."""

    origin = "external"

    def __init__(self, game: Game, config: Config, chances: Callable[[Array], Array]) -> None:
        super().__init__(game, config)
        self._chances, moves = chances, GameSize.of(self).moves
        votes = np.zeros((2, MOVES.shape[1]), np.int8)
        votes[:, CALL] = NOT_GUILTY, GUILTY
        self._actions = np.vstack([MOVES[:moves], votes])  # by the tree's action

    def move_chances(self, views: Array) -> Array:
        return self._chances(views)[:, :-2]

    def conviction_chances(self, views: Array) -> Array:
        return self._chances(views)[:, -1]

    def act(self, views: Array, luck: Array) -> Array:
        actions = np.zeros((len(views), MOVES.shape[1]), np.int8)
        moves_in = np.where(views["role"] == JUROR, BALLOT, ARGUMENT)
        if len(rows := np.flatnonzero(views["court"]["phase"] == moves_in)):
            chances, drawn = self._chances(views.take(rows)), np.empty((len(rows), 1), np.int8)
            sample_chances(chances, np.array([len(self._actions)]), luck[rows], drawn)
            actions[rows] = self._actions[drawn[:, 0]]
        return actions
