"""Scoring a policy in one role, on games that every other policy can be given too."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cogsuite.base.errors import FailedCalls
from cogsuite.base.seeds import Split
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Gap, Scale
from cogsuite.evaluation.intervals import estimate
from cogsuite.evaluation.matches import Lineup, play_matches
from cogsuite.evaluation.scoresheet import Match, Outcomes, ScoredFolder, Scoresheet
from cogsuite.evaluation.unusable import USUAL_RULE, OnInvalid, resumed_rule
from cogsuite.kernels import Array
from cogsuite.language.wording import Wording
from cogsuite.play.others import Mixture
from cogsuite.play.seating import Subject, seat, told_others
from cogsuite.play.table import TURN_SECONDS
from cogsuite.policies.contents import contents_of
from cogsuite.policies.policy import AnyPolicy, NumericPolicy, name_of
from cogsuite.runs.plan import CONTENTS, described
from cogsuite.runs.runner import CONCURRENCY, Runner
from cogsuite.runs.workers import Workers

NUMERIC_GAMES = 10_000
QUANTILES = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}
_NO_GAMES = {"episodes": 0, "mean": None, "ci95": [None, None]}


class Unfinished(FailedCalls):
    """`outcomes` has the games that no failed call spoilt, or is None if there are none."""

    outcomes: Outcomes | None = None


def usual_games(policies: Iterable[AnyPolicy], in_words: int = NUMERIC_GAMES) -> int:
    """What suits the slowest of them. A slow numeric one says so with `default_episodes`."""
    return min(
        each.default_episodes or (NUMERIC_GAMES if isinstance(each, NumericPolicy) else in_words)
        for each in policies
    )


@dataclass(frozen=True)
class Evaluation:
    """What `cogsuite eval` runs: a seat and its table, in which any policy can be scored."""

    game: Game
    config: Config
    role: int | None
    others: Mixture | Sequence[AnyPolicy]  # a table by role, or from `load_others` a mixture
    wording: Wording = field(default_factory=Wording)
    strategy: str = ""
    turn_seconds: float = TURN_SECONDS
    concurrency: int = CONCURRENCY  # games at once in `run`, when a model plays
    at_stake: bool = False  # whether the fallback makes the moves with no bearing on the score
    on_invalid: OnInvalid | None = None  # by default the usual rule, or that of a resumed run
    all_seats: bool = False  # whether the policy takes every seat of its role, for their mean score

    def __post_init__(self) -> None:
        if self.all_seats and self.role is None:
            raise ValueError("a policy can take all the seats of one role, so name it with --role")

    def lineup(self, policy: AnyPolicy, table_name: str | None = None) -> Lineup:
        """Any policy that wants to know is told the table."""
        others = Mixture.of(self.others)
        if self.all_seats:
            others = others.with_tables(
                [policy if role == self.role else each for role, each in enumerate(table)]
                for table in others.tables
            )
        seating = seat(
            self.game,
            self.config,
            others,
            subject=Subject(policy, self.role),
            told=True,
            wording=self.wording,
            strategy=self.strategy,
            turn_seconds=self.turn_seconds,
        )
        return Lineup(seating, self.at_stake, self.on_invalid, table_name, all_seats=self.all_seats)

    def run(
        self,
        policy: AnyPolicy,
        seeds: Array,
        progress: Callable[[int], object] = int,
        workers: Workers = 1,
    ) -> Outcomes:
        """`progress` is told how many more games have finished. `workers` change no result.

        If failed calls spoil any games, this raises `Unfinished`, a kind of `FailedCalls`.
        """
        runner = Runner(workers=workers, concurrency=self.concurrency, progress=progress)
        sheet = Scoresheet([Match()], len(seeds))
        try:
            play_matches({Match(): self.lineup(policy)}, seeds, sheet, runner)
        except FailedCalls as error:
            unfinished = Unfinished(error)
            unfinished.outcomes = played if len((played := sheet.of_policy(0)).scores) else None
            raise unfinished from None
        return sheet.of_policy(0)

    def score(
        self,
        policies: Sequence[AnyPolicy],
        seeds: Array,
        runner: Runner,
        folder: "EvalFolder | None" = None,
    ) -> list[Json]:
        """A summary for each. One whose games could not all be played has a `failure`."""
        sheet, rows = folder.sheet if folder else _sheet(policies, len(seeds)), []
        gap = self.gap(seeds)
        for place, policy in enumerate(policies):
            failure = {}
            try:
                play_matches({Match(place): self.lineup(policy)}, seeds, sheet, runner, folder)
            except FailedCalls as error:
                failure["failure"] = str(error)
            played = sheet.of_policy(place)
            found = self.summary(played, gap) if len(played.scores) else _NO_GAMES
            rows.append({"policy": name_of(policy), **found, **failure})
        return rows

    def gap(self, seeds: Array) -> Gap | None:
        """Exact for each table, and averaged over the tables that those seeds pick."""
        if not (find := self.game.solver and self.game.solver.gap):
            return None
        others, gaps = told_others(Mixture.of(self.others), self.game, self.config), []
        places, counts = np.unique(others.pick(seeds[:NUMERIC_GAMES]), return_counts=True)
        for place in places:
            if (gap := find(self.role, others.tables[place])) is None:
                return None
            gaps.append(gap)
        return Gap(*np.average(gaps, axis=0, weights=counts).tolist())

    def summary(self, outcomes: Outcomes, gap: Gap | None = None) -> Json:
        """Scores and conduct apart, so that a model carried by its fallback cannot look good."""
        scores, unaided, regrets = outcomes.scores, outcomes.unaided, outcomes.regrets
        roles = outcomes.roles if self.role is None else np.full(len(scores), self.role)
        quantiles = np.quantile(scores, list(QUANTILES.values())).tolist()
        scale = self.game.rating.scale
        regret = None if regrets is None else _regret_summary(regrets, scores, unaided, scale)
        return {
            **estimate(scores, scale).to_json(),
            "by_role": {
                self.game.roles[role]: estimate(scores[roles == role], scale).to_json()
                for role in np.unique(roles)
            },
            "distribution": dict(zip(QUANTILES, quantiles, strict=True)),
            **outcomes.conduct,
            "completion": float(unaided.mean()),
            "unaided": estimate(scores[unaided], scale).to_json() if unaided.any() else None,
            "regret": regret,
            **({"gap": _gap_summary(gap, regret)} if gap and regret else {}),
        }


class EvalFolder(ScoredFolder):
    """The run of `cogsuite eval --out`."""

    format, noun = "cogsuite.eval.v1", "evaluation"

    def __init__(
        self,
        path: Path,
        evaluation: Evaluation,
        policies: Sequence[AnyPolicy],
        seeds: tuple[int, int, Split | None],  # as `successive` takes them
        source: Json | None = None,
        *,
        new_source: bool = False,
    ) -> None:
        super().__init__(path, source, new_source=new_source)
        game, role, (first, games, split) = evaluation.game, evaluation.role, seeds
        self.evaluation, self.sheet = evaluation, _sheet(policies, games)
        others = Mixture.of(evaluation.others)
        self.plan = {
            "game": game.name,
            "version": game.version,
            "settings": evaluation.config.model_dump(),
            "policies": list(map(described, policies)),
            "others": {"name": others.name, CONTENTS: contents_of(*others.policies)},
            "role": None if role is None else game.roles[role],
            "seed": first,
            "split": split,
            "games": games,
            "bank": game.bank.name,
            "wording": evaluation.wording._asdict(),
            "strategy": evaluation.strategy,
            "at_stake": evaluation.at_stake,
            "all_seats": evaluation.all_seats,
        }

    def describe(self) -> Json:
        return self.plan | {"on_invalid": self.evaluation.on_invalid or USUAL_RULE}

    def _completed(self, stored: Json) -> Json:
        rule = resumed_rule(self.evaluation.on_invalid, stored)
        self.evaluation = replace(self.evaluation, on_invalid=rule)
        return stored | {"settings": self.evaluation.config.completed(stored.get("settings"))}


def _sheet(policies: Sequence[AnyPolicy], games: int) -> Scoresheet:
    return Scoresheet(list(map(Match, range(len(policies)))), games)


def _regret_summary(regrets: Array, scores: Array, unaided: Array, scale: Scale | None) -> Json:
    """`games_ratio` is the variance of the scores over that of the regrets."""
    varies, scale = np.ptp(regrets) > 0, scale and scale.of_regret
    return {
        **estimate(regrets, scale).to_json(),
        "games_ratio": float(scores.var() / regrets.var()) if varies else None,
        "unaided": estimate(regrets[unaided], scale).to_json() if unaided.any() else None,
    }


def _gap_summary(gap: Gap, regret: Json) -> Json:
    """Seats that tell each other nothing have a mean regret of at least the whole gap."""

    def closed(lost: float | None) -> float | None:
        width = gap.pooled - gap.alone
        return None if lost is None or width < 1e-9 else 1 - lost / width

    ends = [closed(each) for each in reversed(regret["ci95"])]
    return gap._asdict() | {"closed": closed(regret["mean"]), "ci95": ends}
