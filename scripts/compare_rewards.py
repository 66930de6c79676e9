"""Does paying each Chorus voice its credit make a better piece than paying everyone the piece?

Trains `cantus` under three rewards, with the same budget and seeds, and scores the pieces. Run it
again to resume.
"""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from matplotlib.figure import Figure

import cogsuite
from chorus_env import GAME
from cogsuite.evaluation.intervals import estimate
from cogsuite.kernels import Array
from cogsuite.play.batch import play_out
from cogsuite.training import curves

REWARDS: dict[str, dict[str, Any]] = {
    "the piece": {"reward": "piece"},
    "leave-one-out credit": {},
    "Shapley credit": {"credit": "shapley"},
}
CONFIG = GAME.config.of("cantus")


def main(
    out: Path,
    seeds: Annotated[int, typer.Option(min=2, max=6, help="Runs for each reward")] = 3,
    steps: Annotated[int, typer.Option(min=1, help="Moves in each run")] = 1_000_000,
    games: Annotated[int, typer.Option(min=2, help="Validation episodes for each score")] = 1000,
    device: Annotated[str, typer.Option(help="Where torch learns")] = "cpu",
) -> None:
    deals = cogsuite.successive(0, games, "validation")
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    table = ["| Reward | Own team | Cross-play | Change in cross-play |", "|---|---:|---:|---:|"]
    for index, (name, settings) in enumerate(REWARDS.items()):
        runs = cogsuite.train(
            GAME,
            out / name.replace(" ", "-").lower(),
            variant="cantus",
            self_play=True,
            seeds=range(seeds),
            recipe={"steps": steps, "selves": 4},
            device=device,
            resume=True,
            **settings,
        )
        curves.draw_band(axes, [run.history.selves for run in runs], "piece", name, index)
        voices = [cogsuite.make_policy(run.policy, GAME, CONFIG) for run in runs]
        own = np.array([pieces([each] * GAME.seats, deals) for each in voices])
        mixed = cross_play(voices, deals)
        cells = own.mean(axis=1), mixed, mixed - own.mean(axis=0)
        table.append(f"| {name[0].upper()}{name[1:]} | {' | '.join(map(with_margin, cells))} |")

    blind = pieces([cogsuite.make_policy("blind", GAME, CONFIG)] * GAME.seats, deals).mean()
    axes.axhline(blind, color="grey", linewidth=1, label="blind")
    axes.set(title=curves.BAND.format(seeds), xlabel="millions of steps", ylabel="mean piece")
    axes.legend(title="Each voice is paid")
    axes.grid(alpha=0.3)
    figure.savefig(out / "rewards.png", dpi=110)
    (out / "rewards.md").write_text("\n".join(table) + "\n")
    print(*table, sep="\n")
    print(
        "The own team's 95% interval is over seeds. The others are over episodes, for these runs."
    )


def pieces(voices: list[Any], deals: Array) -> Array:
    return GAME.summarise(play_out(GAME, CONFIG, voices, deals))["piece"]


def cross_play(runs: list[Any], deals: Array) -> Array:
    """The deals are shared among all the teams that draw on as many runs as four voices can."""
    most = min(len(runs), GAME.seats)
    teams = [list(team) for team in product(runs, repeat=GAME.seats) if len(set(team)) == most]
    shares = zip(teams, np.array_split(deals, len(teams)), strict=True)
    return np.concatenate([pieces(team, share) for team, share in shares if len(share)])


def with_margin(values: Array) -> str:
    found = estimate(values)
    return f"{found.mean:.1f} ± {found.margin:.1f}"


if __name__ == "__main__":
    typer.run(main)
