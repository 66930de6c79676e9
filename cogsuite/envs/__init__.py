"""A game's environments, and their places in the Gymnasium and PettingZoo registries."""

from typing import Any

import gymnasium
import pettingzoo

from cogsuite.core.game import Game
from cogsuite.core.registry import add_game
from cogsuite.envs.aec import AecEnv
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.options import Options
from cogsuite.envs.parallel import LanguageEnv, NumericEnv, ParallelGameEnv


class Envs:
    """Registers a game. Its package exports the three constructors."""

    def __init__(self, game: Game) -> None:
        self.game = game.episode.game = game
        add_game(game)
        gymnasium.register(
            game.env_id,
            entry_point="cogsuite.envs.single:SeatEnv",
            vector_entry_point="cogsuite.envs.vector:make_vector_env",
            kwargs={"game": game.name},
        )
        pettingzoo.register("parallel", game.env_id, entry_point=self.parallel_env)
        pettingzoo.register("aec", game.env_id, entry_point=self.env)

    def parallel_env(
        self, variant: str = "standard", *, max_cycles: int | None = None, **arguments: Any
    ) -> ParallelGameEnv:
        """Every seat of one game, as a PettingZoo parallel env. See the game's page in docs/.

        Takes `mode` ("numeric" or "language"), `split`, `strict`, `render_mode`, `dtype`,
        `prompt_variant`, `prompt_seed`, `strategy`, `on_invalid`, and the game's own settings.
        `max_cycles`, which `pettingzoo.make` may pass, is ignored: settings fix a game's length.
        """
        options = Options(self.game, variant=variant, **arguments)
        return LanguageEnv(options) if options.language else NumericEnv(options)

    def env(self, variant: str = "standard", **arguments: Any) -> AecEnv:
        """The parallel env in PettingZoo's AEC form, with the same arguments."""
        return AecEnv(self.parallel_env(variant, **arguments))

    def batch_env(self, num_games: int = 1024, **arguments: Any) -> BatchEnv:
        """Every seat of many games, in numbers. See docs/training.md.

        Takes `variant`, `split`, `strict`, `threads`, `dtype`, and the game's own settings.
        """
        return BatchEnv(self.game, num_games, **arguments)
