"""PettingZoo's and Gymnasium's own checks."""

import importlib
from functools import partial
from typing import Any

import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env

from cogsuite.core.game import Game
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import aec_env, parallel_env, roles_always_dealt, single_env

MODES = pytest.mark.parametrize("mode", ["numeric", "language"])


def _zoo_checks() -> Any:
    """Imported late, as it loads example games and warns about them."""
    return importlib.import_module("pettingzoo.test")


# Advice on taste, which the checkers give to any env with masks or text.
@pytest.mark.filterwarnings(
    "ignore:(Action|Observation) space for each agent probably should be",
    "ignore:Observation is not a NumPy array",
    "ignore:The old environment creation API",
)
class StandardChecks(Checks):
    @MODES
    def test_pettingzoo_accepts_every_variant_in_both_forms(self, game: Game, mode: str) -> None:
        zoo = _zoo_checks()
        for variant in game.config.variants:
            zoo.api_test(aec_env(game, mode=mode, variant=variant), num_cycles=30)
            zoo.parallel_api_test(parallel_env(game, mode=mode, variant=variant), num_cycles=30)

    @MODES
    def test_pettingzoo_finds_seeds_state_and_rendering_in_order(
        self, game: Game, mode: str
    ) -> None:
        zoo = _zoo_checks()
        aec, parallel = partial(aec_env, game, mode=mode), partial(parallel_env, game, mode=mode)
        zoo.seed_test(aec, num_cycles=30)
        zoo.parallel_seed_test(parallel)
        zoo.state_test(aec(), parallel())
        if mode == "numeric":
            zoo.render_test(aec)

    @MODES
    def test_gymnasium_accepts_every_role(self, game: Game, mode: str) -> None:
        for role in roles_always_dealt(game, game.config.of()):
            check_env(single_env(game, mode=mode, role=role), skip_render_check=True)

    def test_gymnasium_accepts_every_render_mode(self, game: Game) -> None:
        check_env(single_env(game))

    def test_pettingzoo_makes_both_forms_by_id(self, game: Game) -> None:
        assert isinstance(pettingzoo.make("aec", game.env_id), pettingzoo.AECEnv)
        env = pettingzoo.make("parallel", game.env_id, max_cycles=3)
        assert env.reset(seed=1)[1] == {f"player_{seat}": {} for seat in range(game.seats)}
