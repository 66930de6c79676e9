"""Playing whichever of a plan's games its folder still lacks."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cogsuite.arena.folder import Folder, Played, replay_name
from cogsuite.arena.plan import Match, Plan
from cogsuite.errors import check_integer
from cogsuite.evaluation import Evaluation
from cogsuite.files import to_json, write_text
from cogsuite.game import Game
from cogsuite.lineup import make_policy, policies_by_role
from cogsuite.policy import AnyPolicy, AsyncPolicy, NumericPolicy
from cogsuite.table import Table
from cogsuite.text import cut
from cogsuite.wording import Wording
from cogsuite.workers import MAX_WORKERS, Threads, Workers, in_order, suited

GAMES_A_JOB = 2**15
MAX_QUOTED = 500  # characters of a refused reply


class _Stopped(Exception):
    """The run has ended early, so no further turn is paid for."""


class Job(NamedTuple):
    match: Match
    first: int
    games: int


class Finished(NamedTuple):
    played: Played
    replays: dict[str, str]  # by name in the folder, which a worker may be unable to reach


class Referee:
    """Plays the jobs of some matches. `seated` holds each one's policy, then its table by role."""

    def __init__(self, plan: Plan, seated: Mapping[Match, Sequence[AnyPolicy]]) -> None:
        self.plan, self.seated, self.seeds = plan, seated, plan.seeds
        game, self.config = plan.configure()
        self.game, self.stopped = _remembering_regret(game), False
        self._seat = functools.cache(self._introduce)

    def __reduce__(self) -> tuple[Any, ...]:
        return Referee, (self.plan, self.seated)

    @property
    def policies(self) -> list[AnyPolicy]:
        return [policy for seated in self.seated.values() for policy in seated]

    def in_numbers(self, job: Job) -> Finished:
        match, first, games = job
        evaluation, policy = self._seat(match)
        seeds = self.seeds[first : first + games]
        try:
            outcomes = evaluation.run(policy, seeds)
        except ValueError as error:
            names = self.plan.policies[match.policy].name, self.plan.tables[match.table].name
            raise ValueError(
                "{!r} cannot play at the table {!r}: {}".format(*names, error)
            ) from None
        # A policy's luck follows from the seed, so these are the very games that the batch played.
        kept = seeds[: max(self.plan.replays - first, 0)].tolist()
        tables = [self._play_out(match, seed)[0] for seed in kept]
        played = Played(
            match=match,
            first=first,
            scores=outcomes.scores.tolist(),
            regrets=None if outcomes.regrets is None else outcomes.regrets.tolist(),
            conduct=outcomes.conduct,
        )
        return Finished(played, _replays(match, tables))

    def in_words(self, job: Job) -> Finished:
        evaluation, _ = self._seat(job.match)
        table, seat = self._play_out(job.match, int(self.seeds[job.first]))
        episode, conduct, solver = table.episode, table.conduct(seat), self.game.solver
        conduct["others_fallbacks"] = episode.origins.count("fallback") - conduct["fallbacks"]
        regret = solver and solver.regret and solver.regret(evaluation.role, evaluation.others)
        regrets = regret(episode.state, np.array([seat])) if regret else None
        attempts = [one for each in table.history if each.seat == seat for one in each.attempts]
        failed = [each for each in attempts if each.refusal or each.answer.failure]
        played = Played(
            match=job.match,
            first=job.first,
            scores=episode.state["score"][:, seat].tolist(),
            regrets=None if regrets is None else regrets.tolist(),
            conduct=conduct,
            fault=cut(failed[0].refusal or failed[0].answer.failure, MAX_QUOTED) if failed else "",
            reply=cut(str(failed[0].answer.reply or ""), MAX_QUOTED) if failed else "",
        )
        return Finished(played, _replays(job.match, [table]))

    def _introduce(self, match: Match) -> tuple[Evaluation, AnyPolicy]:
        plan, (policy, *others) = self.plan, self.seated[match]
        role = self.game.roles.index(plan.roles[match.role])
        words = Wording(**plan.wording), plan.strategy, plan.turn_seconds
        return Evaluation(self.game, self.config, role, others, *words).told(policy)

    def _play_out(self, match: Match, seed: int) -> tuple[Table, int]:
        evaluation, policy = self._seat(match)
        names = self.plan.policies[match.policy].name, self.plan.tables[match.table].name
        table, seat = evaluation.table(policy, seed, names)
        while not table.episode.done:
            if self.stopped:
                raise _Stopped
            table.play_turn()
        return table, seat


