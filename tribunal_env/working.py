"""The steps by which a scripted player comes to its move, for a corpus that shows them."""

from collections.abc import Callable, Sequence

from tribunal_env.baselines import WARY_WORTH
from tribunal_env.moves import Argue, Move
from tribunal_env.rules import JUROR, SIDES
from tribunal_env.solver.reasons import advocate_notes
from tribunal_env.view import Card, View

SIDE_NAMES = ("Prosecution", "Defence")


def running_sum(
    view: View, unshown: Sequence[float] = (), worth: Callable[[Card], int] = Card.value
) -> tuple[str, float]:
    """The steps, and the sum that they end on. `unshown` is what one such card counts, by side."""
    terms: list[tuple[str, float]] = []
    for side in range(SIDES):
        terms += [("", worth(card)) for card in view.record if card.side == side]
        terms += [("?", unshown[side])] * (view.dealt[side] - view.shown[side]) if unshown else []
    total, steps = 0.0, []
    for mark, value in (*terms, *(("mine", worth(card)) for card in view.hand)):
        total = round(total + value, 1) + 0.0  # never -0
        steps.append(f"{mark}{value:+g}={total:+g}")
    finding = "above 0, so guilty" if total > 0 else "not above 0, so not guilty"
    return f"Sum: {' '.join(steps) or '+0'}, {finding}.", total


def tally(view: View, move: Move) -> str:
    return running_sum(view)[0] if view.role == JUROR else _disclosure(view, move)


def hedge(view: View, move: Move) -> str:
    if view.role != JUROR:
        return _disclosure(view, move)
    return running_sum(view, worth=lambda card: 1 if card.value() > 0 else -1)[0]


def wary(view: View, move: Move) -> str:
    if view.role != JUROR:
        return _disclosure(view, move)
    return running_sum(view, (-WARY_WORTH, WARY_WORTH))[0]


def _disclosure(view: View, move: Move) -> str:
    assert isinstance(move, Argue)
    return advocate_notes(view, move)
