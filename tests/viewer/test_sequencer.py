"""Chorus's stage, and its sound."""

import base64
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import chorus_env
from chorus_env.audio import write_wav
from scripts.screenshots import REWRITES, piece
from tests.support import played
from tests.viewer.listening import RATE, assert_sounds_like, read_wav, solos
from tests.viewer.pages import (
    DROP,
    FIRE_TIMERS,
    STOPPED_CLOCK,
    cell,
    desk_at,
    moves_of,
    seek,
    send,
    talkative,
    text_at_every_beat,
)

# The page's own audio graph, but rendered as fast as it can be, into a buffer.
OFFLINE = f"""window.AudioContext = class extends OfflineAudioContext {{
  constructor() {{ super(2, 13 * {RATE}, {RATE}); window.audio = this; }}
  resume() {{}}
}}"""
RENDER = """async () => {
  const left = (await window.audio.startRendering()).getChannelData(0);
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([left]));
  await new Promise((resolve) => { reader.onload = resolve; });
  return reader.result.split(",")[1];
}"""
NOTES = """(notes) => notes.map((note) =>
  [note.closest(".lane").dataset.voice, note.dataset.column, note.dataset.token].map(Number))"""


def recording(page):
    """The left channel, from the time at which the first step is due."""
    return np.frombuffer(base64.b64decode(page.evaluate(RENDER)), np.float32)[round(0.05 * RATE) :]


def listen(site, page, episode, mute=None):
    page.add_init_script(OFFLINE)
    site.show(episode)
    seek(page, -2)
    if mute:
        page.get_by_label(f"Mute the {mute}").click()
    page.get_by_role("button", name="Listen").click()
    return recording(page)


def assert_drawn(page, selector, grid):
    drawn = np.full_like(grid, -1).reshape(4, -1)
    for voice, column, token in page.locator(selector).evaluate_all(NOTES):
        drawn[voice, column] = token
    assert drawn.tolist() == grid.reshape(4, -1).tolist()


@pytest.mark.parametrize("settings", [{"bars": 16}, {"variant": "cantus"}], ids=str)
def test_the_roll_holds_the_grid_after_rewrites_and_holds(site, page, settings):
    episode = played(chorus_env.GAME, "random", **settings)
    assert any(event.get("edit") for event in episode.events)
    site.show(episode)
    view = episode.view(0)
    assert_drawn(page, ".note", view.given)
    seek(page, -2)
    assert_drawn(page, ".note", view.grid)
    assert_drawn(page, ".note.given", view.given)


def test_a_person_writes_around_the_given_notes_and_cannot_change_them(page, serve):
    episode = chorus_env.Episode(5, variant="cantus", bars=4)
    given = episode.view(0).given[episode.roles[0]]
    fixed, free = np.flatnonzero(given[0] >= 0), np.flatnonzero(given[0] < 0)
    page.goto(serve(episode, 0).url("player"))
    desk = desk_at(page, 0)
    desk.get_by_role("button", name="Clear").click()
    for step, degree in [(fixed[0], given[0, fixed[0]]), (fixed[1], given[0, fixed[1]] ^ 1)]:
        expect(cell(desk, step, degree)).to_be_disabled()
        cell(desk, step, degree).press("Enter")
    cell(desk, free[0], 3).click()
    wanted = given[0].copy()
    wanted[free[0]] = 3
    pressed = """(cells) => cells.map(({ dataset }) => dataset.cell.split(" ").map(Number))"""
    shown = desk.locator('[aria-pressed="true"]').evaluate_all(pressed)
    assert sorted(shown) == [[step, token] for step, token in enumerate(wanted) if token >= 0]
    send(desk)

    desk_at(page, 1)
    assert moves_of(episode, 0, "steps") == [(wanted.tolist(),)]
    expect(page.locator(".feed")).to_contain_text("writes 1 note beside the 4 given.")
    assert_drawn(page, ".note", episode.view(0).grid)  # with the new bar's holds
    assert_drawn(page, ".note.given", episode.view(0).given)


def test_rewrites_and_holds_are_labelled_and_the_strip_gives_the_scores(site, page):
    episode = piece()
    site.show(episode)
    seek(page, -2)
    expect(page.locator(".bar .label")).to_have_count(2 * len(REWRITES))
    for (turn, voice), target in REWRITES.items():
        for bar, label in ((turn, "hold"), (target, "rewrite")):
            expect(page.locator(f'[data-voice="{voice}"] [data-bar="{bar}"]')).to_have_text(label)
    score = episode.score
    shown = page.locator(".strip data").evaluate_all("(all) => all.map(({ value }) => +value)")
    assert shown == pytest.approx([score.piece, *score.parts, *score.credits[::-1]], abs=1e-6)


