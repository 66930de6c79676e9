"""The turns on which a role has nothing at stake, so that learning from them only adds noise."""

import functools

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.replay import retrace
from cogsuite.envs.rewards import payoffs_of
from cogsuite.play import seating


@functools.cache
def idle_turns(game: Game, config: Config) -> frozenset[tuple[int, int]]:
    """Each as a turn and a role, as they fall in a game of the fallback's."""
    at_stake, table = payoffs_of(game).at_stake, seating.seat(game, config).deal(0)
    table.play_out()
    moves = {
        (episode.turn, episode.roles[seat], at_stake(episode.view(seat)))
        for episode, *_ in retrace(table.episode)
        for seat in episode.pending
    }
    return frozenset((turn, role) for turn, role, _ in moves if (turn, role, True) not in moves)
