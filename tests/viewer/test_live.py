"""The pages that a game server hands out."""

from urllib.parse import quote

from playwright.sync_api import expect

import chorus_env
import tribunal_env
from bridge.coworld import seats
from chorus_env.moves import MAX_SAY
from cogsuite.viewer import page as client_page
from tests.coworld.harness import ANY_MOVE, until
from tests.support import played
from tests.viewer.pages import PHONE, desk_at, expect_loaded, expect_results, moves_of, seek, send
from tribunal_env.moves import MAX_ARGUMENT, MAX_REASON, MAX_WHISPER
from tribunal_env.rules import MAX_CARDS_PER_ROUND


def finish(page, episode):
    expect(page.locator(".status")).to_be_empty()
    seek(page, -1)
    expect_results(page, episode)


def write(desk, label, text, limit):
    box = desk.get_by_role("textbox", name=label)
    expect(box).to_have_attribute("maxlength", str(limit))
    box.fill(text)


def test_a_spectator_joins_mid_game_and_survives_a_dropped_socket(page, serve, game):
    server = serve(played(game, turns=2))
    page.goto(server.url("global"))
    expect(page.locator(".status")).to_have_text("Live")
    slider = page.get_by_label("Position")
    joined = slider.get_attribute("max")
    expect(slider).to_have_value(joined)
    expect(page.get_by_label("Seen by")).to_be_disabled()
    assert "undefined" not in page.locator("main").inner_html()

    page.get_by_label("Speed").select_option("16")
    server.drop()
    server.play_turn()
    expect(slider).not_to_have_value(joined)
    while not server.episode.done:
        server.play_turn()
    finish(page, server.episode)
    expect(page.get_by_label("Seen by")).to_be_enabled()


def test_the_replay_page_reads_its_socket(page, serve, game):
    server = serve(played(game))
    page.goto(server.url("replay"))
    expect_loaded(page)
    finish(page, server.episode)


def test_the_address_parameter_names_the_socket(page, serve, tmp_path):
    server = serve(played(chorus_env.GAME, turns=3))
    (tmp_path / "page.html").write_text(client_page(chorus_env.GAME, "global"), "utf-8")
    address = f"{server.root.replace('http', 'ws')}/global"
    page.goto(f"{tmp_path.as_uri()}/page.html?address={quote(address)}")
    expect(page.locator(".chapter")).to_have_text("Bar 3")


def test_a_person_plays_a_whole_trial_as_an_advocate(page, serve):
    episode = tribunal_env.Episode(11, rounds=2)
    seat = episode.order[0]
    hand = [card.id for card in episode.view(seat).hand]
    server = serve(episode, seat)
    page.goto(server.url("player"))

    desk = desk_at(page, 0)
    expect(page.locator(".card.up b")).to_have_text(hand)
    send(desk)
    expect(desk.get_by_role("alert")).to_have_text("Write an argument first.")
    for card in range(MAX_CARDS_PER_ROUND):
        desk.get_by_role("checkbox").nth(card).click()
    expect(desk.get_by_role("checkbox").last).to_be_disabled()
    write(desk, "Argument", "\x85", MAX_ARGUMENT)  # blank to the rules, but not to the page
    send(desk)
    expect(desk.get_by_role("alert")).to_contain_text('Refused: "argument" is missing')

    server.drop()
    expect(desk.get_by_role("alert")).to_be_empty()  # once the request has come again
    write(desk, "Argument", "Look at these.", MAX_ARGUMENT)
    send(desk)

    desk = desk_at(page, 1)
    expect(desk.get_by_role("checkbox")).to_have_count(len(hand) - MAX_CARDS_PER_ROUND)
    desk.get_by_role("textbox").press_sequentially("I like - k")  # no key of it is a shortcut
    send(desk)
    finish(page, episode)
    said = [(hand[:MAX_CARDS_PER_ROUND], "Look at these."), (None, "I like - k")]
    assert moves_of(episode, seat, "cards", "text") == said
    assert not [path for path in server.requests if "global" in path and "token" in path]


