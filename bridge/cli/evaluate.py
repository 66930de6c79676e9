"""`cogsuite eval`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from bridge.cli import options
from bridge.cli.running import Running, stop_if_unfinished
from bridge.cli.tables import interval_cells, new_table
from cogsuite.base.seeds import check_split, successive
from cogsuite.core.episode import Json
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.limits import about_limits
from cogsuite.evaluation.one_seat import NUMERIC_GAMES, QUANTILES, EvalFolder, usual_games
from cogsuite.kernels import Array
from cogsuite.language.own_wording import read_selection
from cogsuite.language.wording import Wording
from cogsuite.play.others import load_others
from cogsuite.play.seating import role_index
from cogsuite.play.table import CONDUCT, TURN_SECONDS
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from cogsuite.runs.runner import CONCURRENCY
from cogsuite.runs.source import find_source

SPOKEN_EPISODES, MAX_EPISODES = 20, 100_000_000


def evaluate(
    name: options.GameName,
    policy: Annotated[list[str], Option(help="A policy to score; repeat it to compare several")],
    role: options.Role = None,
    others: options.Others = None,
    episodes: Annotated[
        int | None,
        Option(
            "--episodes",
            "--games",
            min=1,
            max=MAX_EPISODES,
            help=f"Games for each policy: {NUMERIC_GAMES:,}, fewer for a policy that searches, "
            f"or {SPOKEN_EPISODES} in words",
        ),
    ] = None,
    seed: Annotated[int, Option(help="Games are the successive seeds from here")] = 0,
    split: options.Split = "validation",
    out: Annotated[
        Path | None, Option(help="A folder that keeps the run; the same command resumes it")
    ] = None,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    prompt_variant: options.PromptVariant = "canonical",
    prompt_seed: options.PromptSeed = None,
    strategy: options.Strategy = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    on_invalid: options.OnInvalid = None,
    workers: options.WorkerCount = None,
    ray: options.Ray = None,
    concurrency: options.Concurrency = CONCURRENCY,
    new_source: options.NewSource = False,
    as_json: options.AsJson = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    dry_run: options.DryRun = False,
    at_stake: Annotated[
        bool, Option("--at-stake", help="Ask a model only for moves that bear on its own score")
    ] = False,
    all_seats: Annotated[
        bool, Option("--all-seats", help="Seat the policy in every seat of its role")
    ] = False,
) -> None:
    """Score policies in one seat, all on the same games.

    Example: cogsuite eval tribunal --policy tally --policy hedge --role juror
    """
    game, config = options.configure(name, variant, settings, rounds=rounds, bars=bars)
    side = check_split(split)
    loaded = load_others(others, game, config)
    evaluation = Evaluation(
        game,
        config,
        role_index(role, game),
        loaded,
        Wording.choose(read_selection(prompt_variant), prompt_seed, side),
        options.read_strategy(strategy),
        turn_seconds,
        concurrency,
        at_stake,
        on_invalid,
        all_seats,
    )
    policies = {each: make_policy(each, game, config) for each in policy}
    scored, everyone = list(policies.values()), [*policies.values(), *loaded.policies]
    games = episodes or usual_games(everyone, SPOKEN_EPISODES)
    seeds, folder = successive(seed, games, side), None
    if out:
        source = find_source()._asdict()
        folder = EvalFolder(
            out, evaluation, scored, (seed, games, side), source, new_source=new_source
        )
    running = Running(workers, ray, concurrency, cache, token_cap, dry_run, as_json)
    with running.runner(folder, everyone, games * len(scored)) as runner:
        found = (folder.evaluation if folder else evaluation).score(scored, seeds, runner, folder)
        if dry_run:
            return
        if folder:
            folder.write_results(folder.header | {"policies": found})
    rows = [found[list(policies).index(each)] for each in policy]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif played := [row for row in rows if row["episodes"]]:
        show_scores(f"{game.title}, {games:,} {split} games", played)
        show_regret(played)
        if not all(isinstance(each, NumericPolicy) for each in everyone):
            show_conduct(played)
    ends = [(row["policy"], row["episodes"], row.get("failure")) for row in found]
    stop_if_unfinished(ends, games, "games", bool(out or cache))


def score(evaluation: Evaluation, policies: Mapping[str, AnyPolicy], seeds: Array) -> list[Json]:
    """A row for each policy, under the name that it has here."""
    scored = list(policies.values())
    with Running().runner(None, scored, len(seeds) * len(scored)) as runner:
        rows = evaluation.score(scored, seeds, runner)
    return [row | {"policy": name} for name, row in zip(policies, rows, strict=True)]


def show_scores(title: str, rows: list[Json]) -> None:
    table = new_table(title, "role", "games", "mean", "95% interval")
    for row in rows:
        roles = row["by_role"]
        if len(roles) > 1:
            table.add_row(row["policy"], "all", *interval_cells(row), style="bold")
        for role, found in roles.items():
            table.add_row("" if len(roles) > 1 else row["policy"], role, *interval_cells(found))
    notes = [f"{row['policy']}: {sentence}" for row in rows for sentence in about_limits(row)]
    options.console().print(table, *notes, sep="\n")


def show_regret(rows: list[Json]) -> None:
    title = "Regret: expected score below the best possible"
    table = new_table(title, "games", "mean", "95% interval", "games saved")
    for row in rows:
        if regret := row["regret"]:
            ratio = regret["games_ratio"]
            table.add_row(
                row["policy"], *interval_cells(regret, 4), f"{ratio:,.1f}x" if ratio else "-"
            )
    if table.row_count:
        options.console().print(table)
    if gaps := {row["policy"]: row["gap"] for row in rows if "gap" in row}:
        _show_gaps(gaps)


def _show_gaps(gaps: Mapping[str, Json]) -> None:
    table = new_table("Share of the gap that was closed", "share", "95% interval")
    for name, gap in gaps.items():
        share, low, high = (
            "-" if x is None else f"{x:z.1%}" for x in (gap["closed"], *gap["ci95"])
        )
        table.add_row(name, share, f"{low} to {high}")
    note = (
        f"The best possible score is {gap['alone']:.4f} for a seat alone, "
        f"and {gap['pooled']:.4f} for seats that pool what they know."
    )
    options.console().print(table, note, sep="\n")


def show_conduct(rows: list[Json]) -> None:
    spread = new_table("Distribution of scores", *QUANTILES)
    conduct = new_table("How the moves came about", *(key.replace("_", "\n") for key in CONDUCT))
    unaided = new_table(
        "Games completed with no fallback", "share", "games", "mean", "95% interval"
    )
    notes = []
    for row in rows:
        name = row["policy"]
        spread.add_row(name, *(f"{value:.3f}" for value in row["distribution"].values()))
        conduct.add_row(name, *(f"{row.get(key, 0):,}" for key in CONDUCT))
        own = interval_cells(row["unaided"]) if row["unaided"] else ("0", "-", "-")
        unaided.add_row(name, f"{row['completion']:.0%}", *own)
        for key in ("input_tokens", "output_tokens", "others_fallbacks"):
            if row.get(key):
                notes.append(f"{name}: {row[key]:,} {key.replace('_', ' ')}")
    options.console().print(spread, conduct, unaided, *notes, sep="\n")
