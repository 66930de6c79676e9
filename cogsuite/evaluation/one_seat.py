"""Scoring a policy in one seat, on games that every other policy can be given too."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cogsuite.base.errors import FailedCalls
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Regret, Scale
from cogsuite.envs.rewards import payoffs_of
from cogsuite.evaluation.intervals import estimate
from cogsuite.kernels import Array
from cogsuite.language.wording import Wording
from cogsuite.play.seat_batch import SeatBatch
from cogsuite.play.seating import Seating, Subject, seat, seat_of
from cogsuite.play.table import CONDUCT, TURN_SECONDS, Table
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy, NumericPolicy
from cogsuite.runs.meter import DryRun, Meter
from cogsuite.runs.model_games import play_at_once
from cogsuite.runs.workers import Workers, in_bundles, suited

GAMES_A_BATCH = 4096
SLOW_BATCHES = 25  # a slow policy's usual games are cut into so many, for workers to share
QUANTILES = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}


class Outcomes(NamedTuple):
    """The scored seat's part in some games. Arrays have one entry a game."""

    roles: Array
    scores: Array
    unaided: Array  # whether it made every move itself, with no fallback
    conduct: Counter[str]
    others_fallbacks: int = 0
    regrets: Array | None = None  # the expected score given up, where the game's solver knows it


class Unfinished(FailedCalls):
    """`outcomes` has the games that no failed call spoilt, or is None if there are none."""

    outcomes: Outcomes | None = None


@dataclass(frozen=True)
class Evaluation:
    """All of an evaluation but the policy and the seeds."""

    game: Game
    config: Config
    role: int | None
    others: Sequence[AnyPolicy]  # by role
    wording: Wording = field(default_factory=Wording)
    strategy: str = ""
    turn_seconds: float = TURN_SECONDS
    concurrency: int = 8  # games at once, when a model plays
    at_stake: bool = False  # whether the fallback makes the moves with no bearing on the score

    def is_numeric(self, policy: AnyPolicy) -> bool:
        return all(isinstance(each, NumericPolicy) for each in (policy, *self.others))

    def seating(self, policy: AnyPolicy) -> Seating:
        return seat(
            self.game,
            self.config,
            dict(zip(self.game.roles, self.others, strict=True)),
            subject=Subject(policy, self.role),
            told=True,
            wording=self.wording,
            strategy=self.strategy,
            turn_seconds=self.turn_seconds,
        )

    def told(self, policy: AnyPolicy) -> tuple["Evaluation", AnyPolicy]:
        """Both as they play, once any policy that wants to know has been told the table."""
        seating = self.seating(policy)
        assert seating.subjects_policy is not None
        return replace(self, others=seating.by_role), seating.subjects_policy

    def run(
        self,
        policy: AnyPolicy,
        seeds: Array,
        progress: Callable[[int], object] = int,
        workers: Workers = 1,
        meter: Meter | None = None,
    ) -> Outcomes:
        """`progress` is told how many more games have finished.

        `workers` change no result. Games with a model stay in this process, `concurrency` at once.
        If failed calls spoil any, or the meter stops them, this raises Unfinished.
        """
        parts: dict[int, Outcomes] = {}
        try:
            with closing(_Scorer(*self.told(policy)).parts(seeds, workers, meter)) as played:
                for place, part in played:
                    parts[place] = part
                    progress(len(part.scores))
        except FailedCalls as error:
            unfinished = Unfinished(error)
            unfinished.outcomes = _joined(_in_place(parts)) if parts else None
            raise unfinished from None
        return _joined(_in_place(parts))

    def rehearse(self, policy: AnyPolicy, seeds: Array, dry_run: DryRun) -> None:
        seating = self.seating(policy)
        dry_run.rehearse(seeds.tolist(), lambda seed: self._deal(seating, seed)[0])

    def summary(self, outcomes: Outcomes) -> Json:
        """Scores and conduct apart, so that a model carried by its fallback cannot look good."""
        roles, scores, unaided, conduct, others_fallbacks, regrets = outcomes
        quantiles = np.quantile(scores, list(QUANTILES.values())).tolist()
        scale = self.game.rating.scale
        return {
            **estimate(scores, scale).to_json(),
            "by_role": {
                self.game.roles[role]: estimate(scores[roles == role], scale).to_json()
                for role in np.unique(roles)
            },
            "distribution": dict(zip(QUANTILES, quantiles, strict=True)),
            **conduct,
            "completion": float(unaided.mean()),
            "unaided": estimate(scores[unaided], scale).to_json() if unaided.any() else None,
            "others_fallbacks": others_fallbacks,
            "regret": None if regrets is None else _regret_summary(regrets, scores, unaided, scale),
        }

    def table(self, policy: AnyPolicy, seed: int, names: Sequence[str] = ()) -> tuple[Table, int]:
        """The game as a table, and the scored seat. `names` are the policy's and the others'."""
        table, own = self._deal(self.seating(policy), seed)
        if names:
            table.episode.names = tuple(names[each != own] for each in range(self.game.seats))
        return table, own

    def _deal(self, seating: Seating, seed: int) -> tuple[Table, int]:
        table = seating.deal(seed)
        own = seat_of(self.role, table.episode.roles)
        if self.at_stake:
            matters = payoffs_of(self.game).at_stake
            table.is_asked = lambda view: view.seat != own or matters(view)
        return table, own

    def regret(self) -> Regret | None:
        """The solver's measure of it at this table, if there is one. It may be slow to find."""
        solver = self.game.solver
        return solver.regret(self.role, self.others) if solver and solver.regret else None

    def outcome(self, table: Table, regret: Regret | None) -> Outcomes:
        """Of one of this evaluation's tables, once it is finished."""
        episode = table.episode
        own = seat_of(self.role, episode.roles)
        conduct = table.conduct(own)
        return Outcomes(
            np.array([episode.roles[own]]),
            episode.state["score"][:, own],
            np.array([not conduct["fallbacks"]]),
            conduct,
            episode.origins.count("fallback") - conduct["fallbacks"],
            regret(episode.state, np.array([own])) if regret else None,
        )


