"""`cogsuite eval`."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated

from rich.progress import Progress
from typer import Option

from bridge.cli import options
from bridge.cli.spending import make_meter, show_forecast
from bridge.cli.tables import interval_cells, new_table
from cogsuite.base.errors import FailedCalls
from cogsuite.base.seeds import check_split, successive
from cogsuite.core.episode import Json
from cogsuite.evaluation import Evaluation, Unfinished
from cogsuite.evaluation.one_seat import QUANTILES
from cogsuite.kernels import Array
from cogsuite.language.own_wording import read_selection
from cogsuite.language.text import without_login
from cogsuite.language.wording import Wording
from cogsuite.play.seating import policies_by_role, role_index
from cogsuite.play.table import CONDUCT, TURN_SECONDS
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import AnyPolicy
from cogsuite.runs.meter import DryRun, Meter
from cogsuite.runs.workers import Workers, suited

NUMERIC_EPISODES, SPOKEN_EPISODES, MAX_EPISODES = 10_000, 20, 100_000_000
_NO_GAMES = {"episodes": 0, "mean": None, "ci95": [None, None]}


def evaluate(
    name: options.GameName,
    policy: Annotated[list[str], Option(help="A policy to score; repeat it to compare several")],
    role: options.Role = None,
    others: options.Others = None,
    episodes: Annotated[
        int | None,
        Option(
            min=1,
            max=MAX_EPISODES,
            help=f"Games for each policy: {NUMERIC_EPISODES:,}, fewer for a policy that searches, "
            f"or {SPOKEN_EPISODES} in words",
        ),
    ] = None,
    seed: Annotated[int, Option(help="Games are the successive seeds from here")] = 0,
    split: Annotated[str, Option(help="validation or train")] = "validation",
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    prompt_variant: options.PromptVariant = "canonical",
    prompt_seed: options.PromptSeed = None,
    strategy: options.Strategy = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    workers: options.WorkerCount = None,
    ray: options.Ray = None,
    concurrency: Annotated[int, Option(min=1, max=1024, help="Model games at once")] = 8,
    as_json: options.AsJson = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    dry_run: options.DryRun = False,
    at_stake: Annotated[
        bool, Option("--at-stake", help="Ask a model only for moves that bear on its own score")
    ] = False,
) -> None:
    """Score policies in one seat, all on the same games.

    Example: cogsuite eval tribunal --policy tally --policy hedge --role juror
    """
    game, config = options.configure(name, variant, settings, rounds=rounds, bars=bars)
    side = check_split(split)
    evaluation = Evaluation(
        game,
        config,
        role_index(role, game),
        policies_by_role(others, game, config),
        Wording.choose(read_selection(prompt_variant), prompt_seed, side),
        options.read_strategy(strategy),
        turn_seconds,
        concurrency,
        at_stake,
    )
    policies = {each: make_policy(each, game, config) for each in policy}
    numeric = all(map(evaluation.is_numeric, policies.values()))
    usual = default_episodes([*policies.values(), *evaluation.others])
    seeds = successive(seed, episodes or (usual if numeric else SPOKEN_EPISODES), side)
    if dry_run:
        rehearsal = DryRun(cache)
        for each in policies.values():
            evaluation.rehearse(each, seeds, rehearsal)
        show_forecast(rehearsal.forecast, as_json)
        return
    meter = make_meter(cache, token_cap)
    with options.choose_workers(workers, ray) as pool:
        suited(pool, [*policies.values(), *evaluation.others])  # refuses before any game is played
        scored = dict(zip(policies, score(evaluation, policies, seeds, pool, meter), strict=True))
    rows = [scored[each] for each in policy]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif played := [row for row in rows if row["episodes"]]:
        show_scores(f"{game.title}, {len(seeds):,} {split} games", played)
        show_regret(played)
        if not numeric:
            show_conduct(played)
    if unfinished := [row for row in scored.values() if "failure" in row]:
        raise FailedCalls(
            ". ".join(
                f"{row['policy']} is scored on only {row['episodes']:,} of {len(seeds):,} games, "
                f"as {row['failure']}"
                for row in unfinished
            )
            + (f"; repeat the command to go on from the replies in {cache}" if cache else "")
        )


def default_episodes(policies: Iterable[AnyPolicy]) -> int:
    """For a numeric table. A slow policy asks for fewer with its own `default_episodes`."""
    return min(each.default_episodes or NUMERIC_EPISODES for each in policies)


def score(
    evaluation: Evaluation,
    policies: Mapping[str, AnyPolicy],
    seeds: Array,
    workers: Workers = 1,
    meter: Meter | None = None,
) -> list[Json]:
    """A row for each policy. One whose games failed calls left unfinished has a `failure`."""
    console = options.console(stderr=True)
    asks_a_person = any(each.origin == "human" for each in (*policies.values(), *evaluation.others))
    quiet = asks_a_person or not console.is_terminal
    with Progress(console=console, transient=True, disable=quiet) as progress:
        task = progress.add_task("Playing", total=len(seeds) * len(policies))
        advance = partial(progress.advance, task)

        def row(policy: AnyPolicy) -> Json:
            try:
                outcomes = evaluation.run(policy, seeds, advance, workers, meter)
            except Unfinished as error:
                found = evaluation.summary(error.outcomes) if error.outcomes else _NO_GAMES
                return found | {"failure": str(error)}
            return evaluation.summary(outcomes)

        return [{"policy": without_login(name), **row(each)} for name, each in policies.items()]


def show_scores(title: str, rows: list[Json]) -> None:
    table = new_table(title, "role", "games", "mean", "95% interval")
    for row in rows:
        roles = row["by_role"]
        if len(roles) > 1:
            table.add_row(row["policy"], "all", *interval_cells(row), style="bold")
        for role, found in roles.items():
            table.add_row("" if len(roles) > 1 else row["policy"], role, *interval_cells(found))
    options.console().print(table)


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
        conduct.add_row(name, *(f"{row[key]:,}" for key in CONDUCT))
        own = interval_cells(row["unaided"]) if row["unaided"] else ("0", "-", "-")
        unaided.add_row(name, f"{row['completion']:.0%}", *own)
        for key in ("input_tokens", "output_tokens", "others_fallbacks"):
            if row.get(key):
                notes.append(f"{name}: {row[key]:,} {key.replace('_', ' ')}")
    options.console().print(spread, conduct, unaided, *notes, sep="\n")
