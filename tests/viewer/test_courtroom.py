"""Tribunal's stage."""

import re

import pytest
from playwright.sync_api import expect

import tribunal_env
from scripts.screenshots import trial
from tests.support import played
from tests.viewer.pages import (
    LAPTOP,
    UNCOVERED,
    expect_results,
    seek,
    talkative,
    text_at_every_beat,
)
from tribunal_env.view import strengths

VERDICT_BEATS = 6  # the envelopes, the stamp, the spotlight, the held cards, the end, the end card


def test_the_verdict_unfolds_in_order(site, page):
    episode = trial()
    site.show(episode)
    parts = (".envelope.cast", ".envelope.opened", ".stamp", ".suspect.culprit", ".card.held")
    counts = []
    for beat in range(-VERDICT_BEATS - 1, -2):
        seek(page, beat)
        counts.append([page.locator(part).count() for part in parts])
    assert counts == [
        [3, 0, 0, 0, 0],
        [3, 3, 0, 0, 0],
        [3, 3, 1, 0, 0],
        [3, 3, 1, 1, 0],
        [3, 3, 1, 1, episode.results()["cardsHeld"]],
    ]
    expect(page.locator(".paper")).to_have_text(["guilty", "not guilty", "not guilty"])
    expect(page.locator(".stamp")).to_have_text("not guilty")
    expect(page.locator(".culprit figcaption")).to_have_text(episode.scenario()["culprit"])
    expect(page.locator(".total")).to_have_text(
        ["10 for guilt + 2 held back", "7 for innocence + 6 held back"]
    )
    expect(page.locator(".disclosure")).to_have_text(["4 of 7 shown", "4 of 5 shown"])


def test_pointing_at_a_card_gives_its_text(site, page):
    episode = trial()
    site.show(episode)
    seek(page, 12)
    page.locator(".card.up").first.hover()
    expect(page.locator(".reading")).to_contain_text(episode.record[0].text)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("Position")).to_have_value("13")
    expect(page.locator(".reading")).to_contain_text(episode.record[0].text)
    page.keyboard.press("Home")  # where the card is face down again
    expect(page.locator(".reading")).not_to_contain_text(episode.record[0].text)


@pytest.mark.parametrize("cards", [4, 8, 10])
def test_a_small_deck_lies_on_the_table_and_the_end_card_names_what_was_held(site, page, cards):
    episode = played(tribunal_env.GAME, "hedge", variant="short-trial", cards=cards)
    site.show(episode)
    dealt = [page.locator(f".{side} .card").count() for side in ("prosecution", "defence")]
    assert (dealt, sum(dealt)) == (episode.scenario()["dealt"], cards)
    seek(page, -1)
    expect_results(page, episode)
    expect(page.locator(".total b")).to_have_text([*map(str, strengths(episode.record))])
    held = [card for seat in episode.order[:2] for card in episode.view(seat).held]
    assert held
    named = [f"{card.id}{card.points} {card.strength}" for card in held]
    expect(page.locator(".end-card .exhibit")).to_have_text(named)


def test_a_seat_sees_what_its_views_held_and_nothing_else(site, page):
    episode = talkative("tribunal", lambda seat, turn, key: f"{key}-{seat}-{turn}", rounds=3)
    site.show(episode)
    jury, rounds = episode.order[2:], range(episode.config.rounds)
    spoken = {f"argument-{seat}-{turn}" for seat in episode.order[:2] for turn in rounds}
    for seat in episode.order[:3]:
        page.get_by_label("Seen by").select_option(str(seat))
        seen = "".join(text_at_every_beat(page, "main, aside")[:-VERDICT_BEATS])

        known = spoken | {f"notes-{seat}-{turn}" for turn in rounds}
        if seat in jury:
            known |= {f"whisper-{juror}-{turn}" for juror in jury for turn in rounds[:-1]}
            known |= {f"whisper-{seat}-2", f"reason-{seat}-3", f"notes-{seat}-3"}
        assert set(re.findall(r"[a-z]{3,}-\d-\d", seen)) == known
        cards = {card.id for card in episode.view(seat).hand + episode.record}
        assert set(re.findall(r"\bE\d+\b", seen)) == cards
        leaning = set(re.findall(r"<b>(\w+)</b> (?:leans|is undecided|votes)", seen))
        assert leaning == ({episode.aliases[seat]} if seat in jury else set())


def test_a_seat_moves_on_the_cards_that_its_view_held(site, page):
    episode = trial()
    site.show(episode)
    for seat in episode.order:
        page.get_by_label("Seen by").select_option(str(seat))
        seen = []  # the cards in the scales at each of the seat's moves
        for beat in text_at_every_beat(page, ".scales, .entry.latest > p:first-child"):
            scales, _, entry = beat.partition("</section>")
            if f"<b>{episode.aliases[seat]}</b>" in entry:
                seen.append(set(re.findall(r'data-key="(E\d+)"', scales)))
        moves = [event for event in episode.events if event.get("seat") == seat]
        known = [
            {card.id for card in episode.record if card.round < move["round"]}
            | set(move.get("cards", ()))
            for move in moves
        ]
        assert seen == known


@pytest.mark.parametrize("private_cards", [0, 2])
def test_the_longest_speeches_leave_the_jurys_leans_in_view_on_a_small_laptop(site, private_cards):
    def words(seat, turn, key):
        return "the evidence points one way and " * 10  # the rules cut it to their limit

    site.page.set_viewport_size(LAPTOP)
    site.show(talkative("tribunal", words, private_cards=private_cards))
    seek(site.page, 12)
    expect(site.page.locator(".stance")).to_have_count(3)
    assert site.page.locator(".stance").evaluate_all(f"(all) => all.every({UNCOVERED})")
