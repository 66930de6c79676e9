"""`cogsuite solve`."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from rich import box
from rich.table import Column, Table
from typer import Argument, Option

from bridge.cli import options
from bridge.cli.running import Running
from bridge.cli.tables import with_margin
from cogsuite.base.files import replacing
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.core.registry import game_names, load_game
from cogsuite.core.solution import Solution, Value
from cogsuite.evaluation.audit import AuditFolder, AuditPlan
from cogsuite.evaluation.audit.plan import USUAL_GAMES
from cogsuite.language.own_wording import read_selection
from cogsuite.language.wording import COMPACT, Wording
from cogsuite.play.others import policies_by_role
from cogsuite.play.table import TURN_SECONDS
from cogsuite.policies.names import public_name
from cogsuite.policies.policy import AnyPolicy
from cogsuite.runs.runner import CONCURRENCY
from cogsuite.runs.source import find_source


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
    out: Annotated[
        Path | None, Option(help="A folder for the report and the replies; a rerun resumes it")
    ] = None,
    prompt_variant: options.PromptVariant = COMPACT,
    games: Annotated[
        int,
        Option("--games", "--episodes", help="To replay each attack, if a model's answers vary"),
    ] = USUAL_GAMES,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    concurrency: options.Concurrency = CONCURRENCY,
    new_source: options.NewSource = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    dry_run: options.DryRun = False,
) -> None:
    """Print the exact value of a table, and what each role would gain by deviating.

    A language model is asked once about each view that the solver needs.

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
    if prompt_variant == "mixed":
        raise ValueError("a model is solved in one wording; name one, or a file")
    wording = Wording.choose(read_selection(prompt_variant), split="validation")
    table = public_name(policy or game.fallback)
    plan = AuditPlan(game, config, by_role, table, wording, turn_seconds, games)
    folder = AuditFolder(out, plan, find_source()._asdict(), new_source=new_source) if out else None
    running = Running(1, None, concurrency, cache, token_cap, dry_run, as_json)
    with running.runner(folder, by_role, plan.calls) as runner:
        if (audited := plan.run(runner)) is None:
            if more := plan.most_replay_calls:
                note = f"If a model's answers vary, up to {more:,} more calls replay the attacks."
                options.console(stderr=True).print(note)
            return
        if folder:
            folder.publish(audited)
            options.console(stderr=True).print(f"Saved {folder.path / 'report.html'}.")
    found = audited.solution
    if as_json:
        print(json.dumps(audited.results, indent=2))
    else:
        sampled = found.sampled_games
        basis = f"{sampled:,} sampled games" if sampled else f"all {found.deals:,} deals"
        _show(f"{game.title}, {table}, {basis}", found, audited.results)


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


def _show(title: str, found: Solution[Value], results: Json) -> None:
    columns = (Column(heading, justify="right") for heading in ("value", "deviating", "gain"))
    roles = Table("role", *columns, box=box.SIMPLE_HEAD)
    inexact = "about " if "replayed" in results else "at least "  # noise only adds to a gain
    rows = zip(found.roles, found.value.scores, found.gains, found.exact, strict=True)
    for role, score, gain, exact in rows:
        bound = "" if exact else inexact
        roles.add_row(role, f"{score:.4f}", f"{bound}{score + gain:.4f}", f"{bound}{gain:.4f}")
    bound = "" if all(found.exact) else inexact
    options.console().print(
        title,
        roles,
        f"exploitability (the sum of the gains): {bound}{found.exploitability:.4f}",
        *(_measure(key, results) for key in found.value.measures),
        *_about_models(results),
        "\nAssumptions",
        *(f"- {each}" for each in found.assumptions),
        sep="\n",
    )


def _measure(key: str, results: Json) -> str:
    attacked = (
        f"; {each[key]:.4f} if the {role} attacks" for role, each in results["under_attack"].items()
    )
    return f"{key.replace('_', ' ')}: {results['measures'][key]:.4f}{''.join(attacked)}"


def _about_models(results: Json) -> Iterator[str | Table]:
    for role, row in results.get("asked", {}).items():
        yield (
            f"\nAs the {role}, {row['policy']} was asked about {row['views']:,} views, and "
            f"{row['unusable']:,} of its replies were unusable. It changed {row['changed']} of the "
            f"{row['rechecked']} answers that were asked for again."
        )
    if replayed := results.get("replayed"):
        columns = (Column(each, justify="right") for each in (*results["roles"], "gain"))
        table = Table("attacker", *columns, title="Scores with fresh calls", box=box.SIMPLE_HEAD)
        for name, row in replayed.items():
            figures = [*row["scores"].values(), *filter(None, [row.get("gain")])]
            cells = (with_margin(each["mean"], *each["ci95"]) for each in figures)
            table.add_row("none" if name == "given" else name, *cells)
        yield table
