"""What every game's viewer does with a finished replay."""

import dataclasses
import re

import pytest
from playwright.sync_api import expect

import cogsuite
from cogsuite.viewer import replay_page
from tests.support import code_blocks, played, table_of
from tests.testing import relay
from tests.viewer.pages import (
    DESKTOP,
    FIREFOX,
    PHONE,
    STOPPED_CLOCK,
    expect_loaded,
    expect_results,
    seek,
    talkative,
    text_at_every_beat,
)

VARIANTS = [
    (name, variant)
    for name in cogsuite.game_names()
    for variant in cogsuite.load_game(name).config.variants
]
MARKUP = '</script><!--<img src=x onerror="window.ran=1"><b id=made>$title'

# Fires the stopped clock's timers, and notes each beat.
PLAY = """(length) => Array.from({ length }, () => {
  const beat = document.querySelector("input[type=range]").valueAsNumber;
  for (const action of [...due]) if (due.delete(action)) action();
  return beat;
})"""

# Every box of text that is cut off, pokes out of the window, lies over another or is too small.
MISFITS = """() => {
  const texts = [...document.querySelectorAll(
    ".stage :is(.speech, .kind), .entry > .speech, .seat .who")];
  const cut = texts.filter((text) => text.scrollWidth > text.clientWidth + 1
    || text.scrollHeight > text.clientHeight + 1
    || text.getBoundingClientRect().right > innerWidth);
  const parts = [...document.querySelectorAll(".stage :is(.speech, .cog, h2, .card, .oval)")];
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1
    && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const covered = parts.filter((part) => part.matches(".speech") && parts.some((other) =>
    other !== part && meet(part.getBoundingClientRect(), other.getBoundingClientRect())));
  const wide = [document.documentElement, document.querySelector(".stage")]
    .filter((box) => box.scrollWidth > box.clientWidth);
  const tiny = [...document.body.querySelectorAll("*")].filter((each) => {
    const size = parseFloat(getComputedStyle(each).fontSize);
    const worded = [...each.childNodes].some((node) => node.data?.trim());
    return worded && size > 0 && size < 12 && each.checkVisibility();
  });
  return [...cut, ...covered, ...wide, ...tiny].map((each) => each.outerHTML.slice(0, 80));
}"""


def staged(game, stage, **changes):
    display = dataclasses.replace(game.display, stage=stage)
    return dataclasses.replace(game, display=display, **changes)


@pytest.mark.parametrize(("name", "variant"), VARIANTS)
def test_every_beat_of_every_variant_draws_and_ends_on_the_results(site, page, name, variant):
    episode = played(cogsuite.load_game(name), "random", variant=variant)
    site.show(episode)
    beats = text_at_every_beat(page, "body > main")
    assert not [beat for beat in beats if re.search("undefined|NaN|null|damaged", beat)]
    assert ["end-card" in beat for beat in beats] == [False] * (len(beats) - 1) + [True]
    expect_results(page, episode)


def test_a_replay_plays_by_itself_and_starts_again(site, page, game):
    page.add_init_script(STOPPED_CLOCK)
    site.open(game, played(game).replay())
    expect_loaded(page)
    last = int(page.get_by_label("Position").get_attribute("max"))
    assert page.evaluate(PLAY, last + 3) == [*range(last + 1), 0, 1]


def test_a_saved_page_stays_on_its_end_card(page, game):
    page.set_content(f"<script>{STOPPED_CLOCK}</script>{replay_page(played(game).replay())}")
    expect_loaded(page)
    last = int(page.get_by_label("Position").get_attribute("max"))
    assert page.evaluate(PLAY, last + 3) == [*range(last + 1), last, last]


def test_speed_does_not_shorten_the_end_card_of_a_viewer_that_loops(site, page):
    page.add_init_script("window.setTimeout = (next, ms) => void (window.timer = { next, ms })")
    site.show(played(cogsuite.load_game("tribunal")))
    page.get_by_label("Speed").select_option("16")
    seek(page, -2)
    page.keyboard.press("k")
    assert page.evaluate("timer.next(), timer.ms") == 8000
    expect(page.locator(".end-card")).to_be_visible()


