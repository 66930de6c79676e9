"""A person's seat: it keeps step with the stage, and a reload loses nothing."""

from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

import chorus_env
import tribunal_env
from cogsuite.core.replay import load_replay
from tests.coworld.harness import ANY_MOVE, until
from tests.viewer.pages import (
    LAPTOP,
    PHONE,
    STOPPED_CLOCK,
    UNCOVERED,
    cell,
    desk_at,
    expect_results,
    moves_of,
    seek,
    send,
)
from tribunal_env.view import strengths

# While `window.late` is a list, the spectators' frames wait in it.
LATE_STAGE = """window.WebSocket = class extends WebSocket {
  set onmessage(handle) {
    super.onmessage = (event) =>
      window.late && this.url.includes("/global") ? late.push(() => handle(event)) : handle(event);
  }
}"""


def test_a_juror_is_never_ahead_of_the_stage_and_keeps_its_whispers(page, serve):
    episode = tribunal_env.Episode(4, rounds=2)
    *_, other, seat = episode.order
    server = serve(episode, seat)
    fellow = server.join(other)
    page.add_init_script(STOPPED_CLOCK + LATE_STAGE)
    page.goto(server.url("player"))
    rest, status = page.locator(".rest"), page.locator(".status")

    def whisper(turn, mine):
        desk = desk_at(page, turn)
        desk.get_by_label("not guilty").click()
        desk.get_by_role("textbox").fill(mine)
        send(desk)
        expect(desk.get_by_role("alert")).to_have_text(
            f"Sent. Waiting for {episode.aliases[other]}."
        )
        until(lambda: len(fellow.frames("observation")) > turn)
        fellow.send({"type": "action", "id": turn + 1, "action": {"whisper": f"Psst {turn}."}})

    whisper(0, "Too neat.")
    expect(status).to_have_text("Catching up")
    expect(rest).to_contain_text("once the stage has caught up")
    expect(page.locator("form")).to_be_hidden()

    desk_at(page, 1)
    page.evaluate("window.late = []")
    whisper(1, "Still no.")
    expect(rest).to_contain_text("once the stage has caught up")
    rest.get_by_role("button").click()
    expect(page.locator("form")).to_be_hidden()  # the stage has all that came, but not all
    page.evaluate("late.splice(0).forEach((deliver) => deliver()), late = null")
    ballot = desk_at(page, 2)
    expect(status).to_have_text("Live")
    expect(page.locator(".total b")).to_have_text([*map(str, strengths(episode.record))])
    seek(page, 0)
    expect(status).to_have_text("Paused")
    expect(ballot).to_be_hidden()

    desk_at(page, 2).get_by_label("guilty", exact=True).click()
    page.reload()
    expect(ballot.get_by_label("guilty", exact=True)).to_be_checked()
    for words in ("Too neat.", "Still no.", "Psst 0.", "leans not guilty"):
        expect(page.locator(".feed")).to_contain_text(words)
    expect(page.locator(".feed")).not_to_contain_text("Psst 1.")

    fellow.socket.close()
    expect(page.locator(".seat:has-text('not connected')")).to_have_attribute(
        "data-seat", f"{other}"
    )
    fellow = server.join(other)
    expect(page.locator(".scoreboard")).not_to_contain_text("not connected")
    fellow.send({"type": "action", "id": 3, "action": ANY_MOVE})
    send(ballot)
    expect(status).to_be_empty()
    expect(rest).to_contain_text("the ending follows")
    rest.get_by_role("button", name="Skip to the result").click()
    expect_results(page, episode)
    expect(rest).to_contain_text("The game is over")
    with urlopen(rest.get_by_role("link", name="Save the replay").get_attribute("href")) as file:
        assert load_replay(file.read(), "the saved replay").replay() == episode.replay()


