"""Can jurors who never met understand each other?

Scores trained policies with their own kind, and in juries whose seats come from different runs:

python scripts/cross_play.py runs/witnesses/seed-0 runs/witnesses/seed-1 runs/witnesses/seed-2
"""

from collections.abc import Sequence
from itertools import permutations
from typing import Annotated

import numpy as np
import typer

import cogsuite
from cogsuite.evaluation.intervals import estimate
from cogsuite.kernels import Array
from cogsuite.play.batch import Batch
from cogsuite.policies.names import make_numeric
from tribunal_env import GAME
from tribunal_env.rules import JUROR, JURORS, SIDES

CONFIG = GAME.config.of("witnesses")


def main(
    runs: Annotated[list[str], typer.Argument(help="Three or more policies")],
    games: Annotated[int, typer.Option(min=2, help="Validation episodes for each jury")] = 10_000,
) -> None:
    if len(runs) < JURORS:
        raise typer.BadParameter(f"a jury of strangers needs at least {JURORS} policies")
    seeds = cogsuite.successive(0, games, "validation")
    policies = [make_numeric(each, GAME, CONFIG) for each in runs]
    rows = {
        name: accuracy([each] * JURORS, seeds) for name, each in zip(runs, policies, strict=True)
    }
    juries = permutations(policies, JURORS)
    rows["cross-play"] = np.mean([accuracy(jury, seeds) for jury in juries], axis=0)
    for name, right in rows.items():
        found = estimate(right)
        print(f"{name}: {found.mean:.3f} ({found.low:.3f} to {found.high:.3f})")


def accuracy(jury: Sequence[cogsuite.NumericPolicy], seeds: Array) -> Array:
    """The share of right votes in each episode, beside `tally` advocates."""
    batch, rows = Batch(GAME, CONFIG, len(seeds)), np.arange(len(seeds))
    advocates = [make_numeric("tally", GAME, CONFIG)] * len(GAME.roles)
    batch.start(seeds)
    seats = batch.field("order")[:, SIDES:].T
    while not batch.games["done"].all():
        actions = batch.choose(advocates, batch.pending() & (batch.field("role") != JUROR))
        for juror, its_seats in zip(jury, seats, strict=True):
            actions[rows, its_seats] = batch.ask(juror, rows, its_seats)
        batch.play(actions)
    right: Array = (1 + batch.field("score")[rows, seats[0]]) / 2
    return right


if __name__ == "__main__":
    typer.run(main)
