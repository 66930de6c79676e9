"""The turns on which a role has nothing at stake, so that learning from them only adds noise."""

import functools
from collections.abc import Mapping, Set

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.replay import retrace
from cogsuite.envs.rewards import payoffs_of
from cogsuite.play import seating


@functools.cache
def idle_turns(game: Game, config: Config) -> Mapping[int, Set[int]]:
    """By turn, the roles that have nothing at stake then in a game of the fallback's."""
    at_stake, table = payoffs_of(game).at_stake, seating.seat(game, config).deal(0)
    table.play_out()
    idle = {}
    for episode, *_ in retrace(table.episode):
        moves = {(episode.roles[seat], at_stake(episode.view(seat))) for seat in episode.pending}
        idle[episode.turn] = {role for role, _ in moves if (role, True) not in moves}
    return idle
