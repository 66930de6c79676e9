"""`cogsuite compare`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from bridge.cli import options
from bridge.cli.evaluate import show_conduct, show_regret, show_scores
from bridge.cli.running import Running
from bridge.cli.tables import interval_cells, new_table
from cogsuite.base.errors import check_choice
from cogsuite.core.episode import Json
from cogsuite.runs.runner import CONCURRENCY
from cogsuite.runs.source import find_source
from export.posttrain import MIN_GAMES


def compare(
    name: options.GameName,
    model: Annotated[str, Option(help="A Hugging Face instruction model, or its folder")],
    out: Annotated[Path, Option(help="A folder; the same command resumes a stopped run in it")],
    role: Annotated[str | None, Option(help="The role or voice to learn")] = None,
    teacher: Annotated[str | None, Option(help="Any policy  [default: the fallback]")] = None,
    others: options.Others = None,
    games: Annotated[int, Option(min=MIN_GAMES, help="Games in each corpus")] = 200,
    steps: Annotated[int, Option(min=1, help="Optimiser steps for each model")] = 200,
    batch: Annotated[int, Option(min=1, help="Rows in a step")] = 4,
    learning_rate: Annotated[float, Option(min=0, max=1)] = 1e-4,
    episodes: Annotated[int, Option(min=2, help="Games under each held-out wording")] = 200,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply in play")] = 300,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Picks games and row order")] = 0,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    strategy: options.Strategy = None,
    on_invalid: options.OnInvalid = None,
    workers: Annotated[int, Option(min=1, max=3, help="Models to train at once")] = 1,
    concurrency: options.Concurrency = CONCURRENCY,
    new_source: options.NewSource = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    as_json: options.AsJson = False,
) -> None:
    """Fine-tune on one wording and on five, then play both and the original under unseen ones.

    Example: cogsuite compare tribunal --model HuggingFaceTB/SmolLM2-135M-Instruct --out runs/ab
    """
    from bridge.comparison import Comparison, ComparisonFolder

    game, config = options.configure(name, variant, settings, rounds=rounds, bars=bars)
    role = role or game.default_role or game.roles[0]
    check_choice("role", role, game.roles)
    comparison = Comparison(
        game,
        config,
        find_source(),
        variant,
        model,
        role,
        teacher or game.fallback,
        others[0] if others and len(others) == 1 else others or game.fallback,
        options.read_strategy(strategy),
        games,
        steps,
        batch,
        learning_rate,
        episodes,
        max_tokens,
        seed,
        on_invalid,
    )
    folder = ComparisonFolder(out, comparison, new_source=new_source)
    running = Running(concurrency=concurrency, cache=cache, token_cap=token_cap)
    with running.runner(folder, folder.policies, folder.total) as runner:
        report = folder.run(runner, workers)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)


def _show(report: Json) -> None:
    rows = [{"policy": f"{row['arm']}, {row['wording']}", **row} for row in report["rows"]]
    shares = new_table("Replies and games", "valid\nreplies", "95%", "games\nunaided", "95%")
    for row in rows:
        shares.add_row(
            row["policy"], *_share(row["valid_replies"]), *_share(row["completed_games"])
        )
    differences = new_table("Scores on the same games", "games", "difference", "95% interval")
    for row in report["differences"]:
        differences.add_row(f"{row['arm']} - {row['minus']}", *interval_cells(row))
    options.console().print(shares)
    show_conduct(rows)
    has_fallback = report["settings"]["on_invalid"] == "fallback"
    rule = (
        "the fallback moves for an unusable reply"
        if has_fallback
        else "an unusable reply does nothing"
    )
    show_scores(f"Scores, where {rule}", rows)
    show_regret(rows)
    options.console().print(differences)


def _share(found: Json) -> tuple[str, str]:
    low, high = found["ci95"]
    return f"{found['count']}/{found['total']}", "-" if low is None else f"{low:.0%} to {high:.0%}"
