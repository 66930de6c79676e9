"""`cogsuite solve`."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from rich import box
from rich.table import Column, Table
from typer import Argument, Option

from bridge.cli import options
from cogsuite.base.files import replacing
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.registry import game_names, load_game
from cogsuite.core.solution import Solution, Value
from cogsuite.play.others import policies_by_role
from cogsuite.policies.policy import AnyPolicy


def solve(
    name: Annotated[
        str | None, Argument(metavar="GAME", help="By default, the game that can be solved exactly")
    ] = None,
    policy: Annotated[
        str | None,
        Option(help="The table: one policy, or ROLE=POLICY pairs joined by commas"),
    ] = None,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    efg: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Also write the game's tree in Gambit's format, if it is small"
        ),
    ] = None,
) -> None:
    """Print the exact value of a table, and what each role would gain by deviating.

    The policies must be numeric, and any that mix their moves must give their chances.

    Example: cogsuite solve tribunal --policy juror=bayes
    """

    def seat(name: str) -> tuple[Game, Config, list[AnyPolicy]]:
        game, config = options.configure(name, variant, settings, rounds=rounds)
        return game, config, policies_by_role(policy, game, config)

    game, config, by_role = seat(name or _only_fit(seat))
    if not (game.solver and game.solver.solve):
        raise ValueError(
            f"{game.title} has no exact solver; solve {' or '.join(_solvable())}, "
            "or estimate its scores with `cogsuite eval`"
        )
    if efg:
        if not game.solver.efg:
            raise ValueError(f"{game.title} cannot write its tree; leave out --efg")
        lines = game.solver.efg(config)
        with replacing(efg) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(lines)
    table = policy or game.fallback
    found = game.solver.solve(by_role)
    if as_json:
        asked = {"game": game.name, "settings": config.model_dump(), "policy": table}
        print(json.dumps(asked | found.to_json(), indent=2))
    else:
        games = found.sampled_games
        basis = f"{games:,} sampled games" if games else f"all {found.deals:,} deals"
        _show(f"{game.title}, {table}, {basis}", found)


def _only_fit(seat: Callable[[str], object]) -> str:
    """Of the games with a solver, the one that has these settings and policies."""
    names = _solvable()
    if len(names) > 1:
        fitting = []
        for name in names:
            with suppress(ValueError):
                seat(name)
                fitting.append(name)
        if len(fitting) != 1:
            raise ValueError(f"name the game to solve: {' or '.join(fitting or names)}")
        names = fitting
    return names[0]


def _solvable() -> list[str]:
    games = map(load_game, game_names())
    return [game.name for game in games if game.solver and game.solver.solve]


def _show(title: str, found: Solution[Value]) -> None:
    columns = (Column(heading, justify="right") for heading in ("value", "deviating", "gain"))
    roles = Table("role", *columns, box=box.SIMPLE_HEAD)
    rows = zip(found.roles, found.value.scores, found.gains, found.exact, strict=True)
    for role, score, gain, exact in rows:
        bound = "" if exact else "at least "
        roles.add_row(role, f"{score:.4f}", f"{bound}{score + gain:.4f}", f"{bound}{gain:.4f}")
    bound = "" if all(found.exact) else "at least "
    options.console().print(
        title,
        roles,
        f"exploitability (the sum of the gains): {bound}{found.exploitability:.4f}",
        *(f"{key.replace('_', ' ')}: {mean:.4f}" for key, mean in found.value.measures.items()),
        "\nAssumptions",
        *(f"- {each}" for each in found.assumptions),
        sep="\n",
    )
