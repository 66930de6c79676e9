"""Playing whichever of a plan's games its folder still lacks."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cogsuite.arena.folder import Folder, Lines, Played, replay_name
from cogsuite.arena.plan import Match, Plan
from cogsuite.base.errors import check_integer, describe
from cogsuite.base.files import to_json, write_text
from cogsuite.core.game import Game
from cogsuite.evaluation import Evaluation
from cogsuite.kernels import Array
from cogsuite.language.text import cut
from cogsuite.language.wording import Wording
from cogsuite.play.seating import policies_by_role, seat_of
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy, NumericPolicy
from cogsuite.runs.meter import REPLIES, DryRun, Meter
from cogsuite.runs.model_games import play_at_once
from cogsuite.runs.workers import MAX_WORKERS, Workers, in_bundles, suited

GAMES_A_JOB = 2**15
MAX_QUOTED = 500  # characters of a refused reply


class Job(NamedTuple):
    match: Match
    first: int
    games: int


class Finished(NamedTuple):
    played: Played
    replays: dict[str, str]  # by name in the folder, which a worker may be unable to reach


class Bundle(NamedTuple):
    """Some finished jobs, ready to be written."""

    lines: Lines
    replays: dict[str, str]

    @classmethod
    def of(cls, jobs: list[Finished]) -> "Bundle":
        replays = {name: text for each in jobs for name, text in each.replays.items()}
        return cls(Lines.of([each.played for each in jobs]), replays)


class Referee:
    """Plays the jobs of some matches. `seated` holds each one's policy, then its table by role."""

    def __init__(self, plan: Plan, seated: Mapping[Match, Sequence[AnyPolicy]]) -> None:
        self.plan, self.seated = plan, seated
        game, self.config = plan.configure()
        self.game = _remembering_regret(game)
        self._seat = functools.cache(self._introduce)

    def __reduce__(self) -> tuple[Any, ...]:
        return Referee, (self.plan, self.seated)

    @functools.cached_property
    def seeds(self) -> Array:
        return self.plan.seeds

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
                "{!r} cannot play at the table {!r}: {}".format(*names, describe(error))
            ) from None
        # A policy's luck follows from the seed, so these are the very games that the batch played.
        kept = seeds[: max(self.plan.replays - first, 0)].tolist()
        tables = [self._table(match, seed) for seed in kept]
        for table in tables:
            table.play_out()
        played = Played(
            match=match,
            first=first,
            scores=outcomes.scores.tolist(),
            regrets=None if outcomes.regrets is None else outcomes.regrets.tolist(),
            conduct=outcomes.conduct,
        )
        return Finished(played, _replays(match, tables))

    def in_words(self, job: Job) -> Finished:
        table = self.deal(job)
        table.play_out()
        return self.finished(job, table)

    def deal(self, job: Job) -> Table:
        return self._table(job.match, int(self.seeds[job.first]))

    def finished(self, job: Job, table: Table) -> Finished:
        evaluation, _ = self._seat(job.match)
        outcome = evaluation.outcome(table, evaluation.regret())
        seat = seat_of(evaluation.role, table.episode.roles)
        attempts = [one for each in table.history if each.seat == seat for one in each.attempts]
        failed = [each for each in attempts if each.refusal or each.answer.failure]
        played = Played(
            match=job.match,
            first=job.first,
            scores=outcome.scores.tolist(),
            regrets=None if outcome.regrets is None else outcome.regrets.tolist(),
            conduct={**outcome.conduct, "others_fallbacks": outcome.others_fallbacks},
            fault=cut(failed[0].refusal or failed[0].answer.failure, MAX_QUOTED) if failed else "",
            reply=cut(str(failed[0].answer.reply or ""), MAX_QUOTED) if failed else "",
        )
        return Finished(played, _replays(job.match, [table]))

    def _introduce(self, match: Match) -> tuple[Evaluation, AnyPolicy]:
        plan, (policy, *others) = self.plan, self.seated[match]
        role = self.game.roles.index(plan.roles[match.role])
        words = Wording(**plan.wording), plan.strategy, plan.turn_seconds
        return Evaluation(self.game, self.config, role, others, *words).told(policy)

    def _table(self, match: Match, seed: int) -> Table:
        evaluation, policy = self._seat(match)
        names = self.plan.policies[match.policy].name, self.plan.tables[match.table].name
        return evaluation.table(policy, seed, names)[0]