def test_a_person_plays_a_whole_trial_as_a_juror_on_a_phone(page, serve):
    episode = tribunal_env.Episode(11, rounds=3)
    *_, other, seat = episode.order
    episode.play(
        {each: {"argument": "Well.", "whisper": f"Psst from {each}."} for each in episode.pending}
    )
    page.set_viewport_size(PHONE)
    page.goto(serve(episode, seat).url("player"))

    desk = desk_at(page, 1)
    expect(desk.locator(".heard").last).to_contain_text(f"Psst from {other}.")
    expect(page.locator(".jury")).to_contain_text(f"Psst from {other}.")
    desk.get_by_label("not guilty").click()
    write(desk, "Whisper", "They hide a lot.", MAX_WHISPER)
    send(desk)
    send(desk_at(page, 2))

    desk = desk_at(page, 3)
    expect(page.locator(".feed")).to_contain_text("They hide a lot.")
    send(desk)
    expect(desk.get_by_role("alert")).to_contain_text("Choose")
    desk.get_by_label("guilty", exact=True).click()
    write(desk, "Reason", "A hunch.", MAX_REASON)
    send(desk)
    finish(page, episode)
    assert moves_of(episode, seat, "lean", "vote", "text")[1:] == [
        ("not_guilty", None, "They hide a lot."),
        ("not_guilty", None, None),
        (None, "guilty", "A hunch."),
    ]


def test_a_seat_that_the_server_closes_on_purpose_is_not_taken_back(page, serve):
    server = serve(tribunal_env.Episode(11), 0)
    page.goto(server.url("player"))
    desk_at(page, 0)
    server.drop(1008)
    expect(page.locator(".desk")).to_contain_text("Reload to take it back")


