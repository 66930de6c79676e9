"""Whole games for a trainer: one trajectory and one reward for each seat."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from cogsuite.base.errors import check_integer
from cogsuite.base.seeds import Split, successive
from cogsuite.core.game import Game
from cogsuite.envs.options import Options
from cogsuite.envs.rewards import earned, penalty
from cogsuite.language.wording import Prompt, Wording
from cogsuite.play import seating
from cogsuite.play.decision import Decision
from cogsuite.play.others import Others, load_others
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.policy import Answer
from cogsuite.runs.model_games import play_at_once

MAX_GAMES = 10_000_000


class Step(NamedTuple):
    prompt: Prompt
    reply: str  # as it was written; from a policy that gave a move, the move's JSON
    refusal: str  # why it was no legal move, or empty


class Trajectory(NamedTuple):
    seat: int
    role: str
    steps: list[Step]  # every reply of the seat's own, refused or not, and none of the fallback's
    reward: float  # what the game paid, unless there are faults
    score: float  # the game's score, the fallback's part included
    faults: int  # moves for which a reply was refused, or which the fallback played
    conduct: Counter[str]


def schedule(options: Options, games: int, seed: int) -> Iterator[tuple[int, Wording]]:
    """Successive seeds of the split. With `mixed`, each game takes the next wording."""
    split, (_, selection, first) = options.seeds.split, options.wording
    seeds = successive(seed, check_integer("games", games, 1, MAX_GAMES), split).tolist()
    step = selection == "mixed"
    return (
        (each, Wording.choose(selection, first + step * index, split))
        for index, each in enumerate(seeds)
    )


def play_games(
    game: Game,
    games: int,
    players: Others = None,
    *,
    seed: int = 0,
    split: Split | None = "train",
    turn_seconds: float = TURN_SECONDS,
    **options: Any,
) -> Iterator[Table]:
    """Finished tables. `players` are as an env takes its `others`, and `options` are an env's.

    A game that a failed call spoils is left out, and the last is then followed by FailedCalls.
    """
    given = Options(game, mode="language", split=split, **options)
    planned = schedule(given, games, seed)
    others = load_others(players, game, given.config)
    seated = seating.seat(
        game, given.config, others, strategy=given.strategy, turn_seconds=turn_seconds
    )
    games_played = play_at_once(planned, lambda job: seated.deal(*job), concurrency=1)
    return (table for _, table in games_played)


def take_seats(table: Table, roles: Collection[str], strategy: str) -> dict[int, str]:
    """Gives the caller every seat of those roles, and returns their roles by seat."""
    dealt = (table.episode.game.roles[role] for role in table.episode.roles)
    taken = {seat: role for seat, role in enumerate(dealt) if role in roles}
    for seat in taken:
        table.policies[seat], table.strategies[seat] = None, strategy
    return taken


def play_in_step(tables: Sequence[Table], write: Callable[[list[Prompt]], list[Answer]]) -> None:
    """Plays the games out. One call of `write` answers the open decisions of all the tables."""
    while asked := [each for table in tables for each in table.play_on(table.check_calls)]:
        answers = write([decision.prompt for decision in asked])
        for decision, answer in zip(asked, answers, strict=True):
            decision.take(answer, "model", retry=False)


def trajectories(table: Table) -> list[Trajectory]:
    """By seat, for a finished table. A seat with any fault earns less than any seat without."""
    episode, found = table.episode, []
    for seat, role in enumerate(episode.roles):
        paid = earned(episode, seat)
        own = [decision for decision in table.history if decision.seat == seat]
        faults = sum(map(_is_fault, own))
        found.append(
            Trajectory(
                seat,
                episode.game.roles[role],
                [step for decision in own for step in _steps(decision)],
                penalty(episode, faults) if faults else paid,
                float(episode.state["score"][0, seat]),
                faults,
                table.conduct(seat),
            )
        )
    return found


def _is_fault(decision: Decision) -> bool:
    assert decision.move
    return decision.move.origin == "fallback" or any(each.refusal for each in decision.attempts)


def _steps(decision: Decision) -> Iterator[Step]:
    assert decision.move
    prompt = decision.first_prompt
    for answer, refusal, _ in decision.attempts:
        if isinstance(answer.reply, str):
            yield Step(prompt, answer.reply, refusal)
        elif answer.reply is not None and not refusal:
            yield Step(prompt, decision.table.as_reply(decision.move), refusal)
        if refusal:
            prompt = decision.first_prompt.retry(refusal)