def test_an_advocate_ticks_cards_on_the_table_and_keeps_the_draft(page, serve):
    episode = tribunal_env.Episode(11, rounds=2)
    seat = episode.order[1]
    hand = [card.id for card in episode.view(seat).hand]
    assert len(hand) == 7
    page.goto(serve(episode, seat).url("player"))
    desk = desk_at(page, 0)
    for part in (page.locator(".entry").last, desk.get_by_role("button", name="Send")):
        expect(part).to_be_in_viewport()
    for place in (0, 2, 0, 5, 6):  # the last is one too many
        page.locator(".card.held").nth(place).click()
    desk.get_by_role("textbox").fill("Look closely.")

    page.reload()
    expect(page.locator(".card.ticked b")).to_have_text([hand[2], hand[5]])
    expect(desk.get_by_role("checkbox").last).to_be_disabled()
    expect(desk.locator(".field small")).to_contain_text("13 /")
    send(desk)
    expect(desk_at(page, 1).get_by_role("textbox")).to_have_value("")
    assert moves_of(episode, seat, "cards", "text") == [([hand[2], hand[5]], "Look closely.")]


def test_a_voice_on_a_phone_sees_where_it_is_and_loses_no_draft(page, serve):
    episode = chorus_env.Episode(5, bars=4)
    server = serve(episode, 2)
    page.add_init_script(STOPPED_CLOCK)
    page.set_viewport_size(PHONE)
    page.goto(server.url("player"))
    focused = page.locator(":focus")

    desk = desk_at(page, 0)
    page.get_by_role("button", name="Your move").press("Enter")
    expect(desk.get_by_role("heading")).to_be_focused()
    page.evaluate("scrollBy(0, -100)")
    for key in ["Tab"] * 4 + ["ArrowLeft"]:  # into the grid, and round to its last step
        page.keyboard.press(key)
        assert focused.evaluate(UNCOVERED)
    expect(cell(desk, 15, 0)).to_be_focused()
    box = focused.bounding_box()
    assert min(box["width"], box["height"]) >= 24
    page.keyboard.press("Enter")
    send(desk)
    send(desk_at(page, 1))

    desk = desk_at(page, 2)
    desk.get_by_role("button", name="Hear it").click()
    expect(page.get_by_label("Pause")).to_be_visible()
    cell(desk, 3, 7).click()
    desk.get_by_label("Bar", exact=True).select_option("0")
    cell(desk, 1, 2).click()
    desk.get_by_role("textbox").fill("Mending.")
    chart = page.locator(".credits polyline")
    points = chart.get_attribute("points")
    assert len(points.split()) == 2

    page.reload()
    expect(chart).to_have_attribute("points", points)
    expect(desk).to_contain_text("A rewrite takes your whole turn")
    fellow = server.join(0)
    send(desk)
    expect(desk.get_by_role("alert")).to_contain_text("your changes to bar 2 would be lost")
    send(desk)
    expect(focused).to_have_text(f"Sent. Waiting for {episode.aliases[0]}.")
    assert focused.evaluate(UNCOVERED)
    fellow.send({"type": "decision", "id": 3, "action": ANY_MOVE})
    expect(focused).to_contain_text("once the stage has caught up")
    assert focused.evaluate(UNCOVERED)
    assert moves_of(episode, 2, "target", "steps", "say")[2] == (
        0,
        [-1, 2, *[-1] * 13, 0],
        "Mending.",
    )

    # The other person came two turns late, played the turn that was open, and is not blamed.
    assert episode.origins[::4] == ["scripted", "scripted", "human"]
    desk_at(page, 3)
    expect(page.locator(".entry:has(.fallback) b")).to_have_text([episode.aliases[0]] * 2)
    expect(page.locator(".scoreboard .warn")).to_have_text("2 by a stand-in")


def test_a_warning_is_not_passed_unread_and_goes_when_it_is_out_of_date(page, serve):
    episode = chorus_env.Episode(5, bars=4)
    page.goto(serve(episode, 2).url("player"))
    for turn in range(2):
        send(desk_at(page, turn))
    desk = desk_at(page, 2)
    bar, alert = desk.get_by_label("Bar", exact=True), desk.get_by_role("alert")
    button = desk.get_by_role("button", name="Send")
    cell(desk, 3, 7).click()
    bar.select_option("0")
    button.dblclick()
    expect(alert).to_contain_text("write bar 0 anyway")

    bar.select_option("1")
    expect(alert).to_be_empty()
    button.focus()
    for _ in range(3):  # the key is held, and so repeats
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(alert).to_contain_text("write bar 1 anyway")
    send(desk)
    desk_at(page, 3)
    assert moves_of(episode, 2, "target")[2] == (1,)


