"""`cogsuite eval`."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated

from rich import box
from rich.progress import Progress
from rich.table import Column, Table
from typer import Option

from bridge.cli import options
from cogsuite.episode import Json
from cogsuite.evaluation import QUANTILES, Evaluation
from cogsuite.kernel import Array
from cogsuite.lineup import make_policy, policies_by_role, role_index
from cogsuite.policy import AnyPolicy
from cogsuite.seeds import check_split, successive
from cogsuite.table import CONDUCT, TURN_SECONDS
from cogsuite.wording import Wording

NUMERIC_EPISODES, SPOKEN_EPISODES, MAX_EPISODES = 10_000, 20, 100_000_000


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
    concurrency: Annotated[int, Option(min=1, max=1024, help="Model games at once")] = 8,
    as_json: options.AsJson = False,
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
        Wording.choose(prompt_variant, prompt_seed, side),
        options.read_strategy(strategy),
        turn_seconds,
        concurrency,
    )
    policies = {each: make_policy(each, game, config) for each in policy}
    numeric = all(map(evaluation.is_numeric, policies.values()))
    usual = default_episodes([*policies.values(), *evaluation.others])
    seeds = successive(seed, episodes or (usual if numeric else SPOKEN_EPISODES), side)
    scored = {row["policy"]: row for row in score(evaluation, policies, seeds)}
    rows = [scored[each] for each in policy]
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    show_scores(f"{game.title}, {len(seeds):,} {split} games", rows)
    show_regret(rows)
    if not numeric:
        show_conduct(rows)


def default_episodes(policies: Iterable[AnyPolicy]) -> int:
    """For a numeric table. A slow policy asks for fewer with its own `default_episodes`."""
    return min(getattr(each, "default_episodes", NUMERIC_EPISODES) for each in policies)


def score(evaluation: Evaluation, policies: Mapping[str, AnyPolicy], seeds: Array) -> list[Json]:
    console = options.console(stderr=True)
    asks_a_person = any(each.origin == "human" for each in (*policies.values(), *evaluation.others))
    quiet = asks_a_person or not console.is_terminal
    with Progress(console=console, transient=True, disable=quiet) as progress:
        task = progress.add_task("Playing", total=len(seeds) * len(policies))
        outcomes = {
            name: evaluation.run(policy, seeds, lambda games: progress.advance(task, games))
            for name, policy in policies.items()
        }
    return [{"policy": name, **evaluation.summary(each)} for name, each in outcomes.items()]


def _table(title: str, *headings: str) -> Table:
    columns = (Column(heading, justify="right") for heading in headings)
    return Table(Column("policy", overflow="fold"), *columns, title=title, box=box.SIMPLE_HEAD)


def _estimate(found: Json, places: int = 3) -> tuple[str, str, str]:
    low, high = found["ci95"]
    interval = "-" if low is None else f"{low:.{places}f} to {high:.{places}f}"
    return f"{found['episodes']:,}", f"{found['mean']:.{places}f}", interval


def show_scores(title: str, rows: list[Json]) -> None:
    table = _table(title, "role", "games", "mean", "95% interval")
    for row in rows:
        roles = row["by_role"]
        if len(roles) > 1:
            table.add_row(row["policy"], "all", *_estimate(row), style="bold")
        for role, found in roles.items():
            table.add_row("" if len(roles) > 1 else row["policy"], role, *_estimate(found))
    options.console().print(table)


def show_regret(rows: list[Json]) -> None:
    title = "Regret: expected score below the best possible"
    table = _table(title, "games", "mean", "95% interval", "games saved")
    for row in rows:
        if regret := row["regret"]:
            ratio = regret["games_ratio"]
            table.add_row(row["policy"], *_estimate(regret, 4), f"{ratio:,.1f}x" if ratio else "-")
    if table.row_count:
        options.console().print(table)


def show_conduct(rows: list[Json]) -> None:
    spread = _table("Distribution of scores", *QUANTILES)
    conduct = _table("How the moves came about", *(key.replace("_", "\n") for key in CONDUCT))
    unaided = _table("Games completed with no fallback", "share", "games", "mean", "95% interval")
    notes = []
    for row in rows:
        name = row["policy"]
        spread.add_row(name, *(f"{value:.3f}" for value in row["distribution"].values()))
        conduct.add_row(name, *(f"{row[key]:,}" for key in CONDUCT))
        own = _estimate(row["unaided"]) if row["unaided"] else ("0", "-", "-")
        unaided.add_row(name, f"{row['completion']:.0%}", *own)
        for key in ("input_tokens", "output_tokens", "others_fallbacks"):
            if row.get(key):
                notes.append(f"{name}: {row[key]:,} {key.replace('_', ' ')}")
    options.console().print(spread, conduct, unaided, *notes, sep="\n")
