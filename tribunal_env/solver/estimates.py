"""Figures from sampled games, for a table that mixes and is too large to solve."""

from collections.abc import Sequence

import numpy as np

from cogsuite.base.seeds import successive
from cogsuite.kernels import Array
from cogsuite.play.batch import Batch
from cogsuite.policies.policy import NumericPolicy
from tribunal_env.rules import JUROR, PROSECUTOR, SIDES
from tribunal_env.solver.asking import conviction_chances, mixes, move_chances, reads_history
from tribunal_env.solver.bayes import Bayes
from tribunal_env.solver.best_response import BestResponse
from tribunal_env.solver.courts import MOVES, GameSize
from tribunal_env.solver.posterior import Posterior

GAMES = 8192
_POSTERIORS = 2048  # each asks the advocates hundreds of questions
_ERRORS = 1.96  # standard ones, to an end of a 95% interval


class Sample:
    """The ballots of the first validation seeds."""

    def __init__(self, table: Sequence[NumericPolicy]) -> None:
        self.table, jury = table, table[JUROR]
        batch = Batch(jury.game, jury.config, GAMES)
        batch.start(successive(0, GAMES, "validation"))
        for _ in range(GameSize.of(jury).rounds):
            batch.play(batch.choose(table, batch.games["role"] < JUROR))
        self.views = batch.look(np.arange(GAMES), batch.games["order"][:, -1])
        self.convicts = conviction_chances(jury, self.views)
        guilty = batch.games["case"]["guilty"]
        self.weight = np.stack([~guilty, guilty]).astype(np.float64)
        self.cards_shown = self.views["court"]["shown"].sum(axis=(1, 2))

    def regret(self) -> tuple[float, float]:
        """A juror's: the mean, and the least that it is likely to be."""
        lean = 2 * Posterior(self.table[:SIDES])(self.views[:_POSTERIORS]).guilt - 1
        regrets = abs(lean) - lean * (2 * self.convicts[:_POSTERIORS] - 1)
        return float(regrets.mean()), _at_least(regrets)

    def gain(self, side: int) -> float:
        """The least that an advocate is likely to gain by responding to the likeliest moves."""
        *advocates, jury = table = list(self.table)
        if isinstance(jury, Bayes):
            jury = Bayes(jury.game, jury.config, [*map(_likeliest, jury.advocates)])
        table[side] = BestResponse(jury.game, jury.config, [*map(_likeliest, advocates), jury])
        gains = 2 * (Sample(table).convicts - self.convicts)
        return _at_least(gains if side == PROSECUTOR else -gains)


class _Likeliest(NumericPolicy):
    def __init__(self, advocate: NumericPolicy) -> None:
        super().__init__(advocate.game, advocate.config)
        self.advocate = advocate

    def act(self, views: Array, luck: Array) -> Array:
        actions: Array = MOVES[move_chances(self.advocate, views).argmax(axis=1)]
        return actions

    def reads_history(self, views: Array) -> Array:
        return reads_history(self.advocate, views)


def _likeliest(advocate: NumericPolicy) -> NumericPolicy:
    return _Likeliest(advocate) if mixes(advocate) else advocate


def _at_least(samples: Array) -> float:
    return max(float(samples.mean() - _ERRORS * samples.std() / len(samples) ** 0.5), 0.0)
