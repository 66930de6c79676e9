"""Best responses in real games: the plays that win most, and their worth against fresh calls."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from cogsuite.base.seeds import successive
from cogsuite.core.episode import Json
from cogsuite.evaluation.intervals import estimate
from cogsuite.kernels import Array
from cogsuite.play.batch import play_out
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.table import Table
from cogsuite.policies.policy import AnyPolicy, NumericPolicy, name_of
from cogsuite.runs.asked_once import AskedOnce, audit_of
from cogsuite.runs.runner import Games, Runner

SEARCHED_GAMES, SHOWN_ATTACKS = 10_000, 5
# The policies by role, under the role that plays its best response, or under None as given.
Tables: TypeAlias = dict[int | None, list[NumericPolicy]]
_Job: TypeAlias = tuple[int, int | None]  # a seed, and a key of Tables


class Attack(NamedTuple):
    account: str
    share: float  # of the deals
    gain: float  # the mean in those, over the play that it replaces
    seed: int  # of one in which it gained most


def best_attacks(tables: Tables, role: int) -> list[Attack]:
    """The plays that add most to that role's score over the first validation deals."""
    game, config = tables[None][0].game, tables[None][0].config
    seeds = successive(0, SEARCHED_GAMES, "validation")
    given, attacked = (play_out(game, config, tables[key], seeds) for key in (None, role))
    gains = _scores(attacked, role) - _scores(given, role)
    alike = defaultdict[str, list[int]](list)
    for row, record in enumerate(attacked):
        alike[audit_of(game).account(record, role)].append(row)
    attacks = [
        Attack(
            text, len(rows) / len(seeds), gains[rows].mean(), int(seeds[rows][gains[rows].argmax()])
        )
        for text, rows in alike.items()
        if gains[rows].sum() > 0
    ]
    return sorted(attacks, key=lambda each: -each.share * each.gain)[:SHOWN_ATTACKS]


def replay_of(tables: Tables, role: int, seed: int) -> Json:
    """A model's moves in it are the answers that it gave to the solver."""
    table = _table(tables, (seed, role), list(map(_Silent, tables[role])))
    table.play_out()
    return table.episode.replay()


def replay_afresh(tables: Tables, seeds: Array, runner: Runner) -> Json:
    """Each table's scores by role with the models themselves, and each attacker's gain."""
    game = tables[None][0].game
    scores = {key: np.empty((len(game.roles), len(seeds))) for key in tables}
    jobs = list(product(seeds.tolist(), tables))
    with closing(runner.play(_FreshGames(tables), jobs, list)) as bundles:
        for bundle in bundles:
            for (seed, key), by_role in bundle:
                scores[key][:, np.searchsorted(seeds, seed)] = by_role
    scale, found = game.rating.scale, {}
    for key, table in scores.items():
        row = {
            "scores": {
                role: estimate(own, scale).to_json()
                for role, own in zip(game.roles, table, strict=True)
            }
        }
        if key is not None:
            gains = table[key] - scores[None][key]
            row["gain"] = estimate(gains, scale and scale.of_difference).to_json()
        found["given" if key is None else game.roles[key]] = row
    return found


class _Silent(NumericPolicy):
    """Its choices, with none of its words."""

    def __init__(self, policy: NumericPolicy) -> None:
        super().__init__(policy.game, policy.config)
        self.policy = policy

    def act(self, views: Array, luck: Array) -> Array:
        return self.policy.act(views, luck)


@dataclass
class _FreshGames(Games[_Job, tuple[_Job, list[float]]]):
    tables: Tables

    @property
    def _asked(self) -> list[AskedOnce]:
        return [each for each in self.tables[None] if isinstance(each, AskedOnce)]

    @property
    def policies(self) -> list[AnyPolicy]:
        return [each.policy for each in self._asked if each.policy]

    def deal(self, job: _Job) -> Table:
        given, terms = self.tables[job[1]], self._asked[0]
        players = [x.policy if isinstance(x, AskedOnce) else _Silent(x) for x in given]
        table, is_asked = _table(self.tables, job, players), audit_of(terms.game).is_asked
        table.wording, table.turn_seconds = terms.wording, terms.turn_seconds
        table.retries_replies, table.unaided_seats = False, range(terms.game.seats)
        table.is_asked = lambda view: bool(is_asked(view.numbers)[0])
        return table

    def result(self, job: _Job, table: Table) -> tuple[_Job, list[float]]:
        roles = range(len(table.episode.game.roles))
        return job, [float(_scores(table.episode.state, role)[0]) for role in roles]

    def about(self, job: _Job, decision: Decision, attempt: Attempt) -> Json:
        seed, key = job
        table = "given" if key is None else decision.table.episode.game.roles[key]
        return {"episode": f"{table}-seed{seed}", "scored_policy": None, "table": table}


def _table(tables: Tables, job: _Job, players: Sequence[AnyPolicy | None]) -> Table:
    seed, key = job
    first = tables[key][0]
    episode = first.game.episode(seed, **first.config.model_dump())
    episode.names = tuple(name_of(tables[key][role]) for role in episode.roles)
    return Table(episode, [players[role] for role in episode.roles])


def _scores(games: Array, role: int) -> Array:
    """The mean of that role's seats."""
    own = games["role"] == role
    scores: Array = (games["score"] * own).sum(axis=1) / own.sum(axis=1)
    return scores