class _Scorer:
    """Plays one policy's games, in batches whose sizes never depend on the workers."""

    def __init__(self, evaluation: Evaluation, policy: AnyPolicy) -> None:
        self.evaluation, self.policy = evaluation, policy

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scorer, (self.evaluation, self.policy)

    @cached_property
    def regret(self) -> Regret | None:
        return self.evaluation.regret()

    def parts(
        self, seeds: Array, workers: Workers, meter: Meter | None
    ) -> Generator[tuple[int, Outcomes], None, None]:
        """Each with its place in the order, as games with a model come when they end."""
        evaluation, seated = self.evaluation, (self.policy, *self.evaluation.others)
        workers = suited(workers, seated)
        if evaluation.is_numeric(self.policy):
            slow = [each.default_episodes for each in seated if each.default_episodes]
            size = min([GAMES_A_BATCH, *(-(-games // SLOW_BATCHES) for games in slow)])
            whole = _as_range(seeds)
            batches = (whole[start : start + size] for start in range(0, len(seeds), size))
            yield from enumerate(in_bundles(self.in_numbers, batches, workers, _joined))
        elif any(isinstance(each, AsyncPolicy) for each in seated):
            games = play_at_once(
                range(len(seeds)),
                lambda place: evaluation.table(self.policy, int(seeds[place]))[0],
                evaluation.concurrency,
                meter,
            )
            with closing(games):
                for place, table in games:
                    yield place, evaluation.outcome(table, self.regret)
        else:
            yield from enumerate(in_bundles(self.in_words, seeds.tolist(), workers, _joined))

    def in_words(self, seed: int) -> Outcomes:
        table, _ = self.evaluation.table(self.policy, seed)
        table.play_out()
        return self.evaluation.outcome(table, self.regret)

    def in_numbers(self, seeds: Array | range) -> Outcomes:
        if isinstance(seeds, range):
            seeds = np.arange(seeds.start, seeds.stop, seeds.step)
        evaluation, policy, regret = self.evaluation, self.policy, self.regret
        assert isinstance(policy, NumericPolicy)
        others = [each for each in evaluation.others if isinstance(each, NumericPolicy)]
        seats = SeatBatch(evaluation.game, evaluation.config, len(seeds), evaluation.role, others)
        seats.start(seeds)
        moves = 0
        while running := int((~seats.batch.games["done"]).sum()):
            seats.play(seats.batch.ask(policy, seats.rows, seats.seats))
            moves += running
        unaided = np.ones(len(seeds), np.bool_)
        regrets = regret(seats.batch.games, seats.seats) if regret else None
        conduct = Counter(moves=moves)
        return Outcomes(seats.own("role"), seats.own("score"), unaided, conduct, regrets=regrets)


def _as_range(seeds: Array) -> Array | range:
    """Evenly spaced seeds, as the validation split's are, cost nothing to send to a worker."""
    if isinstance(seeds, np.ndarray) and seeds.dtype == np.int64 and len(seeds) > GAMES_A_BATCH:
        steps = np.diff(seeds)
        if steps.min() == steps.max() > 0:
            return range(seeds[0], seeds[-1] + 1, steps[0])
    return seeds


def _regret_summary(regrets: Array, scores: Array, unaided: Array, scale: Scale | None) -> Json:
    """`games_ratio` is the variance of the scores over that of the regrets."""
    varies, scale = np.ptp(regrets) > 0, scale and scale.of_regret
    return {
        **estimate(regrets, scale).to_json(),
        "games_ratio": float(scores.var() / regrets.var()) if varies else None,
        "unaided": estimate(regrets[unaided], scale).to_json() if unaided.any() else None,
    }


def _in_place(parts: dict[int, Outcomes]) -> list[Outcomes]:
    return [parts[place] for place in sorted(parts)]


def _joined(parts: list[Outcomes]) -> Outcomes:
    conduct = Counter(dict.fromkeys(CONDUCT, 0))
    for part in parts:
        conduct.update(part.conduct)
    roles, scores, unaided = (np.concatenate([part[i] for part in parts]) for i in range(3))
    others_fallbacks = sum(part.others_fallbacks for part in parts)
    known = [part.regrets for part in parts if part.regrets is not None]
    regrets = np.concatenate(known) if len(known) == len(parts) else None
    return Outcomes(roles, scores, unaided, conduct, others_fallbacks, regrets)