def test_a_person_plays_a_whole_piece(page, serve):
    episode = chorus_env.Episode(5, bars=4)
    page.goto(serve(episode, 2).url("player"))

    def click(step, degree):
        desk.get_by_label(f"Step {step}, degree {degree}", exact=True).click()

    desk = desk_at(page, 0)
    expect_loaded(page)
    for step, degree in [(0, 2), (0, 13), (4, 4), (8, 1), (8, 1)]:
        click(step, degree)
    for key in ("ArrowRight", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    desk.get_by_role("button", name="Hear it").click()
    write(desk, "Say", "Follow me.", MAX_SAY)
    send(desk)
    first = [13, -1, -1, -1, 4, -1, -1, -1, -1, 2, -1, -1, -1, -1, -1, -1]

    send(desk_at(page, 1))  # the hold, as it stands

    desk = desk_at(page, 2)
    credit = page.locator(".scoreboard data")
    expect(credit).to_have_count(1)
    assert float(credit.get_attribute("value")) == episode.view(2).to_json()["seat"]["score"]
    desk.get_by_label("Bar", exact=True).select_option("0")
    click(15, 0)
    send(desk)

    desk = desk_at(page, 3)
    desk.get_by_role("button", name="Clear").click()
    send(desk)
    finish(page, episode)
    assert moves_of(episode, 2, "target", "steps", "say") == [
        (0, first, "Follow me."),
        (1, first, None),
        (0, [*first[:15], 0], None),
        (3, [-1] * 16, None),
    ]


def test_a_seat_that_is_left_for_another_goes_back_to_the_stand_in(page, serve, game, monkeypatch):
    monkeypatch.setattr(seats, "AWAY_SECONDS", 600)
    episode = game.episode(11)
    left, kept = episode.order[:2]
    server = serve(episode, left)
    page.goto(server.url("player"))
    desk_at(page, 0)
    page.goto(server.url("player", kept))
    desk_at(page, 0).get_by_role("textbox").fill("Well.")
    send(desk_at(page, 0))
    expect(page.get_by_role("alert")).to_have_text(f"Sent. Waiting for {episode.aliases[left]}.")
    expect(page.locator(f'.seat[data-seat="{left}"] .tag')).to_have_text(
        ["not connected", "to move"]
    )

    monkeypatch.setattr(seats, "AWAY_SECONDS", 0)
    desk_at(page, 1)
    assert episode.origins[:2] == ["scripted", "human"]
    assert episode.names[left] == game.fallback

    back = server.join(left)
    back.send({"type": game.hosting.answer, "id": 2, "action": ANY_MOVE})
    desk_at(page, 1).get_by_role("textbox").fill("Well.")
    send(desk_at(page, 1))
    desk_at(page, 2)
    assert episode.origins[game.seats :][:2] == ["human", "human"]


def test_the_back_button_takes_a_seat_again(page, serve):
    episode = chorus_env.Episode(5, bars=4)
    server = serve(episode, 2)
    page.goto(server.url("player"))
    desk_at(page, 0)
    page.goto(server.url("global"))
    with page.context.new_page() as watching:
        watching.goto(server.url("global"))
        tags = watching.locator('.seat[data-seat="2"] .tag')
        expect(tags).to_have_text(["not connected", "to move"])
        page.evaluate("history.back()")  # Playwright cannot follow it into the browser's cache
        expect(tags).to_have_text(["to move"])


def test_a_spectator_sees_who_takes_a_seat_during_a_turn(page, serve, game):
    episode = game.episode(11)
    first, second = episode.order[:2]
    server = serve(episode, first)
    server.join(first)
    page.goto(server.url("global"))
    name = page.locator(f'.seat[data-seat="{second}"] .policy')
    expect(name).to_have_text(game.fallback)
    server.join(second)
    expect(name).to_have_text("human")
    assert episode.turn == 0


def test_a_game_waits_for_a_person_who_plays_alone_and_says_so(page, serve, monkeypatch):
    monkeypatch.setattr(seats, "AWAY_SECONDS", 0)
    episode = chorus_env.Episode(5, bars=4)
    server = serve(episode, 2)
    page.goto(server.url("player"))
    desk_at(page, 0)
    page.goto(server.url("global"))
    expect(page.locator('.seat[data-seat="2"] .tag')).to_have_text(["not connected", "to move"])
    expect(page.locator('.seat[data-seat="2"] .policy')).to_have_text("human")
    page.goto(server.url("player"))
    send(desk_at(page, 0))
    until(lambda: len(episode.origins) == 4)
    assert episode.origins[2] == "human"


def test_a_person_learns_the_policies_names_at_the_end_and_finds_its_own_row(page, serve):
    episode = chorus_env.Episode(5, bars=4)
    page.goto(serve(episode, 2).url("player"))
    for turn in range(4):
        desk = desk_at(page, turn)
        assert "arpeggio" not in page.locator("aside").inner_html()
        send(desk)
    finish(page, episode)
    assert episode.names == ("arpeggio", "arpeggio", "human", "arpeggio")
    expect(page.locator(".end-card .own .alias")).to_have_text(episode.aliases[2])
    expect(page.locator(".end-card .tag")).to_have_text("you")


def test_a_new_game_on_the_same_port_is_not_taken_for_the_old(page, serve):
    old = serve(chorus_env.Episode(5, bars=4), 2)
    page.goto(old.url("player"))
    send(desk_at(page, 0))
    desk_at(page, 1)
    with page.context.new_page() as watching:
        watching.goto(old.url("global"))
        expect(watching.locator(".chord")).to_have_count(4)
        old.stop()
        serve(chorus_env.Episode(5, bars=6), port=old.port)
        expect(watching.locator(".chord")).to_have_count(6)
    expect(page.locator(".rest")).to_contain_text("Open the new game's link")
    expect(page.locator(".desk button:visible")).to_have_count(0)
    expect(page.locator(".status")).to_have_text("Stopped")
    expect(page.locator(".chord")).to_have_count(4)
    page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if "WebSocket" not in error]
