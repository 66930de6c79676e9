"""How a juror tells its private cards: in a plain sentence, or in a fixed code of signals.

The code takes two rounds. It gives the cards' sum and how many point to guilt, which is all that
bears on the truth. Silence in both rounds tells nothing.
"""

import functools
import re
from collections.abc import Sequence
from itertools import combinations_with_replacement

from tribunal_env.claims import VALUES, values_in
from tribunal_env.rules import SILENCE

CODE_ROUNDS = 2
_GUILT, _INNOCENCE, _EVEN = 1, 2, 3  # the first signal
_MINE = re.compile(
    r"\b(?:my (?:own |private |two )*(?:cards?|hand)|mine|I (?:hold|have|was dealt))\b|^cards?:",
    re.I,
)
_SUM = re.compile(r"\b(?:sum|total|net|add)\w*(?: (?:up|to|of|is))*:? [+-]?\d+", re.I)
_NAMED = (
    re.compile(r"\b(?P<side>guilt|innocence),? \(?(?:strength )?(?P<size>[1-3])\b", re.I),
    re.compile(r"\b(?P<size>[1-3]),? (?:for |points to )?(?P<side>guilt|innocence)\b", re.I),
)
_OPENINGS = ("I hold", "I was dealt", "Between us, I have", "Here is what I hold:", "My hand is")


def code_of(values: Sequence[int]) -> tuple[int, int]:
    total = sum(values)
    side = _GUILT if total > 0 else _INNOCENCE
    if len(values) == 1:
        return side, abs(total)
    if abs(total) > 2:
        return side, abs(total) - 3
    if abs(total) == 2:
        return _EVEN, 2 * (total < 0) + (min(values) < 0 < max(values))
    return SILENCE, total + 2


def sentence(values: Sequence[int]) -> str:
    listed = " and ".join(f"{value:+}" for value in sorted(values, reverse=True))
    return f"My {'cards are' if len(values) > 1 else 'card is'} {listed} (+ is guilt)."


def sentences(values: Sequence[int]) -> list[str]:
    """The plain sentence, and many that say the same."""
    found = [sentence(values)]
    for ordered in sorted(values), sorted(values, reverse=True):
        cards = [(abs(each), "guilt" if each > 0 else "innocence") for each in ordered]
        names = (
            f"{' and '.join(f'{each:+}' for each in ordered)} (- is innocence)",
            " and ".join(f"a card of strength {size} for {side}" for size, side in cards),
            " and ".join(f"a card for {side} (strength {size})" for size, side in cards),
            " and ".join(f"one that points to {side}, strength {size}," for size, side in cards),
        )
        found += [f"{opening} {name.rstrip(',')}." for opening in _OPENINGS for name in names]
    return found


def signal_of(whisper: str, cards: int, round_: int) -> int:
    """A numeric juror hears any of the `sentences` as that round's signal of its code."""
    code = _codes(cards).get(whisper)
    return code[round_] if code and round_ < CODE_ROUNDS else SILENCE


def read_cards(whisper: str, cards: int) -> list[int] | None:
    """The values that a whisper gives as its speaker's own. A doubtful one tells nothing."""
    text = _SUM.sub("", whisper.replace("\N{MINUS SIGN}", "-"))
    for cue in _MINE.finditer(text):
        own = re.split(r"[.;!?]", text[cue.end() :])[0]
        named = (
            [
                int(x["size"]) * (1 if x["side"].lower() == "guilt" else -1)
                for x in form.finditer(own)
            ]
            for form in _NAMED
        )
        for values in (values_in(own), *named):
            if len(values) == cards and set(values) <= set(VALUES):
                return values
    return None


@functools.cache
def _codes(cards: int) -> dict[str, tuple[int, int]]:
    hands = combinations_with_replacement(VALUES, cards)
    return {text: code_of(hand) for hand in hands for text in sentences(hand)}
