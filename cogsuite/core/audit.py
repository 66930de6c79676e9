"""What a game supplies so that its solver can take policies that play in words."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cogsuite.core.episode import AnyEpisode
from cogsuite.kernels import Array


class Audit(NamedTuple):
    is_asked: Callable[[Array], Array]  # view records -> where the solver reads the answer
    # (config, one view record) -> a game in which a seat has that view and a move to make
    stage: Callable[[Any, Array], tuple[AnyEpisode, int]]
    action_of: Callable[[Any, Any], Array]  # (view, move) -> the one action for all that play alike
    coin_roles: tuple[int, ...]  # whose idle move is a toss between two, by odd or even luck
    account: Callable[[Array, int], str]  # (a finished state record, a role) -> how it played