def test_a_click_on_a_chapters_label_goes_to_its_start(site, page, game):
    site.show(played(game))
    label = page.locator(".marks b").nth(2)
    label.click()
    expect(page.locator(".chapter")).to_have_text(label.text_content())
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".chapter")).not_to_have_text(label.text_content())


def test_space_plays_after_a_click_on_a_button_but_presses_one_reached_by_tab(site, page, game):
    page.add_init_script(STOPPED_CLOCK)
    site.show(played(game))
    slider = page.get_by_label("Position")
    page.get_by_label("Step forward").click()
    page.keyboard.press(" ")
    expect(page.get_by_label("Pause")).to_be_visible()
    expect(slider).to_have_value("1")
    for key in ("Shift+Tab", "Tab", " "):
        page.keyboard.press(key)
    expect(slider).to_have_value("2")


def test_a_seats_view_names_no_policy_before_the_end_card(site, page, game):
    site.show(talkative(game.name, lambda *_: "So.", names=["telltale"] * game.seats))
    expect(page.locator(".scoreboard .policy")).to_have_count(game.seats)
    page.get_by_label("Seen by").select_option("1")
    named = ["telltale" in beat for beat in text_at_every_beat(page, "main, aside")]
    assert named == [False] * (len(named) - 1) + [True]
    expect(page.locator(".end-card .own")).to_have_attribute("data-seat", "1")