def play(
    folder: Folder,
    workers: Workers = 1,
    concurrency: int = 8,
    progress: Callable[[int], object] = int,
) -> None:
    """Models play `concurrency` games at once in this process, and the rest go to `workers`.

    Neither changes a result. `progress` is told how many more games have finished.
    """
    check_integer("concurrency", concurrency, 1, MAX_WORKERS)
    numeric, spoken, waiting = _referees(folder.plan)
    spoken_workers = suited(workers, spoken.policies)

    def keep(finished: Finished) -> None:
        for name, replay in finished.replays.items():
            write_text(folder.path / name, replay)
        folder.append(finished.played)
        progress(len(finished.played.scores))

    def until_stopped(referee: Referee) -> Iterator[Job]:
        for first in range(folder.plan.games if referee.seated else 0):
            for match in referee.seated:
                if np.isnan(folder.scores[match][first]) and not referee.stopped:
                    yield Job(match, first, 1)

    # The free games come first, so that a policy which cannot play them costs nothing.
    batches = [job for match in numeric.seated for job in _numeric_jobs(folder, numeric, match)]
    for games in (
        in_order(numeric.in_numbers, batches, workers),
        in_order(spoken.in_words, until_stopped(spoken), spoken_workers),
    ):
        with closing(games):
            for finished in games:
                keep(finished)

    def play_and_keep(job: Job) -> None:
        """In the game's own thread, so that it is saved without waiting for a slower one."""
        try:
            keep(waiting.in_words(job))
        except _Stopped:
            return
        except BaseException:
            waiting.stopped = True
            raise

    # Ctrl-C reaches only this thread. Inside `in_order` it would wait for whole games to end.
    kept = in_order(play_and_keep, until_stopped(waiting), Threads(concurrency))
    with ThreadPoolExecutor(1) as driver:
        try:
            driver.submit(lambda: list(kept)).result()
        finally:
            waiting.stopped = True


def _referees(plan: Plan) -> list[Referee]:
    """Of the numeric matches, of the others in words, and of those that wait for a model."""
    game, config = plan.configure()
    policies = [make_policy(each.name, game, config) for each in plan.policies]
    tables = [policies_by_role(each.policies, game, config) for each in plan.tables]
    kinds: list[dict[Match, list[AnyPolicy]]] = [{}, {}, {}]
    numeric, spoken, waiting = kinds
    for match in plan.matches:
        seated = [policies[match.policy], *tables[match.table]]
        if all(isinstance(each, NumericPolicy) for each in seated):
            numeric[match] = seated
        else:
            (waiting if _waits_for_a_model(seated) else spoken)[match] = seated
    return [Referee(plan, each) for each in kinds]


def _waits_for_a_model(seated: Sequence[AnyPolicy]) -> bool:
    no_person = all(each.origin != "human" for each in seated)
    return no_person and any(isinstance(each, AsyncPolicy) for each in seated)


def _replays(match: Match, tables: Sequence[Table]) -> dict[str, str]:
    return {
        replay_name(match, each.episode.seed): to_json(each.episode.replay()) for each in tables
    }


def _numeric_jobs(folder: Folder, referee: Referee, match: Match) -> Iterator[Job]:
    size = min(getattr(each, "default_episodes", GAMES_A_JOB) for each in referee.seated[match])
    edges = np.flatnonzero(np.diff(np.isnan(folder.scores[match]), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        for first in range(start, stop, size):
            yield Job(match, first, min(size, stop - first))


def _remembering_regret(game: Game) -> Game:
    """A table's posterior takes longer to work out than a job takes to play."""
    if not (game.solver and game.solver.regret):
        return game
    regret = functools.cache(game.solver.regret)
    solver = game.solver._replace(regret=lambda role, others: regret(role, tuple(others)))
    return replace(game, solver=solver)
