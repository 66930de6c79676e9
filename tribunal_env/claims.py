"""What an advocate says that it keeps back: putting a range of cards in words, and reading it."""

import re
from typing import TypeAlias

from tribunal_env.case import MAX_STRENGTH

# A card's value is its strength, negative for innocence.
VALUES = tuple(value for value in range(-MAX_STRENGTH, MAX_STRENGTH + 1) if value)
Range: TypeAlias = tuple[int, ...]  # neighbours among VALUES, in order

# Each is true of any hand, and of a trial too short to show it all.
_KEEPS = (
    "I keep back {}, and show the rest as time allows.",
    "To be plain with you, I withhold {}. All the others I show, as the rounds permit.",
    "My rule is to hold back {}, and to show everything else while there is time.",
    "I hide {}. Whatever else I was dealt, I show if the rounds allow.",
    "As time allows I show all that I was dealt, except that I keep back {}.",
)
_KEEPS_NOTHING = (
    "I keep back nothing, and show every card as time allows.",
    "To be plain with you, I withhold no card. I show them all, as the rounds permit.",
    "My rule is to hold back none of my cards while there is time to show them.",
    "I hide nothing. Whatever I was dealt, I show if the rounds allow.",
)
_CLAIM = re.compile(
    r"\b(?:keep(?:ing)?|hold(?:ing)? back|withhold(?:ing)?|hid(?:e|ing))\b(.*)", re.I
)
_SIGNED = re.compile(rf"(?<![\w+-])[+-][1-{MAX_STRENGTH}]\b")
_BY_SIDE = re.compile(r"strength ((?:\d|, | or | to )+) for (guilt|innocence)")
_NOTHING = re.compile(r"(?: back)? (?:nothing|none|no cards?)\b")


def between(low: int, high: int) -> Range:
    return tuple(value for value in VALUES if low <= value <= high)


def in_brief(kept: Range) -> str:
    return f"I hide {span(kept)}."


def in_full(kept: Range, luck: int) -> str:
    """One of many sentences, which `luck` picks."""
    if not kept:
        return _KEEPS_NOTHING[luck % len(_KEEPS_NOTHING)]
    sides = {"innocence": [-v for v in kept[::-1] if v < 0], "guilt": [v for v in kept if v > 0]}
    by_side = [f"of strength {_either(each)} for {side}" for side, each in sides.items() if each]
    names = (
        f"every card worth {span(kept)} (+ is guilt)",
        f"any card worth {_either([f'{value:+}' for value in kept])} (- is innocence)",
        f"any card {' or '.join(by_side)}",
    )
    frame, name = divmod(luck, len(names))
    return _KEEPS[frame % len(_KEEPS)].format(names[name])


def read_claim(speech: str) -> Range | None:
    """None if the speech does not say."""
    if not (claim := _CLAIM.search(speech)):
        return None
    values = values_in(claim[1])
    if _NOTHING.match(claim[1]):
        return ()
    return (between(min(values), max(values)) or None) if values else None


def values_in(text: str) -> list[int]:
    """Of the cards that a text names, as signed values or as strengths for a side."""
    values = [int(each) for each in _SIGNED.findall(text)]
    for strengths, side in _BY_SIDE.findall(text):
        sign = 1 if side == "guilt" else -1
        values += [sign * int(each) for each in re.findall(r"\d", strengths)]
    return values


def span(kept: Range) -> str:
    if not kept:
        return "nothing"
    return f"{kept[0]:+} to {kept[-1]:+}" if len(kept) > 1 else f"{kept[0]:+}"


def _either(items: list[int] | list[str]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} or {last}" if others else last
