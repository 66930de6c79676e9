"""`cogsuite play`."""

import functools
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from bridge.cli import options
from cogsuite.base.errors import FailedCalls
from cogsuite.base.files import check_writable, to_json, write_text
from cogsuite.base.seeds import SeedSource, split_of
from cogsuite.kernels import one_game
from cogsuite.language.own_wording import read_selection
from cogsuite.language.text import printable, without_login
from cogsuite.language.wording import Wording
from cogsuite.play import seating
from cogsuite.play.decision import Decision
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.names import split_names
from cogsuite.runs.runner import Runner


@one_game()
def play(
    name: options.GameName,
    seed: Annotated[int | None, Option(help="The game's number; else a validation one")] = None,
    seats: Annotated[
        str | None,
        Option(help="Policies joined by commas, from seat 0; the fallback fills the rest"),
    ] = None,
    replay: Annotated[Path | None, Option(help="Write the replay here")] = None,
    web: Annotated[
        bool, Option("--web", help="Play the human seats, or else seat 0, in the browser")
    ] = False,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    prompt_variant: options.PromptVariant = "canonical",
    prompt_seed: options.PromptSeed = None,
    strategy: options.Strategy = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    port: Annotated[
        int | None,
        Option(min=1, max=65535, help="The port for --web, such as one that ssh forwards"),
    ] = None,
    cache: Annotated[
        Path | None, Option(help="For best-response:MODEL, a folder of the model's replies")
    ] = None,
    token_cap: Annotated[
        int | None, Option(min=1, help="For best-response:MODEL, the most tokens to spend")
    ] = None,
) -> None:
    """Play one game, shown in the terminal or played in the browser.

    Example: cogsuite play tribunal --seed 11 --seats human,hedge --replay game.json
    """
    game, config = options.configure(name, variant, settings, rounds=rounds, bars=bars)
    names = split_names(seats) if seats else []
    if len(names) > game.seats:
        raise ValueError(
            f"--seats names {len(names)} policies; {game.title} has {game.seats} seats"
        )
    if port and not web:
        raise ValueError("--port is where --web listens, so give --web too")
    if web and "human" not in names:
        if len(names) == game.seats:
            raise ValueError("--web seats a person, so name one of the seats human")
        names.insert(0, "human")
    names += [game.fallback] * (game.seats - len(names))
    if replay:
        check_writable(replay)
    shown = [without_login(each) for each in names]
    seed = SeedSource("validation").one(None) if seed is None else seed
    episode = game.episode(seed, names=shown, **config.model_dump())
    people = [seat for seat, each in enumerate(names) if web and each == "human"]
    table = seating.seat(
        game,
        config,
        list(names),
        wording=Wording.choose(read_selection(prompt_variant), prompt_seed, split_of(episode.seed)),
        strategy=options.read_strategy(strategy),
        turn_seconds=turn_seconds,
    ).around(episode)
    Runner(cache=cache, token_cap=token_cap).prepare(filter(None, table.policies))

    @functools.cache  # so that it is written once
    def save() -> None:
        if replay and episode.done:
            write_text(replay, to_json(episode.replay()))

    def ended() -> None:
        print(f"\nSeed {episode.seed}.", flush=True)
        save()

    try:
        if web:
            _play_in_browser(table, people, port or 0, ended)
        else:
            _play_in_terminal(table)
            ended()
    finally:
        save()  # even if showing the end has failed
    if cause := table.failed_call:
        raise FailedCalls(f"a call failed, so {game.fallback} moved in a model's place: {cause}")


def _play_in_browser(table: Table, people: list[int], port: int, ended: Callable[[], None]) -> None:
    from bridge.coworld.host import NoModel  # the server is no part of other commands
    from bridge.coworld.local import LOOPBACK, PERSON_SECONDS, local_host, run_locally

    seated = enumerate(table.policies)
    house = {seat: policy for seat, policy in seated if policy and seat not in people}
    host = local_host(table.episode, NoModel(), house, PERSON_SECONDS)
    host.table = table

    def announce(watch: str, joins: list[str]) -> None:
        roles = [table.episode.game.roles[role] for role in table.episode.roles]
        links = (f"Seat {seat} ({roles[seat]}): {joins[seat]}" for seat in people)
        print(f"Watch: {watch}", *links, sep="\n")
        print("Waiting for the browser. Ctrl-C stops the game.", flush=True)
        webbrowser.open(joins[people[0]])

    def show_end() -> None:
        print(table.episode.game.render(table.episode))
        ended()

    run_locally(host, announce, LOOPBACK, port, show_end)


def _play_in_terminal(table: Table) -> None:
    # A spectator's picture holds whispers and credits, so a person at the table gets it last.
    watching = all(policy and policy.origin != "human" for policy in table.policies)
    episode, shown = table.episode, ""
    for decisions in table.turns():
        if watching or episode.done:
            text = episode.game.render(episode)
            print(text.removeprefix(shown + "\n"), flush=True)
            shown = text
        if watching:
            _report_trouble(decisions)


def _report_trouble(decisions: list[Decision]) -> None:
    for decision in decisions:
        troubles = [attempt.answer.failure or attempt.refusal for attempt in decision.attempts]
        for trouble in (*troubles, *(decision.move.repairs if decision.move else ())):
            if trouble:
                print(f"  ! {decision.view.alias}: {printable(trouble)}")
