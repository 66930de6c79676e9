"""`cogsuite play`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bridge.cli import options
from cogsuite.files import to_json, write_text
from cogsuite.lineup import PolicySpec, make_policies
from cogsuite.seeds import split_of
from cogsuite.table import TURN_SECONDS, Decision, Table
from cogsuite.text import printable
from cogsuite.wording import Wording


def play(
    name: options.GameName,
    seed: Annotated[int | None, Option(help="The game's number; random if left out")] = None,
    seats: Annotated[
        str | None,
        Option(help="Policies joined by commas, from seat 0; the fallback fills the rest"),
    ] = None,
    replay: Annotated[Path | None, Option(help="Write the replay here")] = None,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    prompt_variant: options.PromptVariant = "canonical",
    prompt_seed: options.PromptSeed = None,
    strategy: options.Strategy = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
) -> None:
    """Play one game, shown in the terminal.

    Example: cogsuite play tribunal --seed 11 --seats human,hedge --replay game.json
    """
    game, config = options.configure(name, variant, settings, rounds=rounds, bars=bars)
    names = [each.strip() for each in seats.split(",")] if seats else []
    if len(names) > game.seats:
        raise ValueError(
            f"--seats names {len(names)} policies; {game.title} has {game.seats} seats"
        )
    names += [game.fallback] * (game.seats - len(names))
    episode = game.episode(seed, names=names, **config.model_dump())
    specs: list[PolicySpec] = list(names)
    table = Table(
        episode,
        make_policies(specs, game, config),
        wording=Wording.choose(prompt_variant, prompt_seed, split_of(episode.seed)),
        strategies=[options.read_strategy(strategy)] * game.seats,
        turn_seconds=turn_seconds,
    )
    # A spectator's picture holds whispers and credits, so a person at the table gets it last.
    watching = all(policy and policy.origin != "human" for policy in table.policies)
    shown = ""
    for decisions in table.turns():
        if watching or episode.done:
            text = game.render(episode)
            print(text.removeprefix(shown + "\n"), flush=True)
            shown = text
        if watching:
            _report_trouble(decisions)
    print(f"\nSeed {episode.seed}.")
    if replay:
        write_text(replay, to_json(episode.replay()))


def _report_trouble(decisions: list[Decision]) -> None:
    for decision in decisions:
        troubles = [attempt.answer.failure or attempt.refusal for attempt in decision.attempts]
        for trouble in (*troubles, *(decision.move.repairs if decision.move else ())):
            if trouble:
                print(f"  ! {decision.view.alias}: {printable(trouble)}")
