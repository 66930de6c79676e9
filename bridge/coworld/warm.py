"""Compiles the kernels before anybody waits on them. Run as a module, it does so for the image."""

import sys

from cogsuite.game import Game
from cogsuite.lineup import make_policy
from cogsuite.registry import game_names, load_game
from cogsuite.table import Table


def warm(game: Game, policies: tuple[str, ...] = ()) -> None:
    """Plays a turn with each baseline and each of `policies`, and a deadline ending."""
    for name in (*game.baselines, *policies):
        episode = game.episode(0)
        Table(episode, [make_policy(name, game, episode.config)] * game.seats).play_turn()
        episode.cut_short()


if __name__ == "__main__":
    for each in map(load_game, sys.argv[1:] or game_names()):
        warm(each, (*each.policies, "random"))