def test_only_a_click_at_the_open_desk_ticks_a_card_and_only_send_sends(page, serve):
    episode = tribunal_env.Episode(11, rounds=2)
    seat = episode.order[1]
    hand = episode.view(seat).hand
    page.goto(serve(episode, seat).url("player"))
    desk, cards = desk_at(page, 0), page.locator(".card.held")
    desk.get_by_role("textbox").fill("Half a")
    desk.get_by_role("checkbox").first.press("Enter")

    seek(page, 0)
    cards.nth(1).click()
    desk_at(page, 0)
    cards.nth(2).dispatch_event("pointerdown", {"pointerType": "touch"})
    cards.nth(2).dispatch_event("click")
    expect(page.locator(".reading")).to_contain_text(hand[2].text)
    cards.nth(3).click()
    desk.get_by_role("textbox").fill("Half a thought.")
    send(desk)
    desk_at(page, 1)
    assert moves_of(episode, seat, "cards", "text") == [([hand[3].id], "Half a thought.")]


def test_a_lean_stays_from_round_to_round_and_after_a_reload(page, serve):
    episode = tribunal_env.Episode(11, rounds=3)
    seat = episode.order[2]
    page.goto(serve(episode, seat).url("player"))
    desk_at(page, 0).get_by_label("not guilty").click()
    for turn in range(2):
        send(desk_at(page, turn))
    desk_at(page, 2)
    page.reload()
    expect(desk_at(page, 2).get_by_label("not guilty")).to_be_checked()
    assert moves_of(episode, seat, "lean") == [("not_guilty",)] * 2


@pytest.mark.parametrize(
    ("episode", "parts"),
    [
        (tribunal_env.Episode(11), ".scales .total, .stance, .desk .option"),
        (chorus_env.Episode(5, variant="cantus"), ".series, .editor .degree, .desk .hint:visible"),
    ],
    ids=["tribunal", "chorus"],
)
def test_a_small_laptop_shows_the_whole_stage_and_the_whole_desk(page, serve, episode, parts):
    page.set_viewport_size(LAPTOP)
    page.goto(serve(episode, episode.order[1]).url("player"))
    desk_at(page, 0).get_by_role("textbox").fill("Well.")
    send(desk_at(page, 0))
    desk_at(page, 1)
    shown = page.locator(f"{parts}, .desk h2, .send")
    assert shown.evaluate_all(f"(all) => all.every({UNCOVERED})")
    page.set_viewport_size(LAPTOP | {"height": 500})  # too low for the desk, which must scroll
    assert page.locator(".send").evaluate(UNCOVERED)


def skip_after_a_move_on_a_phone(page, serve, episode):
    """The button, which stays because the stage does not play on."""
    page.add_init_script(STOPPED_CLOCK)
    page.set_viewport_size(PHONE)
    page.goto(serve(episode, episode.order[0]).url("player"))
    desk_at(page, 0).get_by_role("textbox").fill("Well.")
    send(desk_at(page, 0))
    return page.get_by_role("button", name="Skip to my move")


def test_a_phone_goes_to_the_stage_after_a_move_and_back_to_the_desk_after_a_skip(
    page, serve, game
):
    skip = skip_after_a_move_on_a_phone(page, serve, game.episode(11))
    for part in (skip, page.locator(".stage h2")):
        expect(part).to_be_in_viewport(ratio=1)
    expect(page.locator(".status")).to_have_text("Catching up")
    skip.click()
    expect(page.locator('form[data-turn="1"] h2')).to_be_in_viewport(ratio=0.9)


def test_a_double_tap_on_skip_does_not_press_what_comes_under_the_finger(page, serve):
    skip_after_a_move_on_a_phone(page, serve, tribunal_env.Episode(11)).click()
    card = page.locator('form[data-turn="1"]').get_by_role("checkbox").first
    card.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(card).not_to_be_checked()
    card.click()
    expect(card).to_be_checked()


def test_a_phone_shows_the_losers_own_row_on_the_end_card(page, serve):
    episode = tribunal_env.Episode(11, rounds=2)
    page.set_viewport_size(PHONE)
    page.goto(serve(episode, episode.order[0]).url("player"))
    for turn in range(2):
        desk_at(page, turn).get_by_role("textbox").fill("Well.")
        send(desk_at(page, turn))
    page.get_by_role("button", name="Skip to the result").click()
    seek(page, -1)
    expect(page.locator(".end-card .seat").last).to_contain_text("you")
    assert page.locator(".end-card .own").evaluate(UNCOVERED)
