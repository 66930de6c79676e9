"""The words of a case: its charge, brief, reveal line and evidence cards.

The text lives in ``prose.toml``, whose header gives the rules for writing it. Nothing here draws a
random number, so rewording a case never changes how a seed plays.
"""

import tomllib
from importlib import resources
from typing import NamedTuple

_POOLS = tomllib.loads(resources.files(__package__).joinpath("prose.toml").read_text("utf-8"))

SUSPECTS: tuple[str, ...] = tuple(_POOLS["suspects"])
KINDS: tuple[str, ...] = tuple(kind["label"] for kind in _POOLS["kinds"])

_ITEMS: tuple[str, ...] = tuple(item["name"] for item in _POOLS["items"])
_ITEM_NOUNS: tuple[str, ...] = tuple(item["noun"] for item in _POOLS["items"])
_SCENES: tuple[str, ...] = tuple(scene["name"] for scene in _POOLS["scenes"])
_SCENE_NOUNS: tuple[str, ...] = tuple(scene["noun"] for scene in _POOLS["scenes"])
_CRIMES: tuple[dict[str, str], ...] = tuple(_POOLS["crimes"])
_HOURS: tuple[str, ...] = tuple(_POOLS["hours"])
_OPENERS: tuple[str, ...] = tuple(_POOLS["openers"])
_CLOSERS: tuple[str, ...] = tuple(_POOLS["closers"])


def _card_templates(crime: dict[str, str]) -> list[list[list[str]]]:
    """One crime's sentences by kind, number and form, with positional slots for the rest."""
    slots = {"deed": crime["deed"], "kit": crime["kit"], "name": "{0}", "item": "{1}"}
    return [
        [[text.format(place="{2}", **slots) for text in forms] for forms in kind["cards"]]
        for kind in _POOLS["kinds"]
    ]


# Prepared at import so that a card costs one positional format call.
_CARDS = tuple(_card_templates(crime) for crime in _CRIMES)


class Facts(NamedTuple):
    """What every seat knows about a case, as indices into the pools."""

    item: int
    crime: int
    scene: int
    hour: int
    opener: int
    closer: int
    suspects: tuple[int, ...]  # four indices into SUSPECTS
    accused: int  # an index into SUSPECTS, one of the four


def title(facts: Facts) -> str:
    """The item, fit for a heading."""
    item = _ITEMS[facts.item]
    return item[0].upper() + item[1:]


def charge(facts: Facts) -> str:
    """One sentence that starts with the accused and gives the item, crime, scene and hour."""
    act = _CRIMES[facts.crime]["charge"].format(item=_ITEMS[facts.item], scene=_SCENES[facts.scene])
    return f"{SUSPECTS[facts.accused]} is charged with {act} {_HOURS[facts.hour]}."


def brief(facts: Facts) -> str:
    """The charge, then who else was near, then a circumstance that favours neither side."""
    others = [SUSPECTS[suspect] for suspect in facts.suspects if suspect != facts.accused]
    return f"{charge(facts)} {_OPENERS[facts.opener].format(*others)} {_CLOSERS[facts.closer]}"


def reveal(facts: Facts, culprit: int) -> str:
    """Who did it. ``culprit`` indexes SUSPECTS and may or may not be the accused."""
    return _CRIMES[facts.crime]["reveal"].format(name=SUSPECTS[culprit], item=_ITEMS[facts.item])


def card_text(facts: Facts, number: int, kind: int, form: int, named: int) -> str:
    """The sentence on card ``number`` (0..11), which names ``SUSPECTS[named]``.

    Form 0 implicates the accused, 1 clears the accused and 2 diverts to another suspect. The truth,
    the strength and the other cards are not arguments, so the wording cannot leak them.
    """
    return _CARDS[facts.crime][kind][number][form].format(
        SUSPECTS[named], _ITEM_NOUNS[facts.item], _SCENE_NOUNS[facts.scene]
    )
