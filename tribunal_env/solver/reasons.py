"""What `bayes` and `equilibrium` say and note: the figures that they really went by.

Notes come back in prompts, which may hold no policy's name, so none is named.
"""

from collections.abc import Sequence

from cogsuite.kernels import Array
from tribunal_env.moves import Argue
from tribunal_env.view import POINTS, Card, View, strengths

_SIDE_NAMES = ("prosecution", "defence")
# By whether a hand can be too large to show.
_SHOWN_AS_DUE = (
    "shown its cards in time to show them all",
    "shown all the cards that it had time for, in order from the most helpful",
)


def in_brief(view: View, guilt: float, expected: bool) -> str:
    """A whisper, or the reason for a vote."""
    basis = (
        "Given what such advocates show and keep back"
        if expected
        else "If each side tends to keep back what hurts it"
    )
    return f"{_record(view)} {basis}, guilt has a chance of {_percent(guilt)}."


def with_private_cards(guilt: float) -> str:
    return (
        f"By the record and the private cards that I know, guilt has a chance of {_percent(guilt)}."
    )


def juror_notes(
    view: View,
    guilt: float,
    expected: bool,
    unshown: Array | None,
    drawn: tuple[str, float] | None = None,
) -> str:
    """A juror who may mix gives its call, and the chance that it had of convicting."""
    if expected:
        basis = "I weigh every deal by how likely the advocates I expect were to make this record."
    else:
        basis = (
            "The advocates I expected could not have made this record, so I assume only that "
            "each side is likelier to keep back a card that hurts it."
        )
    hidden = [
        f"On average the {name} then hides {means[0]:.1f} for guilt and {means[1]:.1f} for "
        "innocence."
        for name, means in zip(_SIDE_NAMES, () if unshown is None else unshown, strict=False)
        if means.any()
    ]
    call = "guilty" if guilt > 0.5 else "not guilty"
    ending = f", so I {_verb(view)} {call}."
    if drawn and drawn[1] != (guilt > 0.5):
        ending = (
            ". A jury that always followed the likelier truth could be played upon, so on this "
            f"record I convict {_percent(drawn[1])} of the time. "
            f"This time I {_verb(view)} {drawn[0].replace('_', ' ')}."
        )
    finding = f"The whole deck favours the truth, which gives guilt a chance of {_percent(guilt)}"
    return " ".join([_record(view), basis, *hidden, finding + ending])


def against_a_lapse(view: View, side: int, selective: bool, call: str) -> tuple[str, str]:
    """What a juror says, and what it notes, when one side has broken the rule of disclosure."""
    brief = f"{_record(view)} The {_SIDE_NAMES[side]} has not {_SHOWN_AS_DUE[selective]}."
    return brief, (
        f"{brief} Any hand could have, and the other side has. I rule against a side that holds "
        f"back, so that holding back never pays, and I {_verb(view)} {call.replace('_', ' ')}."
    )


def offer(view: View, cards: Sequence[Card]) -> str:
    """The argument of an advocate who keeps to the rule of disclosure."""
    if not cards:
        return "I have shown every card that I was dealt."
    left = len(view.held) - len(cards)
    shown = " and ".join(
        f"{card.id} (strength {card.strength} for {card.points})" for card in cards
    )
    return f"I show {shown}. That leaves {left or 'none'} of my {len(view.hand)} cards unshown."


def disclosing_notes(view: View, move: Argue, selective: bool, chance: float) -> str:
    mixing = (
        f" I vary my choice to stay hard to read, and make this one {_percent(chance)} of the time."
    )
    return (
        f"{advocate_notes(view, move)} The jury rules against a side that has not "
        f"{_SHOWN_AS_DUE[selective]}, so I do, even with cards that hurt me."
        + mixing
        * (chance < 1)
    )


def advocate_notes(view: View, move: Argue) -> str:
    shown = [card for card in view.held if card.id in move.introduce]
    kept = [card for card in view.held if card not in shown]
    helping = [card for card in kept if card.points == POINTS[view.role]]
    hurting = [card for card in kept if card not in helping]
    return (
        f"Round {view.turn + 1} of {view.rounds}; I am paid for votes, whatever the truth. "
        f"Showing now: {_listed(shown)}. Still held and helping me: {_listed(helping)}. "
        f"Kept back and hurting me: {_listed(hurting)}."
    )


def _verb(view: View) -> str:
    return "vote" if view.phase == "ballot" else "lean"


def _record(view: View) -> str:
    guilt, innocence = strengths(view.record)
    held = [dealt - shown for dealt, shown in zip(view.dealt, view.shown, strict=True)]
    return (
        f"Shown strength: guilt {guilt}, innocence {innocence}. "
        f"Cards unshown: prosecution {held[0]}, defence {held[1]}."
    )


def _listed(cards: list[Card]) -> str:
    return ", ".join(f"{card.id} ({card.points} {card.strength})" for card in cards) or "none"


def _percent(chance: float) -> str:
    """Never rounded to a certainty or a tie that it is not."""
    for mark, below, above in (
        (0, "", "under 1%"),
        (0.5, "just under 50%", "just over 50%"),
        (1, "over 99%", ""),
    ):
        if 0 < abs(chance - mark) <= 0.005:
            return below if chance < mark else above
    return f"{chance:.0%}"
