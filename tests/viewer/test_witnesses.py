"""The courtroom when the jurors have private cards."""

import re

import pytest
from playwright.sync_api import expect

import tribunal_env
from cogsuite.core.replay import read_replay
from tests.coworld.harness import free_port
from tests.viewer.pages import (
    PHONE,
    desk_at,
    expect_results,
    seek,
    send,
    talkative,
    text_at_every_beat,
)
from tests.viewer.web_game import web_game
from tribunal_env.view import strengths

WITNESSES = {**tribunal_env.Config.variants["witnesses"], "rounds": 2}
UNVEILED_BEATS = 3  # the held cards, the end, the end card


def trial(**settings):
    return talkative(
        "tribunal", lambda seat, turn, key: f"{key}-{seat}-{turn}", **WITNESSES | settings
    )


def ids(cards):
    return [card.id for card in cards]


def expect_hands(page, episode, face_up):
    """Each juror has its cards in front of it, face up if its seat is in `face_up`."""
    for index, seat in enumerate(episode.order[2:]):
        juror, hand = page.locator(".juror").nth(index), episode.view(seat).hand
        expect(juror.locator(".card")).to_have_count(len(hand))
        expect(juror.locator(".card.up b")).to_have_text(ids(hand) if seat in face_up else [])


@pytest.mark.parametrize("private_cards", [1, 2])
def test_the_audience_reads_each_jurors_cards_and_the_ending_counts_them(site, page, private_cards):
    episode = trial(private_cards=private_cards)
    own = [card for seat in episode.order[2:] for card in episode.view(seat).hand]
    held = [card for seat in episode.order[:2] for card in episode.view(seat).held]
    site.show(episode)
    expect_hands(page, episode, episode.order)
    expect(page.locator(".card")).to_have_count(12)
    expect(page.locator(".reading")).to_contain_text("A juror sees only its own cards")
    page.locator(".juror .card").last.hover()
    expect(page.locator(".reading")).to_contain_text(own[-1].text)

    seek(page, -1)
    expect_results(page, episode)
    expect(page.locator(".end-card")).to_contain_text(f"had {3 * private_cards} cards of their own")
    named = [f"{card.id}{card.points} {card.strength}" for card in held + own]
    expect(page.locator(".end-card .exhibit")).to_have_text(named)
    expect(page.locator(".scales .row span")).to_have_count(12)
    parts = zip(strengths(episode.record), strengths(held), strengths(own), strict=True)
    expect(page.locator(".total")).to_have_text(
        [
            f"{shown} for {points}"
            + f" + {kept} held back" * bool(kept)
            + f" + {private} with the jurors" * bool(private)
            for points, (shown, kept, private) in zip(("guilt", "innocence"), parts, strict=True)
        ]
    )


@pytest.mark.parametrize("closing_whispers", [True, False])
def test_a_seat_sees_its_own_cards_and_whispers_until_the_ending(site, page, closing_whispers):
    episode = trial(rounds=3, closing_whispers=closing_whispers)
    site.show(episode)
    for seat in episode.order:
        view = episode.view(seat)
        page.get_by_label("Seen by").select_option(str(seat))
        beats = text_at_every_beat(page, "main, aside")[:-UNVEILED_BEATS]
        assert set(re.findall(r"\bE\d+\b", "".join(beats))) == set(ids(view.hand + view.record))
        heard = {whisper.text for whisper in view.whispers}
        heard |= {f"whisper-{seat}-2"} if heard else set()
        assert set(re.findall(r"whisper-\d-\d", beats[-1])) == heard
        seek(page, -UNVEILED_BEATS - 1)
        expect_hands(page, episode, [seat])
        seek(page, -UNVEILED_BEATS)
        expect_hands(page, episode, episode.order)


def test_a_live_spectator_sees_the_jurors_cards_face_down_until_the_end(page, serve):
    episode = tribunal_env.Episode(4, **WITNESSES)
    server = serve(episode)
    page.goto(server.url("global"))
    while episode.pending:
        expect_hands(page, episode, [])
        server.play_turn()
    expect(page.locator(".status")).to_be_empty()
    seek(page, -1)
    expect_hands(page, episode, episode.order)


def test_a_juror_paid_alone_is_told_so_and_keeps_the_whispers_at_the_ballot(page, serve):
    episode = tribunal_env.Episode(4, rounds=2, private_cards=1)
    seat = episode.order[3]
    page.set_viewport_size(PHONE)
    page.goto(serve(episode, seat).url("player"))
    for turn, hint in enumerate(["hear you next round", "nobody will hear a whisper"]):
        desk = desk_at(page, turn)
        expect(desk).to_contain_text(re.compile(f"You score by being right.*{hint}.*this card:"))
        desk.get_by_role("textbox").fill(f"Psst {turn}.")
        send(desk)
    expect(desk_at(page, 2).locator(".heard:has-text('you:')")).to_have_text(
        ["Round 1, you: Psst 0."]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.slow
def test_a_person_plays_a_juror_with_its_cards_and_every_whisper(page, tmp_path):
    dealt, replay = tribunal_env.Episode(4, **WITNESSES), tmp_path / "game.json"
    seat = dealt.order[3]
    seats = ["pooling" if each in dealt.order[2:] else "tally" for each in range(5)]
    seats[seat] = "human"
    arguments = ["--variant=witnesses", "--rounds=2", "--seed=4", f"--seats={','.join(seats)}"]
    arguments += [f"--replay={replay}", f"--port={free_port()}"]
    with web_game("tribunal", arguments) as (_, wait_for):
        page.goto(wait_for(f"Seat {seat}").split()[-1])
        for turn, hint in enumerate(["hear you next round", "hear you before they vote"]):
            desk = desk_at(page, turn)
            expect(desk).to_contain_text(re.compile(f"how many of the three jurors.*{hint}"))
            desk.get_by_role("textbox").fill(f"<b>Psst</b> {turn}.")
            send(desk)
        desk_at(page, 2)
        page.reload()
        desk = desk_at(page, 2)
        expect_hands(page, dealt, [seat])
        hand = [card.text for card in dealt.view(seat).hand]
        expect(desk.locator(".exhibit")).to_contain_text(hand)
        listed = desk.locator(".heard").all_text_contents()
        feed = page.locator(".feed").text_content()
        desk.get_by_label("guilty", exact=True).click()
        send(desk)
        wait_for("The page stays up")
        episode = read_replay(replay)
        page.get_by_role("button", name="Skip to the result").click()
        expect_results(page, episode)
        page.goto("about:blank")
    whispers, names = episode.view(seat).whispers, dict(enumerate(episode.aliases)) | {seat: "you"}
    assert {whisper.seat for whisper in whispers} == set(episode.order[2:])
    assert listed == [f"Round {turn + 1}, {names[by]}: {text}" for turn, by, text in whispers]
    assert all(whisper.text in feed for whisper in whispers)