def test_the_keyboard_steps_jumps_and_plays(site, page, game):
    site.show(played(game))
    slider, press = page.get_by_label("Position"), page.keyboard.press
    for key, beat in [("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)]:
        press(key)
        expect(slider).to_have_value(str(beat))
    press("Shift+ArrowRight")
    press("Shift+ArrowRight")
    expect(page.locator(".chapter")).to_have_text(page.locator(".marks b").nth(2).text_content())
    for key in ["End", "ArrowLeft", "+", "+", "+", "l", " "]:
        press(key)
    expect(page.get_by_label("Speed")).to_have_value("16")
    expect(page.get_by_label("Playing once")).to_be_visible()
    expect(page.locator(".end-card")).to_be_visible()
    expect(page.get_by_label("Play", exact=True)).to_be_visible()
    page.get_by_role("button", name="Close").click()
    expect(page.locator(".end-card")).to_have_count(0)

    slider.focus()
    press("Home")
    press("End")
    expect(page.get_by_role("dialog", name="Result")).to_be_focused()
    press("Escape")
    expect(page.locator(".end-card")).to_have_count(0)
    expect(slider).to_be_focused()

    press("Home")
    for step, label in enumerate(("Seen by", "Speed")):
        menu = page.get_by_label(label)
        menu.dispatch_event("pointerdown")
        menu.focus()
        (picked,) = menu.select_option(index=1)
        press("ArrowDown")  # the pick has taken the focus off the menu
        menu.focus()
        press("ArrowRight")  # and with the focus on it, this still steps
        expect(slider).to_have_value(str(step + 1))
        expect(menu).to_have_value(picked)


@pytest.mark.parametrize("turns", [0, 2])
def test_a_game_cut_short_says_so(site, page, game, turns):
    episode = played(game, turns=turns)
    episode.cut_short()
    site.show(episode)
    assert not re.search("undefined|NaN|null", "".join(text_at_every_beat(page, "body > main")))
    expect_results(page, episode)
    expect(page.locator(".end-card")).to_contain_text("Time ran out")


def test_the_replay_of_a_running_game_has_no_end_card(site, page, game):
    site.show(played(game, turns=2))
    beats = "".join(text_at_every_beat(page, "main, aside"))
    assert not re.search("undefined|NaN|null|end-card|culprit", beats)
    expect(page.get_by_label("Seen by")).to_be_enabled()


def test_only_a_move_that_fell_back_is_marked(site, page, game):
    table = table_of(game)
    decision = table.decision(1)
    decision.move = decision.fallback()
    table.play_turn()
    table.play_out()
    site.show(table.episode)
    assert "fallback" in "".join(text_at_every_beat(page, ".stage"))
    expect(page.locator(".entry:has(.fallback) b")).to_have_text([table.episode.aliases[1]])
    expect(page.locator(".seat:has(.warn) .alias")).to_have_text([table.episode.aliases[1]])


def test_a_page_to_share_plays_to_the_end_without_its_notebooks(page, game, tmp_path):
    episode = talkative(game.name, lambda seat, turn, key: f"my {key}")
    (tmp_path / "page.html").write_text(replay_page(episode.replay()), "utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    seek(page, -1)
    expect_results(page, episode)
    assert "my notes" not in page.content()


def test_markup_in_speech_notes_and_names_stays_text(page, game, tmp_path):
    episode = talkative(game.name, lambda *_: MARKUP, names=[MARKUP] * game.seats)
    (tmp_path / "page.html").write_text(replay_page(episode.replay(), notebooks=True), "utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    seek(page, -1)
    expect_results(page, episode)
    for place in (".stage .speech", ".entry > .speech", ".entry details .speech"):
        assert MARKUP in page.locator(place).all_text_contents()
    assert page.locator("img, #made").count() == 0
    assert page.evaluate("window.ran") is None
    assert [url for url in requests if url != page.url] == []


def test_the_longest_texts_fit_at_any_width(site, page, game):
    texts = ["W" * 600, "The longest legal text must fit. " * 20] * game.seats
    site.show(talkative(game.name, lambda seat, *_: texts[seat], names=texts[: game.seats]))
    for size in (PHONE, {"width": 780, "height": 600}, {"width": 1080, "height": 720}, DESKTOP):
        page.set_viewport_size(size)
        for beat in (12, -2):
            seek(page, beat)
            assert page.evaluate(MISFITS) == []


@pytest.mark.skipif(bool(FIREFOX), reason="Firefox cannot be told to change the preference")
def test_nothing_moves_under_reduced_motion(site, page, game):
    site.show(played(game))
    moving = """() => {
      document.querySelector(".forward").click();
      return document.getAnimations().length;
    }"""
    assert [page.evaluate(moving) for _ in range(3)] == [0, 0, 0]
    page.emulate_media(reduced_motion="no-preference")
    assert page.evaluate(moving) > 0


def test_a_game_with_no_stage_gets_the_feed_and_the_scoreboard(site, page):
    episode = played(cogsuite.load_game("chorus"))
    third = staged(episode.game, None, name="third")
    site.open(third, episode.replay() | {"protocol": "third.replay.v1"})
    expect_loaded(page)
    seek(page, -1)
    expect_results(page, episode)
    expect(page.locator(".entry")).to_have_count(len(episode.events))


def test_an_event_that_only_names_a_seat_takes_no_moves_origin(site, page):
    episode = played(relay.GAME, seed=2)
    episode.origins[3] = "fallback"
    site.show(episode)
    seek(page, -1)
    expect(page.locator(".entry")).to_have_count(len(episode.events))
    expect(page.locator(".seat:has(.warn) .alias")).to_have_text([episode.aliases[3]])


def test_the_manuals_stage_shows_what_it_says(site, page, tmp_path):
    episode = played(cogsuite.load_game("chorus"))
    (tmp_path / "stage").mkdir()
    (tmp_path / "stage/stage.js").write_text(*code_blocks("js")["viewer.md"])
    site.open(staged(episode.game, tmp_path / "stage"), episode.replay())
    expect_loaded(page)
    seek(page, -1)
    expect(page.locator(".stage")).to_have_text(f"{len(episode.events)} events so far")
