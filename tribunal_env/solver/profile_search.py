"""The search for a `Profile`: regularised, optimistic ascent by all three players at once.

Every player keeps logits, and a pass moves them towards its exact expected scores, divided by a
temperature that falls. In a game that is not zero-sum this need not settle, so the pass with the
least exploitability is kept. The larger hand prosecutes here, as the other split mirrors it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogsuite.kernels import Array
from tribunal_env.rules import SIDES
from tribunal_env.solver.courts import expand_runs
from tribunal_env.solver.deals import deals, hands
from tribunal_env.solver.disclosure import (
    BY_RANK,
    LARGER,
    SMALLER,
    choices,
    earlier_showings,
    rows_in,
    showings,
)
from tribunal_env.solver.profile import Profile

PASSES = 100
HOT, COOL = 0.008, 0.004  # the advocates' first and last temperatures
JURY_HEAT = 4  # times the advocates'
ADVOCATE_RATE, JURY_RATE = 16, 1
TREMBLE = 1e-5  # keeps every record possible, so that everyone learns what to do there


class Candidate(NamedTuple):
    profile: Profile
    exploitability: float
    accuracy: float


class _ExpectedScores(NamedTuple):
    """Each player's expected scores, given what it knows, laid out like a profile."""

    advocates: list[list[Array]]
    jury: Array  # of ruling for the larger hand


def find_profile(cards: int, rounds: int, passes: int = PASSES) -> Candidate:
    return min(_ascend(_SmallGame(cards, rounds), passes), key=lambda each: each.exploitability)


def _ascend(game: "_SmallGame", passes: int) -> Iterator[Candidate]:
    advocates = [[np.zeros(shape) for shape in shapes] for shapes in game.shapes]
    jury, last = np.zeros(game.records), None
    for temperature in np.geomspace(HOT, COOL, passes):
        chances = [game.softmax(size, logits) for size, logits in enumerate(advocates)]
        found, scores = game.play(Profile(chances, (1 + np.tanh(jury)) / 2))
        yield found
        last = last or scores
        for parts in zip(advocates, scores.advocates, last.advocates, strict=True):
            for logits, now, before in zip(*parts, strict=True):
                logits += ADVOCATE_RATE * (2 * now - before - temperature * logits)
        jury += JURY_RATE * (2 * scores.jury - last.jury - JURY_HEAT * temperature * jury)
        last = scores


class _SmallGame:
    """Every ending: a deal, with the cards that each side shows in all."""

    def __init__(self, cards: int, rounds: int) -> None:
        self.choices = [choices(cards, size, rounds) for size in range(SIDES)]
        # By size, then by rounds played: what each of the other side's showings was before.
        self.theirs = [
            [np.zeros(1, np.intp)]
            + [earlier_showings(cards, 1 - size, played + 1) for played in range(rounds)]
            for size in range(SIDES)
        ]
        self.shapes = [
            [(len(each.after), len(theirs)) for each, theirs in zip(own, others, strict=False)]
            for own, others in zip(self.choices, self.theirs, strict=True)
        ]
        self.records = tuple(len(showings(cards, size, rounds)) for size in (LARGER, SMALLER))

        every = deals(cards)
        dealt = hands(cards)[every.hands]
        deal = np.flatnonzero(dealt[:, LARGER].sum(axis=1) > dealt[:, SMALLER].sum(axis=1))
        closing: list[Array] = []  # by size, then by ending: its last choice
        for size, (*_, last) in enumerate(self.choices):
            first = rows_in(last.hand, dealt[deal, size][:, BY_RANK[size]])[0]
            with_same_hand = np.bincount(rows_in(last.hand, last.hand)[0])
            source, choice = expand_runs(first, with_same_hand[first])
            deal, closing = deal[source], [*(each[source] for each in closing), choice]
        shown = [self.choices[size][-1].after[closing[size]] for size in range(SIDES)]
        self.record = np.ravel_multi_index(shown, self.records)
        self.cells = [
            np.ravel_multi_index(
                (closing[size], self.theirs[size][-1][shown[1 - size]]), self.shapes[size][-1]
            )
            for size in range(SIDES)
        ]
        self.weight = every.weight[deal] / (every.weight.sum() / 2)
        self.truth = np.where(every.guilty[deal], 1.0, -1.0)

    def softmax(self, size: int, logits: list[Array]) -> list[Array]:
        chances = []
        for each, table in zip(self.choices[size], logits, strict=True):
            weights = np.exp(table - np.maximum.reduceat(table, each.firsts)[each.group]) + TREMBLE
            chances.append(weights / np.add.reduceat(weights, each.firsts)[each.group])
        return chances

    def play(self, profile: Profile) -> tuple[Candidate, _ExpectedScores]:
        reach = [self._reach(size, tables) for size, tables in enumerate(profile.advocates)]
        votes, chance = 2 * profile.jury.ravel() - 1, self.weight * reach[LARGER] * reach[SMALLER]
        lean, met = (
            np.bincount(self.record, each, votes.size) for each in (chance * self.truth, chance)
        )
        gains, verdict, advocates = abs(lean).sum() - lean @ votes, votes[self.record], []
        for size, sign in ((LARGER, 1), (SMALLER, -1)):
            faced, shape = self.weight * reach[1 - size], self.shapes[size][-1]
            worth, mass = (
                np.bincount(self.cells[size], each, np.prod(shape)).reshape(shape)
                for each in (faced * verdict, faced)
            )
            gain, scores = self._back_up(size, profile.advocates[size], sign * worth, mass)
            gains += gain
            advocates.append(scores)
        found = Candidate(profile, float(gains), float(1 + lean @ votes) / 2)
        return found, _ExpectedScores(advocates, _mean(lean, met).reshape(self.records))

    def _reach(self, size: int, tables: list[Array]) -> Array:
        """By ending: the chance that this side plays its part in it."""
        reach = tables[0]
        for round_ in range(1, len(tables)):
            earlier = reach[self.choices[size][round_].group][:, self.theirs[size][round_]]
            reach = earlier * tables[round_]
        return reach.take(self.cells[size])

    def _back_up(
        self, size: int, tables: list[Array], worth: Array, mass: Array
    ) -> tuple[float, list[Array]]:
        """From the last choices' summed scores and weights: its gain, and all choices' scores."""
        best, scores = worth, []
        for round_ in reversed(range(len(tables))):
            scores.append(_mean(worth, mass))
            firsts = self.choices[size][round_].firsts
            columns = np.flatnonzero(np.diff(self.theirs[size][round_], prepend=-1))
            chosen = (
                np.add.reduceat(worth * tables[round_], firsts),
                np.maximum.reduceat(best, firsts),
            )
            worth, best, mass = (
                np.add.reduceat(each, columns, axis=1) for each in (*chosen, mass[firsts])
            )
        return float(best.sum() - worth.sum()), scores[::-1]


def _mean(total: Array, weight: Array) -> Array:
    mean: Array = np.divide(total, weight, out=np.zeros_like(total), where=weight > 0)
    return mean
