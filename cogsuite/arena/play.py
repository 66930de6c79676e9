"""Playing whichever of a plan's games its folder still lacks."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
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
from cogsuite.workers import MAX_WORKERS, in_order

GAMES_A_JOB = 2**15
MAX_QUOTED = 500  # characters of a refused reply


class _Stopped(Exception):
    """The run has ended early, so no further turn is paid for."""


class Job(NamedTuple):
    match: Match
    first: int
    games: int


class Referee:
    """Plays a plan's jobs. It pickles as the plan, so each process loads its own policies."""

    def __init__(self, plan: Plan, path: Path) -> None:
        self.plan, self.path, self.seeds = plan, path, plan.seeds
        game, self.config = plan.configure()
        self.game, self.stopped = _remembering_regret(game), False
        # On demand, or every process for the numeric matches would load the language models.
        self._policy = functools.cache(lambda name: make_policy(name, game, self.config))
        self._others = functools.cache(lambda names: policies_by_role(names, game, self.config))
        self._seat = functools.cache(self._introduce)

    def __reduce__(self) -> tuple[Any, ...]:
        return Referee, (self.plan, self.path)

    def seated(self, match: Match) -> list[AnyPolicy]:
        """The policy, and then the table's by role."""
        policy, table = self.plan.policies[match.policy], self.plan.tables[match.table]
        return [self._policy(policy.name), *self._others(table.policies)]

    def is_numeric(self, match: Match) -> bool:
        return all(isinstance(each, NumericPolicy) for each in self.seated(match))

    def in_numbers(self, job: Job) -> Played:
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
        for seed in seeds[: max(self.plan.replays - first, 0)].tolist():
            self._play_and_keep(match, seed)
        return Played(
            match=match,
            first=first,
            scores=outcomes.scores.tolist(),
            regrets=None if outcomes.regrets is None else outcomes.regrets.tolist(),
            conduct=outcomes.conduct,
        )

    def in_words(self, job: Job) -> Played:
        evaluation, _ = self._seat(job.match)
        table, seat = self._play_and_keep(job.match, int(self.seeds[job.first]))
        episode, conduct, solver = table.episode, table.conduct(seat), self.game.solver
        conduct["others_fallbacks"] = episode.origins.count("fallback") - conduct["fallbacks"]
        regret = solver and solver.regret and solver.regret(evaluation.role, evaluation.others)
        regrets = regret(episode.state, np.array([seat])) if regret else None
        attempts = [one for each in table.history if each.seat == seat for one in each.attempts]
        failed = [each for each in attempts if each.refusal or each.answer.failure]
        return Played(
            match=job.match,
            first=job.first,
            scores=episode.state["score"][:, seat].tolist(),
            regrets=None if regrets is None else regrets.tolist(),
            conduct=conduct,
            fault=cut(failed[0].refusal or failed[0].answer.failure, MAX_QUOTED) if failed else "",
            reply=cut(str(failed[0].answer.reply or ""), MAX_QUOTED) if failed else "",
        )

    def _introduce(self, match: Match) -> tuple[Evaluation, AnyPolicy]:
        plan, (policy, *others) = self.plan, self.seated(match)
        role = self.game.roles.index(plan.roles[match.role])
        words = Wording(**plan.wording), plan.strategy, plan.turn_seconds
        return Evaluation(self.game, self.config, role, others, *words).told(policy)

    def _play_and_keep(self, match: Match, seed: int) -> tuple[Table, int]:
        evaluation, policy = self._seat(match)
        names = self.plan.policies[match.policy].name, self.plan.tables[match.table].name
        table, seat = evaluation.table(policy, seed, names)
        while not table.episode.done:
            if self.stopped:
                raise _Stopped
            table.play_turn()
        write_text(self.path / replay_name(match, seed), to_json(table.episode.replay()))
        return table, seat


def play(
    folder: Folder,
    workers: int = 1,
    concurrency: int = 8,
    progress: Callable[[int], object] = int,
) -> None:
    """Numeric matches use `workers` processes, and models play `concurrency` games at once.

    Neither changes a result. `progress` is told how many more games have finished.
    """
    check_integer("workers", workers, 1, MAX_WORKERS)
    check_integer("concurrency", concurrency, 1, MAX_WORKERS)
    referee = Referee(folder.plan, folder.path)
    numeric = [each for each in folder.plan.matches if referee.is_numeric(each)]
    spoken = [each for each in folder.plan.matches if each not in numeric]
    waiting = [each for each in spoken if _waits_for_a_model(referee.seated(each))]

    # The free games come first, so that a policy which cannot play them costs nothing.
    jobs = [job for match in numeric for job in _numeric_jobs(folder, referee, match)]
    with closing(in_order(referee.in_numbers, jobs, workers)) as finished:
        for played in finished:
            folder.append(played)
            progress(len(played.scores))

    def play_and_append(job: Job) -> None:
        """In the game's own thread, so that it is saved without waiting for a slower one."""
        try:
            folder.append(referee.in_words(job))
        except _Stopped:
            return
        except BaseException:
            referee.stopped = True
            raise
        progress(1)

    def until_stopped(matches: Sequence[Match]) -> Iterator[Job]:
        for first in range(folder.plan.games):
            for match in matches:
                if np.isnan(folder.scores[match][first]) and not referee.stopped:
                    yield Job(match, first, 1)

    for job in until_stopped([each for each in spoken if each not in waiting]):
        play_and_append(job)
    # Ctrl-C reaches only this thread. Inside `in_order` it would wait for whole games to end.
    games = in_order(play_and_append, until_stopped(waiting), concurrency, threads=True)
    with ThreadPoolExecutor(1) as driver:
        try:
            driver.submit(lambda: list(games)).result()
        finally:
            referee.stopped = True


def _waits_for_a_model(seated: Sequence[AnyPolicy]) -> bool:
    no_person = all(each.origin != "human" for each in seated)
    return no_person and any(isinstance(each, AsyncPolicy) for each in seated)


def _numeric_jobs(folder: Folder, referee: Referee, match: Match) -> Iterator[Job]:
    size = min(getattr(each, "default_episodes", GAMES_A_JOB) for each in referee.seated(match))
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
