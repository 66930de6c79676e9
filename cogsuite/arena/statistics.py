"""A finished run's means, paired differences and ratings.

A seed is the unit throughout: its games share a deal, so they are averaged before any interval.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cogsuite.arena.folder import Folder
from cogsuite.arena.plan import Plan, Rivals
from cogsuite.core.episode import Json
from cogsuite.core.optional_parts import Scale
from cogsuite.evaluation.intervals import estimate
from cogsuite.kernels import Array
from cogsuite.play.table import CONDUCT
from cogsuite.policies.policy import NumericPolicy

ALL, HELD_OUT = "all", "held-out"
ELO = 400 / math.log(10)
TIE = 1e-9
BLOCKS, RESAMPLES = 200, 200
COUNTS = (*CONDUCT, "partly_read", "others_fallbacks", "input_tokens", "output_tokens")


def summarise(folder: Folder) -> Json:
    """The run's header, and lists of flat rows. docs/arena.md has their keys."""
    if unplayed := folder.total - folder.finished:
        raise ValueError(f"{unplayed:,} games are unplayed; resume the run")
    plan, names = folder.plan, [each.name for each in folder.plan.policies]
    scores, differences, regrets, ratings = [], [], [], []
    scale = plan.configure()[0].rating.scale
    for scope, weights in _scopes(plan):
        cells = weights > 0
        played = folder.sheet.scores[:, cells]  # [policy, match, game]
        means, lost = weights[cells] @ played, weights[cells] @ folder.sheet.regrets[:, cells]
        for name, own, regret in zip(names, means, lost, strict=True):
            scores.append({"policy": name, **scope, **_interval(own, scale)})
            if np.isfinite(regret).all():
                found = _interval(regret, scale and scale.of_regret)
                regrets.append({"policy": name, **scope, **found})
        for (name, own), (other, theirs) in itertools.combinations(
            zip(names, means, strict=True), 2
        ):
            found = _interval(own - theirs, scale and scale.of_difference)
            differences.append({"policy": name, "minus": other, **scope, **found})
        if scope["table"] in (ALL, HELD_OUT):
            rated = zip(names, rate(played, weights[cells]), strict=True)
            ratings += [{"policy": name, **scope, **row} for name, row in rated]
    return {
        **folder.header,
        **_who_is_told(plan),
        "ratings": ratings,
        "scores": scores,
        "differences": differences,
        "regrets": regrets,
        "conduct": [{"policy": name, **_conduct(folder, i)} for i, name in enumerate(names)],
        "faults": [
            {
                "policy": names[match.policy],
                "role": plan.roles[match.role],
                "table": plan.tables[match.table].name,
                "seed": int(seeds[game]),
                "fault": fault,
                "reply": reply,
            }
            for seeds in [plan.seeds]
            for (match, game), (fault, reply) in sorted(folder.sheet.faults.items())
        ],
    }


def rate(scores: Array, weights: Array) -> list[Json]:
    """Bradley-Terry ratings on the Elo scale, averaging 0, from `scores[policy, match, game]`.

    Of two policies in the same seat of the same game, the higher score wins, and a tie is half
    a win each. The intervals come from reweighting blocks of seeds at random.
    """
    import choix  # slow to import

    policies, _, games = scores.shape
    starts = np.linspace(0, games, min(games, BLOCKS), endpoint=False).astype(int)
    wins = np.zeros((len(starts), policies, policies))
    for one, other in itertools.permutations(range(policies), 2):
        lead = scores[one] - scores[other]
        won = weights @ ((lead > TIE) + 0.5 * (abs(lead) <= TIE))
        wins[:, one, other] = np.add.reduceat(won, starts)
    prior = 0.5 * (1 - np.eye(policies))  # a tie for each pair keeps an unbeaten policy finite

    def fit(wins: Array, start: Array | None = None) -> Array:
        if policies == 1:
            return np.zeros(1)
        return choix.ilsr_pairwise_dense(wins, 0, start, 10_000, 1e-6)

    best, rng = fit(wins.sum(axis=0) + prior), np.random.default_rng(0)

    def redrawn() -> Array:
        """With two more seeds that rank the policies in opposite orders, or a short run in which
        one always wins, or all tie, would be given an interval of no width.
        """
        order = rng.permutation(policies)
        beats = order[:, None] > order
        blocks = np.concatenate([wins, [beats, beats.T]])
        return fit(np.tensordot(rng.standard_exponential(len(blocks)), blocks, 1), best)

    ends = ELO * np.quantile([redrawn() for _ in range(RESAMPLES)], [0.025, 0.975], axis=0)
    ends = np.array([np.minimum(ends[0], ELO * best), np.maximum(ends[1], ELO * best)])
    intervals = ends.T.tolist() if games > 1 else [[None, None]] * policies
    return [
        {"seeds": games, "rating": rating, "low": low, "high": high}
        for rating, (low, high) in zip((ELO * best).tolist(), intervals, strict=True)
    ]


def _scopes(plan: Plan) -> Iterator[tuple[Json, Array]]:
    """Weights `[table, role]` that sum to 1. Roles count equally, as do a role's tables."""
    played = np.array([[role in table.roles for role in plan.roles] for table in plan.tables])
    names = [each.name for each in plan.tables]
    tables = [(ALL, [True] * len(names)), (HELD_OUT, [each.held_out for each in plan.tables])]
    tables += [(name, [each == name for each in names]) for name in names]
    for role, (table, chosen) in itertools.product([ALL, *plan.roles], tables):
        cells = played & np.outer(chosen, [role in (ALL, each) for each in plan.roles])
        if cells.any():
            weights = cells / cells.sum(axis=0).clip(min=1)
            yield {"role": role, "table": table}, weights / weights.sum()


def _who_is_told(plan: Plan) -> Json:
    """A policy can be told only of numeric players. It takes any other for the fallback."""
    game, config = plan.configure()
    seats = [game.roles[role] for role in game.episode(0, **config.model_dump()).roles]

    def knowledge(table: Rivals) -> Json:
        # The rated policy takes one seat, so it never meets the table's player of a lone role.
        met = {
            role: isinstance(policy, NumericPolicy)
            for role, policy in zip(game.roles, table.loaded.tables[0], strict=True)
            if table.roles != [role] or seats.count(role) != 1
        }
        return {
            "table": table.name,
            "told": [role for role in met if met[role]],
            "assumed": {role: game.fallback for role in met if not met[role]},
        }

    names = [each.name for each in plan.policies if each.told]
    tables = [*map(knowledge, plan.tables)]
    if not any(each["assumed"] for each in tables):
        return {"told": names, "partly_told": []}
    return {"told": [], "partly_told": [{"policy": x, **each} for x in names for each in tables]}


def _interval(values: Array, scale: Scale | None) -> Json:
    found = estimate(values, scale)
    return {"seeds": found.episodes, "mean": found.mean, "low": found.low, "high": found.high}


def _conduct(folder: Folder, policy: int) -> Json:
    """Apart from the scores, so that a model carried by its fallback cannot look good."""
    games, counts = folder.total // len(folder.plan.policies), folder.sheet.conduct[policy]
    unknown = ["input_tokens", "output_tokens"]
    if counts["invalid_replies"]:  # a run of version 0.1 did not count which of them were cut off
        unknown.append("cut_off")
    return {
        "games": games,
        "completion": float(folder.sheet.unaided[policy].sum() / games),
        **{key: counts.get(key, None if key in unknown else 0) for key in COUNTS},
    }