def play(
    folder: Folder,
    workers: Workers = 1,
    concurrency: int = 8,
    progress: Callable[[int], object] = int,
    meter: Meter | None = None,
) -> None:
    """Models play `concurrency` games at once in this process, and the rest go to `workers`.

    Neither changes a result. `progress` is told how many more games have finished. If failed
    calls spoil any games, the others are kept and this raises FailedCalls. By default the meter
    keeps models' replies in the folder.
    """
    check_integer("concurrency", concurrency, 1, MAX_WORKERS)
    numeric, spoken, waiting = _referees(folder.plan)
    spoken_workers = suited(workers, spoken.policies)
    suited(workers, waiting.policies)

    def keep(bundle: Bundle) -> None:
        for name, replay in bundle.replays.items():
            write_text(folder.path / name, replay)
        folder.extend(bundle.lines)
        progress(sum(len(each.scores) for each in bundle.lines.figures))

    def unplayed(referee: Referee) -> Iterator[Job]:
        for first in range(folder.plan.games if referee.seated else 0):
            for match in referee.seated:
                if np.isnan(folder.scores[match][first]):
                    yield Job(match, first, 1)

    # The free games come first, so that a policy which cannot play them costs nothing.
    batches = [job for match in numeric.seated for job in _numeric_jobs(folder, numeric, match)]
    for games in (
        in_bundles(numeric.in_numbers, batches, workers, Bundle.of),
        in_bundles(spoken.in_words, unplayed(spoken), spoken_workers, Bundle.of),
    ):
        with closing(games):
            for bundle in games:
                keep(bundle)
    meter = meter or Meter(folder.path / REPLIES)
    with closing(play_at_once(unplayed(waiting), waiting.deal, concurrency, meter)) as tables:
        for job, table in tables:
            keep(Bundle.of([waiting.finished(job, table)]))


def rehearse(folder: Folder, dry_run: DryRun) -> None:
    """Adds the games that the folder lacks to the forecast."""
    *_, waiting = _referees(folder.plan)
    for match in waiting.seated:
        unplayed = np.flatnonzero(np.isnan(folder.scores[match])).tolist()
        dry_run.rehearse((Job(match, first, 1) for first in unplayed), waiting.deal)


def _referees(plan: Plan) -> list[Referee]:
    """Of the numeric matches, of the others in words, and of those that wait for a model."""
    game, config = plan.configure()
    policies = [make_policy(each.spec or each.name, game, config) for each in plan.policies]
    tables = [policies_by_role(each.spec or each.policies, game, config) for each in plan.tables]
    kinds: list[dict[Match, list[AnyPolicy]]] = [{}, {}, {}]
    numeric, spoken, waiting = kinds
    for match in plan.matches:
        seated = [policies[match.policy], *tables[match.table]]
        if all(isinstance(each, NumericPolicy) for each in seated):
            numeric[match] = seated
        else:
            waits = any(isinstance(each, AsyncPolicy) for each in seated)
            (waiting if waits else spoken)[match] = seated
    return [Referee(plan, each) for each in kinds]


def _replays(match: Match, tables: Sequence[Table]) -> dict[str, str]:
    return {
        replay_name(match, each.episode.seed): to_json(each.episode.replay()) for each in tables
    }


def _numeric_jobs(folder: Folder, referee: Referee, match: Match) -> Iterator[Job]:
    size = min(each.default_episodes or GAMES_A_JOB for each in referee.seated[match])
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
