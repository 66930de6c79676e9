"""How much better Chorus's piece gets when its voices listen.

python scripts/listening_gap.py --episodes 30
"""

from typing import Annotated

from typer import Option

from bridge.cli.program import run_alone
from chorus_env import GAME, Config
from cogsuite.base.seeds import successive
from cogsuite.evaluation.intervals import estimate
from cogsuite.kernels import Array
from cogsuite.play.batch import play_out
from cogsuite.policies.names import make_numeric

VARIANTS = ("standard", "long-form", "cantus")


def pieces(name: str, config: Config, episodes: int) -> Array:
    """With that policy in every seat, on the first validation games."""
    voices = [make_numeric(name, GAME, config)] * GAME.seats
    games = play_out(GAME, config, voices, successive(0, episodes, "validation"))
    return GAME.summarise(games)["piece"]


def listening_gap(
    episodes: Annotated[int, Option(min=2)] = 30,
    policy: Annotated[str, Option(help="A policy that can play every variant.")] = "search-piece",
) -> None:
    print(f"| Variant | `blind` | `{policy}` | Gap |\n|---|---|---|---|")
    for variant in VARIANTS:
        blind, other = (pieces(name, Config.of(variant), episodes) for name in ("blind", policy))
        estimates = map(estimate, (blind, other, other - blind))
        cells = (f"{each.mean:.1f} ± {each.margin:.1f}" for each in estimates)
        print(f"| `{variant}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run_alone(listening_gap)