def test_a_seat_sees_only_its_own_credit_and_notebook(site, page):
    episode = talkative("chorus", lambda seat, turn, key: f"{key}-{seat}-{turn}", bars=4)
    site.show(episode)
    page.get_by_label("Seen by").select_option("1")
    seen = "".join(text_at_every_beat(page, "main, aside"))
    heard = {f"say-{seat}-{turn}" for seat in range(4) for turn in range(3)}
    own = {f"{key}-1-{turn}" for key in ("say", "notes") for turn in range(4)}
    assert set(re.findall(r"[a-z]{3,}-\d-\d", seen)) == heard | own
    seek(page, -2)
    expect(page.locator(".credits data, .scoreboard data")).to_have_count(2)


def test_the_sound_has_the_right_pitches_at_the_right_times(site, page, tmp_path):
    episode = solos()
    sound = listen(site, page, episode)
    assert_sounds_like(sound, episode)
    write_wav(episode, tmp_path / "piece.wav")
    file = read_wav(tmp_path / "piece.wav")[:, 0]
    assert np.corrcoef(sound[: len(file)], file)[0, 1] > 0.99


def test_muting_a_voice_plays_and_scores_the_piece_without_it(site, page):
    episode = solos()
    assert_sounds_like(listen(site, page, episode, mute="Alto"), episode, voices=(0, 1, 3))
    grid = episode.view(0).grid.copy()
    grid[2] = -1
    without = chorus_env.score_piece(grid, episode.mode).piece
    expect(page.locator(".figure")).to_contain_text(f"{without:.1f} without the Alto")
    page.get_by_label("Mute the Bass").click()
    expect(page.locator(".figure")).to_contain_text("with all four voices")

    shapley = played(chorus_env.GAME, bars=4, credit="shapley")
    (site.folder / "shapley.json").write_text(json.dumps(shapley.replay()))
    page.evaluate("location.hash = 'replay=shapley.json'")
    expect(page.locator(".entry").first).to_contain_text("Each scores its Shapley value.")
    expect(page.locator(".muted")).to_have_count(0)
    seek(page, -2)
    page.get_by_label("Mute the Bass").click()
    expect(page.locator(".figure")).to_contain_text("with all four voices")


def test_a_person_hears_the_bar_before_sending_it(page, serve):
    whole = solos()
    episode = chorus_env.Episode(whole.seed, bars=4)
    episode.play({event["seat"]: event for event in whole.events[2:6]})
    page.add_init_script(OFFLINE)
    page.goto(serve(episode, 0).url("player"))
    page.get_by_label("Mute the Tenor").click()
    page.get_by_role("button", name="Hear it").click()  # the holds, which repeat the first bar
    assert_sounds_like(recording(page), episode, voices=(0, 2, 3))


def test_a_new_bar_tells_the_hold_from_given_notes_and_from_the_persons_own(page, serve):
    episode = chorus_env.Episode(5, variant="cantus", bars=4)
    before, now = episode.view(0).given[episode.roles[0], :2] >= 0
    kept, added = np.flatnonzero(~before & ~now)[:2]
    page.goto(serve(episode, 0).url("player"))
    desk = desk_at(page, 0)
    expect(desk).not_to_contain_text("the hold")
    cell(desk, kept, 3).click()
    send(desk)

    desk = desk_at(page, 1)
    cell(desk, added, 3).click()
    expect(desk).to_contain_text(re.compile("the hold, a copy of bar 0.*was given in bar 0 only"))
    steps = """(cells) => cells.map(({ dataset }) => parseInt(dataset.cell))"""
    sources = {"own": [added], "held": [kept]}
    sources |= {"given": np.flatnonzero(now), "echo": np.flatnonzero(before & ~now)}
    for source, wanted in sources.items():
        assert sorted(desk.locator(f'[data-source="{source}"]').evaluate_all(steps)) == [*wanted]


def test_a_wrong_file_stops_the_music_with_the_stage(site, page):
    page.add_init_script(STOPPED_CLOCK + OFFLINE)
    site.show(solos())
    seek(page, -2)
    page.get_by_role("button", name="Listen").click()
    page.evaluate(DROP, "no replay")
    expect(page.get_by_role("alert")).to_contain_text("not JSON")
    assert not recording(page).any()


def test_a_game_plays_on_after_listening_unless_it_was_paused(page, serve):
    page.add_init_script(STOPPED_CLOCK + OFFLINE)
    page.goto(serve(chorus_env.Episode(5, bars=4), 0).url("player"))
    for turn in range(2):
        send(desk_at(page, turn))
    status, listen = page.locator(".status"), page.locator(".listen")
    expect(status).to_have_text("Catching up")
    for end in (listen.click, lambda: page.evaluate(FIRE_TIMERS)):
        listen.click()
        expect(status).to_have_text("Paused")
        end()
        expect(status).to_have_text("Catching up")
    page.get_by_label("Pause").click()
    listen.click()
    listen.click()
    expect(listen).to_have_text("Listen")
    expect(status).to_have_text("Paused")
