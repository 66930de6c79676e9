"""Playing the games that a scoresheet lacks, for `eval`, the arena and `compare` alike."""

import functools
import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from cogsuite.base.files import to_json, write_text
from cogsuite.core.episode import Json
from cogsuite.core.optional_parts import Regret
from cogsuite.envs.rewards import payoffs_of
from cogsuite.evaluation.scoresheet import Match, Outcomes, Scoresheet
from cogsuite.evaluation.unusable import OnInvalid
from cogsuite.kernels import Array
from cogsuite.language.text import cut
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.others import Mixture, distinct
from cogsuite.play.seat_batch import SeatBatch
from cogsuite.play.seating import Seating, seat_of
from cogsuite.play.table import Table
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy, NumericPolicy, name_of
from cogsuite.runs.folder import RunFolder
from cogsuite.runs.runner import Games, Runner
from cogsuite.runs.workers import as_bytes, suited

GAMES_A_BATCH = 4096
SLOW_BATCHES = 25  # a slow policy's usual games are cut into so many, for workers to share
MAX_QUOTED = 500  # characters of a refused reply
TOKENS = ("input_tokens", "output_tokens")


@dataclass(frozen=True)
class Lineup:
    """The players of a match. The seating's subject is the one who is scored."""

    seating: Seating
    at_stake: bool = False  # whether the fallback makes the moves with no bearing on the score
    on_invalid: OnInvalid | None = None
    table_name: str | None = None
    run_name: str = ""  # tells its episodes from those of other sheets in the same folder
    all_seats: bool = False  # whether the others of its role are the same policy, and scored too

    @property
    def role(self) -> int | None:
        assert self.seating.subject
        return self.seating.subject.role

    @property
    def subjects(self) -> list[AnyPolicy]:
        """The scored policy, as it plays at each table of the others."""
        return [each for each in self.seating.by_role.subjects_policies if each]

    @functools.cached_property
    def policies(self) -> list[AnyPolicy]:
        """The scored one comes first."""
        return [*distinct(self.subjects), *self.seating.others.policies]

    @functools.cached_property
    def is_numeric(self) -> bool:
        return all(isinstance(each, NumericPolicy) for each in self.policies)

    @property
    def kind(self) -> tuple[bool, bool]:
        """Whether it calls a model, and whether it plays in words. The cheapest sorts first."""
        return any(isinstance(each, AsyncPolicy) for each in self.policies), not self.is_numeric

    @property
    def games_a_job(self) -> int:
        """It never depends on the workers, so that they change no result."""
        slow = [each.default_episodes for each in self.policies if each.default_episodes]
        batch = min([GAMES_A_BATCH, *(-(-games // SLOW_BATCHES) for games in slow)])
        return batch if self.is_numeric else 1

    def deal(self, seed: int) -> Table:
        table = self.seating.deal(seed)
        table.episode.names = tuple(name_of(each) for each in table.policies if each)
        own = self.own_seats(table)
        table.unaided_seats = () if self.on_invalid == "fallback" else own
        table.strategies = [self.seating.strategy * (x in own) for x in range(len(table.policies))]
        if self.at_stake:
            matters = payoffs_of(self.seating.game).at_stake
            table.is_asked = lambda view: view.seat not in own or matters(view)
        return table

    def play_batch(self, table: int, seeds: Array) -> tuple[SeatBatch, int]:
        """Finished games at that table of the others, and how many moves the scored seat made."""
        game, config, others = self.seating.game, self.seating.config, self.seating.others
        seats = SeatBatch(game, config, len(seeds), self.role, Mixture.of(others.tables[table]))
        seats.start(seeds)
        policy, moves = cast(NumericPolicy, self.subjects[table]), 0
        while running := int((~seats.batch.games["done"]).sum()):
            seats.play(seats.batch.ask(policy, seats.rows, seats.seats))
            moves += running
        if self.all_seats:  # seats of one role are taken to move equally often
            moves *= int((seats.batch.games["role"][0] == self.role).sum())
        return seats, moves

    def own_seats(self, table: Table) -> tuple[int, ...]:
        roles = table.episode.roles
        of_role = tuple(seat for seat, role in enumerate(roles) if role == self.role)
        return of_role if self.all_seats else (seat_of(self.role, roles),)

    def scored(self, games: Array, first: Array, regret: Regret | None) -> tuple[Array, Array]:
        """Each game's score and regret, as means over the scored seats. An unknown one is NaN."""
        seats = np.arange(self.seating.game.seats)
        own = games["role"] == self.role if self.all_seats else seats == first[:, None]
        rows, its = np.nonzero(own)
        lost = regret(games[rows] if self.all_seats else games, its) if regret else None
        lost = np.full(len(rows), np.nan) if lost is None else lost
        count = own.sum(axis=1)
        return np.bincount(rows, games["score"][own]) / count, np.bincount(rows, lost) / count


class _Job(NamedTuple):
    match: Match
    first: int  # a place among the plan's seeds
    seeds: Array | range


class _Bundle(NamedTuple):
    """Finished games, made ready to be written, as a worker may be unable to reach the folder."""

    outcomes: list[Outcomes]
    lines: Array
    replays: dict[str, str]  # by name in the folder


def episode_name(match: Match, seed: int) -> str:
    """Made of numbers alone, so that no name can lead out of the folder."""
    return f"p{match.policy}-t{match.table}-r{match.role}-seed{seed}"


def replay_name(match: Match, seed: int) -> str:
    return f"replays/{episode_name(match, seed)}.json"


@dataclass
class _Matches(Games[_Job, tuple[Outcomes, dict[str, str]]]):
    lineups: Mapping[Match, Lineup]
    replays: int | None  # how many of a numeric match's to keep, or None to keep nothing at all
    _regrets: dict[object, Regret | None] = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, ...]:
        return _Matches, (self.lineups, self.replays)

    @property
    def policies(self) -> list[AnyPolicy]:
        return [policy for lineup in self.lineups.values() for policy in lineup.policies]

    def deal(self, job: _Job) -> Table:
        return self.lineups[job.match].deal(int(job.seeds[0]))

    def kind(self, job: _Job) -> Match:
        return job.match

    def about(self, job: _Job, decision: Decision, attempt: Attempt) -> Json:
        lineup = self.lineups[job.match]
        return {
            "episode": lineup.run_name + episode_name(job.match, int(job.seeds[0])),
            "scored_policy": name_of(lineup.policies[0]),
            "table": lineup.table_name,
        }

    def play(self, job: _Job) -> tuple[Outcomes, dict[str, str]]:
        lineup = self.lineups[job.match]
        if not lineup.is_numeric:
            return super().play(job)
        try:
            outcomes = self._in_numbers(job)
        except ValueError as error:
            if lineup.table_name:
                who = name_of(lineup.policies[0])
                error.add_note(f"(so {who!r} cannot play at the table {lineup.table_name!r})")
            raise
        # A policy's luck follows from the seed, so these are the very games that the batch played.
        kept = job.seeds[: max((self.replays or 0) - job.first, 0)]
        tables = [lineup.deal(int(seed)) for seed in kept]
        for table in tables:
            table.play_out()
        return outcomes, self._replays(job, tables)

    def _in_numbers(self, job: _Job) -> Outcomes:
        lineup, seeds = self.lineups[job.match], job.seeds
        if isinstance(seeds, range):
            seeds = np.arange(seeds.start, seeds.stop, seeds.step)
        picked, conduct = lineup.seating.others.pick(seeds), Counter[str]()
        roles, (scores, regrets) = np.empty(len(seeds), np.int8), np.full((2, len(seeds)), np.nan)
        for table in np.flatnonzero(np.bincount(picked)).tolist():
            its, regret = picked == table, self._regret(lineup, table)
            seats, moves = lineup.play_batch(table, seeds[its])
            games, roles[its] = seats.batch.games, seats.own("role")
            scores[its], regrets[its] = lineup.scored(games, seats.seats, regret)
            conduct["moves"] += moves
        unaided, known = np.ones(len(seeds), np.bool_), None if np.isnan(regrets).any() else regrets
        return Outcomes(roles, scores, unaided, conduct, known, job.match, job.first)

    def result(self, job: _Job, table: Table) -> tuple[Outcomes, dict[str, str]]:
        lineup, episode = self.lineups[job.match], table.episode
        own = lineup.own_seats(table)
        regret = self._regret(lineup, lineup.seating.others.place_of(episode.seed))
        scores, regrets = lineup.scored(episode.state, np.array(own[:1]), regret)
        conduct = Counter[str]()
        for seat in range(episode.game.seats):
            counts = table.conduct(seat)
            conduct.update({key: n for key, n in counts.items() if seat in own or key in TOKENS})
        conduct["others_fallbacks"] = episode.origins.count("fallback") - conduct["fallbacks"]
        attempts = [one for each in table.history if each.seat in own for one in each.attempts]
        failed = next((each for each in attempts if each.refusal or each.answer.failure), None)
        outcomes = Outcomes(
            np.array([episode.roles[own[0]]]),
            scores,
            np.array([not conduct["fallbacks"]]),
            conduct,
            None if np.isnan(regrets).any() else regrets,
            job.match,
            job.first,
            cut(failed.refusal or failed.answer.failure, MAX_QUOTED) if failed else "",
            cut(str(failed.answer.reply or ""), MAX_QUOTED) if failed else "",
        )
        return outcomes, self._replays(job, [table])

    def bundle(self, results: list[tuple[Outcomes, dict[str, str]]]) -> _Bundle:
        outcomes = [each for each, _ in results]
        kept = outcomes if self.replays is not None else []
        lines = (each.line(with_roles=self.lineups[each.match].role is None) for each in kept)
        replays = {name: text for _, each in results for name, text in each.items()}
        return _Bundle(outcomes, as_bytes("".join(lines)), replays)

    def _replays(self, job: _Job, tables: list[Table]) -> dict[str, str]:
        episodes = (table.episode for table in tables if self.replays is not None)
        return {replay_name(job.match, each.seed): to_json(each.replay()) for each in episodes}

    def _regret(self, lineup: Lineup, table: int) -> Regret | None:
        """A table takes longer to solve than a job takes to play, so subjects share the work.

        The solver is shown the subject, as it may take longer over one that plays in words.
        """
        solver, others = lineup.seating.game.solver, lineup.seating.others.tables[table]
        if not (solver and solver.regret):
            return None
        if lineup.table_name and lineup.is_numeric and solver.is_regret_slow(lineup.role):
            return None  # every worker of an arena would solve every one of its tables
        subject = lineup.subjects[table]
        key = lineup.role, isinstance(subject, NumericPolicy), *map(id, others)
        if key not in self._regrets:
            by_role = [subject if role == lineup.role else x for role, x in enumerate(others)]
            self._regrets[key] = solver.regret(lineup.role, by_role)
        return self._regrets[key]


def play_matches(
    lineups: Mapping[Match, Lineup],
    seeds: Array,
    sheet: Scoresheet,
    runner: Runner,
    folder: RunFolder | None = None,
    replays: int = 1,
) -> None:
    """The folder keeps every game's outcome, the replay of each in words, and `replays` more.

    If failed calls or the cap leave games unplayed, the rest are kept and it raises FailedCalls.
    """
    suited(runner.workers, [each for lineup in lineups.values() for each in lineup.policies])
    compact = _as_range(seeds)

    def unplayed(match: Match) -> Iterator[_Job]:
        size = lineups[match].games_a_job
        for start, stop in sheet.gaps(match):
            for first in range(start, stop, size):
                yield _Job(match, first, compact[first : min(first + size, stop)])

    # The free games come first, so that a policy which cannot play them costs nothing.
    for kind in sorted({each.kind for each in lineups.values()}):
        alike = {match: each for match, each in lineups.items() if each.kind == kind}
        games = _Matches(alike, replays if folder else None)
        # Seed by seed, so that a run which stops early has as much of one match as of another.
        jobs = heapq.merge(*map(unplayed, alike), key=lambda job: job.first)
        with closing(runner.play(games, jobs, games.bundle)) as bundles:
            for bundle in bundles:
                if folder:
                    for name, replay in bundle.replays.items():
                        write_text(folder.path / name, replay)
                    folder.journal.append(bundle.lines.data, sync=games.calls_models)
                for outcomes in bundle.outcomes:
                    sheet.add(outcomes)
                    runner.progress(len(outcomes.scores))


def _as_range(seeds: Array) -> Array | range:
    """Evenly spaced seeds, as the validation split's are, cost nothing to send to a worker."""
    if isinstance(seeds, np.ndarray) and seeds.dtype == np.int64 and len(seeds) > GAMES_A_BATCH:
        steps = np.diff(seeds)
        if steps.min() == steps.max() > 0:
            return range(seeds[0], seeds[-1] + 1, steps[0])
    return seeds
