"""The `export_posttrain` command."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bridge.cli import options
from bridge.cli.program import run_alone
from bridge.cli.running import Running
from cogsuite.core.registry import game_names, load_game
from cogsuite.language.own_wording import read_selection
from cogsuite.play.table import TURN_SECONDS
from cogsuite.runs.runner import CONCURRENCY, needs_calls
from cogsuite.runs.source import find_source
from export.corpus import export, refuse_existing
from export.posttrain import CorpusPlan
from export.unfinished import UnfinishedExport

_IN_ORDER = "GAMES, then the original's: for chorus FIRST_SEED VARIANT FIRST_PROMPT_SEED, for \
tribunal VARIANT WORDING PROMPT_SEED. Each has a named option too."


def export_posttrain(
    output: Annotated[Path, Argument(help="A new folder")],
    arguments: Annotated[list[str] | None, Argument(metavar="GAMES ...", help=_IN_ORDER)] = None,
    game: Annotated[str, Option(help="The game's name")] = "chorus",
    games: Annotated[int | None, Option("--games", "--episodes", help="At least 10")] = None,
    first_seed: Annotated[
        int | None, Option("--seed", "--first-seed", help="Seeds run on from here  [default: 1]")
    ] = None,
    variant: Annotated[str | None, Option(help="[default: standard]")] = None,
    prompt_variant: Annotated[str | None, Option(help="A wording, mixed, or a file")] = None,
    prompt_seed: Annotated[int | None, Option(help="Where mixed starts; 0 by default")] = None,
    teacher: Annotated[str | None, Option(help="Any policy  [default: the fallback]")] = None,
    role: Annotated[list[str] | None, Option(help="Keep only these roles' moves")] = None,
    others: options.Others = None,
    min_score: Annotated[float | None, Option(help="Keep only seats that score this much")] = None,
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    strategy: options.Strategy = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    workers: options.WorkerCount = None,
    ray: options.Ray = None,
    concurrency: options.Concurrency = CONCURRENCY,
    new_source: options.NewSource = False,
    allow_dirty: Annotated[
        bool, Option("--allow-dirty", help="Export from a checkout with changes, and record that")
    ] = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    dry_run: options.DryRun = False,
    at_stake: Annotated[
        bool, Option("--at-stake", help="Keep only moves that bear on the seat's own score")
    ] = False,
    reasoning: Annotated[
        bool, Option("--reasoning", help="Put the teacher's working before its move")
    ] = False,
    trajectories: Annotated[bool, Option(help="Write trajectories.jsonl, which is large")] = True,
) -> None:
    """Play games with a teacher, and write its moves as a corpus for post-training.

    Example: export_posttrain corpus 10 1 standard 0
    """
    named = {
        "games": games,
        "first_seed": first_seed,
        "variant": variant,
        "prompt_variant": prompt_variant,
        "prompt_seed": prompt_seed,
    }
    given = _read_arguments(named, game, arguments or [])
    if prompt_variant == "mixed":
        given.setdefault("prompt_seed", 0)
    if min_score is not None and not math.isfinite(min_score):
        raise ValueError(f"--min-score must be a finite number, not {min_score}")
    variant = given.setdefault("variant", "standard")
    chosen, config = options.configure(game, variant, settings, rounds=rounds, bars=bars)
    plan = CorpusPlan(
        chosen,
        config,
        find_source(),
        teacher=teacher or chosen.fallback,
        selection=read_selection(given.pop("prompt_variant", "canonical")),
        strategy=options.read_strategy(strategy),
        roles=options.roles(role),
        others=others,
        min_score=min_score,
        turn_seconds=turn_seconds,
        at_stake=at_stake,
        reasoning=reasoning,
        trajectories=trajectories,
        **given,
    )
    refuse_existing(output)
    if plan.source.dirty and not (allow_dirty or dry_run):
        raise ValueError("the checkout has uncommitted changes; commit them, or pass --allow-dirty")
    folder = UnfinishedExport(output, plan, new_source=new_source) if plan.calls_models else None
    pays = folder or any(map(needs_calls, plan.policies))
    running = Running(workers, ray, concurrency, cache, token_cap if pays else None, dry_run)
    with running.runner(folder, plan.policies, plan.games) as runner:
        runner.prepare(plan.policies)
        if folder:
            folder.play(runner)
        if dry_run:
            return
        manifest = folder.finish() if folder else export(output, plan, runner)
    print(f"train={manifest['train_examples']} validation={manifest['validation_examples']}")
    for split in ("train", "validation"):
        if not manifest[f"{split}_examples"]:
            options.console(stderr=True).print(
                f"{split}.jsonl is empty: each move was filtered, repaired or fell back"
            )


def _read_arguments(named: dict[str, Any], game: str, arguments: list[str]) -> dict[str, Any]:
    """Each original has an order of its own, so a misfit may be another game's command line."""
    try:
        return _merge(named, game, arguments)
    except ValueError as error:
        for other in game_names():
            with suppress(ValueError):
                variant = _merge(named, other, arguments).get("variant", "standard")
                load_game(other).config.of(variant)
                error.add_note(f"(for {load_game(other).title}'s order, add --game {other})")
        raise


def _merge(named: dict[str, Any], game: str, arguments: list[str]) -> dict[str, Any]:
    order = "games", *load_game(game).formats.export_arguments
    if len(arguments) > len(order):
        raise ValueError(f"too many arguments; {game} takes OUTPUT {' '.join(order).upper()}")
    given = {key: value for key, value in named.items() if value is not None}
    for key, text in zip(order, arguments, strict=False):
        name = key
        if key == "first_prompt_seed":  # giving one is how that command line asks for mixed
            name = "prompt_seed"
            given.setdefault("prompt_variant", "mixed")
        if name in given:
            raise ValueError(f"{key.upper()} is given both in its place and by name")
        is_number = name in ("games", "first_seed", "prompt_seed")
        if is_number and not text.isdecimal():
            raise ValueError(
                f"{key.upper()} must be a whole number, not {text!r}; "
                f"{game} takes OUTPUT {' '.join(order).upper()}"
            )
        given[name] = int(text) if is_number else text
    if "games" not in given:
        raise ValueError("say how many GAMES to play, after OUTPUT or with --games")
    return given


def main() -> None:
    run_alone(export_posttrain)
