"""`cogsuite arena`."""

import json
from pathlib import Path
from typing import Annotated

from rich import box
from rich.table import Column, Table
from typer import Option

from bridge.cli import options
from bridge.cli.running import Running
from bridge.cli.tables import with_margin
from cogsuite.base.errors import FailedCalls
from cogsuite.base.seeds import check_split
from cogsuite.core.episode import Json
from cogsuite.language.own_wording import read_selection
from cogsuite.language.wording import Wording
from cogsuite.play.table import TURN_SECONDS
from cogsuite.runs.runner import CONCURRENCY
from cogsuite.runs.source import find_source


def arena(
    name: options.GameName,
    policy: Annotated[list[str], Option(help="A policy to rate; repeat it for each")],
    out: Annotated[Path, Option(help="The run's folder; the same command resumes it")],
    table: Annotated[
        list[str] | None,
        Option(help="One of the game's tables, or policies as in --others; by default its own"),
    ] = None,
    role: options.Roles = None,
    games: Annotated[
        int | None,
        Option(
            "--games",
            "--episodes",
            help="Seeds for each policy, role and table; by default what suits the slowest",
        ),
    ] = None,
    seed: Annotated[int, Option(help="The first of the successive seeds")] = 0,
    split: options.Split = "validation",
    replays: Annotated[int, Option(help="Replays to link for each policy, role and table")] = 1,
    workers: options.WorkerCount = None,
    ray: options.Ray = None,
    concurrency: options.Concurrency = CONCURRENCY,
    new_source: options.NewSource = False,
    prompt_variant: options.PromptVariant = "canonical",
    prompt_seed: options.PromptSeed = None,
    strategy: options.Strategy = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    on_invalid: options.OnInvalid = None,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    dry_run: options.DryRun = False,
) -> None:
    """Rate policies on the same games, in every role and against named tables of opponents.

    Example: cogsuite arena tribunal --policy tally --policy self-play --out runs/arena
    """
    from cogsuite.arena import Folder, make_plan, play, publish  # the other commands need none

    game, config = options.configure(name, variant, settings, rounds=rounds, bars=bars)
    plan = make_plan(
        game,
        policy,
        tables=table or (),
        roles=options.roles(role),
        games=games,
        seed=seed,
        split=split,
        variant=variant,
        wording=Wording.choose(read_selection(prompt_variant), prompt_seed, check_split(split)),
        strategy=options.read_strategy(strategy),
        turn_seconds=turn_seconds,
        replays=replays,
        on_invalid=on_invalid,
        **config.model_dump(),
    )
    folder = Folder(out, plan, find_source()._asdict(), new_source=new_source)
    running = Running(workers, ray, concurrency, cache, token_cap, dry_run, as_json)
    with running.runner(folder, plan.players, folder.total) as runner:
        try:
            play(folder, runner)
        except FailedCalls as error:
            raise FailedCalls(
                f"{error}. Nothing is rated until the last {folder.total - folder.finished:,} "
                f"of {folder.total:,} games are played; repeat the command to play them"
            ) from None
        if dry_run:
            return
        results = publish(folder)
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        _show(f"{game.title}, {plan.games:,} seeds at each of its tables", results)
    options.console(stderr=True).print(
        f"Saved {out / 'report.html'}, with results.json and CSV files beside it."
    )


def _show(title: str, results: Json) -> None:
    from cogsuite.arena.report import cautions

    roles = results["plan"]["roles"]
    columns = (Column(heading, justify="right") for heading in ("rating", *roles))
    names = Column("policy", overflow="fold")
    table = Table(names, *columns, title=title, box=box.SIMPLE_HEAD, collapse_padding=True)
    places = 3 if all(abs(row["mean"]) <= 1 for row in results["scores"]) else 2
    means = {(row["policy"], row["role"], row["table"]): row for row in results["scores"]}
    overall = [row for row in results["ratings"] if row["role"] == row["table"] == "all"]
    for row in sorted(overall, key=lambda row: -row["rating"]):
        scores = (_figure(means[row["policy"], role, "all"], "mean", places) for role in roles)
        table.add_row(row["policy"], _figure(row, "rating", 0), *scores)
    notes = [f"{name}: {sentence}" for name, sentence in cautions(results)]
    options.console().print(table, *notes, sep="\n")


def _figure(row: Json, key: str, places: int) -> str:
    return with_margin(row[key], row["low"], row["high"], places)
