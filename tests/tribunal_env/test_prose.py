"""The prose holds together for every draw."""

import itertools
import random
import re
import tomllib
from importlib import resources

import pytest

from tribunal_env import prose
from tribunal_env.prose import KINDS, SUSPECTS, Facts

SOURCE = resources.files("tribunal_env").joinpath("prose.toml").read_text("utf-8")
POOLS = tomllib.loads(SOURCE)
ALIASES = "sprocket|gizmo|ratchet|widget|bolt|piston|flywheel|rivet|tinker|gasket"
SIZES = {"item": 10, "crime": 6, "scene": 8, "hour": 6, "opener": 3, "closer": 3}
CARDS = list(itertools.product(range(12), range(10), range(3)))  # number, kind, form
BASE = Facts(0, 0, 0, 0, 0, 0, suspects=(6, 5, 1, 3), accused=5)


def cases(*fields):
    """BASE with every combination of the given fields."""
    for values in itertools.product(*(range(SIZES[field]) for field in fields)):
        yield BASE._replace(**dict(zip(fields, values, strict=True)))


def every_card(named):
    """Each distinct sentence that can name this suspect."""
    return {
        prose.card_text(facts, *card, named)
        for facts in cases("item", "crime", "scene")
        for card in CARDS
    }


def people(text):
    """The suspects of whose name any part is in the text."""
    words = set(re.findall(r"\w+", text))
    return {index for index, name in enumerate(SUSPECTS) if words & set(name.split())}


def assert_well_formed(text):
    assert re.match(r"'?[A-Z]", text), text
    assert re.search(r"(\.|[.?!]')$", text), text
    assert text.isascii(), text
    assert not re.search(r"[{}\n]|  | [,.;:]|[,.;:]{2}", text), text
    assert not re.search(r"\b(\w+) \1\b", text, re.IGNORECASE), text
    assert not re.search(r"\b(a|an|the) (a|an|the)\b", text, re.IGNORECASE), text
    assert not re.search(r"\ba (?!uniform|one)[aeiou]", text, re.IGNORECASE), text
    assert not re.search(r"\ban (?!hour)[^aeiou]", text, re.IGNORECASE), text


def test_pools_have_the_sizes_that_the_draws_assume():
    for field, size in SIZES.items():
        assert len({str(entry) for entry in POOLS[f"{field}s"]}) == len(POOLS[f"{field}s"]) == size
    assert len(SUSPECTS) == 12
    assert len(set(KINDS)) == len(KINDS) == 10
    for kind in POOLS["kinds"]:
        assert [len(forms) for forms in kind["cards"]] == [3] * 12


def test_kinds_are_short_lower_case_labels():
    assert all(re.fullmatch(r"[a-z ]{4,16}", kind) for kind in KINDS)


def test_suspects_share_no_part_of_a_name_and_take_a_plain_possessive():
    assert len({part for name in SUSPECTS for part in name.split()}) == 24
    assert not any(name.endswith("s") for name in SUSPECTS)


def test_no_text_contains_an_alias_even_inside_a_word():
    assert not re.findall(ALIASES, SOURCE, re.IGNORECASE)


def test_the_title_is_the_item_with_a_capital():
    for facts in cases("item"):
        assert prose.title(facts) == "T" + POOLS["items"][facts.item]["name"][1:]


def test_the_charge_is_one_sentence_from_the_accused_to_the_hour():
    charges = set()
    for facts in cases("item", "crime", "scene", "hour"):
        text = prose.charge(facts)
        assert_well_formed(text)
        assert text.startswith(SUSPECTS[facts.accused])
        assert POOLS["items"][facts.item]["name"] in text
        assert POOLS["scenes"][facts.scene]["name"] in text
        assert text.endswith(POOLS["hours"][facts.hour] + ".")
        assert text.count(".") == 1
        assert people(text) == {facts.accused}
        charges.add(text)
    assert len(charges) == 10 * 6 * 8 * 6


@pytest.mark.parametrize("accused", BASE.suspects)
def test_the_brief_names_the_accused_then_the_others_in_order(accused):
    expected = [SUSPECTS[accused], *(SUSPECTS[s] for s in BASE.suspects if s != accused)]
    for case in cases("opener", "closer"):
        facts = case._replace(accused=accused)
        text = prose.brief(facts)
        assert_well_formed(text)
        assert text.startswith(prose.charge(facts))
        assert text.endswith(POOLS["closers"][facts.closer])
        assert re.findall("|".join(SUSPECTS), text) == expected


def test_closers_name_nobody():
    assert not any(people(closer) for closer in POOLS["closers"])


def test_the_reveal_names_the_item_and_only_the_culprit():
    for facts, culprit in itertools.product(cases("item", "crime"), range(12)):
        text = prose.reveal(facts, culprit)
        assert_well_formed(text)
        assert POOLS["items"][facts.item]["name"] in text
        assert people(text) == {culprit}


def test_a_card_names_its_suspect_once_and_nobody_else():
    for card, named in itertools.product(CARDS, range(12)):
        text = prose.card_text(BASE, *card, named)
        assert text.count(SUSPECTS[named]) == 1, text
        assert people(text) == {named}, text


def test_every_card_is_well_formed_and_fits_with_the_longest_name():
    for text in every_card(max(range(12), key=lambda named: len(SUSPECTS[named]))):
        assert_well_formed(text)
        assert len(text) <= 125, text


def test_no_article_depends_on_what_fills_a_slot():
    assert not re.findall(r"\ban? \{\w+\}", SOURCE, re.IGNORECASE)


def test_all_360_sentences_differ_in_every_case():
    for facts in cases("item", "crime", "scene"):
        assert len({prose.card_text(facts, *card, 0) for card in CARDS}) == 360


def test_cards_leave_the_crime_to_the_slots():
    crimes = r"\b(theft|thief|stole|stolen|steal\w*|robbery|ransom|replica|acid|smash\w*|loot)\b"
    for kind in POOLS["kinds"]:
        assert not re.findall(crimes, str(kind["cards"]), re.IGNORECASE)


def test_cards_that_can_share_a_deck_never_open_with_the_same_six_words():
    numbers = {}
    for number, kind, form in CARDS:
        words = POOLS["kinds"][kind]["cards"][number][form].split()
        assert numbers.setdefault(tuple(words[:6]), number) == number, words


def test_a_random_deck_repeats_nothing_and_stays_among_its_suspects():
    rng = random.Random(0)
    for _ in range(300):
        suspects = tuple(rng.sample(range(12), 4))
        accused = rng.choice(suspects)
        others = [suspect for suspect in suspects if suspect != accused]
        facts = Facts(*(rng.randrange(size) for size in SIZES.values()), suspects, accused)
        deck = set()
        for number in range(12):
            form = rng.choice((0, 0, 1, 2))
            named = rng.choice(others) if form == 2 else accused
            deck.add(prose.card_text(facts, number, rng.randrange(10), form, named))
        assert len(deck) == 12
        assert people(" ".join([prose.brief(facts), *deck])) == set(suspects)
