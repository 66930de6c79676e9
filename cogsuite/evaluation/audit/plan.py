"""Solving a table, and saying how far its figures can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cogsuite.base.errors import check_integer
from cogsuite.base.seeds import successive
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.core.solution import Solution, Value
from cogsuite.evaluation.audit.attacks import Tables, replay_afresh
from cogsuite.language.wording import COMPACT, Wording
from cogsuite.play.seating import introduce, seat
from cogsuite.play.table import TURN_SECONDS
from cogsuite.policies.names import make_numeric
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from cogsuite.runs.asked_once import AskedOnce, audit_of, pay_for, rehearse
from cogsuite.runs.meter import DryRun
from cogsuite.runs.runner import Runner, needs_calls

RECHECKED_VIEWS, USUAL_GAMES, MAX_GAMES = 100, 200, 100_000
IN_WORDS = (
    "A policy in words was asked once about each view, with the other players silent, and an "
    "unusable reply did nothing. Its figures are over cards and signals, and each gain is a lower "
    "bound against free text."
)
STEADY = "Asked again about a sample of views it answered alike, so those figures are exact."
UNSTEADY = (
    "Asked again about a sample of views it answered differently, so no figure is exact, and the "
    "gains above also exploit its noise. Go by the replayed games, which made fresh calls."
)


class Audited(NamedTuple):
    solution: Solution[Value]
    tables: Tables
    results: Json  # as `cogsuite solve --json` prints it


@dataclass(frozen=True)
class AuditPlan:
    game: Game
    config: Config
    by_role: Sequence[AnyPolicy]
    name: str  # of the table
    wording: Wording = field(default_factory=lambda: Wording(COMPACT))
    turn_seconds: float = TURN_SECONDS
    games: int = USUAL_GAMES  # to replay each table, if a model's answers vary

    def __post_init__(self) -> None:
        check_integer("games", self.games, 2, MAX_GAMES)

    @cached_property
    def numeric(self) -> list[NumericPolicy]:
        terms = self.game, self.config, self.wording, self.turn_seconds
        return [
            each if isinstance(each, NumericPolicy) else AskedOnce(each, role, *terms)
            for role, each in enumerate(self.by_role)
        ]

    @property
    def asked(self) -> list[AskedOnce]:
        return [each for each in self.numeric if isinstance(each, AskedOnce)]

    @cached_property
    def views(self) -> list[list[bytes]]:
        """That each of `asked` is expected to be asked about."""
        fallback = make_numeric(self.game.fallback, self.game, self.config)
        free = [fallback if needs_calls(x) else x for x in self.numeric]
        return rehearse(partial(self._solve, free), self.asked)

    @property
    def calls(self) -> int:
        return sum(len(each) + min(len(each), RECHECKED_VIEWS) for each in self.views)

    @property
    def most_replay_calls(self) -> int:
        """Paid ones, should a model's answers vary: for the given table, and for each attack."""
        if not (paid := [each.role for each in self.asked if each.is_paid]):
            return 0
        (table := seat(self.game, self.config).deal(0)).play_out()
        own = [x.view.numbers for x in table.history if table.episode.roles[x.seat] in paid]
        calls = int(audit_of(self.game).is_asked(np.concatenate(own)).sum())
        return calls * self.games * len(self.game.roles)

    def run(self, runner: Runner) -> Audited | None:
        """A dry run only adds to its forecast."""
        runner.prepare(self.numeric)
        solve = partial(self._solve, self.numeric)
        later = RECHECKED_VIEWS * sum(each.is_paid for each in self.asked) + self.most_replay_calls
        found, tables, attacked = pay_for(solve, self.asked, runner, self.views, later)
        if isinstance(runner.meter, DryRun):
            for each, views in zip(self.asked, self.views, strict=True):
                each.ask(_sample(views), asking=2)
            return None
        roles, more = self.game.roles, {}
        if self.asked:
            checks = {roles[each.role]: _check(each) for each in self.asked}
            is_steady = not any(each["changed"] for each in checks.values())
            found = replace(
                found,
                exact=tuple(each and is_steady for each in found.exact),
                assumptions=(IN_WORDS, STEADY if is_steady else UNSTEADY, *found.assumptions),
            )
            more["asked"] = checks
            if not is_steady:
                more["replayed"] = replay_afresh(
                    tables, successive(0, self.games, "validation"), runner
                )
        about = {"game": self.game.name, "settings": self.config.model_dump(), "policy": self.name}
        under_attack = {roles[role]: value.measures for role, value in attacked.items()}
        return Audited(
            found, tables, about | found.to_json() | {"under_attack": under_attack} | more
        )

    def _solve(
        self, by_role: Sequence[NumericPolicy]
    ) -> tuple[Solution[Value], Tables, dict[int, Value]]:
        """Also the table with each best response in it, and what that is worth."""
        assert self.game.solver
        assert self.game.solver.solve
        table = [each for each in introduce(by_role) if isinstance(each, NumericPolicy)]
        found = self.game.solver.solve(table)
        tables: Tables = {None: table}
        values = {}
        for role, respond in found.responses.items():
            attacker, values[role] = respond()
            tables[role] = [attacker if at == role else each for at, each in enumerate(table)]
        return found, tables, values


def _sample(views: Sequence[bytes]) -> list[bytes]:
    """Spread evenly, and the same whatever order they were asked in."""
    ordered = sorted(views)
    places = np.linspace(0, len(views) - 1, min(len(views), RECHECKED_VIEWS)).astype(int)
    return [ordered[place] for place in places]


def _check(asked: AskedOnce) -> Json:
    first = asked.readings
    again = asked.ask(_sample(list(first)), asking=2)
    return {
        "policy": asked.given_name,
        "views": len(first),
        "unusable": sum(not each.is_usable for each in first.values()),
        "rechecked": len(again),
        "changed": sum(reading.actions != first[view].actions for view, reading in again.items()),
    }
