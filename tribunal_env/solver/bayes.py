"""`bayes`: the best possible juror, for advocates whose policies it is told."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Self

import numpy as np

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.policies.names import make_numeric
from cogsuite.policies.policy import AnyPolicy, Attentive, NumericPolicy, Reply
from tribunal_env.moves import CALL_NAMES, Argue, Vote, Whisper
from tribunal_env.rules import CALL, GUILTY, JUROR, NOT_GUILTY, SIDES
from tribunal_env.solver import reasons
from tribunal_env.solver.asking import reads_history
from tribunal_env.solver.courts import GameSize
from tribunal_env.solver.posterior import Belief, Posterior
from tribunal_env.solver.private_cards import JuryPosterior
from tribunal_env.view import View


class Bayes(NumericPolicy):
    """`bayes`, the best possible juror.

    It calls the likelier truth, and acquits on a tie. As an advocate it plays what it expects.

    With no `advocates` (the prosecutor and the defender) it expects `tally` until it is told.
    """

    def __init__(
        self, game: Game, config: Config, advocates: Sequence[NumericPolicy] | None = None
    ) -> None:
        super().__init__(game, config)
        self.stated = advocates is not None
        if advocates is None:
            advocates = [make_numeric(game.fallback, game, config)] * SIDES
        if len(advocates) != SIDES:
            raise ValueError(f"bayes takes a prosecutor and a defender, not {len(advocates)}")
        self.advocates = [real_advocate(each, side) for side, each in enumerate(advocates)]
        kind = JuryPosterior if GameSize.of(self).private_cards else Posterior
        self.posterior: JuryPosterior | Posterior = kind(self.advocates)

    @classmethod
    def named(cls, argument: str, game: Game, config: Config) -> Self:
        """From the ADVOCATES or PROSECUTOR+DEFENDER of `bayes:...`."""
        names = split_pair(argument) or [argument] * SIDES
        return cls(game, config, [make_numeric(name, game, config) for name in names])

    def told(self, by_role: Sequence[AnyPolicy]) -> NumericPolicy:
        """Itself as it would play at that table, unless it was given one already."""
        if self.stated:
            return self
        advocates = [numeric_or(by_role[side], self.advocates[side]) for side in range(SIDES)]
        return type(self)(self.game, self.config, advocates)

    def act(self, views: Array, luck: Array) -> Array:
        actions = np.zeros((len(views), len(self.encoding.heads)), np.int8)
        for role in np.unique(views["role"]).tolist():
            rows = np.flatnonzero(views["role"] == role)
            if role == JUROR:
                actions[rows, CALL] = _call(self.believe(views.take(rows)).guilt)
            else:
                chosen = self.advocates[role].act(views.take(rows), luck[rows])
                actions[rows] = self.encoding.checked(chosen, rows.shape)
        return actions

    def move(self, view: View, luck: int) -> Reply:
        if view.role != JUROR:
            move = self.advocates[view.role].move(view, luck)
            if isinstance(move, Argue):
                return dataclasses.replace(move, notes=reasons.advocate_notes(view, move))
            return move
        (guilt,), (expected,) = belief = self.believe(self.as_heard(view))
        call = CALL_NAMES[_call(belief.guilt)[0]]
        if isinstance(self.posterior, JuryPosterior):  # a whisper of its mind would tell its cards
            vote = Vote(call, reasons.with_private_cards(guilt), origin="scripted")
            return vote if view.phase == "ballot" else Whisper(lean=call, origin="scripted")
        notes = reasons.juror_notes(view, guilt, expected, self.posterior.unshown(view.numbers))
        brief = reasons.in_brief(view, guilt, expected)
        kind = Vote(call, brief) if view.phase == "ballot" else Whisper(brief, call)
        return dataclasses.replace(kind, notes=notes, origin="scripted")

    def believe(self, views: Array) -> Belief:
        """It goes by the record and its own cards, and ignores whispers."""
        return self.posterior(views)

    def as_heard(self, view: View) -> Array:
        """The view in numbers, with anything that it takes from the words."""
        return view.numbers

    def reads_history(self, views: Array) -> Array:
        reads = np.ones(len(views), np.bool_)
        for role in np.unique(views["role"]).tolist():
            rows = np.flatnonzero(views["role"] == role)
            if role != JUROR:
                reads[rows] = reads_history(self.advocates[role], views.take(rows))
            elif isinstance(self.posterior, Posterior) and self.posterior.records is not None:
                reads[rows] = self.posterior(views.take(rows)).expected
        return reads


def _call(guilt: Array) -> Array:
    return np.where(guilt > 0.5, GUILTY, NOT_GUILTY)


def real_advocate(advocate: NumericPolicy, side: int) -> NumericPolicy:
    """The policy that argues for that side: `bayes` only plays the advocate that it expects."""
    return advocate.advocates[side] if isinstance(advocate, Bayes) else advocate


def numeric_or(policy: AnyPolicy, default: NumericPolicy) -> NumericPolicy:
    """The policy, unless it plays only in words or is itself waiting to be told the table."""
    waiting = isinstance(policy, Attentive) and not policy.stated
    return policy if isinstance(policy, NumericPolicy) and not waiting else default


def split_pair(argument: str) -> list[str]:
    """At its last "+", unless that is the sign of a card, as in keeps:-1..+2. Else it is empty."""
    pair = re.fullmatch(r"(.*)(?<!:)(?<!\.\.)\+(.*)", argument)
    return list(pair.groups()) if pair else []
