"""`pooling`: a juror that tells the others its private cards, and believes what they tell."""

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.policy import Reply
from tribunal_env import telling
from tribunal_env.moves import Whisper
from tribunal_env.rules import ARGUMENT, JUROR, SIDES, SIGNAL, is_heard
from tribunal_env.solver.bayes import Bayes
from tribunal_env.solver.deals import LEAD
from tribunal_env.solver.posterior import Belief
from tribunal_env.solver.private_cards import UNHEARD, JuryPosterior
from tribunal_env.telling import CODE_ROUNDS
from tribunal_env.view import View


class Pooling(Bayes):
    """`pooling`, a juror that tells the others its private cards, and weighs theirs.

    It sends the fixed code in numbers, and the plain sentence in words, and reads both.

    With no private cards it is `bayes`, and with `signals` off it tells nothing.
    """

    def act(self, views: Array, luck: Array) -> Array:
        actions = super().act(views, luck)
        rows = np.flatnonzero(_tells(views))
        held, each = np.unique(views["private"][rows], axis=0, return_inverse=True)
        codes = np.array([telling.code_of(LEAD.repeat(cards).tolist()) for cards in held])
        if len(rows):
            actions[rows, SIGNAL] = codes[each.reshape(-1), views["round"][rows]]
        return actions

    def move(self, view: View, luck: int) -> Reply:
        move = super().move(view, luck)
        if isinstance(move, Whisper) and _tells(view.numbers)[0]:
            move.whisper = telling.sentence([card.value() for card in view.hand])
        return move

    def believe(self, views: Array) -> Belief:
        if not isinstance(self.posterior, JuryPosterior):
            return super().believe(views)
        (blank,), rounds = self.game.blank(self.config), np.arange(CODE_ROUNDS)
        settings = blank["court"]["rounds"], blank["closing_whispers"]
        arrived = (rounds < views["round"][:, None]) & [
            is_heard(x, *settings) for x in rounds.tolist()
        ]
        codes = views["whispers"][:, :CODE_ROUNDS, 1:].swapaxes(1, 2)
        return self.posterior(views, np.where(arrived[:, None], codes, UNHEARD))

    def as_heard(self, view: View) -> Array:
        """A fellow's first whisper that names its cards stands for its code."""
        numbers = view.numbers
        for place, seat in enumerate((x for x in view.order[SIDES:] if x != view.seat), 1):
            said = (each.text for each in view.whispers if each.seat == seat)
            told = (telling.read_cards(text, view.private_cards) for text in said)
            if values := next(filter(None, told), None):
                numbers["whispers"][0, :CODE_ROUNDS, place] = telling.code_of(values)
        return numbers


def _tells(views: Array) -> Array:
    court = views["court"]
    can_tell = (court["private_cards"] > 0) & ~court["muted"] & (court["phase"] == ARGUMENT)
    tells: Array = can_tell & (views["role"] == JUROR) & (views["round"] < CODE_ROUNDS)
    return tells
